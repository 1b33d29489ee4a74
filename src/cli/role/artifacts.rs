//! `roll role artifacts`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use crate::cli::{Exit, print};
use crate::error::describe;
use crate::files::{self, MIB};
use crate::role::artifact;
use crate::role::contract::Artifact;
use crate::role::library::Library;
use crate::text;

/// List what each role produces, or check a document against that
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the sections that a role's document needs
    Show {
        /// The role
        role: String,
    },
    /// Check that a Markdown or JSON file has them
    Validate {
        /// The role
        role: String,
        /// The document
        file: PathBuf,
    },
}

pub fn run(library: &Library, Args { command, json }: Args) -> Result<Exit> {
    let load = |name: &str| -> Result<Artifact> {
        let role = library.load(name)?;
        role.contract.artifact.with_context(|| format!("{} promises no `artifact`", role.name))
    };
    match command {
        None => list(library, json)?,
        Some(Command::Show { role }) if json => print::json(&load(&role)?)?,
        Some(Command::Show { role }) => {
            out!("{}", text::one_line(&artifact::describe(&load(&role)?)))?
        }
        Some(Command::Validate { role, file }) => {
            let (promised, shown) = (load(&role)?, print::path(&file));
            let document = files::load_text(&file, 8 * MIB)?;
            let document = document.with_context(|| format!("{shown}: no such file"))?;
            let checked = artifact::check(&promised, &document.text);
            if json {
                print::json(&checked)?;
            } else {
                checked.errors.iter().for_each(|error| tell!("{shown}: {}", print::said(error)));
                checked.warnings.iter().for_each(|doubt| print::warn(format!("{shown}: {doubt}")));
                if checked.errors.is_empty() {
                    out!("OK: {shown} is a valid {}", text::one_line(&promised.kind))?;
                }
            }
            return Ok(Exit::fault_if(!checked.errors.is_empty()));
        }
    }
    Ok(Exit::Success)
}

fn list(library: &Library, json: bool) -> Result<()> {
    let mut rows = Vec::new();
    for name in library.names(false)? {
        match library.load(&name) {
            Ok(role) => rows.extend(role.contract.artifact.map(|Artifact { kind, sections, minimums }| {
                json!({ "role": name, "type": kind, "sections": sections, "minimums": minimums })
            })),
            Err(error) => print::warn(describe(&error)),
        }
    }
    match json {
        true => print::json(&json!({ "artifacts": rows })),
        false => {
            super::table(&[("ROLE", "role"), ("ARTIFACT", "type"), ("SECTIONS", "sections")], &rows)
        }
    }
}
