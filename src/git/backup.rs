//! Puts a checkout back as it was when git fails halfway through updating it, as on a full disk.
//!
//! Git removes a file before it writes the new one, so a second link keeps the old content, and
//! moving that back needs no room.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::Change;
use crate::files::{self, if_present};
use crate::lang::msg;

pub(super) struct Backup {
    index: SavedFile,
    files: Vec<SavedFile>,
    _folder: TempDir,
}

struct SavedFile {
    path: PathBuf,
    /// `None` when there was no file.
    stamp: Option<Stamp>,
    copy: PathBuf,
}

/// A file's inode, size and time of writing.
type Stamp = (u64, u64, i64, i64);

impl Backup {
    pub fn make(checkout: &Path, git_dir: &Path, changes: &[Change]) -> Result<Self> {
        // What a killed Roll left is of no more use, since git finishes without it.
        let home = git_dir.join("roll/backup");
        files::remove(&home)?;
        files::create_folder(&home)?;
        let folder = tempfile::tempdir_in(home)?;
        let keep = |(number, path): (usize, PathBuf)| -> std::io::Result<SavedFile> {
            let kept = SavedFile {
                stamp: stamp(&path)?,
                copy: folder.path().join(number.to_string()),
                path,
            };
            if kept.stamp.is_some() && fs::hard_link(&kept.path, &kept.copy).is_err() {
                // The git directory is on another disk, or this one has no links.
                copy(&kept.path, &kept.copy)?;
            }
            Ok(kept)
        };
        let paths = changes.iter().map(|change| checkout.join(&change.path));
        let kept = (1..).zip(paths).map(keep).collect::<std::io::Result<Vec<_>>>();
        let (files, index) = (kept?, keep((0, git_dir.join("index")))?);
        Ok(Self { index, files, _folder: folder })
    }

    /// Undoes what has been written since. Returns whether there was anything.
    pub fn restore(self) -> Result<bool> {
        let mut written = Vec::new();
        for kept in &self.files {
            written.extend((stamp(&kept.path)? != kept.stamp).then_some(kept));
        }
        if written.is_empty() {
            return Ok(false);
        }
        // New files go first, which makes room and clears the way for a folder that they replaced.
        written.sort_by_key(|kept| kept.stamp.is_some());
        for kept in written.into_iter().chain([&self.index]) {
            kept.restore().with_context(|| msg!("cannot put {} back", kept.path.display()))?;
        }
        Ok(true)
    }
}

impl SavedFile {
    fn restore(&self) -> std::io::Result<()> {
        if self.stamp.is_none() {
            return if_present(fs::remove_file(&self.path)).map(drop);
        }
        if self.path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            fs::remove_dir(&self.path)?;
        }
        self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::rename(&self.copy, &self.path).or_else(|_| {
            if_present(fs::remove_file(&self.path))?;
            copy(&self.copy, &self.path)
        })
    }
}

fn stamp(path: &Path) -> std::io::Result<Option<Stamp>> {
    let found = if_present(path.symlink_metadata())?.filter(|found| !found.is_dir());
    Ok(found.map(|found| (found.ino(), found.size(), found.mtime(), found.mtime_nsec())))
}

fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    match from.read_link() {
        Ok(target) => std::os::unix::fs::symlink(target, to),
        Err(_) => fs::copy(from, to).map(drop),
    }
}
