//! The words of a commit that lands: the owner's sign-off and habits, and Roll's own trailers.

use anyhow::{Context, Result};

use super::{Repo, Succeed};
use crate::ids::Oid;

impl Repo {
    /// The line that `git commit --signoff` would add, if `format.signOff` asks for it.
    pub fn find_sign_off(&self) -> Result<Option<String>> {
        if self.setting("format.signOff", Some("bool"))?.as_deref() != Some("true") {
            return Ok(None);
        }
        let identity = self.git().args(["var", "GIT_COMMITTER_IDENT"]).succeed()?.text();
        let (person, _time) = identity.rsplit_once('>').context("git names no committer")?;
        Ok(Some(format!("Signed-off-by: {person}>\n")))
    }

    /// The commit's ID and message, and the files that it changes on its branch.
    pub fn describe_commit(&self, commit: &Oid) -> Result<String> {
        let git = self.git().args(["log", "-1", "--no-show-signature", "--format=commit %H%n%n%B"]);
        let git = git.args(["--first-parent", "-m", "--name-status", commit.as_str(), "--"]);
        Ok(git.succeed()?.text())
    }

    /// The first lines of the newest commits that are no merges.
    pub fn list_subjects(&self, tip: &Oid, most: usize) -> Result<Vec<String>> {
        let git = self.git().args(["log", "--no-merges", "--no-show-signature", "--format=%s"]);
        let log = git.args(["-n", &most.to_string(), tip.as_str(), "--"]).succeed()?;
        Ok(log.text().lines().map(str::to_owned).collect())
    }
}

/// `message` as it is committed after a hook has had it. Whatever the hook added or removed, it
/// ends with `trailers`, and the trailers before those are there once each.
pub fn ending_with(message: &str, trailers: &str) -> String {
    fn key(line: &str) -> Option<&str> {
        let (key, _) = line.split_once(": ")?;
        key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-').then_some(key)
    }
    let is_ours =
        |line: &str| key(line).is_some() && trailers.lines().any(|it| key(it) == key(line));
    let mut lines = message.trim().lines().map(str::trim_end);
    let subject = lines.next().unwrap_or_default();
    // A template that a hook adds has comments, for an editor that never opens.
    let rest: Vec<&str> = lines.filter(|line| !is_ours(line) && !line.starts_with("# ")).collect();
    let mut paragraphs: Vec<&[&str]> =
        rest.split(|line| line.is_empty()).filter(|lines| !lines.is_empty()).collect();

    let is_trailers = |lines: &mut &[&str]| lines.iter().all(|line| key(line).is_some());
    let theirs = paragraphs.pop_if(is_trailers).unwrap_or_default();
    let mut message = format!("{subject}\n\n");
    message.extend(paragraphs.iter().map(|lines| lines.join("\n") + "\n\n"));
    for (index, line) in theirs.iter().enumerate() {
        if !theirs[..index].contains(line) {
            message.extend([*line, "\n"]);
        }
    }
    message + trailers
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const OURS: &str = "Roll-Card: US-1\nRoll-Evidence: US-1 abc\n";

    #[test]
    fn rolls_trailers_come_last_whatever_a_hook_did() {
        for (left, wanted) in [
            (format!("a: b\n\nBody.\n\n{OURS}"), "a: b\n\nBody.\n\n"),
            (format!("A\n\nBy: me\n{OURS}By: me\nChange-Id: 1\n"), "A\n\nBy: me\nChange-Id: 1\n"),
            (format!("A\n\n{OURS}\n\nSee the ticket.\n# Help\n"), "A\n\nSee the ticket.\n\n"),
            ("Only this\r\nRoll-Card: US-2".to_owned(), "Only this\n\n"),
        ] {
            assert_eq!(ending_with(&left, OURS), format!("{wanted}{OURS}"));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_second_pass_changes_nothing(left in "A(\n|\nwords|\nBy: me|\nRoll-Card: x|\n# c){0,8}") {
            let once = ending_with(&left, OURS);
            prop_assert!(once.ends_with(OURS) && once.matches("Roll-Card").count() == 1);
            prop_assert_eq!(ending_with(&once, OURS), once);
        }
    }
}
