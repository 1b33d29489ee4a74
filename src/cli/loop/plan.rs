//! `roll loop plan`.

use anyhow::Result;
use serde::Serialize;

use crate::board::Stores;
use crate::cli::output::{Format, View};
use crate::cli::{Exit, open_workspace};
use crate::forge::Forge;
use crate::ids::CardId;
use crate::text;

/// List the cards that could start now, in the order of picking
///
/// With a remote it fetches first, and leaves out the cards that other clones have claimed.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Plan<'a> {
    cards: Vec<ReadyCard<'a>>,
}

#[derive(Serialize)]
struct ReadyCard<'a> {
    id: &'a CardId,
    title: &'a str,
    attempts: u32,
    /// What other clones have spent on it.
    spend_usd: Option<f64>,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    Forge::refresh(&workspace)?;
    let stores = Stores::load(&workspace)?;
    let board = stores.board();
    let cards = board.ready().map(|card| ReadyCard {
        id: &card.row.id,
        title: &card.row.title,
        attempts: card.attempts,
        spend_usd: stores.facts.claims.get(&card.row.id).and_then(|claim| claim.spend()),
    });
    args.format.show(&Plan { cards: cards.collect() })
}

impl View for Plan<'_> {
    fn draw(&self) -> Result<()> {
        let Some(width) = self.cards.iter().map(|card| card.id.as_str().len()).max() else {
            tell!("No card is ready.");
            return Ok(());
        };
        for card in &self.cards {
            out!("{:width$}  {}", card.id, text::one_line(card.title))?;
        }
        Ok(())
    }
}
