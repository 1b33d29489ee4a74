//! Gitea. Its API looks like GitHub's, and differs wherever this file says something.

use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;

use super::api::{Api, Dialect, escape};
use super::checks::{self, CheckSource, CiCheck, CommitStatus};
use super::reviews::{self, InlineComment, Writers};
use super::shared::{self, PullData};
use super::{ChangeRequest, Endpoint, Host, HostError, HostResult, Issue, Merge, MergeMethod};
use super::{Command, CommitMessage, Login, Origin, Provider, Pull, commands, find_token, words};
use crate::config::policy::Hosting;
use crate::error::refuse;
use crate::ids::Oid;
use crate::lang::{Message, msg};

pub(super) const PROVIDER: Provider = Provider {
    section: "gitea",
    settings: |policy| &policy.gitea,
    find_login,
    open: |endpoint| Ok(Box::new(Gitea::new(endpoint)?)),
};

const DIALECT: Dialect = Dialect {
    name: "Gitea",
    page_size: ("limit", 50),
    login_hint: "set GITEA_TOKEN to a token that may write to repositories and issues",
};

fn find_login(settings: &Hosting, origin: Option<&Origin>) -> anyhow::Result<Login> {
    let url = settings.url.clone().or_else(|| Some(origin?.web_url.clone()));
    let url = url.ok_or_else(|| PROVIDER.cannot_tell("url"))?;
    let token = find_token(&["GITEA_TOKEN"]);
    Ok(Login {
        api_url: format!("{}/api/v1", url.trim_end_matches("/api/v1")),
        token: token.ok_or_else(|| refuse("there is no Gitea token", "set GITEA_TOKEN"))?,
    })
}

pub struct Gitea {
    api: Api,
}

#[derive(Deserialize)]
struct Branch {
    #[serde(default)]
    enable_status_check: bool,
    /// Globs.
    status_check_contexts: Option<Vec<String>>,
}

/// An Actions run or job.
#[derive(Deserialize)]
struct Job {
    id: u64,
    name: Option<String>,
}

impl Gitea {
    pub fn new(endpoint: Endpoint) -> anyhow::Result<Self> {
        Ok(Self { api: Api::new(DIALECT, endpoint)? })
    }

    /// The list has no filter for the head, and is newest first.
    fn fetch_newest(&self, state: &str, branch: &str, base: &str) -> HostResult<Option<PullData>> {
        self.api.find(&format!("/pulls?state={state}"), |pull: &PullData| pull.joins(branch, base))
    }

    fn fetch_inline(&self, number: u64, review: u64) -> HostResult<Vec<InlineComment>> {
        let path = format!("/pulls/{number}/reviews/{review}/comments");
        let mut inline: Vec<InlineComment> = self.api.list(&path, None)?;
        inline.iter_mut().for_each(|it| it.line = it.position.filter(|&line| line > 0));
        Ok(inline)
    }

    /// Gitea Actions names a job's status `workflow / job (event)`. Other CI has no log here.
    fn fetch_whole_log(&self, head: &Oid, check: &CiCheck) -> HostResult<String> {
        let path = format!("/actions/runs?head_sha={head}");
        let runs: Option<Vec<Job>> = self.api.list_if_visible(&path, Some("workflow_runs"))?;
        for run in runs.iter().flatten() {
            let path = format!("/actions/runs/{}/jobs?status=failure", run.id);
            let jobs: Option<Vec<Job>> = self.api.list_if_visible(&path, Some("jobs"))?;
            let is_its_job = |job: &&Job| {
                job.name.as_ref().is_some_and(|name| check.name.contains(&format!(" / {name} (")))
            };
            if let Some(job) = jobs.iter().flatten().find(is_its_job) {
                let (Ok(log) | Err(log)) =
                    checks::fetch_job_log(&self.api, job.id, &check.summary)?;
                return Ok(log);
            }
        }
        Ok(check.summary.clone())
    }
}

impl Host for Gitea {
    fn check_access(&self, method: Option<MergeMethod>) -> HostResult<()> {
        shared::check_access(&self.api, method)
    }

    /// Only an administrator may list its rules.
    fn find_rule_against(&self, _: &str) -> HostResult<Option<Message>> {
        Ok(None)
    }

    fn find_pull(&self, branch: &str, base: &str) -> HostResult<Option<Pull>> {
        // This finds an arbitrary one, but it saves a new branch from reading every closed one.
        if self.api.get(&format!("/pulls/{}/{}", escape(base), escape(branch)))?.is_hidden() {
            return Ok(None);
        }
        let found = match self.fetch_newest("open", branch, base)? {
            Some(open) => Some(open),
            None => self.fetch_newest("closed", branch, base)?,
        };
        found.map(|pull| pull.to_pull()).transpose()
    }

    fn propose(&self, branch: &str, base: &str, message: &CommitMessage) -> HostResult<Pull> {
        let find_open = || self.fetch_newest("open", branch, base);
        // A branch is unknown to the API for a moment after its push.
        shared::propose(&self.api, (branch, base), message, find_open, |reply| {
            reply.status == StatusCode::NOT_FOUND
        })
    }

