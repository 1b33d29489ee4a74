//! Maven and Gradle. Their logs give counts, and say when no test was reached. The tests
//! themselves are in the reports that [`junit`](super::junit) reads.

use super::fault::JVM;
use super::log::{OutputSpan, count, has, number, starts};
use super::{FailureKind, Runner, TestTally};

pub const MAVEN: Runner = Runner {
    name: "maven",
    hints: &["Tests run: ", "No tests ", "Tests are skipped.", "COMPILATION ERROR"],
    read: read_maven,
};

pub const GRADLE: Runner = Runner {
    name: "gradle",
    hints: &["> Task :", " completed, ", "No tests found for given", "Execution failed for task"],
    read: read_gradle,
};

fn read_maven(log: &OutputSpan, tally: &mut TestTally) {
    for &line in &log.lines {
        // Each class has such a line too, with its time.
        if line.contains("Tests run: ") && line.contains("Errors: ") && !line.contains("Time") {
            let field = |label| {
                let value = line.split_once(label).and_then(|(_, rest)| rest.split(',').next());
                value.and_then(number).unwrap_or(0)
            };
            let ran = field("Tests run: ").saturating_sub(field("Skipped: "));
            tally.count(ran, field("Failures: ") + field("Errors: "));
        } else if line.starts_with("[ERROR] COMPILATION ERROR") {
            did_not_compile(log, tally);
        } else if line.starts_with("[ERROR] ")
            && has(line, &["No tests were ex", "No tests matching"])
        {
            tally.broke(FailureKind::Missing);
        } else if has(line, &["] No tests to run.", "] Tests are skipped."]) {
            tally.count(0, 0);
        }
    }
}

fn read_gradle(log: &OutputSpan, tally: &mut TestTally) {
    for &line in &log.lines {
        if let Some(task) = line.strip_prefix("> Task ") {
            let (path, state) = task.split_once(' ').unwrap_or((task, ""));
            let name = path.rsplit(':').next().unwrap_or(path);
            if name == "test" || name.ends_with("Test") && !starts(name, &["compile", "process"]) {
                // A task that passes prints no counts.
                tally.count(usize::from(matches!(state, "" | "UP-TO-DATE" | "FROM-CACHE")), 0);
            }
        } else if has(line, &[" tests completed, ", " test completed, "]) {
            let ran = count(line, &["test", "tests"]).saturating_sub(count(line, &["skipped"]));
            tally.count(ran, count(line, &["failed"]));
        } else if line.contains("No tests found for given includes") {
            tally.broke(FailureKind::Missing);
        } else if line.starts_with("Execution failed for task ") && line.contains(":compile") {
            did_not_compile(log, tally);
        }
    }
}

fn did_not_compile(log: &OutputSpan, tally: &mut TestTally) {
    tally.broke(JVM.find(log.lines.iter().copied()).unwrap_or(FailureKind::Build));
    tally.count(0, 1);
}
