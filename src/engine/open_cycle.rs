//! A cycle while it is worked on: its state, and the one door through which its events are recorded.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::cycle::Cycle;
use super::live::{Doing, LiveJob};
use super::runtime::Runtime;
use super::{breaker, cycles, notify, work_refs};
use crate::error::{Refusal, describe};
use crate::evidence::manifest::{Evidence, Manifest, SCHEMA};
use crate::evidence::view::MergeState;
use crate::evidence::{edits, page, store};
use crate::git::{Repo, Snapshot};
use crate::ids::{CardId, CycleId, Oid};
use crate::lang::{Message, msg};
use crate::ledger::event::{Awaited, End, Event, Warner, Warning, Work};
use crate::ledger::{About, Entry, OutOfOrder, Spend};
use crate::model::{Cause, Failure};
use crate::process::{Stop, Stopped};
use crate::role::cast::ReviewMode;
use crate::slot::Logs;

/// How a driver left its card.
pub(super) enum DriverOutcome {
    Merged,
    Failed(Failure),
    Waiting {
        reason: Message,
        on: Awaited,
    },
    Interrupted,
    Dropped(Message),
    /// The card's parts are cards now.
    Split,
    /// Another clone has the card, or has delivered it.
    NotTaken {
        again: bool,
    },
    /// Something went wrong before a cycle could begin.
    FalseStart(Message),
}

/// Marks an error as the fault of the owner's set-up or network.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Outside(pub &'static str);

/// A broken ledger or a full disk would fail every card, and could not even be recorded.
pub(super) fn is_fatal(error: &anyhow::Error) -> bool {
    error.is::<OutOfOrder>() || crate::error::is_disk_full(error)
}

pub(super) struct OpenCycle<'e> {
    pub runtime: &'e Runtime,
    pub id: CycleId,
    pub card: CardId,
    pub cycle: Cycle,
    pub stop: &'e Stop,
    entries: Vec<Entry>,
    /// Set by a step after which this run does no more with the card.
    report: Option<DriverOutcome>,
    /// The diff of one work commit. The gate, the reviewer and the evidence all read it.
    diff: RefCell<Option<(Oid, Rc<str>)>>,
    /// The evidence that was last stored, which the page is drawn from.
    evidence: Option<(Oid, Evidence)>,
}

impl<'e> OpenCycle<'e> {
    pub fn load(runtime: &'e Runtime, id: CycleId, stop: &'e Stop) -> Result<Self> {
        let (cycle, entries) = cycles::load_cycle(&runtime.ledger, &id)?;
        let (card, diff) = (cycle.brief.id.clone(), RefCell::default());
        Ok(Self { runtime, id, card, cycle, stop, entries, report: None, diff, evidence: None })
    }

    pub fn repo(&self) -> &'e Repo {
        &self.runtime.workspace.repo
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn record(&mut self, event: Event) -> Result<()> {
        let entry = self.runtime.ledger.append(About::Cycle(&self.card, &self.id), event)?;
        self.cycle.apply(&entry.event);
        self.entries.push(entry);
        Ok(())
    }

    /// Tells the owner something about the card that stops nothing.
    pub fn note(&self, text: impl Into<Message>) -> Result<()> {
        self.runtime.note(About::Card(&self.card), text)
    }

    /// For an effect that nothing depends on: its failure becomes a note on the card.
    pub fn or_note(&self, what: &'static str, result: Result<()>) -> Result<()> {
        self.runtime.or_note(About::Card(&self.card), what, result)
    }

    /// Turns a step's error into an event, unless the loop itself cannot go on.
    pub fn absorb(&mut self, result: Result<()>) -> Result<()> {
        let Err(error) = result else { return Ok(()) };
        if is_fatal(&error) {
            return Err(error);
        }
        if error.is::<Stopped>() {
            return self.leave(Event::Interrupted, DriverOutcome::Interrupted);
        }
        let is_outside = error.is::<Outside>() || error.is::<Refusal>();
        let cause = if is_outside { Cause::Env } else { Cause::Harness };
        let reason = self.runtime.mask_message(&describe(&error));
        self.record(Event::Failing { failure: Failure { cause, reason }, block: false })
    }

    /// Records this run's last event for the cycle.
    pub fn leave(&mut self, event: Event, report: DriverOutcome) -> Result<()> {
        self.report = Some(report);
        self.record(event)
    }

