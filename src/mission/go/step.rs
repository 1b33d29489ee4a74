//! Takes one step from its beginning to a hand-in, a card or a failure.
//!
//! What it does next follows from the answers in the ledger, so one that is there is used and not
//! asked for again.

use std::time::Instant;

use anyhow::{Context, Result, bail};

use super::answer::{find_active, recount, submission};
use super::card::{self, Carded, StepCards};
use super::{Go, Place, load_answers, prompt};
use crate::engine::step_call::StepRequest;
use crate::ids::Role;
use crate::lang::{Message, msg};
use crate::ledger::Spend;
use crate::ledger::event::Answer;
use crate::mission::{By, Completion, Delivered, Run, RunRequest, RunStep, StepState, Submission};
use crate::model::{Call, Cause, StepCall};
use crate::role::contract::ShellUse;
use crate::role::envelope::Envelope;
use crate::role::prompt::Reminder;

/// The most files that a trespass's reason names.
const MOST_NAMED: usize = 8;

pub(super) enum StepProgress {
    /// The step is no longer this attempt's: it has ended, or was sent back.
    Moved,
    Carded(Box<Carded>),
}

/// A step as it stands just now.
struct Visit<'a> {
    run: &'a Run,
    step: &'a RunStep,
    envelope: &'a Envelope,
    /// The whole run's.
    answers: &'a [(Call, Answer)],
    /// This attempt's.
    own: &'a [&'a (Call, Answer)],
    since: Instant,
}

enum Next<'a> {
    Ask(Option<Reminder>),
    Fail(Message),
    HandIn(&'a Call, Box<Submission>),
}

