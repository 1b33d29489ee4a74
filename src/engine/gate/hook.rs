//! The gate's run of the owner's hooks, and whose fault a refusal is.

use anyhow::{Context, Result};

use super::candidate::{Candidate, Stage, red};
use crate::engine::open_cycle::Outside;
use crate::git::{NewFiles, names};
use crate::ledger::event::GateResult;
use crate::model::{CommandRun, Gate};
use crate::slot::{Logs, PushedRef, Slot};

pub(super) fn pre_commit(
    candidate: &mut Candidate,
    slot: &mut Slot,
    logs: &Logs,
    gate: &mut Gate,
) -> Stage {
    candidate.show("the pre-commit hook");
    let Some(run) = slot.run_hook(logs, "hook.log")? else { return Ok(None) };
    let snapshot = slot.snapshot(candidate.base, NewFiles::Staged)?;
    let rewrote = snapshot.tree != gate.tree;
    let mut is_undone = false;
    if rewrote {
        gate.tree = snapshot.tree.clone();
        match candidate.open.commit_work(candidate.base, snapshot.tree.clone())? {
            Some(work) => candidate.work = work,
            None => is_undone = true,
        }
        candidate.rewritten = Some(snapshot);
    }
    let run = gate.hook.insert(run);
    let result = if run.passed() && !is_undone {
        return Ok(None);
    } else if run.passed() {
        red(slot, "the pre-commit hook undid the whole change", run)
    } else if rewrote {
        red(slot, "the pre-commit hook rewrote files, which are kept, and refused the commit", run)
    } else if run.exit == Some(127) {
        // 127 is a shell's word for "no such program": no change to the card's files would help.
        candidate.broken(slot, "the pre-commit hook cannot run", run)
    } else {
        let refusal = red(slot, "the pre-commit hook refuses the commit", run)?;
        let what = "the pre-commit hook fails on the base too";
        blame(candidate, slot, refusal, what, |slot| slot.run_hook(logs, "hook-base.log"))
    };
    result.map(Some)
}

/// Runs the pre-push hook on the commit as it would land, before anything of it is pushed.
pub(super) fn pre_push(
    candidate: &mut Candidate,
    slot: &mut Slot,
    logs: &Logs,
    gate: &mut Gate,
) -> Stage {
    let (forge, base) = (&candidate.branch.forge, candidate.base);
    if forge.remote.is_none() || !slot.has_hook("pre-push") {
        return Ok(None);
    }
    candidate.show("the pre-push hook");
    let (workspace, open) = (candidate.workspace, candidate.open);
    let title = open.runtime.mask(&open.cycle.brief.title);
    let subject = workspace.policy.commit_subject.of(&open.card, &title);
    let message = format!("{subject}\n\n{}", workspace.repo.find_sign_off()?.unwrap_or_default());
    let commit = workspace.repo.commit(&gate.tree, base, &message, candidate.branch.is_signed);
    let commit = &commit.context(Outside("cannot commit"))?;
    let branch = &match forge.hosted {
        Some(_) => names::branch(&open.card),
        None => forge.base.branch.clone(),
    };
    slot.check_out(commit, commit)?;
    let run =
        slot.run_push_hook(&PushedRef { branch, commit, old: base }, logs, "push-hook.log")?;
    let Some(run) = run.filter(|run| !run.passed()) else { return Ok(None) };
    let refusal = red(slot, "the pre-push hook refuses the push", &run)?;
    let nothing_new = PushedRef { branch, commit: base, old: base };
    let on_base = |slot: &mut Slot| slot.run_push_hook(&nothing_new, logs, "push-hook-base.log");
    blame(candidate, slot, refusal, "the pre-push hook fails on the base too", on_base).map(Some)
}

/// The card is to blame for a hook's `refusal`, unless the hook fails without its change too.
fn blame(
    candidate: &Candidate,
    slot: &mut Slot,
    refusal: GateResult,
    what: &'static str,
    hook: impl FnOnce(&mut Slot) -> Result<Option<CommandRun>>,
) -> Result<GateResult> {
    slot.check_out(candidate.base, candidate.base)?;
    Ok(match hook(slot)?.filter(|run| !run.passed()) {
        Some(on_base) => candidate.broken(slot, what, &on_base)?,
        None => refusal,
    })
}
