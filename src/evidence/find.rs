//! Finds a card's evidence in git, and says what is wrong with it.
//!
//! A merged card is judged by the evidence that its trailer names and by no other, so a later
//! record on the same ref can never stand in for the one that landed.

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::manifest::Evidence;
use super::store;
use crate::error::{Refusal, describe};
use crate::git::history::Delivery;
use crate::git::{Remote, Repo, names};
use crate::ids::{CardId, Oid};
use crate::lang::{Message, msg};
use crate::text::{clip, count, one_line};

pub struct EvidenceLookup {
    /// `None` when there is nothing that could be shown as this card's evidence.
    pub stored: Option<(Oid, Evidence)>,
    pub faults: Vec<EvidenceFault>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct EvidenceFault {
    pub kind: FaultKind,
    pub detail: Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FaultKind {
    /// The card merged, and git does not hold its evidence.
    Missing,
    /// No ref keeps the evidence, or it names a file that it lacks.
    Dangling,
    /// The trailer names something that is not the record of this card's merge.
    Mismatch,
    /// What landed is not the tree that was tested.
    Unbound,
    /// The card is Done on somebody's word.
    EvidenceDebt,
}

impl FaultKind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn because(self, detail: impl Into<Message>) -> EvidenceFault {
        EvidenceFault { kind: self, detail: detail.into() }
    }
}

impl Serialize for FaultKind {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl EvidenceLookup {
    fn nothing(fault: Option<EvidenceFault>) -> Self {
        Self { stored: None, faults: Vec::from_iter(fault) }
    }
}

/// Copies origin's evidence and recorded merges. Returns false when there is no origin.
pub fn fetch(repo: &Arc<Repo>) -> Result<bool> {
    let Some(url) = repo.origin_url()? else { return Ok(false) };
    let all = |prefix: &str| (format!("{prefix}*"), format!("{}*", names::fetched(prefix)));
    Remote::new(Arc::clone(repo), url, None).fetch(&[all(names::EVIDENCE), all(names::MERGED)])?;
    Ok(true)
}

/// This clone's newest record of the card, and then origin's as it was last fetched.
fn tips(repo: &Repo, card: &CardId) -> Result<Vec<Oid>> {
    let name = names::evidence(card);
    Ok(repo.find_ref(&name)?.into_iter().chain(repo.find_ref(&names::fetched(&name))?).collect())
}

/// Whether a ref of the card keeps `wanted`, or with `None`, any evidence at all.
pub fn is_kept(repo: &Repo, card: &CardId, wanted: Option<&Oid>) -> Result<bool> {
    let mut tips = tips(repo, card)?;
    tips.extend(repo.find_ref(&names::superseded(card))?);
    let Some(wanted) = wanted else { return Ok(!tips.is_empty()) };
    if tips.contains(wanted) {
        return Ok(true);
    }
    if repo.find_commit(wanted.as_str())?.is_some() {
        for tip in &tips {
            if repo.is_ancestor(wanted, tip)? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The evidence of `delivery`, or with none, of the card's last cycle.
pub fn find(repo: &Repo, card: &CardId, delivery: Option<&Delivery>) -> Result<EvidenceLookup> {
    let named = delivery.and_then(|delivery| delivery.evidence.clone());
    let Some(id) = named.or(tips(repo, card)?.into_iter().next()) else {
        return Ok(EvidenceLookup::nothing(delivery.map(|Delivery { commit, .. }| {
            let detail = msg!("its merge {} names no evidence, and none is kept", commit.short());
            FaultKind::Missing.because(detail)
        })));
    };
    let short = id.short();
    let unusable =
        |kind: FaultKind, detail: Message| Ok(EvidenceLookup::nothing(Some(kind.because(detail))));
    if !repo.has_object(&id)? {
        return unusable(FaultKind::Missing, msg!("its evidence {short} is gone from git"));
    }
    let evidence = match store::load(repo, &id) {
        Ok(Some(evidence)) => evidence,
        Ok(None) => {
            return unusable(FaultKind::Mismatch, msg!("{short} holds no evidence manifest"));
        }
        Err(error) if error.is::<serde_json::Error>() || error.is::<Refusal>() => {
            return unusable(
                FaultKind::Mismatch,
                describe(&error).edit(|text| clip(&one_line(text), 200)),
            );
        }
        Err(error) => return Err(error),
    };
    let owner = &evidence.manifest.card.id;
    if owner != card {
        return unusable(FaultKind::Mismatch, msg!("the evidence {short} belongs to {owner}"));
    }
    let mut faults = gaps(repo, &id, &evidence)?;
    if let Some(delivery) = delivery {
        faults.extend(tree_mismatch(repo, &delivery.commit, &evidence)?);
    }
    Ok(EvidenceLookup { stored: Some((id, evidence)), faults })
}

fn gaps(repo: &Repo, id: &Oid, evidence: &Evidence) -> Result<Vec<EvidenceFault>> {
    let (card, mut gaps) = (&evidence.manifest.card.id, Vec::new());
    if !is_kept(repo, card, Some(id))? {
        gaps.push(msg!(
            "no ref keeps its evidence, so `git gc` will remove it; run `git update-ref {} {id}`",
            names::evidence(card)
        ));
    }
    let mut lacking = evidence.manifest.files();
    lacking.retain(|(name, _)| !evidence.files.contains_key(name));
    lacking.sort();
    lacking.dedup();
    if let Some((first, _)) = lacking.first() {
        let (files, first) = (count(lacking.len(), "file"), clip(&one_line(&first.0), 80));
        gaps.push(msg!("its evidence lacks {files} that the manifest names, such as {first}"));
    }
    Ok(gaps.into_iter().map(|gap| FaultKind::Dangling.because(gap)).collect())
}

/// How the evidence fails to vouch for the commit that landed.
fn tree_mismatch(repo: &Repo, commit: &Oid, evidence: &Evidence) -> Result<Option<EvidenceFault>> {
    let manifest = &evidence.manifest;
    let gate = manifest.gate.as_ref().filter(|gate| gate.test.as_ref().is_some_and(|t| t.passed()));
    let Some(gate) = gate.filter(|_| manifest.failure.is_none()) else {
        let detail = msg!("its evidence is of cycle {}, which did not pass", manifest.cycle);
        return Ok(Some(FaultKind::Mismatch.because(detail)));
    };
    let landed = repo.tree_of(commit)?;
    Ok((gate.tree != landed || manifest.tree.as_ref() != Some(&landed)).then(|| {
        FaultKind::Unbound.because(msg!(
            "the tree {} was tested, and {} landed the tree {}",
            gate.tree.short(),
            commit.short(),
            landed.short()
        ))
    }))
}
