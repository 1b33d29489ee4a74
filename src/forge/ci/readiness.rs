//! What a host's answers about a pull request mean, for a card's and a release's alike.
//!
//! Nothing here asks or waits. Silence from CI is never a pass where CI is required.

use super::verdict::{self, Ci};
use crate::forge::host::{ChangeRequest, CiCheck, CiOutcome, Merge};
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::text;

/// How often a merge may be put off before a person is asked to look.
const MOST_DELAYS: u32 = 20;

/// One check can be green some seconds before the next one exists.
const GREEN_LOOKS: u32 = 3;

pub const QUEUED: &str = "it is in the forge's merge queue";

/// What is known of a pull request's head at one look.
pub struct HeadFacts<'a> {
    pub ci: Ci,
    /// Whether any check is still running, even beside a red one.
    pub is_running: bool,
    /// The base's own results for the checks that are red.
    pub on_base: &'a [CiCheck],
    /// How many looks in a row have been green, counting this one.
    pub green_looks: u32,
    /// Whether what has not started has had time enough.
    pub is_overdue: bool,
    pub ci_required: bool,
}

#[derive(Debug, PartialEq)]
pub enum Readiness {
    /// The checks that the change itself has turned red.
    Red(Vec<CiCheck>),
    /// Why CI is red through no fault of the change.
    Broken(Message),
    /// Why only a person can let CI go on.
    Held(Message),
    /// What is awaited.
    Running(Message),
    /// What is awaited. Not every host reports a conflict, and then this is the only sign of one.
    Silent(Message),
    /// Green, but not yet for long enough. This ends within a few looks.
    Settling,
    /// Who requests changes.
    Opposed(String),
    Ready,
}

pub const SETTLING: &str = "CI is green, and has to stay so for a moment";

impl Readiness {
    pub fn of(facts: HeadFacts) -> Self {
        let silent = |why| if facts.is_overdue { Self::Held(why) } else { Self::Silent(why) };
        match &facts.ci {
            Ci::Failed(red) => Self::blame(red, &facts),
            Ci::NeedsPerson(names) => Self::Held(needs_person(names)),
            Ci::Running(names) => Self::Running(msg!("CI has not finished ({})", list(names))),
            Ci::Missing(names) => silent(msg!(
                "an expected check has not started ({}; one that never will belongs in `ignore_checks`)",
                list(names)
            )),
            Ci::Absent if facts.ci_required => {
                silent(msg!("no CI has reported (a repository without CI needs `ci: none`)"))
            }
            Ci::Passed if facts.green_looks < GREEN_LOOKS => Self::Settling,
            Ci::Absent | Ci::Passed => Self::Ready,
        }
    }

    /// Reviews that request changes hold back what CI would let through.
    pub fn given(self, requests: &[ChangeRequest]) -> Self {
        match (self, requests.first()) {
            (Self::Settling | Self::Ready, Some(request)) => Self::Opposed(request.author.clone()),
            (readiness, _) => readiness,
        }
    }

    fn blame(red: &[CiCheck], facts: &HeadFacts) -> Self {
        let on_base = |check: &CiCheck, outcome| {
            facts.on_base.iter().any(|it| it.outcome == outcome && it.is_same_as(check))
        };
        let (bases, rest): (Vec<&CiCheck>, Vec<&CiCheck>) =
            red.iter().partition(|check| on_base(check, CiOutcome::Failed));
        let (undecided, own): (Vec<&CiCheck>, Vec<&CiCheck>) =
            rest.into_iter().partition(|check| on_base(check, CiOutcome::Running));
        // A job that was cancelled beside one that failed is only its echo.
        let has_own_fault = own.iter().any(|check| check.outcome == CiOutcome::Failed);
        if has_own_fault || own.len() == red.len() {
            Self::Red(own.into_iter().cloned().collect())
        } else if !undecided.is_empty() {
            Self::Running(msg!("the base's CI has not finished ({})", list_checks(undecided)))
        } else if facts.is_running {
            Self::Running(msg!("CI has not finished, and is red where the base is"))
        } else {
            Self::Broken(msg!(
                "CI is red on the base too: {}; mend that there, or name it in `ignore_checks`",
                list_checks(bases)
            ))
        }
    }
}

pub fn describe_red(checks: &[CiCheck]) -> Message {
    msg!("CI is red: {}", list_checks(checks))
}

pub fn needs_person(names: &[String]) -> Message {
    msg!("a person has to approve {}", list(names))
}

fn list_checks<'a>(checks: impl IntoIterator<Item = &'a CiCheck>) -> String {
    list(&verdict::names(checks.into_iter().map(|check| check.name.as_str())))
}

