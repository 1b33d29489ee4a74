//! The deep audit: every line of a project is read, a parcel at a time.

mod generate;
mod imports;
pub mod manifest;
pub mod sources;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use self::manifest::{AuditManifest, Boundary, Component, FILE, MOST_LINES};
use self::sources::{Sources, language, list_tracked};
use super::manifest::{ManifestFile, create, project_name};
use crate::error::refuse;
use crate::evidence::inspect::TestFiles;
use crate::lang::{Message, msg};
use crate::mission::artifact::finding;
use crate::mission::definition::words::Input;
use crate::mission::runs::context::HandIn;
use crate::mission::{By, Guidance, Item, StepContext};
use crate::mission::{Runs, StepState};
use crate::role::contract::WriteScope;
use crate::workspace::Workspace;

pub const MISSION: &str = "deep-audit";
pub const HOW_TO_GENERATE: &str = "make one with `roll mission audit manifest --generate`";

pub fn path(workspace: &Workspace) -> PathBuf {
    workspace.root().join(FILE)
}

pub fn load(path: &Path) -> Result<Option<AuditManifest>> {
    ManifestFile::load(path)?.as_ref().map(AuditManifest::read).transpose()
}

pub fn load_input(workspace: &Workspace, named: Option<&Path>) -> Result<Value> {
    let path = named.map_or_else(|| path(workspace), Path::to_owned);
    let missing = || refuse(msg!("there is no manifest at {}", path.display()), HOW_TO_GENERATE);
    Ok(json!(load(&path)?.ok_or_else(missing)?))
}

/// Writes the manifest. With it come the languages whose imports could not be followed.
pub fn write_manifest(workspace: &Workspace) -> Result<(AuditManifest, BTreeSet<&'static str>)> {
    let sources = Sources::load(&workspace.repo)?;
    let manifest = generate::generate(&project_name(workspace), &sources, &tests(workspace)?);
    if manifest.components.is_empty() {
        let hint = msg!("commit the code first, or write {FILE} yourself");
        return Err(refuse("git tracks no code here that Roll knows", hint));
    }
    create(&path(workspace), &manifest)?;
    let languages = sources.code.keys().filter_map(|path| language(path));
    Ok((manifest, languages.filter(|it| !imports::is_read(it) && *it != "Shell").collect()))
}

fn tests(workspace: &Workspace) -> Result<TestFiles> {
    TestFiles::new(workspace.policy.evidence.test_files.as_deref())
}

/// Counts each parcel's lines as they are now, and returns what is wrong with the parcels.
pub fn measure(workspace: &Workspace, manifest: &mut AuditManifest) -> Result<Vec<Message>> {
    let ((_, files), tests) = (list_tracked(&workspace.repo)?, tests(workspace)?);
    let sources = Sources::load(&workspace.repo)?;
    let mut problems = Vec::new();
    for Component { id, owned_paths, forbidden_paths, lines, .. } in &mut manifest.components {
        for glob in owned_paths.iter() {
            let one = WriteScope::new(std::slice::from_ref(glob))?;
            if !files.iter().any(|file| one.holds(file)) {
                problems.push(msg!("`{id}` owns {glob}, which matches no committed file"));
            }
        }
        let (owned, forbidden) = (WriteScope::new(owned_paths)?, WriteScope::new(forbidden_paths)?);
        let is_read = |path: &str| owned.holds(path) && !forbidden.holds(path);
        let read = sources.code.iter().filter(|(path, _)| is_read(path) && !tests.contains(path));
        let sizes: Vec<usize> = read.map(|(_, text)| text.lines().count()).collect();
        let size = *lines.insert(sizes.iter().sum());
        // One file cannot be sliced any further.
        if size > MOST_LINES && sizes.len() > 1 {
            problems.push(msg!("`{id}` has {size} lines: slice it to {MOST_LINES} or fewer"));
        }
    }
    Ok(problems)
}

