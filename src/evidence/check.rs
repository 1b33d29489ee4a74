//! Runs each criterion's check on the commit and on the base, and says how much that shows.

use anyhow::Result;

use super::inspect::{TestFiles, ran_no_tests};
use crate::config::policy::Require;
use crate::files::MIB;
use crate::git::Change;
use crate::ids::Oid;
use crate::ledger::event::Offer;
use crate::ledger::record::{Author, Checked, Criterion, Proof, Run};
use crate::process;
use crate::slot::{Logs, Slot};
use crate::workspace::Workspace;

impl Proof {
    pub fn meets(self, require: Require) -> bool {
        match self {
            Self::Proven => true,
            Self::Passes | Self::Unverified => require == Require::Passes,
            Self::Claimed | Self::Failed => false,
        }
    }
}

/// Runs the checks on what the slot holds. One that passes is `passes` until [`on_base`] shows more.
pub fn on_commit(
    workspace: &Workspace,
    slot: &mut Slot,
    logs: &Logs,
    criteria: &[Criterion],
    offers: &[Offer],
) -> Result<Vec<Checked>> {
    let mut all: Vec<Checked> = Vec::new();
    for criterion in criteria {
        let offer = offers.iter().find(|offer| offer.ac == criterion.id);
        let builders = offer.map_or(criterion.suggested.as_ref(), |offer| offer.run.as_ref());
        let check = criterion.verify.as_ref().map(|command| (Author::Owner, command));
        let mut checked = Checked {
            id: criterion.id.clone(),
            proof: Proof::Claimed,
            author: None,
            after: None,
            before: None,
            note: None,
        };
        if let Some((author, command)) =
            check.or(builders.map(|command| (Author::Builder, command)))
        {
            let earlier = all
                .iter()
                .filter_map(|other| other.after.as_ref())
                .find(|run| run.command == *command);
            let run = match earlier {
                Some(run) => run.clone(),
                None => slot.shell(command, logs, &format!("{}-after.log", criterion.id))?,
            };
            checked.note =
                find_empty_run(workspace, &run)?.map(|runner| format!("{runner} ran no test"));
            checked.proof =
                if run.passed() && checked.note.is_none() { Proof::Passes } else { Proof::Failed };
            (checked.author, checked.after) = (Some(author), Some(run));
        } else if let Some(reason) = offer.and_then(|offer| offer.unverified.clone()) {
            (checked.proof, checked.note) = (Proof::Unverified, Some(reason));
        }
        all.push(checked);
    }
    Ok(all)
}

/// Runs the checks that passed once more, on `base` plus only the test files among `changes`.
pub fn on_base(
    workspace: &Workspace,
    slot: &mut Slot,
    logs: &Logs,
    base: &Oid,
    changes: &[Change],
    all: &mut [Checked],
) -> Result<()> {
    let mut passing: Vec<&mut Checked> =
        all.iter_mut().filter(|checked| checked.proof == Proof::Passes).collect();
    if passing.is_empty() {
        return Ok(());
    }
    let tests = TestFiles::new(workspace.policy.evidence.test_files.as_deref())?;
    let test_changes =
        changes.iter().filter(|change| tests.contains(&change.path.to_string_lossy()));
    let edits: Vec<_> =
        test_changes.map(|change| (change.path.clone(), change.new.clone())).collect();
    let tree = if edits.is_empty() {
        base.clone()
    } else {
        workspace.repo.edit_tree(Some(base), &edits)?
    };
    slot.check_out(&tree, base)?;
    if slot.set_up(logs, "setup-before.log")?.is_some() {
        passing.iter_mut().for_each(|checked| {
            checked.note =
                Some("`setup` fails on the base, so the check was not run there".to_owned())
        });
        return Ok(());
    }
    let mut runs: Vec<Run> = Vec::new();
    for checked in passing {
        let Some(command) = checked.after.as_ref().map(|run| &run.command) else { continue };
        let run = match runs.iter().find(|run| run.command == *command) {
            Some(run) => run.clone(),
            None => slot.shell(command, logs, &format!("{}-before.log", checked.id))?,
        };
        (checked.proof, checked.note) = judge_before(run.exit, find_empty_run(workspace, &run)?);
        if edits.len() == changes.len() {
            // Both runs had the same files, so a difference between them is chance.
            (checked.proof, checked.note) =
                (Proof::Passes, Some("the card changed only test files".to_owned()));
        }
        runs.push(run.clone());
        checked.before = Some(run);
    }
    Ok(())
}

/// What a check that passes on the commit shows, given how it went on the base.
fn judge_before(exit: Option<i32>, empty_runner: Option<&str>) -> (Proof, Option<String>) {
    match (exit, empty_runner) {
        (Some(status @ (126 | 127)), _) => (
            Proof::Passes,
            Some(format!("it could not start on the base (status {status}), which proves nothing")),
        ),
        (Some(0), None) => (Proof::Passes, None),
        (Some(_), Some(runner)) => {
            (Proof::Proven, Some(format!("on the base, {runner} finds no such test to run")))
        }
        (Some(_), None) => (Proof::Proven, None),
        (None, _) => (Proof::Proven, Some("on the base it ran out of time".to_owned())),
    }
}

/// The test runner that ran no test, in a run that would otherwise count as a pass.
pub fn find_empty_run(workspace: &Workspace, run: &Run) -> Result<Option<&'static str>> {
    if !run.passed() {
        return Ok(None);
    }
    let log = process::load_excerpt(&workspace.log_path(&run.log), 4 * MIB)?;
    Ok(ran_no_tests(&String::from_utf8_lossy(&log)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_real_failure_on_the_base_proves() {
        let proof = |exit, runner| judge_before(exit, runner).0;
        assert_eq!(
            [proof(Some(1), None), proof(None, None), proof(Some(0), Some("cargo"))],
            [Proof::Proven; 3]
        );
        assert_eq!(
            [proof(Some(0), None), proof(Some(126), None), proof(Some(127), None)],
            [Proof::Passes; 3]
        );
    }
}
