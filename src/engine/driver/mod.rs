//! Takes one card through its cycle: asks the state machine for a step, performs it, records it.

mod agents;
mod ending;
mod gate;
mod handover;
mod land;
mod message;
mod session;
mod settle;
mod split;

pub use session::ManualSession;
pub(super) use session::prepare_slot;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::mpsc::Sender;
use std::time::Instant;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::cycle::{Cycle, Step};
use super::lease::{ClaimUpdate, Lease};
use super::live::{Doing, Job};
use super::permits::Permit;
use super::scheduler::Message;
use super::{Engine, upkeep};
use crate::error::{Refusal, describe};
use crate::evidence::edits;
use crate::evidence::manifest::Evidence;
use crate::ids::{CardId, CycleId, Oid};
use crate::ledger::event::{Awaited, End, Event};
use crate::ledger::{About, CycleRow, Entry, OutOfOrder, Outcome, Spend};
use crate::model::{Brief, Cause, Failure};
use crate::process::{Stop, Stopped};
use crate::slot::Logs;

/// A card that the scheduler has picked.
pub(super) struct Task {
    pub brief: Brief,
    /// How many it has used.
    pub attempts: u32,
    pub last: Option<CycleRow>,
}

/// How a driver left its card.
pub(super) enum Report {
    Merged,
    Failed(Failure),
    Waiting {
        reason: String,
        on: Awaited,
    },
    Interrupted,
    Dropped(String),
    /// Its parts are cards now.
    Split,
    /// Another clone has it or has delivered it.
    NotTaken {
        again: bool,
    },
    /// Something went wrong before a cycle could begin.
    FalseStart(String),
}

pub(super) struct Driver<'e> {
    pub(super) engine: &'e Engine,
    pub(super) id: CycleId,
    pub(super) card: CardId,
    pub(super) cycle: Cycle,
    entries: Vec<Entry>,
    pub(super) stop: &'e Stop,
    scheduler: Option<&'e Sender<Message>>,
    lease: Option<&'e Lease<'e>>,
    job: Option<Permit>,
    /// Its place at the head of the merge queue.
    pub(super) turn: Option<Permit>,
    /// Why the card's last attempt failed.
    last_failure: Option<String>,
    /// Whether its last call stopped at a share of the budget, with more of it left.
    outgrew_share: bool,
    /// Since when it has been waiting for a usage limit or the forge.
    pub(super) waiting_since: Option<Instant>,
    /// How many times it has found the base or its pull request moved, in this run.
    pub(super) races: u32,
    /// Set by a step that leaves the cycle open and the card waiting.
    left: Option<Report>,
    /// The diff of this work commit. The gate, the reviewer and the evidence all read it.
    diff: RefCell<Option<(Oid, Rc<str>)>>,
    /// What it last sealed, which the page is drawn from.
    evidence: Option<(Oid, Evidence)>,
}

/// Marks an error as the fault of the owner's set-up or network.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Outside(pub &'static str);

/// Ties up what a killed loop left in its slots, before any slot is used again.
pub(super) fn recover(engine: &Engine) -> Result<()> {
    engine.recover_step_calls()?;
    for row in engine.ledger.tallies()?.into_values().filter_map(|tally| tally.last) {
        if row.outcome != Outcome::Running {
            continue;
        }
        let mut driver = Driver::open(engine, row.id, &engine.stop)?;
        while let Some(step @ (Step::Collect(_) | Step::Save(_))) = driver.cycle.loose_end() {
            driver.attempt(step)?;
        }
        driver.record(Event::Interrupted)?;
    }
    upkeep::rescue_strays(&engine.workspace, &engine.ledger, &engine.slots)
}

