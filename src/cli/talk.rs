//! `roll answer`, `roll revise`, `roll undo` and `roll drop`.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::output::{Format, View};
use super::{Exit, open_workspace, print};
use crate::board::{Board, State, Stores};
use crate::engine::talk;
use crate::error::{describe, refuse};
use crate::ids::CardId;
use crate::lang::{msg, t};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct WordsArgs {
    /// The card
    id: String,
    /// What you have to say, in quotes
    #[arg(allow_hyphen_values = true)]
    words: String,
    /// The rest of a sentence that was typed without quotes.
    #[arg(hide = true)]
    rest: Vec<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Removal {
    /// The card
    id: String,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Answered,
    Revised,
    FollowedUp,
    UndoRequested,
    Dropped,
}

#[derive(Serialize)]
struct TalkResult {
    /// The card that now has work to do: a new one for a follow-up, and otherwise `card`.
    id: CardId,
    card: CardId,
    action: Action,
    /// Whether a loop is running, which takes it up by itself.
    running: bool,
}

impl TalkResult {
    fn new(workspace: &Workspace, card: &CardId, action: Action) -> Result<Self> {
        let running = workspace.loop_is_alive()?;
        Ok(Self { id: card.clone(), card: card.clone(), action, running })
    }
}

impl View for TalkResult {
    fn draw(&self) -> Result<()> {
        let Self { id, card, .. } = self;
        match self.action {
            Action::Answered => out!("{card} has your answer, and goes on from its work.")?,
            Action::Revised => out!("{card} goes to its builder with your words.")?,
            Action::FollowedUp => out!("{card} has merged, so the new card {id} follows it up.")?,
            Action::UndoRequested => out!("{card} will be reverted, through the gate.")?,
            Action::Dropped => {
                out!("Dropped {card}. Any work on it is kept, and `roll show {card}` finds it.")?;
                return Ok(());
            }
        }
        if self.running {
            tell!("The running loop goes on.");
        } else {
            tell!("Start the loop with `roll loop go`.");
        }
        Ok(())
    }
}

impl WordsArgs {
    fn joined(&self) -> String {
        [std::slice::from_ref(&self.words), &self.rest].concat().join(" ")
    }
}

impl Removal {
    fn confirm(&self, question: &str) -> Result<()> {
        if self.yes || self.format.confirm(question)? {
            return Ok(());
        }
        Err(refuse("nothing was changed", "pass `--yes` to go ahead without the question"))
    }
}

pub fn answer(args: &WordsArgs) -> Result<Exit> {
    let workspace = open_workspace()?;
    let stores = Stores::load(&workspace)?;
    let board = stores.board();
    let card = board.find(&args.id)?;
    talk::answer(&workspace, &stores.ledger, card, &args.joined())?;
    args.format.show(&TalkResult::new(&workspace, &card.row.id, Action::Answered)?)
}

pub fn revise(args: &WordsArgs) -> Result<Exit> {
    let workspace = open_workspace()?;
    let stores = Stores::load(&workspace)?;
    let board = stores.board();
    let card = board.find(&args.id)?;
    let added = talk::revise(&workspace, &stores, &board, card, &args.joined())?;
    let revised = TalkResult::new(&workspace, &card.row.id, Action::Revised)?;
    args.format.show(&match added {
        Some(id) => TalkResult { id, action: Action::FollowedUp, ..revised },
        None => revised,
    })
}

pub fn undo(args: &Removal) -> Result<Exit> {
    let workspace = open_workspace()?;
    let stores = Stores::load(&workspace)?;
    let board = stores.board();
    let card = board.find(&args.id)?;
    let (id, commit) = (&card.row.id, talk::find_undoable(&board, card)?);
    warn_of_dependents(&board, id);
    args.confirm(&t!("Revert {id}, which merged as {}?", commit.short()))?;
    talk::undo(&stores.ledger, card, commit)?;
    args.format.show(&TalkResult::new(&workspace, id, Action::UndoRequested)?)
}

pub fn drop_card(args: &Removal) -> Result<Exit> {
    let workspace = Arc::new(open_workspace()?);
    let stores = Stores::load(&workspace)?;
    let board = stores.board();
    let card = board.find(&args.id)?;
    let (id, cards) = (&card.row.id, talk::list_droppable(&board, card)?);
    warn_of_dependents(&board, id);
    let names: Vec<&str> = cards.iter().map(|card| card.row.id.as_str()).collect();
    args.confirm(&t!("Drop {}?", names.join(", ")))?;
    for card in cards {
        talk::drop_card(&workspace, &stores.ledger, card)?;
    }
    if let Err(error) = talk::close_dropped(&workspace, &stores.ledger) {
        print::warn(msg!(
            "its pull request is left for the next run to close: {}",
            describe(&error)
        ));
    }
    args.format.show(&TalkResult::new(&workspace, id, Action::Dropped)?)
}

fn warn_of_dependents(board: &Board, id: &CardId) {
    let others = board.cards().iter().filter(|card| card.state != State::Cut);
    let dependents = others.filter(|card| card.row.depends_on.contains(id));
    let names: Vec<&str> = dependents.map(|card| card.row.id.as_str()).collect();
    if !names.is_empty() {
        print::warn(msg!("other cards depend on {id}: {}", names.join(", ")));
    }
}
