//! Puts the work in the gate's slot, and runs the project's `setup` on it.

use anyhow::Context;

use super::candidate::{Candidate, Stage, red};
use crate::engine::open_cycle::Outside;
use crate::model::Gate;
use crate::slot::{Logs, Slot};

pub(super) fn run(candidate: &mut Candidate, slot: &mut Slot, logs: &Logs, _: &mut Gate) -> Stage {
    candidate.show("setup");
    let base = candidate.base;
    slot.check_out(&candidate.work.commit, base).context(Outside("cannot prepare a slot"))?;
    let Some(run) = slot.set_up(logs, "setup.log")? else { return Ok(None) };
    let cards_fault = red(slot, "`setup` fails", &run)?;
    slot.check_out(base, base)?;
    Ok(Some(match slot.set_up(logs, "setup-base.log")? {
        Some(on_base) => candidate.broken(slot, "`setup` fails", &on_base)?,
        None => cards_fault,
    }))
}
