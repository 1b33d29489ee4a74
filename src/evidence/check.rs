//! Runs each criterion's check on the commit. [`proof`](super::proof) then says how much it shows.

use std::time::Duration;

use anyhow::Result;

use super::runners::{FailureKind, TestOutcome};
use super::tester::{ObservedRun, Tester};
use crate::config::policy::Require;
use crate::ids::Oid;
use crate::lang::Message;
use crate::ledger::event::ProposedCheck;
use crate::model::{Author, Criterion, CriterionResult, Proof};

impl Proof {
    pub fn meets(self, require: Require) -> bool {
        match self {
            Self::Proven | Self::Holds => true,
            Self::Present | Self::Passes | Self::Unverified => require == Require::Passes,
            Self::Claimed | Self::Failed => false,
        }
    }
}

/// A check's command, and how it has to be run.
#[derive(Clone, Debug)]
pub struct CheckCommand {
    /// Starts the names of its logs.
    pub name: String,
    pub command: String,
    /// The test command, when the check needs what that builds.
    pub after: Option<String>,
}

impl CheckCommand {
    /// Runs it on a tree as a fresh clone would have it. `side` ends the name of its log.
    pub fn run_on(
        &self,
        tester: &mut Tester,
        tree: (&Oid, &Oid),
        side: &str,
        limit: Option<Duration>,
    ) -> Result<ObservedRun> {
        let file = format!("{}-{side}.log", self.name);
        if let Some(failed) = tester.start_on(tree, &file)? {
            return Ok(failed);
        }
        if let Some(test) = &self.after {
            tester.run_next(test, &format!("test-{file}"), limit)?;
        }
        tester.run_next(&self.command, &file, limit)
    }
}

/// A check that passes on the commit.
pub struct Passing {
    pub check: CheckCommand,
    pub seen: ObservedRun,
}

/// Runs each command once, however many criteria share it. One that passes is only `passes` so far.
///
/// `build` is the test command, if it leaves files that a check may need.
pub fn on_commit(
    tester: &mut Tester,
    commit: &Oid,
    build: Option<&str>,
    criteria: &[Criterion],
    proposed: &[ProposedCheck],
) -> Result<(Vec<CriterionResult>, Vec<Passing>)> {
    let (mut all, mut runs) = (Vec::new(), Vec::<Passing>::new());
    for criterion in criteria {
        let proposal = proposed.iter().find(|it| it.ac == criterion.id);
        let builders = proposal.map_or(criterion.suggested.as_ref(), |it| it.run.as_ref());
        let owners = criterion.verify.as_ref().map(|command| (Author::Owner, command));
        let mut checked = CriterionResult::claimed(&criterion.id);
        if let Some((author, command)) = owners.or(builders.map(|it| (Author::Builder, it))) {
            let known = runs.iter().position(|run| run.check.command == *command);
            if known.is_none() {
                let check = CheckCommand {
                    name: criterion.id.clone(),
                    command: command.clone(),
                    after: None,
                };
                runs.push(run_first(tester, check, commit, build)?);
            }
            let seen = &runs[known.unwrap_or(runs.len() - 1)].seen;
            checked.proof = if seen.passed() { Proof::Passes } else { Proof::Failed };
            (checked.author, checked.after) = (Some(author), Some(seen.run.clone()));
            checked.note = seen.hidden_failure();
        } else if let Some(reason) = proposal.and_then(|it| it.unverified.clone()) {
            (checked.proof, checked.note) = (Proof::Unverified, Some(Message::verbatim(reason)));
        }
        all.push(checked);
    }
    runs.retain(|run| run.seen.passed());
    Ok((all, runs))
}

/// A check may need what the test command builds. Then that runs before it on every tree, since a
/// check that found a build on the commit and none on the base would look like proof.
pub(super) fn run_first(
    tester: &mut Tester,
    check: CheckCommand,
    commit: &Oid,
    build: Option<&str>,
) -> Result<Passing> {
    let alone = check.run_on(tester, (commit, commit), "after", None)?;
    let is_hopeless = alone.run.exit.is_none_or(|status| status == 0)
        || alone.is_setup
        || alone.tests().any(|test| test.outcome == TestOutcome::Failed(FailureKind::Wrong));
    let Some(build) = build.filter(|_| !is_hopeless) else {
        return Ok(Passing { check, seen: alone });
    };
    let following = CheckCommand { after: Some(build.to_owned()), ..check.clone() };
    let seen = following.run_on(tester, (commit, commit), "after-tests", None)?;
    // If it now passes alone too, it passed by chance.
    if seen.passed() && !check.run_on(tester, (commit, commit), "alone", None)?.passed() {
        return Ok(Passing { check: following, seen });
    }
    Ok(Passing { check, seen: alone })
}
