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

const RUNNERS: [Runner; 16] = [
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
        hints: &["Tests run: ", "No tests to run.", "No tests were executed"],
        reports: &[
            r"Tests run: (\d+), Failures: \d+, Errors: \d+, Skipped: (?<skipped>\d+)",
            r"^\[(?:INFO|WARNING)\] No tests to run\.",
            r"^\[ERROR\] .*No tests were executed!",
        ],
        ran: &[],
    },
    Runner {
        name: "gradle",
        hints: &["> Task :", "No tests found for given includes"],
        reports: &[r"^> Task \S*:test (?:NO-SOURCE|SKIPPED)$", "No tests found for given includes"],
        // Gradle prints no counts for a test task that passes.
        ran: &[r"^> Task \S*(?::test|Test)(?: UP-TO-DATE| FROM-CACHE)?$", r"\d tests? completed"],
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
    if log.contains(" left out …]") {
        return None;
    }
    let mut idle = match go_ran_tests(&log) {
        Some(true) => return None,
        Some(false) => Some("go"),
        None => None,
    };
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

/// Whether a test ran, or `None` when this is not Go's output. Go prints no counts: a package's
/// `ok` means that tests ran, unless the lines above it say otherwise.
fn go_ran_tests(log: &str) -> Option<bool> {
    let mut seen = false;
    let (mut warned, mut passed, mut skipped) = (false, false, false);
    for line in log.lines() {
        // With `-json`, the packages' lines are mixed together, so each must speak for itself.
        if let Some((_, output)) = line.split_once(r#""Output":""#) {
            if output.starts_with(r"ok  \t") && !output.contains("[no tests to run]") {
                return Some(true);
            }
            seen |= output.contains(" [no tests to run]") || output.contains("t[no test files]");
            continue;
        }
        let starts = |prefix| line.starts_with(prefix);
        warned |= starts("testing: warning: no tests to run");
        passed |= starts("--- PASS: ");
        skipped |= starts("--- SKIP: ");
        let is_idle = warned || skipped && !passed || line.contains("[no tests to run]");
        if starts("--- FAIL: ") || line.contains(" ns/op") || starts("ok  \t") && !is_idle {
            return Some(true);
        }
        if starts("ok  \t") || line.ends_with("\t[no test files]") {
            (seen, warned, passed, skipped) = (true, false, false, false);
        }
    }
    seen.then_some(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A runner, the end of a log in which it ran nothing, and of one in which it ran a test.
    #[rustfmt::skip]
    const LOGS: [(&str, &str, &str); 22] = [
        ("cargo", "test result: ok. 0 passed; 0 failed; 1 ignored; 0 measured; 1 filtered out",
            "test result: ok. 1 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out"),
        ("nextest", "     Summary [   0.001s] 0 tests run: 0 passed, 2 skipped",
            "     Summary [   0.014s] 1 test run: 1 passed, 1 skipped"),
        ("pytest", "===== no tests ran in 0.01s =====", "===== 1 passed, 1 skipped in 0.02s ====="),
        ("pytest", "\x1b[33m1 skipped\x1b[0m, 1 deselected in 0.01s", "1 failed in 0.01s"),
        ("unittest", "Ran 0 tests in 0.000s\n\nOK", "Ran 10 tests in 0.000s\n\nOK"),
        ("unittest", "Ran 1 test in 0.0s\n\nOK (skipped=1)", "Ran 2 tests in 0.0s\n\nOK (skipped=1)"),
        ("go", "ok  \tg\t0.004s [no tests to run]\n?   \tg/sub\t[no test files]", "ok  \tg\t(cached)"),
        ("go", "testing: warning: no tests to run\nPASS\nok  \tg\t0.004s", "PASS\nok  \tg\t0.004s"),
        ("go", "--- SKIP: TestA (0.00s)\nPASS\nok  \tg\t0.003s",
            "--- SKIP: TestA (0.00s)\n--- PASS: TestB (0.00s)\nPASS\nok  \tg\t0.003s"),
        ("go", r#"{"Output":"ok  \tg\t0.1s [no tests to run]\n"}"#, r#"{"Output":"ok  \tg\t0.1s\n"}"#),
        ("jest", "Tests:       2 skipped, 2 total", "Tests:       1 skipped, 1 passed, 2 total"),
        ("vitest", "      Tests  2 skipped (2)", "      Tests  1 passed | 1 skipped (2)"),
        ("mocha", "  0 passing (3ms)\n  1 pending", "  0 passing (3ms)\n  1 failing"),
        ("node:test", "ℹ pass 0\r\nℹ fail 0", "# pass 1\n# fail 0"),
        ("maven", "[WARNING] Tests run: 1, Failures: 0, Errors: 0, Skipped: 1",
            "[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 1"),
        ("gradle", "> Task :lib:test NO-SOURCE\n> Task :lib:testClasses", "> Task :app:test"),
        ("rspec", "1 example, 0 failures, 1 pending", "2 examples, 0 failures, 1 pending"),
        ("minitest", "1 runs, 0 assertions, 0 failures, 0 errors, 1 skips",
            "2 runs, 0 assertions, 0 failures, 0 errors, 1 skips"),
        ("phpunit", "Tests: 1, Assertions: 0, Skipped: 1.", "OK (1 test, 1 assertion)"),
        ("dotnet", "No test matches the given testcase filter `x` in a.dll",
            "Passed!  - Failed:     0, Passed:     3, Skipped:     0, Total:     3"),
        ("ctest", "No tests were found!!!",
            "1/1 Test #1: a ......   Passed    0.00 sec\n\n100% tests passed out of 1"),
        ("googletest", "[  PASSED  ] 0 tests.", "[  PASSED  ] 1 test."),
    ];

    #[test]
    fn a_runner_is_named_only_when_no_test_ran_in_the_whole_log() {
        for (runner, idle, busy) in LOGS {
            assert_eq!(ran_no_tests(&format!("{idle}\n{idle}\n")), Some(runner), "{idle}");
            assert_eq!(ran_no_tests(&format!("{idle}\n{busy}\n{idle}\n")), None, "{busy}");
            assert_eq!(ran_no_tests(&format!("{}\n{busy}\n", LOGS[0].1)), None, "{busy}");
        }
    }

    #[test]
    fn a_log_that_is_capped_or_from_no_known_runner_says_nothing() {
        let capped = text::head_and_tail(&format!("{}\n", LOGS[0].1).repeat(100), 1000);
        for log in ["", "0 tests, all skipped, none failed\n", &capped] {
            assert_eq!(ran_no_tests(log), None, "{log}");
        }
    }
}
