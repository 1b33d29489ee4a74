//! `roll north`.

use anyhow::Result;

use super::{Exit, open_workspace, print, view};
use crate::report::Clock;
use crate::report::north::Window;

/// Show 14 days of autonomy, delivery rate, fix tax and attribution errors
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    let stores = view::load_stores(&workspace)?;
    let window = Window::load(&workspace, stores, &stores.board(), &Clock::system())?;
    let window = window.with_ages(&workspace, stores);
    window.warnings.iter().for_each(print::warn);
    let north = window.north();
    if args.json { print::json(&north) } else { view::screen(north.lines()) }?;
    Ok(Exit::Success)
}
