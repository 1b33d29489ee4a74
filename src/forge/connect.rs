//! Turns the policy and the `origin` remote into a forge that is known to answer.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Forge;
use super::base::{Base, find_kind};
use super::host::{Endpoint, Host, HostError, HostResult, Login, MergeMethod, Origin, Provider};
use crate::config::policy::{self, ForgeKind, Hosting, MergeBy};
use crate::error::refuse;
use crate::git::Remote;
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::process::Stop;
use crate::workspace::Workspace;

/// How many answers in a row may fail to come before the forge counts as down.
const MOST_OUTAGES: u32 = 6;

/// What a forge answers when nothing is fetched from it.
pub struct Examined {
    pub kind: ForgeKind,
    pub base: Base,
    /// Why the host could not say whether it takes the token.
    pub doubt: Option<Message>,
}

pub struct HostClient {
    pub host: Box<dyn Host>,
    pub settings: Hosting,
    token: String,
}

/// How long a rate limit is waited out, and what ends the wait early.
#[derive(Clone, Copy)]
pub struct Patience<'a> {
    pub longest: Duration,
    pub stop: &'a Stop,
}

impl Forge {
    /// The host's token, named as a variable would be. It may have come from none.
    pub fn secret(&self) -> Option<(String, String)> {
        self.hosted.as_ref().map(|hosted| ("FORGE_TOKEN".to_owned(), hosted.token.clone()))
    }

    /// Fetches from the forge's remote, if it has one. Unlike [`Forge::connect`], it needs no token.
    pub fn refresh(workspace: &Workspace) -> Result<()> {
        match find_kind(workspace)? {
            None | Some(ForgeKind::Local) => Ok(()),
            Some(kind) => Self::with_remote(workspace, kind, None).map(drop),
        }
    }

    /// Refuses unless the base can be fetched and the host, if there is one, takes the token.
    pub fn connect(workspace: &Workspace) -> Result<Self> {
        let repo = Arc::clone(&workspace.repo);
        let kind = require_kind(workspace)?;
        if kind == ForgeKind::Local {
            let forge = Self { base: Base::of(workspace, kind)?, repo, remote: None, hosted: None };
            return forge.fetch_base().map(|_| forge);
        }
        let hosted =
            (kind != ForgeKind::Git).then(|| HostClient::open(workspace, kind)).transpose()?;
        // An outage or a rate limit is waited out where it matters.
        hosted.as_ref().map(HostClient::check_token).transpose()?;
        Self::with_remote(workspace, kind, hosted)
    }

    /// Refuses what [`Forge::connect`] and [`Forge::check_landing`] would, and changes no ref.
    pub fn examine(workspace: &Workspace) -> Result<Examined> {
        let kind = require_kind(workspace)?;
        let base = Base::find(workspace)?;
        if kind == ForgeKind::Local {
            return base.tip(&workspace.repo).map(|_| Examined { kind, base, doubt: None });
        }
        let hosted =
            (kind != ForgeKind::Git).then(|| HostClient::open(workspace, kind)).transpose()?;
        let doubt = hosted.as_ref().map(HostClient::check_token).transpose()?.flatten();
        let remote = open_remote(workspace, hosted.as_ref())?;
        remote.require_branch(&base.branch).map_err(unreachable)?;
        let forge = Self { repo: Arc::clone(&workspace.repo), base, remote: Some(remote), hosted };
        // A base that was never fetched may have commits that the host has not heard of.
        if doubt.is_none() && forge.base.reference == Remote::tracking(&forge.base.branch) {
            forge.check_landing(&"US-1".parse()?, &Stop::default())?;
        }
        Ok(Examined { kind, base: forge.base, doubt })
    }

    pub(super) fn with_remote(
        workspace: &Workspace,
        kind: ForgeKind,
        hosted: Option<HostClient>,
    ) -> Result<Self> {
        let repo = Arc::clone(&workspace.repo);
        let remote = open_remote(workspace, hosted.as_ref())?;
        if workspace.policy.base.is_none()
            && repo.find_symbolic(&Remote::tracking("HEAD"))?.is_none()
        {
            remote.fetch_default_branch().map_err(unreachable)?;
        }
        let forge = Self { base: Base::of(workspace, kind)?, repo, remote: Some(remote), hosted };
        forge.fetch_base().map_err(unreachable)?;
        Ok(forge)
    }
}

