//! The commands that change a card's status.

use anyhow::Result;
use jiff::SignedDuration;
use serde::Serialize;

use super::{One, Pattern};
use crate::backlog::{self, Move, StatusChanges};
use crate::board::{self, Board, Card, State, Stores};
use crate::cli::output::View;
use crate::cli::{Exit, load_stores};
use crate::ids::{CardId, CardKind};
use crate::lang::t;
use crate::project::cards::{self, Reopened};
use crate::text;
use crate::workspace::Workspace;

#[derive(Serialize)]
struct MovedCards<'a> {
    #[serde(flatten)]
    moved: StatusChanges,
    #[serde(skip)]
    now: State,
    /// As it was before the move.
    #[serde(skip)]
    board: Board<'a>,
    #[serde(skip)]
    loop_is_alive: bool,
}

pub fn move_cards(workspace: &Workspace, asked: &Pattern, to: &Move) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let board = stores.board();
    let moved = cards::move_cards(workspace, &stores, &board, &asked.pattern, to)?;
    let now = match to {
        Move::Block(_) => State::Blocked,
        Move::Defer(_) => State::Deferred,
        Move::Unblock | Move::Promote => State::Todo,
    };
    asked.format.show(&MovedCards { moved, now, board, loop_is_alive: stores.facts.loop_is_alive })
}

impl View for MovedCards<'_> {
    fn draw(&self) -> Result<()> {
        let (StatusChanges { changed, finished, unchanged }, now) = (&self.moved, self.now.name());
        let before = |id| self.board.card(id).map_or(self.now, |card| card.state);
        for id in changed {
            out!("{id} is now {now}.")?;
            if self.loop_is_alive && self.now != State::Todo && before(id) == State::Active {
                tell!("The loop has {id} in hand. `roll loop cancel {id}` ends that cycle now.");
            }
        }
        match (&changed[..], &finished[..], &unchanged[..]) {
            ([], [id], []) => tell!(
                "{id} is finished, so it was left alone. `roll backlog reopen {id}` undoes that."
            ),
            ([], [], [id]) => {
                let state = before(id).name();
                tell!("Nothing changed: {id} is {state}.");
            }
            (_, [], []) => {}
            _ => tell!(
                "Left alone: {} finished, and {} that this does not change.",
                finished.len(),
                unchanged.len()
            ),
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct PromotedIdea {
    /// The new card.
    id: CardId,
    #[serde(flatten)]
    moved: StatusChanges,
}

pub fn promote(workspace: &Workspace, asked: &Pattern) -> Result<Exit> {
    let idea = CardId::from_typed(&asked.pattern).ok().filter(|id| id.kind() == CardKind::Idea);
    let Some(idea) = idea else { return move_cards(workspace, asked, &Move::Promote) };
    let id = backlog::promote_idea(workspace.root(), &idea, &board::load_used_ids(workspace)?)?;
    let moved = StatusChanges { changed: vec![idea], ..StatusChanges::default() };
    asked.format.show(&PromotedIdea { id, moved })
}

impl View for PromotedIdea {
    fn draw(&self) -> Result<()> {
        let (idea, id) = (&self.moved.changed[0], &self.id);
        Ok(out!("{idea} is now {id}, which the loop picks.")?)
    }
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
    let age = SignedDuration::from_hours(args.ttl_hours.into());
    let stuck = cards::find_stuck(load_stores(workspace)?, age)?;
    if stuck.is_empty() {
        out!("No card is stuck. `roll backlog unblock ID` releases one that someone claimed.")?;
    } else if args.dry_run {
        stuck.iter().try_for_each(|id| out!("{id} would become todo."))?;
    } else {
        cards::unstick(workspace, &stuck)?.iter().try_for_each(|id| out!("{id} is now todo."))?;
    }
    Ok(Exit::Success)
}

/// One card's state after a command.
#[derive(Serialize)]
struct Changed<'a> {
    id: &'a CardId,
    state: State,
    #[serde(skip)]
    news: String,
}

impl View for Changed<'_> {
    fn draw(&self) -> Result<()> {
        Ok(out!("{}", text::one_line(&self.news))?)
    }
}

/// Finds the card, and shows the state and the sentence that `change` returns.
fn change_one(
    workspace: &Workspace,
    asked: &One,
    change: impl FnOnce(&Stores, &Board, &Card) -> Result<(State, String)>,
) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let board = stores.board();
    let card = board.find(&asked.id)?;
    let (state, news) = change(&stores, &board, card)?;
    asked.format.show(&Changed { id: &card.row.id, state, news })
}

pub fn claim(workspace: &Workspace, asked: &One) -> Result<Exit> {
    change_one(workspace, asked, |_, _, card| {
        cards::claim(workspace, card)?;
        let id = &card.row.id;
        let news = t!("{id} is yours. `roll backlog unblock {id}` gives it back to the loop.");
        Ok((State::Active, news))
    })
}

pub fn reopen(workspace: &Workspace, asked: &One) -> Result<Exit> {
    change_one(workspace, asked, |stores, board, card| {
        let id = &card.row.id;
        Ok(match cards::reopen(workspace, stores, board, card)? {
            Reopened::WasOpen => (card.state, t!("{id} is open already.")),
            Reopened::Todo(None) => (State::Todo, t!("{id} is now todo.")),
            Reopened::Todo(Some(commit)) => {
                (State::Todo, t!("{id} is now todo, despite commit {commit}."))
            }
        })
    })
}

pub fn accept(workspace: &Workspace, asked: &One) -> Result<Exit> {
    change_one(workspace, asked, |stores, _, card| {
        let id = &card.row.id;
        Ok(if cards::accept(workspace, stores, card)? {
            (State::Legacy, t!("{id} is now legacy: finished on your word, and counted apart."))
        } else {
            (card.state, t!("{id} is {} already.", card.state.name()))
        })
    })
}
