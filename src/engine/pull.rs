//! Lands a card through a pull request: publish, wait for CI, merge exactly that head.
//!
//! A card waits for its first CI run outside the merge queue. If the base has moved by the time
//! that its turn comes, it keeps the turn through its new gate and CI run, so that it lands next.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use super::Engine;
use super::driver::{Driver, Outside};
use super::live::Doing;
use crate::evidence::{store, view};
use crate::forge::Hosted;
use crate::forge::host::{Ci, FailedJob, HostError, HostResult, Merge, Message, PullState};
use crate::git::history::evidence_trailers;
use crate::git::{Push, Pushed, Remote, names};
use crate::ids::{CardId, Oid};
use crate::ledger::event::{Awaited, Event, Published, Seal, Setback, Work};
use crate::ledger::record::{Cause, Failure};
use crate::process::Stop;
use crate::text;

/// How many answers in a row may fail to come before the forge counts as down.
const MOST_OUTAGES: u32 = 6;

/// How often a merge may be put off before a person is asked to look.
const MOST_DELAYS: u32 = 20;

/// What one look at a pull request leads to.
enum Next {
    /// An event was recorded, or the card was left waiting.
    Decided,
    LookAgain(String),
}

impl Engine {
    /// Asks the host, waiting out rate limits and short outages.
    fn patiently<T>(
        &self,
        hosted: &Hosted,
        stop: &Stop,
        mut ask: impl FnMut() -> HostResult<T>,
    ) -> Result<T> {
        let (started, mut outages) = (Instant::now(), 0);
        loop {
            let error = match ask() {
                Ok(answer) => return Ok(answer),
                Err(error) => error,
            };
            let pause = match &error {
                HostError::Limited { wait }
                    if started.elapsed() + *wait <= self.workspace.policy.limits.wait =>
                {
                    *wait
                }
                HostError::Unavailable(_) if outages < MOST_OUTAGES => {
                    outages += 1;
                    (hosted.settings.poll * 2_u32.pow(outages - 1)).min(Duration::from_mins(2))
                }
                _ => return Err(anyhow!(error).context(Outside("the forge failed"))),
            };
            stop.sleep(pause)?;
        }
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
    pub(super) fn land_by_pull(&mut self, hosted: &Hosted, work: &Work) -> Result<()> {
        match self.publish_and_follow(hosted, work) {
            Err(error) if matches!(error.downcast_ref(), Some(HostError::Limited { .. })) => {
                self.wait(format!("{error:#}"), Awaited::Forge)
            }
            result => result,
        }
    }

    fn publish_and_follow(&mut self, hosted: &Hosted, work: &Work) -> Result<()> {
        let sealed = self.cycle.seal.as_ref().map(|seal| &seal.commit);
        if sealed.is_none() || self.cycle.published.as_ref().map(|pull| &pull.head) != sealed {
            self.show(Doing::Land, None, "opening the pull request");
            if !self.look_at_pull()? && self.is_ready_to_offer()? {
                let seal = self.seal(work)?;
                self.publish(hosted, &seal)?;
            }
            return Ok(());
        }
        let (pull, seal) = self
            .cycle
            .published
            .clone()
            .zip(self.cycle.seal.clone())
            .context("nothing is published")?;
        let (started, mut delays) = (Instant::now(), 0);
        loop {
            let Next::LookAgain(awaited) = self.look(hosted, &pull, &seal, &mut delays)? else {
                return Ok(());
            };
            if started.elapsed() >= self.engine.workspace.policy.limits.wait {
                return self
                    .wait(format!("pull request #{}: {awaited}", pull.number), Awaited::Forge);
            }
            self.free_job()?;
            self.show(Doing::Ci, None, &awaited);
            self.stop.sleep(hosted.settings.poll)?;
        }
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

    fn publish(&mut self, hosted: &Hosted, seal: &Seal) -> Result<()> {
        let (engine, remote, branch) = (self.engine, self.remote()?, names::branch(&self.card));
        let theirs = self.fetch_branch()?;
        if theirs.as_ref() != Some(&seal.commit) {
            if let Some(head) = &theirs
                && !self.is_rolls_own(head)?
            {
                return self.wait_on_foreign_push(head);
            }
            let push = || {
                engine.forge.push_evidence(&self.card)?;
                remote.push_large_files(&seal.commit)?;
                match remote.push(&[Push {
                    name: names::head(&branch),
                    to: Some(seal.commit.clone()),
                    expected: Some(theirs),
                }])? {
                    Pushed::Declined(why) => Err(anyhow!("origin declined {branch}: {why}")),
                    pushed => Ok(pushed),
                }
            };
            if push().context(Outside("cannot push"))? == Pushed::Raced {
                return self.lose_race("its branch keeps moving on origin");
            }
        }
        let body = view::pull_request_body(&engine.workspace.templates, &self.load_evidence()?.1)?;
        let body =
            format!("{}\n\n{}", body.trim_end(), names::trailers(&self.card, &seal.evidence));
        let message = Message { body, ..self.message(&seal.evidence) };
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
        }))
    }

    fn look(
        &mut self,
        hosted: &Hosted,
        published: &Published,
        seal: &Seal,
        delays: &mut u32,
    ) -> Result<Next> {
        let (host, number, base) = (&hosted.host, published.number, &self.engine.forge.base.branch);
        let decided = |recorded: Result<()>| recorded.map(|()| Next::Decided);
        let pull = self.ask_host(hosted, || host.fetch_pull(number))?;
        if self.act_on(number, pull.state)? {
            return Ok(Next::Decided);
        }
        if pull.head != seal.commit {
            return match self.fetch_branch()?.filter(|head| *head != seal.commit) {
                Some(head) => decided(self.wait_on_foreign_push(&head)),
                None => Ok(Next::LookAgain("it does not show the pushed commit yet".to_owned())),
            };
        }
        let ci = self.ask_host(hosted, || host.fetch_ci(&seal.commit, base))?;
        let requests = self.ask_host(hosted, || host.fetch_change_requests(number))?;
        let new: Vec<_> =
            requests.iter().filter(|request| !self.cycle.requests.contains(&request.id)).collect();
        if let Some(first) = new.first() {
            let detail = new
                .iter()
                .map(|request| format!("{} wrote:\n{}\n\n", request.author, request.text))
                .collect::<String>();
            let setback = Setback::new(
                format!("{} requests changes on pull request #{number}", first.author),
                self.masked(&detail),
            );
            return decided(self.record(Event::SentBack(Setback {
                requests: new.iter().map(|request| request.id).collect(),
                ..setback
            })));
        }
        let leave =
            |driver: &mut Self, why: &str| {
                decided(driver.wait(
                    format!("pull request #{number} {why}: {}", published.url),
                    Awaited::Forge,
                ))
            };
        match ci {
            Ci::Failed(jobs) => return decided(self.record(Event::SentBack(self.red_ci(&jobs)))),
            Ci::NeedsPerson(why) => return leave(self, &format!("needs a person ({why})")),
            // A pull request that conflicts with its base gets no CI run at all.
            Ci::Absent if hosted.settings.ci_required && !self.is_ready_to_offer()? => {
                return Ok(Next::Decided);
            }
            Ci::Absent if hosted.settings.ci_required => {
                return Ok(Next::LookAgain(
                    "no CI has reported (a repository without CI needs `ci: none`)".to_owned(),
                ));
            }
            Ci::Running(names) => {
                return Ok(Next::LookAgain(format!(
                    "CI is running: {}",
                    text::clip(&names.join(", "), 120)
                )));
            }
            Ci::Absent | Ci::Passed => {}
        }
        if let Some(request) = requests.first() {
            return leave(
                self,
                &format!(
                    "has answered {}'s review, and waits for them to look again",
                    request.author
                ),
            );
        }
        self.take_turn()?;
        if !self.is_ready_to_offer()? {
            return Ok(Next::Decided);
        }
        let Some(method) = hosted.method() else {
            return leave(self, "is ready for a person to merge");
        };
        let message = self.message(&seal.evidence);
        let message = Message { title: format!("{} (#{number})", message.title), ..message };
        match self.ask_host(hosted, || host.merge(number, &seal.commit, method, &message))? {
            Merge::Done(commit) => decided(self.record(Event::Merged { commit })),
            Merge::Queued => Ok(Next::LookAgain("it is in the forge's merge queue".to_owned())),
            Merge::NotNow(why) if *delays < MOST_DELAYS => {
                *delays += 1;
                Ok(Next::LookAgain(why))
            }
            Merge::NotNow(why) | Merge::NeedsPerson(why) => {
                leave(self, &format!("cannot be merged yet ({why})"))
            }
        }
    }

    fn red_ci(&self, jobs: &[FailedJob]) -> Setback {
        let names: Vec<&str> = jobs.iter().map(|job| job.name.as_str()).collect();
        let logs: String = jobs
            .iter()
            .map(|job| format!("The job {} failed:\n{}\n\n", job.name, job.log))
            .collect();
        Setback::new(
            format!("CI is red: {}", text::clip(&text::one_line(&names.join(", ")), 200)),
            self.masked(&logs),
        )
    }

    fn masked(&self, text: &str) -> String {
        text::head_and_tail(&self.engine.slots.secrets().mask(&text::plain(text)), 48 * 1024)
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
        if self.cycle.commits.contains(head) {
            return Ok(true);
        }
        let repo = &self.engine.workspace.repo;
        let Some((_, evidence)) = evidence_trailers(&repo.load_message(head)?)
            .into_iter()
            .find(|(card, _)| *card == self.card)
        else {
            return Ok(false);
        };
        if !repo.has_object(&evidence)? {
            self.remote()?
                .fetch_one(&names::evidence(&self.card))
                .context(Outside("cannot fetch"))?;
        }
        // An amended commit keeps its trailers, but not its tree.
        Ok(store::load_manifest(repo, &evidence)?.and_then(|manifest| manifest.tree)
            == Some(repo.tree_of(head)?))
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

    fn ask_host<T>(&self, hosted: &Hosted, ask: impl FnMut() -> HostResult<T>) -> Result<T> {
        self.engine.patiently(hosted, self.stop, ask)
    }

    fn remote(&self) -> Result<&'e Remote> {
        self.engine.forge.remote.as_ref().context("a pull request needs a remote")
    }
}
