//! `roll next`.

use std::env;

use anyhow::Result;
use console::style;

use super::{Exit, print};
use crate::project::next;
use crate::workspace::find_home;

/// Name the one command to run now, and why
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let advice = next::advise(&env::current_dir()?, &find_home()?)?;
    if args.json {
        print::json(&advice)?;
    } else {
        out!("{} {}", style("State:").dim(), advice.state.replace('_', " "))?;
        out!("{}  {}", style("Next:").dim(), style(&advice.command).bold())?;
        out!("{}   {}", style("Why:").dim(), print::near(&advice.why))?;
    }
    Ok(Exit::Success)
}
