//! A run of a mission, and what can be asked of it. Its state is computed, and never stored.

pub mod decide;
mod event;
mod fold;
pub mod moves;
pub mod recovery;
pub mod replan;
#[cfg(test)]
mod tests;
pub mod view;

use std::ops::Deref;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, IntoStaticStr, VariantArray};

pub use self::event::{
    By, Delivered, Escalation, HandedIn, Intervention, InterventionKind, Remedy, RunEvent, SCHEMA,
    Start, StepState,
};
use super::artifact::finding::Severity;
use super::definition::words::Until;
use super::{Mission, StepDefinition};
use crate::error::refuse;
use crate::ids::{CardId, Oid, RunId, StepId};
use crate::lang::{Message, msg};
use crate::role::artifact::slug;
use crate::{lang, text};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum RunState {
    Planning,
    Running,
    Paused,
    Completed,
    Partial,
    Failed,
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
    /// Set only on the runs in which Roll 5 mirrored a delegation.
    pub kept_by: Option<String>,
    /// The base's tip and the test command at the start.
    pub base: Option<Oid>,
    pub test: Option<String>,
    pub started: Timestamp,
    pub updated: Timestamp,
    /// Each comes after all that it needs.
    pub steps: Vec<RunStep>,
    pub escalations: Vec<(Timestamp, Escalation)>,
    pub interventions: Vec<(Timestamp, Intervention)>,
    /// The key of each finding that the owner has let stand, with its severity at the time.
    pub accepted_risks: Vec<(String, Option<Severity>)>,
    notes: Vec<Note>,
    /// The steps that have sent work back since the owner last did, once for each time.
    pub loops: Vec<StepId>,
    pub is_paused: bool,
    /// How many events it is made of.
    pub events: u32,
}

/// A step, and how far it has come.
#[derive(Clone, Debug, PartialEq)]
pub struct RunStep {
    pub step: StepDefinition,
    pub state: StepState,
    pub reason: Option<Message>,
    /// The role that the plan gave it, if the owner has since rerouted it to another.
    pub planned_role: Option<String>,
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
    pub output: Option<HandedIn>,
    pub earlier: Vec<HandedIn>,
    /// Why it was sent back.
    pub feedback: Option<String>,
    /// The SHA-256 of the document that the owner approved.
    pub approval: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
struct Note {
    step: Option<StepId>,
    key: String,
    value: Value,
}

impl Deref for RunStep {
    type Target = StepDefinition;

    fn deref(&self) -> &StepDefinition {
        &self.step
    }
}

impl RunStep {
    /// Whether its turn is still to come: it is pending, or blocked only by another step.
    pub fn is_waiting(&self) -> bool {
        self.state == StepState::Pending || self.held_by.is_some()
    }

    /// Whether it is a part of a composite task, and its run has been started.
    pub fn has_child(&self) -> bool {
        self.part.is_some() && self.attempt > 0
    }

    /// What it handed in over all its rounds, oldest first.
    pub fn outputs(&self) -> impl Iterator<Item = &HandedIn> {
        self.earlier.iter().chain(&self.output)
    }

    /// Whether the plan calls it `word`. A rerouted step keeps its place in the escalations of the
    /// role that it was planned for.
    pub fn was_planned_as(&self, word: &str) -> bool {
        let role = self.planned_role.as_ref().unwrap_or(&self.role);
        self.id.as_str() == word || self.name.as_str() == word || slug(role) == slug(word)
    }

    /// Whether `word` is its id, its name, its role or the role that it was planned for.
    pub fn answers_to(&self, word: &str) -> bool {
        self.step.answers_to(word) || self.was_planned_as(word)
    }

    /// Whether it has failed because its merge was reverted.
    fn is_undone(&self) -> bool {
        let delivery = self.output.as_ref().and_then(|output| output.delivery.as_ref());
        self.state == StepState::Failed && matches!(delivery, Some(Delivered::Undone { .. }))
    }

    /// Whether it is in trouble of its own, and not only behind a step that is.
    pub fn is_stuck_itself(&self) -> bool {
        self.state.is_stuck() && self.held_by.is_none()
    }

    /// Its reason for a person: Roll's words in their language, and anyone else's as they are.
    pub fn shown_reason(&self) -> Option<String> {
        self.reason.as_ref().map(lang::say)
    }

    /// Whether it is an advisory review in the last round that its cap allows.
    pub fn is_last_review(&self) -> bool {
        let review = self.repeat.as_ref().filter(|repeat| repeat.until == Until::Reviewed);
        review.is_some_and(|repeat| self.earlier.len() + 1 >= repeat.max as usize)
    }

