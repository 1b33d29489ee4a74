//! Lands a card through a pull request: publish, wait for CI, merge exactly that head.
//!
//! A card waits for its first CI run outside the merge queue. If the base has moved by the time
//! that its turn comes, it keeps the turn through its new gate and CI run, so that it lands next.

mod watch;

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::Engine;
use super::driver::{Driver, Outside};
use super::live::Doing;
use crate::evidence::view;
use crate::forge::host::{HostError, HostResult, Message, PullState};
use crate::forge::{HostClient, Patience};
use crate::git::{Declined, Push, Pushed, Remote, names};
use crate::ids::{CardId, Oid};
use crate::ledger::event::{Awaited, Event, LandingCommit, Published, Work};
use crate::model::{Cause, Failure};
use crate::process::Stop;

impl Engine {
    /// How long a wait that starts now may last: `limits.wait`, and never past `--wait`.
    pub(super) fn longest_wait(&self) -> Duration {
        let passed = Timestamp::now().duration_since(self.started).unsigned_abs();
        let left = self.options.wait.map_or(Duration::MAX, |wait| wait.saturating_sub(passed));
        left.min(self.workspace.policy.limits.wait)
    }

    /// Asks the host, waiting out rate limits and short outages.
    fn patiently<T>(
        &self,
        hosted: &HostClient,
        stop: &Stop,
        ask: impl FnMut() -> HostResult<T>,
    ) -> Result<T> {
        hosted.patiently(Patience { longest: self.longest_wait(), stop }, ask).map_err(blame_forge)
    }

    /// Records the merge of a pull request that a person merged after its cycle was over or lost.
    pub(super) fn adopt_merged_pull(&self, card: &CardId) -> Result<()> {
        let Some(hosted) = &self.forge.hosted else { return Ok(()) };
        let pull = self.patiently(hosted, &self.stop, || {
            hosted.host.find_pull(&names::branch(card), &self.forge.base.branch)
        })?;
        let Some(PullState::Merged(commit)) = pull.map(|pull| pull.state) else { return Ok(()) };
        self.fetch_base()?;
        let is_unrecorded = {
            let history = self.history.lock();
            history.contains(&commit) && history.delivery(card, &[]).is_none()
        };
        if is_unrecorded { self.forge.record_merge(card, &commit) } else { Ok(()) }
    }
}

impl<'e> Driver<'e> {
    pub(super) fn land_by_pull(&mut self, hosted: &HostClient, work: &Work) -> Result<()> {
        match self.publish_and_follow(hosted, work) {
            Err(error) if matches!(error.downcast_ref(), Some(HostError::Limited { .. })) => {
                self.wait(format!("{error:#}"), Awaited::Forge)
            }
            result => result,
        }
    }

    fn publish_and_follow(&mut self, hosted: &HostClient, work: &Work) -> Result<()> {
        let sealed = self.cycle.landing.as_ref().map(|seal| &seal.commit);
        if sealed.is_none() || self.cycle.published.as_ref().map(|pull| &pull.head) != sealed {
            self.show(Doing::Land, None, "opening the pull request");
            if !self.look_at_pull()? && self.is_on_the_base()? {
                let seal = self.seal(work)?;
                self.publish(hosted, &seal)?;
            }
            return Ok(());
        }
        let (pull, seal) = self
            .cycle
            .published
            .clone()
            .zip(self.cycle.landing.clone())
            .context("nothing is published")?;
        self.watch(hosted, pull, seal)
    }

    /// Acts on a pull request that has been merged or closed. Returns whether it has been.
    pub(super) fn look_at_pull(&mut self) -> Result<bool> {
        let (Some(hosted), Some(published)) = (&self.engine.forge.hosted, &self.cycle.published)
        else {
            return Ok(false);
        };
        let pull = self.ask_host(hosted, || hosted.host.fetch_pull(published.number))?;
        self.act_on(pull.number, pull.state)
    }

    /// As [`Self::is_ready_to_offer`]. What moved the base may have been this very pull request,
    /// merged a moment ago with no trailer, and then the card is done and not empty.
    fn is_on_the_base(&mut self) -> Result<bool> {
        let is_ready = self.is_ready_to_offer()?;
        if !is_ready && self.cycle.loose_end().is_none() {
            self.look_at_pull()?;
        }
        Ok(is_ready)
    }

