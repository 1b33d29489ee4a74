//! The names of Roll's refs and trailers. They are a stored format, and never change.

use crate::ids::{CardId, CycleId, Oid, RunId, StepId};

pub const CARD_TRAILER: &str = "Roll-Card";
pub const EVIDENCE_TRAILER: &str = "Roll-Evidence";
pub const UNDO_TRAILER: &str = "Roll-Undo";
pub const RELEASE_TRAILER: &str = "Roll-Release";

pub const WORK: &str = "refs/roll/work/";
pub const ATTEMPTS: &str = "refs/roll/attempts/";
pub const EVIDENCE: &str = "refs/roll/evidence/";
pub const MERGED: &str = "refs/roll/merged/";
pub const CLAIMS: &str = "refs/roll/claims/";
/// Followed by the tag of a release that is under way. It holds the commit that passed the tests.
pub const RELEASE: &str = "refs/roll/release/";
pub const RELEASE_BRANCH: &str = "roll/release";
pub const TAGS: &str = "refs/tags/";

/// The last lines of a landed commit's message, and of its pull request's body.
pub fn trailers(card: &CardId, evidence: &Oid) -> String {
    format!("{CARD_TRAILER}: {card}\n{EVIDENCE_TRAILER}: {card} {evidence}\n")
}

/// The same for the commit that reverts a card, which must not look like its delivery.
pub fn undo_trailers(card: &CardId, evidence: &Oid) -> String {
    format!("{UNDO_TRAILER}: {card}\n{EVIDENCE_TRAILER}: {card} {evidence}\n")
}

pub fn branch(card: &CardId) -> String {
    format!("roll/{card}")
}

pub fn head(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// The work of a cycle that has not ended. The card's branch follows it.
pub fn work(card: &CardId) -> String {
    format!("{WORK}{card}")
}

/// The work of a cycle that ended without a merge.
pub fn attempt(card: &CardId, cycle: &CycleId) -> String {
    format!("{ATTEMPTS}{card}/{cycle}")
}

/// What a mission's step changed, until a card has taken it over.
pub fn step_call(run: &RunId, step: &StepId, attempt: u32) -> String {
    format!("refs/roll/steps/{run}/{}-{attempt}", step.as_str().replace('.', "_"))
}

/// Files found in a slot that no ledger accounts for.
pub fn rescue(card: &CardId, commit: &Oid) -> String {
    format!("refs/roll/rescue/{card}/{}", commit.short())
}

/// The card's records that were never pushed and are no longer its newest, as a commit's ancestors.
pub fn superseded(card: &CardId) -> String {
    format!("refs/roll/superseded/{card}")
}

/// The card's newest record, with those that origin already has as its ancestors.
pub fn evidence(card: &CardId) -> String {
    format!("{EVIDENCE}{card}")
}

/// The merge of the card's pull request, which counts even if a person dropped its trailers.
pub fn merged(card: &CardId) -> String {
    format!("{MERGED}{card}")
}

/// On the remote: which clone has the card, and what the card has cost so far.
pub fn claim(card: &CardId) -> String {
    format!("{CLAIMS}{card}")
}

/// On the remote: the commit of a card that waits for the owner's approval. As a branch it would
/// start CI, with the very workflows that the owner has yet to see.
pub fn waiting(card: &CardId) -> String {
    format!("refs/roll/waiting/{card}")
}

/// The local copy of a remote's ref.
pub fn fetched(name: &str) -> String {
    format!("refs/roll/fetched/{}", name.strip_prefix("refs/").unwrap_or(name))
}

/// Whether git takes this as a tag's name.
pub fn is_tag(name: &str) -> bool {
    git2::Reference::is_valid_name(&format!("{TAGS}{name}"))
}
