//! When and where a card was made, for figures that ask it of many cards.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;

use super::Row;
use super::brief::{DEFAULT_EPIC, FEATURES, SPEC_LIMIT, card_folder, epic_name, link_path};
use super::front::{Field, Front};
use crate::files;

/// The card's epic, by its row alone.
pub fn epic_of(row: &Row) -> String {
    let linked =
        row.link.as_deref().and_then(|link| link.split_once("features/")?.1.split_once('/'));
    epic_name(linked.map(|(epic, _)| epic).or(row.section.as_deref()).unwrap_or(DEFAULT_EPIC))
}

/// The spec's `created`. A spec that has not been written since `unless_before` is older than that,
/// and is not read.
pub fn load_created(root: &Path, row: &Row, unless_before: Timestamp) -> Result<Option<Date>> {
    let path: PathBuf = match link_path(row) {
        Some(link) if link.starts_with("features/") => root.join(".roll").join(link),
        Some(link) if link.trim_start_matches("./").starts_with(FEATURES) => root.join(link),
        _ => card_folder(root, &epic_of(row), &row.id).join("spec.md"),
    };
    let Some(found) = files::if_present(fs::metadata(&path))? else { return Ok(None) };
    if !found.is_file() || found.mtime() < unless_before.as_second() {
        return Ok(None);
    }
    let Some(spec) = files::load_text(&path, SPEC_LIMIT)? else { return Ok(None) };
    let front = Front::parse(&spec.text).map_err(|problem| problem.in_file(&path).refusal())?;
    Ok(front
        .fields("created")
        .flat_map(Field::as_typed)
        .find_map(|date| date.get(..10)?.parse().ok()))
}
