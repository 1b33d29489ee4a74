//! Gathers what the board is computed from.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;

use crate::backlog::{self, Backlog};
use crate::files;
use crate::forge::claim::{self, Claim};
use crate::git::{Repo, names};
use crate::ids::{CardId, Oid};
use crate::ledger::{Ledger, Tally, Undo};
use crate::workspace::Workspace;

/// Everything but the backlog and the base's history.
#[derive(Default)]
pub struct Facts {
    pub merges: Merges,
    /// `None` unless the clone is shallow.
    pub cut_off: Option<CutOff>,
    pub tallies: foldhash::HashMap<CardId, Tally>,
    pub undos: HashMap<CardId, Undo>,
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
            cut_off: CutOff::load(workspace)?,
            tallies: ledger.tallies()?,
            undos: ledger.undos()?,
            claims: claim::load_all(repo)?,
            clone: claim::find_clone_name(repo)?,
            loop_is_alive: workspace.loop_is_alive()?,
            attempts: workspace.policy.limits.attempts,
            now: Timestamp::now(),
        })
    }
}

/// The cards that may have merged in the history that a shallow clone lacks, and still say Todo.
pub enum CutOff {
    /// Those that were committed by then, since Roll never commits a row's Done.
    Listed(HashSet<CardId>),
    /// Roll writes no Done at all.
    All,
}

impl CutOff {
    fn load(workspace: &Workspace) -> Result<Option<Self>> {
        let commits = workspace.repo.list_cut_offs()?;
        if commits.is_empty() {
            return Ok(None);
        }
        if !workspace.policy.write_status {
            return Ok(Some(Self::All));
        }
        let mut listed = HashSet::new();
        for commit in &commits {
            let bytes = workspace.repo.load_file(commit, backlog::FILE)?.unwrap_or_default();
            let Ok(file) = files::decode(&bytes) else { return Ok(Some(Self::All)) };
            listed.extend(Backlog::parse(&file.text).rows().iter().map(|row| row.id.clone()));
        }
        Ok(Some(Self::Listed(listed)))
    }

    pub(super) fn may_hide(&self, card: &CardId) -> bool {
        match self {
            Self::Listed(cards) => cards.contains(card),
            Self::All => true,
        }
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
