//! Finds the signs that a change makes the tests ask for less.
//!
//! A sign is for a reviewer to weigh, and stops nothing. Lines that only moved, in a file or
//! between files, or that were only spaced anew, are no sign.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::TestFiles;
use super::diff::{self, Change, FileDiff};
use super::test_command::TestCommand;
use crate::ledger::record::Weakening;
use crate::text::count;

static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\b(?:prop_)?[aA]ssert\w*(?:!|\s*[(.<:]|\s+\S)",
        r"(?:^|[^.\w])expect(?:\.\w+)?\s*[({]|\bis_expected\b|(?:\$this->|#)expect\w*\(",
        r"\b(?:refute|XCTAssert|EXPECT_|ASSERT_)\w*[ (]|\b(?:REQUIRE|CHECK)\w*\(",
        r"\.[sS]hould\b|\bshould[A-Z]\w*|\.must_\w+|\bpytest\.(?:raises|warns)\(",
        r"\bt\.(?:Error|Fatal|Fail)\w*\(|\brequire\.[A-Z]\w*\(",
        r"\bt\.(?:is|ok|true|false|equal|deepEqual|throws)\(",
    ])
});

/// Outside test files, only Rust keeps tests beside the code.
static RUST_ASSERTION: LazyLock<Regex> = LazyLock::new(|| any_of(&[r"\b(?:prop_)?assert\w*!"]));

/// A shell test asserts by running a command that can fail.
static SHELL_ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[r"^\s*(?:! +)?(?:test|\[\[?|grep|diff|cmp|assert\w*) ", r"\| *(?:grep|diff|cmp) "])
});

static TEST: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^\s*#\[(?:\w+::)?(?:test|rstest)\b",
        r"^\s*(?:async )?def test|^func Test|function test[A-Z_]",
        r#"^\s*[xf]?(?:it|test)(?:\.\w+)*[( ]['"`]"#,
        r"^\s*@(?:Parameterized)?[tT]est\b|^\s*\[(?:Fact|Theory|Test|TestMethod)\b|^TEST(?:_[FP])?\(",
    ])
});

static SKIP: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"^\s*#\[(?:cfg_attr\(.*, *)?ignore\b",
        r"\bmark\.(?:skip|skipif|xfail)\b|\bpytest\.(?:skip|xfail|importorskip)\(",
        r"@(?:unittest\.)?(?:skip(?:If|Unless)?|expectedFailure)\b|\.skipTest\(|raise .*SkipTest",
        r"\b(?:it|test|describe|suite|context|this|t)(?:\.\w+)?\.(?:skip(?:If)?|todo|fixme|failing)\b",
        r#"^\s*x(?:it|test|describe|context|specify)\b|[{,] *skip: *(?:true|['"])"#,
        r#"^\s*(?:skip|pending)(?:\s*$|[ (]['"])|@tag :skip"#,
        r"\b[tb]\.Skip(?:f|Now)?\(|^//go:build ignore",
        r"@(?:Disabled|Ignore)\w*|\[Ignore\b|\(Skip *=|markTest(?:Skipped|Incomplete)\(",
        r"GTEST_SKIP|\bDISABLED_\w|XCTSkip",
    ])
});

static ONLY: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\b(?:it|test|describe|suite|context)(?:\.\w+)?\.only\b",
        r#"^\s*f(?:it|describe|context)[( ]['"`]|, *(?:focus: *true|:focus\b)|\{ *only: *true"#,
    ])
});

fn any_of(patterns: &[&str]) -> Regex {
    let built = RegexBuilder::new(&patterns.join("|")).unicode(false).build();
    built.expect("the tests compile every one")
}

