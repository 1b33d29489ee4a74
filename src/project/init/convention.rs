//! Tells whether a project writes Conventional Commits, from its history and its hooks.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::files::{self, MIB};
use crate::git::Repo;
use crate::text;

const RECENT: usize = 30;

/// The files in which a hook that checks messages is set up, besides git's own folder of hooks.
const HOOK_FILES: [&str; 7] = [
    ".husky/commit-msg",
    ".githooks/commit-msg",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    ".lefthook.yml",
    "package.json",
    "pyproject.toml",
];

static SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"^(?:feat|fix|refactor|docs|chore|test|build|ci|perf|style)(?:\(.+\))?!?: (.)")
});
static CHECKER: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"commitlint|commitizen|conventional[-_ ](?:pre-)?commit|\bcog verify|\bconvco\b|feat\|fix|fix\|feat|\|feat\|",
    )
});

/// The `commit.subject` that fits, when that is not the default.
pub fn find_subject(repo: &Repo) -> Result<Option<&'static str>> {
    let hooks = repo.setting("core.hooksPath", Some("path"))?;
    let hooks = hooks.map_or(repo.common_dir().join("hooks"), |folder| repo.root().join(folder));
    let paths = HOOK_FILES.map(|name| repo.root().join(name));
    let mut settings = String::new();
    for path in paths.iter().chain([&hooks.join("commit-msg")]).filter(|path| path.is_file()) {
        // A hook may be a compiled program, which says nothing.
        settings.extend(files::load_text(path, MIB).into_iter().flatten().map(|file| file.text));
    }
    for entry in std::fs::read_dir(repo.root())? {
        settings += &format!("{}\n", entry?.file_name().display());
    }
    let head = repo.find_ref("HEAD")?;
    let subjects = head.map(|head| repo.list_subjects(&head, RECENT)).transpose()?;
    Ok(choose(&subjects.unwrap_or_default(), &settings))
}

fn choose(subjects: &[String], settings: &str) -> Option<&'static str> {
    let found = subjects.iter().filter_map(|subject| SUBJECT.captures(subject));
    let starts_lower: Vec<bool> = found.map(|it| it[1].chars().all(char::is_lowercase)).collect();
    let is_habit = 2 * starts_lower.len() > subjects.len() && starts_lower.len() > 1;
    // commitlint's usual rules refuse a capital letter there.
    let wants_lower = settings.contains("commitlint")
        || 2 * starts_lower.iter().filter(|&&lower| lower).count() > starts_lower.len();
    (is_habit || CHECKER.is_match(settings)).then_some(match wants_lower {
        true => "{type}: {lower_title} ({id})",
        false => "{type}: {title} ({id})",
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn most_of_the_history_or_one_hook_makes_it_the_convention() {
        let (upper, lower) = (Some("{type}: {title} ({id})"), Some("{type}: {lower_title} ({id})"));
        for (history, settings, wanted) in [
            ("feat: add it|fix(api)!: mend it|Start", "", lower),
            ("feat: Add it|chore: Tidy|Start", "", upper),
            ("fix: once|Add it|net: mend it|Start", "", None),
            ("chore: scaffold", "", None),
            ("Start", "grep -Eq '^(feat|fix|chore): '", upper),
            ("Start", "README.md\ncommitlint.config.js\n", lower),
            ("Start", "grep -q '^JIRA-'", None),
        ] {
            let subjects: Vec<String> = history.split('|').map(str::to_owned).collect();
            assert_eq!(choose(&subjects, settings), wanted, "{history} {settings}");
        }
    }
}