    fn fetch_pull(&self, number: u64) -> HostResult<Pull> {
        PullData::fetch(&self.api, number)?.to_pull()
    }

    fn find_last_merged(&self, base: &str) -> HostResult<Option<Pull>> {
        shared::find_last_merged(&self.api, "/pulls?state=closed&sort=recentupdate", base)
    }

    fn workflow_folders(&self) -> &'static [&'static str] {
        &[".gitea/workflows", super::GITHUB_WORKFLOWS]
    }

    fn fetch_checks(&self, commit: &Oid) -> HostResult<Vec<CiCheck>> {
        // This is each context's whole history, of which the last word counts.
        let path = format!("/commits/{commit}/statuses?sort=highestindex");
        let mut statuses: Vec<CommitStatus> = self.api.list(&path, None)?;
        statuses.sort_by(|a, b| a.context.cmp(&b.context).then(b.id.cmp(&a.id)));
        statuses.dedup_by(|older, newer| older.context == newer.context);
        Ok(statuses.into_iter().map(|status| as_job(status.into())).collect())
    }

    fn fetch_required_checks(&self, base: &str) -> HostResult<Vec<String>> {
        let branch: Option<Branch> =
            self.api.get_if_visible(&format!("/branches/{}", escape(base)))?;
        let required =
            branch.filter(|it| it.enable_status_check).and_then(|it| it.status_check_contexts);
        Ok(required.unwrap_or_default())
    }

    fn fetch_log(&self, commit: &Oid, check: &CiCheck) -> HostResult<String> {
        self.fetch_whole_log(commit, check).map(|log| words::log_excerpt(&log))
    }

    fn fetch_change_requests(&self, number: u64) -> HostResult<Vec<ChangeRequest>> {
        let objections = reviews::fetch_verdicts(&self.api, number)?.objections;
        let requests = objections
            .iter()
            .map(|review| Ok(review.to_request(&self.fetch_inline(number, review.id)?)));
        requests.collect()
    }

    fn fetch_commands(&self, number: u64, heard: &[String]) -> HostResult<Vec<Command>> {
        commands::fetch(&self.api, number, heard, |reviews| {
            let mut inline = Vec::new();
            for review in reviews.iter().filter(|it| it.comments_count > 0 && it.is_submitted()) {
                inline.extend(self.fetch_inline(number, review.id)?);
            }
            Ok(inline)
        })
    }

    fn close(&self, number: u64) -> HostResult<()> {
        shared::close(&self.api, number)
    }

    fn comment(&self, number: u64, key: &str, text: &str) -> HostResult<()> {
        commands::comment(&self.api, number, key, text)
    }

    /// Gitea has no merge queue.
    fn is_queued(&self, _: u64) -> HostResult<bool> {
        Ok(false)
    }

    fn merge(
        &self,
        number: u64,
        head: &Oid,
        method: MergeMethod,
        message: &CommitMessage,
    ) -> HostResult<Merge> {
        if let Some(settled) = PullData::fetch(&self.api, number)?.settles_merge(head)? {
            return Ok(settled);
        }
        let CommitMessage { title, body } = words::fit(message);
        let request = json!({
            "Do": method.key(), "head_commit_id": head,
            "MergeTitleField": title, "MergeMessageField": body,
        });
        let written = self.api.write(Method::POST, &format!("/pulls/{number}/merge"), &request);
        let answer = written.and_then(|reply| match reply.status {
            StatusCode::CONFLICT => Ok(Merge::NotNow(Message::verbatim(reply.reason()))),
            StatusCode::METHOD_NOT_ALLOWED => Ok(held_back(reply.reason())),
            // A success has no body, so the commit comes from looking again.
            status if status.is_success() => Ok(Merge::NotNow(msg!("the merge does not show yet"))),
            _ => Err(HostError::Refused(reply.describe())),
        });
        shared::confirm_merge(&self.api, number, answer)
    }

    fn fetch_issues(&self) -> HostResult<Vec<Issue>> {
        let mut writers = Writers::new(&self.api);
        let owner = self.api.repo().split('/').next();
        shared::fetch_issues(&self.api, "/issues?state=all&type=issues", |issue| {
            let Some(user) = &issue.user else { return Ok(false) };
            Ok(writers.include(&user.login)?.unwrap_or(owner == Some(&user.login)))
        })
    }
}

/// Marks a status of Gitea Actions as the job that it is.
fn as_job(check: CiCheck) -> CiCheck {
    let is_job = check.name.contains(" / ")
        && [" (push)", " (pull_request)"].iter().any(|event| check.name.ends_with(event));
    if is_job { CiCheck { source: CheckSource::Job(None), ..check } } else { check }
}

fn held_back(reason: String) -> Merge {
    let words = reason.to_lowercase();
    let will_pass = ["try again", "status check", "behind"].iter().any(|it| words.contains(it));
    let reason = Message::verbatim(reason);
    if will_pass { Merge::NotNow(reason) } else { Merge::NeedsPerson(reason) }
}
