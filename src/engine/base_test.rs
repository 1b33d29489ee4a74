//! The one way to run the project's tests on a commit of the base, in a gate's slot.
//!
//! The loop, a mission's checks, `roll doctor` and a release all use it, so they see the same result.

use anyhow::Result;

use super::breaker;
use super::red_run::{self, RedRun};
use super::runtime::Runtime;
use crate::config::policy;
use crate::error::refuse;
use crate::evidence::edits;
use crate::evidence::runners::FailureKind;
use crate::evidence::tester::{ObservedRun, Tester};
use crate::ids::Oid;
use crate::lang::msg;
use crate::ledger::About;
use crate::ledger::event::{Event, RunSummary};
use crate::process::Stopped;
use crate::slot::{Logs, Purpose, Slots};
use crate::workspace::Workspace;

pub struct BaseTest<'a> {
    workspace: &'a Workspace,
    slots: &'a Slots,
    commit: &'a Oid,
    logs: &'a Logs<'a>,
    first: &'a [String],
    is_cold: bool,
}

pub struct Tested {
    /// The last command that ran: the tests, or whatever failed before them.
    pub seen: ObservedRun,
    /// `None` if that command exited with 0.
    pub red: Option<RedRun>,
}

impl<'a> BaseTest<'a> {
    pub fn new(
        workspace: &'a Workspace,
        slots: &'a Slots,
        commit: &'a Oid,
        logs: &'a Logs<'a>,
    ) -> Self {
        Self { workspace, slots, commit, logs, first: &[], is_cold: false }
    }

    /// These commands run after `setup` and before the tests.
    pub fn after(self, first: &'a [String]) -> Self {
        Self { first, ..self }
    }

    /// Nothing that the slot has kept from other trees is used.
    fn cold(self) -> Self {
        Self { is_cold: true, ..self }
    }

    pub fn run(&self, command: &str) -> Result<Tested> {
        self.in_slot(|tester| {
            if self.is_cold {
                tester.slot.scrub()?;
            }
            let seen = self.run_commands(tester, command)?;
            let red = match seen.run.passed() {
                true => None,
                false => Some(RedRun::load(self.workspace, tester.slot, &seen.run)?),
            };
            Ok(Tested { seen, red })
        })
    }

    /// Refuses a test command that cannot start, since no builder's work could then be judged.
    ///
    /// The suite itself is run only when a look for its programs has found one missing.
    pub(super) fn check_starts(&self, command: &str) -> Result<()> {
        let commit = self.commit;
        let probe = edits::follow(&self.workspace.repo, command, commit)?.probe();
        let finds_programs = |tester: &mut Tester| -> Result<bool> {
            Ok(tester.slot.shell(&probe, self.logs, "probe.log")?.passed())
        };
        self.in_slot(|tester| {
            tester.slot.check_out(commit, commit)?;
            if finds_programs(tester)? {
                return Ok(());
            }
            // A `setup` that fails is reported with the first card.
            if tester.start_on((commit, commit), "test.log")?.is_some() || finds_programs(tester)? {
                return Ok(());
            }
            let seen = tester.run_next(command, "test.log", None)?;
            if seen.results.is_some() || seen.fault != Some(FailureKind::Missing) {
                return Ok(());
            }
            let what = "the test command cannot start on the base";
            let failure = red_run::broken(self.workspace, tester.slot, what, &seen.run)?;
            let file = policy::FILE;
            let hint = msg!(
                "correct `test` in {file}, or have `setup` install what it needs: a gate has only what is committed"
            );
            Err(refuse(failure.reason, hint))
        })
    }

    fn run_commands(&self, tester: &mut Tester, command: &str) -> Result<ObservedRun> {
        if let Some(failed) = tester.start_on((self.commit, self.commit), "test.log")? {
            return Ok(failed);
        }
        for (number, check) in (1..).zip(self.first) {
            let seen = tester.run_next(check, &format!("check-{number}.log"), None)?;
            if !seen.run.passed() {
                return Ok(seen);
            }
        }
        tester.run_next(command, "test.log", None)
    }

    fn in_slot<T>(&self, work: impl FnOnce(&mut Tester) -> Result<T>) -> Result<T> {
        let (workspace, logs) = (self.workspace, self.logs);
        self.slots
            .with(Purpose::Gate, self.commit, |slot| work(&mut Tester { workspace, slot, logs }))
    }
}

/// Tests `tip` with nothing kept, and pauses the loop if that fails. A run ends with this when a
/// card has landed through a gate that kept something.
pub(super) fn test_cold(
    runtime: &Runtime,
    tip: &Oid,
    command: &str,
    summary: &mut RunSummary,
) -> Result<()> {
    let ledger = &runtime.ledger;
    ledger.append(About::Loop, Event::ColdTesting)?;
    let logs = Logs { prefix: format!("logs/base/{}-cold-", tip.short()), stop: &runtime.stop };
    let red =
        match BaseTest::new(&runtime.workspace, &runtime.slots, tip, &logs).cold().run(command) {
            // The test is still due, and the next run ends with it.
            Err(error) if error.is::<Stopped>() => return Ok(()),
            tested => tested?.red,
        };
    if let Some(red) = &red {
        let what = "the base fails in a fresh clone, though its cards passed in a warm gate";
        let reason = red.failure(what).reason;
        breaker::pause(
            runtime,
            msg!("{}. Mend the base, and check `keep` and `setup_on`", reason),
        )?;
        let reason = ledger.pause()?.map(|pause| pause.reason).unwrap_or_default();
        (summary.has_fault, summary.cut_short) = (true, Some(msg!("it is paused: {reason}")));
    }
    let tested = Event::ColdTested { commit: tip.clone(), passed: red.is_none() };
    ledger.append(About::Loop, tested).map(drop)
}
