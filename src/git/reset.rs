//! Sets a worktree's files to a tree, doing no more work than what has changed calls for.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::watch::{FsChange, Watch};
use super::{Succeed, Worktree, exclusion, fields, nul_separated, path_from};
use crate::files;
use crate::ids::Oid;

/// What is known of a worktree's files without looking at them.
#[derive(Default)]
pub(super) struct Known {
    /// The tree in its index, when this process put it there.
    pub tree: Option<Oid>,
    /// Whether the files were exactly that tree's when they were last at rest.
    pub exact: bool,
    /// Whether a child has had it since then.
    pub lent: bool,
    /// Whether the last sweep left no ignored file, and nothing has been written since.
    is_bare: bool,
    watch: Option<Watch>,
    /// Whether `watch` covers every folder that is not ignored.
    covered: bool,
}

impl Known {
    /// With other ignore rules, other folders need watching.
    pub fn uncover(&mut self) {
        self.covered = false;
    }

    /// What has happened to the files since the last call.
    pub fn take_change(&mut self) -> FsChange {
        let seen = self.watch.as_mut().map(Watch::take).filter(|_| self.covered);
        let change = seen.unwrap_or(if self.lent { FsChange::Folders } else { FsChange::Nothing });
        self.is_bare &= change == FsChange::Nothing;
        self.covered &= change != FsChange::Folders;
        self.lent = false;
        change
    }
}

impl Worktree {
    /// Makes the files those of a commit or a tree, and then lets `add` put in files of Roll's own.
    /// Ignored files stay, and so do `keep`.
    pub fn check_out(
        &mut self,
        revision: &Oid,
        keep: &[PathBuf],
        add: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let tree = self.repo.tree_of(revision)?;
        let is_still = self.known.take_change() == FsChange::Nothing && self.known.exact;
        let held = self.known.tree.take();
        self.known.exact = false;

        // With other ignore rules or submodules, other files are strays.
        let changes = held.as_ref().map(|held| self.repo.changes(held, &tree)).transpose()?;
        let is_rule = |path: &Path| path.ends_with(".gitignore") || path.ends_with(".gitmodules");
        let same_rules =
            changes.as_ref().is_some_and(|all| !all.iter().any(|change| is_rule(&change.path)));
        let is_there = is_still && held.as_ref() == Some(&tree);
        if !is_there {
            let switch = || self.git().args(["read-tree", "-m", "-u", tree.as_str()]).output();
            if !(is_still && same_rules && switch()?.succeeded()) {
                self.reset(&tree, keep)?;
            }
            self.fill_submodules(&tree)?;
        }
        add()?;

        let is_bare = self.known.is_bare && is_still && same_rules;
        self.known.take_change();
        self.known.is_bare = is_bare;
        if !(is_there || self.known.covered && same_rules) {
            self.known.covered = self.watch(&tree)?;
        }
        (self.known.tree, self.known.exact) = (Some(tree), true);
        Ok(())
    }

    /// Shows `visit` each ignored file and folder, which it may remove. It follows a checkout.
    pub fn sweep(&mut self, mut visit: impl FnMut(&Path) -> Result<()>) -> Result<()> {
        if self.known.is_bare {
            return Ok(());
        }
        let ignored = self.list_all_ignored()?;
        ignored.iter().try_for_each(|path| visit(path))?;
        // That was Roll's own doing, and left the tracked files as they were.
        self.known.take_change();
        self.known.is_bare =
            ignored.iter().all(|path| self.dir.join(path).symlink_metadata().is_err());
        Ok(())
    }

    /// The ignored files, with a wholly ignored folder standing for all that is in it.
    pub fn list_all_ignored(&self) -> Result<Vec<PathBuf>> {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let list = self.git().args(list).succeed()?;
        let mut paths: Vec<PathBuf> = fields(&list.stdout)
            .map(|path| path_from(path.strip_suffix(b"/").unwrap_or(path)))
            .collect();
        paths.sort();
        // Git lists both a folder that is not ignored and its files, when all of those are.
        paths.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(paths)
    }

    /// Returns whether there was anything to remove.
    pub fn remove_ignored(&mut self) -> Result<bool> {
        self.forget();
        files::make_writable(&self.dir)?;
        Ok(!self.git().args(["clean", "-ffdx"]).succeed()?.stdout.is_empty())
    }

    /// Makes the next checkout look at every file.
    pub fn forget(&mut self) {
        self.known.exact = false;
    }

    fn reset(&self, tree: &Oid, keep: &[PathBuf]) -> Result<()> {
        let reset = || {
            self.git().args(["read-tree", "--reset", "-u", tree.as_str()]).succeed()?;
            self.git()
                .args(["clean", "-ffdq"])
                .args(keep.iter().map(|path| exclusion(path)))
                .succeed()
        };
        if reset().is_err() {
            // A child may have left a folder that git cannot write.
            files::make_writable(&self.dir)?;
            reset()?;
        }
        Ok(())
    }

    /// Watches the tree's folders. Returns whether every other folder here is an ignored one.
    fn watch(&mut self, tree: &Oid) -> Result<bool> {
        self.known.watch = self.known.watch.take().or_else(Watch::new);
        if self.known.watch.is_none() || self.dir.join(".gitmodules").exists() {
            return Ok(false);
        }
        let list = self
            .git()
            .args(["ls-tree", "-r", "-d", "-z", "--name-only", tree.as_str()])
            .succeed()?;
        let tracked: Vec<PathBuf> = fields(&list.stdout).map(path_from).collect();
        let known: HashSet<&PathBuf> = tracked.iter().collect();
        let mut others = Vec::new();
        for folder in tracked.iter().chain([&PathBuf::new()]) {
            for entry in
                files::if_present(fs::read_dir(self.dir.join(folder)))?.into_iter().flatten()
            {
                let entry = entry?;
                if entry.file_type()?.is_dir() && !known.contains(&folder.join(entry.file_name())) {
                    others.push(Path::new(".").join(folder).join(entry.file_name()));
                }
            }
        }
        if !others.is_empty() {
            let ignored = self
                .git()
                .args(["check-ignore", "-z", "--stdin"])
                .input(nul_separated(&others))
                .output()?;
            if fields(&ignored.stdout).count() < others.len() {
                return Ok(false);
            }
        }
        Ok(self.known.watch.as_mut().is_some_and(|watch| watch.cover(&self.dir, &tracked)))
    }
}
