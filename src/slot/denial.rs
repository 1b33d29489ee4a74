//! Finds in a red run what confinement kept from it, and names the setting that would give it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::Slot;
use crate::lang::{Message, msg};
use crate::model::CommandRun;
use crate::{files, process, text};

/// `EACCES` and `EPERM` as toolchains print them, and as the C library translates the first.
const REFUSALS: [&str; 19] = [
    "permission denied",
    "operation not permitted",
    "eacces",
    "accessdenied",
    "errno 13",
    "os error 13",
    "keine berechtigung",
    "permission non accordée",
    "permiso denegado",
    "permissão negada",
    "permesso negato",
    "toegang geweigerd",
    "brak dostępu",
    "отказано в доступе",
    "权限不够",
    "拒绝访问",
    "拒絕不符權限的操作",
    "許可がありません",
    "허가 거부",
];

/// A log that names more paths than this is a listing, and its end says what went wrong.
const MOST_PATHS: usize = 2000;

impl Slot {
    /// What to do about a path or a variable that was kept from a red run, if it shows one.
    pub fn denial_in(&self, run: &CommandRun) -> Result<Option<Message>> {
        let log = process::load_excerpt(&self.shared.workspace.log_path(&run.log), 256 * 1024)?;
        self.denial_of(&run.command, &String::from_utf8_lossy(&log))
    }

    /// The same for a command that was not an agent or `setup`, from what it printed.
    pub fn denial_of(&self, command: &str, log: &str) -> Result<Option<Message>> {
        let said = format!("{command}\n{log}");
        if let Some(denial) = self.denial_in_text(&said) {
            return Ok(Some(denial));
        }
        let withheld = &self.shared.reach.withheld;
        if withheld.is_empty() || self.shared.workspace.policy.setup.as_deref() == Some(command) {
            return Ok(None);
        }
        let words = said.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let mut names: Vec<String> =
            words.filter(|word| withheld.iter().any(|name| name == word)).map(Into::into).collect();
        if names.is_empty() {
            // A test often fails without a word about the variable that it looked for.
            names = self.worktree.find_words_in_code(withheld)?;
        }
        names.sort();
        names.dedup();
        Ok((!names.is_empty()).then(|| {
            msg!(
                "Roll withheld {} as secret; if the tests need it, add it to `sandbox.env` in .roll/policy.yaml",
                text::clip(&names.join(", "), 200)
            )
        }))
    }

    /// What to do about a read or a write that confinement refused, if `log` shows one.
    pub fn denial_in_text(&self, log: &str) -> Option<Message> {
        if !self.is_confined() {
            return None;
        }
        let bounds = &self.shared.reach.bounds;
        let refused = refused_path(log).filter(|path| !path.starts_with(self.dir()));
        // Whatever its language, a complaint about a closed file names that file.
        let named = log.lines().rev().flat_map(paths_in).take(MOST_PATHS);
        let mut existing = refused.iter().cloned().chain(named).filter(|path| path.is_file());
        if let Some(path) =
            existing.find_map(|path| files::resolve(&path).filter(|it| bounds.hides(it)))
        {
            return Some(msg!(
                "{} is closed to agents and tests; if they need to read it, add it to `sandbox.read` in .roll/policy.yaml",
                path.display()
            ));
        }
        Some(msg!(
            "a write to {} was refused; if it is needed, add its folder to `sandbox.write` in .roll/policy.yaml",
            refused?.display()
        ))
    }
}

/// The path in the first line of `log` that reads like a refusal.
fn refused_path(log: &str) -> Option<PathBuf> {
    let is_refusal = |line: &&str| {
        let line = line.to_lowercase();
        REFUSALS.iter().any(|words| line.contains(words))
    };
    let lines: Vec<&str> = log.lines().collect();
    let at = lines.iter().position(is_refusal)?;
    // Cargo and others name the path a few lines above the cause, and a line often starts with the
    // program that complains, so take the last path.
    lines[at.saturating_sub(3)..=at].iter().rev().find_map(|line| paths_in(line).pop())
}

/// The absolute paths in a line, also those that start at `~` or `$HOME`. One that has spaces is
/// found if it exists.
fn paths_in(line: &str) -> Vec<PathBuf> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(r#"(?:^|[^\w./~-])(~|\$HOME|\$\{HOME\})?(/[^\t'"`‘’“”„«»「」(),，:：;]+)"#)
    });
    let (mut paths, mut from) = (Vec::new(), 0);
    while let Some(found) = PATH.captures_at(line, from).filter(|_| paths.len() < MOST_PATHS) {
        let Some(rest) = found.get(2) else { break };
        let home = found.get(1).and_then(|_| std::env::home_dir());
        let path = |end: usize| {
            let written = rest.as_str()[..end].trim_end_matches('.');
            home.as_ref().map_or(written.into(), |home| home.join(&written[1..]))
        };
        let spaces = rest.as_str().match_indices(char::is_whitespace).map(|(at, _)| at);
        let ends: Vec<usize> = spaces.chain([rest.len()]).take(4).collect();
        let end = ends.iter().rev().find(|end| path(**end).is_file()).unwrap_or(&ends[0]);
        paths.extend(Some(path(*end)).filter(|path: &PathBuf| path != Path::new("/")));
        from = rest.start() + end;
    }
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_is_found_in_each_toolchains_words_and_in_other_languages() {
        for (log, path) in [
            ("/bin/sh: 1: cannot create /tmp/out.txt: Permission denied", "/tmp/out.txt"),
            ("touch: cannot touch '/srv/a': Permission denied", "/srv/a"),
            ("PermissionError: [Errno 13] Permission denied: '/var/x'", "/var/x"),
            ("Error: EACCES: permission denied, open '/opt/y'", "/opt/y"),
            (
                "error: failed to open `/c/lock`\n\nCaused by:\n  Permission denied (os error 13)",
                "/c/lock",
            ),
            ("touch: 无法创建 '/srv/a': 权限不够", "/srv/a"),
            ("touch: impossible de faire un touch « /srv/a »: Permission non accordée", "/srv/a"),
        ] {
            assert_eq!(refused_path(log), Some(path.into()), "{log}");
        }
        assert_eq!(refused_path("git@host: Permission denied (publickey)"), None);
        assert_eq!(refused_path("wrote /tmp/fine"), None);
    }

    #[test]
    fn a_path_with_a_space_is_found_whole() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("Login Data");
        std::fs::write(&file, "").unwrap();
        assert_eq!(paths_in(&format!("cat {} /b/c failed", file.display())), [file, "/b/c".into()]);
    }
}
