//! Holds a card's claim on the remote while this loop works on it.

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use crate::engine::base_branch::BaseBranch;
use crate::engine::open_cycle::Outside;
use crate::engine::runtime::Runtime;
use crate::forge::claim::{self, Claim, Handover, RemoteClaim};
use crate::forge::host::PullState;
use crate::git::{Pushed, Remote, names};
use crate::ids::{CardId, Oid};
use crate::lang::msg;
use crate::ledger::{About, Spend};
use crate::process::Stop;

/// How long other clones leave a card that waits for a person.
const WAITING_LEASE: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Lease<'e> {
    runtime: &'e Runtime,
    base: &'e BaseBranch,
    remote: &'e Remote,
    card: CardId,
    holder: Oid,
    seen: Mutex<RemoteClaim>,
    /// The finished work. It goes into the claim with the next renewal, and at the end.
    handover: Mutex<Option<Handover>>,
}

pub enum Claimed<'e> {
    /// There is no lease without a remote, nor on one that takes no claims.
    Ours(Option<Box<Lease<'e>>>),
    /// Another clone has the card or has delivered it. `again` says whether this run may try later.
    NotTaken { again: bool },
}

/// What a clone adds to a claim as it lets go.
#[derive(Default)]
pub struct ClaimUpdate {
    pub waiting: bool,
    /// The card's attempts, when it has just used one.
    pub attempts: Option<u32>,
    pub spend: Spend,
    /// The commit that it would land.
    pub commit: Option<Oid>,
}

impl<'e> Lease<'e> {
    /// Makes sure that the card is this loop's to work on, and still needs it. `attempts` is how
    /// many it had used when it was picked, and `None` if its cycle is open already.
    pub(in crate::engine) fn take(
        runtime: &'e Runtime,
        base: &'e BaseBranch,
        card: &CardId,
        attempts: Option<u32>,
    ) -> Result<Claimed<'e>> {
        let Some(remote) = &base.forge.remote else { return Ok(Claimed::Ours(None)) };
        base.fetch()?;
        if attempts.is_some() {
            adopt_merged_pull(runtime, base, card)?;
        }
        let repo = &runtime.workspace.repo;
        let holder = {
            let _one_at_a_time = runtime.lock_checkout();
            claim::name_clone(repo)?
        };
        let seen = claim::load(repo, card)?;
        let is_theirs = seen.claim.is_held_by_other_than(Some(&holder), Timestamp::now());
        let (handover, seen) = (Mutex::new(seen.claim.handover.clone()), Mutex::new(seen));
        let lease = Self { runtime, base, remote, card: card.clone(), holder, seen, handover };
        let pushed = if is_theirs { Pushed::Raced } else { lease.extend()? };
        let lease = match pushed {
            Pushed::Done => Some(Box::new(lease)),
            Pushed::Raced => {
                base.fetch()?;
                return Ok(Claimed::NotTaken { again: is_held_elsewhere(runtime, card)? });
            }
            Pushed::Declined(why) => {
                let text =
                    msg!("origin takes no claims, so another clone could build this too: {why}");
                runtime.note(About::Card(card), text)?;
                None
            }
        };
        // Whoever held the claim may have merged the card between that fetch and the claim.
        base.fetch()?;
        let Some(attempts) = attempts else { return Ok(Claimed::Ours(lease)) };
        let is_delivered = base.find_delivery(card)?.is_some();
        if !is_delivered && load_attempts_elsewhere(runtime, card)? <= attempts {
            return Ok(Claimed::Ours(lease));
        }
        if let Some(lease) = lease {
            lease.release((!is_delivered).then(ClaimUpdate::default))?;
        }
        Ok(Claimed::NotTaken { again: true })
    }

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
        self.base.forge.fetch_base()?;
        let seen = claim::load(&self.runtime.workspace.repo, &self.card)?;
        if seen.claim.holder.as_ref() != Some(&self.holder) {
            return Ok(false);
        }
        *self.seen.lock() = seen;
        Ok(self.extend()? != Pushed::Raced)
    }

    /// Whether the lease is sure to last a while yet, renewing it if need be.
    pub fn is_safe(&self) -> Result<bool> {
        let margin = self.runtime.workspace.policy.limits.lease / 2;
        Ok(self.seen.lock().claim.expires > Timestamp::now() + margin || self.renew()?)
    }

    /// Renews it until `done` is raised. If another clone has taken the card, raises `lost`.
    pub fn keep(&self, done: &Stop, lost: &Stop) -> Result<()> {
        while done.sleep(self.runtime.workspace.policy.limits.lease / 3).is_ok() {
            match self.renew() {
                Ok(true) => {}
                Ok(false) => {
                    lost.raise();
                    return self.runtime.note(
                        About::Card(&self.card),
                        "its lease ran out, and another clone has taken it",
                    );
                }
                Err(error) => {
                    self.runtime.or_note(About::Card(&self.card), "renew the claim", Err(error))?
                }
            }
        }
        Ok(())
    }

    /// Lets go. A merged card needs no claim, so `None` removes it.
    pub fn release(&self, update: Option<ClaimUpdate>) -> Result<()> {
        let (now, handover) = (Timestamp::now(), self.handover());
        if update.is_none() || handover.is_none() {
            self.base.forge.unpark(&self.card)?;
        }
        let changed = |old: &Claim| {
            let update = update.as_ref()?;
            let mut claim = old.clone();
            claim.holder = update.waiting.then(|| self.holder.clone());
            // A card is kept for this clone only while no other could go on with it.
            let is_free = handover.as_ref().is_some_and(|it| {
                Some(&it.commit) == update.commit.as_ref() && it.awaits_approval.is_none()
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
            claim.expires = Timestamp::now() + self.runtime.workspace.policy.limits.lease;
            Some(claim)
        })
    }

    fn swap(&self, change: impl FnOnce(&Claim) -> Option<Claim>) -> Result<Pushed> {
        let mut seen = self.seen.lock();
        let claim = change(&seen.claim).map(|claim| Claim { handover: self.handover(), ..claim });
        seen.swap(&self.runtime.workspace.repo, self.remote, &self.card, claim)
    }
}

