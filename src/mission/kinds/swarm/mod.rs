//! The swarm: waves of agents, each of which audits and repairs the files that it alone owns.
//!
//! Whether a stage is over is computed here from the findings. The coordinator's report explains
//! the state of things, and decides nothing.

pub mod manifest;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use self::manifest::{Domain, FILE, SwarmManifest, detect_checks};
use super::audit::sources::{Sources, list_tracked};
use super::manifest::{ManifestFile, create, project_name};
use crate::error::refuse;
use crate::ids::StepId;
use crate::lang::{Message, msg};
use crate::mission::artifact::entries;
use crate::mission::artifact::finding::Severity;
use crate::mission::definition::words::Until;
use crate::mission::run::moves::LoopAction;
use crate::mission::runs::context::HandIn;
use crate::mission::runs::findings::load_findings;
use crate::mission::runs::tally::Tracked;
use crate::mission::{Guidance, Item, Run, Runs, StepContext, StepGate, StepState};
use crate::role::artifact::slug;
use crate::workspace::Workspace;

pub const MISSION: &str = "dogfood-swarm";
pub const HOW_TO_GENERATE: &str = "make one with `roll mission swarm manifest --generate`";

pub fn path(workspace: &Workspace) -> PathBuf {
    workspace.root().join(FILE)
}

pub fn load(path: &Path) -> Result<Option<SwarmManifest>> {
    ManifestFile::load(path)?.as_ref().map(SwarmManifest::read).transpose()
}

pub fn write_manifest(workspace: &Workspace) -> Result<SwarmManifest> {
    let ((_, files), sources) = (list_tracked(&workspace.repo)?, Sources::load(&workspace.repo)?);
    let manifest = SwarmManifest::generate(&project_name(workspace), &files, &sources);
    create(&path(workspace), &manifest)?;
    Ok(manifest)
}

pub fn load_input(workspace: &Workspace, named: Option<&Path>) -> Result<Value> {
    let path = named.map_or_else(|| path(workspace), Path::to_owned);
    let mut manifest = match load(&path)? {
        Some(manifest) => manifest,
        None if named.is_none() => write_manifest(workspace)?,
        None => {
            let message = msg!("there is no manifest at {}", path.display());
            return Err(refuse(message, HOW_TO_GENERATE));
        }
    };
    if manifest.checks.is_none() {
        let (_, files) = list_tracked(&workspace.repo)?;
        manifest.checks = Some(detect_checks(&files, &Sources::load(&workspace.repo)?));
    }
    Ok(json!(manifest))
}

pub fn domains(input: &Value) -> Result<Vec<Item>> {
    let manifest = SwarmManifest::of_run(input)?;
    let item = |domain: &Domain| Item {
        id: domain.id.clone(),
        role: Some(domain.role.clone()),
        scope: Some(manifest.scope(domain)),
        brief: format!("Domain: {}\nIts files: {}", domain.id, manifest.scope(domain).join(", ")),
        data: Value::Null,
    };
    Ok(manifest.domains.iter().map(item).collect())
}

/// A domain is told its open findings, and the coordinator everyone's. The reports of earlier
/// waves would only repeat them.
pub fn show_findings(
    StepContext { runs, run, step }: &StepContext,
    guidance: &mut Guidance,
) -> Result<()> {
    let domain = step.item.as_ref().map(|item| &item.id);
    let all = load_findings(runs, run)?;
    let own =
        all.iter().filter(|it| domain.is_none_or(|domain| it.domain.as_ref() == Some(domain)));
    let (open, closed): (Vec<_>, Vec<_>) = own.partition(|it| it.finding.is_open());
    let brief = &mut guidance.brief;
    *brief += &format!("\n\nFindings so far: {} open, {} closed.", open.len(), closed.len());
    for it in open {
        *brief +=
            &format!("\n- {}: {}", it.domain.as_deref().unwrap_or(it.step.as_str()), it.line());
    }
    if let Some(domain) = domain {
        let next = format!("{}-{}", slug(domain).to_uppercase(), all.len() + 1);
        *brief += &format!("\n\nKeep the id and file of each. Number new ones from {next}.");
    }
    let needs = run.needs_of(step);
    let is_near = |id| step.id == id || needs.iter().any(|need| need.id == id);
    guidance.inputs.retain(|input| step.stage.is_none() || is_near(input.step.clone()));
    Ok(())
}

/// What is open at `severity` or worse, in a sentence. The findings of `except` are left out, and
/// so are the remarks without a severity that the coordinator or a review has made.
fn still_open(
    runs: &Runs,
    run: &Run,
    severity: Severity,
    except: Option<&StepId>,
) -> Result<Option<Message>> {
    let mut open = load_findings(runs, run)?;
    open.retain(|it| it.finding.is_open_at(severity) && Some(&it.step) != except);
    open.retain(|it| it.domain.is_some() || it.finding.severity.is_some());
    let lines: Vec<String> = open.iter().map(Tracked::line).collect();
    Ok((!lines.is_empty()).then(|| msg!("still open: {}", lines.join("; "))))
}

/// A stage ends when nothing is open at `severity` or worse.
pub fn judge_wave(
    StepContext { runs, run, .. }: &StepContext,
    severity: Severity,
) -> Result<LoopAction> {
    Ok(match still_open(runs, run, severity, None)? {
        Some(reason) => LoopAction::Again { to: Vec::new(), reason },
        None => LoopAction::Leave("clear".into()),
    })
}

/// Why the project is not fit to ship.
pub fn find_faults(runs: &Runs, run: &Run) -> Result<Vec<Message>> {
    let mut faults = Vec::from_iter(still_open(runs, run, Severity::High, None)?);
    let gate =
        run.steps.iter().rfind(|step| step.before.contains(&StepGate::Build) && step.attempt > 0);
    let has_moved_since = |id| {
        let below = run.downstream(id);
        below.iter().any(|step| step.delivers && step.output.is_some())
    };
    faults.extend(match gate {
        Some(gate) if gate.state == StepState::Failed => gate.reason.clone(),
        Some(gate) if gate.state != StepState::Pending && !has_moved_since(&gate.id) => None,
        _ => Some(msg!("the build gate has not run since the last wave")),
    });
    Ok(faults)
}

/// Nobody recommends shipping what is not fit to.
pub fn check_advice(
    StepContext { runs, run, .. }: &StepContext,
    handed: &HandIn,
) -> Result<Vec<Message>> {
    let advice = entries::section(handed.text, "recommendation");
    let says_ship =
        advice.first().is_some_and(|it| slug(&it.text).split('-').next() == Some("ship"));
    let faults = if says_ship { find_faults(runs, run)? } else { Vec::new() };
    Ok(faults.iter().map(|fault| msg!("it recommends `ship`, against this: {fault}")).collect())
}

/// An accepted report of a swarm that ran out of waves is still a partial result. The review's
/// own earlier findings do not count, because its accept closes them.
pub fn judge_end(context: &StepContext, handed: &HandIn) -> Result<LoopAction> {
    let turn = Until::Accepted.judge(context, handed)?;
    Ok(
        match (turn, still_open(context.runs, context.run, Severity::High, Some(&context.step.id))?)
        {
            (LoopAction::Leave(_), Some(open)) => LoopAction::Stop(open),
            (turn, _) => turn,
        },
    )
}
