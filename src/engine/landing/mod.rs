//! Landing: the owner's approval, the merge queue, a base that has moved, and the forge.
//!
//! `step` decides what comes next, and the [`Lander`] finds the facts for it and performs it.

mod approval;
mod body;
mod commands;
mod commit;
mod confirm;
mod handover;
mod lease;
mod order;
mod pull;
mod queue;
mod settle;
mod speculation;
mod step;
#[cfg(test)]
mod tests;

pub(super) use commands::{close_dropped, list_heard, obey, send_replies};
pub(super) use commit::try_message;
pub(super) use lease::{ClaimUpdate, Claimed, Lease};
pub(super) use queue::MergeQueue;

use anyhow::{Context, Result};

use self::order::Departure;
use self::pull::PullRequest;
use self::queue::QueuePlace;
use self::speculation::Speculation;
use self::step::{LandStep, LandingFacts, PullNews, next_step};
use super::base_branch::BaseBranch;
use super::gate::{self, Gates};
use super::live::Doing;
use super::open_cycle::{OpenCycle, Outside};
use super::permits::HeldJob;
use crate::backlog::Row;
use crate::config::agents::Roster;
use crate::forge::follow::{Progress, PullFollower};
use crate::forge::host::HostError;
use crate::git::Advance;
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::ledger::event::{Awaited, Event, GateResult, LandingCommit, Work};
use crate::process::Stopped;
use crate::text::fenced;

/// Lands one card.
pub(super) struct Lander<'e> {
    base: &'e BaseBranch,
    gates: &'e Gates,
    queue: &'e MergeQueue,
    roster: &'e Roster,
    lease: Option<&'e Lease<'e>>,
    row: &'e Row,
    /// Its place in the merge queue, once that is the first.
    turn: Option<QueuePlace<'e>>,
    /// The gate that it ran while it waited for that.
    speculation: Option<Speculation>,
    races: u32,
}

impl<'e> Lander<'e> {
    pub fn new(
        base: &'e BaseBranch,
        gates: &'e Gates,
        queue: &'e MergeQueue,
        roster: &'e Roster,
        row: &'e Row,
        lease: Option<&'e Lease<'e>>,
    ) -> Self {
        Self { base, gates, queue, roster, row, lease, turn: None, speculation: None, races: 0 }
    }

    /// Goes on from the finished work that another clone has left in the card's claim.
    pub fn take_over(&self, open: &mut OpenCycle) -> Result<()> {
        let Some(lease) = self.lease.filter(|_| open.cycle.loose_end().is_none()) else {
            return Ok(());
        };
        handover::take_over(open, &self.base.forge, lease, self.row)
            .context(Outside("cannot take over another clone's work"))
    }

    /// For a cycle that is taken up again: looks at what has happened meanwhile, before anything
    /// is repeated.
    pub fn catch_up(&self, open: &mut OpenCycle) -> Result<()> {
        let tip = self.base.read()?;
        if let Some(ending) = self.fetch_pull_ending(open)? {
            return open.record(ending);
        }
        let change = settle::find_change(open, self.base)?;
        let may_move = open.cycle.feedback.is_none()
            && open.cycle.landing.is_none()
            && matches!(change, None | Some(settle::CardChange::Edited { .. }));
        if may_move && tip != open.cycle.base {
            open.rebase(tip)?;
        }
        change.map_or(Ok(()), |change| change.apply(open))
    }

    /// Takes in the remarks that the owner has added to the spec. Returns whether there were any.
    pub fn hear_owner(&self, open: &mut OpenCycle) -> Result<bool> {
        let change = settle::find_remarks(open, self.row);
        Ok(change.map(|change| change.apply(open)).transpose()?.is_some())
    }

    /// Puts the builder's question on the cycle's pull request, if it has one.
    pub fn ask_on_pull(&self, open: &OpenCycle, question: &str) -> Result<()> {
        let key = format!("question-{}-{}", open.id, open.cycle.calls.len());
        let text = format!(
            "The builder asks:\n\n{}\n\nAnswer with `/roll` and your words.",
            fenced(question)
        );
        pull::tell(open, &self.base.forge, &key, &text)
    }

    /// Acts on the `/roll` commands on the cycle's pull request. Returns whether there were any.
    fn listen(&self, open: &mut OpenCycle) -> Result<bool> {
        let forge = &self.base.forge;
        let Some((client, number)) = pull::on_host(open, forge) else { return Ok(false) };
        let heard = pull::fetch_commands(open, forge)?;
        if heard.is_empty() {
            return Ok(false);
        }
        commands::obey(open, self.base, number, heard)?;
        commands::send_replies(open, client)?;
        settle::find_change(open, self.base)?.map_or(Ok(()), |change| change.apply(open))?;
        Ok(true)
    }

