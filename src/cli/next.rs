//! `roll next`.

use anyhow::Result;

use super::Exit;

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<Exit> {
    anyhow::bail!("`roll next` is not built yet")
}
