//! What the commands that only look have in common.

use anyhow::Result;
use jiff::Timestamp;

pub use super::output::{fit, listing, screen};
use super::print;
use crate::board::Stores;
use crate::config;
use crate::ledger::Ledger;
use crate::workspace::Workspace;

pub fn open_ledger(workspace: &Workspace) -> Result<Ledger> {
    let ledger = workspace.open_ledger()?;
    ledger.import_runs(workspace.root())?.iter().for_each(print::warn);
    Ok(ledger)
}

/// They are never freed: the command ends next, and freeing a large backlog takes a while.
pub fn load_stores(workspace: &Workspace) -> Result<&'static Stores> {
    let stores = Stores::load(workspace)?;
    stores.ledger.import_runs(workspace.root())?.iter().for_each(print::warn);
    Ok(Box::leak(Box::new(stores)))
}

/// Reads a `--since`.
pub fn since(text: &str) -> Result<Timestamp, String> {
    if text.trim().eq_ignore_ascii_case("all") {
        return Ok(Timestamp::MIN);
    }
    let span = config::parse_duration(text).map_err(|wrong| format!("{wrong}; or say `all`"))?;
    Timestamp::now().checked_sub(span).map_err(|error| error.to_string())
}
