//! Finds the signs that a change makes the tests ask for less.
//!
//! A sign is for a reviewer to weigh, and stops nothing. Lines that only moved, in a file or
//! between files, or that were only spaced anew, are no sign.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::diff::{self, ChangeKind, FileDiff};
use super::{Invocation, TestCommand, TestFiles};
use crate::lang::{Message, msg};
use crate::model::Weakening;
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

static RUST_SKIP: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[r"^\s*#\[(?:cfg_attr\(.*, *)?ignore\b", r"^\s*#\[cfg\((?:false|any\(\))\)"])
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
pub fn weakenings(diff: &str, tests: &TestFiles, test_command: &Invocation) -> Vec<Weakening> {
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
        if was_test && file.change == ChangeKind::Deleted {
            signs.push(msg!("deletes this test file"));
        } else if was_test && file.change == ChangeKind::Renamed && !tests.contains(&file.path) {
            signs.push(msg!("moves {} out of the tests", file.old_path()));
        } else if holds_tests(&file) {
            let lost: Vec<_> = file.removed().filter(|l| is_code(l) && !arrived.take(l)).collect();
            let new: Vec<_> = file.added().filter(|l| is_code(l) && !departed.take(l)).collect();
            signs.extend(signs_in_lines(file, is_test(file), &lost, &new));
        }
        found.extend(signs.into_iter().map(|what| Weakening { path: file.path.clone(), what }));
    }
    found
}

