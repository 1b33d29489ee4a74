//! Finds out how much a passing check shows, by running it on code that is known to be wrong.
//!
//! The wrong code is the base with the card's tests laid over it. Where that cannot run the check,
//! it is a mutant of the new code. Whatever is in doubt gets the weaker word, with the reason.

mod red;

use std::time::Duration;

use anyhow::Result;

use self::red::Red;
use super::check::Passing;
use super::edits::{CheckScope, Edits};
use super::inspect::{Invocation, count_tests, source};
use super::runners::{FailureKind, Test};
use super::tester::{ObservedRun, Tester};
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::model::{Basis, CommandRun, CriterionResult, Mutant, Proof};

const MOST_MUTANTS: usize = 8;
/// Each mutant that hangs costs its whole time limit.
const MOST_HANGS: usize = 2;
/// A slower check is not run a second time on each side.
const LONGEST_REPEAT: Duration = Duration::from_secs(30);

/// Signs, in a check or a test, that it may look at files and not at behaviour.
const READING: [&str; 17] = [
    "grep",
    "open(",
    "read_text",
    "read_to_string",
    "readFile",
    "ReadFile",
    "readString",
    "exists",
    "getsource",
    "include_str",
    "toString()",
    "__file__",
    "__doc__",
    "os.Stat",
    "File.read",
    "test -f",
    "[ -f",
];
/// Signs that it may only ask whether a name is there, or hides the error that would say so.
const PROBING: [&str; 10] = [
    "hasattr(",
    "callable(",
    "typeof ",
    " in dir(",
    "command -v",
    "declare -f",
    "respond_to",
    "2>/dev/null",
    "&>/dev/null",
    "/dev/null 2>&1",
];

/// What one check shows.
#[derive(Clone, Debug)]
pub struct ProofResult {
    proof: Proof,
    basis: Option<Basis>,
    note: Option<Message>,
    noticed_by: Vec<String>,
    mutant: Option<Mutant>,
    before: Option<CommandRun>,
}

impl ProofResult {
    fn new(proof: Proof) -> Self {
        Self { proof, basis: None, note: None, noticed_by: Vec::new(), mutant: None, before: None }
    }

    fn proven(basis: Basis, noticed_by: Vec<String>) -> Self {
        Self { basis: Some(basis), noticed_by, ..Self::new(Proof::Proven) }
    }

    fn weaker(proof: Proof, why: impl Into<Message>) -> Self {
        Self { note: Some(why.into()), ..Self::new(proof) }
    }

    pub fn write_to(self, checked: &mut CriterionResult) {
        let Self { proof, basis, note, noticed_by, mutant, before } = self;
        (checked.proof, checked.basis, checked.note) = (proof, basis, note);
        (checked.noticed_by, checked.mutant, checked.before) = (noticed_by, mutant, before);
    }
}

/// A check of documents or data says nothing about code, so on a card that changes code it needs a
/// criterion beside it that does.
pub fn weigh_together(all: &mut [CriterionResult], edits: &Edits) {
    let is_of_data = |checked: &CriterionResult| checked.basis == Some(Basis::Data);
    let judges_code = |checked: &CriterionResult| checked.proof.is_green() && !is_of_data(checked);
    if edits.changes_code() && !all.iter().any(judges_code) {
        for checked in all.iter_mut().filter(|checked| is_of_data(checked)) {
            (checked.proof, checked.basis) = (Proof::Present, None);
            let why =
                "it checks a document or data, and nothing proves the code that the card changes";
            checked.note = Some(why.into());
        }
    }
}

/// `must_hold` says that the criterion is of something that stays true. `suite` is how long the
/// test command took.
pub fn prove(
    tester: &mut Tester,
    edits: &Edits,
    passing: &Passing,
    must_hold: bool,
    suite: Duration,
) -> Result<ProofResult> {
    let invocation = edits.follow(&passing.check.command, edits.tree)?;
    let subject = CheckScope::of(edits, &invocation);
    let unchanged = || ProofResult::new(if must_hold { Proof::Holds } else { Proof::Passes });
    let old_code = subject.old_code()?;
    if old_code == *edits.tree {
        // Both runs would have the same files, so a difference between them would be chance.
        let note = (!must_hold).then(|| msg!("the card changed only tests"));
        return Ok(ProofResult { note, ..unchanged() });
    }
    let before = passing.check.run_on(tester, (&old_code, edits.base), "before", None)?;
    let red = Red::of(&before, &passing.seen);
    let mut prover = Prover { tester, subject, invocation, passing, old_code, before, suite };

    let finding = match red {
        None => unchanged(),
        Some(Red::Fewer) if must_hold => unchanged(),
        // The card's tests may be written for names that only its code has.
        Some(_) if must_hold && prover.passes_on_plain_base()? => unchanged(),
        Some(red) => prover.explain(&red)?,
    };
    Ok(ProofResult { before: Some(prover.before.run), ..finding })
}

