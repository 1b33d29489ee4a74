//! The gate: Roll's own run of the hooks, the tests and the checks, in a slot that no builder wrote.
//!
//! A gate records nothing, so it can also judge a tree that the cycle does not hold yet. A new
//! stage is a file like its neighbours, and a line in [`STAGES`].

mod candidate;
mod captures;
mod checks;
mod contract;
mod hook;
mod large_files;
mod secrets;
mod setup;
mod test;

pub(super) use secrets::why_held_for_secret;

use std::sync::Arc;

use anyhow::Result;

use self::candidate::{Candidate, Stage};
use super::base_branch::BaseBranch;
use super::live::Doing;
use super::open_cycle::OpenCycle;
use super::permits::{Permit, Permits};
use crate::git::Snapshot;
use crate::ids::Oid;
use crate::ledger::event::{Event, GateResult, Work};
use crate::model::Gate;
use crate::process::{Stop, Stopped};
use crate::slot::{Logs, Purpose, Slot};

type StageFn = fn(&mut Candidate<'_>, &mut Slot, &Logs<'_>, &mut Gate) -> Stage;

/// In the order in which they run. The first that is not green decides the gate.
const STAGES: &[StageFn] = &[
    contract::scope,
    contract::conflict_markers,
    large_files::check,
    setup::run,
    hook::pre_commit,
    secrets::check,
    checks::run,
    captures::take,
    hook::pre_push,
];

pub(super) struct Gates {
    base: Arc<BaseBranch>,
    permits: Arc<Permits>,
    /// The test command, as a [`Gate`] records it.
    test: String,
}

/// What one run of the gate found.
pub(super) struct Gated {
    pub gate: Gate,
    pub result: GateResult,
    /// The files as the pre-commit hook left them, if it changed any. The rest of the gate ran on those.
    pub rewritten: Option<Snapshot>,
}

impl Gated {
    pub fn record(self, open: &mut OpenCycle) -> Result<()> {
        if let Some(snapshot) = self.rewritten {
            open.save(snapshot)?;
        }
        open.record(Event::Gated { gate: Box::new(self.gate), result: self.result })
    }
}

impl Gates {
    /// At most `count` gates run at once.
    pub fn new(base: Arc<BaseBranch>, count: u32, test: String) -> Self {
        Self { base, permits: Permits::new(count), test }
    }

    pub fn test_command(&self) -> &str {
        &self.test
    }

    /// Waits for a free gate. Whatever runs the project's own commands holds one of these.
    pub fn take_permit(&self, stop: &Stop) -> Result<Permit, Stopped> {
        self.permits.take(stop)
    }

    /// As [`Self::take_permit`], and the card's row says what it waits for.
    pub fn wait_for_permit(&self, open: &OpenCycle, stop: &Stop) -> Result<Permit, Stopped> {
        open.show(Doing::Gate, None, "waiting for a free gate");
        self.take_permit(stop)
    }

    /// Gates `work`, a commit on `base`, against the card of `open`.
    pub fn run(&self, open: &OpenCycle, base: &Oid, work: &Work, logs: &Logs) -> Result<Gated> {
        let runtime = open.runtime;
        let mut candidate = Candidate {
            open,
            workspace: &runtime.workspace,
            branch: &self.base,
            test: &self.test,
            base,
            work: work.clone(),
            rewritten: None,
        };
        let mut gate = Gate::of(work.tree.clone());
        let result = runtime.slots.with(Purpose::Gate, base, |slot| {
            for stage in STAGES {
                if let Some(result) = stage(&mut candidate, slot, logs, &mut gate)? {
                    return Ok(result);
                }
            }
            Ok(GateResult::Passed)
        })?;
        if result != GateResult::Passed {
            runtime.check_disk()?;
        }
        Ok(Gated { gate, result, rewritten: candidate.rewritten })
    }
}
