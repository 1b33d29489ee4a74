//! The owner's changes to a card's status. Each is judged by the card's real state, which git and
//! the ledger have a say in, and not by its row alone.

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};

use crate::backlog::{self, Move, Row, Status, StatusChanges};
use crate::board::{Board, Card, State, Stores};
use crate::engine::cycles;
use crate::error::refuse;
use crate::ids::CardId;
use crate::lang::msg;
use crate::ledger::{Outcome, Tally};
use crate::workspace::Workspace;

/// Holds or releases the cards that `pattern` names. A released card gets its attempts back.
pub fn move_cards(
    workspace: &Workspace,
    stores: &Stores,
    board: &Board,
    pattern: &str,
    to: &Move,
) -> Result<StatusChanges> {
    let is = |id: &CardId, test: fn(&Card) -> bool| board.card(id).is_some_and(test);
    let mut moved = backlog::move_cards(workspace.root(), pattern, to, |id| {
        is(id, |card| matches!(card.state, State::Done | State::Drift))
    })?;
    if matches!(to, Move::Unblock | Move::Promote) {
        // A card can be out of attempts before its row says so.
        moved.changed.extend(moved.unchanged.extract_if(.., |id| is(id, |card| card.is_spent)));
        let tried = |id: &&CardId| is(id, |card| card.tally.is_some() || card.attempts > 0);
        let tried: Vec<_> = moved.changed.iter().filter(tried).cloned().collect();
        cycles::pardon(workspace, &stores.ledger, &tried)?;
    }
    Ok(moved)
}

/// The blocked cards that ran out of attempts.
pub fn out_of_attempts<'a>(board: &'a Board<'a>) -> Vec<&'a Card<'a>> {
    let is_spent =
        |card: &&Card| card.is_spent || card.tally.is_some_and(|tally| tally.out_of_attempts);
    board.cards().iter().filter(|card| card.state == State::Blocked).filter(is_spent).collect()
}

/// Marks a card In Progress, so that the loop leaves it alone.
pub fn claim(workspace: &Workspace, card: &Card) -> Result<()> {
    let id = &card.row.id;
    if card.tally.and_then(Tally::open_cycle).is_some() {
        return Err(in_hand(id));
    }
    if card.state.is_finished() || matches!(card.state, State::Drift | State::Cut) {
        bail!(refuse(msg!("{id} is not open"), msg!("run `roll backlog reopen {id}`")));
    }
    backlog::set_status(workspace.root(), |row| (row.id == *id).then_some(Status::InProgress))?;
    Ok(())
}

/// The In Progress cards whose last cycle ended without a merge at least `age` ago.
pub fn find_stuck(stores: &Stores, age: SignedDuration) -> Result<Vec<CardId>> {
    let before = Timestamp::now() - age;
    let mut stuck = Vec::new();
    for card in stores.board().cards() {
        if card.row.status == Status::InProgress
            && card.state == State::Active
            && let Some(last) = stores.ledger.past_of(&card.row.id)?.pop()
            && matches!(last.outcome, Outcome::Failed | Outcome::Interrupted)
            && last.ended.is_some_and(|ended| ended <= before)
        {
            stuck.push(card.row.id.clone());
        }
    }
    Ok(stuck)
}

/// Makes Todo those of the `stuck` cards that are still In Progress, and returns them.
pub fn unstick(workspace: &Workspace, stuck: &[CardId]) -> Result<Vec<CardId>> {
    backlog::set_status(workspace.root(), |row: &Row| {
        (row.status == Status::InProgress && stuck.contains(&row.id)).then_some(Status::TODO)
    })
}

pub enum Reopened {
    WasOpen,
    /// Holds the commit that the row now overrules.
    Todo(Option<String>),
}

/// Has a finished or reverted card built again.
pub fn reopen(
    workspace: &Workspace,
    stores: &Stores,
    board: &Board,
    card: &Card,
) -> Result<Reopened> {
    let id = &card.row.id;
    match card.state {
        State::Done | State::Legacy | State::Drift | State::Cut => {}
        State::Blocked | State::Deferred => bail!(refuse(
            msg!("{id} is {}, not finished", card.state.name()),
            msg!("`roll backlog unblock {id}` makes it Todo"),
        )),
        State::Todo | State::Active | State::Waiting => return Ok(Reopened::WasOpen),
    }
    if card.state == State::Done && card.delivery.is_none() {
        refuse_if_split(board, id)?;
    }
    let overrules = deciding_commit(card).map(str::to_owned).or_else(|| card.row.overrules.clone());
    let status = Status::Todo { overrules: overrules.clone() };
    cycles::pardon(workspace, &stores.ledger, std::slice::from_ref(id))?;
    backlog::set_status(workspace.root(), |row| (row.id == *id).then(|| status.clone()))?;
    Ok(Reopened::Todo(overrules))
}

/// Makes a card legacy on the owner's word. Returns false if it was finished already.
pub fn accept(workspace: &Workspace, stores: &Stores, card: &Card) -> Result<bool> {
    if card.state.is_finished() {
        return Ok(false);
    }
    if card.state == State::Active && card.tally.is_some() && stores.facts.loop_is_alive {
        return Err(in_hand(&card.row.id));
    }
    backlog::accept(workspace.root(), &card.row.id, deciding_commit(card))?;
    Ok(true)
}

fn in_hand(id: &CardId) -> anyhow::Error {
    refuse(msg!("the loop has {id} in hand"), msg!("run `roll loop cancel {id}`"))
}

fn refuse_if_split(board: &Board, id: &CardId) -> Result<()> {
    let is_part =
        |part: &&Card| part.row.split_from.as_ref() == Some(id) && part.state != State::Cut;
    match board.cards().iter().find(is_part) {
        Some(part) => Err(refuse(
            msg!("{id} was split, and is done because its parts are"),
            msg!("reopen a part, as in `roll backlog reopen {}`", part.row.id),
        )),
        None => Ok(()),
    }
}

/// The commit that git would hold against the row: the card's merge, or the revert of it.
fn deciding_commit<'a>(card: &'a Card) -> Option<&'a str> {
    card.delivery.as_ref().map(|merge| merge.revert.as_ref().unwrap_or(&merge.commit).short())
}
