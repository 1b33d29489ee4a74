//! Every change to a run, as a pure function: from the run and a request to events or a refusal.

use anyhow::Result;

use super::moves::{LoopAction, expect, intervened, moved, released, revive, send_back};
use super::replan::Replan;
use super::{
    By, HandedIn, InterventionKind, Run, RunEvent, RunState, RunStep, StepState, recovery,
};
use crate::error::refuse;
use crate::ids::{CardId, Oid, StepId};
use crate::lang::{Message, msg};
use crate::mission::artifact::finding::Severity;

#[derive(Clone, Debug)]
pub enum RunRequest {
    Begin {
        step: StepId,
        by: By,
        tree: Option<Oid>,
    },
    /// Takes work that has been checked. `turn` is what the step's loop makes of it.
    HandIn {
        step: StepId,
        output: Box<HandedIn>,
        turn: Option<LoopAction>,
    },
    /// The owner ends the active step short of complete, for a reason in their own words.
    GiveUp {
        step: StepId,
        partial: bool,
        reason: Message,
    },
    /// Roll ends the active step short of complete.
    Fail {
        step: StepId,
        partial: bool,
        reason: Message,
    },
    /// An active step that nobody is working on any more is pending again.
    Release(StepId),
    Card {
        step: StepId,
        card: CardId,
    },
    /// The owner lets a finding stand, at this severity. `key` is the finding's.
    AcceptRisk {
        key: String,
        severity: Option<Severity>,
        reason: Message,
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
        reason: Message,
    },
    Reopen {
        step: StepId,
        reason: Message,
    },
    Reroute {
        step: StepId,
        role: String,
        reason: Message,
    },
    Escalate {
        from: String,
        to: String,
        trigger: String,
        action: String,
    },
    Replan(Box<Replan>),
}

pub fn decide(run: &Run, request: RunRequest) -> Result<Vec<RunEvent>> {
    use StepState::{Active, Blocked, Completed, Failed, Partial, Pending};
    Ok(match request {
        RunRequest::Begin { step, by, tree } => {
            may_begin(run, run.step(&step)?, by)?;
            vec![RunEvent::Began { step, by, tree }]
        }
        RunRequest::HandIn { step, output, turn } => {
            recovery::hand_in(run, expect(run, &step, &[Active])?, *output, turn)
        }
        RunRequest::GiveUp { step, partial, reason } => {
            expect(run, &step, &[Active])?;
            vec![moved(&step, if partial { Partial } else { Failed }, reason)]
        }
        RunRequest::Fail { step, partial, reason } => {
            expect(run, &step, &[Active])?;
            vec![moved(&step, if partial { Partial } else { Failed }, reason)]
        }
        RunRequest::Release(step) => {
            expect(run, &step, &[Active])?;
            vec![released(&step)]
        }
        RunRequest::Card { step, card } => {
            expect(run, &step, &[Active])?;
            vec![RunEvent::Carded { step, card }]
        }
        RunRequest::AcceptRisk { key, severity, reason } => vec![
            RunEvent::RiskAccepted { key, severity },
            intervened(InterventionKind::AcceptRisk, None, Some(reason)),
        ],
        RunRequest::Approve { step, sha256 } => {
            if !run.step(&step)?.awaits_approval() {
                return Err(nothing_to_approve(run));
            }
            let logged = intervened(InterventionKind::Approve, Some(&step), None);
            vec![RunEvent::Approval { step, sha256: Some(sha256) }, logged]
        }
        RunRequest::Pause | RunRequest::Resume if run.state().is_finished() => {
            return Err(is_over(run));
        }
        RunRequest::Pause if !run.is_paused => {
            vec![RunEvent::Paused, intervened(InterventionKind::Pause, None, None)]
        }
        RunRequest::Resume if run.is_paused => vec![RunEvent::Resumed],
        RunRequest::Pause | RunRequest::Resume => Vec::new(),
        RunRequest::Retry(step) => {
            let step = unheld(run, expect(run, &step, &[Failed, Partial, Blocked])?)?;
            let logged = intervened(InterventionKind::Retry, Some(&step.id), None);
            revive(run, send_back(run, &[step], step.reason.as_deref(), true), logged)
        }
        RunRequest::Block { step, reason } => {
            expect(run, &step, &[Pending, Active])?;
            vec![
                moved(&step, Blocked, reason.clone()),
                intervened(InterventionKind::Block, Some(&step), Some(reason)),
            ]
        }
        RunRequest::Reopen { step, reason } => {
            let step = unheld(run, expect(run, &step, &[Completed, Partial, Blocked])?)?;
            check_cap(run, step)?;
            let events = send_back(run, &[step], Some(&reason), true);
            revive(run, events, intervened(InterventionKind::Reopen, Some(&step.id), Some(reason)))
        }
        RunRequest::Reroute { step, role, reason } => {
            let old = expect(run, &step, &[Pending, Active, Partial, Failed, Blocked])?;
            if old.part.is_some() {
                let hint = msg!("reroute a step of its own run, {}", run.child(old)?);
                return Err(refuse(msg!("`{step}` is a run of its own"), hint));
            }
            let reason = msg!("{} -> {role}: {reason}", old.role);
            let mut steps = run.plan();
            steps[run.number(&step)].role = role;
            vec![
                RunEvent::Replanned { steps },
                intervened(InterventionKind::Reroute, Some(&step), Some(reason)),
            ]
        }
        RunRequest::Replan(replan) => replan.decide(run)?,
        RunRequest::Escalate { from, to, trigger, action } => {
            let target = run.steps.iter().rfind(|it| it.state == Completed && it.answers_to(&to));
            target.map(|step| check_cap(run, step)).transpose()?;
            let (events, logged) = recovery::escalate(run, target, from, to, trigger, action);
            revive(run, events, logged)
        }
    })
}

