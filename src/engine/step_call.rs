//! The agent calls of missions' steps, made with the loop's own casting, slots and limits.
//!
//! A call's answer holds all that it left in its slot, the artifact and the changes, so the slot is
//! free at once and a finished call is never paid for again.

mod artifact;
mod document;

pub use artifact::USUAL_PATH;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use jiff::Timestamp;

use super::agents::{Agents, CallRequest, CallSubject, Cast, Requester, Vacancy};
use super::live::{Doing, LiveJob, PREPARING};
use super::runtime::Runtime;
use super::{Engine, cycles, red_run, work_refs};
use crate::agent::{Agent, Shell};
use crate::backlog::{self, Backlog};
use crate::git::{NewFiles, names};
use crate::ids::{CardId, Oid, Role};
use crate::lang::{Message, msg};
use crate::ledger::event::{Answer, Ask, Event, HandBack, Work};
use crate::ledger::{About, Entry};
use crate::model::{Call, Cause, Failure, StepCall};
use crate::role::envelope::Envelope;
use crate::role::hand_back::Problem;
use crate::role::{CallResult, Prompt, StepTerms, cast};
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
        let runtime = &*self.runtime;
        runtime.check_disk()?;
        let StepRequest { step_call, prompt, binding: role, .. } = request;
        let StepCall { run, step, base, .. } = step_call;
        let (agent, skipped) = self.cast_for(request)?;
        let row = row_of(step_call, Doing::of(*role), Some(&agent.name), PREPARING);
        runtime.live.show(row.clone());
        let prefix = format!("logs/missions/{run}/{}-{step}-", runtime.ledger.last_seq()?);
        let logs = Logs { prefix, stop: &runtime.stop };
        runtime.slots.with(Purpose::Build, base, |slot| {
            let (start, mask) = (step_call.work.as_ref().unwrap_or(base), &prompt.mask);
            slot.check_out(start, start).context("cannot prepare a slot")?;
            if mask.shell != Shell::None
                && let Some(failed) = slot.set_up(&logs, "setup.log")?.filter(|_| start == base)
            {
                bail!(red_run::broken(&runtime.workspace, slot, "`setup` fails", &failed)?.reason);
            }
            let envelope = request.envelope.clone().with_artifact(&slot.dir().join(USUAL_PATH));
            let armed = envelope.arm(&agent, slot.dir())?;
            let read_only = !mask.create && !mask.edit && mask.shell == Shell::None;
            let call = CallRequest {
                role: *role,
                subject: CallSubject::Step(StepTerms {
                    step_call,
                    read_only,
                    turns: request.turns,
                }),
                agent: &armed,
                skipped: &skipped,
                prompt: &prompt.text,
                lenses: &prompt.lenses,
                most_usd: Some(request.usd),
                timeout: Some(request.timeout),
                wants_all: request.wants_all,
                logs: &logs,
            };
            let mut recorder = Recorder { runtime, step_call, artifact: None, row: Some(row) };
            Ok(self.agents.call(&call, slot, &mut recorder)?.into_answer())
        })
    }

    /// Waits out a usage limit, for as long as a card would.
    fn cast_for(&self, request: &StepRequest) -> Result<(Box<Agent>, Vec<Message>)> {
        let (step_call, role) = (&request.step_call, request.binding);
        // An author that has since left the roster is nobody to avoid.
        let author = request.author.filter(|_| role == Role::Evaluate).and_then(|call| {
            cast::cast_named(self.agents.roster(), &call.agent, call.model.as_deref()).ok()
        });
        let seed = format!("{}/{}", step_call.run, step_call.step);
        let show =
            |why: &Message| self.runtime.live.show(row_of(step_call, Doing::Wait, None, why));
        let (since, stop) = (&mut Some(request.since), &self.runtime.stop);
        let part = Vacancy {
            role,
            seed: &seed,
            builder: author.as_ref(),
            placement: &cast::Placement::default(),
        };
        match self.agents.cast(part, since, stop, &show)? {
            Cast::Ready(agent, skipped) => Ok((agent, skipped)),
            Cast::Limited { why, .. } => bail!(why),
        }
    }

    /// Starts a new card's first cycle with a step's work, so that its next step is the gate.
    pub fn adopt(&self, card: &CardId, call: &Call, hand_back: HandBack) -> Result<()> {
        let Some(step_call @ StepCall { work: Some(commit), .. }) = &call.step_call else {
            return Ok(());
        };
        let (root, repo) = (self.runtime.workspace.root(), &self.runtime.workspace.repo);
        if self.runtime.ledger.cycles_of(card)?.is_empty() {
            let brief = Box::new(backlog::load_brief(root, Backlog::load(root)?.require(card)?)?);
            let work = Work { commit: commit.clone(), tree: repo.tree_of(commit)? };
            let call = Box::new(Call { role: Role::Execute, ..call.clone() });
            let (base, branch) = (step_call.base.clone(), repo.find_branch()?);
            let events = [
                Event::Started { attempt: 1, base, brief, continues: None, branch },
                Event::Adopted { call, answer: Answer::Built(hand_back), work },
            ];
            self.runtime
                .ledger
                .append_all(About::Cycle(card, &self.runtime.ledger.new_cycle_id()?), events)?;
        }
        // The step's ref goes only once the card's has taken over, wherever a kill falls.
        if repo.find_ref(&step_call.place())?.is_some()
            && let Some(open) = self.runtime.ledger.open_cycle_of(card)?
        {
            let cycle = cycles::load_cycle(&self.runtime.ledger, &open.id)?.0;
            work_refs::point_work(repo, &cycle, cycle.work.as_ref().map(|work| &work.commit))?;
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

/// Finds out what came of the step calls that were under way when Roll was killed.
pub(super) fn recover(runtime: &Runtime, agents: &Agents) -> Result<()> {
    let entries = runtime.ledger.step_calls(None)?;
    let answered = entries.iter().filter_map(|entry| match &entry.event {
        Event::Answered { call, .. } => Some(call.log.0.as_str()),
        _ => None,
    });
    let answered: HashSet<&str> = answered.collect();
    for Entry { at, event, .. } in &entries {
        let Event::Asking(ask @ Ask { step_call: Some(step_call), .. }) = event else { continue };
        if answered.contains(ask.log.0.as_str()) {
            continue;
        }
        let mut recorder = Recorder { runtime, step_call, artifact: None, row: None };
        let recalled = runtime.slots.with_named(&ask.slot, |slot| {
            let has_files = slot.holds_step_call(&ask.log);
            agents.recall(ask, *at, has_files.then_some(slot), &mut recorder)
        })?;
        if recalled.is_none() {
            agents.recall(ask, *at, None, &mut recorder)?;
        }
    }
    Ok(())
}

/// The step's row on the live board.
fn row_of(
    step_call: &StepCall,
    step: Doing,
    agent: Option<&str>,
    activity: impl Into<Message>,
) -> LiveJob {
    LiveJob {
        card: step_call.step.to_string(),
        title: format!("{} · {}", step_call.role, step_call.run),
        step,
        agent: agent.map(str::to_owned),
        since: Timestamp::now(),
        cost_usd: None,
        activity: activity.into(),
    }
}

/// A step's side of one call: it keeps the hand-back, the artifact and the changes in one event.
struct Recorder<'a> {
    runtime: &'a Runtime,
    step_call: &'a StepCall,
    /// The file in the slot that holds the step's artifact, and is no part of its change.
    artifact: Option<PathBuf>,
    row: Option<LiveJob>,
}

impl Requester for Recorder<'_> {
    fn begin(&mut self, ask: &Ask, slot: &mut Slot) -> Result<()> {
        slot.begin_step_call(&ask.log)?;
        self.show("", None);
        self.runtime.ledger.append(About::Loop, Event::Asking(ask.clone())).map(drop)
    }

    fn show(&mut self, activity: &str, cost_usd: Option<f64>) {
        if let Some(row) = &self.row {
            self.runtime.live.show(row.during_call(activity, cost_usd));
        }
    }

    fn read(&mut self, result: &CallResult, slot: Option<&Slot>) -> Result<Answer, Problem> {
        let Some(slot) = slot else { return Ok(Answer::Interrupted) };
        let tmp = result.tmp.as_ref().map(|tmp| tmp.path());
        let found = artifact::gather(&result.reply.text, slot, tmp)?;
        self.artifact = found.file.filter(|file| !document::is_the_projects(file, self.step_call));
        Ok(Answer::Other { hand_back: found.hand_back })
    }

    fn end(
        &mut self,
        result: CallResult,
        mut answer: Answer,
        slot: Option<&mut Slot>,
    ) -> Result<Answer> {
        let (ledger, mut call) = (&self.runtime.ledger, Box::new(result.call));
        // Without the call's files nobody can tell what it did, so only its cost is kept.
        let Some(slot) = slot else {
            ledger.append(About::Loop, Event::Answered { call, answer: Answer::Interrupted })?;
            return Ok(Answer::Interrupted);
        };
        let _effect = crate::crash::around("a step call's return");
        // Until there is a hand-back, the artifact stays where the next call will find it.
        let work = self.keep_changes(slot, matches!(answer, Answer::Other { .. }))?;
        if let Answer::Failed { failure: Failure { cause, reason }, if_worked } = &mut answer {
            if *if_worked && work.is_some() {
                *cause = Cause::Card;
            }
            let log = self.runtime.workspace.log_path(&call.log);
            *reason = msg!("{reason}; its log is {}", log.display());
        }
        call.step_call = Some(StepCall { work, ..self.step_call.clone() });
        ledger.append(About::Loop, Event::Answered { call, answer: answer.clone() })?;
        slot.end_step_call().map(|()| answer)
    }
}

