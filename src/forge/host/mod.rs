//! A code host's API: pull requests, CI, reviews and issues.
//!
//! Every write may be repeated safely, because it looks before it acts. Nothing here sleeps for
//! long: a rate limit or an outage is returned, and the caller decides how long to wait.

mod api;

mod checks;
mod commands;
mod gitea;
mod github;
mod limit;
mod origin;
mod reviews;
mod shared;
#[cfg(test)]
mod tests;
mod wire;
mod words;

use std::time::Duration;

pub use self::checks::{CheckSource, CiCheck, CiOutcome, Workflow};
pub use self::commands::strip_command;
pub use self::origin::Origin;
use crate::backlog::Issue;
use crate::config::policy::{self, ForgeKind, Hosting, Policy};
use crate::error::refuse;
use crate::ids::Oid;
use crate::lang::{Message, msg};

pub const GITHUB_WORKFLOWS: &str = ".github/workflows";

/// A repository on a host, and the token for it. It has no `Debug`, so the token reaches no log.
#[derive(Clone)]
pub struct Endpoint {
    /// With no trailing slash. For Gitea it ends in `/api/v1`.
    pub api_url: String,
    /// `owner/name`.
    pub repo: String,
    pub token: String,
}

/// Where a host's API is, and the token for it. It has no `Debug`, so the token reaches no log.
pub struct Login {
    pub api_url: String,
    pub token: String,
}

/// A kind of code host. A new one is a file with a [`Host`] and one of these, named in [`Provider::of`].
pub struct Provider {
    /// Its section in the policy.
    section: &'static str,
    pub settings: fn(&Policy) -> &Hosting,
    pub find_login: fn(&Hosting, Option<&Origin>) -> anyhow::Result<Login>,
    /// Makes a client, which sends nothing yet.
    pub open: fn(Endpoint) -> anyhow::Result<Box<dyn Host>>,
}

impl Provider {
    /// A forge with no host of its own gets GitHub, as when a local project imports issues.
    pub fn of(kind: ForgeKind) -> &'static Self {
        match kind {
            ForgeKind::Gitea => &gitea::PROVIDER,
            ForgeKind::Github | ForgeKind::Git | ForgeKind::Local => &github::PROVIDER,
        }
    }

    /// The refusal for a setting that the policy lacks and the remote does not show.
    pub fn cannot_tell(&self, key: &str) -> anyhow::Error {
        let section = self.section;
        refuse(
            msg!("cannot tell `{section}.{key}` from the origin remote"),
            msg!("set it in {}", policy::FILE),
        )
    }
}

/// The first of these environment variables that holds a token.
fn find_token(variables: &[&str]) -> Option<String> {
    let values = variables.iter().flat_map(std::env::var);
    values.map(|token| token.trim().to_owned()).find(|token| !token.is_empty())
}

#[derive(Debug, thiserror::Error)]
pub enum HostError {
    /// A rate limit. Until `wait` is over, calls return this again and send nothing.
    #[error("{}", msg!("the forge asks for a pause of {} s", wait.as_secs()))]
    Limited { wait: Duration },
    /// No answer, or a server error. A write may still have taken effect.
    #[error("{0}")]
    Unavailable(Message),
    /// A refusal that asking again will not change. The text says what to put right.
    #[error("{0}")]
    Refused(Message),
}

pub type HostResult<T> = Result<T, HostError>;

#[derive(Clone, Debug, PartialEq)]
pub struct Pull {
    pub number: u64,
    /// Its page, for people.
    pub url: String,
    pub head: Oid,
    pub state: PullState,
    /// Whether the host says that it conflicts with its base. Gitea never does.
    pub conflicts: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum PullState {
    Open,
    Closed,
    /// The commit that the base moved to.
    Merged(Oid),
}

/// A pull request's or a merge commit's words.
#[derive(Clone, Debug, PartialEq)]
pub struct CommitMessage {
    pub title: String,
    pub body: String,
}

/// A standing review that requests changes, by someone with write access.
#[derive(Clone, Debug, PartialEq)]
pub struct ChangeRequest {
    pub id: u64,
    pub author: String,
    /// The review's body and its inline comments.
    pub text: String,
}

/// A comment or a review that starts with `/roll`, by someone with write access.
#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    /// Tells it from every other in the repository. Its reply is a comment with this key.
    pub key: String,
    pub author: String,
    /// What follows `/roll`.
    pub words: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeMethod {
    Squash,
    Merge,
    Rebase,
}

impl MergeMethod {
    /// The name in `policy.yaml`, which both hosts use too.
    pub fn key(self) -> &'static str {
        match self {
            Self::Squash => "squash",
            Self::Merge => "merge",
            Self::Rebase => "rebase",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Merge {
    /// The commit that the base moved to.
    Done(Oid),
    /// The host's own merge queue has it.
    Queued,
    /// The head or the base moved, or the host is still working something out.
    NotNow(Message),
    /// Required approvals or another rule: only a person can move it on.
    NeedsPerson(Message),
}

pub trait Host: Send + Sync {
    /// Fails unless the token may push to the repository and `method` is allowed there.
    fn check_access(&self, method: Option<MergeMethod>) -> HostResult<()>;

    /// Why the host's rules would not let this token create `branch`, as far as it may read them.
    fn find_rule_against(&self, branch: &str) -> HostResult<Option<Message>>;

    /// The open pull request from `branch` to `base`, or else the newest one.
    fn find_pull(&self, branch: &str, base: &str) -> HostResult<Option<Pull>>;

    /// Opens a pull request, or gives the open one from `branch` these words.
    fn propose(&self, branch: &str, base: &str, message: &CommitMessage) -> HostResult<Pull>;

    fn fetch_pull(&self, number: u64) -> HostResult<Pull>;

    /// The pull request that a person of the project, or Roll, last had merged into `base`.
    fn find_last_merged(&self, base: &str) -> HostResult<Option<Pull>>;

    /// The folders in which the host looks for workflows. The first is its own.
    fn workflow_folders(&self) -> &'static [&'static str];

    /// Everything that has reported on `commit` and still counts.
    fn fetch_checks(&self, commit: &Oid) -> HostResult<Vec<CiCheck>>;

    /// The names of the checks that a merge into `base` needs. On Gitea they are globs.
    fn fetch_required_checks(&self, base: &str) -> HostResult<Vec<String>>;

    /// The part of a failed check's log that explains the failure, or else its summary.
    fn fetch_log(&self, commit: &Oid, check: &CiCheck) -> HostResult<String>;

    fn fetch_change_requests(&self, number: u64) -> HostResult<Vec<ChangeRequest>>;

    /// The commands that have no reply and whose keys are not among those `heard`, oldest first.
    fn fetch_commands(&self, number: u64, heard: &[String]) -> HostResult<Vec<Command>>;

    /// Closes a pull request without a merge, if it is open.
    fn close(&self, number: u64) -> HostResult<()>;

    /// Adds a comment, unless one with this `key` is there already.
    fn comment(&self, number: u64, key: &str, text: &str) -> HostResult<()>;

    /// Whether the host's own merge queue has it.
    fn is_queued(&self, number: u64) -> HostResult<bool>;

    /// Merges exactly `head`.
    fn merge(
        &self,
        number: u64,
        head: &Oid,
        method: MergeMethod,
        message: &CommitMessage,
    ) -> HostResult<Merge>;

    /// Every issue, open or closed, oldest first, without pull requests.
    fn fetch_issues(&self) -> HostResult<Vec<Issue>>;
}