/// An error here is one that the loop cannot get past.
pub(super) fn drive(
    engine: &Engine,
    task: Task,
    job: Permit,
    stop: &Stop,
    scheduler: &Sender<Message>,
) -> Result<Report> {
    let card = task.brief.id.clone();
    let is_new = task.last.as_ref().is_none_or(|cycle| cycle.ended.is_some());
    let tried = if is_new { engine.try_message(&task.brief, stop) } else { Ok(()) };
    if let Some(error) = tried.as_ref().err().filter(|error| error.is::<Refusal>()) {
        let reason = engine.mask(&describe(error));
        engine.note(About::Card(&card), format!("cannot start: {reason}"))?;
        return Ok(Report::Dropped(reason));
    }
    let lease = match tried.and_then(|()| engine.take_on(&task)) {
        Ok(Ok(lease)) => lease,
        Ok(Err(report)) => return Ok(report),
        Err(error) if is_fatal(&error) => return Err(error),
        Err(error) if error.is::<Stopped>() => return Ok(Report::NotTaken { again: false }),
        Err(error) => {
            return Ok(Report::FalseStart(engine.mask(&describe(&error))));
        }
    };
    let picking = engine.lock_picking()?;
    if engine.ledger.cycles_of(&card)?.last().is_some_and(CycleRow::is_hosted) {
        drop(picking);
        lease.map(|lease| lease.release(Some(ClaimUpdate::default()))).transpose()?;
        return Ok(Report::NotTaken { again: true });
    }
    let mut driver = Driver::begin(engine, task, stop)?;
    drop(picking);
    (driver.job, driver.scheduler, driver.lease) = (Some(job), Some(scheduler), lease.as_ref());
    let taken_over = driver.take_over().context(Outside("cannot take over another clone's work"));
    driver.absorb(taken_over)?;
    let paid_before = driver.cycle.calls.len();
    let Some(lease) = &lease else { return driver.run() };

    let done = Stop::default();
    let report = std::thread::scope(|scope| {
        let heartbeat = scope.spawn(|| lease.keep(&done, stop));
        let report = driver.run();
        done.raise();
        crate::error::joined(heartbeat.join()).and(report)
    })?;
    let update = ClaimUpdate {
        waiting: matches!(report, Report::Waiting { on, .. } if on != Awaited::Limit),
        attempts: matches!(&report, Report::Failed(failure) if failure.cause == Cause::Card)
            .then_some(driver.cycle.attempt),
        spend: Spend::of(&driver.cycle.calls[paid_before..]),
        sealed: driver.cycle.landing.as_ref().map(|seal| seal.commit.clone()),
    };
    if update.attempts.is_some() || matches!(report, Report::Dropped(_) | Report::Split) {
        lease.hand_over(None);
    }
    let released = lease.release(Some(update).filter(|_| !matches!(report, Report::Merged)));
    engine.or_note(About::Card(&card), "release the claim", released)?;
    Ok(report)
}

impl<'e> Driver<'e> {
    fn open(engine: &'e Engine, id: CycleId, stop: &'e Stop) -> Result<Self> {
        let (cycle, entries) = upkeep::load_cycle(&engine.ledger, &id)?;
        Ok(Self {
            card: cycle.brief.id.clone(),
            outgrew_share: false,
            engine,
            id,
            cycle,
            entries,
            stop,
            scheduler: None,
            lease: None,
            job: None,
            turn: None,
            last_failure: None,
            waiting_since: None,
            races: 0,
            left: None,
            diff: RefCell::default(),
            evidence: None,
        })
    }

    /// Takes up the card's open cycle, or starts one.
    fn begin(
        engine: &'e Engine,
        Task { brief, attempts, last }: Task,
        stop: &'e Stop,
    ) -> Result<Self> {
        if let Some(open) = last.as_ref().filter(|cycle| cycle.ended.is_none()) {
            let mut driver = Self::open(engine, open.id.clone(), stop)?;
            if !matches!(driver.entries.last(), Some(Entry { event: Event::Adopted { .. }, .. })) {
                driver.record(Event::Resumed)?;
            }
            return Ok(driver);
        }
        let failed = last.filter(|cycle| cycle.outcome == Outcome::Failed);
        let (own_fault, mishap) = match failed {
            Some(cycle) if cycle.cause == Some(Cause::Card) => (cycle.reason, None),
            other => (None, other.map(|cycle| cycle.id)),
        };
        let (id, card) = (engine.ledger.new_cycle_id()?, brief.id.clone());
        let started = Event::Started {
            attempt: attempts + 1,
            base: engine.read_base()?,
            brief: Box::new(brief),
            continues: mishap,
            branch: engine.workspace.repo.find_branch()?,
        };
        engine.ledger.append(About::Cycle(&card, &id), started)?;
        Ok(Self { last_failure: own_fault, ..Self::open(engine, id, stop)? })
    }

    fn run(&mut self) -> Result<Report> {
        if self.entries.len() > 1 && self.cycle.loose_end().is_none() {
            let caught_up = self.catch_up();
            self.absorb(caught_up)?;
        }
        let report = loop {
            if let Some(report) = self.left.take() {
                break report;
            }
            match self.cycle.next(&self.engine.rules) {
                Step::Ended(End::Merged { .. }) => break Report::Merged,
                Step::Ended(End::Failed(failure)) => break Report::Failed(failure),
                Step::Ended(End::Dropped { reason }) => break Report::Dropped(reason),
                step => self.attempt(step)?,
            }
        };
        (self.turn, self.job) = (None, None);
        Ok(report)
    }

