//! The steps of a cycle that pay an agent: designing, building and reviewing.

use std::collections::HashSet;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::Value;

use crate::agent::Agent;
use crate::backlog::{self, Backlog, SplitOptions};
use crate::config::agents::Roster;
use crate::engine::agents::{
    Agents, CallRequest, CallSubject, Called, Cast, Requester, Resumable, Vacancy, find_resumable,
};
use crate::engine::cycle::Step;
use crate::engine::live::{Doing, LiveJob, PREPARING};
use crate::engine::open_cycle::{OpenCycle, Outside};
use crate::engine::permits::HeldJob;
use crate::engine::{briefing, red_run};
use crate::git::NewFiles;
use crate::ids::{Oid, Role};
use crate::lang::{Message, msg};
use crate::ledger::event::{Answer, Ask, Awaited, Event, Feedback, Work};
use crate::model::{Cause, Failure, Independence, Review};
use crate::role::cast::Placement;
use crate::role::design::{self, DesignTask};
use crate::role::envelope::Envelope;
use crate::role::hand_back::{self, Judgement, Problem};
use crate::role::{CallResult, Prompt, cast, prompt};
use crate::slot::{Purpose, Slot};

/// Has agents play one cycle's roles.
pub struct Roles<'e> {
    agents: &'e Agents,
    /// Why the card's last attempt failed.
    last_failure: Option<Message>,
    /// Whether the last call stopped at a share of the budget, with more of it left.
    outgrew_share: bool,
    /// Since when the card has been waiting for a usage limit to end.
    waiting_since: Option<Instant>,
}

/// The agent that was cast for a role.
struct CastAgent {
    role: Role,
    agent: Box<Agent>,
    skipped: Vec<Message>,
}

impl<'e> Roles<'e> {
    pub fn new(agents: &'e Agents, last_failure: Option<Message>) -> Self {
        Self { agents, last_failure, outgrew_share: false, waiting_since: None }
    }

    pub(super) fn design(&mut self, open: &mut OpenCycle, job: &mut HeldJob) -> Result<()> {
        let (brief, last_failure) = (open.cycle.brief.clone(), self.last_failure.clone());
        let task = DesignTask::Approach { brief: &brief, last_failure: last_failure.as_deref() };
        self.ask_designer(open, &task, job)
    }

    pub(super) fn ask_designer(
        &mut self,
        open: &mut OpenCycle,
        task: &DesignTask,
        job: &mut HeldJob,
    ) -> Result<()> {
        let Some(chosen) = self.cast(open, Role::Design, job)? else { return Ok(()) };
        let (workspace, base) = (&open.runtime.workspace, open.cycle.base.clone());
        let backlog = Backlog::load(workspace.root())?;
        let prompt =
            design::prompt(workspace, task, &backlog, &base, open.cycle.reminder.as_ref())?;
        self.ask_reader(open, &chosen, &prompt, &base)
    }

    pub(super) fn build(&mut self, open: &mut OpenCycle, job: &mut HeldJob) -> Result<()> {
        let Some(mut chosen) = self.cast(open, Role::Execute, job)? else { return Ok(()) };
        let (runtime, base) = (open.runtime, open.cycle.base.clone());
        let start = open.cycle.work.as_ref().map_or(&base, |work| &work.commit).clone();
        let resumable = find_resumable(open.entries(), &chosen.agent);
        let last_slot = resumable.as_ref().map(|resumable| resumable.slot.clone());
        runtime.slots.with_preferred(last_slot.as_deref(), Purpose::Build, &base, |slot| {
            if let Some(Resumable { session, slot: its_own }) = resumable {
                *chosen.agent = chosen.agent.clone().resuming(session, slot.name() == its_own);
            }
            slot.check_out(&start, &start).context(Outside("cannot prepare a slot"))?;
            // On top of its own work, a broken `setup` is the builder's to repair.
            if let Some(run) = slot.set_up(&open.logs(), "setup.log")?.filter(|_| start == base) {
                let failure = red_run::broken(&runtime.workspace, slot, "`setup` fails", &run)?;
                return open.record(Event::Failing { failure, block: false });
            }
            let (red_base, last_failure) =
                (red_base_report(open, slot)?, self.last_failure.as_deref());
            let prompt = briefing::builder(
                &runtime.workspace,
                &open.cycle,
                red_base.as_ref(),
                last_failure,
            )?;
            slot.begin_work(&open.card, &base)?;
            let called = self.ask(open, &chosen, &prompt, slot);
            save(open, slot)?;
            self.after(open, called?)
        })
    }

