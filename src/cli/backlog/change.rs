//! The commands that change a card's status.

use anyhow::{Result, bail};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{One, Pattern};
use crate::backlog::{self, Move, Moved, Row, Status};
use crate::board::{self, Board, Card, State, Stores};
use crate::cli::{Exit, print, view};
use crate::engine::cycles;
use crate::error::refuse;
use crate::ids::{CardId, CardKind};
use crate::lang::t;
use crate::ledger::{Outcome, Tally};
use crate::text;
use crate::workspace::Workspace;

pub fn move_cards(workspace: &Workspace, cards: &Pattern, to: &Move) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let board = stores.board();
    let is = |id: &CardId, test: fn(&Card) -> bool| board.card(id).is_some_and(test);
    let mut moved = backlog::move_cards(workspace.root(), &cards.pattern, to, |id| {
        is(id, |card| matches!(card.state, State::Done | State::Drift))
    })?;
    if matches!(to, Move::Unblock | Move::Promote) {
        // A card can be out of attempts before its row says so.
        moved.changed.extend(moved.unchanged.extract_if(.., |id| is(id, |card| card.is_spent)));
        let tried = |id: &&CardId| is(id, |card| card.tally.is_some() || card.attempts > 0);
        let tried: Vec<_> = moved.changed.iter().filter(tried).cloned().collect();
        cycles::pardon(workspace, &stores.ledger, &tried)?;
    }
    let Moved { changed, finished, unchanged } = &moved;
    if cards.json {
        print::json(&json!({ "changed": changed, "finished": finished, "unchanged": unchanged }))?;
        return Ok(Exit::Success);
    }
    let now = match to {
        Move::Block(_) => "blocked",
        Move::Defer(_) => "deferred",
        Move::Unblock | Move::Promote => "todo",
    };
    changed.iter().try_for_each(|id| out!("{id} is now {now}."))?;
    for id in
        changed.iter().filter(|id| now != "todo" && is(id, |card| card.state == State::Active))
    {
        if stores.facts.loop_is_alive {
            tell!("The loop has {id} in hand. `roll loop cancel {id}` ends that cycle now.");
        }
    }
    match (&changed[..], &finished[..], &unchanged[..]) {
        ([], [id], []) => {
            tell!("{id} is finished, so it was left alone. `roll backlog reopen {id}` undoes that.")
        }
        ([], [], [id]) => {
            let state = board.card(id).map_or(now, |card| card.state.name());
            tell!("Nothing changed: {id} is {state}.");
        }
        (_, [], []) => {}
        _ => tell!(
            "Left alone: {} finished, and {} that this does not change.",
            finished.len(),
            unchanged.len()
        ),
    }
    Ok(Exit::Success)
}

pub fn promote(workspace: &Workspace, cards: &Pattern) -> Result<Exit> {
    let idea = CardId::from_typed(&cards.pattern).ok().filter(|id| id.kind() == CardKind::Idea);
    let Some(idea) = idea else { return move_cards(workspace, cards, &Move::Promote) };
    let id = backlog::promote_idea(workspace.root(), &idea, &board::load_used_ids(workspace)?)?;
    if cards.json {
        print::json(&json!({ "id": id, "changed": [idea], "finished": [], "unchanged": [] }))?;
    } else {
        out!("{idea} is now {id}, which the loop picks.")?;
    }
    Ok(Exit::Success)
}

pub fn claim(workspace: &Workspace, asked: &One) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let board = stores.board();
    let card = board.find(&asked.id)?;
    let id = &card.row.id;
    if card.tally.and_then(Tally::open_cycle).is_some() {
        bail!(refuse(format!("the loop has {id} in hand"), format!("run `roll loop cancel {id}`")));
    }
    if card.state.is_finished() || matches!(card.state, State::Drift | State::Cut) {
        bail!(refuse(format!("{id} is not open"), format!("run `roll backlog reopen {id}`")));
    }
    backlog::set_status(workspace.root(), |row| (row.id == *id).then_some(Status::InProgress))?;
    if asked.json {
        print::json(&json!({ "id": id, "state": State::Active }))?;
    } else {
        out!("{id} is yours. `roll backlog unblock {id}` gives it back to the loop.")?;
    }
    Ok(Exit::Success)
}

