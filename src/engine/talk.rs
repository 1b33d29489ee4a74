//! The owner's four moves: answer, revise, undo and drop.
//!
//! Each leaves its request in the spec, the backlog or the ledger, so it works whether or not a
//! loop is running. A card in the wrong state is refused with the command that would fit.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::control::{self, Cancelled};
use super::{landing, remarks};
use crate::backlog::Status;
use crate::backlog::exchange::{Remark, RemarkKind};
use crate::board::{Board, Card, State, Stores};
use crate::error::refuse;
use crate::forge::{Forge, HostClient};
use crate::ids::{CardId, Oid};
use crate::lang::{Message, msg};
use crate::ledger::event::Event;
use crate::ledger::{About, Ledger, Tally};
use crate::workspace::Workspace;

const MOST_BYTES: usize = 64 * 1024;

pub fn answer(workspace: &Workspace, ledger: &Ledger, card: &Card, words: &str) -> Result<()> {
    if card.state != State::Blocked || matches!(card.row.status, Status::Unknown(_)) {
        let (id, state) = (&card.row.id, card.state.name());
        bail!(refuse(msg!("{id} waits for no answer: it is {state}"), what_fits(card)));
    }
    say(workspace, ledger, card, &read_words(RemarkKind::Answer, words)?)
}

/// Returns the card that was added, if this one had merged.
pub fn revise(
    workspace: &Workspace,
    stores: &Stores,
    board: &Board,
    card: &Card,
    words: &str,
) -> Result<Option<CardId>> {
    let (id, remark) = (&card.row.id, read_words(RemarkKind::Revision, words)?);
    let is_hosted = card.tally.and_then(Tally::open_cycle).is_some_and(|it| it.is_hosted());
    let is_shelved = matches!(card.state, State::Deferred | State::Cut | State::Drift);
    if is_shelved || card.undoes.is_some() || matches!(card.row.status, Status::Unknown(_)) {
        let state = card.state.name();
        bail!(refuse(msg!("{id} cannot be revised: it is {state}"), what_fits(card)));
    }
    if card.state.is_finished() {
        let origin = remarks::typed_origin(&stores.backlog, id, &remark.text);
        return remarks::follow_up(workspace, card.row, &origin, &remark.text).map(Some);
    }
    if let Some(part) = list_parts(board, id).first() {
        bail!(refuse(
            msg!("{id} was split, and its parts hold the work"),
            msg!("revise a part, as in `roll revise {} \"…\"`", part.row.id),
        ));
    }
    if is_hosted {
        bail!(refuse(
            msg!("your own agent has {id}"),
            msg!("tell it there; `roll delta status --story {id}` shows where it is"),
        ));
    }
    say(workspace, &stores.ledger, card, &remark)?;
    if card.is_parked {
        Forge::send_back_parked(workspace, id)?;
    }
    Ok(None)
}

/// The merge that undoing the card would revert.
pub fn find_undoable<'c>(board: &Board, card: &'c Card) -> Result<&'c Oid> {
    let id = &card.row.id;
    if !card.state.is_finished() {
        let state = card.state.name();
        bail!(refuse(msg!("{id} cannot be undone: it is {state}"), what_fits(card)));
    }
    match (&card.delivery, list_parts(board, id).last()) {
        (Some(delivery), _) => Ok(&delivery.commit),
        (None, Some(part)) => Err(refuse(
            msg!("{id} was split, and its parts hold the work"),
            msg!("undo each part, as in `roll undo {}`", part.row.id),
        )),
        (None, None) => Err(refuse(
            msg!("Roll did not merge {id}, so it cannot tell which commits are the card's"),
            "take them out with `git revert`, and mark its row Cut",
        )),
    }
}

/// Asks the loop to revert `commit`, the card's merge.
pub fn undo(ledger: &Ledger, card: &Card, commit: &Oid) -> Result<()> {
    if card.undoes.is_none() {
        ledger
            .append(About::Card(&card.row.id), Event::UndoRequested { commit: commit.clone() })?;
    }
    Ok(())
}