fn list(names: &[String]) -> String {
    text::clip(&names.join(", "), 200)
}

/// What follows from asking for a merge.
#[derive(Debug, PartialEq)]
pub enum MergeOutcome {
    Merged(Oid),
    /// What is awaited.
    Again(Message),
    /// Why a person has to look.
    Stuck(Message),
}

/// How often one pull request's merge has been put off.
#[derive(Default)]
pub struct Delays(u32);

impl Delays {
    pub fn after(&mut self, answer: Merge) -> MergeOutcome {
        match answer {
            Merge::Done(commit) => MergeOutcome::Merged(commit),
            Merge::Queued => MergeOutcome::Again(QUEUED.into()),
            Merge::NotNow(why) if self.0 < MOST_DELAYS => {
                self.0 += 1;
                MergeOutcome::Again(msg!("the forge put off the merge ({why})"))
            }
            Merge::NotNow(why) | Merge::NeedsPerson(why) => MergeOutcome::Stuck(why),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::CiOutcome::{Cancelled, Failed, Passed, Running};
    use super::*;
    use crate::forge::host::CheckSource;

    fn facts(ci: Ci) -> HeadFacts<'static> {
        HeadFacts {
            ci,
            is_running: false,
            on_base: &[],
            green_looks: GREEN_LOOKS,
            is_overdue: false,
            ci_required: true,
        }
    }

    fn checks(all: &[(&str, CiOutcome)]) -> Vec<CiCheck> {
        all.iter().map(|&(name, outcome)| CiCheck::new(name, outcome, CheckSource::Other)).collect()
    }

    fn blame(
        head: &[(&str, CiOutcome)],
        base: &[(&str, CiOutcome)],
        is_running: bool,
    ) -> Readiness {
        Readiness::of(HeadFacts {
            on_base: &checks(base),
            is_running,
            ..facts(Ci::Failed(checks(head)))
        })
    }

    #[test]
    fn it_is_ready_only_when_green_has_held_and_nobody_objects() {
        assert_eq!(Readiness::of(facts(Ci::Passed)), Readiness::Ready);
        assert_eq!(
            Readiness::of(HeadFacts { green_looks: 2, ..facts(Ci::Passed) }),
            Readiness::Settling
        );
        let against = [ChangeRequest { id: 1, author: "a".to_owned(), text: String::new() }];
        assert_eq!(Readiness::Ready.given(&against), Readiness::Opposed("a".to_owned()));
        assert_eq!(Readiness::Red(Vec::new()).given(&against), Readiness::Red(Vec::new()));
        let without_ci = HeadFacts { ci_required: false, green_looks: 0, ..facts(Ci::Absent) };
        assert_eq!(Readiness::of(without_ci), Readiness::Ready);
    }

    #[test]
    fn what_does_not_start_is_awaited_and_then_named() {
        for (ci, words) in [(Ci::Absent, "ci: none"), (Ci::Missing(vec!["e2e".to_owned()]), "e2e")]
        {
            assert!(matches!(Readiness::of(facts(ci.clone())), Readiness::Silent(_)));
            let overdue = Readiness::of(HeadFacts { is_overdue: true, ..facts(ci) });
            assert!(matches!(&overdue, Readiness::Held(why) if why.contains(words)), "{overdue:?}");
        }
    }

    #[test]
    fn the_change_answers_only_for_what_is_not_red_on_the_base() {
        let (audit, test) = (("audit", Failed), ("test", Failed));
        let red = |own| Readiness::Red(checks(&[own]));
        assert_eq!(blame(&[test], &[("test", Passed)], false), red(test));
        assert_eq!(blame(&[test], &[], true), red(test));
        assert_eq!(blame(&[audit, test], &[audit], false), red(test));
        assert_eq!(blame(&[("test", Cancelled)], &[], false), red(("test", Cancelled)));
        let echo = blame(&[audit, ("test", Cancelled)], &[audit], false);
        assert!(matches!(echo, Readiness::Broken(why) if why.contains("too: audit;")));
    }

    #[test]
    fn the_base_is_not_blamed_before_both_have_finished() {
        let audit = ("audit", Failed);
        assert!(matches!(blame(&[audit], &[("audit", Running)], false), Readiness::Running(_)));
        assert!(matches!(blame(&[audit], &[audit], true), Readiness::Running(_)));
    }

    #[test]
    fn a_merge_that_is_always_put_off_goes_to_a_person() {
        let mut delays = Delays::default();
        let answers = (0..100).map(|_| delays.after(Merge::NotNow("busy".into())));
        assert_eq!(answers.take_while(|it| matches!(it, MergeOutcome::Again(_))).count(), 20);
    }
}