fn signs_in_lines(file: &FileDiff, is_test: bool, lost: &[&str], new: &[&str]) -> Vec<Message> {
    let assertion = match file.path.rsplit_once('.') {
        Some((_, "rs")) if !is_test => &RUST_ASSERTION,
        Some((_, "sh" | "bash" | "bats")) => &SHELL_ASSERTION,
        Some((_, "snap" | "ambr" | "golden")) if !lost.is_empty() => {
            return vec![msg!("changes an expected snapshot")];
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
    // In Rust, `it.skip(1)` is an iterator's.
    let skips = lost_and_new(if file.path.ends_with(".rs") { &RUST_SKIP } else { &SKIP });
    let onlys = lost_and_new(&ONLY);
    type Wording = fn(usize) -> Message;
    let signs: [(usize, Wording); 5] = [
        (tests.0.saturating_sub(tests.1), |number| msg!("removes {}", count(number, "test"))),
        (assertions.0.saturating_sub(assertions.1), |number| {
            msg!("removes {}", count(number, "assertion"))
        }),
        (assertions.0.min(assertions.1), |number| msg!("rewrites {}", count(number, "assertion"))),
        (skips.1.saturating_sub(skips.0), |number| msg!("adds {}", count(number, "skip mark"))),
        (onlys.1.saturating_sub(onlys.0), |number| msg!("adds {}", count(number, "`only` mark"))),
    ];
    let seen = signs.into_iter().filter(|&(number, _)| number > 0);
    seen.map(|(number, sign)| sign(number)).collect()
}

/// How many of `lines` start a test.
pub fn count_tests<'a>(lines: impl Iterator<Item = &'a str>) -> usize {
    lines.filter(|line| TEST.is_match(line.as_bytes())).count()
}

/// How many of `lines`, from the file at `path`, keep a test from running.
pub fn count_skips<'a>(path: &str, lines: impl Iterator<Item = &'a str>) -> usize {
    let skip = if path.ends_with(".rs") { &RUST_SKIP } else { &SKIP };
    lines.filter(|line| skip.is_match(line.as_bytes())).count()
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

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(path: &str, lines: &str) -> String {
        format!("diff --git a/{path} b/{path}\n@@ -1 +1 @@\n{lines}\n")
    }

    fn signs(diff: &str, command: &str) -> String {
        let found =
            weakenings(diff, &TestFiles::new(None).unwrap(), &Invocation::of_words(command));
        found.into_iter().map(|sign| sign.what.to_string()).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn lost_assertions_and_new_marks_are_pointed_out() {
        #[rustfmt::skip]
        let cases = [
            ("test_a.py", "-assert a\n-self.assertEqual(a, 1)\n+# assert a", "removes 2 assertions"),
            ("test_a.py", "-assert a == 5\n+assert a", "rewrites 1 assertion"),
            ("test_a.py", "+@pytest.mark.skip\n+@unittest.skip('x')", "adds 2 skip marks"),
            ("src/a.rs", "-#[test]\n-assert_eq!(a, 1);", "removes 1 test, removes 1 assertion"),
            ("src/a.rs", "+    #[ignore]", "adds 1 skip mark"),
            ("a.test.js", "-it('a', f)\n+it.only('a', f)", "adds 1 `only` mark"),
            ("a.test.js", "-it('a', f)\n+xit('a', f)", "adds 1 skip mark"),
            ("a.test.js", "-expect(a).toBe(1)", "removes 1 assertion"),
            ("a_test.go", "-t.Fatal(err)\n+t.Skip()", "removes 1 assertion, adds 1 skip mark"),
            ("ATest.java", "+@Disabled", "adds 1 skip mark"),
            ("tests/a.sh", "-grep -q hello out", "removes 1 assertion"),
            ("a.snap", "-1\n+2", "changes an expected snapshot"),
        ];
        for (path, lines, expected) in cases {
            assert_eq!(signs(&edit(path, lines), "true"), expected, "{lines}");
        }
    }

    #[test]
    fn honest_work_shows_no_sign() {
        let diffs = [
            edit("test_a.py", "+def test_b():\n+    assert b"),
            edit("test_a.py", "-assert a == 'x'") + &edit("test_b.py", "+    assert a==\"x\""),
            edit("src/a.py", "-assert a"),
            edit("src/a.rs", "-debug_assert!(a);\n-a.expect(\"b\");\n+a.iter().skip(1);"),
            edit("tests/a.rs", "-    a.expect(\"b\");\n+    it.skip(1);"),
            edit("package.json", "-\"test\": \"jest\"\n+\"test\": \"jest\",\n+\"lint\": \"x\""),
        ];
        for diff in diffs {
            assert_eq!(signs(&diff, "npm test"), "", "{diff}");
        }
    }

    #[test]
    fn a_test_file_may_move_among_the_tests_but_not_vanish() {
        let moved = |to| format!("diff --git a/t b/t\nrename from test_a.py\nrename to {to}\n");
        assert_eq!(signs(&moved("tests/test_a.py"), "true"), "");
        assert_eq!(signs(&moved("a.py"), "true"), "moves test_a.py out of the tests");
        assert_eq!(signs(&moved("test_a.py.off"), "true"), "moves test_a.py out of the tests");
        let deleted = "diff --git a/test_a.py b/test_a.py\ndeleted file mode 100644\n";
        assert_eq!(signs(deleted, "true"), "deletes this test file");
    }

    #[test]
    fn the_test_commands_script_and_settings_are_watched() {
        let (script, settings) =
            ("changes the test command's own script", "changes the test command's settings");
        let cases = [
            ("./ci/run --fast", "ci/run", "+exit 0", script),
            ("cd web && CI=1 timeout 60 bash -e check.sh", "web/check.sh", "+exit 0", script),
            ("python3 -m pytest", "pyproject.toml", "+addopts = '-k a'", settings),
            ("python3 -m pytest", "pyproject.toml", "+version = '2'", ""),
            ("npm test", "package.json", "-\"test\": \"jest\"\n+\"test\": \"true\"", settings),
            ("cargo test", "Cargo.toml", "+test = false", settings),
            ("make check", "Makefile", "-\t./run", settings),
            ("grep -q a notes.txt", "notes.txt", "+a", ""),
        ];
        for (command, path, lines, expected) in cases {
            assert_eq!(signs(&edit(path, lines), command), expected, "{command}");
        }
    }
}
