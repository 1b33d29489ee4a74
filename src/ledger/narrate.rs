//! An event in one line, for the terminal and for a review page's timeline.

use std::time::Duration;

use super::event::{Answer, Ask, BuildOutcome, End, Event, GateResult, Heard, PullCommand};
use crate::lang::{Message, msg};
use crate::model::{Call, Gate, Money, Proof, Verdict};
use crate::text;

impl Event {
    /// `None` for an event that tells a person nothing new.
    pub fn narrate(&self) -> Option<Message> {
        let line = match self {
            Self::Started { brief, attempt: 1, continues: None, .. } => {
                msg!("picked: {}", brief.title)
            }
            Self::Started { attempt, continues: None, .. } => {
                msg!("attempt {attempt}, from a clean base")
            }
            Self::Started { .. } => msg!("picked again, with the work so far"),
            Self::Rebriefed { has_remarks: true, .. } => {
                msg!("its builder goes on, with what was said about the card")
            }
            Self::Rebriefed { reworded: true, .. } => {
                msg!("the card was reworded, so its builder reads it again")
            }
            Self::Rebriefed { .. } => msg!("the card was edited, so it is checked again"),
            Self::Asking(Ask { step_call: Some(step_call), agent, skipped, .. })
                if skipped.is_empty() =>
            {
                msg!("{agent} starts as the {role}", role = step_call.role)
            }
            Self::Asking(Ask { resumes: Some(_), agent, skipped, .. }) if skipped.is_empty() => {
                msg!("{agent} goes on in its own session")
            }
            Self::Asking(ask) if ask.skipped.is_empty() => return None,
            Self::Asking(ask) => msg!(
                "{} is the {}, because {}",
                ask.agent,
                ask.step_call.as_ref().map_or(ask.role.holder(), |step_call| &step_call.role),
                Message::join(ask.skipped.clone(), "; ")
            ),
            Self::Answered { call, answer } => {
                msg!("{} ({})", answered(call, answer), figures(call))
            }
            Self::Adopted { call, .. } => {
                msg!("built by {agent}, in its mission's step", agent = call.agent)
            }
            Self::TakenOver(_) => msg!("taken over from another clone, built and reviewed"),
            Self::Saved { set_aside, .. } if set_aside.is_empty() => return None,
            Self::Saved { set_aside, .. } => Message::join(set_aside.clone(), "; "),
            Self::Gated { gate, result: GateResult::Passed } => passed(gate),
            Self::Gated { result: GateResult::Red(feedback), .. } => {
                msg!("gate red: {}", feedback.summary)
            }
            Self::Gated { result: GateResult::Broken(_), .. } => {
                msg!("gate red, and so is the base")
            }
            Self::Rebased { base, conflicts, .. } if conflicts.is_empty() => {
                msg!("moved onto the new base, {}", base.short())
            }
            Self::Rebased { conflicts, .. } => {
                msg!("conflicts with the new base in {}", conflicts.join(", "))
            }
            Self::Reverted { .. } => msg!("reverted its merge, with no agent"),
            Self::OwnerSpoke { is_answer: true } => msg!("answered by the owner"),
            Self::OwnerSpoke { is_answer: false } => msg!("sent back by the owner"),
            Self::Heard(Heard { author, pull, order, .. }) => match order {
                PullCommand::Approve => msg!("approved by {author} on pull request #{pull}"),
                PullCommand::Revise => msg!("sent back by {author} on pull request #{pull}"),
                PullCommand::FollowUp => msg!("followed up by {author} on pull request #{pull}"),
                PullCommand::Drop => msg!("dropped by {author} on pull request #{pull}"),
                PullCommand::Nothing => {
                    msg!("{author}'s command on pull request #{pull} did nothing")
                }
            },
            Self::UndoRequested { commit } => {
                msg!("the owner asks to revert {}", commit.short())
            }
            Self::PullClosed { number } => msg!("closed pull request #{number}"),
            Self::Approved { .. } => msg!("approved by the owner"),
            Self::Published(pull) => msg!("pull request #{}: {}", pull.number, pull.url),
            Self::SentBack(feedback) => msg!("sent back: {}", feedback.summary),
            Self::Waiting { reason, .. } => msg!("waiting: {reason}"),
            Self::Interrupted => msg!("interrupted; its work is kept"),
            Self::Resumed => msg!("taken up again"),
            Self::Ended(End::Merged { commit }) => msg!("merged as {}", commit.short()),
            Self::Ended(End::Failed(failure)) => {
                msg!("failed ({}): {}", failure.cause.name(), failure.reason)
            }
            Self::Ended(End::Dropped { reason }) => msg!("dropped: {reason}"),
            Self::Blocked { reason, .. } => msg!("blocked: {reason}"),
            Self::Pardoned => "pardoned".into(),
            Self::Paused { reason, .. } => msg!("paused: {reason}"),
            Self::ColdTestDue | Self::ColdTested { passed: false, .. } => return None,
            Self::ColdTesting => {
                msg!("testing the base with nothing kept, since the gates were warm")
            }
            Self::ColdTested { commit, .. } => {
                msg!("the base passes its tests with nothing kept, at {}", commit.short())
            }
            Self::EpicReviewing { epic, ask, .. } => {
                msg!("{agent} reads the epic {epic} against its requirement", agent = ask.agent)
            }
            Self::EpicReviewed { epic, verdict: None, .. } => {
                msg!("the epic {epic} is not reviewed yet")
            }
            Self::EpicReviewed { epic, findings, .. } if findings.is_empty() => {
                msg!("the epic {epic} meets its requirement")
            }
            Self::EpicReviewed { epic, findings, .. } => {
                let findings = text::count(findings.len(), "finding");
                msg!("the epic {epic} has {findings}, which `roll status` lists")
            }
            Self::Unpaused => msg!("the pause is lifted"),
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
        Some(line.edit(text::one_line))
    }
}

fn answered(call: &Call, answer: &Answer) -> Message {
    let agent = &call.agent;
    match answer {
        Answer::Built(hand_back) => match hand_back.outcome {
            BuildOutcome::Done => msg!("built by {agent}"),
            BuildOutcome::Blocked => msg!("{agent} has a question"),
            BuildOutcome::TooBig => msg!("{agent} finds the card too big"),
        },
        Answer::Reviewed(review) => match (review.verdict, review.findings.first()) {
            (Verdict::Accept, _) => msg!("accepted by {agent}, {}/10", review.score),
            (Verdict::Revise, Some(finding)) => {
                msg!("{agent} asks for changes: {}", text::clip(finding, 120))
            }
            (Verdict::Revise, None) => msg!("{agent} asks for changes"),
            (Verdict::Reject, _) => msg!("rejected by {agent}"),
        },
        Answer::Other { .. } => {
            let role =
                call.step_call.as_ref().map_or(call.role.holder(), |step_call| &step_call.role);
            msg!("{agent} answered as the {role}")
        }
        Answer::Malformed { problem, .. } => msg!("no hand-back from {agent}: {problem}"),
        Answer::Unavailable { why, .. } => msg!("{agent} is unavailable: {why}"),
        Answer::Failed { .. } => msg!("{agent} did not finish"),
        Answer::NotResumed { why } => {
            msg!("{agent} could not resume its session, and starts afresh: {why}")
        }
        Answer::OverBudget => msg!("{agent} reached the budget"),
        Answer::Interrupted => msg!("{agent} was interrupted"),
    }
}

fn figures(call: &Call) -> Message {
    let cost = match &call.cost {
        Some(cost) => Message::verbatim(Money::show(Some(cost))),
        None => msg!("cost ?"),
    };
    msg!("{}, {cost}", text::duration(Duration::from_millis(call.millis)))
}

fn passed(gate: &Gate) -> Message {
    let count = |proof: Proof| {
        let number = gate.criteria.iter().filter(|checked| checked.proof == proof).count();
        (number > 0).then(|| {
            let word = match proof {
                Proof::Passes => "passing",
                Proof::Holds => "holding",
                other => other.name(),
            };
            msg!("{number} {}", Message::from(word))
        })
    };
    let proofs: Vec<Message> =
        [Proof::Proven, Proof::Holds, Proof::Present, Proof::Passes, Proof::Unverified]
            .into_iter()
            .filter_map(count)
            .collect();
    let tests = if gate.flaky.is_some() { "tests flaky (red, then green)" } else { "tests green" };
    if proofs.is_empty() {
        return msg!("gate passed: {tests}");
    }
    msg!("gate passed: {tests}; criteria: {}", Message::join(proofs, ", "))
}
