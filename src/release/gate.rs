//! What must hold before a release: no drift, a clean audit, and checks that still pass.

use std::sync::Arc;

use anyhow::Result;

use super::{Plan, Shipped};
use crate::board::{State, Stores};
use crate::evidence::audit::{self, CardFault};
use crate::evidence::cards::AttestedCard;
use crate::evidence::verify::{self, RerunResult, Target};
use crate::ids::CardId;
use crate::lang::msg;
use crate::project::finding::{HealthCheck, HealthFinding};
use crate::workspace::Workspace;

pub fn run(
    workspace: &Arc<Workspace>,
    subjects: &[AttestedCard],
    plan: &Plan,
    superseded: &[CardId],
) -> Result<Vec<HealthFinding>> {
    let mut findings = drift(workspace)?;
    findings.extend(audit(workspace, subjects)?);
    findings.extend(checks(workspace, subjects, plan, superseded)?);
    Ok(findings)
}

fn or_else(findings: Vec<HealthFinding>, sound: HealthFinding) -> Vec<HealthFinding> {
    if findings.is_empty() { vec![sound] } else { findings }
}

pub fn drift(workspace: &Workspace) -> Result<Vec<HealthFinding>> {
    let (check, stores) = (HealthCheck("drift"), Stores::load(workspace)?);
    let board = stores.board();
    let faults = board.cards().iter().filter(|card| card.state == State::Drift).map(|card| {
        let id = &card.row.id;
        let fix =
            msg!("run `roll backlog reopen {id}`, or `roll backlog accept {id}` if it is done");
        check.fault(card.why.clone().unwrap_or("?".into()), fix).about(id.as_str())
    });
    Ok(or_else(faults.collect(), check.ok("git backs every Done card")))
}

fn audit(workspace: &Workspace, subjects: &[AttestedCard]) -> Result<Vec<HealthFinding>> {
    let check = HealthCheck("audit");
    let found = audit::audit(workspace, subjects)?.findings;
    let faults = found.into_iter().map(|CardFault { card, fault }| {
        check.fault(fault.detail, "see `roll attest audit`").about(card.as_str())
    });
    Ok(or_else(faults.collect(), check.ok("every Done card has its evidence")))
}

/// Runs the checks of the release's cards on what is released. A superseded card's run where it
/// landed.
pub fn checks(
    workspace: &Arc<Workspace>,
    subjects: &[AttestedCard],
    plan: &Plan,
    superseded: &[CardId],
) -> Result<Vec<HealthFinding>> {
    let (check, commit) = (HealthCheck("verify"), plan.commit.short());
    let is_superseded = |card: &&Shipped| superseded.contains(&card.id);
    let mut targets = Vec::new();
    for card in &plan.cards {
        let at = if is_superseded(&card) { &card.commit } else { &plan.commit };
        let is_its = |subject: &&AttestedCard| subject.id == card.id && subject.delivery.is_some();
        if let Some(subject) = subjects.iter().find(is_its) {
            targets.push(Target::load(workspace, subject, Some(at))?);
        }
    }
    let verification = verify::verify(workspace, &targets, |_| Ok(()))?;

    let (mut faults, mut unverified) = (Vec::new(), Vec::new());
    for verified in &verification.cards {
        let card = &verified.card;
        let fix = msg!(
            "see `roll attest verify {card} --at {commit}`; if later work replaced the card's, add `--superseded {card}`"
        );
        let with = |result| verified.criteria.iter().filter(move |it| it.rerun.result == result);
        let failures = with(RerunResult::Failed)
            .map(|it| msg!("{}: {}", it.id, it.rerun.reason.clone().unwrap_or("?".into())));
        for why in verified.error.clone().into_iter().chain(failures) {
            faults.push(check.fault(why, &fix).about(card.as_str()));
        }
        if with(RerunResult::Unverified).next().is_some() {
            let unknown = check.unknown("it has a criterion that cannot be checked here");
            unverified.push(unknown.about(card.as_str()));
        }
    }
    let sound = match verification.passed {
        0 => check.unknown("no card in it has a check to run"),
        passed => check.ok(msg!("every check of its cards passes ({passed} in all)")),
    };
    let mut findings = or_else(faults, sound);
    findings.extend(unverified);
    findings.extend(plan.cards.iter().filter(is_superseded).map(|card| {
        check
            .warning("it is superseded, so its checks ran only where it landed")
            .about(card.id.as_str())
    }));
    Ok(findings)
}
