//! Captures what the card has to show, before and after its change.

use super::candidate::{Candidate, Stage};
use crate::evidence::capture::{self, Shortfall};
use crate::ledger::event::GateResult;
use crate::model::Gate;
use crate::slot::{Logs, Slot};

pub(super) fn take(
    candidate: &mut Candidate,
    slot: &mut Slot,
    logs: &Logs,
    gate: &mut Gate,
) -> Stage {
    candidate.show("the captures");
    let Candidate { open, workspace, base, work, .. } = &*candidate;
    let (captures, shortfall) =
        capture::take(workspace, slot, logs, &open.cycle.brief, base, &work.commit)?;
    gate.captures = captures;
    Ok(match shortfall {
        Some(Shortfall::Card(feedback)) => Some(GateResult::Red(feedback)),
        Some(Shortfall::Machine(what, run)) => Some(candidate.broken(slot, what, &run)?),
        None => None,
    })
}
