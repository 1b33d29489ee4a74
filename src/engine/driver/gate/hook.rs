//! The gate's run of the owner's hooks, and whose fault a refusal is.

use anyhow::{Context, Result};

use super::{Driver, Outside, Stage, red};
use crate::engine::live::Doing;
use crate::git::{NewFiles, names};
use crate::ledger::event::GateResult;
use crate::model::{CommandRun, Gate};
use crate::slot::{Logs, Offered, Slot};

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
        Ok(Some(match &self.cycle.work {
            Some(_) if run.passed() => return Ok(None),
            None if run.passed() => red(slot, "the pre-commit hook undid the whole change", run)?,
            _ if rewrote => red(
                slot,
                "the pre-commit hook rewrote files, which are kept, and refused the commit",
                run,
            )?,
            // A shell's word for "no such program": no change to the card's files would help.
            _ if run.exit == Some(127) => GateResult::Broken(self.engine.broken(
                slot,
                "the pre-commit hook cannot run",
                run,
            )?),
            _ => {
                let refusal = red(slot, "the pre-commit hook refuses the commit", run)?;
                let what = "the pre-commit hook fails on the base too";
                self.blame(slot, refusal, what, |slot| slot.run_hook(logs, "hook-base.log"))?
            }
        }))
    }

    /// Runs the pre-push hook on the commit as it would land, before anything of it is pushed.
    pub(super) fn push_hook(&mut self, slot: &mut Slot, logs: &Logs, gate: &mut Gate) -> Stage {
        let (engine, base) = (self.engine, &self.cycle.base);
        if engine.forge.remote.is_none() || !slot.has_hook("pre-push") {
            return Ok(None);
        }
        self.show(Doing::Gate, None, "the pre-push hook");
        let (workspace, title) = (&engine.workspace, engine.mask(&self.cycle.brief.title));
        let subject = workspace.policy.commit_subject.of(&self.card, &title);
        let message =
            format!("{subject}\n\n{}", workspace.repo.find_sign_off()?.unwrap_or_default());
        let commit = workspace.repo.commit(&gate.tree, base, &message, engine.sign);
        let commit = &commit.context(Outside("cannot commit"))?;
        let branch = &match engine.forge.hosted {
            Some(_) => names::branch(&self.card),
            None => engine.forge.base.branch.clone(),
        };
        slot.check_out(commit, commit)?;
        let run =
            slot.run_push_hook(&Offered { branch, commit, old: base }, logs, "push-hook.log")?;
        let Some(run) = run.filter(|run| !run.passed()) else { return Ok(None) };
        let refusal = red(slot, "the pre-push hook refuses the push", &run)?;
        let nothing_new = Offered { branch, commit: base, old: base };
        let on_base =
            |slot: &mut Slot| slot.run_push_hook(&nothing_new, logs, "push-hook-base.log");
        self.blame(slot, refusal, "the pre-push hook fails on the base too", on_base).map(Some)
    }

    /// The card is to blame for a hook's `refusal`, unless the hook fails without its change too.
    fn blame(
        &self,
        slot: &mut Slot,
        refusal: GateResult,
        what: &str,
        hook: impl FnOnce(&mut Slot) -> Result<Option<CommandRun>>,
    ) -> Result<GateResult> {
        slot.check_out(&self.cycle.base, &self.cycle.base)?;
        Ok(match hook(slot)?.filter(|run| !run.passed()) {
            Some(on_base) => GateResult::Broken(self.engine.broken(slot, what, &on_base)?),
            None => refusal,
        })
    }
}
