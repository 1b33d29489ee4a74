//! The brainstorm: separate analyses, a dispute over their claims, and directions that rest on the
//! claims that survive.

mod graph;
pub mod render;
pub mod request;
#[cfg(test)]
mod tests;
mod voice;

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

pub use self::graph::Graph;
use self::graph::MOST_LOOPS;
use self::request::BrainstormRequest;
use self::voice::{CONTRARIAN, Voice};
use crate::lang::{Message, msg};
use crate::mission::run::moves::LoopAction;
use crate::mission::runs::context::HandIn;
use crate::mission::{Guidance, Item, Run, RunStep, Runs, StepContext};

/// A bare task is the topic, and all else is as usual.
pub fn load_input(task: &str, file: Option<&Path>) -> Result<Value> {
    Ok(json!(file.map_or_else(|| Ok(BrainstormRequest::about(task)), BrainstormRequest::load)?))
}

pub fn request(input: &Value) -> Result<BrainstormRequest> {
    Ok(serde_json::from_value(input.clone())?)
}

pub fn scouts(input: &Value) -> Result<Vec<Item>> {
    let item = |role: String| Item {
        id: role.trim_end_matches("-scout").to_owned(),
        role: Some(role),
        scope: None,
        brief: String::new(),
        data: Value::Null,
    };
    Ok(request(input)?.scouts.into_iter().map(item).collect())
}

/// The graph that these steps' finished artifacts make.
pub fn load_graph<'a>(
    runs: &Runs,
    run: &Run,
    steps: impl IntoIterator<Item = &'a RunStep>,
) -> Result<Graph> {
    let mut graph = Graph { request: request(&run.input)?, ..Graph::default() };
    for step in steps {
        if let Some(output) = step.output.as_ref().filter(|it| it.hand_back.is_finished()) {
            // Its problems were told when it was handed in, and it is here only if they were forced.
            graph.take(&step.role, &step.produces, &runs.read(output)?);
        }
    }
    Ok(graph)
}

/// The graph with what the step is handing in, and the problems of that.
fn with_handed(
    StepContext { runs, run, step }: &StepContext,
    handed: &HandIn,
) -> Result<(Graph, Vec<Message>)> {
    let mut graph = load_graph(runs, run, run.upstream(&step.id))?;
    let problems = graph.take(&step.role, &step.produces, handed.text);
    Ok((graph, problems))
}

pub fn check(context: &StepContext, handed: &HandIn) -> Result<Vec<Message>> {
    let (graph, mut problems) = with_handed(context, handed)?;
    let revises = graph.judgement.is_some_and(|it| it.disposition.starts_with("revise"));
    if revises && context.step.rounds >= MOST_LOOPS {
        problems.push(msg!("after {MOST_LOOPS} revisions the disposition is accept or reject"));
    }
    Ok(problems)
}

pub fn judge(context: &StepContext, handed: &HandIn) -> Result<LoopAction> {
    let Some(judgement) = with_handed(context, handed)?.0.judgement else {
        return Ok(LoopAction::Stop(msg!("the judge gave no disposition")));
    };
    let redo = match judgement.disposition {
        "accept" => return Ok(LoopAction::Leave("accepted".into())),
        "reject" => {
            return Ok(LoopAction::Stop(msg!("the judge rejected it: {}", judgement.reasons)));
        }
        "revise_expand" => "expanded-concept",
        _ => "synthesis-report",
    };
    let makers = context.run.steps.iter().filter(|step| step.produces == redo);
    let reason = msg!("Revise {}: {}", judgement.targets.join(", "), judgement.reasons);
    Ok(LoopAction::Again { to: makers.map(|step| step.id.clone()).collect(), reason })
}

/// Shows a step its part of the request and the graph so far, in place of the analysts' papers.
pub fn show(StepContext { runs, run, step }: &StepContext, guidance: &mut Guidance) -> Result<()> {
    let graph = load_graph(runs, run, run.upstream(&step.id))?;
    let (request, mut brief) = (&graph.request, vec![guidance.brief.clone()]);
    if let Some(voice) = Voice::of(&step.role) {
        guidance.task = match voice.role.as_str() {
            CONTRARIAN => "Challenge the atoms below.".to_owned(),
            _ => request.show(&voice.sees),
        };
        guidance.inputs.retain(|input| input.step == step.id);
        brief.push(voice.rules(request));
    } else {
        let all = "topic objective audience constraints search_axes output_mode novelty_bias";
        guidance.task = request.show(&all.split(' ').collect::<Vec<_>>());
        guidance.inputs.retain(|input| Voice::of(&input.role).is_none());
    }
    if step.produces == "synthesis-report" {
        brief.push(format!("Advance exactly {} directions.", request.breadth));
        if request.novelty_bias == "high" {
            brief.push("Add a section `incubating-directions` with one bolder one.".to_owned());
        }
    }
    brief.push(render::truth(&graph));
    brief.retain(|part| !part.is_empty());
    guidance.brief = brief.join("\n\n");
    Ok(())
}
