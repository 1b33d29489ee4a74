//! What each event does to a cycle.

use super::{Cycle, brief_quote, feedback};
use crate::backlog::exchange::{self, Remark};
use crate::ids::Role;
use crate::lang::{Message, msg};
use crate::ledger::event::{
    Answer, Awaited, BuildOutcome, End, Event, Feedback, Finished, GateResult, Heard,
    ProposedCheck, PullCommand, Work, reason_for,
};
use crate::model::{Author, Brief, Cause, CriterionResult, Failure, Gate, Verdict};
use crate::role::prompt::Reminder;
use crate::text;

impl Cycle {
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Started { attempt, .. } => {
                self.attempt = *attempt;
                // Only the owner's words take up work that has failed, and they give it a new start.
                if matches!(&self.ended, Some(End::Failed(failure)) if failure.cause == Cause::Card)
                {
                    (self.revisions, self.clashes, self.published) = (0, 0, None);
                }
                self.question = None;
                (self.ended, self.failing, self.asking, self.unsaved) = (None, None, None, None);
                (self.reminder, self.landing) = (None, None);
                (self.red_base, self.has_built) = (false, false);
            }
            Event::Rebriefed { brief, reworded, .. } => {
                let text_of = |brief: &Brief, id: &str| {
                    brief.criteria.iter().find(|it| it.id == id).map(|it| it.text.clone())
                };
                // A check was proposed for what the criterion said then.
                self.proposed_checks
                    .retain(|check| text_of(&self.brief, &check.ac) == text_of(brief, &check.ac));
                let asks_the_same = (&brief.criteria, &brief.display, &brief.write_scope)
                    == (&self.brief.criteria, &self.brief.display, &self.brief.write_scope);
                let remarks = exchange::added(&self.brief.spec, &brief.spec);
                self.brief = (**brief).clone();
                self.owes_build |= self.too_big || *reworded;
                // The owner's own request uses no revision.
                if remarks.iter().any(Remark::is_owners) {
                    self.feedback = Some(feedback::from_owner(&remarks, self.feedback.take()));
                    self.question = None;
                } else if !remarks.is_empty() {
                    self.feedback.get_or_insert_with(feedback::unblocked);
                } else if *reworded && self.work.is_some() {
                    self.feedback.get_or_insert_with(feedback::edited);
                }
                if !asks_the_same || self.too_big || *reworded {
                    (self.too_big, self.plan, self.design) = (false, None, None);
                    self.forget_gate();
                    self.forget_review();
                }
            }
            Event::Asking(ask) => {
                self.unsaved = (ask.role == Role::Execute).then(|| (ask.slot.clone(), None));
                self.asking = Some(ask.clone());
            }
            Event::Answered { call, answer } => {
                self.asking = None;
                self.calls.push((**call).clone());
                match &mut self.unsaved {
                    Some((_, pending)) => *pending = Some(answer.clone()),
                    None => self.take_answer(call.role, answer, false),
                }
            }
            Event::Adopted { call, answer, work } => {
                self.calls.push((**call).clone());
                self.take_work(&Some(work.clone()));
                self.take_answer(Role::Execute, answer, true);
            }
            Event::TakenOver(finished) => self.take_over((**finished).clone()),
            Event::Saved { work, .. } => {
                let changed = work.as_ref().map(|work| &work.tree)
                    != self.work.as_ref().map(|work| &work.tree);
                if changed {
                    self.take_work(work);
                    self.forget_review();
                }
                if let Some((_, Some(answer))) = self.unsaved.take() {
                    let worked = std::mem::take(&mut self.has_begun) || changed;
                    self.has_begun = worked && answer == Answer::Interrupted;
                    self.take_answer(Role::Execute, &answer, worked);
                }
            }
            Event::Gated { gate, result } => self.judge(gate, result),
            Event::Rebased { base, work, conflicts, landed } => {
                (self.base, self.red_base) = (base.clone(), false);
                self.take_work(work);
                if !conflicts.is_empty() {
                    self.forget_review();
                    self.conflicts.extend(conflicts.iter().cloned());
                    self.clashes += 1;
                    self.hand_back(feedback::conflict(conflicts, landed));
                }
            }
            Event::Reverted { work } => {
                self.take_work(work);
                self.owes_build = false;
            }
            Event::OwnerSpoke { .. } | Event::Heard(Heard { order: PullCommand::Revise, .. }) => {
                self.withdraw_approval()
            }
            Event::Heard(Heard { order: PullCommand::Approve, .. }) => {
                (self.approved, self.may_merge) = (true, true)
            }
            Event::Approved { tree } => {
                self.approved = self.work.as_ref().is_some_and(|work| work.tree == *tree)
            }
            Event::Committed(landing) => {
                self.commits.push(landing.commit.clone());
                self.landing = Some(landing.clone());
            }
            Event::Published(published) => {
                self.is_shown = true;
                self.replaced = self.published.replace(published.clone()).map(|old| old.head)
            }
            Event::SentBack(feedback) => self.send_back(feedback.clone()),
            Event::Merged { commit } => self.merged = Some(commit.clone()),
            Event::Failing { failure, block } => self.failing = Some((failure.clone(), *block)),
            Event::Ended(end) => self.ended = Some(end.clone()),
            Event::Waiting { on, .. } => {
                self.is_shown |= *on == Awaited::Approval;
                self.question.take_if(|_| *on == Awaited::Answer);
                // While a cycle waits, its work ref holds the landing commit, which has the same tree
                // and parent. No ref keeps the earlier commit, so git may prune it.
                if let (Some(work), Some(landing)) = (&mut self.work, &self.landing) {
                    work.commit = landing.commit.clone();
                    self.last_work = Some(landing.commit.clone());
                }
            }
            Event::Interrupted
            | Event::Resumed
            | Event::Blocked { .. }
            | Event::Pardoned
            | Event::CancelRequested
            | Event::Heard(_)
            | Event::UndoRequested { .. }
            | Event::DropRequested
            | Event::PullClosed { .. }
            | Event::Replied { .. }
            | Event::Warned(_)
            | Event::WarningClosed { .. }
            | Event::RunStarted { .. }
            | Event::RunEnded(_)
            | Event::Paused { .. }
            | Event::Unpaused
            | Event::ColdTestDue
            | Event::ColdTesting
            | Event::ColdTested { .. }
            | Event::EpicReviewing { .. }
            | Event::EpicReviewed { .. }
            | Event::Stepped { .. }
            | Event::Routed { .. }
            | Event::PacketReviewed { .. }
            | Event::Delegated { .. }
            | Event::Noted { .. } => {}
        }
    }

    /// `changed` says whether the call changed any file.
    fn take_answer(&mut self, role: Role, answer: &Answer, changed: bool) {
        match answer {
            Answer::Built(hand_back) => {
                (self.reminder, self.feedback, self.owes_build, self.red_base) =
                    (None, None, false, false);
                (self.summary, self.has_built) = (Some(hand_back.summary.clone()), true);
                if !hand_back.warnings.is_empty() {
                    self.warnings.clone_from(&hand_back.warnings);
                }
                // A check that a revision does not mention stands.
                self.proposed_checks
                    .retain(|old| hand_back.checks.iter().all(|new| new.ac != old.ac));
                self.proposed_checks.extend(hand_back.checks.iter().cloned());
                self.forget_gate();
                self.forget_review_unless_accepted();
                match hand_back.outcome {
                    BuildOutcome::Done => self.add_to_account(&hand_back.summary),
                    BuildOutcome::TooBig if self.brief.undoes.is_some() => {
                        self.fail(Cause::Card, msg!("the builder finds the undo too big"), false)
                    }
                    BuildOutcome::TooBig => self.too_big = true,
                    // A card that is Done cannot be blocked.
                    BuildOutcome::Blocked if self.brief.undoes.is_some() => {
                        self.fail(Cause::Card, reason_for(&hand_back.summary), false)
                    }
                    BuildOutcome::Blocked => {
                        (self.question, self.owes_build) = (Some(hand_back.summary.clone()), true)
                    }
                }
            }
            Answer::Reviewed(review) => {
                (self.reminder, self.landing) = (None, None);
                self.review = Some(review.clone());
                let first = review.findings.first().map_or(msg!("it gave no finding"), |text| {
                    Message::verbatim(brief_quote(text))
                });
                let all =
                    review.findings.iter().map(|text| format!("- {text}\n")).collect::<String>();
                match review.verdict {
                    Verdict::Accept => {}
                    Verdict::Revise => self.send_back(Feedback::new(
                        msg!("the reviewer asks for changes: {first}"),
                        all,
                    )),
                    Verdict::Reject => {
                        self.fail(Cause::Card, msg!("the reviewer rejected it: {first}"), false)
                    }
                }
            }
            Answer::Malformed { problem, said } => {
                let this = Reminder { problem: problem.clone(), said: said.clone() };
                let Some(first) = self.reminder.replace(this) else { return };
                if self.too_big {
                    let reason = msg!(
                        "it is too big, and the designer gave no usable plan, twice: {problem}"
                    );
                    return self.fail(Cause::Card, reason, true);
                }
                // A reviewer that says nothing useful has said nothing about the card.
                let cause = if role == Role::Execute { Cause::Card } else { Cause::Unknown };
                let words = match [first.said.as_str(), said].map(last_words) {
                    [first, last] if first.is_empty() && last.is_empty() => "nothing".into(),
                    [first, last] if first == last || first.is_empty() => Message::verbatim(last),
                    [first, last] => msg!("{first} Then: {last}"),
                };
                self.fail(
                    cause,
                    msg!("the {} gave no hand-back, twice. It said: {words}", role.holder()),
                    false,
                );
            }
            Answer::Failed { failure, if_worked } => {
                let cause = if *if_worked && changed { Cause::Card } else { failure.cause };
                self.fail(cause, failure.reason.clone(), false);
            }
            Answer::Other { hand_back } => {
                let kept = if self.too_big { &mut self.plan } else { &mut self.design };
                (*kept, self.reminder) = (Some(hand_back.clone()), None);
            }
            Answer::Unavailable { .. }
            | Answer::NotResumed { .. }
            | Answer::OverBudget
            | Answer::Interrupted => {}
        }
    }

    fn add_to_account(&mut self, summary: &str) {
        let summary = summary.trim();
        if !summary.is_empty() {
            // A summary that repeats an earlier one takes its place.
            self.account.retain(|earlier| !summary.contains(earlier.as_str()));
            self.account.push(summary.to_owned());
        }
    }

    fn judge(&mut self, gate: &Gate, result: &GateResult) {
        (self.gate, self.landing, self.passed) =
            (Some(gate.clone()), None, *result == GateResult::Passed);
        match result {
            GateResult::Passed => self.conflicts.clear(),
            GateResult::Red(feedback) => self.send_back(feedback.clone()),
            GateResult::Broken(failure) => {
                let has_run = gate
                    .test
                    .as_ref()
                    .is_some_and(|test| !test.passed() && !matches!(test.exit, Some(126 | 127)));
                self.red_base = has_run && !self.has_built;
                self.failing = (!self.red_base).then(|| (failure.clone(), false));
            }
        }
    }

    fn take_over(&mut self, finished: Finished) {
        let Finished { brief, base, work, summary, gate, review, earlier_reviews, .. } = finished;
        self.take_work(&Some(work));
        // A later gate needs the builder's checks, which this one has recorded.
        let builders = gate.criteria.iter().filter(|it| it.author != Some(Author::Owner));
        let check = |checked: &CriterionResult| ProposedCheck {
            ac: checked.id.clone(),
            run: checked.after.as_ref().map(|run| run.command.clone()),
            unverified: checked
                .note
                .as_deref()
                .map(str::to_owned)
                .filter(|_| checked.after.is_none()),
        };
        self.proposed_checks = builders.map(check).collect();
        self.account = summary.iter().flat_map(|all| all.split("\n\n")).map(String::from).collect();
        (self.brief, self.base, self.summary) = (brief, base, summary);
        (self.gate, self.passed, self.approved) = (Some(gate), true, false);
        (self.review, self.earlier_reviews) = (review, earlier_reviews);
        (self.calls, self.revisions) = (finished.calls, finished.revisions);
        self.requests = finished.answered;
        (self.feedback, self.reminder) = (None, None);
        (self.owes_build, self.red_base, self.too_big) = (false, false, false);
    }

    fn send_back(&mut self, feedback: Feedback) {
        // A person's request on the forge uses no revision.
        self.revisions += u32::from(feedback.requests.is_empty());
        self.hand_back(feedback);
    }

    fn hand_back(&mut self, feedback: Feedback) {
        (self.owes_build, self.is_shown) = (true, false);
        self.requests.extend(&feedback.requests);
        (self.feedback, self.landing) = (Some(feedback), None);
    }

    fn take_work(&mut self, work: &Option<Work>) {
        self.commits.extend(work.iter().map(|work| work.commit.clone()));
        self.last_work = work.as_ref().map(|work| work.commit.clone()).or(self.last_work.take());
        self.work.clone_from(work);
        self.forget_gate();
    }

    fn forget_gate(&mut self) {
        (self.gate, self.passed, self.landing) = (None, false, None);
    }

    fn forget_review(&mut self) {
        self.earlier_reviews.extend(self.review.take());
        self.withdraw_approval();
    }

    fn withdraw_approval(&mut self) {
        (self.approved, self.may_merge, self.is_shown) = (false, false, false);
    }

    /// The diff is the same, but the builder has answered: an objection is looked at again, and
    /// so is a reason for leaving a criterion unverified.
    fn forget_review_unless_accepted(&mut self) {
        let needs_agreement = self.proposed_checks.iter().any(|check| check.run.is_none());
        let review =
            self.review.take_if(|review| review.verdict != Verdict::Accept || needs_agreement);
        self.earlier_reviews.extend(review);
    }

    fn fail(&mut self, cause: Cause, reason: Message, block: bool) {
        self.failing = Some((Failure { cause, reason }, block));
    }
}

/// A question is usually at the end of a message.
fn last_words(said: &str) -> String {
    let line = text::one_line(said);
    let end = text::tail(&line, 300);
    format!("{}{end}", if end.len() < line.len() { "…" } else { "" })
}
