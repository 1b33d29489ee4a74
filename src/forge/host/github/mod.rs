//! GitHub, Enterprise Cloud and Enterprise Server, through version 2022-11-28 of the REST API.

mod ci;
mod merge;
mod rules;

use std::sync::OnceLock;
use std::time::Duration;

use self::rules::BranchRules;
use super::api::{Api, Dialect, escape};
use super::origin::github_token_sources;
use super::reviews::{self, InlineComment, Writers};
use super::shared::{self, PullData};
use super::{ChangeRequest, CiCheck, Endpoint, Host, HostResult, Issue, Merge, MergeMethod};
use super::{Command, CommitMessage, Login, Origin, Provider, Pull, commands, find_token, words};
use crate::config::policy::Hosting;
use crate::error::refuse;
use crate::ids::Oid;
use crate::lang::Message;
use crate::process::Tool;

pub(super) const PROVIDER: Provider = Provider {
    section: "github",
    settings: |policy| &policy.github,
    find_login,
    open: |endpoint| Ok(Box::new(GitHub::new(endpoint)?)),
};

const DIALECT: Dialect = Dialect {
    name: "GitHub",
    page_size: ("per_page", 100),
    login_hint: "set GH_TOKEN to a valid token, or run `gh auth login`",
};

fn find_login(settings: &Hosting, origin: Option<&Origin>) -> anyhow::Result<Login> {
    let url = settings.url.clone().or_else(|| origin.map(Origin::github_api_url));
    let api_url = url.unwrap_or_else(|| "https://api.github.com".to_owned());
    let (variables, host) = github_token_sources(&api_url);
    let token = match find_token(&variables) {
        Some(token) => Some(token),
        None => ask_gh_for_token(&host)?,
    };
    let missing = || refuse("there is no GitHub token", "set GH_TOKEN, or run `gh auth login`");
    Ok(Login { api_url, token: token.ok_or_else(missing)? })
}

fn ask_gh_for_token(host: &str) -> anyhow::Result<Option<String>> {
    let Ok(gh) = which::which("gh") else { return Ok(None) };
    let ask = Tool::new(gh).args(["auth", "token", "--hostname", host]);
    let answer = ask.timeout(Duration::from_secs(30)).output()?;
    Ok(Some(answer.text()).filter(|token| answer.succeeded() && !token.is_empty()))
}

pub struct GitHub {
    api: Api,
    owner: OnceLock<String>,
}

impl GitHub {
    pub fn new(endpoint: Endpoint) -> anyhow::Result<Self> {
        Ok(Self { api: Api::new(DIALECT, endpoint)?, owner: OnceLock::new() })
    }

    /// Today's owner. A moved repository still answers to its old name, but filters do not.
    fn fetch_owner(&self) -> HostResult<&str> {
        if let Some(owner) = self.owner.get() {
            return Ok(owner);
        }
        let name = shared::fetch_repository(&self.api)?.full_name;
        Ok(self.owner.get_or_init(|| name.split('/').take(1).collect()))
    }

    fn fetch_newest(&self, branch: &str, base: &str) -> HostResult<Option<PullData>> {
        // Without the owner, GitHub ignores the filter.
        let head = escape(&format!("{}:{branch}", self.fetch_owner()?));
        let path = format!("/pulls?state=all&head={head}&base={}", escape(base));
        let pulls = self.api.list::<PullData>(&path, None)?.into_iter();
        let ours = pulls.filter(|pull| pull.joins(branch, base));
        Ok(ours.max_by_key(|pull| (pull.is_open(), pull.number)))
    }
}

impl Host for GitHub {
    fn check_access(&self, method: Option<MergeMethod>) -> HostResult<()> {
        shared::check_access(&self.api, method)
    }

    fn find_rule_against(&self, branch: &str) -> HostResult<Option<Message>> {
        rules::find_against_creating(&self.api, branch)
    }

    fn find_pull(&self, branch: &str, base: &str) -> HostResult<Option<Pull>> {
        self.fetch_newest(branch, base)?.map(|pull| pull.to_pull()).transpose()
    }

    fn propose(&self, branch: &str, base: &str, message: &CommitMessage) -> HostResult<Pull> {
        let find_open = || Ok(self.fetch_newest(branch, base)?.filter(PullData::is_open));
        shared::propose(&self.api, (branch, base), message, find_open, |_| false)
    }

    fn fetch_pull(&self, number: u64) -> HostResult<Pull> {
        PullData::fetch(&self.api, number)?.to_pull()
    }

    fn find_last_merged(&self, base: &str) -> HostResult<Option<Pull>> {
        let path = format!("/pulls?state=closed&base={}&sort=updated&direction=desc", escape(base));
        shared::find_last_merged(&self.api, &path, base)
    }

    fn workflow_folders(&self) -> &'static [&'static str] {
        &[super::GITHUB_WORKFLOWS]
    }

    fn fetch_checks(&self, commit: &Oid) -> HostResult<Vec<CiCheck>> {
        ci::fetch(&self.api, commit)
    }

    fn fetch_required_checks(&self, base: &str) -> HostResult<Vec<String>> {
        Ok(BranchRules::fetch(&self.api, base)?.required_checks())
    }

    fn fetch_log(&self, _: &Oid, check: &CiCheck) -> HostResult<String> {
        ci::fetch_log(&self.api, check).map(|log| words::log_excerpt(&log))
    }

    fn fetch_change_requests(&self, number: u64) -> HostResult<Vec<ChangeRequest>> {
        let objections = reviews::fetch_verdicts(&self.api, number)?.objections;
        if objections.is_empty() {
            return Ok(Vec::new());
        }
        let inline: Vec<InlineComment> =
            self.api.list(&format!("/pulls/{number}/comments"), None)?;
        Ok(objections.iter().map(|review| review.to_request(&inline)).collect())
    }

    fn fetch_commands(&self, number: u64, heard: &[String]) -> HostResult<Vec<Command>> {
        commands::fetch(&self.api, number, heard, |_| {
            self.api.list(&format!("/pulls/{number}/comments"), None)
        })
    }

    fn close(&self, number: u64) -> HostResult<()> {
        shared::close(&self.api, number)
    }

    fn comment(&self, number: u64, key: &str, text: &str) -> HostResult<()> {
        commands::comment(&self.api, number, key, text)
    }

    fn is_queued(&self, number: u64) -> HostResult<bool> {
        Ok(merge::fetch_place_in_queue(&self.api, number)? == Some(Merge::Queued))
    }

    fn merge(
        &self,
        number: u64,
        head: &Oid,
        method: MergeMethod,
        message: &CommitMessage,
    ) -> HostResult<Merge> {
        merge::merge(&self.api, number, head, method, message)
    }

    fn fetch_issues(&self) -> HostResult<Vec<Issue>> {
        let mut writers = Writers::new(&self.api);
        shared::fetch_issues(&self.api, "/issues?state=all&sort=created&direction=asc", |issue| {
            // Only insiders are looked up, or a popular project would cost a request an author.
            match (issue.author_association.as_deref(), &issue.user) {
                (Some("OWNER"), _) => Ok(true),
                (association, Some(user)) if reviews::is_insider(association) => {
                    Ok(writers.include(&user.login)?.unwrap_or(true))
                }
                (association, _) => Ok(reviews::is_insider(association)),
            }
        })
    }
}
