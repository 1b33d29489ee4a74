//! The gate's run of the test command, and whose fault a red one is.

use anyhow::Result;

use super::{Driver, Stage, red};
use crate::engine::live::Doing;
use crate::ledger::event::GateResult;
use crate::ledger::record::{Gate, Run};
use crate::slot::{Logs, Slot};

impl Driver<'_> {
    pub(super) fn test(&mut self, slot: &mut Slot, logs: &Logs, gate: &mut Gate) -> Stage {
        let mut run = self.test_commit(slot, logs, gate)?;
        if run.passed() {
            return Ok(None);
        }
        let mut on_base = self.test_base(slot, logs)?;
        // What a card left in a warm slot can make a green base look red, and the next card too.
        if !on_base.passed() && slot.scrub()? {
            let logs = Logs { prefix: format!("{}cold-", logs.prefix), stop: logs.stop };
            on_base = self.test_base(slot, &logs)?;
            if on_base.passed() {
                if let Some(result) = self.set_up(slot, &logs, gate)? {
                    return Ok(Some(result));
                }
                run = self.test_commit(slot, &logs, gate)?;
            }
        }
        Ok(match (run.passed(), on_base.passed()) {
            (true, _) => None,
            (false, true) => Some(red(slot, "the tests fail", &run)?),
            (false, false) => Some(GateResult::Broken(self.engine.broken(
                slot,
                "the tests fail on the base too",
                &on_base,
            )?)),
        })
    }

    /// Tries a red run once more, to tell a flaky test from a failing one.
    fn test_commit(&self, slot: &mut Slot, logs: &Logs, gate: &mut Gate) -> Result<Run> {
        let (command, commit) = (&self.engine.rules.test, &self.work()?.commit);
        self.show(Doing::Gate, None, command);
        slot.check_out(commit, commit)?;
        let mut run = slot.shell(command, logs, "test.log")?;
        if run.exit.is_some_and(|status| status != 0) {
            let again = slot.shell(command, logs, "test-again.log")?;
            if again.passed() {
                gate.flaky = Some(std::mem::replace(&mut run, again));
            }
        }
        Ok(gate.test.insert(run).clone())
    }

    fn test_base(&self, slot: &mut Slot, logs: &Logs) -> Result<Run> {
        self.show(Doing::Gate, None, "the tests on the base");
        slot.check_out(&self.cycle.base, &self.cycle.base)?;
        match slot.set_up(logs, "setup-base.log")? {
            Some(failed) => Ok(failed),
            None => slot.shell(&self.engine.rules.test, logs, "test-base.log"),
        }
    }
}