    pub(super) fn review(
        &mut self,
        open: &mut OpenCycle,
        work: &Work,
        job: &mut HeldJob,
    ) -> Result<()> {
        let Some(chosen) = self.cast(open, Role::Evaluate, job)? else { return Ok(()) };
        let (workspace, repo, base) = (&open.runtime.workspace, open.repo(), &open.cycle.base);
        let changes = repo.changes(base, &work.tree)?;
        let prompt = briefing::reviewer(workspace, &open.cycle, &changes, &open.diff()?)?;
        // The card does not get to instruct its own reviewer, or to rewrite its program.
        let linked = prompt::linked_instructions(workspace.root());
        let words: Vec<_> =
            chosen.agent.words().iter().map(|it| it.to_string_lossy().into_owned()).collect();
        let scripts = repo.find_scripts(base, &words)?;
        let instructs = |path: &Path| {
            prompt::instructs_agents(path)
                || scripts.contains(path)
                || linked.iter().any(|target| path.starts_with(target))
        };
        let theirs = changes.into_iter().filter(|change| instructs(&change.path));
        let owners: Vec<_> = theirs.map(|change| (change.path, change.old)).collect();
        let view = match owners.is_empty() {
            true => work.tree.clone(),
            false => repo.edit_tree(Some(&work.tree), &owners)?,
        };
        self.ask_reader(open, &chosen, &prompt, &view)
    }

    /// Records the answer of a call that was under way when Roll was killed.
    pub fn collect(&self, open: &mut OpenCycle, ask: &Ask) -> Result<()> {
        let asked = open.entries().iter().rfind(|entry| matches!(entry.event, Event::Asking(_)));
        let started = asked.map_or_else(Timestamp::now, |entry| entry.at);
        let mut call =
            CardCall { open, roster: self.agents.roster(), ask: Some(ask.clone()), row: None };
        self.agents.recall(ask, started, None, &mut call).map(drop)
    }

    /// Saves what a builder left in the slot of this name, before Roll was killed.
    pub fn save_from(open: &mut OpenCycle, name: &str) -> Result<()> {
        let runtime = open.runtime;
        runtime.slots.with_named(name, |slot| {
            if slot.holds_work_of(&open.card) { save(open, slot) } else { Ok(()) }
        })?;
        if matches!(open.cycle.loose_end(), Some(Step::Save(_))) {
            let reason = msg!("the slot {name} was removed before its files could be saved");
            let failure = Failure { cause: Cause::Env, reason };
            open.record(Event::Failing { failure, block: false })?;
        }
        Ok(())
    }

    /// Waits for a job and casts the role. `None` means that the card was left waiting for a usage
    /// limit to end.
    fn cast(
        &mut self,
        open: &mut OpenCycle,
        role: Role,
        job: &mut HeldJob,
    ) -> Result<Option<CastAgent>> {
        job.retake(open.stop, || open.show(Doing::Wait, None, "for a free job"))?;
        let (roster, named) = (self.agents.roster(), open.cycle.brief.agent.as_deref());
        let builder = find_builder(open, roster);
        let placement = &Placement::load(roster, &open.runtime.ledger, &open.card, named)?;
        let cast = self.agents.cast(
            Vacancy { role, seed: open.card.as_str(), builder: builder.as_ref(), placement },
            &mut self.waiting_since,
            open.stop,
            &|why| open.show(Doing::Wait, None, why),
        )?;
        match cast {
            Cast::Ready(agent, skipped) => {
                open.show(Doing::of(role), Some(&agent.name), PREPARING);
                Ok(Some(CastAgent { role, agent, skipped }))
            }
            Cast::Limited { why, .. } => open.wait(why, Awaited::Limit).map(|()| None),
        }
    }

    /// Asks an agent that may read the files of `view`, and not write them.
    fn ask_reader(
        &mut self,
        open: &mut OpenCycle,
        chosen: &CastAgent,
        prompt: &Prompt,
        view: &Oid,
    ) -> Result<()> {
        let (runtime, base) = (open.runtime, open.cycle.base.clone());
        runtime.slots.with(Purpose::Read, &base, |slot| {
            prompt::prepare_reader(slot, (view, &base), &open.logs())
                .context(Outside("cannot prepare a slot"))?;
            let called = self.ask(open, chosen, prompt, slot)?;
            self.after(open, called)
        })
    }

    fn ask(
        &self,
        open: &mut OpenCycle,
        chosen: &CastAgent,
        prompt: &Prompt,
        slot: &mut Slot,
    ) -> Result<Called> {
        let (brief, role) = (&open.cycle.brief, chosen.role);
        let agent = match role == Role::Execute && !brief.write_scope.is_empty() {
            true => {
                Envelope::of_card(&open.runtime.workspace, brief)?.arm(&chosen.agent, slot.dir())?
            }
            false => chosen.agent.masked(&prompt.mask),
        };
        let (card, cycle, logs) = (open.card.clone(), open.id.clone(), open.logs());
        let request = CallRequest {
            role,
            subject: CallSubject::Card(&card, &cycle),
            agent: &agent,
            skipped: &chosen.skipped,
            prompt: &prompt.text,
            lenses: &prompt.lenses,
            most_usd: None,
            timeout: None,
            wants_all: self.outgrew_share,
            logs: &logs,
        };
        let mut call = CardCall { open, roster: self.agents.roster(), ask: None, row: None };
        self.agents.call(&request, slot, &mut call)
    }

