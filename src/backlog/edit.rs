//! Changes `backlog.md` under a lock, all at once, and only where it has to.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};

use super::{FILE, Row, SIZE_LIMIT, Status, load_file, missing, table};
use crate::error::refuse;
use crate::files::{self, MIB, Text};
use crate::ids::CardId;
use crate::lang::msg;

/// How often an edit starts again because the owner saved the file in the middle of it.
pub(super) const TRIES: usize = 20;

/// Asks `change` about each row of the file as it is now, and rewrites the status cells that it
/// answers for. Returns the cards that changed.
///
/// If the owner saves the file meanwhile, `change` is asked again about the new rows.
pub fn set_status(
    root: &Path,
    mut change: impl FnMut(&Row) -> Option<Status>,
) -> Result<Vec<CardId>> {
    edit(root, |text| with_statuses(text, &mut change))
}

/// Marks a card as finished outside Roll, despite the revert that `overrules` names.
pub fn accept(root: &Path, id: &CardId, overrules: Option<&str>) -> Result<()> {
    let reopened = overrules.map(|commit| Status::Todo { overrules: Some(commit.to_owned()) });
    let set = |text: &str, status: Option<Status>| {
        with_statuses(text, |row| status.clone().filter(|_| row.id == *id))
    };
    edit(root, |text| set(&set(text, reopened.clone()).0, Some(Status::Legacy))).map(drop)
}

fn edit(root: &Path, mut change: impl FnMut(&str) -> (String, Vec<CardId>)) -> Result<Vec<CardId>> {
    let lock = Lock::take(root)?;
    for _ in 0..TRIES {
        let old = load_file(root)?.ok_or_else(|| missing(root))?;
        let (text, changed) = change(&old.text);
        if changed.is_empty() || lock.save(Some(&old), &text)? {
            return Ok(changed);
        }
    }
    Err(restless())
}

/// Removes the unfinished copy of the backlog that a kill in the middle of an edit leaves.
pub fn clear_drafts(root: &Path) -> Result<()> {
    let _lock = Lock::take(root)?;
    files::remove_drafts_of(&root.join(FILE))
}

pub(super) fn with_statuses(
    text: &str,
    mut change: impl FnMut(&Row) -> Option<Status>,
) -> (String, Vec<CardId>) {
    let parsed = table::parse(text);
    let (mut edits, mut changed) = (Vec::new(), Vec::new());
    for (row, cell) in parsed.backlog.rows.iter().zip(parsed.status_cells) {
        if let Some(status) = change(row).filter(|status| *status != row.status) {
            edits.push((cell.clone(), status.replacing(&text[cell])));
            changed.push(row.id.clone());
        }
    }
    (splice(text, edits), changed)
}

/// Applies edits that do not overlap. Those at one place keep their order.
pub(super) fn splice(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| range.start);
    let (mut spliced, mut from) = (String::with_capacity(text.len()), 0);
    for (range, new) in edits {
        spliced.extend([&text[from..range.start], &new]);
        from = range.end;
    }
    spliced + &text[from..]
}

/// Keeps other Roll processes from editing the backlog. It is on the `.roll` folder, because the
/// file itself is replaced and a lock file would litter the checkout.
pub(super) struct Lock<'a> {
    root: &'a Path,
    _folder: File,
}

impl<'a> Lock<'a> {
    pub fn take(root: &'a Path) -> Result<Self> {
        let path = root.join(".roll");
        let failed = || msg!("cannot lock {}", path.display());
        let folder = files::if_present(File::open(&path)).with_context(failed)?;
        let folder = folder.ok_or_else(|| missing(root))?;
        folder.lock().with_context(failed)?;
        Ok(Self { root, _folder: folder })
    }

    /// Writes `text` in the encoding of `old`. Returns false, having written nothing, if the file
    /// is no longer `old`: editors do not take the lock.
    pub fn save(&self, old: Option<&Text>, text: &str) -> Result<bool> {
        let bytes = old.map(|old| old.encoding).unwrap_or_default().encode(text);
        if bytes.len() as u64 > SIZE_LIMIT {
            let message = msg!("{FILE} would pass its limit of {} MiB", SIZE_LIMIT / MIB);
            return Err(refuse(message, "move finished cards to another file"));
        }
        if load_file(self.root)?.as_ref() != old {
            return Ok(false);
        }
        let _effect = crate::crash::around("a backlog edit");
        files::replace(&self.root.join(FILE), &bytes)?;
        Ok(true)
    }
}

pub(super) fn restless() -> anyhow::Error {
    refuse(msg!("{FILE} keeps changing, so it was left alone"), "try again when it is saved")
}
