//! The branch that cards land on: its forge, and its history as last read.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};

use crate::backlog::Backlog;
use crate::board::{self, Merges};
use crate::forge::Forge;
use crate::git::history::{Delivery, History};
use crate::ids::{CardId, Oid};
use crate::workspace::Workspace;

pub(super) struct BaseBranch {
    pub forge: Forge,
    /// Whether the owner signs commits.
    pub is_signed: bool,
    workspace: Arc<Workspace>,
    history: Mutex<History>,
}

impl BaseBranch {
    pub fn new(workspace: Arc<Workspace>, forge: Forge) -> Self {
        Self { forge, is_signed: false, workspace, history: Mutex::default() }
    }

    /// Fetches the branch, reads its new commits and returns its tip.
    pub fn fetch(&self) -> Result<Oid> {
        self.forge.fetch_base()?;
        self.read()
    }

    /// Reads the branch's new commits and returns its tip, without the network.
    pub fn read(&self) -> Result<Oid> {
        let mut history = self.history.lock();
        let tip = self.forge.base.tip(&self.workspace.repo)?;
        history.update(&self.workspace.repo, &tip)?;
        Ok(tip)
    }

    pub fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock()
    }

    /// The card's last merge on the branch as last read, unless reopening the card overruled that.
    pub fn find_delivery(&self, card: &CardId) -> Result<Option<Delivery>> {
        let backlog = Backlog::load(self.workspace.root())?;
        let merges = Merges::load(&self.workspace.repo)?;
        Ok(backlog.row(card).and_then(|row| board::delivery(row, &self.history(), &merges)))
    }
}
