//! Brings a repository's unsaved work along when its folder has been moved or renamed.
//!
//! Slots are filed by the repository's path, and git's list of worktrees still leads to the old ones.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};

use super::pool::load_notes;
use super::{Notes, Slots};
use crate::files;
use crate::git::Worktree;
use crate::lang::msg;
use crate::workspace::is_granted;

impl Slots {
    /// Moves over each old slot that holds work, and removes the others, whose caches know the old path.
    pub(super) fn follow_repository(&self) -> Result<()> {
        let (repo, folder) = (&self.shared.workspace.repo, self.folder());
        for old in Worktree::list(repo)? {
            let Some(project) =
                old.parent().filter(|it| it.ends_with("slots")).and_then(Path::parent)
            else {
                continue;
            };
            let name = old.file_name().unwrap_or_default().to_string_lossy();
            // A copy of a repository lists the slots of the original.
            if project == folder
                || project.parent() != folder.parent()
                || !old.is_dir()
                || Worktree::belongs_to_another(repo, &old)?
            {
                continue;
            }
            let old_lock = File::create(old.with_extension("lock"))?;
            let is_free = is_granted(fs2::FileExt::try_lock_exclusive(&old_lock))?;
            let Some(_lock) = self.lock(&name)?.filter(|_| is_free) else { continue };

            let Notes { unsaved, step_call, checkout, products, .. } = load_notes(&old)?;
            let new = self.dir_of(&name);
            if unsaved.is_none() && step_call.is_none() {
                self.erase_at(&old)?;
            } else if !new.exists() {
                let checkout = checkout.map(|_| self.shared.workspace.root().to_owned());
                let notes = Notes { unsaved, step_call, checkout, products, ..Notes::default() };
                files::overwrite(&new.with_extension("json"), &serde_json::to_vec(&notes)?)?;
                Worktree::relocate(repo, &old, &new)
                    .with_context(|| msg!("cannot move {} to {}", old.display(), new.display()))?;
                self.erase_at(&old)?;
            }
            fs::remove_file(old.with_extension("lock"))?;
            files::remove(&project.join("caches"))?;
        }
        Ok(())
    }
}