pub fn may_begin(run: &Run, step: &RunStep, by: By) -> Result<()> {
    let (id, own) = (&run.id, &step.id);
    let explain = msg!("see `roll mission explain {id}`");
    if run.state() == RunState::Paused && run.is_paused {
        return Err(refuse(msg!("the run {id} is paused"), msg!("run `roll mission resume {id}`")));
    }
    expect(run, own, &[StepState::Pending])?;
    if step.is_stand_in() || !run.is_ready(step) {
        return Err(refuse(msg!("`{own}` waits on the steps before it"), explain));
    }
    match run.active().next().filter(|_| by == By::Hand) {
        Some(other) => Err(refuse(msg!("`{}` is still active", other.id), explain)),
        None => Ok(()),
    }
}

/// Refuses a step that is blocked only by another.
fn unheld<'a>(run: &Run, step: &'a RunStep) -> Result<&'a RunStep> {
    let Some(holder) = &step.held_by else { return Ok(step) };
    Err(refuse(
        msg!("`{}` is blocked only because it waits on `{holder}`", step.id),
        msg!("run `roll mission retry {}`", run.number(holder)),
    ))
}

pub fn nothing_to_approve(run: &Run) -> anyhow::Error {
    let id = &run.id;
    refuse(
        msg!("nothing in the run {id} waits for approval"),
        msg!("see `roll mission explain {id}`"),
    )
}

pub fn is_over(run: &Run) -> anyhow::Error {
    let (id, state) = (&run.id, run.state());
    refuse(
        msg!("the run {id} has ended as {state}"),
        msg!("see `roll mission report {id}`; `retry` or `reopen` a step to go on"),
    )
}

/// Refuses to send `step` back when that would start a review beyond the cap.
fn check_cap(run: &Run, step: &RunStep) -> Result<()> {
    let is_about = |review: &&RunStep| review.id == step.id || review.waits_on(step);
    let Some(review) = run.awaiting().filter(is_about).filter(|it| it.is_last_review()) else {
        return Ok(());
    };
    Err(refuse(
        msg!("ORCH_REVIEW_CAP: `{review}` has had its last round", review = review.id),
        "edit the document yourself if it needs that, and then run `roll mission approve`",
    ))
}
