//! A reviewer's verdict.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Accept,
    Revise,
    Reject,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A reviewer's answer about one diff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub agent: String,
    pub verdict: Verdict,
    /// From 0 to 10.
    pub score: f64,
    pub findings: Vec<String>,
    pub independence: Independence,
}

/// How far the reviewer stands from the builder. Its context is always fresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Independence {
    OtherVendor,
    /// Another agent, whose vendor is the builder's or is not known.
    OtherAgent,
    SameAgent,
    /// The owner's own agent handed the verdict in, so not even a fresh context is known.
    Unknown,
}
