//! Holds a card's claim on the remote while this loop works on it.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::Engine;
use super::driver::{Report, Task};
use crate::forge::claim::{self, Claim, Handover, Seen};
use crate::git::{Pushed, Remote};
use crate::ids::{CardId, Oid};
use crate::ledger::{About, Spend};
use crate::process::Stop;

/// How long other clones leave a card that waits for a person.
const WAITING_LEASE: SignedDuration = SignedDuration::from_hours(7 * 24);

pub(super) struct Lease<'e> {
    engine: &'e Engine,
    remote: &'e Remote,
    card: CardId,
    holder: Oid,
    seen: Mutex<Seen>,
    /// It goes into the claim with the next renewal, and at the end.
    handover: Mutex<Option<Handover>>,
}

enum Claimed<'e> {
    /// There is no lease without a remote, nor on one that takes no claims.
    Ours(Option<Lease<'e>>),
    Theirs,
}

/// What a clone adds to a claim as it lets go.
#[derive(Default)]
pub(super) struct ClaimUpdate {
    pub waiting: bool,
    /// The card's attempts, when it has just used one.
    pub attempts: Option<u32>,
    pub spend: Spend,
    /// The commit that it would land.
    pub sealed: Option<Oid>,
}

impl Engine {
    /// Makes sure that the card is this loop's to work on, and still needs it.
    pub(super) fn take_on(&self, task: &Task) -> Result<Result<Option<Lease<'_>>, Report>> {
        let card = &task.brief.id;
        if self.forge.remote.is_none() {
            return Ok(Ok(None));
        }
        let is_new = task.last.as_ref().is_none_or(|cycle| cycle.ended.is_some());
        self.fetch_base()?;
        if is_new {
            self.adopt_merged_pull(card)?;
        }
        let Claimed::Ours(lease) = self.claim(card)? else {
            self.fetch_base()?;
            return Ok(Err(Report::NotTaken { again: self.is_held_elsewhere(card)? }));
        };
        // Whoever held the claim may have merged the card between that fetch and the claim.
        self.fetch_base()?;
        if is_new && !self.is_still_wanted(card, task.attempts)? {
            lease
                .map(|lease| {
                    lease.release(self.find_delivery(card)?.is_none().then(ClaimUpdate::default))
                })
                .transpose()?;
            return Ok(Err(Report::NotTaken { again: true }));
        }
        Ok(Ok(lease))
    }

    /// If so, the board says so too, and the card is picked again only when the lease has ended.
    fn is_held_elsewhere(&self, card: &CardId) -> Result<bool> {
        let repo = &self.workspace.repo;
        let is_open = self.ledger.open_cycle_of(card)?.is_some();
        Ok(!is_open
            && claim::load(repo, card)?
                .claim
                .is_held_by_other_than(claim::find_clone_name(repo)?.as_ref(), Timestamp::now()))
    }

    /// Whether the card is undelivered, and no other clone has tried it since it was picked.
    fn is_still_wanted(&self, card: &CardId, attempts: u32) -> Result<bool> {
        let cleared = self.ledger.tallies()?.get(card).and_then(|tally| tally.cleared);
        let elsewhere = claim::load(&self.workspace.repo, card)?.claim.attempts_since(cleared);
        Ok(elsewhere <= attempts && self.find_delivery(card)?.is_none())
    }

    /// Claims the card, going by the last fetch.
    fn claim(&self, card: &CardId) -> Result<Claimed<'_>> {
        let Some(remote) = &self.forge.remote else { return Ok(Claimed::Ours(None)) };
        let repo = &self.workspace.repo;
        let holder = {
            let _one_at_a_time = self.checkout.lock();
            claim::name_clone(repo)?
        };
        let seen = claim::load(repo, card)?;
        if seen.claim.is_held_by_other_than(Some(&holder), Timestamp::now()) {
            return Ok(Claimed::Theirs);
        }
        let (handover, seen) = (Mutex::new(seen.claim.handover.clone()), Mutex::new(seen));
        let lease = Lease { engine: self, remote, card: card.clone(), holder, seen, handover };
        Ok(match lease.extend()? {
            Pushed::Done => Claimed::Ours(Some(lease)),
            Pushed::Raced => Claimed::Theirs,
            Pushed::Declined(why) => {
                self.note(
                    About::Card(card),
                    format!("origin takes no claims, so another clone could build this too: {why}"),
                )?;
                Claimed::Ours(None)
            }
        })
    }
}

