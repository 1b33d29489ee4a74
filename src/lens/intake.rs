//! Chooses the lenses for a prompt in an interactive session.

use std::env;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde::Serialize;

use super::events::{EventLog, IntakeEvent};
use super::{FOLDER, KeywordText, LensQuery, PromptReader, Registry};
use crate::error::describe;
use crate::git::Touched;
use crate::lang::Message;

#[derive(Serialize)]
pub struct LensChoice {
    /// As it was logged.
    #[serde(flatten)]
    pub event: IntakeEvent,
    /// The text for the agent.
    #[serde(skip)]
    pub context: String,
}

/// Selects the lenses for a prompt and logs that. `warn` hears of what was left out or not logged.
pub fn take_in(
    root: &Path,
    prompt: &str,
    session: Option<String>,
    warn: fn(Message),
) -> Result<Option<LensChoice>> {
    let (words, folder) = (KeywordText::of(prompt), root.join(FOLDER));
    // An agent of the loop has the owner's lenses in its prompt, and its slot holds the card's.
    if words.count() < 3 || !folder.is_dir() || env::var_os("ROLL_CARD").is_some() {
        return Ok(None);
    }
    let (registry, touched) = std::thread::scope(|scope| {
        let touched = scope.spawn(|| Touched::load(root));
        (Registry::load(&folder), touched.join())
    });
    let (registry, touched) = (registry?, touched.map_err(|_| anyhow!("cannot ask git"))?);
    registry.problems().map(describe).for_each(warn);
    let Touched { branch, files } = &touched;
    let selection = registry.select(&LensQuery { words: &words, branch, files, labels: &[] });

    let sessions = session.into_iter().chain(env::var("CLAUDE_SESSION_ID"));
    let session = sessions.into_iter().find(|session| !session.is_empty());
    let mut event =
        IntakeEvent::new(prompt, &words, session.unwrap_or("unknown".into()), &selection);
    let logged = EventLog::find(None).and_then(|log| {
        match log.capture(prompt, &words) {
            Ok(kept) => event.prompt_sanitized = kept,
            Err(error) => warn(describe(&error)),
        }
        log.append(&event)
    });
    logged.unwrap_or_else(|error| warn(describe(&error)));
    Ok(Some(LensChoice { event, context: selection.context(root, PromptReader::Session(&words)) }))
}
