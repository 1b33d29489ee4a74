//! Errands: the agent calls of missions' steps, made with the loop's own casting, slots and limits.
//!
//! An errand's answer holds all that it left in its slot, the artifact and the changes, so the slot
//! is free at once and a finished call is never paid for again.

mod artifact;
mod document;

pub use artifact::USUAL_PATH;

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use super::casting::Cast;
use super::{Engine, upkeep};
use crate::agent::{Agent, Shell};
use crate::backlog::{self, Backlog};
use crate::git::{NewFiles, names};
use crate::ids::{CardId, Role};
use crate::ledger::event::{Answer, Ask, Event, HandBack, Work};
use crate::ledger::{About, Entry};
use crate::model::{Call, Cause, Failure, StepCall};
use crate::role::envelope::Envelope;
use crate::role::{Assignment, CallResult, Cap, Prompt, StepTerms, cast};
use crate::slot::{Logs, Purpose, Slot};

/// One call, as a mission wants it.
pub struct StepRequest<'a> {
    pub step_call: StepCall,
    /// Whose agent in `agents.yaml` takes it.
    pub binding: Role,
    pub prompt: &'a Prompt,
    pub envelope: &'a Envelope,
    /// The call whose work a reviewing step judges, so that another agent is preferred.
    pub author: Option<&'a Call>,
    pub turns: u32,
    /// What the step may still spend.
    pub usd: f64,
    /// Whether a share of the budget has been too little for it.
    pub wants_all: bool,
    pub timeout: Duration,
    /// When the step was taken up, which is where the wait for a usage limit counts from.
    pub since: Instant,
}

impl Engine {
    /// Makes the call and records its answer. An error means that the set-up is at fault.
    pub fn send(&self, request: &StepRequest) -> Result<Answer> {
        self.check_disk()?;
        let (agent, skipped) = self.cast_for(request)?;
        let StepRequest { step_call, prompt, turns, timeout, .. } = request;
        let StepCall { run, step, base, .. } = step_call;
        let prefix = format!("logs/missions/{run}/{}-{step}-", self.ledger.last_seq()?);
        let logs = Logs { prefix, stop: &self.stop };
        self.slots.with(Purpose::Build, base, |slot| {
            let start = step_call.work.as_ref().unwrap_or(base);
            slot.check_out(start, start).context("cannot prepare a slot")?;
            if prompt.mask.shell != Shell::None
                && let Some(failed) = slot.set_up(&logs, "setup.log")?.filter(|_| start == base)
            {
                bail!(self.broken(slot, "`setup` fails", &failed)?.reason);
            }
            let share = self.budget.share(
                &self.ledger,
                (&agent.name, request.binding),
                request.wants_all,
                &self.stop,
            )?;
            let Some(share) = share else { return Ok(Answer::OverBudget) };
            let left = share.cap.filter(|cap| cap.usd < request.usd);
            let envelope = request.envelope.clone().with_artifact(&slot.dir().join(USUAL_PATH));
            let mask = &prompt.mask;
            let read_only = !mask.create && !mask.edit && mask.shell == Shell::None;
            let assignment = Assignment {
                role: request.binding,
                agent: &envelope.arm(&agent, slot.dir())?,
                card: None,
                prompt: &prompt.text,
                cap: Some(left.unwrap_or(Cap::of(request.usd))),
                step: Some(StepTerms { step_call, read_only, turns: *turns, timeout: *timeout }),
            };
            self.stop.check()?;
            let lenses = prompt.lenses.clone();
            let ask = Ask { skipped, lenses, ..self.caller().prepare(&assignment, slot, &logs)? };
            let before = self.look_at_checkout()?;
            slot.begin_step_call(&ask.log)?;
            self.ledger.append(About::Loop, Event::Asking(ask.clone()))?;
            let heard = self.caller().call(&assignment, &ask, slot, &self.stop, &mut |_, _| {})?;
            let remark = heard.reply.worked.then(|| self.budget.remark_on(&heard.call)).flatten();
            let answer = self.take_back(&ask, heard, slot, left.is_none())?;
            remark.map_or(Ok(()), |remark| self.note(About::Loop, remark))?;
            self.check_tampering()?;
            self.check_for_leak(before, step.as_str(), run.as_str())?;
            Ok(answer)
        })
    }

    /// Waits out a usage limit, for as long as a card would.
    fn cast_for(&self, request: &StepRequest) -> Result<(Box<Agent>, Vec<String>)> {
        let author = request.author.filter(|_| request.binding == Role::Evaluate);
        // An author that has since left the roster is nobody to avoid.
        let author = author.and_then(|call| {
            cast::cast_named(&self.roster, &call.agent, call.model.as_deref()).ok()
        });
        loop {
            let seed = format!("{}/{}", request.step_call.run, request.step_call.step);
            let (why, until) = match self.cast(request.binding, &seed, author.as_ref())? {
                Cast::Ready(agent, skipped) => return Ok((agent, skipped)),
                Cast::Limited { why, until } => (why, until),
            };
            let pause = until.duration_since(Timestamp::now()).max(jiff::SignedDuration::ZERO);
            if request.since.elapsed() + pause.unsigned_abs() > self.workspace.policy.limits.wait {
                bail!(why);
            }
            self.stop.sleep(pause.unsigned_abs())?;
        }
    }

