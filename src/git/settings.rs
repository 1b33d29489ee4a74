//! The repository's own git settings, in a form that a child may see.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{LOCATION_VARIABLES, Repo, Succeed, fields};
use crate::process::Tool;
use crate::text;

/// Read once in a process.
#[derive(Default)]
pub struct GitConfig {
    /// The repository's own, with what they include and without logins, as a file of settings.
    pub(super) for_children: String,
    /// Whether a login was left out of those.
    pub has_login: bool,
    /// The keys and values from every scope, in the order in which git applies them.
    all: Vec<(String, String)>,
}

impl Repo {
    pub fn load_settings(&self) -> Result<&GitConfig> {
        if let Some(settings) = self.settings.get() {
            return Ok(settings);
        }
        // Not `self.git()`, whose own settings would be among the owner's.
        let git = Tool::new("git").dir(&self.root).without_env(&LOCATION_VARIABLES);
        let listing = git.args(["config", "-z", "--list", "--show-scope"]).succeed()?.stdout;
        Ok(self.settings.get_or_init(|| GitConfig::parse(&listing)))
    }
}

impl GitConfig {
    pub(super) fn has(&self, key: &str) -> bool {
        self.all.iter().any(|(known, _)| known.eq_ignore_ascii_case(key))
    }

    /// Each filter's key and command.
    pub(super) fn all_filters(&self) -> impl Iterator<Item = (&str, &str)> {
        let last: BTreeMap<&str, &str> =
            self.all.iter().map(|(key, value)| (&**key, &**value)).collect();
        last.into_iter().filter(|(key, command)| {
            let runs = [".clean", ".smudge", ".process"].iter().any(|end| key.ends_with(end));
            key.starts_with("filter.") && runs && !command.is_empty()
        })
    }

    /// Those that may run a file of the project's.
    pub fn filters(&self) -> impl Iterator<Item = (&str, &str)> {
        // These two need the network, or write in the git directory.
        let is_trusted = |command: &str| {
            let program = text::command_words(command).next().unwrap_or_default();
            let is_known =
                ["git-lfs", "git-crypt"].iter().any(|name| Path::new(program).ends_with(name));
            (is_known || command.starts_with("git lfs "))
                && !program.starts_with('.')
                && !command.contains([';', '|', '&'])
        };
        self.all_filters().filter(move |(_, command)| !is_trusted(command))
    }

    /// The commands that git runs by itself on the project's files.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        let drivers = self
            .all
            .iter()
            .filter(|(key, _)| key.ends_with(".driver") || key.ends_with(".textconv"));
        self.filters()
            .map(|(_, command)| command)
            .chain(drivers.map(|(_, command)| command.as_str()))
    }

    fn parse(listing: &[u8]) -> Self {
        static LOGIN_IN_URL: LazyLock<Regex> =
            LazyLock::new(|| text::pattern(r"(https?://)[^/@ ]+@"));
        let rows: Vec<_> = fields(listing).map(String::from_utf8_lossy).collect();
        let mut settings = Self::default();
        for [scope, row] in rows.as_chunks().0 {
            let (key, value) = row.split_once('\n').unwrap_or((row, "true"));
            settings.all.push((key.to_owned(), value.to_owned()));
            let Some((section, rest)) = key.split_once('.').filter(|_| scope == "local") else {
                continue;
            };
            let (subsection, name) = rest.rsplit_once('.').unzip();
            let name = name.unwrap_or(rest);
            let is_login = name == "extraheader"
                || section == "credential" && value.contains("password")
                || LOGIN_IN_URL.is_match(key);
            settings.has_login |= is_login || LOGIN_IN_URL.is_match(value);
            let is_about_the_place =
                matches!(section, "include" | "includeif" | "extensions") || key == "core.worktree";
            if !is_login && !is_about_the_place {
                let subsection =
                    subsection.map(|it| format!(" {}", quoted(it))).unwrap_or_default();
                let value = quoted(&LOGIN_IN_URL.replace_all(value, "$1"));
                settings.for_children += &format!("[{section}{subsection}]\n{name} = {value}\n");
            }
        }
        settings
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_gets_the_repositorys_settings_without_their_logins() {
        let listing = "global\0user.name\nMe\0local\0core.bare\0local\0include.path\n../more\0\
                       local\0remote.origin.url\nhttps://me:token@host/a.git\0\
                       local\0http.https://host/.extraheader\nAuthorization: token\0\
                       local\0alias.say\n!echo \"a\\b\"\0";
        let settings = GitConfig::parse(listing.as_bytes());
        assert!(settings.has_login);
        assert_eq!(
            settings.for_children,
            "[core]\nbare = \"true\"\n[remote \"origin\"]\nurl = \"https://host/a.git\"\n\
             [alias]\nsay = \"!echo \\\"a\\\\b\\\"\"\n"
        );
        assert!(!GitConfig::parse(b"local\0remote.origin.url\ngit@host:a.git\0").has_login);
    }
}
