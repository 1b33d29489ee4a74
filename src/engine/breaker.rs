//! Stops what cannot go on: it blocks a card, or pauses the loop when its set-up is broken.

use anyhow::Result;
use serde_json::json;

use super::notify;
use super::runtime::Runtime;
use crate::backlog::{self, Row, Status};
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::ledger::About;
use crate::ledger::event::Event;
use crate::model::Cause;
use crate::role::tampering;
use crate::{files, text};

pub(super) fn pause(runtime: &Runtime, reason: Message) -> Result<()> {
    if runtime.ledger.pause()?.is_some_and(|pause| !pause.by_owner) {
        return Ok(());
    }
    let reason = runtime.mask_message(&reason);
    runtime
        .ledger
        .append(About::Loop, Event::Paused { reason: reason.clone(), by_owner: false })?;
    notify::send(runtime, "paused", None, json!({ "reason": reason }))
}

/// Blocks the card. Its attempts start again when the owner unblocks it.
pub(super) fn block(
    runtime: &Runtime,
    card: &CardId,
    reason: &Message,
    out_of_attempts: bool,
) -> Result<()> {
    mark_blocked(runtime, card, reason)?;
    runtime
        .ledger
        .append(About::Card(card), Event::Blocked { reason: reason.clone(), out_of_attempts })?;
    notify::send(runtime, "blocked", Some(card), json!({ "reason": reason }))
}

pub(super) fn mark_blocked(runtime: &Runtime, card: &CardId, reason: &str) -> Result<()> {
    let blocked = || Status::Blocked(crate::board::as_in_row(reason));
    let change =
        |row: &Row| (row.id == *card && matches!(row.status, Status::Todo { .. })).then(blocked);
    backlog::set_status(runtime.workspace.root(), change).map(drop)
}

/// Pauses if something was planted in an agent's own folder, and returns whether it was.
pub(super) fn check_tampering(runtime: &Runtime) -> Result<bool> {
    let alarm = tampering::find(&runtime.workspace, runtime.slots.secrets())?;
    Ok(alarm.map(|alarm| pause(runtime, alarm)).transpose()?.is_some())
}

/// Pauses if card after card runs out of attempts, which points past the cards.
pub(super) fn check_losing_streak(runtime: &Runtime) -> Result<()> {
    let cards = runtime.ledger.spent_in_a_row()?;
    if cards.len() < runtime.workspace.policy.limits.pause_after as usize {
        return Ok(());
    }
    let names: Vec<&str> = cards.iter().map(CardId::as_str).collect();
    pause(
        runtime,
        msg!(
            "{} cards in a row ran out of attempts ({}); `roll loop cycles` says why",
            cards.len(),
            text::clip(&names.join(", "), 120)
        ),
    )
}

/// Pauses, with a diagnosis, if the last cycles all failed for reasons other than their cards.
pub(super) fn check_failures(runtime: &Runtime) -> Result<()> {
    let failures = runtime.ledger.failures_in_a_row()?;
    let strikes = runtime.workspace.policy.limits.pause_after as usize;
    let Some(last) = failures.first().filter(|_| failures.len() >= strikes) else {
        return Ok(());
    };
    if runtime.ledger.pause()?.is_some() {
        return Ok(());
    }
    let (cause, reason) =
        (last.cause.unwrap_or(Cause::Unknown), last.reason.clone().unwrap_or_default());
    let advice = match cause {
        Cause::Env => {
            "Put right what the reason names: a login, the network, `setup`, a hook, or the tests on the base."
        }
        Cause::Harness => "This is a fault in Roll itself. Please report it, with this file.",
        Cause::Card | Cause::Unknown => {
            "Read the agent's own output in the logs folder, and try the agent by hand."
        }
    };
    let cycles = failures.iter().rev().map(|cycle| json!({ "id": cycle.id, "card": cycle.card, "cause": cycle.cause, "reason": cycle.reason }));
    let events = runtime.ledger.entries_of(&last.id)?;
    let events = events
        .iter()
        .rev()
        .filter_map(|entry| Some(json!({ "at": entry.at, "text": entry.event.narrate()? })));
    let diagnosis = json!({
        "schema": "roll.diagnosis.v1",
        "cause": cause,
        "reason": reason,
        "steps": [advice, "Run `roll loop resume`, and then `roll loop go`. No card was charged, and their work is kept."],
        "cycles": cycles.collect::<Vec<_>>(),
        "logs": runtime.workspace.state_dir().join("logs").join(last.id.as_str()),
        "last_events": events.take(20).collect::<Vec<_>>(),
    });
    let file = format!(".roll/loop/diagnostics/{}.json", last.id);
    let written = files::replace(
        &runtime.workspace.root().join(&file),
        &serde_json::to_vec_pretty(&diagnosis)?,
    );
    runtime.or_note(About::Loop, "write the diagnosis", written)?;
    pause(
        runtime,
        msg!(
            "{} cycles in a row failed through no fault of their cards ({}): {reason} (see {file})",
            failures.len(),
            cause.name()
        ),
    )
}