fn brief(facts: &[(&str, &[String])]) -> String {
    let known = facts.iter().filter(|(_, said)| said.iter().any(|it| !it.is_empty()));
    known
        .map(|(label, said)| format!("{label}: {}", said.join(", ")))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn components(input: &Value) -> Result<Vec<Item>> {
    let manifest: AuditManifest = serde_json::from_value(input.clone())?;
    let item = |parcel: Component| {
        let brief = brief(&[
            ("Parcel", &[parcel.id.clone()][..]),
            ("About", &[parcel.description]),
            ("Its files", &parcel.owned_paths),
            ("Leave unread", &parcel.forbidden_paths),
            ("Its tests", &parcel.test_location),
            ("What others import", &parcel.public_interfaces),
            ("It uses", &parcel.upstream_deps),
            ("It is used by", &parcel.downstream_consumers),
            ("Risks", &[parcel.risk_hints.join(" ")]),
        ]);
        Item { id: parcel.id, role: None, scope: None, brief, data: Value::Null }
    };
    Ok(manifest.components.into_iter().map(item).collect())
}

pub fn boundaries(input: &Value) -> Result<Vec<Item>> {
    let manifest: AuditManifest = serde_json::from_value(input.clone())?;
    let item = |seam: &Boundary| {
        let said = [&seam.id, &seam.interface, &seam.contract].map(std::slice::from_ref);
        let mut facts: Vec<_> =
            ["Boundary", "Interface", "Contract"].into_iter().zip(said).collect();
        let sides = manifest.components.iter().filter(|it| seam.sides().contains(&it.id.as_str()));
        facts.extend(sides.map(|side| (side.id.as_str(), &side.owned_paths[..])));
        let (id, data) = (seam.id.clone(), json!(seam.sides()));
        Item { id, role: None, scope: None, brief: brief(&facts), data }
    };
    Ok(manifest.boundaries.iter().map(item).collect())
}

/// A seam's auditor gets the reports of its own sides, and no others.
pub fn show_sides(StepContext { run, step, .. }: &StepContext, guidance: &mut Guidance) {
    let sides = step.item.iter().filter_map(|item| item.data.as_array()).flatten();
    let is_other = |item: &Item| !sides.clone().any(|side| *side == item.id);
    let mut others = run.upstream(&step.id);
    others.retain(|above| above.item.as_ref().is_some_and(is_other));
    guidance.inputs.retain(|input| others.iter().all(|other| other.id != input.step));
}

/// An agent's findings must be ones that can be ranked and found. A person may write less.
pub fn check_findings(context: &StepContext, handed: &HandIn) -> Vec<Message> {
    if context.step.by != Some(By::Agent) {
        return Vec::new();
    }
    if finding::has_unread_finding(handed.text) {
        return vec![msg!("its findings are prose; list each as an item, or write `None`")];
    }
    let lacking = |it: &finding::Finding| {
        let part = match (it.severity, &it.file) {
            (None, _) => "severity",
            (_, None) => "file",
            _ => return None,
        };
        Some(msg!("the finding \"{}\" has no `{part}`", crate::text::clip(&it.title, 40)))
    };
    finding::in_artifact(handed.text).iter().filter_map(lacking).collect()
}

/// The steps of the latest audit that have no report, and the components that it did not cover.
pub fn find_missing_reports(runs: &Runs, manifest: &AuditManifest) -> Result<Vec<Message>> {
    let Some(run) = runs.latest_with(Input::AuditManifest)? else {
        return Ok(vec![msg!("no audit has run here")]);
    };
    let is_there = |path: &String| runs.workspace.root().join(path).is_file();
    let lacking = run.steps.iter().filter(|step| {
        step.state != StepState::Completed
            || !step.output.as_ref().is_some_and(|it| is_there(&it.path))
    });
    let audited: Vec<_> =
        run.steps.iter().filter_map(|step| Some(&step.item.as_ref()?.id)).collect();
    let new = manifest.components.iter().filter(|it| !audited.contains(&&it.id));
    let new = new.map(|it| msg!("`{}` was not in the last audit", it.id));
    Ok(lacking.map(|step| msg!("`{}` has no report", step.id)).chain(new).collect())
}
