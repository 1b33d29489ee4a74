//! Reads and writes blobs, trees and commits, without touching any work tree.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::{Repo, Succeed, fields, path_from};
use crate::error::refuse;
use crate::ids::Oid;
use crate::lang::msg;

/// Who makes the commits that never land: work in progress, evidence and claims.
const BOOKKEEPER: (&str, &str) = ("Roll", "roll@localhost");

const FILE: u32 = 0o100644;
const EXECUTABLE: u32 = 0o100755;
const LINK: u32 = 0o120000;
const FOLDER: u32 = 0o040000;
const SUBMODULE: u32 = 0o160000;

/// What a tree holds at one path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    mode: u32,
    pub oid: Oid,
}

impl TreeEntry {
    pub fn file(oid: Oid) -> Self {
        Self { mode: FILE, oid }
    }

    /// The same kind of file with other content.
    pub fn holding(&self, oid: Oid) -> Self {
        Self { mode: self.mode, oid }
    }

    /// Whether it is neither a link nor a submodule.
    pub fn is_file(&self) -> bool {
        matches!(self.mode, FILE | EXECUTABLE)
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == SUBMODULE
    }
}

/// A file that differs between two trees. A rename is a deletion and an addition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: PathBuf,
    pub old: Option<TreeEntry>,
    pub new: Option<TreeEntry>,
}

pub struct Merged {
    /// Holds conflict markers in the `conflicts` files.
    pub tree: Oid,
    pub conflicts: Vec<String>,
}

impl Repo {
    /// A commit's tree. A tree is its own.
    pub fn tree_of(&self, commit: &Oid) -> Result<Oid> {
        let known = self.fast(|repo| from_library(peel(repo, commit)?.id()));
        match known {
            Some(tree) => Ok(tree),
            None => self
                .rev_parse(&format!("{commit}^{{tree}}"))?
                .with_context(|| msg!("no commit {commit}")),
        }
    }

    pub fn has_object(&self, oid: &Oid) -> Result<bool> {
        if self.fast(|repo| Ok(repo.odb()?.exists(to_library(oid)?))) == Some(true) {
            return Ok(true);
        }
        Ok(self.git().args(["cat-file", "-e", oid.as_str()]).output()?.succeeded())
    }

    /// The content of a file in a commit or a tree.
    pub fn load_file(&self, revision: &Oid, path: &str) -> Result<Option<Vec<u8>>> {
        let known = self.fast(|repo| match peel(repo, revision)?.get_path(Path::new(path)) {
            Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
            entry => Ok(Some(repo.find_blob(entry?.id())?.content().to_vec())),
        });
        if let Some(known) = known {
            return Ok(known);
        }
        let Some(blob) = self.rev_parse(&format!("{revision}:{path}"))? else { return Ok(None) };
        let content = self.git().args(["cat-file", "blob", blob.as_str()]).output()?;
        Ok(content.succeeded().then_some(content.stdout))
    }

    /// Every file of a commit or a tree.
    pub fn list_files(&self, revision: &Oid) -> Result<Vec<(PathBuf, TreeEntry)>> {
        self.list_files_where(revision, &|_| true)
    }

    pub fn list_files_where(
        &self,
        revision: &Oid,
        is_wanted: &dyn Fn(&Path) -> bool,
    ) -> Result<Vec<(PathBuf, TreeEntry)>> {
        let list =
            self.git().args(["ls-tree", "-r", "-z", "--full-tree", revision.as_str()]).succeed()?;
        let mut files = Vec::new();
        for row in fields(&list.stdout) {
            let tab = row.iter().position(|&byte| byte == b'\t').context("a row without a path")?;
            let path = path_from(&row[tab + 1..]);
            if is_wanted(&path) {
                let words: Vec<&str> = str::from_utf8(&row[..tab])?.split(' ').collect();
                let [mode, _, oid] = words[..] else { bail!("an unexpected row from git ls-tree") };
                files.push((
                    path,
                    TreeEntry { mode: u32::from_str_radix(mode, 8)?, oid: oid.parse()? },
                ));
            }
        }
        Ok(files)
    }

    /// What lies directly in these folders of a commit or a tree, by its path from the top.
    pub fn list_folders(&self, revision: &Oid, folders: &[&str]) -> Result<Vec<PathBuf>> {
        let git = self.git().args(["ls-tree", "-z", "--name-only", revision.as_str(), "--"]);
        let list = git.args(folders.iter().map(|folder| format!("{folder}/"))).succeed()?;
        Ok(fields(&list.stdout).map(path_from).collect())
    }