    /// Reads the hand-back and the artifact, keeps the changes, and records it all in one event.
    /// `own_cap` says that the step's limit, and not a budget, was the call's cap.
    fn take_back(
        &self,
        ask: &Ask,
        heard: CallResult,
        slot: &mut Slot,
        own_cap: bool,
    ) -> Result<Answer> {
        let _effect = crate::crash::around("a step call's return");
        let step_call = ask.step_call.as_deref().context("this call was for no step")?;
        let mut file = None;
        let mut answer = self.hear(ask, &heard, Some(slot), |said| {
            let found = artifact::gather(said, slot, heard.tmp.as_ref().map(|tmp| tmp.path()))?;
            file = found.file.filter(|file| !document::is_the_projects(file, step_call));
            Ok(Answer::Other { hand_back: found.hand_back })
        });
        if own_cap && answer == Answer::OverBudget {
            let reason = "it reached the mission's limit for one step (`limits.usd`)".to_owned();
            let failure = Failure { cause: Cause::Card, reason };
            answer = Answer::Failed { failure, if_worked: false };
        }

        let (repo, base) = (&self.workspace.repo, &step_call.base);
        let mut tree = slot.snapshot(base, NewFiles::All)?.tree;
        // Until there is a hand-back, the artifact stays where the next call will find it.
        if matches!(answer, Answer::Other { .. }) {
            let own = [file, Some(USUAL_PATH.into())];
            let changes = repo.changes(base, &tree)?.into_iter();
            let artifacts: Vec<_> = changes
                .filter(|change| {
                    change.old.is_none() && own.iter().flatten().any(|path| *path == change.path)
                })
                .map(|change| (change.path, None))
                .collect();
            if !artifacts.is_empty() {
                tree = repo.edit_tree(Some(&tree), &artifacts)?;
            }
        }
        let message = format!("Work on the step {} of {}\n", step_call.step, step_call.run);
        let work = (tree != repo.tree_of(base)?).then(|| repo.record(&tree, &[base], &message));
        let work = work.transpose()?;
        if let Answer::Failed { failure, if_worked: true } = &mut answer
            && work.is_some()
        {
            failure.cause = Cause::Card;
        }
        match (&work, &step_call.work) {
            (Some(work), _) => repo.set_ref(&step_call.place(), work)?,
            (None, Some(_)) => repo.delete_ref(&step_call.place())?,
            (None, None) => {}
        }
        if let Answer::Failed { failure: Failure { reason, .. }, .. } = &mut answer {
            *reason =
                format!("{reason}; its log is {}", self.workspace.log_path(&ask.log).display());
        }
        let call = Box::new(Call {
            step_call: Some(StepCall { work, ..step_call.clone() }),
            ..heard.call
        });
        self.ledger.append(About::Loop, Event::Answered { call, answer: answer.clone() })?;
        slot.end_step_call().map(|()| answer)
    }

    /// Finds out what came of the errands that were under way when Roll was killed.
    pub(super) fn recover_step_calls(&self) -> Result<()> {
        let entries = self.ledger.step_calls(None)?;
        let answered = entries.iter().filter_map(|entry| match &entry.event {
            Event::Answered { call, .. } => Some(call.log.0.as_str()),
            _ => None,
        });
        let answered: HashSet<&str> = answered.collect();
        for Entry { at, event, .. } in &entries {
            let Event::Asking(ask) = event else { continue };
            if answered.contains(ask.log.0.as_str()) {
                continue;
            }
            let recall = || self.caller().recall(ask, *at);
            let taken = self.slots.with_named(&ask.slot, |slot| {
                let is_untouched = slot.holds_step_call(&ask.log);
                is_untouched.then(|| self.take_back(ask, recall()?, slot, false)).transpose()
            })?;
            // Without its files nobody can tell what it did, so only its cost is kept.
            if taken.flatten().is_none() {
                let (call, answer) = (Box::new(recall()?.call), Answer::Interrupted);
                self.ledger.append(About::Loop, Event::Answered { call, answer })?;
            }
        }
        Ok(())
    }

    /// Starts a new card's first cycle with an errand's work, so that its next step is the gate.
    pub fn adopt(&self, card: &CardId, call: &Call, hand_back: HandBack) -> Result<()> {
        let Some(step_call @ StepCall { work: Some(commit), .. }) = &call.step_call else {
            return Ok(());
        };
        let (root, repo) = (self.workspace.root(), &self.workspace.repo);
        if self.ledger.cycles_of(card)?.is_empty() {
            let brief = Box::new(backlog::load_brief(root, Backlog::load(root)?.require(card)?)?);
            let work = Work { commit: commit.clone(), tree: repo.tree_of(commit)? };
            let call = Box::new(Call { role: Role::Execute, ..call.clone() });
            let (base, branch) = (step_call.base.clone(), repo.find_branch()?);
            let events = [
                Event::Started { attempt: 1, base, brief, continues: None, branch },
                Event::Adopted { call, answer: Answer::Built(hand_back), work },
            ];
            self.ledger.append_all(About::Cycle(card, &self.ledger.new_cycle_id()?), events)?;
        }
        // The step's ref goes only once the card's has taken over, wherever a kill falls.
        if repo.find_ref(&step_call.place())?.is_some()
            && let Some(open) = self.ledger.open_cycle_of(card)?
        {
            let cycle = upkeep::load_cycle(&self.ledger, &open.id)?.0;
            upkeep::point_work(repo, &cycle, cycle.work.as_ref().map(|work| &work.commit))?;
            repo.delete_ref(&step_call.place())?;
        }
        Ok(())
    }
}

impl StepCall {
    /// The ref that keeps its changes.
    pub fn place(&self) -> String {
        names::step_call(&self.run, &self.step, self.attempt)
    }
}
