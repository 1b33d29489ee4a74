//! `roll mission audit`.

use anyhow::Result;

use super::{Verification, missing, show_stages};
use crate::cli::mission::runs::start;
use crate::cli::output::{self, Format, View};
use crate::cli::{Exit, print};
use crate::lang::msg;
use crate::mission::definition::words::Input;
use crate::mission::kinds::audit::{self, manifest::AuditManifest};
use crate::mission::{NewRun, Runs};
use crate::text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the components and boundaries of audit-manifest.json
    Manifest {
        /// Write it from the project's folders and imports
        #[arg(long, short)]
        generate: bool,
    },
    /// Show how far the latest audit has come
    Status,
    /// Check the manifest, its paths, and that every report is there
    Verify,
}

pub fn run(runs: &Runs, command: Option<Command>, format: Format) -> Result<Exit> {
    let workspace = &runs.workspace;
    let path = audit::path(workspace);
    match command {
        Some(Command::Status) => return status(runs, format),
        Some(Command::Manifest { generate: true }) => {
            let (manifest, unread) = audit::write_manifest(workspace)?;
            for language in unread {
                print::warn(msg!("imports in {language} are not followed: add its boundaries"));
            }
            tell!(
                "Wrote {}. Edit it as you see fit, then run `roll mission audit`.",
                print::path(&path)
            );
            return format.show(&manifest);
        }
        _ => {}
    }
    let Some(mut manifest) = audit::load(&path)? else {
        return missing("there is no audit-manifest.json", audit::HOW_TO_GENERATE);
    };
    let mut faults = audit::measure(workspace, &mut manifest)?;
    if let Some(Command::Verify) = command {
        faults.extend(audit::find_missing_reports(runs, &manifest)?);
        let all_well = "The manifest is sound, and every report is there.";
        return format.show(&Verification::new(faults, all_well));
    }
    faults.iter().for_each(print::warn);
    match command {
        Some(_) => format.show(&manifest),
        None => start(
            runs,
            NewRun::of("Audit this project in depth", runs.catalog.load(audit::MISSION)?),
            format,
        ),
    }
}

impl View for AuditManifest {
    fn draw(&self) -> Result<()> {
        let parcels = self.components.iter().map(|it| {
            let lines = it.lines.map_or("?".to_owned(), |lines| lines.to_string());
            [it.id.clone(), lines, text::clip(&it.owned_paths.join(" "), 64)]
        });
        output::table(["COMPONENT", "LINES", "PATHS"], parcels)?;
        if !self.boundaries.is_empty() {
            out!()?;
            let seams = self.boundaries.iter();
            let seams = seams.map(|it| [it.sides().join(" -> "), text::clip(&it.interface, 64)]);
            output::table(["BOUNDARY", "INTERFACE"], seams)?;
        }
        out!("\nAn audit of this takes {} steps.", self.steps())?;
        Ok(())
    }
}

fn status(runs: &Runs, format: Format) -> Result<Exit> {
    match runs.latest_with(Input::AuditManifest)? {
        Some(run) => show_stages(runs, &run, format),
        None => missing("no audit has run here", "start one with `roll mission audit`"),
    }
}
