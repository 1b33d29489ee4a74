//! A run as JSON: what `--json` prints, and what the text and the page are drawn from.

use serde::Serialize;
use serde_json::{Value, json};

use crate::mission::kinds::band;
use crate::mission::runs::subjects;
use crate::mission::{By, Output, Run, RunState, RunStep, StepState};

pub fn summary(run: &Run) -> Value {
    json!({
        "id": run.id,
        "task": run.task,
        "mission": run.mission.key,
        "pack": run.mission.pack,
        "state": run.state(),
        "completed": completed(run),
        "total": run.steps.len(),
        "parent": run.parent,
        "started": run.started,
        "updated": run.updated,
    })
}

pub fn explain(run: &Run) -> Value {
    let mut view = summary(run);
    view["schema"] = "roll.mission.run.v1".into();
    view["steps"] = run.steps.iter().map(|each| step(run, each)).collect();
    view["awaiting_approval"] = json!(run.awaiting().map(|step| &step.id));
    view["gates_passed"] = json!(band::gates_passed(run));
    view["escalations"] = run.escalations.iter().map(|(at, it)| dated(at, it)).collect();
    view["interventions"] = run.interventions.iter().map(|(at, it)| dated(at, it)).collect();
    view
}

pub fn report(run: &Run) -> Value {
    let ids = |steps: Vec<&RunStep>| steps.iter().map(|step| json!(step.id)).collect::<Value>();
    let (stands, remains) = run.steps.iter().partition(|step| step.state.is_through());
    let is_short = matches!(run.state(), RunState::Partial | RunState::Failed);
    let artifact = |step: &RunStep| {
        let path = &step.output.as_ref()?.path;
        Some(json!({"step": step.id, "role": step.role, "type": step.produces, "path": path}))
    };
    let mut view = explain(run);
    view["schema"] = "roll.mission.report.v1".into();
    view["artifacts"] = run.steps.iter().filter_map(artifact).collect();
    view["stands"] = ids(stands);
    view["remains"] = ids(remains);
    view["partial"] = json!(is_short.then_some(&run.mission.partial));
    view
}

fn step(run: &Run, step: &RunStep) -> Value {
    let output = step.output.as_ref();
    let child = step.has_child().then(|| run.child(step).ok());
    json!({
        "number": run.number(&step.id),
        "id": step.id,
        "role": step.role,
        "state": step.state,
        "reason": step.reason,
        "produces": step.produces,
        "needs": run.needs_of(step).iter().map(|need| &need.id).collect::<Vec<_>>(),
        "stage": step.stage,
        "by": step.by,
        "rounds": step.rounds,
        "delivers": step.delivers,
        "card": step.card,
        "delivery": output.map(|it| &it.delivery),
        "artifact": output.map(|it| &it.path),
        "summary": output.map(|it| &it.hand_back.summary),
        "verdict": output.map(|it| it.hand_back.verdict),
        "warnings": output.map_or(&[][..], |it| &it.warnings),
        "forced": output.map_or(&[][..], |it| &it.forced),
        "approval": step.approval,
        "loop": run.note(Some(&step.id), "loop").filter(|_| output.is_some()),
        "envelope": run.note(Some(&step.id), "envelope"),
        "run": child,
    })
}

fn dated(at: &jiff::Timestamp, what: &impl Serialize) -> Value {
    let mut view = json!(what);
    view["at"] = json!(at);
    view
}

pub fn completed(run: &Run) -> usize {
    run.steps.iter().filter(|step| step.state == StepState::Completed).count()
}

/// The files that the owner is asked to approve.
pub fn to_approve<'a>(run: &'a Run, step: &'a RunStep) -> Vec<&'a str> {
    subjects(run, step).map(Output::original).collect()
}

/// How much of the owner's attention a run took.
#[derive(Serialize)]
pub struct Friction {
    pub steps: usize,
    pub by_hand: usize,
    pub interventions: usize,
    pub escalations: usize,
    pub touches: usize,
    pub level: &'static str,
}

pub fn friction(run: &Run) -> Friction {
    let has_ended = |step: &&RunStep| step.output.is_some() || step.state.is_stuck();
    let by_hand = run.steps.iter().filter(has_ended).filter(|it| it.by == Some(By::Hand)).count();
    let (interventions, escalations) = (run.interventions.len(), run.escalations.len());
    let (steps, touches) = (run.steps.len(), by_hand + interventions + escalations);
    let level = match touches {
        _ if touches <= steps => "low",
        _ if touches <= 2 * steps => "medium",
        _ => "high",
    };
    Friction { steps, by_hand, interventions, escalations, touches, level }
}
