//! A run of a mission: the fold of its events. Its state is computed, and never stored.
//!
//! The events are a stored format: a field may be added with a default, and none is renamed.

mod event;

use std::ops::Deref;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

pub use self::event::{
    By, Delivered, Escalation, Event, Intervention, Output, Remedy, SCHEMA, Start, Touch,
};
use super::{Mission, Step};
use crate::error::refuse;
use crate::ids::{CardId, Oid, RunId, StepId};
use crate::text;

words! {
    StepState {
        Pending = "pending",
        Active = "active",
        Completed = "completed",
        Partial = "partial",
        Failed = "failed",
        Blocked = "blocked",
        Skipped = "skipped",
    }
}

impl StepState {
    pub fn is_through(self) -> bool {
        matches!(self, Self::Completed | Self::Skipped)
    }

    pub fn is_stuck(self) -> bool {
        matches!(self, Self::Partial | Self::Failed | Self::Blocked)
    }
}

words! {
    RunState {
        Planning = "planning",
        Running = "running",
        Paused = "paused",
        Completed = "completed",
        Partial = "partial",
        Failed = "failed",
    }
}

impl RunState {
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::Partial | Self::Failed)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub id: RunId,
    pub task: String,
    pub mission: Mission,
    /// Its manifest or request, as it was at the start.
    pub input: Value,
    /// How the mission was chosen.
    pub route: Value,
    pub parent: Option<RunId>,
    /// The command that it belongs to, when that is not `roll mission`.
    pub kept_by: Option<String>,
    /// The base's tip and the test command at the start.
    pub base: Option<Oid>,
    pub test: Option<String>,
    pub started: Timestamp,
    pub updated: Timestamp,
    /// Each comes after all that it needs.
    pub steps: Vec<Planned>,
    pub escalations: Vec<(Timestamp, Escalation)>,
    pub interventions: Vec<(Timestamp, Intervention)>,
    pub notes: Vec<Note>,
    /// The steps that have sent work back since the owner last did, once for each time.
    pub loops: Vec<StepId>,
    pub is_paused: bool,
    /// How many events it is made of.
    pub events: u32,
}

/// A step, and how far it has come.
#[derive(Clone, Debug, PartialEq)]
pub struct Planned {
    pub step: Step,
    pub state: StepState,
    pub reason: Option<String>,
    /// The stuck step that blocks it. It is pending again once that one is.
    pub held_by: Option<StepId>,
    pub by: Option<By>,
    /// How often it has begun.
    pub attempt: u32,
    /// How often it has handed in since the owner last set it going.
    pub rounds: u32,
    /// The files as it began.
    pub tree: Option<Oid>,
    pub card: Option<CardId>,
    pub output: Option<Output>,
    pub earlier: Vec<Output>,
    /// Why it was sent back.
    pub feedback: Option<String>,
    /// The SHA-256 of the document that the owner approved.
    pub approval: Option<String>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Note {
    pub at: Timestamp,
    pub step: Option<StepId>,
    pub key: String,
    pub value: Value,
}

impl Deref for Planned {
    type Target = Step;

    fn deref(&self) -> &Step {
        &self.step
    }
}

impl Planned {
    fn new(step: Step) -> Self {
        Self {
            step,
            state: StepState::Pending,
            reason: None,
            held_by: None,
            by: None,
            attempt: 0,
            rounds: 0,
            tree: None,
            card: None,
            output: None,
            earlier: Vec::new(),
            feedback: None,
            approval: None,
        }
    }

    pub fn awaits_approval(&self) -> bool {
        self.state == StepState::Completed && self.needs_approval() && self.approval.is_none()
    }

    fn move_to(&mut self, state: StepState, reason: Option<String>) {
        (self.state, self.reason, self.held_by) = (state, reason, None);
    }
}

impl Run {
    pub fn new(id: RunId, at: Timestamp, start: Start) -> Self {
        let Start { schema: _, task, mission, steps, input, route, parent, kept_by, base, test } =
            start;
        Self {
            id,
            task,
            mission,
            input,
            route,
            parent,
            kept_by,
            base,
            test,
            started: at,
            updated: at,
            steps: steps.into_iter().map(Planned::new).collect(),
            escalations: Vec::new(),
            interventions: Vec::new(),
            notes: Vec::new(),
            loops: Vec::new(),
            is_paused: false,
            events: 1,
        }
    }

    /// The run after `events`.
    pub fn after(mut self, events: impl IntoIterator<Item = (Timestamp, Event)>) -> Result<Self> {
        for (at, event) in events {
            self.apply(at, event)?;
            (self.updated, self.events) = (at, self.events + 1);
        }
        self.hold_what_cannot_start();
        Ok(self)
    }

