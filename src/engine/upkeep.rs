//! Changes to cycles and cards that need no running loop: keeping work, cancelling, pardoning.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::cycle::{Cycle, Step};
use crate::backlog::{self, Status};
use crate::config::agents::Roster;
use crate::config::prices::Prices;
use crate::git::{NewFiles, Repo, Snapshot, names};
use crate::ids::{CardId, CycleId, Oid};
use crate::ledger::event::{Answer, Ask, End, Event, Work};
use crate::ledger::{About, Entry, Ledger, Tally};
use crate::role::Caller;
use crate::slot::{Slot, Slots};
use crate::workspace::Workspace;

pub fn load_cycle(ledger: &Ledger, id: &CycleId) -> Result<(Cycle, Vec<Entry>)> {
    let entries = ledger.entries_of(id)?;
    let cycle = Cycle::replay(entries.iter().map(|entry| &entry.event));
    Ok((cycle.with_context(|| format!("the ledger has no start for the cycle {id}"))?, entries))
}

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

/// Records the call that a killed loop had under way, and takes the files that its builder left in
/// its slot as the cycle's work. The caller holds the loop's lock.
pub fn save_unfinished(workspace: &Arc<Workspace>, ledger: &Ledger, id: &CycleId) -> Result<()> {
    let (repo, (cycle, entries)) = (&workspace.repo, load_cycle(ledger, id)?);
    let Some(Step::Collect(Ask { slot, .. }) | Step::Save(slot)) = cycle.loose_end() else {
        return Ok(());
    };
    let (card, slots) = (&cycle.brief.id, Slots::open(workspace)?);
    let asked = entries.iter().rfind(|entry| matches!(entry.event, Event::Asking(_)));
    if let (Some(Step::Collect(ask)), Some(asked)) = (cycle.loose_end(), asked) {
        let roster = &Roster::load(workspace.root(), &workspace.home)?;
        let (prices, secrets) = (&Prices::load(&workspace.home)?, slots.secrets());
        let call = Caller { workspace, roster, prices, secrets }.recall(&ask, asked.at)?.call;
        let answered = Event::Answered { call: Box::new(call), answer: Answer::Interrupted };
        ledger.append(About::Cycle(card, id), answered)?;
    }
    let save = |slot: &mut Slot| {
        if !slot.holds_work_of(card) {
            return Ok(());
        }
        let Snapshot { tree, set_aside } = slot.snapshot(&cycle.base, NewFiles::All)?;
        let work = commit_work(repo, card, &cycle.base, tree)?;
        point_work(repo, &cycle, work.as_ref().map(|work| &work.commit))?;
        ledger.append(About::Cycle(card, id), Event::Saved { work, set_aside })?;
        slot.end_work()
    };
    slots.with_named(&slot, save).map(drop)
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

/// Ends an open cycle that no driver has, keeping its work.
pub fn drop_cycle(
    workspace: &Workspace,
    ledger: &Ledger,
    id: &CycleId,
    reason: &str,
) -> Result<()> {
    let (cycle, _) = load_cycle(ledger, id)?;
    shelve_work(&workspace.repo, id, &cycle)?;
    ledger
        .append(
            About::Cycle(&cycle.brief.id, id),
            Event::Ended(End::Dropped { reason: reason.to_owned() }),
        )
        .map(drop)
}

/// Moves work that no open cycle accounts for, as after a lost ledger, to where no new cycle will
/// overwrite it. The caller holds the loop's lock.
pub fn rescue_strays(workspace: &Workspace, ledger: &Ledger, slots: &Slots) -> Result<()> {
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
        let text = format!("unfinished work that no cycle will take up is kept in {place}");
        ledger.append(About::Card(&card), Event::Noted { text }).map(drop)
    })
}

/// Gives these cards their attempts back, and makes their blocked rows Todo again.
pub fn pardon(workspace: &Workspace, ledger: &Ledger, cards: &[CardId]) -> Result<()> {
    backlog::set_status(workspace.root(), |row| {
        (cards.contains(&row.id) && matches!(row.status, Status::Blocked(_)))
            .then_some(Status::Todo { overrules: None })
    })?;
    cards.iter().try_for_each(|card| ledger.append(About::Card(card), Event::Pardoned).map(drop))
}
