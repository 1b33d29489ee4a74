//! `roll mission`: runs.

use anyhow::Result;

use crate::cli::Exit;

#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command, _json: bool) -> Result<Exit> {
    match command {}
}
