//! Brings an open cycle into line with what has happened to its card: a merge, or the owner's edit.
//!
//! Git also rewrites the backlog, when the owner switches branches or stashes. That is no edit, so
//! the cycle waits for the card to come back.

use anyhow::Result;

use crate::backlog::{self, Backlog, Row, Status, exchange};
use crate::board::{self, Merges};
use crate::engine::base_branch::BaseBranch;
use crate::engine::open_cycle::OpenCycle;
use crate::engine::remarks;
use crate::git::history::Delivery;
use crate::git::names;
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::ledger::Entry;
use crate::ledger::event::{Awaited, End, Event};
use crate::model::Brief;

/// What has become of a card since its cycle read it.
pub(super) enum CardChange {
    Merged(Oid),
    Withdrawn(Message),
    /// Git has taken the card out of the checkout for now, for this reason.
    OutOfSight(Message),
    Edited {
        brief: Box<Brief>,
        reworded: bool,
    },
}

impl CardChange {
    pub fn apply(self, open: &mut OpenCycle) -> Result<()> {
        match self {
            Self::Merged(commit) => open.record(Event::Merged { commit }),
            Self::OutOfSight(reason) => open.wait(reason, Awaited::Checkout),
            Self::Edited { brief, reworded } => {
                let has_remarks = !exchange::added(&open.cycle.brief.spec, &brief.spec).is_empty();
                open.record(Event::Rebriefed { brief, reworded, has_remarks })
            }
            Self::Withdrawn(reason) => {
                open.shelve_work()?;
                open.record(Event::Ended(End::Dropped { reason }))
            }
        }
    }
}

/// Looks for a merge that is already in git, and for the owner's edits to the card.
pub(super) fn find_change(open: &OpenCycle, base: &BaseBranch) -> Result<Option<CardChange>> {
    let change = compare_with_backlog(open, base);
    if matches!(change, Ok(None | Some(CardChange::Merged(_)))) {
        return change;
    }
    match find_card_out_of_sight(open, base)? {
        Some(reason) => Ok(Some(CardChange::OutOfSight(reason))),
        None => change,
    }
}

/// The edit by which the owner has added remarks to the spec, if they have.
pub(super) fn find_remarks(open: &OpenCycle, row: &Row) -> Option<CardChange> {
    let old = Some(&open.cycle.brief).filter(|brief| brief.undoes.is_none())?;
    find_edit(old, remarks::find_unread(&open.runtime.workspace, row, &old.spec)?.0)
}

/// For a cycle that reverts `commit`. `delivery` is the card's last merge.
fn compare_undo(open: &OpenCycle, commit: &Oid, delivery: Option<Delivery>) -> Option<CardChange> {
    let Some(delivery) = delivery.filter(|delivery| delivery.commit == *commit) else {
        return Some(CardChange::Withdrawn(msg!(
            "the merge that it undoes is no longer the card's"
        )));
    };
    let revert = delivery.revert?;
    Some(match open.cycle.commits.contains(&revert) || open.cycle.published.is_some() {
        true => CardChange::Merged(revert),
        false => CardChange::Withdrawn(msg!("{} has reverted it meanwhile", revert.short())),
    })
}

fn compare_with_backlog(open: &OpenCycle, base: &BaseBranch) -> Result<Option<CardChange>> {
    let root = open.runtime.workspace.root();
    let (backlog, merges) = (Backlog::load(root)?, Merges::load(open.repo())?);
    let Some(row) = backlog.row(&open.card) else {
        return Ok(Some(CardChange::Withdrawn(msg!("its row is gone from the backlog"))));
    };
    let delivery = board::delivery(row, &base.history(), &merges);
    if let Some(commit) = &open.cycle.brief.undoes {
        return Ok(compare_undo(open, commit, delivery));
    }
    if let Some(Delivery { commit, evidence, .. }) = delivery {
        let was_ours = |entry: &Entry| match &entry.event {
            Event::Committed(landing) => Some(&landing.evidence) == evidence.as_ref(),
            _ => false,
        };
        let is_ours = open.entries().iter().any(was_ours) || open.cycle.published.is_some();
        return Ok(Some(match is_ours {
            true => CardChange::Merged(commit),
            false => CardChange::Withdrawn(msg!("{} has delivered it meanwhile", commit.short())),
        }));
    }
    if !matches!(row.status, Status::Todo { .. }) {
        return Ok(Some(CardChange::Withdrawn(msg!("its row no longer says Todo"))));
    }
    Ok(find_edit(&open.cycle.brief, backlog::load_brief(root, row)?))
}

/// Why the checkout does not show the card as the owner last left it, if git is the cause.
fn find_card_out_of_sight(open: &OpenCycle, base: &BaseBranch) -> Result<Option<Message>> {
    let (repo, Some(first)) = (open.repo(), open.entries().first()) else {
        return Ok(None);
    };
    let read_on = match &first.event {
        Event::Started { branch: Some(branch), .. } => branch,
        _ => &base.forge.base.branch,
    };
    Ok(if repo.differs_from_head(&names::head(read_on), ".roll")? {
        Some(msg!(
            "your checkout has left {read_on}, and the card reads otherwise here; it goes on \
                 when you switch back"
        ))
    } else if repo.has_stashed(open.card.as_str(), ".roll", first.at)? {
        Some(msg!("`git stash` has taken a part of the card; pop or drop the stash"))
    } else {
        None
    })
}

/// Layout and ticks may be tidied at any time, and change nothing.
fn find_edit(old: &Brief, mut new: Brief) -> Option<CardChange> {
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
    let is_edited = reworded || !asks_the_same || new.agent != old.agent;
    is_edited.then(|| CardChange::Edited { brief: Box::new(new), reworded })
}
