//! Notices a test run in which no test ran. Many runners exit 0 when a filter matches nothing.

use std::sync::OnceLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

use crate::text;

/// How one runner reports its work.
struct Runner {
    name: &'static str,
    /// The log holds one of these whenever a pattern can match. It spares compiling the rest.
    hints: &'static [&'static str],
    /// A match of any shows that the runner was there. Its unnamed groups count tests, and the
    /// group `skipped` counts those among them that did not run.
    reports: &'static [&'static str],
    /// A match of any shows that a test ran, whatever the counts say.
    ran: &'static [&'static str],
}

const RUNNERS: [Runner; 17] = [
    Runner {
        name: "nextest",
        hints: &["Starting ", "Summary ["],
        reports: &[r"^ *Starting (\d+) tests? across ", r"^ *Summary \[.*\] +(\d+)\S* tests? run"],
        ran: &[],
    },
    Runner {
        name: "cargo",
        hints: &["test result: "],
        reports: &[r"test result: \w+\. (\d+) passed; (\d+) failed; \d+ ignored; (\d+) measured"],
        ran: &[],
    },
    Runner {
        name: "pytest",
        hints: &["no tests ran", "skipped", "deselected", "passed", "failed", "warning"],
        reports: &[
            r"^(?:=+ )?no tests ran in [\d.]+ ?s",
            r"^(?:=+ )?(?:\d+ (?:skipped|deselected|warnings?),? )+in [\d.]+ ?s",
        ],
        ran: &[r"^(?:=+ )?(?:\d+ \w+, )*[1-9]\d* x?(?:passed|failed)\b.* in [\d.]+ ?s"],
    },
    Runner {
        name: "unittest",
        hints: &["Ran "],
        reports: &[r"^Ran (\d+) tests? in [\d.]+s(?:\s+OK \(skipped=(?<skipped>\d+))?"],
        // A skipped class or subtest is counted as skipped without being counted as run.
        ran: &[r"^[sx]*\.[.sx]*\n-{70}\nRan ", r"\) \.\.\. ok$"],
    },
    Runner {
        name: "go",
        hints: &["[no test", "--- ", "ok  \t", r#""Action":"#],
        reports: &[r"\[no tests to run\]", r"\t\[no test files\]", r"^ *--- SKIP: \S+ \("],
        ran: &[r"--- (?:PASS|FAIL): \S+ \(", r"^Benchmark\S+\s+\d+\s"],
    },
    Runner {
        name: "jest",
        hints: &["Tests: ", "No tests found"],
        reports: &[
            r"^Tests: +(?:(\d+) failed, )?(?:\d+ (?:skipped|todo), )*(?:(\d+) passed, )?\d+ total",
            r"^No tests found(?:, exiting with code| related to files)",
        ],
        ran: &[],
    },
    Runner {
        name: "vitest",
        hints: &["Tests  ", "No test files found"],
        reports: &[
            r"^ +Tests  (?:no tests|(?:\d+ (?:skipped|todo)[ |]+)+\(\d+\))",
            r"^No test files found, exiting with code",
        ],
        ran: &[r"^ +Tests  .*\b[1-9]\d* (?:passed|failed|expected fail)"],
    },
    Runner {
        name: "mocha",
        hints: &[" passing ("],
        reports: &[r"^ +(\d+) passing \(\d+\w+\)(?:\n +\d+ pending)?(?:\n +(\d+) failing)?"],
        ran: &[],
    },
    Runner {
        name: "node:test",
        hints: &["# pass ", "ℹ pass "],
        reports: &[r"^(?:#|ℹ) pass (\d+)\n(?:#|ℹ) fail (\d+)$"],
        ran: &[],
    },
    Runner {
        name: "maven",
        hints: &["Tests run: ", "No tests to run.", "Tests are skipped.", "No tests were executed"],
        reports: &[
            r"Tests run: (\d+), Failures: \d+, Errors: \d+, Skipped: (?<skipped>\d+)",
            r"^\[(?:INFO|WARNING)\] (?:No tests to run|Tests are skipped)\.",
            r"^\[ERROR\] .*No tests were executed!",
        ],
        ran: &[],
    },
    Runner {
        name: "gradle",
        hints: &["> Task :", "No tests found for given includes"],
        reports: &[r"^> Task \S*:test (?:NO-SOURCE|SKIPPED)$", "No tests found for given includes"],
        // Gradle prints no counts for a test task that passes.
        ran: &[
            r"^> Task \S*(?::test\w*|Test)(?: UP-TO-DATE| FROM-CACHE)?$",
            r"\d tests? completed",
        ],
    },
    Runner {
        name: "rspec",
        hints: &[" example"],
        reports: &[r"^(\d+) examples?, \d+ failures?(?:, (?<skipped>\d+) pending)?"],
        ran: &[],
    },
    Runner {
        name: "minitest",
        hints: &[" assertions, "],
        reports: &[r"^(\d+) runs, \d+ assertions, \d+ failures, \d+ errors, (?<skipped>\d+) skips"],
        ran: &[],
    },
    Runner {
        name: "phpunit",
        hints: &["No tests executed!", "Assertions: ", "OK ("],
        reports: &[
            r"^No tests executed!",
            r"^OK \((\d+) tests?, \d+ assertions?\)",
            r"^Tests: (\d+), Assertions: \d+(?:.*Skipped: (?<skipped>\d+))?",
        ],
        ran: &[r"^Tests: \d+, Assertions: [1-9]"],
    },
    Runner {
        name: "dotnet",
        hints: &["No test ", "Failed: ", "Test summary: ", "Total tests: "],
        reports: &[
            r"No test (?:matches the given testcase filter|is available in )",
            r"^\w+! +- Failed: +(\d+), Passed: +(\d+), Skipped: ",
            r"^Test summary: total: \d+, failed: (\d+), succeeded: (\d+)",
            r"^Total tests: (\d+)(?:\n +Skipped: (?<skipped>\d+))?",
        ],
        ran: &[],
    },
    Runner {
        name: "ctest",
        hints: &["No tests were found!!!", "% tests passed"],
        reports: &[r"^No tests were found!!!", r"Test +#\d+: .*\*\*\*(?:Skipped|Not Run \(Dis)"],
        ran: &[r"Test +#\d+: .*(?: Passed|\*\*\*(?:Failed|Timeout|Exception)).* sec$"],
    },
    Runner {
        name: "googletest",
        hints: &["[  PASSED  ]"],
        reports: &[r"^\[  PASSED  \] (\d+) tests?\."],
        ran: &[r"^\[  FAILED  \] "],
    },
];

struct Compiled {
    reports: Vec<Regex>,
    ran: Vec<Regex>,
}

static COMPILED: [OnceLock<Compiled>; RUNNERS.len()] = [const { OnceLock::new() }; RUNNERS.len()];

/// The runner's name, when a known runner reports in `log` and no test ran in the whole of it.
/// Skipped tests did not run.
pub fn ran_no_tests(log: &str) -> Option<&'static str> {
    let log = text::plain(log);
    // The missing part of a capped log may be the one with the tests.
    if log.contains(" left out …]") || go_ran_tests(&log) {
        return None;
    }
    let mut idle = None;
    for (runner, compiled) in RUNNERS.iter().zip(&COMPILED) {
        if !runner.hints.iter().any(|hint| log.contains(hint)) {
            continue;
        }
        let Compiled { reports, ran } = compiled.get_or_init(|| Compiled {
            reports: compile(runner.reports),
            ran: compile(runner.ran),
        });
        if ran.iter().any(|pattern| pattern.is_match(log.as_bytes())) {
            return None;
        }
        for pattern in reports {
            for report in pattern.captures_iter(log.as_bytes()) {
                if counts_a_run(&report) {
                    return None;
                }
                idle.get_or_insert(runner.name);
            }
        }
    }
    idle
}

fn compile(patterns: &[&str]) -> Vec<Regex> {
    let build = |pattern| RegexBuilder::new(pattern).multi_line(true).unicode(false).build();
    patterns.iter().map(|pattern| build(pattern).expect("the tests compile every one")).collect()
}

fn counts_a_run(report: &Captures) -> bool {
    let number = |digits: regex::bytes::Match| {
        digits.as_bytes().iter().fold(0.0, |sum, digit| sum * 10.0 + f64::from(digit - b'0'))
    };
    let skipped = report.name("skipped").map_or(0.0, number);
    let counted = report.iter().skip(1).flatten().map(number).sum::<f64>() - skipped;
    counted > skipped
}

/// Without `-v`, a bare `ok` is all that Go says of a package whose tests ran. With it, `ok` also
/// follows tests that were all skipped.
fn go_ran_tests(log: &str) -> bool {
    let is_bare_ok = |line: &str| line.contains("ok  \t") && !line.contains("[no tests to run]");
    !log.contains("--- SKIP: ") && log.lines().any(is_bare_ok)
}
