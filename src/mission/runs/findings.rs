//! The one record of a run's findings, which the page, the cards, the audit and the swarm all read.

use anyhow::Result;

use super::Runs;
use super::tally::{self, RoundFindings, Tracked};
use crate::backlog::{self, Backlog, NewCard, NewCriterion};
use crate::error::refuse;
use crate::ids::{CardId, CardKind};
use crate::lang::{Message, msg};
use crate::mission::artifact::finding::{self, Finding, FindingStatus};
use crate::mission::artifact::verdict::ArtifactVerdict;
use crate::mission::definition::words::Input;
use crate::mission::kinds::swarm::manifest::SwarmManifest;
use crate::mission::{Delivered, HandedIn, Run, RunRequest, RunStep};
use crate::{board, text};

const EPIC: &str = "findings";

/// The findings of every round of the run and its parts. The open ones come first, and of those
/// the ones of unknown severity, and then the gravest.
pub fn load_findings(runs: &Runs, run: &Run) -> Result<Vec<Tracked>> {
    let mut all = Vec::new();
    add_run(runs, run, &mut all)?;
    all.sort_by_key(|it| (!it.finding.is_open(), it.finding.severity, run.number(&it.step)));
    Ok(all)
}

fn add_run(runs: &Runs, run: &Run, all: &mut Vec<Tracked>) -> Result<()> {
    for part in runs.children(run)? {
        add_run(runs, &part, all)?;
    }
    let is_swarm = run.mission.input == Some(Input::SwarmManifest);
    let manifest = is_swarm.then(|| SwarmManifest::of_run(&run.input)).transpose()?;
    let owners = manifest.as_ref().map(SwarmManifest::owners).transpose()?;
    let owner = |file: &str| owners.as_ref()?(file).map(str::to_owned);

    let mut outputs = Vec::new();
    for step in &run.steps {
        outputs.extend(step.outputs().map(|output| (step, output)));
    }
    outputs.sort_by_key(|(_, output)| output.order);
    for (step, output) in outputs {
        let stands = !rests_on_a_revert(run, step, output);
        let has_merged = matches!(output.delivery, Some(Delivered::Merged { .. }));
        let report = RoundFindings {
            run: run.id.clone(),
            step: step.id.clone(),
            stage: step.stage_name().to_owned(),
            domain: step.item.as_ref().filter(|_| is_swarm).map(|item| item.id.clone()),
            may_close: has_merged || stands && !(step.delivers || is_swarm),
            accepts: stands
                && step.reviews
                && output.hand_back.verdict == Some(ArtifactVerdict::Accept),
            findings: read_output(runs, output)?,
        };
        tally::add(all, report, &owner);
    }
    for Tracked { key, finding, .. } in all.iter_mut().filter(|it| it.finding.is_open()) {
        // A finding that has grown graver is not the risk that the owner accepted.
        if run.accepted_risks.iter().any(|(own, then)| own == key && *then <= finding.severity) {
            finding.status = FindingStatus::AcceptedRisk;
        }
    }
    Ok(())
}

/// Whether a merge that `output` judged has been reverted since.
fn rests_on_a_revert(run: &Run, step: &RunStep, output: &HandedIn) -> bool {
    run.upstream(&step.id).into_iter().any(|above| {
        let earlier = above.outputs().filter(|it| it.order < output.order);
        let judged = earlier.max_by_key(|it| it.order).and_then(|it| it.delivery.as_ref());
        matches!(judged, Some(Delivered::Undone { .. }))
    })
}

/// The artifact's findings, and those of the hand-back that do not merely repeat them.
fn read_output(runs: &Runs, output: &HandedIn) -> Result<Vec<Finding>> {
    let written = finding::in_artifact(&runs.read(output)?);
    let mut handed_back = finding::in_list(&output.hand_back.findings);
    handed_back.retain(|said| {
        let is_repeated = |old: &Finding| {
            said.severity.is_none() && said.retells(old)
                || tally::identity(old) == tally::identity(said)
                || said.line.is_some()
                    && (old.place(), old.severity) == (said.place(), said.severity)
        };
        !written.iter().any(is_repeated)
    });
    Ok([written, handed_back].concat())
}

impl Runs {
    /// Records that the owner lets an open finding stand. `typed` is its id, its key, or words that
    /// only its title has. Returns the finding as it was.
    pub fn accept_risk(&self, run: &Run, typed: &str, reason: Message) -> Result<Tracked> {
        let mut open = load_findings(self, run)?;
        open.retain(|it| it.finding.is_open());
        let wanted = typed.trim().to_lowercase();
        let is_named = |it: &Tracked| {
            it.key == wanted || it.finding.id.as_ref().is_some_and(|id| id.to_lowercase() == wanted)
        };
        if open.iter().any(is_named) {
            open.retain(is_named);
        } else {
            open.retain(|it| it.finding.title.to_lowercase().contains(&wanted));
        }
        let (count, typed) = (open.len(), text::one_line(typed));
        let Ok([found]) = <[Tracked; 1]>::try_from(open) else {
            return Err(refuse(
                msg!("`{typed}` names {count} open findings, and must name one"),
                "give its id, more of its title, or its `key` from `roll mission cards --json`",
            ));
        };
        let (key, severity) = (found.key.clone(), found.finding.severity);
        let reason = msg!("{}: {reason}", found.finding.title);
        self.ask(&found.run, RunRequest::AcceptRisk { key, severity, reason })?;
        Ok(found)
    }

    /// The card that each finding already has, from any run.
    pub fn find_cards(&self, findings: &[Tracked]) -> Result<Vec<Option<CardId>>> {
        let root = self.workspace.root();
        let has_backlog = root.join(backlog::FILE).exists();
        let known = if has_backlog { Backlog::load(root)? } else { Backlog::default() };
        Ok(findings
            .iter()
            .map(|it| known.row_with_key(&it.key).map(|row| row.id.clone()))
            .collect())
    }

    /// Adds a card for each finding that has none, and returns the card of each.
    pub fn add_cards(&self, findings: &[Tracked]) -> Result<Vec<CardId>> {
        let drafts: Vec<_> = findings.iter().map(Tracked::to_card).collect();
        backlog::add_once(self.workspace.root(), &drafts, &board::load_used_ids(&self.workspace)?)
    }
}

impl Tracked {
    /// A card that quotes the finding as text. Its builder names the check.
    fn to_card(&self) -> NewCard {
        let Self { run, step, finding, key, .. } = self;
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