/// Make Todo the In Progress cards whose last cycle failed a while ago
#[derive(clap::Args)]
pub struct Unstick {
    /// How many hours ago, at least
    #[arg(long, value_name = "HOURS", default_value_t = 4)]
    ttl_hours: u16,
    /// Only list them
    #[arg(long)]
    dry_run: bool,
}

pub fn unstick(workspace: &Workspace, args: &Unstick) -> Result<Exit> {
    let stores = view::load_stores(workspace)?;
    let before = Timestamp::now() - SignedDuration::from_hours(args.ttl_hours.into());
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
    if stuck.is_empty() {
        out!("No card is stuck. `roll backlog unblock ID` releases one that someone claimed.")?;
    } else if args.dry_run {
        stuck.iter().try_for_each(|id| out!("{id} would become todo."))?;
    } else {
        let release = |row: &Row| {
            (row.status == Status::InProgress && stuck.contains(&row.id)).then_some(Status::TODO)
        };
        let released = backlog::set_status(workspace.root(), release)?;
        released.iter().try_for_each(|id| out!("{id} is now todo."))?;
    }
    Ok(Exit::Success)
}

pub fn reopen(workspace: &Workspace, asked: &One) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let board = stores.board();
    let card = board.find(&asked.id)?;
    let id = &card.row.id;
    match card.state {
        State::Done | State::Legacy | State::Drift | State::Cut => {}
        State::Blocked | State::Deferred => bail!(refuse(
            format!("{id} is {}, not finished", card.state.name()),
            format!("`roll backlog unblock {id}` makes it Todo"),
        )),
        State::Todo | State::Active | State::Waiting => {
            return report(asked, card, card.state, &t!("{id} is open already."));
        }
    }
    if card.state == State::Done && card.delivery.is_none() {
        refuse_if_split(&board, id)?;
    }
    let overrules = last_word(card).map(str::to_owned).or_else(|| card.row.overrules.clone());
    let status = Status::Todo { overrules: overrules.clone() };
    cycles::pardon(workspace, &stores.ledger, std::slice::from_ref(id))?;
    backlog::set_status(workspace.root(), |row| (row.id == *id).then(|| status.clone()))?;
    let news = match overrules {
        Some(commit) => t!("{id} is now todo, despite commit {commit}."),
        None => t!("{id} is now todo."),
    };
    report(asked, card, State::Todo, &news)
}

fn refuse_if_split(board: &Board, id: &CardId) -> Result<()> {
    let is_part =
        |part: &&Card| part.row.split_from.as_ref() == Some(id) && part.state != State::Cut;
    match board.cards().iter().find(is_part) {
        Some(part) => Err(refuse(
            format!("{id} was split, and is done because its parts are"),
            format!("reopen a part, as in `roll backlog reopen {}`", part.row.id),
        )),
        None => Ok(()),
    }
}

pub fn accept(workspace: &Workspace, asked: &One) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let board = stores.board();
    let card = board.find(&asked.id)?;
    let id = &card.row.id;
    if card.state.is_finished() {
        return report(asked, card, card.state, &t!("{id} is {} already.", card.state.name()));
    }
    if card.state == State::Active && card.tally.is_some() && stores.facts.loop_is_alive {
        bail!(refuse(format!("the loop has {id} in hand"), format!("run `roll loop cancel {id}`")));
    }
    backlog::accept(workspace.root(), id, last_word(card))?;
    report(
        asked,
        card,
        State::Legacy,
        &t!("{id} is now legacy: finished on your word, and counted apart."),
    )
}

/// The commit that git would hold against the row: the card's merge, or the revert of it.
fn last_word<'a>(card: &'a Card) -> Option<&'a str> {
    card.delivery.as_ref().map(|merge| merge.revert.as_ref().unwrap_or(&merge.commit).short())
}

fn report(asked: &One, card: &Card, state: State, news: &str) -> Result<Exit> {
    if asked.json {
        print::json(&json!({ "id": card.row.id, "state": state }))?;
    } else {
        out!("{}", text::one_line(news))?;
    }
    Ok(Exit::Success)
}
