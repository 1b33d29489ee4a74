//! Where a task was sent: to a mission, or to the owner's own agent.

use serde::{Deserialize, Serialize};

use crate::lang::Message;

/// How a task was routed. The task's own text is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RouteCard {
    /// `feature`, `integration` or `identity`.
    pub task_type: String,
    /// `mission`, `pack` or `free`.
    pub level: String,
    pub mission: Option<String>,
    pub pack: Option<String>,
    /// The pack that routing would have taken by itself.
    pub suggested_pack: Option<String>,
    pub confidence: f64,
    /// The owner asked for a pack, and the task's words pointed to another.
    pub redirected: bool,
    pub composite: bool,
    pub chain: Vec<String>,
    pub reason: Message,
    pub expected_artifact: Option<String>,
}

/// The owner's choices for a card that their own agent delivers. All else is in its cycle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DelegationRecord {
    /// It names the folder of the hand-backs too.
    pub id: crate::ids::RunId,
    pub story: crate::ids::CardId,
    pub cycle: crate::ids::CycleId,
    /// `standard`, `verified` or `designed`.
    pub profile: String,
    pub disposition: Option<Disposition>,
    /// A second opinion, with the tree that it is about.
    pub peer: Option<serde_json::Value>,
}

/// What the owner has decided about a delegation's work.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
pub enum Disposition {
    /// Hand the card to the loop, which lands it.
    #[serde(rename = "owner_continue")]
    #[strum(serialize = "owner_continue")]
    Continue,
    /// Save the work, lift the guards, and keep the card from the loop.
    #[serde(rename = "owner_hold")]
    #[strum(serialize = "owner_hold")]
    Hold,
    /// Save the work, and make the card Todo again.
    #[serde(rename = "owner_redelegate")]
    #[strum(serialize = "owner_redelegate")]
    Redelegate,
}
