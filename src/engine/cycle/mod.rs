//! One attempt at one card, as a pure state machine over its events.
//!
//! Nothing here reads a clock, a file or the network. Replaying a cycle's events after a crash
//! gives the state that it had, so the next step is the same as it would have been.

mod apply;
mod feedback;
#[cfg(test)]
pub(super) mod tests;

use crate::config::policy::Require;
use crate::ids::{Oid, Role};
use crate::lang::{Message, msg};
use crate::ledger::event::{
    Answer, Ask, End, Event, Feedback, LandingCommit, ProposedCheck, Published, Work,
};
use crate::model::{Brief, Call, Cause, CriterionResult, Failure, Gate, Review};
use crate::role::prompt::Reminder;
use crate::text;

/// A conflict with the base uses no revision, but a cycle has no more of them than this.
const MOST_CONFLICTS: u32 = 5;

/// The settings that decide a cycle's next step.
#[derive(Clone, Debug)]
pub struct Rules {
    pub revisions: u32,
    /// The test command, as a [`Gate`] records it.
    pub test: String,
    pub require: Require,
    pub review: bool,
    /// Whether a designer goes before the builder.
    pub design: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Find out what came of a call that was under way when Roll was killed.
    Collect(Ask),
    /// Commit the files in the slot of this name.
    Save(String),
    /// Leave the card with this question of its builder's.
    AskOwner(String),
    /// Have the work planned before it is built.
    Design,
    Build,
    /// Have the card split into smaller ones.
    Split,
    Gate(Work),
    Review(Work),
    Land(Work),
    /// See the forge's merge in git.
    Confirm(Oid),
    Fail {
        failure: Failure,
        block: bool,
    },
    Ended(End),
}

#[derive(Clone, Debug)]
pub struct Cycle {
    pub brief: Brief,
    pub attempt: u32,
    pub base: Oid,
    pub work: Option<Work>,
    /// The newest work that there has been, even if it was undone since.
    pub last_work: Option<Oid>,
    /// How many times the work has come back to the builder for a fault of its own.
    pub revisions: u32,
    /// What the builder has yet to put right.
    pub feedback: Option<Feedback>,
    /// The files that were handed to the builder with conflict markers.
    pub conflicts: Vec<String>,
    pub reminder: Option<Reminder>,
    /// The builder's last summary, which may be a question.
    pub summary: Option<String>,
    /// The summaries of finished work, oldest first. Together they tell of the whole change.
    pub account: Vec<String>,
    /// What the builder last wanted the owner to know.
    pub warnings: Vec<String>,
    pub proposed_checks: Vec<ProposedCheck>,
    /// The last gate of this very tree, green or not.
    pub gate: Option<Gate>,
    /// The verdict on this very diff.
    pub review: Option<Review>,
    pub earlier_reviews: Vec<Review>,
    /// Whether the owner has approved this very diff.
    pub approved: bool,
    /// Whether that was on its pull request, which lets Roll merge where a person usually would.
    pub may_merge: bool,
    /// The commit that would land, once it has been made for this very tree.
    pub landing: Option<LandingCommit>,
    pub published: Option<Published>,
    /// The pull request's head before that one.
    pub replaced: Option<Oid>,
    /// The reviews on the forge that have been passed to the builder.
    pub requests: Vec<u64>,
    /// Every commit that it has made.
    pub commits: Vec<Oid>,
    pub calls: Vec<Call>,
    /// The designer's hand-back for the builder.
    pub design: Option<serde_json::Value>,
    pub too_big: bool,
    /// The designer's hand-back on how to split the card.
    pub plan: Option<serde_json::Value>,
    asking: Option<Ask>,
    /// The builder's question, until the card is left with it.
    question: Option<String>,
    /// How many times the work has conflicted with the base.
    clashes: u32,
    /// Whether the owner has been shown this very diff, on the pull request or for approval.
    is_shown: bool,
    /// The slot with the builder's files, and its answer, which counts once they are saved.
    unsaved: Option<(String, Option<Answer>)>,
    owes_build: bool,
    /// An interrupted call changed files, so the call that finishes its job may not need to.
    has_begun: bool,
    /// The tests were red on the base too. Unless that has moved, only the builder can help.
    red_base: bool,
    /// Whether a builder has answered since the last `Started`. Each cycle gets one try at a red base.
    has_built: bool,
    passed: bool,
    merged: Option<Oid>,
    failing: Option<(Failure, bool)>,
    ended: Option<End>,
}

