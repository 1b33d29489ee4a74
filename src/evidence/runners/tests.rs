//! Reads output that was recorded from the real runners, on tiny projects in `/slot`.
//!
//! A test in those projects is named for how it should be read: `ok`, `wrong`, `missing` and so
//! on. Frames of the runners' own code are left out of the recordings.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::time::{Duration, SystemTime};

use include_dir::{Dir, include_dir};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use super::*;
use crate::text;

static RECORDED: Dir = include_dir!("$CARGO_MANIFEST_DIR/tests/fixtures/runners");

/// The files that the readers look for, with as much of each as they read.
const FILES: [(&str, &str); 14] = [
    ("tests/test_shop.py", ""),
    ("tests/plain.py", ""),
    ("src/lib.rs", "fn wrong() fn wrong_error() fn wrong_no_panic() fn missing_file()"),
    ("tests/so.rs", "fn wrong_overflow()"),
    ("shop_test.go", ""),
    ("node/a.test.js", "require('node:test')"),
    ("node/b.test.js", "require('node:test')"),
    ("node/wrong.test.js", "require('assert')"),
    ("jest/a.test.js", ""),
    ("vitest/a.test.mjs", ""),
    ("mocha/a.test.js", ""),
    ("bun/a.test.js", ""),
    ("app/pom.xml", ""),
    ("app/till/src/test/java/shop/ShopTest.java", ""),
];

struct Slot(TempDir);

impl Slot {
    fn new() -> Self {
        let slot = Self(tempfile::tempdir().unwrap());
        FILES.iter().for_each(|(path, text)| slot.write(path, text));
        slot
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn read(&self, log: &str) -> Option<Results> {
        self.read_since(SystemTime::UNIX_EPOCH, log)
    }

    fn read_since(&self, start: SystemTime, log: &str) -> Option<Results> {
        let log = log.replace("/slot/", &format!("{}/", self.0.path().display()));
        Reports { start }.read(&log, self.0.path())
    }
}

/// Each recording's name and text.
fn recordings() -> Vec<(&'static str, &'static str)> {
    let logs = RECORDED.files().filter(|file| file.path().extension().unwrap() == "log");
    let parts = logs.flat_map(|file| file.contents_utf8().unwrap().split(">>>> ").skip(1));
    parts.map(|part| part.split_once('\n').unwrap()).collect()
}

fn recording(name: &str) -> &'static str {
    recordings().into_iter().find(|recording| recording.0 == name).unwrap().1
}

fn show(results: Option<Results>) -> String {
    let Some(Results { runner, ran, failed, tests, broke, is_whole }) = results else {
        return "no runner\n".to_owned();
    };
    let broke = broke.map_or(String::new(), |fault| format!(", broke: {fault:?}"));
    let cut = if is_whole { "" } else { ", cut" };
    let mut shown = format!("{runner}, {ran} ran, {failed} failed{broke}{cut}\n");
    for Test { name, file, outcome } in tests {
        let file = file.map_or(String::new(), |file| format!("  ({file})"));
        writeln!(shown, "  {:16} {name}{file}", format!("{outcome:?}")).unwrap();
    }
    shown
}

fn wrong(results: Option<Results>) -> Vec<String> {
    let tests = results.into_iter().flat_map(|results| results.tests);
    tests
        .filter(|test| test.outcome == TestOutcome::Failed(FailureKind::Wrong))
        .map(|t| t.name)
        .collect()
}

#[test]
fn every_recording_is_read() {
    let slot = Slot::new();
    let shown =
        recordings().into_iter().map(|(name, log)| format!("{name}: {}", show(slot.read(log))));
    insta::assert_snapshot!(shown.collect::<String>());
}

#[test]
fn runners_in_one_log_are_added_up() {
    let slot = Slot::new();
    let logs = recordings().into_iter().filter(|(name, _)| !name.contains('-'));
    let logs: Vec<_> = logs.chain([("node", recording("node22-tap"))]).collect();
    let figures = |log: &str| {
        let results = slot.read(log).unwrap();
        [results.ran, results.failed, wrong(Some(results)).len()]
    };
    let mut misread = Vec::new();
    for (first, a) in &logs {
        for (second, b) in logs.iter().filter(|(second, _)| second != first) {
            let (apart, together) = ([figures(a), figures(b)], figures(&format!("{a}{b}")));
            if together != [0, 1, 2].map(|at| apart[0][at] + apart[1][at]) {
                misread.push(format!("{first}, then {second}: {apart:?} came to {together:?}"));
            }
        }
    }
    assert!(misread.is_empty(), "{misread:#?}");
}

