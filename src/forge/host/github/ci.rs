//! Gathers a commit's CI from GitHub's three sources: workflow runs, check runs and statuses.

use serde::Deserialize;

use crate::forge::host::api::Api;
use crate::forge::host::checks::{
    self, CheckSource, CiCheck, CiOutcome, CommitStatus, Workflow, lines,
};
use crate::forge::host::{HostError, HostResult};
use crate::ids::Oid;
use crate::lang::msg;

#[derive(Deserialize)]
struct WorkflowRun {
    #[serde(default)]
    id: u64,
    name: Option<String>,
    path: Option<String>,
    workflow_id: Option<u64>,
    event: Option<String>,
    check_suite_id: Option<u64>,
    status: Option<String>,
    conclusion: Option<String>,
    html_url: Option<String>,
}

/// A check run, or an Actions job. A job and its check run have the same id.
#[derive(Deserialize)]
struct CheckRun {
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

pub fn fetch(api: &Api, commit: &Oid) -> HostResult<Vec<CiCheck>> {
    // Workflows are read first: once one is seen to be complete, none of its jobs can still appear.
    let runs: Option<Vec<WorkflowRun>> =
        api.list_if_visible(&format!("/actions/runs?head_sha={commit}"), Some("workflow_runs"))?;
    let mut check_runs: Option<Vec<CheckRun>> =
        api.list_if_visible(&format!("/commits/{commit}/check-runs"), Some("check_runs"))?;
    let unreadable = |what: &str| {
        HostError::Refused(msg!(
            "the token may not read the {what} of {}; give it read access to Actions and to commit statuses",
            api.repo()
        ))
    };
    if runs.is_none() && check_runs.is_none() {
        return Err(unreadable("workflow runs"));
    }

    let (runs, mut checks) = (runs.unwrap_or_default(), Vec::new());
    for run in &runs {
        let jobs = check_runs.as_mut().map(|all| all.extract_if(.., |it| run.holds(it)).collect());
        if runs.iter().any(|other| other.replaces(run)) {
            continue;
        }
        // A fine-grained token cannot be given the Checks API.
        let list = || api.list(&format!("/actions/runs/{}/jobs", run.id), Some("jobs"));
        checks.extend(run.with_jobs(jobs.map_or_else(list, Ok)?));
    }
    checks.extend(check_runs.into_iter().flatten().map(|it| it.into_check(None)));
    // The combined state is `pending` when there are no statuses, so only the list is read.
    let statuses: Option<Vec<CommitStatus>> =
        api.list_if_visible(&format!("/commits/{commit}/status"), Some("statuses"))?;
    checks.extend(
        statuses.ok_or_else(|| unreadable("commit statuses"))?.into_iter().map(CiCheck::from),
    );
    Ok(checks)
}

pub fn fetch_log(api: &Api, check: &CiCheck) -> HostResult<String> {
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

impl WorkflowRun {
    /// Reopening a pull request starts its workflows anew, and the old runs stay on the commit. And
    /// where a push and a pull request each start a workflow, one run may cancel its twin.
    fn replaces(&self, old: &Self) -> bool {
        let is_rerun = self.event == old.event && self.id > old.id;
        let is_twin =
            old.outcome() == CiOutcome::Cancelled && self.outcome() != CiOutcome::Cancelled;
        self.workflow_id.is_some()
            && self.workflow_id == old.workflow_id
            && (is_rerun || is_twin && self.event != old.event)
            // A run that skipped everything says nothing about the other.
            && self.conclusion.as_deref() != Some("skipped")
    }

    fn holds(&self, run: &CheckRun) -> bool {
        run.check_suite.as_ref().is_some_and(|suite| Some(suite.id) == self.check_suite_id)
    }

    fn outcome(&self) -> CiOutcome {
        CiOutcome::of_run(self.status.as_deref(), self.conclusion.as_deref())
    }

    /// Its jobs, and then the run itself unless one of them already says how it stands.
    fn with_jobs(&self, jobs: Vec<CheckRun>) -> Vec<CiCheck> {
        let (outcome, path) = (self.outcome(), self.path.as_deref().unwrap_or_default());
        let workflow = Workflow {
            name: self.name.clone().unwrap_or_else(|| format!("workflow run {}", self.id)),
            path: path.split_once('@').map_or(path, |(path, _)| path).to_owned(),
        };
        let mut checks: Vec<CiCheck> =
            jobs.into_iter().map(|job| job.into_check(Some(&workflow))).collect();
        let is_explained = checks.iter().any(|job| match outcome {
            CiOutcome::Failed | CiOutcome::Cancelled => job.outcome.is_red(),
            CiOutcome::Running | CiOutcome::NeedsPerson => job.outcome == outcome,
            CiOutcome::Passed => false,
        });
        // Only the end of its run shows whether a job was allowed to fail (`continue-on-error`).
        if !outcome.is_red() {
            let red = checks.iter_mut().filter(|job| job.outcome.is_red());
            let stands = if outcome.has_ended() { CiOutcome::Passed } else { CiOutcome::Running };
            red.for_each(|job| job.outcome = stands);
        }
        checks.extend((!is_explained).then(|| CiCheck {
            summary: lines([self.conclusion.clone(), self.html_url.clone()]),
            ..CiCheck::new(&workflow.name, outcome, CheckSource::Run(workflow.clone()))
        }));
        checks
    }
}

impl CheckRun {
    fn into_check(self, workflow: Option<&Workflow>) -> CiCheck {
        let Output { title, summary, text, annotations_count } = self.output.unwrap_or_default();
        let outcome = CiOutcome::of_run(self.status.as_deref(), self.conclusion.as_deref());
        let is_job = workflow.is_some()
            || self.app.is_some_and(|app| app.slug.as_deref() == Some("github-actions"));
        let source = if is_job { CheckSource::Job(workflow.cloned()) } else { CheckSource::Other };
        CiCheck {
            summary: lines([self.conclusion, title, summary, text, self.html_url]),
            job: is_job.then_some(self.id),
            annotated: (annotations_count > Some(0)).then_some(self.id),
            ..CiCheck::new(&self.name, outcome, source)
        }
    }
}
