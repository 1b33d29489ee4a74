//! Jest. It lists the tests that pass only with `--verbose`, or when it runs one file.

use super::fault::judge_javascript;
use super::log::{Account, OutputSpan, count, indent, starts};
use super::outline::{Outline, without_time};
use super::{FailureKind, Runner, TestOutcome, TestTally};

pub const RUNNER: Runner =
    Runner { name: "jest", hints: &["Tests: ", "No tests found", "  ● "], read };

fn read(log: &OutputSpan, tally: &mut TestTally) {
    let mut file = None;
    // The file's tests are listed right below its name.
    let mut outline = None;
    let (mut accounts, mut unloaded) = (0, 0);
    for (at, &line) in log.lines.iter().enumerate() {
        if let Some(path) = heading(line) {
            (file, outline) = (Some(path), Some(Outline::default()));
        } else if let Some(title) = line.strip_prefix("  ● ").filter(|&title| title != "Console")
        {
            outline = None;
            let Some(path) = file else { continue };
            let ends = |line: &str| {
                starts(line, &["  ● ", "Test Suites: ", "Summary of all "])
                    || heading(line).is_some()
            };
            let fault = judge_javascript(&Account::until(&log.lines[at + 1..], ends));
            if title == "Test suite failed to run" {
                unloaded += 1;
                tally.unloaded(path, log.file(path), fault);
            } else if !title.starts_with("Cannot log after tests are done") {
                accounts += 1;
                let name = format!("{path} > {}", title.replace(" › ", " > "));
                tally.test(&name, log.file(path), TestOutcome::Failed(fault));
            }
        } else if let Some(summary) = line.strip_prefix("Tests: ").filter(|l| l.ends_with(" total"))
        {
            let failed = count(summary, &["failed"]);
            tally.count(failed + count(summary, &["passed"]), failed + unloaded);
            if accounts < failed {
                tally.cut();
            }
            (file, accounts, unloaded) = (None, 0, 0);
        } else if line.starts_with("Test Suites: ") && accounts + unloaded == 0 {
            // The failures that this counts were cut off, and may all be files that did not load.
            unloaded = usize::from(count(line, &["failed"]) > 0);
        } else if starts(line, &["No tests found, exiting", "No tests found related to files"]) {
            tally.broke(FailureKind::Missing);
        } else if indent(line) == 0 || line.contains('●') {
            outline = None;
        } else if let (Some(path), Some(outline)) = (file, &mut outline)
            && let Some((titles, outcome)) = listed(line, outline)
        {
            tally.test(&format!("{path} > {titles}"), log.file(path), outcome);
        }
    }
    if accounts + unloaded > 0 {
        tally.cut();
    }
}

/// The file in `FAIL project src/a.test.js (5.1 s)`.
fn heading(line: &str) -> Option<&str> {
    let line = line.strip_prefix(' ').unwrap_or(line);
    let rest = line.strip_prefix("PASS ").or(line.strip_prefix("FAIL "))?;
    let path = rest.split(" (").next()?.rsplit(' ').next()?;
    (path.contains('.') && !rest.contains(" > ")).then_some(path)
}

/// A test that did not fail, from the list of a file's suites and tests.
fn listed(line: &str, outline: &mut Outline) -> Option<(String, TestOutcome)> {
    let (title, outcome) = match line.trim_start().split_once(' ') {
        Some(("✓", title)) => (without_time(title), TestOutcome::Passed),
        Some(("○" | "✎", rest)) => (rest.split_once(' ')?.1, TestOutcome::Skipped),
        Some(("✕", _)) => return None,
        _ => {
            outline.open(indent(line), line.trim_start());
            return None;
        }
    };
    Some((outline.name(indent(line), title), outcome))
}
