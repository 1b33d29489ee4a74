//! pytest. Its sections say why tests failed, and its short summary gives their full names.

use std::collections::HashMap;

use super::fault::{PYTHON, judge_traceback};
use super::log::{Account, OutputSpan, count, has, number, starts};
use super::{FailureKind, Runner, TestOutcome, TestTally};

pub const RUNNER: Runner = Runner { name: "pytest", hints: &[" in ", ".py", "%]"], read };

const RAN: &[&str] = &["passed", "failed", "xfailed", "xpassed"];
const RED: &[&str] = &["failed", "error", "errors"];

/// What has been seen of the run that is being read.
#[derive(Default)]
struct Session<'a> {
    has_start: bool,
    has_sections: bool,
    /// The marks of progress, as in `..F.s`.
    marks: String,
    /// Each section's title and fault, until the short summary claims it.
    sections: Vec<Option<(Head<'a>, FailureKind)>>,
    /// The places in `sections` of each title, in order. Tests of two files can share one.
    places: HashMap<&'a str, Vec<usize>>,
    named_failures: usize,
    /// The word and the ID of each failure that `-v` showed.
    shown_failures: Vec<(String, String)>,
}

#[derive(Clone, Copy)]
struct Head<'a> {
    title: &'a str,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Test,
    Fixture,
    Collection,
}

fn read(log: &OutputSpan, tally: &mut TestTally) {
    let mut run = Session::default();
    let mut part = "";
    let has_summary = log.lines.iter().any(|line| is_summary(titled(line, '=').unwrap_or(line)));
    // A test's captured output can hold a whole run of pytest.
    let mut nested = 0_usize;
    for (at, &line) in log.lines.iter().enumerate() {
        let rest = &log.lines[at + 1..];
        let title = titled(line, '=');
        if title == Some("test session starts") && matches!(part, "FAILURES" | "ERRORS" | "PASSES")
        {
            nested += 1;
        } else if nested > 0 {
            nested -= usize::from(is_summary(title.unwrap_or(line)));
        } else if is_summary(title.unwrap_or(line)) {
            std::mem::take(&mut run).finish(log, Some(title.unwrap_or(line)), tally);
            part = "";
        } else if let Some(title) = title {
            part = title;
            run.has_start |= title == "test session starts";
            run.has_sections |= matches!(title, "FAILURES" | "ERRORS");
        } else if let Some(title) = titled(line, '_').filter(|title| !title.starts_with("_ ")) {
            if matches!(part, "FAILURES" | "ERRORS") {
                run.add_section(title, rest);
            }
        } else if matches!(part, "" | "test session starts" | "short test summary info") {
            // Any program may print `ERROR shop.py`, and `tail` may have cut the heading off.
            let is_listed = part == "short test summary info" || has_summary && !run.has_start;
            match failure(line).filter(|_| is_listed) {
                Some((word, subtest, rest)) => run.add_failure(log, word, subtest, rest, tally),
                None => read_progress(log, line, &mut run, tally),
            }
            if starts(line, &["ERROR: not found: ", "ERROR: file or directory not found: "]) {
                tally.broke(FailureKind::Missing);
            } else if line.starts_with("ImportError while loading conftest ") {
                let causes = rest.iter().copied().filter(|line| line.starts_with("E "));
                tally.unloaded(
                    "conftest.py",
                    None,
                    PYTHON.find(causes).unwrap_or(FailureKind::Build),
                );
            }
        }
    }
    run.finish(log, None, tally);
}

/// The words of a line such as `=== FAILURES ===`.
fn titled(line: &str, stroke: char) -> Option<&str> {
    let inner = line.strip_prefix(stroke)?.strip_suffix(stroke)?.trim_matches(stroke);
    inner.strip_prefix(' ')?.strip_suffix(' ')
}

/// As in `1 failed, 2 passed in 0.12s`.
fn is_summary(line: &str) -> bool {
    const LABELS: &[&str] = &["skipped", "deselected", "warning", "warnings", "rerun", "subtests"];
    let is_count = |part: &str| {
        let mut words = part.split(' ');
        words.next().and_then(number).is_some()
            && words.next().is_some_and(|word| [RAN, RED, LABELS].concat().contains(&word))
    };
    let Some((counts, time)) = line.rsplit_once(" in ") else { return false };
    let unit = time.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_time = time.contains('.') && (unit == "s" || starts(unit, &["s (", " seconds"]));
    is_time && (counts == "no tests ran" || counts.split(", ").next().is_some_and(is_count))
}

