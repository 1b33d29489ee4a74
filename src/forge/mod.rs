//! Where a card lands: the local base branch, a plain remote, or a code host's pull request.

mod base;
pub mod ci;
pub mod claim;
mod connect;
pub mod follow;
pub mod host;
mod precheck;

mod waiting;

pub use base::{Base, find_kind};
pub use connect::{Examined, HostClient, Patience, commit_url};

use std::sync::Arc;

use anyhow::{Context, Result, bail};

use crate::git::{Advance, Declined, Push, Pushed, Remote, Repo, names};
use crate::ids::{CardId, Oid};
use crate::lang::{Message, msg};

pub struct Forge {
    repo: Arc<Repo>,
    pub base: Base,
    /// `None` for `forge: local`.
    pub remote: Option<Remote>,
    /// For the forges that land by pull request.
    pub hosted: Option<HostClient>,
}

impl Forge {
    pub fn require_remote(&self) -> Result<&Remote> {
        self.remote.as_ref().context("a pull request needs a remote")
    }

    /// Brings the base, the claims and the recorded merges up to date, and returns the base's tip.
    pub fn fetch_base(&self) -> Result<Oid> {
        if let Some(remote) = &self.remote {
            let all = |prefix: &str| (format!("{prefix}*"), format!("{}*", names::fetched(prefix)));
            let base = (names::head(&self.base.branch), self.base.reference.clone());
            remote.fetch(&[base, all(names::CLAIMS), all(names::MERGED)])?;
        }
        self.base.tip(&self.repo)
    }

    /// Moves the base from `from` to its child `to`, without a pull request and without force.
    pub fn advance(&self, card: &CardId, from: &Oid, to: &Oid) -> Result<Advance> {
        self.push_evidence(card)?;
        self.move_base(from, to)
    }

    /// The same for a commit that has no evidence to go with it.
    pub fn move_base(&self, from: &Oid, to: &Oid) -> Result<Advance> {
        let Some(remote) = &self.remote else {
            return self.repo.fast_forward(&self.base.branch, from, to);
        };
        remote.push_large_files(to)?;
        let push =
            Push { name: names::head(&self.base.branch), to: Some(to.clone()), expected: None };
        match remote.push(&[push])? {
            Pushed::Done => Ok(Advance::Done),
            Pushed::Raced => Ok(Advance::Moved),
            // A hook on the remote may have declined because the base moved under it.
            Pushed::Declined(_) if self.fetch_base()? != *from => Ok(Advance::Moved),
            Pushed::Declined(why) => bail!(Declined { what: self.base.branch.clone(), why }),
        }
    }

    /// Evidence goes first, so that a trailer on the remote never names what is not there.
    pub fn push_evidence(&self, card: &CardId) -> Result<()> {
        let (Some(remote), name) = (&self.remote, names::evidence(card)) else { return Ok(()) };
        for _ in 0..5 {
            let Some(ours) = self.repo.find_ref(&name)? else { return Ok(()) };
            match remote.push(&[Push {
                name: name.clone(),
                to: Some(ours.clone()),
                expected: None,
            }])? {
                Pushed::Done => return self.repo.set_ref(&names::fetched(&name), &ours),
                Pushed::Declined(why) => bail!(Declined { what: name, why }),
                Pushed::Raced => {}
            }
            if let Some(theirs) = remote.fetch_one(&name)? {
                let message = format!("Keep another clone's evidence for {card}\n");
                let both =
                    self.repo.record(&self.repo.tree_of(&ours)?, &[&ours, &theirs], &message)?;
                self.repo.set_ref(&name, &both)?;
            }
        }
        bail!(msg!("{name} keeps changing on origin"))
    }

    /// Notes that `commit` merged the card's pull request, here and on the remote.
    pub fn record_merge(&self, card: &CardId, commit: &Oid) -> Result<()> {
        let name = names::merged(card);
        self.repo.set_ref(&name, commit)?;
        if let Some(remote) = &self.remote
            && let Pushed::Declined(why) = remote.push(&[Push {
                name: name.clone(),
                to: Some(commit.clone()),
                expected: None,
            }])?
        {
            bail!(Declined { what: name, why });
        }
        Ok(())
    }

    /// A warning when the owner has commits on the base that cards will not see.
    pub fn warn_of_unpushed(&self) -> Result<Option<Message>> {
        let branch = &self.base.branch;
        let Some(local) =
            self.repo.find_ref(&names::head(branch))?.filter(|_| self.remote.is_some())
        else {
            return Ok(None);
        };
        let ahead = self.repo.count_ahead(&local, &self.base.tip(&self.repo)?)?;
        let commits = crate::text::count(ahead, "unpushed commit");
        Ok((ahead > 0).then(|| msg!("{branch} has {commits}; cards start from origin/{branch}, so push first if they need them")))
    }
}
