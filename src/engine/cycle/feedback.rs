//! What a builder is told when its work comes back through no fault of its own.

use crate::backlog::exchange::{Remark, RemarkKind};
use crate::lang::msg;
use crate::ledger::event::Feedback;
use crate::text;

/// `landed` are the commits on the base that changed the `files`.
pub(super) fn conflict(files: &[String], landed: &[String]) -> Feedback {
    let mut detail = format!(
        "The base has moved, and your work was merged onto it. These files conflict:\n\n{}\n\n\
         Where a file has conflict markers, the first side is the base's and the second is yours. \
         Keep what both sides meant to do, and remove the markers.",
        files.join("\n")
    );
    if !landed.is_empty() {
        detail += &format!("\n\nThis is what landed in them meanwhile:\n\n{}", landed.join("\n"));
    }
    let files = text::clip(&files.join(", "), 200);
    Feedback::new(msg!("it conflicts with the base in {files}"), detail)
}

pub(super) fn edited() -> Feedback {
    Feedback::new(
        "the owner has edited the card",
        "Your work so far was for an earlier wording. Read the card again, and make the work do what \
         it says now. If it does already, change nothing and hand back your checks.",
    )
}

pub(super) fn unblocked() -> Feedback {
    Feedback::new(
        "the owner has unblocked the card",
        "Read the card again. If it does not settle your question now, decide it yourself, and say \
         in your summary what you chose.",
    )
}

/// `earlier` is what the builder had yet to put right when the owner spoke.
pub(super) fn from_owner(remarks: &[Remark], earlier: Option<Feedback>) -> Feedback {
    let mut detail = "The owner's words are a part of the card now. Do what they say.".to_owned();
    for remark in remarks {
        let quoted = remark.text.replace('\n', "\n> ");
        detail += &format!("\n\n{}:\n> {quoted}", remark.kind.label());
    }
    if let Some(Feedback { summary, detail: more, .. }) = earlier {
        detail += &format!("\n\nBefore that, {summary}:\n{more}");
    }
    let is_revision = remarks.iter().any(|remark| remark.kind == RemarkKind::Revision);
    let summary =
        if is_revision { "the owner asks for a change" } else { "the owner has answered" };
    Feedback::new(summary, detail)
}
