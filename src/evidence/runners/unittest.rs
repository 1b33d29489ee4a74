//! Python's `unittest`, and Django's runner, which is built on it.

use super::fault::judge_traceback;
use super::log::{Account, OutputSpan, number, starts};
use super::{FailureKind, Runner, TestOutcome, TestTally};

pub const RUNNER: Runner =
    Runner { name: "unittest", hints: &["Ran ", "\nERROR: ", "\nFAIL: ", "FAILED ("], read };

/// What has been seen of the run that is being read.
#[derive(Default)]
struct Suite {
    accounts: usize,
    unloaded: usize,
    /// A skipped class or subtest is counted as skipped without being counted as run, so the
    /// summary alone can come to too few.
    dots: usize,
}

fn read(log: &OutputSpan, tally: &mut TestTally) {
    let mut run = Suite::default();
    let mut started = None;
    let has_summary = log.lines.iter().any(|line| total(line).is_some());
    for (at, &line) in log.lines.iter().enumerate() {
        let rest = &log.lines[at + 1..];
        if is_rule(line, '=') {
            read_failure(log, rest, &mut run, tally);
        } else if let Some(total) = total(line) {
            let verdict = rest.iter().take(3).find(|line| starts(line, &["OK", "FAILED", "NO "]));
            read_summary(total, verdict.copied(), std::mem::take(&mut run), tally);
        } else if starts(line, &["FAILED (failures=", "FAILED (errors="])
            && !log.lines[at.saturating_sub(3)..at].iter().any(|line| total(line).is_some())
        {
            read_summary(0, Some(line), Suite::default(), tally);
        } else if line.chars().all(|c| ".sxuEF".contains(c)) {
            if rest.first().is_some_and(|next| is_rule(next, '-')) {
                run.dots = line.matches('.').count();
            }
        } else if has_summary {
            // With `-v`. A docstring or the test's own output may come before the outcome.
            started = test_name(line).or(started);
            let word = line.rsplit_once(" ... ").map_or(line, |(_, word)| word);
            let outcome = match word {
                "ok" => Some(TestOutcome::Passed),
                "FAIL" | "ERROR" | "unexpected success" => None,
                _ if starts(word, &["skipped ", "expected failure"]) => Some(TestOutcome::Skipped),
                _ => continue,
            };
            if let (Some(name), Some(outcome)) = (started.take(), outcome) {
                tally.test(&name, file_of(log, &name), outcome);
            }
        }
    }
    if run.accounts > 0 {
        tally.cut();
    }
}

fn is_rule(line: &str, stroke: char) -> bool {
    line.len() == 70 && line.chars().all(|c| c == stroke)
}

fn total(line: &str) -> Option<usize> {
    let (total, rest) = line.strip_prefix("Ran ")?.split_once(' ')?;
    number(total).filter(|_| starts(rest, &["test in ", "tests in "]))
}

fn read_summary(total: usize, verdict: Option<&str>, run: Suite, tally: &mut TestTally) {
    let count = |label: &str| {
        let mut parts = verdict.unwrap_or("").split(['(', ',', ')']);
        parts.find_map(|part| number(part.trim().strip_prefix(label)?)).unwrap_or(0)
    };
    let failed = count("failures=") + count("errors=");
    let ran = total.saturating_sub(count("skipped=") + run.unloaded).max(run.dots);
    tally.count(ran, failed + count("unexpected successes="));
    if verdict.is_none() || run.accounts < failed {
        tally.cut();
    }
}

fn read_failure(log: &OutputSpan, lines: &[&str], run: &mut Suite, tally: &mut TestTally) {
    let Some((head, rest)) = lines.split_first() else { return };
    let Some((word @ ("FAIL" | "ERROR" | "UNEXPECTED SUCCESS"), head)) = head.split_once(": ")
    else {
        return;
    };
    let Some(name) = test_name(head) else { return };
    if word == "UNEXPECTED SUCCESS" {
        return tally.test(&name, file_of(log, &name), TestOutcome::Failed(FailureKind::Unknown));
    }
    run.accounts += 1;
    let start = rest.iter().take(2).position(|line| is_rule(line, '-'));
    let traceback = start.map_or(&[][..], |rule| &rest[rule + 1..]);
    let account = Account::until(traceback, |line| is_rule(line, '=') || is_rule(line, '-'));
    let fault = judge_traceback(&account);
    if let Some(module) = name.strip_prefix("unittest.loader._FailedTest.") {
        run.unloaded += 1;
        return tally.unloaded(module, file_of(log, module), fault);
    }
    let first_frame = || {
        let mut frames = account.lines.iter().filter_map(|line| line.strip_prefix("  File \""));
        frames.find_map(|frame| log.file(frame.split('"').next()?))
    };
    let file = file_of(log, &name).or_else(first_frame);
    if starts(head, &["setUpClass ", "setUpModule ", "tearDownClass ", "tearDownModule "]) {
        tally.stand_in(&name, file, fault);
    } else {
        tally.test(&name, file, TestOutcome::Failed(fault));
    }
}

/// From `test_a (shop.Case.test_a)`, which before Python 3.11 was `test_a (shop.Case)`.
fn test_name(line: &str) -> Option<String> {
    let (function, rest) = line.split_once(" (")?;
    let (place, _) = rest.split_once(')')?;
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._-<>".contains(c))
    };
    let place = place.strip_suffix(&format!(".{function}")).unwrap_or(place);
    (is_name(function) && is_name(place)).then(|| format!("{place}.{function}"))
}

/// The file of the longest module that `name` starts with.
fn file_of(log: &OutputSpan, name: &str) -> Option<String> {
    let path = name.replace('.', "/");
    let mut ends = path.rmatch_indices('/').map(|(end, _)| end);
    log.file(&format!("{path}.py"))
        .or_else(|| ends.find_map(|end| log.file(&format!("{}.py", &path[..end]))))
}
