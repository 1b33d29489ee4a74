//! Puts the `copy` files in a slot.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::shared::SlotEnvironment;
use crate::files;
use crate::ids::Oid;
use crate::lang::msg;
use crate::workspace::Workspace;

pub(super) fn copy_files(shared: &SlotEnvironment, slot: &Path, revision: &Oid) -> Result<()> {
    let workspace = &shared.workspace;
    for path in &shared.copy {
        // A tracked file is tested as it will land.
        if workspace.repo.load_file(revision, &path.to_string_lossy())?.is_none() {
            copy_in(workspace, slot, path)?;
        }
    }
    Ok(())
}

pub(super) fn copy_in(workspace: &Workspace, slot: &Path, path: &Path) -> Result<()> {
    // The card may have made a folder on the way into a link that leads out of the slot.
    let mut folders = path.ancestors().skip(1).map(|folder| slot.join(folder));
    if folders.any(|folder| folder.is_symlink() || folder.is_file()) {
        return Ok(());
    }
    let (from, to) = (workspace.root().join(path), slot.join(path));
    files::remove(&to)?;
    files::create_folder(to.parent().unwrap_or(&to))?;
    copy(&from, &to).with_context(|| msg!("cannot copy {} into the slot", from.display()))
}

pub(super) fn copy(from: &Path, to: &Path) -> std::io::Result<()> {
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
