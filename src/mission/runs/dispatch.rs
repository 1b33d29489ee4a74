//! What each step's agent would be given. It starts none, and stores nothing.

use anyhow::Result;
use serde::Serialize;

use super::{NewRun, Runs};
use crate::agent::Shell;
use crate::config::agents::Roster;
use crate::engine;
use crate::error::{Refusal, describe};
use crate::ids::{RunId, StepId};
use crate::lang::Message;
use crate::mission::go::prompt;
use crate::mission::{Run, RunStep, StepState};
use crate::role::cast::{self, CastRequest, ReviewMode, Standing};

#[derive(Serialize)]
pub struct Dispatch {
    /// In a composite task, the run of the step's part.
    pub run: RunId,
    pub number: usize,
    pub id: StepId,
    pub role: String,
    pub state: StepState,
    pub needs: Vec<StepId>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub tools: Vec<&'static str>,
    /// The one command that its shell may run.
    pub only_command: Option<String>,
    pub scope: Option<Vec<String>>,
    pub delivers: bool,
    pub max_turns: u32,
    pub max_usd: f64,
    pub max_seconds: u64,
    /// With the artifacts that there are so far.
    pub prompt: Option<String>,
    /// Why it could not be dispatched now.
    pub problems: Vec<Message>,
}

impl Runs {
    /// Every step of the run, or `only` that one. A part of a composite task stands for its steps.
    pub fn dispatch(
        &self,
        run: &Run,
        only: Option<&StepId>,
        roster: &Roster,
    ) -> Result<Vec<Dispatch>> {
        let standing = engine::load_standing(&self.ledger, roster, &self.workspace.policy.limits)?;
        let mut all = Vec::new();
        for step in run.steps.iter().filter(|step| only.is_none_or(|only| *only == step.id)) {
            let Some(part) = &step.part else {
                all.push(plan(self, run, step, roster, &standing)?);
                continue;
            };
            let child = if step.has_child() && !step.is_waiting() {
                self.load(&run.child(step)?)?
            } else {
                let start = self.prepare(NewRun::of(&part.task, part.mission.clone()))?;
                Run::new(run.child_at(step, step.attempt + 1)?, run.updated, start)
            };
            all.extend(self.dispatch(&child, None, roster)?);
        }
        Ok(all)
    }
}

fn plan(
    runs: &Runs,
    run: &Run,
    step: &RunStep,
    roster: &Roster,
    standing: &Standing,
) -> Result<Dispatch> {
    let mut problems = Vec::from_iter(prompt::envelope(runs, run, step)?.err());
    let (role, seed) = (prompt::binding(runs, step)?, &format!("{}/{}", run.id, step.id));
    let wanted = CastRequest { role, seed, builder: None, review: ReviewMode::Auto, standing };
    let agent = unless_refused(cast::cast(roster, &wanted), &mut problems)?.map(|it| it.agent);
    let prompt = unless_refused(prompt::of_step(runs, run, step, None, None), &mut problems)?;
    let (contract, limits) = (runs.contract(step)?, run.mission.limits);
    let mask = contract.mask(run.test.as_deref());
    let tools = [
        (true, "read"),
        (mask.create, "write"),
        (mask.edit, "edit"),
        (mask.shell != Shell::None, "shell"),
    ];
    Ok(Dispatch {
        number: run.number(&step.id),
        run: run.id.clone(),
        id: step.id.clone(),
        role: step.role.clone(),
        state: step.state,
        needs: run.needs_of(step).into_iter().map(|need| need.id.clone()).collect(),
        model: agent.as_ref().and_then(|agent| agent.model.clone()),
        agent: agent.map(|agent| agent.name),
        tools: tools.into_iter().filter_map(|(may, tool)| may.then_some(tool)).collect(),
        only_command: if let Shell::Only(command) = mask.shell { Some(command) } else { None },
        scope: if step.delivers { contract.write_scope } else { Some(Vec::new()) },
        delivers: step.delivers,
        max_turns: limits.turns,
        max_usd: limits.usd,
        max_seconds: limits.timeout.min(runs.workspace.policy.limits.agent_timeout).as_secs(),
        prompt: prompt.map(|prompt| prompt.text),
        problems,
    })
}

fn unless_refused<T>(result: Result<T>, problems: &mut Vec<Message>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is::<Refusal>() => {
            problems.push(describe(&error));
            Ok(None)
        }
        result => result.map(Some),
    }
}
