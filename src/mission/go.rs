//! Runs a mission unattended, on the loop's engine.
//!
//! It alternates between two things until neither can move: agents for the steps that are ready,
//! side by side, and then the loop for the cards that those steps have made. Nothing is kept in
//! memory that the next run would need, so a kill is just an early stop.

mod card;
pub mod prompt;
mod step;

use std::collections::HashSet;
use std::sync::mpsc;
use std::thread;

use anyhow::{Result, anyhow};

use self::card::Carded;
use self::step::Progress;
use super::{Mission, Request, Run, Runs, StepState};
use crate::engine::Engine;
use crate::error::describe;
use crate::ids::{CardId, RunId, StepId};
use crate::ledger::event::{Answer, Event, Summary};
use crate::ledger::{About, Spend};
use crate::model::Call;
use crate::process::Stopped;

type Place = (RunId, StepId);

/// How a `go` left its run.
#[derive(Default)]
pub struct Ending {
    /// Why it stopped while steps could still move. No step is charged for it.
    pub halt: Option<String>,
    pub waiting: Vec<Waiting>,
}

/// A card that has neither merged nor failed, so that its step stays active.
#[derive(serde::Serialize)]
pub struct Waiting {
    pub card: CardId,
    pub reason: String,
    pub for_approval: bool,
}

struct Go<'a> {
    engine: &'a Engine,
    runs: &'a Runs,
    id: &'a RunId,
}

pub fn go(engine: &Engine, runs: &Runs, id: &RunId) -> Result<Ending> {
    let (go, mut ending) = (Go { engine, runs, id }, Ending::default());
    engine.session(|summary| {
        go.work(&mut ending, summary)?;
        summary.cut_short.clone_from(&ending.halt);
        Ok(())
    })?;
    Ok(ending)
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
    let (mut calls, cards) = (Vec::new(), card::Cards::load(runs, run)?);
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

impl Go<'_> {
    fn work(&self, ending: &mut Ending, summary: &mut Summary) -> Result<()> {
        for run in family(self.runs, self.id)?.iter().filter(|run| run.is_paused) {
            if !run.state().is_finished() {
                self.runs.ask(&run.id, Request::Resume)?;
            }
        }
        let mut set_down = HashSet::new();
        loop {
            let carded = self.ask_agents(&set_down, ending)?;
            if carded.is_empty() {
                break;
            }
            self.deliver(&carded, ending, summary)?;
            for each in carded {
                if let Some(waiting) = self.conclude(&each, summary)? {
                    ending.waiting.push(waiting);
                    set_down.insert(each.place);
                }
            }
        }
        Ok(())
    }

    /// Takes steps up as they become ready, until none is in hand. Returns those that made cards.
    fn ask_agents(&self, set_down: &HashSet<Place>, ending: &mut Ending) -> Result<Vec<Carded>> {
        let (sender, finished) = mpsc::channel();
        let (mut in_hand, mut carded) = (HashSet::new(), Vec::<Carded>::new());
        thread::scope(|scope| {
            loop {
                let is_free = |place: &Place| {
                    !set_down.contains(place)
                        && !in_hand.contains(place)
                        && carded.iter().all(|each| each.place != *place)
                };
                let mut open = self.open_steps()?;
                open.retain(is_free);
                if !open.is_empty() && ending.halt.is_none() {
                    ending.halt = self.engine.why_not_go_on()?;
                }
                let room = (self.engine.most_jobs() as usize).saturating_sub(in_hand.len());
                for place in open.into_iter().take(room).filter(|_| ending.halt.is_none()) {
                    in_hand.insert(place.clone());
                    let sender = sender.clone();
                    scope.spawn(move || {
                        let take_up = std::panic::AssertUnwindSafe(|| self.take_up(&place));
                        let progress = std::panic::catch_unwind(take_up).unwrap_or_else(|_| {
                            Err(anyhow!("Roll failed in the step {}", place.1))
                        });
                        // With nobody listening, the run has already failed and says why.
                        sender.send((place, progress)).is_ok()
                    });
                }
                if in_hand.is_empty() {
                    return Ok(carded);
                }
                let (place, progress) = finished.recv()?;
                in_hand.remove(&place);
                match progress {
                    Ok(Progress::Moved) => {}
                    Ok(Progress::Carded(each)) => carded.push(*each),
                    Err(error) if error.is::<Stopped>() => {
                        ending.halt.get_or_insert("it was stopped".to_owned());
                    }
                    Err(error) => {
                        _ = ending.halt.get_or_insert(self.engine.mask(&describe(&error)))
                    }
                }
            }
        })
    }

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
    fn tell(&self, (run, step): &Place, text: &str) -> Result<()> {
        let (run, step, text) = (run.clone(), step.clone(), self.engine.mask(text));
        self.runs.ledger.append(About::Loop, Event::Stepped { run, step, text }).map(drop)
    }
}
