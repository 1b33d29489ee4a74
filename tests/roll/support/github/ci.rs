//! CI as a scenario scripts it, shown through workflow runs, jobs, check runs and statuses.

use serde_json::{Value, json};

use super::server::Reply;
use super::{Repo, State, shapes};

/// Each commit has this many ids: first its jobs', and from `FIRST_RUN` on its workflow runs'.
const IDS_PER_COMMIT: usize = 1000;
const FIRST_RUN: usize = 900;

const OUT_OF_MINUTES: &str = "The job was not started because recent account payments have failed \
    or your spending limit needs to be increased.";

/// A commit whose CI was asked for.
pub(super) struct Polled {
    sha: String,
    polls: usize,
    is_on_base: bool,
}

/// The commit whose CI is being looked at.
pub struct Commit<'a> {
    pub sha: &'a str,
    /// How many times its CI has been looked at, counting this one.
    pub polls: usize,
    repo: &'a Repo,
}

impl Commit<'_> {
    pub fn file(&self, path: &str) -> Option<String> {
        self.repo.show(self.sha, path)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    /// An Actions job: a check run with a log.
    Actions,
    /// An Actions job behind `needs:`, which shows only as its workflow's being unfinished.
    NotStarted,
    /// Another app's check run, with a summary.
    App,
    Status,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub name: String,
    pub source: Source,
    /// `None` while it runs.
    pub conclusion: Option<&'static str>,
    pub log: String,
    /// It needs an environment's reviewer.
    pub is_waiting: bool,
    /// It has `continue-on-error`.
    pub may_fail: bool,
    /// The workflow's name, and the event that started it.
    pub run: (&'static str, &'static str),
}

impl Job {
    pub fn running(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            source: Source::Actions,
            conclusion: None,
            log: String::new(),
            is_waiting: false,
            may_fail: false,
            run: ("CI", "pull_request"),
        }
    }

    pub fn waiting(name: &str) -> Self {
        Self { is_waiting: true, ..Self::running(name) }
    }

    pub fn ended(name: &str, conclusion: &'static str) -> Self {
        Self { conclusion: Some(conclusion), ..Self::running(name) }
    }

    pub fn passed(name: &str) -> Self {
        Self::ended(name, "success")
    }

    pub fn failed(name: &str, log: &str) -> Self {
        Self { log: log.to_owned(), ..Self::ended(name, "failure") }
    }

    pub fn from(self, source: Source) -> Self {
        Self { source, ..self }
    }

    pub fn allowed_to_fail(self) -> Self {
        Self { may_fail: true, ..self }
    }

    /// The workflow's file is its name in lower case, as in `ci.yml`.
    pub fn of(self, workflow: &'static str, event: &'static str) -> Self {
        Self { run: (workflow, event), ..self }
    }

    fn is_of_actions(&self) -> bool {
        matches!(self.source, Source::Actions | Source::NotStarted)
    }
}

impl State {
    /// What CI shows for `sha` now.
    pub fn jobs(&self, sha: &str) -> Vec<Job> {
        let polled = self.polled.iter().find(|it| it.sha == sha);
        let commit = Commit { sha, polls: polled.map_or(0, |it| it.polls), repo: &self.repo };
        if polled.is_some_and(|it| it.is_on_base) {
            return (self.base_ci)(&commit);
        }
        let mut jobs = (self.ci)(&commit);
        if self.settings.is_out_of_minutes {
            let of_actions = jobs.iter_mut().filter(|job| job.is_of_actions());
            of_actions.for_each(|job| job.conclusion = Some("failure"));
        }
        jobs
    }

    /// Whether `sha` was on the base branch when its CI was first asked for.
    pub(super) fn is_on_base(&mut self, sha: &str) -> bool {
        let index = self.first_id(sha) / IDS_PER_COMMIT - 1;
        self.polled[index].is_on_base
    }

    /// A look at CI starts with its workflow runs, so that is what moves a scenario on.
    pub(super) fn workflow_runs(&mut self, sha: &str, is_first_page: bool) -> Reply {
        let first = self.first_id(sha);
        self.polled[first / IDS_PER_COMMIT - 1].polls += usize::from(is_first_page);
        let all = self.jobs(sha);
        let show = |(run, id): ((&'static str, &'static str), usize)| {
            let jobs = || all.iter().filter(|job| job.is_of_actions() && job.run == run);
            let ended: Option<Vec<_>> = jobs().map(|job| job.conclusion.zip(Some(job))).collect();
            let conclusion = ended.map(|ended| {
                let mut bad = ended.iter().filter(|(end, job)| *end != "success" && !job.may_fail);
                bad.next().map_or("success", |(end, _)| *end)
            });
            let is_waiting = jobs().any(|job| job.is_waiting);
            let whole = Job { conclusion, is_waiting, run, ..Job::running(run.0) };
            shapes::workflow_run(&self.url, id, sha, &whole)
        };
        let runs: Vec<Value> =
            runs_of(&all).into_iter().zip(first + FIRST_RUN..).map(show).collect();
        Reply::new(200, json!({"workflow_runs": runs}))
    }

