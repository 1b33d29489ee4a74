//! Reads what a test runner says of a run: which tests ran, how each went, and why one was red.
//!
//! Only [`FailureKind::Wrong`] can make a proof, so a reader gives it only to a failure whose account it
//! saw from its first line to its last. Whatever is cut or unfamiliar is [`FailureKind::Unknown`].
//!
//! Nothing is asked of a runner, because asking changes the run. In `PYTEST_ADDOPTS`, `--junitxml`
//! replaces the project's own report and makes `record_property` warn. In `NODE_OPTIONS`, a
//! `--test-reporter` stops a command that names its own from starting.
//!
//! To add a runner, write its `RUNNER` and list it in [`RUNNERS`].

mod bun;
mod cargo;

mod fault;
mod go;
mod jest;
mod junit;
mod jvm;
mod log;
mod mocha;
mod nextest;
mod node;
mod outline;
mod pytest;
mod rust_file;
mod tables;
mod tally;
#[cfg(test)]
mod tests;
mod unittest;
mod vitest;

use std::path::Path;
use std::time::SystemTime;

pub use fault::find_fault;
use log::OutputSpan;
use tally::TestTally;

/// The results of one run, summed over the runners in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Results {
    /// Of several, the first that was red, or else the first that ran a test.
    pub runner: &'static str,
    /// Tests that passed or failed, named or not. Skipped tests did not run, and neither did a
    /// runner's stand-in for a file that did not load.
    pub ran: usize,
    /// Failures of any kind, stand-ins included.
    pub failed: usize,
    /// Those whose names are known. Many runners name only the tests that fail.
    pub tests: Vec<Test>,
    /// Why the run, or a part of it, did not get as far as its tests: `Build` or `Missing`.
    pub broke: Option<FailureKind>,
    /// False when output was cut, so that counts and names may be lacking.
    pub is_whole: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Test {
    /// The same from run to run and tree to tree. It ends with the test's own name or title.
    pub name: String,
    /// Relative to the slot.
    pub file: Option<String>,
    pub outcome: TestOutcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestOutcome {
    Passed,
    Skipped,
    Failed(FailureKind),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The test ran, and an assertion failed or the code under test raised or panicked.
    Wrong,
    /// A module, file, symbol, attribute, argument or test is not there.
    Missing,
    /// Compiling, parsing or collecting failed.
    Build,
    Timeout,
    /// It failed, and the output does not say why.
    Unknown,
}

/// How one runner's output is read.
struct Runner {
    name: &'static str,
    /// A log in which the runner speaks holds one of these. No other log is read.
    hints: &'static [&'static str],
    read: fn(&OutputSpan, &mut TestTally),
}

const RUNNERS: [Runner; 12] = [
    nextest::RUNNER,
    cargo::RUNNER,
    pytest::RUNNER,
    unittest::RUNNER,
    go::RUNNER,
    node::RUNNER,
    jest::RUNNER,
    vitest::RUNNER,
    mocha::RUNNER,
    bun::RUNNER,
    jvm::MAVEN,
    jvm::GRADLE,
];

/// What runners report of one run. It is made just before the run, so that the report files of an
/// earlier one are not read.
#[derive(Debug)]
pub struct Reports {
    start: SystemTime,
}

impl Reports {
    pub fn new() -> Self {
        Self { start: SystemTime::now() }
    }

    /// `log` is the run's output, which may be coloured or capped, and `dir` is the slot as the
    /// run left it. `None` means that no known runner spoke.
    pub fn read(self, log: &str, dir: &Path) -> Option<Results> {
        let text = log::clean(log, dir);
        let pieces = log::pieces(&text);
        let reports = junit::find(dir, self.start);
        let mut all = Vec::new();
        for runner in RUNNERS.iter().chain(&tables::RUNNERS) {
            let mut tally = TestTally::default();
            for piece in &pieces {
                if runner.hints.iter().any(|hint| piece.contains(hint)) {
                    (runner.read)(&OutputSpan::new(piece, dir), &mut tally);
                }
            }
            for report in reports.iter().filter(|report| report.runner == runner.name) {
                tally.count_by_name();
                report.read(dir, &mut tally);
            }
            all.extend(tally.finish(runner.name));
        }
        all.sort_by_key(|results| (results.failed == 0, results.ran == 0));
        let sum = all.into_iter().reduce(Results::plus);
        sum.map(|sum| Results { is_whole: sum.is_whole && pieces.len() == 1, ..sum })
    }
}

impl Results {
    /// Whether its runner is one that never says which test failed, or why.
    pub fn is_only_counted(&self) -> bool {
        tables::ONLY_COUNTED.contains(&self.runner)
    }

    /// Whether `ran` is exact. Go says of a package that passes only that it did.
    pub fn counts_each_test(&self) -> bool {
        self.is_whole && self.runner != go::RUNNER.name
    }

    fn plus(mut self, other: Self) -> Self {
        self.ran = self.ran.saturating_add(other.ran);
        self.failed = self.failed.saturating_add(other.failed);
        self.tests.extend(other.tests);
        self.broke = self.broke.or(other.broke);
        self.is_whole &= other.is_whole;
        self
    }
}
