//! A run's findings as they stand at its end, and the cards that they become.

use anyhow::Result;

use crate::backlog::{NewCard, NewCriterion};
use crate::ids::{CardKind, RunId, StepId};
use crate::mission::artifact::finding::{self, Finding, Severity};
use crate::mission::go::family;
use crate::mission::{Run, Runs};
use crate::role::artifact::slug;
use crate::text;
use crate::workspace::digest;

const EPIC: &str = "findings";

#[derive(serde::Serialize)]
pub struct Reported {
    pub run: RunId,
    pub step: StepId,
    #[serde(flatten)]
    pub finding: Finding,
    /// Its card's `task-key:` tag, which is a stored format. It is the same in any run.
    #[serde(skip)]
    pub key: String,
}

/// Gravest first, and those of unknown severity before all. When a later step reports a finding
/// again, as fixed for one, its word stands.
pub fn load_findings(runs: &Runs, run: &Run) -> Result<Vec<Reported>> {
    let mut all: Vec<Reported> = Vec::new();
    for run in family(runs, &run.id)? {
        for step in &run.steps {
            let Some(output) = &step.output else { continue };
            let mut found = finding::in_artifact(&runs.read(output)?);
            if found.is_empty() {
                found = finding::in_list(&output.hand_back.findings);
            }
            let upstream = run.upstream(&step.id);
            let mut own: Vec<Reported> = Vec::new();
            for finding in found {
                // An id such as `F1` is unique only along one line of steps.
                all.retain(|old| {
                    let has_same_id = finding.id.is_some()
                        && (&old.finding.id, &old.finding.file) == (&finding.id, &finding.file)
                        && upstream.iter().any(|it| it.id == old.step && it.role == step.role);
                    !has_same_id && identity(&old.finding) != identity(&finding)
                });
                let twins = own.iter().filter(|it| identity(&it.finding) == identity(&finding));
                let key = format!("{}\n{}", identity(&finding), twins.count());
                let key = format!("finding-{}", digest(key.as_bytes()));
                own.push(Reported { run: run.id.clone(), step: step.id.clone(), finding, key });
            }
            all.extend(own);
        }
    }
    all.sort_by_key(|it| (!it.finding.is_open(), it.finding.severity));
    Ok(all)
}

/// It leaves out the line, which moves.
fn identity(finding: &Finding) -> String {
    format!("{}\n{}", slug(&finding.title), finding.file.as_deref().unwrap_or_default())
}

impl Reported {
    pub fn is_due(&self, least: Severity) -> bool {
        self.finding.is_open_at(least)
    }

    /// All of it is quoted as text. The builder names the check, as for any card without one.
    pub fn to_card(&self) -> NewCard {
        let Self { run, step, finding, key } = self;
        let severity = finding.severity_name();
        let details = [
            ("Where", finding.place()),
            ("Evidence", finding.evidence.clone()),
            ("Impact", finding.impact.clone()),
            ("Suggested fix", finding.fix.clone()),
        ];
        let mut description = format!(
            "{}\n\nAn agent reported this in the step `{step}` of the run {run}, with the severity {severity}. Confirm it before you change anything.",
            finding.title
        );
        for (label, said) in details {
            description.extend(
                said.map(|said| format!("\n\n{label}: {}", text::head_and_tail(&said, 8192))),
            );
        }
        let title = text::clip(&finding.title, 120);
        NewCard {
            description,
            criteria: vec![NewCriterion::unchecked("What the finding describes no longer holds")],
            epic: Some(EPIC.to_owned()),
            imported: Some(key.clone()),
            ..NewCard::new(CardKind::Fix, title)
        }
    }
}