    pub fn awaits_approval(&self) -> bool {
        self.state == StepState::Completed && self.needs_approval() && self.approval.is_none()
    }
}

impl Run {
    pub fn state(&self) -> RunState {
        let any = |state| self.steps.iter().any(|step| step.state == state);
        let can_move =
            any(StepState::Active) || any(StepState::Pending) || self.awaiting().is_some();
        // A failure that the steps after it went on from is a gap, and the rest stands.
        let is_fatal = |step: &RunStep| {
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

    pub fn is_ready(&self, step: &RunStep) -> bool {
        let is_met = |need: &&RunStep| need.state.is_through() || step.despite_gaps;
        let is_to_come = |above: &&RunStep| {
            matches!(above.state, StepState::Pending | StepState::Active) || above.awaits_approval()
        };
        let needs = self.needs_of(step);
        step.state == StepState::Pending
            && needs.iter().all(|need| is_met(need) && !is_to_come(need))
            && !self.upstream(&step.id).iter().any(is_to_come)
    }

    /// The steps that could begin, were the run not paused.
    pub fn ready(&self) -> impl Iterator<Item = &RunStep> {
        self.steps.iter().filter(|step| !step.is_stand_in() && self.is_ready(step))
    }

    pub fn active(&self) -> impl Iterator<Item = &RunStep> {
        self.steps.iter().filter(|step| step.state == StepState::Active)
    }

    /// The first step that waits for the owner's approval.
    pub fn awaiting(&self) -> Option<&RunStep> {
        self.steps.iter().find(|step| step.awaits_approval())
    }

    /// The first step that is stuck itself. A part with a run of its own speaks for itself.
    pub fn stuck(&self) -> Option<&RunStep> {
        self.steps.iter().find(|step| step.is_stuck_itself() && !step.has_child())
    }

    pub fn retry_command(&self, step: &StepId) -> String {
        format!("roll mission retry {} --run {}", self.number(step), self.id)
    }

    /// What the approval of `step` is about: its own output, or that of the step that it reviews.
    pub fn to_approve<'a>(&'a self, step: &'a RunStep) -> impl Iterator<Item = &'a HandedIn> {
        let name = step.approves.as_ref().unwrap_or(&step.id);
        self.named(name.as_str()).filter_map(|step| step.output.as_ref())
    }

    /// A named gate is passed when every step that names it is complete, and approved if it must be.
    pub fn gates_passed(&self) -> Vec<&str> {
        let mut passed = Vec::new();
        for gate in self.steps.iter().filter_map(|step| step.passes.as_deref()) {
            let mut naming = self.steps.iter().filter(|step| step.passes.as_deref() == Some(gate));
            if naming.all(|step| step.state == StepState::Completed && !step.awaits_approval())
                && !passed.contains(&gate)
            {
                passed.push(gate);
            }
        }
        passed
    }

    /// Whether the owner has paused it while there is still work to do.
    pub fn is_on_hold(&self) -> bool {
        self.is_paused && !self.state().is_finished()
    }

    pub fn step(&self, id: &StepId) -> Result<&RunStep> {
        self.steps.iter().find(|step| step.id == *id).ok_or_else(|| self.no_step(id.as_str()))
    }

    /// The step that a person means: by its number, its id, or a role that only it has.
    pub fn find_step(&self, typed: &str) -> Result<&RunStep> {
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
            msg!("the run {id} has no step `{}`", text::clip(&text::one_line(typed), 60)),
            msg!("its steps are 0 to {last}; `roll mission explain {id}` lists them"),
        )
    }

    /// Counts from 0.
    pub fn number(&self, id: &StepId) -> usize {
        self.steps.iter().take_while(|step| step.id != *id).count()
    }

    /// The step with this name in the mission's file, or its copies.
    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a RunStep> {
        self.steps.iter().filter(move |step| step.name.as_str() == name || step.id.as_str() == name)
    }

    pub fn needs_of(&self, step: &StepDefinition) -> Vec<&RunStep> {
        self.steps.iter().filter(|other| step.waits_on(other)).collect()
    }

    /// Every step that leads to this one, in order.
    pub fn upstream(&self, id: &StepId) -> Vec<&RunStep> {
        let mut found = reach(self.steps.iter().rev(), id, |known, other| known.waits_on(other));
        found.reverse();
        found
    }

    /// Every step that this one leads to, in order.
    pub fn downstream(&self, id: &StepId) -> Vec<&RunStep> {
        reach(self.steps.iter(), id, |known, other| other.waits_on(known))
    }

    /// The newest note under `key`.
    pub fn note(&self, step: Option<&StepId>, key: &str) -> Option<&Value> {
        let mut notes = self.notes.iter().rev();
        notes.find(|note| note.step.as_ref() == step && note.key == key).map(|note| &note.value)
    }

    pub fn plan(&self) -> Vec<StepDefinition> {
        self.steps.iter().map(|step| step.step.clone()).collect()
    }

    /// What its steps handed in over all their rounds.
    pub fn outputs(&self) -> impl Iterator<Item = &HandedIn> {
        self.steps.iter().flat_map(RunStep::outputs)
    }

    pub fn begun_parts(&self) -> impl Iterator<Item = &RunStep> {
        self.steps.iter().filter(|step| step.has_child())
    }

    /// The part whose latest run is `child`.
    pub fn part_for(&self, child: &RunId) -> Option<&RunStep> {
        self.steps.iter().find(|part| self.child(part).is_ok_and(|id| id == *child))
    }

    /// The run that does a part of a composite task.
    pub fn child(&self, step: &RunStep) -> Result<RunId> {
        self.child_at(step, step.attempt)
    }

    /// A part that begins again gets a new run.
    pub(super) fn child_at(&self, step: &RunStep, attempt: u32) -> Result<RunId> {
        let again = if attempt > 1 { format!("-take{attempt}") } else { String::new() };
        Ok(format!("{}-{}{again}", self.id, step.id).parse()?)
    }
}

fn reach<'a>(
    steps: impl Iterator<Item = &'a RunStep>,
    from: &StepId,
    is_linked: fn(&StepDefinition, &StepDefinition) -> bool,
) -> Vec<&'a RunStep> {
    let mut found: Vec<&RunStep> = Vec::new();
    for step in steps.skip_while(|step| step.id != *from) {
        if found.is_empty() || found.iter().any(|known| is_linked(known, step)) {
            found.push(step);
        }
    }
    found.into_iter().skip(1).collect()
}