impl Cycle {
    /// `None` unless the events begin with `Started`.
    pub fn replay<'a>(events: impl IntoIterator<Item = &'a Event>) -> Option<Self> {
        let mut events = events.into_iter();
        let Event::Started { attempt, base, brief, .. } = events.next()? else { return None };
        let mut cycle = Self {
            brief: (**brief).clone(),
            attempt: *attempt,
            base: base.clone(),
            work: None,
            revisions: 0,
            feedback: None,
            conflicts: Vec::new(),
            reminder: None,
            summary: None,
            account: Vec::new(),
            proposed_checks: Vec::new(),
            gate: None,
            review: None,
            earlier_reviews: Vec::new(),
            approved: false,
            landing: None,
            published: None,
            replaced: None,
            requests: Vec::new(),
            commits: Vec::new(),
            calls: Vec::new(),
            design: None,
            too_big: false,
            plan: None,
            asking: None,
            question: None,
            clashes: 0,
            is_shown: false,
            may_merge: false,
            warnings: Vec::new(),
            unsaved: None,
            owes_build: true,
            has_begun: false,
            red_base: false,
            has_built: false,
            last_work: None,
            passed: false,
            merged: None,
            failing: None,
            ended: None,
        };
        events.for_each(|event| cycle.apply(event));
        Some(cycle)
    }

    pub fn next(&self, rules: &Rules) -> Step {
        if let Some(step) = self.loose_end() {
            return step;
        }
        let card_fails = |reason: Message| Step::Fail {
            failure: Failure { cause: Cause::Card, reason },
            block: false,
        };
        let is_undo = self.brief.undoes.is_some();
        match (&self.feedback, &self.work) {
            _ if self.too_big => Step::Split,
            (Some(feedback), _)
                if self.revisions > rules.revisions || self.clashes > MOST_CONFLICTS =>
            {
                card_fails(feedback.summary.clone())
            }
            _ if rules.design && !is_undo && self.design.is_none() && self.builder().is_none() => {
                Step::Design
            }
            _ if self.owes_build || self.red_base => Step::Build,
            (_, None) if self.last_work.is_some() => card_fails(msg!(
                "nothing is left of the change: it was undone, or the base already has it"
            )),
            (_, None) => card_fails(match self.summary.as_deref() {
                None | Some("") => msg!("the builder changed nothing"),
                Some(summary) => {
                    msg!("the builder changed nothing, and said: {}", brief_quote(summary))
                }
            }),
            (_, Some(work)) if !self.gate_holds(rules) => Step::Gate(work.clone()),
            (_, Some(work)) if rules.review && !self.is_pure_revert() && self.review.is_none() => {
                Step::Review(work.clone())
            }
            (_, Some(work)) => Step::Land(work.clone()),
        }
    }

    /// The step that has to come before any new work, whatever the rules are.
    pub fn loose_end(&self) -> Option<Step> {
        let ended = self.ended.clone().map(Step::Ended);
        ended
            .or_else(|| self.merged.clone().map(Step::Confirm))
            .or_else(|| self.failing.clone().map(|(failure, block)| Step::Fail { failure, block }))
            .or_else(|| self.asking.clone().map(Step::Collect))
            .or_else(|| self.unsaved.as_ref().map(|(slot, _)| Step::Save(slot.clone())))
            .or_else(|| self.question.clone().map(Step::AskOwner))
    }

    /// What the builder has said of the whole change, or else its last words.
    pub fn describe_change(&self) -> Option<String> {
        if self.account.is_empty() { self.summary.clone() } else { Some(self.account.join("\n\n")) }
    }

    /// The last agent that built, with its model.
    pub fn builder(&self) -> Option<&Call> {
        self.calls.iter().rfind(|call| call.role == Role::Execute)
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_some()
    }

    /// Whether it undoes a merge, and no builder has had a hand in that.
    pub fn is_pure_revert(&self) -> bool {
        self.brief.undoes.is_some() && self.builder().is_none()
    }

    /// Whether an approval on this pull request would be of the work as it stands.
    pub fn can_be_approved_on(&self, number: u64) -> bool {
        let is_its_pull = self.published.as_ref().is_some_and(|pull| pull.number == number);
        is_its_pull && self.is_shown && !self.has_ended()
    }

    /// Whether its pull request holds the very commit that would land.
    pub fn is_published(&self) -> bool {
        let both = self.landing.as_ref().zip(self.published.as_ref());
        both.is_some_and(|(landing, pull)| landing.commit == pull.head)
    }

    /// A green gate counts only while the policy and Roll itself ask no more than they did.
    fn gate_holds(&self, rules: &Rules) -> bool {
        self.gate.as_ref().filter(|_| self.passed).is_some_and(|gate| {
            gate.test.as_ref().is_some_and(|test| test.command == rules.test)
                && gate.criteria.iter().all(|checked| checked.proof.meets(rules.require))
                && !gate.criteria.iter().any(CriterionResult::is_weakly_proven)
        })
    }
}

fn brief_quote(text: &str) -> String {
    text::clip(&text::one_line(text), 300)
}
