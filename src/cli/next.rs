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
        let theirs = advice.owners_words.as_deref();
        let why =
            match theirs.and_then(|it| advice.why.strip_suffix(it)?.strip_suffix(": ")).zip(theirs)
            {
                Some((ours, theirs)) => lang::colon(&print::said(ours), theirs),
                None => print::said(&advice.why),
            };
        out!("{} {why}", label(t!("Why:")))?;
    }
    Ok(Exit::Success)
}
