//! The paths that a card changes only with the owner's approval.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use super::Engine;
use crate::git::Change;
use crate::ids::Oid;
use crate::text;

impl Engine {
    /// Those of `changes` that `protect` names, or that would run by themselves on this machine.
    pub(super) fn find_protected<'c>(
        &self,
        base: &Oid,
        changes: &'c [Change],
    ) -> Result<Vec<&'c Change>> {
        let (hooks, scripts) = (self.slots.tracked_hooks(), self.find_scripts(base)?);
        let is_protected = |change: &&Change| {
            self.workspace.policy.protects(&change.path)
                || scripts.contains(&change.path)
                || hooks.iter().any(|path| change.path.starts_with(path))
        };
        Ok(changes.iter().filter(is_protected).collect())
    }

    /// The scripts of the owner's git filters, their agents and `notify`.
    fn find_scripts(&self, base: &Oid) -> Result<BTreeSet<PathBuf>> {
        let (repo, policy) = (&self.workspace.repo, &self.workspace.policy);
        let mut paths = BTreeSet::new();
        let drivers = repo.load_settings()?.commands();
        for command in drivers.chain(policy.notify.as_deref()) {
            let words: Vec<String> = text::command_words(command).map(str::to_owned).collect();
            paths.extend(repo.find_scripts(base, &words)?);
        }
        for agent in self.roster.declared() {
            paths.extend(
                repo.find_scripts(base, &[agent.command.as_slice(), &agent.args].concat())?,
            );
        }
        Ok(paths)
    }
}
