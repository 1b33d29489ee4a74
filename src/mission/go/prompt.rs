//! What a step's agent is given: its binding, its envelope and its prompt.

use anyhow::Result;
use serde_json::{Value, json};

use crate::engine::step_call::USUAL_PATH;
use crate::ids::{Oid, Role};
use crate::lang::Message;
use crate::mission::{Delivered, Guidance, Run, RunStep, Runs};
use crate::role::contract::{Contract, RoleTool};
use crate::role::envelope::Envelope;
use crate::role::prompt::{Reminder, load_conventions};
use crate::role::{Prompt, Topic, assemble};
use crate::text;
use crate::text::fenced;

/// The upstream artifacts share this much of a prompt.
const ROOM_FOR_INPUTS: usize = 192 * 1024;

/// Whose agent in `agents.yaml` takes the step.
pub fn binding(runs: &Runs, step: &RunStep) -> Result<Role> {
    let usual = if step.reviews { Role::Evaluate } else { Role::Execute };
    Ok(runs.contract(step)?.slot.unwrap_or(usual))
}

/// A step that delivers nothing has nothing to write but its artifact.
fn contract(runs: &Runs, step: &RunStep) -> Result<Contract> {
    let mut contract = runs.contract(step)?;
    if !step.delivers {
        contract.write_scope.get_or_insert_default();
    }
    Ok(contract)
}

/// The inner error says why the step cannot be dispatched.
pub fn envelope(runs: &Runs, run: &Run, step: &RunStep) -> Result<Result<Envelope, Message>> {
    let (scope, gate) = (step.scope.as_deref().filter(|_| step.delivers), step.passes.as_deref());
    Ok(Envelope::new(&step.role, &contract(runs, step)?, scope, gate, run.test.as_deref()))
}

/// `so_far` is the base that the slot's files already differ from, after an earlier call.
pub fn of_step(
    runs: &Runs,
    run: &Run,
    step: &RunStep,
    so_far: Option<&Oid>,
    reminder: Option<&Reminder>,
) -> Result<Prompt> {
    let (workspace, guidance) = (&runs.workspace, runs.guidance(run, &step.id)?);
    let role = runs.catalog.roles.load(&step.role)?.with_contract(contract(runs, step)?);
    let mut inputs = inputs(runs, run, &guidance)?;
    for input in &mut inputs {
        input["text"] = input["text"].as_str().map(fenced).into();
    }
    let filled = |text: &str| Some(text.trim()).filter(|text| !text.is_empty()).map(fenced);
    let conventions = run.base.as_ref().filter(|_| step.delivers);
    let data = json!({
        "step": guidance,
        "task": filled(&guidance.task),
        "feedback": guidance.feedback.as_deref().and_then(filled),
        "inputs": inputs,
        "scope": guidance.scope.as_ref().map(|scope| json!(scope).to_string()),
        "file": role.contract.has(RoleTool::Write).then_some(USUAL_PATH),
        "test": run.test.as_deref().filter(|_| role.contract.has(RoleTool::Shell)).map(fenced),
        "conventions": conventions.map(|base| load_conventions(workspace, base)).transpose()?,
        "so_far": so_far,
        "reminder": reminder.map(|it| json!({ "problem": it.problem, "said": fenced(&it.said) })),
    });
    let task = workspace.templates.render("prompts/step.md", &data)?;
    let topic = format!("{}\n{}", guidance.task, guidance.brief);
    assemble(workspace, &role, Topic::Text(&topic), &task)
}

/// The artifacts that a step works from. A short one leaves its share of the room to the others.
pub(super) fn inputs(runs: &Runs, run: &Run, guidance: &Guidance) -> Result<Vec<Value>> {
    let texts = guidance.inputs.iter().map(|input| runs.read_file(&input.path));
    let texts = texts.collect::<Result<Vec<_>>>()?;
    let mut share = ROOM_FOR_INPUTS;
    while texts.iter().map(|text| text.len().min(share)).sum::<usize>() > ROOM_FOR_INPUTS {
        share = share * 9 / 10;
    }
    let shown = guidance.inputs.iter().zip(&texts).map(|(input, text)| {
        let outputs = run.outputs();
        let merge = outputs.filter(|it| it.path == input.path).find_map(|it| match &it.delivery {
            Some(Delivered::Merged { commit, .. }) => Some(commit),
            _ => None,
        });
        json!({
            "step": input.step,
            "role": input.role,
            "produces": input.produces,
            "text": text::head_and_tail(text, share),
            "whole": (text.len() > share).then(|| runs.workspace.root().join(&input.path)),
            "merge": merge,
        })
    });
    Ok(shown.collect())
}
