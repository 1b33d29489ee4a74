//! Gives jobs to the steps of a mission.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::Scope;

use anyhow::{Result, anyhow};

use super::{Scheduler, Signal, tell};
use crate::error::describe;
use crate::ids::{CardId, RunId, StepId};
use crate::lang::msg;
use crate::ledger::event::RunSummary;
use crate::process::Stopped;

/// Names a step of a mission's run.
pub type StepKey = (RunId, StepId);

/// A mission's work, as the scheduler sees it: steps, and the cards that they make.
pub trait Steps: Sync {
    /// The steps that an agent could work on now.
    fn list_open(&self) -> Result<Vec<StepKey>>;

    /// Works on a step, in a job of its own. After an error, the run starts nothing more.
    fn take_up(&self, step: &StepKey) -> Result<()>;

    /// The cards that steps are waiting for. The run takes no others.
    fn cards(&self) -> Vec<CardId>;

    /// One of those cards has gone as far as it can for now.
    fn conclude(&self, card: &CardId, summary: &RunSummary) -> Result<()>;
}

impl<'e> Scheduler<'e> {
    pub(super) fn start_steps<'s>(
        &mut self,
        steps: &'e dyn Steps,
        threads: &'s Scope<'s, '_>,
    ) -> Result<()>
    where
        'e: 's,
    {
        for step in steps.list_open()? {
            if self.steps_in_hand.contains(&step) {
                continue;
            }
            if let Some(reason) = self.halt()?.or(self.limit()?) {
                self.summary.cut_short.get_or_insert(reason);
                break;
            }
            let Some(job) = self.engine.jobs.try_take() else { break };
            self.steps_in_hand.insert(step.clone());
            let sender = self.sender.clone();
            threads.spawn(move || {
                let result = catch_unwind(AssertUnwindSafe(|| steps.take_up(&step)))
                    .unwrap_or_else(|_| Err(anyhow!(msg!("Roll failed in the step {}", step.1))));
                drop(job);
                tell(&sender, Signal::StepFinished(step, result));
            });
        }
        Ok(())
    }

    pub(super) fn finish_step(&mut self, step: &StepKey, result: Result<()>) {
        self.steps_in_hand.remove(step);
        self.runtime.live.hide(step.1.as_str());
        if let Err(error) = result {
            let reason = match error.is::<Stopped>() {
                true => msg!("it was stopped"),
                false => self.runtime.mask_message(&describe(&error)),
            };
            self.summary.cut_short.get_or_insert(reason);
        }
    }
}
