//! `roll story`.

use anyhow::Result;

use super::backlog::report_problems;
use super::idea::Details;
use super::{Exit, open_workspace};
use crate::backlog::{self, Backlog, NewCard};
use crate::error::refuse;
use crate::ids::CardId;
use crate::text;

/// Add a card with an ID of your choosing, or check one
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Add a card's row and its spec
    New {
        /// As in US-AUTH-001 or FIX-042
        id: String,
        /// What is to be done, in a sentence
        #[arg(long, allow_hyphen_values = true)]
        title: String,
        /// More about it, for the spec
        #[arg(long, allow_hyphen_values = true)]
        note: Option<String>,
        /// Your estimate, in minutes
        #[arg(long, value_name = "MINUTES")]
        est_min: Option<u32>,
        /// How much could go wrong
        #[arg(long, value_name = "TIER", value_parser = ["low", "high"], ignore_case = true)]
        risk_tier: Option<String>,
        /// The TypeScript Roll's flag. There is no index to skip.
        #[arg(long, hide = true)]
        no_index: bool,
        #[command(flatten)]
        details: Details,
    },
    /// Check a card's row and its spec. Exits 1 if it finds a problem
    Validate {
        /// The card
        id: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    match args.command {
        Command::New { id, title, note, est_min, risk_tier, no_index: _, details } => {
            let id = read_id(&id)?;
            let card = NewCard {
                description: note.unwrap_or_default(),
                est_min,
                risk_tier: risk_tier.map(|tier| tier.to_lowercase()),
                id: Some(id.clone()),
                ..NewCard::new(id.kind(), title)
            };
            details.add(&workspace, card)
        }
        Command::Validate { id, json } => {
            let (root, id) = (workspace.root(), read_id(&id)?);
            let problems = backlog::validate(root, &Backlog::load(root)?, &id)?;
            report_problems(root, &problems, id.as_str(), json)
        }
    }
}

fn read_id(typed: &str) -> Result<CardId> {
    CardId::from_typed(typed).map_err(|error| {
        refuse(
            text::one_line(&error.to_string()),
            "start it with US, FIX, REFACTOR or IDEA, and end it with a number",
        )
    })
}
