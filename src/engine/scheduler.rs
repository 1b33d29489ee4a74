//! Decides which cards get a driver, and when the run is over.

use std::collections::{HashMap, HashSet};
use std::sync::mpsc::{self, Sender};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde_json::json;

use super::driver::{self, Report, Task};
use super::{Engine, Options, garbage, upkeep};
use crate::backlog::{self, Backlog, Status};
use crate::board::{Board, Card, Facts, State};
use crate::error::describe;
use crate::evidence::capture;
use crate::ids::{CardId, CardKind};
use crate::ledger::event::{Awaited, Event, Summary};
use crate::ledger::{About, CycleRow, Outcome, Tally};
use crate::model::Cause;
use crate::process::Stop;
use crate::role::envelope::Envelope;
use crate::text;

/// How often it looks for requests in the ledger, and for new cards in the backlog.
const TICK: Duration = Duration::from_millis(100);
const RESURVEY: Duration = Duration::from_secs(2);

pub(super) enum Message {
    /// A card has given up its job to wait.
    JobFreed,
    Finished(CardId, Result<Report>),
}

struct Scheduler<'e> {
    engine: &'e Engine,
    scope: &'e [CardId],
    clock: Instant,
    in_hand: HashMap<CardId, Stop>,
    cancelled: HashSet<CardId>,
    /// Cards that this run does not take again, unless the owner approves one.
    set_down: HashSet<CardId>,
    /// How often each card has failed in this run through no fault of its own. It goes to the back.
    env_failures: HashMap<CardId, u32>,
    /// Tries in a row that failed before a cycle could begin.
    false_starts: usize,
    cycles: u32,
    summary: &'e mut Summary,
}

/// Runs the loop until no card can move.
pub fn run(engine: &Engine) -> Result<Summary> {
    engine.session(|summary| engine.work_on(&engine.scope, summary))
}

impl Engine {
    /// Ties up after a killed run, does `work`, and records the start and the end around it.
    pub fn session(&self, work: impl FnOnce(&mut Summary) -> Result<()>) -> Result<Summary> {
        let _awake = crate::process::Awake::keep();
        let (pid, jobs, bounds) = (std::process::id(), self.most_jobs(), self.describe_bounds()?);
        let started = Event::RunStarted { pid, jobs, bounds };
        *self.seen.lock() = self.ledger.append(About::Loop, started)?.seq;
        let mut summary = Summary::default();
        let result = driver::recover(self)
            .and_then(|()| self.check_breaker())
            .and_then(|()| self.check_tampering())
            .and_then(|_| work(&mut summary))
            .and_then(|()| self.test_cold_if_due(&mut summary))
            .and_then(|()| {
                let swept = garbage::sweep(&self.workspace, &self.ledger).map(drop);
                self.or_note(About::Loop, "remove old logs", swept)
            });
        if let Err(error) = &result {
            (summary.has_fault, summary.cut_short) = (true, Some(describe(error)));
        }
        let details = json!({ "merged": summary.merged, "unmerged": summary.unmerged.iter().map(|(card, _)| card).collect::<Vec<_>>(), "reason": summary.cut_short });
        let told = self.notify("finished", None, details);
        let ended = self.ledger.append(About::Loop, Event::RunEnded(summary.clone()));
        result.and(told).and(ended).map(|_| summary)
    }

    /// Drives the cards of `scope`, or all with an empty one, until none can move.
    pub fn work_on(&self, scope: &[CardId], summary: &mut Summary) -> Result<()> {
        let mut scheduler = Scheduler {
            engine: self,
            scope,
            clock: Instant::now(),
            in_hand: HashMap::new(),
            cancelled: HashSet::new(),
            set_down: HashSet::new(),
            env_failures: HashMap::new(),
            false_starts: 0,
            cycles: 0,
            summary,
        };
        thread::scope(|scope| scheduler.work(scope).inspect_err(|_| self.stop.raise()))
    }

