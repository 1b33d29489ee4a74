//! What the evidence comes to: each criterion's proof, the verdict, and what a reader must not miss.

use serde::Serialize;

use super::MergeState;
use crate::evidence::manifest::Manifest;
use crate::evidence::tester::list_names;
use crate::lang::{self, Message, t};
use crate::model::{
    Cause, Criterion, CriterionResult, Failure, Independence, Proof, Review, Verdict,
};
use crate::text::{clip, count, one_line};

/// A colour's meaning. Only what Roll saw go well is `Good`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum PageTone {
    Bad,
    Warn,
    Info,
    Plain,
    Good,
}

/// A word or two in a colour.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(super) struct Badge {
    pub label: &'static str,
    pub tone: PageTone,
}

impl Badge {
    pub fn of_proof(proof: Proof) -> Self {
        let (label, tone) = match proof {
            Proof::Proven => ("Proven", PageTone::Good),
            Proof::Holds => ("Holds", PageTone::Good),
            Proof::Present => ("Present", PageTone::Info),
            Proof::Passes => ("Passes", PageTone::Info),
            Proof::Unverified => ("UNVERIFIED", PageTone::Warn),
            Proof::Claimed => ("Claimed", PageTone::Plain),
            Proof::Failed => ("Failed", PageTone::Bad),
        };
        Self { label, tone }
    }

    pub fn of_review(review: &Review) -> Self {
        let (label, tone) = match review.verdict {
            Verdict::Accept => ("Accepted", PageTone::Good),
            Verdict::Revise => ("Sent back", PageTone::Warn),
            Verdict::Reject => ("Rejected", PageTone::Bad),
        };
        Self { label, tone }
    }

    pub fn of_standing(manifest: &Manifest, standing: &MergeState) -> Self {
        let is_whole = proofs(manifest).iter().all(|(_, proof)| proof.is_green())
            && manifest.card.display.outward.is_empty();
        let (label, tone) = match standing {
            MergeState::Merged { .. } => {
                ("Merged", if is_whole { PageTone::Good } else { PageTone::Warn })
            }
            MergeState::Reverted { .. } => ("Reverted", PageTone::Bad),
            MergeState::Waiting(_) => ("Waiting", PageTone::Info),
            MergeState::NotMerged if manifest.failure.is_some() => ("Not merged", PageTone::Bad),
            MergeState::NotMerged => ("Not merged", PageTone::Plain),
        };
        Self { label, tone }
    }
}

/// Each criterion with its proof. One that the gate never reached is only claimed.
pub fn proofs(manifest: &Manifest) -> Vec<(&Criterion, Proof)> {
    let proof = |criterion| checked(manifest, criterion).map_or(Proof::Claimed, |c| c.proof);
    manifest.card.criteria.iter().map(|criterion| (criterion, proof(criterion))).collect()
}

pub fn checked<'a>(manifest: &'a Manifest, criterion: &Criterion) -> Option<&'a CriterionResult> {
    manifest.gate.as_ref()?.criteria.iter().find(|checked| checked.id == criterion.id)
}

/// The verdict in one plain line.
pub fn headline(manifest: &Manifest, standing: &MergeState) -> String {
    let tally = tally(manifest);
    let label = lang::say(Badge::of_standing(manifest, standing).label);
    match (standing, reason(manifest, standing)) {
        (MergeState::Merged { commit }, _) => {
            t!("Merged as {commit}: {tally}", commit = commit.short())
        }
        (_, Some(reason)) => lang::colon(&label, &format!("{} ({tally})", clip(&reason, 200))),
        (_, None) => lang::colon(&label, &tally),
    }
}

/// Why the work is not on the base, when that is known.
pub(super) fn reason(manifest: &Manifest, standing: &MergeState) -> Option<String> {
    let first_line =
        |reason: &Message| lang::say(reason).lines().map(one_line).find(|line| !line.is_empty());
    let reason = match standing {
        MergeState::Merged { .. } => None,
        MergeState::Reverted { commit, revert } => {
            Some(t!("{} undid the merge {}", revert.short(), commit.short()))
        }
        MergeState::Waiting(reason) => first_line(reason),
        MergeState::NotMerged => first_line(&manifest.failure.as_ref()?.reason),
    };
    reason.map(|reason| reason.trim_end_matches([':', '.', '：', '。']).to_owned())
}

/// As in "2 of 4 criteria proven, 1 passing, 1 UNVERIFIED".
pub(super) fn tally(manifest: &Manifest) -> String {
    let proofs = proofs(manifest);
    let with = |wanted| proofs.iter().filter(|(_, proof)| *proof == wanted).count();
    let mut parts = vec![match (with(Proof::Proven), proofs.len()) {
        (proven, 1) => t!("{proven} of 1 criterion proven"),
        (proven, all) => t!("{proven} of {all} criteria proven"),
    }];
    let others = [
        (Proof::Holds, "holding"),
        (Proof::Present, "only present"),
        (Proof::Passes, "only passing"),
        (Proof::Failed, "failed"),
        (Proof::Claimed, "not checked"),
        (Proof::Unverified, "UNVERIFIED"),
    ];
    let present = others.into_iter().filter(|&(proof, _)| with(proof) > 0);
    parts.extend(present.map(|(proof, word)| format!("{} {}", with(proof), lang::say(word))));
    match manifest.card.display.outward.len() {
        0 => {}
        claims => parts.push(t!("{} UNVERIFIED", count(claims, "outward claim"))),
    }
    lang::list(&parts)
}

