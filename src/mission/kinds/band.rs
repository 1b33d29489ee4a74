//! What the band mission needs beyond its file: envelopes, a capped review, and a plan's tasks.

mod tasks;

use anyhow::Result;

use crate::error::refuse;
use crate::lang::{Message, msg};
use crate::mission::artifact::verdict::ArtifactVerdict;
use crate::mission::run::moves::LoopAction;
use crate::mission::runs::context::HandIn;
use crate::mission::{GateOutcome, Item, Run, RunStep, Runs, StepContext};
use crate::role::envelope::{Envelope, check_scope};

/// The envelope that a step's dispatch stored or, with none, the one that it would get.
pub fn envelope_of(runs: &Runs, run: &Run, step: &RunStep) -> Result<Envelope> {
    match run.note(Some(&step.id), "envelope") {
        Some(stored) if stored["role"] == step.role => Ok(serde_json::from_value(stored.clone())?),
        _ => build_envelope(runs, run, step, None)?.map_err(anyhow::Error::msg),
    }
}

/// Halts a step whose scope cannot be dispatched.
pub fn check_envelope(&StepContext { runs, run, step }: &StepContext) -> Result<GateOutcome> {
    Ok(match build_envelope(runs, run, step, step.scope.as_deref())? {
        Ok(envelope) => GateOutcome::Open(Some(serde_json::to_value(envelope)?)),
        Err(why) => GateOutcome::Halt(msg!("its envelope is not valid: {why}")),
    })
}

fn build_envelope(
    runs: &Runs,
    run: &Run,
    step: &RunStep,
    scope: Option<&[String]>,
) -> Result<Result<Envelope, Message>> {
    let (gate, test) = (step.passes.as_deref(), run.test.as_deref());
    Ok(Envelope::new(&step.role, &runs.contract(step)?, scope, gate, test))
}

/// Reviews are counted over the whole run, so reopening a step buys no more of them.
pub fn judge_review(&StepContext { run, step, .. }: &StepContext, handed: &HandIn) -> LoopAction {
    let is_unchanged = |author: &&RunStep| {
        let pair = author.output.as_ref().zip(author.earlier.last());
        pair.is_some_and(|(new, old)| new.sha256 == old.sha256)
    };
    let closed = match handed.hand_back.verdict {
        Some(ArtifactVerdict::Accept) => "clean",
        None => "skipped:it states no verdict",
        _ if !step.earlier.is_empty() && run.needs_of(step).iter().any(is_unchanged) => "unchanged",
        _ if step.is_last_review() => "cap",
        _ => return LoopAction::Again { to: Vec::new(), reason: handed.hand_back.why() },
    };
    LoopAction::Leave(closed.into())
}

/// What would keep a plan from being built.
pub fn check_plan(text: &str) -> Vec<Message> {
    let all = tasks::read(text);
    if all.is_empty() {
        return vec![msg!("the plan has no task; write each as `- [ ] Title` under `Tasks`")];
    }
    let fault = |(number, task): (usize, &tasks::PlanTask)| match check_scope(&task.files) {
        Ok(()) => None,
        Err(_) if task.files.is_empty() => {
            Some(msg!("task {number} has no line `Files:` with its paths"))
        }
        Err(why) => Some(msg!("task {number}: {why}")),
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
    let item = |(number, tasks::PlanTask { text, files }): (usize, tasks::PlanTask)| {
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
