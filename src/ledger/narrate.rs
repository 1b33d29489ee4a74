//! An event in one line, for the terminal and for a review page's timeline.

use std::time::Duration;

use super::event::{Answer, Ask, BuildOutcome, End, Event, GateResult, Heard, Order};
use crate::model::{Call, Gate, Money, Proof, Verdict};
use crate::text;

impl Event {
    /// `None` for an event that tells a person nothing new.
    pub fn narrate(&self) -> Option<String> {
        let line = match self {
            Self::Started { brief, attempt: 1, continues: None, .. } => {
                format!("picked: {}", brief.title)
            }
            Self::Started { attempt, continues: None, .. } => {
                format!("attempt {attempt}, from a clean base")
            }
            Self::Started { .. } => "picked again, with the work so far".to_owned(),
            Self::Rebriefed { has_remarks: true, .. } => {
                "its builder goes on, with what was said about the card".to_owned()
            }
            Self::Rebriefed { reworded: true, .. } => {
                "the card was reworded, so its builder reads it again".to_owned()
            }
            Self::Rebriefed { .. } => "the card was edited, so it is checked again".to_owned(),
            Self::Asking(Ask { step_call: Some(step_call), agent, skipped, .. })
                if skipped.is_empty() =>
            {
                format!("{agent} starts as the {role}", role = step_call.role)
            }
            Self::Asking(Ask { resumes: Some(_), agent, skipped, .. }) if skipped.is_empty() => {
                format!("{agent} goes on in its own session")
            }
            Self::Asking(ask) if ask.skipped.is_empty() => return None,
            Self::Asking(ask) => format!(
                "{} is the {}, because {}",
                ask.agent,
                ask.step_call.as_ref().map_or(ask.role.holder(), |step_call| &step_call.role),
                ask.skipped.join("; ")
            ),
            Self::Answered { call, answer } => {
                format!("{} ({})", answered(call, answer), figures(call))
            }
            Self::Adopted { call, .. } => {
                format!("built by {agent}, in its mission's step", agent = call.agent)
            }
            Self::TakenOver(_) => "taken over from another clone, built and reviewed".to_owned(),
            Self::Saved { set_aside, .. } if set_aside.is_empty() => return None,
            Self::Saved { set_aside, .. } => set_aside.join("; "),
            Self::Gated { gate, result: GateResult::Passed } => passed(gate),
            Self::Gated { result: GateResult::Red(feedback), .. } => {
                format!("gate red: {}", feedback.summary)
            }
            Self::Gated { result: GateResult::Broken(_), .. } => {
                "gate red, and so is the base".to_owned()
            }
            Self::Rebased { base, conflicts, .. } if conflicts.is_empty() => {
                format!("moved onto the new base, {}", base.short())
            }
            Self::Rebased { conflicts, .. } => {
                format!("conflicts with the new base in {}", conflicts.join(", "))
            }
            Self::Reverted { .. } => "reverted its merge, with no agent".to_owned(),
            Self::OwnerSpoke { is_answer: true } => "answered by the owner".to_owned(),
            Self::OwnerSpoke { is_answer: false } => "sent back by the owner".to_owned(),
            Self::Heard(Heard { author, pull, order, .. }) => match order {
                Order::Approve => format!("approved by {author} on pull request #{pull}"),
                Order::Revise => format!("sent back by {author} on pull request #{pull}"),
                Order::FollowUp => format!("followed up by {author} on pull request #{pull}"),
                Order::Drop => format!("dropped by {author} on pull request #{pull}"),
                Order::Nothing => format!("{author}'s command on pull request #{pull} did nothing"),
            },
            Self::UndoRequested { commit } => {
                format!("the owner asks to revert {}", commit.short())
            }
            Self::PullClosed { number } => format!("closed pull request #{number}"),
            Self::Approved { .. } => "approved by the owner".to_owned(),
            Self::Published(pull) => format!("pull request #{}: {}", pull.number, pull.url),
            Self::SentBack(feedback) => format!("sent back: {}", feedback.summary),
            Self::Waiting { reason, .. } => format!("waiting: {reason}"),
            Self::Interrupted => "interrupted; its work is kept".to_owned(),
            Self::Resumed => "taken up again".to_owned(),
            Self::Ended(End::Merged { commit }) => format!("merged as {}", commit.short()),
            Self::Ended(End::Failed(failure)) => {
                format!("failed ({}): {}", failure.cause.name(), failure.reason)
            }
            Self::Ended(End::Dropped { reason }) => format!("dropped: {reason}"),
            Self::Blocked { reason, .. } => format!("blocked: {reason}"),
            Self::Pardoned => "pardoned".to_owned(),
            Self::Paused { reason, .. } => format!("paused: {reason}"),
            Self::ColdTestDue | Self::ColdTested { passed: false, .. } => return None,
            Self::ColdTesting => {
                "testing the base with nothing kept, since the gates were warm".to_owned()
            }
            Self::ColdTested { commit, .. } => {
                format!("the base passes its tests with nothing kept, at {}", commit.short())
            }
            Self::EpicReviewing { epic, ask, .. } => {
                format!("{agent} reads the epic {epic} against its requirement", agent = ask.agent)
            }
            Self::EpicReviewed { epic, verdict: None, .. } => {
                format!("the epic {epic} is not reviewed yet")
            }
            Self::EpicReviewed { epic, findings, .. } if findings.is_empty() => {
                format!("the epic {epic} meets its requirement")
            }
            Self::EpicReviewed { epic, findings, .. } => {
                let findings = text::count(findings.len(), "finding");
                format!("the epic {epic} has {findings}, which `roll status` lists")
            }
            Self::Unpaused => "the pause is lifted".to_owned(),
            Self::Noted { text } | Self::Stepped { text, .. } => text.clone(),
            Self::Routed { .. } | Self::PacketReviewed { .. } | Self::Delegated { .. } => {
                return None;
            }
            Self::Committed(_)
            | Self::Merged { .. }
            | Self::Failing { .. }
            | Self::CancelRequested
            | Self::DropRequested
            | Self::Replied { .. }
            | Self::Warned(_)
            | Self::WarningClosed { .. }
            | Self::RunStarted { .. }
            | Self::RunEnded(_) => return None,
        };
        Some(text::one_line(&line))
    }
}

