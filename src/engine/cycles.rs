//! Reads and ends cycles that no driver has. None of this needs a running loop.

use anyhow::{Context, Result};

use super::cycle::Cycle;
use super::work_refs;
use crate::backlog::{self, Status};
use crate::ids::{CardId, CycleId};
use crate::lang::{Message, msg};
use crate::ledger::event::{End, Event};
use crate::ledger::{About, Entry, Ledger};
use crate::workspace::Workspace;

pub fn load_cycle(ledger: &Ledger, id: &CycleId) -> Result<(Cycle, Vec<Entry>)> {
    let entries = ledger.entries_of(id)?;
    let cycle = Cycle::replay(entries.iter().map(|entry| &entry.event));
    Ok((cycle.with_context(|| msg!("the ledger has no start for the cycle {id}"))?, entries))
}

/// Ends an open cycle that no driver has, keeping its work.
pub fn drop_cycle(
    workspace: &Workspace,
    ledger: &Ledger,
    id: &CycleId,
    reason: impl Into<Message>,
) -> Result<()> {
    let (cycle, _) = load_cycle(ledger, id)?;
    work_refs::shelve_work(&workspace.repo, id, &cycle)?;
    ledger
        .append(
            About::Cycle(&cycle.brief.id, id),
            Event::Ended(End::Dropped { reason: reason.into() }),
        )
        .map(drop)
}

/// Gives these cards their attempts back, and makes their blocked rows Todo again.
pub fn pardon(workspace: &Workspace, ledger: &Ledger, cards: &[CardId]) -> Result<()> {
    backlog::set_status(workspace.root(), |row| {
        (cards.contains(&row.id) && matches!(row.status, Status::Blocked(_)))
            .then_some(Status::Todo { overrules: None })
    })?;
    cards.iter().try_for_each(|card| ledger.append(About::Card(card), Event::Pardoned).map(drop))
}
