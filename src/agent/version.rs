//! Which versions of each CLI Roll can drive.

use std::sync::LazyLock;

use regex::Regex;
use semver::Version;

use super::Agent;
use crate::lang::{Message, msg};
use crate::text;

/// The version of each CLI that `.ci/run` tests.
const TESTED: [(&str, Version); 7] = [
    ("claude", Version::new(2, 1, 328)),
    ("codex", Version::new(0, 169, 0)),
    ("kimi", Version::new(2, 1, 0)),
    ("pi", Version::new(1, 10, 0)),
    ("reasonix", Version::new(1, 38, 11)),
    ("opencode", Version::new(1, 19, 5)),
    ("gemini", Version::new(0, 72, 0)),
];

/// Anything before these is known not to work.
const OLDEST: [(&str, Version); 3] = [
    // It brought `--permission-prompts`.
    ("claude", Version::new(2, 1, 259)),
    // Before it, `kimi` was another program, from PyPI.
    ("kimi", Version::new(2, 0, 0)),
    // It brought `--output-format`.
    ("agy", Version::new(1, 1, 8)),
];

static NUMBER: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\d+\.\d+\.\d+"));

/// A version that is older than it should be.
#[derive(Clone, Debug, PartialEq)]
pub struct Outdated {
    /// Whether it is known not to work. Otherwise it is only untested.
    pub is_too_old: bool,
    pub why: Message,
    pub hint: &'static str,
}

impl Agent {
    /// `said` is what the CLI prints for `--version`.
    pub fn judge_version(&self, said: &str) -> Option<Outdated> {
        let found = Version::parse(NUMBER.find(said)?.as_str()).ok()?;
        let wanted = |table: &[(&str, Version)]| {
            let newer = table.iter().find(|(name, it)| *name == self.adapter.name && found < *it);
            newer.map(|(_, version)| version.clone())
        };
        let (is_too_old, why) = match (wanted(&OLDEST), wanted(&TESTED)) {
            (Some(oldest), _) => {
                (true, msg!("version {found} is too old: Roll needs {oldest} or later"))
            }
            (None, tested) => (
                false,
                msg!("version {found} is older than {}, which Roll was tested with", tested?),
            ),
        };
        Some(Outdated { is_too_old, why, hint: self.adapter.install })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ci_and_the_workflow_install_the_versions_that_are_said_to_be_tested() {
        let read = |path| {
            std::fs::read_to_string(format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
        };
        let (script, workflow) =
            (read(".ci/install-agents"), read("templates/init/github-workflow.yml"));
        for (cli, version) in TESTED {
            let is_its_pin =
                |line: &str| line.contains(cli) && line.ends_with(&format!("@{version}"));
            assert!(script.lines().any(is_its_pin), "{cli}");
        }
        for (cli, version) in &TESTED[..2] {
            assert!(workflow.contains(&format!("{}_VERSION: {version}\n", cli.to_uppercase())));
        }
    }
}