    fn act_on(&mut self, number: u64, state: PullState) -> Result<bool> {
        let event = match state {
            PullState::Open => return Ok(false),
            PullState::Merged(commit) => Event::Merged { commit },
            PullState::Closed => {
                let reason = format!("pull request #{number} was closed without a merge");
                Event::Failing { failure: Failure { cause: Cause::Card, reason }, block: true }
            }
        };
        self.record(event).map(|()| true)
    }

    fn publish(&mut self, hosted: &HostClient, seal: &LandingCommit) -> Result<()> {
        let (engine, remote, branch) = (self.engine, self.remote()?, names::branch(&self.card));
        let theirs = self.fetch_branch()?;
        if theirs.as_ref() != Some(&seal.commit) {
            if let Some(head) = &theirs
                && !self.is_rolls_own(head)?
            {
                return self.wait_on_foreign_push(head);
            }
            let push = || -> Result<Pushed> {
                engine.forge.push_evidence(&self.card)?;
                remote.push_large_files(&seal.commit)?;
                match remote.push(&[Push {
                    name: names::head(&branch),
                    to: Some(seal.commit.clone()),
                    expected: Some(theirs),
                }])? {
                    Pushed::Declined(why) => Err(Declined { what: branch.clone(), why }.into()),
                    pushed => Ok(pushed),
                }
            };
            match push() {
                Ok(Pushed::Raced) => return self.lose_race("its branch keeps moving on origin"),
                Ok(_) => {}
                Err(error) => return self.answer_refusal(error.context(Outside("cannot push"))),
            }
        }
        let body = view::pull_request_body(&engine.workspace.templates, &self.load_evidence()?.1)?;
        let body =
            format!("{}\n\n{}", body.trim_end(), names::trailers(&self.card, &seal.evidence));
        let message = Message { body, ..self.load_message(seal)? };
        let pull = self.ask_host(hosted, || {
            hosted.host.propose(&branch, &engine.forge.base.branch, &message)
        })?;
        if let Some(request) = self.cycle.requests.last() {
            let summary =
                crate::role::prompt::fenced(self.cycle.summary.as_deref().unwrap_or_default());
            let text = format!(
                "The requested changes went to the builder, and {} is its answer. In its words:\n\n{summary}",
                seal.commit
            );
            self.ask_host(hosted, || {
                hosted.host.comment(pull.number, &format!("answer-{request}"), &text)
            })?;
        }
        self.record(Event::Published(Published {
            number: pull.number,
            url: pull.url,
            head: seal.commit.clone(),
        }))?;
        self.offer_handover(seal, None);
        Ok(())
    }

    fn wait_on_foreign_push(&mut self, head: &Oid) -> Result<()> {
        let branch = names::branch(&self.card);
        let reason = format!(
            "someone else pushed {} to {branch}, which Roll neither overwrites nor merges; merge it yourself, or delete the branch",
            head.short()
        );
        self.wait(reason, Awaited::Forge)
    }

    /// Whether `head` is a commit that Roll sealed for this card, here or in another clone.
    fn is_rolls_own(&self, head: &Oid) -> Result<bool> {
        Ok(self.cycle.commits.contains(head)
            || self.fetch_evidence_of(head).context(Outside("cannot fetch"))?.is_some())
    }

    fn fetch_branch(&self) -> Result<Option<Oid>> {
        self.remote()?
            .fetch_one(&names::head(&names::branch(&self.card)))
            .context(Outside("cannot fetch"))
    }

    /// Leaves a branch that has moved on from what Roll pushed.
    pub(super) fn delete_remote_branch(&self) -> Result<()> {
        let Some(published) = &self.cycle.published else { return Ok(()) };
        let branch = names::branch(&self.card);
        self.remote()?.push(&[Push {
            name: names::head(&branch),
            to: None,
            expected: Some(Some(published.head.clone())),
        }])?;
        self.engine.workspace.repo.delete_ref(&names::fetched(&names::head(&branch)))
    }

    fn ask_host<T>(&self, hosted: &HostClient, ask: impl FnMut() -> HostResult<T>) -> Result<T> {
        self.engine.patiently(hosted, self.stop, ask)
    }

    pub(super) fn remote(&self) -> Result<&'e Remote> {
        self.engine.forge.remote.as_ref().context("a pull request needs a remote")
    }
}

fn blame_forge(error: anyhow::Error) -> anyhow::Error {
    if error.is::<HostError>() { error.context(Outside("the forge failed")) } else { error }
}
