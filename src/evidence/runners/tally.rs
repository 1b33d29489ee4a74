//! Collects what one runner says, over all of its runs in a log.

use std::collections::HashMap;

use super::{FailureKind, Results, Test, TestOutcome};

#[derive(Default)]
pub struct TestTally {
    has_spoken: bool,
    /// How many ran and how many failed, by the summaries.
    counted: (usize, usize),
    /// Each test, and whether it is a stand-in.
    tests: Vec<(Test, bool)>,
    places: HashMap<String, usize>,
    broke: Option<FailureKind>,
    is_cut: bool,
}

impl TestTally {
    /// Adds a summary's counts.
    pub fn count(&mut self, ran: usize, failed: usize) {
        self.has_spoken = true;
        self.counted = (self.counted.0 + ran, self.counted.1 + failed);
    }

    /// Every test that ran is about to be named, which is more exact than a summary.
    pub fn count_by_name(&mut self) {
        self.counted.0 = 0;
    }

    /// A test may be told of several times. What says most about a failure is kept.
    pub fn test(&mut self, name: &str, file: Option<String>, outcome: TestOutcome) {
        self.add(Test { name: name.to_owned(), file, outcome }, false);
    }

    /// Something that the runner reports as a failed test and is none, such as a file that did
    /// not load or a hook. However it failed, no test was seen to.
    pub fn stand_in(&mut self, name: &str, file: Option<String>, fault: FailureKind) {
        let fault = if fault == FailureKind::Wrong { FailureKind::Unknown } else { fault };
        self.add(Test { name: name.to_owned(), file, outcome: TestOutcome::Failed(fault) }, true);
    }

    /// A stand-in for a file whose tests were never reached.
    pub fn unloaded(&mut self, name: &str, file: Option<String>, fault: FailureKind) {
        let fault = self.broke(fault);
        self.stand_in(name, file, fault);
    }

    /// The run, or a part of it, did not get as far as its tests.
    pub fn broke(&mut self, fault: FailureKind) -> FailureKind {
        let fault = if fault == FailureKind::Missing { fault } else { FailureKind::Build };
        self.has_spoken = true;
        self.broke.get_or_insert(fault);
        fault
    }

    /// A run's start or end is not in the log.
    pub fn cut(&mut self) {
        (self.has_spoken, self.is_cut) = (true, true);
    }

    fn add(&mut self, test: Test, is_stand_in: bool) {
        self.has_spoken = true;
        let Some(&place) = self.places.get(&test.name) else {
            self.places.insert(test.name.clone(), self.tests.len());
            self.tests.push((test, is_stand_in));
            return;
        };
        let (known, was_stand_in) = &mut self.tests[place];
        if weight(test.outcome) > weight(known.outcome) {
            (known.outcome, *was_stand_in) = (test.outcome, is_stand_in);
        }
        known.file = known.file.take().or(test.file);
    }

    pub fn finish(self, runner: &'static str) -> Option<Results> {
        let (mut ran, mut failed) = (0, 0);
        for (test, is_stand_in) in &self.tests {
            ran += usize::from(!is_stand_in && test.outcome != TestOutcome::Skipped);
            failed += usize::from(matches!(test.outcome, TestOutcome::Failed(_)));
        }
        self.has_spoken.then(|| Results {
            runner,
            ran: ran.max(self.counted.0),
            failed: failed.max(self.counted.1),
            tests: self.tests.into_iter().map(|(test, _)| test).collect(),
            broke: self.broke,
            is_whole: !self.is_cut,
        })
    }
}

fn weight(outcome: TestOutcome) -> u8 {
    match outcome {
        TestOutcome::Skipped => 0,
        TestOutcome::Passed => 1,
        TestOutcome::Failed(FailureKind::Unknown) => 2,
        TestOutcome::Failed(FailureKind::Timeout | FailureKind::Build | FailureKind::Missing) => 3,
        TestOutcome::Failed(FailureKind::Wrong) => 4,
    }
}
