//! Reads commits from git, in an order that later commits never change.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::{Context, Result, ensure};

use crate::files;
use crate::git::objects::{from_library, to_library};
use crate::git::refs::list_ref_files;
use crate::git::{Repo, Succeed, fields, names};
use crate::ids::Oid;

/// Up to this many commits, libgit2 reads them sooner than the binary starts.
const SHORT_WALK: usize = 100;

pub(super) struct Logged {
    pub oid: Oid,
    pub parents: Vec<Oid>,
    pub time: i64,
    pub message: String,
}

impl Repo {
    pub fn load_message(&self, commit: &Oid) -> Result<String> {
        Ok(self
            .git()
            .args(["log", "-1", "--no-show-signature", "--format=%B", commit.as_str(), "--"])
            .succeed()?
            .text())
    }

    /// The subjects of the newest commits from `old` to `new` that change one of `paths`, each with
    /// its card where the subject does not name that.
    pub fn list_changing(&self, old: &Oid, new: &Oid, paths: &[String]) -> Result<Vec<String>> {
        let format = format!(
            "--format=%(trailers:key={},valueonly,separator=%x20)%n%s",
            names::CARD_TRAILER
        );
        let git =
            self.git().args(["--literal-pathspecs", "log", "-z", "-20", "--no-show-signature"]);
        let git = git.arg(format).arg(format!("{old}..{new}")).arg("--");
        let log = git.args(paths.iter().take(100)).succeed()?;
        let describe = |record: &[u8]| {
            let record = String::from_utf8_lossy(record);
            let (card, subject) = record.split_once('\n').unwrap_or(("", &record));
            let is_named = subject.contains(card);
            crate::text::one_line(&if is_named {
                subject.to_owned()
            } else {
                format!("{subject} ({card})")
            })
        };
        Ok(fields(&log.stdout).map(describe).collect())
    }

    /// How many commits `tip` has that `other` lacks.
    pub fn count_ahead(&self, tip: &Oid, other: &Oid) -> Result<usize> {
        Ok(self
            .git()
            .args(["rev-list", "--count", &format!("{other}..{tip}")])
            .succeed()?
            .text()
            .parse()?)
    }

    /// Changes when a shallow clone is deepened, which gives the same tip another history.
    pub(super) fn load_horizon(&self) -> Result<u64> {
        let mut hasher = DefaultHasher::new();
        for file in ["shallow", "info/grafts"] {
            files::if_present(std::fs::read(self.common.join(file)))?.hash(&mut hasher);
        }
        Ok(hasher.finish())
    }

    /// The oldest commits of a shallow clone, whose parents it lacks.
    pub fn list_cut_offs(&self) -> Result<Vec<Oid>> {
        let listed = files::if_present(std::fs::read_to_string(self.common.join("shallow")))?;
        let mut cut_offs = Vec::new();
        for commit in listed.iter().flat_map(|listed| listed.lines()) {
            // A clone that is exactly as deep as the history lists the first commit too.
            let object = self.git().args(["cat-file", "commit", commit]).output()?.text();
            if object.lines().nth(1).is_some_and(|line| line.starts_with("parent ")) {
                cut_offs.push(commit.parse()?);
            }
        }
        Ok(cut_offs)
    }

    pub(super) fn log_all(&self, tip: &Oid) -> Result<Vec<Logged>> {
        Ok(in_order(self.log(&[tip.to_string()])?, tip))
    }

    /// The commits that follow `known`. `None` unless the first parents of `tip` lead back to it,
    /// because otherwise the commits that are known would not keep their order.
    pub(super) fn log_after(
        &self,
        known: &Oid,
        tip: &Oid,
        is_known: impl Fn(&Oid) -> bool,
    ) -> Result<Option<Vec<Logged>>> {
        if let Some(new) = self.walk_back(tip, known) {
            return Ok(Some(new));
        }
        if !self.has_object(known)? {
            return Ok(None);
        }
        let mut new = self.log(&[tip.to_string(), format!("^{known}")])?;
        // When clocks were wrong, git lists some of what `known` already has.
        new.retain(|commit| !is_known(&commit.oid));
        let new = in_order(new, tip);
        let mut at = Some(tip);
        for commit in new.iter().rev() {
            if at == Some(&commit.oid) {
                at = commit.parents.first();
            }
        }
        let follows = at == Some(known);
        Ok(follows.then_some(new))
    }

    /// The commits after `known`, oldest first, if a short straight line leads back to it.
    fn walk_back(&self, tip: &Oid, known: &Oid) -> Option<Vec<Logged>> {
        if tip == known {
            return Some(Vec::new());
        }
        self.fast(|repo| {
            let (mut at, known, mut new) = (to_library(tip)?, to_library(known)?, Vec::new());
            while at != known {
                let commit = repo.find_commit(at)?;
                ensure!(commit.parent_count() == 1 && new.len() < SHORT_WALK);
                ensure!(commit.message_encoding()?.is_none());
                let parent = commit.parent_id(0)?;
                new.push(Logged {
                    oid: from_library(at)?,
                    parents: vec![from_library(parent)?],
                    time: commit.time().seconds(),
                    message: String::from_utf8_lossy(commit.message_bytes()).into_owned(),
                });
                at = parent;
            }
            new.reverse();
            Ok(new)
        })
    }

