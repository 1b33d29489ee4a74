//! `roll backlog`.

mod change;
mod intake;
mod list;

use std::path::{Path, PathBuf};

use anyhow::Result;
use console::style;
use serde_json::json;

use super::{Exit, open_workspace, print};
use crate::backlog::{self, Backlog, Move, Problem};
use crate::error::refuse;
use crate::lang::t;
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
    #[command(hide = true)]
    List(list::Args),
    /// Show a card with its state and its criteria
    Show {
        /// The card
        id: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Hold cards until you unblock them
    Block(Hold),
    /// Put cards off until you promote them
    Defer(Hold),
    /// Make held cards Todo, with their attempts back
    Unblock(Pattern),
    /// Make deferred cards Todo, or turn an IDEA into a card that the loop picks
    Promote(Pattern),
    /// Mark a card In Progress, so that the loop leaves it to you
    Claim {
        #[command(flatten)]
        card: One,
        /// The TypeScript Roll's flag. Whoever claims a card, the loop leaves it alone.
        #[arg(long, hide = true, value_parser = ["human", "supervisor"])]
        source: Option<String>,
    },
    Unstick(change::Unstick),
    /// Have a finished or reverted card built again
    Reopen(One),
    /// Take your word that a card was finished outside Roll
    Accept(One),
    /// Check the rows, dependencies and specs. Exits 1 if it finds a problem
    Lint {
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// The TypeScript Roll's flag for exiting 1, which lint now always does.
        #[arg(long, hide = true)]
        gate: bool,
        /// The TypeScript Roll's argument. It can only be the project's backlog.
        #[arg(hide = true)]
        file: Option<PathBuf>,
    },
    Import(intake::Import),
    Sync(intake::Sync),
}

#[derive(clap::Args)]
struct Pattern {
    /// A whole ID, or the start of one up to a hyphen, as in US-AUTH
    pattern: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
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
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = &open_workspace()?;
    match args.command.unwrap_or(Command::List(args.list)) {
        Command::List(args) => list::list(workspace, &args),
        Command::Show { id, json } => list::show(workspace, &id, json),
        Command::Block(Hold { cards, reason }) => {
            change::move_cards(workspace, &cards, &Move::Block(reason.join(" ")))
        }
        Command::Defer(Hold { cards, reason }) => {
            change::move_cards(workspace, &cards, &Move::Defer(reason.join(" ")))
        }
        Command::Unblock(cards) => change::move_cards(workspace, &cards, &Move::Unblock),
        Command::Promote(cards) => change::promote(workspace, &cards),
        Command::Claim { card, source: _ } => change::claim(workspace, &card),
        Command::Unstick(args) => change::unstick(workspace, &args),
        Command::Reopen(card) => change::reopen(workspace, &card),
        Command::Accept(card) => change::accept(workspace, &card),
        Command::Lint { json, gate: _, file } => {
            let (root, backlog) = (workspace.root(), Backlog::load(workspace.root())?);
            let own = root.join(backlog::FILE).canonicalize()?;
            if file.is_some_and(|file| !file.canonicalize().is_ok_and(|file| file == own)) {
                return Err(refuse(
                    "only the project's own backlog is checked",
                    "run `roll backlog lint`, or read another file with `roll backlog import --dry-run FILE`",
                ));
            }
            let checked = text::count(backlog.rows().len(), "card");
            report_problems(root, &backlog::lint(root, &backlog)?, &checked, json)
        }
        Command::Import(args) => intake::import(workspace, args),
        Command::Sync(args) => intake::sync(workspace, args),
    }
}

/// Prints each problem as a compiler would, so that an editor can jump to it.
pub(super) fn report_problems(
    root: &Path,
    problems: &[Problem],
    checked: &str,
    json: bool,
) -> Result<Exit> {
    if json {
        print::json(&json!({ "problems": problems_json(problems) }))?;
    } else if problems.is_empty() {
        out!("No problems in {checked}.")?;
    } else {
        for Problem { path, line, what, fix, .. } in problems {
            let place = format!("{}:{line}:", print::path(&root.join(path)));
            out!("{} {}", style(place).bold(), print::said(what))?;
            out!("  {} {}", style(t!("fix:")).cyan(), print::said(fix))?;
        }
        tell!("{} in {checked}.", text::count(problems.len(), "problem"));
    }
    Ok(Exit::fault_if(!problems.is_empty()))
}

fn problems_json(problems: &[Problem]) -> Vec<serde_json::Value> {
    let shown = |Problem { path, line, card, what, fix }: &Problem| json!({ "file": path, "line": line, "card": card, "problem": what, "fix": fix });
    problems.iter().map(shown).collect()
}
