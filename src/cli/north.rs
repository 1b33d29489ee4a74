//! `roll north`.

use anyhow::Result;

use super::output::{self, Format, View};
use super::{Exit, load_stores, open_workspace, print};
use crate::report::Clock;
use crate::report::north::{North, Window};

/// Show 14 days of autonomy, delivery rate, fix tax and attribution errors
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    let stores = load_stores(&workspace)?;
    let window = Window::load(&workspace, stores, &stores.board(), &Clock::system())?;
    let window = window.with_ages(&workspace, stores);
    window.warnings.iter().for_each(print::warn);
    args.format.show(&window.north())
}

impl View for North {
    fn draw(&self) -> Result<()> {
        output::screen(self.lines())
    }
}
