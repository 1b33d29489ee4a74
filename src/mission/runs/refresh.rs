//! Brings a run up to date with the world: edited documents, artifacts that name more steps, merges
//! that were undone, and the child runs of a composite task.

use anyhow::Result;
use strum::VariantArray;

use super::{NewRun, Runs};
use crate::error::Refusal;
use crate::ids::RunId;
use crate::lang::{Message, msg};
use crate::mission::RunRequest;
use crate::mission::definition::plan;
use crate::mission::run::moves::{moved, released, send_back};
use crate::mission::run::{RunEvent, Start};
use crate::mission::{By, Run, RunState, RunStep, StepContext, StepState};

impl Runs {
    /// Records whatever has changed around the run, and returns it then stands.
    pub fn settle(&self, id: &RunId) -> Result<Run> {
        loop {
            let mut is_settled = true;
            let run = self.change(id, |run| {
                for step in &run.steps {
                    let events = self.news_of(run, step)?;
                    if !events.is_empty() {
                        is_settled = false;
                        return Ok(events);
                    }
                }
                Ok(Vec::new())
            })?;
            if is_settled && !self.recheck_merges(&run)? {
                run.parent.as_ref().map(|parent| self.settle(parent)).transpose()?;
                return Ok(run);
            }
        }
    }

    fn news_of(&self, run: &Run, step: &RunStep) -> Result<Vec<RunEvent>> {
        if let Some(approval) = step.approval.as_ref().filter(|_| !run.state().is_finished())
            && !self.stands(run, step, approval)?
        {
            return Ok(void(run, step));
        }
        if let Some(source) = step.for_each.filter(|_| step.is_stand_in() && run.is_ready(step)) {
            let (mut steps, context) = (run.plan(), StepContext { runs: self, run, step });
            let fanned = source.late_items(&context).and_then(|items| match items.is_empty() {
                true => Ok(moved(&step.id, StepState::Skipped, "there is nothing for it".into())),
                false => {
                    plan::fan_out(&mut steps, step, items).map(|()| RunEvent::Replanned { steps })
                }
            });
            return Ok(vec![match fanned {
                Err(error) if error.is::<Refusal>() => {
                    moved(&step.id, StepState::Failed, crate::error::describe(&error))
                }
                fanned => fanned?,
            }]);
        }
        self.follow_child(run, step)
    }

    /// A part that has begun is as far as its own run is, unless the owner has blocked it.
    fn follow_child(&self, run: &Run, step: &RunStep) -> Result<Vec<RunEvent>> {
        if !step.has_child() || step.is_waiting() {
            return Ok(Vec::new());
        }
        let Some(child) = self.load_if_there(&run.child(step)?)? else { return Ok(Vec::new()) };
        let is_own_block = step.reason.as_ref().is_some_and(|it| !is_news_of_child(&child.id, it));
        let to = match child.state() {
            _ if is_own_block => return Ok(Vec::new()),
            RunState::Completed => StepState::Completed,
            RunState::Partial => StepState::Partial,
            RunState::Failed => StepState::Failed,
            RunState::Paused if !child.is_paused => StepState::Blocked,
            RunState::Planning | RunState::Running | RunState::Paused => StepState::Active,
        };
        if to == step.state {
            return Ok(Vec::new());
        }
        // What was built on a part that has been reopened is no longer good.
        let mut events = match step.state {
            StepState::Completed => send_back(run, &run.downstream(&step.id), None, true),
            _ => Vec::new(),
        };
        let reason = to.is_stuck().then(|| news_of_child(&child.id, child.state()));
        events.push(RunEvent::Moved { step: step.id.clone(), to, reason });
        Ok(events)
    }

    /// Whether it is the run of a part that has since been sent back.
    pub fn is_superseded(&self, run: &Run) -> Result<bool> {
        let Some(parent) = &run.parent else { return Ok(false) };
        Ok(self.load(parent)?.part_for(&run.id).is_none_or(RunStep::is_waiting))
    }

    /// The runs of the parts that have begun.
    pub fn children(&self, run: &Run) -> Result<Vec<Run>> {
        run.begun_parts().map(|part| self.load(&run.child(part)?)).collect()
    }

    /// Starts the run of a part that is about to begin. The caller holds the lock.
    pub(super) fn start_child(&self, run: &Run, step: &RunStep) -> Result<()> {
        let Some(part) = &step.part else { return Ok(()) };
        let id = run.child_at(step, step.attempt + 1)?;
        if self.load_if_there(&id)?.is_none() {
            let start = self.prepare(NewRun::of(
                step.task.as_ref().unwrap_or(&part.task),
                part.mission.clone(),
            ))?;
            self.create(id, Start { parent: Some(run.id.clone()), ..start })?;
        }
        Ok(())
    }

    /// By hand: lifts a pause, and then advances.
    pub fn resume(&self, run: &Run) -> Result<Run> {
        if run.is_on_hold() {
            self.ask(&run.id, RunRequest::Resume)?;
        }
        self.advance(&run.id)
    }

    /// By hand: begins the next step unless one is active. Returns the run that the owner should
    /// look at, which in a composite task may be a part or the whole.
    pub fn advance(&self, id: &RunId) -> Result<Run> {
        let mut run = self.settle(id)?;
        let next = run.ready().next().filter(|_| !run.is_paused && run.active().next().is_none());
        if let Some(step) = next {
            let tree = self.workspace.repo.snapshot_checkout()?;
            run = self.begin(id, &step.id, By::Hand, Some(tree))?;
        }
        if let Some(part) = run.active().find(|step| step.part.is_some() && !run.is_paused) {
            return self.advance(&run.child(part)?);
        }
        match &run.parent {
            Some(parent) if run.state() == RunState::Completed => self.advance(parent),
            _ => self.settle(id),
        }
    }
}

fn news_of_child(child: &RunId, state: RunState) -> Message {
    msg!("its run, {child}, is {state}")
}

/// Whether Roll gave this reason. The owner's own may well name the run too.
fn is_news_of_child(child: &RunId, reason: &str) -> bool {
    RunState::VARIANTS.iter().any(|&state| news_of_child(child, state) == reason)
}

/// The steps after an edited document wait for a new approval. Finished work stands, but copies
/// that were made from the document and have not finished are made again.
fn void(run: &Run, step: &RunStep) -> Vec<RunEvent> {
    let below = run.downstream(&step.id);
    let mut events = vec![RunEvent::Approval { step: step.id.clone(), sha256: None }];
    let active = below.iter().filter(|each| each.state == StepState::Active);
    events.extend(active.map(|each| released(&each.id)));
    let mut steps = run.plan();
    for copy in below.iter().filter(|each| each.for_each.is_some_and(|it| it.is_late())) {
        if run.named(copy.name.as_str()).all(|each| each.output.is_none()) {
            plan::fold_in(&mut steps, copy, &run.mission);
        }
    }
    events.extend((steps != run.plan()).then_some(RunEvent::Replanned { steps }));
    let (step, key) = (Some(step.id.clone()), "approval".to_owned());
    events.push(RunEvent::Noted { step, key, value: "voided by an edit".into() });
    events
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_owners_reason_for_a_block_stays_theirs_when_it_names_the_run() {
        let child = "20260131-1-docs".parse().unwrap();
        assert!(is_news_of_child(&child, "its run, 20260131-1-docs, is failed"));
        assert!(!is_news_of_child(&child, "Hold 20260131-1-docs until Monday"));
    }
}