    /// The event for a pull request of the cycle's that has been merged or closed.
    pub fn fetch_pull_ending(&self, open: &OpenCycle) -> Result<Option<Event>> {
        pull::fetch_ending(open, &self.base.forge)
    }

    pub fn has_turn(&self) -> bool {
        self.turn.is_some()
    }

    pub fn leave_queue(&mut self) {
        (self.turn, self.speculation) = (None, None);
    }

    /// The gate of the first card in the queue. It may have been run already, while the card waited.
    pub fn gate_in_turn(&mut self, open: &mut OpenCycle, work: &Work) -> Result<()> {
        let base_tree = open.repo().tree_of(&open.cycle.base)?;
        let known = self.speculation.take().and_then(|it| it.stands_for(&open.cycle, &base_tree));
        let gated = match known {
            Some(gated) => gated,
            None => {
                self.lead(open, work)?;
                let _permit = self.gates.wait_for_permit(open, open.stop)?;
                self.gates.run(open, &open.cycle.base, work, &open.logs())?
            }
        };
        if gated.result != GateResult::Passed {
            self.depart(Departure::Failed);
        }
        gated.record(open)
    }

    /// Takes steps toward the base until one of them has recorded an event, after which it is for
    /// the cycle to say what comes next.
    pub fn land(&mut self, open: &mut OpenCycle<'e>, work: &Work, job: &mut HeldJob) -> Result<()> {
        match self.take_steps(open, work, job) {
            Err(error) if matches!(error.downcast_ref(), Some(HostError::Limited { .. })) => {
                open.wait(crate::error::with_causes(&error), Awaited::Forge)
            }
            result => result,
        }
    }

    /// Ends the cycle once git shows `commit` on the base.
    pub fn confirm(&mut self, open: &mut OpenCycle, commit: &Oid) -> Result<()> {
        // The next card in the queue must not look at the base before the base shows this one.
        let obstacle = confirm::see_in_git(open, self.base, self.gates, commit);
        self.leave_queue();
        confirm::conclude(open, self.base, commit, obstacle)
    }

    fn take_steps(
        &mut self,
        open: &mut OpenCycle<'e>,
        work: &Work,
        job: &mut HeldJob,
    ) -> Result<()> {
        let forge = &self.base.forge;
        let mut facts = LandingFacts {
            needs_approval: approval::why_needed(open, self.roster, work)?,
            by_pull_request: forge.hosted.is_some(),
            ..LandingFacts::default()
        };
        let mut pull: Option<PullRequest> = None;
        let recorded = open.entries().len();
        while open.entries().len() == recorded {
            (facts.is_first, facts.races) = (self.has_turn(), self.races);
            // A tip that was fetched is good for one step only.
            let step = next_step(&open.cycle, &facts);
            facts.tip = None;
            match step {
                // An approval that came before this work was shown must not count for it.
                LandStep::AwaitApproval(_) | LandStep::Publish if self.listen(open)? => {}
                LandStep::AwaitApproval(why) => self.await_approval(open, work, &why)?,
                LandStep::Queue => self.wait_for_turn(open, work)?,
                LandStep::Refresh => {
                    let follower = pull.as_mut().map(|pull| &mut pull.follower);
                    self.refresh(open, follower, &mut facts)?;
                }
                LandStep::Rebase(tip) => {
                    self.races += 1;
                    open.rebase(tip)?;
                }
                LandStep::GiveWay => open.wait(msg!("the base keeps moving"), Awaited::Forge)?,
                LandStep::Advance => self.advance(open, work)?,
                LandStep::Publish => self.publish(open, work)?,
                LandStep::FollowPull => {
                    let pull = match &mut pull {
                        Some(pull) => pull,
                        None => pull.insert(PullRequest::open(open, forge)?),
                    };
                    if pull.follower.is_in_forge_queue() {
                        // The forge orders the merges now, and the next card may join its queue.
                        self.leave_queue();
                    }
                    let Some(progress) = pull.follow(open, self.row, job)? else {
                        self.listen(open)?;
                        self.hear_owner(open)?;
                        continue;
                    };
                    facts.pull = news_of(&progress);
                    pull.act_on(open, progress)?;
                }
                LandStep::MergePull => {
                    facts.pull = PullNews::None;
                    pull.as_mut().context("nothing is published")?.merge(open)?;
                }
            }
        }
        Ok(())
    }

