//! Writes a card's evidence folder: a folder for each cycle, `ac-map.json` and the `latest` link.
//!
//! What the TypeScript Roll left in the folder exists nowhere else, so whatever is in the way is renamed
//! and never replaced.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

use super::{Context, verdict};
use crate::evidence::manifest::{Evidence, Manifest};
use crate::files;
use crate::ids::CardId;
use crate::lang::msg;
use crate::model::{CommandRun, LogName, Proof};

pub const MAP: &str = "ac-map.json";
pub const LATEST: &str = "latest";
/// The file that tells a cycle's folder from one of the TypeScript Roll's. It names the evidence.
pub const MARK: &str = "evidence-id";
/// Marks a map's entries as Roll's own view, which may be replaced.
const WITNESS: &str = "witnessed_in";

/// Where each of the evidence's files goes, relative to the cycle's folder.
pub struct FileLayout<'a>(BTreeMap<&'a LogName, String>);

impl<'a> FileLayout<'a> {
    /// Evidence can be fetched from anywhere, so a stored name is never used as a path.
    pub fn of(evidence: &'a Evidence) -> Self {
        let mut taken = BTreeSet::new();
        let paths = evidence.files.keys().map(|name| {
            let last = name.0.rsplit('/').next().unwrap_or(&name.0);
            let safe = last.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
            let safe = safe[safe.len().saturating_sub(100)..].trim_start_matches('.');
            let folder = if safe.ends_with(".png") { "screenshots" } else { "evidence" };
            let mut path = format!("{folder}/{safe}");
            let mut number = 1;
            while path.ends_with('/') || !taken.insert(path.to_lowercase()) {
                number += 1;
                path = format!("{folder}/{number}-{safe}");
            }
            (name, path)
        });
        Self(paths.collect())
    }

    pub fn path(&self, name: &LogName) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}

pub fn write(
    card_folder: &Path,
    evidence: &Evidence,
    context: &Context,
    kept: &FileLayout,
    page: &str,
) -> Result<PathBuf> {
    let manifest = &evidence.manifest;
    let run = card_folder.join(manifest.cycle.as_str());
    files::create_folder(&run.join("evidence"))?;
    files::create_folder(&run.join("screenshots"))?;
    for (name, path) in &kept.0 {
        update(&run.join(path), &evidence.files[*name])?;
    }
    update(&run.join(MARK), format!("{}\n", context.evidence_id).as_bytes())?;
    update(&run.join(super::page_name(&manifest.card.id)), page.as_bytes())?;

    let map = card_folder.join(MAP);
    if read(&map)?.is_some_and(|found| !is_witnessed(&found)) {
        set_aside(&map, old_map_name)?;
    }
    update(&map, pretty(&ac_map(manifest, kept)).as_bytes())?;
    point_latest(card_folder, manifest.cycle.as_str())?;
    Ok(latest_page(card_folder, &manifest.card.id))
}

/// The review page of a card's last cycle, by way of the `latest` link.
pub fn latest_page(card_folder: &Path, card: &CardId) -> PathBuf {
    card_folder.join(LATEST).join(super::page_name(card))
}

/// The names that the TypeScript Roll's maps are moved to, from 1.
pub fn old_map_name(number: u32) -> String {
    if number == 1 { "ac-map.old.json".to_owned() } else { format!("ac-map.old-{number}.json") }
}

pub fn is_witnessed(map: &[u8]) -> bool {
    serde_json::from_slice::<Vec<Value>>(map)
        .is_ok_and(|map| !map.is_empty() && map.iter().all(|entry| entry.get(WITNESS).is_some()))
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    files::if_present(fs::read(path)).with_context(|| msg!("cannot read {}", path.display()))
}

/// Drawing again leaves alone the files that would not change.
fn update(path: &Path, content: &[u8]) -> Result<()> {
    if read(path)?.as_deref() == Some(content) {
        Ok(())
    } else {
        files::replace_derived(path, content)
    }
}

fn pretty(value: &Value) -> String {
    format!("{value:#}\n")
}

fn set_aside(path: &Path, name: fn(u32) -> String) -> Result<()> {
    let mut names = (1..).map(|number| path.with_file_name(name(number)));
    let free = names.find(|name| !name.exists() && !name.is_symlink()).context("no free name")?;
    fs::rename(path, &free).with_context(|| msg!("cannot move {} aside", path.display()))
}

fn point_latest(card_folder: &Path, cycle: &str) -> Result<()> {
    let latest = card_folder.join(LATEST);
    // A copy or an archive of the project may have turned the link into a real folder.
    if latest.exists() && !latest.is_symlink() {
        set_aside(&latest, |number| format!("latest.old-{number}"))?;
    }
    let link = || -> std::io::Result<()> {
        if files::if_present(fs::read_link(&latest))?.is_none_or(|to| to != Path::new(cycle)) {
            let mut draft = tempfile::Builder::new();
            let make = |path: &Path| std::os::unix::fs::symlink(cycle, path);
            draft.prefix(".roll-draft-").make_in(card_folder, make)?.persist(&latest)?;
        }
        Ok(())
    };
    link().with_context(|| msg!("cannot link {}", latest.display()))
}

fn ac_map(manifest: &Manifest, kept: &FileLayout) -> Value {
    let text = |label: &str, run: Option<&CommandRun>| {
        let (run, path) = (run?, kept.path(&run?.log)?);
        Some(
            json!({ "kind": "text", "label": format!("{label}: {}", run.command), "textFile": path }),
        )
    };
    let entries = verdict::proofs(manifest).into_iter().map(|(criterion, proof)| {
        let checked = verdict::checked(manifest, criterion);
        let runs = checked.into_iter().flat_map(|checked| {
            [text("after", checked.after.as_ref()), text("before", checked.before.as_ref())]
        });
        let status = match proof {
            Proof::Proven | Proof::Holds | Proof::Present | Proof::Passes => "pass-with-evidence",
            Proof::Unverified => "blocked",
            Proof::Claimed => "claimed",
            Proof::Failed => "fail",
        };
        let mut entry = json!({
            "ac": format!("{}:{}", manifest.card.id, criterion.id),
            "status": status,
            "evidence": runs.flatten().collect::<Vec<_>>(),
            "proof": proof,
            WITNESS: manifest.cycle,
        });
        if let Some(note) = checked.and_then(|checked| checked.note.as_deref()) {
            entry["note"] = note.into();
        }
        entry
    });
    entries.collect()
}