impl Go<'_> {
    /// An error stops the run and leaves the step as it is.
    pub(super) fn work_on(&self, place: &Place) -> Result<StepProgress> {
        let Some(attempt) = self.begin(place)? else { return Ok(StepProgress::Moved) };
        let since = Instant::now();
        loop {
            let run = self.runs.load(&place.0)?;
            let Some(step) = find_active(&run, place, attempt) else {
                return Ok(StepProgress::Moved);
            };
            let answers = load_answers(self.runs, &run.id)?;
            if let Some(carded) =
                StepCards::load(self.runs, &run)?.find_live(self, place, step, &answers)?
            {
                return Ok(StepProgress::Carded(Box::new(carded)));
            }
            let is_own = |(call, _): &&(Call, Answer)| {
                call.step_call
                    .as_ref()
                    .is_some_and(|it| it.step == step.id && it.attempt == attempt)
            };
            let own: Vec<_> = answers.iter().filter(is_own).collect();
            let envelope = match prompt::envelope(self.runs, &run, step)? {
                Ok(envelope) => envelope,
                Err(why) => return self.fail(place, attempt, why),
            };
            let visit =
                Visit { run: &run, step, envelope: &envelope, answers: &answers, own: &own, since };
            match self.next(&visit)? {
                Next::Ask(reminder) => self.ask(&visit, reminder.as_ref())?,
                Next::Fail(reason) => return self.fail(place, attempt, reason),
                Next::HandIn(call, given)
                    if card::is_needed(self.runs, &run, step, call, &given)? =>
                {
                    let carded = self.make_card(&run, step, call, *given)?;
                    return Ok(StepProgress::Carded(Box::new(carded)));
                }
                Next::HandIn(call, mut given) => {
                    if let Some(step_call) = call.step_call.as_ref().filter(|it| it.work.is_some())
                    {
                        let kept = step_call.place();
                        let told = msg!("its changes are not delivered, and are kept as {kept}");
                        self.tell(place, &told)?;
                        // The reason is what the step that takes the work over is told.
                        if let Some(said) = &mut given.hand_back {
                            let reason = said.reason.as_ref().unwrap_or(&said.summary);
                            said.reason = Some(format!("{} ({told})", reason.trim()));
                        }
                    }
                    return self.hand_in(place, attempt, Submission { no_change: true, ..*given });
                }
            }
        }
    }

    /// Makes the step an agent's, and returns its attempt if there is work for one.
    fn begin(&self, place @ (id, own): &Place) -> Result<Option<u32>> {
        let mut run = self.runs.load(id)?;
        let Ok(step) = run.step(own) else { return Ok(None) };
        if step.state == StepState::Active && step.by != Some(By::Agent) {
            run = self.runs.ask(id, RunRequest::Release(own.clone()))?;
        }
        if run.step(own)?.state == StepState::Pending {
            // The gates before a step look at the base as it was last fetched.
            self.engine.fetch_base()?;
            run = match self.runs.begin(id, own, By::Agent, None) {
                Ok(run) => run,
                Err(_) if !self.open_steps()?.contains(place) => return Ok(None),
                Err(error) => return Err(error),
            };
            if run.step(own)?.state != StepState::Active {
                self.tell_state(place, &run)?;
            }
        }
        let step = run.step(own)?;
        Ok((step.state == StepState::Active && step.part.is_none()).then_some(step.attempt))
    }

    fn next<'a>(&self, visit: &Visit<'a>) -> Result<Next<'a>> {
        let Visit { run, step, envelope, own, .. } = *visit;
        let Some((call, answer)) = own.last().copied() else { return Ok(Next::Ask(None)) };
        let step_call = call.step_call.as_ref().context("this call was for no step")?;
        let kept = step_call.work.as_ref().map(|_| step_call.place());
        let fail = |why: Message| {
            Next::Fail(match &kept {
                Some(kept) => msg!("{why}; its work is kept as {kept}"),
                None => why,
            })
        };
        let changes = step_call
            .work
            .as_ref()
            .map(|work| self.runs.workspace.repo.changes(&step_call.base, work));
        let changes = changes.transpose()?.unwrap_or_default();
        let is_said = |(_, answer): &&&(Call, Answer)| {
            matches!(answer, Answer::Other { .. } | Answer::Malformed { .. })
        };
        let is_reminded = own.iter().filter(is_said).count() > 1;
        let reminder =
            match answer {
                Answer::Other { hand_back } => {
                    let mut violations = envelope.violations(&changes);
                    if violations.is_empty() && !step.delivers {
                        let changed = changes.iter().map(|change| change.path.display());
                        violations.extend(changed.map(|path| {
                            msg!("{path} is changed, and this step delivers no change")
                        }));
                    }
                    if !violations.is_empty() && is_reminded {
                        return Ok(fail(denial(&violations)));
                    }
                    let problem = match submission(hand_back) {
                        _ if !violations.is_empty() => {
                            msg!(
                                "{}; leave those files as they were before this step",
                                denial(&violations)
                            )
                        }
                        Ok(given) => {
                            match Message::join(self.runs.objections(run, step, &given)?, "; ") {
                                none if none.is_empty() => {
                                    return Ok(Next::HandIn(call, Box::new(given)));
                                }
                                problems => problems,
                            }
                        }
                        Err(problem) => problem,
                    };
                    Some(Reminder { problem, said: recount(hand_back) })
                }
                Answer::Malformed { problem, said } => {
                    Some(Reminder { problem: problem.clone(), said: said.clone() })
                }
                Answer::Failed { failure, .. } if failure.cause == Cause::Card => {
                    return Ok(fail(failure.reason.clone()));
                }
                _ => None,
            };
        let spent = Spend::of(own.iter().map(|(call, _)| call)).known_usd;
        Ok(match reminder {
            Some(Reminder { problem, .. }) if is_reminded => {
                fail(msg!("its hand-back was refused twice: {problem}"))
            }
            _ if run.mission.limits.usd - spent < 1e-9 => {
                fail(msg!("it reached the mission's limit for one step (`limits.usd`)"))
            }
            reminder => Next::Ask(reminder),
        })
    }

    fn ask(&self, visit: &Visit, reminder: Option<&Reminder>) -> Result<()> {
        let Visit { run, step, envelope, answers, own, since } = *visit;
        if let Some(why) = self.engine.why_not_go_on()? {
            bail!(why);
        }
        // With no shell it could not remove a stray file, and it has no work to lose.
        let starts_afresh = |answer: &Answer| {
            matches!(answer, Answer::Other { .. })
                && !step.delivers
                && envelope.shell != ShellUse::Any
        };
        let so_far = own.last().filter(|(_, answer)| !starts_afresh(answer));
        let so_far = so_far.and_then(|(call, _)| call.step_call.clone());
        let produces = self.runs.artifact_names(step)?;
        let step_call = match so_far.filter(|step_call| step_call.work.is_some()) {
            Some(step_call) => StepCall { role: step.role.clone(), produces, ..step_call },
            None => StepCall {
                run: run.id.clone(),
                step: step.id.clone(),
                attempt: step.attempt,
                role: step.role.clone(),
                produces,
                delivers: step.delivers,
                base: self.engine.fetch_base()?,
                work: None,
            },
        };
        let so_far = step_call.work.as_ref().map(|_| &step_call.base);
        let prompt = prompt::of_step(self.runs, run, step, so_far, reminder)?;
        let is_authors = |call: &&Call| call.role != Role::Evaluate;
        let calls = || answers.iter().rev().map(|(call, _)| call).filter(is_authors);
        let limits = run.mission.limits;
        let wants_all = own.last().is_some_and(|(_, answer)| *answer == Answer::OverBudget);
        let request = StepRequest {
            binding: prompt::binding(self.runs, step)?,
            prompt: &prompt,
            envelope,
            author: calls().find(|call| call.role == Role::Execute).or(calls().next()),
            turns: limits.turns,
            usd: limits.usd - Spend::of(own.iter().map(|(call, _)| call)).known_usd,
            wants_all,
            timeout: limits.timeout,
            since,
            step_call,
        };
        match self.engine.send(&request)? {
            Answer::Failed { failure, .. } if failure.cause != Cause::Card => bail!(failure.reason),
            Answer::OverBudget if wants_all => bail!("the budget is spent"),
            _ => Ok(()),
        }
    }

    pub(super) fn hand_in(
        &self,
        place: &Place,
        attempt: u32,
        given: Submission,
    ) -> Result<StepProgress> {
        let _effect = crate::crash::around("a step's hand-in");
        let known = self.runs.load(&place.0)?.escalations.len();
        match self.runs.complete(&place.0, &place.1, given) {
            Ok(Completion::Taken { run, .. }) => {
                let role = run.step(&place.1).map(|step| &step.role).ok();
                for (_, it) in
                    run.escalations[known..].iter().filter(|(_, it)| Some(&it.from) == role)
                {
                    let (to, trigger) = (&it.to, &it.trigger);
                    let reason = it.reason.as_deref().unwrap_or(&it.action);
                    self.tell(place, &msg!("escalates to the {to} ({trigger}): {reason}"))?;
                }
                self.tell_state(place, &run)?;
                Ok(StepProgress::Moved)
            }
            Ok(Completion::Refused(problems)) => {
                self.fail(place, attempt, Message::join(problems, "; "))
            }
            Err(error) => self.unless_moved(place, attempt, error),
        }
    }

    pub(super) fn fail(
        &self,
        place: &Place,
        attempt: u32,
        reason: Message,
    ) -> Result<StepProgress> {
        let (step, reason) = (place.1.clone(), reason.edit(|text| self.engine.mask(text)));
        match self.runs.ask(&place.0, RunRequest::Fail { step, partial: false, reason }) {
            Ok(run) => self.tell_state(place, &run).map(|()| StepProgress::Moved),
            Err(error) => self.unless_moved(place, attempt, error),
        }
    }

    /// The owner, or a step beside this one, may have taken it away meanwhile.
    fn unless_moved(
        &self,
        place: &Place,
        attempt: u32,
        error: anyhow::Error,
    ) -> Result<StepProgress> {
        match find_active(&self.runs.load(&place.0)?, place, attempt) {
            Some(_) => Err(error),
            None => Ok(StepProgress::Moved),
        }
    }

    fn tell_state(&self, place: &Place, run: &Run) -> Result<()> {
        // A step that sends the work back may leave the plan until its turn comes again.
        let Ok(step) = run.step(&place.1) else { return Ok(()) };
        let (state, delivery) =
            (step.state, step.output.as_ref().and_then(|it| it.delivery.as_ref()));
        let text = match (state, &step.reason) {
            (StepState::Pending, _) => msg!("the work goes back for another round"),
            (_, Some(reason)) => msg!("the step ends as {state}: {reason}"),
            _ if delivery == Some(&Delivered::Nothing) => msg!("completed, with no change"),
            _ if step.awaits_approval() => msg!("completed, and waits for your approval"),
            _ => Message::of(&state),
        };
        self.tell(place, &text)
    }
}

fn denial(violations: &[Message]) -> Message {
    let named = Message::join(violations.iter().take(MOST_NAMED).cloned(), "; ");
    match violations.len().saturating_sub(MOST_NAMED) {
        0 => msg!("ORCH_WRITE_DENIED: {named}"),
        more => msg!("ORCH_WRITE_DENIED: {named}; and {more} more"),
    }
}
