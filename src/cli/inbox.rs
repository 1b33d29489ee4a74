//! `roll inbox`.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::output::{self, Format, View};
use super::{Exit, open_workspace};
use crate::board::Stores;
use crate::ids::CardId;
use crate::project::inbox;
use crate::report::needs::{self, Need};
use crate::report::{cycles, warnings};
use crate::workspace::Workspace;

/// List what needs you: questions, approvals and warnings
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
    /// Turn a warning into a card
    Card(WarningName),
    /// Take a warning off the list
    Dismiss(WarningName),
}

#[derive(clap::Args)]
struct WarningName {
    /// A warning's name, or a card for all of its warnings
    #[arg(value_name = "WARNING")]
    name: String,
}

#[derive(Serialize)]
struct Inbox {
    needs: Vec<Need>,
}

#[derive(Serialize)]
struct DealtWith {
    warnings: Vec<Closed>,
}

#[derive(Serialize)]
struct Closed {
    name: String,
    /// The card that was made of it.
    id: Option<CardId>,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    let stores = Stores::load(&workspace)?;
    let Some(command) = &args.command else {
        let open = cycles::of(&stores, stores.ledger.past(Timestamp::MAX)?);
        let needs = needs::find(&workspace, &stores, &stores.board(), &open)?;
        return args.format.show(&Inbox { needs });
    };
    args.format.show(&deal_with(&workspace, &stores, command)?)
}

fn deal_with(workspace: &Workspace, stores: &Stores, command: &Command) -> Result<DealtWith> {
    let (Command::Card(chosen) | Command::Dismiss(chosen)) = command;
    let open = warnings::load(stores, &stores.board())?;
    let mut closed = Vec::new();
    for warning in inbox::find(&open, &chosen.name)? {
        let id = match command {
            Command::Card(_) => Some(inbox::make_card(workspace, stores, warning)?),
            Command::Dismiss(_) => inbox::dismiss(&stores.ledger, warning).map(|()| None)?,
        };
        closed.push(Closed { name: warning.name.clone(), id });
    }
    Ok(DealtWith { warnings: closed })
}

impl View for Inbox {
    fn draw(&self) -> Result<()> {
        if self.needs.is_empty() {
            out!("Nothing needs you.")?;
        }
        output::listing(self.needs.iter().flat_map(Need::whole_lines).collect())
    }
}

impl View for DealtWith {
    fn draw(&self) -> Result<()> {
        for Closed { name, id } in &self.warnings {
            match id {
                Some(id) => out!("{name} is now the card {id}, which `roll loop go` builds.")?,
                None => out!("Dismissed {name}.")?,
            }
        }
        Ok(())
    }
}
