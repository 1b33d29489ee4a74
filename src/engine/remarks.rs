//! Puts the owner's words where a card's agents will read them.
//!
//! The spec is their one home, and writing them there is the one step that counts: a cycle finds
//! them by itself. Each function may be repeated after a kill, and then adds nothing twice.

use anyhow::Result;

use super::cycles;
use crate::backlog::exchange::{self, Remark, RemarkKind};
use crate::backlog::{self, Backlog, NewCard, NewCriterion, Row, Status};
use crate::board;
use crate::ids::CardId;
use crate::ledger::event::{Event, QUESTION};
use crate::ledger::{About, Ledger};
use crate::model::Brief;
use crate::text;
use crate::workspace::{self, Workspace};

/// Adds the owner's remark to the spec of a card that has not merged, and unblocks the card.
pub(super) fn pass_on(
    workspace: &Workspace,
    ledger: &Ledger,
    row: &Row,
    remark: &Remark,
) -> Result<()> {
    let root = workspace.root();
    let last = ledger.cycles_of(&row.id)?.pop();
    let cycle = last.as_ref().map(|last| cycles::load_cycle(ledger, &last.id)).transpose()?;
    let read = cycle.as_ref().map_or("", |(cycle, _)| cycle.brief.spec.as_str());
    let unread = exchange::added(read, &backlog::load_brief_with_faults(root, row)?.0.spec);

    // A question from Roll 5.0.0 is only in the ledger, and an answer means little without it.
    let question = last.as_ref().and_then(|last| last.question());
    if let Some(question) = question.filter(|_| unread.is_empty()) {
        exchange::append(root, row, &Remark::now(RemarkKind::Question, question))?;
    }
    if unread.last().is_none_or(|said| !said.is_owners() || said.text != remark.text) {
        exchange::append(root, row, remark)?;
    }
    if matches!(row.status, Status::Blocked(_)) || last.is_some_and(|last| last.ended.is_some()) {
        cycles::pardon(workspace, ledger, std::slice::from_ref(&row.id))?;
    }
    Ok(())
}

/// Finishes what a kill cut short between the writing of an answer and the unblocking of its card.
pub(super) fn unblock_if_answered(
    workspace: &Workspace,
    ledger: &Ledger,
    card: &CardId,
) -> Result<()> {
    let backlog = Backlog::load(workspace.root())?;
    let is_asked =
        |row: &&Row| matches!(&row.status, Status::Blocked(why) if why.starts_with(QUESTION));
    let Some(row) = backlog.row(card).filter(is_asked) else { return Ok(()) };
    let (brief, _) = backlog::load_brief_with_faults(workspace.root(), row)?;
    if exchange::read(&brief.spec).last().is_some_and(Remark::is_owners) {
        cycles::pardon(workspace, ledger, std::slice::from_ref(card))?;
    }
    Ok(())
}

/// The card's brief as it is now, and the owner's remarks in it that `read`, a spec's text, lacks.
/// A spec that cannot be read has none here, and is reported before the card lands.
pub(super) fn find_unread(
    workspace: &Workspace,
    row: &Row,
    read: &str,
) -> Option<(Brief, Vec<Remark>)> {
    let brief = backlog::load_brief(workspace.root(), row).ok()?;
    let mut unread = exchange::added(read, &brief.spec);
    unread.retain(Remark::is_owners);
    (!unread.is_empty()).then_some((brief, unread))
}

/// Brings into this clone's spec the remarks that another clone's work was built with.
pub(super) fn restore(workspace: &Workspace, row: &Row, built_with: &str) -> Result<()> {
    let (brief, _) = backlog::load_brief_with_faults(workspace.root(), row)?;
    for Remark { kind, origin, text } in exchange::added(&brief.spec, built_with) {
        exchange::append(workspace.root(), row, &Remark::new(kind, &origin, &text))?;
    }
    Ok(())
}

/// Adds a card that does what the owner asks of one that has merged, unless it is there already.
/// `origin` tells one request from another with the same words.
pub(super) fn follow_up(
    workspace: &Workspace,
    row: &Row,
    origin: &str,
    words: &str,
) -> Result<CardId> {
    let (root, id) = (workspace.root(), &row.id);
    let (brief, _) = backlog::load_brief_with_faults(root, row)?;
    let title = text::clip(&text::one_line(words), 100);
    let card = NewCard {
        description: format!(
            "This follows up {id}, which has merged: {}\n\nThe owner asks for a change:\n\n{words}",
            brief.title
        ),
        criteria: vec![NewCriterion::unchecked("The change that the owner asks for above is made")],
        depends_on: vec![id.to_string()],
        epic: Some(brief.epic),
        manual_merge: brief.manual_merge,
        imported: Some(follow_up_key(id, origin, words)),
        ..NewCard::new(backlog::classify(&title), title)
    };
    Ok(backlog::add_once(root, &[card], &board::load_used_ids(workspace)?)?.remove(0))
}

/// The origin for words typed in a terminal. They are a new request once the last card that was
/// made of them is finished.
pub(super) fn typed_origin(backlog: &Backlog, id: &CardId, words: &str) -> String {
    let is_finished = |origin: &String| {
        let row = backlog.row_with_key(&follow_up_key(id, origin, words));
        row.is_some_and(|row| row.status.is_finished())
    };
    (0_u32..).map(|round| round.to_string()).find(|it| !is_finished(it)).unwrap_or_default()
}

fn follow_up_key(id: &CardId, origin: &str, words: &str) -> String {
    format!("revise-{}", workspace::digest(format!("{id}\n{origin}\n{words}").as_bytes()))
}

/// Marks a card Cut. Its open cycle ends when a driver sees that, and its pull request is closed.
pub(super) fn cut(workspace: &Workspace, ledger: &Ledger, card: &CardId) -> Result<()> {
    ledger.append(About::Card(card), Event::DropRequested)?;
    mark_cut(workspace, card)
}

pub(super) fn mark_cut(workspace: &Workspace, card: &CardId) -> Result<()> {
    let cut = |row: &Row| (row.id == *card).then_some(Status::Cut);
    backlog::set_status(workspace.root(), cut).map(drop)
}
