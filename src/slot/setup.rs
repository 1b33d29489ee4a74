//! Runs `setup` in a slot, and knows for how long what it made is good.
//!
//! That is one tree, unless `setup_on` names its inputs or it only installs dependencies.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::caches::CacheKind;
use super::{Logs, Purpose, Shell, Slot, caches, installers, prepare};
use crate::files;
use crate::git::{Change, TreeEntry};
use crate::glob::Globs;
use crate::ids::Oid;
use crate::model::CommandRun;
use crate::workspace::{Workspace, digest};

/// What `setup` depends on, in one tree: its command, and the files of `setup_on` or else those
/// that say which dependencies there are.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Inputs {
    tree: Oid,
    /// Stands for the command and for what chose the files.
    rule: String,
    /// Stands for the command and the files.
    pub key: String,
}

impl Inputs {
    /// Stands for the command and every file.
    fn key_of_tree(&self) -> String {
        format!("{} {}", self.key, self.tree)
    }
}

impl Slot {
    /// Runs `setup`, unless what it last made here is still good. Returns the run if it fails.
    pub fn set_up(&mut self, logs: &Logs, file: &str) -> Result<Option<CommandRun>> {
        let Some(command) = self.shared.workspace.policy.setup.clone() else {
            return self.forget_setup().map(|()| None);
        };
        if self.is_set_up()? {
            return Ok(None);
        }
        self.notes.set_up_for = None;
        self.save_notes()?;
        if self.purpose.is_swept() { self.sweep().map(drop) } else { self.restore() }?;
        if self.purpose == Purpose::Read {
            // `setup` may need them, though the reader does not get them.
            prepare::copy_files(&self.shared, self.dir(), &self.viewed()?.0)?;
        }
        let before = self.list_stamped()?;
        let run = self.run_shell(&command, logs, file, Shell::Setup)?;
        if run.passed() {
            let is_made = |found: &(PathBuf, _)| {
                !before.contains(found)
                    || caches::kind_of(self.dir(), &found.0) == Some(CacheKind::Dependencies)
            };
            let made = self.list_stamped()?.into_iter().filter(is_made).map(|(path, _)| path);
            self.notes.ignored_products = made.collect();
            self.notes.products = self.worktree.list_untracked()?;
            self.notes.products.retain(|path| !self.shared.copy.contains(path));
            let inputs = self.inputs()?;
            let lasts = self.shared.workspace.policy.setup_on.is_some()
                || self.only_installs(&command, &inputs)?;
            self.notes.set_up_for = Some(if lasts { inputs.key } else { inputs.key_of_tree() });
            self.save_notes()?;
        }
        // What `setup` did to tracked files is not part of the work.
        self.restore()?;
        if self.purpose == Purpose::Read {
            self.shared.copy.iter().try_for_each(|path| self.remove_untracked(path))?;
        }
        Ok(Some(run).filter(|run| !run.passed()))
    }

    /// Checks a commit or a tree out, and sets it up. Returns the run of `setup` if that fails.
    pub fn set_up_on(
        &mut self,
        (revision, head): (&Oid, &Oid),
        logs: &Logs,
        file: &str,
    ) -> Result<Option<CommandRun>> {
        self.check_out(revision, head)?;
        self.sweep()?;
        self.set_up(logs, file)
    }

    /// Makes `setup` run again, unless it only installs dependencies or its inputs are named.
    pub fn distrust_build(&mut self) -> Result<()> {
        if Some(self.inputs()?.key_of_tree()) == self.notes.set_up_for {
            self.forget_setup()?;
        }
        Ok(())
    }

    /// Removes those of `setup`'s products that are `unwanted`.
    pub fn remove_products(&mut self, unwanted: impl Fn(&Path) -> bool) -> Result<()> {
        let all = self.notes.products.iter().chain(&self.notes.ignored_products);
        all.filter(|path| unwanted(path)).try_for_each(|path| self.remove_untracked(path))
    }

    /// The ignored files and folders, each with the time of its last change.
    fn list_stamped(&self) -> Result<Vec<(PathBuf, SystemTime)>> {
        let stamp = |path: PathBuf| {
            Ok((path.clone(), self.dir().join(path).symlink_metadata()?.modified()?))
        };
        self.worktree.list_all_ignored()?.into_iter().map(stamp).collect()
    }