/// The cards that dropping this one drops: itself, and its parts that have not merged.
pub fn list_droppable<'b>(board: &'b Board<'b>, card: &'b Card<'b>) -> Result<Vec<&'b Card<'b>>> {
    if card.state.is_finished() || card.state == State::Cut {
        let (id, state) = (&card.row.id, card.state.name());
        bail!(refuse(msg!("{id} cannot be dropped: it is {state}"), what_fits(card)));
    }
    let mut cards = vec![card];
    cards.extend(list_parts(board, &card.row.id).iter().filter(|part| !part.state.is_finished()));
    Ok(cards)
}

/// Cuts the card and ends its cycle, keeping its work.
pub fn drop_card(workspace: &Arc<Workspace>, ledger: &Ledger, card: &Card) -> Result<()> {
    let id = &card.row.id;
    remarks::cut(workspace, ledger, id)?;
    if let Cancelled::MergedFirst = control::cancel(workspace, ledger, card)? {
        bail!(refuse(
            msg!("{id} merged before it could be dropped"),
            msg!("`roll undo {id}` takes it out again"),
        ));
    }
    Ok(())
}

/// Closes the pull requests of dropped cards now, which the next run would otherwise do.
pub fn close_dropped(workspace: &Workspace, ledger: &Ledger) -> Result<()> {
    if ledger.pulls_to_close()?.is_empty() {
        return Ok(());
    }
    landing::close_dropped(workspace, ledger, &HostClient::find(workspace)?)
}

fn read_words(kind: RemarkKind, words: &str) -> Result<Remark> {
    let remark = Remark::now(kind, words);
    // The dots are what Roll's own hints show in place of the words.
    if ["", "…", "..."].contains(&remark.text.as_str()) {
        bail!(refuse("there are no words to pass on", "put them in quotes after the card's ID"));
    }
    if remark.text.len() > MOST_BYTES {
        bail!(refuse("these words are longer than 64 KiB", "put them in a file, and name that"));
    }
    Ok(remark)
}

fn say(workspace: &Workspace, ledger: &Ledger, card: &Card, remark: &Remark) -> Result<()> {
    let id = &card.row.id;
    remarks::pass_on(workspace, ledger, card.row, remark)?;
    let open = ledger.open_cycle_of(id)?;
    let about = open.as_ref().map_or(About::Card(id), |cycle| About::Cycle(id, &cycle.id));
    let is_answer = remark.kind == RemarkKind::Answer;
    ledger.append(about, Event::OwnerSpoke { is_answer }).map(drop)
}

fn list_parts<'b>(board: &'b Board<'b>, whole: &CardId) -> Vec<&'b Card<'b>> {
    let is_part =
        |part: &&Card| part.row.split_from.as_ref() == Some(whole) && part.state != State::Cut;
    board.cards().iter().filter(is_part).collect()
}

fn what_fits(card: &Card) -> Message {
    let id = &card.row.id;
    match card.state {
        _ if card.undoes.is_some() => {
            msg!("it is being undone, and `roll show {id}` says how far that is")
        }
        _ if matches!(card.row.status, Status::Unknown(_)) => {
            msg!("put its status right; `roll backlog lint` names the line")
        }
        State::Todo | State::Active | State::Waiting => {
            msg!("`roll revise {id} \"…\"` asks for a change, and `roll drop {id}` gives it up")
        }
        State::Blocked => {
            msg!("`roll answer {id} \"…\"` lets it go on, and `roll drop {id}` gives it up")
        }
        State::Done | State::Legacy => msg!(
            "`roll revise {id} \"…\"` adds a card that follows it up, and `roll undo {id}` takes it out"
        ),
        State::Deferred => {
            msg!("`roll backlog promote {id}` makes it Todo, and `roll drop {id}` gives it up")
        }
        State::Cut => msg!("`roll backlog reopen {id}` has it built again"),
        State::Drift => {
            msg!("`roll backlog reopen {id}` has it built again, and `roll drop {id}` gives it up")
        }
    }
}
