//! A run as the commands report it. The fields are what `--json` prints.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::{By, Delivered, Escalation, HandedIn, Intervention, Run, RunState, RunStep, StepState};
use crate::ids::{CardId, RunId, StepId};
use crate::lang::Message;
use crate::mission::artifact::verdict::ArtifactVerdict;

#[derive(Serialize)]
pub struct Summary<'a> {
    pub id: &'a RunId,
    pub task: &'a str,
    pub mission: &'a str,
    pack: Option<&'a str>,
    pub state: RunState,
    pub completed: usize,
    pub total: usize,
    parent: Option<&'a RunId>,
    started: Timestamp,
    updated: Timestamp,
}

#[derive(Serialize)]
pub struct Explanation<'a> {
    schema: &'static str,
    #[serde(flatten)]
    summary: Summary<'a>,
    steps: Vec<StepView<'a>>,
    awaiting_approval: Option<&'a StepId>,
    gates_passed: Vec<&'a str>,
    escalations: Vec<Dated<'a, Escalation>>,
    interventions: Vec<Dated<'a, Intervention>>,
}

#[derive(Serialize)]
pub struct RunReport<'a> {
    #[serde(flatten)]
    explanation: Explanation<'a>,
    artifacts: Vec<ArtifactView<'a>>,
    pub stands: Vec<&'a StepId>,
    remains: Vec<&'a StepId>,
    /// What the mission says stands, if the run has ended short.
    partial: Option<&'a str>,
}

#[derive(Serialize)]
struct StepView<'a> {
    number: usize,
    id: &'a StepId,
    role: &'a str,
    state: StepState,
    reason: Option<&'a str>,
    produces: &'a str,
    needs: Vec<&'a StepId>,
    stage: Option<&'a str>,
    by: Option<By>,
    rounds: u32,
    delivers: bool,
    card: Option<&'a CardId>,
    delivery: Option<&'a Delivered>,
    artifact: Option<&'a str>,
    summary: Option<&'a str>,
    verdict: Option<ArtifactVerdict>,
    warnings: &'a [Message],
    forced: &'a [Message],
    approval: Option<&'a str>,
    /// Why its loop ended.
    r#loop: Option<&'a Value>,
    envelope: Option<&'a Value>,
    /// The run that does it, if it is a part of a composite task.
    run: Option<RunId>,
}

#[derive(Serialize)]
struct ArtifactView<'a> {
    step: &'a StepId,
    role: &'a str,
    r#type: &'a str,
    path: &'a str,
}

#[derive(Serialize)]
struct Dated<'a, T> {
    #[serde(flatten)]
    what: &'a T,
    at: Timestamp,
}

pub fn summary(run: &Run) -> Summary<'_> {
    Summary {
        id: &run.id,
        task: &run.task,
        mission: &run.mission.key,
        pack: run.mission.pack.as_deref(),
        state: run.state(),
        completed: completed(run),
        total: run.steps.len(),
        parent: run.parent.as_ref(),
        started: run.started,
        updated: run.updated,
    }
}

pub fn explain(run: &Run) -> Explanation<'_> {
    Explanation {
        schema: "roll.mission.run.v1",
        summary: summary(run),
        steps: run.steps.iter().map(|each| step(run, each)).collect(),
        awaiting_approval: run.awaiting().map(|step| &step.id),
        gates_passed: run.gates_passed(),
        escalations: dated(&run.escalations),
        interventions: dated(&run.interventions),
    }
}

pub fn report(run: &Run) -> RunReport<'_> {
    let is_short = matches!(run.state(), RunState::Partial | RunState::Failed);
    let mut report = RunReport {
        explanation: Explanation { schema: "roll.mission.report.v1", ..explain(run) },
        artifacts: Vec::new(),
        stands: Vec::new(),
        remains: Vec::new(),
        partial: is_short.then_some(run.mission.partial.as_str()),
    };
    for step in &run.steps {
        report.artifacts.extend(step.output.as_ref().map(|output| ArtifactView {
            step: &step.id,
            role: &step.role,
            r#type: &step.produces,
            path: &output.path,
        }));
        if step.state.is_through() {
            report.stands.push(&step.id);
        } else {
            report.remains.push(&step.id);
        }
    }
    report
}

fn step<'a>(run: &'a Run, step: &'a RunStep) -> StepView<'a> {
    let output = step.output.as_ref();
    StepView {
        number: run.number(&step.id),
        id: &step.id,
        role: &step.role,
        state: step.state,
        reason: step.reason.as_deref(),
        produces: &step.produces,
        needs: run.needs_of(step).into_iter().map(|need| &need.id).collect(),
        stage: step.stage.as_deref(),
        by: step.by,
        rounds: step.rounds,
        delivers: step.delivers,
        card: step.card.as_ref(),
        delivery: output.and_then(|it| it.delivery.as_ref()),
        artifact: output.map(|it| it.path.as_str()),
        summary: output.map(|it| it.hand_back.summary.as_str()),
        verdict: output.and_then(|it| it.hand_back.verdict),
        warnings: output.map_or(&[][..], |it| &it.warnings),
        forced: output.map_or(&[][..], |it| &it.forced),
        approval: step.approval.as_deref(),
        r#loop: run.note(Some(&step.id), "loop").filter(|_| output.is_some()),
        envelope: run.note(Some(&step.id), "envelope"),
        run: run.child(step).ok().filter(|_| step.has_child()),
    }
}

fn dated<T>(all: &[(Timestamp, T)]) -> Vec<Dated<'_, T>> {
    all.iter().map(|(at, what)| Dated { what, at: *at }).collect()
}

/// How far one stage of an audit or a swarm has come.
#[derive(Serialize)]
pub struct StageProgress<'a> {
    pub stage: &'a str,
    /// `waiting` for an approval, or else the state of its first step that is not complete.
    pub state: &'static str,
    pub completed: usize,
    pub steps: usize,
    /// Unknown until one of its steps has reported.
    pub open_findings: Option<usize>,
}

/// `count_open` counts a stage's open findings.
pub fn stages(run: &Run, count_open: impl Fn(&str) -> usize) -> Vec<StageProgress<'_>> {
    let mut stages = Vec::new();
    for steps in run.steps.chunk_by(|a, b| a.stage == b.stage) {
        let stage = steps[0].stage_name();
        let state = match steps.iter().find(|step| step.state != StepState::Completed) {
            _ if steps.iter().any(RunStep::awaits_approval) => "waiting",
            step => step.map_or(StepState::Completed, |step| step.state).into(),
        };
        let has_reported = steps.iter().any(|step| step.outputs().next().is_some());
        stages.push(StageProgress {
            stage,
            state,
            completed: steps.iter().filter(|step| step.state == StepState::Completed).count(),
            steps: steps.len(),
            open_findings: has_reported.then(|| count_open(stage)),
        });
    }
    stages
}

pub fn completed(run: &Run) -> usize {
    run.steps.iter().filter(|step| step.state == StepState::Completed).count()
}

/// The files that the owner is asked to approve.
pub fn to_approve<'a>(run: &'a Run, step: &'a RunStep) -> Vec<&'a str> {
    run.to_approve(step).map(HandedIn::original).collect()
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
