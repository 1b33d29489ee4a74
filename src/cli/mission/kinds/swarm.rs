//! `roll mission swarm`.

use anyhow::Result;
use serde::Serialize;

use super::{Verification, missing, show_stages};
use crate::cli::mission::runs::{approve, start};
use crate::cli::output::{self, Format, View};
use crate::cli::{Exit, print};
use crate::lang::{self, t};
use crate::mission::artifact::finding::FindingStatus;
use crate::mission::definition::words::Input;
use crate::mission::kinds::audit::sources::list_tracked;
use crate::mission::kinds::swarm::{self, manifest::SwarmManifest};
use crate::mission::runs::findings::load_findings;
use crate::mission::runs::tally::Tracked;
use crate::mission::{NewRun, Runs};
use crate::text;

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

pub fn run(runs: &Runs, command: Option<Command>, format: Format) -> Result<Exit> {
    let Some(command) = command else {
        let mission = runs.catalog.load(swarm::MISSION)?;
        return start(runs, NewRun::of("Harden this project", mission), format);
    };
    match (command, runs.latest_with(Input::SwarmManifest)?) {
        (Command::Manifest { generate }, _) => show_manifest(runs, generate, format),
        (_, None) => missing("no swarm has run here", "start one with `roll mission swarm`"),
        (Command::Status, Some(run)) => show_stages(runs, &run, format),
        (Command::Findings, Some(run)) => {
            format.show(&Findings { findings: load_findings(runs, &run)? })
        }
        (Command::Verify, Some(run)) => {
            let all_well = "Nothing critical or high is open, and the build gate is green.";
            format.show(&Verification::new(swarm::find_faults(runs, &run)?, all_well))
        }
        (Command::Approve, Some(run)) => approve(runs, &run, format),
    }
}

fn show_manifest(runs: &Runs, generate: bool, format: Format) -> Result<Exit> {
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
    let (_, files) = list_tracked(&runs.workspace.repo)?;
    format.show(&Domains { manifest, files })
}

#[derive(Serialize)]
struct Domains {
    #[serde(flatten)]
    manifest: SwarmManifest,
    /// All that git tracks.
    #[serde(skip)]
    files: Vec<String>,
}

impl View for Domains {
    fn draw(&self) -> Result<()> {
        let owner = self.manifest.owners()?;
        let rows = self.manifest.domains.iter().map(|it| {
            let owned = self.files.iter().filter(|file| owner(file) == Some(&it.id)).count();
            [it.id.clone(), owned.to_string(), text::clip(&it.patterns.join(" "), 64)]
        });
        output::table(["DOMAIN", "FILES", "PATTERNS"], rows)?;
        let stages: Vec<_> = self.manifest.stages.iter().map(|stage| stage.0.as_str()).collect();
        Ok(out!("\nStages: {}", stages.join(", "))?)
    }
}

#[derive(Serialize)]
struct Findings {
    findings: Vec<Tracked>,
}

impl View for Findings {
    fn draw(&self) -> Result<()> {
        if self.findings.is_empty() {
            return Ok(out!("The swarm has reported no finding.")?);
        }
        let row = |Tracked { domain, finding, .. }: &Tracked| {
            let status = match finding.status {
                FindingStatus::Open => t!("open"),
                FindingStatus::Fixed => t!("fixed"),
                FindingStatus::AcceptedRisk => t!("accepted risk"),
            };
            let severity = lang::say(finding.severity_name());
            let domain = domain.clone().unwrap_or_else(|| "-".to_owned());
            let place = finding.place().unwrap_or_else(|| "?".to_owned());
            [severity, status, domain, place, text::clip(&finding.title, 80)]
        };
        let headings = ["SEVERITY", "STATUS", "DOMAIN", "WHERE", "FINDING"];
        output::table(headings, self.findings.iter().map(row))?;
        for it in self.findings.iter().filter(|it| it.risk_proposed && it.finding.is_open()) {
            let name = text::shell_word(it.finding.id.as_ref().unwrap_or(&it.key));
            out!(
                "An agent would leave {name} as a risk. If you agree: `roll mission accept-risk {name} <reason>`"
            )?;
        }
        Ok(())
    }
}
