//! The test command on the base itself: that it starts before a run, and that it passes cold after one.

use anyhow::Result;

use super::Engine;
use crate::config::policy;
use crate::error::refuse;
use crate::evidence::edits;
use crate::evidence::runners::Fault;
use crate::evidence::tester::Tester;
use crate::ledger::About;
use crate::ledger::event::{Event, Summary};
use crate::process::Stopped;
use crate::slot::{Logs, Purpose};

impl Engine {
    /// Refuses a test command that cannot start, since no builder's work could then be judged.
    ///
    /// The suite itself is run only when a look for its programs has found one missing.
    pub(super) fn check_test_starts(&self) -> Result<()> {
        let (workspace, command, tip) = (&*self.workspace, &self.rules.test, &self.read_base()?);
        let probe = edits::follow(&workspace.repo, command, tip)?.probe();
        let logs = &Logs { prefix: "logs/base/start-".to_owned(), stop: &self.stop };
        self.slots.with(Purpose::Gate, tip, |slot| {
            slot.check_out(tip, tip)?;
            let mut tester = Tester { workspace, slot, logs };
            let is_found = |tester: &mut Tester| anyhow::Ok(tester.slot.shell(&probe, logs, "probe.log")?.passed());
            // A `setup` that fails is reported with the first card.
            if is_found(&mut tester)? || tester.start_on((tip, tip), "test.log")?.is_some() || is_found(&mut tester)? {
                return Ok(());
            }
            let seen = tester.run_next(command, "test.log", None)?;
            if seen.results.is_some() || seen.fault != Some(Fault::Missing) {
                return Ok(());
            }
            let failure = self.broken(tester.slot, "the test command cannot start on the base", &seen.run)?;
            let file = policy::FILE;
            let hint = format!(
                "correct `test` in {file}, or have `setup` install what it needs: a gate has only what is committed"
            );
            Err(refuse(failure.reason, hint))
        })
    }

    /// Tests the base with nothing kept, if a card has landed through a gate that kept something.
    pub(super) fn test_cold_if_due(&self, summary: &mut Summary) -> Result<()> {
        if self.rules.test.is_empty() || !self.ledger.is_cold_test_due()? {
            return Ok(());
        }
        let (workspace, tip) = (&*self.workspace, &self.read_base()?);
        self.ledger.append(About::Loop, Event::ColdTesting)?;
        let prefix = format!("logs/base/{}-cold-", tip.short());
        let logs = &Logs { prefix, stop: &self.stop };
        let tested = self.slots.with(Purpose::Gate, tip, |slot| {
            slot.scrub()?;
            let seen = Tester { workspace, slot, logs }.run_on(
                (tip, tip),
                &self.rules.test,
                "test.log",
            )?;
            let what = "the base fails in a fresh clone, though its cards passed in a warm gate";
            (!seen.run.passed()).then(|| self.broken(slot, what, &seen.run)).transpose()
        });
        let failure = match tested {
            // It is still due, and the next run ends with it.
            Err(error) if error.is::<Stopped>() => return Ok(()),
            tested => tested?,
        };
        let passed = failure.is_none();
        if let Some(failure) = failure {
            self.pause(format!(
                "{}. Mend the base, and check `keep` and `setup_on`",
                failure.reason
            ))?;
            let reason = self.ledger.pause()?.map(|pause| pause.reason).unwrap_or_default();
            (summary.has_fault, summary.cut_short) =
                (true, Some(format!("it is paused: {reason}")));
        }
        self.ledger.append(About::Loop, Event::ColdTested { commit: tip.clone(), passed }).map(drop)
    }
}
