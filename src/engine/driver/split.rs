//! Splits a card that its builder finds too big.
//!
//! The designer's plan is in the ledger before anything is done with it, so it is paid for once.

use std::collections::HashSet;

use anyhow::Result;

use super::roles::Roles;
use crate::backlog::{self, Backlog, SplitOptions};
use crate::engine::base_branch::BaseBranch;
use crate::engine::open_cycle::{DriverOutcome, OpenCycle};
use crate::engine::permits::HeldJob;
use crate::error::{Refusal, describe};
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::ledger::event::{End, Event};
use crate::model::{Cause, Failure};
use crate::role::design::{self, DesignTask};

pub(super) fn split(
    open: &mut OpenCycle,
    base: &BaseBranch,
    roles: &mut Roles,
    job: &mut HeldJob,
) -> Result<()> {
    match try_split(open, base, roles, job) {
        // Another attempt would pay a builder to say the same.
        Err(error) if error.is::<Refusal>() => block_as_too_big(open, describe(&error)),
        result => result,
    }
}

fn try_split(
    open: &mut OpenCycle,
    base: &BaseBranch,
    roles: &mut Roles,
    job: &mut HeldJob,
) -> Result<()> {
    let runtime = open.runtime;
    let root = runtime.workspace.root();
    if let Some(whole) = &Backlog::load(root)?.require(&open.card)?.split_from {
        return block_as_too_big(open, msg!("a part of {whole} is not split again"));
    }
    if runtime.options.no_split {
        return block_as_too_big(open, "this run splits no card");
    }
    let Some(plan) = &open.cycle.plan else {
        let (brief, said) = (open.cycle.brief.clone(), builders_words(open));
        return roles.ask_designer(open, &DesignTask::Split { brief: &brief, said: &said }, job);
    };
    let parts = design::read_plan(plan).map_err(anyhow::Error::msg)?;
    let mut used: HashSet<CardId> = base.history().used_ids().cloned().collect();
    used.extend(runtime.ledger.tallies()?.into_keys());
    let options = SplitOptions { dry_run: false, lettered: base.forge.remote.is_some() };
    let parts = backlog::split(root, &open.card, &parts, options, &used)?;

    open.shelve_work()?;
    let parts: Vec<_> = parts.iter().map(CardId::as_str).collect();
    let reason = msg!("split into {}", parts.join(", "));
    open.leave(Event::Ended(End::Dropped { reason }), DriverOutcome::Split)
}

fn builders_words(open: &OpenCycle) -> String {
    open.cycle.summary.clone().unwrap_or_default()
}

fn block_as_too_big(open: &mut OpenCycle, why: impl Into<Message>) -> Result<()> {
    let why = why.into();
    let reason = msg!("it is too big, and {why}. The builder says: {}", builders_words(open));
    open.record(Event::Failing { failure: Failure { cause: Cause::Card, reason }, block: true })
}
