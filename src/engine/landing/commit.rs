//! The commit that lands: the tested tree on the base, with a message that the repository's own
//! hooks accept.

use std::path::Path;

use anyhow::{Context, Result};

use crate::config::policy;
use crate::engine::base_branch::BaseBranch;
use crate::engine::cycle::Cycle;
use crate::engine::gate::Gates;
use crate::engine::open_cycle::{OpenCycle, Outside};
use crate::engine::runtime::Runtime;
use crate::engine::{red_run, undo};
use crate::error::refuse;
use crate::evidence::store;
use crate::forge::host::CommitMessage;
use crate::git::{Declined, message, names};
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::ledger::event::{Event, Feedback, LandingCommit, Work};
use crate::model::Brief;
use crate::process::Stop;
use crate::slot::{Logs, MESSAGE_HOOKS, Purpose};
use crate::text;

/// A commit before it is made.
struct Draft<'a> {
    brief: &'a Brief,
    body: String,
    evidence: &'a Oid,
    /// What is to be committed, and on what.
    work: &'a Oid,
    base: &'a Oid,
}

/// Fails if the repository's hooks would refuse this card's message, whatever the work is.
pub(in crate::engine) fn try_message(
    runtime: &Runtime,
    branch: &BaseBranch,
    gates: &Gates,
    brief: &Brief,
    stop: &Stop,
) -> Result<()> {
    if !runtime.slots.has_message_hook() {
        return Ok(());
    }
    let base = &branch.read()?;
    let body = "Built by ?, and reviewed by ?.".to_owned();
    let logs = Logs { prefix: format!("logs/trial/{}-", brief.id), stop };
    write_message(runtime, gates, Draft { brief, body, evidence: base, work: base, base }, &logs)
        .map(drop)
}

pub(super) fn trailers(brief: &Brief, evidence: &Oid) -> String {
    match brief.undoes {
        Some(_) => names::undo_trailers(&brief.id, evidence),
        None => names::trailers(&brief.id, evidence),
    }
}

fn write_message(runtime: &Runtime, gates: &Gates, draft: Draft, logs: &Logs) -> Result<String> {
    let Draft { brief, body, evidence, work, base } = draft;
    let subject =
        runtime.workspace.policy.commit_subject.of(&brief.id, &runtime.mask(&brief.title));
    let sign_off = runtime.workspace.repo.find_sign_off()?.unwrap_or_default();
    let trailers = trailers(brief, evidence);
    let (subject, body) = match &brief.undoes {
        Some(commit) => undo::message(&runtime.workspace.repo, commit)?,
        None => (subject, body),
    };
    let mut written = format!("{subject}\n\n{}\n\n{sign_off}{trailers}", body.trim_end());
    if !runtime.slots.has_message_hook() {
        return Ok(written);
    }
    let _permit = gates.take_permit(logs.stop)?;
    runtime.slots.with(Purpose::Gate, base, |slot| {
            slot.check_out(work, base)?;
            // A checker is often one of the project's dependencies.
            if let Some(run) = slot.set_up(logs, "setup-message.log")? {
                let failure = red_run::broken(&runtime.workspace, slot, "`setup` fails", &run)?;
                // Where `setup` fails on the base, the card's cycle says so.
if work == base { return Ok(written); }
return Err(refuse(failure.reason, "put that right, and run the command again"));
            }
            for hook in MESSAGE_HOOKS {
                written = match slot.run_message_hook(hook, &written, logs)? {
                    Ok(left) => message::ending_with(&left, &trailers),
                    Err(said) => {
                        return Err(refuse(
                            msg!("the {hook} hook refuses the message `{subject}`: {said}"),
                            msg!(
                                "change the card's title, or set `commit.subject` in {} to what the hook wants",
                                policy::FILE
                            ),
                        ));
                    }
                };
            }
            Ok(written)
        })
}

/// The cycle's landing commit. If there is none yet, this stores the evidence and makes it.
pub(super) fn find_or_make(
    open: &mut OpenCycle,
    branch: &BaseBranch,
    gates: &Gates,
    work: &Work,
) -> Result<LandingCommit> {
    if let Some(landing) = &open.cycle.landing {
        return Ok(landing.clone());
    }
    let evidence = open.store_evidence(None)?;
    let Cycle { brief, base, .. } = &open.cycle;
    let draft = Draft {
        brief,
        body: open.runtime.mask(&super::body::write(&open.cycle)),
        evidence: &evidence,
        work: &work.commit,
        base,
    };
    let message = write_message(open.runtime, gates, draft, &open.logs())?;
    let commit = open.repo().commit(&work.tree, base, &message, branch.is_signed);
    let landing = LandingCommit { commit: commit.context(Outside("cannot commit"))?, evidence };
    open.record(Event::Committed(landing.clone())).map(|()| landing)
}

/// What a landing commit says, which its pull request and its merge say too.
pub(super) fn load_message(open: &OpenCycle, commit: &Oid) -> Result<CommitMessage> {
    let message = open.repo().load_message(commit)?;
    let (title, body) = message.split_once('\n').unwrap_or((&message, ""));
    Ok(CommitMessage { title: title.to_owned(), body: format!("{}\n", body.trim()) })
}

/// Sends the work back if origin refused it for one of its files. Any other error stands.
pub(super) fn answer_refusal(open: &mut OpenCycle, error: anyhow::Error) -> Result<()> {
    let (Some(declined), Some(work)) = (error.downcast_ref::<Declined>(), &open.cycle.work) else {
        return Err(error);
    };
    let changes = open.runtime.workspace.repo.changes(&open.cycle.base, &work.tree)?;
    let files = changes.iter().filter(|change| change.new.is_some());
    let blamed = match files.map(|change| &change.path).find(|path| declined.names(path)) {
        Some(path) => Message::verbatim(text::one_line(&path.to_string_lossy())),
        // The evidence goes first, and holds the same lines.
        None if declined.names(Path::new(store::DIFF)) => msg!("the card's diff"),
        None => return Err(error),
    };
    let detail = format!(
        "The remote would not take the push. Change the work so that it does. It said:\n{}",
        open.runtime.mask(&declined.why)
    );
    open.record(Event::SentBack(Feedback::new(msg!("origin refuses {blamed}"), detail)))
}
