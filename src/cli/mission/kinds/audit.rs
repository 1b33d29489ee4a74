//! `roll mission audit`.

use anyhow::Result;

use super::{latest, missing, show_faults, show_stages};
use crate::cli::mission::runs::start;
use crate::cli::{Exit, print};
use crate::mission::artifact::finding;
use crate::mission::kinds::audit::manifest::Manifest;
use crate::mission::kinds::{Input, audit};
use crate::mission::{NewRun, Runs, StepState};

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

pub fn run(runs: &Runs, command: Option<Command>, json: bool) -> Result<Exit> {
    let workspace = &runs.workspace;
    let path = audit::path(workspace);
    match command {
        Some(Command::Status) => return status(runs, json),
        Some(Command::Manifest { generate: true }) => {
            let (manifest, unread) = audit::write_manifest(workspace)?;
            for language in unread {
                print::warn(format!("imports in {language} are not followed: add its boundaries"));
            }
            tell!(
                "Wrote {}. Edit it as you see fit, then run `roll mission audit`.",
                print::path(&path)
            );
            return show(&manifest, json);
        }
        _ => {}
    }
    let Some(mut manifest) = audit::load(&path)? else {
        return missing("there is no audit-manifest.json", audit::HOW_TO_GENERATE);
    };
    let mut faults = audit::survey(workspace, &mut manifest)?;
    if let Some(Command::Verify) = command {
        faults.extend(find_missing_reports(runs, &manifest)?);
        return show_faults(&faults, "The manifest is sound, and every report is there.", json);
    }
    faults.iter().for_each(print::warn);
    match command {
        Some(_) => show(&manifest, json),
        None => start(
            runs,
            NewRun::of("Audit this project in depth", runs.catalog.load(audit::MISSION)?),
            json,
        ),
    }
}

fn show(manifest: &Manifest, json: bool) -> Result<Exit> {
    if json {
        return print::json(manifest).map(|()| Exit::Success);
    }
    let parcels = manifest.components.iter().map(|it| {
        let lines = it.lines.map_or("?".to_owned(), |lines| lines.to_string());
        [it.id.clone(), lines, crate::text::clip(&it.owned_paths.join(" "), 64)]
    });
    print::table(["COMPONENT", "LINES", "PATHS"], parcels)?;
    if !manifest.boundaries.is_empty() {
        out!()?;
        let seams = manifest.boundaries.iter();
        let seams = seams.map(|it| [it.sides().join(" -> "), crate::text::clip(&it.interface, 64)]);
        print::table(["BOUNDARY", "INTERFACE"], seams)?;
    }
    out!("\nAn audit of this takes {} steps.", manifest.steps())?;
    Ok(Exit::Success)
}

fn status(runs: &Runs, json: bool) -> Result<Exit> {
    let Some(run) = latest(runs, Input::AuditManifest)? else {
        return missing("no audit has run here", "start one with `roll mission audit`");
    };
    let mut open = Vec::new();
    for (step, output) in run.steps.iter().filter_map(|step| Some((step, step.output.as_ref()?))) {
        let found = finding::in_artifact(&runs.read(output)?);
        open.extend(found.iter().filter(|it| it.is_open()).map(|_| step.stage.as_deref()));
    }
    show_stages(&run, |stage| open.iter().filter(|it| **it == Some(stage)).count(), json)
}

fn find_missing_reports(runs: &Runs, manifest: &Manifest) -> Result<Vec<String>> {
    let Some(run) = latest(runs, Input::AuditManifest)? else {
        return Ok(vec!["no audit has run here".to_owned()]);
    };
    let is_there = |path: &String| runs.workspace.root().join(path).is_file();
    let lacking = run.steps.iter().filter(|step| {
        step.state != StepState::Completed
            || !step.output.as_ref().is_some_and(|it| is_there(&it.path))
    });
    let audited: Vec<_> =
        run.steps.iter().filter_map(|step| Some(&step.item.as_ref()?.id)).collect();
    let new = manifest.components.iter().filter(|it| !audited.contains(&&it.id));
    let new = new.map(|it| format!("`{}` was not in the last audit", it.id));
    Ok(lacking.map(|step| format!("`{}` has no report", step.id)).chain(new).collect())
}