#[test]
fn a_run_that_ran_nothing_does_not_hide_one_that_did() {
    let slot = Slot::new();
    let results = slot.read(&[recording("cargo-none"), recording("go-ok")].concat()).unwrap();
    assert_eq!((results.runner, results.ran, results.is_whole), ("go", 2, true));
}

#[test]
fn runners_of_which_only_counts_are_read() {
    let slot = Slot::new();
    #[rustfmt::skip]
    let logs = [
        ("No test matches the given testcase filter `x` in a.dll", "dotnet, 0 ran, 0 failed\n"),
        ("Failed!  - Failed:     1, Passed:     3, Skipped:     0, Total:     4", "dotnet, 4 ran, 1 failed\n"),
        ("No tests were found!!!", "ctest, 0 ran, 0 failed\n"),
        ("1/1 Test #1: a ......   Passed    0.00 sec\n\n100% tests passed out of 1", "ctest, 1 ran, 0 failed\n"),
        ("> Task :lib:test NO-SOURCE\n> Task :lib:testClasses", "gradle, 0 ran, 0 failed\n"),
        ("> Task :app:test UP-TO-DATE", "gradle, 1 ran, 0 failed\n"),
    ];
    logs.into_iter()
        .for_each(|(log, shown)| assert_eq!(show(slot.read(&format!("{log}\n"))), shown));
}

#[test]
fn a_failure_that_a_passing_go_test_prints_is_none() {
    let log = "=== RUN   TestA\n--- FAIL: Inner (0.00s)\n--- PASS: TestA (0.00s)\nPASS\nok  \tshop\t0.1s\n";
    assert_eq!(show(Slot::new().read(log)), "go, 1 ran, 0 failed\n  Passed           shop.TestA\n");
}

#[test]
fn a_capped_log_is_not_whole() {
    let capped = text::head_and_tail(&recording("cargo-none").repeat(100), 2000);
    assert!(!Slot::new().read(&capped).unwrap().is_whole);
}

#[test]
fn other_programs_are_no_runners() {
    let slot = Slot::new();
    let logs = [
        "",
        "all checks passed\n",
        "running 3 tests\nprice (ten)\nok\nRan them all\n",
        "0 tests, all skipped, none failed\n3 passed\nOK\nok\n",
        "✔ built (12ms)\n✖ lint (3ms)\n",
        "running checks\nERROR: price.py is too long\nFAIL: no licence\n",
        "ERROR shop.py - 1 note in the header\n",
        "Checked across files\n\nshop.js:\n✗ too long\n",
        "Ran the linter across 3 folders\nStarting 2 servers\n  ● ready\n",
    ];
    for log in logs {
        assert_eq!(slot.read(log), None, "{log}");
    }
}

#[test]
fn junit_reports_name_the_tests_of_the_run_that_wrote_them() {
    let mut shown = String::new();
    for (runner, folder) in
        [("maven", "target/surefire-reports"), ("gradle", "build/test-results/test")]
    {
        let slot = Slot::new();
        for report in RECORDED.get_dir(runner).unwrap().files() {
            let name = report.path().file_name().unwrap().display();
            slot.write(&format!("app/till/{folder}/{name}"), report.contents_utf8().unwrap());
        }
        assert_eq!(slot.read(""), slot.read(recording(runner)), "`-q` prints nothing");
        assert_eq!(slot.read_since(SystemTime::now() + Duration::from_secs(1), ""), None);
        shown += &show(slot.read(""));

        slot.write(&format!("app/till/{folder}/TEST-shop.ShopTest.xml"), "<testsuite><testc");
        assert!(!slot.read("").unwrap().is_whole);
    }
    insta::assert_snapshot!(shown);
}

