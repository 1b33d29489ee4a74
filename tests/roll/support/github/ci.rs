//! CI as a scenario scripts it, shown through workflow runs, jobs, check runs and statuses.

use serde_json::{Value, json};

use super::server::Reply;
use super::{Repo, State, shapes};

/// A commit's jobs have the ids from its workflow run's id up to the next commit's.
const IDS_PER_COMMIT: usize = 1000;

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
}

impl Job {
    pub fn running(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            source: Source::Actions,
            conclusion: None,
            log: String::new(),
        }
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
}

impl State {
    /// What CI shows for `sha` now.
    pub fn jobs(&self, sha: &str) -> Vec<Job> {
        let polls = self.polls.iter().find(|(seen, _)| seen == sha).map_or(0, |(_, polls)| *polls);
        (self.ci)(&Commit { sha, polls, repo: &self.repo })
    }

    /// A look at CI starts with its workflow runs, so that is what moves a scenario on.
    pub(super) fn workflow_runs(&mut self, sha: &str, is_first_page: bool) -> Reply {
        let id = self.run_id(sha);
        self.polls[id / IDS_PER_COMMIT - 1].1 += usize::from(is_first_page);
        let mut jobs = self.jobs(sha);
        jobs.retain(|job| matches!(job.source, Source::Actions | Source::NotStarted));
        let conclusions: Option<Vec<&str>> = jobs.iter().map(|job| job.conclusion).collect();
        let conclusion =
            conclusions.map(|all| all.into_iter().find(|&it| it != "success").unwrap_or("success"));
        let run = (!jobs.is_empty()).then(|| shapes::workflow_run(&self.url, id, sha, conclusion));
        Reply::new(200, json!({"workflow_runs": Vec::from_iter(run)}))
    }

    pub(super) fn workflow_jobs(&mut self, run: usize) -> Reply {
        let sha = self.polls[run / IDS_PER_COMMIT - 1].0.clone();
        let jobs = self.shown(&sha, &[Source::Actions], shapes::job);
        Reply::new(200, json!({"jobs": jobs}))
    }

    pub(super) fn check_runs(&mut self, sha: &str) -> Reply {
        if self.settings.token_is_fine_grained {
            return Reply::error(403, "Resource not accessible by personal access token");
        }
        let runs = self.shown(sha, &[Source::Actions, Source::App], shapes::check_run);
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
        let jobs = self.jobs(&self.polls[id / IDS_PER_COMMIT - 1].0);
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
        let run = self.run_id(sha);
        let jobs = self.jobs(sha).into_iter().zip(run..);
        let jobs = jobs.filter(|(job, _)| sources.contains(&job.source));
        jobs.map(|(job, id)| shape(&self.url, (run, id), sha, &job)).collect()
    }

    fn run_id(&mut self, sha: &str) -> usize {
        let index = self.polls.iter().position(|(seen, _)| seen == sha).unwrap_or_else(|| {
            self.polls.push((sha.to_owned(), 0));
            self.polls.len() - 1
        });
        (index + 1) * IDS_PER_COMMIT
    }
}
