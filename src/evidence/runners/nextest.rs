//! cargo-nextest. Its tests get the names that `cargo test` gives them.

use super::fault::RUST;
use super::log::{Account, OutputSpan, count, number};
use super::rust_file::file_of;
use super::{FailureKind, Runner, TestOutcome, TestTally};

pub const RUNNER: Runner =
    Runner { name: "nextest", hints: &["Starting ", "Summary [", "FAIL [", "PASS ["], read };

fn read(log: &OutputSpan, tally: &mut TestTally) {
    let mut is_running = false;
    // A test that is retried has failed only if its last try did, and the summary repeats those.
    let mut failures: Vec<((&str, &str), _, _)> = Vec::new();
    for (at, &line) in log.lines.iter().enumerate() {
        if is_start(line) {
            is_running = true;
        } else if let Some(summary) = summary(line) {
            let failed = count(summary, &["failed", "timed", "exec"]);
            tally.count(count(summary, &["passed"]) + failed, failed);
            if !std::mem::take(&mut is_running) {
                tally.cut();
            }
        } else if let Some((word, binary, name)) = status(line) {
            let ends = |line: &str| status(line).is_some() || summary(line).is_some();
            let account = Account::until(&log.lines[at + 1..], ends);
            let fault = match word {
                "PASS" | "LEAK" | "FLAKY" => {
                    failures.retain(|&(failed, ..)| failed != (binary, name));
                    tally.test(name, None, TestOutcome::Passed);
                    continue;
                }
                "SKIP" => {
                    tally.test(name, None, TestOutcome::Skipped);
                    continue;
                }
                "TIMEOUT" | "TMT" => FailureKind::Timeout,
                "FAIL" if account.has(&["running 1 test"]) => RUST.judge(&account),
                _ if account.has(&[" has overflowed its stack"]) => RUST.judge(&account),
                _ if word.contains("FAIL") || word.starts_with("SIG") => FailureKind::Unknown,
                _ => continue,
            };
            let target = binary.split_once("::").map(|(_, test)| format!("tests/{test}.rs"));
            let file = file_of(log, name, target.as_deref(), account.lines);
            failures.push(((binary, name), file, fault));
        }
    }
    for ((_, name), file, fault) in failures {
        tally.test(name, file, TestOutcome::Failed(fault));
    }
    if is_running {
        tally.cut();
    }
}

pub fn is_start(line: &str) -> bool {
    let rest = line.trim_start().strip_prefix("Starting ").and_then(|rest| rest.split_once(' '));
    rest.is_some_and(|(total, rest)| number(total).is_some() && rest.contains(" across "))
}

/// The counts in `Summary [ 1.2s] 7 tests run: 2 passed, 5 failed`.
pub fn summary(line: &str) -> Option<&str> {
    Some(line.trim_start().strip_prefix("Summary [")?.split_once(" run: ")?.1)
}

/// The word, the binary and the test in `TRY 2 FAIL [ 0.1s] (1/7) shop tests::price`.
fn status(line: &str) -> Option<(&str, &str, &str)> {
    let (words, rest) = line.strip_prefix(' ')?.split_once(" [")?;
    let (time, rest) = rest.split_once("] ")?;
    let word = words.split(' ').rfind(|word| word.starts_with(char::is_uppercase))?;
    let rest = if rest.starts_with('(') { rest.split_once(") ")?.1 } else { rest };
    let (binary, name) = rest.trim_start().split_once(' ')?;
    let is_time = time.chars().all(|c| c.is_ascii_digit() || " .>s".contains(c));
    (time.len() >= 9 && is_time).then_some((word, binary, name.trim_start()))
}
