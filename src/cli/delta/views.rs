//! What the commands of a delegation print.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::cli::output::{self, View};
use crate::cli::print;
use crate::ids::{CardId, CycleId, Oid, RunId};
use crate::lang::say;
use crate::ledger::event::GateResult;
use crate::mission::Runs;
use crate::mission::host::delta::{Delegation, DelegationState, Stage, StageResult};
use crate::model::{Disposition, Proof, Review};
use crate::text;

#[derive(Serialize)]
struct DelegationView<'a> {
    delegation: &'a RunId,
    story: &'a CardId,
    cycle: &'a CycleId,
    status: DelegationState,
    stage: Option<Stage>,
    reason: Option<&'a str>,
    disposition: Option<Disposition>,
    terms: Terms<'a>,
    slot: Option<PathBuf>,
    hand_back: Option<PathBuf>,
    peer_hand_back: Option<PathBuf>,
    r#ref: Option<String>,
    tree: Option<&'a Oid>,
    review: Option<&'a Review>,
    peer: Option<&'a Value>,
    revisions: u32,
    /// Always null, because nobody tells Roll what the owner's own agent costs.
    cost_usd: Option<f64>,
    next: Option<String>,
}

#[derive(Serialize)]
struct Terms<'a> {
    profile: &'a str,
}

impl<'a> DelegationView<'a> {
    fn of(runs: &Runs, delegation: &'a Delegation) -> Self {
        let (record, cycle) = (&delegation.record, &delegation.hosted.cycle);
        let (stage, is_with_host) = (delegation.stage(), delegation.is_with_host());
        let can_be_judged = is_with_host && stage.is_none_or(|stage| stage == Stage::Evaluator);
        Self {
            delegation: &record.id,
            story: &record.story,
            cycle: &record.cycle,
            status: delegation.progress(),
            stage,
            reason: delegation.reason(),
            disposition: record.disposition,
            terms: Terms { profile: &record.profile },
            slot: is_with_host.then(|| delegation.slot(&runs.workspace)),
            hand_back: stage.map(|stage| delegation.hand_back(runs, stage)),
            peer_hand_back: can_be_judged.then(|| delegation.hand_back(runs, Stage::Peer)),
            r#ref: delegation.work_ref(),
            tree: cycle.work.as_ref().map(|work| &work.tree),
            review: cycle.review.as_ref(),
            peer: record.peer.as_ref(),
            revisions: cycle.revisions,
            cost_usd: None,
            next: delegation.next(),
        }
    }
}

impl View for DelegationView<'_> {
    fn draw(&self) -> Result<()> {
        let Self { delegation: id, story, status, .. } = self;
        out!("{story}, delegation {id}: {status}. Cost: ?")?;
        if let Some((slot, hand_back)) = self.slot.as_ref().zip(self.hand_back.as_ref()) {
            out!("Slot: {slot}", slot = print::path(slot))?;
            out!("Hand-back: {path}", path = print::path(hand_back))?;
        }
        match (status, self.reason) {
            (DelegationState::Ended, Some(reason)) => {
                out!("Why: {reason}", reason = text::one_line(&say(reason)))?;
            }
            (DelegationState::HandoffReady, _) => out!("It is not Done until it has merged.")?,
            (DelegationState::InProgress | DelegationState::Merged | DelegationState::Ended, _) => {
            }
        }
        if let Some(name) = &self.r#ref {
            out!("The work is kept as {name}")?;
        }
        if let Some(command) = &self.next {
            out!("Next: {command}")?;
        }
        Ok(())
    }
}

/// A delegation after one command, with what that command found and the next role's prompt.
#[derive(Serialize)]
pub struct StageView<'a> {
    #[serde(flatten)]
    delegation: DelegationView<'a>,
    gate: Option<GateView<'a>>,
    receipt: Option<&'a Path>,
    prompt: Option<String>,
}

#[derive(Serialize)]
struct GateView<'a> {
    passed: bool,
    result: &'a GateResult,
    criteria: Vec<CriterionView<'a>>,
}

#[derive(Serialize)]
struct CriterionView<'a> {
    id: &'a str,
    proof: Proof,
}