    fn describe_bounds(&self) -> Result<Vec<String>> {
        let mut bounds = self.budget.describe(&self.ledger)?;
        if bounds.is_empty() {
            bounds.push("no budget (`limits.budget_usd`)".to_owned());
        }
        let Options { max_cycles, duration, .. } = self.options;
        bounds.extend(max_cycles.map(|most| text::count(most as usize, "cycle")));
        bounds.extend(duration.map(text::duration));
        let attempts = self.workspace.policy.limits.attempts as usize;
        bounds.push(format!("{} for each card", text::count(attempts, "attempt")));
        Ok(bounds)
    }

    pub fn most_jobs(&self) -> u32 {
        self.options.jobs.unwrap_or(self.workspace.policy.jobs)
    }

    fn is_approved(&self, card: &CardId) -> Result<bool> {
        let Some(last) = self.ledger.cycles_of(card)?.pop() else { return Ok(false) };
        Ok(upkeep::load_cycle(&self.ledger, &last.id)?.0.approved)
    }
}

impl<'e> Scheduler<'e> {
    fn work<'s>(&mut self, scope: &'s Scope<'s, '_>) -> Result<()>
    where
        'e: 's,
    {
        let engine = self.engine;
        let (sender, messages) = mpsc::channel();
        let (mut surveyed, mut published) = (None::<Instant>, Instant::now());
        loop {
            if self.take_requests()? || surveyed.is_none_or(|at| at.elapsed() > RESURVEY) {
                self.start_what_can_start(scope, &sender)?;
                if self.in_hand.is_empty() && engine.forge.remote.is_some() && self.cycles > 0 {
                    // Another clone may have merged what the remaining cards depend on.
                    engine.or_note(
                        About::Loop,
                        "fetch the base",
                        engine.forge.fetch_base().map(drop),
                    )?;
                    self.start_what_can_start(scope, &sender)?;
                }
                surveyed = Some(Instant::now());
            }
            if self.in_hand.is_empty() {
                return Ok(());
            }
            if let Ok(message) = messages.recv_timeout(TICK) {
                surveyed = None;
                if let Message::Finished(card, report) = message {
                    self.finish(&card, report?)?;
                }
            }
            if published.elapsed() > TICK {
                engine.live.publish()?;
                published = Instant::now();
            }
        }
    }

    /// Acts on what other commands have asked for. Returns whether a card may have become ready.
    fn take_requests(&mut self) -> Result<bool> {
        let requests = self.engine.ledger.requests_after(*self.engine.seen.lock())?;
        for entry in &requests {
            *self.engine.seen.lock() = entry.seq;
            match (&entry.event, &entry.card) {
                (Event::Approved { .. } | Event::Pardoned, Some(card)) => {
                    _ = self.set_down.remove(card)
                }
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
        let Engine { workspace, ledger, .. } = self.engine;
        self.set_down.insert(card.clone());
        ledger.open_cycle_of(card)?.map_or(Ok(()), |cycle| {
            upkeep::drop_cycle(workspace, ledger, &cycle.id, "cancelled by the owner")
        })
    }

    fn finish(&mut self, card: &CardId, report: Report) -> Result<()> {
        let engine = self.engine;
        self.in_hand.remove(card);
        engine.live.hide(card);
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
                *self.env_failures.entry(card.clone()).or_default() += 1;
                if self.false_starts >= engine.workspace.policy.limits.pause_after as usize {
                    engine.pause(format!("no card can start: {reason}"))?;
                }
                (Some(reason), true)
            }
            Report::Failed(failure) => {
                *self.env_failures.entry(card.clone()).or_default() +=
                    u32::from(failure.cause != Cause::Card);
                engine.check_breaker()?;
                (Some(failure.reason), true)
            }
            Report::Waiting { reason, on } => {
                if on == Awaited::Limit {
                    self.summary.cut_short = Some(reason.clone());
                }
                // The owner may have been quicker than this message.
                let approved = on == Awaited::Approval && engine.is_approved(card)?;
                (Some(format!("waiting: {reason}")), approved)
            }
            Report::Interrupted if self.cancelled.contains(card) => {
                self.cancel(card)?;
                (Some("cancelled; its work is kept".to_owned()), false)
            }
            Report::Interrupted => (Some("interrupted; its work is kept".to_owned()), false),
            // Someone else's merge leaves nothing undone.
            Report::Dropped(_) if engine.find_delivery(card)?.is_some() => (None, false),
            Report::Dropped(reason) => (Some(reason), false),
        };
        if !again || self.cancelled.contains(card) {
            self.set_down.insert(card.clone());
        }
        reason.into_iter().for_each(|reason| self.did_not_merge(card, reason));
        Ok(())
    }

    fn did_not_merge(&mut self, card: &CardId, reason: String) {
        self.summary.unmerged.retain(|(other, _)| other != card);
        self.summary.unmerged.push((card.clone(), reason));
    }

    /// Reconciles the backlog with git, and starts cards while jobs are free.
    fn start_what_can_start<'s>(
        &mut self,
        scope: &'s Scope<'s, '_>,
        sender: &Sender<Message>,
    ) -> Result<()>
    where
        'e: 's,
    {
        let engine = self.engine;
        let backlog = match Backlog::load(engine.workspace.root()) {
            // The owner's editor may be saving it, which is no reason to end the cards in hand.
            Err(_) if !self.in_hand.is_empty() => return Ok(()),
            loaded => loaded?,
        };
        let facts = Facts::load(&engine.workspace, &engine.ledger)?;
        engine.read_base()?;
        let board = Board::new(&backlog, &engine.history.lock(), &facts);
        self.reconcile(&board)?;

        let is_free = |card: &&Card| {
            let id = &card.row.id;
            !self.in_hand.contains_key(id)
                && !self.set_down.contains(id)
                && (self.scope.is_empty() || self.is_named(card))
                && !card.tally.and_then(Tally::open_cycle).is_some_and(CycleRow::is_hosted)
        };
        // An open cycle comes first, whatever its card's state: its driver finds out what is left to do.
        let is_open = |card: &&Card| card.tally.and_then(Tally::open_cycle).is_some();
        let open = board.cards().iter().filter(is_open).filter(|card| {
            !matches!(card.state, State::Todo | State::Waiting) || board.obstacle(card).is_none()
        });
        let mut cards: Vec<&Card> =
            open.chain(board.ready().filter(|card| !is_open(card))).filter(is_free).collect();
        cards.sort_by_key(|card| self.env_failures.get(&card.row.id).copied().unwrap_or(0));

        for card in cards {
            let id = &card.row.id;
            let waited = card
                .tally
                .and_then(Tally::open_cycle)
                .is_some_and(|cycle| cycle.outcome == Outcome::Waiting);
            if self.halt()?.is_some() || engine.jobs.try_take().is_none() {
                break;
            }
            let Some(task) = self.prepare(card)? else { continue };
            if let Some(reason) = self.limit()?.filter(|_| !waited) {
                self.summary.cut_short = Some(reason);
                break;
            }
            let Some(job) = engine.jobs.try_take() else { break };
            self.cycles += u32::from(!waited);
            let (stop, sender, id) = (engine.stop.inner(), sender.clone(), id.clone());
            self.in_hand.insert(id.clone(), stop.clone());
            scope.spawn(move || {
                let drive = std::panic::AssertUnwindSafe(|| {
                    driver::drive(engine, task, job, &stop, &sender)
                });
                let report = std::panic::catch_unwind(drive)
                    .unwrap_or_else(|_| Err(anyhow!("Roll failed while it worked on {id}")));
                // With nobody listening, the scheduler has already failed and says why.
                sender.send(Message::Finished(id, report)).is_ok()
            });
        }
        if self.in_hand.is_empty() {
            self.account_for_the_rest(&board)?;
        }
        Ok(())
    }

    /// Whether `--cards` names the card, or the card that it is a part of.
    fn is_named(&self, card: &Card) -> bool {
        std::iter::once(&card.row.id).chain(&card.row.split_from).any(|id| self.scope.contains(id))
    }

    /// Why nothing more may start, not even a card that was waiting.
    fn halt(&mut self) -> Result<Option<String>> {
        if self.engine.stop.is_raised() {
            self.summary.cut_short = Some("it was stopped".to_owned());
        }
        let pause = self.engine.ledger.pause()?;
        Ok(pause.map(|pause| pause.reason).or(self.summary.cut_short.clone()))
    }

    /// Why no new cycle may start.
    fn limit(&self) -> Result<Option<String>> {
        let options = &self.engine.options;
        let counted = options
            .max_cycles
            .filter(|most| self.cycles >= *most)
            .map(|most| format!("it has run {}", text::count(most as usize, "cycle")));
        let timed = options
            .duration
            .filter(|span| self.clock.elapsed() >= *span)
            .map(|span| format!("its {} are up", text::duration(span)));
        Ok(self.engine.budget.why_spent(&self.engine.ledger)?.or(counted).or(timed))
    }

    /// `None` for a card outside `--epic`, or one that could not get through.
    fn prepare(&mut self, card: &Card) -> Result<Option<Task>> {
        let (engine, id) = (self.engine, &card.row.id);
        let last = card.tally.and_then(|tally| tally.last.clone());
        let obstacle = match backlog::load_brief(engine.workspace.root(), card.row) {
            Ok(brief)
                if engine
                    .options
                    .epic
                    .as_ref()
                    .is_some_and(|epic| !brief.epic.eq_ignore_ascii_case(epic)) =>
            {
                None
            }
            Ok(brief) if let Err(error) = Envelope::of_card(&engine.workspace, &brief) => {
                Some(describe(&error))
            }
            Ok(brief) => match capture::obstacle(&engine.workspace, &brief) {
                None => return Ok(Some(Task { brief, attempts: card.attempts, last })),
                obstacle => obstacle,
            },
            Err(error) => Some(describe(&error)),
        };
        self.set_down.insert(id.clone());
        if let Some(reason) = obstacle {
            engine.note(About::Card(id), format!("cannot start: {reason}"))?;
            self.did_not_merge(id, reason);
        }
        Ok(None)
    }

    /// Brings the rows into line with git and the ledger, as after a kill or another clone's merge.
    fn reconcile(&mut self, board: &Board) -> Result<()> {
        let engine = self.engine;
        let idle = || board.cards().iter().filter(|card| !self.in_hand.contains_key(&card.row.id));
        let is_unmarked = |card: &&Card| {
            card.state == State::Done && !matches!(card.row.status, Status::Done | Status::Legacy)
        };
        let unmarked: HashSet<&CardId> =
            idle().filter(is_unmarked).map(|card| &card.row.id).collect();
        if engine.workspace.policy.write_status && !unmarked.is_empty() {
            backlog::set_status(engine.workspace.root(), |row| {
                unmarked.contains(&row.id).then_some(Status::Done)
            })?;
        }
        let is_unrecorded = |card: &Card| {
            matches!(card.row.status, Status::Blocked(_))
                && card.attempts >= engine.workspace.policy.limits.attempts
        };
        for card in idle().filter(|card| card.is_spent || is_unrecorded(card)) {
            engine.block(&card.row.id, card.why.as_deref().unwrap_or_default(), true)?;
            engine.check_losing_streak()?;
        }
        Ok(())
    }

    /// Says why the run ends, and why the Todo cards that are left could not be taken.
    fn account_for_the_rest(&mut self, board: &Board) -> Result<()> {
        self.halt()?;
        if let Some(pause) = self.engine.ledger.pause()? {
            self.summary.cut_short = Some(match pause.by_owner {
                true => pause.reason,
                false => format!("it is paused: {}", pause.reason),
            });
            self.summary.has_fault = !pause.by_owner;
        }
        let is_done_in_parts = |card: &Card| card.state == State::Done && card.delivery.is_none();
        self.summary.unmerged.retain(|(id, _)| !board.card(id).is_some_and(is_done_in_parts));
        let scope = self.scope;
        let held = board.cards().iter().filter_map(|card| {
            let (id, was_named) = (&card.row.id, self.is_named(card));
            let why = || {
                card.why.clone().map_or(format!("it is {}", card.state.name()), |why| {
                    format!("{}: {why}", card.state.name())
                })
            };
            let reason = match card.state {
                _ if !scope.is_empty() && !was_named || self.set_down.contains(id) => None,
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
