//! Changes a run's plan when the facts change, and keeps the work that is still good.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

use super::RunEvent;
use super::moves::{expect, intervened, released, revive, send_back};
use crate::error::refuse;
use crate::ids::StepId;
use crate::lang::msg;
use crate::mission::definition::free_id;
use crate::mission::definition::plan::MOST_STEPS;
use crate::mission::{InterventionKind, Run, RunStep, StepDefinition, StepState};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ReplanCause {
    ScopeChange,
    ArtifactChanged,
    ReviewFinding,
    NewRequirement,
    DependencyDiscovered,
    PriorityChange,
}

#[derive(Clone, Debug)]
pub struct Replan {
    pub cause: ReplanCause,
    pub text: String,
    /// The step that it is about.
    pub step: Option<StepId>,
    pub add: Option<StepDefinition>,
    pub after: Option<StepId>,
}

impl Replan {
    /// Whether it moves a step, which the owner must confirm.
    pub fn reorders(&self) -> bool {
        self.cause == ReplanCause::PriorityChange
            || self.cause == ReplanCause::DependencyDiscovered && self.add.is_none()
    }

    pub(super) fn decide(self, run: &Run) -> Result<Vec<RunEvent>> {
        let cause = self.cause;
        let lacks = |flag: &str| {
            refuse(msg!("`{cause}` needs `{flag}`"), "see `roll mission replan --help`")
        };
        let about = self.step.as_ref().map(|id| run.step(id)).transpose()?;
        let named = self.after.as_ref().map(|id| run.step(id)).transpose()?;
        let subject = || about.ok_or_else(|| lacks("--step"));
        let inserts = matches!(
            cause,
            ReplanCause::ReviewFinding
                | ReplanCause::NewRequirement
                | ReplanCause::DependencyDiscovered
        );
        if self.add.is_some() && !inserts {
            return Err(refuse(msg!("`{cause}` adds no step"), "use `new-requirement`"));
        }
        let consumers = |step: &RunStep| run.steps.iter().filter(|it| it.waits_on(step)).collect();
        let reopened: Vec<&RunStep> = match cause {
            ReplanCause::ScopeChange => vec![subject()?],
            ReplanCause::ArtifactChanged | ReplanCause::ReviewFinding => consumers(subject()?),
            ReplanCause::NewRequirement if self.add.is_none() => return Err(lacks("--add")),
            ReplanCause::NewRequirement
            | ReplanCause::DependencyDiscovered
            | ReplanCause::PriorityChange => Vec::new(),
        };
        let mut events = send_back(run, &reopened, Some(&self.text), true);
        let now = run.clone().after(events.iter().map(|event| (run.updated, event.clone())))?;

        let mut steps = now.plan();
        let placed = if self.reorders() {
            let step = expect(run, &subject()?.id, &[StepState::Pending])?;
            let done = || run.steps.iter().rfind(|step| step.state.is_through());
            let after = match cause {
                ReplanCause::DependencyDiscovered => Some(named.ok_or_else(|| lacks("--after"))?),
                _ => named.or_else(done),
            };
            Some((take_out(&mut steps, step, after)?, after))
        } else if let Some(mut step) = self.add {
            step.id = free_id(step.id.as_str(), &steps)?;
            (step.name, step.task) = (step.id.clone(), Some(self.text.clone()));
            let after = match (named, about) {
                (Some(named), _) => Some(named),
                // What a step turns out to depend on goes before it.
                (None, Some(about)) if cause == ReplanCause::DependencyDiscovered => {
                    run.needs_of(about).pop()
                }
                (None, Some(about)) => Some(about),
                (None, None) => run.steps.iter().rfind(|step| !step.reviews),
            };
            Some((step, after))
        } else {
            None
        };
        if let Some((step, after)) = placed {
            let after = after.map(|after| now.step(&after.id).cloned()).transpose()?;
            let id = step.id.clone();
            put_in(&mut steps, step, after.as_deref())?;
            let new = now.after([(run.updated, RunEvent::Replanned { steps: steps.clone() })])?;
            let active =
                new.downstream(&id).into_iter().filter(|each| each.state == StepState::Active);
            events.extend(active.map(|each| released(&each.id)));
            events.push(RunEvent::Replanned { steps });
        }
        let reason = msg!("{cause}: {}", self.text);
        Ok(revive(
            run,
            events,
            intervened(InterventionKind::Replan, self.step.as_ref(), Some(reason)),
        ))
    }
}

/// What needed `step` inherits its needs.
fn take_out(
    steps: &mut Vec<StepDefinition>,
    step: &StepDefinition,
    after: Option<&RunStep>,
) -> Result<StepDefinition> {
    if step.for_each.is_some() || after.is_some_and(|after| after.id == step.id) {
        let hint = "move a single step, to a place after another";
        return Err(refuse(msg!("`{}` cannot be moved there", step.id), hint));
    }
    steps.retain(|each| each.id != step.id);
    for other in steps.iter_mut().filter(|other| other.waits_on(step)) {
        other.needs.retain(|need| *need != step.id);
        other.needs.extend(step.needs.iter().cloned());
    }
    Ok(step.clone())
}

/// `step` takes over the dependants of `after`, or with none goes first.
fn put_in(
    steps: &mut Vec<StepDefinition>,
    mut step: StepDefinition,
    after: Option<&StepDefinition>,
) -> Result<()> {
    if steps.len() >= MOST_STEPS {
        return Err(refuse(msg!("a run has at most {MOST_STEPS} steps"), "start another"));
    }
    for other in steps.iter_mut() {
        if after.map_or(other.needs.is_empty(), |after| other.waits_on(after)) {
            other.needs.retain(|need| after.is_none_or(|after| *need != after.id));
            other.needs.push(step.id.clone());
        }
    }
    step.needs = after.iter().map(|after| after.id.clone()).collect();
    let at = after.and_then(|after| steps.iter().position(|each| each.id == after.id));
    steps.insert(at.map_or(0, |at| at + 1), step);
    Ok(())
}

/// What a replan did.
#[derive(Serialize)]
pub struct Difference {
    pub preserved: Vec<StepId>,
    pub reopened: Vec<StepId>,
    pub inserted: Vec<StepId>,
    pub order: Vec<StepId>,
}

impl Difference {
    pub fn between(old: &Run, new: &Run) -> Self {
        let before = |step: &RunStep| old.steps.iter().find(|each| each.id == step.id);
        let select = |wanted: &dyn Fn(&RunStep) -> bool| {
            new.steps.iter().filter(|step| wanted(step)).map(|step| step.id.clone()).collect()
        };
        let had_moved = |old: &RunStep| !old.is_waiting();
        Self {
            preserved: select(&|step| step.state == StepState::Completed),
            reopened: select(&|step| !had_moved(step) && before(step).is_some_and(had_moved)),
            inserted: select(&|step| before(step).is_none()),
            order: select(&|_| true),
        }
    }
}
