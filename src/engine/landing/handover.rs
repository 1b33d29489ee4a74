//! Lets finished work outlast the clone that made it, as it must when a runner's job ends.
//!
//! The card's claim names a commit on the remote, and that commit's trailer names its evidence.
//! From those, another clone goes on where this one stopped, and pays no agent again.

use std::path::{Component, Path};

use anyhow::Result;

use super::lease::Lease;
use crate::backlog::Row;
use crate::engine::cycle::Cycle;
use crate::engine::open_cycle::OpenCycle;
use crate::engine::{remarks, work_refs};
use crate::evidence::manifest::Evidence;
use crate::evidence::store;
use crate::forge::Forge;
use crate::forge::claim::Handover;
use crate::git::history::evidence_trailers;
use crate::git::names;
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::ledger::event::{Event, Finished, LandingCommit, Published};
use crate::{files, text};

/// Lets another clone go on from `landing`, which is on the remote.
pub(super) fn offer(
    cycle: &Cycle,
    lease: &Lease,
    landing: &LandingCommit,
    awaits_approval: Option<Message>,
) {
    lease.hand_over(Some(Handover {
        commit: landing.commit.clone(),
        pull: cycle.published.clone(),
        answered: cycle.requests.clone(),
        approved: cycle.approved,
        awaits_approval,
    }));
}

/// Puts work that waits for approval where the owner can approve it from any clone.
pub(super) fn park(
    open: &OpenCycle,
    forge: &Forge,
    lease: &Lease,
    landing: &LandingCommit,
    reason: &Message,
) -> Result<()> {
    forge.park(&open.card, &landing.commit)?;
    let name = names::waiting(&open.card);
    let reason = msg!("{reason} (`git fetch origin {name} && git show FETCH_HEAD` shows it)");
    offer(&open.cycle, lease, landing, Some(reason));
    Ok(())
}

/// Goes on from what the claim hands over, unless that is this cycle's own work.
pub(super) fn take_over(
    open: &mut OpenCycle,
    forge: &Forge,
    lease: &Lease,
    row: &Row,
) -> Result<()> {
    let Some(handover) = lease.handover() else { return Ok(()) };
    if !open.cycle.commits.contains(&handover.commit) {
        match fetch_finished(open, forge, &handover.commit)? {
            Some((id, evidence)) if evidence.manifest.card.undoes == open.cycle.brief.undoes => {
                remarks::restore(&open.runtime.workspace, row, &evidence.manifest.card.spec)?;
                adopt(open, &handover, id, evidence)?
            }
            _ => lease.hand_over(None),
        }
    }
    let is_current = open.cycle.landing.as_ref().is_some_and(|it| it.commit == handover.commit);
    match &open.cycle.work {
        Some(work) if is_current && handover.approved && !open.cycle.approved => {
            open.record(Event::Approved { tree: work.tree.clone() })
        }
        _ => Ok(()),
    }
}

/// The evidence of another clone's `commit`, if the remote still has both and they agree.
fn fetch_finished(
    open: &OpenCycle,
    forge: &Forge,
    commit: &Oid,
) -> Result<Option<(Oid, Evidence)>> {
    let (card, remote) = (&open.card, forge.require_remote()?);
    for name in [names::waiting(card), names::head(&names::branch(card)), names::evidence(card)] {
        remote.fetch_one(&name)?;
    }
    let Some(id) = fetch_evidence_of(open, forge, commit)? else { return Ok(None) };
    let (repo, ours) = (&open.runtime.workspace.repo, open.runtime.ledger.cycles_of(card)?);
    let parent = repo.find_commit(&format!("{commit}^"))?;
    let evidence = store::load(repo, &id)?.filter(|Evidence { manifest, .. }| {
        manifest.failure.is_none()
            && Some(&manifest.base) == parent.as_ref()
            && ours
                .iter()
                .all(|cycle| (&cycle.id, cycle.started) != (&manifest.cycle, manifest.started))
    });
    Ok(evidence.map(|evidence| (id, evidence)))
}

/// The evidence that `commit` names for this card, if it is of that very tree. An amended commit
/// keeps its trailers, but not its tree.
pub(super) fn fetch_evidence_of(
    open: &OpenCycle,
    forge: &Forge,
    commit: &Oid,
) -> Result<Option<Oid>> {
    let repo = &open.runtime.workspace.repo;
    if !repo.has_object(commit)? {
        return Ok(None);
    }
    let mut named = evidence_trailers(&repo.load_message(commit)?).into_iter();
    let Some((_, id)) = named.find(|(card, _)| *card == open.card) else { return Ok(None) };
    if !repo.has_object(&id)? {
        forge.require_remote()?.fetch_one(&names::evidence(&open.card))?;
    }
    let tested = store::load_manifest(repo, &id)?.and_then(|manifest| manifest.tree);
    Ok((tested == Some(repo.tree_of(commit)?)).then_some(id))
}

fn adopt(open: &mut OpenCycle, handover: &Handover, id: Oid, evidence: Evidence) -> Result<()> {
    let (workspace, Evidence { manifest, files, .. }) = (&open.runtime.workspace, evidence);
    let repo = &workspace.repo;
    let work = open.commit_work(&manifest.base, repo.tree_of(&handover.commit)?)?;
    let (Some(work), Some(gate)) = (work, manifest.gate) else { return Ok(()) };
    // The gate's logs go into any evidence that this clone stores for the same tree.
    for (name, content) in files.iter().filter(|(name, _)| is_log(Path::new(&name.0))) {
        files::replace(&workspace.log_path(name), content)?;
    }
    if repo.find_ref(&names::evidence(&open.card))?.is_none() {
        repo.set_ref(&names::evidence(&open.card), &id)?;
    }
    open.shelve_work()?;
    work_refs::point_work(repo, &open.cycle, Some(&work.commit))?;
    open.record(Event::TakenOver(Box::new(Finished {
        brief: manifest.card,
        base: manifest.base,
        work,
        summary: manifest.summary,
        gate,
        review: manifest.review,
        earlier_reviews: manifest.earlier_reviews,
        calls: manifest.calls,
        revisions: manifest.revisions,
        answered: handover.answered.clone(),
    })))?;
    if let Some(pull) = handover.pull.clone() {
        open.record(Event::Published(Published { url: text::one_line(&pull.url), ..pull }))?;
    }
    open.record(Event::Committed(LandingCommit { commit: handover.commit.clone(), evidence: id }))
}

/// Whether a name that came from the remote stays inside the folder of logs.
fn is_log(path: &Path) -> bool {
    path.starts_with("logs") && path.components().all(|part| matches!(part, Component::Normal(_)))
}
