//! Runs the base's tests on the new code, when a card has changed tests or what runs them.
//!
//! The card's own versions pass by now. The old ones show what it had to change to get there.

use anyhow::Result;

use super::check::Passing;
use super::edits::{Edits, File, FileKind, Touch, TreeEdits, load_text};
use super::inspect::source::spellings;
use super::inspect::{Invocation, TestCommand, count_skips, count_tests, inline_tests};
use super::runners::{FailureKind, Test, TestOutcome};
use super::tester::{ObservedRun, Tester, list_names};
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::model::OldTests;
use crate::shell::{file_name, is_one_of};

/// Files among the tests that can decide which of the others run.
const COLLECTORS: &str = "conftest.py __init__.py mod.rs main.rs main_test.go";

/// A script that an owner's check runs is a test when its name says so. Any other is the product.
const CHECKERS: [&str; 5] = ["check", "verify", "probe", "smoke", "accept"];

/// What the old tests say about the card.
#[derive(Debug, Default)]
pub struct Verdict {
    pub record: Option<OldTests>,
    /// How the card switched tests off, if it did.
    pub switched_off: Option<Message>,
    /// What only the owner can allow.
    pub hold: Option<Message>,
}

/// `suite` is the test command's run on the commit.
pub fn run(
    tester: &mut Tester,
    edits: &Edits,
    suite: &ObservedRun,
    command: &str,
) -> Result<Verdict> {
    let (old_command, new_command) =
        (edits.follow(command, edits.base)?, edits.follow(command, edits.tree)?);
    let old = Restored::of(edits, &old_command)?;
    let is_silenced =
        suite.ran_no_test() || suite.results.is_none() && names_a_runner(&old_command);
    let tree = match old.edits.is_empty() {
        true if is_silenced => edits.base.clone(),
        true => return Ok(Verdict::default()),
        false => old.tree(edits, false)?,
    };
    let seen = tester.run_on((&tree, edits.base), command, "old-tests.log")?;
    let mut verdict = Verdict::default();
    let went_idle = new_command.is_idle() && !old_command.is_idle();
    let went_silent = seen.ran() > 0 && suite.results.is_none();
    if went_idle
        || seen.ran() > 0 && suite.ran_no_test()
        || went_silent && (old.edits.is_empty() || !seen.passed())
    {
        verdict.switched_off = Some(msg!("the test command now runs no test at all"));
    } else if went_silent {
        verdict.hold =
            Some("with its change, Roll no longer sees the test command run any test".into());
    }
    if old.edits.is_empty() {
        return Ok(verdict);
    }

    let (off, changed): (Vec<&Test>, Vec<&Test>) =
        seen.failures().partition(|test| is_switched_off(test, edits, &old, [&seen, suite]));
    let mut changed: Vec<String> = changed.into_iter().map(|test| test.name.clone()).collect();
    let mut off: Vec<String> = off.into_iter().map(|test| test.name.clone()).collect();
    if !seen.run.passed() && seen.failures().next().is_none() {
        // With no names from a runner, the files stand for their tests.
        let is_dropped = |path: &&String| {
            edits.tests.contains(path)
                && !new_command.text.contains(file_name(path))
                && edits.files.iter().all(|file| file.path != **path)
        };
        off.extend(
            old_command
                .files
                .iter()
                .filter(is_dropped)
                .filter(|path| !new_command.files.contains(path))
                .cloned(),
        );
        changed.extend(old.edits.iter().map(|(path, _)| path.display().to_string()));
    }
    if !off.is_empty() && verdict.switched_off.is_none() {
        verdict.switched_off =
            Some(msg!("these fail on its code, and no longer run: {}", list_names(&off)));
    }
    verdict.record = Some(OldTests { run: seen.run.clone(), changed });
    Ok(verdict)
}

/// The first of the owner's checks that passes only with the card's versions of the tests.
pub fn find_rewritten<'a>(
    tester: &mut Tester,
    edits: &Edits,
    test_command: &str,
    owners: impl Iterator<Item = &'a Passing>,
) -> Result<Option<&'a Passing>> {
    for passing in owners {
        let command = &passing.check.command;
        let invocation = edits.follow(command, edits.base)?;
        let mut old = Restored::of(edits, &edits.follow(test_command, edits.base)?)?;
        let own = TestCommand::read(&invocation);
        for file in edits.files.iter().filter(|file| file.change.old.is_some()) {
            let is_checker = CHECKERS.iter().any(|word| file.path.contains(word));
            if is_checker || !invocation.scripts.contains(&file.path) {
                old.undo_settings(edits, file, &own)?;
            }
        }
        if old.edits.is_empty() {
            continue;
        }
        let seen = passing.check.run_on(
            tester,
            (&old.tree(edits, true)?, edits.base),
            "old-tests",
            None,
        )?;
        // The owner may have named a test for the card to write.
        let is_to_be_written = |test: &Test| edits.find_test(test).0 == Touch::Added;
        let lacks_a_new_test = match seen.failures().next() {
            Some(_) => seen.failures().all(is_to_be_written),
            None => {
                (seen.ran_no_test() || seen.results.is_none() && passing.seen.results.is_some())
                    && count_tests(edits.added_test_text(command).lines()) > 0
            }
        };
        if !seen.passed() && !lacks_a_new_test {
            return Ok(Some(passing));
        }
    }
    Ok(None)
}

