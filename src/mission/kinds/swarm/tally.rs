//! Where each of a swarm's findings stands, after all the waves that spoke of it.
//!
//! A finding stays open until its owner closes it: silence closes nothing, and `fixed` counts only
//! from a wave whose card merged.

use serde::Serialize;

use crate::mission::artifact::finding::{Finding, Status};

/// What one domain reported in one wave.
pub struct Report {
    pub stage: String,
    pub domain: String,
    pub merged: bool,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub struct Tracked {
    /// Where it was first reported.
    pub stage: String,
    /// The owner of its file, whoever reported it.
    pub domain: String,
    #[serde(flatten)]
    pub finding: Finding,
}

impl Tracked {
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
}

/// `reports` are in the order of their waves. The gravest finding comes first.
pub fn tally<'a>(reports: Vec<Report>, owner: impl Fn(&str) -> Option<&'a str>) -> Vec<Tracked> {
    let key = |it: &Finding| (it.id.clone().unwrap_or(it.title.clone()), it.file.clone());
    let mut all: Vec<Tracked> = Vec::new();
    for Report { stage, domain, merged, findings } in reports {
        for mut finding in findings {
            let known = all.iter_mut().find(|known| key(&known.finding) == key(&finding));
            let was_fixed = known.as_ref().is_some_and(|it| it.finding.status == Status::Fixed);
            let file = finding.file.as_deref().map(|file| file.trim_start_matches("./"));
            let owned_by = file.and_then(&owner).unwrap_or(&domain).to_owned();
            let is_proven = was_fixed || merged && owned_by == domain;
            if finding.status == Status::Fixed && !is_proven {
                finding.status = Status::Open;
            }
            match known {
                Some(known) if known.domain == domain => known.finding = finding,
                Some(_) => {}
                None => all.push(Tracked { stage: stage.clone(), domain: owned_by, finding }),
            }
        }
    }
    all.sort_by_key(|tracked| tracked.finding.severity);
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mission::artifact::finding::{Severity, in_artifact};

    /// Whether a high finding in the backend's file is open after these waves.
    fn is_open(waves: &[(&str, bool, &str)]) -> bool {
        let report = |&(domain, merged, status): &(&str, bool, &str)| {
            let item = format!("- B1 [high] Lost, at src/a.rs:1\n  status: {status}");
            let item = if status.is_empty() { "None." } else { &item };
            let findings = in_artifact(&format!("## Findings\n{item}"));
            Report { stage: "health-a".into(), domain: domain.into(), merged, findings }
        };
        let all = tally(waves.iter().map(report).collect(), |_| Some("backend"));
        assert_eq!((all.len(), all[0].domain.as_str()), (1, "backend"));
        all[0].finding.is_open_at(Severity::High)
    }

    #[test]
    fn only_its_owners_merged_fix_closes_a_finding() {
        let (found, fixed) = (("tests", false, "open"), ("backend", true, "fixed"));
        assert!(is_open(&[found, ("backend", true, "")]));
        assert!(is_open(&[found, ("backend", false, "fixed")]));
        assert!(is_open(&[("tests", true, "fixed")]));
        assert!(is_open(&[fixed, ("backend", false, "open")]));
        assert!(!is_open(&[found, fixed, found, ("backend", false, "fixed")]));
        assert!(!is_open(&[found, ("backend", false, "accepted_risk")]));
    }
}
