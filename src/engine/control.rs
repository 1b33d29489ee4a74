//! What the owner can do to the loop from another process: pause, stop, cancel and approve.
//!
//! A request goes through the ledger, so it works whether or not a loop is running.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::{cycles, recover_cycle};
use crate::board::Card;
use crate::error::refuse;
use crate::forge::Forge;
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::ledger::event::{Awaited, Event};
use crate::ledger::{About, Ledger, Outcome, Tally};
use crate::process;
use crate::role::tampering;
use crate::workspace::Workspace;

/// How long the loop gets to end its children and save their work.
const PATIENCE: Duration = Duration::from_mins(2);

/// Lets the cards in hand finish, and has no more started.
pub fn pause(ledger: &Ledger) -> Result<()> {
    if ledger.pause()?.is_none() {
        let paused = Event::Paused { reason: msg!("you paused it"), by_owner: true };
        ledger.append(About::Loop, paused)?;
    }
    Ok(())
}

/// Returns whether there was a pause to lift.
pub fn resume(workspace: &Workspace) -> Result<bool> {
    let ledger = workspace.open_ledger()?;
    let accepted_changes = tampering::accept(workspace)?;
    let was_paused = accepted_changes || ledger.pause()?.is_some();
    if was_paused {
        ledger.append(About::Loop, Event::Unpaused)?;
    }
    Ok(was_paused)
}

/// Ends the loop, and waits until it has saved its work. Returns whether one was running.
pub fn stop(workspace: &Workspace) -> Result<bool> {
    let Some(pid) = workspace.find_loop()? else {
        // A killed loop's keepers end their children themselves, unless they were killed too.
        if let Some(_lock) = workspace.try_lock_loop()? {
            process::end_orphans(&workspace.slug())?;
        }
        return Ok(false);
    };
    process::ask_to_end(pid)?;
    wait_until(
        || Ok(workspace.find_loop()? != Some(pid)),
        msg!("process {pid} has not ended; `kill -9 {pid}` is safe"),
    )?;
    Ok(true)
}

pub enum Cancelled {
    Cycle,
    /// This clone has no cycle of the card, and another clone's claim was released.
    Claim,
    MergedFirst,
    Nothing,
}

/// Ends the card's open cycle, keeping its work.
pub fn cancel(workspace: &Arc<Workspace>, ledger: &Ledger, card: &Card) -> Result<Cancelled> {
    let id = &card.row.id;
    let Some(cycle) = card.tally.and_then(Tally::open_cycle) else {
        let was_claimed = Forge::release_claim(workspace, id)?;
        return Ok(if was_claimed { Cancelled::Claim } else { Cancelled::Nothing });
    };
    ledger.append(About::Card(id), Event::CancelRequested)?;
    let outcome = || -> Result<Option<Outcome>> {
        let mut rows = ledger.cycles_of(id)?.into_iter();
        Ok(rows.find(|row| row.id == cycle.id && row.ended.is_some()).map(|row| row.outcome))
    };
    let has_ended = || {
        // With no loop to act on the request, this process takes the loop's lock and does so.
        if outcome()?.is_none()
            && let Some(_lock) = workspace.try_lock_loop()?
            && outcome()?.is_none()
        {
            process::end_orphans(&workspace.slug())?;
            recover_cycle(workspace, &cycle.id)?;
            cycles::drop_cycle(workspace, ledger, &cycle.id, "cancelled by the owner")?;
        }
        Ok(outcome()?.is_some())
    };
    wait_until(has_ended, "the loop has not ended that cycle; `roll loop stop` stops everything")?;
    Forge::release_claim(workspace, id)?;
    Ok(if outcome()? == Some(Outcome::Merged) { Cancelled::MergedFirst } else { Cancelled::Cycle })
}

pub enum Approved {
    /// The work of this clone's open cycle.
    Here,
    /// The commit that another clone left on the remote.
    OnRemote(Oid),
}

/// Approves the card's work as it stands.
pub fn approve(workspace: &Workspace, ledger: &Ledger, card: &Card) -> Result<Approved> {
    let id = &card.row.id;
    let not_waiting = || {
        refuse(
            msg!("{id} is not waiting for approval: it is {}", card.state.name()),
            "`roll status` shows what needs you",
        )
    };
    let Some(open) = card.tally.and_then(Tally::open_cycle) else {
        return Forge::approve_parked(workspace, id)?
            .map(Approved::OnRemote)
            .ok_or_else(not_waiting);
    };
    let (cycle, _) = cycles::load_cycle(ledger, &open.id)?;
    let waits = open.awaits == Some(Awaited::Approval);
    let work = cycle.work.filter(|_| waits || cycle.approved).ok_or_else(not_waiting)?;
    if waits {
        ledger.append(About::Cycle(id, &open.id), Event::Approved { tree: work.tree })?;
    }
    Ok(Approved::Here)
}

fn wait_until(
    mut holds: impl FnMut() -> Result<bool>,
    otherwise: impl Into<Message>,
) -> Result<()> {
    let started = Instant::now();
    while !holds()? {
        if started.elapsed() > PATIENCE {
            bail!(otherwise.into());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
