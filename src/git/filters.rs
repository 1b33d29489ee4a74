//! Finds the filters that a checkout needs and this machine lacks.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Repo;
use crate::ids::Oid;

impl Repo {
    /// A required filter that `commit`'s attributes name, with its program, if that is missing.
    pub fn find_missing_filter(&self, commit: &Oid) -> Result<Option<(String, String)>> {
        let attributes = self.load_file(commit, ".gitattributes")?.unwrap_or_default();
        let attributes = String::from_utf8_lossy(&attributes);
        let filters: BTreeSet<&str> =
            attributes.split_whitespace().filter_map(|word| word.strip_prefix("filter=")).collect();
        for filter in filters {
            if self.setting(&format!("filter.{filter}.required"), Some("bool"))?.as_deref()
                != Some("true")
            {
                continue;
            }
            for key in ["process", "clean", "smudge"] {
                let command =
                    self.setting(&format!("filter.{filter}.{key}"), None)?.unwrap_or_default();
                // Only a plain first word is surely a program's name.
                let is_plain =
                    |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
                if let Some(program) = command.split_whitespace().next().filter(is_plain)
                    && which::which_in(program, std::env::var_os("PATH"), &self.root).is_err()
                {
                    return Ok(Some((filter.to_owned(), program.to_owned())));
                }
            }
        }
        Ok(None)
    }
}
