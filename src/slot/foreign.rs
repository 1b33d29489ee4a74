//! Clears a slot of folders that belong to another user, as a container's volumes do.
//!
//! The owner can neither empty such a folder nor move it to another. So the slot's own folder moves
//! away with it inside, and everything else moves back.

use std::fs;
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Slot, Slots};
use crate::files;
use crate::git::Worktree;
use crate::lang::{Message, msg};

/// Where they are left, in the project's folder.
const FOLDER: &str = "foreign";

impl Slots {
    /// What to tell the owner, if any such folders are waiting to be removed.
    pub fn warn_of_foreign_files(&self) -> Option<Message> {
        let folder = self.folder().join(FOLDER);
        let quoted = crate::text::shell_word(&folder.to_string_lossy());
        folder.exists().then(|| {
            msg!("a child left another user's files in a slot, as containers do; free their space with `sudo rm -r {quoted}`")
        })
    }
}

impl Slot {
    /// Runs `clean`, and runs it again if it failed with such folders in its way.
    pub(super) fn despite_foreign_files<T>(
        &mut self,
        clean: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<T> {
        clean(self).or_else(|error| {
            if !evict(self.dir(), &self.shared.folder)? {
                return Err(error);
            }
            // What was known of its files was about the folders that have moved away.
            let reopened = Worktree::find(&self.shared.workspace.repo, self.dir())?;
            self.worktree = reopened.ok_or(error)?;
            clean(self)
        })
    }
}

/// Moves other users' folders out of `slot`. Returns whether there were any.
pub(super) fn evict(slot: &Path, project: &Path) -> Result<bool> {
    let evict = || -> io::Result<bool> {
        let foreign = find_foreign(slot)?;
        if foreign.is_empty() {
            return Ok(false);
        }
        fs::create_dir_all(project.join(FOLDER))?;
        let away = tempfile::Builder::new().prefix("").tempdir_in(project.join(FOLDER))?.keep();
        fs::rename(slot, &away)?;
        bring_back(&away, slot, &foreign).map(|()| true)
    };
    evict().with_context(|| msg!("cannot move another user's files out of {}", slot.display()))
}

fn find_foreign(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let Some(found) = files::if_present(folder.symlink_metadata())?.filter(|it| it.is_dir()) else {
        return Ok(Vec::new());
    };
    if found.uid() != rustix::process::geteuid().as_raw() {
        return Ok(vec![folder.to_owned()]);
    }
    fs::set_permissions(folder, fs::Permissions::from_mode(found.mode() | 0o700))?;
    let mut foreign = Vec::new();
    for entry in fs::read_dir(folder)? {
        foreign.extend(find_foreign(&entry?.path())?);
    }
    Ok(foreign)
}

/// `foreign` has the paths from before the move.
fn bring_back(from: &Path, to: &Path, foreign: &[PathBuf]) -> io::Result<()> {
    if foreign.iter().any(|path| path == to) {
        return Ok(());
    }
    if !foreign.iter().any(|path| path.starts_with(to)) {
        return fs::rename(from, to);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
        bring_back(&entry.path(), &to.join(entry.file_name()), foreign)?;
    }
    Ok(())
}
