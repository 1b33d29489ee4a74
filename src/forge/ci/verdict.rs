//! Reaches one verdict from what has reported on a commit and what is expected to.
//!
//! Nothing here asks or waits. Silence is never a pass.

use globset::Glob;

use crate::forge::host::{CheckSource, CiCheck, CiOutcome, Workflow};

/// What has to have reported before CI can be green.
#[derive(Clone, Debug, PartialEq)]
pub enum Expected {
    Workflow(Workflow),
    /// A check's name, or a glob of names.
    Check(String),
}

impl Expected {
    pub fn name(&self) -> &str {
        match self {
            Self::Workflow(Workflow { name, .. }) | Self::Check(name) => name,
        }
    }

    fn is_met_by(&self, check: &CiCheck) -> bool {
        match (self, &check.source) {
            (Self::Workflow(_), CheckSource::Job(None)) => true,
            (Self::Workflow(wanted), _) => {
                check.workflow().is_some_and(|it| it.path == wanted.path)
            }
            // A workflow's name cannot stand for a required check.
            (Self::Check(_), CheckSource::Run(_)) => false,
            (Self::Check(pattern), _) => matches(pattern, &check.name),
        }
    }
}

/// The owner's `ignore_checks`.
#[derive(Clone, Copy, Default)]
pub struct Ignored<'a>(pub &'a [String]);

impl Ignored<'_> {
    /// A job's name covers its whole matrix, whose names go on with ` (…)`.
    pub fn has_name(self, name: &str) -> bool {
        let job = name.split_once(" (").map_or(name, |(job, _)| job);
        self.0.iter().any(|pattern| pattern == job || matches(pattern, name))
    }

    /// A workflow's name covers all of its jobs.
    pub fn has(self, check: &CiCheck) -> bool {
        self.has_name(&check.name) || check.workflow().is_some_and(|it| self.has_name(&it.name))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern == name || Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(name))
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ci {
    /// Those that were only cancelled come last.
    Failed(Vec<CiCheck>),
    /// The names of what a person has to approve first.
    NeedsPerson(Vec<String>),
    Running(Vec<String>),
    /// Whatever has reported has passed, and these have not started.
    Missing(Vec<String>),
    /// Nothing has reported, and nothing is expected.
    Absent,
    Passed,
}

impl Ci {
    pub fn of(reported: &[CiCheck], expected: &[Expected], ignored: Ignored) -> Self {
        let mut checks: Vec<&CiCheck> = reported.iter().filter(|it| !ignored.has(it)).collect();
        checks.sort_by_key(|check| check.outcome);
        let named = |outcome| {
            names(checks.iter().filter(|it| it.outcome == outcome).map(|it| it.name.as_str()))
        };
        let missing = expected.iter().filter(|wanted| {
            !ignored.has_name(wanted.name()) && !reported.iter().any(|it| wanted.is_met_by(it))
        });
        let missing = names(missing.map(Expected::name));
        match checks.first().map(|worst| worst.outcome) {
            Some(CiOutcome::Failed | CiOutcome::Cancelled) => {
                Self::Failed(checks.into_iter().filter(|it| it.outcome.is_red()).cloned().collect())
            }
            Some(CiOutcome::NeedsPerson) => Self::NeedsPerson(named(CiOutcome::NeedsPerson)),
            Some(CiOutcome::Running) => Self::Running(named(CiOutcome::Running)),
            Some(CiOutcome::Passed) | None if !missing.is_empty() => Self::Missing(missing),
            Some(CiOutcome::Passed) => Self::Passed,
            None => Self::Absent,
        }
    }
}

/// Each name once, in the order of first appearance.
pub fn names<'a>(all: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    all.into_iter().filter(|name| seen.insert(*name)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::CiOutcome::{Cancelled, Failed, NeedsPerson, Passed, Running};
    use super::*;

    fn workflow(name: &str) -> Workflow {
        Workflow { name: name.to_owned(), path: format!("{name}.yml") }
    }

    fn job(name: &str, of: &str, outcome: CiOutcome) -> CiCheck {
        CiCheck::new(name, outcome, CheckSource::Job(Some(workflow(of))))
    }

    fn missing(name: &str) -> Ci {
        Ci::Missing(vec![name.to_owned()])
    }

    #[test]
    fn one_workflow_or_app_does_not_stand_for_another() {
        let (wanted, none) = ([Expected::Workflow(workflow("ci"))], Ignored::default());
        let scanner = CiCheck::new("ci", Passed, CheckSource::Other);
        assert_eq!(Ci::of(&[scanner, job("a", "lint", Passed)], &wanted, none), missing("ci"));
        assert_eq!(Ci::of(&[job("a", "ci", Passed)], &wanted, none), Ci::Passed);

        let run = CiCheck::new("test", Passed, CheckSource::Run(workflow("test")));
        assert_eq!(Ci::of(&[run], &[Expected::Check("test".to_owned())], none), missing("test"));
    }

    #[test]
    fn an_ignored_check_is_neither_red_nor_awaited_nor_a_pass() {
        let patterns = ["audit", "nightly", "codecov/*"].map(str::to_owned);
        let ignored = Ignored(&patterns);
        let mut checks = vec![
            job("audit (linux)", "ci", Failed),
            job("test", "nightly", Running),
            CiCheck::new("codecov/patch", Passed, CheckSource::Other),
        ];
        let wanted = [Expected::Check("codecov/project".to_owned())];
        assert_eq!(Ci::of(&checks, &wanted, ignored), Ci::Absent);
        checks.push(job("audit-docs", "ci", Passed));
        assert_eq!(Ci::of(&checks, &wanted, ignored), Ci::Passed);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn ci_passes_only_when_something_reported_all_of_it_passed_and_nothing_is_missing(
            reported in prop::collection::vec(
                ("[ab]", prop::sample::select(&[Passed, Passed, Passed, Failed, Cancelled, NeedsPerson, Running][..])),
                0..4,
            ),
            wanted in prop::collection::vec("[ab]", 0..2),
        ) {
            let checks: Vec<_> = reported.iter().map(|(name, it)| job(name, "ci", *it)).collect();
            let expected: Vec<_> = wanted.iter().cloned().map(Expected::Check).collect();
            let is_green = !checks.is_empty()
                && checks.iter().all(|check| check.outcome == Passed)
                && wanted.iter().all(|name| checks.iter().any(|check| check.name == *name));
            prop_assert_eq!(Ci::of(&checks, &expected, Ignored::default()) == Ci::Passed, is_green);
        }
    }
}
