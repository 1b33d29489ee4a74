//! `roll role artifacts`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::cli::output::{self, Format, View};
use crate::cli::{Exit, print};
use crate::error::describe;
use crate::files::{self, MIB};
use crate::lang::msg;
use crate::role::artifact::{self, ArtifactFaults};
use crate::role::contract::Artifact;
use crate::role::library::Library;
use crate::text;

/// List what each role produces, or check a document against that
#[derive(clap::Args)]
#[command(mut_arg("json", output::inherited))]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    format: Format,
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

pub fn run(library: &Library, Args { command, format }: Args) -> Result<Exit> {
    let load = |name: &str| -> Result<Artifact> {
        let role = library.load(name)?;
        role.contract.artifact.with_context(|| msg!("{} promises no `artifact`", role.name))
    };
    match command {
        None => format.show(&list(library)?),
        Some(Command::Show { role }) => format.show(&load(&role)?),
        Some(Command::Validate { role, file }) => {
            let (promised, shown) = (load(&role)?, print::path(&file));
            let document = files::load_text(&file, 8 * MIB)?;
            let document = document.with_context(|| msg!("{shown}: no such file"))?;
            let checked = artifact::check(&promised, &document.text);
            format.show(&Validated { checked, file: shown, kind: promised.kind })
        }
    }
}

impl View for Artifact {
    fn draw(&self) -> Result<()> {
        Ok(out!("{}", print::said(self.describe()))?)
    }
}

#[derive(Serialize)]
struct Validated {
    #[serde(flatten)]
    checked: ArtifactFaults,
    #[serde(skip)]
    file: String,
    #[serde(skip)]
    kind: String,
}

impl View for Validated {
    fn draw(&self) -> Result<()> {
        let (checked, shown) = (&self.checked, &self.file);
        checked.errors.iter().for_each(|error| tell!("{shown}: {}", print::said(error)));
        checked.warnings.iter().for_each(|doubt| print::warn(msg!("{shown}: {doubt}")));
        if checked.errors.is_empty() {
            out!("OK: {shown} is a valid {}", text::one_line(&self.kind))?;
        }
        Ok(())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(!self.checked.errors.is_empty())
    }
}

#[derive(Serialize)]
struct ArtifactList {
    artifacts: Vec<Promised>,
}

#[derive(Serialize)]
struct Promised {
    role: String,
    #[serde(flatten)]
    artifact: Artifact,
}

fn list(library: &Library) -> Result<ArtifactList> {
    let mut artifacts = Vec::new();
    for role in library.names(false)? {
        match library.load(&role).map(|definition| definition.contract.artifact) {
            Ok(Some(artifact)) => artifacts.push(Promised { role, artifact }),
            Ok(None) => {}
            Err(error) => print::warn(describe(&error)),
        }
    }
    Ok(ArtifactList { artifacts })
}

impl View for ArtifactList {
    fn draw(&self) -> Result<()> {
        let rows = self.artifacts.iter().map(|Promised { role, artifact }| {
            [role.clone(), artifact.kind.clone(), artifact.sections.len().to_string()]
        });
        output::table(["ROLE", "ARTIFACT", "SECTIONS"], rows)
    }
}
