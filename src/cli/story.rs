//! `roll story`.

use anyhow::Result;

use super::backlog::Problems;
use super::idea::Details;
use super::output::Format;
use super::{Exit, open_workspace};
use crate::backlog::{self, Backlog, NewCard};
use crate::error::refuse;
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::text;

/// Add a card with an ID of your choosing, or check one
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a card as `roll idea` does, with an ID of your choosing
    New {
        /// As in US-AUTH-001 or FIX-042
        id: String,
        /// What is to be done, in a sentence
        #[arg(long, allow_hyphen_values = true)]
        title: String,
        /// More about it, for the spec
        #[arg(long, allow_hyphen_values = true)]
        note: Option<String>,
        #[command(flatten)]
        details: Details,
    },
    /// Check one card as `roll backlog lint` does. Exits 1 if it finds a problem
    Validate {
        /// The card
        id: String,
        #[command(flatten)]
        format: Format,
    },
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    match args.command {
        Command::New { id, title, note, details } => {
            let id = read_id(&id)?;
            let card = NewCard {
                description: note.unwrap_or_default(),
                id: Some(id.clone()),
                ..NewCard::new(id.kind(), title)
            };
            details.add(&workspace, card)
        }
        Command::Validate { id, format } => {
            let (root, id) = (workspace.root(), read_id(&id)?);
            let problems = backlog::validate(root, &Backlog::load(root)?, &id)?;
            format.show(&Problems { problems, root, checked: msg!("{id}") })
        }
    }
}

fn read_id(typed: &str) -> Result<CardId> {
    CardId::from_typed(typed).map_err(|error| {
        refuse(
            Message::of(&error).edit(text::one_line),
            "start it with US, FIX, REFACTOR or IDEA, and end it with a number",
        )
    })
}
