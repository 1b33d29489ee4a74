//! `roll design`.

use anyhow::Result;

use super::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    anyhow::bail!("`roll design` is not built yet")
}
