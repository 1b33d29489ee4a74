//! A host's slot: one card's own, which keeps its files while no Roll process is running.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::places::folder_of;
use super::{Notes, Slot, Slots};
use crate::error::refuse;
use crate::git::Worktree;
use crate::ids::{CardId, Oid};
use crate::lang::msg;
use crate::workspace::Workspace;

const PREFIX: &str = "host-";

pub fn hosts_dir(workspace: &Workspace, card: &CardId) -> PathBuf {
    folder_of(workspace).join("slots").join(format!("{PREFIX}{card}"))
}

/// The owner's checkout, if `folder` is in a host's slot.
pub fn find_checkout(folder: &Path) -> Option<PathBuf> {
    let is_hosts =
        |dir: &&Path| dir.file_name().is_some_and(|it| it.to_string_lossy().starts_with(PREFIX));
    // A folder without notes only shares the name.
    let notes =
        folder.ancestors().filter(is_hosts).flat_map(|dir| fs::read(dir.with_extension("json")));
    notes.flat_map(|notes| serde_json::from_slice::<Notes>(&notes)).find_map(|notes| notes.checkout)
}

impl Slots {
    /// Lends the card's slot as it is, making an empty one on `base` if there is none.
    pub fn with_hosts<T>(
        &self,
        card: &CardId,
        base: &Oid,
        work: impl FnOnce(&mut Slot) -> Result<T>,
    ) -> Result<T> {
        let name = format!("{PREFIX}{card}");
        let lock = self.lock(&name)?.ok_or_else(|| {
            refuse(msg!("another command is at work in the slot of {card}"), "wait for it to end")
        })?;
        let mut slot = self.open_locked(&name, lock, base)?;
        slot.notes.checkout = Some(slot.shared.workspace.root().to_owned());
        work(&mut slot)
    }
}

impl Slot {
    /// Empties it and sets its `HEAD` to `base`, after saving any work that was left in it.
    pub fn renew(&mut self, base: &Oid) -> Result<()> {
        self.rescue()?;
        self.worktree = Worktree::create(&self.shared.workspace.repo, self.dir(), base)?;
        self.notes = Notes { checkout: self.notes.checkout.take(), ..Notes::default() };
        self.save_notes()
    }
}
