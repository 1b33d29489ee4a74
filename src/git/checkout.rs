//! The owner's checkout, which Roll reads, and changes only by a fast-forward that loses nothing.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::backup::Backup;
use super::{Change, Repo, Succeed, fields, git_in, names, nul_separated, path_from};
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::{files, text};

pub enum Advance {
    Done,
    /// The branch is no longer where the caller saw it.
    Moved,
    /// It would disturb the owner's work, for this reason.
    Obstructed(Message),
}

/// Files that git keeps while an operation waits for the owner.
const UNFINISHED: [(&str, &str); 4] = [
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("rebase-apply", "`git am`"),
];

impl Repo {
    /// Moves `branch` from `from` to its child `to`, along with any checkout that is on it.
    pub fn fast_forward(&self, branch: &str, from: &Oid, to: &Oid) -> Result<Advance> {
        let name = names::head(branch);
        if self.find_ref(&name)?.as_ref() != Some(from) {
            return Ok(Advance::Moved);
        }
        let Some((folder, git_dir)) = self.find_checkout_of(&name)? else {
            if let Some(operation) = self.find_detached_use_of(branch)? {
                return Ok(Advance::Obstructed(msg!(
                    "you are in the middle of a {operation} of {branch}"
                )));
            }
            return Ok(if self.move_ref(&name, from, to)? {
                Advance::Done
            } else {
                Advance::Moved
            });
        };
        if let Some((_, operation)) =
            UNFINISHED.iter().find(|(file, _)| git_dir.join(file).exists())
        {
            return Ok(Advance::Obstructed(msg!(
                "you are in the middle of a {operation} on {branch}"
            )));
        }
        let changes = self.changes(from, to)?;
        if let Some(path) = find_deleted_by_owner(&folder, &changes)? {
            return Ok(Advance::Obstructed(msg!(
                "it would bring back {}, which you deleted",
                path.display()
            )));
        }
        // Options for this branch, such as `--squash`, would turn the merge into something else.
        let git = git_in(&folder).args(["-c", &format!("branch.{branch}.mergeOptions=")]);
        // The backup's links change that time, and no content.
        let git = git.args(["-c", "core.trustCtime=false"]);
        let backup =
            Backup::make(&folder, &git_dir, &changes).context("cannot back your files up")?;
        let merge = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-overwrite-ignore",
            "--no-autostash",
            "--no-verify-signatures",
        ];
        let merge = git.args(merge).arg(to.as_str()).env("GIT_REFLOG_ACTION", "roll").output()?;
        if merge.succeeded() {
            return Ok(Advance::Done);
        }
        if self.find_ref(&name)?.as_ref() != Some(from) {
            return Ok(Advance::Moved);
        }
        let paths: Vec<&str> =
            merge.stderr.lines().filter_map(|line| line.strip_prefix('\t')).collect();
        let why = text::clip(&text::one_line(&merge.stderr), 400);
        // When git names the files in its way, or finds the index locked, it has written nothing.
        Ok(Advance::Obstructed(if !paths.is_empty() {
            msg!("it would overwrite your own {}", paths.join(", "))
        } else if !why.contains("index.lock") && backup.restore()? {
            msg!(
                "git failed halfway through your files, as on a full disk, and they are back as they were: {why}"
            )
        } else {
            msg!("git will not update your checkout: {why}")
        }))
    }

    /// The folder and the git directory of the worktree that has this ref checked out.
    pub fn find_checkout_of(&self, name: &str) -> Result<Option<(PathBuf, PathBuf)>> {
        if self.find_symbolic("HEAD")?.as_deref() == Some(name) {
            return Ok(Some((self.root.clone(), self.git_dir.clone())));
        }
        for git_dir in self.list_git_dirs()? {
            let head = match git_dir.file_name().filter(|_| git_dir != self.common) {
                Some(worktree) => format!("worktrees/{}/HEAD", worktree.display()),
                None => "main-worktree/HEAD".to_owned(),
            };
            let on = match self.library {
                Some(_) => load_line(&git_dir.join("HEAD"))?
                    .and_then(|head| Some(head.strip_prefix("ref: ")?.to_owned())),
                None => self.find_symbolic(&head)?,
            };
            let dot_git = load_line(&git_dir.join("gitdir"))?
                .map_or(git_dir.clone(), |path| git_dir.join(path));
            if on.as_deref() == Some(name)
                && dot_git.ends_with(".git")
                && let Some(folder) = dot_git.parent().filter(|folder| folder.exists())
            {
                return Ok(Some((folder.to_owned(), git_dir)));
            }
        }
        Ok(None)
    }

    /// During a rebase or a bisect, `HEAD` is detached and git remembers the branch in a file.
    fn find_detached_use_of(&self, branch: &str) -> Result<Option<&'static str>> {
        let notes = [
            ("rebase-merge/head-name", "rebase"),
            ("rebase-apply/head-name", "rebase"),
            ("BISECT_START", "bisect"),
        ];
        for git_dir in self.list_git_dirs()? {
            for (file, operation) in notes {
                if load_line(&git_dir.join(file))?
                    .is_some_and(|name| name.trim_start_matches("refs/heads/") == branch)
                {
                    return Ok(Some(operation));
                }
            }
        }
        Ok(None)
    }

    fn list_git_dirs(&self) -> Result<Vec<PathBuf>> {
        let mut all = vec![self.common.clone()];
        all.extend(files::list(&self.common.join("worktrees"))?.iter().map(|entry| entry.path()));
        Ok(all)
    }

    /// The branch that the owner's checkout is on.
    pub fn find_branch(&self) -> Result<Option<String>> {
        let name = self.find_symbolic("HEAD")?;
        Ok(name.and_then(|name| Some(name.strip_prefix("refs/heads/")?.to_owned())))
    }

    /// Whether there is a ref `name`, and `folder` is committed otherwise there than at `HEAD`.
    pub fn differs_from_head(&self, name: &str, folder: &str) -> Result<bool> {
        let tree_at = |revision: &str| self.rev_parse(&format!("{revision}:{folder}"));
        Ok(self.find_ref(name)?.is_some() && tree_at(name)? != tree_at("HEAD")?)
    }

    /// Whether a stash made after `since` took a line or a file below `folder` that names `word`.
    pub fn has_stashed(&self, word: &str, folder: &str, since: Timestamp) -> Result<bool> {
        let named = text::pattern(&format!(r"(?m)^[-+].*\b{}\b", regex::escape(word)));
        let stashes = self.git().args(["stash", "list", "--format=%ct %P %H"]).succeed()?.text();
        for stash in stashes.lines() {
            let fields: Vec<&str> = stash.split(' ').collect();
            let [at, head, _index, untracked @ .., files] = fields.as_slice() else { continue };
            if at.parse::<i64>()? < since.as_second() {
                break;
            }
            // The commit of untracked files has no parent, so all of it shows as added.
            for commits in [&[*head, *files], untracked].into_iter().filter(|it| !it.is_empty()) {
                let diff = self.git().args(["diff-tree", "--root", "--patch"]).args(commits);
                if named.is_match(&diff.args(["--", folder]).succeed()?.text()) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// What the owner's `folder` holds that git does not track: the folder itself, if that is all.
    pub fn list_untracked_in(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let list = |how: &[&str]| {
            self.git()
                .args(["--literal-pathspecs", "ls-files", "-z"])
                .args(how)
                .arg("--")
                .arg(folder)
                .succeed()
        };
        if list(&["--cached"])?.stdout.is_empty() {
            return Ok(vec![folder.to_owned()]);
        }
        let others = list(&["--others", "--directory"])?;
        Ok(fields(&others.stdout)
            .map(|path| path_from(path.strip_suffix(b"/").unwrap_or(path)))
            .collect())
    }

    /// The owner's checkout as a tree, uncommitted files included and `.roll/` left out. It
    /// changes neither the files nor the index.
    pub fn snapshot_checkout(&self) -> Result<Oid> {
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        if self.git_dir.join("index").exists() {
            super::scratch::copy_index(&self.git_dir.join("index"), &index)?;
        }
        let git = || self.git().env("GIT_INDEX_FILE", &index).args(["-c", "core.splitIndex=false"]);
        let list = git()
            .args(["ls-files", "-z", "--modified", "--others", "--exclude-standard"])
            .succeed()?;
        let changed = fields(&list.stdout).filter(|path| !path.ends_with(b"/")).map(path_from);
        let changed: BTreeSet<PathBuf> =
            changed.filter(|path| !path.starts_with(".roll")).collect();
        let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        git().args(update).input(nul_separated(&changed)).succeed()?;
        Ok(git().arg("write-tree").succeed()?.text().parse()?)
    }
}

/// Git does not count a deleted file as an edit, and would write it again.
fn find_deleted_by_owner(folder: &Path, changes: &[Change]) -> Result<Option<PathBuf>> {
    let rewritten = changes.iter().filter(|c| c.old.is_some() && c.new.is_some());
    let missing: BTreeSet<&PathBuf> = rewritten
        .map(|c| &c.path)
        .filter(|path| folder.join(path).symlink_metadata().is_err())
        .collect();
    if missing.is_empty() {
        return Ok(None);
    }
    // A sparse checkout lacks files too, and git does not list those.
    let deleted = git_in(folder).args(["ls-files", "-z", "--deleted"]).succeed()?;
    Ok(fields(&deleted.stdout).map(path_from).find(|path| missing.contains(path)))
}

pub(super) fn load_line(path: &Path) -> Result<Option<String>> {
    let content = files::if_present(std::fs::read(path))?;
    Ok(content.map(|bytes| String::from_utf8_lossy(&bytes).trim_end().to_owned()))
}
