//! What a check's run on wrong code comes to, beside its run on the commit.

use crate::evidence::runners::{FailureKind, Test, TestOutcome};
use crate::evidence::tester::ObservedRun;
use crate::model::Proof;

/// How a check differs on wrong code.
#[derive(Clone, Debug, PartialEq)]
pub enum Red {
    /// These tests ran and failed, and they pass on the commit.
    Tests(Vec<Test>),
    /// No known runner spoke, and nothing says that it could not run.
    Silent,
    /// It did not get as far as judging the code.
    Blocked(FailureKind),
    /// It passed, with fewer tests than on the commit.
    Fewer,
    /// Tests failed that the commit's run was not seen to run.
    Unmatched,
}

impl Red {
    /// `None` when it passed there just as it does on the commit.
    pub fn of(wrong: &ObservedRun, commit: &ObservedRun) -> Option<Self> {
        if wrong.passed() {
            return (wrong.ran() < commit.ran()).then_some(Self::Fewer);
        }
        let Some(results) = wrong.results.as_ref().filter(|_| wrong.run.exit.is_some()) else {
            // The runner that spoke on the commit did not start here, for whatever reason.
            let unknown = commit.results.is_some().then_some(FailureKind::Unknown);
            return Some(wrong.fault.or(unknown).map_or(Self::Silent, Self::Blocked));
        };
        let ran_and_failed =
            || wrong.tests().filter(|test| test.outcome == TestOutcome::Failed(FailureKind::Wrong));
        let has_as_many =
            commit.ran() >= if results.counts_each_test() { results.ran.max(1) } else { 1 };
        let is_put_right = |test: &&Test| commit.passes(test).unwrap_or(has_as_many);
        let failed: Vec<Test> = ran_and_failed().filter(is_put_right).cloned().collect();
        let first_fault = wrong.tests().find_map(|test| match test.outcome {
            TestOutcome::Failed(fault) => Some(fault),
            TestOutcome::Passed | TestOutcome::Skipped => None,
        });
        Some(match results.broke.or(first_fault) {
            _ if !failed.is_empty() => Self::Tests(failed),
            _ if ran_and_failed().next().is_some() => Self::Unmatched,
            Some(fault) => Self::Blocked(fault),
            None if wrong.ran_no_test() => Self::Blocked(FailureKind::Missing),
            // Its tests passed, so another part of the command failed.
            None if results.failed == 0 && results.is_whole => {
                wrong.fault.map_or(Self::Silent, Self::Blocked)
            }
            // Such a runner's check is judged like any other program's.
            None if results.is_only_counted() => wrong.fault.map_or(Self::Silent, Self::Blocked),
            None => Self::Blocked(FailureKind::Unknown),
        })
    }

    /// The word for a check that went so on the base, when nothing more is shown.
    pub fn weaker_word(&self) -> Proof {
        match self {
            Self::Fewer | Self::Unmatched => Proof::Passes,
            Self::Tests(_) | Self::Silent | Self::Blocked(_) => Proof::Present,
        }
    }

    /// Why that alone is no proof.
    pub fn words(&self) -> &'static str {
        match self {
            Self::Blocked(FailureKind::Build) => "on the base it does not build",
            Self::Blocked(FailureKind::Timeout) => "on the base it runs out of time",
            Self::Blocked(FailureKind::Unknown | FailureKind::Wrong) | Self::Unmatched => {
                "on the base it fails, and its output does not say why"
            }
            Self::Blocked(FailureKind::Missing) | Self::Tests(_) | Self::Silent => {
                "on the base it fails because something is missing"
            }
            Self::Fewer => "the base lacks some of its tests",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::runners::Results;
    use crate::model::{CommandRun, LogName};

    fn plain(exit: Option<i32>, fault: Option<FailureKind>) -> ObservedRun {
        let run =
            CommandRun { command: String::new(), exit, millis: 1, log: LogName(String::new()) };
        ObservedRun { run, results: None, fault, is_setup: false }
    }

    fn tests(exit: i32, outcomes: &[(&str, TestOutcome)]) -> ObservedRun {
        let test = |&(name, outcome): &(&str, TestOutcome)| Test {
            name: name.to_owned(),
            file: None,
            outcome,
        };
        let tests: Vec<Test> = outcomes.iter().map(test).collect();
        let failed = tests.iter().filter(|test| test.outcome != TestOutcome::Passed).count();
        let results =
            Results { runner: "a", ran: tests.len(), failed, tests, broke: None, is_whole: true };
        ObservedRun { results: Some(results), ..plain(Some(exit), None) }
    }

    #[test]
    fn only_a_test_that_ran_and_failed_and_now_passes_is_evidence() {
        let (failed, commit) = (
            TestOutcome::Failed,
            tests(0, &[("a", TestOutcome::Passed), ("b", TestOutcome::Passed)]),
        );
        let red = |wrong: ObservedRun| Red::of(&wrong, &commit);
        assert!(matches!(red(tests(0, &[("a", failed(FailureKind::Wrong))])), Some(Red::Tests(_))));
        assert_eq!(red(tests(1, &[("gone", failed(FailureKind::Wrong))])), Some(Red::Unmatched));
        for fault in
            [FailureKind::Missing, FailureKind::Build, FailureKind::Timeout, FailureKind::Unknown]
        {
            assert_eq!(red(tests(1, &[("a", failed(fault))])), Some(Red::Blocked(fault)));
        }
        assert_eq!(red(tests(0, &[])), Some(Red::Blocked(FailureKind::Missing)));
        assert_eq!(red(tests(0, &[("a", TestOutcome::Passed)])), Some(Red::Fewer));
        assert_eq!(red(plain(Some(1), None)), Some(Red::Blocked(FailureKind::Unknown)));
        assert_eq!(red(commit.clone()), None);
    }

    #[test]
    fn with_no_known_runner_only_an_unexplained_failure_may_be_evidence() {
        let red = |wrong: ObservedRun| Red::of(&wrong, &plain(Some(0), None));
        assert_eq!(red(plain(Some(1), None)), Some(Red::Silent));
        assert_eq!(
            red(plain(None, Some(FailureKind::Timeout))),
            Some(Red::Blocked(FailureKind::Timeout))
        );
        assert_eq!(
            red(tests(1, &[("a", TestOutcome::Failed(FailureKind::Wrong))])),
            Some(Red::Unmatched)
        );
    }
}
