//! `bun test`. A failure's account comes before the line that names the test.

use super::fault::judge_javascript;
use super::log::{Account, OutputSpan, count, has, starts};
use super::outline::without_time;
use super::{FailureKind, Runner, TestOutcome, TestTally};

pub const RUNNER: Runner = Runner { name: "bun", hints: &["bun test v", " across "], read };

fn read(log: &OutputSpan, tally: &mut TestTally) {
    if !log.text.contains("bun test v") && !log.lines.iter().any(|line| is_summary(line)) {
        return;
    }
    let mut file = None;
    // Where the output of the next test starts.
    let mut start = 0;
    let (mut is_running, mut stand_ins) = (false, 0);
    for (at, &line) in log.lines.iter().enumerate() {
        let rest = &log.lines[at + 1..];
        if line.starts_with("bun test v") {
            is_running = true;
        } else if let Some(path) = heading(line).filter(|_| at > 0 && log.lines[at - 1].is_empty())
        {
            (file, start) = (Some(path), at + 1);
        } else if has(line, &[" tests failed:", " tests skipped:", " tests todo:"]) {
            // A long run ends by naming these again, without their files.
            file = None;
        } else if starts(line, &["The following filters did not match", "No tests found!"])
            || line.starts_with("error: regex ") && line.contains(" matched 0 tests")
        {
            is_running = false;
            tally.broke(FailureKind::Missing);
        } else if is_summary(line) {
            let summary = log.lines[at.saturating_sub(8)..at].join(" ");
            let failed = count(&summary, &["fail"]);
            let ran = (count(&summary, &["pass"]) + failed).saturating_sub(stand_ins);
            tally.count(ran, failed.max(count(&summary, &["error", "errors"])));
            if !is_running {
                tally.cut();
            }
            (file, is_running, stand_ins) = (None, false, 0);
        } else if let Some(path) = file {
            if line == "# Unhandled error between tests" {
                let account =
                    Account::until(rest.get(1..).unwrap_or(&[]), |l| l.starts_with("-----"));
                stand_ins += 1;
                tally.unloaded(path, log.file(path), judge_javascript(&account));
            }
            let Some((mark, title)) = line.split_once(' ') else { continue };
            let outcome = match mark {
                "(pass)" | "✓" => TestOutcome::Passed,
                "(skip)" | "(todo)" | "»" | "✎" => TestOutcome::Skipped,
                "(fail)" | "✗" => TestOutcome::Failed(judge(&log.lines[start..at], rest.first())),
                _ => continue,
            };
            start = at + 1;
            let name = format!("{path} > {}", without_time(title));
            match outcome {
                TestOutcome::Failed(fault) if name.ends_with(" (unnamed)") => {
                    stand_ins += 1;
                    tally.stand_in(&name, log.file(path), fault);
                }
                _ => tally.test(&name, log.file(path), outcome),
            }
        }
    }
    if is_running {
        tally.cut();
    }
}

fn is_summary(line: &str) -> bool {
    line.starts_with("Ran ")
        && has(line, &[" test across ", " tests across "])
        && line.ends_with("s]")
}

fn heading(line: &str) -> Option<&str> {
    let path = line.trim_start_matches("::group::").strip_suffix(':')?;
    (has(path, &[".test.", ".spec.", "_test.", "_spec."])
        || has(path, &[".js", ".ts"]) && !path.contains(' '))
    .then_some(path)
}

fn judge(output: &[&str], next: Option<&&str>) -> FailureKind {
    if next.is_some_and(|note| note.contains("^ this test timed out")) {
        return FailureKind::Timeout;
    }
    // The note on the test before this one is not part of its account.
    let lines = &output[output.iter().take_while(|line| line.starts_with("  ^ ")).count()..];
    let has_error = lines.iter().any(|line| line.trim_start().starts_with("at "));
    judge_javascript(&Account { lines, is_whole: has_error })
}
