//! What a gate's or a reader's slot keeps from one tree to the next.
//!
//! Such a slot has to judge a tree as a fresh clone would. So of its ignored files only these stay:
//! `copy` paths, what `keep` names, what `setup` made while that is good, and the folders below.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Notes, Purpose, Slot};
use crate::files;
use crate::glob::Globs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CacheKind {
    /// Other people's code. It is good until the lockfiles change, since a package that a card has
    /// dropped would otherwise still be there.
    Dependencies,
    /// Output that its tool builds again whenever a source has changed.
    Build,
}

/// A name (`*` for any, or before an ending), and a path from it that tells it from a namesake.
const KNOWN: [(&str, &str, CacheKind); 22] = [
    ("node_modules", "", CacheKind::Dependencies),
    (".yarn", "", CacheKind::Dependencies),
    (".pnp.cjs", "", CacheKind::Dependencies),
    (".pnp.loader.mjs", "", CacheKind::Dependencies),
    ("_", "../../.husky", CacheKind::Dependencies),
    ("*", "pyvenv.cfg", CacheKind::Dependencies),
    ("*.egg-info", "", CacheKind::Dependencies),
    (".tox", "", CacheKind::Dependencies),
    (".nox", "", CacheKind::Dependencies),
    (".pixi", "", CacheKind::Dependencies),
    ("vendor", "composer", CacheKind::Dependencies),
    ("vendor", "bundle", CacheKind::Dependencies),
    ("bundle", "ruby", CacheKind::Dependencies),
    (".bundle", "", CacheKind::Dependencies),
    ("deps", "../mix.exs", CacheKind::Dependencies),
    ("Pods", "../Podfile", CacheKind::Dependencies),
    (".dart_tool", "", CacheKind::Dependencies),
    ("target", ".rustc_info.json", CacheKind::Build),
    (".gradle", "", CacheKind::Build),
    (".build", "../Package.swift", CacheKind::Build),
    (".zig-cache", "", CacheKind::Build),
    ("dist-newstyle", "", CacheKind::Build),
];

pub(super) fn kind_of(slot: &Path, path: &Path) -> Option<CacheKind> {
    let (name, path) = (path.file_name()?.to_string_lossy(), slot.join(path));
    // A link leads to files that Roll knows nothing about.
    if path.is_symlink() {
        return None;
    }
    let known = KNOWN.iter().find(|(pattern, sign, _)| {
        pattern.strip_prefix('*').map_or(name == *pattern, |ending| name.ends_with(ending))
            && (sign.is_empty() || path.join(sign).exists())
    });
    known.map(|&(.., kind)| kind)
}

impl Slot {
    /// Undoes all that children did since the checkout, but for what is kept. Returns whether
    /// there was an ignored file to remove.
    pub fn sweep(&mut self) -> Result<bool> {
        self.despite_foreign_files(|slot| {
            slot.restore()?;
            Ok(slot.remove_leftovers()?.removed)
        })
    }

    /// Whether anything that was made for an earlier tree is still here.
    pub fn is_warm(&self) -> bool {
        self.is_warm
    }

    /// Removes every ignored file and folder, so that the slot is as cold as a new one. Returns
    /// whether there was any.
    pub fn scrub(&mut self) -> Result<bool> {
        (self.notes, self.view, self.is_warm) = (Notes::default(), None, false);
        self.save_notes()?;
        self.despite_foreign_files(|slot| slot.worktree.remove_ignored())
    }

    /// Follows the checkout of another tree.
    pub(super) fn leave_last_tree(&mut self) -> Result<()> {
        self.drop_other_dependencies()?;
        if !self.is_set_up()? {
            self.forget_setup()?;
        }
        self.is_warm = self.remove_leftovers()?.kept || !self.notes.products.is_empty();
        Ok(())
    }

    /// Removes the dependencies that were installed for other lockfiles.
    fn drop_other_dependencies(&mut self) -> Result<()> {
        let wanted = Some(self.inputs()?.key);
        if self.notes.dependencies_for == wanted {
            return Ok(());
        }
        let (dir, keep) = (self.dir().to_owned(), &self.shared.workspace.policy.keep);
        self.worktree.sweep(|path| match kind_of(&dir, path) {
            Some(CacheKind::Dependencies) if !keep.is_match(path) => files::remove(&dir.join(path)),
            _ => Ok(()),
        })?;
        self.notes.dependencies_for = wanted;
        self.save_notes()
    }

    fn remove_leftovers(&mut self) -> Result<Swept> {
        let (dir, keep) = (self.dir().to_owned(), &self.shared.workspace.policy.keep);
        let copies = if self.purpose == Purpose::Read { &[][..] } else { &self.shared.copy };
        let (products, mut swept) = (&self.notes.ignored_products, Swept::default());
        self.worktree.sweep(|path| {
            match kind_of(&dir, path) {
                Some(CacheKind::Build) if path.ends_with("target") => {
                    swept.removed |= unlink_programs(&dir.join(path))?;
                }
                None if !products.iter().any(|made| made == path) => {
                    swept.removed |= remove_unless_kept(&dir, path, keep, copies)?;
                }
                _ => {}
            }
            swept.kept |= dir.join(path).exists() && !copies.iter().any(|it| it.starts_with(path));
            Ok(())
        })?;
        Ok(swept)
    }
}

#[derive(Default)]
struct Swept {
    removed: bool,
    kept: bool,
}

/// Removes `path`, but for what `keep` or `copy` name in it. Returns whether it removed anything.
fn remove_unless_kept(slot: &Path, path: &Path, keep: &Globs, copy: &[PathBuf]) -> Result<bool> {
    let whole = slot.join(path);
    if keep.is_match(path) || copy.iter().any(|copied| copied == path) {
        return Ok(false);
    }
    let may_hold_more = !keep.is_empty() || copy.iter().any(|copied| copied.starts_with(path));
    let entries = fs::read_dir(&whole).ok().filter(|_| may_hold_more && !whole.is_symlink());
    let Some(entries) = entries else { return files::remove(&whole).map(|()| true) };
    let mut removed = false;
    for entry in entries {
        removed |= remove_unless_kept(slot, &path.join(entry?.file_name()), keep, copy)?;
    }
    Ok(fs::remove_dir(&whole).is_ok() || removed)
}

/// Cargo leaves each program and library at the top of its profile's folder, where a command could
/// run one that was built from another tree. They are links, which its next build makes again.
fn unlink_programs(target: &Path) -> Result<bool> {
    let mut removed = false;
    for profile in ["debug", "release"].map(|name| target.join(name)) {
        let entries = Some(&profile).filter(|folder| !folder.is_symlink()).map(fs::read_dir);
        for entry in entries.map(files::if_present).transpose()?.flatten().into_iter().flatten() {
            let entry = entry?;
            if entry.file_type()?.is_file() {
                files::remove(&entry.path())?;
                removed = true;
            }
        }
    }
    Ok(removed)
}