    pub(super) fn workflow_jobs(&mut self, run: usize) -> Reply {
        let sha = self.polled[run / IDS_PER_COMMIT - 1].sha.clone();
        let mut jobs = self.shown(&sha, &[Source::Actions], shapes::job);
        jobs.retain(|job| job["run_id"] == run);
        Reply::new(200, json!({"jobs": jobs}))
    }

    /// The only word on a job that was never started.
    pub(super) fn annotations(&self) -> Reply {
        let note = self.settings.is_out_of_minutes.then(|| shapes::annotation(OUT_OF_MINUTES));
        Reply::new(200, Vec::from_iter(note))
    }

    pub(super) fn check_runs(&mut self, sha: &str) -> Reply {
        if self.settings.token_is_fine_grained {
            return Reply::error(403, "Resource not accessible by personal access token");
        }
        let mut runs = self.shown(sha, &[Source::Actions, Source::App], shapes::check_run);
        for run in runs.iter_mut().filter(|_| self.settings.is_out_of_minutes) {
            run["output"]["annotations_count"] = json!(1);
        }
        Reply::new(200, json!({"check_runs": runs}))
    }

    pub(super) fn combined_status(&mut self, sha: &str) -> Reply {
        let statuses = self.shown(sha, &[Source::Status], shapes::status);
        let any = |state: &str| statuses.iter().any(|status| status["state"] == state);
        let state = match (any("failure"), any("pending") || statuses.is_empty()) {
            (true, _) => "failure",
            (false, true) => "pending",
            (false, false) => "success",
        };
        let combined = json!({
            "state": state, "sha": sha, "statuses": statuses,
            "repository": shapes::repository(&self.url), "url": self.url, "commit_url": self.url,
        });
        Reply::new(200, combined)
    }

    pub(super) fn stored_log(&self, path: &str) -> Reply {
        let Some(Ok(id)) = path.strip_prefix("/logs/").map(str::parse::<usize>) else {
            return Reply::error(404, "Not Found");
        };
        let jobs = self.jobs(&self.polled[id / IDS_PER_COMMIT - 1].sha);
        let lines = jobs[id % IDS_PER_COMMIT].log.lines();
        let lines = lines.chain(["##[error]Process completed with exit code 1.", "Cleaning up"]);
        let log: String =
            lines.map(|line| format!("2026-01-01T00:00:00.0000000Z {line}\n")).collect();
        Reply::new(200, log)
    }

    fn shown(
        &mut self,
        sha: &str,
        sources: &[Source],
        shape: fn(&str, (usize, usize), &str, &Job) -> Value,
    ) -> Vec<Value> {
        let (first, jobs) = (self.first_id(sha), self.jobs(sha));
        let runs = runs_of(&jobs);
        let show = |(job, id): (&Job, usize)| {
            let own = runs.iter().position(|run| job.is_of_actions() && *run == job.run);
            shape(&self.url, (first + FIRST_RUN + own.unwrap_or(runs.len()), id), sha, job)
        };
        jobs.iter()
            .zip(first..)
            .filter(|(job, _)| sources.contains(&job.source))
            .map(show)
            .collect()
    }

    fn first_id(&mut self, sha: &str) -> usize {
        let index = self.polled.iter().position(|it| it.sha == sha).unwrap_or_else(|| {
            let is_on_base = self.pulls.iter().all(|pull| pull.head != sha)
                && self.repo.try_git(["merge-base", "--is-ancestor", sha, &self.base]).is_ok();
            self.polled.push(Polled { sha: sha.to_owned(), polls: 0, is_on_base });
            self.polled.len() - 1
        });
        (index + 1) * IDS_PER_COMMIT
    }
}

/// Each workflow run that these jobs belong to, oldest first.
fn runs_of(jobs: &[Job]) -> Vec<(&'static str, &'static str)> {
    let mut runs = Vec::new();
    for job in jobs.iter().filter(|job| job.is_of_actions()) {
        if !runs.contains(&job.run) {
            runs.push(job.run);
        }
    }
    runs
}
