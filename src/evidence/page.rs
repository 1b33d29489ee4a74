//! Draws a card's review page from its evidence and from what has happened since.

use std::path::PathBuf;

use anyhow::Result;

use super::manifest::{Evidence, Moment};
use super::view::{self, Context, Standing};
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

/// `entries` are the cycle's, and may be empty when the ledger is gone.
pub fn draw(
    workspace: &Workspace,
    evidence: &Evidence,
    id: &Oid,
    standing: Standing,
    entries: &[Entry],
) -> Result<PathBuf> {
    let manifest = &evidence.manifest;
    let pull = entries.iter().rev().find_map(|entry| match &entry.event {
        Event::Published(pull) => Some((pull.number, pull.url.clone())),
        _ => None,
    });
    let commit_url = match (&standing, &pull) {
        (Standing::Merged { commit } | Standing::Reverted { commit, .. }, Some((_, url))) => {
            forge::commit_url(url, commit)
        }
        _ => None,
    };
    let later = timeline(entries).into_iter().skip(manifest.timeline.len()).collect();
    let context = Context { standing, evidence_id: id.clone(), pull, commit_url, later };
    let folder = backlog::card_folder(workspace.root(), &manifest.card.epic, &manifest.card.id);
    view::draw(&workspace.templates, &folder, evidence, &context)
}
