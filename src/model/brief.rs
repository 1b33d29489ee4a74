//! A card, as its agents are told of it.

use serde::{Deserialize, Serialize};

use crate::ids::{CardId, Oid};

/// A card as it stood when a cycle read it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub id: CardId,
    pub title: String,
    pub epic: String,
    /// The spec's text after its front matter. Empty when the card has no spec.
    pub spec: String,
    /// Never empty: a card with no criteria has an `AC1` that is made from its title.
    pub criteria: Vec<Criterion>,
    pub manual_merge: bool,
    pub display: Display,
    /// The tracker's issue that the card came from.
    pub issue: Option<u64>,
    /// The spec's `labels`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// The only paths that the card may change, as globs. Empty means any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub write_scope: Vec<String>,
    /// The builder that the row's `agent:` tag names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<CardId>,
    /// It merged before, and the owner has it built again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reopened: bool,
    /// The merge that this cycle reverts. Only such a brief has no criteria.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<Oid>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    /// `AC1`, `AC2` and so on.
    pub id: String,
    pub text: String,
    /// The owner's own check, which no agent can replace.
    pub verify: Option<String>,
    /// A designer's check that the owner has not confirmed. It counts as a builder's.
    pub suggested: Option<String>,
    /// The owner or the designer says that it is true already, and has to stay true.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub holds: bool,
}

/// What a card has to show, beyond its checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Display {
    /// The spec's `deliverable_url` values.
    pub urls: Vec<String>,
    /// The spec's `deliverable_cmd` values.
    pub commands: Vec<String>,
    /// Whether the card says that its result is something to look at.
    pub visual: bool,
    /// The owner's reason why there is nothing to capture.
    pub exemption: Option<String>,
    /// Claims about the world outside the repository, which Roll cannot check.
    pub outward: Vec<String>,
}
