//! `roll status`.

use anyhow::Result;
use serde_json::json;

use super::{Exit, open_workspace, print};
use crate::board::{State, Stores};

/// Show where things stand
#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    let stores = Stores::load(&open_workspace()?)?;
    let board = stores.board();
    let cards: serde_json::Map<_, _> = State::ALL
        .iter()
        .map(|state| (state.name().to_owned(), board.count(*state).into()))
        .collect();
    let spend = stores.ledger.spend(jiff::Timestamp::MIN)?;
    let state = if stores.ledger.pause()?.is_some() {
        "paused"
    } else if stores.facts.loop_is_alive {
        "running"
    } else {
        "idle"
    };
    if !args.json {
        let counts = State::ALL.map(|state| format!("{} {}", board.count(state), state.name()));
        out!("Loop   {state}\nCards  {}", counts.join(", "))?;
        out!("Spend  {}", crate::text::dollars(spend.usd()))?;
        return Ok(Exit::fault_if(board.count(State::Drift) > 0));
    }
    print::json(
        &json!({ "cards": cards, "spend_usd": spend.usd(), "unpriced_calls": spend.unpriced_calls, "loop": state }),
    )?;
    Ok(Exit::fault_if(board.count(State::Drift) > 0))
}
