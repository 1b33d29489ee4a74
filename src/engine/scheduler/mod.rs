//! Decides which cards and which steps of a mission get a job, and when the run is over.

mod cards;
mod listener;
mod pick;
mod requests;
mod session;
mod stay;
mod steps;

pub use steps::{StepKey, Steps};

use std::collections::{HashMap, HashSet};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use anyhow::Result;

use self::listener::Listener;
use self::pick::Memory;
use self::stay::Watch;
use super::open_cycle::DriverOutcome;
use super::runtime::Runtime;
use super::{Engine, breaker, cycles, epic_review};
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::ledger::event::{Awaited, RunSummary};
use crate::ledger::{About, Seq};
use crate::model::Cause;
use crate::process::{Stop, Stopped};

/// How often the scheduler looks for requests in the ledger, and for new cards in the backlog.
const TICK: Duration = Duration::from_millis(100);
const RESURVEY: Duration = Duration::from_secs(2);

enum Signal {
    /// A card has given up its job to wait.
    JobFreed,
    CardFinished(CardId, Result<DriverOutcome>),
    StepFinished(StepKey, Result<()>),
}

struct Scheduler<'e> {
    engine: &'e Engine,
    runtime: &'e Runtime,
    steps: Option<&'e dyn Steps>,
    /// The only cards that it takes. Empty means all, unless it runs steps.
    scope: Vec<CardId>,
    sender: Sender<Signal>,
    clock: Instant,
    /// The last request from another command that has been acted on.
    seen: Seq,
    in_hand: HashMap<CardId, Stop>,
    steps_in_hand: HashSet<StepKey>,
    /// The cards that the last survey would have started, had a job been free.
    passed_over: HashSet<CardId>,
    cancelled: HashSet<CardId>,
    /// The cards that the owner has spoken to while they were in hand.
    woken: HashSet<CardId>,
    listener: Listener,
    memory: Memory,
    /// Tries in a row that failed before a cycle could begin.
    false_starts: usize,
    cycles: u32,
    summary: &'e mut RunSummary,
}

/// Runs the loop until no card can move.
pub fn run(engine: &Engine) -> Result<RunSummary> {
    schedule(engine, None)
}

/// Runs a mission's steps and their cards until none can move.
pub fn run_steps(engine: &Engine, steps: &dyn Steps) -> Result<RunSummary> {
    schedule(engine, Some(steps))
}

fn schedule(engine: &Engine, steps: Option<&dyn Steps>) -> Result<RunSummary> {
    session::run(engine, |seen, summary| {
        let (sender, messages) = mpsc::channel();
        let mut scheduler = Scheduler {
            engine,
            runtime: &engine.runtime,
            steps,
            scope: engine.scope.clone(),
            sender,
            clock: Instant::now(),
            seen,
            in_hand: HashMap::new(),
            steps_in_hand: HashSet::new(),
            passed_over: HashSet::new(),
            cancelled: HashSet::new(),
            woken: HashSet::new(),
            listener: Listener::default(),
            memory: Memory::default(),
            false_starts: 0,
            cycles: 0,
            summary,
        };
        thread::scope(|threads| {
            // The first card then need not wait for it. Drawing a page reports any error.
            threads.spawn(|| drop(engine.runtime.workspace.templates.prepare("pages/review.html")));
            scheduler.work(threads, &messages).inspect_err(|_| engine.runtime.stop.raise())
        })
    })
}

