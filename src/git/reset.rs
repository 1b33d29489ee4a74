//! Sets a worktree's files to a tree, doing no more work than what has changed calls for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::watch::{FsChange, Watch};
use super::{Change, Succeed, TreeEntry, Worktree, exclusion, fields, path_from};
use crate::files;
use crate::ids::Oid;

/// Git holds every path that it is given against every file in the index.
const FEW_EDITS: usize = 20;

/// What is known of a worktree's files without looking at them.
#[derive(Default)]
pub(super) struct WorktreeState {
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

/// What is in a worktree besides its tree. A folder with nothing tracked stands for all in it.
struct Untracked {
    is_empty: bool,
    /// What is not ignored either.
    strays: BTreeSet<PathBuf>,
}

impl WorktreeState {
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
    /// Makes the files those of a commit or a tree. Ignored files stay, and so do `keep`. Then `add`
    /// may put in files of Roll's own, and returns whether it did.
    pub fn check_out(
        &mut self,
        revision: &Oid,
        keep: &[PathBuf],
        add: impl FnOnce() -> Result<bool>,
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
        let mut untracked = None;
        if !is_there {
            if !(is_still && same_rules && self.switch(&tree, &changes.unwrap_or_default())?) {
                untracked = self.reset(&tree, keep)?;
            }
            self.fill_submodules(&tree)?;
        }
        if add()? {
            untracked = None;
        }

        let is_bare = match &untracked {
            Some(untracked) => untracked.is_empty,
            None => self.known.is_bare && is_still && same_rules,
        };
        self.known.take_change();
        self.known.is_bare = is_bare;
        if !(is_there || self.known.covered && same_rules) {
            self.known.covered = self.watch(&tree, untracked)?;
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

    /// Writes `changes` to files that are exactly the last tree's. Returns whether it could.
    fn switch(&self, tree: &Oid, changes: &[Change]) -> Result<bool> {
        let is_edit = |change: &Change| {
            let is_file = |side: &Option<TreeEntry>| side.as_ref().is_some_and(TreeEntry::is_file);
            is_file(&change.old) && is_file(&change.new) && !change.path.ends_with(".gitattributes")
        };
        let git = match (1..=FEW_EDITS).contains(&changes.len()) && changes.iter().all(is_edit) {
            // Unlike `read-tree`, this enters only the folders on the way to those files.
            true => (self.git().args(["-c", "core.preloadIndex=false", "--literal-pathspecs"]))
                .args(["restore", "--staged", "--worktree", "--source", tree.as_str(), "--"])
                .args(changes.iter().map(|change| &change.path)),
            false => self.git().args(["read-tree", "-m", "-u", tree.as_str()]),
        };
        Ok(git.output()?.succeeded())
    }

    /// Returns what is untracked, unless some of that had to be removed.
    fn reset(&self, tree: &Oid, keep: &[PathBuf]) -> Result<Option<Untracked>> {
        let reset = || {
            self.git().args(["read-tree", "--reset", "-u", tree.as_str()]).succeed()?;
            let untracked = self.find_untracked()?;
            if untracked.strays.iter().all(|path| keep.contains(path)) {
                return Ok(Some(untracked));
            }
            let clean = self.git().args(["clean", "-ffdq"]);
            clean.args(keep.iter().map(|path| exclusion(path))).succeed().map(|_| None)
        };
        reset().or_else(|_| {
            // A child may have left a folder that git cannot write.
            files::make_writable(&self.dir)?;
            reset()
        })
    }

    fn find_untracked(&self) -> Result<Untracked> {
        let list = self.git().args(["ls-files", "-z", "--others", "--directory"]).succeed()?;
        let all = fields(&list.stdout).map(|path| path.strip_suffix(b"/").unwrap_or(path));
        let all: BTreeSet<PathBuf> = all.map(path_from).collect();
        let strays = match all.is_empty() {
            true => BTreeSet::new(),
            false => &all - &self.list_ignored_in(&self.dir, &all)?,
        };
        Ok(Untracked { is_empty: all.is_empty(), strays })
    }

    /// Watches the tree's folders. Returns whether every other folder here is an ignored one.
    fn watch(&mut self, tree: &Oid, untracked: Option<Untracked>) -> Result<bool> {
        self.known.watch = self.known.watch.take().or_else(Watch::new);
        if self.known.watch.is_none() || self.dir.join(".gitmodules").exists() {
            return Ok(false);
        }
        let strays = untracked.map_or_else(|| self.find_untracked(), Ok)?.strays;
        if strays.iter().any(|path| self.dir.join(path).is_dir()) {
            return Ok(false);
        }
        let list = ["ls-tree", "-r", "-d", "-z", "--name-only", tree.as_str()];
        let list = self.git().args(list).succeed()?;
        let tracked: Vec<PathBuf> = fields(&list.stdout).map(path_from).collect();
        Ok(self.known.watch.as_mut().is_some_and(|watch| watch.cover(&self.dir, &tracked)))
    }

    /// Ends the watch without waiting for the kernel, which takes a while for each that is dropped.
    pub fn stop_watching(&mut self) {
        self.known.uncover();
        self.known.watch.iter_mut().for_each(Watch::clear);
    }
}