/// The edits that take the card's tree back to the base's tests.
#[derive(Default)]
struct Restored {
    edits: TreeEdits,
    /// Whether they include what decides which tests run.
    selects: bool,
}

impl Restored {
    fn of(edits: &Edits, invocation: &Invocation) -> Result<Self> {
        let (mut restored, command) = (Self::default(), TestCommand::read(invocation));
        for file in &edits.files {
            let collects = is_one_of(COLLECTORS, file_name(&file.path))
                && !(file.old.is_empty() && file.new.is_empty());
            match file.kind {
                FileKind::Test
                    if file.change.old.is_some() || collects && file.path.ends_with(".py") =>
                {
                    restored.edits.push(file.as_it_was());
                    restored.selects |= collects
                        || file.change.new.is_none()
                        || invocation.scripts.contains(&file.path);
                }
                FileKind::Code(_) if file.path.ends_with(".rs") => {
                    let [old, _] = file.test_texts();
                    let text = inline_tests::transplant(&file.new, &file.old)
                        .filter(|_| !old.is_empty() && file.change.new.is_some());
                    restored.edits.extend(text.map(|text| edits.holding(file, &text)).transpose()?);
                }
                _ => restored.undo_settings(edits, file, &command)?,
            }
        }
        Ok(restored)
    }

    fn undo_settings(&mut self, edits: &Edits, file: &File, command: &TestCommand) -> Result<()> {
        let diff = edits.diff_of(file).filter(|diff| command.altered_by(diff).is_some());
        let Some(diff) =
            diff.filter(|_| self.edits.iter().all(|(path, _)| *path != file.change.path))
        else {
            return Ok(());
        };
        let load = |revision: &Oid| load_text(edits.repo, revision, &file.path);
        self.edits.push(match (load(edits.base)?, load(edits.tree)?) {
            (Some(old), Some(new)) => edits.holding(file, &command.undo(diff, [&old, &new]))?,
            _ => file.as_it_was(),
        });
        self.selects = true;
        Ok(())
    }

    /// A new test may need the card's helpers, and one that cannot load may stop the whole run.
    fn tree(&self, edits: &Edits, with_new_tests: bool) -> Result<Oid> {
        let is_new_test = |file: &&File| {
            file.kind == FileKind::Test && file.change.old.is_none() && !with_new_tests
        };
        let is_unlisted =
            |file: &&File| self.edits.iter().all(|(path, _)| *path != file.change.path);
        // Rust's code names its modules, so one of those cannot just be taken away.
        let is_loose = |file: &&File| !(file.path.ends_with(".rs") && file.path.contains("src/"));
        let removed = edits.files.iter().filter(is_new_test).filter(is_unlisted).filter(is_loose);
        edits.edit(
            edits.tree,
            &self.edits.iter().cloned().chain(removed.map(File::as_it_was)).collect(),
        )
    }
}

/// Whether a test that fails in its old form is one that the card left alone and no longer runs.
fn is_switched_off(
    test: &Test,
    edits: &Edits,
    restored: &Restored,
    [old, new]: [&ObservedRun; 2],
) -> bool {
    let (touch, text) = edits.find_test(test);
    match (touch, new.passes(test)) {
        (_, Some(true)) | (Touch::Added | Touch::Rewritten | Touch::Deleted, _) => return false,
        (Touch::Skipped, _) => return true,
        (Touch::LeftAlone, _) if new.tests().any(|now| now.name == test.name) => return true,
        (Touch::LeftAlone, _) => {}
    }
    // A name that is made from data goes when the data changes, and a file that did not load has none.
    let has_fixed_name = !test.name.contains('[') && (text.is_some() || !test.name.contains(' '));
    let is_traceable = has_fixed_name && test.outcome == TestOutcome::Failed(FailureKind::Wrong);
    let count = |counter: &dyn Fn(&File, &str) -> usize| {
        [0, 1].map(|side| {
            edits.files.iter().map(|file| counter(file, &file.test_texts()[side])).sum::<usize>()
        })
    };
    let [skips_then, skips_now] = count(&|file, text| count_skips(&file.path, text.lines()));
    if !(is_traceable || restored.selects || skips_now > skips_then) {
        return false;
    }
    if new.passes(test).is_some() {
        let has_moved = |now: &Test| {
            let same_place = now.file.is_some() && now.file == test.file && !is_traceable;
            let own = |test: &Test| spellings(&test.name).first().map(ToString::to_string);
            now.outcome == TestOutcome::Passed
                && old.passes(now) != Some(true)
                && (same_place || own(now) == own(test))
        };
        return !new.tests().any(has_moved);
    }
    // The runner names only failures, so the counts have to tell.
    let [tests_then, tests_now] = count(&|_, text| count_tests(text.lines()));
    new.results.as_ref().is_some_and(|results| results.counts_each_test())
        && new.ran() + tests_then < old.ran() + tests_now
}

/// Whether the command surely starts a test runner that would say what it ran.
fn names_a_runner(invocation: &Invocation) -> bool {
    let mut words = invocation.leaves().flat_map(|command| &command.words);
    words.any(|word| is_one_of("pytest unittest jest vitest mocha --test nextest", file_name(word)))
}
