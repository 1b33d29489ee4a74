//! The `roll loop` commands that only look.

use anyhow::Result;
use serde_json::json;

use crate::cli::{Exit, open_workspace, print};

#[derive(clap::Subcommand)]
pub enum Command {
    Status(crate::cli::status::Args),
    /// List the cycles
    Cycles {
        #[arg(long)]
        json: bool,
    },
}

pub fn run(command: Command) -> Result<Exit> {
    let json = match command {
        Command::Status(args) => return crate::cli::status::run(args),
        Command::Cycles { json } => json,
    };
    let workspace = open_workspace()?;
    let alive = workspace.loop_is_alive()?;
    let cycles = workspace.open_ledger()?.cycles()?;
    if !json {
        for cycle in &cycles {
            let reason = crate::text::one_line(cycle.reason.as_deref().unwrap_or(""));
            out!("{}  {}  {}  {reason}", cycle.id, cycle.card, cycle.outcome_given(alive).name())?;
        }
        return Ok(Exit::Success);
    }
    let cycles = cycles.iter().map(|cycle| {
        json!({ "id": cycle.id, "card": cycle.card, "outcome": cycle.outcome_given(alive), "cause": cycle.cause, "reason": cycle.reason, "cost_usd": cycle.spend.usd() })
    });
    print::json(&json!({ "cycles": cycles.collect::<Vec<_>>() }))?;
    Ok(Exit::Success)
}
