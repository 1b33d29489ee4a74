//! Keeps evidence in git: a commit whose tree holds `manifest.json`, `diff.patch` and the logs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::manifest::{Evidence, Manifest, SCHEMA};
use crate::error::refuse;
use crate::files::MIB;
use crate::git::{Repo, TreeEntry, names};
use crate::ids::Oid;
use crate::lang::{self, msg};
use crate::model::{CaptureKind, LogName};
use crate::process::{self, Secrets};
use crate::workspace::Workspace;

const MANIFEST: &str = "manifest.json";
pub const DIFF: &str = "diff.patch";

const LONGEST_LOG: u64 = 256 * 1024;
pub(super) const LARGEST_IMAGE: u64 = 16 * MIB;
pub(super) const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

impl Manifest {
    /// The files that it names, each with the most of it that is stored.
    pub fn files(&self) -> Vec<(&LogName, u64)> {
        let Some(gate) = &self.gate else { return Vec::new() };
        let checks = gate.criteria.iter().flat_map(|checked| [&checked.after, &checked.before]);
        let runs = [&gate.hook, &gate.test, &gate.flaky].into_iter().chain(checks).flatten();
        let mutants = gate.criteria.iter().flat_map(|checked| &checked.mutant).map(|it| &it.run);
        let runs = runs.chain(mutants).chain(gate.old_tests.iter().map(|old| &old.run));
        let captures = gate.captures.iter().flat_map(|capture| {
            let limit = if capture.kind == CaptureKind::Page { LARGEST_IMAGE } else { LONGEST_LOG };
            [&capture.before, &capture.after].into_iter().flatten().map(move |name| (name, limit))
        });
        runs.map(|run| (&run.log, LONGEST_LOG)).chain(captures).collect()
    }
}

/// Puts a manifest together with its logs. Those were masked as they were written, and this masks
/// the rest: the diff, and the card's own words.
pub fn gather(
    workspace: &Workspace,
    secrets: &Secrets,
    mut manifest: Manifest,
    diff: &str,
) -> Result<Evidence> {
    let card = &mut manifest.card;
    let criteria = card.criteria.iter_mut().flat_map(|criterion| {
        [Some(&mut criterion.text), criterion.verify.as_mut(), criterion.suggested.as_mut()]
            .into_iter()
            .flatten()
    });
    let shown = card.display.urls.iter_mut().chain(&mut card.display.commands);
    let shown = shown.chain(&mut card.display.outward).chain(&mut card.display.exemption);
    for text in [&mut card.title, &mut card.spec].into_iter().chain(criteria).chain(shown) {
        *text = secrets.mask(text);
    }
    let mut files = BTreeMap::new();
    for (name, limit) in manifest.files() {
        files.insert(name.clone(), process::load_excerpt(&workspace.log_path(name), limit)?);
    }
    Ok(Evidence { manifest, diff: secrets.mask(diff), files })
}

/// Adds it to the card's evidence ref, and returns the id that a trailer names it by.
pub fn save(repo: &Repo, evidence: &Evidence) -> Result<Oid> {
    let manifest = serde_json::to_vec_pretty(&lang::to_stored(&evidence.manifest)?)?;
    let logs = evidence.files.iter().map(|(name, content)| (name.0.as_str(), content.as_slice()));
    let mut edits = Vec::new();
    for (path, content) in
        [(MANIFEST, manifest.as_slice()), (DIFF, evidence.diff.as_bytes())].into_iter().chain(logs)
    {
        edits.push((PathBuf::from(path), Some(TreeEntry::file(repo.write_blob(content)?))));
    }
    let Manifest { card, cycle, .. } = &evidence.manifest;
    let name = names::evidence(&card.id);
    // Pushing a commit pushes its ancestors, and earlier work may have failed for what it held.
    let pushed = repo.find_ref(&names::fetched(&name))?;
    if let Some(earlier) = repo.find_ref(&name)?.filter(|earlier| Some(earlier) != pushed.as_ref())
    {
        let aside = names::superseded(&card.id);
        let older = repo.find_ref(&aside)?;
        let (parents, message) = (
            Vec::from_iter(older.iter().chain([&earlier])),
            format!("Keep earlier evidence for {}\n", card.id),
        );
        repo.set_ref(&aside, &repo.record(&repo.tree_of(&earlier)?, &parents, &message)?)?;
    }
    let message = format!("Evidence for {}, cycle {cycle}\n", card.id);
    let commit = repo.record(&repo.edit_tree(None, &edits)?, &Vec::from_iter(&pushed), &message)?;
    repo.set_ref(&name, &commit)?;
    Ok(commit)
}

/// `None` when the repository does not have it.
pub fn load_manifest(repo: &Repo, id: &Oid) -> Result<Option<Manifest>> {
    let Some(bytes) = repo.load_file(id, MANIFEST)? else { return Ok(None) };
    let broken = || msg!("the evidence {} has a broken manifest", id.short());
    let value: serde_json::Value = serde_json::from_slice(&bytes).with_context(broken)?;
    if value["schema"] != SCHEMA {
        return Err(refuse(
            msg!("the evidence {} has the format {}", id.short(), value["schema"]),
            "upgrade Roll",
        ));
    }
    lang::from_stored(str::from_utf8(&bytes)?).map(Some).with_context(broken)
}

/// A file that the manifest names and the tree lacks is left out of `files`.
pub fn load(repo: &Repo, id: &Oid) -> Result<Option<Evidence>> {
    let Some(manifest) = load_manifest(repo, id)? else { return Ok(None) };
    let mut files = BTreeMap::new();
    for (name, _) in manifest.files() {
        files.extend(repo.load_file(id, &name.0)?.map(|content| (name.clone(), content)));
    }
    let diff = String::from_utf8_lossy(&repo.load_file(id, DIFF)?.unwrap_or_default()).into_owned();
    Ok(Some(Evidence { manifest, diff, files }))
}
