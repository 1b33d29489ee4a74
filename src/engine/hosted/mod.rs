//! A cycle whose roles the owner's own agent plays, one command at a time.
//!
//! It is an ordinary cycle that waits for its host from its first event, so the loop leaves it
//! alone, and can land it afterwards like any other. None of this needs the loop's lock.

mod session;

pub use session::ManualSession;

use std::sync::Arc;

use anyhow::{Context, Result};

use super::base_branch::BaseBranch;
use super::cycle::{Cycle, Rules, Step};
use super::runtime::{Options, Runtime};
use super::{Engine, briefing, cycles};
use crate::backlog::{self, Backlog};
use crate::board::{Board, Facts, State};
use crate::config::agents::Roster;
use crate::config::policy::Require;
use crate::config::prices::Prices;
use crate::error::refuse;
use crate::evidence::capture;
use crate::lang::{Message, msg};

use crate::forge::Forge;
use crate::git::Repo;
use crate::ids::{CardId, CycleId, Role};
use crate::ledger::event::{Awaited, End, Event, reason_for};
use crate::ledger::{About, Ledger, Tally};
use crate::model::{Brief, Cause, Failure};
use crate::process::Stop;
use crate::role::design;
use crate::role::envelope::Envelope;
use crate::slot::Slots;
use crate::workspace::Workspace;

/// The agent's name in the records.
pub const HOST: &str = "host";

#[derive(Clone, Debug, PartialEq)]
pub enum Phase {
    /// This role is next.
    With(Role),
    /// The gate and the review have passed one tree.
    Ready,
    /// The loop has it.
    HandedOver,
    Merged,
    /// It ended without a merge, for this reason.
    Ended(Message),
}

/// Where a hosted cycle stands, by the ledger alone.
pub struct HostedCycle {
    pub cycle: Cycle,
    pub phase: Phase,
}

impl HostedCycle {
    /// `design` says whether a designer goes first.
    pub fn load(
        workspace: &Workspace,
        ledger: &Ledger,
        id: &CycleId,
        design: bool,
    ) -> Result<Self> {
        let (cycle, entries) = cycles::load_cycle(ledger, id)?;
        let awaited = entries.iter().rev().find_map(|entry| match entry.event {
            Event::Waiting { on, .. } => Some(on),
            _ => None,
        });
        let phase = match next_step(workspace, &cycle, design) {
            Step::Ended(End::Merged { .. }) => Phase::Merged,
            Step::Ended(End::Dropped { reason }) => Phase::Ended(reason),
            Step::Ended(End::Failed(failure)) => Phase::Ended(failure.reason),
            _ if awaited != Some(Awaited::Host) => Phase::HandedOver,
            Step::Fail { failure, .. } => Phase::Ended(failure.reason),
            Step::Design => Phase::With(Role::Design),
            Step::Build | Step::Gate(_) | Step::Split => Phase::With(Role::Execute),
            Step::Review(_) => Phase::With(Role::Evaluate),
            Step::Land(_) => Phase::Ready,
            Step::Collect(_) | Step::Save(_) | Step::Confirm(_) | Step::AskOwner(_) => {
                Phase::HandedOver
            }
        };
        Ok(Self { cycle, phase })
    }

    /// The prompt that the loop would give its own agent now.
    pub fn prompt(&self, workspace: &Workspace, role: Role) -> Result<String> {
        let Cycle { brief, base, work, .. } = &self.cycle;
        let prompt = match role {
            Role::Design | Role::Supervise => {
                let task = design::DesignTask::Approach { brief, last_failure: None };
                design::prompt(workspace, &task, &Backlog::load(workspace.root())?, base, None)?
            }
            Role::Execute => briefing::builder(workspace, &self.cycle, None, None)?,
            Role::Evaluate => {
                let tree = &work.as_ref().context("a review needs a gate")?.tree;
                let (changes, diff) =
                    (workspace.repo.changes(base, tree)?, workspace.repo.diff(base, tree)?);
                briefing::reviewer(workspace, &self.cycle, &changes, &diff)?
            }
        };
        Ok(prompt.text)
    }
}

/// A green gate stands here. If the policy has changed since, the loop gates the work again.
fn next_step(workspace: &Workspace, cycle: &Cycle, design: bool) -> Step {
    let tested = cycle.gate.as_ref().and_then(|gate| gate.test.as_ref());
    let step = cycle.next(&Rules {
        revisions: workspace.policy.limits.revisions,
        test: tested.map(|run| run.command.clone()).unwrap_or_default(),
        require: Require::Passes,
        review: true,
        design,
    });
    // A host can ask the owner itself, so its question ends the cycle.
    let Step::AskOwner(question) = step else { return step };
    let failure = Failure { cause: Cause::Card, reason: reason_for(&question) };
    Step::Fail { failure, block: true }
}

