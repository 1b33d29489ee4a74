//! `roll mission go`, `dispatch` and `cards`.

mod cards;
mod dispatch;
mod go;

use anyhow::Result;

use crate::cli::{Exit, attest, print};
use crate::error::{Refusal, describe};
use crate::mission::{Run, Runs, page};

#[derive(clap::Subcommand)]
pub enum Command {
    Go(go::Args),
    Dispatch(dispatch::Args),
    Cards(cards::Args),
}

pub fn run(command: Command, json: bool) -> Result<Exit> {
    let runs = &super::runs::open()?;
    match command {
        Command::Go(args) => go::run(runs, args, json),
        Command::Dispatch(args) => dispatch::run(runs, &args, json),
        Command::Cards(args) => cards::run(runs, &args, json),
    }
}

/// The run that is named or, with none, the whole of the newest one and not just a part.
fn find_whole(runs: &Runs, typed: Option<&str>) -> Result<Run> {
    let mut run = runs.find(typed)?;
    while let Some(parent) = run.parent.as_ref().filter(|_| typed.is_none()) {
        run = runs.load(parent)?;
    }
    Ok(run)
}

/// Draws the run's page, opens it if anything can, and returns its path.
pub(super) fn open_page(runs: &Runs, run: &Run) -> Result<std::path::PathBuf> {
    let path = page::draw(runs, run)?;
    match attest::open(&path) {
        Err(error) if error.is::<Refusal>() => print::warn(describe(&error)),
        opened => opened?,
    }
    Ok(path)
}
