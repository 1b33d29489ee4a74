//! Decides which cards and which steps of a mission get a job, and when the run is over.

mod listener;
mod pick;
mod session;
mod stay;

use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use self::listener::Listener;
use self::pick::{Candidate, LastCycle, Memory};
use self::stay::Watch;
use super::driver::{self, Picked};
use super::open_cycle::Report;
use super::permits::{HeldJob, Permit};
use super::runtime::Runtime;
use super::{Engine, breaker, cycles, epic_review, undo};
use crate::backlog::{self, Backlog, Status};
use crate::board::{Board, Card, Facts, State};
use crate::error::describe;
use crate::evidence::capture;
use crate::ids::{CardId, CardKind, RunId, StepId};
use crate::ledger::event::{Awaited, Event, Summary};
use crate::ledger::{About, Outcome, Seq, Tally};
use crate::model::Cause;
use crate::process::{Stop, Stopped};
use crate::role::envelope::Envelope;

/// How often the scheduler looks for requests in the ledger, and for new cards in the backlog.
const TICK: Duration = Duration::from_millis(100);
const RESURVEY: Duration = Duration::from_secs(2);

/// Names a step of a mission's run.
pub type StepKey = (RunId, StepId);

/// A mission's work, as the scheduler sees it: steps, and the cards that they make.
pub trait Steps: Sync {
    /// The steps that an agent could work on now.
    fn list_open(&self) -> Result<Vec<StepKey>>;

    /// Works on a step, in a job of its own. After an error, the run starts nothing more.
    fn take_up(&self, step: &StepKey) -> Result<()>;

    /// The cards that steps are waiting for. The run takes no others.
    fn cards(&self) -> Vec<CardId>;

    /// One of those cards has gone as far as it can for now.
    fn conclude(&self, card: &CardId, summary: &Summary) -> Result<()>;
}

enum Message {
    /// A card has given up its job to wait.
    JobFreed,
    CardFinished(CardId, Result<Report>),
    StepFinished(StepKey, Result<()>),
}

struct Scheduler<'e> {
    engine: &'e Engine,
    runtime: &'e Runtime,
    steps: Option<&'e dyn Steps>,
    /// The only cards that it takes. Empty means all, unless it runs steps.
    scope: Vec<CardId>,
    sender: Sender<Message>,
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
    summary: &'e mut Summary,
}

/// Runs the loop until no card can move.
pub fn run(engine: &Engine) -> Result<Summary> {
    schedule(engine, None)
}

/// Runs a mission's steps and their cards until none can move.
pub fn run_steps(engine: &Engine, steps: &dyn Steps) -> Result<Summary> {
    schedule(engine, Some(steps))
}

fn schedule(engine: &Engine, steps: Option<&dyn Steps>) -> Result<Summary> {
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
            scheduler.work(threads, &messages).inspect_err(|_| engine.runtime.stop.raise())
        })
    })
}

