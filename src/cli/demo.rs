//! `roll demo`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::r#loop::go;
use super::{Exit, print};
use crate::engine::Options;
use crate::project::demo;

/// Deliver three cards in a new sample project, with replayed agents. It needs only git and sh
#[derive(clap::Args, Default)]
pub struct Args {
    /// A new or empty folder for it [default: a new temporary folder]
    folder: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = Arc::new(demo::create(args.folder.as_deref())?);
    tell!("Made a sample project in {}", print::path(workspace.root()));
    let exit = go::in_foreground(Arc::clone(&workspace), Options::default())?;
    out!("\nThe review pages; open one in a browser:")?;
    demo::list_pages(&workspace)?.iter().try_for_each(|page| out!("  {}", page.display()))?;
    out!("\nThe agents replayed recorded edits. In your own project, start with `roll init`.")?;
    Ok(exit)
}
