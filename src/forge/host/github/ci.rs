//! Gathers a commit's CI from GitHub's three sources: workflow runs, check runs and statuses.

use serde::Deserialize;

use super::rules::Rules;
use crate::forge::host::api::Api;
use crate::forge::host::checks::{self, Check, Outcome, Status, lines};
use crate::forge::host::{Ci, HostError, HostResult};
use crate::ids::Oid;

#[derive(Deserialize)]
struct Workflow {
    #[serde(default)]
    id: u64,
    name: Option<String>,
    workflow_id: Option<u64>,
    event: Option<String>,
    check_suite_id: Option<u64>,
    status: Option<String>,
    conclusion: Option<String>,
    html_url: Option<String>,
}

/// A check run, or an Actions job. A job and its check run have the same id.
#[derive(Deserialize)]
struct Run {
    id: u64,
    name: String,
    status: Option<String>,
    conclusion: Option<String>,
    html_url: Option<String>,
    output: Option<Output>,
    app: Option<App>,
    check_suite: Option<Suite>,
}

#[derive(Default, Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
    annotations_count: Option<u64>,
}

#[derive(Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Deserialize)]
struct Suite {
    id: u64,
}

#[derive(Deserialize)]
struct Annotation {
    path: String,
    start_line: Option<u64>,
    message: Option<String>,
}

pub fn fetch(api: &Api, head: &Oid, base: &str) -> HostResult<Ci> {
    // Workflows are read first: once one is seen to be complete, none of its jobs can still appear.
    let workflows: Option<Vec<Workflow>> =
        api.list_if_visible(&format!("/actions/runs?head_sha={head}"), Some("workflow_runs"))?;
    let runs: Option<Vec<Run>> =
        api.list_if_visible(&format!("/commits/{head}/check-runs"), Some("check_runs"))?;
    if workflows.is_none() && runs.is_none() {
        return Err(HostError::Refused(format!(
            "the token may read neither the checks nor the workflow runs of {}; \
             give it read access to Actions and to commit statuses",
            api.repo()
        )));
    }
    let workflows: Vec<Workflow> = workflows.into_iter().flatten().collect();
    let (replaced, current): (Vec<_>, Vec<_>) =
        workflows.iter().partition(|old| workflows.iter().any(|new| new.replaces(old)));

    let mut checks = Vec::new();
    if let Some(runs) = runs {
        let kept = runs.into_iter().filter(|run| !replaced.iter().any(|old| old.holds(run)));
        checks.extend(kept.map(Run::into_check));
    } else {
        // A fine-grained token cannot be given the Checks API.
        for workflow in &current {
            let jobs: Vec<Run> =
                api.list(&format!("/actions/runs/{}/jobs", workflow.id), Some("jobs"))?;
            checks.extend(
                jobs.into_iter().map(|job| Check { job: Some(job.id), ..job.into_check() }),
            );
        }
    }
    // The combined state is `pending` when there are no statuses, so only the list is read.
    let statuses: Vec<Status> = api.list(&format!("/commits/{head}/status"), Some("statuses"))?;
    checks.extend(statuses.into_iter().map(Check::from));

    // A workflow's name cannot stand for a required check, and a red job says more than its workflow.
    let reported: Vec<String> = checks.iter().map(|check| check.name.clone()).collect();
    if !checks.iter().any(|check| check.outcome.is_red()) {
        checks.extend(current.iter().map(|workflow| workflow.to_check()));
    }
    let fetch_missing = || {
        let mut required = Rules::fetch(api, base)?.required_checks();
        required.retain(|name| !reported.contains(name));
        Ok(required)
    };
    checks::verdict(&checks, fetch_missing, |check| fetch_log(api, check))
}

fn fetch_log(api: &Api, check: &Check) -> HostResult<String> {
    let summary = match check.job {
        None => check.summary.clone(),
        Some(job) => match checks::fetch_job_log(api, job, &check.summary)? {
            Ok(log) => return Ok(log),
            Err(summary) => summary,
        },
    };
    let Some(run) = check.annotated else { return Ok(summary) };
    // One page of them is as much as a builder can use.
    let notes: Option<Vec<Annotation>> =
        api.get_if_visible(&format!("/check-runs/{run}/annotations"))?;
    let notes = notes.into_iter().flatten().map(|note| {
        Some(format!("{}:{}: {}", note.path, note.start_line.unwrap_or(1), note.message?))
    });
    Ok(lines([Some(summary)].into_iter().chain(notes)))
}

impl Workflow {
    /// Reopening a pull request starts its workflows anew, and the old runs stay on the commit.
    fn replaces(&self, old: &Workflow) -> bool {
        self.workflow_id.is_some()
            && (self.workflow_id, &self.event) == (old.workflow_id, &old.event)
            && self.id > old.id
            // A run that skipped everything says nothing about the one before it.
            && self.conclusion.as_deref() != Some("skipped")
    }

    fn holds(&self, run: &Run) -> bool {
        run.check_suite.as_ref().is_some_and(|suite| Some(suite.id) == self.check_suite_id)
    }

    fn to_check(&self) -> Check {
        Check {
            name: self.name.clone().unwrap_or_else(|| format!("workflow run {}", self.id)),
            outcome: Outcome::of_run(self.status.as_deref(), self.conclusion.as_deref()),
            summary: lines([self.conclusion.clone(), self.html_url.clone()]),
            job: None,
            annotated: None,
        }
    }
}

impl Run {
    fn into_check(self) -> Check {
        let output = self.output.unwrap_or_default();
        let is_job = self.app.is_some_and(|app| app.slug.as_deref() == Some("github-actions"));
        Check {
            name: self.name,
            outcome: Outcome::of_run(self.status.as_deref(), self.conclusion.as_deref()),
            summary: lines([
                self.conclusion,
                output.title,
                output.summary,
                output.text,
                self.html_url,
            ]),
            job: is_job.then_some(self.id),
            annotated: (output.annotations_count > Some(0)).then_some(self.id),
        }
    }
}
