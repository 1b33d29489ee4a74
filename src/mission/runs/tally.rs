//! Where each finding stands, after all the reports that spoke of it. This is a pure function.
//!
//! A finding stays open until something closes it, and silence never does:
//! - a report that may close it says `fixed`;
//! - the review that raised it accepts the work in a later round;
//! - the owner accepts the risk. An agent's `accepted_risk` is only a proposal.

use serde::Serialize;

use crate::ids::{RunId, StepId};
use crate::mission::artifact::finding::{Finding, FindingStatus};
use crate::role::artifact::slug;
use crate::workspace::digest;

/// The findings of one round of one step.
pub struct RoundFindings {
    pub run: RunId,
    pub step: StepId,
    pub stage: String,
    /// In a swarm, the domain that reports.
    pub domain: Option<String>,
    /// Whether its `fixed` counts: its change has merged, or it checked the work of others.
    pub may_close: bool,
    /// It is a review that accepts.
    pub accepts: bool,
    pub findings: Vec<Finding>,
}

/// A finding, with where it was first reported and its status now.
#[derive(Debug, Serialize)]
pub struct Tracked {
    pub run: RunId,
    pub step: StepId,
    pub stage: String,
    /// In a swarm, the domain that owns its file, whoever reported it.
    pub domain: Option<String>,
    #[serde(flatten)]
    pub finding: Finding,
    /// An agent has asked that it be left as a risk, which only the owner can grant.
    pub risk_proposed: bool,
    /// Names it in any run. It is also its card's `task-key:` tag, which is a stored format.
    pub key: String,
}

impl Tracked {
    /// The finding on one line, for a prompt or a reason.
    pub fn line(&self) -> String {
        let Finding { id, title, .. } = &self.finding;
        let id = id.as_ref().filter(|id| !title.contains(*id)).map(|id| format!("{id} "));
        let (severity, place) = (self.finding.severity_name(), self.finding.place());
        format!(
            "{}[{severity}] {title} ({})",
            id.unwrap_or_default(),
            place.as_deref().unwrap_or("?")
        )
    }

    /// Whether `new` names it by its id. An id is easily used twice, so that is believed only of a
    /// report that changes its status or repeats its place and severity.
    fn has_id_of(&self, new: &Finding, step: &StepId) -> bool {
        let old = &self.finding;
        let is_named = new.id.is_some() && (&old.id, &old.file) == (&new.id, &new.file);
        let is_repeated = (old.line, old.severity) == (new.line, new.severity);
        is_named && (old.file.is_some() || self.step == *step) && (!new.is_open() || is_repeated)
    }

    /// Takes a later word on it. While it is open, no report makes it less grave.
    fn update(&mut self, new: Finding, may_close: bool) {
        let status = match new.status {
            FindingStatus::Fixed if may_close || self.finding.status == FindingStatus::Fixed => {
                FindingStatus::Fixed
            }
            FindingStatus::Fixed | FindingStatus::Open | FindingStatus::AcceptedRisk => {
                FindingStatus::Open
            }
        };
        self.risk_proposed = new.status == FindingStatus::AcceptedRisk;
        let old = std::mem::take(&mut self.finding);
        self.finding = Finding {
            status,
            severity: old.severity.into_iter().chain(new.severity).min(),
            id: new.id.or(old.id),
            confidence: new.confidence.or(old.confidence),
            category: new.category.or(old.category),
            line: new.line.or(old.line),
            evidence: new.evidence.or(old.evidence),
            impact: new.impact.or(old.impact),
            fix: new.fix.or(old.fix),
            ..old
        };
    }
}

/// What makes two findings the same one. It leaves out the line, which moves.
pub fn identity(finding: &Finding) -> String {
    format!("{}\n{}", slug(&finding.title), finding.file.as_deref().unwrap_or_default())
}