impl Recorder<'_> {
    /// Commits the slot's changes to the step's ref, and returns that commit if there are any.
    fn keep_changes(&self, slot: &mut Slot, without_artifact: bool) -> Result<Option<Oid>> {
        let (repo, step_call) = (&self.runtime.workspace.repo, self.step_call);
        let base = &step_call.base;
        let mut tree = slot.snapshot(base, NewFiles::All)?.tree;
        if without_artifact {
            let own = [self.artifact.clone(), Some(USUAL_PATH.into())];
            let mut added = repo.changes(base, &tree)?;
            added.retain(|change| {
                change.old.is_none() && own.iter().flatten().any(|it| *it == change.path)
            });
            let removals: Vec<_> = added.into_iter().map(|change| (change.path, None)).collect();
            if !removals.is_empty() {
                tree = repo.edit_tree(Some(&tree), &removals)?;
            }
        }
        if tree == repo.tree_of(base)? {
            if step_call.work.is_some() {
                repo.delete_ref(&step_call.place())?;
            }
            return Ok(None);
        }
        let message = format!("Work on the step {} of {}\n", step_call.step, step_call.run);
        let work = repo.record(&tree, &[base], &message)?;
        repo.set_ref(&step_call.place(), &work).map(|()| Some(work))
    }
}
