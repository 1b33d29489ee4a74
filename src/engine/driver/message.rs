//! The message of the commit that lands, as the repository's own rules want it.

use anyhow::Result;

use super::Driver;
use crate::config::policy;
use crate::engine::Engine;
use crate::error::refuse;
use crate::forge::host::Message;
use crate::git::{message, names};
use crate::ids::Oid;
use crate::ledger::event::{LandingCommit, Work};
use crate::model::{Brief, Failure};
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

impl Engine {
    /// Fails if the repository's hooks would refuse this card's message, whatever the work is.
    pub(super) fn try_message(&self, brief: &Brief, stop: &Stop) -> Result<()> {
        if !self.slots.has_message_hook() {
            return Ok(());
        }
        let base = &self.read_base()?;
        let body = "Built by ?, and reviewed by ?.".to_owned();
        let logs = Logs { prefix: format!("logs/trial/{}-", brief.id), stop };
        self.write_message(Draft { brief, body, evidence: base, work: base, base }, &logs).map(drop)
    }

    fn write_message(&self, draft: Draft, logs: &Logs) -> Result<String> {
        let Draft { brief, body, evidence, work, base } = draft;
        let subject = self.workspace.policy.commit_subject.of(&brief.id, &self.mask(&brief.title));
        let sign_off = self.workspace.repo.find_sign_off()?.unwrap_or_default();
        let trailers = names::trailers(&brief.id, evidence);
        let mut written = format!("{subject}\n\n{}\n\n{sign_off}{trailers}", body.trim_end());
        if !self.slots.has_message_hook() {
            return Ok(written);
        }
        let _permit = self.gates.take(logs.stop)?;
        self.slots.with(Purpose::Gate, base, |slot| {
            slot.check_out(work, base)?;
            // A checker is often one of the project's dependencies.
            if let Some(run) = slot.set_up(logs, "setup-message.log")? {
                let Failure { reason, .. } = self.broken(slot, "`setup` fails", &run)?;
                // Where it fails on the base, the card's cycle says so.
                return if work == base { Ok(written) } else { Err(refuse(reason, "put that right, and run the command again")) };
            }
            for hook in MESSAGE_HOOKS {
                written = match slot.run_message_hook(hook, &written, logs)? {
                    Ok(left) => message::ending_with(&left, &trailers),
                    Err(said) => {
                        return Err(refuse(
                            format!("the {hook} hook refuses the message `{subject}`: {said}"),
                            format!(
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
}

impl Driver<'_> {
    /// Only the title is someone else's text, so nothing can pose as a trailer, a revert or a
    /// keyword that closes an issue.
    pub(super) fn write_message(&self, work: &Work, evidence: &Oid) -> Result<String> {
        let cycle = &self.cycle;
        let proofs = cycle.gate.iter().flat_map(|gate| &gate.criteria);
        let proofs: String =
            proofs.map(|checked| format!("- {} {}\n", checked.id, checked.proof.name())).collect();
        let builder = cycle.builder().map_or("?".to_owned(), |call| text::one_line(&call.agent));
        let reviewer = cycle.review.as_ref().map_or("not reviewed".to_owned(), |review| {
            format!("reviewed by {}", text::one_line(&review.agent))
        });
        let body = format!("Built by {builder}, and {reviewer}.\n\n{proofs}");
        let draft =
            Draft { brief: &cycle.brief, body, evidence, work: &work.commit, base: &cycle.base };
        self.engine.write_message(draft, &self.logs())
    }

    /// What the sealed commit says, which its pull request and its merge say too.
    pub(in crate::engine) fn load_message(&self, seal: &LandingCommit) -> Result<Message> {
        let message = self.engine.workspace.repo.load_message(&seal.commit)?;
        let (title, body) = message.split_once('\n').unwrap_or((&message, ""));
        Ok(Message { title: title.to_owned(), body: format!("{}\n", body.trim()) })
    }
}
