//! What the ledger records. An outside effect has an event before it and one after it.
//!
//! This is a stored format: a field may be added with a default, and none is renamed or removed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ids::{CardId, CycleId, Oid, Role, RunId, StepId};
use crate::lang::{Message, msg};
use crate::model::{
    Brief, Call, Failure, Gate, LogName, Review, RouteCard, Session, StepCall, Verdict,
};

/// What the reason of a cycle that stopped at its builder's question starts with.
pub const QUESTION: &str = "the builder asks: ";

/// The whole of that reason.
pub fn reason_for(question: &str) -> Message {
    msg!("the builder asks: {}", question.trim_end())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    // The events of a cycle.
    Started {
        attempt: u32,
        base: Oid,
        brief: Box<Brief>,
        /// A cycle that failed through no fault of the card, and whose progress this one takes over.
        continues: Option<CycleId>,
        /// The branch that the owner's checkout was on when the card was read.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        branch: Option<String>,
    },
    /// The owner edited the card while the cycle was open.
    Rebriefed {
        brief: Box<Brief>,
        /// Its title or its words changed, so the work so far may answer another question.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        reworded: bool,
        /// A question or the owner's words were added to its spec.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        has_remarks: bool,
    },
    /// An agent is about to be started.
    Asking(Ask),
    Answered {
        call: Box<Call>,
        answer: Answer,
    },
    /// The cycle starts with the work of a mission's step, whose call is already in the ledger.
    Adopted {
        call: Box<Call>,
        answer: Answer,
        work: Work,
    },
    /// The cycle goes on from work that another clone has finished, and paid for.
    TakenOver(Box<Finished>),
    /// A slot's files were committed. `work` is `None` when they are the base's.
    Saved {
        work: Option<Work>,
        set_aside: Vec<Message>,
    },
    Gated {
        gate: Box<Gate>,
        result: GateResult,
    },
    /// The work was merged onto a base that had moved.
    Rebased {
        base: Oid,
        work: Option<Work>,
        conflicts: Vec<String>,
        /// With conflicts: the commits on the base that changed those files.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        landed: Vec<String>,
    },
    /// The cycle undoes a merge, and starts with this work.
    Reverted {
        work: Option<Work>,
    },
    /// The owner's words were added to the spec. It is the card's event when no cycle is open.
    OwnerSpoke {
        is_answer: bool,
    },
    /// A `/roll` command on a pull request was acted on.
    Heard(Heard),
    /// The owner approved this tree.
    Approved {
        tree: Oid,
    },
    /// The commit to land exists, and is about to be offered to the forge.
    #[serde(rename = "sealed")]
    Committed(LandingCommit),
    Published(Published),
    /// The forge's CI or a person there wants changes.
    SentBack(Feedback),
    /// The forge says so. Git has yet to confirm it.
    Merged {
        commit: Oid,
    },
    Waiting {
        reason: Message,
        on: Awaited,
    },
    /// The loop was stopped. The next run goes on from here.
    Interrupted,
    Resumed,
    /// The cycle cannot go on. With `block`, another attempt would not help either.
    Failing {
        failure: Failure,
        block: bool,
    },
    Ended(End),

    // The events of a card.
    /// The card's row was marked blocked. Its attempts start again from here.
    Blocked {
        reason: Message,
        out_of_attempts: bool,
    },
    Pardoned,
    CancelRequested,
    UndoRequested {
        commit: Oid,
    },
    DropRequested,
    PullClosed {
        number: u64,
    },
    /// The `/roll` command with this key has its reply.
    Replied {
        key: String,
    },
    /// Something for the owner's inbox.
    Warned(Warning),
    WarningClosed {
        name: String,
    },

    // The events of the loop.
    RunStarted {
        pid: u32,
        jobs: u32,
        /// What will end the run, each in a few words.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        bounds: Vec<Message>,
    },
    RunEnded(RunSummary),
    Paused {
        reason: Message,
        by_owner: bool,
    },
    Unpaused,
    /// A card has landed through a gate that kept something, so the base needs a cold test.
    ColdTestDue,
    ColdTesting,
    ColdTested {
        commit: Oid,
        passed: bool,
    },
    /// A reviewer is about to read a finished epic against its requirement.
    EpicReviewing {
        epic: String,
        /// The merges of the epic's cards.
        merges: Vec<Oid>,
        ask: Box<Ask>,
    },
    /// `verdict` is `None` when the reviewer gave none.
    EpicReviewed {
        epic: String,
        merges: Vec<Oid>,
        verdict: Option<Verdict>,
        findings: Vec<String>,
    },
    /// News of a mission's step, for whoever follows the loop. The run has its own events.
    Stepped {
        run: RunId,
        step: StepId,
        text: Message,
    },
    /// Something that the owner should know.
    Noted {
        text: Message,
    },
    /// A task was given a mission, a pack or a chain of roles.
    Routed {
        route: Box<RouteCard>,
    },
    /// `roll mission review` gave a verdict on a packet, or on a card as one.
    PacketReviewed {
        packet: String,
        verdict: String,
    },
    /// What a delegation knows beyond its cycle. The newest record of a cycle stands.
    Delegated {
        record: Box<crate::model::DelegationRecord>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    pub role: Role,
    pub agent: String,
    pub adapter: String,
    pub model: Option<String>,
    pub slot: String,
    pub prompt: LogName,
    pub log: LogName,
    /// Agents that were passed over, each with the reason.
    pub skipped: Vec<Message>,
    /// The lenses that the prompt holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lenses: Vec<String>,
    #[serde(rename = "errand", default, skip_serializing_if = "Option::is_none")]
    pub step_call: Option<Box<StepCall>>,
    /// The session that the call goes on in, as it stood before the call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resumes: Option<Box<Session>>,
}

/// What came of asking an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Answer {
    Built(HandBack),
    Reviewed(Review),
    /// A well-formed hand-back of any other role.
    Other {
        hand_back: serde_json::Value,
    },
    Malformed {
        problem: Message,
        said: String,
    },
    /// It could not work just now, and it or another agent will be asked again.
    Unavailable {
        why: Message,
        until: Option<Timestamp>,
    },
    /// It failed or ran out of time. `if_worked` means that the card is to blame if it changed files.
    Failed {
        failure: Failure,
        if_worked: bool,
    },
    /// It could not go on in its session, and will be asked again in a new one.
    NotResumed {
        why: Message,
    },
    /// It reached the run's or the day's budget.
    OverBudget,
    Interrupted,
}

