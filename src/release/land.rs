//! Takes a release's commit through the forge, by the rules that hold for a card.

use std::time::Instant;

use anyhow::{Context, Result, bail};

use super::{Name, Plan, Releaser, Watcher, read_trailer};
use crate::forge::ci::{Follower, Head, Service};
use crate::forge::host::{HostResult, Message, Pull, PullState};
use crate::forge::readiness::{self, Asked, Delays, Readiness};
use crate::forge::{HostClient, Patience};
use crate::git::{Advance, Push, Pushed, names};
use crate::ids::Oid;
use crate::process::Stop;
use crate::text;

pub enum Landing {
    /// The base is no longer what the plan saw, by this release or by other work. Plan again.
    Moved,
    /// It goes on in a later run, once this is dealt with.
    Waiting(String),
}

/// What one look at the pull request leads to.
enum Look {
    Ended(Landing),
    Again(String),
}

/// What is remembered from look to look.
struct Watch<'a> {
    ci: Follower<'a>,
    delays: Delays,
}

impl Releaser {
    pub fn land(&self, plan: &Plan, name: &Name, watcher: &Watcher) -> Result<Landing> {
        let commit = self.seal(plan, name, watcher)?;
        let Some(hosted) = &self.forge.hosted else {
            return Ok(match self.forge.move_base(&plan.commit, &commit)? {
                Advance::Done | Advance::Moved => Landing::Moved,
                Advance::Obstructed(why) => Landing::Waiting(why),
            });
        };
        if self.forge.fetch_base()? != plan.commit {
            return Ok(Landing::Moved);
        }
        self.push_branch(&commit)?;
        let trailer = super::trailer(name, &self.repo().tree_of(&commit)?);
        let (title, notes) = (format!("Release {name}"), plan.notes());
        let words = Message { title: title.clone(), body: format!("{notes}\n{trailer}") };
        let pull = self.ask(hosted, watcher.stop, || {
            hosted.host.propose(names::RELEASE_BRANCH, &self.forge.base.branch, &words)
        })?;
        let (number, url) = (pull.number, text::one_line(&pull.url));
        (watcher.say)(&format!("Pull request #{number}: {url}"));

        let body = self.repo().find_sign_off()?.unwrap_or_default() + &trailer;
        let message = Message { title: format!("{title} (#{number})"), body };
        let ci = Service { hosted, repo: self.repo(), patience: self.patience(watcher.stop) };
        let ci = ci.follow(Head {
            commit: &commit,
            branch: names::RELEASE_BRANCH,
            parent: &plan.commit,
            base: &self.forge.base.branch,
            replaces: None,
        })?;
        let mut watch = Watch { ci, delays: Delays::default() };
        let (started, mut said) = (Instant::now(), String::new());
        loop {
            let pull = self.ask(hosted, watcher.stop, || hosted.host.fetch_pull(number))?;
            let awaited = match self.look(
                hosted,
                &pull,
                (&plan.commit, &commit),
                &message,
                &mut watch,
                watcher.stop,
            )? {
                Look::Ended(Landing::Waiting(why)) => {
                    return Ok(Landing::Waiting(format!("{why} ({url})")));
                }
                Look::Ended(Landing::Moved) => return Ok(Landing::Moved),
                Look::Again(awaited) => text::one_line(&awaited),
            };
            if started.elapsed() >= self.workspace.policy.limits.wait
                && awaited != readiness::SETTLING
            {
                return Ok(Landing::Waiting(format!("{awaited} ({url})")));
            }
            if awaited != said {
                (watcher.say)(&format!("Waiting, because {awaited}."));
                said = awaited;
            }
            watcher.stop.sleep(hosted.settings.poll)?;
        }
    }