    fn await_approval(&self, open: &mut OpenCycle, work: &Work, why: &Message) -> Result<()> {
        if let Some(change) = settle::find_change(open, self.base)? {
            return change.apply(open);
        }
        let landing = self.commit(open, work)?;
        let command = format!("roll loop approve {}", open.card);
        let reason = Message::join([why.into(), msg!("run `{command}`")], "; ");
        if let Some(lease) = self.lease
            && gate::why_held_for_secret(open, work)?.is_none()
        {
            let parked = handover::park(open, &self.base.forge, lease, &landing, &reason);
            open.or_note("keep its work on origin", parked)?;
        }
        let text = format!(
            "The new work stays off this pull request until it is approved:\n\n{}\n\n\
             `roll show {}` shows it, and `/roll approve` lets it land.",
            fenced(why),
            open.card
        );
        pull::tell(open, &self.base.forge, &format!("approval-{}", work.tree), &text)?;
        open.wait(reason, Awaited::Approval)
    }

    fn wait_for_turn(&mut self, open: &OpenCycle, work: &Work) -> Result<()> {
        let place = self.queue.join();
        self.speculation = speculation::wait_for_turn(open, self.gates, &place, work)?;
        self.turn = Some(place);
        Ok(())
    }

    /// Fetches the base into `facts`, unless the card has merged or been changed meanwhile.
    fn refresh(
        &self,
        open: &mut OpenCycle,
        follower: Option<&mut PullFollower>,
        facts: &mut LandingFacts,
    ) -> Result<()> {
        open.show(Doing::Land, None, "");
        let tip = self.base.fetch().context(Outside("cannot fetch the base"))?;
        let has_moved = tip != open.cycle.base;
        // What moved the base may be this very pull request, merged with no trailer.
        if (has_moved || facts.pull != PullNews::Ready)
            && let Some(ending) = self.fetch_pull_ending(open)?
        {
            return open.record(ending);
        }
        // Whatever is ahead in the forge's queue moves the base, and a push would lose the place.
        if has_moved
            && let Some(follower) = follower
            && follower.fetch_is_in_forge_queue().map_err(pull::blame_forge)?
        {
            facts.pull = PullNews::None;
            return Ok(());
        }
        if let Some(change) = settle::find_change(open, self.base)? {
            return change.apply(open);
        }
        if let Some(lease) = self.lease
            && !lease.is_safe().context(Outside("cannot renew the claim"))?
        {
            return Err(Stopped.into());
        }
        facts.tip = Some(tip);
        Ok(())
    }

    /// Moves the base to the card's commit, unless the base has just moved itself.
    fn advance(&mut self, open: &mut OpenCycle, work: &Work) -> Result<()> {
        self.lead(open, work)?;
        let landing = self.commit(open, work)?;
        let advanced = {
            let _moving = open.runtime.lock_checkout();
            self.base.forge.advance(&open.card, &open.cycle.base, &landing.commit)
        };
        match advanced.context(Outside("cannot land")) {
            Err(error) => commit::answer_refusal(open, error),
            Ok(Advance::Done) => {
                self.depart(Departure::Landed(work.tree.clone()));
                open.record(Event::Merged { commit: landing.commit })
            }
            Ok(Advance::Moved) => {
                self.races += 1;
                Ok(())
            }
            Ok(Advance::Obstructed(why)) => open.wait(
                msg!("it is ready, but {why}; it lands on the next run after that is dealt with"),
                Awaited::Checkout,
            ),
        }
    }

    fn publish(&mut self, open: &mut OpenCycle, work: &Work) -> Result<()> {
        open.show(Doing::Land, None, "opening the pull request");
        let landing = self.commit(open, work)?;
        pull::publish(open, &self.base.forge, &landing)?;
        if !open.cycle.is_published() {
            self.races += 1;
        } else if let Some(lease) = self.lease {
            handover::offer(&open.cycle, lease, &landing, None);
        }
        Ok(())
    }

    fn commit(&self, open: &mut OpenCycle, work: &Work) -> Result<LandingCommit> {
        commit::find_or_make(open, self.base, self.gates, work)
    }

    /// Tells the cards behind what the base will be if this one lands.
    fn lead(&self, open: &OpenCycle, work: &Work) -> Result<()> {
        if let Some(place) = &self.turn {
            place.lead(open.repo().tree_of(&open.cycle.base)?, work.tree.clone());
        }
        Ok(())
    }

    fn depart(&mut self, departure: Departure) {
        if let Some(place) = self.turn.take() {
            place.leave(departure);
        }
    }
}

fn news_of(progress: &Progress) -> PullNews {
    match progress {
        Progress::Ready => PullNews::Ready,
        Progress::BaseMoved => PullNews::Outdated,
        _ => PullNews::None,
    }
}
