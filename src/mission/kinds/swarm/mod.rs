//! The swarm: waves of agents, each of which audits and repairs the files that it alone owns.
//!
//! Whether a stage is over is computed here from the findings. The coordinator's report explains
//! the state of things, and decides nothing.

pub mod manifest;
pub mod tally;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use self::manifest::{Domain, FILE, Manifest, detect_checks};
use self::tally::{Report, Tracked, tally};
use super::audit::sources::{Sources, list_tracked};
use super::manifest::{ManifestFile, create, project_name};
use super::{HandIn, LoopAction, Until};
use crate::error::refuse;
use crate::mission::artifact::entries;
use crate::mission::artifact::finding::{self, Severity};
use crate::mission::{Delivered, Gate, Guidance, Item, Run, Runs, StepContext, StepState};
use crate::role::artifact::slug;
use crate::workspace::Workspace;

pub const MISSION: &str = "dogfood-swarm";
pub const HOW_TO_GENERATE: &str = "make one with `roll mission swarm manifest --generate`";

pub fn path(workspace: &Workspace) -> PathBuf {
    workspace.root().join(FILE)
}

pub fn load(path: &Path) -> Result<Option<Manifest>> {
    ManifestFile::load(path)?.as_ref().map(Manifest::read).transpose()
}

pub fn write_manifest(workspace: &Workspace) -> Result<Manifest> {
    let ((_, files), sources) = (list_tracked(&workspace.repo)?, Sources::load(&workspace.repo)?);
    let manifest = Manifest::generate(&project_name(workspace), &files, &sources);
    create(&path(workspace), &manifest)?;
    Ok(manifest)
}

pub fn load_input(workspace: &Workspace, named: Option<&Path>) -> Result<Value> {
    let path = named.map_or_else(|| path(workspace), Path::to_owned);
    let mut manifest = match load(&path)? {
        Some(manifest) => manifest,
        None if named.is_none() => write_manifest(workspace)?,
        None => {
            let message = format!("there is no manifest at {}", path.display());
            return Err(refuse(message, HOW_TO_GENERATE));
        }
    };
    if manifest.checks.is_none() {
        let (_, files) = list_tracked(&workspace.repo)?;
        manifest.checks = Some(detect_checks(&files, &Sources::load(&workspace.repo)?));
    }
    Ok(json!(manifest))
}

/// The manifest as it was when the run started.
pub fn of(input: &Value) -> Result<Manifest> {
    Ok(serde_json::from_value(input.clone())?)
}

pub fn domains(input: &Value) -> Result<Vec<Item>> {
    let manifest = of(input)?;
    let item = |domain: &Domain| Item {
        id: domain.id.clone(),
        role: Some(domain.role.clone()),
        scope: Some(manifest.scope(domain)),
        brief: format!("Domain: {}\nIts files: {}", domain.id, manifest.scope(domain).join(", ")),
        data: Value::Null,
    };
    Ok(manifest.domains.iter().map(item).collect())
}

pub fn load_findings(runs: &Runs, run: &Run) -> Result<Vec<Tracked>> {
    let mut reports = Vec::new();
    for wave in run.steps.chunk_by(|a, b| a.name == b.name) {
        let mut rounds = Vec::new();
        for (step, item) in wave.iter().filter_map(|step| Some((step, step.item.as_ref()?))) {
            for (round, output) in step.outputs().enumerate() {
                let report = Report {
                    stage: step.stage.clone().unwrap_or_default(),
                    domain: item.id.clone(),
                    merged: matches!(output.delivery, Some(Delivered::Merged { .. })),
                    findings: finding::in_artifact(&runs.read(output)?),
                };
                rounds.push((round, report));
            }
        }
        rounds.sort_by_key(|(round, _)| *round);
        reports.extend(rounds.into_iter().map(|(_, report)| report));
    }
    Ok(tally(reports, of(&run.input)?.owners()?))
}