    /// What a call means for this run, beyond what its answer means for the cycle.
    fn after(&mut self, open: &mut OpenCycle, called: Called) -> Result<()> {
        self.outgrew_share = matches!(called, Called::OutgrewShare);
        match called {
            Called::BudgetSpent | Called::Answered(Answer::OverBudget) => {
                let why = self.agents.why_budget_is_spent()?;
                return open
                    .wait(why.unwrap_or_else(|| msg!("the budget is spent")), Awaited::Limit);
            }
            Called::OutgrewShare | Called::Answered(Answer::Unavailable { .. }) => {}
            Called::Answered(_) => self.waiting_since = None,
        }
        Ok(())
    }
}

/// A cycle's side of one call.
struct CardCall<'a, 'e> {
    open: &'a mut OpenCycle<'e>,
    roster: &'a Roster,
    ask: Option<Ask>,
    /// The card's row on the live board, as it was when the agent started.
    row: Option<LiveJob>,
}

impl Requester for CardCall<'_, '_> {
    fn begin(&mut self, ask: &Ask, _: &mut Slot) -> Result<()> {
        self.ask = Some(ask.clone());
        self.row = Some(self.open.as_job(Doing::of(ask.role), Some(&ask.agent), ""));
        self.open.record(Event::Asking(ask.clone()))?;
        self.show("", None);
        Ok(())
    }

    fn show(&mut self, activity: &str, cost_usd: Option<f64>) {
        if let Some(row) = &self.row {
            self.open.runtime.live.show(row.during_call(activity, cost_usd));
        }
    }

    fn read(&mut self, result: &CallResult, _: Option<&Slot>) -> Result<Answer, Problem> {
        let said = &result.reply.text;
        Ok(match result.call.role {
            Role::Execute => Answer::Built(hand_back::of_builder(said)?),
            Role::Evaluate => {
                let Judgement { verdict, score, findings } = hand_back::of_reviewer(said)?;
                let (agent, independence) = (result.call.agent.clone(), self.independence());
                Answer::Reviewed(Review { agent, verdict, score, findings, independence })
            }
            Role::Design | Role::Supervise => {
                let hand_back = hand_back::parse(said)?;
                check_design(self.open, &hand_back)?;
                Answer::Other { hand_back }
            }
        })
    }

    fn end(&mut self, result: CallResult, answer: Answer, _: Option<&mut Slot>) -> Result<Answer> {
        self.open
            .record(Event::Answered { call: Box::new(result.call), answer: answer.clone() })?;
        Ok(answer)
    }
}

impl CardCall<'_, '_> {
    /// How far the agent of this call stands from the cycle's builder.
    fn independence(&self) -> Independence {
        let find = |ask: &Ask| cast::cast_named(self.roster, &ask.agent, ask.model.as_deref()).ok();
        match (find_builder(self.open, self.roster), self.ask.as_ref().and_then(find)) {
            (Some(builder), Some(reviewer)) => cast::independence(&builder, &reviewer),
            _ => Independence::OtherAgent,
        }
    }
}

/// The agent that built the work, if it is still there to be found.
fn find_builder(open: &OpenCycle, roster: &Roster) -> Option<Agent> {
    let (agent, model) = open.entries().iter().rev().find_map(|entry| match &entry.event {
        Event::Asking(ask) if ask.role == Role::Execute => Some((&ask.agent, &ask.model)),
        Event::Adopted { call, .. } => Some((&call.agent, &call.model)),
        Event::TakenOver(_) => open.cycle.builder().map(|call| (&call.agent, &call.model)),
        _ => None,
    })?;
    cast::cast_named(roster, agent, model.as_deref()).ok()
}

/// A plan that the backlog would refuse goes back to the designer, as a malformed one does.
fn check_design(open: &OpenCycle, hand_back: &Value) -> Result<(), Problem> {
    if !open.cycle.too_big {
        return design::read_approach(hand_back).map(drop);
    }
    let (root, parts) = (open.runtime.workspace.root(), design::read_plan(hand_back)?);
    design::check_syntax(&parts)?;
    let options = SplitOptions { dry_run: true, lettered: false };
    let split = backlog::split(root, &open.card, &parts, options, &HashSet::new());
    split.map(drop).map_err(|error| crate::error::with_causes(&error))
}

/// The red test of a cycle that went on from a red base, which this card may be the one to fix.
fn red_base_report(open: &OpenCycle, slot: &Slot) -> Result<Option<Feedback>> {
    let test = open.cycle.gate.as_ref().and_then(|gate| gate.test.as_ref());
    let Some(red) = test.filter(|test| !test.passed()) else { return Ok(None) };
    Ok(Some(Feedback::new("the tests fail, and they fail on the base too", slot.account_of(red)?)))
}

fn save(open: &mut OpenCycle, slot: &mut Slot) -> Result<()> {
    let snapshot = slot.snapshot(&open.cycle.base, NewFiles::All);
    open.save(snapshot.context(Outside("cannot commit the builder's files"))?)?;
    slot.end_work()
}