    pub fn changes(&self, old: &Oid, new: &Oid) -> Result<Vec<Change>> {
        if old == new {
            return Ok(Vec::new());
        }
        let known = self.fast(|repo| {
            let mut changes = Vec::new();
            compare(
                repo,
                Path::new(""),
                [Some(peel(repo, old)?), Some(peel(repo, new)?)],
                &mut changes,
            )?;
            Ok(changes)
        });
        if let Some(known) = known {
            return Ok(known);
        }
        let raw = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none"];
        let raw = self.git().args(raw).args([old.as_str(), new.as_str()]).succeed()?;
        let side = |mode: &str, oid: &str| -> Result<Option<TreeEntry>> {
            let mode = u32::from_str_radix(mode.trim_start_matches(':'), 8)?;
            Ok(Some(TreeEntry { mode, oid: oid.parse()? }).filter(|_| mode != 0))
        };
        let change = |[row, path]: &[&[u8]; 2]| {
            let words: Vec<&str> = str::from_utf8(row)?.split(' ').collect();
            let [old_mode, new_mode, old, new, _] = words[..] else {
                bail!("an unexpected row from git diff-tree")
            };
            Ok(Change {
                path: path_from(path),
                old: side(old_mode, old)?,
                new: side(new_mode, new)?,
            })
        };
        fields(&raw.stdout).collect::<Vec<_>>().as_chunks().0.iter().map(change).collect()
    }

    pub fn is_ancestor(&self, old: &Oid, new: &Oid) -> Result<bool> {
        let answer = self
            .git()
            .args(["merge-base", "--is-ancestor", old.as_str(), new.as_str()])
            .output()?;
        match answer.status {
            Some(0 | 1) => Ok(answer.succeeded()),
            _ => {
                bail!(msg!(
                    "git cannot compare {} with {}: {}",
                    old.short(),
                    new.short(),
                    answer.stderr
                ))
            }
        }
    }

    pub fn write_blob(&self, content: &[u8]) -> Result<Oid> {
        if let Some(blob) = self.fast(|repo| from_library(repo.blob(content)?)) {
            return Ok(blob);
        }
        Ok(self
            .git()
            .args(["hash-object", "-w", "--stdin"])
            .input(content)
            .succeed()?
            .text()
            .parse()?)
    }

    /// Writes the tree that `start`, or an empty tree, becomes when these paths are set or removed.
    pub fn edit_tree(
        &self,
        start: Option<&Oid>,
        edits: &[(PathBuf, Option<TreeEntry>)],
    ) -> Result<Oid> {
        let known = self.fast(|repo| {
            let mut update = git2::build::TreeUpdateBuilder::new();
            for (path, entry) in edits {
                match entry {
                    Some(entry) => update.upsert(
                        path.as_path(),
                        to_library(&entry.oid)?,
                        file_mode(entry.mode),
                    ),
                    None => update.remove(path.as_path()),
                };
            }
            let start = match start {
                Some(start) => peel(repo, start)?,
                None => repo.find_tree(repo.treebuilder(None)?.write()?)?,
            };
            from_library(update.create_updated(repo, &start)?)
        });
        if let Some(tree) = known {
            return Ok(tree);
        }
        let scratch = tempfile::tempdir()?;
        let git = || {
            let git = self.git().env("GIT_INDEX_FILE", scratch.path().join("index"));
            git.args(super::worktree::WHOLE_INDEX)
        };
        git().args(["read-tree", start.map_or("--empty", Oid::as_str)]).succeed()?;
        let mut rows = Vec::new();
        for (path, entry) in edits {
            rows.extend(
                match entry {
                    Some(entry) => format!("{:o} {}\t", entry.mode, entry.oid),
                    None => {
                        format!("0 {}\t", "0".repeat(start.map_or(40, |oid| oid.as_str().len())))
                    }
                }
                .bytes(),
            );
            rows.extend([path.as_os_str().as_bytes(), b"\0"].concat());
        }
        git().args(["update-index", "--replace", "-z", "--index-info"]).input(rows).succeed()?;
        Ok(git().arg("write-tree").succeed()?.text().parse()?)
    }

    /// Writes one of Roll's own commits, which never land.
    pub fn record(&self, tree: &Oid, parents: &[&Oid], message: &str) -> Result<Oid> {
        let (name, email) = BOOKKEEPER;
        let known = self.fast(|repo| {
            let parents = parents.iter().map(|parent| Ok(repo.find_commit(to_library(parent)?)?));
            let parents = parents.collect::<Result<Vec<_>>>()?;
            let (roll, parents) =
                (git2::Signature::now(name, email)?, parents.iter().collect::<Vec<_>>());
            from_library(repo.commit(None, &roll, &roll, message, &peel(repo, tree)?, &parents)?)
        });
        if let Some(commit) = known {
            return Ok(commit);
        }
        let mut git = self.git().args(["commit-tree", tree.as_str()]).input(message);
        for who in ["AUTHOR", "COMMITTER"] {
            git = git.env(format!("GIT_{who}_NAME"), name).env(format!("GIT_{who}_EMAIL"), email);
        }
        Ok(git
            .args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .succeed()?
            .text()
            .parse()?)
    }

