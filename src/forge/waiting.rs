//! What becomes of a card that a clone has left waiting: its commit on the remote, and the owner's
//! word on it from any clone.

use anyhow::{Result, bail};

use super::Forge;
use super::claim::{self, Claim};
use crate::config::policy::ForgeKind;
use crate::git::{Declined, Push, Pushed, names};
use crate::ids::{CardId, Oid};
use crate::lang::msg;
use crate::workspace::Workspace;

impl Forge {
    /// Keeps a commit that waits for approval on the remote, with its evidence.
    pub fn park(&self, card: &CardId, commit: &Oid) -> Result<()> {
        let (Some(remote), name) = (&self.remote, names::waiting(card)) else { return Ok(()) };
        let expected = remote.fetch_one(&name)?;
        if expected.as_ref() == Some(commit) {
            return Ok(());
        }
        self.push_evidence(card)?;
        remote.push_large_files(commit)?;
        let push = Push { name: name.clone(), to: Some(commit.clone()), expected: Some(expected) };
        match remote.push(&[push])? {
            Pushed::Done => self.repo.set_ref(&names::fetched(&name), commit),
            Pushed::Raced => bail!(msg!("{name} keeps changing on origin")),
            Pushed::Declined(why) => bail!(Declined { what: name, why }),
        }
    }

    /// Removes that commit's ref again, if this clone has seen one.
    pub fn unpark(&self, card: &CardId) -> Result<()> {
        let name = names::waiting(card);
        let copy = names::fetched(&name);
        if let (Some(remote), Some(seen)) = (&self.remote, self.repo.find_ref(&copy)?) {
            remote.push(&[Push { name, to: None, expected: Some(Some(seen)) }])?;
        }
        self.repo.delete_ref(&copy)
    }

    /// Approves the work that another clone has parked. Returns its commit, if there is such work.
    pub fn approve_parked(workspace: &Workspace, card: &CardId) -> Result<Option<Oid>> {
        Self::refresh(workspace)?;
        let approved = Self::change_claim(workspace, card, |claim| {
            let mut free = Claim { holder: None, ..claim.clone() };
            let handover = free.handover.as_mut()?;
            let is_for_approval = handover.awaits_approval.take().is_some() || handover.approved;
            handover.approved = true;
            (is_for_approval && claim.is_idle()).then_some(free)
        })?;
        Ok(approved.and_then(|claim| Some(claim.handover?.commit)))
    }

    /// Lets a run take up work that another clone has parked, without approving it.
    pub fn send_back_parked(workspace: &Workspace, card: &CardId) -> Result<()> {
        let freed = Self::change_claim(workspace, card, |claim| {
            let mut free = Claim { holder: None, ..claim.clone() };
            free.handover.as_mut()?.awaits_approval.take()?;
            claim.is_idle().then_some(free)
        });
        freed.map(drop)
    }

    /// Lets other clones start a card anew, if this one holds it or any has handed it over. Returns
    /// whether there was such a claim.
    pub fn release_claim(workspace: &Workspace, card: &CardId) -> Result<bool> {
        let clone = claim::find_clone_name(&workspace.repo)?;
        let released = Self::change_claim(workspace, card, |claim| {
            let is_ours = claim.holder.is_some() && claim.holder == clone;
            (is_ours || claim.is_idle() && claim.handover.is_some()).then(|| Claim {
                holder: None,
                waiting: false,
                handover: None,
                ..claim.clone()
            })
        })?;
        Ok(released.is_some())
    }

    /// Returns the new claim. Unless `change` applies as of the last fetch, the remote is not asked.
    fn change_claim(
        workspace: &Workspace,
        card: &CardId,
        change: impl Fn(&Claim) -> Option<Claim>,
    ) -> Result<Option<Claim>> {
        let repo = &workspace.repo;
        if change(&claim::load(repo, card)?.claim).is_none() {
            return Ok(None);
        }
        let forge = Self::with_remote(workspace, ForgeKind::Git, None)?;
        let mut seen = claim::load(repo, card)?;
        let (Some(remote), Some(new)) = (&forge.remote, change(&seen.claim)) else {
            return Ok(None);
        };
        let name = names::claim(card);
        match seen.swap(repo, remote, card, Some(new))? {
            Pushed::Done => Ok(Some(seen.claim)),
            Pushed::Raced => bail!(msg!("{name} keeps changing on origin")),
            Pushed::Declined(why) => bail!(Declined { what: name, why }),
        }
    }
}
