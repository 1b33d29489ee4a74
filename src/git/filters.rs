//! Git's filters: confines those that run in a slot, and finds those that this machine lacks.

use anyhow::Result;

use super::Repo;
use crate::ids::Oid;
use crate::process::{Tool, filter};

/// What makes git run the owner's filters through Roll.
pub(super) struct Confined {
    settings: Vec<String>,
    orders: String,
}

impl Repo {
    /// From now on, a filter that runs in a slot does so under these orders.
    pub fn confine_filters(&self, orders: &filter::FilterConfig) -> Result<()> {
        let settings = self.load_settings()?.filters().map(|(key, command)| {
            Ok(format!("{key}={}", filter::wrap(command, !key.ends_with(".process"))?))
        });
        let confined = Confined {
            settings: settings.collect::<Result<_>>()?,
            orders: serde_json::to_string(orders)?,
        };
        self.confined_filters.get_or_init(|| confined);
        Ok(())
    }

    pub(super) fn with_filters_confined(&self, git: Tool) -> Tool {
        let Some(Confined { settings, orders }) = self.confined_filters.get() else { return git };
        git.args(settings.iter().flat_map(|setting| ["-c", setting]))
            .env(filter::FilterConfig::VARIABLE, orders)
    }

    /// A required filter that `commit`'s attributes name, with its program, if that is missing.
    pub fn find_missing_filter(&self, commit: &Oid) -> Result<Option<(String, String)>> {
        for (key, command) in self.load_settings()?.all_filters() {
            let Some((filter, _)) = key["filter.".len()..].rsplit_once('.') else { continue };
            // Only a plain first word is surely a program's name.
            let is_plain =
                |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
            if let Some(program) = command.split_whitespace().next().filter(is_plain)
                && which::which_in(program, std::env::var_os("PATH"), &self.root).is_err()
                && self.setting(&format!("filter.{filter}.required"), Some("bool"))?.as_deref()
                    == Some("true")
                && self.names_filter(commit, filter)?
            {
                return Ok(Some((filter.to_owned(), program.to_owned())));
            }
        }
        Ok(None)
    }

    fn names_filter(&self, commit: &Oid, filter: &str) -> Result<bool> {
        let grep = self.git().args(["grep", "--quiet", "-w", "-F"]).arg(format!("filter={filter}"));
        Ok(grep.args([commit.as_str(), "--", ":(glob)**/.gitattributes"]).output()?.succeeded())
    }
}
