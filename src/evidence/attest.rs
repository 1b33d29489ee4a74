//! Draws a card's page from the evidence that there is of it, and the index of all cards.

use anyhow::Result;
use serde::Serialize;

use super::cards::{AttestedCard, AttestedCards};
use super::find::{self, EvidenceFault};
use super::manifest::Evidence;
use super::page;
use super::view::{self, IndexEntry, OldEvidence};
use crate::backlog;
use crate::board::State;
use crate::error::{Refusal, describe};
use crate::files::LossyPath;
use crate::ids::{CardId, CycleId, Oid};
use crate::lang::{Message, msg, t};
use crate::ledger::Ledger;
use crate::model::{Basis, Brief, Criterion, CriterionResult, Mutant, Proof};
use crate::text;
use crate::workspace::Workspace;

/// The TypeScript Roll keeps an `index.html` of its own in `.roll/features/`.
const INDEX: &str = ".roll/features/evidence.html";

/// What the evidence says of one card.
#[derive(Serialize)]
pub struct Attestation {
    pub card: CardId,
    #[serde(skip)]
    pub title: String,
    state: State,
    /// One sentence, in the language that is being spoken.
    pub verdict: String,
    /// `None` when there is no evidence to draw one from.
    pub page: Option<LossyPath>,
    pub criteria: Vec<AttestedCriterion>,
    evidence: Option<Oid>,
    cycle: Option<CycleId>,
    commit: Option<Oid>,
    pub findings: Vec<EvidenceFault>,
    #[serde(skip)]
    entry: IndexEntry,
}

#[derive(Serialize)]
pub struct AttestedCriterion {
    pub id: String,
    pub text: String,
    pub proof: Proof,
    basis: Option<Basis>,
    pub note: Option<Message>,
    mutant: Option<Mutant>,
}

#[derive(Serialize)]
pub struct Index {
    pub page: LossyPath,
    pub cards: Vec<Attestation>,
}

/// Draws the card's page, if it has evidence.
pub fn card(
    workspace: &Workspace,
    ledger: &Ledger,
    subject: &AttestedCard,
    warnings: &mut Vec<Message>,
) -> Result<Attestation> {
    let found = find::find(&workspace.repo, &subject.id, subject.delivery.as_ref())?;
    // A spec that no longer reads is no reason to withhold what git holds.
    let brief = match subject.row.as_ref().map(|row| backlog::load_brief(workspace.root(), row)) {
        Some(Err(error)) if error.is::<Refusal>() => {
            warnings.push(describe(&error));
            None
        }
        brief => brief.transpose()?,
    };
    let mut attestation = Attestation::without_evidence(subject, brief.as_ref(), found.faults);
    if let Some((id, evidence)) = found.stored {
        let epic = &brief.as_ref().unwrap_or(&evidence.manifest.card).epic;
        attestation.draw_witnessed(workspace, ledger, subject, epic, id, &evidence)?;
    } else if let Some(brief) = &brief {
        let folder = backlog::card_folder(workspace.root(), &brief.epic, &brief.id);
        if let Some(old) = view::draw_old(&workspace.templates, &folder, brief)? {
            workspace.ignore_generated()?;
            attestation.take_claims(brief, old);
        }
    }
    Ok(attestation)
}

/// Draws every card's page, and the index that links to them.
pub fn index(
    workspace: &Workspace,
    cards: &AttestedCards,
    warnings: &mut Vec<Message>,
) -> Result<Index> {
    let mut attestations = Vec::new();
    for subject in &cards.subjects {
        let attestation = match card(workspace, &cards.ledger, subject, warnings) {
            Err(error) if error.is::<Refusal>() => {
                warnings.push(describe(&error));
                Attestation::without_evidence(subject, None, Vec::new())
            }
            attestation => attestation?,
        };
        for fault in &attestation.findings {
            warnings.push(msg!("{}: {}", subject.id, fault.detail));
        }
        attestations.push(attestation);
    }
    let page = workspace.root().join(INDEX);
    let entries: Vec<_> = attestations.iter().map(|card| card.entry.clone()).collect();
    workspace.ignore_generated()?;
    view::draw_index(&workspace.templates, &page, &entries)?;
    Ok(Index { page: LossyPath(page), cards: attestations })
}

impl Attestation {
    fn without_evidence(
        subject: &AttestedCard,
        brief: Option<&Brief>,
        findings: Vec<EvidenceFault>,
    ) -> Self {
        let state = subject.state.name();
        let verdict = match findings.first() {
            Some(fault) => t!("No evidence: {}", fault.detail),
            None if subject.is_split => t!("No evidence: it was split, and each part has its own"),
            None => t!("No evidence: no cycle has recorded any, and the card is {}", state),
        };
        let row_title = subject.row.as_ref().map_or("", |row| &row.title);
        let epic = brief.map_or("uncategorized", |brief| &brief.epic);
        Self {
            card: subject.id.clone(),
            title: brief.map(|brief| brief.title.clone()).unwrap_or_default(),
            state: subject.state,
            verdict: text::one_line(&verdict),
            page: None,
            criteria: Vec::new(),
            evidence: None,
            cycle: None,
            commit: subject.delivery.as_ref().map(|delivery| delivery.commit.clone()),
            findings,
            entry: IndexEntry::without_evidence(&subject.id, row_title, epic, state),
        }
    }

    fn draw_witnessed(
        &mut self,
        workspace: &Workspace,
        ledger: &Ledger,
        subject: &AttestedCard,
        epic: &str,
        id: Oid,
        evidence: &Evidence,
    ) -> Result<()> {
        let manifest = &evidence.manifest;
        let entries = ledger.entries_of(&manifest.cycle)?;
        let mut context = page::context(evidence, &id, subject.standing(&id), &entries);
        context.faults = self.findings.iter().map(|fault| fault.detail.clone()).collect();
        let page = page::draw_in(workspace, epic, evidence, &context)?;

        self.title.clone_from(&manifest.card.title);
        self.verdict = text::one_line(&view::headline(manifest, &context.standing));
        for (criterion, proof) in view::proofs(manifest) {
            let checked = view::checked(manifest, criterion);
            self.criteria.push(AttestedCriterion::new(criterion, proof, checked));
        }
        self.entry = IndexEntry::witnessed(manifest, &context.standing, &page);
        self.page = Some(LossyPath(page));
        self.evidence = Some(id);
        self.cycle = Some(manifest.cycle.clone());
        Ok(())
    }

    /// For a card whose only evidence is what the TypeScript Roll left.
    fn take_claims(&mut self, brief: &Brief, old: OldEvidence) {
        self.verdict = t!("Claimed: this is the agent's own claim, which Roll did not witness");
        for criterion in &brief.criteria {
            self.criteria.push(AttestedCriterion::new(criterion, Proof::Claimed, None));
        }
        self.entry = IndexEntry::claimed(brief, &old);
        self.page = Some(LossyPath(old.page));
    }
}

impl AttestedCriterion {
    fn new(criterion: &Criterion, proof: Proof, checked: Option<&CriterionResult>) -> Self {
        Self {
            id: criterion.id.clone(),
            text: criterion.text.clone(),
            proof,
            basis: checked.and_then(|checked| checked.basis),
            note: checked.and_then(|checked| checked.note.clone()),
            mutant: checked.and_then(|checked| checked.mutant.clone()),
        }
    }
}
