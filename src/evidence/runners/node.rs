//! `node --test`, with its `tap` and `spec` reporters.
//!
//! Both print a test after its subtests, and a file's own output before the test that stands for
//! the file. That test appears only when the file failed by itself or ran no test.

use std::collections::HashMap;

use super::fault::{TESTLIKE, ends_in_stack, judge_javascript};
use super::log::{Account, OutputSpan, between, has, indent, number, starts};
use super::outline::Outline;
use super::{FailureKind, Runner, TestOutcome, TestTally};

pub const RUNNER: Runner = Runner {
    name: "node:test",
    hints: &["# Subtest: ", "# duration_ms ", "ℹ duration_ms ", "ms)", "Could not find '"],
    read,
};

/// A test, a suite or a file, as a reporter prints it.
struct Entry<'a> {
    name: String,
    outcome: TestOutcome,
    place: Option<&'a str>,
    has_children: bool,
    /// It is a suite, or it failed in a hook.
    is_setup: bool,
    /// What was printed since the entry before it.
    output: &'a [&'a str],
}

fn read(log: &OutputSpan, tally: &mut TestTally) {
    let mut entries = read_tap(log);
    entries.extend(read_spec(log));
    let (mut passed, mut failed, mut summaries) = (0, 0, 0);
    let mut labels = Vec::new();
    for line in &log.lines {
        let counted = line.strip_prefix("# ").or(line.strip_prefix("ℹ "));
        let Some((label, value)) = counted.and_then(|counted| counted.split_once(' ')) else {
            if between(line, "Could not find '", "'").is_some_and(|path| has(path, TESTLIKE)) {
                tally.broke(FailureKind::Missing);
            }
            continue;
        };
        match (label, number(value)) {
            ("pass", Some(count)) => passed += count,
            ("fail" | "cancelled", Some(count)) => failed += count,
            ("duration_ms", _) => summaries += 1,
            _ => {}
        }
        labels.push(label);
    }
    // Marks and times are common in other programs' output.
    if summaries == 0
        && !log.text.contains("  duration_ms: ")
        && !log.text.contains("✖ failing tests:")
    {
        return;
    }
    let has_entries = !entries.is_empty();
    let stand_ins = entries.iter().filter(|entry| !report(log, entry, tally)).count();
    tally.count((passed + failed).saturating_sub(stand_ins), failed);
    if summaries == 0 || !labels.contains(&"tests") || !has_entries && passed + failed > 0 {
        tally.cut();
    }
}

/// Returns false for an entry that the summary counts as a test that ran, and that is none.
fn report(log: &OutputSpan, entry: &Entry, tally: &mut TestTally) -> bool {
    let name = &entry.name;
    let file = entry.place.and_then(|place| log.file(place.rsplitn(3, ':').nth(2)?));
    let is_script = name.rsplit_once('.').is_some_and(|(_, ending)| {
        matches!(ending, "js" | "cjs" | "mjs" | "jsx" | "ts" | "cts" | "mts" | "tsx")
    });
    let stands_for_file = is_script && !name.contains(" > ") && !entry.has_children;
    match entry.outcome {
        TestOutcome::Failed(FailureKind::Build) if stands_for_file => {
            return report_file(log, entry, tally);
        }
        TestOutcome::Passed
            if stands_for_file && has(name, TESTLIKE) && declares_tests(log, name) =>
        {
            return false;
        }
        // It failed only because a subtest did.
        TestOutcome::Failed(FailureKind::Unknown) if entry.has_children => {}
        TestOutcome::Failed(fault) if entry.is_setup => tally.stand_in(name, file, fault),
        TestOutcome::Passed | TestOutcome::Skipped if entry.has_children || entry.is_setup => {}
        outcome => tally.test(name, file, outcome),
    }
    true
}

fn declares_tests(log: &OutputSpan, path: &str) -> bool {
    log.load_source(path).is_some_and(|source| source.contains("node:test"))
}

/// A file that declares no test and asserts as it loads is itself the test.
fn report_file(log: &OutputSpan, entry: &Entry, tally: &mut TestTally) -> bool {
    let name = &entry.name;
    let lines: Vec<_> = entry.output.iter().map(|line| line.trim_start_matches("# ")).collect();
    let account = Account { lines: &lines, is_whole: true };
    let fault = judge_javascript(&account);
    let is_test = fault == FailureKind::Wrong
        && lines.iter().any(|line| line.starts_with("AssertionError"))
        && log.load_source(name).is_some_and(|source| !source.contains("node:test"));
    if is_test {
        tally.test(name, log.file(name), TestOutcome::Failed(fault));
    } else {
        tally.unloaded(name, log.file(name), fault);
    }
    is_test
}

fn judge(account: &Account) -> FailureKind {
    let is_bare =
        |line: &&str| matches!(line.trim_start(), "'test failed'" | "error: 'test failed'");
    if account.lines.iter().any(is_bare) {
        FailureKind::Build
    } else if account.has(&[
        "subtest failed",
        "subtests failed",
        "did not finish before",
        "still pending",
    ]) {
        FailureKind::Unknown
    } else {
        judge_javascript(account)
    }
}

