//! Shows the evidence that the TypeScript Roll left, for what it is: the agent's own claim.
//!
//! An agent wrote those maps, so a path in one is followed only inside the card's folder. None of
//! the old files is ever changed here.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use super::page::{prose, web_address};
use super::{folder, outputs, terminal};
use crate::error::refuse;
use crate::lang::msg;
use crate::model::Brief;
use crate::templates::Templates;
use crate::{files, text};

const LARGEST_MAP: u64 = 4 * files::MIB;
const LARGEST_FILE: u64 = 4 * files::MIB;
const ROOM_ON_THE_PAGE: usize = 12 * 1024 * 1024;
const LONGEST_TEXT: usize = 32 * 1024;

#[derive(Clone, Debug, PartialEq)]
pub struct OldEvidence {
    /// Where [`draw_old`] puts its page, which is beside the old tool's own and never over it.
    pub page: PathBuf,
    /// The old tool's own review page.
    pub original_page: Option<PathBuf>,
    /// Without `ac-map.json` there are only runs, and no claims.
    pub has_map: bool,
    pub claims: Vec<OldClaim>,
    /// The paths in the map that lead to no file in the card's folder.
    pub dangling: Vec<String>,
}

/// One entry of an old `ac-map.json`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct OldClaim {
    /// As in `US-001:AC1`.
    pub ac: String,
    /// The agent's word, such as `pass`.
    pub status: Option<String>,
    pub note: Option<String>,
    evidence: Option<Vec<Exhibit>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Exhibit {
    kind: Option<String>,
    label: Option<String>,
    href: Option<String>,
    #[serde(rename = "textFile")]
    text_file: Option<String>,
    #[serde(skip)]
    found: Option<PathBuf>,
}

impl Exhibit {
    fn url(&self) -> Option<&str> {
        self.href.as_deref().and_then(web_address)
    }

    fn path(&self) -> Option<&str> {
        let href = self.href.as_deref().filter(|_| self.url().is_none());
        self.text_file.as_deref().or(href).filter(|path| !path.is_empty())
    }
}

/// Reads a card's old evidence and writes nothing. `None` when the folder holds none.
pub fn load_old(card_folder: &Path, card: &Brief) -> Result<Option<OldEvidence>> {
    let page_name = super::page_name(&card.id);
    let runs = old_runs(card_folder, &page_name)?;
    let map = load_map(card_folder)?;
    if map.is_none() && runs.is_empty() {
        return Ok(None);
    }
    let mut pages = runs.iter().map(|run| run.join(&page_name));
    let mut old = OldEvidence {
        page: card_folder.join(format!("{}-claims.html", card.id)),
        original_page: pages.find(|page| page.is_file()),
        has_map: map.is_some(),
        claims: map.into_iter().flatten().collect(),
        dangling: Vec::new(),
    };
    for exhibit in old.claims.iter_mut().flat_map(|claim| claim.evidence.iter_mut().flatten()) {
        let Some(path) = exhibit.path().map(str::to_owned) else { continue };
        exhibit.found = find(&path, card_folder, &runs);
        if exhibit.found.is_none() && !old.dangling.contains(&path) {
            old.dangling.push(path);
        }
    }
    Ok(Some(old))
}

/// Writes the page of a card that has only old evidence. `None` when it has none.
pub fn draw_old(
    templates: &Templates,
    card_folder: &Path,
    card: &Brief,
) -> Result<Option<OldEvidence>> {
    let Some(old) = load_old(card_folder, card)? else { return Ok(None) };
    let claim_for = |id: &str| old.claims.iter().find(|c| c.ac.rsplit(':').next() == Some(id));
    let mut rows: Vec<_> =
        card.criteria.iter().map(|c| (&*c.id, &*c.text, claim_for(&c.id))).collect();
    for claim in &old.claims {
        if !rows.iter().any(|row| row.2.is_some_and(|shown| std::ptr::eq(shown, claim))) {
            rows.push(("", &claim.ac, Some(claim)));
        }
    }
    let mut room = ROOM_ON_THE_PAGE;
    let mut criteria = Vec::new();
    for (id, text, claim) in rows {
        let exhibits = claim.iter().flat_map(|claim| claim.evidence.iter().flatten());
        criteria.push(json!({
            "id": id,
            "text_html": prose(text),
            "status": claim.and_then(|claim| claim.status.as_deref()),
            "note_html": claim.and_then(|claim| claim.note.as_deref()).map(prose),
            "exhibits": exhibits.map(|e| exhibit(e, &mut room)).collect::<Result<Vec<_>>>()?,
        }));
    }
    let original = old.original_page.iter().flat_map(|page| page.strip_prefix(card_folder)).next();
    let data = json!({
        "card": { "id": card.id, "title": card.title, "epic": card.epic },
        "has_map": old.has_map,
        "dangling": old.dangling,
        "original": original.map(Path::to_string_lossy),
        "criteria": criteria,
    });
    files::replace(&old.page, templates.render("pages/claims.html", &data)?.as_bytes())?;
    Ok(Some(old))
}

