//! The commands with which the owner steps into a run.

use anyhow::Result;

use super::position::Position;
use crate::cli::mission::args::{StepSelector, sentence};
use crate::cli::output::Format;
use crate::cli::{Exit, print};
use crate::lang::{Message, msg};
use crate::mission::{Run, RunRequest, Runs};
use crate::role::artifact::slug;

#[derive(clap::Subcommand)]
pub enum Command {
    /// End the active step short of complete, which blocks the steps after it
    Fail {
        /// How the step ended
        #[arg(value_parser = ["partial", "failed"])]
        how: String,
        /// Why, in a sentence
        #[arg(required = true)]
        reason: Vec<String>,
        #[command(flatten)]
        target: StepSelector,
    },
    /// Make a failed, partial or blocked step pending again
    Retry(StepArgs),
    /// Block a pending or active step
    Block {
        #[command(flatten)]
        step: StepArgs,
        /// Why, in a sentence
        #[arg(required = true)]
        reason: Vec<String>,
    },
    /// Do a step again, and all that was built on it
    Reopen {
        #[command(flatten)]
        step: StepArgs,
        /// Why, in a sentence
        #[arg(required = true)]
        reason: Vec<String>,
    },
    /// Give an unfinished step to another role
    Reroute {
        #[command(flatten)]
        step: StepArgs,
        /// The role that takes the step
        role: String,
        /// Why, in a sentence
        #[arg(required = true)]
        reason: Vec<String>,
    },
    /// Send trouble from one role to another, whose last completed step is reopened
    Escalate {
        /// The role that found the trouble
        from: String,
        /// The role that is to put it right
        to: String,
        /// What went wrong
        trigger: String,
        /// What is to be done about it
        #[arg(required = true)]
        action: Vec<String>,
        /// The run; by default the newest unfinished one
        #[arg(long, value_name = "ID")]
        run: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct StepArgs {
    /// The step's number, from 0, or its id
    step: String,
    /// The run; by default the newest unfinished one
    #[arg(long, value_name = "ID")]
    run: Option<String>,
}

pub fn run(runs: &Runs, command: Command, format: Format) -> Result<Exit> {
    let id = match &command {
        Command::Fail { target: StepSelector { run, .. }, .. } | Command::Escalate { run, .. } => {
            run
        }
        Command::Retry(step)
        | Command::Block { step, .. }
        | Command::Reopen { step, .. }
        | Command::Reroute { step, .. } => &step.run,
    };
    let before = runs.find(id.as_deref())?;
    let run = runs.ask(&before.id, request(runs, &before, command)?)?;
    for (_, it) in &run.escalations[before.escalations.len()..] {
        let to = &it.to;
        if it.reopened.is_empty() {
            print::warn(msg!("`{to}` has no completed step in this run, so this is only recorded"));
        }
    }
    for step in run.steps.iter().filter(|step| step.delivers) {
        let is_rerouted = before.step(&step.id).is_ok_and(|old| old.role != step.role);
        if is_rerouted && !runs.catalog.roles.load(&step.role)?.contract.delivers() {
            let (id, role) = (&step.id, &step.role);
            print::warn(msg!("`{id}` has to deliver a change, and `{role}` may make none"));
        }
    }
    // The owner asked for it, so a run that this ends is no fault of the command's.
    format.show(&Position::of(runs, &run)?).map(|_| Exit::Success)
}

fn request(runs: &Runs, run: &Run, command: Command) -> Result<RunRequest> {
    let find = |StepArgs { step, .. }| run.find_step(&step).map(|step| step.id.clone());
    Ok(match command {
        Command::Fail { how, reason, target } => RunRequest::GiveUp {
            step: target.find(run)?.id.clone(),
            partial: how == "partial",
            reason: Message::verbatim(sentence(&reason)?),
        },
        Command::Retry(step) => RunRequest::Retry(find(step)?),
        Command::Block { step, reason } => {
            RunRequest::Block { step: find(step)?, reason: Message::verbatim(sentence(&reason)?) }
        }
        Command::Reopen { step, reason } => {
            RunRequest::Reopen { step: find(step)?, reason: Message::verbatim(sentence(&reason)?) }
        }
        Command::Reroute { step, role, reason } => RunRequest::Reroute {
            step: find(step)?,
            role: runs.catalog.roles.load(&role)?.name,
            reason: Message::verbatim(sentence(&reason)?),
        },
        Command::Escalate { from, to, trigger, action, run: _ } => {
            if !run.steps.iter().any(|step| step.answers_to(&from)) {
                print::warn(msg!("`{from}` has no step in this run"));
            }
            let name = |typed: String| match run.named(&typed).count() {
                0 => slug(&typed),
                _ => typed,
            };
            RunRequest::Escalate {
                from: name(from),
                to: name(to),
                trigger,
                action: sentence(&action)?,
            }
        }
    })
}
