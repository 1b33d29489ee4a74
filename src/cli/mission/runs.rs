//! `roll mission run`, and the commands that step through a run by hand.

mod catalog;
mod complete;
mod intervene;
mod position;
mod replan;
mod report;
mod status;

use std::path::PathBuf;

use anyhow::Result;

use self::position::Position;
use super::args::{RunSelector, open_runs};
use super::routing;
use crate::cli::Exit;
use crate::cli::output::Format;
use crate::lang::t;
use crate::mission::route::Preference;
use crate::mission::{NewRun, Run, RunRequest, Runs};
use crate::text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the missions
    List,
    /// Show a mission's steps, escalations and limits
    Show {
        /// The mission
        key: String,
    },
    /// Check a mission's file, or all of them
    Validate {
        /// The mission
        key: Option<String>,
    },
    /// Start a run, and show its first step
    Run(RunArgs),
    /// Begin the next step, or show the active one
    Next(RunSelector),
    /// Hand in the active step's artifact
    Complete(complete::Args),
    /// Hold a run where it is
    Pause(RunSelector),
    /// Go on with a paused run
    Resume(RunSelector),
    /// Approve the step that waits for you
    Approve(RunSelector),
    #[command(flatten)]
    Intervene(intervene::Command),
    /// Change a run's plan, and keep the work that is still good
    Replan(replan::Args),
    /// Show a run's steps, escalations and interventions
    Explain(RunSelector),
    /// Show a run's outcome and artifacts
    Report(report::Args),
    /// Count how often a run needed you
    Friction(RunSelector),
    /// Show what needs you, the open runs, the recent verdicts and the context files
    Status {
        /// Also save it as .roll/mission-status.md
        #[arg(long)]
        write: bool,
    },
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(disable_help_subcommand = true)]
pub struct RunArgs {
    #[command(subcommand)]
    past: Option<HistoryCommand>,
    /// What should be done, in your own words
    #[arg(required_unless_present = "packet", value_name = "TASK")]
    words: Vec<String>,
    /// Take the task from a packet or a card, with the corrections of the last verdict on it
    #[arg(long, value_name = "FILE|CARD", conflicts_with = "words")]
    packet: Option<PathBuf>,
    /// Run this mission, instead of routing the task
    #[arg(long, value_name = "KEY", conflicts_with = "pack")]
    mission: Option<String>,
    /// Run this pack's roles, one after another
    #[arg(long, value_name = "KEY")]
    pack: Option<String>,
    /// The manifest or request, for a mission that takes one
    #[arg(long, value_name = "FILE")]
    manifest: Option<PathBuf>,
    /// Take the task as one, even if it asks for several kinds of work
    #[arg(long)]
    no_split: bool,
}

#[derive(clap::Subcommand)]
enum HistoryCommand {
    /// List the runs
    List,
    /// The same as `roll mission explain`
    Show(RunSelector),
}

pub fn run(command: Command, format: Format) -> Result<Exit> {
    let on = |RunSelector { id }, act: fn(&Runs, &Run, Format) -> Result<Exit>| {
        let runs = open_runs()?;
        act(&runs, &runs.find(id.as_deref())?, format)
    };
    match command {
        Command::List => catalog::list(format),
        Command::Show { key } => catalog::show(&key, format),
        Command::Validate { key } => catalog::validate(key.as_deref(), format),
        Command::Run(RunArgs { past: Some(HistoryCommand::List), .. }) => {
            status::list(&open_runs()?, format)
        }
        Command::Run(RunArgs { past: Some(HistoryCommand::Show(which)), .. })
        | Command::Explain(which) => on(which, report::explain),
        Command::Run(args) => route_and_start(&open_runs()?, args, format),
        Command::Next(which) | Command::Resume(which) => {
            on(which, |runs, run, format| format.show(&Position::of(runs, &runs.resume(run)?)?))
        }
        Command::Complete(args) => complete::run(&open_runs()?, args, format),
        Command::Pause(which) => on(which, |runs, run, format| {
            format.show(&Position::of(runs, &runs.ask(&run.id, RunRequest::Pause)?)?)
        }),
        Command::Approve(which) => on(which, approve),
        Command::Intervene(command) => intervene::run(&open_runs()?, command, format),
        Command::Replan(args) => replan::run(&open_runs()?, args, format),
        Command::Report(args) => report::run(&open_runs()?, args, format),
        Command::Friction(which) => on(which, report::friction),
        Command::Status { write } => status::run(&open_runs()?, write, format),
    }
}

fn route_and_start(runs: &Runs, args: RunArgs, format: Format) -> Result<Exit> {
    let preference = match (&args.mission, &args.pack) {
        (Some(mission), _) => Preference::Mission(mission),
        (None, Some(pack)) => Preference::Pack(pack),
        (None, None) => Preference::Ladder,
    };
    let task = args.words.join(" ");
    let new = routing::choose(&task, args.packet.as_deref(), preference, !args.no_split)?;
    start(runs, NewRun { manifest: args.manifest, ..new }, format)
}

/// Makes the run, and begins its first step by hand.
pub(super) fn start(runs: &Runs, new: NewRun, format: Format) -> Result<Exit> {
    let run = runs.start(new)?;
    let (id, key, steps) = (&run.id, &run.mission.key, text::count(run.steps.len(), "step"));
    let news = vec![
        t!("Started the run {id}: {key}, {steps}."),
        t!("`roll mission go` runs it unattended. By hand, it begins here."),
    ];
    let at_hand = runs.advance(id)?;
    // A program is given the whole of a composite task, whose steps name the runs of its parts.
    let shown = if format.is_json() { runs.load(id)? } else { at_hand };
    format.show(&Position::of(runs, &shown)?.after(news))
}

pub(super) fn approve(runs: &Runs, run: &Run, format: Format) -> Result<Exit> {
    let approved = runs.approve(&run.id)?;
    let mut news = Vec::new();
    if let Some(step) = run.awaiting() {
        let sha256 = approved.step(&step.id)?.approval.as_deref().unwrap_or("?");
        news.push(t!("Approved {}, as it stands now (SHA-256 {sha256:.12}).", step.id));
    }
    format.show(&Position::of(runs, &runs.advance(&run.id)?)?.after(news))
}
