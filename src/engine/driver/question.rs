//! Leaves a card with its builder's question. The cycle stays open, and later goes on from its work.

use anyhow::Result;

use crate::backlog::exchange::{self, Remark, RemarkKind};
use crate::backlog::{self, Row};
use crate::engine::breaker;
use crate::engine::landing::Lander;
use crate::engine::open_cycle::OpenCycle;
use crate::ledger::event::{Awaited, reason_for};

/// Each effect before the `Waiting` event can be repeated.
pub(super) fn ask_owner(
    open: &mut OpenCycle,
    lander: &Lander,
    row: &Row,
    question: &str,
) -> Result<()> {
    let question = open.runtime.mask(question);
    let kept = keep_in_spec(open, row, &question);
    open.or_note("keep the question in the spec", kept)?;
    // The owner may have spoken while the builder was at work, or after a kill in this very step.
    if lander.hear_owner(open)? {
        return Ok(());
    }
    lander.ask_on_pull(open, &question)?;
    let reason = reason_for(&question);
    breaker::mark_blocked(open.runtime, &open.card, &reason)?;
    open.wait(reason, Awaited::Answer)
}

fn keep_in_spec(open: &OpenCycle, row: &Row, question: &str) -> Result<()> {
    let root = open.runtime.workspace.root();
    let (brief, _) = backlog::load_brief_with_faults(root, row)?;
    if exchange::added(&open.cycle.brief.spec, &brief.spec).iter().all(Remark::is_owners) {
        exchange::append(root, row, &Remark::now(RemarkKind::Question, question))?;
    }
    Ok(())
}
