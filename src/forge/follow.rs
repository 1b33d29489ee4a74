//! Follows a pull request, a card's or a release's, until its proposer has something to do.
//!
//! It merges only the head that it was given, and only when asked to.

use std::time::Instant;

use anyhow::{Context, Result};

use super::ci::readiness::{self, Delays, MergeOutcome, Readiness};
use super::ci::{self, Head, Service};
use super::host::{
    ChangeRequest, CiCheck, CommitMessage, Host, HostResult, MergeMethod, PullState, strip_command,
};
use super::{Forge, HostClient, Patience};
use crate::git::names;
use crate::ids::Oid;
use crate::lang::{Message, msg};

/// A commit that has been pushed, and the pull request that proposes it.
pub struct Proposal {
    pub number: u64,
    pub head: Head,
    /// The reviews that have been answered, and are no news.
    pub answered: Vec<u64>,
    /// Whether any move of the base ends the wait. Otherwise CI is left to finish first.
    pub needs_newest_base: bool,
}

/// Where following has led.
#[derive(Debug)]
pub enum Progress {
    /// CI is green on the head, and nobody objects.
    Ready,
    /// The host says that the base moved to this commit.
    Merged(Oid),
    Closed,
    /// The head has to be made again on the new base.
    BaseMoved,
    /// The branch holds this commit instead of the head.
    Replaced(Oid),
    /// The reviews that are new. There is at least one.
    ChangesRequested(Vec<ChangeRequest>),
    /// The checks that the change has turned red, each with its log.
    Red(Vec<CiCheck>),
    /// Why CI is red through no fault of the change.
    Broken(Message),
    /// Why only a person can let CI go on.
    Held(Message),
    /// Who has yet to look at the answer to their review.
    Opposed(String),
    /// What was still awaited when the time to wait was up.
    StillOpen(Message),
}

/// What came of asking for the merge.
pub enum Merging {
    Done(Oid),
    /// The forge has queued it or put it off, so it is to be followed further.
    Later,
    /// The policy leaves merging to a person.
    ForPerson,
    /// Why a person has to look.
    Stuck(Message),
}

enum Look {
    Found(Progress),
    /// What is awaited.
    Again(Message),
}

pub struct PullFollower<'a> {
    forge: &'a Forge,
    client: &'a HostClient,
    patience: Patience<'a>,
    proposal: Proposal,
    ci: ci::CiFollower<'a>,
    delays: Delays,
    started: Instant,
    /// What has to be waited for before the next look.
    awaited: Option<Message>,
    is_in_forge_queue: bool,
}

impl<'a> PullFollower<'a> {
    pub fn new(forge: &'a Forge, proposal: Proposal, patience: Patience<'a>) -> Result<Self> {
        let client = forge.hosted.as_ref().context("a pull request needs a remote")?;
        let service = Service { hosted: client, repo: &forge.repo, patience };
        Ok(Self {
            ci: service.follow(proposal.head.clone())?,
            delays: Delays::default(),
            started: Instant::now(),
            awaited: None,
            is_in_forge_queue: false,
            forge,
            client,
            patience,
            proposal,
        })
    }

    /// Looks, and looks again after each pause. `on_wait` is told what each pause is for.
    pub fn follow(&mut self, on_wait: &mut dyn FnMut(&Message)) -> Result<Progress> {
        let progress = self.follow_until(on_wait, &|| Ok(false))?;
        progress.context("nothing ends the following early")
    }

    /// The same, but `None` as soon as `has_news`, which is asked before each look, says so.
    pub fn follow_until(
        &mut self,
        on_wait: &mut dyn FnMut(&Message),
        has_news: &dyn Fn() -> Result<bool>,
    ) -> Result<Option<Progress>> {
        loop {
            if let Some(awaited) = self.awaited.take() {
                // Settling takes only a few more looks, which no limit on waiting cuts short.
                if self.started.elapsed() >= self.patience.longest && awaited != readiness::SETTLING
                {
                    return Ok(Some(Progress::StillOpen(awaited)));
                }
                on_wait(&awaited);
                self.patience.stop.sleep(self.client.settings.poll)?;
            }
            if has_news()? {
                return Ok(None);
            }
            match self.look()? {
                Look::Found(progress) => return Ok(Some(progress)),
                Look::Again(awaited) => self.wait_for(awaited),
            }
        }
    }

    /// Has the next [`Self::follow`] begin with a pause.
    pub fn wait_for(&mut self, awaited: impl Into<Message>) {
        self.awaited = Some(awaited.into());
    }

    /// Asks the host to merge exactly the head. The caller has just seen that the base has not moved.
    pub fn merge(&mut self, message: &CommitMessage) -> Result<Merging> {
        match self.client.method() {
            Some(method) => self.merge_by(method, message),
            None => Ok(Merging::ForPerson),
        }
    }

