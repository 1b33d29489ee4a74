//! Frees disk space: slots, caches, old logs and old attempts. Evidence stays, and so does each
//! card's newest work.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;

use crate::git::names;
use crate::ledger::{Ledger, Tally};
use crate::slot::{Purpose, Slots};
use crate::workspace::Workspace;
use crate::{files, process};

#[derive(Default)]
pub struct Freed {
    pub slots: usize,
    pub in_use: usize,
    /// How many cycles lost their logs.
    pub cycles: usize,
    /// How many runs of missions lost theirs.
    pub runs: usize,
    pub attempts: usize,
}

pub fn collect_garbage(workspace: &Arc<Workspace>) -> Result<Freed> {
    if let Some(_lock) = workspace.try_lock_loop()? {
        process::end_orphans(&workspace.slug())?;
    }
    // Slots first: on a full disk the ledger may not even open.
    let (slots, in_use) = Slots::open(workspace)?.remove_unused(&Purpose::ALL)?;
    Ok(Freed { slots, in_use, ..sweep(workspace, &workspace.open_ledger()?)? })
}

/// Removes what is older than `limits.keep_logs`. Every run ends with this.
pub(super) fn sweep(workspace: &Workspace, ledger: &Ledger) -> Result<Freed> {
    let (mut freed, logs) = (Freed::default(), workspace.state_dir().join("logs"));
    let is_old = |at: Timestamp| at + workspace.policy.limits.keep_logs < Timestamp::now();
    let tallies = ledger.tallies()?;
    let attempts: HashSet<String> =
        workspace.repo.list_refs(names::ATTEMPTS)?.into_iter().map(|(name, _)| name).collect();
    let mut has_newer_work = HashSet::new();
    for cycle in ledger.cycles()?.into_iter().rev() {
        let attempt = names::attempt(&cycle.card, &cycle.id);
        let is_outdone = attempts.contains(&attempt) && !has_newer_work.insert(cycle.card.clone());
        // An open cycle may continue this one, and its evidence then needs these logs.
        let is_open = tallies.get(&cycle.card).and_then(Tally::open_cycle).is_some();
        if cycle.ended.is_some_and(is_old) && !is_open {
            freed.cycles += remove(&logs.join(cycle.id.as_str()))?;
            if is_outdone {
                workspace.repo.delete_ref(&attempt)?;
                freed.attempts += 1;
            }
        }
    }
    // The same goes for the step whose work an open cycle has adopted.
    let mut adopted = Vec::new();
    for cycle in tallies.values().filter_map(Tally::open_cycle) {
        let calls = super::cycles::load_cycle(ledger, &cycle.id)?.0.calls;
        adopted.extend(calls.into_iter().filter_map(|call| Some(call.step_call?.run)));
    }
    for (run, is_open) in ledger.runs()? {
        let last = ledger.events_of_run(&run)?.pop();
        if last.is_some_and(|(at, _)| is_old(at)) && !is_open && !adopted.contains(&run) {
            freed.runs += remove(&logs.join("missions").join(run.as_str()))?;
        }
    }
    for design in files::list(&logs.join("design"))? {
        if is_old(design.metadata()?.modified()?.try_into()?) {
            remove(&design.path())?;
        }
    }
    Ok(freed)
}

/// Returns how many folders it removed.
fn remove(folder: &Path) -> Result<usize> {
    let was_there = folder.exists();
    files::remove(folder).map(|()| was_there.into())
}