    fn log(&self, range: &[String]) -> Result<Vec<Logged>> {
        // Left alone, git writes to a pipe once for each commit.
        let git = self.git().env("GIT_FLUSH", "0").arg("--no-replace-objects");
        let git = git.args(["log", "-z", "--no-show-signature", "--encoding=UTF-8"]);
        let log = git.arg("--format=%ct %H %P%n%B").args(range).arg("--").succeed()?;
        let parse = |record: &[u8]| {
            const UNEXPECTED: &str = "an unexpected record from git log";
            let record = String::from_utf8_lossy(record);
            let (head, message) = record.split_once('\n').context(UNEXPECTED)?;
            let (time, names) = head.split_once(' ').context(UNEXPECTED)?;
            let mut names = names.split_ascii_whitespace().map(str::parse);
            Ok(Logged {
                oid: names.next().context(UNEXPECTED)??,
                parents: names.collect::<Result<_, _>>()?,
                // Git prints no time for a commit whose date is malformed.
                time: time.parse().unwrap_or(0),
                message: message.trim_start_matches('\n').to_owned(),
            })
        };
        fields(&log.stdout).map(parse).collect()
    }

    pub(super) fn list_brought_by(&self, merge: &Oid) -> Result<Vec<Oid>> {
        let git = self.git().args(["--no-replace-objects", "rev-list"]);
        let list = git.arg(format!("{merge}^1..{merge}")).succeed()?.text();
        Ok(list.lines().skip(1).map(str::parse).collect::<Result<_, _>>()?)
    }

    /// The tags that look like versions, by the commit that each names.
    pub(super) fn list_version_tags(&self) -> Result<HashMap<Oid, String>> {
        let known = self.fast(|repo| {
            let refs = list_ref_files(&self.common, names::TAGS)?;
            let named = refs.iter().map(|(name, object)| (&name[names::TAGS.len()..], object));
            let peel = |(name, object): (&str, &Oid)| {
                let mut target = repo.find_object(to_library(object)?, None)?;
                if target.kind() == Some(git2::ObjectType::Tag) {
                    target = target.peel(git2::ObjectType::Any)?;
                }
                Ok((name.to_owned(), from_library(target.id())?))
            };
            named.filter(|(name, _)| is_version(name)).map(peel).collect()
        });
        let mut tags: Vec<(String, Oid)> = match known {
            Some(tags) => tags,
            None => {
                let tags = self.list_tags_in(names::TAGS)?;
                tags.into_iter().map(|tag| (tag.name, tag.commit)).collect()
            }
        };
        tags.retain(|(name, _)| is_version(name));
        tags.sort();
        Ok(tags.into_iter().map(|(name, commit)| (commit, name)).collect())
    }
}

/// As `v2`, `1.4.0` and `shop-1.4` are, and `before-rebase` is not.
fn is_version(tag: &str) -> bool {
    let is_dotted = |part: &[u8]| matches!(part, [b'0'..=b'9', b'.', b'0'..=b'9']);
    matches!(tag.as_bytes(), [b'v', b'0'..=b'9', ..]) || tag.as_bytes().windows(3).any(is_dotted)
}

/// Puts each commit after its parents, and all of its first parent's history before the rest.
/// Git's own `--topo-order` may move old commits about when a new merge comes.
fn in_order(mut commits: Vec<Logged>, tip: &Oid) -> Vec<Logged> {
    let is_line = |pair: &[Logged]| matches!(&pair[0].parents[..], [only] if *only == pair[1].oid);
    if commits.first().is_some_and(|first| first.oid == *tip) && commits.windows(2).all(is_line) {
        commits.reverse();
        return commits;
    }
    let mut unseen: HashMap<&Oid, usize> =
        commits.iter().map(|commit| &commit.oid).zip(0..).collect();
    let mut path: Vec<(usize, usize)> = unseen.remove(tip).map(|at| (at, 0)).into_iter().collect();
    let mut order = Vec::with_capacity(commits.len());
    while let Some((at, parent)) = path.pop() {
        match commits[at].parents.get(parent) {
            Some(oid) => {
                path.push((at, parent + 1));
                path.extend(unseen.remove(oid).map(|next| (next, 0)));
            }
            None => order.push(at),
        }
    }
    let mut commits: Vec<Option<Logged>> = commits.into_iter().map(Some).collect();
    order.into_iter().filter_map(|at| commits[at].take()).collect()
}