impl<'a> StageView<'a> {
    pub fn of(runs: &Runs, delegation: &'a Delegation, checked: &'a StageResult) -> Result<Self> {
        let is_preflight = checked.receipt.is_some();
        let stage = delegation.stage().filter(|_| !is_preflight);
        let gate = checked.gate.as_ref().map(|(gate, result)| {
            let criteria =
                gate.criteria.iter().map(|it| CriterionView { id: &it.id, proof: it.proof });
            GateView { passed: !checked.is_red(), result, criteria: criteria.collect() }
        });
        Ok(Self {
            delegation: DelegationView::of(runs, delegation),
            gate,
            receipt: checked.receipt.as_deref(),
            prompt: stage.map(|stage| delegation.prompt(runs, stage)).transpose()?,
        })
    }

    fn draw_gate(&self, gate: &GateView) -> Result<()> {
        match gate.result {
            GateResult::Passed => {
                let proofs =
                    gate.criteria.iter().map(|it| format!("{} {}", it.id, say(it.proof.name())));
                out!("The gate passed: {proofs}", proofs = proofs.collect::<Vec<_>>().join(", "))?;
            }
            GateResult::Red(feedback) => {
                // A prompt already has the detail.
                if self.prompt.is_none() {
                    out!("{}\n", text::plain(&feedback.detail))?;
                }
                out!("The gate is red: {why}", why = text::one_line(&say(&feedback.summary)))?;
            }
            GateResult::Broken(failure) => {
                let why = text::one_line(&say(&failure.reason));
                out!("The gate cannot judge the work: {why}")?;
            }
        }
        Ok(())
    }
}

impl View for StageView<'_> {
    fn draw(&self) -> Result<()> {
        if let Some(prompt) = &self.prompt {
            out!("{}\n", text::plain(prompt).trim_end())?;
        }
        if let Some(gate) = &self.gate {
            self.draw_gate(gate)?;
        }
        if let Some(receipt) = self.receipt {
            out!("The receipt is {path}", path = print::path(receipt))?;
        }
        self.delegation.draw()
    }
}

#[derive(Serialize)]
pub struct DelegationList<'a> {
    delegations: Vec<DelegationView<'a>>,
}

impl<'a> DelegationList<'a> {
    pub fn of(runs: &Runs, all: &'a [Delegation]) -> Self {
        Self { delegations: all.iter().map(|it| DelegationView::of(runs, it)).collect() }
    }
}

impl View for DelegationList<'_> {
    fn draw(&self) -> Result<()> {
        if self.delegations.is_empty() {
            return Ok(out!("There are no delegations. `roll delta prepare ID` makes one.")?);
        }
        let row = |it: &DelegationView| {
            let (status, stage) = (it.status.to_string(), it.stage.map_or("", Stage::name));
            [it.delegation.as_str(), it.story.as_str(), &status, stage, "?"].map(str::to_owned)
        };
        output::table(
            ["DELEGATION", "CARD", "STATE", "STAGE", "COST"],
            self.delegations.iter().map(row),
        )
    }
}

#[derive(Default, Serialize)]
pub struct DelegationMetrics {
    delegations: usize,
    in_progress: usize,
    handoff_ready: usize,
    merged: usize,
    ended: usize,
    merged_first_pass: usize,
    revisions: u32,
    cost_usd: Option<f64>,
}

impl DelegationMetrics {
    pub fn of(all: &[Delegation]) -> Self {
        let mut metrics = Self { delegations: all.len(), ..Self::default() };
        for delegation in all {
            let revisions = delegation.hosted.cycle.revisions;
            metrics.revisions += revisions;
            match delegation.progress() {
                DelegationState::InProgress => metrics.in_progress += 1,
                DelegationState::HandoffReady => metrics.handoff_ready += 1,
                DelegationState::Ended => metrics.ended += 1,
                DelegationState::Merged => {
                    metrics.merged += 1;
                    metrics.merged_first_pass += usize::from(revisions == 0);
                }
            }
        }
        metrics
    }
}

impl View for DelegationMetrics {
    fn draw(&self) -> Result<()> {
        let Self { in_progress: working, handoff_ready: ready, ended, .. } = self;
        let Self { merged, merged_first_pass: first_pass, revisions, .. } = self;
        out!("In progress: {working}. Ready: {ready}. Ended without a merge: {ended}.")?;
        out!(
            "Merged: {merged}, of which {first_pass} at the first pass. Revisions: {revisions}. Cost: ?"
        )?;
        Ok(out!("`roll north` and `roll loop cycles` count these cycles with the loop's own.")?)
    }
}
