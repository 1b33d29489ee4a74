//! Runs a mission unattended, on the loop's engine.
//!
//! The loop's scheduler gives a job to each step that is ready, and to each card that a step has
//! made. Nothing is kept in memory that the next run would need, so a kill is just an early stop.

mod answer;
mod card;
pub mod prompt;
mod step;

use anyhow::Result;
use parking_lot::Mutex;

use self::card::Carded;
use self::step::StepProgress;
use super::{Mission, Run, RunRequest, Runs, StepState};
use crate::engine::{self, Engine, StepKey, Steps};
use crate::ids::{CardId, RunId, StepId};
use crate::lang::Message;
use crate::ledger::event::{Answer, Event, RunSummary};
use crate::ledger::{About, Spend};
use crate::model::Call;

type Place = StepKey;

/// How a `go` left its run.
#[derive(Default)]
pub struct RunEnding {
    /// Why it stopped while steps could still move. No step is charged for it.
    pub halt: Option<Message>,
    pub waiting: Vec<Waiting>,
}

/// A card that has neither merged nor failed, so that its step stays active.
#[derive(serde::Serialize)]
pub struct Waiting {
    pub card: CardId,
    pub reason: Message,
    pub for_approval: bool,
}

struct Go<'a> {
    engine: &'a Engine,
    runs: &'a Runs,
    id: &'a RunId,
    /// The steps that wait for their cards.
    carded: Mutex<Vec<Carded>>,
    /// Those of the cards that could go no further when they were last looked at.
    waiting: Mutex<Vec<Waiting>>,
}

pub fn go(engine: &Engine, runs: &Runs, id: &RunId) -> Result<RunEnding> {
    for run in family(runs, id)? {
        if run.is_paused && !run.state().is_finished() {
            runs.ask(&run.id, RunRequest::Resume)?;
        }
    }
    let go = Go { engine, runs, id, carded: Mutex::default(), waiting: Mutex::default() };
    let mut halt = engine::run_steps(engine, &go)?.cut_short;
    if runs.load(id)?.state().is_finished() {
        halt = None;
    } else if halt.is_some() {
        // A pause or a budget is put in words that say how to go on.
        halt = engine.why_not_go_on()?.or(halt);
    }
    Ok(RunEnding { halt, waiting: go.waiting.into_inner() })
}

/// Whether any step of it may make a card, and so needs a backlog and a test command.
pub fn delivers(run: &Run) -> bool {
    fn any(mission: &Mission) -> bool {
        let mut steps = mission.steps.iter();
        steps.any(|step| step.delivers || step.part.as_ref().is_some_and(|it| any(&it.mission)))
    }
    any(&run.mission) || run.steps.iter().any(|step| step.delivers)
}

/// The run, and the runs of its parts that have begun.
pub fn family(runs: &Runs, id: &RunId) -> Result<Vec<Run>> {
    let run = runs.settle(id)?;
    let mut all = Vec::new();
    for step in run.begun_parts() {
        all.extend(family(runs, &run.child(step)?)?);
    }
    all.insert(0, run);
    Ok(all)
}

/// The calls for a run's steps, oldest first, each with what came of it.
pub fn load_answers(runs: &Runs, id: &RunId) -> Result<Vec<(Call, Answer)>> {
    let entries = runs.ledger.step_calls(Some(id))?.into_iter();
    let answers = entries.filter_map(|entry| match entry.event {
        Event::Answered { call, answer } => Some((*call, answer)),
        _ => None,
    });
    Ok(answers.collect())
}

/// Every call that a run has paid for, with its step: the step's own, and those of its cards.
pub fn load_calls(runs: &Runs, run: &Run) -> Result<Vec<(StepId, Call)>> {
    let (mut calls, cards) = (Vec::new(), card::StepCards::load(runs, run)?);
    for (call, _) in load_answers(runs, &run.id)? {
        let Some(step) = call.step_call.as_ref().map(|step_call| step_call.step.clone()) else {
            continue;
        };
        let card = cards.of(&call);
        calls.push((step.clone(), call));
        for cycle in card.map_or(Ok(Vec::new()), |card| runs.ledger.cycles_of(card))? {
            for entry in runs.ledger.entries_of(&cycle.id)? {
                if let Event::Answered { call, .. } = entry.event
                    && entry.cycle.as_ref() == Some(&cycle.id)
                {
                    calls.push((step.clone(), *call));
                }
            }
        }
    }
    for step in run.begun_parts() {
        let inside = load_calls(runs, &runs.load(&run.child(step)?)?)?;
        calls.extend(inside.into_iter().map(|(_, call)| (step.id.clone(), call)));
    }
    Ok(calls)
}

pub fn load_spend(runs: &Runs, run: &Run) -> Result<Spend> {
    Ok(Spend::of(load_calls(runs, run)?.iter().map(|(_, call)| call)))
}

impl Steps for Go<'_> {
    fn list_open(&self) -> Result<Vec<Place>> {
        let mut open = self.open_steps()?;
        let carded = self.carded.lock();
        open.retain(|place| carded.iter().all(|each| each.place != *place));
        Ok(open)
    }

    fn take_up(&self, place: &Place) -> Result<()> {
        if let StepProgress::Carded(carded) = self.work_on(place)? {
            self.hand_over(&carded)?;
            self.carded.lock().push(*carded);
        }
        Ok(())
    }

    fn cards(&self) -> Vec<CardId> {
        self.carded.lock().iter().map(|each| each.card.clone()).collect()
    }

    fn conclude(&self, card: &CardId, summary: &RunSummary) -> Result<()> {
        let (mut carded, mut waiting) = (self.carded.lock(), self.waiting.lock());
        let Some(at) = carded.iter().position(|each| each.card == *card) else { return Ok(()) };
        waiting.retain(|other| other.card != *card);
        match self.end_with_card(&carded[at], summary)? {
            Some(still) => waiting.push(still),
            None => _ = carded.remove(at),
        }
        Ok(())
    }
}

impl Go<'_> {
    /// The steps that are ready or under way. While the owner has paused the run, there are none.
    fn open_steps(&self) -> Result<Vec<Place>> {
        let family = family(self.runs, self.id)?;
        let mut open = Vec::new();
        if family.iter().all(|run| !run.is_paused || run.state().is_finished()) {
            let is_wanted = |run: &&Run| {
                let Some(whole) = family.iter().find(|it| Some(&it.id) == run.parent.as_ref())
                else {
                    return true;
                };
                whole.part_for(&run.id).is_some_and(|part| part.state == StepState::Active)
            };
            for run in family.iter().filter(is_wanted) {
                let steps = run.active().filter(|step| step.part.is_none()).chain(run.ready());
                open.extend(steps.map(|step| (run.id.clone(), step.id.clone())));
            }
        }
        Ok(open)
    }

    /// Tells whoever follows the run.
    fn tell(&self, (run, step): &Place, text: &Message) -> Result<()> {
        let (run, step, text) =
            (run.clone(), step.clone(), text.edit(|text| self.engine.mask(text)));
        self.runs.ledger.append(About::Loop, Event::Stepped { run, step, text }).map(drop)
    }
}
