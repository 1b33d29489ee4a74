//! `roll next`.

use std::env;

use anyhow::Result;
use console::style;

use super::{Exit, print};
use crate::lang::{self, t};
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
        let columns = console::measure_text_width(&t!("State:"))
            .max(console::measure_text_width(&t!("Next:")));
        let label = |label: String| style(lang::pad(&label, columns)).dim();
        out!("{} {}", label(t!("State:")), lang::say(advice.state).replace('_', " "))?;
        out!("{} {}", label(t!("Next:")), style(lang::say(&advice.command)).bold())?;
        out!("{} {}", label(t!("Why:")), print::said(&advice.why))?;
    }
    Ok(Exit::Success)
}
