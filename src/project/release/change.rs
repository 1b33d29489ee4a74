//! Makes a release's commit from git's objects, and tests it in a slot, away from the checkout.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::{Name, Plan, Releaser, Watcher, manifest, notes, trailer};
use crate::error::refuse;
use crate::files::Text;
use crate::git::{Entry, NewFiles, Repo};
use crate::ids::Oid;
use crate::ledger::record::Run;
use crate::slot::{Logs, Purpose, Slot, Slots};

const CHANGELOG: &str = "CHANGELOG.md";

impl Plan {
    /// Manifests that keep their version, because it is not the project's.
    pub fn left_alone(&self) -> &[&'static str] {
        &self.manifests.apart
    }

    /// The changelog's path, in whatever case the project has it, and its text.
    pub(super) fn load_changelog(&self, repo: &Repo) -> Result<(String, Text)> {
        let is_it =
            |(path, _): &(&PathBuf, &Entry)| path.as_os_str().eq_ignore_ascii_case(CHANGELOG);
        let Some((path, entry)) = self.manifests.entries.iter().find(is_it) else {
            return Ok((CHANGELOG.to_owned(), Text::default()));
        };
        let path = path.display().to_string();
        if !entry.is_file() {
            return Err(refuse(
                format!("{path} is a link, so the notes have no place"),
                "commit the file itself there",
            ));
        }
        let text = manifest::load_text(repo, &self.commit, &path)?;
        Ok((path, text))
    }
}

impl Releaser {
    /// The files that the release changes, with their new content.
    pub fn edits(&self, plan: &Plan, name: &Name) -> Result<Vec<(String, Vec<u8>)>> {
        if plan.has_landed {
            return Ok(Vec::new());
        }
        let (path, old) = plan.load_changelog(self.repo())?;
        let today = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system()).date();
        let new = notes::add_section(&old.text, &name.version, &today.to_string(), &plan.notes());
        let mut edits = plan.manifests.bumped(&name.version);
        edits.extend((new != old.text).then(|| (path, old.encoding.encode(&new))));
        Ok(edits)
    }

    /// The release's commit on the plan's, once it has passed. An earlier run's is taken as it is.
    pub(super) fn seal(&self, plan: &Plan, name: &Name, watcher: &Watcher) -> Result<Oid> {
        let (repo, base) = (self.repo(), &plan.commit);
        if let Some(pending) = self.load_pending()?.filter(|pending| pending.name == *name)
            && self.is_made_on(&pending.commit, base)?
        {
            return Ok(pending.commit);
        }
        let sign = repo.check_committing(base)?;
        let mut entries = Vec::new();
        for (path, content) in self.edits(plan, name)? {
            let blob = repo.write_blob(&content)?;
            let old = plan.manifests.entries.get(Path::new(&path));
            let entry = old.map_or(Entry::file(blob.clone()), |old| old.holding(blob));
            entries.push((PathBuf::from(path), Some(entry)));
        }
        let tree = repo.edit_tree(Some(base), &entries)?;

        let tree = self.test(name, tree, base, watcher)?;
        let commit =
            repo.commit(&tree, base, &format!("Release {name}\n\n{}", trailer(name, &tree)), sign)?;
        self.set_pending(name, &commit).map(|()| commit)
    }

    /// For a release that landed with other files than those that passed.
    pub fn test_landed(&self, plan: &Plan, name: &Name, watcher: &Watcher) -> Result<()> {
        self.test(name, self.repo().tree_of(&plan.commit)?, &plan.commit, watcher).map(drop)
    }

    /// Runs `setup`, the hook if there is a change to show it, and the tests. Returns what passed.
    fn test(&self, name: &Name, mut tree: Oid, base: &Oid, watcher: &Watcher) -> Result<Oid> {
        let command = self.workspace.policy.require_test()?;
        (watcher.say)(&format!("Testing {name}."));
        Slots::open_masking(&self.workspace, self.forge.secret())?.with(
            Purpose::Gate,
            base,
            |slot| {
                let logs = Logs { prefix: "logs/release/".to_owned(), stop: watcher.stop };
                slot.check_out(&tree, base)?;
                let set_up = slot.set_up(&logs, "setup.log")?;
                require_pass(slot, set_up)?;
                if tree != self.repo().tree_of(base)? {
                    tree = run_hook(slot, &logs, tree, base)?;
                }
                let tested = slot.shell(command, &logs, "test.log")?;
                require_pass(slot, Some(tested)).map(|()| tree)
            },
        )
    }
}

/// Returns the tree that the pre-commit hook lets through. A formatter fails once when it rewrites.
fn run_hook(slot: &mut Slot, logs: &Logs, tree: Oid, base: &Oid) -> Result<Oid> {
    let Some(run) = slot.run_hook(logs, "hook.log")? else { return Ok(tree) };
    let rewritten = slot.snapshot(base, NewFiles::Staged)?.tree;
    slot.check_out(&rewritten, base)?;
    let again = !run.passed() && rewritten != tree;
    let last = if again { slot.run_hook(logs, "hook-again.log")? } else { Some(run) };
    require_pass(slot, last).map(|()| rewritten)
}

fn require_pass(slot: &Slot, run: Option<Run>) -> Result<()> {
    if let Some(run) = run.filter(|run| !run.passed()) {
        let account = slot.account_of(&run)?;
        bail!("the project fails with its new version, so nothing was released:\n{account}");
    }
    Ok(())
}
