//! What GitHub and Gitea do alike: the shapes of repositories, pull requests and issues, and
//! writing only after looking.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{Api, ApiReply};
use super::{CommitMessage, HostError, HostResult, Issue, Merge, MergeMethod};
use super::{Pull, PullState, words};
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::text;

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Deserialize)]
pub struct Repository {
    pub full_name: String,
    #[serde(default)]
    archived: bool,
    permissions: Option<Permissions>,
    #[serde(alias = "allow_merge_commits")]
    allow_merge_commit: Option<bool>,
    allow_squash_merge: Option<bool>,
    #[serde(alias = "allow_rebase")]
    allow_rebase_merge: Option<bool>,
}

#[derive(Deserialize)]
struct Permissions {
    push: Option<bool>,
    pull: Option<bool>,
}

pub fn fetch_repository(api: &Api) -> HostResult<Repository> {
    let reply = api.get("")?;
    if reply.is_hidden() {
        let (said, repo) = (reply.describe(), api.repo());
        return Err(HostError::Refused(msg!(
            "{said}; check that the repository is named {repo} and that the token may see it"
        )));
    }
    reply.json()
}

/// Refuses only on what the host states, since it leaves these fields out for some tokens.
pub fn check_access(api: &Api, method: Option<MergeMethod>) -> HostResult<()> {
    let repository = fetch_repository(api)?;
    let is_allowed = |method: MergeMethod| match method {
        MergeMethod::Squash => repository.allow_squash_merge != Some(false),
        MergeMethod::Merge => repository.allow_merge_commit != Some(false),
        MergeMethod::Rebase => repository.allow_rebase_merge != Some(false),
    };
    // An app's token is shown with no permissions at all, not even the one that it has just used.
    let is_read_only = |may: &Permissions| may.push == Some(false) && may.pull != Some(false);
    let fault = if repository.archived {
        msg!("is archived; unarchive it")
    } else if repository.permissions.as_ref().is_some_and(is_read_only) {
        msg!("is read-only for this token; use one with write access")
    } else if let Some(method) = method.filter(|&method| !is_allowed(method)) {
        let all = [MergeMethod::Squash, MergeMethod::Merge, MergeMethod::Rebase];
        let allowed = all.into_iter().filter(|&other| is_allowed(other)).map(MergeMethod::key);
        not_allowed(method, allowed)
    } else {
        return Ok(());
    };
    Err(HostError::Refused(msg!("{} {fault}", api.repo())))
}

pub fn not_allowed<'a>(method: MergeMethod, allowed: impl Iterator<Item = &'a str>) -> Message {
    let choices = allowed.chain(["manual"]).collect::<Vec<_>>().join(" or ");
    msg!("does not allow `merge: {}`; set it to {choices} in .roll/policy.yaml", method.key())
}

#[derive(Deserialize)]
pub struct PullData {
    pub number: u64,
    pub node_id: Option<String>,
    html_url: String,
    state: String,
    title: Option<String>,
    body: Option<String>,
    draft: Option<bool>,
    merged: Option<bool>,
    merged_at: Option<String>,
    /// Until the merge this is a trial merge, on no branch.
    merge_commit_sha: Option<String>,
    mergeable_state: Option<String>,
    user: Option<User>,
    head: Side,
    pub base: Side,
}

#[derive(Deserialize)]
pub struct Side {
    #[serde(rename = "ref")]
    pub branch: String,
    /// On Gitea, the only place that keeps a deleted branch's name.
    label: Option<String>,
    sha: String,
    repo: Option<RepositoryId>,
}

#[derive(Deserialize, PartialEq)]
struct RepositoryId {
    id: u64,
}

impl PullData {
    pub fn fetch(api: &Api, number: u64) -> HostResult<Self> {
        api.get(&format!("/pulls/{number}"))?.json()
    }

    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    /// Anyone can give a fork's branch the same name, so the repository must match too.
    pub fn joins(&self, branch: &str, base: &str) -> bool {
        (self.head.branch == branch || self.head.label.as_deref() == Some(branch))
            && self.head.repo == self.base.repo
            && self.base.branch == base
    }

    pub fn to_pull(&self) -> HostResult<Pull> {
        let commit = |sha: Option<&str>, what: &str| match sha.map(str::parse::<Oid>) {
            Some(Ok(commit)) => Ok(commit),
            _ => Err(HostError::Unavailable(msg!("pull request #{} shows no {what}", self.number))),
        };
        let state = if self.merged == Some(true) || self.merged_at.is_some() {
            PullState::Merged(commit(self.merge_commit_sha.as_deref(), "merge commit yet")?)
        } else if self.is_open() {
            PullState::Open
        } else {
            PullState::Closed
        };
        let head = commit(Some(&self.head.sha), "head commit")?;
        let conflicts = self.mergeable_state.as_deref() == Some("dirty");
        Ok(Pull {
            number: self.number,
            url: text::one_line(&self.html_url),
            head,
            state,
            conflicts,
        })
    }

