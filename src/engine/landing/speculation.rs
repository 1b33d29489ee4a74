//! Gates a card on the base plus the cards ahead of it, while it waits in the merge queue.
//!
//! Nothing of this is recorded, and no ref is moved. When the card is first, it is merged onto the
//! real base as any card is, and the result stands in for its gate only if both trees are the very
//! ones that were gated. So a failure ahead, or a kill, costs one run of the tests and nothing else.

use anyhow::Result;

use super::queue::QueuePlace;
use crate::engine::cycle::Cycle;
use crate::engine::gate::{Gated, Gates};
use crate::engine::live::Doing;
use crate::engine::open_cycle::{OpenCycle, is_fatal};
use crate::ids::Oid;
use crate::ledger::event::{GateResult, Work};
use crate::model::Brief;
use crate::process::Stopped;
use crate::slot::Logs;

/// A gate's result, with everything that it depends on.
pub(super) struct Speculation<T = Gated> {
    pub base_tree: Oid,
    pub tree: Oid,
    pub brief: Brief,
    pub gated: T,
}

impl<T> Speculation<T> {
    /// The result, if it is of the very gate that `cycle` needs. Its base has the tree `base_tree`.
    pub fn stands_for(self, cycle: &Cycle, base_tree: &Oid) -> Option<T> {
        let is_same_work = cycle.work.as_ref().is_some_and(|work| work.tree == self.tree);
        let is_same = is_same_work && self.base_tree == *base_tree && self.brief == cycle.brief;
        is_same.then_some(self.gated)
    }
}

/// Waits until the card is first in the queue. Returns the last gate that it ran meanwhile.
pub(super) fn wait_for_turn(
    open: &OpenCycle,
    gates: &Gates,
    place: &QueuePlace,
    work: &Work,
) -> Result<Option<Speculation>> {
    let (mut last, mut round) = (None::<Speculation>, 0);
    loop {
        open.show(Doing::Queued, None, "for its turn in the merge queue");
        let Some(on) = place.wait(open.stop)? else { return Ok(last) };
        round += 1;
        let (prefix, stop) = (format!("{}ahead{round}-", open.logs().prefix), open.stop.inner());
        match gate_on(open, gates, place, work, &on, &Logs { prefix, stop: &stop }) {
            Ok(gated) => last = gated,
            Err(error) if is_fatal(&error) => return Err(error),
            // Either the queue has outdated the gate, or the next wait sees the card's own stop.
            Err(error) if error.is::<Stopped>() => place.stand_aside(&on),
            // A card ahead may be the cause, so this one is judged only in its turn.
            Err(error) => {
                place.stand_aside(&on);
                open.or_note("gate it ahead of its turn", Err(error))?;
            }
        }
    }
}

/// Merges the work onto the tree `on`, tells the queue what comes of that, and gates it.
fn gate_on(
    open: &OpenCycle,
    gates: &Gates,
    place: &QueuePlace,
    work: &Work,
    on: &Oid,
    logs: &Logs,
) -> Result<Option<Speculation>> {
    let (repo, cycle) = (open.repo(), &open.cycle);
    if *on == repo.tree_of(&cycle.base)? {
        // The card has passed on this tree already.
        place.forecast(on, &work.tree, logs.stop);
        return Ok(None);
    }
    let base = repo.record(on, &[&cycle.base], "The base with the cards ahead\n")?;
    let merged = repo.merge(&cycle.base, &work.commit, &base)?;
    let candidate = open.commit_work(&base, merged.tree)?.filter(|_| merged.conflicts.is_empty());
    let Some(candidate) = candidate else {
        place.stand_aside(on);
        return Ok(None);
    };
    place.forecast(on, &candidate.tree, logs.stop);

    let _permit = gates.wait_for_permit(open, logs.stop)?;
    let gated = gates.run(open, &base, &candidate, logs)?;
    if gated.result != GateResult::Passed || gated.rewritten.is_some() {
        place.stand_aside(on);
    }
    // That the base itself is broken is believed only of the real one.
    if matches!(gated.result, GateResult::Broken(_)) {
        return Ok(None);
    }
    let (base_tree, brief) = (on.clone(), cycle.brief.clone());
    Ok(Some(Speculation { base_tree, tree: candidate.tree, brief, gated }))
}
