//! `roll supervisor`.

use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::agent::load_roster;
use super::r#loop::watch;
use super::{Exit, open_workspace, print, view};
use crate::board::Stores;
use crate::engine;
use crate::ids::Role;
use crate::lang::t;
use crate::report::card::{self, Answer};
use crate::report::live::Live;
use crate::report::{Clock, Line, Tone, plain, said, table};
use crate::role::cast::{self, Candidate, ReviewMode, Wanted};
use crate::workspace::Workspace;

/// Ask what the loop is doing, what it will do next, and why
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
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
        /// The TypeScript Roll's flag for drawing it once, which is the default.
        #[arg(long, hide = true)]
        once: bool,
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
    /// Show every candidate for a role, and why it is ranked or skipped
    Route {
        /// The role to cast
        #[arg(long, ignore_case = true)]
        role: Holder,
        /// The card to cast it for
        #[arg(long, alias = "card", value_name = "ID")]
        story: Option<String>,
        /// Who may review, as for `roll loop go`
        #[arg(long, default_value = "auto")]
        review: ReviewMode,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Holder {
    #[value(alias = "design")]
    Designer,
    #[value(alias = "execute")]
    Builder,
    #[value(aliases = ["evaluate", "evaluator", "peer_reviewer"])]
    Reviewer,
    #[value(alias = "supervise")]
    Supervisor,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = &open_workspace()?;
    let answer = match args.command {
        Command::Live { watch: true, once: false, collab, interval } => {
            return watch::run(workspace, &watch::Args { collab, interval, ..Default::default() });
        }
        Command::Live { collab, .. } => {
            let live = Live::load(workspace, &workspace.open_ledger()?, collab)?;
            Answer { json: live.json(), lines: [live.lines(), live.recent(5)].concat() }
        }
        Command::Next => {
            let stores = view::load_stores(workspace)?;
            card::next(workspace, stores, &stores.board())?
        }
        Command::Why { id } => {
            let stores = view::load_stores(workspace)?;
            let board = stores.board();
            card::why(stores, &board, board.find(&id)?)?
        }
        Command::Delivery { id } => {
            let stores = view::load_stores(workspace)?;
            card::delivery(stores, &stores.board(), &id, &Clock::system())?
        }
        Command::Route { role, story, review } => {
            let role = match role {
                Holder::Designer => Role::Design,
                Holder::Builder => Role::Execute,
                Holder::Reviewer => Role::Evaluate,
                Holder::Supervisor => Role::Supervise,
            };
            return route(workspace, role, story.as_deref(), review, args.json);
        }
    };
    if args.json { print::json(&answer.json) } else { view::screen(answer.lines) }?;
    Ok(Exit::Success)
}

/// Exits 1 when nobody can hold the role.
fn route(
    workspace: &Workspace,
    role: Role,
    typed: Option<&str>,
    review: ReviewMode,
    as_json: bool,
) -> Result<Exit> {
    let find =
        |typed| -> Result<_> { Ok(Stores::load(workspace)?.board().find(typed)?.row.id.clone()) };
    let (card, ledger) = (typed.map(find).transpose()?, workspace.open_ledger()?);
    let roster = load_roster(workspace)?;
    let (seed, standing) =
        (card.as_ref().map_or("", |card| card.as_str()), &engine::load_standing(&ledger)?);
    let wanted = Wanted { role: Role::Execute, seed, builder: None, review, standing };

    // A reviewer is cast against whoever has built the card, or else whoever would.
    let builder = if role == Role::Evaluate {
        let open = card.as_ref().map_or(Ok(None), |card| ledger.open_cycle_of(card))?;
        let builder = match open.and_then(|cycle| cycle.builder) {
            Some(name) => cast::cast_named(&roster, &name, None),
            None => cast::cast(&roster, &wanted).map(|casting| casting.agent),
        };
        builder
            .map_err(|error| print::warn(format!("independence is not judged: {error}")))
            .into_iter()
            .next()
    } else {
        None
    };
    let candidates =
        cast::candidates(&roster, &Wanted { role, builder: builder.as_ref(), ..wanted });
    let chosen = candidates.iter().find(|candidate| candidate.rank == Some(1)).map(|one| &one.name);
    let builder = builder.as_ref().map(|agent| &agent.name);

    if as_json {
        print::json(
            &json!({ "role": role, "card": card, "builder": builder, "selected": chosen, "candidates": candidates }),
        )?;
    } else {
        let holder = match card {
            Some(card) => t!("{} of {card}", role.holder()),
            None => said(role.holder()),
        };
        let head = match chosen {
            Some(name) => {
                Line::new(Tone::Plain, t!("The {holder} would be ")).and(Tone::Good, name)
            }
            None => Line::new(Tone::Bad, t!("Nobody can be the {holder}")),
        };
        let head = head.plain(builder.map_or(t!("."), |name| t!(", with {name} as the builder.")));
        let row = |one: &Candidate| {
            [
                one.rank.map_or((Tone::Quiet, t!("skip")), plain),
                (Tone::Strong, one.name.clone()),
                plain(one.model.as_deref().unwrap_or("-")),
                plain(said(&one.why)),
            ]
        };
        let rows = table(["RANK", "AGENT", "MODEL", "WHY"], candidates.iter().map(row).collect());
        view::listing(
            [head, Line::default()]
                .into_iter()
                .chain(rows.into_iter().map(Line::wrapped))
                .collect(),
        )?;
    }
    Ok(Exit::fault_if(chosen.is_none()))
}
