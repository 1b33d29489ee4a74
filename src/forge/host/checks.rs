//! Reaches one verdict from everything that reported on a commit.
//!
//! A result that Roll does not know is never a pass, and neither is silence.

use serde::Deserialize;

use super::api::Api;
use super::{Ci, FailedJob, HostError, HostResult, words};
use crate::text;

/// More failures than this are named without their logs, so that a prompt stays small.
const MOST_LOGS: usize = 4;

/// A check run, a commit status, a job or a workflow run.
#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub outcome: Outcome,
    /// What it said about itself, in place of a log.
    pub summary: String,
    /// The Actions job that has its log.
    pub job: Option<u64>,
    /// The check run that has its annotations.
    pub annotated: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Failed,
    /// Often only the echo of another job's failure, so it sorts after those.
    Cancelled,
    NeedsPerson,
    Running,
    Passed,
}

impl Outcome {
    /// Of a check run, a job or a workflow run.
    pub fn of_run(status: Option<&str>, conclusion: Option<&str>) -> Self {
        match (status, conclusion) {
            (Some("action_required"), _) | (_, Some("action_required")) => Self::NeedsPerson,
            (Some("completed"), Some("success" | "neutral" | "skipped")) => Self::Passed,
            (Some("completed"), Some("cancelled" | "stale")) => Self::Cancelled,
            (Some("completed"), Some(_)) => Self::Failed,
            _ => Self::Running,
        }
    }

    pub fn is_red(self) -> bool {
        matches!(self, Self::Failed | Self::Cancelled)
    }
}

/// A commit status, as both hosts give it.
#[derive(Deserialize)]
pub struct Status {
    #[serde(default)]
    pub id: u64,
    pub context: String,
    state: Option<String>,
    /// Gitea's name for `state`.
    status: Option<String>,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<Status> for Check {
    fn from(status: Status) -> Self {
        let outcome = match status.state.or(status.status).as_deref() {
            Some("success" | "skipped") => Outcome::Passed,
            Some("pending") | None => Outcome::Running,
            Some(_) => Outcome::Failed,
        };
        let summary = lines([status.description, status.target_url]);
        Self { name: status.context, outcome, summary, job: None, annotated: None }
    }
}

/// The parts that are there, one to a line.
pub fn lines(parts: impl IntoIterator<Item = Option<String>>) -> String {
    let parts = parts.into_iter().flatten().filter(|part| !part.trim().is_empty());
    parts.collect::<Vec<_>>().join("\n")
}

/// `fetch_missing` names the required checks that have not reported, and `fetch_log` explains a
/// failure. Each costs requests, so each is called only when the verdict needs it.
pub fn verdict(
    checks: &[Check],
    fetch_missing: impl FnOnce() -> HostResult<Vec<String>>,
    fetch_log: impl Fn(&Check) -> HostResult<String>,
) -> HostResult<Ci> {
    let mut red: Vec<&Check> = checks.iter().filter(|check| check.outcome.is_red()).collect();
    if !red.is_empty() {
        red.sort_by_key(|check| check.outcome);
        let jobs = red.iter().enumerate().map(|(index, check)| {
            let log = match index {
                ..MOST_LOGS => words::log_excerpt(&fetch_log(check)?),
                _ => text::clip(&text::one_line(&check.summary), 200),
            };
            Ok(FailedJob { name: text::one_line(&check.name), log })
        });
        return jobs.collect::<HostResult<_>>().map(Ci::Failed);
    }
    let named = |outcome| -> Vec<String> {
        let alike = checks.iter().filter(|check| check.outcome == outcome);
        alike.map(|check| text::one_line(&check.name)).collect()
    };
    let held = named(Outcome::NeedsPerson);
    if !held.is_empty() {
        return Ok(Ci::NeedsPerson(format!("a person has to approve {}", held.join(", "))));
    }
    let mut awaited = named(Outcome::Running);
    if awaited.is_empty() {
        awaited = fetch_missing()?.iter().map(|name| text::one_line(name)).collect();
    }
    Ok(match (awaited.is_empty(), checks.is_empty()) {
        (false, _) => Ci::Running(awaited),
        (true, true) => Ci::Absent,
        (true, false) => Ci::Passed,
    })
}

/// An Actions job's log. Logs expire and are kept on another host, which a firewall may block, and
/// neither should hide that the job failed: the inner error is the summary and why there is no more.
pub fn fetch_job_log(api: &Api, job: u64, summary: &str) -> HostResult<Result<String, String>> {
    match api.get_log(&format!("/actions/jobs/{job}/logs")) {
        Ok(log) if log.trim().is_empty() => Ok(Err(summary.to_owned())),
        Ok(log) => Ok(Ok(log)),
        Err(limited @ HostError::Limited { .. }) => Err(limited),
        Err(error) => Ok(Err(format!("{summary}\n(Its log could not be read: {error})"))),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const STATUSES: &[&str] = &["completed", "completed", "completed", "queued", "brand_new"];
    const CONCLUSIONS: &[&str] =
        &["success", "neutral", "skipped", "failure", "cancelled", "action_required", "brand_new"];

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn ci_passes_only_when_something_reported_all_of_it_passed_and_nothing_is_missing(
            runs in prop::collection::vec(
                (prop::sample::select(STATUSES), prop::sample::select(CONCLUSIONS)), 0..4
            ),
            missing in prop::collection::vec("[a-z]{3}", 0..2),
        ) {
            let checks: Vec<Check> = runs.iter().map(|&(status, conclusion)| Check {
                name: "job".to_owned(),
                outcome: Outcome::of_run(Some(status), Some(conclusion)),
                summary: String::new(),
                job: None,
                annotated: None,
            }).collect();
            let ci = verdict(&checks, || Ok(missing.clone()), |_| Ok(String::new())).unwrap();
            let all_passed = runs.iter().all(|run| run.0 == "completed" && CONCLUSIONS[..3].contains(&run.1));
            prop_assert_eq!(ci == Ci::Passed, all_passed && !runs.is_empty() && missing.is_empty());
        }
    }
}
