//! `roll mission go`, `dispatch`, `cards` and `accept-risk`.

mod dispatch;
mod findings;
mod go;

use anyhow::Result;

use super::args::open_runs;
use crate::cli::Exit;
use crate::cli::output::Format;

#[derive(clap::Subcommand)]
pub enum Command {
    Go(go::Args),
    Dispatch(dispatch::Args),
    Cards(findings::CardsArgs),
    AcceptRisk(findings::AcceptRiskArgs),
}

pub fn run(command: Command, format: Format) -> Result<Exit> {
    let runs = &open_runs()?;
    match command {
        Command::Go(args) => go::run(runs, args, format),
        Command::Dispatch(args) => dispatch::run(runs, &args, format),
        Command::Cards(args) => findings::cards(runs, &args, format),
        Command::AcceptRisk(args) => findings::accept_risk(runs, &args, format),
    }
}
