//! Lets finished work outlast the clone that made it, as it must when a runner's job ends.
//!
//! The card's claim names a commit on the remote, and that commit's trailer names its evidence.
//! From those, another clone goes on where this one stopped, and pays no agent again.

use std::path::{Component, Path};

use anyhow::Result;

use super::Driver;
use crate::engine::upkeep;
use crate::evidence::manifest::Evidence;
use crate::evidence::store;
use crate::forge::claim::Handover;
use crate::git::history::evidence_trailers;
use crate::git::names;
use crate::ids::Oid;
use crate::ledger::event::{Event, Finished, LandingCommit, Published};
use crate::{files, text};

impl Driver<'_> {
    /// Lets another clone go on from `seal`, which is on the remote.
    pub(in crate::engine) fn offer_handover(
        &self,
        seal: &LandingCommit,
        awaits_approval: Option<String>,
    ) {
        let Some(lease) = self.lease else { return };
        lease.hand_over(Some(Handover {
            commit: seal.commit.clone(),
            pull: self.cycle.published.clone(),
            answered: self.cycle.requests.clone(),
            approved: self.cycle.approved,
            awaits_approval,
        }));
    }

    /// Puts work that waits for approval where the owner can approve it from any clone.
    pub(super) fn park(&self, seal: &LandingCommit, reason: &str) -> Result<()> {
        if self.lease.is_some() {
            self.engine.forge.park(&self.card, &seal.commit)?;
            let name = names::waiting(&self.card);
            let reason =
                format!("{reason} (`git fetch origin {name} && git show FETCH_HEAD` shows it)");
            self.offer_handover(seal, Some(reason));
        }
        Ok(())
    }

    /// Goes on from what the claim hands over, unless that is this cycle's own work.
    pub(super) fn take_over(&mut self) -> Result<()> {
        let Some(lease) = self.lease.filter(|_| self.cycle.loose_end().is_none()) else {
            return Ok(());
        };
        let Some(handover) = lease.handover() else { return Ok(()) };
        if !self.cycle.commits.contains(&handover.commit) {
            match self.fetch_finished(&handover.commit)? {
                Some((id, evidence)) => self.adopt(&handover, id, evidence)?,
                None => lease.hand_over(None),
            }
        }
        let is_sealed = self.cycle.landing.as_ref().is_some_and(|it| it.commit == handover.commit);
        match &self.cycle.work {
            Some(work) if is_sealed && handover.approved && !self.cycle.approved => {
                self.record(Event::Approved { tree: work.tree.clone() })
            }
            _ => Ok(()),
        }
    }

    /// The evidence of another clone's `commit`, if the remote still has both and they agree.
    fn fetch_finished(&self, commit: &Oid) -> Result<Option<(Oid, Evidence)>> {
        let (card, remote) = (&self.card, self.remote()?);
        for name in [names::waiting(card), names::head(&names::branch(card)), names::evidence(card)]
        {
            remote.fetch_one(&name)?;
        }
        let Some(id) = self.fetch_evidence_of(commit)? else { return Ok(None) };
        let (repo, ours) = (&self.engine.workspace.repo, self.engine.ledger.cycles_of(card)?);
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
    pub(in crate::engine) fn fetch_evidence_of(&self, commit: &Oid) -> Result<Option<Oid>> {
        let repo = &self.engine.workspace.repo;
        if !repo.has_object(commit)? {
            return Ok(None);
        }
        let mut named = evidence_trailers(&repo.load_message(commit)?).into_iter();
        let Some((_, id)) = named.find(|(card, _)| *card == self.card) else { return Ok(None) };
        if !repo.has_object(&id)? {
            self.remote()?.fetch_one(&names::evidence(&self.card))?;
        }
        let tested = store::load_manifest(repo, &id)?.and_then(|manifest| manifest.tree);
        Ok((tested == Some(repo.tree_of(commit)?)).then_some(id))
    }

    fn adopt(&mut self, handover: &Handover, id: Oid, evidence: Evidence) -> Result<()> {
        let (workspace, Evidence { manifest, files, .. }) = (&self.engine.workspace, evidence);
        let repo = &workspace.repo;
        let work = self.commit_work(&manifest.base, repo.tree_of(&handover.commit)?)?;
        let (Some(work), Some(gate)) = (work, manifest.gate) else { return Ok(()) };
        // The gate's logs go into any evidence that this clone stores for the same tree.
        for (name, content) in files.iter().filter(|(name, _)| is_log(Path::new(&name.0))) {
            files::replace(&workspace.log_path(name), content)?;
        }
        if repo.find_ref(&names::evidence(&self.card))?.is_none() {
            repo.set_ref(&names::evidence(&self.card), &id)?;
        }
        upkeep::shelve_work(repo, &self.id, &self.cycle)?;
        upkeep::point_work(repo, &self.cycle, Some(&work.commit))?;
        self.record(Event::TakenOver(Box::new(Finished {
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
            self.record(Event::Published(Published { url: text::one_line(&pull.url), ..pull }))?;
        }
        self.record(Event::Committed(LandingCommit {
            commit: handover.commit.clone(),
            evidence: id,
        }))
    }
}

/// Whether a name that came from the remote stays inside the folder of logs.
fn is_log(path: &Path) -> bool {
    path.starts_with("logs") && path.components().all(|part| matches!(part, Component::Normal(_)))
}
