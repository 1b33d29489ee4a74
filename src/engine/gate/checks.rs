//! The gate's runs of the card's tree: the test command, each criterion's check, and the old tests.

use anyhow::Result;

use super::candidate::{Candidate, Stage};
use crate::config::policy::Require;
use crate::evidence::check::{self, Passing};
use crate::evidence::edits::Edits;
use crate::evidence::tester::{ObservedRun, Tester};
use crate::evidence::{inspect, old_tests, proof};
use crate::ids::CardKind;
use crate::lang::{Message, msg};
use crate::ledger::event::{Feedback, GateResult};
use crate::model::{Author, CriterionResult, Gate, Proof, Weakening};
use crate::slot::{Logs, Slot};
use crate::text;

pub(super) fn run(
    candidate: &mut Candidate,
    slot: &mut Slot,
    logs: &Logs,
    gate: &mut Gate,
) -> Stage {
    let candidate = &*candidate;
    let (workspace, work, diff) = (
        candidate.workspace,
        &candidate.work,
        candidate.open.diff_of(candidate.base, &candidate.work)?,
    );
    let edits = &Edits::load(workspace, [candidate.base, &work.tree], &diff)?;
    let tester = &mut Tester { workspace, slot, logs };
    let suite = match super::test::run(candidate, tester, edits, gate)? {
        Ok(suite) => suite,
        Err(result) => return Ok(Some(result)),
    };
    gate.weakened = list_weakenings(candidate, edits)?;

    candidate.show("the checks");
    let (test, cycle) = (candidate.test, &candidate.open.cycle);
    let build = tester.slot.sweep()?.then_some(test);
    let (criteria, passing) = check::on_commit(
        tester,
        &work.commit,
        build,
        &cycle.brief.criteria,
        &cycle.proposed_checks,
    )?;
    gate.criteria = criteria;
    prove(candidate, tester, edits, &passing, &suite, gate)?;
    if let Some(feedback) = find_shortfall(candidate, tester.slot, gate)? {
        return Ok(Some(GateResult::Red(feedback)));
    }
    // A revert takes the card's tests out with its code.
    if cycle.is_pure_revert() {
        return Ok(None);
    }
    run_old_tests(candidate, tester, edits, &passing, &suite, gate)
}

fn prove(
    candidate: &Candidate,
    tester: &mut Tester,
    edits: &Edits,
    passing: &[Passing],
    suite: &ObservedRun,
    gate: &mut Gate,
) -> Result<()> {
    let brief = &candidate.open.cycle.brief;
    for passing in passing {
        for must_hold in [false, true] {
            let criteria = gate.criteria.iter_mut().zip(&brief.criteria);
            let sharing = criteria.filter(|(checked, criterion)| {
                checked.after.as_ref() == Some(&passing.seen.run)
                    && must_hold == (criterion.holds || brief.id.kind() == CardKind::Refactor)
            });
            let sharing: Vec<&mut CriterionResult> = sharing.map(|(checked, _)| checked).collect();
            let Some(first) = sharing.first() else { continue };
            let check = check::CheckCommand { name: first.id.clone(), ..passing.check.clone() };
            let passing = Passing { check, seen: passing.seen.clone() };
            let finding = proof::prove(tester, edits, &passing, must_hold, suite.run.duration())?;
            sharing.into_iter().for_each(|checked| finding.clone().write_to(checked));
        }
    }
    proof::weigh_together(&mut gate.criteria, edits);
    Ok(())
}

