//! `roll release`.

use std::sync::Arc;

use anyhow::Result;

use super::output::{Format, View};
use super::{Exit, demo, findings, open_workspace, print};
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::project::finding::HealthFinding;
use crate::release::procedure::{
    self, Owner, ReleaseOutcome, ReleaseReport, ReleaseRequest, Verified,
};
use crate::release::{Bump, Name, Plan, Wish};
use crate::{lang, text};

/// Release the cards merged since the last tag: version, notes, landing and tag
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Show the release and run its gate, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do it without asking
    #[arg(long, short)]
    yes: bool,
    /// Take this step, whatever the cards call for
    #[arg(long, value_enum, conflicts_with = "to")]
    bump: Option<Bump>,
    /// Release exactly this version
    #[arg(long, value_name = "VERSION", value_parser = version)]
    to: Option<Name>,
    #[command(flatten)]
    shared: CommonArgs,
    /// Run the demo, as `roll demo` does
    #[arg(long, conflicts_with_all = ["dry_run", "bump", "to", "superseded", "json"])]
    showcase: bool,
}

#[derive(clap::Args)]
struct CommonArgs {
    /// Cards whose work later work replaced; their checks run where they landed
    #[arg(long, value_name = "IDS", value_delimiter = ',', value_parser = CardId::from_typed)]
    superseded: Vec<CardId>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check a release's tag, version and notes, and run its cards' checks on it
    Verify {
        /// Its version or its tag
        #[arg(value_parser = version)]
        version: Name,
        /// It need not be the newest release
        #[arg(long)]
        no_latest: bool,
        #[command(flatten)]
        shared: CommonArgs,
    },
    /// Run the demo, as `roll demo` does
    Showcase(demo::Args),
}

fn version(typed: &str) -> Result<Name, Message> {
    Name::parse(typed.trim()).ok_or_else(|| msg!("write a version as in 1.4.0 or v2.0.0-rc.1"))
}

pub fn run(args: Args) -> Result<Exit> {
    match args.command {
        Some(Command::Showcase(args)) => demo::run(args),
        None if args.showcase => demo::run(demo::Args::default()),
        Some(Command::Verify { version, no_latest, shared: CommonArgs { superseded, format } }) => {
            let (workspace, owner) = (Arc::new(open_workspace()?), Terminal { format, yes: false });
            format.show(&procedure::verify(workspace, &version, !no_latest, &superseded, &owner)?)
        }
        None => {
            let CommonArgs { superseded, format } = args.shared;
            let wish = args.to.map(Wish::Exactly).or(args.bump.map(Wish::Bump));
            let request = ReleaseRequest {
                wish: wish.unwrap_or(Wish::Next),
                dry_run: args.dry_run,
                superseded,
            };
            let owner = Terminal { format, yes: args.yes };
            let report = procedure::release(Arc::new(open_workspace()?), &request, &owner)?;
            let exit = format.show(&report)?;
            report.failure.map_or(Ok(exit), Err)
        }
    }
}

/// The owner, at a terminal.
struct Terminal {
    format: Format,
    yes: bool,
}

impl Owner for Terminal {
    fn warn(&self, warning: &Message) {
        print::warn(warning);
    }

    fn tell(&self, news: &Message) {
        tell!("{}", lang::say(news));
    }

    fn see_plan(&self, plan: &Plan, name: &Name, files: &[String]) -> Result<()> {
        if self.format.is_json() {
            return Ok(());
        }
        match &plan.last {
            Some(last) => out!("{name} follows {last}.\n")?,
            None => out!("{name} is the first release.\n")?,
        }
        if !plan.cards.is_empty() {
            out!("{}", plan.list(|heading| format!("{}\n", lang::say(heading)), str::to_owned))?;
        }
        let (commit, files) = (plan.commit.short(), text::one_line(&files.join(", ")));
        if plan.has_landed {
            out!("It has landed as {commit}, and only its tag is left to do.\n")?;
        } else if !files.is_empty() {
            out!("It changes {files}.\n")?;
        }
        Ok(())
    }

    fn see_gate(&self, gate: &[HealthFinding]) -> Result<()> {
        if self.format.is_json() { Ok(()) } else { findings::show(gate) }
    }

    fn agrees_to(&self, name: &Name) -> Result<bool> {
        Ok(self.yes || print::confirm(msg!("Release {name}, if it passes the gate?"))?)
    }
}

impl View for ReleaseReport {
    fn draw(&self) -> Result<()> {
        let commit = self.commit.as_ref().map_or("?", |commit| commit.short());
        let reason = lang::say(self.reason.clone().unwrap_or_default());
        match (self.outcome, &self.tag, &self.previous) {
            // The error is printed as any other is.
            (ReleaseOutcome::Failed, ..) => {}
            (ReleaseOutcome::Planned, Some(name), _) => {
                out!("\nNothing was changed. `roll release` releases {name}.")?
            }
            (ReleaseOutcome::Refused, Some(name), _) => {
                out!("\n{name} does not pass the gate, and was not released.")?
            }
            (ReleaseOutcome::Refused, None, _) => {
                out!("\nNothing can be released while a card is in drift.")?
            }
            (ReleaseOutcome::Waiting, Some(name), _) => {
                out!("{name} waits, because {reason}. `roll release` goes on from here.")?
            }
            (ReleaseOutcome::Released, Some(name), _) => out!("Released {name} at {commit}.")?,
            (_, _, Some(last)) => {
                out!("There is nothing to release: no card has merged since {last}.")?
            }
            (_, _, None) => out!("There is nothing to release: no card has merged yet.")?,
        }
        Ok(())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(matches!(self.outcome, ReleaseOutcome::Refused | ReleaseOutcome::Waiting))
    }
}

impl View for Verified {
    fn draw(&self) -> Result<()> {
        findings::show(&self.checks)
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(!self.ok)
    }
}