impl HostClient {
    /// The project's code host. It is GitHub unless the policy says Gitea.
    pub fn find(workspace: &Workspace) -> Result<Self> {
        Self::open(workspace, workspace.policy.forge.unwrap_or(ForgeKind::Github))
    }

    fn open(workspace: &Workspace, kind: ForgeKind) -> Result<Self> {
        let provider = Provider::of(kind);
        let settings = (provider.settings)(&workspace.policy);
        let origin = workspace.repo.origin_url()?.and_then(|url| Origin::parse(&url));
        let repo = settings.repo.clone().or_else(|| Some(origin.as_ref()?.repo.clone()));
        let repo = repo.ok_or_else(|| provider.cannot_tell("repo"))?;
        let Login { api_url, token } = (provider.find_login)(settings, origin.as_ref())?;
        let host = (provider.open)(Endpoint { api_url, repo, token: token.clone() })?;
        Ok(Self { host, settings: settings.clone(), token })
    }

    /// Asks the host, waiting out short outages and rate limits.
    pub fn patiently<T>(
        &self,
        Patience { longest, stop }: Patience,
        mut ask: impl FnMut() -> HostResult<T>,
    ) -> Result<T> {
        let (started, mut outages) = (Instant::now(), 0);
        loop {
            let error = match ask() {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            let pause = match &error {
                HostError::Limited { wait } if started.elapsed() + *wait <= longest => *wait,
                HostError::Unavailable(_) if outages < MOST_OUTAGES => {
                    outages += 1;
                    (self.settings.poll * 2_u32.pow(outages - 1)).min(Duration::from_mins(2))
                }
                _ => return Err(error.into()),
            };
            stop.sleep(pause)?;
        }
    }

    /// Refuses a token that may not land work. Returns why the host could not say, if it could not.
    fn check_token(&self) -> Result<Option<Message>> {
        match self.host.check_access(self.method()) {
            Ok(()) => Ok(None),
            Err(HostError::Refused(why)) => {
                Err(refuse(why, "put that right, and run the command again"))
            }
            Err(doubt) => Ok(Some(Message::of(&doubt))),
        }
    }

    /// `None` when a person merges.
    pub fn method(&self) -> Option<MergeMethod> {
        match self.settings.merge {
            MergeBy::Squash => Some(MergeMethod::Squash),
            MergeBy::Merge => Some(MergeMethod::Merge),
            MergeBy::Rebase => Some(MergeMethod::Rebase),
            MergeBy::Manual => None,
        }
    }
}

fn require_kind(workspace: &Workspace) -> Result<ForgeKind> {
    find_kind(workspace)?.ok_or_else(|| {
            refuse(
                "this repository has a remote that is not GitHub, so `forge: auto` cannot choose",
                msg!("in {}, set `forge` to `local` (merge here), `git` (push to origin), `github` or `gitea`", policy::FILE),
            )
        })
}

fn open_remote(workspace: &Workspace, hosted: Option<&HostClient>) -> Result<Remote> {
    let url = workspace.repo.origin_url()?.ok_or_else(|| {
        refuse(
            "this forge needs a remote called origin",
            msg!("run `git remote add origin URL`, or set `forge: local` in {}", policy::FILE),
        )
    })?;
    Ok(Remote::new(Arc::clone(&workspace.repo), url, hosted.map(|hosted| hosted.token.clone())))
}

fn unreachable(error: anyhow::Error) -> anyhow::Error {
    refuse(
        crate::error::with_causes(&error),
        "make sure that `git fetch origin` works without asking anything, and that the base branch is pushed",
    )
}

/// A commit's page, given the page of a pull request in the same repository.
pub fn commit_url(pull_url: &str, commit: &Oid) -> Option<String> {
    let (repository, _) = pull_url.rsplit_once("/pull")?;
    Some(format!("{repository}/commit/{commit}"))
}
