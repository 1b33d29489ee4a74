//! Finds the branch that cards start from and land on, without the network.

use anyhow::Result;

use super::host::Origin;
use crate::config::policy::{self, ForgeKind};
use crate::error::refuse;
use crate::git::{Remote, Repo, names};
use crate::ids::Oid;
use crate::lang::msg;
use crate::workspace::Workspace;

#[derive(Clone, Debug)]
pub struct Base {
    pub branch: String,
    /// The ref that says where it is: the remote's when the forge has one.
    pub reference: String,
}

impl Base {
    /// For commands that only read: a remote's base that was never fetched gives way to the local.
    pub fn find(workspace: &Workspace) -> Result<Self> {
        let base = Self::of(workspace, find_kind(workspace)?.unwrap_or(ForgeKind::Local))?;
        match workspace.repo.find_ref(&base.reference)? {
            Some(_) => Ok(base),
            None => Self::of(workspace, ForgeKind::Local),
        }
    }

    pub(super) fn of(workspace: &Workspace, kind: ForgeKind) -> Result<Self> {
        let branch = match &workspace.policy.base {
            Some(branch) => branch.strip_prefix("origin/").unwrap_or(branch).to_owned(),
            None => find_branch(&workspace.repo, kind)?,
        };
        Ok(Self { reference: reference(&branch, kind), branch })
    }

    /// `None` in a repository that has no commit yet.
    pub fn find_tip(&self, repo: &Repo) -> Result<Option<Oid>> {
        match repo.find_ref(&self.reference)? {
            None if repo.find_ref("HEAD")?.is_some() => {
                let branch = &self.branch;
                let hint = match repo.find_ref(&reference(branch, ForgeKind::Git))? {
                    Some(_) => msg!("run `git branch {branch} origin/{branch}`"),
                    None => msg!("create it, or set `base` in {}", policy::FILE),
                };
                Err(refuse(msg!("the base branch `{}` does not exist", self.branch), hint))
            }
            tip => Ok(tip),
        }
    }

    pub fn tip(&self, repo: &Repo) -> Result<Oid> {
        self.find_tip(repo)?.ok_or_else(|| {
            refuse(
                "this repository has no commit yet",
                "make one with `git add -A && git commit -m Start`",
            )
        })
    }
}

/// The forge that the policy names, or that `auto` means here. `None` when `auto` cannot tell.
pub fn find_kind(workspace: &Workspace) -> Result<Option<ForgeKind>> {
    if let Some(kind) = workspace.policy.forge {
        return Ok(Some(kind));
    }
    if !workspace.repo.has_remotes()? {
        return Ok(Some(ForgeKind::Local));
    }
    let origin = workspace.repo.origin_url()?.and_then(|url| Origin::parse(&url));
    Ok(origin.is_some_and(|origin| origin.is_github()).then_some(ForgeKind::Github))
}

fn reference(branch: &str, kind: ForgeKind) -> String {
    if kind == ForgeKind::Local { names::head(branch) } else { Remote::tracking(branch) }
}

fn find_branch(repo: &Repo, kind: ForgeKind) -> Result<String> {
    let origins = repo.find_symbolic(&Remote::tracking("HEAD"))?;
    let origins = origins.as_deref().and_then(|name| name.strip_prefix(&Remote::tracking("")));
    for branch in origins.into_iter().chain(["main", "master"]) {
        if repo.find_ref(&reference(branch, kind))?.is_some() {
            return Ok(branch.to_owned());
        }
    }
    let current = repo
        .find_symbolic("HEAD")?
        .and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned()));
    current.ok_or_else(|| {
        refuse("cannot tell which branch is the base", msg!("set `base` in {}", policy::FILE))
    })
}
