//! Captures what a card has to show, before and after its change.

use anyhow::Result;

use crate::ids::Oid;
use crate::ledger::event::Setback;
use crate::ledger::record::{Brief, Capture};
use crate::slot::{Logs, Slot};
use crate::workspace::Workspace;

/// Why this card could not be captured here, whatever its builder did.
pub fn obstacle(_workspace: &Workspace, _brief: &Brief) -> Option<String> {
    None
}

/// The captures, and what the builder must put right if one that the card owes is missing.
pub fn take(
    _workspace: &Workspace,
    _slot: &mut Slot,
    _logs: &Logs,
    _brief: &Brief,
    _base: &Oid,
    _commit: &Oid,
) -> Result<(Vec<Capture>, Option<Setback>)> {
    Ok((Vec::new(), None))
}