impl Lease<'_> {
    pub fn handover(&self) -> Option<Handover> {
        self.handover.lock().clone()
    }

    pub fn hand_over(&self, handover: Option<Handover>) {
        *self.handover.lock() = handover;
    }

    /// Extends the lease, and returns whether it was still this clone's to extend.
    fn renew(&self) -> Result<bool> {
        if self.extend()? != Pushed::Raced {
            return Ok(true);
        }
        // An earlier push may have arrived although its answer did not.
        self.engine.forge.fetch_base()?;
        let seen = claim::load(&self.engine.workspace.repo, &self.card)?;
        if seen.claim.holder.as_ref() != Some(&self.holder) {
            return Ok(false);
        }
        *self.seen.lock() = seen;
        Ok(self.extend()? != Pushed::Raced)
    }

    /// Whether the lease is sure to last a while yet, renewing it if need be.
    pub fn is_safe(&self) -> Result<bool> {
        let margin = self.engine.workspace.policy.limits.lease / 2;
        Ok(self.seen.lock().claim.expires > Timestamp::now() + margin || self.renew()?)
    }

    /// Renews it until `done` is raised. If another clone has taken the card, raises `lost`.
    pub fn keep(&self, done: &Stop, lost: &Stop) -> Result<()> {
        while done.sleep(self.engine.workspace.policy.limits.lease / 3).is_ok() {
            match self.renew() {
                Ok(true) => {}
                Ok(false) => {
                    lost.raise();
                    return self.engine.note(
                        About::Card(&self.card),
                        "its lease ran out, and another clone has taken it",
                    );
                }
                Err(error) => {
                    self.engine.or_note(About::Card(&self.card), "renew the claim", Err(error))?
                }
            }
        }
        Ok(())
    }

    /// Lets go. A merged card needs no claim, so `None` removes it.
    pub fn release(&self, update: Option<ClaimUpdate>) -> Result<()> {
        let (now, handover) = (Timestamp::now(), self.handover());
        if update.is_none() || handover.is_none() {
            self.engine.forge.unpark(&self.card)?;
        }
        let changed = |old: &Claim| {
            let update = update.as_ref()?;
            let mut claim = old.clone();
            claim.holder = update.waiting.then(|| self.holder.clone());
            // A card is kept for this clone only while no other could go on with it.
            let is_free = handover.as_ref().is_some_and(|it| {
                Some(&it.commit) == update.sealed.as_ref() && it.awaits_approval.is_none()
            });
            claim.waiting = update.waiting;
            claim.expires = if update.waiting && !is_free { now + WAITING_LEASE } else { now };
            if let Some(attempts) = update.attempts {
                (claim.attempts, claim.failed) = (attempts, now);
            }
            claim.spend_usd += update.spend.known_usd;
            claim.unpriced_calls += update.spend.unpriced_calls;
            Some(claim)
        };
        self.swap(changed).map(drop)
    }

    fn extend(&self) -> Result<Pushed> {
        self.swap(|old| {
            let mut claim = old.clone();
            (claim.holder, claim.waiting) = (Some(self.holder.clone()), false);
            claim.expires = Timestamp::now() + self.engine.workspace.policy.limits.lease;
            Some(claim)
        })
    }

    fn swap(&self, change: impl FnOnce(&Claim) -> Option<Claim>) -> Result<Pushed> {
        let mut seen = self.seen.lock();
        let claim = change(&seen.claim).map(|claim| Claim { handover: self.handover(), ..claim });
        seen.swap(&self.engine.workspace.repo, self.remote, &self.card, claim)
    }
}
