//! `roll idea`.

use anyhow::Result;

use super::{Exit, open_workspace, print};
use crate::backlog::{self, NewCard};

/// Turn a sentence into a card that the loop picks
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true)]
    words: Vec<String>,
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    let title = args.words.join(" ");
    let ids = backlog::add(
        workspace.root(),
        &[NewCard::new(backlog::classify(&title), &title)],
        &Default::default(),
    )?;
    print::json(&serde_json::json!({ "id": ids[0] }))?;
    Ok(Exit::Success)
}
