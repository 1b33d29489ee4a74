//! `roll loop pause`, `resume`, `stop`, `cancel`, `approve` and `pardon-skip-list`.

use std::sync::Arc;

use anyhow::Result;

use crate::board::Stores;
use crate::cli::{Exit, open_without_policy, print};
use crate::engine::control::{self, Approved, Cancelled};
use crate::engine::cycles;
use crate::project::cards;
use crate::text;
use crate::workspace::Workspace;

pub fn pause() -> Result<Exit> {
    let workspace = open_without_policy()?;
    control::pause(&workspace.open_ledger()?)?;
    let in_hand = if workspace.loop_is_alive()? { " The cards in hand will finish." } else { "" };
    out!("Paused.{in_hand} `roll loop resume` lifts the pause.")?;
    Ok(Exit::Success)
}

pub fn resume(workspace: &Workspace) -> Result<Exit> {
    let was_paused = control::resume(workspace)?;
    let next = how_to_go_on(workspace)?;
    if was_paused {
        out!("The pause is lifted. {next}")?;
    } else {
        out!("It was not paused. {next}")?;
    }
    Ok(Exit::Success)
}

pub fn stop() -> Result<Exit> {
    if control::stop(&open_without_policy()?)? {
        out!("Stopped. The work in hand is kept, and `roll loop go` goes on with it.")?;
    } else {
        out!("No loop is running.")?;
    }
    Ok(Exit::Success)
}

pub fn cancel(workspace: &Arc<Workspace>, typed: &str) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let board = stores.board();
    let card = board.find(typed)?;
    let id = &card.row.id;
    match control::cancel(workspace, &stores.ledger, card)? {
        Cancelled::Cycle => out!(
            "Cancelled {id}; any work is kept under refs/roll/. A later run takes it again, unless you run `roll backlog defer {id}`."
        )?,
        Cancelled::Claim => {
            out!("Cancelled what another clone left of {id}; a later run builds it anew.")?
        }
        Cancelled::MergedFirst => out!("{id} merged before it could be cancelled.")?,
        Cancelled::Nothing => out!("{id} has no cycle to cancel: it is {}.", card.state.name())?,
    }
    Ok(Exit::Success)
}

pub fn approve(workspace: &Workspace, typed: &str) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let board = stores.board();
    let card = board.find(typed)?;
    let id = &card.row.id;
    match control::approve(workspace, &stores.ledger, card)? {
        Approved::Here => out!(
            "Approved {id} as it stands; a later change needs approval again. {}",
            how_to_go_on(workspace)?
        )?,
        Approved::OnRemote(commit) => {
            out!("Approved {id} as {}. The next run, in any clone, lands it.", commit.short())?
        }
    }
    Ok(Exit::Success)
}

pub fn pardon(workspace: &Workspace, dry_run: bool) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let board = stores.board();
    let spent = cards::out_of_attempts(&board);
    if !dry_run {
        let ids: Vec<_> = spent.iter().map(|card| card.row.id.clone()).collect();
        cycles::pardon(workspace, &stores.ledger, &ids)?;
    }
    for card in &spent {
        out!("{}  {}", card.row.id, print::said(card.quoted_why().unwrap_or_default()))?;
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
