//! A card's pull request: publishing it, and what each turn of its progress means for the cycle.

use anyhow::{Context, Result};

use super::{commands, commit, handover, settle};
use crate::backlog::Row;
use crate::engine::live::Doing;
use crate::engine::open_cycle::{OpenCycle, Outside};
use crate::engine::permits::HeldJob;
use crate::evidence::view;
use crate::forge::ci::{Head, readiness};
use crate::forge::follow::{Merging, Progress, Proposal, PullFollower};
use crate::forge::host::{
    ChangeRequest, CiCheck, Command, CommitMessage, Host, HostResult, PullState,
};
use crate::forge::{Forge, HostClient};
use crate::git::{Declined, Push, Pushed, names};
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::ledger::event::{Awaited, Event, Feedback, LandingCommit, Published};
use crate::model::{Cause, Failure};
use crate::process::Stopped;
use crate::text;

const FEEDBACK_BYTES: usize = 48 * 1024;

/// The pull request that holds the cycle's landing commit.
pub(super) struct PullRequest<'e> {
    pub follower: PullFollower<'e>,
    forge: &'e Forge,
    published: Published,
}

impl<'e> PullRequest<'e> {
    pub fn open(open: &OpenCycle<'e>, forge: &'e Forge) -> Result<Self> {
        let cycle = &open.cycle;
        let published = cycle.published.clone().context("nothing is published")?;
        let proposal = Proposal {
            number: published.number,
            head: Head {
                commit: published.head.clone(),
                branch: names::branch(&open.card),
                parent: cycle.base.clone(),
                base: forge.base.branch.clone(),
                replaces: cycle.replaced.clone(),
            },
            answered: cycle.requests.clone(),
            needs_newest_base: false,
        };
        let follower = PullFollower::new(forge, proposal, open.runtime.patience(open.stop));
        Ok(Self { follower: follower.map_err(blame_forge)?, forge, published })
    }

    /// A card that has to wait gives up its job. `None` means that the owner has something to say.
    pub fn follow(
        &mut self,
        open: &OpenCycle,
        row: &Row,
        job: &mut HeldJob,
    ) -> Result<Option<Progress>> {
        let mut on_wait = |awaited: &Message| {
            job.free();
            open.show(Doing::Ci, None, awaited);
        };
        let forge = self.forge;
        let has_news = || {
            let commands = fetch_commands_from_host(open, forge)?;
            Ok(!commands.is_empty() || settle::find_remarks(open, row).is_some())
        };
        self.follower.follow_until(&mut on_wait, &has_news).map_err(blame_forge)
    }

    /// Records what `progress` means for the cycle, unless landing simply goes on.
    pub fn act_on(&self, open: &mut OpenCycle, progress: Progress) -> Result<()> {
        let number = self.published.number;
        let event = match progress {
            Progress::Ready | Progress::BaseMoved => return Ok(()),
            Progress::Merged(commit) => Event::Merged { commit },
            Progress::Closed => closed(number),
            Progress::ChangesRequested(new) => Event::SentBack(objections(open, number, &new)),
            Progress::Red(checks) => Event::SentBack(red_ci(open, &checks)),
            Progress::Broken(why) => {
                let failure =
                    Failure { cause: Cause::Env, reason: open.runtime.mask_message(&why) };
                Event::Failing { failure, block: false }
            }
            Progress::Replaced(theirs) => return wait_on_foreign_push(open, &theirs),
            Progress::Held(why) => return self.leave(open, msg!("is held, because {why}")),
            Progress::Opposed(author) => {
                let why = msg!("has answered {author}'s review, and waits for them to look again");
                return self.leave(open, why);
            }
            Progress::StillOpen(awaited) => {
                return self.leave(open, msg!("is still open, and {awaited}"));
            }
        };
        open.record(event)
    }

    pub fn merge(&mut self, open: &mut OpenCycle) -> Result<()> {
        let message = commit::load_message(open, &self.published.head)?;
        let merging = match open.cycle.may_merge {
            true => self.follower.merge_as_told(&message),
            false => self.follower.merge(&message),
        };
        match merging.map_err(blame_forge)? {
            Merging::Done(commit) => open.record(Event::Merged { commit }),
            Merging::Later if self.follower.is_in_forge_queue() => {
                open.note("the forge's merge queue has it, and tests it with those ahead of it")
            }
            Merging::Later => Ok(()),
            Merging::ForPerson => self.leave(open, msg!("is ready for a person to merge")),
            Merging::Stuck(why) => self.leave(open, msg!("cannot be merged yet ({why})")),
        }
    }

