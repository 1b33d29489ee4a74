//! `go test`, plain, with `-v` and with `-json`. A package's own line comes after its tests.

use std::collections::{BTreeMap, HashMap};

use serde::Deserialize;

use super::fault::GO;
use super::log::{Account, OutputSpan, has, indent, starts};
use super::{FailureKind, Runner, TestOutcome, TestTally};

pub const RUNNER: Runner = Runner {
    name: "go",
    hints: &["ok  \t", "FAIL\t", "\t[no test files]", "--- FAIL: ", "\"Action\":\""],
    read,
};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    #[serde(default)]
    package: String,
    output: String,
}

fn read(log: &OutputSpan, tally: &mut TestTally) {
    // `-json` mixes the packages, and each one's output is what `-v` would print.
    let mut outputs = BTreeMap::<_, String>::new();
    let events = log.lines.iter().filter(|line| line.starts_with('{'));
    for event in events.flat_map(|line| serde_json::from_str::<Event>(line)) {
        *outputs.entry(event.package).or_default() += &event.output;
    }
    read_text(log, tally);
    read_text(&OutputSpan::new(&outputs.into_values().collect::<String>(), log.dir), tally);
}

fn read_text(log: &OutputSpan, tally: &mut TestTally) {
    let mut start = 0;
    for (at, line) in log.lines.iter().enumerate() {
        let Some((word @ ("ok  " | "FAIL" | "?   "), rest)) = line.split_once('\t') else {
            continue;
        };
        let package = rest.split(['\t', ' ']).next().unwrap_or(rest);
        let lines = &log.lines[std::mem::replace(&mut start, at + 1)..=at];
        if has(rest, &["[build failed]", "[setup failed]"]) {
            let errors = log.lines[..at].iter().copied().filter(|line| indent(line) == 0);
            tally.unloaded(package, None, GO.find(errors).unwrap_or(FailureKind::Build));
            continue;
        }
        // What looks like a failure in a package that passed is some test's own output.
        let own: Vec<_> = lines
            .iter()
            .copied()
            .filter(|line| word == "FAIL" || !line.contains("--- FAIL: "))
            .collect();
        let outcomes = read_package(log, package, &own, tally);
        let has_failure = outcomes.iter().any(|outcome| matches!(outcome, TestOutcome::Failed(_)));
        let ran = outcomes.iter().filter(|&&outcome| outcome != TestOutcome::Skipped).count();
        let is_idle =
            lines.iter().any(|line| has(line, &["[no tests to run]", "warning: no tests"]));
        let has_benchmark = lines.iter().any(|line| line.contains(" ns/op"));
        // Without `-v`, a package's `ok` is all that shows that tests ran.
        let ran_unnamed = word == "ok  " && outcomes.is_empty() && (!is_idle || has_benchmark);
        tally.count(ran + usize::from(ran_unnamed), 0);
        if word == "FAIL" && !has_failure {
            tally.stand_in(
                package,
                None,
                GO.find(lines.iter().copied()).unwrap_or(FailureKind::Unknown),
            );
        }
    }
    let unfinished = log.lines[start..].iter().filter_map(|line| result(line));
    let failed = unfinished.filter(|&(word, _)| word == "FAIL").count();
    if failed > 0 {
        tally.count(failed, failed);
        tally.cut();
    }
}

/// The word and the test in `--- FAIL: TestPrice (0.00s)`.
fn result(line: &str) -> Option<(&str, &str)> {
    let (word, rest) = line.trim_start().strip_prefix("--- ")?.split_once(": ")?;
    Some((word, rest.split_once(" (")?.0))
}

fn read_package(
    log: &OutputSpan,
    package: &str,
    lines: &[&str],
    tally: &mut TestTally,
) -> Vec<TestOutcome> {
    // A test's messages follow a line that names it: its result, or with `-v` an earlier one.
    let mut said = HashMap::<_, Vec<_>>::new();
    let mut speaker = None;
    let mut results = Vec::new();
    let mut started = Vec::new();
    for &line in lines {
        if let Some((word, name)) = result(line) {
            speaker = Some(name);
            results.push((word, name));
        } else if starts(line, &["=== RUN ", "=== CONT ", "=== NAME ", "=== PAUSE "]) {
            speaker = line.split_whitespace().nth(2);
            started.extend(speaker.filter(|_| line.starts_with("=== RUN ")));
        } else if let Some(name) = speaker.filter(|_| !starts(line, &["FAIL", "exit status "])) {
            said.entry(name).or_default().push(line);
        }
    }
    let is_verbose = lines.iter().any(|line| starts(line, &["=== ", "--- PASS"]));
    started.sort_unstable();
    let mut outcomes = Vec::new();
    for (word, name) in results {
        let lines = said.get(name).map_or(&[][..], Vec::as_slice);
        let is_whole = !is_verbose || started.binary_search(&name).is_ok();
        let outcome = match word {
            "PASS" => TestOutcome::Passed,
            "SKIP" => TestOutcome::Skipped,
            "FAIL" => TestOutcome::Failed(GO.judge(&Account { lines, is_whole })),
            _ => continue,
        };
        let file = file_of(log, package, lines);
        tally.test(&format!("{package}.{name}"), file.clone(), outcome);
        // A test fails for the reasons of its subtests.
        if word == "FAIL" {
            for (end, _) in name.match_indices('/') {
                tally.test(&format!("{package}.{}", &name[..end]), file.clone(), outcome);
            }
        }
        outcomes.push(outcome);
    }
    outcomes
}

/// A message names its file without a folder, and the folder is some tail of the package's path.
fn file_of(log: &OutputSpan, package: &str, lines: &[&str]) -> Option<String> {
    let mut places = lines.iter().filter_map(|line| line.trim_start().split_once(':'));
    let (name, _) = places.find(|(name, _)| name.ends_with("_test.go"))?;
    let path = format!("/{package}/{name}");
    path.match_indices('/').find_map(|(slash, _)| log.file(&path[slash + 1..]))
}
