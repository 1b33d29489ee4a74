//! Runners whose output is regular enough to be read by patterns alone.

use regex::bytes::{Captures, Regex, RegexBuilder};

use super::fault::{self, FailureWords};
use super::log::{Account, OutputSpan, number};
use super::{Runner, TestOutcome, TestTally};

struct Table {
    /// Their groups are counts: `total`, `passed`, `failed`, `errors`, `skipped`, and `outside`
    /// for failures outside any test. A group that holds no number counts one. `some` shows only
    /// that a test ran.
    summaries: &'static [&'static str],
    /// Matches one failure from its first line to its last, with the groups `name` and `account`.
    /// Without it no failure is known to be `Wrong`.
    failure: Option<(&'static str, FailureWords)>,
}

pub const RUNNERS: [Runner; 6] = [
    Runner { name: "rspec", hints: &[" example, ", " examples, "], read: |l, t| RSPEC.read(l, t) },
    Runner { name: "minitest", hints: &[" assertions, "], read: |l, t| MINITEST.read(l, t) },
    Runner {
        name: "phpunit",
        hints: &["No tests executed!", "Assertions: ", " assertion)", " assertions)"],
        read: |l, t| PHPUNIT.read(l, t),
    },
    Runner { name: "googletest", hints: &["[  PASSED  ]"], read: |l, t| GOOGLETEST.read(l, t) },
    Runner {
        name: "ctest",
        hints: &["No tests were found!!!", "% tests passed"],
        read: |l, t| CTEST.read(l, t),
    },
    Runner {
        name: "dotnet",
        hints: &["No test matches", "No test is ", "- Failed: ", "Test summary: ", "Total tests: "],
        read: |l, t| DOTNET.read(l, t),
    },
];

/// Those whose tables have no `failure`.
pub const ONLY_COUNTED: [&str; 2] = ["ctest", "dotnet"];

const RSPEC: Table = Table {
    summaries: &[concat!(
        r"^(?<total>\d+) examples?, (?<failed>\d+) failures?(?:, (?<skipped>\d+) pending)?",
        r"(?:, (?<outside>\d+) errors? occurred)?"
    )],
    failure: Some((
        r"^  \d+\) (?<name>.+)\n(?<account> +Failure/Error:(?:.*\n)*?) +# \S+:\d+",
        fault::RUBY,
    )),
};

const MINITEST: Table = Table {
    summaries: &[concat!(
        r"^(?<total>\d+) runs, \d+ assertions, (?<failed>\d+) failures, (?<errors>\d+) errors, ",
        r"(?<skipped>\d+) skips"
    )],
    failure: Some((
        r"^(?: +\d+\) )?(?:Error|Failure):\n(?<name>\S+#.+?)(?: \[.*\])?:\n(?<account>(?:.+\n)+)\n",
        fault::RUBY,
    )),
};

const PHPUNIT: Table = Table {
    summaries: &[
        r"^No tests executed!",
        r"^OK \((?<total>\d+) tests?, \d+ assertions?\)",
        concat!(
            r"^Tests: (?<total>\d+), Assertions: \d+(?:, Errors: (?<errors>\d+))?",
            r"(?:, Failures: (?<failed>\d+))?(?:.*Skipped: (?<skipped>\d+))?"
        ),
        // A skipped class is counted as skipped without being counted as a test.
        r"^Tests: \d+, Assertions: (?<some>[1-9])",
    ],
    // Skipped and risky tests are listed in the same form.
    failure: Some((
        concat!(
            r"^\d+\) (?<name>\S+::.+)\n",
            r"(?<account>(?:.+\n)?(?:Failed asserting |\S*(?:Error|Exception): )(?:.+\n)+)\n"
        ),
        fault::PHP,
    )),
};

const GOOGLETEST: Table = Table {
    summaries: &[
        r"^\[  PASSED  \] (?<passed>\d+) tests?\.",
        r"^\[  FAILED  \] (?<failed>\d+) tests?, listed below",
    ],
    failure: Some((
        r"^\[ RUN      \] .*\n(?<account>(?:(?:[^\[\n].*)?\n)*)\[  FAILED  \] (?<name>[^\s,]+)[, ]",
        fault::C,
    )),
};

const CTEST: Table = Table {
    summaries: &[
        r"^No tests were found!!!",
        r"Test +#\d+: .*\*\*\*(?:Skipped|Not Run \(Dis)",
        r"Test +#\d+: .*(?:(?<passed> Passed)|(?<failed>\*\*\*(?:Failed|Timeout|Exception))).* sec$",
    ],
    failure: None,
};

const DOTNET: Table = Table {
    summaries: &[
        r"No test (?:matches the given testcase filter|is available in )",
        r"^\w+! +- Failed: +(?<failed>\d+), Passed: +(?<passed>\d+), Skipped: ",
        r"^Test summary: total: \d+, failed: (?<failed>\d+), succeeded: (?<passed>\d+)",
        concat!(
            r"^Total tests: (?<total>\d+)(?:\n +Passed: \d+)?(?:\n +Failed: (?<failed>\d+))?",
            r"(?:\n +Skipped: (?<skipped>\d+))?"
        ),
    ],
    failure: None,
};

impl Table {
    fn read(&self, log: &OutputSpan, tally: &mut TestTally) {
        let text = log.text.as_bytes();
        let (mut ran, mut failures) = (0, 0);
        for pattern in self.summaries {
            for summary in compile(pattern).captures_iter(text) {
                let count = |name| group(&summary, name).map_or(0, |n| number(n).unwrap_or(1));
                let failed = count("failed") + count("errors");
                let these = (count("passed") + failed)
                    .max(count("total").saturating_sub(count("skipped")))
                    .max(usize::from(ran == 0 && count("some") > 0));
                (ran, failures) = (ran + these, failures + failed);
                tally.count(these, failed + count("outside"));
            }
        }
        let Some((pattern, language)) = self.failure.as_ref().filter(|_| failures > 0) else {
            return;
        };
        for failure in compile(pattern).captures_iter(text) {
            let [name, account] =
                ["name", "account"].map(|name| group(&failure, name).unwrap_or(""));
            let lines: Vec<_> = account.lines().collect();
            let fault = language.judge(&Account { lines: &lines, is_whole: true });
            tally.test(name, None, TestOutcome::Failed(fault));
        }
    }
}

/// Without Unicode's classes, a pattern compiles many times faster.
fn compile(pattern: &str) -> Regex {
    let built = RegexBuilder::new(pattern).multi_line(true).unicode(false).build();
    built.expect("the tests compile every pattern")
}

fn group<'a>(found: &Captures<'a>, name: &str) -> Option<&'a str> {
    str::from_utf8(found.name(name)?.as_bytes()).ok()
}
