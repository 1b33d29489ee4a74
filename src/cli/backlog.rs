//! `roll backlog`.

use anyhow::Result;
use serde_json::json;

use super::{Exit, open_workspace, print};
use crate::board::Stores;

/// List the cards
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    json: bool,
}

pub fn run(_: Args) -> Result<Exit> {
    let stores = Stores::load(&open_workspace()?)?;
    let board = stores.board();
    let cards = board.cards().iter().map(|card| json!({ "id": card.row.id, "title": card.row.title, "state": card.state, "depends_on": card.row.depends_on }));
    print::json(&json!({ "cards": cards.collect::<Vec<_>>() }))?;
    Ok(Exit::Success)
}
