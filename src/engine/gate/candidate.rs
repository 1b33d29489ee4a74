//! What the gate's stages are given, and the two ways in which one of them can be red.

use anyhow::Result;

use crate::engine::base_branch::BaseBranch;
use crate::engine::live::Doing;
use crate::engine::open_cycle::OpenCycle;
use crate::engine::red_run;
use crate::git::Snapshot;
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::ledger::event::{Feedback, GateResult, Work};
use crate::model::CommandRun;
use crate::slot::{Slot, how_it_ended};
use crate::workspace::Workspace;

/// A stage either lets the gate go on, or decides it.
pub(super) type Stage = Result<Option<GateResult>>;

/// The change that a gate judges. In the merge queue, `base` and `work` are not the cycle's own.
pub(super) struct Candidate<'a> {
    pub open: &'a OpenCycle<'a>,
    pub workspace: &'a Workspace,
    pub branch: &'a BaseBranch,
    /// The test command.
    pub test: &'a str,
    pub base: &'a Oid,
    pub work: Work,
    pub rewritten: Option<Snapshot>,
}

impl Candidate<'_> {
    pub fn show(&self, activity: impl Into<Message>) {
        self.open.show(Doing::Gate, None, activity);
    }

    /// The result for a failed run that is not the card's fault.
    pub fn broken(&self, slot: &Slot, what: &'static str, run: &CommandRun) -> Result<GateResult> {
        red_run::broken(self.workspace, slot, what, run).map(GateResult::Broken)
    }
}

/// The result for a failed run that goes back to the builder.
pub(super) fn red(slot: &Slot, what: impl Into<Message>, run: &CommandRun) -> Result<GateResult> {
    let what = what.into();
    let summary = if run.exit.is_none() { msg!("{what} (it {})", how_it_ended(run)) } else { what };
    let summary = Message::join([summary].into_iter().chain(slot.denial_in(run)?), "; ");
    Ok(GateResult::Red(Feedback::new(summary, slot.account_of(run)?)))
}
