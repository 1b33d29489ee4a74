//! Vitest. Tests that failed in the same way are named together, above one account.

use super::fault::judge_javascript;
use super::log::{Account, OutputSpan, count, starts};
use super::outline::without_time;
use super::{FailureKind, Runner, TestOutcome, TestTally};

pub const RUNNER: Runner =
    Runner { name: "vitest", hints: &["  Tests  ", "No test files found, ", "⎯⎯⎯"], read };

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Progress,
    Suites,
    Tests,
}

fn read(log: &OutputSpan, tally: &mut TestTally) {
    let mut part = Part::Progress;
    let (mut accounts, mut stand_ins) = (0, 0);
    for (at, &line) in log.lines.iter().enumerate() {
        let text = line.trim_start();
        if line.starts_with('⎯') && line.contains(" Failed ") {
            part = if line.contains(" Failed Suites ") { Part::Suites } else { Part::Tests };
        } else if let Some(name) = failure(line).filter(|_| part != Part::Progress) {
            let rest = &log.lines[at..];
            let rest = &rest[rest.iter().take_while(|line| failure(line).is_some()).count()..];
            let fault = judge_javascript(&Account::until(rest, |line| line.starts_with('⎯')));
            let path = path(name);
            match part {
                Part::Tests => tally.test(name, log.file(path), TestOutcome::Failed(fault)),
                _ if name.contains(" > ") => tally.stand_in(name, log.file(path), fault),
                _ => tally.unloaded(path, log.file(path), fault),
            }
            *if part == Part::Tests { &mut accounts } else { &mut stand_ins } += 1;
        } else if text.starts_with("Test Files  ") && accounts + stand_ins == 0 {
            // The failures that this counts were cut off, and may all be files that did not load.
            stand_ins = usize::from(count(text, &["failed"]) > 0);
        } else if let Some(summary) = line.strip_prefix("      Tests  ") {
            let failed = count(summary, &["failed"]);
            let unhandled = log.lines.get(at + 1).and_then(|l| l.strip_prefix("     Errors  "));
            let unhandled = count(unhandled.unwrap_or(""), &["error", "errors"]);
            let ran = failed + count(summary, &["passed", "expected"]);
            tally.count(ran, failed + stand_ins + unhandled);
            if accounts < failed {
                tally.cut();
            }
            (part, accounts, stand_ins) = (Part::Progress, 0, 0);
        } else if line.starts_with("No test files found, exiting") {
            tally.broke(FailureKind::Missing);
        } else if starts(line, &[" ✓ ", " ↓ "]) && line.contains(" > ") {
            let outcome =
                if text.starts_with('✓') { TestOutcome::Passed } else { TestOutcome::Skipped };
            let name = without_time(text.trim_start_matches(['✓', '↓', ' ']));
            tally.test(name, log.file(path(name)), outcome);
        }
    }
    if part != Part::Progress {
        tally.cut();
    }
}

fn failure(line: &str) -> Option<&str> {
    Some(line.strip_prefix(" FAIL ")?.trim_start())
}

/// The file in `|project| src/a.test.ts > title` or `src/a.test.ts [ src/a.test.ts ]`.
fn path(name: &str) -> &str {
    let head = name.split(" > ").next().and_then(|head| head.split(" [ ").next());
    head.and_then(|head| head.rsplit(' ').next()).unwrap_or(name)
}
