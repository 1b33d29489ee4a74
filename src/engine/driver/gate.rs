//! The gate: Roll's own run of the hook, the tests and the checks, in a slot that no builder wrote.

use anyhow::{Context, Result};

use super::{Driver, Outside};
use crate::config::policy::Require;
use crate::engine::Engine;
use crate::engine::live::Doing;
use crate::evidence::inspect::{self, TestFiles};
use crate::evidence::{capture, check};
use crate::git::NewFiles;
use crate::ledger::event::{Event, GateResult, Setback, Work};
use crate::ledger::record::{Cause, Checked, Failure, Gate, Proof, Run, Weakening};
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
        let mut gate = Gate {
            tree: work.tree.clone(),
            hook: None,
            test: None,
            flaky: None,
            criteria: Vec::new(),
            weakened: Vec::new(),
            captures: Vec::new(),
        };
        let result = engine.slots.with(Purpose::Gate, &base, |slot| {
            let stages = [
                Self::scope,
                Self::markers,
                Self::set_up,
                Self::hook,
                Self::test,
                Self::checks,
                Self::captures,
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
        Ok(self.find_trespass()?.map(GateResult::Red))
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
                return Ok(Some(GateResult::Red(Setback::new(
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
        let setback = red(slot, "`setup` fails", &run)?;
        slot.check_out(base, base)?;
        Ok(Some(match slot.set_up(logs, "setup-base.log")? {
            Some(run) => GateResult::Broken(self.engine.broken(slot, "`setup` fails", &run)?),
            None => setback,
        }))
    }

    fn hook(&mut self, slot: &mut Slot, logs: &Logs, gate: &mut Gate) -> Stage {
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

    fn test(&mut self, slot: &mut Slot, logs: &Logs, gate: &mut Gate) -> Stage {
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

    fn checks(&mut self, slot: &mut Slot, logs: &Logs, gate: &mut Gate) -> Stage {
        self.show(Doing::Gate, None, "the checks");
        let (workspace, cycle) = (&self.engine.workspace, &self.cycle);
        gate.criteria =
            check::on_commit(workspace, slot, logs, &cycle.brief.criteria, &cycle.offers)?;
        let changes = workspace.repo.changes(&cycle.base, &gate.tree)?;
        check::on_base(workspace, slot, logs, &cycle.base, &changes, &mut gate.criteria)?;

        let owners =
            cycle.brief.criteria.iter().filter_map(|criterion| criterion.verify.as_deref());
        let commands =
            owners.chain([self.engine.rules.test.as_str()]).collect::<Vec<_>>().join(" ; ");
        let tests = TestFiles::new(workspace.policy.evidence.test_files.as_deref())?;
        gate.weakened = inspect::weakenings(&self.diff()?, &tests, &commands);
        let hooks = changes.iter().filter(|change| {
            self.engine.slots.hooks_path().is_some_and(|hooks| change.path.starts_with(hooks))
        });
        gate.weakened.extend(hooks.map(|change| Weakening {
            path: change.path.display().to_string(),
            what: "changes a git hook".to_owned(),
        }));

        let require = workspace.policy.evidence.require;
        let (mut summaries, mut details) = (Vec::new(), Vec::new());
        for checked in gate.criteria.iter().filter(|checked| !checked.proof.meets(require)) {
            let shortfall = shortfall(checked, require);
            let shown =
                if checked.proof == Proof::Failed { &checked.after } else { &checked.before };
            let account =
                shown.as_ref().map(|run| slot.account_of(run)).transpose()?.unwrap_or_default();
            let text = cycle
                .brief
                .criteria
                .iter()
                .find(|criterion| criterion.id == checked.id)
                .map_or("", |criterion| &criterion.text);
            details.push(format!("{shortfall}.\nThe criterion: {text}\n{account}"));
            summaries.push(shortfall);
        }
        let setback = || {
            Setback::new(
                text::clip(&summaries.join("; "), 300),
                text::head_and_tail(&details.join("\n\n"), 48 * 1024),
            )
        };
        Ok((!summaries.is_empty()).then(|| GateResult::Red(setback())))
    }

    fn captures(&mut self, slot: &mut Slot, logs: &Logs, gate: &mut Gate) -> Stage {
        self.show(Doing::Gate, None, "the captures");
        let (workspace, cycle) = (&self.engine.workspace, &self.cycle);
        let (captures, shortfall) =
            capture::take(workspace, slot, logs, &cycle.brief, &cycle.base, &self.work()?.commit)?;
        gate.captures = captures;
        Ok(match shortfall {
            Some(capture::Shortfall::Card(setback)) => Some(GateResult::Red(setback)),
            Some(capture::Shortfall::Machine(what, run)) => {
                Some(GateResult::Broken(self.engine.broken(slot, what, &run)?))
            }
            None => None,
        })
    }
}

impl Engine {
    /// A failure of the set-up, with the end of its log, since no builder will be reading that.
    pub(in crate::engine) fn broken(&self, slot: &Slot, what: &str, run: &Run) -> Result<Failure> {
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

fn red(slot: &Slot, what: &str, run: &Run) -> Result<GateResult> {
    let mut summary = if run.exit.is_none() {
        format!("{what} (it {})", how_it_ended(run))
    } else {
        what.to_owned()
    };
    summary.extend(slot.denial_in(run)?.map(|denial| format!("; {denial}")));
    Ok(GateResult::Red(Setback::new(summary, slot.account_of(run)?)))
}

fn shortfall(checked: &Checked, require: Require) -> String {
    let id = &checked.id;
    match (checked.proof, &checked.note) {
        (Proof::Failed, Some(note)) => format!("{id}'s check fails: {note}"),
        (Proof::Failed, None) => format!("{id}'s check fails"),
        (Proof::Claimed, _) if require == Require::Passes => {
            format!("{id} has no check, and no reason why it cannot have one")
        }
        (Proof::Claimed | Proof::Unverified, _) => {
            format!("{id} has no check, and this project requires proof")
        }
        (Proof::Passes | Proof::Proven, Some(note)) => format!("{id} is not proven: {note}"),
        (Proof::Passes | Proof::Proven, None) => {
            format!("{id}'s check passes without the change too, and this project requires proof")
        }
    }
}
