//! `roll show`, which `roll backlog show` is too.

use anyhow::Result;

use super::output::{self, Format, View};
use super::{Exit, print};
use crate::board::Stores;
use crate::ids::CardId;
use crate::lang::Message;
use crate::report::card_details::CardDetails;
use crate::workspace::Workspace;

/// Show everything about one card, and what you can do with it
#[derive(clap::Args)]
pub struct Args {
    /// The card
    pub id: String,
    #[command(flatten)]
    pub format: Format,
}

pub fn run(workspace: &Workspace, typed: &str, format: Format) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    if let Ok(id) = CardId::from_typed(typed) {
        // A row that could not be read has a better explanation than "no such card".
        stores.backlog.require(&id)?;
    }
    let board = stores.board();
    let details = CardDetails::load(workspace, &stores, &board, board.find(typed)?)?;
    details.faults.iter().for_each(|fault| print::warn(Message::of(fault)));
    format.show(&details)
}

impl View for CardDetails {
    fn draw(&self) -> Result<()> {
        output::listing(self.lines.clone())
    }
}
