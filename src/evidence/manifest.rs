//! The record of one cycle, as it is stored in git.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ids::{CycleId, Oid};
use crate::lang::Message;
use crate::model::{Brief, Call, Failure, Gate, LogName, Review};

pub const SCHEMA: &str = "roll.evidence.v1";

/// `manifest.json`. It is written before the merge, so it names the tested tree and not a commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub schema: String,
    pub roll_version: String,
    pub card: Brief,
    pub cycle: CycleId,
    pub attempt: u32,
    /// How many times the work went back to the builder.
    pub revisions: u32,
    pub started: Timestamp,
    pub recorded: Timestamp,
    /// The commit that the work sits on.
    pub base: Oid,
    /// The last tree that the builder's work made. `None` when there was no work.
    pub tree: Option<Oid>,
    /// `None` when the work has passed everything so far.
    pub failure: Option<Failure>,
    /// The builder's own account, which is a claim.
    pub summary: Option<String>,
    pub gate: Option<Gate>,
    /// The verdict on the last diff.
    pub review: Option<Review>,
    /// Verdicts on earlier diffs, oldest first.
    pub earlier_reviews: Vec<Review>,
    /// The run was started with `--review off`.
    pub review_off: bool,
    pub calls: Vec<Call>,
    pub timeline: Vec<Moment>,
    /// What confined the children, as in `Landlock`. `None` when nothing did.
    pub confinement: Option<String>,
    /// Something that a reader must know first, such as that the agents were replayed.
    pub notice: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub at: Timestamp,
    pub text: Message,
}

/// A manifest with the files that it names.
#[derive(Clone, Debug, PartialEq)]
pub struct Evidence {
    pub manifest: Manifest,
    /// From the base to the tree, as `git diff` prints it. A very long one is cut in the middle.
    pub diff: String,
    /// Logs and captures. Prompts and agents' raw output are not among them.
    pub files: BTreeMap<LogName, Vec<u8>>,
}
