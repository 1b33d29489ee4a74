//! `roll loop pause`, `resume`, `stop`, `cancel`, `approve` and `pardon-skip-list`.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::board::{State, Stores};
use crate::cli::{Exit, open_without_policy, print};
use crate::engine::cycles;
use crate::error::refuse;
use crate::forge::Forge;
use crate::ledger::event::{Awaited, Event};
use crate::ledger::{About, Tally};
use crate::workspace::Workspace;
use crate::{process, text};

/// How long the loop gets to end its children and save their work.
const PATIENCE: Duration = Duration::from_mins(2);

pub fn pause() -> Result<Exit> {
    let workspace = open_without_policy()?;
    let ledger = workspace.open_ledger()?;
    if ledger.pause()?.is_none() {
        ledger.append(
            About::Loop,
            Event::Paused { reason: "you paused it".to_owned(), by_owner: true },
        )?;
    }
    let in_hand = if workspace.loop_is_alive()? { " The cards in hand will finish." } else { "" };
    out!("Paused.{in_hand} `roll loop resume` lifts the pause.")?;
    Ok(Exit::Success)
}

pub fn resume(workspace: &Workspace) -> Result<Exit> {
    let ledger = workspace.open_ledger()?;
    let was_paused = crate::role::tampering::accept(workspace)? | ledger.pause()?.is_some();
    if was_paused {
        ledger.append(About::Loop, Event::Unpaused)?;
    }
    let next = how_to_go_on(workspace)?;
    if was_paused {
        out!("The pause is lifted. {next}")
    } else {
        out!("It was not paused. {next}")
    }?;
    Ok(Exit::Success)
}

pub fn stop() -> Result<Exit> {
    let workspace = open_without_policy()?;
    let Some(pid) = workspace.find_loop()? else {
        // A killed loop's keepers end their children themselves, unless they were killed too.
        if let Some(_lock) = workspace.try_lock_loop()? {
            process::end_orphans(&workspace.slug())?;
        }
        out!("No loop is running.")?;
        return Ok(Exit::Success);
    };
    process::ask_to_end(pid)?;
    wait_until(
        || Ok(workspace.find_loop()? != Some(pid)),
        &format!("process {pid} has not ended; `kill -9 {pid}` is safe"),
    )?;
    out!("Stopped. The work in hand is kept, and `roll loop go` goes on with it.")?;
    Ok(Exit::Success)
}

pub fn cancel(workspace: &Arc<Workspace>, typed: &str) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let (board, ledger) = (stores.board(), &stores.ledger);
    let card = board.find(typed)?;
    let id = &card.row.id;
    let Some(cycle) = card.tally.and_then(Tally::open_cycle) else {
        match Forge::release_claim(workspace, id)? {
            true => out!("Cancelled what another clone left of {id}; a later run builds it anew.")?,
            false => out!("{id} has no cycle to cancel: it is {}.", card.state.name())?,
        }
        return Ok(Exit::Success);
    };
    ledger.append(About::Card(id), Event::CancelRequested)?;
    let find = || {
        Ok::<_, anyhow::Error>(
            ledger.cycles_of(id)?.into_iter().find(|row| row.id == cycle.id && row.ended.is_some()),
        )
    };
    let has_ended = || {
        if find()?.is_none()
            && let Some(_lock) = workspace.try_lock_loop()?
            && find()?.is_none()
        {
            process::end_orphans(&workspace.slug())?;
            crate::engine::recover_cycle(workspace, &cycle.id)?;
            cycles::drop_cycle(workspace, ledger, &cycle.id, "cancelled by the owner")?;
        }
        Ok(find()?.is_some())
    };
    wait_until(has_ended, "the loop has not ended that cycle; `roll loop stop` stops everything")?;
    Forge::release_claim(workspace, id)?;
    match find()?.map(|cycle| cycle.outcome) {
        Some(crate::ledger::Outcome::Merged) => out!("{id} merged before it could be cancelled.")?,
        _ => out!(
            "Cancelled {id}; any work is kept under refs/roll/. A later run takes it again, unless you run `roll backlog defer {id}`."
        )?,
    }
    Ok(Exit::Success)
}

pub fn approve(workspace: &Workspace, typed: &str) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let (board, ledger) = (stores.board(), &stores.ledger);
    let card = board.find(typed)?;
    let id = &card.row.id;
    let not_waiting = || {
        refuse(
            format!("{id} is not waiting for approval: it is {}", card.state.name()),
            "`roll status` shows what needs you",
        )
    };
    let Some(open) = card.tally.and_then(Tally::open_cycle) else {
        let commit = Forge::approve_parked(workspace, id)?.ok_or_else(not_waiting)?;
        out!("Approved {id} as {}. The next run, in any clone, lands it.", commit.short())?;
        return Ok(Exit::Success);
    };
    let (cycle, entries) = cycles::load_cycle(ledger, &open.id)?;
    let waits = matches!(
        entries.last().map(|entry| &entry.event),
        Some(Event::Waiting { on: Awaited::Approval, .. })
    );
    let work = cycle.work.filter(|_| waits || cycle.approved).ok_or_else(not_waiting)?;
    if waits {
        ledger.append(About::Cycle(id, &open.id), Event::Approved { tree: work.tree })?;
    }
    out!(
        "Approved {id} as it stands; a later change needs approval again. {}",
        how_to_go_on(workspace)?
    )?;
    Ok(Exit::Success)
}

pub fn pardon(workspace: &Workspace, dry_run: bool) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let board = stores.board();
    let is_spent = |card: &&crate::board::Card| {
        card.is_spent || card.tally.is_some_and(|tally| tally.out_of_attempts)
    };
    let spent: Vec<_> =
        board.cards().iter().filter(|card| card.state == State::Blocked).filter(is_spent).collect();
    if !dry_run {
        cycles::pardon(
            workspace,
            &stores.ledger,
            &spent.iter().map(|card| card.row.id.clone()).collect::<Vec<_>>(),
        )?;
    }
    for card in &spent {
        out!("{}  {}", card.row.id, print::said(card.why.as_deref().unwrap_or_default()))?;
    }
    let cards = text::count(spent.len(), "card");
    if dry_run { out!("Would pardon {cards}.") } else { out!("Pardoned {cards}.") }?;
    Ok(Exit::Success)
}

fn how_to_go_on(workspace: &Workspace) -> Result<&'static str> {
    Ok(if workspace.loop_is_alive()? {
        "The running loop goes on."
    } else {
        "Start the loop with `roll loop go`."
    })
}

fn wait_until(mut holds: impl FnMut() -> Result<bool>, otherwise: &str) -> Result<()> {
    let started = Instant::now();
    while !holds()? {
        if started.elapsed() > PATIENCE {
            bail!("{otherwise}");
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}