    fn remove_untracked(&self, path: &Path) -> Result<()> {
        let tracked =
            self.shared.workspace.repo.load_file(&self.viewed()?.0, &path.to_string_lossy())?;
        // A folder on the way may be a link that leads out of the slot.
        let is_inside =
            !path.ancestors().skip(1).any(|folder| self.dir().join(folder).is_symlink());
        if tracked.is_none() && is_inside { files::remove(&self.dir().join(path)) } else { Ok(()) }
    }

    pub(super) fn is_set_up(&mut self) -> Result<bool> {
        let Some(key) = self.notes.set_up_for.clone() else { return Ok(false) };
        let inputs = self.inputs()?;
        let mut products = self.notes.products.iter().chain(&self.notes.ignored_products);
        Ok((key == inputs.key || key == inputs.key_of_tree())
            && products.all(|path| self.dir().join(path).symlink_metadata().is_ok()))
    }

    /// What `setup` made is from now on like any other stray file.
    pub(super) fn forget_setup(&mut self) -> Result<()> {
        let had_strays = !std::mem::take(&mut self.notes.products).is_empty();
        let had_ignored = !std::mem::take(&mut self.notes.ignored_products).is_empty();
        if self.notes.set_up_for.take().is_some() || had_strays || had_ignored {
            self.save_notes()?;
        }
        if had_strays {
            self.worktree.forget();
            self.restore()?;
        }
        Ok(())
    }

    pub(super) fn inputs(&mut self) -> Result<Inputs> {
        let Workspace { repo, policy, .. } = &*self.shared.workspace;
        let (tree, command) = (repo.tree_of(&self.viewed()?.0)?, policy.setup.as_deref());
        let named = policy.setup_on.as_ref().map(Globs::written);
        let rule =
            digest(format!("{} {command:?} {named:?}", env!("CARGO_PKG_VERSION")).as_bytes());
        // Listing a large tree costs far more than comparing it with the last, if git still has that.
        let holds = |last: &&Inputs| {
            let has_no_input = |all: Vec<Change>| !all.iter().any(|it| self.is_input(&it.path));
            last.rule == rule && repo.changes(&last.tree, &tree).is_ok_and(has_no_input)
        };
        let key = match self.notes.inputs.as_ref().filter(holds) {
            Some(last) => last.key.clone(),
            None => {
                let files = self.list_inputs(&tree)?;
                let row = |(path, entry): &(PathBuf, TreeEntry)| {
                    format!("\n{} {}", entry.oid, path.display())
                };
                let listed: String = files.iter().map(row).collect();
                digest(format!("{}{listed}\n", command.unwrap_or_default()).as_bytes())
            }
        };
        let inputs = Inputs { tree, rule, key };
        if self.notes.inputs.replace(inputs.clone()).is_none_or(|last| last.key != inputs.key) {
            self.save_notes()?;
        }
        Ok(inputs)
    }

    fn is_input(&self, path: &Path) -> bool {
        match &self.shared.workspace.policy.setup_on {
            Some(named) => {
                named.is_match(path) || path.file_name().is_some_and(|it| named.is_match(it))
            }
            None => installers::is_lockfile(path),
        }
    }

    fn list_inputs(&self, tree: &Oid) -> Result<Vec<(PathBuf, TreeEntry)>> {
        self.shared.workspace.repo.list_files_where(tree, &|path| self.is_input(path))
    }

    /// Both the command and what it was seen to make have to say so.
    fn only_installs(&self, command: &str, inputs: &Inputs) -> Result<bool> {
        let is_dependency = |path: &PathBuf| {
            path.ancestors().any(|folder| caches::kind_of(self.dir(), folder).is_some())
        };
        let mut products = self.notes.products.iter().chain(&self.notes.ignored_products);
        if !installers::only_installs(command) || !products.all(is_dependency) {
            return Ok(false);
        }
        for (path, _) in self.list_inputs(&inputs.tree)? {
            let path = path.to_string_lossy();
            let load = || self.shared.workspace.repo.load_file(&inputs.tree, &path);
            if installers::builds_on_install(&path, load)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
