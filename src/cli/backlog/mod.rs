//! `roll backlog`.

mod change;
mod intake;
mod list;

use std::path::Path;

use anyhow::Result;
use console::style;
use serde::Serialize;

use super::output::{Format, View};
use super::{Exit, open_workspace, print};
use crate::backlog::{self, Backlog, Move, Problem};
use crate::lang::{Message, t};
use crate::text;

/// List, hold, check and import cards
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: list::Args,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the cards, as `roll backlog` does
    List(list::Args),
    /// Show a card with its state and its criteria
    Show(One),
    /// Hold cards until you unblock them
    Block(Hold),
    /// Put cards off until you promote them
    Defer(Hold),
    /// Make held cards Todo, with their attempts back
    Unblock(Pattern),
    /// Make deferred cards Todo, or turn an IDEA into a card that the loop picks
    Promote(Pattern),
    /// Mark a card In Progress, so that the loop leaves it to you
    Claim(One),
    Unstick(change::Unstick),
    /// Have a finished or reverted card built again
    Reopen(One),
    /// Take your word that a card was finished outside Roll
    Accept(One),
    /// Check the rows, dependencies and specs. Exits 1 if it finds a problem
    Lint {
        #[command(flatten)]
        format: Format,
    },
    Import(intake::Import),
    Sync(intake::Sync),
}

#[derive(clap::Args)]
struct Pattern {
    /// A whole ID, or the start of one up to a hyphen, as in US-AUTH
    pattern: String,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
struct Hold {
    #[command(flatten)]
    cards: Pattern,
    /// Why, for the row
    reason: Vec<String>,
}

#[derive(clap::Args)]
struct One {
    /// The card
    id: String,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = &open_workspace()?;
    match args.command.unwrap_or(Command::List(args.list)) {
        Command::List(args) => list::list(workspace, &args),
        Command::Show(card) => super::show::run(workspace, &card.id, card.format),
        Command::Block(Hold { cards, reason }) => {
            change::move_cards(workspace, &cards, &Move::Block(reason.join(" ")))
        }
        Command::Defer(Hold { cards, reason }) => {
            change::move_cards(workspace, &cards, &Move::Defer(reason.join(" ")))
        }
        Command::Unblock(cards) => change::move_cards(workspace, &cards, &Move::Unblock),
        Command::Promote(cards) => change::promote(workspace, &cards),
        Command::Claim(card) => change::claim(workspace, &card),
        Command::Unstick(args) => change::unstick(workspace, &args),
        Command::Reopen(card) => change::reopen(workspace, &card),
        Command::Accept(card) => change::accept(workspace, &card),
        Command::Lint { format } => {
            let (root, backlog) = (workspace.root(), Backlog::load(workspace.root())?);
            let checked = text::count(backlog.rows().len(), "card");
            format.show(&Problems { problems: backlog::lint(root, &backlog)?, root, checked })
        }
        Command::Import(args) => intake::import(workspace, args),
        Command::Sync(args) => intake::sync(workspace, args),
    }
}

#[derive(Serialize)]
pub(super) struct Problems<'a> {
    pub problems: Vec<Problem>,
    #[serde(skip)]
    pub root: &'a Path,
    /// What was looked at, as in `3 cards`.
    #[serde(skip)]
    pub checked: Message,
}

impl View for Problems<'_> {
    /// Prints each problem as a compiler would, so that an editor can jump to it.
    fn draw(&self) -> Result<()> {
        let checked = &self.checked;
        if self.problems.is_empty() {
            return Ok(out!("No problems in {checked}.")?);
        }
        for Problem { path, line, what, fix, .. } in &self.problems {
            let place = format!("{}:{line}:", print::path(&self.root.join(path)));
            out!("{} {}", style(place).bold(), print::said(what))?;
            out!("  {} {}", style(t!("fix:")).cyan(), print::said(fix))?;
        }
        tell!("{} in {checked}.", text::count(self.problems.len(), "problem"));
        Ok(())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(!self.problems.is_empty())
    }
}
