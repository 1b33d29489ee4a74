//! Takes a worktree's files as a tree, trusting nothing else that a child could write.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use tempfile::TempDir;

use super::objects::from_library;
use super::watch::FsChange;
use super::{Succeed, Worktree, exclusion, fields, git_in, nul_separated, path_from};
use crate::files;
use crate::ids::Oid;
use crate::lang::{Message, msg};

/// With more bytes than this, the binary is done sooner than libgit2 has read the index.
const SMALL_INDEX: u64 = 128 * 1024;

pub struct Snapshot {
    pub tree: Oid,
    /// What was left out, in sentences for the owner.
    pub set_aside: Vec<Message>,
}

/// Paths that are not part of the work.
#[derive(Clone, Copy)]
pub struct LeftOut<'a> {
    pub always: &'a [PathBuf],
    /// Unless git tracks them.
    pub if_new: &'a [PathBuf],
}

/// Which of the files that git does not know yet belong to the work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NewFiles {
    All,
    /// Those that the child staged, as a pre-commit hook must.
    Staged,
}

#[derive(Default)]
struct Differences {
    modified: BTreeSet<PathBuf>,
    new: BTreeSet<PathBuf>,
    repositories: Vec<PathBuf>,
    /// Whether some file differs and is not among these.
    passed_over: bool,
}

impl Worktree {
    /// The files as a tree. It leaves out `.roll/`, `left_out`, and whatever is ignored
    /// now or was on the `base` commit. Nested repositories are moved below `aside`.
    pub fn snapshot(
        &mut self,
        base: &Oid,
        left_out: LeftOut,
        new_files: NewFiles,
        aside: &Path,
    ) -> Result<Snapshot> {
        let no_new_folders = self.known.take_change() < FsChange::Folders;
        self.known.exact = false;
        let mut set_aside = self.set_changed_submodules_aside(aside)?;
        self.apply_staged_modes()?;
        let mut found = self.list_differences(left_out)?;
        while !found.repositories.is_empty() {
            for folder in &found.repositories {
                let kept = self.move_aside(&folder.join(".git"), aside)?;
                set_aside.push(msg!(
                    "{} was a git repository: its files were taken, and its history is in {}",
                    folder.display(),
                    kept.display()
                ));
            }
            found = self.list_differences(left_out)?;
        }
        if new_files == NewFiles::Staged && !found.new.is_empty() {
            let staged = self
                .git()
                .env("GIT_INDEX_FILE", self.scratch.join("index"))
                .args(["ls-files", "-z"]);
            let staged: BTreeSet<PathBuf> =
                fields(&staged.succeed()?.stdout).map(path_from).collect();
            found.new.retain(|path| staged.contains(path));
            found.passed_over = true;
        }
        found.modified = &found.modified - &self.list_untouched(&found.modified)?;
        for link in self.list_stand_ins(base, &found.new)? {
            found.new.remove(&link);
            set_aside.push(msg!(
                "{} is a link in the place of a folder that is not in git, so it was left out",
                link.display()
            ));
        }

        let mut dropped = BTreeSet::new();
        if let Some(added) = self.list_added_if_ignores_changed(base, &found)? {
            let candidates = found.new.union(&added).cloned().collect();
            dropped = self.list_ignored(base, &candidates)?;
            found.new.retain(|path| !dropped.contains(path));
            found.passed_over = true;
            self.known.uncover();
        }
        // Git drops the files below a folder that became a link, and refuses to be told of them.
        found
            .modified
            .retain(|path| !path.ancestors().skip(1).any(|folder| found.new.contains(folder)));
        let changed = nul_separated(found.modified.iter().chain(&found.new));
        for (how, paths) in [("--remove", changed), ("--force-remove", nul_separated(&dropped))] {
            if !paths.is_empty() {
                self.git()
                    .args(["update-index", "--add", "--replace", how, "-z", "--stdin"])
                    .input(paths)
                    .succeed()?;
            }
        }
        let is_same = found.modified.is_empty() && found.new.is_empty() && dropped.is_empty();
        let tree =
            self.known.tree.take().filter(|_| is_same).map_or_else(|| self.write_tree(), Ok)?;
        self.known.tree = Some(tree.clone());
        self.known.exact = no_new_folders && !found.passed_over && set_aside.is_empty();
        Ok(Snapshot { tree, set_aside })
    }

    /// The tree in the index.
    pub(super) fn held_tree(&self) -> Result<Oid> {
        self.known.tree.clone().map_or_else(|| self.write_tree(), Ok)
    }

    fn write_tree(&self) -> Result<Oid> {
        let index = self.git_dir.join("index");
        let write = |repo: &_| from_library(git2::Index::open(&index)?.write_tree_to(repo)?);
        let is_small = index.metadata().is_ok_and(|index| index.len() < SMALL_INDEX);
        match is_small.then(|| self.repo.fast(write)).flatten() {
            Some(tree) => Ok(tree),
            None => Ok(self.git().arg("write-tree").succeed()?.text().parse()?),
        }
    }