struct Prover<'a, 't> {
    tester: &'a mut Tester<'t>,
    subject: CheckScope<'a>,
    invocation: Invocation,
    passing: &'a Passing,
    /// The base plus the card's tests, and how the check went there.
    old_code: Oid,
    before: ObservedRun,
    suite: Duration,
}

impl Prover<'_, '_> {
    /// Finds which part of the change makes the check pass.
    fn explain(&mut self, red: &Red) -> Result<ProofResult> {
        if *red == Red::Unmatched || self.invocation.is_idle() && !self.runs_changed_script() {
            let why = "with the change, it does not run the tests that fail without it";
            return Ok(ProofResult::weaker(Proof::Passes, why));
        }
        let has_code = self.subject.code().next().is_some();
        let by_code = match red {
            Red::Tests(failed) if !has_code => {
                let names = failed.iter().map(|test| test.name.clone()).collect();
                self.confirm(ProofResult::proven(Basis::Test, names), &self.old_code.clone())?
            }
            _ if !has_code => ProofResult::weaker(red.weaker_word(), red.words()),
            _ => self.judge_code(red)?,
        };
        if by_code.proof == Proof::Present && self.is_of_data(red)? {
            return self
                .confirm(ProofResult::proven(Basis::Data, Vec::new()), &self.old_code.clone());
        }
        Ok(by_code)
    }

    fn judge_code(&mut self, red: &Red) -> Result<ProofResult> {
        let present = |why: &'static str| Ok(ProofResult::weaker(red.weaker_word(), why));
        let text = self.invocation.text.clone()
            + &self.subject.edits.added_test_text(&self.passing.check.command);
        if self.only_reads() {
            return present("it only looks at files, and runs none of the code");
        }
        if !self.subject.code().any(|(file, _)| file.changes_behaviour()) {
            return present("the card changed only comments in the code");
        }
        if *red == Red::Silent || READING.iter().any(|sign| text.contains(sign)) {
            let decoy = self.subject.decoy()?;
            if self.run(&decoy, "decoy")?.passed() {
                return present(
                    "it passes on the old code too, with the new code's text in comments",
                );
            }
        }
        // An assertion that a new name is there fails on the base like any other.
        let new_names = self.subject.new_names();
        let asks_for_a_name = |text: &str| {
            PROBING.iter().any(|sign| text.contains(sign))
                || new_names.iter().any(|name| source::has_word(text, name))
        };
        let old_code = self.old_code.clone();
        match red {
            Red::Tests(failed) => {
                let is_telling = |test: &&Test| {
                    let own_text = self.subject.edits.find_test(test).1.unwrap_or_default();
                    !asks_for_a_name(&own_text)
                };
                let names: Vec<_> =
                    failed.iter().filter(is_telling).map(|test| test.name.clone()).collect();
                if !names.is_empty() {
                    return self.confirm(ProofResult::proven(Basis::Test, names), &old_code);
                }
            }
            Red::Silent if !asks_for_a_name(&self.own_text(&text)) => {
                let poisoned = self.subject.poisoned()?;
                if self.run(&poisoned, "unloadable")?.passed() {
                    return present("it does not load the changed code");
                }
                return self.confirm(ProofResult::proven(Basis::Behaviour, Vec::new()), &old_code);
            }
            _ => {}
        }
        self.try_mutants(red, &text)
    }

    fn try_mutants(&mut self, red: &Red, tests: &str) -> Result<ProofResult> {
        let weaker = |why: Message| {
            Ok(ProofResult::weaker(
                red.weaker_word(),
                Message::join([red.words().into(), why], "; "),
            ))
        };
        if !self.tester.slot.is_confined() {
            return weaker(msg!("mutants are not run while the sandbox is off"));
        }
        let mutants = self.subject.mutants(tests, MOST_MUTANTS)?;
        let (mut missed, mut hangs) = (0, 0);
        for (number, (mutation, tree)) in (1..).zip(&mutants) {
            let seen = self.run(tree, &format!("mutant-{number}"))?;
            if let Some(noticed_by) = self.who_noticed(&seen) {
                let mask = |text: &str| self.tester.slot.secrets().mask(text);
                let mutant = Mutant {
                    path: mutation.path.clone(),
                    line: mutation.line,
                    original: mask(&mutation.original),
                    mutated: mask(&mutation.mutated),
                    run: seen.run,
                };
                let proven = ProofResult::proven(Basis::Mutant, noticed_by);
                return self.confirm(ProofResult { mutant: Some(mutant), ..proven }, tree);
            }
            missed += 1;
            hangs += usize::from(seen.run.exit.is_none());
            if hangs == MOST_HANGS {
                break;
            }
        }
        weaker(match (missed, hangs) {
            (0, _) => msg!("the new code has no line that a mutant could change"),
            (_, 0) => msg!("no test noticed a mutant of the new code, of {missed} tried"),
            _ => msg!(
                "no test noticed a mutant of the new code, of {missed} tried, and {hangs} ran out of time"
            ),
        })
    }

