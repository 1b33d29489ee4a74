//! The requirement that an epic's cards were designed from, kept in the epic's folder.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::brief::{DEFAULT_EPIC, FEATURES, SPEC_LIMIT, epic_name, names_in};
use super::markdown::card_id;
use crate::ids::CardId;
use crate::{files, text};

const FILE: &str = "requirement.md";
/// How many of a requirement's first words name its epic.
const NAME_WORDS: usize = 5;

pub fn requirement_path(root: &Path, epic: &str) -> PathBuf {
    root.join(FEATURES).join(epic).join(FILE)
}

pub fn load_requirement(root: &Path, epic: &str) -> Result<Option<String>> {
    let file = files::load_text(&requirement_path(root, epic), SPEC_LIMIT)?;
    let text = file.map(|file| file.text.replace("\r\n", "\n"));
    Ok(text.filter(|text| !text.trim().is_empty()))
}

/// The folder for a requirement's cards: that of the epic that the owner named, or else a new one.
pub fn choose_epic(root: &Path, named: Option<&str>, requirement: &str) -> Result<String> {
    let folders = names_in(&root.join(FEATURES))?;
    let folder_of = |name: &str| folders.iter().find(|folder| epic_name(folder) == name);
    if let Some(name) = named.map(epic_name) {
        return Ok(folder_of(&name).cloned().unwrap_or(name));
    }
    let stem = name_after(requirement);
    let is_free = |name: &String| name != DEFAULT_EPIC && folder_of(name).is_none();
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    Ok(std::iter::once(stem.clone()).chain(numbered).find(is_free).unwrap_or(stem.clone()))
}

/// The first words of the first sentence.
fn name_after(requirement: &str) -> String {
    let mut sentences = requirement.split(['\n', '.', '。', '!', '?']);
    let first = sentences.find(|sentence| sentence.contains(char::is_alphanumeric));
    let words = first.unwrap_or("epic").split(|c: char| !c.is_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).take(NAME_WORDS).collect();
    let name = words.join("-");
    // An epic's name has 60 bytes, and a number may have to follow.
    epic_name(&name[..name.floor_char_boundary(48)])
}

/// Adds a requirement, and the designer's notes on it, to what the epic already has.
pub fn keep_requirement(
    root: &Path,
    epic: &str,
    requirement: &str,
    notes: &[String],
) -> Result<()> {
    let (requirement, mut kept) =
        (requirement.trim(), load_requirement(root, epic)?.unwrap_or_default());
    if kept.contains(requirement) {
        return Ok(());
    }
    if !kept.is_empty() {
        kept = format!("{}\n\n---\n\n", kept.trim_end());
    }
    kept += &format!("{requirement}\n");
    if !notes.is_empty() {
        kept += "\n## The designer's notes\n\n";
        kept.extend(notes.iter().map(|note| format!("- {}\n", text::one_line(note))));
    }
    files::replace(&requirement_path(root, epic), kept.as_bytes())
}

/// The epics that have a requirement, each with the cards in its folder.
pub fn list_designed_epics(root: &Path) -> Result<Vec<(String, Vec<CardId>)>> {
    let mut epics = Vec::new();
    for epic in names_in(&root.join(FEATURES))? {
        if requirement_path(root, &epic).is_file() {
            let names = names_in(&root.join(FEATURES).join(&epic))?;
            let cards = names.iter().filter_map(|name| card_id(name.trim_end_matches(".md")));
            epics.push((epic, cards.collect()));
        }
    }
    Ok(epics)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_requirement_gets_an_epic_of_its_own_unless_the_owner_names_one() {
        let root = tempfile::tempdir().unwrap();
        let (root, wish) = (root.path(), "# Let people share a basket by link\n\nMore.");
        let first = choose_epic(root, None, wish).unwrap();
        assert_eq!(first, "let-people-share-a-basket");
        keep_requirement(root, &first, wish, &["Links never\nexpire".to_owned()]).unwrap();
        assert_eq!(choose_epic(root, None, wish).unwrap(), "let-people-share-a-basket-2");
        assert_eq!(choose_epic(root, Some("Let people share a basket"), "x").unwrap(), first);

        keep_requirement(root, &first, "Also by mail.", &[]).unwrap();
        keep_requirement(root, &first, wish, &[]).unwrap();
        assert_eq!(
            load_requirement(root, &first).unwrap().unwrap(),
            format!(
                "{wish}\n\n## The designer's notes\n\n- Links never expire\n\n---\n\nAlso by mail.\n"
            )
        );
    }
}
