//! `roll loop`.

mod control;
pub mod follow;
pub mod go;
mod plan;
mod reading;
mod tidy;
pub mod watch;

use anyhow::Result;

use super::{Exit, open_workspace};

/// Work through the backlog, and see or steer that work
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Go(go::Args),
    /// Let the cards in hand finish, and start no more
    Pause,
    /// Lift a pause
    Resume,
    /// Stop now. Work is kept, and the next run goes on with it
    Stop,
    /// End a card's cycle now, keeping its work
    Cancel {
        /// The card
        id: String,
    },
    /// Let a card that changes a protected path, or is tagged manual-merge, land
    Approve {
        /// The card
        id: String,
    },
    Plan(plan::Args),
    #[command(flatten)]
    Reading(reading::Command),
    /// Give the cards that ran out of attempts a new start
    PardonSkipList {
        /// Only list them
        #[arg(long)]
        dry_run: bool,
    },
    /// Free the disk space of slots, caches and old logs. No work is removed
    Gc,
    /// Set a damaged ledger aside and start a new one. What is Done stays Done
    Reset {
        /// Do not ask, even if the ledger is sound
        #[arg(long)]
        yes: bool,
    },
}

pub fn run(args: Args) -> Result<Exit> {
    match args.command {
        Command::Go(args) => go::run(args),
        Command::Pause => control::pause(),
        Command::Resume => control::resume(&open_workspace()?),
        Command::Stop => control::stop(),
        Command::Cancel { id } => control::cancel(&open_workspace()?.into(), &id),
        Command::Approve { id } => control::approve(&open_workspace()?, &id),
        Command::Plan(args) => plan::run(args),
        Command::Reading(command) => reading::run(command),
        Command::PardonSkipList { dry_run } => control::pardon(&open_workspace()?, dry_run),
        Command::Gc => tidy::gc(open_workspace()?),
        Command::Reset { yes } => tidy::reset(&open_workspace()?, yes),
    }
}
