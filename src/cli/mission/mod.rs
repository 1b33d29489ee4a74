//! `roll mission`.

pub(super) mod args;
mod host;
mod kinds;
mod routing;
mod runs;
mod unattended;

use anyhow::Result;

use super::Exit;
use super::output::{self, Format};

/// Run work that is larger than a card, as a chain of roles
#[derive(clap::Args)]
#[command(mut_arg("json", output::inherited))]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Routing(routing::Command),
    #[command(flatten)]
    Runs(runs::Command),
    #[command(flatten)]
    Unattended(unattended::Command),
    #[command(flatten)]
    Kinds(kinds::Command),
    #[command(flatten)]
    Host(host::Command),
}

pub fn run(Args { command, format }: Args) -> Result<Exit> {
    match command {
        Command::Routing(command) => routing::run(command, format),
        Command::Runs(command) => runs::run(command, format),
        Command::Unattended(command) => unattended::run(command, format),
        Command::Kinds(command) => kinds::run(command, format),
        Command::Host(command) => host::run(command, format),
    }
}
