//! `.roll/onboard-changeset.yaml`: what `roll init` made, so that it can be undone exactly.
//!
//! The lists are those of the TypeScript Roll, whose record is added to and never replaced.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Edit, FileEdit};
use crate::error::refuse;
use crate::files::{self, MIB};
use crate::lang::msg;
use crate::workspace::digest;

pub const FILE: &str = ".roll/onboard-changeset.yaml";
const SCHEMA: &str = "roll.onboard.v1";

/// Paths are below the project's folder.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct InitRecord {
    schema: String,
    roll_version: String,
    pub files_created: Vec<String>,
    pub files_merged: Vec<String>,
    pub dirs_created: Vec<String>,
    /// The [`digest`] of each created file as it was made. With another, it is the owner's now.
    pub digests: BTreeMap<String, String>,
    /// The exact texts that were added to the end of each merged file.
    pub appended: BTreeMap<String, Vec<String>>,
    #[serde(flatten)]
    others: serde_yaml::Mapping,
}

impl InitRecord {
    /// Empty when there is none.
    pub fn load(root: &Path) -> Result<Self> {
        let path = root.join(FILE);
        let Some(file) = files::load_text(&path, MIB)? else { return Ok(Self::default()) };
        let record: Option<Self> = crate::config::yaml::from_str(&file.text).map_err(|error| {
            let line = error.location().map_or(1, |place| place.line());
            refuse(msg!("{}:{line}: {error}", path.display()), "correct the file, or remove it")
        })?;
        Ok(record.unwrap_or_default())
    }

    /// Notes a change that is about to be made.
    pub(super) fn note(&mut self, root: &Path, FileEdit { path, edit, .. }: &FileEdit) {
        let folders =
            Path::new(path).ancestors().skip(1).filter(|folder| !root.join(folder).exists());
        folders.for_each(|folder| add(&mut self.dirs_created, &folder.to_string_lossy()));
        match edit {
            Edit::Merge(_) if root.join(path).exists() => add(&mut self.files_merged, path),
            Edit::Create(text) | Edit::Replace(text) | Edit::Merge(text) => {
                add(&mut self.files_created, path);
                self.digests.insert(path.clone(), digest(text.as_bytes()));
            }
            Edit::Append(text) => {
                add(&mut self.files_merged, path);
                add(self.appended.entry(path.clone()).or_default(), text);
            }
        }
    }

    pub(super) fn save(mut self, root: &Path) -> Result<()> {
        (self.schema, self.roll_version) =
            (SCHEMA.to_owned(), env!("CARGO_PKG_VERSION").to_owned());
        let text =
            format!("# What `roll init` made in this project.\n{}", serde_yaml::to_string(&self)?);
        files::replace(&root.join(FILE), text.as_bytes())
    }
}

fn add(list: &mut Vec<String>, item: &str) {
    if list.iter().all(|known| known != item) {
        list.push(item.to_owned());
    }
}
