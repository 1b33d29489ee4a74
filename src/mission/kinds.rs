//! What only some missions need. A mission's file names it with one of these words, and the engine
//! calls it here, so that the engine knows no mission by name.

pub mod audit;
pub mod band;
pub mod brainstorm;
mod manifest;
pub mod swarm;

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::artifact::finding::Severity;
use super::artifact::hand_back::Verdict;
use super::{Guidance, HandBack, Item, Run, RunStep, Runs};
use crate::ids::StepId;
use crate::workspace::Workspace;

/// A step, in its run.
pub struct StepContext<'a> {
    pub runs: &'a Runs,
    pub run: &'a Run,
    pub step: &'a RunStep,
}

/// What a step is handing in.
pub struct HandIn<'a> {
    pub text: &'a str,
    pub hand_back: &'a HandBack,
}

words! {
    /// `input:` is read once, as a run starts.
    Input {
        AuditManifest = "audit-manifest",
        SwarmManifest = "swarm-manifest",
        BrainstormRequest = "brainstorm-request",
    }
}

impl Input {
    pub fn load(self, workspace: &Workspace, task: &str, manifest: Option<&Path>) -> Result<Value> {
        match self {
            Self::AuditManifest => audit::load_input(workspace, manifest),
            Self::SwarmManifest => swarm::load_input(workspace, manifest),
            Self::BrainstormRequest => brainstorm::load_input(task, manifest),
        }
    }
}

words! {
    /// `when:` decides from the run's input whether a step is in its plan.
    Condition {
        /// A brainstorm sends no scouts.
        Analysts = "analysts",
        /// A brainstorm is at least this deep.
        Depth2 = "depth-2",
        Depth3 = "depth-3",
        /// A swarm's manifest has this stage.
        HealthA = "health-a",
        HealthB = "health-b",
        HealthC = "health-c",
        Feature = "feature",
        Treatment = "treatment",
    }
}

impl Condition {
    pub fn holds(self, input: &Value) -> Result<bool> {
        Ok(match self {
            Self::Analysts => brainstorm::request(input)?.scouts.is_empty(),
            Self::Depth2 => brainstorm::request(input)?.depth >= 2,
            Self::Depth3 => brainstorm::request(input)?.depth >= 3,
            Self::HealthA | Self::HealthB | Self::HealthC | Self::Feature | Self::Treatment => {
                swarm::of(input)?.has_stage(&self.to_string())
            }
        })
    }
}

words! {
    /// `for_each:` names what a step is repeated for.
    Source {
        Components = "components",
        Boundaries = "boundaries",
        Domains = "domains",
        Scouts = "scouts",
        /// The tasks of the plan before it.
        Tasks = "tasks",
    }
}

impl Source {
    /// Whether its items are known only once the step's needs are met.
    pub fn is_late(self) -> bool {
        match self {
            Self::Components | Self::Boundaries | Self::Domains | Self::Scouts => false,
            Self::Tasks => true,
        }
    }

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

words! {
    /// `checks:` are rules for what a step hands in, beyond its sections.
    Rule {
        /// Each finding has a severity and a file.
        Findings = "findings",
        /// A swarm's report recommends shipping only what is fit to ship.
        Advice = "advice",
        /// A brainstorm's artifact fits into its graph.
        Atoms = "atoms",
        /// A plan has tasks, and each lists its files.
        Tasks = "tasks",
    }
}

impl Rule {
    /// What is wrong with it.
    pub fn check(self, context: &StepContext, handed: &HandIn) -> Result<Vec<String>> {
        match self {
            Self::Findings => Ok(audit::check_findings(context, handed)),
            Self::Advice => swarm::check_advice(context, handed),
            Self::Atoms => brainstorm::check(context, handed),
            Self::Tasks => Ok(band::check_plan(handed.text)),
        }
    }
}

words! {
    /// `shows:` is what a step is told.
    View {
        /// The task, and the artifact of every step that leads to it.
        Upstream = "upstream",
        /// The task, and only the artifacts of the steps that it names.
        Needs = "needs",
        /// Only the reports of a boundary's own components.
        Sides = "sides",
        /// A swarm's open findings.
        Findings = "findings",
        /// Its part of a brainstorm's request, and the graph so far.
        Atoms = "atoms",
    }
}

impl View {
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

words! {
    /// `before:` is passed as a step begins, and `gate:` as it completes.
    Gate {
        /// The owner's word, which the steps after it wait for.
        Approval = "approval",
        /// The project's test command passes on the base.
        Checks = "checks",
        /// So do a swarm's lint and type checks.
        Build = "build",
        /// The step's role, tools, scope and gate are valid, and are stored.
        Envelope = "envelope",
    }
}

pub enum GateOutcome {
    /// What it found is kept as a note on the step, under the gate's name.
    Open(Option<Value>),
    /// The step fails, for this reason.
    Halt(String),
}

impl Gate {
    /// An error changes nothing.
    pub fn pass(self, context: &StepContext) -> Result<GateOutcome> {
        match self {
            Self::Approval => Ok(GateOutcome::Open(None)),
            Self::Envelope => band::seal_envelope(context),
            Self::Checks => context.runs.run_checks(context, &[]),
            Self::Build => context
                .runs
                .run_checks(context, &swarm::of(&context.run.input)?.checks.unwrap_or_default()),
        }
    }
}

words! {
    /// `until:` ends a loop.
    Until {
        /// The step's verdict is an accept.
        Accepted = "accepted",
        /// No finding of a swarm is open at this severity or worse.
        NothingHigh = "nothing-high",
        NothingCritical = "nothing-critical",
        /// As `accepted`, but the run is partial if something high is still open.
        Swept = "swept",
        /// A brainstorm's judge accepts or rejects.
        Judged = "judged",
        /// The review is clean, has reached its cap or has changed nothing. It is only advice.
        Reviewed = "reviewed",
    }
}

/// What a loop does after a round.
#[derive(Clone, Debug)]
pub enum LoopAction {
    /// It is over, for this reason.
    Leave(String),
    /// Another round, from the steps `to`, or from those in the file.
    Again { to: Vec<StepId>, reason: String },
    /// The run ends as partial.
    Stop(String),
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
                Some(Verdict::Accept) => LoopAction::Leave("accepted".to_owned()),
                Some(Verdict::Reject) => LoopAction::Stop(handed.hand_back.why()),
                _ => LoopAction::Again { to: Vec::new(), reason: handed.hand_back.why() },
            }),
        }
    }
}
