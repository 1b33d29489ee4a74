//! The gate: Roll's own run of the hook, the tests and the checks, in a slot that no builder wrote.

mod checks;
mod giants;
mod hook;
mod secrets;
mod test;

use anyhow::{Context, Result};

use super::{Driver, Outside};
use crate::engine::Engine;
use crate::engine::live::Doing;
use crate::evidence::capture;
use crate::ledger::event::{Event, Feedback, GateResult, Work};
use crate::model::{Cause, CommandRun, Failure, Gate};
use crate::slot::{Logs, Purpose, Slot, how_it_ended};
use crate::{process, text};

/// A stage either lets the gate go on, or decides it.
type Stage = Result<Option<GateResult>>;

impl Driver<'_> {
    pub(super) fn gate(&mut self, work: &Work) -> Result<()> {
        let engine = self.engine;
        self.show(Doing::Gate, None, "waiting for a free gate");
        let _permit = engine.gates.take(self.stop)?;
        // A gate on a base that has already moved would only have to be run again.
        if self.turn.is_none() && self.follow_base(&engine.read_base()?)? {
            return Ok(());
        }
        let (gate, result) = self.run_gate(work)?;
        self.record(Event::Gated { gate: Box::new(gate), result })
    }

    pub(super) fn run_gate(&mut self, work: &Work) -> Result<(Gate, GateResult)> {
        let (engine, logs, base) = (self.engine, self.logs(), self.cycle.base.clone());
        let mut gate = Gate::of(work.tree.clone());
        let result = engine.slots.with(Purpose::Gate, &base, |slot| {
            let stages = [
                Self::scope,
                Self::markers,
                Self::giants,
                Self::set_up,
                Self::hook,
                Self::secrets,
                Self::checks,
                Self::captures,
                Self::push_hook,
            ];
            for stage in stages {
                if let Some(result) = stage(self, slot, &logs, &mut gate)? {
                    return Ok(result);
                }
            }
            Ok(GateResult::Passed)
        })?;
        if result != GateResult::Passed {
            engine.check_disk()?;
        }
        Ok((gate, result))
    }

    fn work(&self) -> Result<&Work> {
        self.cycle.work.as_ref().context("a gate needs work")
    }

    fn scope(&mut self, _: &mut Slot, _: &Logs, _: &mut Gate) -> Stage {
        Ok(self.find_violation()?.map(GateResult::Red))
    }

    /// Tests often do not read the file that a conflict is in.
    fn markers(&mut self, _: &mut Slot, _: &Logs, gate: &mut Gate) -> Stage {
        let repo = &self.engine.workspace.repo;
        let count = |revision, path| -> Result<usize> {
            let content = repo.load_file(revision, path)?.unwrap_or_default();
            Ok(content
                .split(|&byte| byte == b'\n')
                .filter(|line| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> "))
                .count())
        };
        for path in &self.cycle.conflicts {
            if count(&gate.tree, path)? > count(&self.cycle.base, path)? {
                let detail =
                    "Resolve the conflict, keeping what both sides meant, and remove the markers.";
                return Ok(Some(GateResult::Red(Feedback::new(
                    format!("{path} still has conflict markers"),
                    detail,
                ))));
            }
        }
        Ok(None)
    }

    fn set_up(&mut self, slot: &mut Slot, logs: &Logs, _: &mut Gate) -> Stage {
        self.show(Doing::Gate, None, "setup");
        let base = &self.cycle.base;
        slot.check_out(&self.work()?.commit, base).context(Outside("cannot prepare a slot"))?;
        let Some(run) = slot.set_up(logs, "setup.log")? else { return Ok(None) };
        let feedback = red(slot, "`setup` fails", &run)?;
        slot.check_out(base, base)?;
        Ok(Some(match slot.set_up(logs, "setup-base.log")? {
            Some(run) => GateResult::Broken(self.engine.broken(slot, "`setup` fails", &run)?),
            None => feedback,
        }))
    }

    fn captures(&mut self, slot: &mut Slot, logs: &Logs, gate: &mut Gate) -> Stage {
        self.show(Doing::Gate, None, "the captures");
        let (workspace, cycle) = (&self.engine.workspace, &self.cycle);
        let (captures, shortfall) =
            capture::take(workspace, slot, logs, &cycle.brief, &cycle.base, &self.work()?.commit)?;
        gate.captures = captures;
        Ok(match shortfall {
            Some(capture::Shortfall::Card(feedback)) => Some(GateResult::Red(feedback)),
            Some(capture::Shortfall::Machine(what, run)) => {
                Some(GateResult::Broken(self.engine.broken(slot, what, &run)?))
            }
            None => None,
        })
    }
}

impl Engine {
    /// A failure of the set-up, with the end of its log, since no builder will be reading that.
    pub(in crate::engine) fn broken(
        &self,
        slot: &Slot,
        what: &str,
        run: &CommandRun,
    ) -> Result<Failure> {
        let path = self.workspace.log_path(&run.log);
        let log = text::plain(&String::from_utf8_lossy(&process::load_excerpt(&path, 4096)?));
        let mut reason = format!(
            "{what}: `{}` {}",
            text::clip(&text::one_line(&run.command), 80),
            how_it_ended(run)
        );
        if let Some(last) = log.lines().rfind(|line| !line.trim().is_empty()) {
            reason +=
                &format!(" ({}); its log is {}", text::clip(last.trim(), 160), path.display());
        }
        reason.extend(slot.denial_in(run)?.map(|denial| format!("; {denial}")));
        Ok(Failure { cause: Cause::Env, reason })
    }
}

fn red(slot: &Slot, what: &str, run: &CommandRun) -> Result<GateResult> {
    let mut summary = if run.exit.is_none() {
        format!("{what} (it {})", how_it_ended(run))
    } else {
        what.to_owned()
    };
    summary.extend(slot.denial_in(run)?.map(|denial| format!("; {denial}")));
    Ok(GateResult::Red(Feedback::new(summary, slot.account_of(run)?)))
}
