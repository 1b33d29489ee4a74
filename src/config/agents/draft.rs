//! An `agents.yaml` that is being edited, and is written only when every edit has been made.

use std::path::PathBuf;

use anyhow::Result;

use super::read::{self, SCHEMA};
use crate::config::edit;
use crate::config::yaml::Document;
use crate::error::refuse;
use crate::files::{self, MIB, Text};
use crate::lang::{Message, msg};

#[derive(Clone)]
pub(super) struct Draft {
    pub path: PathBuf,
    scope: &'static str,
    before: Option<Text>,
    text: String,
    /// A sentence for each edit, for the owner.
    pub changes: Vec<Message>,
}

impl Draft {
    pub fn load(path: PathBuf, scope: &'static str) -> Result<Self> {
        let before = files::load_text(&path, MIB)?;
        let text = before.clone().unwrap_or_default().text;
        let draft = Self { path, scope, before, text, changes: Vec::new() };
        read::check_header(&draft.parse()?.root())?;
        Ok(draft)
    }

    pub fn parse(&self) -> Result<Document> {
        Document::parse(&self.path, &self.text)
    }

    /// A draft that does not parse has nothing.
    pub fn has(&self, keys: &[&str]) -> bool {
        self.parse().is_ok_and(|file| file.root().find(keys).is_some())
    }

    pub fn check_untouched(&self) -> Result<()> {
        if files::load_text(&self.path, MIB)? == self.before {
            return Ok(());
        }
        let message = msg!("{} changed while Roll was editing it", self.path.display());
        Err(refuse(message, "run the command again"))
    }

    pub fn save(&self) -> Result<()> {
        let encoding = self.before.as_ref().map(|file| file.encoding).unwrap_or_default();
        files::replace(&self.path, &encoding.encode(&self.text))
    }

    /// Sets `keys` to `value`, which is YAML on one line.
    pub fn set(&mut self, keys: &[&str], value: &str) -> Result<()> {
        if !self.has(keys) {
            self.write_header()?;
        }
        self.text = edit::set(&self.path, &self.text, keys, value)?;
        Ok(())
    }

    fn write_header(&mut self) -> Result<()> {
        self.text = edit::set(&self.path, &self.text, &["schema"], SCHEMA)?;
        if !self.has(&["scope"]) {
            self.text = edit::set_after(&self.path, &self.text, "schema", "scope", self.scope)?;
        }
        Ok(())
    }
}