/// A builder's hand-back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HandBack {
    pub outcome: BuildOutcome,
    pub summary: String,
    pub checks: Vec<ProposedCheck>,
    /// What the owner should know, though it stops nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BuildOutcome {
    Done,
    Blocked,
    TooBig,
}

/// What a builder proposes for one criterion: a check, or the reason why there is none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProposedCheck {
    pub ac: String,
    pub run: Option<String>,
    pub unverified: Option<String>,
}

/// Work that has passed its gate and its review, as its evidence tells it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finished {
    pub brief: Brief,
    pub base: Oid,
    pub work: Work,
    pub summary: Option<String>,
    pub gate: Gate,
    pub review: Option<Review>,
    pub earlier_reviews: Vec<Review>,
    pub calls: Vec<Call>,
    pub revisions: u32,
    /// The reviews on the forge that it has answered.
    pub answered: Vec<u64>,
}

/// The work so far, as one commit on the cycle's base.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Work {
    pub commit: Oid,
    pub tree: Oid,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum GateResult {
    Passed,
    Red(Feedback),
    /// It is red on the base too, so it says nothing about the work.
    Broken(Failure),
}

/// Why the work goes back to the builder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feedback {
    /// One line, for the owner.
    pub summary: Message,
    /// Logs and findings, for the builder.
    pub detail: String,
    /// The reviews on the forge that it passes on.
    pub requests: Vec<u64>,
}

impl Feedback {
    pub fn new(summary: impl Into<Message>, detail: impl Into<String>) -> Self {
        Self { summary: summary.into(), detail: detail.into(), requests: Vec::new() }
    }
}

/// The commit that would land, and the evidence that its trailer names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LandingCommit {
    pub commit: Oid,
    pub evidence: Oid,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Published {
    pub number: u64,
    pub url: String,
    pub head: Oid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Awaited {
    /// `roll loop approve`.
    Approval,
    /// `roll answer`.
    Answer,
    /// The owner's own edits, or a rebase or merge of theirs.
    Checkout,
    /// CI, or a person on the forge.
    Forge,
    /// A usage limit or a budget.
    Limit,
    /// The owner's own agent, through `roll delta`. The loop leaves the card alone.
    Host,
    /// A run of the loop, to land what a host has handed over.
    Loop,
}

impl Awaited {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum End {
    Merged {
        commit: Oid,
    },
    Failed(Failure),
    /// The card was cancelled, withdrawn, split or delivered by someone else.
    Dropped {
        reason: Message,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heard {
    pub pull: u64,
    /// Names the comment or the review.
    pub key: String,
    pub author: String,
    pub order: PullCommand,
    pub reply: String,
}

/// What a `/roll` command came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PullCommand {
    Approve,
    Revise,
    FollowUp,
    Drop,
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    pub by: Warner,
    pub text: Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Warner {
    Reviewer,
    Builder,
    Roll,
}

/// How a run ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunSummary {
    pub merged: Vec<CardId>,
    /// The cards that it took and did not merge, each with the reason.
    pub unmerged: Vec<(CardId, Message)>,
    /// The cards that it could not take, each with the reason.
    pub held: Vec<(CardId, Message)>,
    /// Why it ended while cards could still move.
    pub cut_short: Option<Message>,
    /// It paused itself, or met a fault that it could not get past.
    #[serde(rename = "troubled")]
    pub has_fault: bool,
}
