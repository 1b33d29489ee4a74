//! Hands the loop's news to the owner's `notify` command.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::cycle::Cycle;
use super::runtime::Runtime;
use crate::ids::CardId;
use crate::lang::msg;
use crate::ledger::About;
use crate::ledger::event::{Awaited, QUESTION};
use crate::process::{self, Child, Ending, Stop};
use crate::text;

const NOTIFY_TIMEOUT: Duration = Duration::from_secs(30);

/// Tells the owner that a card waits, with the command that moves it on where there is one.
pub(super) fn waiting(runtime: &Runtime, cycle: &Cycle, reason: &str, on: Awaited) -> Result<()> {
    let (card, title) = (&cycle.brief.id, runtime.mask(&cycle.brief.title));
    let (event, command) = match on {
        Awaited::Host | Awaited::Loop => return Ok(()),
        Awaited::Answer => ("blocked", Some(format!("roll answer {card} \"…\""))),
        Awaited::Approval => ("waiting", Some(format!("roll loop approve {card}"))),
        Awaited::Checkout | Awaited::Forge | Awaited::Limit => ("waiting", None),
    };
    let details = json!({
        "title": title,
        "reason": reason,
        "on": on,
        "question": reason.strip_prefix(QUESTION),
        "command": command,
        "url": cycle.published.as_ref().map(|pull| &pull.url),
    });
    send(runtime, event, Some(card), details)
}

/// Runs the `notify` command, if there is one. Its failure is noted, and changes nothing.
pub(super) fn send(
    runtime: &Runtime,
    event: &str,
    card: Option<&CardId>,
    details: Value,
) -> Result<()> {
    let Some(command) = &runtime.workspace.policy.notify else { return Ok(()) };
    let mut message = json!({ "schema": "roll.notify.v1", "event": event, "at": jiff::Timestamp::now(), "card": card });
    if let (Some(message), Value::Object(details)) = (message.as_object_mut(), details) {
        message.extend(details);
    }
    let run = || {
        let tmp = process::private_tmp()?;
        let log = tmp.path().join("notify.log");
        let child = Child {
            argv: ["/bin/sh", "-c", command].map(Into::into).into(),
            dir: runtime.workspace.root(),
            env: Vec::new(),
            input: format!("{message}\n").into(),
            tmp: tmp.path(),
            withheld: &[],
            bounds: None,
            timeout: NOTIFY_TIMEOUT,
            silence: None,
            log: &log,
            secrets: runtime.slots.secrets(),
            stop: &Stop::default(),
            keepers: None,
        };
        let ending = child.run()?;
        let said = text::one_line(&String::from_utf8_lossy(&process::load_excerpt(&log, 400)?));
        match ending {
            Ending::Exited(0) => Ok(()),
            Ending::Exited(status) => bail!(msg!("it exited with status {status}: {said}")),
            _ => bail!(msg!("it did not finish in {}", text::duration(NOTIFY_TIMEOUT))),
        }
    };
    runtime.or_note(About::Loop, "run `notify`", run())
}
