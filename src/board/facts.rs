//! Gathers what the board is computed from.

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;

use crate::forge::claim::{self, Claim};
use crate::git::{Repo, names};
use crate::ids::{CardId, Oid};
use crate::ledger::{Ledger, Tally};
use crate::workspace::Workspace;

/// Everything but the backlog and the base's history.
#[derive(Default)]
pub struct Facts {
    pub merges: Merges,
    pub tallies: HashMap<CardId, Tally>,
    pub claims: HashMap<CardId, Claim>,
    /// This clone's name in claims.
    pub clone: Option<Oid>,
    pub loop_is_alive: bool,
    /// `limits.attempts`.
    pub attempts: u32,
    pub now: Timestamp,
}

impl Facts {
    pub fn load(workspace: &Workspace, ledger: &Ledger) -> Result<Self> {
        let repo = &workspace.repo;
        Ok(Self {
            merges: Merges::load(repo)?,
            tallies: ledger.tallies()?,
            claims: claim::load_all(repo)?,
            clone: claim::find_clone_name(repo)?,
            loop_is_alive: workspace.loop_is_alive()?,
            attempts: workspace.policy.limits.attempts,
            now: Timestamp::now(),
        })
    }
}

/// The merges of pull requests that lost their trailers, as this clone or another recorded them.
#[derive(Default)]
pub struct Merges(HashMap<CardId, Vec<Oid>>);

impl Merges {
    pub fn load(repo: &Repo) -> Result<Self> {
        let mut merges: HashMap<CardId, Vec<Oid>> = HashMap::new();
        for prefix in [names::MERGED.to_owned(), names::fetched(names::MERGED)] {
            for (name, commit) in repo.list_refs(&prefix)? {
                if let Ok(card) = name[prefix.len()..].parse() {
                    merges.entry(card).or_default().push(commit);
                }
            }
        }
        Ok(Self(merges))
    }

    pub(super) fn into_cards(self) -> impl Iterator<Item = CardId> {
        self.0.into_keys()
    }

    pub fn of(&self, card: &CardId) -> &[Oid] {
        self.0.get(card).map_or(&[], Vec::as_slice)
    }
}
