//! What only some kinds of mission need: the audit, the swarm, the brainstorm and the band.
//!
//! A mission's file asks for it with a word from `definition::words`, and this file leads each word
//! to its code. So the rest of `mission` knows no mission by name.

pub mod audit;
pub mod band;
pub mod brainstorm;
mod manifest;
pub mod swarm;

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::artifact::finding::Severity;
use super::artifact::verdict::ArtifactVerdict;
use super::definition::words::{
    ArtifactRule, Condition, Input, ItemSource, StepGate, StepInput, Until,
};
use super::run::moves::LoopAction;
use super::runs::context::{GateOutcome, HandIn, StepContext};
use super::{Guidance, Item};
use crate::lang::Message;
use crate::workspace::Workspace;

impl Input {
    pub fn load(self, workspace: &Workspace, task: &str, manifest: Option<&Path>) -> Result<Value> {
        match self {
            Self::AuditManifest => audit::load_input(workspace, manifest),
            Self::SwarmManifest => swarm::load_input(workspace, manifest),
            Self::BrainstormRequest => brainstorm::load_input(task, manifest),
        }
    }
}

impl Condition {
    pub fn holds(self, input: &Value) -> Result<bool> {
        Ok(match self {
            Self::Analysts => brainstorm::request(input)?.scouts.is_empty(),
            Self::Depth2 => brainstorm::request(input)?.depth >= 2,
            Self::Depth3 => brainstorm::request(input)?.depth >= 3,
            Self::HealthA | Self::HealthB | Self::HealthC | Self::Feature | Self::Treatment => {
                swarm::manifest::SwarmManifest::of_run(input)?.has_stage(&self.to_string())
            }
        })
    }
}

impl ItemSource {
    pub fn items(self, input: &Value) -> Result<Vec<Item>> {
        match self {
            Self::Components => audit::components(input),
            Self::Boundaries => audit::boundaries(input),
            Self::Domains => swarm::domains(input),
            Self::Scouts => brainstorm::scouts(input),
            Self::Tasks => Ok(Vec::new()),
        }
    }

    pub fn late_items(self, context: &StepContext) -> Result<Vec<Item>> {
        if self == Self::Tasks { band::list_tasks(context) } else { self.items(&context.run.input) }
    }
}

impl ArtifactRule {
    /// What is wrong with it.
    pub fn check(self, context: &StepContext, handed: &HandIn) -> Result<Vec<Message>> {
        match self {
            Self::Findings => Ok(audit::check_findings(context, handed)),
            Self::Advice => swarm::check_advice(context, handed),
            Self::Atoms => brainstorm::check(context, handed),
            Self::Tasks => Ok(band::check_plan(handed.text)),
        }
    }
}

impl StepInput {
    pub fn narrow(self, context: &StepContext, guidance: &mut Guidance) -> Result<()> {
        match self {
            Self::Upstream => {}
            Self::Sides => audit::show_sides(context, guidance),
            Self::Findings => swarm::show_findings(context, guidance)?,
            Self::Atoms => brainstorm::show(context, guidance)?,
            Self::Needs => {
                let needs = context.run.needs_of(context.step);
                guidance.inputs.retain(|input| needs.iter().any(|need| need.id == input.step));
            }
        }
        Ok(())
    }
}

impl StepGate {
    /// An error changes nothing.
    pub fn pass(self, context: &StepContext) -> Result<GateOutcome> {
        match self {
            Self::Approval => Ok(GateOutcome::Open(None)),
            Self::Envelope => band::check_envelope(context),
            Self::Checks => context.runs.run_checks(context, &[]),
            Self::Build => context.runs.run_checks(
                context,
                &swarm::manifest::SwarmManifest::of_run(&context.run.input)?
                    .checks
                    .unwrap_or_default(),
            ),
        }
    }
}

impl Until {
    pub fn judge(self, context: &StepContext, handed: &HandIn) -> Result<LoopAction> {
        match self {
            Self::NothingHigh => swarm::judge_wave(context, Severity::High),
            Self::NothingCritical => swarm::judge_wave(context, Severity::Critical),
            Self::Swept => swarm::judge_end(context, handed),
            Self::Reviewed => Ok(band::judge_review(context, handed)),
            Self::Judged => brainstorm::judge(context, handed),
            Self::Accepted => Ok(match handed.hand_back.verdict {
                Some(ArtifactVerdict::Accept) => LoopAction::Leave("accepted".into()),
                Some(ArtifactVerdict::Reject) => LoopAction::Stop(handed.hand_back.why()),
                _ => LoopAction::Again { to: Vec::new(), reason: handed.hand_back.why() },
            }),
        }
    }
}
