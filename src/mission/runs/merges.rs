//! Holds a run to what git shows now: a step whose merge has been undone is not complete.

use anyhow::Result;

use super::Runs;
use crate::board::{self, Merges};
use crate::ids::CardId;
use crate::lang::msg;
use crate::mission::run::RunEvent;
use crate::mission::run::moves::{completed, moved, released};
use crate::mission::{Delivered, Run, RunStep, StepState};

impl Runs {
    /// Checks each merge of the run and of its parts again, and says whether any has changed.
    pub(super) fn recheck_merges(&self, run: &Run) -> Result<bool> {
        let mut has_changed = false;
        for part in run.begun_parts() {
            if let Some(child) = self.load_if_there(&run.child(part)?)? {
                has_changed |= self.recheck_merges(&child)?;
            }
        }
        let has_merged = |step| matches!(delivery(step), Some(it) if *it != Delivered::Nothing);
        if !run.steps.iter().any(has_merged) {
            return Ok(has_changed);
        }
        self.change(&run.id, |run| {
            let history = board::load_history(&self.workspace)?;
            let merges = Merges::load(&self.workspace.repo)?;
            let stands = |card: &CardId| match history.delivery(card, merges.of(card)) {
                Some(delivery) => delivery.revert.is_none(),
                None => history.mention(card).is_some(),
            };
            let mut events = Vec::new();
            for step in &run.steps {
                let found = news(step, stands);
                // What is under way was begun on a change that is no longer there.
                if step.state == StepState::Completed && !found.is_empty() {
                    let below = run.downstream(&step.id).into_iter();
                    let active = below.filter(|each| each.state == StepState::Active);
                    events.extend(active.map(|each| released(&each.id)));
                }
                events.extend(found);
            }
            has_changed |= !events.is_empty();
            Ok(events)
        })?;
        Ok(has_changed)
    }
}

fn delivery(step: &RunStep) -> Option<&Delivered> {
    step.output.as_ref()?.delivery.as_ref()
}

fn news(step: &RunStep, stands: impl Fn(&CardId) -> bool) -> Vec<RunEvent> {
    let why = |card: &CardId| msg!("the merge of {card} was reverted, or is gone from the base");
    let id = &step.id;
    let (delivery, moves) = match delivery(step).cloned() {
        Some(Delivered::Merged { card, commit }) if !stands(&card) => {
            let fails = moved(id, StepState::Failed, why(&card));
            let is_complete = step.state == StepState::Completed;
            (Delivered::Undone { card, commit }, is_complete.then_some(fails))
        }
        Some(Delivered::Undone { card, commit }) if stands(&card) => {
            let was_complete = step.reason == Some(why(&card));
            (Delivered::Merged { card, commit }, was_complete.then(|| completed(id)))
        }
        _ => return Vec::new(),
    };
    [RunEvent::Rechecked { step: id.clone(), delivery }].into_iter().chain(moves).collect()
}