    pub fn take_report(&mut self) -> Option<DriverOutcome> {
        self.report.take()
    }

    /// Leaves the cycle open for a later run.
    pub fn wait(&mut self, reason: Message, on: Awaited) -> Result<()> {
        if let Some(landing) = &self.cycle.landing {
            // With its trailers on the card's branch, a merge by hand counts too.
            work_refs::point_work(self.repo(), &self.cycle, Some(&landing.commit))?;
        }
        let report = DriverOutcome::Waiting { reason: reason.clone(), on };
        let waiting = Event::Waiting { reason: reason.clone(), on };
        let before = self.entries.iter().rfind(|entry| entry.event != Event::Resumed);
        let is_news = before.is_none_or(|entry| entry.event != waiting);
        self.leave(waiting, report)?;
        let drawn = self.draw_waiting(reason.clone());
        self.or_note("draw the review page", drawn)?;
        if is_news { notify::waiting(self.runtime, &self.cycle, &reason, on) } else { Ok(()) }
    }

    /// Puts something in the owner's inbox, which lists the same words about a card once.
    pub fn warn(&self, by: Warner, text: &Message) -> Result<()> {
        let warning = Warning { by, text: self.runtime.mask_message(text) };
        self.runtime.ledger.append(About::Card(&self.card), Event::Warned(warning)).map(drop)
    }

    /// Ends the cycle with its work and its evidence kept. `Ended` comes after every effect that
    /// has to be repeated if Roll is killed.
    pub fn fail(&mut self, failure: Failure, block: bool) -> Result<()> {
        self.shelve_work()?;
        let stored = self.store_evidence(Some(failure.clone()));
        if block {
            breaker::mark_blocked(self.runtime, &self.card, &failure.reason)?;
        }
        if self.cycle.brief.undoes.is_some() && failure.cause == Cause::Card {
            let (cycle, reason) = (&self.id, &failure.reason);
            self.warn(Warner::Roll, &msg!("the undo failed in cycle {cycle}: {reason}"))?;
        }
        self.record(Event::Ended(End::Failed(failure.clone())))?;
        if block {
            breaker::block(self.runtime, &self.card, &failure.reason, false)?;
        }
        let drawn = stored.and_then(|_| self.draw(MergeState::NotMerged));
        self.or_note("keep its evidence", drawn.map(drop))
    }

    /// `tree` as one commit on `base`, or `None` when it is the base's own tree.
    pub fn commit_work(&self, base: &Oid, tree: Oid) -> Result<Option<Work>> {
        work_refs::commit_work(self.repo(), &self.card, base, tree)
    }

    pub fn shelve_work(&self) -> Result<()> {
        work_refs::shelve_work(self.repo(), &self.id, &self.cycle)
    }

    /// Makes a snapshot of a slot the cycle's work.
    pub fn save(&mut self, Snapshot { tree, set_aside }: Snapshot) -> Result<()> {
        let work = match &self.cycle.work {
            Some(work) if work.tree == tree => Some(work.clone()),
            _ => self.commit_work(&self.cycle.base, tree)?,
        };
        work_refs::point_work(self.repo(), &self.cycle, work.as_ref().map(|work| &work.commit))?;
        self.record(Event::Saved { work, set_aside })
    }

    /// Merges the work onto `tip`, which becomes the cycle's base.
    pub fn rebase(&mut self, tip: Oid) -> Result<()> {
        let (work, conflicts) = match &self.cycle.work {
            None => (None, Vec::new()),
            Some(work) => {
                let merged = self.repo().merge(&self.cycle.base, &work.commit, &tip)?;
                (self.commit_work(&tip, merged.tree)?, merged.conflicts)
            }
        };
        work_refs::point_work(self.repo(), &self.cycle, work.as_ref().map(|work| &work.commit))?;
        let landed = match conflicts.is_empty() {
            true => Vec::new(),
            false => self.repo().list_changing(&self.cycle.base, &tip, &conflicts)?,
        };
        self.record(Event::Rebased { base: tip, work, conflicts, landed })
    }

    /// How the cycle's work differs from its base.
    pub fn diff(&self) -> Result<Rc<str>> {
        let Some(work) = &self.cycle.work else { return Ok("".into()) };
        self.diff_of(&self.cycle.base, work)
    }

