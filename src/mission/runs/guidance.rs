//! What a step is told, whether a person or an agent does it.

use anyhow::Result;
use serde::Serialize;

use crate::ids::StepId;
use crate::mission::artifact::hand_back::required_evidence;
use crate::mission::definition::Branch;
use crate::mission::{Run, RunStep, Runs, StepContext};
use crate::role::context;
use crate::role::contract::EvidenceKind;

#[derive(Clone, Debug, Serialize)]
pub struct Guidance {
    pub step: StepId,
    /// Counts from 0.
    pub number: usize,
    pub of: usize,
    pub role: String,
    pub task: String,
    /// What this step is to do, and what it is for.
    pub brief: String,
    pub produces: String,
    /// Each with the fewest items that it may list, or 0.
    pub sections: Vec<RequiredSection>,
    pub done_when: Vec<String>,
    pub stop_when: Vec<String>,
    pub scope: Option<Vec<String>>,
    pub gate: Option<String>,
    pub inputs: Vec<Upstream>,
    /// Why the work came back, or what an earlier step passed on.
    pub feedback: Option<String>,
    /// The escalations that start here.
    pub triggers: Vec<Branch>,
    pub evidence: Vec<EvidenceKind>,
    pub reviews: bool,
    pub delivers: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct RequiredSection {
    pub name: String,
    pub least: usize,
}

/// An artifact to work from.
#[derive(Clone, Debug, Serialize)]
pub struct Upstream {
    pub step: StepId,
    pub role: String,
    pub produces: String,
    /// From the top of the project.
    pub path: String,
}

impl Runs {
    pub fn guidance(&self, run: &Run, id: &StepId) -> Result<Guidance> {
        let step = run.step(id)?;
        let contract = self.contract(step)?;
        let sections = contract.artifact.iter().flat_map(|artifact| {
            artifact.sections.iter().map(|name| RequiredSection {
                name: name.clone(),
                least: artifact.minimums.get(name).copied().unwrap_or(0),
            })
        });
        let gaps = run.upstream(id).into_iter().filter(|above| above.state.is_stuck());
        let gaps = gaps.map(|gap| format!("`{}` is {}, so name it as a gap.", gap.id, gap.state));
        let brief = step.task.iter().chain(step.item.as_ref().map(|item| &item.brief)).cloned();
        let triggers = run.mission.escalations.iter().filter(|it| step.answers_to(&it.from));
        let mut guidance = Guidance {
            step: id.clone(),
            number: run.number(id),
            of: run.steps.len(),
            role: step.role.clone(),
            task: run.task.clone(),
            brief: brief
                .chain(gaps)
                .chain(context::point_to(self.workspace.root())?)
                .collect::<Vec<_>>()
                .join("\n\n"),
            produces: step.produces.clone(),
            sections: sections.collect(),
            done_when: contract.quality_bar.0.clone(),
            stop_when: run.mission.stop_when.clone(),
            scope: contract.write_scope.clone(),
            gate: step.passes.clone(),
            inputs: self.inputs(run, step)?,
            feedback: step.feedback.clone().or_else(|| passed_on(run, step)),
            triggers: triggers.cloned().collect(),
            evidence: required_evidence(&contract),
            reviews: step.reviews,
            delivers: step.delivers,
        };
        step.shows.narrow(&StepContext { runs: self, run, step }, &mut guidance)?;
        Ok(guidance)
    }

    /// The artifacts of earlier parts and earlier steps and, when the work has come back, its own
    /// last one and the review's.
    fn inputs(&self, run: &Run, step: &RunStep) -> Result<Vec<Upstream>> {
        let mut inputs = Vec::new();
        if let Some(parent) = &run.parent {
            let parent = self.load(parent)?;
            for part in parent.part_for(&run.id).iter().flat_map(|own| parent.upstream(&own.id)) {
                let child = self.load_if_there(&parent.child(part)?)?;
                inputs.extend(child.iter().flat_map(|child| &child.steps).filter_map(current));
            }
        }
        inputs.extend(run.upstream(&step.id).into_iter().filter_map(current));
        if step.feedback.is_some() {
            let reviews = run.downstream(&step.id).into_iter().filter(|below| {
                below.earlier.last().is_some_and(|output| !output.hand_back.is_clear())
            });
            let again = [step].into_iter().chain(reviews);
            inputs
                .extend(again.filter_map(|each| Some(upstream(each, &each.earlier.last()?.path))));
        }
        Ok(inputs)
    }
}

fn current(step: &RunStep) -> Option<Upstream> {
    Some(upstream(step, &step.output.as_ref()?.path))
}

fn upstream(step: &RunStep, path: &str) -> Upstream {
    let (role, produces) = (step.role.clone(), step.produces.clone());
    Upstream { step: step.id.clone(), role, produces, path: path.to_owned() }
}

/// An escalation that was addressed to this step before its turn came.
fn passed_on(run: &Run, step: &RunStep) -> Option<String> {
    let (_, last) = run.escalations.iter().rfind(|(_, it)| step.answers_to(&it.to))?;
    let reason = last.reason.as_deref().unwrap_or(&last.trigger);
    last.reopened.is_empty().then(|| format!("From {}: {reason}\n{}", last.from, last.action))
}
