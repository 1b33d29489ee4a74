//! `roll status`.

mod ci;

use anyhow::Result;

use super::{Exit, open_workspace, print, view};
use crate::board::State;
use crate::report::Clock;
use crate::report::status::Status;
use crate::workspace::Workspace;

/// Show where things stand, and what needs you
///
/// Exits 1 when git does not back a card that the backlog calls done.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Today in one line
    Pulse,
    Ci(ci::Args),
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    if let Some(Command::Ci(ci)) = &args.command {
        return ci::run(&workspace, ci, args.json);
    }
    let (status, is_pulse) = (load(&workspace)?, args.command.is_some());
    match (args.json, is_pulse) {
        (true, _) => print::json(&status.json())?,
        (false, true) => view::listing(vec![status.pulse()])?,
        (false, false) => view::screen(status.lines())?,
    }
    Ok(Exit::fault_if(!is_pulse && status.count(State::Drift) > 0))
}

pub fn load(workspace: &Workspace) -> Result<Status> {
    let stores = view::load_stores(workspace)?;
    let status = Status::load(workspace, stores, &stores.board(), Clock::system())?;
    status.warnings.iter().for_each(print::warn);
    Ok(status)
}
