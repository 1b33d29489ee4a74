//! The prompt that a cycle calls for, which is the same for the loop's agents and for a host.

use anyhow::{Context, Result};

use super::cycle::Cycle;
use crate::git::Change;
use crate::ledger::event::Feedback;
use crate::role::{Prompt, design, prompt};
use crate::workspace::Workspace;

/// `red_base` is shown when nothing else has come back, and `last_failure` until there is work.
pub(super) fn builder(
    workspace: &Workspace,
    cycle: &Cycle,
    red_base: Option<&Feedback>,
    last_failure: Option<&str>,
) -> Result<Prompt> {
    let design = cycle.design.as_ref().map(design::read_approach).transpose();
    let design = design.map_err(anyhow::Error::msg)?;
    let job = prompt::BuildInput {
        brief: &cycle.brief,
        base: &cycle.base,
        design: design.as_deref(),
        has_work: cycle.work.is_some(),
        account: &cycle.account,
        checks: &cycle.proposed_checks,
        paths: &paths_of(&changes(workspace, cycle)?),
        feedback: cycle.feedback.as_ref().or(red_base),
        last_failure: last_failure.filter(|_| cycle.work.is_none()),
        reminder: cycle.reminder.as_ref(),
    };
    prompt::build(workspace, &job)
}

pub(super) fn reviewer(
    workspace: &Workspace,
    cycle: &Cycle,
    changes: &[Change],
    diff: &str,
) -> Result<Prompt> {
    let job = prompt::Evaluate {
        brief: &cycle.brief,
        base: &cycle.base,
        summary: &cycle.describe_change().unwrap_or_default(),
        gate: cycle.gate.as_ref().context("a review needs a gate")?,
        changed: changes.iter().map(ToString::to_string).collect(),
        paths: &paths_of(changes),
        diff,
        earlier: cycle.earlier_reviews.last(),
        reminder: cycle.reminder.as_ref(),
    };
    prompt::evaluate(workspace, &job)
}

/// How the cycle's work differs from its base.
pub(super) fn changes(workspace: &Workspace, cycle: &Cycle) -> Result<Vec<Change>> {
    let Some(work) = &cycle.work else { return Ok(Vec::new()) };
    workspace.repo.changes(&cycle.base, &work.tree)
}

fn paths_of(changes: &[Change]) -> Vec<String> {
    changes.iter().map(|change| change.path.to_string_lossy().into_owned()).collect()
}
