//! What the ledger records of a run.
//!
//! The events are a stored format: a field may be added with a default, and none is renamed.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, IntoStaticStr, VariantArray};

use crate::ids::{CardId, Oid, RunId, StepId};
use crate::lang::Message;
use crate::mission::artifact::finding::Severity;
use crate::mission::{Mission, StepDefinition, StepHandBack};

pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum RunEvent {
    Started(Box<Start>),
    /// The whole new plan. A step that keeps its id keeps its progress.
    Replanned {
        steps: Vec<StepDefinition>,
    },
    Began {
        step: StepId,
        by: By,
        tree: Option<Oid>,
    },
    /// The step's change goes through this card.
    Carded {
        step: StepId,
        card: CardId,
    },
    HandedIn {
        step: StepId,
        output: Box<HandedIn>,
    },
    /// Git shows the step's merge otherwise than it did.
    Rechecked {
        step: StepId,
        delivery: Delivered,
    },
    Moved {
        step: StepId,
        to: StepState,
        reason: Option<Message>,
    },
    /// The step is pending again, with its artifact put aside. `afresh` restarts its rounds.
    Reset {
        step: StepId,
        feedback: Option<String>,
        afresh: bool,
    },
    /// The owner approved the document with this hash. With none, an edit has voided the approval.
    Approval {
        step: StepId,
        sha256: Option<String>,
    },
    /// The owner let the finding with this key stand, at this severity.
    RiskAccepted {
        key: String,
        severity: Option<Severity>,
    },
    Escalated(Escalation),
    Intervened(Intervention),
    Noted {
        step: Option<StepId>,
        key: String,
        value: Value,
    },
    Paused,
    Resumed,
}

/// Holds the whole plan, so that a later edit of the mission's file does not change the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub schema: u32,
    pub task: String,
    pub mission: Mission,
    pub steps: Vec<StepDefinition>,
    pub input: Value,
    pub route: Value,
    pub parent: Option<RunId>,
    /// Set only on the runs in which Roll 5 mirrored a delegation.
    pub kept_by: Option<String>,
    pub base: Option<Oid>,
    pub test: Option<String>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum StepState {
    Pending,
    Active,
    Completed,
    Partial,
    Failed,
    Blocked,
    Skipped,
}

impl StepState {
    pub fn is_through(self) -> bool {
        matches!(self, Self::Completed | Self::Skipped)
    }

    pub fn is_stuck(self) -> bool {
        matches!(self, Self::Partial | Self::Failed | Self::Blocked)
    }
}

/// Who does a step.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum By {
    Hand,
    Agent,
}

/// What a step handed in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HandedIn {
    /// The stored artifact, from the top of the project.
    pub path: String,
    pub sha256: String,
    /// The project's own file that it was copied from, when the step's scope covers that.
    pub document: Option<String>,
    pub hand_back: StepHandBack,
    pub warnings: Vec<Message>,
    /// The errors that `--force` overruled.
    pub forced: Vec<Message>,
    pub delivery: Option<Delivered>,
    /// The number of the event that handed it in, which orders the outputs of different steps.
    #[serde(skip)]
    pub order: u32,
}

impl HandedIn {
    /// The file that the owner reads and edits: the project's own, or else the stored one.
    pub fn original(&self) -> &str {
        self.document.as_ref().unwrap_or(&self.path)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Delivered {
    Merged {
        card: CardId,
        commit: Oid,
    },
    /// It merged, and that has since been reverted or has left the base.
    Undone {
        card: CardId,
        commit: Oid,
    },
    /// The step changed nothing in the repository.
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Escalation {
    /// The name of the step whose hand-back raised it. With none, the owner did.
    pub step: Option<StepId>,
    pub from: String,
    pub to: String,
    pub trigger: String,
    pub remedy: Remedy,
    pub action: String,
    pub reason: Option<Message>,
    /// The artifact that would settle it.
    pub artifact: Option<String>,
    /// The steps that it reopened. With none, it is only recorded.
    pub reopened: Vec<StepId>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Remedy {
    Retry,
    Revise,
    Reroute,
    Split,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Intervention {
    pub kind: InterventionKind,
    pub step: Option<StepId>,
    pub reason: Option<Message>,
}

/// What the owner did to a run.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum InterventionKind {
    Retry,
    Block,
    Reopen,
    Reroute,
    Replan,
    Force,
    Approve,
    Pause,
    AcceptRisk,
}
