//! What a host's answers about a pull request mean, for a card's and a release's alike.
//!
//! Nothing here asks or waits. Silence from CI is never a pass where CI is required.

use super::host::{ChangeRequest, Ci, FailedJob, Merge};
use crate::ids::Oid;
use crate::text;

/// How often a merge may be put off before a person is asked to look.
const MOST_DELAYS: u32 = 20;

pub const QUEUED: &str = "it is in the forge's merge queue";

#[derive(Debug, PartialEq)]
pub enum Standing {
    Red(Vec<FailedJob>),
    /// Why only a person can let CI go on.
    Held(String),
    /// What is awaited.
    Running(String),
    /// What is awaited. Not every host reports a conflict, and then this is the only sign of one.
    Silent(String),
    /// Who requests changes.
    Opposed(String),
    Ready,
}

impl Standing {
    pub fn of(ci: Ci, requests: &[ChangeRequest], ci_required: bool) -> Self {
        match (ci, requests.first()) {
            (Ci::Failed(jobs), _) => Self::Red(jobs),
            (Ci::NeedsPerson(why), _) => Self::Held(why),
            (Ci::Running(names), _) => {
                let names = text::clip(&names.join(", "), 120);
                Self::Running(format!("CI has not finished ({names})"))
            }
            (Ci::Absent, _) if ci_required => Self::Silent(
                "no CI has reported (a repository without CI needs `ci: none`)".to_owned(),
            ),
            (Ci::Absent | Ci::Passed, Some(request)) => Self::Opposed(request.author.clone()),
            (Ci::Absent | Ci::Passed, None) => Self::Ready,
        }
    }
}

pub fn describe_red(jobs: &[FailedJob]) -> String {
    let names: Vec<&str> = jobs.iter().map(|job| job.name.as_str()).collect();
    format!("CI is red: {}", text::clip(&names.join(", "), 200))
}

/// What follows from asking for a merge.
#[derive(Debug, PartialEq)]
pub enum Asked {
    Merged(Oid),
    /// What is awaited.
    Again(String),
    /// Why a person has to look.
    Stuck(String),
}

/// How often one pull request's merge has been put off.
#[derive(Default)]
pub struct Delays(u32);

impl Delays {
    pub fn after(&mut self, answer: Merge) -> Asked {
        match answer {
            Merge::Done(commit) => Asked::Merged(commit),
            Merge::Queued => Asked::Again(QUEUED.to_owned()),
            Merge::NotNow(why) if self.0 < MOST_DELAYS => {
                self.0 += 1;
                Asked::Again(format!("the forge put off the merge ({why})"))
            }
            Merge::NotNow(why) | Merge::NeedsPerson(why) => Asked::Stuck(why),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_ready_only_when_ci_and_every_reviewer_let_it_be() {
        let against = [ChangeRequest { id: 1, author: "a".to_owned(), text: String::new() }];
        assert_eq!(Standing::of(Ci::Passed, &[], true), Standing::Ready);
        assert_eq!(Standing::of(Ci::Absent, &[], false), Standing::Ready);
        assert!(matches!(Standing::of(Ci::Absent, &[], true), Standing::Silent(_)));
        assert_eq!(Standing::of(Ci::Passed, &against, true), Standing::Opposed("a".to_owned()));
        assert_eq!(Standing::of(Ci::Failed(Vec::new()), &against, true), Standing::Red(Vec::new()));
    }

    #[test]
    fn a_merge_that_is_always_put_off_goes_to_a_person() {
        let mut delays = Delays::default();
        let answers = (0..100).map(|_| delays.after(Merge::NotNow("busy".to_owned())));
        assert_eq!(answers.take_while(|it| matches!(it, Asked::Again(_))).count(), 20);
    }
}
