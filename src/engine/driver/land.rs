//! Landing: the merge queue, a base that has moved, the owner's approval, and the commit itself.

use std::path::Path;

use anyhow::{Context, Result};

use super::{Driver, Outside};
use crate::backlog::Backlog;
use crate::board::{self, Merges};
use crate::engine::live::Doing;
use crate::engine::{Engine, upkeep};
use crate::evidence::store;
use crate::git::history::Delivery;
use crate::git::{Advance, Declined};
use crate::ids::{CardId, Oid};
use crate::ledger::event::{Awaited, Event, Feedback, LandingCommit, Work};
use crate::model::Proof;
use crate::process::Stopped;
use crate::text;

/// A base that moves this often while a card is gated is left for a quieter time.
const MOST_RACES: u32 = 100;

impl Engine {
    /// The card's last merge on the base as last read, unless reopening it overruled that.
    pub(in crate::engine) fn find_delivery(&self, card: &CardId) -> Result<Option<Delivery>> {
        let (backlog, merges) =
            (Backlog::load(self.workspace.root())?, Merges::load(&self.workspace.repo)?);
        Ok(backlog.row(card).and_then(|row| board::delivery(row, &self.history.lock(), &merges)))
    }
}

impl Driver<'_> {
    /// On taking up a cycle again: looks at what has happened meanwhile before repeating anything.
    pub(super) fn catch_up(&mut self) -> Result<()> {
        let tip = self.engine.read_base()?;
        if self.look_at_pull()?
            || self.settle()?
            || self.cycle.feedback.is_some()
            || self.cycle.landing.is_some()
        {
            return Ok(());
        }
        self.follow_base(&tip).map(drop)
    }

    pub(super) fn land(&mut self, work: &Work) -> Result<()> {
        let engine = self.engine;
        if let Some(need) = self.needs_approval(work)? {
            if !self.settle()? {
                let seal = self.seal(work)?;
                let reason = format!("{need}; run `roll loop approve {}`", self.card);
                if self.holds_secret(work)?.is_none() {
                    let parked = self.park(&seal, &reason);
                    engine.or_note(self.about(), "keep its work on origin", parked)?;
                }
                self.wait(reason, Awaited::Approval)?;
            }
            return Ok(());
        }
        if let Some(hosted) = &engine.forge.hosted {
            return self.land_by_pull(hosted, work);
        }
        self.take_turn()?;
        if !self.is_ready_to_offer()? {
            return Ok(());
        }
        let seal = self.seal(work)?;
        let advanced = {
            let _moving = engine.checkout.lock();
            engine.forge.advance(&self.card, &self.cycle.base, &seal.commit)
        };
        match advanced.context(Outside("cannot land")) {
            Err(error) => self.answer_refusal(error),
            Ok(Advance::Done) => self.record(Event::Merged { commit: seal.commit }),
            Ok(Advance::Moved) => self.lose_race("the base keeps moving"),
            Ok(Advance::Obstructed(why)) => self.wait(
                format!(
                    "it is ready, but {why}; it lands on the next run after that is dealt with"
                ),
                Awaited::Checkout,
            ),
        }
    }

    /// Sends the work back if origin refused it for one of its files. Any other error stands.
    pub(in crate::engine) fn answer_refusal(&mut self, error: anyhow::Error) -> Result<()> {
        let (Some(declined), Some(work)) = (error.downcast_ref::<Declined>(), &self.cycle.work)
        else {
            return Err(error);
        };
        let changes = self.engine.workspace.repo.changes(&self.cycle.base, &work.tree)?;
        let files = changes.iter().filter(|change| change.new.is_some());
        let blamed = match files.map(|change| &change.path).find(|path| declined.names(path)) {
            Some(path) => text::one_line(&path.to_string_lossy()),
            // The evidence goes first, and holds the same lines.
            None if declined.names(Path::new(store::DIFF)) => "the card's diff".to_owned(),
            None => return Err(error),
        };
        let detail = format!(
            "The remote would not take the push. Change the work so that it does. It said:\n{}",
            self.engine.mask(&declined.why)
        );
        self.record(Event::SentBack(Feedback::new(format!("origin refuses {blamed}"), detail)))
    }

    pub(in crate::engine) fn take_turn(&mut self) -> Result<()> {
        if self.turn.is_none() {
            self.show(Doing::Queued, None, "for its turn in the merge queue");
            self.turn = Some(self.engine.queue.take(self.stop)?);
        }
        self.show(Doing::Land, None, "");
        Ok(())
    }

    /// Fetches the base. Returns whether the card is still wanted, still ours and on top of it.
    pub(in crate::engine) fn is_ready_to_offer(&mut self) -> Result<bool> {
        let tip = self.engine.fetch_base().context(Outside("cannot fetch the base"))?;
        if self.settle()? {
            return Ok(false);
        }
        if let Some(lease) = self.lease
            && !lease.is_safe().context(Outside("cannot renew the claim"))?
        {
            return Err(Stopped.into());
        }
        if self.follow_base(&tip)? {
            return self.lose_race("the base keeps moving").map(|()| false);
        }
        Ok(true)
    }

    pub(in crate::engine) fn lose_race(&mut self, why: &str) -> Result<()> {
        self.races += 1;
        if self.races > MOST_RACES { self.wait(why.to_owned(), Awaited::Forge) } else { Ok(()) }
    }

    /// Merges the work onto `tip`, unless it is there already. Returns whether it had to.
    pub(super) fn follow_base(&mut self, tip: &Oid) -> Result<bool> {
        if *tip == self.cycle.base {
            return Ok(false);
        }
        let repo = &self.engine.workspace.repo;
        let (work, conflicts) = match &self.cycle.work {
            None => (None, Vec::new()),
            Some(work) => {
                let merged = repo.merge(&self.cycle.base, &work.commit, tip)?;
                (self.commit_work(tip, merged.tree)?, merged.conflicts)
            }
        };
        upkeep::point_work(repo, &self.cycle, work.as_ref().map(|work| &work.commit))?;
        self.record(Event::Rebased { base: tip.clone(), work, conflicts }).map(|()| true)
    }

    pub(super) fn commit_work(&self, base: &Oid, tree: Oid) -> Result<Option<Work>> {
        upkeep::commit_work(&self.engine.workspace.repo, &self.card, base, tree)
    }

    fn needs_approval(&self, work: &Work) -> Result<Option<String>> {
        let (workspace, cycle) = (&self.engine.workspace, &self.cycle);
        let changes = workspace.repo.changes(&cycle.base, &work.tree)?;
        let protected = self.engine.find_protected(&cycle.base, &changes)?.into_iter();
        let protected: Vec<String> =
            protected.map(|change| text::one_line(&change.path.to_string_lossy())).collect();
        let mut criteria = cycle.gate.iter().flat_map(|gate| &gate.criteria);
        Ok(if cycle.approved {
            None
        } else if let Some(secret) = self.holds_secret(work)? {
            Some(secret)
        } else if !protected.is_empty() {
            Some(format!("it changes protected paths: {}", text::clip(&protected.join(", "), 300)))
        } else if let Some(why) = cycle.gate.iter().flat_map(|gate| &gate.held).next() {
            Some(why.clone())
        } else if cycle.brief.manual_merge {
            Some("it is tagged manual-merge".to_owned())
        } else {
            let unagreed = criteria
                .find(|checked| checked.proof == Proof::Unverified && cycle.review.is_none());
            unagreed.map(|checked| {
                format!("{} is unverified, and no reviewer has agreed to that", checked.id)
            })
        })
    }

    /// Stores the evidence, and makes the commit that lands: the tested tree, on the base.
    pub(in crate::engine) fn seal(&mut self, work: &Work) -> Result<LandingCommit> {
        if let Some(seal) = &self.cycle.landing {
            return Ok(seal.clone());
        }
        let repo = &self.engine.workspace.repo;
        let evidence = self.store_evidence(None)?;
        let message = self.write_message(work, &evidence)?;
        let commit = repo.commit(&work.tree, &self.cycle.base, &message, self.engine.sign);
        let seal = LandingCommit { commit: commit.context(Outside("cannot commit"))?, evidence };
        self.record(Event::Committed(seal.clone())).map(|()| seal)
    }
}
