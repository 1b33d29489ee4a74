//! Gives jobs to the cards that can start, and accounts for those that cannot.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::Scope;

use anyhow::{Result, anyhow};

use super::pick::{self, LastCycle, MovableCard};
use super::{Scheduler, Signal, tell};
use crate::backlog::{self, Backlog, Status};
use crate::board::{Board, Card, Facts, State};
use crate::engine::driver::{self, Picked};
use crate::engine::permits::{HeldJob, Permit};
use crate::engine::{breaker, undo};
use crate::error::describe;
use crate::evidence::capture;
use crate::ids::{CardId, CardKind};
use crate::lang::{Message, msg};
use crate::ledger::event::Awaited;
use crate::ledger::{About, Outcome, Tally};
use crate::role::envelope::Envelope;

impl<'e> Scheduler<'e> {
    /// Reconciles the backlog with git, and starts cards while jobs are free.
    pub(super) fn start_cards<'s>(&mut self, threads: &'s Scope<'s, '_>) -> Result<()>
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
                runtime.note(About::Card(candidate.card), msg!("cannot start: {reason}"))?;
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
        let job = HeldJob::new(job, move || tell(&on_freed, Signal::JobFreed));
        self.in_hand.insert(id.clone(), stop.clone());
        threads.spawn(move || {
            let report =
                catch_unwind(AssertUnwindSafe(|| driver::drive(engine, &picked, job, &stop)))
                    .unwrap_or_else(|_| Err(anyhow!(msg!("Roll failed while it worked on {id}"))));
            tell(&sender, Signal::CardFinished(id, report));
        });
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
            runtime.note(About::Card(id), msg!("cannot start: {reason}"))?;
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
            breaker::block(runtime, &card.row.id, &card.why.clone().unwrap_or_default(), true)?;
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
                false => msg!("it is paused: {}", pause.reason),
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
                card.quoted_why().map_or(msg!("it is {}", card.state.name()), |why| {
                    msg!("{}: {why}", Message::from(card.state.name()))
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
fn list_candidates<'b>(board: &'b Board) -> Vec<MovableCard<'b>> {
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
        .map(|card| MovableCard {
            card: &card.row.id,
            split_from: card.row.split_from.as_ref(),
            cycle: last_cycle(card),
        })
        .collect()
}
