//! Undoes `roll setup` and `roll init`. Planning changes nothing.
//!
//! Only text that is still as Roll wrote it is removed. The backlog, the specs, the evidence, the
//! ledger and a scaffolded project's own files always stay.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use super::{MARKS, Place, SetupRecord, WrittenFile, find_block, fingerprint};
use crate::backlog;
use crate::error::describe;
use crate::files::{self, MIB, Text};
use crate::lang::{Message, msg};
use crate::project::init::{PROJECT_MARKS, hooks, missions, record};
use crate::workspace::digest;

const EDITED: &str = "you have edited it";

pub enum OffboardStep {
    Remove,
    /// Leave the owner's part.
    Rewrite(Text),
    Keep(Message),
}

#[derive(Default)]
pub struct OffboardPlan {
    pub steps: Vec<(PathBuf, OffboardStep)>,
    folders: BTreeSet<PathBuf>,
}

impl OffboardPlan {
    /// Adds the files of the clients that `leaves` picks, and takes them out of `record`.
    pub fn add_clients(&mut self, record: &mut SetupRecord, leaves: impl Fn(&str) -> bool) {
        self.folders.extend(record.folders.iter().cloned());
        record.files.retain(|path, written| {
            if !leaves(&written.client) {
                return true;
            }
            let undo = undo_sync(path, written);
            // What is kept may yet be put right, and the record may hold a replaced file.
            let stays = matches!(undo, Err(_) | Ok(Some(OffboardStep::Keep(_))));
            self.add(path.clone(), undo);
            stays
        });
    }

    pub fn add_project(&mut self, root: &Path) -> Result<()> {
        let record = record::InitRecord::load(root)?;
        let paths: BTreeSet<_> = record.files_created.iter().chain(&record.files_merged).collect();
        for path in paths.into_iter().filter(|path| is_inside(root, path)) {
            self.add(root.join(path), undo_init(root, path, &record));
        }
        let folders = record.dirs_created.iter().filter(|folder| is_inside(root, folder));
        self.folders.extend(folders.map(|folder| root.join(folder)));
        if root.join(record::FILE).exists() {
            self.steps.push((root.join(record::FILE), OffboardStep::Remove));
        }
        Ok(())
    }

    /// A file that cannot be judged is kept, and does not hold up the others.
    fn add(&mut self, path: PathBuf, undo: Result<Option<OffboardStep>>) {
        let undo = undo.unwrap_or_else(|error| Some(OffboardStep::Keep(describe(&error))));
        self.steps.extend(undo.map(|undo| (path, undo)));
    }

    pub fn changes_anything(&self) -> bool {
        self.steps.iter().any(|(_, undo)| !matches!(undo, OffboardStep::Keep(_)))
    }

    pub fn apply(&self) -> Result<()> {
        for (path, undo) in &self.steps {
            match undo {
                OffboardStep::Remove => files::remove(path)?,
                OffboardStep::Rewrite(rest) => {
                    files::replace(path, &rest.encoding.encode(&rest.text))?
                }
                OffboardStep::Keep(_) => {}
            }
        }
        remove_empty(&self.folders)
    }
}

/// Removes each of these folders that is empty, the deepest first.
fn remove_empty(folders: &BTreeSet<PathBuf>) -> Result<()> {
    for folder in folders.iter().rev().filter(|folder| folder.is_dir() && !folder.is_symlink()) {
        let unreadable = || msg!("cannot remove {}", folder.display());
        if fs::read_dir(folder).with_context(unreadable)?.next().is_none() {
            fs::remove_dir(folder).with_context(unreadable)?;
        }
    }
    Ok(())
}

fn keep(why: impl Into<Message>) -> Option<OffboardStep> {
    Some(OffboardStep::Keep(why.into()))
}

