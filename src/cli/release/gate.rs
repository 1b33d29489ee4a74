//! What must hold before a release: no drift, a clean audit, and checks that still pass.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use crate::board::{State, Stores};
use crate::cli::attest;
use crate::ids::CardId;
use crate::project::finding::{Check, Finding};
use crate::release::{Plan, Shipped};
use crate::workspace::Workspace;

pub fn run(workspace: &Arc<Workspace>, plan: &Plan, superseded: &[CardId]) -> Result<Vec<Finding>> {
    Ok([drift(workspace)?, audit(workspace)?, checks(workspace, plan, superseded)?].concat())
}

fn or_else(findings: Vec<Finding>, sound: Finding) -> Vec<Finding> {
    if findings.is_empty() { vec![sound] } else { findings }
}

pub fn drift(workspace: &Workspace) -> Result<Vec<Finding>> {
    let (check, stores) = (Check("drift"), Stores::load(workspace)?);
    let board = stores.board();
    let faults = board.cards().iter().filter(|card| card.state == State::Drift).map(|card| {
        let id = &card.row.id;
        let fix =
            format!("run `roll backlog reopen {id}`, or `roll backlog accept {id}` if it is done");
        check.fault(card.why.as_deref().unwrap_or("?"), fix).about(id.as_str())
    });
    Ok(or_else(faults.collect(), check.ok("git backs every Done card")))
}

fn audit(workspace: &Workspace) -> Result<Vec<Finding>> {
    let check = Check("audit");
    let faults = attest::audit(workspace)?.findings.into_iter().map(|(card, fault)| {
        check.fault(fault.detail, "see `roll attest audit`").about(card.as_str())
    });
    Ok(or_else(faults.collect(), check.ok("every Done card has its evidence")))
}

/// Runs the checks of the release's cards on what is released. A superseded card's run where it
/// landed.
pub fn checks(
    workspace: &Arc<Workspace>,
    plan: &Plan,
    superseded: &[CardId],
) -> Result<Vec<Finding>> {
    let (check, commit) = (Check("verify"), plan.commit.short());
    let is_superseded = |card: &&Shipped| superseded.contains(&card.id);
    let cards = plan
        .cards
        .iter()
        .map(|card| (&card.id, if is_superseded(&card) { &card.commit } else { &plan.commit }));
    let found = attest::recheck(workspace, &cards.collect::<Vec<_>>())?;
    let faults = found.failures.iter().map(|(card, why)| {
        let fix = format!("see `roll attest verify {card} --at {commit}`; if later work replaced the card's, add `--superseded {card}`");
        check.fault(why, fix).about(card.as_str())
    });
    let sound = match found.passed {
        0 => check.unknown("no card in it has a check to run"),
        passed => check.ok(format!("every check of its cards passes ({passed} in all)")),
    };
    let mut findings = or_else(faults.collect(), sound);
    findings.extend(BTreeSet::from_iter(&found.unverified).into_iter().map(|card| {
        check.unknown("it has a criterion that cannot be checked here").about(card.as_str())
    }));
    findings.extend(plan.cards.iter().filter(is_superseded).map(|card| {
        check
            .warning("it is superseded, so its checks ran only where it landed")
            .about(card.id.as_str())
    }));
    Ok(findings)
}
