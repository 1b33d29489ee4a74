//! Follows a published pull request until it merges, goes back to the builder, or needs a person.

use std::time::Instant;

use anyhow::{Context, Result};

use crate::engine::driver::{Driver, Outside};
use crate::engine::live::Doing;
use crate::forge::Hosted;
use crate::forge::host::{ChangeRequest, Ci, FailedJob, Merge, Message};
use crate::ledger::event::{Awaited, Event, Published, Seal, Setback};
use crate::text;

/// How often a merge may be put off before a person is asked to look.
const MOST_DELAYS: u32 = 20;

const FEEDBACK_BYTES: usize = 48 * 1024;

struct Watch<'a> {
    hosted: &'a Hosted,
    pull: Published,
    seal: Seal,
    delays: u32,
}

/// What one look at a pull request leads to.
enum Next {
    /// An event was recorded, or the card was left waiting.
    Decided,
    LookAgain(String),
    /// Only a person can move it on. The text follows "pull request #N".
    Leave(String),
}

impl Driver<'_> {
    pub(super) fn watch(&mut self, hosted: &Hosted, pull: Published, seal: Seal) -> Result<()> {
        let (mut watch, started) = (Watch { hosted, pull, seal, delays: 0 }, Instant::now());
        let why = loop {
            let awaited = match self.look(&mut watch)? {
                Next::Decided => return Ok(()),
                Next::Leave(why) => break why,
                Next::LookAgain(awaited) => awaited,
            };
            if started.elapsed() >= self.engine.workspace.policy.limits.wait {
                break format!("is still open, and {awaited}");
            }
            self.free_job()?;
            self.show(Doing::Ci, None, &awaited);
            self.stop.sleep(hosted.settings.poll)?;
        };
        let Published { number, url, .. } = watch.pull;
        self.wait(format!("pull request #{number} {why}: {url}"), Awaited::Forge)
    }

    fn look(&mut self, watch: &mut Watch) -> Result<Next> {
        let (hosted, number, head) = (watch.hosted, watch.pull.number, &watch.seal.commit);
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

        let base = &self.engine.forge.base.branch;
        let ci = self.ask_host(hosted, || hosted.host.fetch_ci(head, base))?;
        let requests = self.ask_host(hosted, || hosted.host.fetch_change_requests(number))?;
        if let Some(setback) = self.new_objections(number, &requests) {
            return self.send_back(setback);
        }
        match ci {
            Ci::Failed(jobs) => self.send_back(self.red_ci(&jobs)),
            Ci::NeedsPerson(why) => Ok(Next::Leave(format!("is held, because {why}"))),
            Ci::Running(names) => {
                let names = text::clip(&names.join(", "), 120);
                Ok(Next::LookAgain(format!("CI has not finished ({names})")))
            }
            Ci::Absent if hosted.settings.ci_required => {
                // Not every host reports a conflict, and then silence is the only sign of one.
                let silence = "no CI has reported (a repository without CI needs `ci: none`)";
                let is_current = self.is_on_the_base()?;
                Ok(if is_current { Next::LookAgain(silence.to_owned()) } else { Next::Decided })
            }
            Ci::Absent | Ci::Passed => match requests.first() {
                Some(ChangeRequest { author, .. }) => Ok(Next::Leave(format!(
                    "has answered {author}'s review, and waits for them to look again"
                ))),
                None => self.merge_pull(watch),
            },
        }
    }

    fn merge_pull(&mut self, watch: &mut Watch) -> Result<Next> {
        let (hosted, number) = (watch.hosted, watch.pull.number);
        let queued = || Next::LookAgain("it is in the forge's merge queue".to_owned());
        self.take_turn()?;
        // Whatever is ahead in the forge's queue moves the base, and a push would lose the place.
        let tip = self.engine.fetch_base().context(Outside("cannot fetch the base"))?;
        if tip != self.cycle.base {
            if self.ask_host(hosted, || hosted.host.is_queued(number))? {
                return Ok(queued());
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
        let message = self.message(&watch.seal.evidence);
        let message = Message { title: format!("{} (#{number})", message.title), ..message };
        let merge = || hosted.host.merge(number, &watch.seal.commit, method, &message);
        match self.ask_host(hosted, merge)? {
            Merge::Done(commit) => self.record(Event::Merged { commit }).map(|()| Next::Decided),
            Merge::Queued => Ok(queued()),
            Merge::NotNow(why) if watch.delays < MOST_DELAYS => {
                watch.delays += 1;
                Ok(Next::LookAgain(format!("the forge put off the merge ({why})")))
            }
            Merge::NotNow(why) | Merge::NeedsPerson(why) => {
                Ok(Next::Leave(format!("cannot be merged yet ({why})")))
            }
        }
    }

    fn send_back(&mut self, setback: Setback) -> Result<Next> {
        self.record(Event::SentBack(setback)).map(|()| Next::Decided)
    }

    /// The reviews that the builder has not been given yet.
    fn new_objections(&self, number: u64, requests: &[ChangeRequest]) -> Option<Setback> {
        let new = requests.iter().filter(|request| !self.cycle.requests.contains(&request.id));
        let first = &new.clone().next()?.author;
        let said: String = new
            .clone()
            .map(|request| format!("{} wrote:\n{}\n\n", request.author, request.text))
            .collect();
        let summary = format!("{first} requests changes on pull request #{number}");
        let requests = new.map(|request| request.id).collect();
        Some(Setback { requests, ..Setback::new(summary, self.masked(&said)) })
    }

    fn red_ci(&self, jobs: &[FailedJob]) -> Setback {
        let names: Vec<&str> = jobs.iter().map(|job| job.name.as_str()).collect();
        let logs: String = jobs
            .iter()
            .map(|job| format!("The job {} failed:\n{}\n\n", job.name, job.log))
            .collect();
        Setback::new(
            format!("CI is red: {}", text::clip(&names.join(", "), 200)),
            self.masked(&logs),
        )
    }

    fn masked(&self, text: &str) -> String {
        text::head_and_tail(&self.engine.slots.secrets().mask(&text::plain(text)), FEEDBACK_BYTES)
    }
}