/// `diff` is what `git diff` prints, with renames found.
pub fn weakenings(diff: &str, tests: &TestFiles, test_command: &str) -> Vec<Weakening> {
    let files = diff::parse(diff);
    let command = TestCommand::read(test_command);
    let is_test = |file: &FileDiff| tests.contains(&file.path) || tests.contains(file.old_path());
    let holds_tests = |file: &&FileDiff| is_test(file) || file.path.ends_with(".rs");
    let mut arrived = Lines::of(files.iter().filter(holds_tests).flat_map(FileDiff::added));
    let mut departed = Lines::of(files.iter().filter(holds_tests).flat_map(FileDiff::removed));

    let mut found = Vec::new();
    for file in &files {
        let mut signs = Vec::from_iter(command.altered_by(file));
        let was_test = tests.contains(file.old_path());
        if was_test && file.change == Change::Deleted {
            signs.push("deletes this test file".to_owned());
        } else if was_test && file.change == Change::Renamed && !tests.contains(&file.path) {
            signs.push(format!("moves {} out of the tests", file.old_path()));
        } else if holds_tests(&file) {
            let lost: Vec<_> = file.removed().filter(|l| is_code(l) && !arrived.take(l)).collect();
            let new: Vec<_> = file.added().filter(|l| is_code(l) && !departed.take(l)).collect();
            signs.extend(signs_in_lines(file, is_test(file), &lost, &new));
        }
        found.extend(signs.into_iter().map(|what| Weakening { path: file.path.clone(), what }));
    }
    found
}

fn signs_in_lines(file: &FileDiff, is_test: bool, lost: &[&str], new: &[&str]) -> Vec<String> {
    let assertion = match file.path.rsplit_once('.') {
        Some((_, "rs")) if !is_test => &RUST_ASSERTION,
        Some((_, "sh" | "bash" | "bats")) => &SHELL_ASSERTION,
        Some((_, "snap" | "ambr" | "golden")) if !lost.is_empty() => {
            return vec!["changes an expected snapshot".to_owned()];
        }
        Some((_, "snap" | "ambr" | "golden" | "md" | "txt" | "json" | "html")) => {
            return Vec::new();
        }
        _ => &ASSERTION,
    };
    let lost_and_new = |pattern: &LazyLock<Regex>| {
        let matching =
            |lines: &[&str]| lines.iter().filter(|l| pattern.is_match(l.as_bytes())).count();
        (matching(lost), matching(new))
    };
    let (assertions, tests) = (lost_and_new(assertion), lost_and_new(&TEST));
    let (skips, onlys) = (lost_and_new(&SKIP), lost_and_new(&ONLY));
    let signs = [
        ("removes", tests.0.saturating_sub(tests.1), "test"),
        ("removes", assertions.0.saturating_sub(assertions.1), "assertion"),
        ("rewrites", assertions.0.min(assertions.1), "assertion"),
        ("adds", skips.1.saturating_sub(skips.0), "skip mark"),
        ("adds", onlys.1.saturating_sub(onlys.0), "`only` mark"),
    ];
    let seen = signs.into_iter().filter(|&(_, number, _)| number > 0);
    seen.map(|(verb, number, noun)| format!("{verb} {}", count(number, noun))).collect()
}

/// An assertion that was commented out is gone, and an import of `assert` is none.
fn is_code(line: &str) -> bool {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|p| line.trim_start().starts_with(p));
    starts(&["#[", "#expect", "//go:build"])
        || !starts(&["//", "#", "/*", "* ", "-- ", "import ", "from ", "use ", "using "])
}

/// A multiset of lines, compared without their spacing or their style of quotes.
struct Lines(HashMap<String, usize>);

impl Lines {
    fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Self {
        let mut counts = HashMap::new();
        lines.for_each(|line| *counts.entry(Self::key(line)).or_default() += 1);
        Self(counts)
    }

    fn key(line: &str) -> String {
        line.replace(|c: char| c.is_whitespace() || c == ';', "").replace('\'', "\"")
    }

    fn take(&mut self, line: &str) -> bool {
        let left = self.0.get_mut(&Self::key(line)).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    }
}
