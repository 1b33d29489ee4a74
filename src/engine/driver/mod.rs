//! Takes one card through its cycle: asks the state machine for a step, and has it performed.

mod question;
mod roles;
mod split;

pub(super) use roles::Roles;

use anyhow::Result;

use super::cycle::Step;
use super::landing::{self, ClaimUpdate, Claimed, Lander, Lease};
use super::open_cycle::{DriverOutcome, OpenCycle, is_fatal};
use super::permits::HeldJob;
use super::{Engine, cycles, undo};
use crate::backlog::Row;
use crate::backlog::exchange::{self, Remark};
use crate::error::{Refusal, describe};
use crate::ids::CycleId;
use crate::lang::{Message, msg};
use crate::ledger::event::{Awaited, End, Event, Work};
use crate::ledger::{About, CycleRow, Entry, Ledger, Outcome, Spend};
use crate::model::{Brief, Cause};
use crate::process::{Stop, Stopped};
use crate::slot::Purpose;

/// A card that the scheduler has picked.
pub(super) struct Picked {
    pub row: Row,
    pub brief: Brief,
    /// How many attempts it has used.
    pub attempts: u32,
    pub last: Option<CycleRow>,
}

impl Picked {
    fn open_cycle(&self) -> Option<&CycleId> {
        self.last.as_ref().filter(|cycle| cycle.ended.is_none()).map(|cycle| &cycle.id)
    }

    /// Why its last attempt failed, if that was the card's own fault.
    fn own_failure(&self) -> Option<Message> {
        let last = self.last.as_ref().filter(|cycle| cycle.outcome == Outcome::Failed)?;
        last.reason.clone().filter(|_| last.cause == Some(Cause::Card))
    }

    /// The failed cycle whose progress the next one keeps: it failed through no fault of the card,
    /// or the owner has said since what to do with its work.
    fn continues(&self, ledger: &Ledger) -> Result<Option<CycleId>> {
        let Some(last) = self.last.as_ref().filter(|cycle| cycle.outcome == Outcome::Failed) else {
            return Ok(None);
        };
        let earlier = cycles::load_cycle(ledger, &last.id)?.0.brief;
        let is_sent_back =
            exchange::added(&earlier.spec, &self.brief.spec).iter().any(Remark::is_owners);
        let goes_on = last.cause != Some(Cause::Card) || is_sent_back;
        Ok((goes_on && earlier.undoes == self.brief.undoes).then(|| last.id.clone()))
    }
}

struct Driver<'e> {
    engine: &'e Engine,
    open: OpenCycle<'e>,
    row: &'e Row,
    roles: Roles<'e>,
    lander: Lander<'e>,
    job: HeldJob,
}

/// An error here is one that the loop cannot get past.
pub(super) fn drive(
    engine: &Engine,
    picked: &Picked,
    job: HeldJob,
    stop: &Stop,
) -> Result<DriverOutcome> {
    let (runtime, card) = (&*engine.runtime, &picked.brief.id);
    let is_new = picked.open_cycle().is_none();
    let tried = match is_new {
        true => landing::try_message(runtime, &engine.base, &engine.gates, &picked.brief, stop),
        false => Ok(()),
    };
    if let Some(error) = tried.as_ref().err().filter(|error| error.is::<Refusal>()) {
        let reason = runtime.mask_message(&describe(error));
        runtime.note(About::Card(card), msg!("cannot start: {reason}"))?;
        return Ok(DriverOutcome::Dropped(reason));
    }
    // A card that is to be undone is delivered already, which is no reason to leave it.
    let attempts = (is_new && picked.brief.undoes.is_none()).then_some(picked.attempts);
    let lease = match tried.and_then(|()| Lease::take(runtime, &engine.base, card, attempts)) {
        Ok(Claimed::Ours(lease)) => lease,
        Ok(Claimed::NotTaken { again }) => return Ok(DriverOutcome::NotTaken { again }),
        Err(error) if is_fatal(&error) => return Err(error),
        Err(error) if error.is::<Stopped>() => return Ok(DriverOutcome::NotTaken { again: false }),
        Err(error) => {
            return Ok(DriverOutcome::FalseStart(runtime.mask_message(&describe(&error))));
        }
    };

    let picking = runtime.lock_picking()?;
    if runtime.ledger.cycles_of(card)?.last().is_some_and(CycleRow::is_hosted) {
        drop(picking);
        lease.map(|lease| lease.release(Some(ClaimUpdate::default()))).transpose()?;
        return Ok(DriverOutcome::NotTaken { again: true });
    }
    let open = begin(engine, picked, stop)?;
    drop(picking);

    let roster = engine.agents.roster();
    let mut driver = Driver {
        roles: Roles::new(&engine.agents, picked.own_failure()),
        lander: Lander::new(
            &engine.base,
            &engine.gates,
            &engine.queue,
            roster,
            &picked.row,
            lease.as_deref(),
        ),
        row: &picked.row,
        engine,
        open,
        job,
    };
    match &lease {
        Some(lease) => driver.run_under(lease),
        None => driver.run(),
    }
}

