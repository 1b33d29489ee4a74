//! `roll lens intake`, which runs as a hook and so never fails.

use std::env;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use serde_json::Value;

use crate::cli::{Exit, print};
use crate::error::describe;
use crate::files::MIB;
use crate::git::Touched;
use crate::lens::events::{Intake, Log};
use crate::lens::{self, Audience, Registry, Subject, Words};

const LONGEST_PROMPT: u64 = 16 * MIB;

/// Print the context of the lenses that a prompt calls for; made to be a prompt hook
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
    /// Print the logged event instead
    #[arg(long)]
    json: bool,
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
    match take_in(&root, &prompt, session)? {
        Some((event, _)) if args.json => print::json(&event),
        Some((_, context)) => Ok(out!("{context}")?),
        None => Ok(()),
    }
}

/// Selects the lenses for a prompt and logs that. Returns the event and the context for the agent.
pub fn take_in(
    root: &Path,
    prompt: &str,
    session: Option<String>,
) -> Result<Option<(Intake, String)>> {
    let (words, folder) = (Words::of(prompt), root.join(lens::FOLDER));
    // An agent of the loop has the owner's lenses in its prompt, and its slot holds the card's.
    if words.count() < 3 || !folder.is_dir() || env::var_os("ROLL_CARD").is_some() {
        return Ok(None);
    }
    let (registry, touched) = std::thread::scope(|scope| {
        let touched = scope.spawn(|| Touched::load(root));
        (Registry::load(&folder), touched.join())
    });
    let (registry, touched) = (registry?, touched.map_err(|_| anyhow!("cannot ask git"))?);
    registry.problems().map(describe).for_each(print::warn);
    let Touched { branch, files } = &touched;
    let selection = registry.select(&Subject { words: &words, branch, files, labels: &[] });

    let sessions = session.into_iter().chain(env::var("CLAUDE_SESSION_ID"));
    let session = sessions.into_iter().find(|session| !session.is_empty());
    let mut event = Intake::new(prompt, &words, session.unwrap_or("unknown".into()), &selection);
    let logged = Log::find(None).and_then(|log| {
        match log.capture(prompt, &words) {
            Ok(kept) => event.prompt_sanitized = kept,
            Err(error) => print::warn(describe(&error)),
        }
        log.append(&event)
    });
    logged.unwrap_or_else(|error| print::warn(describe(&error)));
    Ok(Some((event, selection.context(root, Audience::Session(&words)))))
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
        bail!("the prompt is larger than the limit of {} MiB", LONGEST_PROMPT / MIB);
    }
    Ok(String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').to_owned())
}
