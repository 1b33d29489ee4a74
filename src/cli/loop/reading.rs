//! The `roll loop` commands that only look.

use anyhow::Result;
use console::style;
use jiff::Timestamp;
use serde::Serialize;

use super::watch;
use crate::cli::output::{self, Format, View};
use crate::cli::{Exit, attest, load_stores, open_history, open_workspace, print, status, values};
use crate::report::cycle::{self, Detail};
use crate::report::cycles::{self, ShownCycle};
use crate::report::live::LiveBoard;
use crate::report::logs::{self, CycleLog};
use crate::report::morning::Morning;
use crate::report::runs::{self, LoopRun};
use crate::report::{Clock, Line};
use crate::text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what the loop is doing, and its work day by day. Its JSON is that of `roll status`
    Status {
        /// How many days to show
        #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=366))]
        days: u16,
        #[command(flatten)]
        format: Format,
    },
    Watch(watch::Args),
    /// Draw the morning page: what merged, what did not and why, and the spend
    Report {
        /// How far back to look, as in 12h, 7d or all
        #[arg(long, value_name = "SPAN", default_value = "1d", value_parser = values::since)]
        since: Timestamp,
        /// Open it in the browser
        #[arg(long)]
        open: bool,
        #[command(flatten)]
        format: Format,
    },
    /// List the last ten runs of `roll loop go`
    Runs {
        /// List every run
        #[arg(long)]
        all: bool,
        /// List each run's cycles too
        #[arg(long)]
        detail: bool,
        #[command(flatten)]
        format: Format,
    },
    /// List the cycles, oldest first
    Cycles {
        /// How far back to look, as in 12h, 7d or all
        #[arg(long, value_name = "SPAN", default_value = "all", value_parser = values::since)]
        since: Timestamp,
        #[command(flatten)]
        format: Format,
    },
    Cycle(CycleArgs),
    /// Print a cycle's prompts, its agents' output and the log that failed
    Log {
        /// A cycle, the number that ends its ID, or a card. The default is the last cycle
        id: Option<String>,
        /// Print those of every revision, and not only of the last
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Print the ledger's events, one JSON object a line
    Events {
        /// How far back to start, as in 12h, 7d or all
        #[arg(long, value_name = "SPAN", default_value = "all", value_parser = values::since)]
        since: Timestamp,
        /// Go on printing until the loop ends
        #[arg(long)]
        follow: bool,
    },
}

/// Show one cycle, step by step
#[derive(clap::Args)]
pub struct CycleArgs {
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
    #[command(flatten)]
    format: Format,
}

pub fn run(command: Command) -> Result<Exit> {
    if let Command::Cycle(CycleArgs { legend: true, .. }) = command {
        return output::screen(cycle::legend()).map(|()| Exit::Success);
    }
    let (workspace, clock) = (&open_workspace()?, &Clock::system());
    let ledger = &open_history(workspace)?;
    match command {
        Command::Status { format, .. } if format.is_json() => {
            output::json(&status::load(workspace)?).map(|()| Exit::Success)
        }
        Command::Status { days, .. } => {
            let mut lines = LiveBoard::load(workspace, ledger, false)?.lines();
            lines.push(Line::default());
            lines.extend(runs::load_days(workspace, ledger, days, clock)?);
            output::screen(lines).map(|()| Exit::Success)
        }
        Command::Watch(args) => watch::run(workspace, &args),
        Command::Report { since, open, format } => {
            let morning = Morning::write(workspace, load_stores(workspace)?, since, clock)?;
            morning.warnings.iter().for_each(print::warn);
            let exit = format.show(&morning)?;
            if open {
                attest::open(&morning.page)?;
            }
            Ok(exit)
        }
        Command::Runs { all, detail, format } => {
            let runs = runs::load(workspace, ledger, if all { u32::MAX } else { 10 })?;
            format.show(&RunList { runs, with_cycles: detail })
        }
        Command::Cycles { since, format } => {
            format.show(&CycleList { cycles: cycles::load(workspace, ledger.past(since)?)? })
        }
        Command::Cycle(args) => {
            let detail = Detail::find(workspace, ledger, args.id.as_deref())?;
            args.format.show(&OneCycle { detail, args: &args })
        }
        Command::Log { id, all, format } => {
            let detail = &Detail::find(workspace, ledger, id.as_deref())?;
            let logs = logs::load(workspace, detail, all)?;
            format.show(&CycleLogs { cycle: &detail.cycle, logs, detail })
        }
        Command::Events { since, follow } => {
            watch::stream_json(workspace, ledger, ledger.seq_before(since)?, follow)
        }
    }
}

impl View for Morning {
    fn draw(&self) -> Result<()> {
        output::screen(self.lines())
    }
}

#[derive(Serialize)]
struct RunList {
    runs: Vec<LoopRun>,
    #[serde(skip)]
    with_cycles: bool,
}

impl View for RunList {
    fn draw(&self) -> Result<()> {
        output::listing(runs::lines(&self.runs, self.with_cycles, &Clock::system()))
    }
}

#[derive(Serialize)]
struct CycleList {
    cycles: Vec<ShownCycle>,
}

impl View for CycleList {
    fn draw(&self) -> Result<()> {
        output::listing(cycles::lines(&self.cycles, &Clock::system()))
    }
}

#[derive(Serialize)]
struct OneCycle<'a> {
    #[serde(flatten)]
    detail: Detail,
    #[serde(skip)]
    args: &'a CycleArgs,
}

impl View for OneCycle<'_> {
    fn draw(&self) -> Result<()> {
        let (detail, clock) = (&self.detail, &Clock::system());
        let body = match self.args {
            CycleArgs { roles: true, .. } => detail.roles(),
            CycleArgs { collab: true, .. } => detail.collab(),
            _ => detail.timeline(clock),
        };
        output::screen([detail.head(clock), vec![Line::default()], body].concat())
    }
}

#[derive(Serialize)]
struct CycleLogs<'a> {
    cycle: &'a ShownCycle,
    logs: Vec<CycleLog>,
    #[serde(skip)]
    detail: &'a Detail,
}

impl View for CycleLogs<'_> {
    fn draw(&self) -> Result<()> {
        output::listing(self.detail.head(&Clock::system()))?;
        for log in &self.logs {
            out!("\n{}", style(format!("── {}", text::one_line(&log.title))).bold())?;
            if let Some(path) = &log.path {
                out!("{}", style(format!("── {}", print::path(path))).dim())?;
            }
            match &log.text {
                Some(text) => out!("{}", text.trim_end())?,
                None => out!("(nothing was printed, or `roll loop gc` has removed it)")?,
            }
        }
        if self.logs.is_empty() {
            tell!("This cycle has no logs.");
        }
        Ok(())
    }
}
