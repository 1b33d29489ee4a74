//! `roll mission run`, and the commands that step through a run by hand.

mod catalog;
mod complete;
mod intervene;
mod position;
mod replan;
mod report;
mod status;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

pub(super) use self::position::show_position;
use crate::cli::{Exit, open_workspace};
use crate::error::refuse;
use crate::mission::route::Preference;
use crate::mission::{NewRun, Request, Run, Runs};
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
    Next(Which),
    /// Hand in the active step's artifact
    Complete(complete::Args),
    /// Hold a run where it is
    Pause(Which),
    /// Go on with a paused run
    Resume(Which),
    /// Approve the step that waits for you
    Approve(Which),
    #[command(flatten)]
    Intervene(intervene::Command),
    /// Change a run's plan, and keep the work that is still good
    Replan(replan::Args),
    /// Show a run's steps, escalations and interventions
    Explain(Which),
    /// Show a run's outcome and artifacts
    Report(report::Args),
    /// Count how often a run needed you
    Friction(Which),
    /// Show the open runs, the recent verdicts and the state of the context files
    Status {
        /// Also save it as .roll/mission-status.md
        #[arg(long)]
        write: bool,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// The run; by default the newest unfinished one
    pub id: Option<String>,
}

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(disable_help_subcommand = true)]
pub struct RunArgs {
    #[command(subcommand)]
    past: Option<Past>,
    /// What should be done, in your own words
    #[arg(required = true, value_name = "TASK")]
    words: Vec<String>,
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
enum Past {
    /// List the runs
    List,
    /// Show a run's steps, escalations and interventions
    Show(Which),
}

pub fn run(command: Command, json: bool) -> Result<Exit> {
    let on = |Which { id }, act: fn(&Runs, &Run, bool) -> Result<Exit>| {
        let runs = open()?;
        act(&runs, &find(&runs, id.as_deref())?, json)
    };
    match command {
        Command::List => catalog::list(json),
        Command::Show { key } => catalog::show(&key, json),
        Command::Validate { key } => catalog::validate(key.as_deref(), json),
        Command::Run(RunArgs { past: Some(Past::List), .. }) => status::list(&open()?, json),
        Command::Run(RunArgs { past: Some(Past::Show(which)), .. }) | Command::Explain(which) => {
            on(which, report::explain)
        }
        Command::Run(RunArgs { past: None, words, mission, pack, manifest, no_split }) => {
            let (runs, task) = (open()?, words.join(" "));
            let wish = mission
                .as_deref()
                .map(Preference::Mission)
                .or(pack.as_deref().map(Preference::Pack));
            let new =
                super::routing::choose(&runs, &task, wish.unwrap_or(Preference::Ladder), no_split)?;
            start(&runs, NewRun { manifest, ..new }, json)
        }
        Command::Next(which) | Command::Resume(which) => on(which, go_on),
        Command::Complete(args) => complete::run(&open()?, args, json),
        Command::Pause(which) => on(which, |runs, run, json| {
            show_position(runs, &runs.ask(&run.id, Request::Pause)?, json)
        }),
        Command::Approve(which) => on(which, approve),
        Command::Intervene(command) => intervene::run(&open()?, command, json),
        Command::Replan(args) => replan::run(&open()?, args, json),
        Command::Report(args) => report::run(&open()?, args, json),
        Command::Friction(which) => on(which, report::friction),
        Command::Status { write } => status::run(&open()?, write, json),
    }
}

pub(super) fn open() -> Result<Runs> {
    Runs::open(&Arc::new(open_workspace()?))
}

/// The run that the owner means, brought up to date.
pub(super) fn find(runs: &Runs, id: Option<&str>) -> Result<Run> {
    runs.settle(&runs.find(id)?.id)
}

/// The same, for a command that changes it.
fn find_own(runs: &Runs, id: Option<&str>) -> Result<Run> {
    let run = find(runs, id)?;
    check_own(&run).map(|()| run)
}

pub(super) fn check_own(run: &Run) -> Result<()> {
    run.kept_by.as_ref().map_or(Ok(()), |keeper| {
        let message = format!("the run {} belongs to `roll {keeper}`", run.id);
        Err(refuse(message, format!("see `roll {keeper} status`")))
    })
}

/// Makes the run, and begins its first step by hand.
pub(super) fn start(runs: &Runs, new: NewRun, json: bool) -> Result<Exit> {
    let run = runs.start(new)?;
    let (id, key, steps) = (&run.id, &run.mission.key, text::count(run.steps.len(), "step"));
    if !json {
        out!("Started the run {id}: {key}, {steps}.")?;
        out!("`roll mission go` runs it unattended. By hand, it begins here.\n")?;
    }
    let now = runs.advance(id)?;
    // A program is given the whole of a composite task, whose steps name the runs of its parts.
    show_position(runs, &if json { runs.load(id)? } else { now }, json)
}

fn go_on(runs: &Runs, run: &Run, json: bool) -> Result<Exit> {
    check_own(run)?;
    if run.is_paused && !run.state().is_finished() {
        runs.ask(&run.id, Request::Resume)?;
    }
    show_position(runs, &runs.advance(&run.id)?, json)
}

pub(super) fn approve(runs: &Runs, run: &Run, json: bool) -> Result<Exit> {
    check_own(run)?;
    let approved = runs.approve(&run.id)?;
    if let Some(step) = run.awaiting().filter(|_| !json) {
        let sha256 = approved.step(&step.id)?.approval.as_deref().unwrap_or("?");
        out!("Approved {}, as it stands now (SHA-256 {sha256:.12}).\n", step.id)?;
    }
    show_position(runs, &runs.advance(&run.id)?, json)
}