/// Whether the board will show the card as another clone's. Then it is picked again only when that
/// clone's lease has ended.
fn is_held_elsewhere(runtime: &Runtime, card: &CardId) -> Result<bool> {
    if runtime.ledger.open_cycle_of(card)?.is_some() {
        return Ok(false);
    }
    let repo = &runtime.workspace.repo;
    let (claim, clone) = (claim::load(repo, card)?.claim, claim::find_clone_name(repo)?);
    Ok(claim.is_held_by_other_than(clone.as_ref(), Timestamp::now()))
}

/// The attempts that the card's claim counts, from every clone.
fn load_attempts_elsewhere(runtime: &Runtime, card: &CardId) -> Result<u32> {
    let cleared = runtime.ledger.tallies()?.get(card).and_then(|tally| tally.cleared);
    Ok(claim::load(&runtime.workspace.repo, card)?.claim.attempts_since(cleared))
}

/// Records the merge of a pull request that a person merged after its cycle was over or lost.
fn adopt_merged_pull(runtime: &Runtime, base: &BaseBranch, card: &CardId) -> Result<()> {
    let forge = &base.forge;
    let Some(client) = &forge.hosted else { return Ok(()) };
    let find = || client.host.find_pull(&names::branch(card), &forge.base.branch);
    let pull = client.patiently(runtime.patience(&runtime.stop), find);
    let pull = pull.context(Outside("the forge failed"))?;
    let Some(PullState::Merged(commit)) = pull.map(|pull| pull.state) else { return Ok(()) };
    base.fetch()?;
    let is_unrecorded = {
        let history = base.history();
        history.contains(&commit) && history.delivery(card, &[]).is_none()
    };
    if is_unrecorded { forge.record_merge(card, &commit) } else { Ok(()) }
}