    /// Writes a commit as the owner would: under their name, and signed if `sign`.
    pub fn commit(&self, tree: &Oid, parent: &Oid, message: &str, sign: bool) -> Result<Oid> {
        let git = self.git().args(["commit-tree", tree.as_str(), "-p", parent.as_str()]);
        Ok(git.args(sign.then_some("-S")).stoppable().input(message).succeed()?.text().parse()?)
    }

    /// Makes sure that a commit can be made on `parent`. Returns whether the owner signs.
    pub fn check_committing(&self, parent: &Oid) -> Result<bool> {
        let identity = self.git().args(["var", "GIT_COMMITTER_IDENT"]).output()?;
        if !identity.succeeded() {
            return Err(refuse(
                "git does not know who you are, so it cannot commit",
                "run `git config --global user.name NAME` and `git config --global user.email ADDRESS`",
            ));
        }
        let sign =
            self.setting("commit.gpgsign", Some("bool"))?.is_some_and(|value| value == "true");
        if sign && let Err(error) = self.commit(&self.tree_of(parent)?, parent, "Trial\n", true) {
            if error.is::<crate::process::Stopped>() {
                return Err(error);
            }
            let hint = "unlock your signing key so that `git commit` asks nothing";
            return Err(refuse(
                msg!("commits are to be signed, and signing fails: {error:#}"),
                hint,
            ));
        }
        Ok(sign)
    }

    /// Applies the change from `base` to its child `work` onto the commit `onto`.
    pub fn merge(&self, base: &Oid, work: &Oid, onto: &Oid) -> Result<Merged> {
        // A stand-in for `onto` makes `base` the merge base even after the branch was rewritten,
        // so that commits which the owner dropped do not come back with the card.
        let stand_in = self.record(&self.tree_of(onto)?, &[base], "The base branch\n")?;
        let git =
            self.git().args(["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"]);
        let answer = git.args([stand_in.as_str(), work.as_str()]).output()?;
        let mut fields =
            fields(&answer.stdout).map(|field| String::from_utf8_lossy(field).into_owned());
        // Status 1 means a conflict, but also an unknown commit.
        let (Some(tree), Some(0 | 1)) = (fields.next(), answer.status) else {
            bail!(msg!("git cannot merge: {}", answer.stderr));
        };
        let mut conflicts: Vec<String> = fields.collect();
        if conflicts.is_empty() && !answer.succeeded() {
            conflicts.push("a renamed folder".to_owned());
        }
        Ok(Merged { tree: tree.parse()?, conflicts })
    }
}

/// Lists what differs, entering only the folders that do.
fn compare(
    repo: &git2::Repository,
    folder: &Path,
    trees: [Option<git2::Tree>; 2],
    changes: &mut Vec<Change>,
) -> Result<()> {
    let mut names: BTreeMap<Vec<u8>, [Option<(u32, git2::Oid)>; 2]> = BTreeMap::new();
    for (side, tree) in trees.iter().enumerate() {
        for entry in tree.iter().flatten() {
            names.entry(entry.name_bytes().to_vec()).or_default()[side] =
                Some((entry.filemode() as u32, entry.id()));
        }
    }
    for (name, sides) in names.into_iter().filter(|(_, [old, new])| old != new) {
        let path = folder.join(path_from(&name));
        let [old, new] = sides.map(|side| {
            let file = side.filter(|(mode, _)| *mode != FOLDER);
            file.map(|(mode, id)| from_library(id).map(|oid| TreeEntry { mode, oid })).transpose()
        });
        let (old, new) = (old?, new?);
        if old != new {
            changes.push(Change { path: path.clone(), old, new });
        }
        let [old, new] = sides.map(|side| {
            side.filter(|(mode, _)| *mode == FOLDER).map(|(_, id)| repo.find_tree(id)).transpose()
        });
        compare(repo, &path, [old?, new?], changes)?;
    }
    Ok(())
}

fn file_mode(mode: u32) -> git2::FileMode {
    match mode {
        EXECUTABLE => git2::FileMode::BlobExecutable,
        LINK => git2::FileMode::Link,
        SUBMODULE => git2::FileMode::Commit,
        _ => git2::FileMode::Blob,
    }
}

fn peel<'r>(repo: &'r git2::Repository, revision: &Oid) -> Result<git2::Tree<'r>> {
    Ok(repo.find_object(to_library(revision)?, None)?.peel_to_tree()?)
}

pub(super) fn to_library(oid: &Oid) -> Result<git2::Oid> {
    Ok(oid.as_str().parse()?)
}

pub(super) fn from_library(oid: git2::Oid) -> Result<Oid> {
    Ok(oid.to_string().try_into()?)
}

impl std::fmt::Display for Change {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let what = match (&self.old, &self.new) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "changed",
        };
        write!(f, "{what} {}", self.path.display())
    }
}