    /// The untracked files that are not ignored. When they are very many, as in a `node_modules`
    /// that nobody has ignored, whole folders stand for them.
    pub fn list_untracked(&self) -> Result<Vec<PathBuf>> {
        let list = |how: &[&str]| -> Result<Vec<PathBuf>> {
            let list = self
                .git()
                .args(["ls-files", "-z", "--others", "--exclude-standard"])
                .args(how)
                .succeed()?;
            Ok(fields(&list.stdout)
                .map(|path| path_from(path.strip_suffix(b"/").unwrap_or(path)))
                .collect())
        };
        let files = list(&[])?;
        if files.len() <= 1000 { Ok(files) } else { list(&["--directory", "--no-empty-directory"]) }
    }

    fn list_differences(&self, left_out: LeftOut) -> Result<Differences> {
        let git = self.git().args([
            "ls-files",
            "-z",
            "-t",
            "--modified",
            "--others",
            "--exclude-standard",
        ]);
        let list = git
            .args(left_out.always.iter().chain(left_out.if_new).map(|path| exclusion(path)))
            .succeed()?;
        let mut found = Differences::default();
        for row in fields(&list.stdout) {
            let Some((tag, name)) = row.split_at_checked(2) else {
                bail!("an unexpected row from git ls-files")
            };
            let path = path_from(name);
            let is_rolls =
                path.iter().next().is_some_and(|first| first.eq_ignore_ascii_case(".roll"));
            if is_rolls || left_out.always.iter().any(|never| path.starts_with(never)) {
                found.passed_over = true;
                continue;
            }
            match tag {
                b"? " if name.ends_with(b"/") => found.repositories.push(path),
                b"? " => _ = found.new.insert(path),
                _ => _ = found.modified.insert(path),
            }
        }
        Ok(found)
    }

    /// When the work has touched a `.gitignore`, the files that its earlier rounds added.
    fn list_added_if_ignores_changed(
        &self,
        base: &Oid,
        found: &Differences,
    ) -> Result<Option<BTreeSet<PathBuf>>> {
        let earlier = self.repo.changes(base, &self.held_tree()?)?;
        let mut touched = found
            .modified
            .iter()
            .chain(&found.new)
            .chain(earlier.iter().map(|change| &change.path));
        if !touched.any(|path| path.ends_with(".gitignore")) {
            return Ok(None);
        }
        Ok(Some(
            earlier
                .into_iter()
                .filter(|change| change.old.is_none())
                .map(|change| change.path)
                .collect(),
        ))
    }

    /// Those of `paths` that are ignored by the rules here, or by the rules on `base`.
    fn list_ignored(&self, base: &Oid, paths: &BTreeSet<PathBuf>) -> Result<BTreeSet<PathBuf>> {
        let on_base = self.list_ignored_in(self.write_ignore_rules(base)?.path(), paths)?;
        Ok(&on_base | &self.list_ignored_in(&self.dir, paths)?)
    }

    /// A folder that holds only the `.gitignore` files of a commit.
    pub(super) fn write_ignore_rules(&self, commit: &Oid) -> Result<TempDir> {
        let folder = tempfile::tempdir()?;
        for (path, _) in self.repo.list_files_where(commit, &|path| path.ends_with(".gitignore"))? {
            let rules = self.repo.load_file(commit, &path.to_string_lossy())?.unwrap_or_default();
            files::replace_derived(&folder.path().join(path), &rules)?;
        }
        Ok(folder)
    }

    pub(super) fn list_ignored_in(
        &self,
        folder: &Path,
        paths: &BTreeSet<PathBuf>,
    ) -> Result<BTreeSet<PathBuf>> {
        // The prefix keeps a name that starts with a colon from being read as a pattern.
        let paths: Vec<PathBuf> = paths.iter().map(|path| Path::new(".").join(path)).collect();
        let git = git_in(folder).arg("--git-dir").arg(&self.git_dir).arg("--work-tree").arg(folder);
        let git = git.args(["check-ignore", "--no-index", "-z", "--stdin"]);
        let answer = git.input(nul_separated(&paths)).output()?;
        if !matches!(answer.status, Some(0 | 1)) {
            bail!(msg!("git cannot apply the ignore rules: {}", answer.stderr));
        }
        let names = fields(&answer.stdout).map(|path| path.strip_prefix(b"./").unwrap_or(path));
        Ok(names.map(path_from).collect())
    }

    /// Moves `path` out of the worktree, and returns where it went.
    pub(super) fn move_aside(&self, path: &Path, aside: &Path) -> Result<PathBuf> {
        files::create_folder(aside)?;
        let folder = tempfile::Builder::new().prefix("").tempdir_in(aside)?.keep();
        let kept = folder.join(path);
        files::create_folder(kept.parent().unwrap_or(&folder))?;
        fs::rename(self.dir.join(path), &kept)?;
        Ok(kept)
    }
}