fn read_tap<'a>(log: &'a OutputSpan) -> Vec<Entry<'a>> {
    let unescape = |title: &str| title.replace(r"\#", "#").replace(r"\\", r"\");
    let (mut entries, mut outline) = (Vec::new(), Outline::default());
    let (mut at, mut output_start) = (0, 0);
    while let Some(&line) = log.lines.get(at) {
        at += 1;
        let (depth, text) = (indent(line), line.trim_start());
        if let Some(title) = text.strip_prefix("# Subtest: ") {
            outline.open(depth, &unescape(title));
        }
        let point = text.strip_prefix("not ").unwrap_or(text).strip_prefix("ok ");
        let Some((_, title)) = point.and_then(|point| point.split_once(" - ")) else { continue };
        if log.lines.get(at).is_none_or(|next| next.trim_start() != "---") {
            continue;
        }
        let ends = |line: &str| indent(line) == depth + 2 && line.trim_start() == "...";
        let account = Account::until(&log.lines[at..], ends);
        let field = |name: &str| {
            let mut fields = account.lines.iter().filter(|line| indent(line) == depth + 2);
            fields.find_map(|line| between(line.trim_start().strip_prefix(name)?, ": '", "'"))
        };
        let (title, directive) = title.split_once(" # ").unwrap_or((title, ""));
        let has_children = outline.has_tests(depth);
        entries.push(Entry {
            name: outline.name(depth, &unescape(title)),
            outcome: match text.starts_with("ok") {
                _ if starts(directive, &["SKIP", "TODO"]) => TestOutcome::Skipped,
                true => TestOutcome::Passed,
                false => {
                    // The error's first line, as everything but TAP prints it.
                    let error =
                        [field("name"), field("error")].map(Option::unwrap_or_default).join(": ");
                    let lines = [account.lines, &[&error]].concat();
                    TestOutcome::Failed(judge(&Account { lines: &lines, ..account }))
                }
            },
            place: field("location"),
            has_children,
            is_setup: field("type") == Some("suite") || field("failureType") == Some("hookFailed"),
            output: &log.lines[output_start..at],
        });
        at += account.lines.len();
        output_start = at;
    }
    entries
}

/// The mark, the title and the note in `✖ title (1.2ms) # note`.
fn spec_line(line: &str) -> Option<(&str, &str, &str)> {
    let (mark, rest) = line.trim_start().split_once(' ')?;
    if !matches!(mark, "✔" | "✖" | "﹣" | "⚠") {
        return None;
    }
    let (timed, note) = rest.rsplit_once("ms)").unwrap_or((rest, ""));
    let title = timed.rsplit_once(" (").filter(|_| timed.len() < rest.len());
    // Mocha has the same mark for a pass, with whole milliseconds or none.
    let is_nodes = mark != "✔" || title.is_some_and(|(_, time)| time.contains('.'));
    is_nodes.then(|| (mark, title.map_or(rest, |(title, _)| title), note))
}

fn read_spec<'a>(log: &'a OutputSpan) -> Vec<Entry<'a>> {
    // The list at the end says where and why each test failed. Its time tells one from another.
    let mut listed = HashMap::new();
    for (at, pair) in log.lines.windows(2).enumerate() {
        if let Some(place) = pair[0].strip_prefix("test at ") {
            let rest = &log.lines[at + 2..];
            let mut account = Account::until(rest, |line| !line.is_empty() && indent(line) == 0);
            account.is_whole |= ends_in_stack(&account);
            listed.insert(pair[1], (place, account));
        }
    }
    let (mut entries, mut outline) = (Vec::new(), Outline::default());
    let mut output_start = 0;
    for (at, &line) in log.lines.iter().enumerate() {
        if line == "✖ failing tests:" || at > 0 && log.lines[at - 1].starts_with("test at ") {
            continue;
        }
        if let Some(title) = line.trim_start().strip_prefix("▶ ") {
            outline.open(indent(line), title);
        }
        let Some((mark, title, note)) = spec_line(line) else { continue };
        let has_children = outline.has_tests(indent(line));
        let failure = listed.get(line.trim_start());
        let fault = || failure.map_or(FailureKind::Unknown, |(_, account)| judge(account));
        entries.push(Entry {
            name: outline.name(indent(line), title),
            outcome: match mark {
                _ if !note.is_empty() => TestOutcome::Skipped,
                "✔" => TestOutcome::Passed,
                "✖" => TestOutcome::Failed(fault()),
                _ => TestOutcome::Skipped,
            },
            place: failure.map(|(place, _)| *place),
            has_children,
            // A suite looks like a test with subtests, but for the frames of its error.
            is_setup: failure.is_some_and(|(_, account)| {
                account.has(&["at TestHook.", "at SuiteContext."])
                    || has_children && !account.has(&[" TestContext."])
            }),
            output: &log.lines[output_start..at],
        });
        output_start = at + 1;
    }
    entries
}
