//! Acts on the `/roll` commands on a card's pull request, each once, and replies with what it did.
//!
//! What a command does can be repeated until `Heard` is recorded, and its reply until `Replied` is.
//! The reply also tells other clones that the command has been dealt with.

use anyhow::Result;

use crate::backlog::exchange::{Remark, RemarkKind};
use crate::backlog::{Backlog, Row, Status};
use crate::engine::base_branch::BaseBranch;
use crate::engine::open_cycle::OpenCycle;
use crate::engine::remarks;
use crate::error::{Refusal, describe};
use crate::forge::HostClient;
use crate::forge::host::{Command, HostError};
use crate::ids::CardId;
use crate::ledger::event::{Event, Heard, PullCommand};
use crate::ledger::{About, Ledger};
use crate::text::fenced;
use crate::workspace::Workspace;

const USAGE: &str = "Nothing was done. Write `/roll approve`, `/roll drop`, or `/roll` and the change that you want.";

/// The keys of the commands that have been acted on for this card.
pub(in crate::engine) fn list_heard(ledger: &Ledger, card: &CardId) -> Result<Vec<String>> {
    let entries = ledger.commands_heard(card)?.into_iter();
    let keys = entries.filter_map(|entry| match entry.event {
        Event::Heard(heard) => Some(heard.key),
        _ => None,
    });
    Ok(keys.collect())
}

/// The key of the last command that sent this cycle's work back.
pub(super) fn find_last_revision<'o>(open: &'o OpenCycle) -> Option<&'o str> {
    open.entries().iter().rev().find_map(|entry| match &entry.event {
        Event::Heard(Heard { order: PullCommand::Revise, key, .. }) => Some(key.as_str()),
        _ => None,
    })
}

/// `open` is the card's last cycle, which may have ended.
pub(in crate::engine) fn obey(
    open: &mut OpenCycle,
    base: &BaseBranch,
    number: u64,
    commands: Vec<Command>,
) -> Result<()> {
    for command in commands {
        let (order, reply) = match carry_out(open, base, number, &command) {
            Err(error) if error.is::<Refusal>() => {
                let why = fenced(&open.runtime.mask(&describe(&error)));
                (PullCommand::Nothing, format!("Nothing was done:\n\n{why}"))
            }
            done => done?,
        };
        let Command { key, author, .. } = command;
        open.record(Event::Heard(Heard { pull: number, key, author, order, reply }))?;
    }
    Ok(())
}

fn carry_out(
    open: &OpenCycle,
    base: &BaseBranch,
    number: u64,
    command: &Command,
) -> Result<(PullCommand, String)> {
    let (runtime, id) = (open.runtime, &open.card);
    let backlog = Backlog::load(runtime.workspace.root())?;
    let row = backlog.require(id)?;
    let nothing = |why: String| Ok((PullCommand::Nothing, format!("Nothing was done: {why}.")));
    let delivery = base.find_delivery(id)?;
    let is_undo = open.cycle.brief.undoes.is_some() && !open.cycle.has_ended();
    let word = command.words.trim_end_matches(['.', '!']).to_lowercase();
    match (word.as_str(), delivery) {
        ("", _) => Ok((PullCommand::Nothing, USAGE.to_owned())),
        ("approve", _) if open.cycle.can_be_approved_on(number) => {
            let reply = "Approved as it stands. Roll merges it once its checks are green.";
            Ok((PullCommand::Approve, reply.to_owned()))
        }
        _ if is_undo => nothing(format!("{id} is being undone; close the revert to keep it")),
        (_, Some(delivery)) if delivery.revert.is_some() => {
            nothing(format!("{id} was reverted; `roll backlog reopen {id}` has it built again"))
        }
        ("approve" | "drop" | "undo", Some(_)) => {
            nothing(format!("{id} has merged; `roll undo {id}` takes it out again"))
        }
        (_, Some(_)) => {
            let origin = origin_of(command, number);
            let card = remarks::follow_up(&runtime.workspace, row, &origin, &command.words)?;
            Ok((
                PullCommand::FollowUp,
                format!("{id} has merged, so the new card {card} follows it up."),
            ))
        }
        ("approve", None) => nothing(format!(
            "this is not the work that would land; approve again when {id} has an update here"
        )),
        ("drop", None) => {
            remarks::cut(&runtime.workspace, &runtime.ledger, id)?;
            let reply = format!("Dropped {id}. Roll keeps its work, and closes this pull request.");
            Ok((PullCommand::Drop, reply))
        }
        _ if !matches!(row.status, Status::Todo { .. } | Status::Blocked(_)) => {
            nothing(format!("{id} is not open; `roll show {id}` says what it needs"))
        }
        (_, None) => revise(open, row, number, command),
    }
}

fn revise(
    open: &OpenCycle,
    row: &Row,
    number: u64,
    command: &Command,
) -> Result<(PullCommand, String)> {
    let (workspace, ledger) = (&open.runtime.workspace, &open.runtime.ledger);
    let is_asked = ledger.open_cycle_of(&row.id)?.is_some_and(|cycle| cycle.question().is_some());
    let kind = if is_asked { RemarkKind::Answer } else { RemarkKind::Revision };
    let remark = Remark::new(kind, &origin_of(command, number), &command.words);
    remarks::pass_on(workspace, ledger, row, &remark)?;
    let reply =
        format!("Sent {} back to its builder with your words. An update follows here.", row.id);
    Ok((PullCommand::Revise, reply))
}

fn origin_of(Command { key, author, .. }: &Command, number: u64) -> String {
    format!("{author}, in {key} on pull request #{number}")
}

/// Sends the replies that are still owed. One that the host cannot take now is sent the next time.
pub(in crate::engine) fn send_replies(open: &OpenCycle, client: &HostClient) -> Result<()> {
    let ledger = &open.runtime.ledger;
    let mut owed: Vec<Heard> = Vec::new();
    for entry in ledger.commands_heard(&open.card)? {
        match entry.event {
            Event::Heard(heard) => owed.push(heard),
            Event::Replied { key } => owed.retain(|heard| heard.key != key),
            _ => {}
        }
    }
    for Heard { pull, key, reply, .. } in owed {
        match client.host.comment(pull, &key, &reply) {
            Err(HostError::Limited { .. } | HostError::Unavailable(_)) => break,
            sent => open.or_note("reply on its pull request", sent.map_err(Into::into))?,
        }
        ledger.append(About::Card(&open.card), Event::Replied { key })?;
    }
    Ok(())
}

/// Closes the pull requests of the cards that the owner has dropped, once their cycles have ended.
pub(in crate::engine) fn close_dropped(
    workspace: &Workspace,
    ledger: &Ledger,
    client: &HostClient,
) -> Result<()> {
    let pulls = ledger.pulls_to_close()?;
    if pulls.is_empty() {
        return Ok(());
    }
    let backlog = Backlog::load(workspace.root())?;
    for (card, pull) in pulls {
        let is_cut = backlog.row(&card).is_none_or(|row| row.status == Status::Cut);
        if is_cut && ledger.open_cycle_of(&card)?.is_none() {
            client.host.close(pull.number)?;
            ledger.append(About::Card(&card), Event::PullClosed { number: pull.number })?;
        }
    }
    Ok(())
}