pub(super) fn independence(review: &Review) -> &'static str {
    match review.independence {
        Independence::OtherVendor => "whose vendor is not the builder's",
        Independence::OtherAgent => "which may share the builder's vendor",
        Independence::SameAgent => "a self-review by the builder's own agent, in a fresh context",
        Independence::Unknown => "the owner's own agent, which may have built the change too",
    }
}

pub(super) fn blame(failure: &Failure) -> &'static str {
    match failure.cause {
        Cause::Card => "The work was at fault, so this used one of the card's attempts.",
        Cause::Env => "The environment was at fault. The card's attempts are untouched.",
        Cause::Harness => "Roll itself was at fault. The card's attempts are untouched.",
        Cause::Unknown => "The cause is not known. The card's attempts are untouched.",
    }
}

/// A reason to read further, and where on the page.
#[derive(Debug, Serialize)]
pub(super) struct Concern {
    pub tone: PageTone,
    pub text: String,
    pub anchor: &'static str,
}

/// Whatever makes the verdict worth less than it sounds, the gravest first.
pub(super) fn concerns(manifest: &Manifest) -> Vec<Concern> {
    let mut found = Vec::new();
    let mut note =
        |tone, anchor, text: &str| found.push(Concern { tone, anchor, text: lang::say(text) });
    let by_proof = [
        (Proof::Failed, PageTone::Bad, "the check fails with the change"),
        (Proof::Claimed, PageTone::Bad, "no check, and no reason for having none"),
        (Proof::Unverified, PageTone::Warn, "cannot be checked here, so UNVERIFIED"),
        (
            Proof::Present,
            PageTone::Info,
            "the check shows that something is there, not that it works",
        ),
        (
            Proof::Passes,
            PageTone::Info,
            "the check passes, but was not seen to fail without the change",
        ),
    ];
    if let Some(gate) = &manifest.gate {
        if gate.hook.as_ref().is_some_and(|run| !run.passed()) {
            note(PageTone::Bad, "tests", "The pre-commit hook failed.");
        }
        match &gate.test {
            Some(run) if !run.passed() => note(PageTone::Bad, "tests", "The test command failed."),
            Some(_) if gate.flaky.is_some() => {
                note(
                    PageTone::Warn,
                    "tests",
                    "The tests are flaky: they failed, then passed on the same code.",
                );
            }
            _ => {}
        }
        for (proof, tone, meaning) in by_proof {
            let having = gate.criteria.iter().filter(|checked| checked.proof == proof);
            let ids: Vec<_> = having.map(|checked| checked.id.as_str()).collect();
            if !ids.is_empty() {
                note(
                    tone,
                    "criteria",
                    &lang::colon(&ids.join(", "), &(lang::say(meaning) + &t!("."))),
                );
            }
        }
        if gate.criteria.iter().any(CriterionResult::is_weakly_proven) {
            let version = &manifest.roll_version;
            note(
                PageTone::Warn,
                "criteria",
                &t!(
                    "Roll {version} recorded this, and its Proven is the weaker kind: any failure without the change counted, even a missing file."
                ),
            );
        }
        let changed = gate.old_tests.iter().flat_map(|old| &old.changed);
        if changed.clone().next().is_some() {
            let names = list_names(changed).replace('`', "");
            note(
                PageTone::Warn,
                "tests",
                &t!("Changed behaviour: these old tests fail on the new code: {names}."),
            );
        }
        if let [first, rest @ ..] = gate.weakened.as_slice() {
            let more = match rest.len() {
                0 => String::new(),
                more => t!(", and {}", count(more, "more sign")),
            };
            let sign = format!("{} ({}){more}", lang::say(&first.what), first.path);
            note(PageTone::Warn, "tests", &t!("The tests may be weakened: the change {sign}."));
        }
    }
    if !manifest.card.display.outward.is_empty() {
        note(
            PageTone::Warn,
            "criteria",
            "Claims about the world outside the repository are UNVERIFIED.",
        );
    }
    match manifest.review.as_ref().map(|review| (review.verdict, review.independence)) {
        Some((Verdict::Reject, _)) => {
            note(PageTone::Bad, "review", "The reviewer rejected the change.")
        }
        Some((Verdict::Revise, _)) => {
            note(PageTone::Bad, "review", "The reviewer asked for changes.")
        }
        Some((Verdict::Accept, Independence::SameAgent)) => {
            note(
                PageTone::Warn,
                "review",
                "Self-review: the agent that built the change accepted it.",
            );
        }
        Some((Verdict::Accept, Independence::Unknown)) => {
            note(
                PageTone::Warn,
                "review",
                "Roll did not start the reviewer, and cannot say who it was.",
            );
        }
        None if manifest.review_off => {
            note(PageTone::Warn, "review", "Nobody reviewed the change: the run had --review off.");
        }
        _ => {}
    }
    if manifest.confinement.is_none() {
        note(PageTone::Warn, "record", "Agents and tests ran unconfined, free to write anywhere.");
    }
    found.sort_by_key(|concern| concern.tone);
    found
}
