//! `roll supervisor`.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::agent::load_roster;
use super::r#loop::watch;
use super::output::{self, Format, View};
use super::{Exit, load_stores, open_workspace, print, values};
use crate::board::Stores;
use crate::ids::{CardId, Role};
use crate::lang::{msg, t};
use crate::project::casting;
use crate::report::card::{self, CardAnswer};
use crate::report::live::LiveBoard;
use crate::report::{Clock, Line, Tone, plain, said, table};
use crate::role::cast::{RankedAgent, ReviewMode};
use crate::workspace::Workspace;

/// Ask what the loop is doing, what it will do next, and why
#[derive(clap::Args)]
#[command(mut_arg("json", output::inherited))]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show the cards in hand and the merge queue
    Live {
        /// Keep the board up to date, as `roll loop watch` does
        #[arg(long, conflicts_with = "json")]
        watch: bool,
        /// Show how each card has passed between builder, gate and reviewer
        #[arg(long)]
        collab: bool,
        /// With --watch, how often to draw the board, in seconds
        #[arg(long, value_name = "SECONDS", value_parser = watch::parse_interval)]
        interval: Option<Duration>,
    },
    /// Show the card that is picked next, those that cannot start, and all that needs you
    Next,
    /// Say why a card stands as it does
    Why {
        /// The card
        id: String,
    },
    /// Show what a card's or an epic's delivery took
    Delivery {
        /// A card, or an epic
        id: String,
    },
    /// Show every candidate behind a choice of `roll agent cast`, and why it is ranked or skipped
    Route {
        /// supervise, design, execute or evaluate; or supervisor, designer, builder or reviewer
        #[arg(long, value_parser = values::role)]
        role: Role,
        /// The card to cast it for
        #[arg(long, visible_alias = "card", value_name = "ID")]
        story: Option<String>,
        /// Who may review, as for `roll loop go`
        #[arg(long, default_value = "auto")]
        review: ReviewMode,
    },
}

pub fn run(Args { command, format }: Args) -> Result<Exit> {
    let workspace = &open_workspace()?;
    match command {
        Command::Live { watch: true, collab, interval } => {
            watch::run(workspace, &watch::Args { collab, interval, ..Default::default() })
        }
        Command::Live { collab, .. } => {
            format.show(&LiveBoard::load(workspace, &workspace.open_ledger()?, collab)?)
        }
        Command::Next => {
            let stores = load_stores(workspace)?;
            format.show(&card::next(workspace, stores, &stores.board())?)
        }
        Command::Why { id } => {
            let stores = load_stores(workspace)?;
            let board = stores.board();
            format.show(&card::why(stores, &board, board.find(&id)?)?)
        }
        Command::Delivery { id } => {
            let stores = load_stores(workspace)?;
            format.show(&card::delivery(stores, &stores.board(), &id, &Clock::system())?)
        }
        Command::Route { role, story, review } => {
            format.show(&Route::load(workspace, role, story.as_deref(), review)?)
        }
    }
}

impl View for LiveBoard {
    fn draw(&self) -> Result<()> {
        output::screen([self.lines(), self.recent(5)].concat())
    }
}

impl<Facts: Serialize> View for CardAnswer<Facts> {
    fn draw(&self) -> Result<()> {
        output::screen(self.lines.clone())
    }
}

#[derive(Serialize)]
struct Route {
    role: Role,
    card: Option<CardId>,
    builder: Option<String>,
    selected: Option<String>,
    candidates: Vec<RankedAgent>,
}

impl Route {
    fn load(
        workspace: &Workspace,
        role: Role,
        typed: Option<&str>,
        review: ReviewMode,
    ) -> Result<Self> {
        let card = match typed {
            Some(typed) => Some(Stores::load(workspace)?.board().find(typed)?.row.id.clone()),
            None => None,
        };
        let (roster, ledger) = (load_roster(workspace)?, workspace.open_ledger()?);
        let preview = casting::preview(workspace, &roster, &ledger, role, card.as_ref(), review)?;
        let builder = preview.builder.transpose().unwrap_or_else(|error| {
            print::warn(msg!("independence is not judged: {error}"));
            None
        });
        let first = preview.candidates.iter().find(|candidate| candidate.rank == Some(1));
        Ok(Self {
            role,
            card,
            builder: builder.map(|agent| agent.name),
            selected: first.map(|candidate| candidate.name.clone()),
            candidates: preview.candidates,
        })
    }
}

impl View for Route {
    fn draw(&self) -> Result<()> {
        let holder = match &self.card {
            Some(card) => t!("{} of {card}", self.role.holder()),
            None => said(self.role.holder()),
        };
        let head = match &self.selected {
            Some(name) => {
                Line::new(Tone::Plain, t!("The {holder} would be ")).and(Tone::Good, name)
            }
            None => Line::new(Tone::Bad, t!("Nobody can be the {holder}")),
        };
        let end = self.builder.as_ref().map_or(t!("."), |name| t!(", with {name} as the builder."));
        let row = |one: &RankedAgent| {
            [
                one.rank.map_or((Tone::Quiet, t!("skip")), plain),
                (Tone::Strong, one.name.clone()),
                plain(one.model.as_deref().unwrap_or("-")),
                plain(said(&one.why)),
            ]
        };
        let rows = self.candidates.iter().map(row).collect();
        let mut lines = vec![head.plain(end), Line::default()];
        lines.extend(table(["RANK", "AGENT", "MODEL", "WHY"], rows).into_iter().map(Line::wrapped));
        output::listing(lines)
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(self.selected.is_none())
    }
}
