//! Runs recorded checks again, as the gate ran them, and with nothing kept from another tree.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::cards::AttestedCard;
use super::check::{self, CheckCommand};
use super::find::{self, EvidenceFault, FaultKind};
use super::manifest::Manifest;
use super::tester::Tester;
use crate::error::refuse;
use crate::files::{self, LossyPath};
use crate::ids::{CardId, Oid};
use crate::lang::{Message, msg};
use crate::model::LogName;
use crate::process::Stop;
use crate::slot::{Logs, Purpose, Slots};
use crate::workspace::Workspace;

/// A card whose checks are to run on a commit.
pub struct Target {
    card: CardId,
    commit: Oid,
    /// Or why there is none to trust.
    manifest: Result<Manifest, Message>,
}

impl Target {
    /// With no commit in `at`, the checks run on the one that landed.
    pub fn load(workspace: &Workspace, subject: &AttestedCard, at: Option<&Oid>) -> Result<Self> {
        let (card, delivery) = (subject.id.clone(), subject.delivery.as_ref());
        let found = find::find(&workspace.repo, &card, delivery)?;
        let commit =
            at.or(delivery.map(|delivery| &delivery.commit)).cloned().ok_or_else(|| {
                refuse(
                    msg!("Roll has not merged {card}, so no commit of it landed"),
                    "name a commit with `--at`, to run the checks of its last cycle there",
                )
            })?;
        let spoils =
            |fault: &&EvidenceFault| matches!(fault.kind, FaultKind::Missing | FaultKind::Mismatch);
        let manifest = match (found.faults.iter().find(spoils), found.stored) {
            (Some(fault), _) => Err(fault.detail.clone()),
            (None, Some((_, evidence))) => Ok(evidence.manifest),
            (None, None) => Err(msg!("no cycle has recorded any check")),
        };
        Ok(Self { card, commit, manifest })
    }
}

/// The counts are of criteria, except that `without_evidence` counts cards.
#[derive(Serialize)]
pub struct Verification {
    pub ok: bool,
    pub passed: usize,
    pub failed: usize,
    pub unverified: usize,
    pub without_evidence: usize,
    pub cards: Vec<VerifiedCard>,
}

#[derive(Serialize)]
pub struct VerifiedCard {
    pub card: CardId,
    pub commit: Oid,
    /// Why none of its checks could run.
    pub error: Option<Message>,
    pub criteria: Vec<VerifiedCriterion>,
}

#[derive(Serialize)]
pub struct VerifiedCriterion {
    pub id: String,
    pub text: String,
    #[serde(flatten)]
    pub rerun: Rerun,
}

#[derive(Clone, Serialize)]
pub struct Rerun {
    pub result: RerunResult,
    /// Why it failed, or the reason that was given for having no check.
    pub reason: Option<Message>,
    /// The command to blame, which is `setup` if that failed.
    pub command: Option<String>,
    exit: Option<i32>,
    /// `None` when nothing was printed.
    pub log: Option<LossyPath>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RerunResult {
    Passed,
    Failed,
    Unverified,
}

/// Runs the targets' checks in one gate slot. `on_card` gets each card as soon as it is done.
pub fn verify(
    workspace: &Arc<Workspace>,
    targets: &[Target],
    mut on_card: impl FnMut(&VerifiedCard) -> Result<()>,
) -> Result<Verification> {
    let Some(first) = targets.first() else { return Ok(Verification::of(Vec::new())) };
    let (slots, stop) = (Slots::open(workspace)?, Stop::on_signals()?);
    slots.with(Purpose::Gate, &first.commit, |slot| {
        let prefix = format!("logs/verify/{}/", slot.name());
        files::remove(&workspace.log_path(&LogName(prefix.clone())))?;
        let logs = &Logs { prefix, stop: &stop };
        let tester = Tester { workspace, slot, logs };
        let mut verifier = Verifier { tester, held: None, known: HashMap::new() };
        let mut cards = Vec::new();
        for target in targets {
            let criteria = match &target.manifest {
                Ok(manifest) => verifier.rerun(manifest, &target.commit)?,
                Err(_) => Vec::new(),
            };
            let card = VerifiedCard {
                card: target.card.clone(),
                commit: target.commit.clone(),
                error: target.manifest.as_ref().err().cloned(),
                criteria,
            };
            on_card(&card)?;
            cards.push(card);
        }
        Ok(Verification::of(cards))
    })
}

impl Verification {
    fn of(cards: Vec<VerifiedCard>) -> Self {
        let count = |result| {
            let criteria = cards.iter().flat_map(|card| &card.criteria);
            criteria.filter(|criterion| criterion.rerun.result == result).count()
        };
        let failed = count(RerunResult::Failed);
        let without_evidence = cards.iter().filter(|card| card.error.is_some()).count();
        Self {
            ok: failed + without_evidence == 0,
            passed: count(RerunResult::Passed),
            failed,
            unverified: count(RerunResult::Unverified),
            without_evidence,
            cards,
        }
    }
}

/// Runs each command once on a commit, however many criteria share it.
struct Verifier<'a> {
    tester: Tester<'a>,
    /// The commit in the slot.
    held: Option<Oid>,
    known: HashMap<String, Rerun>,
}

impl Verifier<'_> {
    fn rerun(&mut self, manifest: &Manifest, commit: &Oid) -> Result<Vec<VerifiedCriterion>> {
        let mut all = Vec::new();
        for criterion in &manifest.card.criteria {
            let mut checked = manifest.gate.iter().flat_map(|gate| &gate.criteria);
            let checked = checked.find(|checked| checked.id == criterion.id);
            let recorded = checked.and_then(|checked| Some(&checked.after.as_ref()?.command));
            let rerun = match recorded.or(criterion.verify.as_ref()) {
                Some(command) => {
                    // A fetched manifest's names are not trusted in a path.
                    let name = format!("{}-{}", manifest.card.id, all.len() + 1);
                    self.run(CheckCommand { name, command: command.clone(), after: None }, commit)?
                }
                None => Rerun {
                    result: RerunResult::Unverified,
                    reason: checked.and_then(|checked| checked.note.clone()),
                    command: None,
                    exit: None,
                    log: None,
                },
            };
            let (id, text) = (criterion.id.clone(), criterion.text.clone());
            all.push(VerifiedCriterion { id, text, rerun });
        }
        Ok(all)
    }

    fn run(&mut self, check: CheckCommand, commit: &Oid) -> Result<Rerun> {
        if self.held.replace(commit.clone()).as_ref() != Some(commit) {
            self.known.clear();
            self.tester.slot.scrub()?;
        }
        if let Some(known) = self.known.get(&check.command) {
            return Ok(known.clone());
        }
        let workspace = self.tester.workspace;
        let test = workspace.policy.test.as_deref();
        let check::Passing { check, seen } =
            check::run_first(&mut self.tester, check, commit, test)?;
        let log = workspace.log_path(&seen.run.log);
        let rerun = Rerun {
            result: if seen.passed() { RerunResult::Passed } else { RerunResult::Failed },
            reason: (!seen.passed()).then(|| seen.why_red()),
            command: Some(seen.run.command.clone()),
            exit: seen.run.exit,
            log: log.exists().then_some(LossyPath(log)),
        };
        self.known.insert(check.command, rerun.clone());
        Ok(rerun)
    }
}