/// Takes up the card's open cycle, or starts one.
fn begin<'e>(engine: &'e Engine, picked: &Picked, stop: &'e Stop) -> Result<OpenCycle<'e>> {
    let runtime = &*engine.runtime;
    if let Some(id) = picked.open_cycle() {
        let mut open = OpenCycle::load(runtime, id.clone(), stop)?;
        if !matches!(open.entries().last(), Some(Entry { event: Event::Adopted { .. }, .. })) {
            open.record(Event::Resumed)?;
        }
        return Ok(open);
    }
    let id = runtime.ledger.new_cycle_id()?;
    let (repo, card) = (&runtime.workspace.repo, &picked.brief.id);
    let continues = picked.continues(&runtime.ledger)?;
    let undoes = picked.brief.undoes.as_ref().filter(|_| continues.is_none());
    let started = Event::Started {
        attempt: picked.attempts + 1,
        base: undoes.cloned().map_or_else(|| engine.base.read(), Ok)?,
        brief: Box::new(picked.brief.clone()),
        continues,
        branch: repo.find_branch()?,
    };
    let about = About::Cycle(card, &id);
    if let Some(commit) = undoes {
        let work = undo::reverse(repo, card, commit)?;
        runtime.ledger.append_all(about, [started, Event::Reverted { work }])?;
    } else {
        runtime.ledger.append(about, started)?;
    }
    OpenCycle::load(runtime, id, stop)
}

impl Driver<'_> {
    /// Runs the cycle while it keeps the card's claim on the remote, and then lets go of that.
    fn run_under(&mut self, lease: &Lease) -> Result<DriverOutcome> {
        let taken_over = self.lander.take_over(&mut self.open);
        self.open.absorb(taken_over)?;
        let (paid_before, stop, done) =
            (self.open.cycle.calls.len(), self.open.stop, Stop::default());
        let report = std::thread::scope(|scope| {
            let heartbeat = scope.spawn(|| lease.keep(&done, stop));
            let report = self.run();
            done.raise();
            crate::threads::joined(heartbeat.join()).and(report)
        })?;

        let cycle = &self.open.cycle;
        let used_attempt =
            matches!(&report, DriverOutcome::Failed(failure) if failure.cause == Cause::Card);
        let update = ClaimUpdate {
            waiting: matches!(report, DriverOutcome::Waiting { on, .. } if on != Awaited::Limit),
            attempts: used_attempt.then_some(cycle.attempt),
            spend: Spend::of(&cycle.calls[paid_before..]),
            commit: cycle.landing.as_ref().map(|landing| landing.commit.clone()),
        };
        if used_attempt || matches!(report, DriverOutcome::Dropped(_) | DriverOutcome::Split) {
            lease.hand_over(None);
        }
        let released =
            lease.release(Some(update).filter(|_| !matches!(report, DriverOutcome::Merged)));
        self.open.or_note("release the claim", released)?;
        Ok(report)
    }

    fn run(&mut self) -> Result<DriverOutcome> {
        if self.open.entries().len() > 1 && self.open.cycle.loose_end().is_none() {
            let caught_up = self.lander.catch_up(&mut self.open);
            self.open.absorb(caught_up)?;
        }
        let report = loop {
            if let Some(report) = self.open.take_report() {
                break report;
            }
            match self.open.cycle.next(&self.engine.rules) {
                Step::Ended(End::Merged { .. }) => break DriverOutcome::Merged,
                Step::Ended(End::Failed(failure)) => break DriverOutcome::Failed(failure),
                Step::Ended(End::Dropped { reason }) => break DriverOutcome::Dropped(reason),
                step => self.perform(step)?,
            }
        };
        self.lander.leave_queue();
        Ok(report)
    }

    fn perform(&mut self, step: Step) -> Result<()> {
        // Only the way to the base may hold up the merge queue.
        if !matches!(step, Step::Gate(_) | Step::Land(_) | Step::Confirm(_)) {
            self.lander.leave_queue();
        }
        let (open, roles) = (&mut self.open, &mut self.roles);
        let result = match step {
            Step::Collect(ask) => roles.collect(open, &ask),
            Step::Save(slot) => Roles::save_from(open, &slot),
            Step::AskOwner(asked) => question::ask_owner(open, &self.lander, self.row, &asked),
            // Neither of these may turn into a failure: one is a failure, and the other a merge.
            Step::Fail { failure, block } => return open.fail(failure, block),
            Step::Confirm(commit) => return self.lander.confirm(open, &commit),
            Step::Ended(_) => Ok(()),
            _ if open.stop.is_raised() => Err(Stopped.into()),
            _ if let Err(full) = open.runtime.check_disk() => Err(full),
            // Nobody is paid, and nothing lands, without what the owner has said meanwhile.
            Step::Build | Step::Review(_) | Step::Land(_) if self.lander.hear_owner(open)? => {
                Ok(())
            }
            Step::Design => roles.design(open, &mut self.job),
            Step::Build => roles.build(open, &mut self.job),
            Step::Split => split::split(open, &self.engine.base, roles, &mut self.job),
            Step::Gate(work) if self.lander.has_turn() => self.lander.gate_in_turn(open, &work),
            Step::Gate(work) => self.gate(&work),
            Step::Review(work) => self.review(&work),
            Step::Land(work) => self.lander.land(open, &work, &mut self.job),
        };
        self.open.absorb(result)
    }

    fn gate(&mut self, work: &Work) -> Result<()> {
        let (gates, open) = (&self.engine.gates, &mut self.open);
        let _permit = gates.wait_for_permit(open, open.stop)?;
        // A gate on a base that has already moved would only have to be run again.
        let tip = self.engine.base.read()?;
        if tip != open.cycle.base {
            return open.rebase(tip);
        }
        let (runtime, run) = (open.runtime, || gates.run(open, &tip, work, &open.logs()));
        // With more jobs, that would only make more slots than the reviews need.
        let gated = match self.engine.rules.review && runtime.most_jobs() == 1 {
            true => runtime.slots.warming(Purpose::Read, (&work.tree, &tip), run),
            false => run(),
        };
        gated?.record(open)
    }

    /// No reviewer is paid for a pull request that a person has merged or closed meanwhile.
    fn review(&mut self, work: &Work) -> Result<()> {
        match self.lander.fetch_pull_ending(&self.open)? {
            Some(ending) => self.open.record(ending),
            None => self.roles.review(&mut self.open, work, &mut self.job),
        }
    }
}
