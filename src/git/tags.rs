//! Tags, and the stretches of history between them.

use anyhow::Result;

use super::{Repo, Succeed, fields};
use crate::ids::Oid;
use crate::lang::msg;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    pub name: String,
    /// What its ref holds: the annotation, or else the commit.
    pub object: Oid,
    pub commit: Oid,
}

impl Repo {
    /// The tags whose refs are below `prefix`, which ends in a slash.
    pub fn list_tags_in(&self, prefix: &str) -> Result<Vec<Tag>> {
        let format = "--format=%(refname) %(objectname) %(*objectname)";
        let list = self.git().args(["for-each-ref", format, prefix]).succeed()?.text();
        let mut tags = Vec::new();
        for row in list.lines() {
            let words: Vec<&str> = row.split_ascii_whitespace().collect();
            if let ([name, object, ..], Some(commit)) = (&words[..], words.last()) {
                let name = name[prefix.len()..].to_owned();
                tags.push(Tag { name, object: object.parse()?, commit: commit.parse()? });
            }
        }
        Ok(tags)
    }

    /// Makes an annotated tag as the owner would: under their name, and signed if they sign tags.
    pub fn annotate(&self, name: &str, commit: &Oid, message: &str) -> Result<()> {
        let git = self.git().args(["tag", "--annotate", "--cleanup=whitespace", "--file=-", "--"]);
        git.args([name, commit.as_str()]).stoppable().input(message).succeed().map(drop)
    }

    /// The commits that `tip` has and `known` lacks, each before its parents.
    pub fn list_commits(&self, known: Option<&Oid>, tip: &Oid) -> Result<Vec<Oid>> {
        let git = self.git().args(["rev-list", "--topo-order", tip.as_str()]);
        let list = git.args(known.map(|known| format!("^{known}"))).arg("--").succeed()?.text();
        Ok(list.lines().map(str::parse).collect::<Result<_, _>>()?)
    }

    /// Those of them whose message has a line that starts with `key`, each with its message.
    pub fn list_marked(
        &self,
        known: Option<&Oid>,
        tip: &Oid,
        key: &str,
    ) -> Result<Vec<(Oid, String)>> {
        let git = self.git().args(["log", "-z", "--topo-order", "--no-show-signature"]);
        let git = git.args(["--format=%H%n%B", "--basic-regexp", &format!("--grep=^{key}:")]);
        let git = git.arg(tip.as_str()).args(known.map(|known| format!("^{known}")));
        let log = git.arg("--").succeed()?;
        let parse = |record| {
            let record = String::from_utf8_lossy(record);
            let (commit, message) = record.split_once('\n').unwrap_or((&record, ""));
            Ok((commit.parse()?, message.to_owned()))
        };
        fields(&log.stdout).map(parse).collect()
    }

    /// The lines of a commit's text files that hold `words`, each with its file and its number.
    pub fn grep(&self, commit: &Oid, words: &str) -> Result<Vec<(String, usize, String)>> {
        let git = self.git().args(["grep", "-zInF", "--no-color", "--no-column", "-e", words]);
        let found = git.args([commit.as_str(), "--"]).keep(4 << 20).output()?;
        anyhow::ensure!(matches!(found.status, Some(0 | 1)), msg!("git failed: {}", found.stderr));
        let parse = |row: &str| {
            let mut parts = row.split_once(':')?.1.splitn(3, '\0');
            Some((parts.next()?.to_owned(), parts.next()?.parse().ok()?, parts.next()?.to_owned()))
        };
        Ok(found.text().lines().filter_map(parse).collect())
    }

    /// Whether the history is cut off, so that tags and cards may be out of sight.
    pub fn is_shallow(&self) -> bool {
        self.common.join("shallow").exists()
    }
}
