//! The gate's run of the test command, and whose fault a red one is.

use anyhow::Result;

use super::candidate::{Candidate, red};
use crate::evidence::edits::{Edits, FileKind};
use crate::evidence::tester::{ObservedRun, Tester, list_names};
use crate::lang::{Message, msg};
use crate::ledger::event::GateResult;
use crate::model::Gate;
use crate::shell::file_name;
use crate::slot::Logs;

/// The green run of the test command, or else what decides the gate.
pub(super) type Tested = Result<ObservedRun, GateResult>;

pub(super) fn run(
    candidate: &Candidate,
    tester: &mut Tester,
    edits: &Edits,
    gate: &mut Gate,
) -> Result<Tested> {
    let mut seen = match test_commit(candidate, tester, edits, gate)? {
        Ok(seen) if !is_green(&seen) => seen,
        settled => return Ok(settled),
    };
    let mut on_base = test_base(candidate, tester)?;
    // A suite may print the failures of test runs that it starts on purpose.
    if seen.run.passed()
        && on_base.run.passed()
        && seen.reported_failures() <= on_base.reported_failures()
    {
        return Ok(Ok(seen));
    }
    // What a card left in a warm slot can make a green base look red, and the next card too.
    if !on_base.run.passed() && tester.slot.is_warm() {
        tester.slot.scrub()?;
        let logs = &Logs { prefix: format!("{}cold-", tester.logs.prefix), stop: tester.logs.stop };
        let cold = &mut Tester { workspace: tester.workspace, slot: tester.slot, logs };
        on_base = test_base(candidate, cold)?;
        if on_base.run.passed() {
            seen = match test_commit(candidate, cold, edits, gate)? {
                Ok(seen) if !is_green(&seen) => seen,
                settled => return Ok(settled),
            };
        }
    }
    if !on_base.run.passed() {
        let what = "the tests fail on the base too";
        return Ok(Err(candidate.broken(tester.slot, what, &on_base.run)?));
    }
    let failed: Vec<&String> = seen.failures().map(|test| &test.name).collect();
    let what = match seen.hidden_failure() {
        _ if seen.is_setup => msg!("`setup` fails"),
        _ if !failed.is_empty() => msg!("the tests fail: {}", list_names(failed)),
        Some(why) => why,
        None => msg!("the tests fail"),
    };
    Ok(Err(red(tester.slot, &what, &seen.run)?))
}

/// Tries a red run once more, from a clean tree, to tell a flaky test from a failing one.
fn test_commit(
    candidate: &Candidate,
    tester: &mut Tester,
    edits: &Edits,
    gate: &mut Gate,
) -> Result<Tested> {
    let (command, commit) = (candidate.test, &candidate.work.commit);
    candidate.show(Message::verbatim(command));
    let first = tester.run_on((commit, commit), command, "test.log")?;
    (gate.test, gate.warm) = (Some(first.run.clone()), tester.slot.is_warm());
    if first.is_setup || first.run.exit.is_none_or(|status| status == 0) {
        return Ok(Ok(first));
    }
    tester.slot.distrust_build()?;
    let again = tester.run_on((commit, commit), command, "test-again.log")?;
    if !is_green(&again) {
        return Ok(Ok(first));
    }
    (gate.flaky, gate.test) = (Some(first.run.clone()), Some(again.run.clone()));
    let own = list_own_failures(tester, edits, &first)?;
    if own.is_empty() {
        return Ok(Ok(again));
    }
    let what = msg!("a test that the card added or changed is flaky: {}", list_names(&own));
    Ok(Err(red(tester.slot, &what, &first.run)?))
}

fn test_base(candidate: &Candidate, tester: &mut Tester) -> Result<ObservedRun> {
    candidate.show("the tests on the base");
    tester.run_on((candidate.base, candidate.base), candidate.test, "test-base.log")
}

/// A new project's suite may have no test yet, so only a failure counts against a status of 0.
fn is_green(seen: &ObservedRun) -> bool {
    seen.run.passed() && seen.reported_failures() == 0
}

/// The card's own tests among those that failed. Where the output names no test, they are its test
/// files, unless the output points to another file and to none of them.
fn list_own_failures(tester: &Tester, edits: &Edits, seen: &ObservedRun) -> Result<Vec<String>> {
    if seen.failures().next().is_some() {
        return Ok(seen
            .failures()
            .filter(|test| edits.is_the_cards(test))
            .map(|test| test.name.clone())
            .collect());
    }
    let log = tester.load_log(&seen.run)?;
    let own =
        edits.files.iter().filter(|file| file.kind == FileKind::Test && file.change.new.is_some());
    let own: Vec<String> = own.map(|file| file.path.clone()).collect();
    let named: Vec<String> =
        own.iter().filter(|path| log.contains(file_name(path))).cloned().collect();
    let names_another =
        log.split([' ', ':', '\n']).any(|word| word.contains('.') && edits.tests.contains(word));
    Ok(if named.is_empty() && !names_another { own } else { named })
}