    fn apply(&mut self, at: Timestamp, event: Event) -> Result<()> {
        match event {
            Event::Started(_) => anyhow::bail!("the run {} starts twice", self.id),
            Event::Replanned { steps } => {
                let mut old = std::mem::take(&mut self.steps);
                for step in steps {
                    let kept = old.iter().position(|each| each.id == step.id);
                    self.steps.push(match kept {
                        Some(kept) => Planned { step, ..old.swap_remove(kept) },
                        None => Planned::new(step),
                    });
                }
            }
            Event::Began { step, by, tree } => {
                let step = self.step_mut(&step)?;
                step.move_to(StepState::Active, None);
                (step.by, step.tree, step.attempt) = (Some(by), tree, step.attempt + 1);
            }
            Event::Carded { step, card } => self.step_mut(&step)?.card = Some(card),
            Event::HandedIn { step, output } => {
                let step = self.step_mut(&step)?;
                step.earlier.extend(step.output.replace(*output));
                step.rounds += 1;
            }
            Event::Rechecked { step, delivery } => {
                if let Some(output) = &mut self.step_mut(&step)?.output {
                    output.delivery = Some(delivery);
                }
            }
            Event::Moved { step, to, reason } => self.step_mut(&step)?.move_to(to, reason),
            Event::Reset { step, feedback, afresh } => {
                self.loops.retain(|_| !afresh);
                let step = self.step_mut(&step)?;
                step.move_to(StepState::Pending, None);
                // A card whose work was never handed in may still be the one that delivers it.
                step.card.take_if(|_| step.output.as_ref().is_some_and(|it| it.delivery.is_some()));
                step.earlier.extend(step.output.take());
                (step.approval, step.tree) = (None, None);
                step.feedback = feedback;
                step.rounds = if afresh { 0 } else { step.rounds };
            }
            Event::Approval { step, sha256 } => self.step_mut(&step)?.approval = sha256,
            Event::Escalated(escalation) => {
                self.loops
                    .extend(escalation.step.clone().filter(|_| !escalation.reopened.is_empty()));
                self.escalations.push((at, escalation));
            }
            Event::Intervened(intervention) => self.interventions.push((at, intervention)),
            Event::Noted { step, key, value } => self.notes.push(Note { at, step, key, value }),
            Event::Paused => self.is_paused = true,
            Event::Resumed => self.is_paused = false,
        }
        Ok(())
    }

    fn hold_what_cannot_start(&mut self) {
        for at in 0..self.steps.len() {
            let step = &self.steps[at];
            if step.state != StepState::Pending && step.held_by.is_none() {
                continue;
            }
            let needs = self.needs_of(step);
            let is_excused = step.despite_gaps && needs.iter().any(|need| !need.state.is_stuck());
            let stuck = needs.iter().find(|need| need.state.is_stuck() && !is_excused);
            let holder = stuck.map(|need| need.held_by.clone().unwrap_or(need.id.clone()));
            let step = &mut self.steps[at];
            step.state = if holder.is_some() { StepState::Blocked } else { StepState::Pending };
            step.reason = holder.as_ref().map(|holder| format!("it waits on `{holder}`"));
            step.held_by = holder;
        }
    }

    pub fn state(&self) -> RunState {
        let any = |state| self.steps.iter().any(|step| step.state == state);
        let can_move =
            any(StepState::Active) || any(StepState::Pending) || self.awaiting().is_some();
        // A failure that the steps after it went on from is a gap, and the rest stands.
        let is_fatal = |step: &Planned| {
            let is_dead_end = || {
                let below = self.downstream(&step.id);
                !below.iter().any(|each| each.despite_gaps && each.state == StepState::Completed)
            };
            step.state == StepState::Failed && is_dead_end()
        };
        if can_move {
            match self.steps.iter().all(|step| step.attempt == 0) {
                _ if self.is_paused => RunState::Paused,
                true => RunState::Planning,
                false => RunState::Running,
            }
        } else if self.steps.iter().all(|step| step.state.is_through()) {
            RunState::Completed
        } else if self.steps.iter().any(is_fatal) {
            RunState::Failed
        } else if any(StepState::Partial) || any(StepState::Failed) {
            RunState::Partial
        } else {
            RunState::Paused
        }
    }

