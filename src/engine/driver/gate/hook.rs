//! The gate's run of the repository's pre-commit hook.

use super::{Driver, Stage, red};
use crate::engine::live::Doing;
use crate::git::NewFiles;
use crate::ledger::event::GateResult;
use crate::ledger::record::Gate;
use crate::slot::{Logs, Slot};

impl Driver<'_> {
    pub(super) fn hook(&mut self, slot: &mut Slot, logs: &Logs, gate: &mut Gate) -> Stage {
        self.show(Doing::Gate, None, "the pre-commit hook");
        let Some(run) = slot.run_hook(logs, "hook.log")? else { return Ok(None) };
        let snapshot = slot.snapshot(&self.cycle.base, NewFiles::Staged)?;
        let rewrote = snapshot.tree != gate.tree;
        if rewrote {
            gate.tree = snapshot.tree.clone();
            self.take_snapshot(snapshot)?;
        }
        let run = gate.hook.insert(run);
        if !run.passed() && slot.denial_in(run)?.is_some() {
            slot.check_out(&self.cycle.base, &self.cycle.base)?;
            if let Some(on_base) = slot.run_hook(logs, "hook-base.log")?.filter(|run| !run.passed())
            {
                let what = "the pre-commit hook fails on the base too";
                return Ok(Some(GateResult::Broken(self.engine.broken(slot, what, &on_base)?)));
            }
        }
        Ok(match &self.cycle.work {
            // A shell's word for "no such program": no change to the card's files would help.
            _ if run.exit == Some(127) && !rewrote => Some(GateResult::Broken(
                self.engine.broken(slot, "the pre-commit hook cannot run", run)?,
            )),
            _ if !run.passed() && rewrote => Some(red(
                slot,
                "the pre-commit hook rewrote files, which are kept, and refused the commit",
                run,
            )?),
            _ if !run.passed() => Some(red(slot, "the pre-commit hook refuses the commit", run)?),
            None => Some(red(slot, "the pre-commit hook undid the whole change", run)?),
            Some(_) => None,
        })
    }
}