    /// The tests that failed on a mutant, if that shows anything. There are no names where no known
    /// runner spoke.
    fn who_noticed(&self, seen: &ObservedRun) -> Option<Vec<String>> {
        let (edits, after) = (self.subject.edits, &self.passing.seen);
        match Red::of(seen, after)? {
            Red::Tests(mut failed) => {
                // An old test that guards old lines says nothing for the card's own tests.
                let has_own =
                    count_tests(edits.added_test_text(&self.passing.check.command).lines()) > 0
                        || after.tests().any(|test| edits.is_the_cards(test));
                failed.retain(|test| {
                    edits.is_the_cards(test)
                        || self.before.failures().any(|failed| failed.name == test.name)
                        || !has_own && self.before.passes(test) != Some(true)
                });
                (!failed.is_empty()).then(|| failed.into_iter().map(|test| test.name).collect())
            }
            // Beside a runner whose tests pass, it may have been a linter that minded.
            Red::Silent if seen.results.is_none() || seen.reported_failures() > 0 => {
                let may_hide_errors =
                    self.invocation.text.contains("2>") || self.invocation.text.contains("&>");
                let is_compiled =
                    self.subject.code().any(|(_, language)| language.family.is_compiled());
                (!(may_hide_errors && is_compiled)).then(Vec::new)
            }
            _ => None,
        }
    }

    /// Whether the card's documents and data are all that the check needs.
    fn is_of_data(&mut self, red: &Red) -> Result<bool> {
        // A script that the base's settings lack is missing, and is no data.
        let with_settings = self.only_reads() || !matches!(red, Red::Blocked(_));
        let tree = self.subject.old_code_with_data(with_settings)?;
        let has_answered = !matches!(self.before.run.exit, None | Some(126 | 127));
        if tree == self.old_code || !has_answered || *red == Red::Blocked(FailureKind::Timeout) {
            return Ok(false);
        }
        Ok(tree == *self.subject.edits.tree || self.run(&tree, "data")?.passed())
    }

    /// Runs the check once more on each side, so that chance makes no proof.
    fn confirm(&mut self, finding: ProofResult, wrong: &Oid) -> Result<ProofResult> {
        let (check, edits) = (&self.passing.check, self.subject.edits);
        // Reading a file in the tree gives one answer.
        let reaches_out =
            self.invocation.text.contains(['$', '>', '~']) || self.invocation.text.contains(" /");
        if self.only_reads() && !reaches_out || self.passing.seen.run.duration() > LONGEST_REPEAT {
            return Ok(finding);
        }
        let is_steady = !self.run(wrong, "wrong-again")?.passed()
            && check.run_on(self.tester, (edits.tree, edits.base), "after-again", None)?.passed();
        Ok(match is_steady {
            true => finding,
            false => {
                ProofResult::weaker(Proof::Passes, "it both passed and failed on the same code")
            }
        })
    }

    fn passes_on_plain_base(&mut self) -> Result<bool> {
        let base = self.subject.edits.base;
        if self.old_code == self.subject.edits.repo.tree_of(base)? {
            return Ok(false);
        }
        let seen = self.passing.check.run_on(self.tester, (base, base), "base", None)?;
        let passed = seen.passed();
        if passed {
            self.before = seen;
        }
        Ok(passed)
    }

    /// Runs the check on a tree that Roll made, where it may never end.
    fn run(&mut self, tree: &Oid, side: &str) -> Result<ObservedRun> {
        let runs =
            [&self.passing.seen.run, &self.before.run].into_iter().filter(|run| run.exit.is_some());
        // The test command's time stands for that of a build, which the check may have been spared.
        let build = match self.passing.check.after {
            Some(_) => self.suite,
            None => self.suite.min(Duration::from_mins(2)),
        };
        let limit = Duration::from_secs(5)
            + 3 * runs.map(CommandRun::duration).sum::<Duration>()
            + 2 * build;
        self.passing.check.run_on(self.tester, (tree, self.subject.edits.base), side, Some(limit))
    }

    fn runs_changed_script(&self) -> bool {
        self.subject.code().any(|(file, _)| self.invocation.files.contains(&file.path))
    }

    fn only_reads(&self) -> bool {
        self.invocation.only_reads() && !self.runs_changed_script()
    }

    /// `text` without the changed code that the check runs as a script.
    fn own_text(&self, text: &str) -> String {
        let code = self.subject.code().filter(|(file, _)| !file.new.is_empty());
        code.fold(text.to_owned(), |text, (file, _)| text.replace(&file.new, ""))
    }
}
