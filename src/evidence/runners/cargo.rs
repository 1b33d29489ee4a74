//! `cargo test`: Rust's own harness, for unit, integration and documentation tests.

use std::collections::HashMap;

use super::fault::RUST;
use super::log::{Account, OutputSpan, between, count, number, starts};
use super::rust_file::file_of;
use super::{FailureKind, Runner, TestOutcome, TestTally, nextest};

pub const RUNNER: Runner = Runner {
    name: "cargo",
    hints: &["test result: ", "running ", "error: could not compile ", "error: no test target "],
    read,
};

fn read(log: &OutputSpan, tally: &mut TestTally) {
    let mut target = None;
    // Where the binary that is running started, and where the last one ended.
    let (mut start, mut end) = (None, 0);
    let mut is_nextests = false;
    for (at, &line) in log.lines.iter().enumerate() {
        is_nextests = nextest::is_start(line) || is_nextests && nextest::summary(line).is_none();
        if is_nextests {
            end = at;
        } else if let Some(path) = running(line) {
            target = Some(path);
        } else if is_start(line) {
            if let Some(start) = start.replace(at) {
                read_unfinished(log, &log.lines[start..at], target, tally);
            }
        } else if let Some(summary) = line.strip_prefix("test result: ") {
            if start.is_none() {
                tally.cut();
            }
            let lines = &log.lines[start.take().unwrap_or(end)..=at];
            let unbuilt = read_binary(log, lines, target, tally);
            let failed = count(summary, &["failed"]);
            let ran = count(summary, &["passed", "measured"]) + failed;
            tally.count(ran.saturating_sub(unbuilt), failed);
            end = at + 1;
        } else if let Some(from) = start {
            if line.starts_with("error: test failed, ") {
                read_unfinished(log, &log.lines[from..=at], target, tally);
                tally.count(0, 1);
                (start, end) = (None, at);
            }
        } else if line.starts_with("error: could not compile ") {
            let errors = log.lines.iter().copied().filter(|line| line.starts_with("error"));
            tally.broke(RUST.find(errors).unwrap_or(FailureKind::Build));
            return tally.count(0, 1);
        } else if line.starts_with("error: no test target ") {
            tally.broke(FailureKind::Missing);
        }
    }
    if let Some(start) = start {
        read_unfinished(log, &log.lines[start..], target, tally);
    }
}

/// The source in `Running unittests src/lib.rs (target/debug/deps/shop-e947)`.
fn running(line: &str) -> Option<&str> {
    let (path, _) = line.trim_start().strip_prefix("Running ")?.split_once(" (")?;
    path.ends_with(".rs").then(|| path.trim_start_matches("unittests "))
}

fn is_start(line: &str) -> bool {
    let total = line.strip_prefix("running ").and_then(|rest| rest.split_once(' '));
    total.is_some_and(|(total, noun)| number(total).is_some() && matches!(noun, "test" | "tests"))
}

/// A binary that crashed, or whose end is cut off.
fn read_unfinished(log: &OutputSpan, lines: &[&str], target: Option<&str>, tally: &mut TestTally) {
    // A script may say `running 3 tests` too.
    let is_cargos =
        |line: &&str| outcome_line(line).is_some() || line.starts_with("error: test failed");
    if target.is_none() && !lines.iter().any(is_cargos) {
        return;
    }
    read_binary(log, lines, target, tally);
    tally.cut();
    for line in lines.iter().filter(|line| line.ends_with(" has overflowed its stack")) {
        if let Some(name) = thread(line) {
            tally.test(
                name,
                file_of(log, name, target, &[]),
                TestOutcome::Failed(FailureKind::Wrong),
            );
        }
    }
}

/// Returns how many of the binary's tests are examples that did not compile.
fn read_binary(
    log: &OutputSpan,
    lines: &[&str],
    target: Option<&str>,
    tally: &mut TestTally,
) -> usize {
    let ends = |line: &str| {
        starts(line, &["---- ", "failures:", "successes:", "test result: "])
            || outcome_line(line).is_some()
    };
    let mut accounts = HashMap::new();
    let mut failed = Vec::new();
    // On one thread with `--nocapture`, a test's output comes between its name and its outcome.
    let mut pending = None;
    for (at, &line) in lines.iter().enumerate() {
        let rest = &lines[at + 1..];
        if let Some(name) = between(line, "---- ", " stdout ----") {
            accounts.insert(name, Account::until(rest, ends));
            continue;
        }
        if let Some(name) = thread(line).filter(|_| line.contains(" panicked at ")) {
            accounts.entry(name).or_insert_with(|| Account::until(&lines[at..], ends));
        }
        let (name, word) = match (outcome_line(line), pending) {
            (Some(named), _) => named,
            (None, Some(name)) => (name, line),
            (None, None) => continue,
        };
        pending = None;
        match word {
            "ok" => tally.test(stable(name), None, TestOutcome::Passed),
            "FAILED" => failed.push(name),
            _ if word.starts_with("ignored") => {
                tally.test(stable(name), None, TestOutcome::Skipped)
            }
            _ => pending = Some(name),
        }
    }
    let listed = lines.rsplit(|line| *line == "failures:").next().filter(|l| l.len() < lines.len());
    let listed = listed.into_iter().flatten().map_while(|line| line.strip_prefix("    "));
    if lines.last().is_some_and(|line| line.starts_with("test result: ")) {
        failed = listed.collect();
    }
    let mut unbuilt = 0;
    for name in failed {
        let account = accounts.get(name);
        let fault = account.map_or(FailureKind::Unknown, |account| RUST.judge(account));
        let file = file_of(log, name, target, account.map_or(&[], |account| account.lines));
        if account.is_some_and(|account| account.has(&["Couldn't compile the test"])) {
            unbuilt += 1;
            tally.unloaded(stable(name), file, fault);
        } else {
            tally.test(stable(name), file, TestOutcome::Failed(fault));
        }
    }
    unbuilt
}

/// A test's name and what follows it. With `-q`, only failures get such a line.
fn outcome_line(line: &str) -> Option<(&str, &str)> {
    if let Some(name) = line.strip_suffix(" --- FAILED") {
        return Some((name, "FAILED"));
    }
    let (name, word) = line.strip_prefix("test ")?.split_once(" ...")?;
    let notes = [" - should panic", " - compile fail", " - compile"];
    let name = notes.iter().find_map(|note| name.strip_suffix(note)).unwrap_or(name);
    Some((name, word.trim_start()))
}

fn thread(line: &str) -> Option<&str> {
    Some(line.split_once("thread '")?.1.split_once('\'')?.0)
}

/// An example's name without its line, which any edit above it moves.
fn stable(name: &str) -> &str {
    name.rsplit_once(" (line ").map_or(name, |(name, _)| name.trim_end_matches(" -"))
}