    /// Leaves the card for a person or a later run. `why` follows "pull request #N".
    fn leave(&self, open: &mut OpenCycle, why: Message) -> Result<()> {
        let Published { number, url, .. } = &self.published;
        open.wait(msg!("pull request #{number} {why}: {url}"), Awaited::Forge)
    }
}

/// The host and the number of the cycle's pull request, if it has one.
pub(super) fn on_host<'f>(open: &OpenCycle, forge: &'f Forge) -> Option<(&'f HostClient, u64)> {
    Some((forge.hosted.as_ref()?, open.cycle.published.as_ref()?.number))
}

/// The event for a pull request of the cycle's that has been merged or closed.
pub(super) fn fetch_ending(open: &OpenCycle, forge: &Forge) -> Result<Option<Event>> {
    let Some((_, number)) = on_host(open, forge) else { return Ok(None) };
    let pull = ask_host(open, forge, |host| host.fetch_pull(number))?;
    Ok(match pull.state {
        PullState::Open => None,
        PullState::Merged(commit) => Some(Event::Merged { commit }),
        PullState::Closed => Some(closed(pull.number)),
    })
}

/// The `/roll` commands on the cycle's pull request that have yet to be acted on.
pub(super) fn fetch_commands(open: &OpenCycle, forge: &Forge) -> Result<Vec<Command>> {
    fetch_commands_from_host(open, forge).map_err(blame_forge)
}

fn fetch_commands_from_host(open: &OpenCycle, forge: &Forge) -> Result<Vec<Command>> {
    let Some((client, number)) = on_host(open, forge) else { return Ok(Vec::new()) };
    let heard = commands::list_heard(&open.runtime.ledger, &open.card)?;
    let fetch = || client.host.fetch_commands(number, &heard);
    client.patiently(open.runtime.patience(open.stop), fetch)
}

/// Comments on the cycle's pull request, if it has one. A failure only becomes a note.
pub(super) fn tell(open: &OpenCycle, forge: &Forge, key: &str, text: &str) -> Result<()> {
    let Some((client, number)) = on_host(open, forge) else { return Ok(()) };
    let sent = client.host.comment(number, key, &open.runtime.mask(text));
    open.or_note("comment on its pull request", sent.map_err(Into::into))
}

/// Pushes the commit to the card's branch, and opens or updates its pull request. Nothing is
/// recorded if the branch moves on origin at that very moment.
pub(super) fn publish(open: &mut OpenCycle, forge: &Forge, landing: &LandingCommit) -> Result<()> {
    let branch = names::branch(&open.card);
    let theirs = forge.require_remote()?.fetch_one(&names::head(&branch));
    let theirs = theirs.context(Outside("cannot fetch"))?;
    if theirs.as_ref() != Some(&landing.commit) {
        if let Some(head) = &theirs
            && !is_rolls_own(open, forge, head)?
        {
            return wait_on_foreign_push(open, head);
        }
        match push(open, forge, &landing.commit, theirs) {
            Ok(Pushed::Raced) => return Ok(()),
            Ok(_) => {}
            Err(error) => {
                return commit::answer_refusal(open, error.context(Outside("cannot push")));
            }
        }
    }
    let templates = &open.runtime.workspace.templates;
    let body = view::pull_request_body(templates, &open.load_evidence()?.1)?;
    let body = format!(
        "{}\n\n{}",
        body.trim_end(),
        commit::trailers(&open.cycle.brief, &landing.evidence)
    );
    let message = CommitMessage { body, ..commit::load_message(open, &landing.commit)? };
    let pull = ask_host(open, forge, |host| host.propose(&branch, &forge.base.branch, &message))?;
    if let Some(request) = open.cycle.requests.last() {
        let summary = text::fenced(open.cycle.summary.as_deref().unwrap_or_default());
        let text = format!(
            "The requested changes went to the builder, and {} is its answer. In its words:\n\n{summary}",
            landing.commit
        );
        ask_host(open, forge, |host| {
            host.comment(pull.number, &format!("answer-{request}"), &text)
        })?;
    }
    // Whoever asked for a change with `/roll` hears that it is there.
    if let Some(key) = commands::find_last_revision(open) {
        let summary = text::fenced(open.cycle.summary.as_deref().unwrap_or_default());
        let text =
            format!("{} has the builder's update. In its words:\n\n{summary}", landing.commit);
        tell(open, forge, &format!("update-{key}"), &text)?;
    }
    let head = landing.commit.clone();
    open.record(Event::Published(Published { number: pull.number, url: pull.url, head }))
}