/// Adds a report to `all`. `owner` gives the swarm's domain for a file.
pub fn add(all: &mut Vec<Tracked>, report: RoundFindings, owner: &dyn Fn(&str) -> Option<String>) {
    let RoundFindings { run, step, stage, domain, may_close, accepts, findings } = report;
    // Two findings of one report are two, even if they read alike.
    let mut mentioned: Vec<usize> = Vec::new();
    for finding in findings {
        let wanted = identity(&finding);
        let unmentioned = || (0..all.len()).filter(|at| !mentioned.contains(at));
        let known = unmentioned()
            .find(|&at| identity(&all[at].finding) == wanted)
            .or_else(|| unmentioned().find(|&at| all[at].has_id_of(&finding, &step)));
        let at = known.unwrap_or(all.len());
        if known.is_none() {
            let twins = all.iter().filter(|old| identity(&old.finding) == wanted).count();
            let file = finding.file.as_deref().map(|file| file.trim_start_matches("./"));
            all.push(Tracked {
                run: run.clone(),
                step: step.clone(),
                stage: stage.clone(),
                domain: domain.as_ref().map(|own| file.and_then(owner).unwrap_or(own.clone())),
                finding: Finding { status: FindingStatus::Open, ..finding.clone() },
                risk_proposed: false,
                key: format!("finding-{}", digest(format!("{wanted}\n{twins}").as_bytes())),
            });
        }
        mentioned.push(at);
        // In a swarm, only the owner of the file has a say.
        if all[at].domain.is_none() || all[at].domain == domain {
            all[at].update(finding, may_close);
        }
    }
    for (at, old) in all.iter_mut().enumerate() {
        if accepts && (&old.run, &old.step) == (&run, &step) && !mentioned.contains(&at) {
            old.finding.status = FindingStatus::Fixed;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mission::artifact::finding::{Severity, in_artifact};

    fn report(step: &str, items: &str) -> RoundFindings {
        RoundFindings {
            run: "1".parse().unwrap(),
            step: step.parse().unwrap(),
            stage: "health-a".into(),
            domain: None,
            may_close: true,
            accepts: false,
            findings: in_artifact(&format!("## Findings\n{items}")),
        }
    }

    /// How many findings are open at high or graver after these reports.
    fn count_open(reports: impl IntoIterator<Item = RoundFindings>) -> usize {
        let mut all = Vec::new();
        for report in reports {
            add(&mut all, report, &|_| Some("backend".to_owned()));
        }
        all.iter().filter(|it| it.finding.is_open_at(Severity::High)).count()
    }

    #[test]
    fn in_a_swarm_only_its_owners_merged_fix_closes_a_finding() {
        let is_open = |waves: &[(&str, bool, &str)]| {
            let wave = |&(domain, may_close, status): &(&str, bool, &str)| {
                let item = format!("- B1 [high] Lost, at src/a.rs:1\n  status: {status}");
                let item = if status.is_empty() { "None." } else { &item };
                RoundFindings { domain: Some(domain.into()), may_close, ..report(domain, item) }
            };
            count_open(waves.iter().map(wave)) == 1
        };
        let (found, fixed) = (("tests", false, "open"), ("backend", true, "fixed"));
        assert!(is_open(&[found, ("backend", true, "")]));
        assert!(is_open(&[found, ("backend", false, "fixed")]));
        assert!(is_open(&[("tests", true, "fixed")]));
        assert!(is_open(&[fixed, ("backend", false, "open")]));
        assert!(is_open(&[found, ("backend", true, "accepted_risk")]));
        assert!(!is_open(&[found, fixed, found, ("backend", false, "fixed")]));
    }

    #[test]
    fn no_later_report_makes_a_grave_finding_vanish() {
        let found = || report("audit", "- Lost\n  id: F1\n  severity: critical\n  file: a.rs:1");
        for later in [
            "None.",
            "- Lost\n  severity: low\n  file: a.rs:4",
            "- A typo\n  id: F1\n  severity: low\n  file: a.rs:9",
            "- Lost\n  file: a.rs\n  status: accepted risk",
        ] {
            assert_eq!(count_open([found(), report("audit", later)]), 1, "{later}");
        }
        let fixed = report("again", "- Now kept\n  id: F1\n  file: a.rs\n  status: fixed");
        assert_eq!(count_open([found(), fixed]), 0);
    }

    #[test]
    fn a_review_that_accepts_closes_only_what_it_raised_itself() {
        let accept = RoundFindings { accepts: true, ..report("review", "None.") };
        let raised = [report("audit", "- [high] Lost"), report("review", "- [high] No test")];
        assert_eq!(count_open(raised.into_iter().chain([accept])), 1);
    }
}