fn exhibit(exhibit: &Exhibit, room: &mut usize) -> Result<Value> {
    let content = match (&exhibit.found, exhibit.path()) {
        (Some(file), _) => content(file, room)?,
        (None, Some(_)) => json!({ "note": "This file is missing." }),
        (None, None) => Value::Null,
    };
    Ok(json!({
        "title": exhibit.label.as_deref().or(exhibit.kind.as_deref()),
        "path": exhibit.path(),
        "url": exhibit.url(),
        "content": content,
    }))
}

fn content(file: &Path, room: &mut usize) -> Result<Value> {
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|file| file.take(LARGEST_FILE.min(*room as u64) + 1).read_to_end(&mut bytes))
        .with_context(|| msg!("cannot read {}", file.display()))?;
    if bytes.len() > (*room).min(LARGEST_FILE as usize) {
        return Ok(json!({ "note": "This file is too large to show here." }));
    }
    *room -= bytes.len();
    Ok(match outputs::png(&bytes) {
        Some(png) => json!({ "png": png }),
        None if bytes.contains(&0) => json!({ "note": "This file is neither text nor a PNG." }),
        None => {
            let text = text::head_and_tail(&String::from_utf8_lossy(&bytes), LONGEST_TEXT);
            json!({ "text_html": terminal::to_html(&text) })
        }
    })
}

fn load_map(card_folder: &Path) -> Result<Option<Vec<OldClaim>>> {
    for name in [folder::MAP, &folder::old_map_name(1)] {
        let path = card_folder.join(name);
        let Some(map) = files::load_text(&path, LARGEST_MAP)? else { continue };
        if !folder::is_witnessed(map.text.as_bytes()) {
            return serde_json::from_str(&map.text).map(Some).map_err(|error| {
                let message = msg!("{}:{}: {error}", path.display(), error.line().max(1));
                refuse(message, "make it a JSON array of {ac, status, evidence}, or remove it")
            });
        }
    }
    Ok(None)
}

/// The old tool's run folders: the one that `latest` names, then the newest first.
fn old_runs(card_folder: &Path, page_name: &str) -> Result<Vec<PathBuf>> {
    let mut runs = Vec::new();
    for entry in files::list(card_folder)? {
        let run = entry.path();
        let is_old = match folder::read(&run.join("evidence.json"))? {
            _ if run.join(folder::MARK).is_file() => false,
            // Roll 5 wrote this file too, with one more key.
            Some(summary) => !serde_json::from_slice::<Value>(&summary)
                .is_ok_and(|summary| summary.get("evidence_id").is_some()),
            None => run.join(page_name).is_file(),
        };
        if is_old {
            runs.push(run);
        }
    }
    runs.sort_by_key(|run| std::cmp::Reverse((run.ends_with(folder::LATEST), run.clone())));
    Ok(runs)
}

/// Tries the newest run, the card's folder, then earlier runs.
fn find(path: &str, card_folder: &Path, runs: &[PathBuf]) -> Option<PathBuf> {
    let (newest, earlier) = runs.split_at(runs.len().min(1));
    let folders = newest.iter().map(PathBuf::as_path).chain([card_folder]);
    let folders = folders.chain(earlier.iter().map(PathBuf::as_path));
    let tries = folders.flat_map(|f| [f.join(path), f.join(path.trim_start_matches("../"))]);
    let Ok(home) = card_folder.canonicalize() else { return None };
    tries.flat_map(fs::canonicalize).find(|file| file.starts_with(&home) && file.is_file())
}
