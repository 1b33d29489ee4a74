//! A linked worktree of Roll's own, which can be set to any tree and lent to a child.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::checkout::load_line;
use super::reset::WorktreeState;
use super::{Repo, Succeed, git_in};
use crate::files;
use crate::ids::Oid;
use crate::lang::msg;
use crate::process::Tool;

/// A slot holds every file, whatever shortcuts the owner's own checkout takes.
pub(super) const WHOLE_INDEX: [&str; 10] = [
    "-c",
    "core.sparseCheckout=false",
    "-c",
    "index.sparse=false",
    "-c",
    "core.splitIndex=false",
    "-c",
    "core.untrackedCache=false",
    "-c",
    "core.ignoreStat=false",
];

pub struct Worktree {
    pub(super) repo: Arc<Repo>,
    pub(super) dir: PathBuf,
    /// Its real git directory, inside the owner's. No child can write there.
    pub(super) git_dir: PathBuf,
    pub(super) scratch: PathBuf,
    pub(super) known: WorktreeState,
    /// Whether its disk keeps the executable bit.
    pub(super) has_modes: bool,
}

impl Worktree {
    /// Opens the worktree at `dir`. The caller holds a lock on it.
    pub fn find(repo: &Arc<Repo>, dir: &Path) -> Result<Option<Self>> {
        let Some(git_dir) = find_git_dir(&repo.common, dir)?.filter(|_| dir.is_dir()) else {
            return Ok(None);
        };
        // Git keeps this file while it is still making the worktree.
        if git_dir.join("locked").exists() && !git_dir.join("index").exists() {
            return Ok(None);
        }
        files::remove(&git_dir.join("index.lock"))?;
        let mut worktree = Self {
            repo: Arc::clone(repo),
            dir: dir.to_owned(),
            git_dir,
            scratch: dir.with_extension("git"),
            known: WorktreeState::default(),
            has_modes: false,
        };
        worktree.point_at(&worktree.git_dir)?;
        worktree.has_modes = super::exact::keeps_modes(&dir.join(".git"));
        Ok(Some(worktree))
    }

    /// Makes an empty worktree at `dir`, in place of whatever was there.
    pub fn create(repo: &Arc<Repo>, dir: &Path, head: &Oid) -> Result<Self> {
        Self::remove(repo, dir)?;
        let turn = repo.take_turn()?;
        // An older git cannot open a repository that has a worktree with relative paths.
        let git = repo.git().args(["-c", "worktree.useRelativePaths=false"]).args(WHOLE_INDEX);
        git.args(["worktree", "add", "--quiet", "--detach", "--no-checkout"])
            .arg(dir)
            .arg(head.as_str())
            .succeed()?;
        drop(turn);
        Self::find(repo, dir)?.with_context(|| msg!("git made no worktree at {}", dir.display()))
    }

    /// Removes the worktree at `dir` and git's note of it, but no other worktree's.
    pub fn remove(repo: &Repo, dir: &Path) -> Result<()> {
        files::remove(dir)?;
        files::remove(&dir.with_extension("git"))?;
        let _turn = repo.take_turn()?;
        find_git_dir(&repo.common, dir)?.map_or(Ok(()), |git_dir| files::remove(&git_dir))
    }

    /// The folders of the repository's linked worktrees, the owner's too.
    pub fn list(repo: &Repo) -> Result<Vec<PathBuf>> {
        Ok(list_linked(&repo.common)?.into_iter().map(|(_, dir)| dir).collect())
    }

    /// Whether the worktree at `dir` leads back to a repository other than `repo` that lists it.
    pub fn belongs_to_another(repo: &Repo, dir: &Path) -> Result<bool> {
        let pointer = load_line(&dir.join(".git"))?.unwrap_or_default();
        // While a child has it, or had it when Roll was killed, it leads to a scratch directory.
        let objects = load_line(&dir.with_extension("git").join("objects/info/alternates"))?;
        let by_pointer = Path::new(pointer.trim_start_matches("gitdir: ")).ancestors().nth(2);
        for common in
            by_pointer.into_iter().chain(objects.as_ref().and_then(|it| Path::new(it).parent()))
        {
            // The old path may have become a link to the new one.
            let is_other = common.canonicalize().is_ok_and(|real| real != repo.common);
            if is_other && find_git_dir(common, dir)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Moves a worktree's folder, and tells git.
    pub fn relocate(repo: &Repo, from: &Path, to: &Path) -> Result<()> {
        let _turn = repo.take_turn()?;
        let git_dir = find_git_dir(&repo.common, from)?.context("git does not list it")?;
        fs::rename(from, to)?;
        files::replace(
            &git_dir.join("gitdir"),
            &[to.as_os_str().as_encoded_bytes(), b"/.git\n"].concat(),
        )
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The git directory that a child sees.
    pub fn scratch_dir(&self) -> &Path {
        &self.scratch
    }

    /// Those of `words` that are in a tracked file, other than documents and CI's settings.
    pub fn find_words_in_code(&self, words: &[String]) -> Result<Vec<String>> {
        let grep =
            self.git().args(["grep", "--cached", "--no-color", "-I", "-h", "-o", "-w", "-F"]);
        let grep = grep.args(words.iter().flat_map(|word| ["-e", word]));
        let found = grep.args(["--", ":!*.md", ":!.github"]).keep(64 * 1024).output()?.text();
        let is_found = |word: &&String| found.lines().any(|line| line.ends_with(word.as_str()));
        Ok(words.iter().filter(is_found).cloned().collect())
    }

    pub(super) fn git(&self) -> Tool {
        let git = self.repo.with_filters_confined(git_in(&self.dir)).args(WHOLE_INDEX);
        let git = git.args(["-c", &format!("core.fileMode={}", self.has_modes)]);
        git.arg("--git-dir").arg(&self.git_dir).arg("--work-tree").arg(&self.dir)
    }

    pub(super) fn point_at(&self, git_dir: &Path) -> Result<()> {
        let content = [b"gitdir: ", git_dir.as_os_str().as_encoded_bytes(), b"\n"].concat();
        files::overwrite(&self.dir.join(".git"), &content).map(drop)
    }
}

/// Finds the git directory from the owner's side, because a child can rewrite the slot's `.git`.
fn find_git_dir(common: &Path, dir: &Path) -> Result<Option<PathBuf>> {
    Ok(list_linked(common)?.into_iter().find(|(_, it)| it == dir).map(|(git_dir, _)| git_dir))
}

/// Each linked worktree's git directory and folder.
fn list_linked(common: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let mut linked = Vec::new();
    for entry in files::list(&common.join("worktrees"))? {
        let git_dir = entry.path();
        let back = load_line(&git_dir.join("gitdir"))?;
        linked.extend(back.and_then(|back| Some((git_dir, Path::new(&back).parent()?.to_owned()))));
    }
    Ok(linked)
}
