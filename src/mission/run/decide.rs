//! Every change to a run, as a pure function: from the run and a request to events or a refusal.

use anyhow::Result;
use serde_json::Value;

use super::replan::Replan;
use super::{Event, Intervention, recovery};
use crate::error::refuse;
use crate::ids::{CardId, Oid, StepId};
use crate::mission::definition::plan;
use crate::mission::kinds::{LoopAction, band};
use crate::mission::{By, InterventionKind, Output, Run, RunState, RunStep, Step, StepState};

#[derive(Clone, Debug)]
pub enum Request {
    Begin {
        step: StepId,
        by: By,
        tree: Option<Oid>,
    },
    /// Takes work that has been checked. `turn` is what the step's loop makes of it.
    HandIn {
        step: StepId,
        output: Box<Output>,
        turn: Option<LoopAction>,
    },
    Fail {
        step: StepId,
        partial: bool,
        reason: String,
    },
    /// An active step that nobody is working on any more is pending again.
    Release(StepId),
    Card {
        step: StepId,
        card: CardId,
    },
    Note {
        step: Option<StepId>,
        key: String,
        value: Value,
    },
    Approve {
        step: StepId,
        sha256: String,
    },
    Pause,
    Resume,
    Retry(StepId),
    Block {
        step: StepId,
        reason: String,
    },
    Reopen {
        step: StepId,
        reason: String,
    },
    Reroute {
        step: StepId,
        role: String,
        reason: String,
    },
    Escalate {
        from: String,
        to: String,
        trigger: String,
        action: String,
    },
    Replan(Box<Replan>),
}

pub fn decide(run: &Run, request: Request) -> Result<Vec<Event>> {
    use StepState::{Active, Blocked, Completed, Failed, Partial, Pending};
    Ok(match request {
        Request::Begin { step, by, tree } => {
            may_begin(run, run.step(&step)?, by)?;
            vec![Event::Began { step, by, tree }]
        }
        Request::HandIn { step, output, turn } => {
            recovery::hand_in(run, expect(run, &step, &[Active])?, *output, turn)
        }
        Request::Fail { step, partial, reason } => {
            expect(run, &step, &[Active])?;
            vec![moved(&step, if partial { Partial } else { Failed }, reason)]
        }
        Request::Release(step) => {
            expect(run, &step, &[Active])?;
            vec![released(&step)]
        }
        Request::Card { step, card } => {
            expect(run, &step, &[Active])?;
            vec![Event::Carded { step, card }]
        }
        Request::Note { step, key, value } => vec![Event::Noted { step, key, value }],
        Request::Approve { step, sha256 } => {
            if !run.step(&step)?.awaits_approval() {
                return Err(nothing_to_approve(run));
            }
            let logged = intervened(InterventionKind::Approve, Some(&step), None);
            vec![Event::Approval { step, sha256: Some(sha256) }, logged]
        }
        Request::Pause | Request::Resume if run.state().is_finished() => return Err(is_over(run)),
        Request::Pause if !run.is_paused => {
            vec![Event::Paused, intervened(InterventionKind::Pause, None, None)]
        }
        Request::Resume if run.is_paused => vec![Event::Resumed],
        Request::Pause | Request::Resume => Vec::new(),
        Request::Retry(step) => {
            let step = unheld(run, expect(run, &step, &[Failed, Partial, Blocked])?)?;
            let logged = intervened(InterventionKind::Retry, Some(&step.id), None);
            revive(run, send_back(run, &[step], step.reason.as_deref(), true), logged)
        }
        Request::Block { step, reason } => {
            expect(run, &step, &[Pending, Active])?;
            vec![
                moved(&step, Blocked, reason.clone()),
                intervened(InterventionKind::Block, Some(&step), Some(reason)),
            ]
        }
        Request::Reopen { step, reason } => {
            let step = unheld(run, expect(run, &step, &[Completed, Partial, Blocked])?)?;
            band::check_cap(run, step)?;
            let events = send_back(run, &[step], Some(&reason), true);
            revive(run, events, intervened(InterventionKind::Reopen, Some(&step.id), Some(reason)))
        }
        Request::Reroute { step, role, reason } => {
            let old = expect(run, &step, &[Pending, Active, Partial, Failed, Blocked])?;
            if old.part.is_some() {
                let hint = format!("reroute a step of its own run, {}", run.child(old)?);
                return Err(refuse(format!("`{step}` is a run of its own"), hint));
            }
            let reason = format!("{} -> {role}: {reason}", old.role);
            let mut steps = run.plan();
            steps[run.number(&step)].role = role;
            vec![
                Event::Replanned { steps },
                intervened(InterventionKind::Reroute, Some(&step), Some(reason)),
            ]
        }
        Request::Replan(replan) => replan.decide(run)?,
        Request::Escalate { from, to, trigger, action } => {
            let target = run.steps.iter().rfind(|it| it.state == Completed && it.answers_to(&to));
            target.map(|step| band::check_cap(run, step)).transpose()?;
            let (events, logged) = recovery::escalate(run, target, from, to, trigger, action);
            revive(run, events, logged)
        }
    })
}

