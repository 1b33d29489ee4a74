//! Runs the owner's git hooks in a slot, confined, on what is checked out there.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::prepare::copy_in;
use super::{Logs, Shell, Slot, Slots};
use crate::ids::Oid;
use crate::model::CommandRun;
use crate::{files, text};

/// What a pre-push hook is told: `commit` is about to replace `old` on origin's `branch`.
pub struct PushedRef<'a> {
    pub branch: &'a str,
    pub commit: &'a Oid,
    pub old: &'a Oid,
}

impl Slot {
    /// Runs the repository's pre-commit hook, if it has one, on what the checkout left staged.
    pub fn run_hook(&mut self, logs: &Logs, file: &str) -> Result<Option<CommandRun>> {
        let Some(command) = self.hook_command("pre-commit")? else { return Ok(None) };
        self.run_shell(&command, logs, file, Shell::Hook).map(Some)
    }

    /// Makes the slot ready for the hook of this name, and returns the command that runs it.
    pub(super) fn hook_command(&mut self, name: &str) -> Result<Option<String>> {
        Ok(self.ready_hook(name)?.map(|git| format!("{git} hook run {name}")))
    }

    /// Runs the repository's pre-push hook, if it has one, as git would before that push.
    pub fn run_push_hook(
        &mut self,
        push: &PushedRef,
        logs: &Logs,
        file: &str,
    ) -> Result<Option<CommandRun>> {
        let Some(git) = self.ready_hook("pre-push")? else { return Ok(None) };
        let PushedRef { branch, commit, old } = push;
        let line =
            text::shell_quoted(&format!("refs/heads/{branch} {commit} refs/heads/{branch} {old}"));
        // Before git 2.40, `git hook run` gives a hook no input. Roll sends LFS's files itself.
        let command = format!(
            r#"echo {line} | GIT_LFS_SKIP_PUSH=1 "$({git} rev-parse --git-path hooks/pre-push)" origin "$(git remote get-url origin)""#
        );
        self.run_shell(&command, logs, file, Shell::Hook).map(Some)
    }

    pub fn has_hook(&self, name: &str) -> bool {
        let own = self.shared.hooks_path.iter().map(|folder| self.dir().join(folder));
        own.chain([self.shared.hooks_folder()]).any(|folder| is_executable(&folder.join(name)))
    }

    /// If there is such a hook, makes the files fresh and returns the `git` command that finds it.
    fn ready_hook(&mut self, name: &str) -> Result<Option<String>> {
        if !self.has_hook(name) {
            return Ok(None);
        }
        self.restore()?;
        let (workspace, owners) = (&self.shared.workspace, self.shared.hooks_folder());
        let is_missing = |folder: &&PathBuf| !is_executable(&self.dir().join(folder).join(name));
        // Husky's folder of hooks is ignored, so a slot has it only if `setup` makes it. And a
        // card does not get past a hook by deleting it: the owner's own copy runs instead.
        Ok(Some(match self.shared.hooks_path.as_ref().filter(is_missing) {
            None => "git".to_owned(),
            Some(folder) if ignores_itself(&owners)? => {
                copy_in(workspace, self.dir(), folder)?;
                "git".to_owned()
            }
            Some(_) => {
                format!("git -c core.hooksPath={}", text::shell_quoted(&owners.to_string_lossy()))
            }
        }))
    }
}

impl Slots {
    /// Where the owner's hooks are among the project's files: their folder, and what they link to.
    pub fn tracked_hooks(&self) -> Vec<PathBuf> {
        let (root, folder) = (self.shared.workspace.root(), self.shared.hooks_folder());
        let hooks = files::list_readable(&folder).map(|entry| entry.path());
        let places = hooks
            .filter(|hook| hook.is_symlink())
            .chain([folder])
            .filter_map(|it| files::resolve(&it));
        let inside = places.filter_map(|place| Some(place.strip_prefix(root).ok()?.to_owned()));
        inside.filter(|place| place.file_name().is_some()).collect()
    }
}

fn ignores_itself(folder: &Path) -> Result<bool> {
    let rules = files::if_present(fs::read(folder.join(".gitignore")))?;
    Ok(rules.is_some_and(|rules| rules.trim_ascii() == b"*"))
}

pub(super) fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}
