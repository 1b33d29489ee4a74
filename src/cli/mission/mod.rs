//! `roll mission`.

mod host;
mod kinds;
mod routing;
mod runs;
mod unattended;

use anyhow::Result;

use super::Exit;

/// Run work that is larger than a card, as a chain of roles
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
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

pub fn run(Args { command, json }: Args) -> Result<Exit> {
    match command {
        Command::Routing(command) => routing::run(command, json),
        Command::Runs(command) => runs::run(command, json),
        Command::Unattended(command) => unattended::run(command, json),
        Command::Kinds(command) => kinds::run(command, json),
        Command::Host(command) => host::run(command, json),
    }
}
