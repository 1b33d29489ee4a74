//! `roll loop plan`.

use anyhow::Result;
use serde_json::json;

use crate::board::Stores;
use crate::cli::{Exit, open_workspace, print};
use crate::forge::Forge;
use crate::text;

/// List the cards that could start now, in the order of picking
///
/// With a remote it fetches first, and leaves out the cards that other clones have claimed.
#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    Forge::refresh(&workspace)?;
    let stores = Stores::load(&workspace)?;
    let board = stores.board();
    if args.json {
        let cards = board.ready().map(|card| {
            let claim = stores.facts.claims.get(&card.row.id);
            json!({ "id": card.row.id, "title": card.row.title, "attempts": card.attempts, "spend_usd": claim.and_then(|claim| claim.spend()) })
        });
        return print::json(&json!({ "cards": cards.collect::<Vec<_>>() })).map(|()| Exit::Success);
    }
    let width = board.ready().map(|card| card.row.id.as_str().len()).max();
    match width {
        Some(width) => board.ready().try_for_each(|card| {
            out!("{:width$}  {}", card.row.id, text::one_line(&card.row.title))
        })?,
        None => tell!("No card is ready."),
    }
    Ok(Exit::Success)
}