#[test]
fn a_script_is_red_for_want_of_something_or_for_its_own_reasons() {
    let missing = [
        "python3: can't open file '/slot/check.py': [Errno 2] No such file or directory",
        "/usr/bin/python3: No module named shop",
        "AttributeError: module 'shop' has no attribute 'refund'",
        "Error: Cannot find module '/slot/check.js'",
        "TypeError: shop.refund is not a function",
        "TypeError: Right-hand side of 'instanceof' is not an object",
        "sh: 1: ./check: not found",
        "sh: 0: cannot open check.sh: No such file",
        "bash: line 1: refund: command not found",
        "npm error Missing script: \"check\"",
        "make: *** No rule to make target 'check'.  Stop.",
        "shop.py: error: unrecognized arguments: --tax",
        recording("cargo-missing"),
        recording("gradle-missing"),
    ];
    let unbuilt = [
        "SyntaxError: invalid syntax",
        "check.sh: 2: Syntax error: \"(\" unexpected",
        "shop.c:1:9: error: expected declaration specifiers or '...' at end of input",
        recording("cargo-build"),
    ];
    let neither = [
        "",
        "AssertionError: wrong total",
        "AttributeError: 'NoneType' object has no attribute 'total'",
        "1c1\n< 0\n---\n> 20",
        "shop.py: error: the count must be above 0",
    ];
    let kinds = [
        (&missing[..], Some(FailureKind::Missing)),
        (&unbuilt, Some(FailureKind::Build)),
        (&neither, None),
    ];
    for (logs, fault) in kinds {
        logs.iter().for_each(|log| assert_eq!(find_fault(log), fault, "{log}"));
    }
}

/// The last part of a name, which is all that is left of it when its suites are cut off.
fn title(name: &str) -> &str {
    name.rsplit([':', '.', '>']).next().unwrap().trim()
}

#[test]
fn no_head_or_tail_makes_another_fault_wrong() {
    let slot = Slot::new();
    let mut misread = BTreeSet::new();
    for (recorded, log) in recordings() {
        let whole = wrong(slot.read(log));
        let whole: BTreeSet<_> = whole.iter().map(|name| title(name)).collect();
        for (end, _) in log.match_indices('\n') {
            for (kept, cut) in [("head", &log[..=end]), ("tail", &log[end + 1..])] {
                let names = wrong(slot.read(cut)).into_iter();
                let names = names.filter(|name| !whole.contains(title(name)));
                misread.extend(names.map(|name| format!("{name} in a {kept} of {recorded}")));
            }
        }
    }
    assert!(misread.is_empty(), "{misread:#?}");
}

fn names() -> impl Strategy<Value = &'static str> {
    select(recordings().into_iter().map(|(name, _)| name).collect::<Vec<_>>())
}

fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(14),
        cases: 400,
        failure_persistence: None,
        ..Config::default()
    }
}

#[test]
fn colour_and_carriage_returns_change_nothing() {
    let slot = Slot::new();
    proptest!(seeded(), |(recorded in names(), places in any::<Vec<Index>>())| {
        let log = recording(recorded);
        let plain = text::plain(log);
        let mut words: Vec<_> = plain.split_inclusive([' ', '\n']).map(str::to_owned).collect();
        for place in places {
            let word = place.get_mut(&mut words);
            *word = format!("\x1b[1;31m{word}\x1b[0m");
        }
        prop_assert_eq!(slot.read(&words.concat().replace('\n', "\r\n")), slot.read(log));
    });
}

#[test]
fn no_cut_within_a_line_makes_another_fault_wrong() {
    let slot = Slot::new();
    proptest!(seeded(), |(recorded in names(), ends in any::<[Index; 2]>())| {
        let log = recording(recorded);
        let mut ends = ends.map(|end| log.floor_char_boundary(end.index(log.len())));
        ends.sort_unstable();
        let (head, middle, tail) = (&log[..ends[0]], &log[ends[0]..ends[1]], &log[ends[1]..]);
        let whole = wrong(slot.read(log));
        let whole: BTreeSet<_> = whole.iter().map(|name| title(name)).collect();
        for cut in [head, middle, tail, &format!("{head}\n[… 9 bytes left out …]\n{tail}")] {
            for name in wrong(slot.read(cut)) {
                prop_assert!(whole.contains(title(&name)), "{name}, when cut at {ends:?}");
            }
        }
    });
}
