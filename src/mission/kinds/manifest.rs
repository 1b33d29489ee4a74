//! What the manifests of audits and swarms share: a JSON file whose faults name their line, and
//! lists of globs.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};

use crate::error::refuse;
use crate::files::{self, MIB};
use crate::lang::{Message, msg};
use crate::role::contract::{TextList, WriteScope};
use crate::text;
use crate::workspace::Workspace;

pub struct ManifestFile {
    pub path: PathBuf,
    pub text: String,
}

impl ManifestFile {
    pub fn load(path: &Path) -> Result<Option<Self>> {
        let file = files::load_text(path, 4 * MIB)?;
        Ok(file.map(|file| Self { path: path.to_owned(), text: file.text }))
    }

    /// `shape` is the hint for JSON that is not a `T`.
    pub fn parse<T: DeserializeOwned>(&self, shape: &'static str) -> Result<T> {
        if !self.text.trim_start().starts_with('{') {
            return Err(self.wrong_at(None, "this is not a JSON object", shape));
        }
        serde_json::from_str(&self.text).map_err(|error| {
            let said = text::one_line(&error.to_string());
            let what = said.rsplit_once(" at line ").map_or(said.as_str(), |(what, _)| what);
            let plain = "write plain JSON, with no comments or trailing commas";
            let message = msg!("{}:{}: {what}", self.path.display(), error.line().max(1));
            refuse(message, if error.is_data() { shape } else { plain })
        })
    }

    /// A fault at the last place where `word` stands in quotes.
    pub fn wrong(
        &self,
        word: &str,
        what: impl Into<Message>,
        hint: impl Into<Message>,
    ) -> anyhow::Error {
        self.wrong_at(self.text.rfind(&format!("\"{word}\"")), what, hint)
    }

    /// A fault at the last place where `key` has this value.
    pub fn wrong_value(
        &self,
        key: &str,
        value: &str,
        what: Message,
        hint: impl Into<Message>,
    ) -> anyhow::Error {
        let has_key = |&at: &usize| {
            let before = self.text[..at].trim_end().trim_end_matches(':').trim_end();
            before.ends_with(&format!("\"{key}\""))
        };
        let at = self.text.rmatch_indices(&format!("\"{value}\"")).map(|(at, _)| at).find(has_key);
        self.wrong_at(at, what, hint)
    }

    fn wrong_at(
        &self,
        at: Option<usize>,
        what: impl Into<Message>,
        hint: impl Into<Message>,
    ) -> anyhow::Error {
        let line = self.text[..at.unwrap_or(0)].matches('\n').count() + 1;
        refuse(msg!("{}:{line}: {}", self.path.display(), what.into().edit(text::one_line)), hint)
    }
}

/// Writes a new manifest whole, and never over a file that is there.
pub fn create(path: &Path, manifest: &impl Serialize) -> Result<()> {
    let shown = path.display();
    if files::if_present(path.symlink_metadata())?.is_some() {
        return Err(refuse(msg!("{shown} is already there"), "edit it, or remove it first"));
    }
    let write = || -> Result<()> {
        let mut draft = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666))
            .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
        writeln!(draft, "{}", serde_json::to_string_pretty(manifest)?)?;
        draft.persist_noclobber(path)?;
        Ok(())
    };
    write().with_context(|| msg!("cannot write {shown}"))
}

/// Reads a list of texts, for which one text or null may stand.
pub fn texts<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(TextList::deserialize(from)?.0.iter().map(|line| line.trim().to_owned()).collect())
}

/// Reads [`texts`] as one.
pub fn prose<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Ok(texts(from)?.join(", "))
}

/// Reads globs that stay inside the project.
pub fn globs<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let globs = texts(from)?;
    let leaves = |glob: &&String| {
        glob.is_empty() || glob.starts_with(['/', '!']) || glob.split('/').any(|part| part == "..")
    };
    if let Some(glob) = globs.iter().find(leaves) {
        return Err(D::Error::custom(msg!("`{glob}` is not a path inside the project")));
    }
    WriteScope::new(&globs).map_err(D::Error::custom)?;
    Ok(globs)
}

pub fn project_name(workspace: &Workspace) -> String {
    workspace.root().file_name().unwrap_or_default().to_string_lossy().into_owned()
}
