//! `roll next`.

use std::env;

use anyhow::Result;
use console::style;

use super::output::{Format, View};
use super::{Exit, print};
use crate::lang::{self, t};
use crate::project::next::{self, Advice};
use crate::workspace::find_home;

/// Name the one command to run now, and why
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    args.format.show(&next::advise(&env::current_dir()?, &find_home()?)?)
}

impl View for Advice {
    fn draw(&self) -> Result<()> {
        let columns = console::measure_text_width(&t!("State:"))
            .max(console::measure_text_width(&t!("Next:")));
        let label = |label: String| style(lang::pad(&label, columns)).dim();
        let why = print::said(&self.why);
        out!("{} {}", label(t!("State:")), lang::say(self.state).replace('_', " "))?;
        out!("{} {}", label(t!("Next:")), style(lang::say(&self.command)).bold())?;
        Ok(out!("{}", print::hanging(&format!("{} ", label(t!("Why:"))), &why))?)
    }
}
