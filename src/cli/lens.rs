//! `roll lens`.

use anyhow::Result;

use super::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    anyhow::bail!("`roll lens` is not built yet")
}
