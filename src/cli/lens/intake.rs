//! `roll lens intake`, which runs as a hook and so never fails.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::Value;

use crate::cli::output::{Format, View};
use crate::cli::{Exit, print};
use crate::error::describe;
use crate::files::MIB;
use crate::lang::msg;
use crate::lens;
use crate::lens::intake::{LensChoice, take_in};

const LONGEST_PROMPT: u64 = 16 * MIB;

/// Print the context of the lenses that a prompt calls for; made to be a prompt hook
///
/// With `--json` it prints the logged event instead.
#[derive(clap::Args)]
pub struct Args {
    /// The prompt [default: standard input, as a hook's JSON or as text]
    #[arg(long, allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The project [default: $CLAUDE_PROJECT_DIR, or the one around this folder]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// The session to log it under
    #[arg(long)]
    session: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> Exit {
    if let Err(error) = intake(args) {
        print::warn(describe(&error));
    }
    Exit::Success
}

fn intake(args: Args) -> Result<()> {
    let (prompt, session) = args.prompt.map_or_else(read_prompt, |prompt| Ok((prompt, None)))?;
    let root = args.workspace.map_or_else(lens::find_workspace, Ok)?;
    let session = args.session.filter(|named| !named.is_empty()).or(session);
    if let Some(chosen) = take_in(&root, &prompt, session, print::warn)? {
        args.format.show(&chosen)?;
    }
    Ok(())
}

impl View for LensChoice {
    fn draw(&self) -> Result<()> {
        Ok(out!("{}", self.context)?)
    }
}

/// The prompt, and the session if a hook named it.
fn read_prompt() -> Result<(String, Option<String>)> {
    if io::stdin().is_terminal() {
        bail!("there is no prompt; give `--prompt`, or pipe one in");
    }
    let input = read_input()?;
    Ok(match serde_json::from_str(&input) {
        Ok(hook @ Value::Object(_)) => {
            let field = |key: &str| hook[key].as_str().map(str::to_owned);
            (field("prompt").or(field("user_prompt")).unwrap_or_default(), field("session_id"))
        }
        _ => (input.trim().to_owned(), None),
    })
}

/// All of standard input.
pub fn read_input() -> Result<String> {
    let mut bytes = Vec::new();
    if io::stdin().take(LONGEST_PROMPT + 1).read_to_end(&mut bytes)? as u64 > LONGEST_PROMPT {
        bail!(msg!("the prompt is larger than the limit of {} MiB", LONGEST_PROMPT / MIB));
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').to_owned())
}