fn answered(call: &Call, answer: &Answer) -> String {
    let agent = &call.agent;
    match answer {
        Answer::Built(hand_back) => match hand_back.outcome {
            BuildOutcome::Done => format!("built by {agent}"),
            BuildOutcome::Blocked => format!("{agent} has a question"),
            BuildOutcome::TooBig => format!("{agent} finds the card too big"),
        },
        Answer::Reviewed(review) => match (review.verdict, review.findings.first()) {
            (Verdict::Accept, _) => format!("accepted by {agent}, {}/10", review.score),
            (Verdict::Revise, Some(finding)) => {
                format!("{agent} asks for changes: {}", text::clip(finding, 120))
            }
            (Verdict::Revise, None) => format!("{agent} asks for changes"),
            (Verdict::Reject, _) => format!("rejected by {agent}"),
        },
        Answer::Other { .. } => {
            let role =
                call.step_call.as_ref().map_or(call.role.holder(), |step_call| &step_call.role);
            format!("{agent} answered as the {role}")
        }
        Answer::Malformed { problem, .. } => format!("no hand-back from {agent}: {problem}"),
        Answer::Unavailable { why, .. } => format!("{agent} is unavailable: {why}"),
        Answer::Failed { .. } => format!("{agent} did not finish"),
        Answer::NotResumed { why } => {
            format!("{agent} could not resume its session, and starts afresh: {why}")
        }
        Answer::OverBudget => format!("{agent} reached the budget"),
        Answer::Interrupted => format!("{agent} was interrupted"),
    }
}

fn figures(call: &Call) -> String {
    let cost = match &call.cost {
        Some(cost) => Money::show(Some(cost)),
        None => "cost ?".to_owned(),
    };
    format!("{}, {cost}", text::duration(Duration::from_millis(call.millis)))
}

fn passed(gate: &Gate) -> String {
    let count = |proof: Proof| {
        let number = gate.criteria.iter().filter(|checked| checked.proof == proof).count();
        (number > 0).then(|| {
            let word = match proof {
                Proof::Passes => "passing",
                Proof::Holds => "holding",
                other => other.name(),
            };
            format!("{number} {word}")
        })
    };
    let proofs: Vec<String> =
        [Proof::Proven, Proof::Holds, Proof::Present, Proof::Passes, Proof::Unverified]
            .into_iter()
            .filter_map(count)
            .collect();
    let tests = if gate.flaky.is_some() { "tests flaky (red, then green)" } else { "tests green" };
    if proofs.is_empty() {
        return format!("gate passed: {tests}");
    }
    format!("gate passed: {tests}; criteria: {}", proofs.join(", "))
}