    pub fn is_ready(&self, step: &Planned) -> bool {
        let is_met = |need: &&Planned| need.state.is_through() || step.despite_gaps;
        let is_to_come = |above: &&Planned| {
            matches!(above.state, StepState::Pending | StepState::Active) || above.awaits_approval()
        };
        let needs = self.needs_of(step);
        step.state == StepState::Pending
            && needs.iter().all(|need| is_met(need) && !is_to_come(need))
            && !self.upstream(&step.id).iter().any(is_to_come)
    }

    /// The steps that could begin, were the run not paused.
    pub fn ready(&self) -> impl Iterator<Item = &Planned> {
        self.steps.iter().filter(|step| !step.is_stand_in() && self.is_ready(step))
    }

    pub fn active(&self) -> impl Iterator<Item = &Planned> {
        self.steps.iter().filter(|step| step.state == StepState::Active)
    }

    /// The first step that waits for the owner's approval.
    pub fn awaiting(&self) -> Option<&Planned> {
        self.steps.iter().find(|step| step.awaits_approval())
    }

    pub fn step(&self, id: &StepId) -> Result<&Planned> {
        self.steps.iter().find(|step| step.id == *id).ok_or_else(|| self.no_step(id.as_str()))
    }

    fn step_mut(&mut self, id: &StepId) -> Result<&mut Planned> {
        let at = self.number(&self.step(id)?.id);
        Ok(&mut self.steps[at])
    }

    /// The step that a person means: by its number, its id, or a role that only it has.
    pub fn find_step(&self, typed: &str) -> Result<&Planned> {
        let typed = typed.trim();
        let by_role = || {
            let mut found = self.steps.iter().filter(|step| step.answers_to(typed));
            found.next().filter(|_| found.next().is_none())
        };
        let found = match typed.parse::<usize>() {
            Ok(number) => self.steps.get(number),
            Err(_) => self.steps.iter().find(|step| step.id.as_str().eq_ignore_ascii_case(typed)),
        };
        found.or_else(by_role).ok_or_else(|| self.no_step(typed))
    }

    fn no_step(&self, typed: &str) -> anyhow::Error {
        let (id, last) = (&self.id, self.steps.len() - 1);
        refuse(
            format!("the run {id} has no step `{}`", text::clip(&text::one_line(typed), 60)),
            format!("its steps are 0 to {last}; `roll mission explain {id}` lists them"),
        )
    }

    /// Counts from 0.
    pub fn number(&self, id: &StepId) -> usize {
        self.steps.iter().take_while(|step| step.id != *id).count()
    }

    /// The step with this name in the mission's file, or its copies.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Planned> {
        self.steps.iter().filter(move |step| step.name.as_str() == name || step.id.as_str() == name)
    }

    pub fn needs_of(&self, step: &Step) -> Vec<&Planned> {
        self.steps.iter().filter(|other| step.waits_on(other)).collect()
    }

    /// Every step that leads to this one, in order.
    pub fn upstream(&self, id: &StepId) -> Vec<&Planned> {
        let mut found = reach(self.steps.iter().rev(), id, |known, other| known.waits_on(other));
        found.reverse();
        found
    }

    /// Every step that this one leads to, in order.
    pub fn downstream(&self, id: &StepId) -> Vec<&Planned> {
        reach(self.steps.iter(), id, |known, other| other.waits_on(known))
    }

    /// The newest note under `key`.
    pub fn note(&self, step: Option<&StepId>, key: &str) -> Option<&Value> {
        let mut notes = self.notes.iter().rev();
        notes.find(|note| note.step.as_ref() == step && note.key == key).map(|note| &note.value)
    }

    pub fn plan(&self) -> Vec<Step> {
        self.steps.iter().map(|step| step.step.clone()).collect()
    }

    /// The run that does a part of a composite task.
    pub fn child(&self, step: &Planned) -> Result<RunId> {
        self.child_at(step, step.attempt)
    }

    /// A part that begins again gets a new run.
    pub(super) fn child_at(&self, step: &Planned, attempt: u32) -> Result<RunId> {
        let again = if attempt > 1 { format!("-take{attempt}") } else { String::new() };
        Ok(format!("{}-{}{again}", self.id, step.id).parse()?)
    }
}

fn reach<'a>(
    steps: impl Iterator<Item = &'a Planned>,
    from: &StepId,
    is_linked: fn(&Step, &Step) -> bool,
) -> Vec<&'a Planned> {
    let mut found: Vec<&Planned> = Vec::new();
    for step in steps.skip_while(|step| step.id != *from) {
        if found.is_empty() || found.iter().any(|known| is_linked(known, step)) {
            found.push(step);
        }
    }
    found.into_iter().skip(1).collect()
}
