//! What only some missions need. A mission's file names it with one of these words, and the engine
//! calls it here, so that the engine knows no mission by name.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::hand_back::Verdict;
use super::{Guidance, HandBack, Item, Planned, Run, Runs};
use crate::ids::StepId;
use crate::workspace::Workspace;

/// A step, in its run.
pub struct Scene<'a> {
    pub runs: &'a Runs,
    pub run: &'a Run,
    pub step: &'a Planned,
}

/// What a step is handing in.
pub struct Handed<'a> {
    pub text: &'a str,
    pub hand_back: &'a HandBack,
}

words! {
    /// `input:` is read once, as a run starts.
    Input {}
}

impl Input {
    pub fn load(
        self,
        _workspace: &Workspace,
        _task: &str,
        _manifest: Option<&Path>,
    ) -> Result<Value> {
        match self {}
    }
}

words! {
    /// `when:` decides from the run's input whether a step is in its plan.
    Condition {}
}

impl Condition {
    pub fn holds(self, _input: &Value) -> Result<bool> {
        match self {}
    }
}

words! {
    /// `for_each:` names what a step is repeated for.
    Source {}
}

impl Source {
    /// Whether its items are known only once the step's needs are met.
    pub fn is_late(self) -> bool {
        match self {}
    }

    pub fn items(self, _input: &Value) -> Result<Vec<Item>> {
        match self {}
    }

    pub fn late_items(self, _scene: &Scene) -> Result<Vec<Item>> {
        match self {}
    }
}

words! {
    /// `checks:` are rules for what a step hands in, beyond its sections.
    Rule {}
}

impl Rule {
    /// What is wrong with it.
    pub fn check(self, _scene: &Scene, _handed: &Handed) -> Result<Vec<String>> {
        match self {}
    }
}

words! {
    /// `shows:` is what a step is told.
    View {
        /// The task, and the artifact of every step that leads to it.
        Upstream = "upstream",
        /// The task, and only the artifacts of the steps that it names.
        Needs = "needs",
    }
}

impl View {
    pub fn narrow(self, scene: &Scene, guidance: &mut Guidance) -> Result<()> {
        match self {
            Self::Upstream => {}
            Self::Needs => {
                let needs = scene.run.needs_of(scene.step);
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
    }
}

pub enum Passage {
    /// What it found is kept as a note on the step, under the gate's name.
    Open(Option<Value>),
    /// The step fails, for this reason.
    Halt(String),
}

impl Gate {
    /// An error changes nothing.
    pub fn pass(self, scene: &Scene) -> Result<Passage> {
        match self {
            Self::Approval => Ok(Passage::Open(None)),
            Self::Checks => scene.runs.run_checks(scene),
        }
    }
}

words! {
    /// `until:` ends a loop.
    Until {
        /// The step's verdict is an accept.
        Accepted = "accepted",
    }
}

/// What a loop does after a round.
#[derive(Clone, Debug)]
pub enum Turn {
    /// It is over, for this reason.
    Leave(String),
    /// Another round, from the steps `to`, or from those in the file.
    Again { to: Vec<StepId>, reason: String },
    /// The run ends as partial.
    Stop(String),
}

impl Until {
    pub fn judge(self, _scene: &Scene, handed: &Handed) -> Result<Turn> {
        match self {
            Self::Accepted => Ok(match handed.hand_back.verdict {
                Some(Verdict::Accept) => Turn::Leave("accepted".to_owned()),
                Some(Verdict::Reject) => Turn::Stop(handed.hand_back.why()),
                _ => Turn::Again { to: Vec::new(), reason: handed.hand_back.why() },
            }),
        }
    }
}
