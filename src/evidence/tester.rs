//! Runs a command in a gate's slot, and reads what its output says beyond its exit status.

use std::time::Duration;

use anyhow::Result;

use super::runners::{self, FailureKind, Reports, Results, Test, TestOutcome};
use crate::files::MIB;
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::model::CommandRun;
use crate::slot::{Logs, Slot, how_it_ended};
use crate::workspace::Workspace;
use crate::{process, text};

/// So many tests are named in one line, and the rest are counted.
const MOST_NAMED: usize = 3;

pub struct Tester<'a> {
    pub workspace: &'a Workspace,
    pub slot: &'a mut Slot,
    pub logs: &'a Logs<'a>,
}

/// A run, with what it showed.
#[derive(Clone, Debug)]
pub struct ObservedRun {
    pub run: CommandRun,
    /// `None` when no known runner spoke.
    pub results: Option<Results>,
    /// Why a program that is no known runner was red, where that can be told.
    pub fault: Option<FailureKind>,
    /// `setup` failed, and this is its run. The command itself was not started.
    pub is_setup: bool,
}

impl Tester<'_> {
    /// Runs `command` on the slot's tree, after whatever the last command left there.
    pub fn run_next(
        &mut self,
        command: &str,
        file: &str,
        limit: Option<Duration>,
    ) -> Result<ObservedRun> {
        let reports = Reports::new();
        let run =
            self.slot.shell_within(limit.unwrap_or(Duration::MAX), command, self.logs, file)?;
        let log = self.load_log(&run)?;
        let mut results = reports.read(&log, self.slot.dir());
        // A report does not pass through the masks that a log does.
        for test in results.iter_mut().flat_map(|results| &mut results.tests) {
            test.name = self.slot.secrets().mask(&test.name);
        }
        let fault = match run.exit {
            Some(0) => None,
            Some(126 | 127) => Some(FailureKind::Missing),
            Some(_) => runners::find_fault(&log),
            None => Some(FailureKind::Timeout),
        };
        Ok(ObservedRun { run, results, fault, is_setup: false })
    }

    /// Puts a tree in the slot as a fresh clone would have it, with `head` as its `HEAD`. Returns
    /// what was seen if `setup` fails.
    pub fn start_on(&mut self, tree: (&Oid, &Oid), file: &str) -> Result<Option<ObservedRun>> {
        let failed = self.slot.set_up_on(tree, self.logs, &format!("setup-{file}"))?;
        Ok(failed.map(|run| ObservedRun {
            run,
            results: None,
            fault: Some(FailureKind::Build),
            is_setup: true,
        }))
    }

    pub fn run_on(&mut self, tree: (&Oid, &Oid), command: &str, file: &str) -> Result<ObservedRun> {
        self.start_on(tree, file)?.map_or_else(|| self.run_next(command, file, None), Ok)
    }

    pub fn load_log(&self, run: &CommandRun) -> Result<String> {
        let log = process::load_excerpt(&self.workspace.log_path(&run.log), 4 * MIB)?;
        Ok(String::from_utf8_lossy(&log).into_owned())
    }
}

impl ObservedRun {
    /// Whether a check that went so has passed. An exit status of 0 is not enough.
    pub fn passed(&self) -> bool {
        self.run.passed() && self.hidden_failure().is_none()
    }

    /// What the runner said against a run that exited with 0.
    pub fn hidden_failure(&self) -> Option<Message> {
        let results = self.results.as_ref().filter(|_| self.run.passed())?;
        let runner = results.runner;
        if self.reported_failures() > 0 {
            Some(msg!("{runner} reports a failure, though the exit status is 0"))
        } else {
            self.ran_no_test().then(|| msg!("{runner} ran no test"))
        }
    }

    /// Why it did not pass, as in "it exited with status 1".
    pub fn why_red(&self) -> Message {
        self.hidden_failure().unwrap_or_else(|| match self.is_setup {
            true => msg!("`setup` {}", how_it_ended(&self.run)),
            false => msg!("it {}", how_it_ended(&self.run)),
        })
    }

    pub fn reported_failures(&self) -> usize {
        self.results.as_ref().map_or(0, |results| results.failed.max(results.broke.iter().count()))
    }

    pub fn ran_no_test(&self) -> bool {
        self.results.as_ref().is_some_and(|results| results.ran == 0 && results.is_whole)
    }

    /// How many tests a known runner ran.
    pub fn ran(&self) -> usize {
        self.results.as_ref().map_or(0, |results| results.ran)
    }

    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.results.iter().flat_map(|results| &results.tests)
    }

    pub fn failures(&self) -> impl Iterator<Item = &Test> {
        self.tests().filter(|test| matches!(test.outcome, TestOutcome::Failed(_)))
    }

    /// Whether `test`, from another run, passed in this one. `None` when this run's output does
    /// not name every test that it ran.
    pub fn passes(&self, test: &Test) -> Option<bool> {
        let results = self.results.as_ref()?;
        let mut same = self.tests().filter(|own| own.name == test.name).peekable();
        if same.peek().is_some() {
            return Some(same.any(|own| own.outcome == TestOutcome::Passed));
        }
        let named = self.tests().filter(|own| own.outcome != TestOutcome::Skipped).count();
        (results.is_whole && named >= results.ran).then_some(false)
    }
}

/// As in "`a`, `b`, `c` (+2)".
pub fn list_names<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let names: Vec<_> = names
        .into_iter()
        .map(|name| format!("`{}`", text::clip(&text::one_line(name), 80)))
        .collect();
    match names.split_at_checked(MOST_NAMED) {
        Some((first, rest)) if !rest.is_empty() => {
            format!("{} (+{})", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}
