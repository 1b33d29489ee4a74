//! The refs that keep a card's work, from its first save until it lands or is set aside.

use anyhow::Result;

use super::cycle::Cycle;
use crate::git::{Repo, names};
use crate::ids::{CardId, CycleId, Oid};
use crate::lang::msg;
use crate::ledger::event::{Event, Work};
use crate::ledger::{About, Ledger, Tally};
use crate::slot::Slots;
use crate::workspace::Workspace;

/// Points the card's work ref at `commit`, or removes it. The card's branch follows, unless it
/// has become the owner's: checked out, or holding a commit that is not this cycle's.
pub(super) fn point_work(repo: &Repo, cycle: &Cycle, commit: Option<&Oid>) -> Result<()> {
    let card = &cycle.brief.id;
    let (work, branch) = (names::work(card), names::head(&names::branch(card)));
    let tip = repo.find_ref(&branch)?;
    let is_recorded = tip.as_ref().is_some_and(|tip| cycle.commits.contains(tip));
    let is_ours = match tip {
        Some(tip) => is_recorded || repo.find_ref(&work)? == Some(tip),
        // Git cannot have both `roll` and `roll/x`.
        None => {
            repo.find_ref(&names::head("roll"))?.is_none()
                && repo.list_refs(&format!("{branch}/"))?.is_empty()
        }
    };
    let follows = is_ours && repo.find_checkout_of(&branch)?.is_none();
    // Wherever a kill falls, the branch is at a recorded commit or at the work ref, or is absent.
    // Anywhere else, the next run would take it for the owner's.
    if follows && (commit.is_none() || !is_recorded) {
        repo.delete_ref(&branch)?;
    }
    let Some(commit) = commit else { return repo.delete_ref(&work) };
    repo.set_ref(&work, commit)?;
    if follows { repo.set_ref(&branch, commit) } else { Ok(()) }
}

/// Moves the work of a cycle that ends without a merge to its ref under `refs/roll/attempts/`.
pub(super) fn shelve_work(repo: &Repo, id: &CycleId, cycle: &Cycle) -> Result<()> {
    if let Some(work) = &cycle.last_work {
        repo.set_ref(&names::attempt(&cycle.brief.id, id), work)?;
    }
    point_work(repo, cycle, None)
}

/// `None` when the tree is the base's own.
pub(super) fn commit_work(
    repo: &Repo,
    card: &CardId,
    base: &Oid,
    tree: Oid,
) -> Result<Option<Work>> {
    if tree == repo.tree_of(base)? {
        return Ok(None);
    }
    let commit = repo.record(&tree, &[base], &format!("Work in progress on {card}\n"))?;
    Ok(Some(Work { commit, tree }))
}

/// Moves work that no open cycle accounts for, as after a lost ledger, to where no new cycle will
/// overwrite it. The caller holds the loop's lock.
pub(super) fn rescue_strays(workspace: &Workspace, ledger: &Ledger, slots: &Slots) -> Result<()> {
    let (repo, tallies) = (&workspace.repo, ledger.tallies()?);
    let mut rescued = slots.rescue_all()?;
    for (work, commit) in repo.list_refs(names::WORK)? {
        let Ok(card) = work[names::WORK.len()..].parse::<CardId>() else { continue };
        if tallies.get(&card).and_then(Tally::open_cycle).is_some() {
            continue;
        }
        let (place, branch) = (names::rescue(&card, &commit), names::head(&names::branch(&card)));
        repo.set_ref(&place, &commit)?;
        if repo.find_ref(&branch)? == Some(commit) && repo.find_checkout_of(&branch)?.is_none() {
            repo.delete_ref(&branch)?;
        }
        repo.delete_ref(&work)?;
        rescued.push((card, place));
    }
    rescued.into_iter().try_for_each(|(card, place)| {
        let text = msg!("unfinished work that no cycle will take up is kept in {place}");
        ledger.append(About::Card(&card), Event::Noted { text }).map(drop)
    })
}