impl<'e> Scheduler<'e> {
    fn work<'s>(&mut self, threads: &'s Scope<'s, '_>, messages: &Receiver<Message>) -> Result<()>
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
                    Message::JobFreed => {}
                    Message::CardFinished(card, report) => self.finish(&card, report?)?,
                    Message::StepFinished(step, result) => self.finish_step(&step, result),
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

    fn start_steps<'s>(&mut self, steps: &'e dyn Steps, threads: &'s Scope<'s, '_>) -> Result<()>
    where
        'e: 's,
    {
        for step in steps.list_open()? {
            if self.steps_in_hand.contains(&step) {
                continue;
            }
            if let Some(reason) = self.halt()?.or(self.limit()?) {
                self.summary.cut_short.get_or_insert(reason);
                break;
            }
            let Some(job) = self.engine.jobs.try_take() else { break };
            self.steps_in_hand.insert(step.clone());
            let sender = self.sender.clone();
            threads.spawn(move || {
                let result = catch_unwind(AssertUnwindSafe(|| steps.take_up(&step)))
                    .unwrap_or_else(|_| Err(anyhow!("Roll failed in the step {}", step.1)));
                drop(job);
                tell(&sender, Message::StepFinished(step, result));
            });
        }
        Ok(())
    }

    fn finish_step(&mut self, step: &StepKey, result: Result<()>) {
        self.steps_in_hand.remove(step);
        self.runtime.live.hide(step.1.as_str());
        if let Err(error) = result {
            let reason = match error.is::<Stopped>() {
                true => "it was stopped".to_owned(),
                false => self.runtime.mask(&describe(&error)),
            };
            self.summary.cut_short.get_or_insert(reason);
        }
    }

    /// Acts on what the owner has said, here or on a pull request. Returns whether there was any.
    fn take_news(&mut self) -> Result<bool> {
        let is_busy = |card: &CardId| self.in_hand.contains_key(card);
        let cards = match self.steps {
            Some(_) => Vec::new(),
            None => self.listener.listen(self.engine, is_busy)?,
        };
        cards.iter().for_each(|card| self.wake(card));
        Ok(self.take_requests()? || !cards.is_empty())
    }

    /// Lets this run take the card again.
    fn wake(&mut self, card: &CardId) {
        if self.in_hand.contains_key(card) {
            self.woken.insert(card.clone());
        } else {
            self.memory.set_down.remove(card);
            self.cancelled.remove(card);
        }
    }

    /// Acts on what other commands have asked for. Returns whether a card may have become ready.
    fn take_requests(&mut self) -> Result<bool> {
        let requests = self.runtime.ledger.requests_after(self.seen)?;
        for entry in &requests {
            self.seen = entry.seq;
            match (&entry.event, &entry.card) {
                (Event::Approved { .. } | Event::Pardoned, Some(card))
                    if self.in_hand.contains_key(card) => {}
                (
                    Event::Approved { .. }
                    | Event::Pardoned
                    | Event::OwnerSpoke { .. }
                    | Event::UndoRequested { .. },
                    Some(card),
                ) => self.wake(card),
                (Event::CancelRequested, Some(card)) => {
                    self.cancelled.insert(card.clone());
                    match self.in_hand.get(card) {
                        Some(stop) => stop.raise(),
                        None => self.cancel(card)?,
                    }
                }
                _ => {}
            }
        }
        Ok(!requests.is_empty())
    }

    fn cancel(&mut self, card: &CardId) -> Result<()> {
        let Runtime { workspace, ledger, .. } = self.runtime;
        self.memory.set_down.insert(card.clone());
        ledger.open_cycle_of(card)?.map_or(Ok(()), |cycle| {
            cycles::drop_cycle(workspace, ledger, &cycle.id, "cancelled by the owner")
        })
    }

    fn finish(&mut self, card: &CardId, report: Report) -> Result<()> {
        let runtime = self.runtime;
        self.in_hand.remove(card);
        let is_woken = self.woken.remove(card);
        runtime.live.hide(card.as_str());
        self.false_starts =
            if matches!(report, Report::FalseStart(_)) { self.false_starts + 1 } else { 0 };
        let (reason, again) = match report {
            Report::Merged => {
                self.summary.unmerged.retain(|(other, _)| other != card);
                self.summary.merged.push(card.clone());
                (None, false)
            }
            Report::NotTaken { again } => {
                self.cycles = self.cycles.saturating_sub(1);
                (None, again)
            }
            Report::Split => {
                (Some("it was split, and not all of its parts merged".to_owned()), false)
            }
            Report::FalseStart(reason) => {
                *self.memory.env_failures.entry(card.clone()).or_default() += 1;
                if self.false_starts >= runtime.workspace.policy.limits.pause_after as usize {
                    breaker::pause(runtime, format!("no card can start: {reason}"))?;
                }
                (Some(reason), true)
            }
            Report::Failed(failure) => {
                *self.memory.env_failures.entry(card.clone()).or_default() +=
                    u32::from(failure.cause != Cause::Card);
                breaker::check_failures(runtime)?;
                (Some(failure.reason), true)
            }
            Report::Waiting { reason, on } => {
                if on == Awaited::Limit {
                    self.summary.cut_short = Some(reason.clone());
                }
                // The owner may have approved it before this report arrived.
                let approved = on == Awaited::Approval && self.is_approved(card)?;
                // Only its row holds a card with a question back, however that gets unblocked.
                (Some(format!("waiting: {reason}")), approved || on == Awaited::Answer)
            }
            Report::Interrupted if self.cancelled.contains(card) => {
                self.cancel(card)?;
                (Some("cancelled; its work is kept".to_owned()), false)
            }
            Report::Interrupted => (Some("interrupted; its work is kept".to_owned()), false),
            // Someone else's merge leaves nothing undone.
            Report::Dropped(_) if self.engine.base.find_delivery(card)?.is_some() => (None, false),
            Report::Dropped(reason) => (Some(reason), false),
        };
        if !(again || is_woken) || self.cancelled.contains(card) {
            self.memory.set_down.insert(card.clone());
        }
        reason.into_iter().for_each(|reason| self.did_not_merge(card, reason));
        Ok(())
    }

    fn did_not_merge(&mut self, card: &CardId, reason: String) {
        self.summary.unmerged.retain(|(other, _)| other != card);
        self.summary.unmerged.push((card.clone(), reason));
    }

    /// Reconciles the backlog with git, and starts cards while jobs are free.
    fn start_cards<'s>(&mut self, threads: &'s Scope<'s, '_>) -> Result<()>
    where
        'e: 's,
    {
        let (engine, runtime) = (self.engine, self.runtime);
        let backlog = match Backlog::load(runtime.workspace.root()) {
            // The owner's editor may be saving it, which is no reason to end the work in hand.
            Err(_) if !self.is_idle() || runtime.options.stay => {
                self.passed_over = self.scope.iter().cloned().collect();
                return Ok(());
            }
            loaded => loaded?,
        };
        let facts = Facts::load(&runtime.workspace, &runtime.ledger)?;
        engine.base.read()?;
        let board = Board::new(&backlog, &engine.base.history(), &facts);
        self.reconcile(&board)?;

        let is_in_hand = |card: &CardId| self.in_hand.contains_key(card);
        let picked = pick::pick(list_candidates(&board), &self.scope, &self.memory, is_in_hand);
        self.passed_over.clear();
        for (at, candidate) in picked.iter().enumerate() {
            if self.halt()?.is_some() {
                break;
            }
            let Some(job) = engine.jobs.try_take() else {
                let named = picked[at..].iter().filter(|it| self.scope.contains(it.card));
                self.passed_over = named.map(|it| it.card.clone()).collect();
                break;
            };
            let Some(card) = board.card(candidate.card) else { continue };
            let Some(picked) = self.prepare(card)? else { continue };
            let is_new_work = candidate.cycle != LastCycle::Waiting;
            if let Some(reason) = self.limit()?.filter(|_| is_new_work) {
                self.summary.cut_short = Some(reason);
                break;
            }
            if candidate.cycle == LastCycle::Closed
                && let Some(reason) = engine.agents.why_reserved(&picked.brief)
            {
                if picked.brief.agent.is_none() {
                    self.summary.cut_short = Some(reason);
                    break;
                }
                // The other cards have other builders.
                self.memory.set_down.insert(picked.brief.id);
                runtime.note(About::Card(candidate.card), format!("cannot start: {reason}"))?;
                continue;
            }
            self.cycles += u32::from(is_new_work);
            self.start_card(picked, job, threads);
        }
        if self.in_hand.is_empty() {
            self.account_for_the_rest(&board)?;
        }
        Ok(())
    }

    fn start_card<'s>(&mut self, picked: Picked, job: Permit, threads: &'s Scope<'s, '_>)
    where
        'e: 's,
    {
        let (engine, id, stop) = (self.engine, picked.brief.id.clone(), self.runtime.stop.inner());
        let (sender, on_freed) = (self.sender.clone(), self.sender.clone());
        let job = HeldJob::new(job, move || tell(&on_freed, Message::JobFreed));
        self.in_hand.insert(id.clone(), stop.clone());
        threads.spawn(move || {
            let report =
                catch_unwind(AssertUnwindSafe(|| driver::drive(engine, &picked, job, &stop)))
                    .unwrap_or_else(|_| Err(anyhow!("Roll failed while it worked on {id}")));
            tell(&sender, Message::CardFinished(id, report));
        });
    }

    fn is_approved(&self, card: &CardId) -> Result<bool> {
        let ledger = &self.runtime.ledger;
        let Some(last) = ledger.cycles_of(card)?.pop() else { return Ok(false) };
        Ok(cycles::load_cycle(ledger, &last.id)?.0.approved)
    }

    /// Why nothing more may start, not even a card that was waiting.
    fn halt(&mut self) -> Result<Option<String>> {
        if self.runtime.stop.is_raised() {
            self.summary.cut_short = Some("it was stopped".to_owned());
        }
        let pause = self.runtime.ledger.pause()?;
        Ok(pause.map(|pause| pause.reason).or(self.summary.cut_short.clone()))
    }

    /// Why no new cycle or step may start.
    fn limit(&self) -> Result<Option<String>> {
        let reached = pick::find_limit(&self.runtime.options, self.cycles, self.clock.elapsed());
        Ok(self.engine.agents.why_budget_is_spent()?.or(reached))
    }

    /// `None` for a card outside `--epic`, or one that could not get through.
    fn prepare(&mut self, card: &Card) -> Result<Option<Picked>> {
        let (runtime, id) = (self.runtime, &card.row.id);
        let last = card.tally.and_then(|tally| tally.last.clone());
        let is_new = last.as_ref().is_none_or(|cycle| cycle.ended.is_some());
        let brief = backlog::load_brief(runtime.workspace.root(), card.row);
        let brief = brief.map(|brief| match &card.undoes {
            Some(commit) => undo::brief(brief, commit),
            None => brief,
        });
        let obstacle = match brief {
            Ok(brief)
                if runtime
                    .options
                    .epic
                    .as_ref()
                    .is_some_and(|epic| !brief.epic.eq_ignore_ascii_case(epic)) =>
            {
                None
            }
            Ok(brief) if let Err(error) = Envelope::of_card(&runtime.workspace, &brief) => {
                Some(describe(&error))
            }
            Ok(brief) if is_new && let Err(error) = self.engine.agents.check_named(&brief) => {
                Some(describe(&error))
            }
            Ok(brief) => match capture::obstacle(&runtime.workspace, &brief) {
                None => {
                    return Ok(Some(Picked {
                        row: card.row.clone(),
                        brief,
                        attempts: card.attempts,
                        last,
                    }));
                }
                obstacle => obstacle,
            },
            Err(error) => Some(describe(&error)),
        };
        self.memory.set_down.insert(id.clone());
        if let Some(reason) = obstacle {
            runtime.note(About::Card(id), format!("cannot start: {reason}"))?;
            self.did_not_merge(id, reason);
        }
        Ok(None)
    }

    /// Brings the rows into line with git and the ledger, as after a kill or another clone's merge.
    fn reconcile(&mut self, board: &Board) -> Result<()> {
        let runtime = self.runtime;
        let idle = || board.cards().iter().filter(|card| !self.in_hand.contains_key(&card.row.id));
        let is_unmarked = |card: &&Card| {
            card.state == State::Done && !matches!(card.row.status, Status::Done | Status::Legacy)
        };
        let unmarked: HashSet<&CardId> =
            idle().filter(is_unmarked).map(|card| &card.row.id).collect();
        if runtime.workspace.policy.write_status && !unmarked.is_empty() {
            backlog::set_status(runtime.workspace.root(), |row| {
                unmarked.contains(&row.id).then_some(Status::Done)
            })?;
        }
        let is_unrecorded = |card: &Card| {
            matches!(card.row.status, Status::Blocked(_))
                && card.attempts >= runtime.workspace.policy.limits.attempts
        };
        for card in idle().filter(|card| card.is_spent || is_unrecorded(card)) {
            breaker::block(runtime, &card.row.id, card.why.as_deref().unwrap_or_default(), true)?;
            breaker::check_losing_streak(runtime)?;
        }
        Ok(())
    }

    /// Says why the run ends, and why the Todo cards that are left could not be taken.
    fn account_for_the_rest(&mut self, board: &Board) -> Result<()> {
        self.halt()?;
        if let Some(pause) = self.runtime.ledger.pause()? {
            self.summary.cut_short = Some(match pause.by_owner {
                true => pause.reason,
                false => format!("it is paused: {}", pause.reason),
            });
            self.summary.has_fault = !pause.by_owner;
        }
        let is_done_in_parts = |card: &Card| card.state == State::Done && card.delivery.is_none();
        self.summary.unmerged.retain(|(id, _)| !board.card(id).is_some_and(is_done_in_parts));
        let scope = &self.scope;
        let held = board.cards().iter().filter_map(|card| {
            let (id, was_named) =
                (&card.row.id, pick::is_named(scope, &card.row.id, card.row.split_from.as_ref()));
            let why = || {
                card.quoted_why().map_or(format!("it is {}", card.state.name()), |why| {
                    format!("{}: {why}", card.state.name())
                })
            };
            let reason = match card.state {
                _ if !scope.is_empty() && !was_named || self.memory.set_down.contains(id) => None,
                _ if self.summary.unmerged.iter().any(|(other, _)| other == id) => None,
                State::Todo if was_named || id.kind() != CardKind::Idea => board.obstacle(card),
                State::Waiting => {
                    board.obstacle(card).or_else(|| (was_named || card.is_parked).then(why))
                }
                State::Drift | State::Active => Some(why()),
                State::Done if card.row.split_from.is_some() => None,
                _ => was_named.then(why),
            };
            Some((id.clone(), reason?))
        });
        self.summary.held = held.take(1000).collect();
        Ok(())
    }
}

