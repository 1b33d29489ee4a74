//! Mocha. Its reporters end alike: the counts, and then a numbered account of each failure.

use super::fault::{JAVASCRIPT, TESTLIKE, ends_in_stack, judge_javascript};
use super::log::{Account, OutputSpan, has, indent, number};
use super::outline::{Outline, without_time};
use super::{FailureKind, Runner, TestOutcome, TestTally};

pub const RUNNER: Runner = Runner {
    name: "mocha",
    hints: &[" passing (", "Exception during run", "Error: No test files found"],
    read,
};

fn read(log: &OutputSpan, tally: &mut TestTally) {
    let mut start = 0;
    for (at, &line) in log.lines.iter().enumerate() {
        let rest = &log.lines[at + 1..];
        if let Some(passed) = counted(line, "passing (") {
            read_list(&log.lines[std::mem::replace(&mut start, at)..at], tally);
            let failed = rest.iter().take(2).find_map(|line| counted(line, "failing")).unwrap_or(0);
            let hooks = read_failures(log, rest, failed, tally);
            tally.count((passed + failed).saturating_sub(hooks), failed);
        } else if line.contains(" Exception during run: ") {
            tally.broke(
                JAVASCRIPT.find(log.lines[at..].iter().copied()).unwrap_or(FailureKind::Build),
            );
            tally.count(0, 1);
        } else if line.starts_with("Error: No test files found") {
            tally.broke(FailureKind::Missing);
        }
    }
}

fn counted(line: &str, label: &str) -> Option<usize> {
    let (count, rest) = line.strip_prefix("  ")?.trim_start().split_once(' ')?;
    number(count).filter(|_| rest.starts_with(label))
}

/// The tests that the `spec` reporter lists as passing.
fn read_list(lines: &[&str], tally: &mut TestTally) {
    // It starts with two empty lines.
    let start = lines.windows(3).rposition(|three| three[..2] == ["", ""] && !three[2].is_empty());
    let lines = &lines[start.unwrap_or(0)..];
    let mut outline = Outline::default();
    for line in lines.iter().filter(|line| indent(line) >= 2) {
        match line.trim_start().split_once(' ') {
            Some(("✔" | "✓", title)) => {
                let title = if title.ends_with(')') { without_time(title) } else { title };
                tally.test(&outline.name(indent(line), title), None, TestOutcome::Passed);
            }
            Some(("-", _)) => {}
            Some((place, _)) if place.strip_suffix(')').and_then(number).is_some() => {}
            _ => outline.open(indent(line), line.trim_start()),
        }
    }
}

/// Returns how many of the failures are hooks.
fn read_failures(
    log: &OutputSpan,
    mut lines: &[&str],
    failed: usize,
    tally: &mut TestTally,
) -> usize {
    let mut hooks = 0;
    for place in 1..=failed {
        let (this, next) = (format!("  {place}) "), format!("  {}) ", place + 1));
        lines = &lines[lines.iter().take_while(|line| !line.starts_with(&this)).count()..];
        let Some(last) = lines.iter().position(|line| line.ends_with(':')) else {
            tally.cut();
            break;
        };
        let titles = lines[..=last].iter().map(|line| line.trim_start_matches(&this).trim_start());
        let name = titles.collect::<Vec<_>>().join(" > ");
        let name = name.strip_suffix(':').unwrap_or(&name);
        let is_last = place == failed;
        let ends = |line: &str| line.starts_with(&next) || counted(line, "passing (").is_some();
        let mut account = Account::until(&lines[last + 1..], ends);
        if is_last {
            // Whatever the command prints next follows it.
            let mut pairs = account.lines.windows(2);
            let end = pairs.position(|pair| pair[0].starts_with("      at ") && pair[1].is_empty());
            account.lines = &account.lines[..end.map_or(account.lines.len(), |end| end + 1)];
            account.is_whole = end.is_some() || ends_in_stack(&account);
        }
        let (file, fault) = (file_of(log, &account), judge_javascript(&account));
        if has(
            name,
            &[
                "\"before all\" hook",
                "\"before each\" hook",
                "\"after all\" hook",
                "\"after each\" hook",
            ],
        ) {
            hooks += 1;
            tally.stand_in(name, file, fault);
        } else {
            tally.test(name, file, TestOutcome::Failed(fault));
        }
    }
    hooks
}

/// The outermost frame that is in a file of tests.
fn file_of(log: &OutputSpan, account: &Account) -> Option<String> {
    let frames = account.lines.iter().rev().filter(|line| line.trim_start().starts_with("at "));
    let paths = frames.filter_map(|frame| frame.rsplit([' ', '(']).next()?.split(':').next());
    paths
        .filter(|path| has(path, TESTLIKE) && !path.contains("node_modules"))
        .find_map(|path| log.file(path))
}