    fn attempt(&mut self, step: Step) -> Result<()> {
        let result = match step {
            Step::Collect(ask) => self.collect(&ask),
            Step::Save(slot) => self.save_from(&slot),
            // Neither of these may turn into a failure: one is a failure, and the other a merge.
            Step::Fail { failure, block } => return self.fail(failure, block),
            Step::Confirm(commit) => return self.confirm(&commit),
            Step::Ended(_) => Ok(()),
            _ if self.stop.is_raised() => Err(Stopped.into()),
            _ if let Err(full) = self.engine.check_disk() => Err(full),
            Step::Design => self.design(),
            Step::Build => self.build(),
            Step::Split => self.split(),
            Step::Gate(work) => self.gate(&work),
            Step::Review(work) => self.review(&work),
            Step::Land(work) => self.land(&work),
        };
        self.absorb(result)
    }

    /// Turns a step's error into an event, unless the loop itself cannot go on.
    fn absorb(&mut self, result: Result<()>) -> Result<()> {
        let Err(error) = result else { return Ok(()) };
        if is_fatal(&error) {
            return Err(error);
        }
        if error.is::<Stopped>() {
            self.left = Some(Report::Interrupted);
            return self.record(Event::Interrupted);
        }
        let cause = if error.is::<Outside>() || error.is::<Refusal>() {
            Cause::Env
        } else {
            Cause::Harness
        };
        let reason = self.engine.mask(&describe(&error));
        self.record(Event::Failing { failure: Failure { cause, reason }, block: false })
    }

    pub(super) fn record(&mut self, event: Event) -> Result<()> {
        let entry = self.engine.ledger.append(About::Cycle(&self.card, &self.id), event)?;
        self.cycle.apply(&entry.event);
        self.entries.push(entry);
        Ok(())
    }

    pub(super) fn about(&self) -> About<'_> {
        About::Card(&self.card)
    }

    /// Leaves the cycle open for a later run.
    pub(super) fn wait(&mut self, reason: String, on: Awaited) -> Result<()> {
        if let Some(seal) = &self.cycle.landing {
            // With its trailers on the card's branch, a merge by hand counts too.
            upkeep::point_work(&self.engine.workspace.repo, &self.cycle, Some(&seal.commit))?;
        }
        self.record(Event::Waiting { reason: reason.clone(), on })?;
        let drawn = self.draw_waiting(&reason);
        self.left = Some(Report::Waiting { reason, on });
        self.engine.or_note(self.about(), "draw the review page", drawn)
    }

    /// Before work for an agent: it needs a job, and must not hold up the merge queue.
    fn take_job(&mut self) -> Result<()> {
        self.turn = None;
        if self.job.is_none() {
            self.show(Doing::Wait, None, "for a free job");
            self.job = Some(self.engine.jobs.take(self.stop)?);
        }
        Ok(())
    }

    pub(super) fn free_job(&mut self) -> Result<()> {
        match self.job.take().map(drop).and(self.scheduler) {
            Some(scheduler) => scheduler.send(Message::JobFreed).ok().context(Stopped),
            None => Ok(()),
        }
    }

    fn diff(&self) -> Result<Rc<str>> {
        let Some(work) = &self.cycle.work else { return Ok("".into()) };
        let mut kept = self.diff.borrow_mut();
        let diff = match kept.take() {
            Some((commit, diff)) if commit == work.commit => diff,
            _ => edits::load_diff(&self.engine.workspace, &self.cycle.base, &work.tree)?.into(),
        };
        *kept = Some((work.commit.clone(), Rc::clone(&diff)));
        Ok(diff)
    }

    /// Every step ends with an event, so their count keeps one step's logs from another's.
    fn logs(&self) -> Logs<'e> {
        Logs { prefix: format!("logs/{}/{:02}-", self.id, self.entries.len()), stop: self.stop }
    }

    pub(super) fn show(&self, step: Doing, agent: Option<&str>, activity: &str) {
        self.engine.live.show(self.as_job(step, agent, activity));
    }

    fn as_job(&self, step: Doing, agent: Option<&str>, activity: &str) -> Job {
        Job {
            card: self.card.clone(),
            title: self.cycle.brief.title.clone(),
            step,
            agent: agent.map(str::to_owned),
            since: Timestamp::now(),
            cost_usd: Some(Spend::of(&self.cycle.calls))
                .filter(|spend| spend.calls > 0)
                .and_then(|spend| spend.usd()),
            activity: activity.to_owned(),
        }
    }
}

/// A broken ledger or a full disk would fail every card, and could not even be recorded.
fn is_fatal(error: &anyhow::Error) -> bool {
    error.is::<OutOfOrder>() || crate::error::is_disk_full(error)
}