/// The cards that could move. An open cycle can whatever its card's state is, because its driver
/// finds out what is left to do.
fn list_candidates<'b>(board: &'b Board) -> Vec<Candidate<'b>> {
    let last_cycle = |card: &Card| match card.tally.and_then(Tally::open_cycle) {
        None => LastCycle::Closed,
        Some(cycle) if cycle.is_hosted() => LastCycle::Hosted,
        Some(cycle) if cycle.awaits == Some(Awaited::Answer) => LastCycle::Interrupted,
        Some(cycle) if cycle.outcome == Outcome::Waiting => LastCycle::Waiting,
        Some(_) => LastCycle::Interrupted,
    };
    let is_held = |card: &Card| {
        let awaits = card.tally.and_then(Tally::open_cycle).and_then(|cycle| cycle.awaits);
        match card.state {
            State::Todo | State::Waiting => board.obstacle(card).is_some(),
            State::Blocked => awaits == Some(Awaited::Answer),
            _ => false,
        }
    };
    let is_open = |card: &Card| last_cycle(card) != LastCycle::Closed;
    let open = board.cards().iter().filter(|card| is_open(card) && !is_held(card));
    let undos = board.cards().iter().filter(|card| card.undoes.is_some());
    let cards = open.chain(undos.chain(board.ready()).filter(|card| !is_open(card)));
    cards
        .map(|card| Candidate {
            card: &card.row.id,
            split_from: card.row.split_from.as_ref(),
            cycle: last_cycle(card),
        })
        .collect()
}

fn tell(scheduler: &Sender<Message>, message: Message) {
    // With nobody listening, the scheduler has already failed and says why.
    drop(scheduler.send(message));
}