pub fn may_begin(run: &Run, step: &RunStep, by: By) -> Result<()> {
    let (id, own) = (&run.id, &step.id);
    let explain = format!("see `roll mission explain {id}`");
    if run.state() == RunState::Paused && run.is_paused {
        return Err(refuse(
            format!("the run {id} is paused"),
            format!("run `roll mission resume {id}`"),
        ));
    }
    expect(run, own, &[StepState::Pending])?;
    if step.is_stand_in() || !run.is_ready(step) {
        return Err(refuse(format!("`{own}` waits on the steps before it"), explain));
    }
    match run.active().next().filter(|_| by == By::Hand) {
        Some(other) => Err(refuse(format!("`{}` is still active", other.id), explain)),
        None => Ok(()),
    }
}

/// Makes `steps` pending, and with them all that was built on them.
pub fn send_back(
    run: &Run,
    steps: &[&RunStep],
    feedback: Option<&str>,
    afresh: bool,
) -> Vec<Event> {
    let below: Vec<_> = steps.iter().flat_map(|step| run.downstream(&step.id)).collect();
    let is_among = |list: &[&RunStep], step: &Step| list.iter().any(|each| each.id == step.id);
    let mut events = Vec::new();
    for step in &run.steps {
        let feedback = match step.state {
            _ if is_among(steps, step) => feedback.map(str::to_owned),
            StepState::Pending => continue,
            _ if is_among(&below, step) && step.held_by.is_none() => None,
            _ => continue,
        };
        events.push(Event::Reset { step: step.id.clone(), feedback, afresh });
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
    events.extend(is_changed.then_some(Event::Replanned { steps: plan }));
    events
}

/// A finished run that is given more to do comes back paused.
pub fn revive(run: &Run, mut events: Vec<Event>, logged: Event) -> Vec<Event> {
    if !events.is_empty() && run.state().is_finished() {
        events.push(Event::Paused);
    }
    events.push(logged);
    events
}

pub fn moved(step: &StepId, to: StepState, reason: String) -> Event {
    Event::Moved { step: step.clone(), to, reason: Some(reason) }
}

pub fn completed(step: &StepId) -> Event {
    Event::Moved { step: step.clone(), to: StepState::Completed, reason: None }
}

pub fn released(step: &StepId) -> Event {
    Event::Moved { step: step.clone(), to: StepState::Pending, reason: None }
}

pub fn intervened(kind: InterventionKind, step: Option<&StepId>, reason: Option<String>) -> Event {
    Event::Intervened(Intervention { kind, step: step.cloned(), reason })
}

pub fn expect<'a>(run: &'a Run, id: &StepId, states: &[StepState]) -> Result<&'a RunStep> {
    let step = run.step(id)?;
    if states.contains(&step.state) {
        return Ok(step);
    }
    let (number, state) = (run.number(id), step.state);
    let states = states.iter().map(StepState::to_string).collect::<Vec<_>>().join(", ");
    Err(refuse(
        format!("step {number} ({id}) is {state}, and this needs one that is: {states}"),
        format!("see `roll mission explain {}`", run.id),
    ))
}

fn unheld<'a>(run: &Run, step: &'a RunStep) -> Result<&'a RunStep> {
    let Some(holder) = &step.held_by else { return Ok(step) };
    Err(refuse(
        format!("`{}` is blocked only because it waits on `{holder}`", step.id),
        format!("run `roll mission retry {}`", run.number(holder)),
    ))
}

pub fn nothing_to_approve(run: &Run) -> anyhow::Error {
    let id = &run.id;
    refuse(
        format!("nothing in the run {id} waits for approval"),
        format!("see `roll mission explain {id}`"),
    )
}

pub fn is_over(run: &Run) -> anyhow::Error {
    let (id, state) = (&run.id, run.state());
    refuse(
        format!("the run {id} has ended as {state}"),
        format!("see `roll mission report {id}`; `retry` or `reopen` a step to go on"),
    )
}
