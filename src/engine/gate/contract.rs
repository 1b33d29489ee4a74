//! Sends back what no builder may hand in: files outside its scope, and unresolved conflicts.

use anyhow::Result;

use super::candidate::{Candidate, Stage};
use crate::lang::{Message, msg};
use crate::ledger::event::{Feedback, GateResult};
use crate::model::Gate;
use crate::role::envelope::Envelope;
use crate::slot::{Logs, Slot};
use crate::text;

/// Holds the work to the builder's contract, whichever CLI did it.
pub(super) fn scope(candidate: &mut Candidate, _: &mut Slot, _: &Logs, gate: &mut Gate) -> Stage {
    let workspace = candidate.workspace;
    let envelope = Envelope::of_card(workspace, &candidate.open.cycle.brief)?;
    let all = envelope.violations(&workspace.repo.changes(candidate.base, &gate.tree)?);
    let Some(first) = all.first() else { return Ok(None) };
    let summary = msg!("the builder broke its contract: {}", first.edit(text::one_line));
    let detail = format!(
        "Put each of these back as it is on the base:\n{}",
        Message::join(all.clone(), "\n")
    );
    Ok(Some(GateResult::Red(Feedback::new(summary, text::head_and_tail(&detail, 16 * 1024)))))
}

/// Looks for markers itself, because tests often do not read the file that a conflict is in.
pub(super) fn conflict_markers(
    candidate: &mut Candidate,
    _: &mut Slot,
    _: &Logs,
    gate: &mut Gate,
) -> Stage {
    let repo = &candidate.workspace.repo;
    let is_marker = |line: &&[u8]| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ");
    let count = |revision, path| -> Result<usize> {
        let content = repo.load_file(revision, path)?.unwrap_or_default();
        Ok(content.split(|&byte| byte == b'\n').filter(is_marker).count())
    };
    for path in &candidate.open.cycle.conflicts {
        if count(&gate.tree, path)? > count(candidate.base, path)? {
            let summary = msg!("{path} still has conflict markers");
            let detail =
                "Resolve the conflict, keeping what both sides meant, and remove the markers.";
            return Ok(Some(GateResult::Red(Feedback::new(summary, detail))));
        }
    }
    Ok(None)
}
