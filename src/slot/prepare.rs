//! Makes a checkout ready to work in: the `copy` files, and the pre-commit hook.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

use super::shared::Shared;
use super::{Logs, Shell, Slot};
use crate::ids::Oid;
use crate::ledger::record::Run;
use crate::workspace::Workspace;
use crate::{files, text};

impl Slot {
    /// Runs the repository's pre-commit hook, if it has one, on what the checkout left staged.
    pub fn run_hook(&mut self, logs: &Logs, file: &str) -> Result<Option<Run>> {
        let Some(command) = self.hook_command("pre-commit")? else { return Ok(None) };
        self.run_shell(&command, logs, file, Shell::Hook).map(Some)
    }

    /// Makes the slot ready for the hook of this name, and returns the command that runs it.
    pub(super) fn hook_command(&mut self, name: &str) -> Result<Option<String>> {
        let workspace = &self.shared.workspace;
        let hook = match &self.shared.hooks_path {
            None => workspace.repo.common_dir().join("hooks").join(name),
            Some(folder) => self.dir().join(folder).join(name),
        };
        let owners = self
            .shared
            .hooks_path
            .as_ref()
            .filter(|folder| is_executable(&workspace.root().join(folder).join(name)));
        let missing = owners.filter(|_| !is_executable(&hook)).cloned();
        if !is_executable(&hook) && missing.is_none() {
            return Ok(None);
        }
        self.restore()?;
        // Husky's folder of hooks is ignored, so a slot has it only if `setup` makes it. And a
        // card does not get past a hook by deleting it: the owner's own copy runs instead.
        let command = match missing {
            Some(folder) if self.is_ignored_folder(&folder)? => {
                copy_in(&self.shared.workspace, self.dir(), &folder)?;
                format!("git hook run {name}")
            }
            Some(folder) => {
                let folder = self.shared.workspace.root().join(folder).display().to_string();
                format!("git -c core.hooksPath={} hook run {name}", text::shell_quoted(&folder))
            }
            None => format!("git hook run {name}"),
        };
        Ok(Some(command))
    }

    fn is_ignored_folder(&self, folder: &Path) -> Result<bool> {
        let rules = self.shared.workspace.root().join(folder).join(".gitignore");
        Ok(files::if_present(fs::read(rules))?.is_some_and(|rules| rules.trim_ascii() == b"*"))
    }
}

pub(super) fn copy_files(shared: &Shared, slot: &Path, revision: &Oid) -> Result<()> {
    let workspace = &shared.workspace;
    for path in &shared.copy {
        // A tracked file is tested as it will land.
        if workspace.repo.load_file(revision, &path.to_string_lossy())?.is_none() {
            copy_in(workspace, slot, path)?;
        }
    }
    Ok(())
}

fn copy_in(workspace: &Workspace, slot: &Path, path: &Path) -> Result<()> {
    // The card may have made a folder on the way into a link that leads out of the slot.
    let mut folders = path.ancestors().skip(1).map(|folder| slot.join(folder));
    if folders.any(|folder| folder.is_symlink() || folder.is_file()) {
        return Ok(());
    }
    let (from, to) = (workspace.root().join(path), slot.join(path));
    files::remove(&to)?;
    files::create_folder(to.parent().unwrap_or(&to))?;
    copy(&from, &to).with_context(|| format!("cannot copy {} into the slot", from.display()))
}

pub(super) fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
    if !from.is_dir() {
        // With its own time, so that a build tool does not take it for changed.
        fs::copy(from, to)?;
        return fs::File::open(to)?.set_modified(from.metadata()?.modified()?);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let to = to.join(entry.file_name());
        match entry.file_type()? {
            kind if kind.is_symlink() => {
                std::os::unix::fs::symlink(fs::read_link(entry.path())?, to)?
            }
            kind if kind.is_dir() || kind.is_file() => copy(&entry.path(), &to)?,
            _ => {}
        }
    }
    Ok(())
}