    /// How `work` differs from `base`, which is its parent.
    pub fn diff_of(&self, base: &Oid, work: &Work) -> Result<Rc<str>> {
        let mut kept = self.diff.borrow_mut();
        let diff = match kept.take() {
            Some((commit, diff)) if commit == work.commit => diff,
            _ => edits::load_diff(&self.runtime.workspace, base, &work.tree)?.into(),
        };
        *kept = Some((work.commit.clone(), Rc::clone(&diff)));
        Ok(diff)
    }

    /// Every step ends with an event, so their count keeps one step's logs from another's.
    pub fn logs(&self) -> Logs<'e> {
        Logs { prefix: format!("logs/{}/{:02}-", self.id, self.entries.len()), stop: self.stop }
    }

    /// Updates the card's row on the live board.
    pub fn show(&self, step: Doing, agent: Option<&str>, activity: impl Into<Message>) {
        self.runtime.live.show(self.as_job(step, agent, activity));
    }

    pub fn as_job(
        &self,
        step: Doing,
        agent: Option<&str>,
        activity: impl Into<Message>,
    ) -> LiveJob {
        let spend = Spend::of(&self.cycle.calls);
        LiveJob {
            card: self.card.to_string(),
            title: self.cycle.brief.title.clone(),
            step,
            agent: agent.map(str::to_owned),
            since: Timestamp::now(),
            cost_usd: spend.usd().filter(|_| spend.calls > 0),
            activity: activity.into(),
        }
    }

    fn draw_waiting(&mut self, reason: Message) -> Result<()> {
        if self.cycle.landing.is_none() {
            self.store_evidence(None)?;
        }
        self.draw(MergeState::Waiting(reason)).map(drop)
    }

    pub fn store_evidence(&mut self, failure: Option<Failure>) -> Result<Oid> {
        let (runtime, cycle) = (self.runtime, &self.cycle);
        let manifest = Manifest {
            schema: SCHEMA.to_owned(),
            roll_version: env!("CARGO_PKG_VERSION").to_owned(),
            card: cycle.brief.clone(),
            cycle: self.id.clone(),
            attempt: cycle.attempt,
            revisions: cycle.revisions.min(runtime.workspace.policy.limits.revisions),
            started: self.entries.first().map_or_else(Timestamp::now, |entry| entry.at),
            recorded: Timestamp::now(),
            base: cycle.base.clone(),
            tree: cycle.work.as_ref().map(|work| work.tree.clone()),
            failure,
            summary: cycle.describe_change(),
            gate: cycle.gate.clone(),
            review: cycle.review.clone(),
            earlier_reviews: cycle.earlier_reviews.clone(),
            review_off: runtime.options.review == ReviewMode::Off,
            calls: cycle.calls.clone(),
            timeline: page::timeline(&self.entries),
            confinement: runtime.slots.confinement().map(|confinement| confinement.name.to_owned()),
            notice: runtime.workspace.policy.notice.clone(),
        };
        let evidence =
            store::gather(&runtime.workspace, runtime.slots.secrets(), manifest, &self.diff()?)?;
        let id = store::save(&runtime.workspace.repo, &evidence)?;
        self.evidence = Some((id.clone(), evidence));
        Ok(id)
    }

    /// The evidence that this cycle last stored, in this run or an earlier one.
    pub fn load_evidence(&mut self) -> Result<&(Oid, Evidence)> {
        let evidence = match self.evidence.take() {
            Some(evidence) => evidence,
            None => {
                let named = self.entries.iter().rev().find_map(|entry| match &entry.event {
                    Event::Committed(landing) => Some(landing.evidence.clone()),
                    _ => None,
                });
                let id = named.context("this cycle has stored no evidence")?;
                let evidence = store::load(&self.runtime.workspace.repo, &id)?
                    .context("its evidence is gone from git")?;
                (id, evidence)
            }
        };
        Ok(self.evidence.insert(evidence))
    }

    pub fn draw(&mut self, standing: MergeState) -> Result<PathBuf> {
        self.load_evidence()?;
        let (id, evidence) = self.evidence.as_ref().context("this cycle has stored no evidence")?;
        page::draw(&self.runtime.workspace, evidence, id, standing, &self.entries)
    }
}
