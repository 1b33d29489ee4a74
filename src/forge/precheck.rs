//! Finds what would keep a pull request from being opened or seen green, before there is one.

use anyhow::Result;

use super::ci::Service;
use super::host::HostError;
use super::{Forge, HostClient, Patience};
use crate::config::policy;
use crate::error::refuse;
use crate::git::{Remote, names};
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::process::Stop;

impl Forge {
    /// Refuses unless `card` could get its branch, and CI could run on it and be read. Nothing is
    /// written, and a host that does not answer just now refuses nothing.
    pub fn check_landing(&self, card: &CardId, stop: &Stop) -> Result<()> {
        let (Some(hosted), Some(remote)) = (&self.hosted, &self.remote) else { return Ok(()) };
        let (branch, patience) =
            (names::branch(card), Patience { longest: Default::default(), stop });
        let checked = self
            .check_branch(hosted, remote, &branch)
            .and_then(|()| self.check_ci(Service { hosted, repo: &self.repo, patience }, &branch));
        checked.or_else(|error| match error.downcast_ref() {
            Some(HostError::Refused(why)) => {
                Err(refuse(why, "put that right, and run the command again"))
            }
            Some(HostError::Limited { .. } | HostError::Unavailable(_)) => Ok(()),
            None => Err(error),
        })
    }

    fn check_branch(&self, hosted: &HostClient, remote: &Remote, branch: &str) -> Result<()> {
        let cannot = |why: &Message, hint: &'static str| {
            Err(refuse(msg!("Roll cannot make the branch {branch} on origin: {why}"), hint))
        };
        if let Some(other) = remote.find_clash(branch)? {
            let why = msg!("git allows no such name beside the branch {other}");
            return cannot(&why, "rename or delete that branch");
        }
        if let Err(error) = remote.check_pushing(&self.base.tip(&self.repo)?) {
            return cannot(
                &crate::error::with_causes(&error),
                "make sure that `git push` works without asking",
            );
        }
        match hosted.host.find_rule_against(branch)? {
            Some(why) => cannot(&why, "leave roll/** out of that ruleset"),
            None => Ok(()),
        }
    }

    fn check_ci(&self, ci: Service, branch: &str) -> Result<()> {
        let exists = ci.exists(branch, &self.base.branch, &self.base.tip(&self.repo)?)?;
        if exists || !ci.hosted.settings.ci_required {
            return Ok(());
        }
        Err(refuse(
            "no workflow or other CI runs on a pull request here, so none would ever be green",
            msg!(
                "add a workflow with `on: pull_request`, or set `ci: none` for the forge in {}",
                policy::FILE
            ),
        ))
    }
}
