//! The `roll loop` commands that only look.

use anyhow::Result;
use console::style;
use jiff::Timestamp;
use serde_json::json;

use super::watch;
use crate::cli::{Exit, attest, open_workspace, print, status, view};
use crate::ledger::{Entry, Ledger};
use crate::report::cycle::{self, Detail};
use crate::report::live::Live;
use crate::report::morning::Morning;
use crate::report::{Clock, Line, cycles, logs, runs};
use crate::workspace::Workspace;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what the loop is doing, and its work day by day
    Status {
        /// How many days to show
        #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=366))]
        days: u16,
        /// Print the JSON of `roll status`
        #[arg(long)]
        json: bool,
    },
    Watch(watch::Args),
    /// Draw the morning page: what merged, what did not and why, and the spend
    Report {
        /// How far back to look, as in 12h, 7d or all
        #[arg(long, value_name = "SPAN", default_value = "1d", value_parser = view::since)]
        since: Timestamp,
        /// Open it in the browser
        #[arg(long)]
        open: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the last ten runs of `roll loop go`
    Runs {
        /// List every run
        #[arg(long)]
        all: bool,
        /// List each run's cycles too
        #[arg(long)]
        detail: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the cycles, oldest first
    Cycles {
        /// How far back to look, as in 12h, 7d or all
        #[arg(long, value_name = "SPAN", default_value = "all", value_parser = view::since)]
        since: Timestamp,
        /// Show this cycle, as `roll loop cycle` does
        #[arg(long, value_name = "ID", hide = true)]
        detail: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    Cycle(Cycle),
    /// Print a cycle's prompts, its agents' output and the log that failed
    Log {
        /// A cycle, the number that ends its ID, or a card. The default is the last cycle
        id: Option<String>,
        /// Print those of every revision, and not only of the last
        #[arg(long)]
        all: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Print the ledger's events, one JSON object a line
    Events {
        /// How far back to start, as in 12h, 7d or all
        #[arg(long, value_name = "SPAN", default_value = "all", value_parser = view::since)]
        since: Timestamp,
        /// Go on printing until the loop ends
        #[arg(long)]
        follow: bool,
        /// It prints JSON anyway.
        #[arg(long, hide = true)]
        json: bool,
    },
}

/// Show one cycle, step by step
#[derive(clap::Args, Default)]
pub struct Cycle {
    /// A cycle, the number that ends its ID, or a card. The default is the last cycle
    id: Option<String>,
    /// Show who held each role, with time, cost and result
    #[arg(long, conflicts_with = "collab")]
    roles: bool,
    /// Show what builder, gate and reviewer handed to each other
    #[arg(long)]
    collab: bool,
    /// Explain the outcomes, causes and marks
    #[arg(long, conflicts_with_all = ["id", "roles", "collab", "json"])]
    legend: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(command: Command) -> Result<Exit> {
    if let Command::Cycle(Cycle { legend: true, .. }) = command {
        return view::screen(cycle::legend()).map(|()| Exit::Success);
    }
    let (workspace, clock) = (&open_workspace()?, &Clock::system());
    let ledger = &view::open_ledger(workspace)?;
    match command {
        Command::Status { json: true, .. } => print::json(&status::load(workspace)?.json()),
        Command::Status { days, .. } => {
            let now = Live::load(workspace, ledger, false)?.lines();
            view::screen(
                [now, vec![Line::default()], runs::load_days(workspace, ledger, days, clock)?]
                    .concat(),
            )
        }
        Command::Watch(args) => return watch::run(workspace, &args),
        Command::Report { since, open, json } => {
            let morning = Morning::draw(workspace, view::load_stores(workspace)?, since, clock)?;
            morning.warnings.iter().for_each(print::warn);
            if json { print::json(&morning.json()) } else { view::screen(morning.lines()) }?;
            if open { attest::open(&morning.page) } else { Ok(()) }
        }
        Command::Runs { all, detail, json } => {
            let runs = runs::load(workspace, ledger, if all { u32::MAX } else { 10 })?;
            if json {
                print::json(
                    &json!({ "runs": runs.iter().map(runs::Run::json).collect::<Vec<_>>() }),
                )
            } else {
                view::listing(runs::lines(&runs, detail, clock))
            }
        }
        Command::Cycles { detail: id @ Some(_), json, .. } => {
            show_cycle(workspace, ledger, &Cycle { id, json, ..Cycle::default() })
        }
        Command::Cycles { since, json, .. } => {
            let cycles = cycles::load(workspace, ledger.past(since)?)?;
            if json {
                print::json(
                    &json!({ "cycles": cycles.iter().map(cycles::Cycle::json).collect::<Vec<_>>() }),
                )
            } else {
                view::listing(cycles::lines(&cycles, clock))
            }
        }
        Command::Cycle(args) => show_cycle(workspace, ledger, &args),
        Command::Log { id, all, json } => {
            log(workspace, &Detail::find(workspace, ledger, id.as_deref())?, all, json)
        }
        Command::Events { since, follow, .. } => {
            let tell = &mut |entries: &[Entry]| entries.iter().try_for_each(print::json_line);
            return watch::stream(workspace, ledger, ledger.seq_before(since)?, follow, tell);
        }
    }?;
    Ok(Exit::Success)
}

fn show_cycle(workspace: &Workspace, ledger: &Ledger, args: &Cycle) -> Result<()> {
    let (detail, clock) = (Detail::find(workspace, ledger, args.id.as_deref())?, &Clock::system());
    let body = match args {
        Cycle { json: true, .. } => return print::json(&detail.json()),
        Cycle { roles: true, .. } => detail.roles(),
        Cycle { collab: true, .. } => detail.collab(),
        _ => detail.timeline(clock),
    };
    view::screen([detail.head(clock), vec![Line::default()], body].concat())
}

fn log(workspace: &Workspace, detail: &Detail, every: bool, as_json: bool) -> Result<()> {
    let logs = logs::load(workspace, detail, every)?;
    if as_json {
        return print::json(&json!({ "cycle": detail.cycle.json(), "logs": logs }));
    }
    view::listing(detail.head(&Clock::system()))?;
    for log in &logs {
        out!("\n{}", style(format!("── {}", crate::text::one_line(&log.title))).bold())?;
        if let Some(path) = &log.path {
            out!("{}", style(format!("── {}", print::path(path))).dim())?;
        }
        match &log.text {
            Some(text) => out!("{}", text.trim_end())?,
            None => out!("(nothing was printed, or `roll loop gc` has removed it)")?,
        }
    }
    if logs.is_empty() {
        tell!("This cycle has no logs.");
    }
    Ok(())
}
