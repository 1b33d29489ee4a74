//! Looks for secrets in the card's own files, which no mask protects once they land.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;

use anyhow::Result;

use super::candidate::{Candidate, Stage};
use crate::engine::open_cycle::OpenCycle;
use crate::engine::runtime::Runtime;
use crate::git::Change;
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::ledger::event::{Feedback, GateResult, Work};
use crate::model::Gate;
use crate::slot::{Logs, Slot};
use crate::text;

/// For each different secret the base is searched once. Past this many, the rest count as new.
const MOST_SEARCHES: usize = 50;

/// A secret that the work adds to the repository.
struct Leak {
    /// As in `src/a.py:3 (API_TOKEN)`.
    place: String,
    is_certain: bool,
}

/// A value that is known to be the owner's makes the gate red.
pub(super) fn check(candidate: &mut Candidate, _: &mut Slot, _: &Logs, gate: &mut Gate) -> Stage {
    let mut leaks = find_leaks(candidate.open.runtime, candidate.base, &gate.tree)?;
    leaks.retain(|leak| leak.is_certain);
    Ok(leaks.first().map(|first| {
            let places: String = leaks.iter().take(100).map(|leak| format!("- {}\n", leak.place)).collect();
            GateResult::Red(Feedback::new(
                msg!("it would commit one of the owner's secrets, at {}", first.place),
                format!("Take each of these real values out, and use a placeholder or read it at run time:\n{places}"),
            ))
        }))
}

/// Why the work may not leave this machine unless the owner approves it, if it holds a secret.
pub(in crate::engine) fn why_held_for_secret(
    open: &OpenCycle,
    work: &Work,
) -> Result<Option<Message>> {
    let places: Vec<String> = find_leaks(open.runtime, &open.cycle.base, &work.tree)?
        .into_iter()
        .map(|leak| leak.place)
        .collect();
    Ok((!places.is_empty())
        .then(|| msg!("it adds what looks like a secret: {}", text::clip(&places.join(", "), 300))))
}

/// What the base holds already, such as a test's fixture, is not this card's leak.
fn find_leaks(runtime: &Runtime, base: &Oid, tree: &Oid) -> Result<Vec<Leak>> {
    let repo = &runtime.workspace.repo;
    let (secrets, mut leaks) = (runtime.slots.secrets(), Vec::new());
    let mut on_base: HashMap<Vec<u8>, bool> = HashMap::new();
    for Change { path, old, new } in repo.changes(base, tree)? {
        let Some(new) = new.filter(|entry| !entry.is_submodule()) else { continue };
        let shown = secrets.mask(&text::one_line(&path.to_string_lossy()));
        if old.is_none() {
            let in_name = secrets.find(path.as_os_str().as_bytes()).into_iter();
            leaks.extend(
                in_name.map(|found| Leak { place: shown.clone(), is_certain: found.is_certain }),
            );
        }
        let content = repo.load_blob(&new.oid)?;
        let all = secrets.find(&content);
        let before = old.filter(|old| !all.is_empty() && !old.is_submodule());
        let before = before.map(|old| repo.load_blob(&old.oid)).transpose()?.unwrap_or_default();
        on_base.extend(
            secrets.find(&before).into_iter().map(|found| (before[found.at].to_vec(), true)),
        );
        let (mut line, mut counted) = (1, 0);
        for found in all {
            let value = &content[found.at.clone()];
            if !on_base.contains_key(value) {
                let is_there = on_base.len() < MOST_SEARCHES && repo.holds_text(base, value)?;
                on_base.insert(value.to_vec(), is_there);
            }
            line += content[counted..found.at.start].iter().filter(|byte| **byte == b'\n').count();
            counted = found.at.start;
            if !on_base[value] {
                let place = format!("{shown}:{line} ({})", found.name);
                leaks.push(Leak { place, is_certain: found.is_certain });
            }
        }
    }
    Ok(leaks)
}
