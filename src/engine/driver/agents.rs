//! The steps that pay an agent: building and reviewing.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{Driver, Outside};
use crate::agent::Agent;
use crate::engine::casting::Cast;
use crate::engine::cycle::Step;
use crate::engine::live::{Doing, Job, PREPARING};
use crate::engine::{briefing, upkeep};
use crate::git::{NewFiles, Snapshot};
use crate::ids::Role;
use crate::ledger::About;
use crate::ledger::event::{Answer, Ask, Awaited, Event, Feedback, Work};
use crate::model::{Cause, Failure, Independence, Review};
use crate::process::Stopped;
use crate::role::envelope::Envelope;
use crate::role::{Assignment, CallResult, Prompt, cast, hand_back, prompt};
use crate::slot::{Purpose, Slot};
use crate::text;

/// An agent, with those that were passed over for it.
pub(super) type Chosen = (Box<Agent>, Vec<String>);

impl Driver<'_> {
    pub(super) fn build(&mut self) -> Result<()> {
        self.take_job()?;
        let Some(chosen) = self.cast(Role::Execute)? else { return Ok(()) };
        self.show(Doing::Build, Some(&chosen.0.name), PREPARING);
        let (engine, base) = (self.engine, self.cycle.base.clone());
        let start = self.cycle.work.as_ref().map_or(&base, |work| &work.commit).clone();
        engine.slots.with(Purpose::Build, &base, |slot| {
            slot.check_out(&start, &start).context(Outside("cannot prepare a slot"))?;
            // On top of its own work, a broken `setup` is the builder's to repair.
            if let Some(run) = slot.set_up(&self.logs(), "setup.log")?.filter(|_| start == base) {
                let failure = engine.broken(slot, "`setup` fails", &run)?;
                return self.record(Event::Failing { failure, block: false });
            }
            let red_base = self.red_base_report(slot)?;
            let last_failure = self.last_failure.as_deref();
            let prompt =
                briefing::builder(&engine.workspace, &self.cycle, red_base.as_ref(), last_failure)?;
            slot.begin_work(&self.card, &base)?;
            let answer = self.ask(Role::Execute, chosen, &prompt, slot);
            self.save(slot)?;
            self.after(&answer?)
        })
    }

    /// Sends back work that the builder's contract does not allow, whichever CLI did it.
    pub(super) fn find_violation(&self) -> Result<Option<Feedback>> {
        let envelope = Envelope::of_card(&self.engine.workspace, &self.cycle.brief)?;
        let all = envelope.violations(&briefing::changes(&self.engine.workspace, &self.cycle)?);
        Ok(all.first().map(|first| {
            let detail =
                format!("Put each of these back as it is on the base:\n{}", all.join("\n"));
            let summary = format!("the builder broke its contract: {}", text::one_line(first));
            Feedback::new(summary, text::head_and_tail(&detail, 16 * 1024))
        }))
    }

    /// The red test of a cycle that went on from a red base, which this card may be the one to fix.
    fn red_base_report(&self, slot: &Slot) -> Result<Option<Feedback>> {
        let red = self
            .cycle
            .gate
            .as_ref()
            .and_then(|gate| gate.test.as_ref())
            .filter(|test| !test.passed());
        red.map(|test| {
            Ok(Feedback::new(
                "the tests fail, and they fail on the base too",
                slot.account_of(test)?,
            ))
        })
        .transpose()
    }

    pub(super) fn review(&mut self, work: &Work) -> Result<()> {
        if self.look_at_pull()? {
            return Ok(());
        }
        self.take_job()?;
        let Some(chosen) = self.cast(Role::Evaluate)? else { return Ok(()) };
        self.show(Doing::Review, Some(&chosen.0.name), PREPARING);
        let (engine, cycle) = (self.engine, &self.cycle);
        let (repo, base) = (&engine.workspace.repo, cycle.base.clone());
        let changes = repo.changes(&base, &work.tree)?;
        let prompt = briefing::reviewer(&engine.workspace, cycle, &changes, &self.diff()?)?;
        // The card does not get to instruct its own reviewer, or to rewrite its program.
        let linked = prompt::linked_instructions(engine.workspace.root());
        let words: Vec<_> =
            chosen.0.words().iter().map(|it| it.to_string_lossy().into_owned()).collect();
        let scripts = repo.find_scripts(&base, &words)?;
        let instructs = |path: &std::path::Path| {
            prompt::instructs_agents(path)
                || scripts.contains(path)
                || linked.iter().any(|target| path.starts_with(target))
        };
        let theirs = changes.into_iter().filter(|change| instructs(&change.path));
        let owners: Vec<_> = theirs.map(|change| (change.path, change.old)).collect();
        let view = if owners.is_empty() {
            work.tree.clone()
        } else {
            repo.edit_tree(Some(&work.tree), &owners)?
        };
        engine.slots.with(Purpose::Read, &base, |slot| {
            prompt::prepare_reader(slot, (&view, &base), &self.logs())
                .context(Outside("cannot prepare a slot"))?;
            let answer = self.ask(Role::Evaluate, chosen, &prompt, slot)?;
            self.after(&answer)
        })
    }

    /// Waits out a usage limit if it can. `None` means that the card was left waiting.
    pub(super) fn cast(&mut self, role: Role) -> Result<Option<Chosen>> {
        loop {
            let (why, until) =
                match self.engine.cast(role, self.card.as_str(), self.builder().as_ref())? {
                    Cast::Ready(agent, skipped) => return Ok(Some((agent, skipped))),
                    Cast::Limited { why, until } => (why, until),
                };
            let pause =
                Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default();
            let waited = self.waiting_since.get_or_insert_with(Instant::now).elapsed();
            if waited + pause > self.engine.workspace.policy.limits.wait
                || pause > self.engine.longest_wait()
            {
                return self.wait(why, Awaited::Limit).map(|()| None);
            }
            self.show(Doing::Wait, None, &why);
            self.stop.sleep(pause)?;
        }
    }

    /// The agent that built the work, if it is still there to be found.
    fn builder(&self) -> Option<Agent> {
        let (agent, model) = self.entries.iter().rev().find_map(|entry| match &entry.event {
            Event::Asking(ask) if ask.role == Role::Execute => Some((&ask.agent, &ask.model)),
            Event::Adopted { call, .. } => Some((&call.agent, &call.model)),
            Event::TakenOver(_) => self.cycle.builder().map(|call| (&call.agent, &call.model)),
            _ => None,
        })?;
        cast::cast_named(&self.engine.roster, agent, model.as_deref()).ok()
    }

    /// Runs an agent once in `slot`, and records the question and the answer.
    pub(super) fn ask(
        &mut self,
        role: Role,
        (agent, skipped): Chosen,
        prompt: &Prompt,
        slot: &mut Slot,
    ) -> Result<Answer> {
        let (engine, card) = (self.engine, self.card.clone());
        if engine.check_tampering()? {
            return Err(Stopped.into());
        }
        let wants_all = std::mem::take(&mut self.outgrew_share);
        let share =
            engine.budget.share(&engine.ledger, (&agent.name, role), wants_all, self.stop)?;
        let Some(share) = share else { return Ok(Answer::OverBudget) };
        let limited = match role == Role::Execute && !self.cycle.brief.write_scope.is_empty() {
            true => {
                Envelope::of_card(&engine.workspace, &self.cycle.brief)?.arm(&agent, slot.dir())?
            }
            false => agent.masked(&prompt.mask),
        };
        let assignment = Assignment {
            role,
            agent: &limited,
            card: Some(&card),
            prompt: &prompt.text,
            cap: share.cap,
            step: None,
        };
        self.stop.check()?;
        let lenses = prompt.lenses.clone();
        let ask =
            Ask { skipped, lenses, ..engine.caller().prepare(&assignment, slot, &self.logs())? };
        let before = engine.look_at_checkout()?;
        self.record(Event::Asking(ask.clone()))?;

        let doing = match role {
            Role::Execute => Doing::Build,
            Role::Evaluate => Doing::Review,
            Role::Design | Role::Supervise => Doing::Design,
        };
        let job = self.as_job(doing, Some(&agent.name), "");
        engine.live.show(job.clone());
        let heard =
            engine.caller().call(&assignment, &ask, slot, self.stop, &mut |activity, cost| {
                let cost_usd = cost.map(|cost| cost + job.cost_usd.unwrap_or(0.0)).or(job.cost_usd);
                engine.live.show(Job { activity: activity.to_owned(), cost_usd, ..job.clone() });
            })?;
        let answer = self.hear(&ask, heard, Some(slot))?;
        self.outgrew_share =
            answer == Answer::OverBudget && share.leaves_more(self.cycle.calls.last());
        engine.check_tampering()?;
        engine.check_for_leak(before, self.card.as_str(), self.id.as_str())?;
        Ok(answer)
    }

    /// What an answer means for this run, beyond what it means for the cycle.
    pub(super) fn after(&mut self, answer: &Answer) -> Result<()> {
        match answer {
            Answer::OverBudget if self.outgrew_share => Ok(()),
            Answer::OverBudget => {
                let why = self.engine.budget.why_spent(&self.engine.ledger)?;
                self.wait(why.unwrap_or_else(|| "the budget is spent".to_owned()), Awaited::Limit)
            }
            Answer::Unavailable { .. } => Ok(()),
            _ => {
                self.waiting_since = None;
                Ok(())
            }
        }
    }

    pub(super) fn collect(&mut self, ask: &Ask) -> Result<()> {
        let asked = self.entries.iter().rfind(|entry| matches!(entry.event, Event::Asking(_)));
        let heard = self
            .engine
            .caller()
            .recall(ask, asked.map_or_else(Timestamp::now, |entry| entry.at))?;
        self.hear(ask, heard, None).map(drop)
    }

    fn hear(&mut self, ask: &Ask, heard: CallResult, slot: Option<&Slot>) -> Result<Answer> {
        let answer = self.engine.hear(ask, &heard, slot, |said| self.read_hand_back(ask, said));
        let remark =
            heard.reply.worked.then(|| self.engine.budget.remark_on(&heard.call)).flatten();
        self.record(Event::Answered { call: Box::new(heard.call), answer: answer.clone() })?;
        remark.map_or(Ok(()), |remark| self.engine.note(About::Loop, remark))?;
        Ok(answer)
    }

    fn read_hand_back(&self, ask: &Ask, message: &str) -> Result<Answer, hand_back::Problem> {
        Ok(match ask.role {
            Role::Execute => Answer::Built(hand_back::of_builder(message)?),
            Role::Evaluate => {
                let hand_back::Judgement { verdict, score, findings } =
                    hand_back::of_reviewer(message)?;
                let reviewer =
                    cast::cast_named(&self.engine.roster, &ask.agent, ask.model.as_deref()).ok();
                let pair = self.builder().zip(reviewer);
                let independence = pair.map_or(Independence::OtherAgent, |(builder, reviewer)| {
                    cast::independence(&builder, &reviewer)
                });
                Answer::Reviewed(Review {
                    agent: ask.agent.clone(),
                    verdict,
                    score,
                    findings,
                    independence,
                })
            }
            Role::Design | Role::Supervise => {
                Answer::Other { hand_back: self.check_design(hand_back::parse(message)?)? }
            }
        })
    }

    /// Saves what a builder left in the slot of this name, before Roll was killed.
    pub(super) fn save_from(&mut self, name: &str) -> Result<()> {
        let engine = self.engine;
        engine.slots.with_named(name, |slot| {
            if slot.holds_work_of(&self.card) { self.save(slot) } else { Ok(()) }
        })?;
        if matches!(self.cycle.loose_end(), Some(Step::Save(_))) {
            let reason = format!("the slot {name} was removed before its files could be saved");
            self.record(Event::Failing {
                failure: Failure { cause: Cause::Env, reason },
                block: false,
            })?;
        }
        Ok(())
    }

    fn save(&mut self, slot: &mut Slot) -> Result<()> {
        let snapshot = slot
            .snapshot(&self.cycle.base, NewFiles::All)
            .context(Outside("cannot commit the builder's files"))?;
        self.take_snapshot(snapshot)?;
        slot.end_work()
    }

    /// Makes a snapshot the cycle's work.
    pub(super) fn take_snapshot(&mut self, Snapshot { tree, set_aside }: Snapshot) -> Result<()> {
        let work = match &self.cycle.work {
            Some(work) if work.tree == tree => Some(work.clone()),
            _ => self.commit_work(&self.cycle.base, tree)?,
        };
        upkeep::point_work(
            &self.engine.workspace.repo,
            &self.cycle,
            work.as_ref().map(|work| &work.commit),
        )?;
        self.record(Event::Saved { work, set_aside })
    }
}
