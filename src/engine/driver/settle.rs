//! Brings an open cycle into line with what has happened to its card: a merge, or the owner's edit.
//!
//! Git also rewrites the backlog, when the owner switches branches or stashes. That is no edit, so
//! the cycle waits for the card to come back.

use anyhow::Result;

use super::Driver;
use crate::backlog::{self, Backlog, Status};
use crate::board::{self, Merges};
use crate::engine::upkeep;
use crate::git::history::Delivery;
use crate::git::names;
use crate::ids::Oid;
use crate::ledger::Entry;
use crate::ledger::event::{Awaited, End, Event};
use crate::model::Brief;

/// What has become of a card since its cycle read it.
enum Change {
    Merged(Oid),
    Withdrawn(String),
    Edited { brief: Box<Brief>, reworded: bool },
}

impl Driver<'_> {
    /// Acts on a merge that is already in git, and on the owner's edits to the card. Returns
    /// whether there was anything to act on.
    pub(in crate::engine) fn settle(&mut self) -> Result<bool> {
        let Some(change) = self.find_change().transpose() else { return Ok(false) };
        if !matches!(change, Ok(Change::Merged(_)))
            && let Some(reason) = self.find_card_out_of_sight()?
        {
            return self.wait(reason, Awaited::Checkout).map(|()| true);
        }
        let event = match change? {
            Change::Merged(commit) => Event::Merged { commit },
            Change::Edited { brief, reworded } => Event::Rebriefed { brief, reworded },
            Change::Withdrawn(reason) => {
                upkeep::shelve_work(&self.engine.workspace.repo, &self.id, &self.cycle)?;
                Event::Ended(End::Dropped { reason })
            }
        };
        self.record(event).map(|()| true)
    }

    fn find_change(&self) -> Result<Option<Change>> {
        let (engine, root) = (self.engine, self.engine.workspace.root());
        let (backlog, merges) = (Backlog::load(root)?, Merges::load(&engine.workspace.repo)?);
        let Some(row) = backlog.row(&self.card) else {
            return Ok(Some(Change::Withdrawn("its row is gone from the backlog".to_owned())));
        };
        let delivery = board::delivery(row, &engine.history.lock(), &merges);
        if let Some(Delivery { commit, evidence, .. }) = delivery {
            let was_sealed = |entry: &Entry| match &entry.event {
                Event::Committed(seal) => Some(&seal.evidence) == evidence.as_ref(),
                _ => false,
            };
            let is_ours = self.entries.iter().any(was_sealed) || self.cycle.published.is_some();
            return Ok(Some(match is_ours {
                true => Change::Merged(commit),
                false => {
                    Change::Withdrawn(format!("{} has delivered it meanwhile", commit.short()))
                }
            }));
        }
        if !matches!(row.status, Status::Todo { .. }) {
            return Ok(Some(Change::Withdrawn("its row no longer says Todo".to_owned())));
        }
        Ok(find_edit(&self.cycle.brief, backlog::load_brief(root, row)?))
    }

    /// Why the checkout does not show the card as the owner last left it, if git is the cause.
    fn find_card_out_of_sight(&self) -> Result<Option<String>> {
        let (repo, Some(first)) = (&self.engine.workspace.repo, self.entries.first()) else {
            return Ok(None);
        };
        let read_on = match &first.event {
            Event::Started { branch: Some(branch), .. } => branch,
            _ => &self.engine.forge.base.branch,
        };
        Ok(if repo.differs_from_head(&names::head(read_on), ".roll")? {
            Some(format!(
                "your checkout has left {read_on}, and the card reads otherwise here; it goes on \
                 when you switch back"
            ))
        } else if repo.has_stashed(self.card.as_str(), ".roll", first.at)? {
            Some("`git stash` has taken a part of the card; pop or drop the stash".to_owned())
        } else {
            None
        })
    }
}

/// Layout and ticks may be tidied at any time, and change nothing.
fn find_edit(old: &Brief, mut new: Brief) -> Option<Change> {
    let reworded =
        new.title != old.title || backlog::wording(&new.spec).ne(backlog::wording(&old.spec));
    let checks = |brief: &Brief| -> Vec<Vec<_>> {
        brief.criteria.iter().map(|it| backlog::Check::all_of(it).collect()).collect()
    };
    if !reworded && checks(&new) == checks(old) {
        // Any other difference is in how this version of Roll words a criterion.
        new.criteria.clone_from(&old.criteria);
    }
    // A cycle can gain the need for approval, and never lose it.
    new.manual_merge |= old.manual_merge;
    let asks_the_same = (&new.criteria, &new.display, &new.write_scope, new.manual_merge)
        == (&old.criteria, &old.display, &old.write_scope, old.manual_merge);
    (reworded || !asks_the_same).then(|| Change::Edited { brief: Box::new(new), reworded })
}