    fn look(
        &self,
        hosted: &HostClient,
        pull: &Pull,
        (base, head): (&Oid, &Oid),
        message: &Message,
        Watch { ci, delays }: &mut Watch,
        stop: &Stop,
    ) -> Result<Look> {
        let (host, number) = (&hosted.host, pull.number);
        let leave = |why: String| Ok(Look::Ended(Landing::Waiting(why)));
        let queued = || Ok(Look::Again(readiness::QUEUED.to_owned()));
        if pull.state == PullState::Closed {
            self.clear_pending(None)?;
            bail!("pull request #{number} was closed without a merge, so nothing was released");
        }
        if self.forge.fetch_base()? != *base {
            // Whatever is ahead in the forge's queue moves the base, and a push would lose the place.
            let is_queued = pull.state == PullState::Open
                && self.ask(hosted, stop, || host.is_queued(number))?;
            return if is_queued { queued() } else { Ok(Look::Ended(Landing::Moved)) };
        }
        if pull.state != PullState::Open {
            return Ok(Look::Again("git does not show the merge yet".to_owned()));
        }
        if pull.head != *head {
            self.fetch_own_branch()?;
            return Ok(Look::Again(
                "the pull request does not show the pushed commit yet".to_owned(),
            ));
        }
        let readiness = ci.look()?;
        let requests = self.ask(hosted, stop, || host.fetch_change_requests(number))?;
        match readiness.given(&requests) {
            Readiness::Red(jobs) => return leave(readiness::describe_red(&jobs)),
            Readiness::Held(why) | Readiness::Broken(why) => return leave(why),
            Readiness::Settling => return Ok(Look::Again(readiness::SETTLING.to_owned())),
            Readiness::Running(awaited) | Readiness::Silent(awaited) => {
                return Ok(Look::Again(awaited));
            }
            Readiness::Opposed(author) => return leave(format!("{author} requests changes")),
            Readiness::Ready => {}
        }
        let Some(method) = hosted.method() else {
            return leave("the pull request is ready for a person to merge".to_owned());
        };
        if self.forge.fetch_base()? != *base {
            return Ok(Look::Again("the base has moved".to_owned()));
        }
        match delays.after(self.ask(hosted, stop, || host.merge(number, head, method, message))?) {
            Asked::Merged(_) if self.forge.fetch_base()? != *base => {
                Ok(Look::Ended(Landing::Moved))
            }
            Asked::Merged(_) => Ok(Look::Again("git does not show the merge yet".to_owned())),
            Asked::Again(awaited) => Ok(Look::Again(awaited)),
            Asked::Stuck(why) => leave(why),
        }
    }

    fn push_branch(&self, commit: &Oid) -> Result<()> {
        let remote = self.forge.remote.as_ref().context("a pull request needs a remote")?;
        let (theirs, branch) = (self.fetch_own_branch()?, names::RELEASE_BRANCH);
        if theirs.as_ref() == Some(commit) {
            return Ok(());
        }
        let push =
            Push { name: names::head(branch), to: Some(commit.clone()), expected: Some(theirs) };
        match remote.push(&[push])? {
            Pushed::Done => Ok(()),
            Pushed::Raced => bail!("someone else is releasing: {branch} has just moved on origin"),
            Pushed::Declined(why) => bail!("origin declined {branch}: {why}"),
        }
    }

    /// Fails if the branch holds anything but a release commit as some Roll made it.
    fn fetch_own_branch(&self) -> Result<Option<Oid>> {
        let Some(head) = self.fetch_branch()? else { return Ok(None) };
        if !self.is_rolls_own(&head)? {
            let (commit, branch) = (head.short(), names::RELEASE_BRANCH);
            bail!(
                "someone else pushed {commit} to {branch}, which Roll neither overwrites nor merges; merge it yourself, or delete the branch"
            );
        }
        Ok(Some(head))
    }

    fn fetch_branch(&self) -> Result<Option<Oid>> {
        let Some(remote) = &self.forge.remote else { return Ok(None) };
        remote.fetch_one(&names::head(names::RELEASE_BRANCH))
    }

    fn is_rolls_own(&self, head: &Oid) -> Result<bool> {
        let named = read_trailer(&self.repo().load_message(head)?).map(|(_, tree)| tree);
        Ok(named == Some(self.repo().tree_of(head)?))
    }

    /// Removes origin's branch if it still holds the commit of the release `name`.
    pub(super) fn delete_branch(&self, name: &Name) -> Result<()> {
        let (Some(remote), Some(_)) = (&self.forge.remote, &self.forge.hosted) else {
            return Ok(());
        };
        let (Some(head), branch) = (self.fetch_branch()?, names::head(names::RELEASE_BRANCH))
        else {
            return Ok(());
        };
        let own = (name.clone(), self.repo().tree_of(&head)?);
        if read_trailer(&self.repo().load_message(&head)?) == Some(own) {
            // If origin keeps it, the next release takes it over.
            remote.push(&[Push { name: branch.clone(), to: None, expected: Some(Some(head)) }])?;
        }
        self.repo().delete_ref(&names::fetched(&branch))
    }

    pub(super) fn ask<T>(
        &self,
        hosted: &HostClient,
        stop: &Stop,
        ask: impl FnMut() -> HostResult<T>,
    ) -> Result<T> {
        hosted.patiently(self.patience(stop), ask)
    }

    fn patience<'a>(&self, stop: &'a Stop) -> Patience<'a> {
        Patience { longest: self.workspace.policy.limits.wait, stop }
    }
}