impl<'e> Scheduler<'e> {
    fn work<'s>(&mut self, threads: &'s Scope<'s, '_>, messages: &Receiver<Signal>) -> Result<()>
    where
        'e: 's,
    {
        let (mut surveyed, mut published) = (None::<Instant>, Instant::now());
        let mut watch = Watch::new(&self.runtime.workspace);
        loop {
            if self.take_news()? || surveyed.is_none_or(|at| at.elapsed() > RESURVEY) {
                self.survey(threads)?;
                let forge = &self.engine.base.forge;
                if self.is_idle() && forge.remote.is_some() && self.cycles > 0 {
                    // Another clone may have merged what the remaining cards depend on.
                    let fetched = forge.fetch_base().map(drop);
                    self.runtime.or_note(About::Loop, "fetch the base", fetched)?;
                    self.survey(threads)?;
                }
                surveyed = Some(Instant::now());
            }
            if self.is_idle() {
                self.review_epics()?;
                if !self.runtime.options.stay || !self.rest(&mut watch)? {
                    return Ok(());
                }
                surveyed = None;
                continue;
            }
            if let Ok(message) = messages.recv_timeout(TICK) {
                surveyed = None;
                match message {
                    Signal::JobFreed => {}
                    Signal::CardFinished(card, report) => self.finish(&card, report?)?,
                    Signal::StepFinished(step, result) => self.finish_step(&step, result),
                }
            }
            if published.elapsed() > TICK {
                self.runtime.live.publish()?;
                published = Instant::now();
            }
        }
    }

    /// Has each epic that is now finished read as a whole, if the run may still pay an agent.
    fn review_epics(&mut self) -> Result<()> {
        let (engine, runtime) = (self.engine, self.runtime);
        if self.steps.is_some() || !engine.rules.review {
            return Ok(());
        }
        for epic in epic_review::list_due(runtime, &engine.base)? {
            if self.halt()?.is_some() {
                break;
            }
            match epic.review(runtime, &engine.agents, &engine.base.read()?) {
                Err(error) if error.is::<Stopped>() => break,
                reviewed => runtime.or_note(About::Loop, "review the epic", reviewed)?,
            }
        }
        Ok(())
    }

    fn is_idle(&self) -> bool {
        self.in_hand.is_empty() && self.steps_in_hand.is_empty()
    }

    /// Starts whatever can start. Cards go before steps, since their work is further along.
    fn survey<'s>(&mut self, threads: &'s Scope<'s, '_>) -> Result<()>
    where
        'e: 's,
    {
        let Some(steps) = self.steps else { return self.start_cards(threads) };
        self.scope = steps.cards();
        if !self.scope.is_empty() {
            self.start_cards(threads)?;
        }
        for card in &self.scope {
            if !self.in_hand.contains_key(card) && !self.passed_over.contains(card) {
                steps.conclude(card, self.summary)?;
            }
        }
        self.start_steps(steps, threads)
    }

    fn finish(&mut self, card: &CardId, report: DriverOutcome) -> Result<()> {
        let runtime = self.runtime;
        self.in_hand.remove(card);
        let is_woken = self.woken.remove(card);
        runtime.live.hide(card.as_str());
        self.false_starts =
            if matches!(report, DriverOutcome::FalseStart(_)) { self.false_starts + 1 } else { 0 };
        let (reason, again) = match report {
            DriverOutcome::Merged => {
                self.summary.unmerged.retain(|(other, _)| other != card);
                self.summary.merged.push(card.clone());
                (None, false)
            }
            DriverOutcome::NotTaken { again } => {
                self.cycles = self.cycles.saturating_sub(1);
                (None, again)
            }
            DriverOutcome::Split => {
                (Some(msg!("it was split, and not all of its parts merged")), false)
            }
            DriverOutcome::FalseStart(reason) => {
                *self.memory.env_failures.entry(card.clone()).or_default() += 1;
                if self.false_starts >= runtime.workspace.policy.limits.pause_after as usize {
                    breaker::pause(runtime, msg!("no card can start: {reason}"))?;
                }
                (Some(reason), true)
            }
            DriverOutcome::Failed(failure) => {
                *self.memory.env_failures.entry(card.clone()).or_default() +=
                    u32::from(failure.cause != Cause::Card);
                breaker::check_failures(runtime)?;
                (Some(failure.reason), true)
            }
            DriverOutcome::Waiting { reason, on } => {
                if on == Awaited::Limit {
                    self.summary.cut_short = Some(reason.clone());
                }
                // The owner may have approved it before this report arrived.
                let approved = on == Awaited::Approval && self.is_approved(card)?;
                // Only its row holds a card with a question back, however that gets unblocked.
                (Some(msg!("waiting: {reason}")), approved || on == Awaited::Answer)
            }
            DriverOutcome::Interrupted if self.cancelled.contains(card) => {
                self.cancel(card)?;
                (Some(msg!("cancelled; its work is kept")), false)
            }
            DriverOutcome::Interrupted => (Some(msg!("interrupted; its work is kept")), false),
            // Someone else's merge leaves nothing undone.
            DriverOutcome::Dropped(_) if self.engine.base.find_delivery(card)?.is_some() => {
                (None, false)
            }
            DriverOutcome::Dropped(reason) => (Some(reason), false),
        };
        if !(again || is_woken) || self.cancelled.contains(card) {
            self.memory.set_down.insert(card.clone());
        }
        reason.into_iter().for_each(|reason| self.did_not_merge(card, reason));
        Ok(())
    }

    fn did_not_merge(&mut self, card: &CardId, reason: Message) {
        self.summary.unmerged.retain(|(other, _)| other != card);
        self.summary.unmerged.push((card.clone(), reason));
    }

    fn is_approved(&self, card: &CardId) -> Result<bool> {
        let ledger = &self.runtime.ledger;
        let Some(last) = ledger.cycles_of(card)?.pop() else { return Ok(false) };
        Ok(cycles::load_cycle(ledger, &last.id)?.0.approved)
    }

    /// Why nothing more may start, not even a card that was waiting.
    fn halt(&mut self) -> Result<Option<Message>> {
        if self.runtime.stop.is_raised() {
            self.summary.cut_short = Some(msg!("it was stopped"));
        }
        let pause = self.runtime.ledger.pause()?;
        Ok(pause.map(|pause| pause.reason).or(self.summary.cut_short.clone()))
    }

    /// Why no new cycle or step may start.
    fn limit(&self) -> Result<Option<Message>> {
        let reached = pick::find_limit(&self.runtime.options, self.cycles, self.clock.elapsed());
        Ok(self.engine.agents.why_budget_is_spent()?.or(reached))
    }
}

fn tell(scheduler: &Sender<Signal>, message: Signal) {
    // With nobody listening, the scheduler has already failed and says why.
    drop(scheduler.send(message));
}
