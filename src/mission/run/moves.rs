//! The small changes of which every decision about a run is made.

use anyhow::Result;

use super::{Intervention, InterventionKind, Run, RunEvent, RunStep, StepState};
use crate::error::refuse;
use crate::ids::StepId;
use crate::lang::{Message, msg};
use crate::mission::StepDefinition;
use crate::mission::definition::plan;

/// What a loop does after a round.
#[derive(Clone, Debug)]
pub enum LoopAction {
    /// It is over, for this reason.
    Leave(Message),
    /// Another round, from the steps `to`, or from those in the file.
    Again { to: Vec<StepId>, reason: Message },
    /// The run ends as partial.
    Stop(Message),
}

/// Makes `steps` pending, and with them all that was built on them.
pub fn send_back(
    run: &Run,
    steps: &[&RunStep],
    feedback: Option<&str>,
    afresh: bool,
) -> Vec<RunEvent> {
    let below: Vec<_> = steps.iter().flat_map(|step| run.downstream(&step.id)).collect();
    let is_among =
        |list: &[&RunStep], step: &StepDefinition| list.iter().any(|each| each.id == step.id);
    let mut events = Vec::new();
    for step in &run.steps {
        let feedback = match step.state {
            _ if is_among(steps, step) => feedback.map(str::to_owned),
            StepState::Pending => continue,
            _ if is_among(&below, step) && step.held_by.is_none() => None,
            _ => continue,
        };
        events.push(RunEvent::Reset { step: step.id.clone(), feedback, afresh });
    }
    // Copies that were made from an artifact are made again from the next one.
    let mut plan = run.plan();
    let is_stale = |step: &&&RunStep| {
        let is_late_copy = step.item.is_some() && step.for_each.is_some_and(|it| it.is_late());
        is_late_copy
            && run.named(step.name.as_str()).next().is_some_and(|first| first.id == step.id)
            && run.named(step.name.as_str()).all(|copy| is_among(&below, copy))
    };
    let mut is_changed = false;
    for step in below.iter().filter(is_stale) {
        plan::fold_in(&mut plan, step, &run.mission);
        is_changed = true;
    }
    events.extend(is_changed.then_some(RunEvent::Replanned { steps: plan }));
    events
}

/// A finished run that is given more to do comes back paused.
pub fn revive(run: &Run, mut events: Vec<RunEvent>, logged: RunEvent) -> Vec<RunEvent> {
    if !events.is_empty() && run.state().is_finished() {
        events.push(RunEvent::Paused);
    }
    events.push(logged);
    events
}

pub fn moved(step: &StepId, to: StepState, reason: Message) -> RunEvent {
    RunEvent::Moved { step: step.clone(), to, reason: Some(reason) }
}

pub fn completed(step: &StepId) -> RunEvent {
    RunEvent::Moved { step: step.clone(), to: StepState::Completed, reason: None }
}

pub fn released(step: &StepId) -> RunEvent {
    RunEvent::Moved { step: step.clone(), to: StepState::Pending, reason: None }
}

pub fn intervened(
    kind: InterventionKind,
    step: Option<&StepId>,
    reason: Option<Message>,
) -> RunEvent {
    RunEvent::Intervened(Intervention { kind, step: step.cloned(), reason })
}

/// The step, or a refusal if it is in none of these states.
pub fn expect<'a>(run: &'a Run, id: &StepId, states: &[StepState]) -> Result<&'a RunStep> {
    let step = run.step(id)?;
    if states.contains(&step.state) {
        return Ok(step);
    }
    let (number, state) = (run.number(id), step.state);
    let states = states.iter().map(StepState::to_string).collect::<Vec<_>>().join(", ");
    Err(refuse(
        msg!("step {number} ({id}) is {state}, and this needs one that is: {states}"),
        msg!("see `roll mission explain {}`", run.id),
    ))
}
