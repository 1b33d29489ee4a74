//! The steps that pay a designer: splitting a card that is too big, and designing one beforehand.
//!
//! The designer's answer is in the ledger before anything is done with it, so it is paid for once.

use std::collections::HashSet;

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Driver, Outside, Report};
use crate::backlog::{self, Backlog, SplitOptions};
use crate::engine::live::{Doing, PREPARING};
use crate::engine::upkeep;
use crate::error::{Refusal, describe};
use crate::ids::{CardId, Role};
use crate::ledger::event::{End, Event};
use crate::model::{Cause, Failure};
use crate::role::design::{self, Task};
use crate::role::hand_back::Problem;
use crate::role::prompt;
use crate::slot::Purpose;

impl Driver<'_> {
    pub(super) fn design(&mut self) -> Result<()> {
        let (brief, last_failure) = (self.cycle.brief.clone(), self.last_failure.clone());
        self.ask_designer(&Task::Approach { brief: &brief, last_failure: last_failure.as_deref() })
    }

    pub(super) fn split(&mut self) -> Result<()> {
        let Err(error) = self.try_split() else { return Ok(()) };
        if !error.is::<Refusal>() {
            return Err(error);
        }
        // Another attempt would pay a builder to say the same.
        self.block_as_too_big(&describe(&error))
    }

    fn try_split(&mut self) -> Result<()> {
        let (engine, workspace) = (self.engine, &self.engine.workspace);
        if let Some(whole) = &Backlog::load(workspace.root())?.require(&self.card)?.split_from {
            return self.block_as_too_big(&format!("a part of {whole} is not split again"));
        }
        if engine.options.no_split {
            return self.block_as_too_big("this run splits no card");
        }
        let Some(plan) = &self.cycle.plan else {
            let (brief, said) = (self.cycle.brief.clone(), self.builders_words());
            return self.ask_designer(&Task::Split { brief: &brief, said: &said });
        };
        let parts = design::read_plan(plan).map_err(anyhow::Error::msg)?;
        let mut used: HashSet<CardId> = engine.history.lock().used_ids().cloned().collect();
        used.extend(engine.ledger.tallies()?.into_keys());
        let options = SplitOptions { dry_run: false, lettered: engine.forge.remote.is_some() };
        let parts = backlog::split(workspace.root(), &self.card, &parts, options, &used)?;

        upkeep::shelve_work(&workspace.repo, &self.id, &self.cycle)?;
        let parts: Vec<_> = parts.iter().map(CardId::as_str).collect();
        let reason = format!("split into {}", parts.join(", "));
        self.record(Event::Ended(End::Dropped { reason }))?;
        self.left = Some(Report::Split);
        Ok(())
    }

    fn builders_words(&self) -> String {
        self.cycle.summary.clone().unwrap_or_default()
    }

    fn block_as_too_big(&mut self, why: &str) -> Result<()> {
        let reason =
            format!("it is too big, and {why}. The builder says: {}", self.builders_words());
        self.record(Event::Failing { failure: Failure { cause: Cause::Card, reason }, block: true })
    }

    fn ask_designer(&mut self, task: &Task) -> Result<()> {
        self.take_job()?;
        let Some(chosen) = self.cast(Role::Design)? else { return Ok(()) };
        self.show(Doing::Design, Some(&chosen.0.name), PREPARING);
        let (engine, base) = (self.engine, self.cycle.base.clone());
        let backlog = Backlog::load(engine.workspace.root())?;
        let reminder = self.cycle.reminder.as_ref();
        let prompt = design::prompt(&engine.workspace, task, &backlog, &base, reminder)?;
        engine.slots.with(Purpose::Read, &base, |slot| {
            prompt::prepare_reader(slot, (&base, &base), &self.logs())
                .context(Outside("cannot prepare a slot"))?;
            let answer = self.ask(Role::Design, chosen, &prompt, slot)?;
            self.after(&answer)
        })
    }

    /// A plan that the backlog would refuse goes back to the designer, as a malformed one does.
    pub(super) fn check_design(&self, hand_back: Value) -> Result<Value, Problem> {
        if self.cycle.too_big {
            let (root, parts) = (self.engine.workspace.root(), design::read_plan(&hand_back)?);
            let options = SplitOptions { dry_run: true, lettered: false };
            backlog::split(root, &self.card, &parts, options, &HashSet::new())
                .map_err(|error| format!("{error:#}"))?;
        } else {
            design::read_approach(&hand_back)?;
        }
        Ok(hand_back)
    }
}