    /// The same for a person who has said so. Where the policy leaves merging to them, it takes
    /// the first method that the repository allows.
    pub fn merge_as_told(&mut self, message: &CommitMessage) -> Result<Merging> {
        let all = [MergeMethod::Squash, MergeMethod::Merge, MergeMethod::Rebase];
        let is_allowed =
            |method: &MergeMethod| self.client.host.check_access(Some(*method)).is_ok();
        let method = self.client.method().or_else(|| all.into_iter().find(is_allowed));
        self.merge_by(method.unwrap_or(MergeMethod::Squash), message)
    }

    fn merge_by(&mut self, method: MergeMethod, message: &CommitMessage) -> Result<Merging> {
        let (number, head) = (self.proposal.number, &self.proposal.head.commit);
        let title = format!("{} (#{number})", message.title);
        let message = CommitMessage { title, body: message.body.clone() };
        let answer = self.ask(|host| host.merge(number, head, method, &message))?;
        Ok(match self.delays.after(answer) {
            MergeOutcome::Merged(commit) => Merging::Done(commit),
            MergeOutcome::Stuck(why) => Merging::Stuck(why),
            MergeOutcome::Again(awaited) => {
                self.is_in_forge_queue = awaited == readiness::QUEUED;
                self.wait_for(awaited);
                Merging::Later
            }
        })
    }

    /// Whether the forge's own merge queue had the pull request when it was last asked.
    pub fn is_in_forge_queue(&self) -> bool {
        self.is_in_forge_queue
    }

    pub fn fetch_is_in_forge_queue(&mut self) -> Result<bool> {
        self.is_in_forge_queue = self.ask(|host| host.is_queued(self.proposal.number))?;
        Ok(self.is_in_forge_queue)
    }

    fn look(&mut self) -> Result<Look> {
        let number = self.proposal.number;
        let found = |progress| Ok(Look::Found(progress));
        let pull = self.ask(|host| host.fetch_pull(number))?;
        match pull.state {
            PullState::Merged(commit) => return found(Progress::Merged(commit)),
            PullState::Closed => return found(Progress::Closed),
            PullState::Open => {}
        }
        if pull.head != self.proposal.head.commit {
            return self.look_at_branch();
        }
        if self.is_in_forge_queue && self.fetch_is_in_forge_queue()? {
            return Ok(Look::Again(readiness::QUEUED.into()));
        }
        // With a conflict it would get no CI run, and its required checks would be awaited for ever.
        if (pull.conflicts || self.proposal.needs_newest_base) && self.fetch_has_base_moved()? {
            // Whatever is ahead in the forge's queue moves the base, and a push would lose the place.
            return match self.fetch_is_in_forge_queue()? {
                true => Ok(Look::Again(readiness::QUEUED.into())),
                false => found(Progress::BaseMoved),
            };
        }

        let readiness = self.ci.look()?;
        let requests = self.ask(|host| host.fetch_change_requests(number))?;
        let mut new = requests.clone();
        new.retain(|request| !self.proposal.answered.contains(&request.id));
        // One that is a `/roll` command has been acted on as that.
        new.retain(|request| strip_command(&request.text).is_none());
        if !new.is_empty() {
            return found(Progress::ChangesRequested(new));
        }
        match readiness.given(&requests) {
            // The base may have been mended since, or silence may be the only sign of a conflict.
            Readiness::Broken(_) | Readiness::Silent(_) if self.fetch_has_base_moved()? => {
                found(Progress::BaseMoved)
            }
            Readiness::Running(awaited) | Readiness::Silent(awaited) => Ok(Look::Again(awaited)),
            Readiness::Settling => Ok(Look::Again(readiness::SETTLING.into())),
            Readiness::Red(checks) => found(Progress::Red(checks)),
            Readiness::Broken(why) => found(Progress::Broken(why)),
            Readiness::Held(why) => found(Progress::Held(why)),
            Readiness::Opposed(author) => found(Progress::Opposed(author)),
            Readiness::Ready => found(Progress::Ready),
        }
    }

    /// For a pull request that shows another head: the host may only be slow, so git is asked.
    fn look_at_branch(&self) -> Result<Look> {
        let head = &self.proposal.head;
        let theirs = self.forge.require_remote()?.fetch_one(&names::head(&head.branch))?;
        Ok(match theirs.filter(|theirs| *theirs != head.commit) {
            Some(theirs) => Look::Found(Progress::Replaced(theirs)),
            None => Look::Again(msg!("the pull request does not show the pushed commit yet")),
        })
    }

    fn fetch_has_base_moved(&self) -> Result<bool> {
        Ok(self.forge.fetch_base()? != self.proposal.head.parent)
    }

    fn ask<T>(&self, ask: impl Fn(&dyn Host) -> HostResult<T>) -> Result<T> {
        self.client.patiently(self.patience, || ask(&*self.client.host))
    }
}
