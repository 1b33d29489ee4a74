//! `roll demo`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::r#loop::go;
use super::{Exit, print};
use crate::engine::Options;
use crate::project::demo;
use crate::{lang, text};

/// Deliver three cards in a new sample project, with replayed agents. It needs only git and sh
#[derive(clap::Args, Default)]
pub struct Args {
    /// A new or empty folder for it [default: a new temporary folder]
    folder: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = Arc::new(demo::create(args.folder.as_deref())?);
    tell!("Made a sample project in {}", print::path(workspace.root()));
    let exit = go::in_foreground(Arc::clone(&workspace), Options::default(), false)?;
    out!("\nThe review pages; open one in a browser:")?;
    demo::list_pages(&workspace)?.iter().try_for_each(|page| out!("  {}", page.display()))?;
    out!("\nThe agents replayed recorded edits. In your own project, start with `roll init`.")?;
    let Some(asked) = demo::find_question(&workspace)? else { return Ok(exit) };
    let folder = text::shell_word(&print::path(workspace.root()));
    out!("\n{} has a question for you. Answer it, and the card goes on:", asked.card)?;
    let answer =
        format!("roll answer {} {}", asked.card, text::shell_word(&lang::say(demo::ANSWER)));
    for command in [&format!("cd {folder}"), &answer, "roll loop go"] {
        out!("  {command}")?;
    }
    // The demo is meant to end at its question.
    Ok(Exit::fault_if(!asked.is_all_that_is_left))
}
