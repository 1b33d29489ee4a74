//! Ties up what a killed loop left in its slots: answers that were never read, files never saved.
//!
//! It all happens under the loop's lock, and before any slot is used again.

use std::sync::Arc;

use anyhow::Result;

use super::agents::Agents;
use super::cycle::Step;
use super::driver::Roles;
use super::open_cycle::OpenCycle;
use super::runtime::Runtime;
use super::{epic_review, remarks, step_call, work_refs};
use crate::ids::CycleId;
use crate::ledger::event::{Awaited, Event};
use crate::ledger::{About, Outcome};
use crate::process::Stop;
use crate::workspace::Workspace;

/// Recovers every step call and every cycle. Each run starts with this.
pub(super) fn recover(runtime: &Runtime, agents: &Agents) -> Result<()> {
    step_call::recover(runtime, agents)?;
    epic_review::recover(runtime, agents)?;
    for row in runtime.ledger.tallies()?.into_values().filter_map(|tally| tally.last) {
        if row.awaits == Some(Awaited::Answer) {
            let unblocked =
                remarks::unblock_if_answered(&runtime.workspace, &runtime.ledger, &row.card);
            runtime.or_note(About::Card(&row.card), "look for its answer", unblocked)?;
        } else if row.outcome == Outcome::Running {
            finish_call(runtime, agents, row.id)?.record(Event::Interrupted)?;
        }
    }
    work_refs::rescue_strays(&runtime.workspace, &runtime.ledger, &runtime.slots)
}

/// Recovers one cycle, for a command that is about to end it.
pub fn recover_cycle(workspace: &Arc<Workspace>, id: &CycleId) -> Result<()> {
    let (cycle, _) = super::cycles::load_cycle(&workspace.open_ledger()?, id)?;
    // With nothing to recover, a broken `agents.yaml` or sandbox must not stand in the way.
    if !matches!(cycle.loose_end(), Some(Step::Collect(_) | Step::Save(_))) {
        return Ok(());
    }
    let runtime = Arc::new(Runtime::open(workspace, Stop::default())?);
    finish_call(&runtime, &Agents::open(&runtime)?, id.clone()).map(drop)
}

/// Records the call that the cycle had under way, and saves the files that its builder left.
fn finish_call<'e>(runtime: &'e Runtime, agents: &Agents, id: CycleId) -> Result<OpenCycle<'e>> {
    let mut open = OpenCycle::load(runtime, id, &runtime.stop)?;
    let roles = Roles::new(agents, None);
    loop {
        let result = match open.cycle.loose_end() {
            Some(Step::Collect(ask)) => roles.collect(&mut open, &ask),
            Some(Step::Save(slot)) => Roles::save_from(&mut open, &slot),
            _ => return Ok(open),
        };
        open.absorb(result)?;
    }
}
