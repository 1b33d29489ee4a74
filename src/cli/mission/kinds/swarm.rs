//! `roll mission swarm`.

use anyhow::Result;
use serde_json::json;

use super::{latest, missing, show_faults, show_stages};
use crate::cli::mission::runs::{approve, start};
use crate::cli::{Exit, print};
use crate::lang::{self, t};
use crate::mission::artifact::finding::Status;
use crate::mission::kinds::audit::sources::list_tracked;
use crate::mission::kinds::swarm::tally::Tracked;
use crate::mission::kinds::{Input, swarm};
use crate::mission::{NewRun, Runs};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the domains and stages of swarm-manifest.json
    Manifest {
        /// Write it from the kind of project that this is
        #[arg(long, short)]
        generate: bool,
    },
    /// Show how far the latest swarm has come
    Status,
    /// List its findings, the gravest first
    Findings,
    /// Check that nothing critical or high is open, and that the build gate is green
    Verify,
    /// Approve the work that it waits with
    Approve,
}

pub fn run(runs: &Runs, command: Option<Command>, json: bool) -> Result<Exit> {
    let Some(command) = command else {
        let mission = runs.catalog.load(swarm::MISSION)?;
        return start(runs, NewRun::of("Harden this project", mission), json);
    };
    match (command, latest(runs, Input::SwarmManifest)?) {
        (Command::Manifest { generate }, _) => show_manifest(runs, generate, json),
        (_, None) => missing("no swarm has run here", "start one with `roll mission swarm`"),
        (Command::Status, Some(run)) => {
            let all = swarm::load_findings(runs, &run)?;
            let open = all.iter().filter(|it| it.finding.is_open());
            show_stages(&run, |stage| open.clone().filter(|it| it.stage == stage).count(), json)
        }
        (Command::Findings, Some(run)) => show_findings(&swarm::load_findings(runs, &run)?, json),
        (Command::Verify, Some(run)) => {
            let all_well = "Nothing critical or high is open, and the build gate is green.";
            show_faults(&swarm::find_faults(runs, &run)?, all_well, json)
        }
        (Command::Approve, Some(run)) => approve(runs, &run, json),
    }
}

fn show_manifest(runs: &Runs, generate: bool, json: bool) -> Result<Exit> {
    let path = swarm::path(&runs.workspace);
    if generate {
        swarm::write_manifest(&runs.workspace)?;
        tell!(
            "Wrote {}. Edit it as you see fit, then run `roll mission swarm`.",
            print::path(&path)
        );
    }
    let Some(manifest) = swarm::load(&path)? else {
        return missing("there is no swarm-manifest.json", swarm::HOW_TO_GENERATE);
    };
    if json {
        return print::json(&manifest).map(|()| Exit::Success);
    }
    let ((_, files), owner) = (list_tracked(&runs.workspace.repo)?, manifest.owners()?);
    let rows = manifest.domains.iter().map(|it| {
        let owned = files.iter().filter(|file| owner(file) == Some(&it.id)).count();
        [it.id.clone(), owned.to_string(), crate::text::clip(&it.patterns.join(" "), 64)]
    });
    print::table(["DOMAIN", "FILES", "PATTERNS"], rows)?;
    let stages: Vec<_> = manifest.stages.iter().map(|stage| stage.0.as_str()).collect();
    out!("\nStages: {}", stages.join(", "))?;
    Ok(Exit::Success)
}

fn show_findings(all: &[Tracked], json: bool) -> Result<Exit> {
    let row = |Tracked { domain, finding, .. }: &Tracked| {
        let status = match finding.status {
            Status::Open => t!("open"),
            Status::Fixed => t!("fixed"),
            Status::AcceptedRisk => t!("accepted risk"),
        };
        let severity = lang::say(finding.severity_name()).into_owned();
        let place = finding.place().unwrap_or_else(|| "?".to_owned());
        [severity, status, domain.clone(), place, crate::text::clip(&finding.title, 80)]
    };
    match all {
        _ if json => print::json(&json!({"findings": all}))?,
        [] => out!("The swarm has reported no finding.")?,
        _ => {
            print::table(["SEVERITY", "STATUS", "DOMAIN", "WHERE", "FINDING"], all.iter().map(row))?
        }
    }
    Ok(Exit::Success)
}
