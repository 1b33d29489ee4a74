//! What the band mission needs beyond its file: envelopes, a capped review, and a plan's tasks.

mod tasks;

use std::collections::HashSet;

use anyhow::Result;

use super::{HandIn, LoopAction, Until};
use crate::error::refuse;
use crate::mission::artifact::hand_back::Verdict;
use crate::mission::{GateOutcome, Item, Run, RunStep, Runs, StepContext, StepState};
use crate::role::envelope::{Envelope, check_scope};

/// The envelope that a step's dispatch stored or, with none, the one that it would get.
pub fn envelope_of(runs: &Runs, run: &Run, step: &RunStep) -> Result<Envelope> {
    match run.note(Some(&step.id), "envelope") {
        Some(stored) if stored["role"] == step.role => Ok(serde_json::from_value(stored.clone())?),
        _ => draw_up(runs, run, step, None)?.map_err(anyhow::Error::msg),
    }
}

/// Halts a step whose scope cannot be dispatched.
pub fn seal_envelope(&StepContext { runs, run, step }: &StepContext) -> Result<GateOutcome> {
    Ok(match draw_up(runs, run, step, step.scope.as_deref())? {
        Ok(envelope) => GateOutcome::Open(Some(serde_json::to_value(envelope)?)),
        Err(why) => GateOutcome::Halt(format!("its envelope is not valid: {why}")),
    })
}

fn draw_up(
    runs: &Runs,
    run: &Run,
    step: &RunStep,
    scope: Option<&[String]>,
) -> Result<Result<Envelope, String>> {
    let (gate, test) = (step.passes.as_deref(), run.test.as_deref());
    Ok(Envelope::new(&step.role, &runs.contract(step)?, scope, gate, test))
}

/// A named gate is passed when every step that names it is complete, and approved if it must be.
pub fn gates_passed(run: &Run) -> Vec<&str> {
    let is_through = |step: &RunStep| step.state == StepState::Completed && !step.awaits_approval();
    let mut gates: Vec<_> = run.steps.iter().filter_map(|step| step.passes.as_deref()).collect();
    let mut seen = HashSet::new();
    gates.retain(|&gate| {
        seen.insert(gate)
            && run.steps.iter().filter(|it| it.passes.as_deref() == Some(gate)).all(is_through)
    });
    gates
}

/// Reviews are counted over the whole run, so reopening a step buys no more of them.
pub fn judge_review(&StepContext { run, step, .. }: &StepContext, handed: &HandIn) -> LoopAction {
    let is_unchanged = |author: &&RunStep| {
        let pair = author.output.as_ref().zip(author.earlier.last());
        pair.is_some_and(|(new, old)| new.sha256 == old.sha256)
    };
    let closed = match handed.hand_back.verdict {
        Some(Verdict::Accept) => "clean",
        None => "skipped:it states no verdict",
        _ if !step.earlier.is_empty() && run.needs_of(step).iter().any(is_unchanged) => "unchanged",
        _ if is_last_review(step) => "cap",
        _ => return LoopAction::Again { to: Vec::new(), reason: handed.hand_back.why() },
    };
    LoopAction::Leave(closed.to_owned())
}

fn is_last_review(step: &RunStep) -> bool {
    let most = step.repeat.as_ref().filter(|it| it.until == Until::Reviewed).map(|it| it.max);
    most.is_some_and(|most| step.earlier.len() + 1 >= most as usize)
}

/// Refuses to send `step` back when that would start a review beyond the cap.
pub fn check_cap(run: &Run, step: &RunStep) -> Result<()> {
    let is_about = |review: &&RunStep| review.id == step.id || review.waits_on(step);
    let Some(review) = run.awaiting().filter(is_about).filter(|it| is_last_review(it)) else {
        return Ok(());
    };
    Err(refuse(
        format!("ORCH_REVIEW_CAP: `{review}` has had its last round", review = review.id),
        "edit the document yourself if it needs that, and then run `roll mission approve`",
    ))
}

/// What would keep a plan from being built.
pub fn check_plan(text: &str) -> Vec<String> {
    let all = tasks::read(text);
    if all.is_empty() {
        return vec!["the plan has no task; write each as `- [ ] Title` under `Tasks`".to_owned()];
    }
    let fault = |(number, task): (usize, &tasks::Task)| match check_scope(&task.files) {
        Ok(()) => None,
        Err(_) if task.files.is_empty() => {
            Some(format!("task {number} has no line `Files:` with its paths"))
        }
        Err(why) => Some(format!("task {number}: {why}")),
    };
    (1..).zip(&all).filter_map(fault).collect()
}

/// One item for each task of the approved plan, scoped to its files.
pub fn list_tasks(&StepContext { runs, run, step }: &StepContext) -> Result<Vec<Item>> {
    let plan = run.upstream(&step.id).into_iter().rfind(|above| above.produces == "plan");
    let Some(plan) = plan.and_then(|plan| plan.output.as_ref()) else {
        return Err(refuse(
            "`for_each: tasks` has no plan before it",
            "add a step that produces `plan`",
        ));
    };
    let all = tasks::read(&runs.read(plan)?);
    if all.is_empty() {
        return Err(refuse("the approved plan has no task", "reopen the plan"));
    }
    let item = |(number, tasks::Task { text, files }): (usize, tasks::Task)| {
        // It may tick its box in a plan that is one of the project's files.
        let with_plan = [files.clone(), Vec::from_iter(plan.document.clone())].concat();
        let fits = !files.is_empty() && check_scope(&with_plan).is_ok();
        Item {
            id: number.to_string(),
            scope: Some(if fits { with_plan } else { files }),
            brief: format!("Task {number} of the plan: {text}"),
            ..Item::default()
        }
    };
    Ok((1..).zip(all).map(item).collect())
}
