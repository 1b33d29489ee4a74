//! `roll loop go`.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};

use super::follow::{self, Follower};
use crate::cli::{Exit, open_workspace, print};
use crate::config::parse_duration;
use crate::config::policy::MOST_JOBS;
use crate::engine::{self, Engine, Options};
use crate::files::{self, MIB};
use crate::lang::{Message, msg};
use crate::ledger::event::Event;
use crate::process::{self, Stop};
use crate::role::cast::ReviewMode;
use crate::workspace::Workspace;

/// Work through the backlog until no card can move
///
/// The work goes on in a detached process, and this command follows it. Ctrl-C closes only the
/// view; `roll loop stop` stops the work. No option carries over to the next run.
#[derive(clap::Args)]
pub struct Args {
    /// Only these cards
    #[arg(value_name = "ID", value_delimiter = ',')]
    ids: Vec<String>,
    /// Only these cards, separated by commas
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    cards: Vec<String>,
    /// Only the cards of this epic
    #[arg(long)]
    epic: Option<String>,
    /// Start at most this many cycles
    #[arg(long, value_name = "N")]
    max_cycles: Option<u32>,
    /// How many cards to work on at once [default: `jobs` in the policy]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_JOBS)))]
    jobs: Option<u32>,
    /// Start no cycle after this long, as in 30m or 8h
    #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// After this long, leave a card that needs CI or a usage limit's end to the next run
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    wait: Option<Duration>,
    /// Start no cycle once this run has spent this many US dollars
    #[arg(long, value_name = "USD", value_parser = parse_dollars)]
    budget: Option<f64>,
    /// Who reviews
    #[arg(long, value_enum, default_value = "auto", ignore_case = true)]
    review: ReviewMode,
    /// Block a card that is too big, instead of adding its parts to the backlog
    #[arg(long)]
    no_split: bool,
    /// When no card can move, wait for answers, approvals, comments and new cards
    #[arg(long)]
    stay: bool,
    /// Return as soon as the work has started
    #[arg(long, conflicts_with = "foreground")]
    detach: bool,
    /// Work in this process, so that Ctrl-C stops the work
    #[arg(long)]
    foreground: bool,
    /// Be the detached process
    #[arg(long, hide = true)]
    worker: bool,
}

pub fn parse_dollars(text: &str) -> Result<f64, Message> {
    let amount = text.trim().trim_start_matches('$').parse::<f64>().ok();
    amount
        .filter(|amount| amount.is_finite() && *amount >= 0.0)
        .ok_or_else(|| msg!("write an amount of US dollars, such as 20 or 2.50"))
}

pub fn run(args: Args) -> Result<Exit> {
    let options = Options {
        max_cycles: args.max_cycles,
        jobs: args.jobs,
        cards: [args.ids, args.cards].concat(),
        epic: args.epic,
        duration: args.duration,
        wait: args.wait,
        review: args.review,
        budget_usd: args.budget,
        no_split: args.no_split,
        stay: args.stay,
    };
    if args.worker {
        process::leave_terminal()?;
        return Ok(follow::exit_of(&engine::run(&prepare(Arc::new(open_workspace()?), options)?)?));
    }
    if args.foreground {
        return in_foreground(Arc::new(open_workspace()?), options, true);
    }
    // The worker reads the policy too, and its warnings are passed on.
    in_background(&Workspace::open_here()?, args.detach)
}

fn prepare(workspace: Arc<Workspace>, options: Options) -> Result<Engine> {
    let (engine, warnings) = Engine::prepare(workspace, options, Stop::on_signals()?)?;
    warnings.iter().for_each(print::warn);
    Ok(engine)
}

/// With `suggests`, the summary ends with what to type next.
pub fn in_foreground(workspace: Arc<Workspace>, options: Options, suggests: bool) -> Result<Exit> {
    let engine = prepare(Arc::clone(&workspace), options)?;
    let mut follower = Follower::new(&workspace)?;
    follower.suggests = suggests;
    let summary = follower.during(|| engine::run(&engine))?;
    follower.conclude(&summary)
}

/// Runs this same command line, with `--worker`, as a detached process. Follows it unless `detach`.
pub fn in_background(workspace: &Workspace, detach: bool) -> Result<Exit> {
    let mut follower = Follower::new(workspace)?;
    let path = workspace.state_dir().join("worker.log");
    if path.metadata().is_ok_and(|log| log.len() > MIB) && !workspace.loop_is_alive()? {
        files::remove(&path)?;
    }
    let log = File::options()
        .append(true)
        .create(true)
        .open(&path)
        .with_context(|| msg!("cannot open {}", path.display()))?;
    let mut said = File::open(&path)?;
    said.seek(SeekFrom::End(0))?;
    let mut pass_on = || -> Result<()> {
        let mut bytes = Vec::new();
        said.read_to_end(&mut bytes)?;
        String::from_utf8_lossy(&bytes).lines().for_each(|line| tell!("{line}"));
        Ok(())
    };

    let mut args: Vec<_> = std::env::args_os().skip(1).collect();
    args.insert(
        args.iter().position(|arg| arg == "go").map_or(args.len(), |at| at + 1),
        "--worker".into(),
    );
    let closed = Stop::on_signals()?;
    let mut worker = process::detach(&args, log)?;
    let id = worker.id();
    let has_started = || -> Result<bool> {
        let last = follower.ledger().latest("run_started", 1)?;
        Ok(last.iter().any(|entry| {
            entry.seq > follower.seen()
                && matches!(entry.event, Event::RunStarted { pid, .. } if pid == id)
        }))
    };
    while !has_started()? {
        if let Some(status) = worker.try_wait()?
            && !has_started()?
        {
            pass_on()?;
            return Ok(if status.code() == Some(Exit::Refused as i32) {
                Exit::Refused
            } else {
                Exit::Fault
            });
        }
        if closed.sleep(Duration::from_millis(10)).is_err() && worker.try_wait()?.is_none() {
            return Ok(leave_it_running());
        }
    }
    pass_on()?;
    if detach {
        for entry in follower.ledger().latest("run_started", 1)? {
            if let Event::RunStarted { bounds, .. } = entry.event {
                tell!("{}", follow::bounds_line(&bounds));
            }
        }
        out!(
            "The loop is running as process {id}. `roll loop watch` follows it, and `roll loop stop` stops it."
        )?;
        return Ok(Exit::Success);
    }

    let summary = follower
        .follow(&mut |pause| Ok(closed.sleep(pause).is_ok() && worker.try_wait()?.is_none()))?;
    if summary.is_none() && closed.is_raised() {
        return Ok(leave_it_running());
    }
    // The next command may start a loop, so this one must have let go of the lock.
    let status = worker.wait()?;
    pass_on()?;
    match summary {
        _ if status.code() == Some(Exit::Refused as i32) => Ok(Exit::Refused),
        Some(summary) => follower.conclude(&summary),
        None => anyhow::bail!(msg!(
            "the loop ended early ({status}); `roll loop go` carries on from where it was"
        )),
    }
}

fn leave_it_running() -> Exit {
    tell!("\nThe loop goes on. `roll loop watch` follows it, and `roll loop stop` stops it.");
    Exit::Success
}