impl Engine {
    /// An engine that starts no agent and lands nothing, and so may work beside a running loop.
    pub fn attend(workspace: Arc<Workspace>, stop: Stop) -> Result<Self> {
        Repo::check_version()?;
        let forge = Forge::connect(&workspace)?;
        let slots = Slots::open_masking(&workspace, forge.secret())?;
        let test = workspace.policy.require_test()?;
        let ledger = workspace.open_ledger()?;
        let agents =
            (Roster::load(workspace.root(), &workspace.home)?, Prices::load(&workspace.home)?);
        let runtime = Runtime::new(Arc::clone(&workspace), Options::default(), ledger, slots, stop);
        Self::assemble(runtime, BaseBranch::new(Arc::clone(&workspace), forge), agents, test)
    }

    /// Prepares the card's slot and starts its cycle, unless a host has it already.
    pub fn host(&self, typed: &str) -> Result<(CardId, CycleId)> {
        let base = self.base.read()?;
        let (brief, attempt) = match self.find_work(typed)? {
            Ok(work) => work,
            Err(hosted) => return Ok(hosted),
        };
        let (card, id) = (brief.id.clone(), self.runtime.ledger.new_cycle_id()?);
        self.runtime.slots.with_hosts(&card, &base, |slot| {
            slot.renew(&base)?;
            session::prepare_slot(&self.runtime, slot, &id, &card, &base, &base)?;
            let _picking = self.runtime.lock_picking()?;
            // The loop may have taken the card while `setup` ran.
            if let Err(hosted) = self.find_work(typed)? {
                return Ok(hosted);
            }
            let started = Event::Started {
                attempt,
                base: base.clone(),
                brief: Box::new(brief),
                continues: None,
                branch: self.runtime.workspace.repo.find_branch()?,
            };
            let reason = msg!("your own agent has it; see `roll delta status --story {card}`");
            let waiting = Event::Waiting { reason, on: Awaited::Host };
            self.runtime.ledger.append_all(About::Cycle(&card, &id), [started, waiting])?;
            Ok((card.clone(), id.clone()))
        })
    }

    /// The card's brief and the number of its next attempt, or the cycle that a host has open.
    fn find_work(&self, typed: &str) -> Result<Result<(Brief, u32), (CardId, CycleId)>> {
        let workspace = &self.runtime.workspace;
        let (backlog, facts) =
            (Backlog::load(workspace.root())?, Facts::load(workspace, &self.runtime.ledger)?);
        let board = Board::new(&backlog, &self.base.history(), &facts);
        let card = board.find(typed)?;
        let id = &card.row.id;
        let cannot = |why: Message, hint: Message| refuse(msg!("{id} cannot start: {why}"), hint);
        match card.tally.and_then(Tally::open_cycle) {
            Some(open) if open.is_hosted() => return Ok(Err((id.clone(), open.id.clone()))),
            Some(_) => {
                let hint = msg!(
                    "finish it with `roll loop go --cards {id}`, or drop it with `roll loop cancel {id}`"
                );
                return Err(cannot(msg!("the loop has a cycle open for it"), hint));
            }
            None => {}
        }
        let brief = backlog::load_brief(workspace.root(), card.row)?;
        Envelope::of_card(workspace, &brief)?;
        let state =
            (card.state != State::Todo).then(|| msg!("it is {state}", state = card.state.name()));
        match state
            .or_else(|| board.obstacle(card))
            .or_else(|| capture::obstacle(workspace, &brief))
        {
            Some(why) => Err(cannot(why, msg!("see `roll backlog show {id}`"))),
            None => Ok(Ok((brief, card.attempts + 1))),
        }
    }
}

/// Whether the run names only cards that a host has built, which can land with no agent installed.
pub(super) fn only_lands(ledger: &Ledger, options: &Options) -> Result<bool> {
    for typed in &options.cards {
        let Ok(card) = CardId::from_typed(typed) else { return Ok(false) };
        if ledger.open_cycle_of(&card)?.is_none_or(|cycle| cycle.builder.as_deref() != Some(HOST)) {
            return Ok(false);
        }
    }
    Ok(!options.cards.is_empty())
}
