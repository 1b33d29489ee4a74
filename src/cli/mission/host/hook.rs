//! `roll mission hook`. Only a guard blocks anything, and it does so in its reply: a fault of
//! Roll's own is a warning, and the exit status is always 0.

use std::io::{self, IsTerminal};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::cli::lens::intake;
use crate::cli::{Exit, output, print};
use crate::error::describe;
use crate::lang::msg;
use crate::mission::host::hook::Hook;
use crate::mission::host::reply;

pub fn run(event: &str) -> Exit {
    let printed = answer(event).and_then(|reply| reply.iter().try_for_each(output::json_line));
    printed.unwrap_or_else(|error| print::warn(describe(&error)));
    Exit::Success
}

fn answer(event: &str) -> Result<Option<Value>> {
    let known = Hook::ALL.map(|hook| hook.names().1).join(", ");
    let hook = Hook::named(event).with_context(|| msg!("`{event}` is none of: {known}"))?;
    if io::stdin().is_terminal() {
        bail!("a hook reads Claude Code's JSON on standard input");
    }
    // What cannot be read has no fields, and the guards deny a tool call that has none.
    let input = intake::read_input().and_then(|input| Ok(serde_json::from_str(&input)?));
    let input = input.unwrap_or(Value::Null);
    reply::answer(hook, &input, print::warn)
}