/// A domain is told its open findings, and the coordinator everyone's. The reports of earlier
/// waves would only repeat them.
pub fn show_findings(
    StepContext { runs, run, step }: &StepContext,
    guidance: &mut Guidance,
) -> Result<()> {
    let domain = step.item.as_ref().map(|item| &item.id);
    let all = load_findings(runs, run)?;
    let own = all.iter().filter(|it| domain.is_none_or(|domain| it.domain == *domain));
    let (open, closed): (Vec<_>, Vec<_>) = own.partition(|it| it.finding.is_open());
    let brief = &mut guidance.brief;
    *brief += &format!("\n\nFindings so far: {} open, {} closed.", open.len(), closed.len());
    brief.extend(open.iter().map(|it| format!("\n- {}: {}", it.domain, it.line())));
    if let Some(domain) = domain {
        let next = format!("{}-{}", slug(domain).to_uppercase(), all.len() + 1);
        *brief += &format!("\n\nKeep the id and file of each. Number new ones from {next}.");
    }
    let needs = run.needs_of(step);
    let is_near = |id| step.id == id || needs.iter().any(|need| need.id == id);
    guidance.inputs.retain(|input| step.stage.is_none() || is_near(input.step.clone()));
    Ok(())
}

/// What is open at `severity` or worse, in a sentence.
fn still_open(runs: &Runs, run: &Run, severity: Severity) -> Result<Option<String>> {
    let all = load_findings(runs, run)?;
    let open: Vec<String> =
        all.iter().filter(|it| it.finding.is_open_at(severity)).map(Tracked::line).collect();
    Ok((!open.is_empty()).then(|| format!("still open: {}", open.join("; "))))
}

/// A stage ends when nothing is open at `severity` or worse.
pub fn judge_wave(
    StepContext { runs, run, .. }: &StepContext,
    severity: Severity,
) -> Result<LoopAction> {
    Ok(match still_open(runs, run, severity)? {
        Some(reason) => LoopAction::Again { to: Vec::new(), reason },
        None => LoopAction::Leave("clear".to_owned()),
    })
}

/// Why the project is not fit to ship.
pub fn find_faults(runs: &Runs, run: &Run) -> Result<Vec<String>> {
    let mut faults = Vec::from_iter(still_open(runs, run, Severity::High)?);
    let gate =
        run.steps.iter().rfind(|step| step.before.contains(&Gate::Build) && step.attempt > 0);
    let has_moved_since = |id| {
        let below = run.downstream(id);
        below.iter().any(|step| step.delivers && step.output.is_some())
    };
    faults.extend(match gate {
        Some(gate) if gate.state == StepState::Failed => gate.reason.clone(),
        Some(gate) if gate.state != StepState::Pending && !has_moved_since(&gate.id) => None,
        _ => Some("the build gate has not run since the last wave".to_owned()),
    });
    Ok(faults)
}

/// Nobody recommends shipping what is not fit to.
pub fn check_advice(
    StepContext { runs, run, .. }: &StepContext,
    handed: &HandIn,
) -> Result<Vec<String>> {
    let advice = entries::section(handed.text, "recommendation");
    let says_ship =
        advice.first().is_some_and(|it| slug(&it.text).split('-').next() == Some("ship"));
    let faults = if says_ship { find_faults(runs, run)? } else { Vec::new() };
    Ok(faults.iter().map(|fault| format!("it recommends `ship`, against this: {fault}")).collect())
}

/// An accepted report of a swarm that ran out of waves is still a partial result.
pub fn judge_end(context: &StepContext, handed: &HandIn) -> Result<LoopAction> {
    let turn = Until::Accepted.judge(context, handed)?;
    Ok(match (turn, still_open(context.runs, context.run, Severity::High)?) {
        (LoopAction::Leave(_), Some(open)) => LoopAction::Stop(open),
        (turn, _) => turn,
    })
}