/// Deletes the card's branch on origin, unless it has moved on from what Roll pushed.
pub(super) fn delete_branch(open: &OpenCycle, forge: &Forge) -> Result<()> {
    let Some(published) = &open.cycle.published else { return Ok(()) };
    let name = names::head(&names::branch(&open.card));
    let expected = Some(Some(published.head.clone()));
    forge.require_remote()?.push(&[Push { name: name.clone(), to: None, expected }])?;
    open.repo().delete_ref(&names::fetched(&name))
}

/// Marks an error in talking to the forge as no fault of Roll's or of the card's.
pub(super) fn blame_forge(error: anyhow::Error) -> anyhow::Error {
    if error.is::<Stopped>() { error } else { error.context(Outside("the forge failed")) }
}

/// Moves the card's branch on origin from `expected` to `commit`.
fn push(open: &OpenCycle, forge: &Forge, commit: &Oid, expected: Option<Oid>) -> Result<Pushed> {
    let (remote, branch) = (forge.require_remote()?, names::branch(&open.card));
    forge.push_evidence(&open.card)?;
    remote.push_large_files(commit)?;
    let push =
        Push { name: names::head(&branch), to: Some(commit.clone()), expected: Some(expected) };
    match remote.push(&[push])? {
        Pushed::Declined(why) => Err(Declined { what: branch, why }.into()),
        pushed => Ok(pushed),
    }
}

/// Whether `head` is a commit that Roll made for this card, here or in another clone.
fn is_rolls_own(open: &OpenCycle, forge: &Forge, head: &Oid) -> Result<bool> {
    if open.cycle.commits.contains(head) {
        return Ok(true);
    }
    Ok(handover::fetch_evidence_of(open, forge, head).context(Outside("cannot fetch"))?.is_some())
}

fn wait_on_foreign_push(open: &mut OpenCycle, head: &Oid) -> Result<()> {
    let branch = names::branch(&open.card);
    let reason = msg!(
        "someone else pushed {} to {branch}, which Roll neither overwrites nor merges; merge it yourself, or delete the branch",
        head.short()
    );
    open.wait(reason, Awaited::Forge)
}

/// Asks the host, waiting out rate limits and short outages.
fn ask_host<T>(
    open: &OpenCycle,
    forge: &Forge,
    ask: impl Fn(&dyn Host) -> HostResult<T>,
) -> Result<T> {
    let client = forge.hosted.as_ref().context("a pull request needs a remote")?;
    client.patiently(open.runtime.patience(open.stop), || ask(&*client.host)).map_err(blame_forge)
}

fn closed(number: u64) -> Event {
    let reason = msg!("pull request #{number} was closed without a merge");
    Event::Failing { failure: Failure { cause: Cause::Card, reason }, block: true }
}

fn objections(open: &OpenCycle, number: u64, new: &[ChangeRequest]) -> Feedback {
    let first = new.first().map_or("?", |request| &request.author);
    let words =
        |request: &ChangeRequest| format!("{} wrote:\n{}\n\n", request.author, request.text);
    let said: String = new.iter().map(words).collect();
    let summary = msg!("{first} requests changes on pull request #{number}");
    let requests = new.iter().map(|request| request.id).collect();
    Feedback { requests, ..Feedback::new(summary, masked(open, &said)) }
}

fn red_ci(open: &OpenCycle, checks: &[CiCheck]) -> Feedback {
    let log = |check: &CiCheck| format!("The job {} failed:\n{}\n\n", check.name, check.summary);
    let logs: String = checks.iter().map(log).collect();
    Feedback::new(readiness::describe_red(checks), masked(open, &logs))
}

fn masked(open: &OpenCycle, text: &str) -> String {
    text::head_and_tail(&open.runtime.mask(&text::plain(text)), FEEDBACK_BYTES)
}
