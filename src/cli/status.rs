//! `roll status`.

mod ci;

use std::mem::ManuallyDrop;

use anyhow::Result;
use serde::Serialize;

use super::output::{self, Format, View};
use super::{Exit, load_stores, open_workspace, print};
use crate::board::State;
use crate::report::status::Overview;
use crate::workspace::Workspace;

/// Show where things stand, and what needs you
///
/// Exits 1 when git does not back a card that the backlog calls done.
#[derive(clap::Args)]
#[command(mut_arg("json", output::inherited))]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Today in one line
    Pulse,
    Ci(ci::Args),
}

pub fn run(args: Args) -> Result<Exit> {
    // Closing the repository takes a while, and the command ends next.
    let workspace = ManuallyDrop::new(open_workspace()?);
    match &args.command {
        None => args.format.show(&load(&workspace)?),
        Some(Command::Pulse) => args.format.show(&Pulse(load(&workspace)?)),
        Some(Command::Ci(ci)) => ci::run(&workspace, ci, args.format),
    }
}

impl View for Overview {
    fn draw(&self) -> Result<()> {
        output::screen(self.lines())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(self.count(State::Drift) > 0)
    }
}

#[derive(Serialize)]
struct Pulse(Overview);

impl View for Pulse {
    fn draw(&self) -> Result<()> {
        output::listing(vec![self.0.pulse()])
    }
}

pub fn load(workspace: &Workspace) -> Result<Overview> {
    let stores = load_stores(workspace)?;
    let status = Overview::load(workspace, stores)?;
    status.warnings.iter().for_each(print::warn);
    Ok(status)
}
