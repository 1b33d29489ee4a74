//! Draws a card's review page from its evidence and from what has happened since.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::manifest::{Evidence, Moment};
use super::view::{self, Context, MergeState};
use crate::ids::Oid;
use crate::ledger::Entry;
use crate::ledger::event::Event;
use crate::workspace::Workspace;
use crate::{backlog, forge};

pub fn timeline<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Vec<Moment> {
    entries
        .into_iter()
        .filter_map(|entry| Some(Moment { at: entry.at, text: entry.event.narrate()? }))
        .collect()
}

/// Draws the page of a cycle that has just stored its evidence.
pub fn draw(
    workspace: &Workspace,
    evidence: &Evidence,
    id: &Oid,
    standing: MergeState,
    entries: &[Entry],
) -> Result<PathBuf> {
    let context = context(evidence, id, standing, entries);
    draw_in(workspace, &evidence.manifest.card.epic, evidence, &context)
}

pub fn draw_in(
    workspace: &Workspace,
    epic: &str,
    evidence: &Evidence,
    context: &Context,
) -> Result<PathBuf> {
    // Evidence can be fetched from anywhere, and its epic must not lead out of `features/`.
    let is_a_name = Path::new(epic).file_name().is_some_and(|name| name == epic);
    let epic = if is_a_name { epic } else { "uncategorized" };
    let folder = backlog::card_folder(workspace.root(), epic, &evidence.manifest.card.id);
    workspace.ignore_generated()?;
    view::draw(&workspace.templates, &folder, evidence, context)
}

/// `entries` are the cycle's, and may be empty when the ledger is gone.
pub fn context(evidence: &Evidence, id: &Oid, standing: MergeState, entries: &[Entry]) -> Context {
    let manifest = &evidence.manifest;
    let pull = entries.iter().rev().find_map(|entry| match &entry.event {
        Event::Published(pull) => Some((pull.number, pull.url.clone())),
        _ => None,
    });
    let commit_url = match (&standing, &pull) {
        (MergeState::Merged { commit } | MergeState::Reverted { commit, .. }, Some((_, url))) => {
            forge::commit_url(url, commit)
        }
        _ => None,
    };
    let later = timeline(entries).into_iter().skip(manifest.timeline.len()).collect();
    Context { standing, evidence_id: id.clone(), pull, commit_url, later, faults: Vec::new() }
}
