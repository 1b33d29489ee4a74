//! A cycle that takes a card's merge out again.
//!
//! It starts with the reverse of that merge as its work. From there it is a cycle like any other,
//! so a builder is asked only when the revert conflicts or is red.

use anyhow::Result;

use super::work_refs;
use crate::git::Repo;
use crate::ids::{CardId, Oid};
use crate::ledger::event::Work;
use crate::model::{Brief, Display};

/// What the cycle that reverts `commit` works from, in place of the card's own brief.
pub(super) fn brief(card: Brief, commit: &Oid) -> Brief {
    let Brief { id, title, .. } = &card;
    let spec = format!(
        "The owner wants {id} taken out again: {title}\n\n\
         It merged as {commit}, and the work so far is the revert of that commit. What the card \
         added has to go, and what has landed since has to go on working. Add nothing else."
    );
    Brief {
        title: format!("Undo: {title}"),
        spec,
        criteria: Vec::new(),
        manual_merge: false,
        display: Display::default(),
        issue: None,
        write_scope: Vec::new(),
        undoes: Some(commit.clone()),
        ..card
    }
}

/// A commit on `commit` that brings back the tree before it.
pub(super) fn reverse(repo: &Repo, card: &CardId, commit: &Oid) -> Result<Option<Work>> {
    let parent = repo.find_commit(&format!("{commit}^"))?;
    // With no work, the cycle fails and says so.
    let Some(parent) = parent else { return Ok(None) };
    work_refs::commit_work(repo, card, commit, repo.tree_of(&parent)?)
}

/// The subject and the body that git itself gives a revert, by which the history knows one.
pub(super) fn message(repo: &Repo, commit: &Oid) -> Result<(String, String)> {
    let reverted = repo.load_message(commit)?;
    let subject = reverted.lines().next().unwrap_or_default();
    Ok((format!("Revert \"{subject}\""), format!("This reverts commit {commit}.")))
}
