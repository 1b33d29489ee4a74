//! Takes a release's commit through the forge, by the rules that hold for a card.

use anyhow::{Result, bail};

use super::{Name, Plan, Releaser, Watcher, read_trailer};
use crate::forge::ci::{Head, readiness};
use crate::forge::follow::{Merging, Progress, Proposal, PullFollower};
use crate::forge::host::{CommitMessage, HostResult};
use crate::forge::{HostClient, Patience};
use crate::git::{Advance, Push, Pushed, names};
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::process::Stop;
use crate::text;

pub enum Landing {
    /// The base is no longer what the plan saw, by this release or by other work. Plan again.
    Moved,
    /// It goes on in a later run, once this is dealt with.
    Waiting(Message),
}

impl Releaser {
    pub fn land(&self, plan: &Plan, name: &Name, watcher: &Watcher) -> Result<Landing> {
        let commit = self.make_commit(plan, name, watcher)?;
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
        let words = CommitMessage { title: title.clone(), body: format!("{notes}\n{trailer}") };
        let pull = self.ask(hosted, watcher.stop, || {
            hosted.host.propose(names::RELEASE_BRANCH, &self.forge.base.branch, &words)
        })?;
        let (number, url) = (pull.number, text::one_line(&pull.url));
        (watcher.say)(&msg!("Pull request #{number}: {url}"));

        let body = self.repo().find_sign_off()?.unwrap_or_default() + &trailer;
        let head = Head {
            commit,
            branch: names::RELEASE_BRANCH.to_owned(),
            parent: plan.commit.clone(),
            base: self.forge.base.branch.clone(),
            replaces: None,
        };
        let proposal = Proposal { number, head, answered: Vec::new(), needs_newest_base: true };
        let follower = PullFollower::new(&self.forge, proposal, self.patience(watcher.stop))?;
        Ok(
            match self.follow(
                follower,
                number,
                &plan.commit,
                &CommitMessage { title, body },
                watcher,
            )? {
                Landing::Waiting(why) => {
                    Landing::Waiting(msg!("{} ({})", why.edit(text::one_line), url))
                }
                Landing::Moved => Landing::Moved,
            },
        )
    }

    /// Follows the pull request, and merges it while the base is still at `base`.
    fn follow(
        &self,
        mut follower: PullFollower,
        number: u64,
        base: &Oid,
        message: &CommitMessage,
        watcher: &Watcher,
    ) -> Result<Landing> {
        let mut said = Message::default();
        let mut on_wait = |awaited: &Message| {
            let awaited = awaited.edit(text::one_line);
            if awaited != said {
                (watcher.say)(&msg!("Waiting, because {awaited}."));
                said = awaited;
            }
        };
        let has_moved = || self.forge.fetch_base().map(|tip| tip != *base);
        let why = loop {
            match follower.follow(&mut on_wait)? {
                Progress::Closed => {
                    self.clear_pending(None)?;
                    bail!(msg!(
                        "pull request #{number} was closed without a merge, so nothing was released"
                    ));
                }
                Progress::BaseMoved => return Ok(Landing::Moved),
                Progress::Merged(_) | Progress::Replaced(_) if has_moved()? => {
                    return Ok(Landing::Moved);
                }
                Progress::Merged(_) => follower.wait_for("git does not show the merge yet"),
                Progress::Replaced(_) => {
                    self.fetch_own_branch()?;
                    follower.wait_for("the pull request does not show the pushed commit yet");
                }
                Progress::Ready if has_moved()? => follower.wait_for("the base has moved"),
                Progress::Ready => match follower.merge(message)? {
                    Merging::Done(_) if has_moved()? => return Ok(Landing::Moved),
                    Merging::Done(_) => follower.wait_for("git does not show the merge yet"),
                    Merging::Later => {}
                    Merging::ForPerson => {
                        break msg!("the pull request is ready for a person to merge");
                    }
                    Merging::Stuck(why) => break why,
                },
                Progress::Red(jobs) => break readiness::describe_red(&jobs),
                Progress::ChangesRequested(requests) => {
                    let author = requests.first().map_or("?", |request| &request.author);
                    break msg!("{author} requests changes");
                }
                Progress::Opposed(author) => break msg!("{author} requests changes"),
                Progress::Held(why) | Progress::Broken(why) | Progress::StillOpen(why) => {
                    break why;
                }
            }
        };
        Ok(Landing::Waiting(why))
    }

    fn push_branch(&self, commit: &Oid) -> Result<()> {
        let remote = self.forge.require_remote()?;
        let (theirs, branch) = (self.fetch_own_branch()?, names::RELEASE_BRANCH);
        if theirs.as_ref() == Some(commit) {
            return Ok(());
        }
        let push =
            Push { name: names::head(branch), to: Some(commit.clone()), expected: Some(theirs) };
        match remote.push(&[push])? {
            Pushed::Done => Ok(()),
            Pushed::Raced => {
                bail!(msg!("someone else is releasing: {branch} has just moved on origin"))
            }
            Pushed::Declined(why) => bail!(msg!("origin declined {branch}: {why}")),
        }
    }

    /// Fails if the branch holds anything but a release commit as some Roll made it.
    fn fetch_own_branch(&self) -> Result<Option<Oid>> {
        let Some(head) = self.fetch_branch()? else { return Ok(None) };
        if !self.is_rolls_own(&head)? {
            let (commit, branch) = (head.short(), names::RELEASE_BRANCH);
            bail!(msg!(
                "someone else pushed {commit} to {branch}, which Roll neither overwrites nor merges; merge it yourself, or delete the branch"
            ));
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
