//! Follows a published pull request until it merges, goes back to the builder, or needs a person.

use std::time::Instant;

use anyhow::{Context, Result};

use super::blame_forge;
use crate::engine::driver::{Driver, Outside};
use crate::engine::live::Doing;
use crate::forge::ci::{Follower, Head, Service};
use crate::forge::host::{ChangeRequest, Check, Message};
use crate::forge::readiness::{self, Asked, Delays, Readiness};
use crate::forge::{HostClient, Patience};
use crate::git::names;
use crate::ledger::event::{Awaited, Event, Feedback, LandingCommit, Published};
use crate::model::{Cause, Failure};
use crate::text;

const FEEDBACK_BYTES: usize = 48 * 1024;

struct Watch<'a> {
    hosted: &'a HostClient,
    number: u64,
    seal: &'a LandingCommit,
    ci: Follower<'a>,
    delays: Delays,
}

/// What one look at a pull request leads to.
enum Next {
    /// An event was recorded, or the card was left waiting.
    Decided,
    LookAgain(String),
    /// Only a few more looks are needed, which no limit on waiting cuts short.
    Settle,
    /// Only a person can move it on. The text follows "pull request #N".
    Leave(String),
}

impl Driver<'_> {
    pub(super) fn watch(
        &mut self,
        hosted: &HostClient,
        pull: Published,
        seal: LandingCommit,
    ) -> Result<()> {
        let (engine, started) = (self.engine, Instant::now());
        let patience = Patience { longest: engine.longest_wait(), stop: self.stop };
        let (parent, replaced) = (self.cycle.base.clone(), self.cycle.replaced.clone());
        let head = Head {
            commit: &seal.commit,
            branch: &names::branch(&self.card),
            parent: &parent,
            base: &engine.forge.base.branch,
            replaces: replaced.as_ref(),
        };
        let service = Service { hosted, repo: &engine.workspace.repo, patience };
        let ci = service.follow(head).map_err(blame_forge)?;
        let Published { number, url, .. } = pull;
        let mut watch = Watch { hosted, number, seal: &seal, ci, delays: Delays::default() };
        let why = loop {
            let awaited = match self.look(&mut watch)? {
                Next::Decided => return Ok(()),
                Next::Leave(why) => break why,
                Next::Settle => readiness::SETTLING.to_owned(),
                Next::LookAgain(awaited) if started.elapsed() < patience.longest => awaited,
                Next::LookAgain(awaited) => break format!("is still open, and {awaited}"),
            };
            self.free_job()?;
            self.show(Doing::Ci, None, &awaited);
            self.stop.sleep(hosted.settings.poll)?;
        };
        self.wait(format!("pull request #{number} {why}: {url}"), Awaited::Forge)
    }

    fn look(&mut self, watch: &mut Watch) -> Result<Next> {
        let (hosted, number, head) = (watch.hosted, watch.number, &watch.seal.commit);
        let pull = self.ask_host(hosted, || hosted.host.fetch_pull(number))?;
        if self.act_on(number, pull.state)? {
            return Ok(Next::Decided);
        }
        if pull.head != *head {
            return match self.fetch_branch()?.filter(|theirs| theirs != head) {
                Some(theirs) => self.wait_on_foreign_push(&theirs).map(|()| Next::Decided),
                None => Ok(Next::LookAgain("it does not show the pushed commit yet".to_owned())),
            };
        }
        // It would get no CI run, and its required checks would be awaited for ever.
        if pull.conflicts && !self.is_on_the_base()? {
            return Ok(Next::Decided);
        }

        let readiness = watch.ci.look().map_err(blame_forge)?;
        let requests = self.ask_host(hosted, || hosted.host.fetch_change_requests(number))?;
        if let Some(feedback) = self.new_objections(number, &requests) {
            return self.send_back(feedback);
        }
        match readiness.given(&requests) {
            Readiness::Red(checks) => self.send_back(self.red_ci(&checks)),
            // The base may have been mended since.
            Readiness::Broken(_) if !self.is_on_the_base()? => Ok(Next::Decided),
            Readiness::Broken(why) => {
                let failure = Failure { cause: Cause::Env, reason: self.engine.mask(&why) };
                self.record(Event::Failing { failure, block: false }).map(|()| Next::Decided)
            }
            Readiness::Settling => Ok(Next::Settle),
            Readiness::Held(why) => Ok(Next::Leave(format!("is held, because {why}"))),
            Readiness::Running(awaited) => Ok(Next::LookAgain(awaited)),
            Readiness::Silent(awaited) => {
                Ok(if self.is_on_the_base()? { Next::LookAgain(awaited) } else { Next::Decided })
            }
            Readiness::Opposed(author) => Ok(Next::Leave(format!(
                "has answered {author}'s review, and waits for them to look again"
            ))),
            Readiness::Ready => self.merge_pull(watch),
        }
    }

    fn merge_pull(&mut self, watch: &mut Watch) -> Result<Next> {
        let (hosted, number) = (watch.hosted, watch.number);
        self.take_turn()?;
        // Whatever is ahead in the forge's queue moves the base, and a push would lose the place.
        let tip = self.engine.fetch_base().context(Outside("cannot fetch the base"))?;
        if tip != self.cycle.base {
            if self.ask_host(hosted, || hosted.host.is_queued(number))? {
                return Ok(Next::LookAgain(readiness::QUEUED.to_owned()));
            }
            if self.look_at_pull()? {
                return Ok(Next::Decided);
            }
        }
        if !self.is_on_the_base()? {
            return Ok(Next::Decided);
        }
        let Some(method) = hosted.method() else {
            return Ok(Next::Leave("is ready for a person to merge".to_owned()));
        };
        let message = self.load_message(watch.seal)?;
        let message = Message { title: format!("{} (#{number})", message.title), ..message };
        let merge = || hosted.host.merge(number, &watch.seal.commit, method, &message);
        let answer = self.ask_host(hosted, merge)?;
        match watch.delays.after(answer) {
            Asked::Merged(commit) => self.record(Event::Merged { commit }).map(|()| Next::Decided),
            Asked::Again(awaited) => Ok(Next::LookAgain(awaited)),
            Asked::Stuck(why) => Ok(Next::Leave(format!("cannot be merged yet ({why})"))),
        }
    }

    fn send_back(&mut self, feedback: Feedback) -> Result<Next> {
        self.record(Event::SentBack(feedback)).map(|()| Next::Decided)
    }

    /// The reviews that the builder has not been given yet.
    fn new_objections(&self, number: u64, requests: &[ChangeRequest]) -> Option<Feedback> {
        let new = requests.iter().filter(|request| !self.cycle.requests.contains(&request.id));
        let first = &new.clone().next()?.author;
        let said: String = new
            .clone()
            .map(|request| format!("{} wrote:\n{}\n\n", request.author, request.text))
            .collect();
        let summary = format!("{first} requests changes on pull request #{number}");
        let requests = new.map(|request| request.id).collect();
        Some(Feedback { requests, ..Feedback::new(summary, self.masked(&said)) })
    }

    fn red_ci(&self, checks: &[Check]) -> Feedback {
        let log = |check: &Check| format!("The job {} failed:\n{}\n\n", check.name, check.summary);
        let logs: String = checks.iter().map(log).collect();
        Feedback::new(readiness::describe_red(checks), self.masked(&logs))
    }

    fn masked(&self, text: &str) -> String {
        text::head_and_tail(&self.engine.mask(&text::plain(text)), FEEDBACK_BYTES)
    }
}
