//! `roll attest`.

mod audit;
mod cards;
mod show;
mod verify;

pub use audit::audit;
pub use show::open;
pub use verify::recheck;

use anyhow::Result;

use super::{Exit, open_workspace};

/// Draw a card's review page from its evidence in git, or an index of all cards
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    /// The card [default: all of them, with an index]
    id: Option<String>,
    /// Open the page with BROWSER, or else with the desktop's own opener
    #[arg(long)]
    open: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    Audit(audit::Args),
    Verify(verify::Args),
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    match args.command {
        Some(Command::Audit(args)) => return audit::run(&workspace, args),
        Some(Command::Verify(args)) => return verify::run(workspace, args),
        None => {}
    }
    let page = match &args.id {
        Some(typed) => show::card(&workspace, typed, args.json)?,
        None => Some(show::index(&workspace, args.json)?),
    };
    if let Some(page) = page.as_ref().filter(|_| args.open) {
        show::open(page)?;
    }
    Ok(Exit::fault_if(page.is_none()))
}
