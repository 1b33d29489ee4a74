//! `roll supervisor`.

use anyhow::Result;

use super::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    anyhow::bail!("`roll supervisor` is not built yet")
}