/// Reads marks of progress, or a line that names a test which did not fail.
fn read_progress(log: &OutputSpan, line: &str, run: &mut Session, tally: &mut TestTally) {
    let (shown, is_progress) = match line.strip_suffix("%]").and_then(|l| l.rsplit_once('[')) {
        Some((shown, share)) if number(share.trim()).is_some() => (shown.trim_end(), true),
        _ => (line, false),
    };
    let marks = shown.rsplit_once(".py ").map_or(shown, |(_, marks)| marks);
    if is_progress && !marks.is_empty() && marks.chars().all(|c| ".FEsxXRu,".contains(c)) {
        run.has_start = true;
        return run.marks.push_str(marks);
    }
    // With `-v` the word follows the name, but under xdist it leads, as in the short summary.
    let shown =
        if shown.starts_with("[gw") { shown.rsplit("%] ").next() } else { None }.unwrap_or(shown);
    if let Some((id, word @ ("FAILED" | "ERROR"))) = shown.rsplit_once(' ').filter(|_| is_id(shown))
    {
        return run.shown_failures.push((word.to_owned(), id.to_owned()));
    }
    let passing = [("PASSED", TestOutcome::Passed), ("XPASS", TestOutcome::Passed)];
    let idle = [("SKIPPED", TestOutcome::Skipped), ("XFAIL", TestOutcome::Skipped)];
    for (word, outcome) in passing.into_iter().chain(idle) {
        let id = match shown.split_once(word) {
            Some(("", rest)) => rest.strip_prefix(' ').map(|rest| split_id(rest).0),
            Some((id, _)) => id.strip_suffix(' '),
            None => None,
        };
        if let Some(id) = id.filter(|id| is_id(id) && id.contains("::")) {
            return tally.test(id, file_of(log, id), outcome);
        }
    }
}

/// The word, the subtest and the rest of a failure's line in the short summary.
fn failure(line: &str) -> Option<(&str, &str, &str)> {
    let failure = match line.split_once(' ') {
        Some((word @ ("FAILED" | "ERROR"), rest)) => Some((word, "", rest)),
        _ => line.strip_prefix("SUBFAILED").and_then(split_subtest),
    };
    failure.filter(|(.., rest)| is_id(rest))
}

/// From `(n=1) test_a.py::test_a - message`.
fn split_subtest(text: &str) -> Option<(&str, &str, &str)> {
    let space = text[..text.find(".py::")?].rfind(' ')?;
    Some(("FAILED", &text[..space], &text[space + 1..]))
}

fn is_id(text: &str) -> bool {
    let path = text.split([' ', ':']).next().unwrap_or(text);
    path.ends_with(".py") || path.contains('.') && text[path.len()..].starts_with("::")
}

/// A test's ID and the message after it. The parameters in an ID may hold anything.
fn split_id(text: &str) -> (&str, &str) {
    let (id, message) = text.split_once(" - ").unwrap_or((text, ""));
    match text.find("] - ") {
        _ if !id.contains('[') => (id, message),
        Some(end) => (&text[..=end], &text[end + 4..]),
        None => (text, ""),
    }
}

fn file_of(log: &OutputSpan, id: &str) -> Option<String> {
    log.file(id.split("::").next()?)
}

impl<'a> Session<'a> {
    fn add_section(&mut self, title: &'a str, rest: &[&str]) {
        let kinds = [
            ("ERROR collecting ", Kind::Collection),
            ("ERROR at setup of ", Kind::Fixture),
            ("ERROR at teardown of ", Kind::Fixture),
            ("[doctest] ", Kind::Test),
        ];
        let mut heads = kinds
            .into_iter()
            .filter_map(|(words, kind)| Some(Head { title: title.strip_prefix(words)?, kind }));
        let head = heads.next().unwrap_or(Head { title, kind: Kind::Test });
        let ends = |line: &str| {
            titled(line, '=').is_some()
                || titled(line, '_').is_some_and(|title| !title.starts_with("_ "))
                || is_summary(line)
        };
        self.places.entry(head.title).or_default().push(self.sections.len());
        self.sections.push(Some((head, judge_section(&Account::until(rest, ends)))));
    }

