//! `roll loop gc` and `roll loop reset`.

use std::sync::Arc;

use anyhow::Result;

use crate::cli::{Exit, print};
use crate::engine;
use crate::error::refuse;
use crate::lang::{Message, msg};
use crate::ledger::Ledger;
use crate::text;
use crate::workspace::Workspace;

pub fn gc(workspace: Workspace) -> Result<Exit> {
    let freed = engine::collect_garbage(&Arc::new(workspace))?;
    let logs = match freed.cycles {
        0 => Message::default(),
        cycles => msg!(" and the logs of {}", text::count(cycles, "old cycle")),
    };
    out!("Removed {}{logs}.", text::count(freed.slots, "slot"))?;
    if freed.runs > 0 {
        out!("Removed the logs of {}.", text::count(freed.runs, "old mission run"))?;
    }
    if freed.attempts > 0 {
        out!("Removed the work of {}.", text::count(freed.attempts, "old attempt"))?;
    }
    if freed.in_use > 0 {
        out!(
            "Left {} in use, or holding work that the next `roll loop go` takes up.",
            text::count(freed.in_use, "slot")
        )?;
    }
    Ok(Exit::Success)
}

pub fn reset(workspace: &Workspace, yes: bool) -> Result<Exit> {
    let _lock = workspace.lock_loop()?;
    let is_sound = !Ledger::is_damaged(&workspace.state_dir())?;
    if is_sound
        && !yes
        && !print::confirm("The ledger is sound. Set its history and costs aside all the same?")?
    {
        return Err(refuse(
            "the ledger is sound, so it was left as it is",
            "add `--yes` to set it aside all the same",
        ));
    }
    let kept = Ledger::set_aside(&workspace.state_dir())?;
    out!(
        "The old ledger is in {}. What is Done stays Done, and `roll loop go` carries on.",
        print::path(&kept)
    )?;
    Ok(Exit::Success)
}
