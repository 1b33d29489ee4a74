//! Makes a run from its events. Nothing else changes one.

use anyhow::Result;
use jiff::Timestamp;

use super::{Note, Run, RunEvent, RunStep, Start, StepState};
use crate::ids::{RunId, StepId};
use crate::lang::{Message, msg};
use crate::mission::StepDefinition;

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
            steps: steps.into_iter().map(RunStep::new).collect(),
            escalations: Vec::new(),
            interventions: Vec::new(),
            accepted_risks: Vec::new(),
            notes: Vec::new(),
            loops: Vec::new(),
            is_paused: false,
            events: 1,
        }
    }

    /// The run after `events`.
    pub fn after(
        mut self,
        events: impl IntoIterator<Item = (Timestamp, RunEvent)>,
    ) -> Result<Self> {
        for (at, event) in events {
            self.apply(at, event)?;
            (self.updated, self.events) = (at, self.events + 1);
        }
        self.hold_what_cannot_start();
        Ok(self)
    }

    fn apply(&mut self, at: Timestamp, event: RunEvent) -> Result<()> {
        match event {
            RunEvent::Started(_) => anyhow::bail!(msg!("the run {} starts twice", self.id)),
            RunEvent::Replanned { steps } => {
                let mut old = std::mem::take(&mut self.steps);
                for step in steps {
                    let kept = old.iter().position(|each| each.id == step.id);
                    self.steps.push(match kept {
                        Some(kept) => old.swap_remove(kept).replanned(step),
                        None => RunStep::new(step),
                    });
                }
            }
            RunEvent::Began { step, by, tree } => {
                let step = self.step_mut(&step)?;
                step.move_to(StepState::Active, None);
                (step.by, step.tree, step.attempt) = (Some(by), tree, step.attempt + 1);
            }
            RunEvent::Carded { step, card } => self.step_mut(&step)?.card = Some(card),
            RunEvent::HandedIn { step, mut output } => {
                output.order = self.events;
                let step = self.step_mut(&step)?;
                step.earlier.extend(step.output.replace(*output));
                step.rounds += 1;
            }
            RunEvent::Rechecked { step, delivery } => {
                if let Some(output) = &mut self.step_mut(&step)?.output {
                    output.delivery = Some(delivery);
                }
            }
            RunEvent::Moved { step, to, reason } => {
                let step = self.step_mut(&step)?;
                step.move_to(to, reason);
            }
            RunEvent::RiskAccepted { key, severity } => self.accepted_risks.push((key, severity)),
            RunEvent::Reset { step, feedback, afresh } => {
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
            RunEvent::Approval { step, sha256 } => self.step_mut(&step)?.approval = sha256,
            RunEvent::Escalated(escalation) => {
                self.loops
                    .extend(escalation.step.clone().filter(|_| !escalation.reopened.is_empty()));
                self.escalations.push((at, escalation));
            }
            RunEvent::Intervened(intervention) => self.interventions.push((at, intervention)),
            RunEvent::Noted { step, key, value } => self.notes.push(Note { step, key, value }),
            RunEvent::Paused => self.is_paused = true,
            RunEvent::Resumed => self.is_paused = false,
        }
        Ok(())
    }

    fn hold_what_cannot_start(&mut self) {
        let has_undone = self.steps.iter().any(RunStep::is_undone);
        for at in 0..self.steps.len() {
            let step = &self.steps[at];
            if !step.is_waiting() {
                continue;
            }
            let needs = self.needs_of(step);
            let is_excused = step.despite_gaps && needs.iter().any(|need| !need.state.is_stuck());
            let stuck = needs.iter().find(|need| need.state.is_stuck() && !is_excused);
            // A merge that is undone fails a step behind steps that are already complete.
            let above = if has_undone { self.upstream(&step.id) } else { Vec::new() };
            let stuck = stuck.copied().or(above.into_iter().find(|above| above.is_undone()));
            let holder = stuck.map(|need| need.held_by.clone().unwrap_or(need.id.clone()));
            let step = &mut self.steps[at];
            step.state = if holder.is_some() { StepState::Blocked } else { StepState::Pending };
            step.reason = holder.as_ref().map(|holder| msg!("it waits on `{holder}`"));
            step.held_by = holder;
        }
    }

    fn step_mut(&mut self, id: &StepId) -> Result<&mut RunStep> {
        let at = self.number(&self.step(id)?.id);
        Ok(&mut self.steps[at])
    }
}

impl RunStep {
    fn new(step: StepDefinition) -> Self {
        Self {
            step,
            state: StepState::Pending,
            reason: None,
            planned_role: None,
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

    /// The same progress under a new plan, which may give the step another role.
    fn replanned(mut self, step: StepDefinition) -> Self {
        if step.role != self.step.role && self.planned_role.is_none() {
            self.planned_role = Some(self.step.role.clone());
        }
        Self { step, ..self }
    }

    fn move_to(&mut self, state: StepState, reason: Option<Message>) {
        (self.state, self.reason, self.held_by) = (state, reason, None);
    }
}
