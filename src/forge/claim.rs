//! Lets any number of clones share one backlog, with nothing but the remote between them.
//!
//! A claim is a ref on the remote that is only ever moved by compare-and-swap. It says which clone
//! has the card and until when, and carries the card's attempts and spend from clone to clone,
//! with any work that is finished and has yet to land.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::git::{Push, Pushed, Remote, Repo, TreeEntry, names};
use crate::ids::{CardId, Oid};
use crate::lang::{self, Message, msg};
use crate::ledger::event::Published;

const SCHEMA: &str = "roll.claim.v1";
const FILE: &str = "claim.json";

/// Holds a random name for this clone. It is in git so that it outlasts the ledger.
const CLONE: &str = "refs/roll/clone";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub schema: String,
    /// The clone that has the card, if any.
    pub holder: Option<Oid>,
    pub expires: Timestamp,
    /// The holder has left it waiting, for a person or for CI.
    pub waiting: bool,
    /// Failures that were the card's own fault, and when the last one was.
    pub attempts: u32,
    pub failed: Timestamp,
    pub spend_usd: f64,
    pub unpriced_calls: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handover: Option<Handover>,
}

/// Finished work on the remote, which any clone can go on with instead of building the card again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    /// The commit to land. Its trailer names the evidence, which has the rest.
    pub commit: Oid,
    pub pull: Option<Published>,
    /// The reviews on the forge that it has answered.
    pub answered: Vec<u64>,
    /// Why it waits for the owner's approval, while it does.
    pub awaits_approval: Option<Message>,
    pub approved: bool,
}

impl Claim {
    pub fn is_held_by_other_than(&self, clone: Option<&Oid>, now: Timestamp) -> bool {
        self.holder.is_some() && self.holder.as_ref() != clone && self.expires > now
    }

    /// Whether no clone is working on the card just now.
    pub fn is_idle(&self) -> bool {
        self.waiting || !self.is_held_by_other_than(None, Timestamp::now())
    }

    /// Why its work waits on the remote for the owner's approval, if it does.
    pub fn awaits_approval(&self) -> Option<&Message> {
        self.handover.as_ref()?.awaits_approval.as_ref()
    }

    /// What the card has cost in every clone. `None` when no call's cost is known.
    pub fn spend(&self) -> Option<f64> {
        (self.spend_usd > 0.0 || self.unpriced_calls == 0).then_some(self.spend_usd)
    }

    /// Its attempts, unless this clone has blocked or pardoned the card since.
    pub fn attempts_since(&self, cleared: Option<Timestamp>) -> u32 {
        if Some(self.failed) > cleared { self.attempts } else { 0 }
    }
}

/// A claim as it was last seen on the remote.
#[derive(Clone, Debug, Default)]
pub struct RemoteClaim {
    pub claim: Claim,
    commit: Option<Oid>,
}

pub fn find_clone_name(repo: &Repo) -> Result<Option<Oid>> {
    repo.find_ref(CLONE)
}

pub fn name_clone(repo: &Repo) -> Result<Oid> {
    if let Some(name) = find_clone_name(repo)? {
        return Ok(name);
    }
    let random = RandomState::new().hash_one(Timestamp::now());
    let name = repo.record(&repo.edit_tree(None, &[])?, &[], &format!("Clone {random:016x}\n"))?;
    repo.set_ref(CLONE, &name)?;
    Ok(name)
}

/// The claims as of the last fetch.
pub fn load_all(repo: &Repo) -> Result<HashMap<CardId, Claim>> {
    let prefix = names::fetched(names::CLAIMS);
    let mut claims = HashMap::new();
    for (name, commit) in repo.list_refs(&prefix)? {
        if let Ok(card) = name[prefix.len()..].parse() {
            claims.insert(
                card,
                load_commit(repo, &commit).with_context(|| msg!("cannot read {name}"))?,
            );
        }
    }
    Ok(claims)
}

/// One card's claim as of the last fetch.
pub fn load(repo: &Repo, card: &CardId) -> Result<RemoteClaim> {
    let Some(commit) = repo.find_ref(&names::fetched(&names::claim(card)))? else {
        return Ok(RemoteClaim::default());
    };
    Ok(RemoteClaim { claim: load_commit(repo, &commit)?, commit: Some(commit) })
}

fn load_commit(repo: &Repo, commit: &Oid) -> Result<Claim> {
    let claim = repo.load_file(commit, FILE)?.context("it holds no claim")?;
    Ok(lang::from_stored(str::from_utf8(&claim)?)?)
}

impl RemoteClaim {
    /// Replaces the claim, or with `None` removes it, unless it has changed since it was seen.
    pub fn swap(
        &mut self,
        repo: &Repo,
        remote: &Remote,
        card: &CardId,
        claim: Option<Claim>,
    ) -> Result<Pushed> {
        let write = |claim: &Claim| {
            let claim = Claim { schema: SCHEMA.to_owned(), ..claim.clone() };
            let blob = repo.write_blob(&serde_json::to_vec_pretty(&lang::to_stored(&claim)?)?)?;
            let tree =
                repo.edit_tree(None, &[(PathBuf::from(FILE), Some(TreeEntry::file(blob)))])?;
            repo.record(&tree, &[], &format!("Claim on {card}\n"))
        };
        let (name, commit) = (names::claim(card), claim.as_ref().map(write).transpose()?);
        let pushed = remote.push(&[Push {
            name: name.clone(),
            to: commit.clone(),
            expected: Some(self.commit.clone()),
        }])?;
        if pushed == Pushed::Done {
            match &commit {
                Some(commit) => repo.set_ref(&names::fetched(&name), commit)?,
                None => repo.delete_ref(&names::fetched(&name))?,
            }
            *self = Self { claim: claim.unwrap_or_default(), commit };
        }
        Ok(pushed)
    }
}