fn undo_sync(path: &Path, written: &WrittenFile) -> Result<Option<OffboardStep>> {
    let Some(mut file) = files::load_text(path, 4 * MIB)? else { return Ok(None) };
    Ok(match &written.place {
        Place::Whole { .. } if fingerprint(&file.text) != written.digest => keep(EDITED),
        Place::Whole { replaced: None } => Some(OffboardStep::Remove),
        Place::Whole { replaced: Some(text) } => {
            Some(OffboardStep::Rewrite(Text { text: text.clone(), ..file }))
        }
        Place::Block { gap, created } => {
            let Some(block) = find_block(path, &file.text, MARKS)? else { return Ok(None) };
            if fingerprint(&file.text[block.clone()]) != written.digest {
                return Ok(keep("you have edited Roll's block in it"));
            }
            file.text = join(&file.text[..block.start], gap, &file.text[block.end..]);
            Some(if *created && file.text.is_empty() {
                OffboardStep::Remove
            } else {
                OffboardStep::Rewrite(file)
            })
        }
    })
}

/// The text around a block, without the `gap` that came with it, and with no two lines run together.
fn join(before: &str, gap: &str, after: &str) -> String {
    let is_whole =
        |rest: &&str| rest.ends_with('\n') || (after.is_empty() && gap.matches('\n').count() > 1);
    let line_end = &gap[..gap.len() / 2];
    let mut shorter = [gap, line_end].into_iter().filter_map(|gap| before.strip_suffix(gap));
    format!("{}{after}", shorter.find(is_whole).unwrap_or(before))
}

fn undo_init(root: &Path, name: &str, record: &record::InitRecord) -> Result<Option<OffboardStep>> {
    let path = root.join(name);
    let is_created = record.files_created.iter().any(|created| created == name);
    let is_rolls = name.starts_with(".roll/")
        || name.starts_with(missions::COMMANDS)
        || name.starts_with(missions::SUBAGENTS)
        || ["AGENTS.md", "CLAUDE.md", "GEMINI.md", ".prettierignore"].contains(&name);
    if !path.exists() {
        return Ok(None);
    } else if name == hooks::FILE {
        let mut settings = hooks::ClaudeSettings::load(&path)?;
        return Ok(match settings.remove_hooks() {
            true if is_created && settings.is_empty() => Some(OffboardStep::Remove),
            true => Some(OffboardStep::Rewrite(settings.text()?)),
            false => None,
        });
    } else if name == backlog::FILE || name.starts_with(".roll/features/") {
        return Ok(keep("it is your backlog"));
    } else if is_created && !is_rolls {
        return Ok(keep("it is part of your project"));
    }
    let Some(mut file) = files::load_text(&path, 4 * MIB)? else { return Ok(None) };
    let before = file.text.clone();
    for added in record.appended.get(name).into_iter().flatten().rev() {
        if let Some(at) = file.text.rfind(added.as_str()) {
            let (before, after) = (&file.text[..at], &file.text[at + added.len()..]);
            let is_open = !before.is_empty() && !before.ends_with('\n') && !after.is_empty();
            file.text = [before, if is_open { "\n" } else { "" }, after].concat();
        }
    }
    let is_as_made = |text: &str| record.digests.get(name) == Some(&digest(text.as_bytes()));
    if is_as_made(&file.text) || name == ".roll/.version" {
        return Ok(Some(OffboardStep::Remove));
    }
    if let Some(block) = find_block(&path, &file.text, PROJECT_MARKS)? {
        // The file may have been made with a title above the block.
        let starts = [block.start, 0].into_iter();
        if let Some(start) =
            starts.into_iter().find(|&start| is_as_made(&file.text[start..block.end]))
        {
            file.text.replace_range(start..block.end, "");
        }
    }
    let is_known = record.digests.contains_key(name) || record.appended.contains_key(name);
    Ok(match file.text == before {
        false => Some(OffboardStep::Rewrite(file)),
        true if is_known => keep(EDITED),
        true => keep("an older Roll made it, and did not record its text"),
    })
}

/// The record is a file in the repository, so anybody may have written it.
fn is_inside(root: &Path, path: &str) -> bool {
    let is_plain = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
    is_plain
        && root.join(path).canonicalize().is_ok_and(|real| real.starts_with(root) && real != root)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_around_a_block_closes_up_as_it_was() {
        assert_eq!(join("mine\n\n", "\n", ""), "mine\n");
        assert_eq!(join("mine\r\n\r\n", "\r\n\r\n", ""), "mine");
        assert_eq!(join("mine\n\n", "\n\n", "more\n"), "mine\nmore\n");
        assert_eq!(join("mine\nadded\n", "\n", ""), "mine\nadded\n");
    }
}