    fn add_failure(
        &mut self,
        log: &OutputSpan,
        word: &str,
        subtest: &str,
        text: &str,
        tally: &mut TestTally,
    ) {
        let (id, message) = split_id(text);
        let (path, parameters) = id.split_at(id.find('[').unwrap_or(id.len()));
        let name =
            path.split_once("::").map_or(path.to_owned(), |(_, name)| name.replace("::", "."));
        let title = format!("{name}{parameters} {subtest}");
        let places = self.places.get(title.trim_end()).into_iter().flatten();
        let section = places.copied().find(|&place| {
            self.sections[place]
                .is_some_and(|(head, _)| (head.kind == Kind::Test) == (word == "FAILED"))
        });
        let fault = match section.and_then(|place| self.sections[place].take()) {
            Some((_, fault)) => fault,
            None => judge_message(message, self.has_start && !self.has_sections),
        };
        let kind = match word {
            "FAILED" => Kind::Test,
            _ if id.contains("::") => Kind::Fixture,
            _ => Kind::Collection,
        };
        self.report(Head { title: id, kind }, file_of(log, id), fault, tally);
    }

    fn report(
        &mut self,
        head: Head,
        file: Option<String>,
        fault: FailureKind,
        tally: &mut TestTally,
    ) {
        self.named_failures += 1;
        match head.kind {
            Kind::Test => tally.test(head.title, file, TestOutcome::Failed(fault)),
            Kind::Fixture => tally.stand_in(head.title, file, fault),
            Kind::Collection => tally.unloaded(head.title, file, fault),
        }
    }

    fn finish(mut self, log: &OutputSpan, summary: Option<&str>, tally: &mut TestTally) {
        // The project's `-r` option can leave failures out of the short summary.
        if self.named_failures == 0 && self.has_sections {
            for (word, id) in std::mem::take(&mut self.shown_failures) {
                self.add_failure(log, &word, "", &id, tally);
            }
        }
        for (head, fault) in std::mem::take(&mut self.sections).into_iter().flatten() {
            let has_subtest =
                |(name, _): &(&str, &str)| head.kind == Kind::Test && !name.contains('[');
            let title =
                head.title.split_once(' ').filter(has_subtest).map_or(head.title, |(name, _)| name);
            self.report(Head { title, ..head }, log.file(title), fault, tally);
        }
        let marks = |kinds: &str| self.marks.chars().filter(|&mark| kinds.contains(mark)).count();
        match summary {
            Some(summary) => tally.count(count(summary, RAN), count(summary, RED)),
            None if !self.marks.is_empty() => tally.count(marks(".FxX"), marks("FE")),
            None => {}
        }
        let is_cut = match summary {
            Some(summary) => !self.has_start && self.named_failures < count(summary, RED),
            // `-qq` prints no summary.
            None => (self.has_start || self.named_failures > 0) && !log.text.contains("[100%]"),
        };
        if is_cut {
            tally.cut();
        }
    }
}

/// A section quotes whole functions, and marks the line that failed and the error.
fn judge_section(section: &Account) -> FailureKind {
    let is_captured = |line: &str| titled(line, '-').is_some_and(|t| t.starts_with("Captured "));
    let traceback = Account::until(section.lines, is_captured).lines;
    let is_marked = |line: &&str| starts(line, &["E ", "> "]);
    if !traceback.iter().any(is_marked) {
        return judge_traceback(section);
    }
    // A program that the test started says on stderr what it lacks.
    let stderr = section.lines.iter().skip_while(|line| !line.contains("- Captured stderr "));
    let stderr = stderr.skip(1).take_while(|line| !is_captured(line));
    let marked = traceback.iter().filter(|line| is_marked(line));
    // `raises(AttributeError)` and its like say what the test hoped for, not what happened.
    let lines = marked.filter(|line| !has(line, &["raises(", "DID NOT RAISE"])).chain(stderr);
    let otherwise = if section.is_whole { FailureKind::Wrong } else { FailureKind::Unknown };
    PYTHON.find(lines.copied()).unwrap_or(otherwise)
}

/// Why a test failed, by its line in the short summary, which is clipped to the terminal's width.
/// `is_all` says that the run printed nothing more about it, as with `--tb=no`.
fn judge_message(message: &str, is_all: bool) -> FailureKind {
    let is_comparison = has(message, &[" == ", " != ", " < ", " > ", " <= ", " >= "]);
    let is_assertion = starts(message, &["assert ", "AssertionError"]);
    let says_enough = if is_assertion { is_comparison } else { !message.ends_with("...") };
    let otherwise = if is_all && says_enough && !message.is_empty() {
        FailureKind::Wrong
    } else {
        FailureKind::Unknown
    };
    PYTHON.find([message].into_iter()).unwrap_or(otherwise)
}
