//! The `roll loop` commands that only look.

use anyhow::Result;
use serde_json::json;

use crate::cli::{Exit, open_workspace, print};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the cycles
    Cycles {
        #[arg(long)]
        json: bool,
    },
}

pub fn run(_: Command) -> Result<Exit> {
    let workspace = open_workspace()?;
    let alive = workspace.loop_is_alive()?;
    let cycles = workspace.open_ledger()?.cycles()?;
    let cycles = cycles.iter().map(|cycle| {
        json!({ "id": cycle.id, "card": cycle.card, "outcome": cycle.outcome_given(alive), "cause": cycle.cause, "reason": cycle.reason, "cost_usd": cycle.spend.usd() })
    });
    print::json(&json!({ "cycles": cycles.collect::<Vec<_>>() }))?;
    Ok(Exit::Success)
}