    /// The answer to a merge of `head`, when it is plain without asking for one.
    pub fn settles_merge(&self, head: &Oid) -> HostResult<Option<Merge>> {
        let pull = self.to_pull()?;
        Ok(match pull.state {
            PullState::Merged(commit) => Some(Merge::Done(commit)),
            PullState::Closed => Some(Merge::NotNow(msg!("the pull request is closed"))),
            PullState::Open if pull.head != *head => {
                Some(Merge::NotNow(msg!("the pull request's head is {}", pull.head.short())))
            }
            PullState::Open if pull.conflicts => {
                Some(Merge::NotNow(msg!("the pull request conflicts with its base")))
            }
            PullState::Open if self.draft == Some(true) => {
                Some(Merge::NeedsPerson(msg!("the pull request is a draft")))
            }
            PullState::Open => None,
        })
    }
}

/// Of the first page of `path`. A fork's pull request or a bot's may have had other checks.
pub fn find_last_merged(api: &Api, path: &str, base: &str) -> HostResult<Option<Pull>> {
    let closed: Option<Vec<PullData>> = api.get(path)?.json()?;
    let is_usual = |pull: &PullData| {
        let is_bots = pull.user.as_ref().is_some_and(|user| user.login.ends_with("[bot]"));
        pull.joins(&pull.head.branch, base) && (!is_bots || pull.head.branch.starts_with("roll/"))
    };
    let merged = closed.into_iter().flatten().filter(|pull| pull.merged_at.is_some());
    let last = merged.filter(is_usual).max_by_key(|pull| (pull.merged_at.clone(), pull.number));
    last.map(|pull| pull.to_pull()).transpose()
}

/// Gives the open pull request these words, or opens one. `is_too_early` tells a refusal that only
/// means that the host has not seen the push yet.
pub fn propose(
    api: &Api,
    (branch, base): (&str, &str),
    message: &CommitMessage,
    find_open: impl Fn() -> HostResult<Option<PullData>>,
    is_too_early: impl Fn(&ApiReply) -> bool,
) -> HostResult<Pull> {
    let CommitMessage { title, body } = words::fit(message);
    if let Some(open) = find_open()? {
        if (open.title.as_ref(), open.body.as_ref()) != (Some(&title), Some(&body)) {
            let words = json!({"title": title, "body": body});
            api.write(Method::PATCH, &format!("/pulls/{}", open.number), &words)?
                .require_success()?;
        }
        return open.to_pull();
    }
    let request = json!({"title": title, "body": body, "head": branch, "base": base});
    let opened = api.write(Method::POST, "/pulls", &request).and_then(|reply| {
        let exists = || reply.reason().contains("already exists");
        if !reply.status.is_success() && (exists() || is_too_early(&reply)) {
            return Err(HostError::Unavailable(reply.describe()));
        }
        reply.json::<PullData>()
    });
    match opened {
        Err(error @ HostError::Unavailable(_)) => find_open()?.ok_or(error)?.to_pull(),
        opened => opened?.to_pull(),
    }
}

/// Looks whether a merge that did not report success happened all the same.
pub fn confirm_merge(api: &Api, number: u64, answer: HostResult<Merge>) -> HostResult<Merge> {
    if let Ok(Merge::Done(_)) | Err(HostError::Limited { .. }) = answer {
        return answer;
    }
    match PullData::fetch(api, number)?.to_pull()?.state {
        PullState::Merged(commit) => Ok(Merge::Done(commit)),
        PullState::Open | PullState::Closed => answer,
    }
}

pub fn close(api: &Api, number: u64) -> HostResult<()> {
    if !PullData::fetch(api, number)?.is_open() {
        return Ok(());
    }
    let closed = json!({"state": "closed"});
    api.write(Method::PATCH, &format!("/pulls/{number}"), &closed)?.require_success()
}

#[derive(Deserialize)]
pub struct IssueData {
    number: u64,
    title: String,
    body: Option<String>,
    html_url: String,
    state: String,
    /// Names, or objects that have one.
    labels: Option<Vec<Value>>,
    pub user: Option<User>,
    pub author_association: Option<String>,
    pull_request: Option<Value>,
}

pub fn fetch_issues(
    api: &Api,
    path: &str,
    mut author_can_write: impl FnMut(&IssueData) -> HostResult<bool>,
) -> HostResult<Vec<Issue>> {
    let mut found: Vec<IssueData> = api.list(path, None)?;
    found.retain(|issue| issue.pull_request.is_none());
    found.sort_by_key(|issue| issue.number);
    // One that is filed while the pages are read pushes another onto two of them.
    found.dedup_by_key(|issue| issue.number);
    let issues = found.into_iter().map(|issue| {
        let labels = issue.labels.iter().flatten();
        let labels = labels.filter_map(|label| label.get("name").unwrap_or(label).as_str());
        Ok(Issue {
            author_can_write: author_can_write(&issue)?,
            labels: labels.map(str::to_owned).collect(),
            number: issue.number,
            title: issue.title,
            body: issue.body.unwrap_or_default(),
            url: issue.html_url,
            open: issue.state == "open",
        })
    });
    issues.collect()
}