fn run_old_tests(
    candidate: &Candidate,
    tester: &mut Tester,
    edits: &Edits,
    passing: &[Passing],
    suite: &ObservedRun,
    gate: &mut Gate,
) -> Stage {
    candidate.show("the old tests");
    let test = candidate.test;
    let verdict = old_tests::run(tester, edits, suite, test)?;
    gate.old_tests = verdict.record;
    if let Some(how) = verdict.switched_off {
        let old =
            gate.old_tests.as_ref().map(|old| tester.slot.account_of(&old.run)).transpose()?;
        let detail = format!(
            "Make the tests run again. If the card changes what one expects, rewrite that test.\n\
                 The base's tests, on your code:\n{}",
            old.unwrap_or_default()
        );
        return Ok(Some(GateResult::Red(Feedback::new(
            msg!("the card switches tests off: {how}"),
            detail,
        ))));
    }
    gate.held.extend(verdict.hold);

    let owners_criterion = |passing: &Passing| {
        let mut owners =
            gate.criteria.iter().filter(|checked| checked.author == Some(Author::Owner));
        owners
            .find(|checked| checked.after.as_ref() == Some(&passing.seen.run))
            .map(|it| it.id.clone())
    };
    let owners = passing.iter().filter(|passing| owners_criterion(passing).is_some());
    let rewritten =
        old_tests::find_rewritten(tester, edits, test, owners)?.and_then(owners_criterion);
    gate.held.extend(rewritten.map(|id| {
        msg!("your check of {id} passes only with the card's own versions of the tests")
    }));
    Ok(None)
}

fn list_weakenings(candidate: &Candidate, edits: &Edits) -> Result<Vec<Weakening>> {
    let owners = candidate.open.cycle.brief.criteria.iter().filter_map(|it| it.verify.as_deref());
    let commands = owners.chain([candidate.test]).map(|it| format!("({it})\n"));
    let commands = edits.follow(&commands.collect::<String>(), edits.base)?;
    let mut found = inspect::weakenings(
        &candidate.open.diff_of(candidate.base, &candidate.work)?,
        &edits.tests,
        &commands,
    );
    let hooks = candidate.open.runtime.slots.hooks_path();
    let hooks = edits
        .files
        .iter()
        .filter(|file| hooks.is_some_and(|hooks| file.change.path.starts_with(hooks)));
    found.extend(
        hooks.map(|file| Weakening { path: file.path.clone(), what: msg!("changes a git hook") }),
    );
    Ok(found)
}

/// What goes back to the builder, if a criterion's proof is less than the project asks for.
fn find_shortfall(candidate: &Candidate, slot: &Slot, gate: &Gate) -> Result<Option<Feedback>> {
    let require = candidate.workspace.policy.evidence.require;
    let (mut summaries, mut details) = (Vec::new(), Vec::new());
    for (checked, criterion) in gate.criteria.iter().zip(&candidate.open.cycle.brief.criteria) {
        if checked.proof.meets(require) {
            continue;
        }
        let shortfall = shortfall(checked, require);
        let shown = if checked.proof == Proof::Failed { &checked.after } else { &checked.before };
        let account =
            shown.as_ref().map(|run| slot.account_of(run)).transpose()?.unwrap_or_default();
        details.push(format!("{shortfall}.\nThe criterion: {}\n{account}", criterion.text));
        summaries.push(shortfall);
    }
    Ok((!summaries.is_empty()).then(|| {
        Feedback::new(
            Message::join(summaries, "; ").edit(|text| text::clip(text, 300)),
            text::head_and_tail(&details.join("\n\n"), 48 * 1024),
        )
    }))
}

fn shortfall(checked: &CriterionResult, require: Require) -> Message {
    let id = &checked.id;
    match (checked.proof, &checked.note) {
        (Proof::Failed, Some(note)) => msg!("{id}'s check fails: {note}"),
        (Proof::Failed, None) => msg!("{id}'s check fails"),
        (Proof::Claimed, _) if require == Require::Passes => {
            msg!("{id} has no check, and no reason why it cannot have one")
        }
        (Proof::Claimed | Proof::Unverified, _) => {
            msg!("{id} has no check, and this project requires proof")
        }
        (_, Some(note)) => msg!("{id} is not proven: {note}"),
        (_, None) => {
            msg!("{id}'s check passes without the change too, and this project requires proof")
        }
    }
}
