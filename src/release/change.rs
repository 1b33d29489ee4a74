//! Makes a release's commit from git's objects, and tests it in a slot, away from the checkout.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};

use super::{Name, Plan, Releaser, Watcher, manifest, notes, trailer};
use crate::engine::base_test::BaseTest;
use crate::error::refuse;
use crate::files::Text;
use crate::git::{NewFiles, Repo, TreeEntry};
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::model::CommandRun;
use crate::slot::{Logs, Purpose, Slot, Slots};
use crate::text;

const CHANGELOG: &str = "CHANGELOG.md";

impl Plan {
    /// One for each manifest that keeps its version, because that is not the project's, and for each
    /// other file that goes on stating the old one.
    pub fn warnings(&self, repo: &Repo) -> Result<Vec<Message>> {
        let apart = self.manifests.apart.iter().map(|file| text::one_line(file));
        let mut warnings: Vec<_> = apart
            .map(|file| msg!("{file} has a version of its own, which a release leaves as it is"))
            .collect();
        let last = self.last.as_ref().map(|last| &last.version);
        let Some(old) = self.manifests.declared().or(last).filter(|_| !self.has_landed) else {
            return Ok(warnings);
        };
        // As in `VERSION = "1.2.0"`, `<version>1.2.0<` and `project(shop VERSION 1.2.0)`.
        let number = regex::escape(&old.to_string());
        let states =
            text::pattern(&format!(r"(?i)version\w*(?:: *&?\w+)?[^\w^~]+v?{number}(?:[^\w.-]|$)"));
        let is_history = text::pattern(
            r"(?i)lock\b|shrinkwrap|change|history|news|(^|/)(\.roll|vendor|node_modules|tests?)/",
        );
        let mut stale = repo.grep(&self.commit, &old.to_string())?;
        stale.retain(|(file, line, text)| {
            states.is_match(text)
                && !is_history.is_match(file)
                && !self.manifests.covers(file, *line)
                && !self.manifests.apart.contains(file)
        });
        stale.dedup_by(|next, first| next.0 == first.0);
        warnings.extend(stale.iter().take(10).map(|(file, line, _)| {
            let file = text::one_line(file);
            msg!("{file}:{line}: this states the version {old}, and a release does not change it")
        }));
        Ok(warnings)
    }

    /// The changelog's path, in whatever case the project has it, and its text.
    pub(super) fn load_changelog(&self, repo: &Repo) -> Result<(String, Text)> {
        let is_it =
            |(path, _): &(&PathBuf, &TreeEntry)| path.as_os_str().eq_ignore_ascii_case(CHANGELOG);
        let Some((path, entry)) = self.manifests.entries.iter().find(is_it) else {
            return Ok((CHANGELOG.to_owned(), Text::default()));
        };
        let path = path.display().to_string();
        if !entry.is_file() {
            return Err(refuse(
                msg!("{path} is a link, so the notes have no place"),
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
    pub(super) fn make_commit(&self, plan: &Plan, name: &Name, watcher: &Watcher) -> Result<Oid> {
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
            let entry = old.map_or(TreeEntry::file(blob.clone()), |old| old.holding(blob));
            entries.push((PathBuf::from(path), Some(entry)));
        }
        let tree = repo.edit_tree(Some(base), &entries)?;

        let tree = self.test(name, tree, base, watcher)?;
        let sign_off = repo.find_sign_off()?.unwrap_or_default();
        let message = format!("Release {name}\n\n{sign_off}{}", trailer(name, &tree));
        let commit = repo.commit(&tree, base, &message, sign)?;
        self.set_pending(name, &commit).map(|()| commit)
    }

    /// For a release that landed with other files than those that passed.
    pub fn test_landed(&self, plan: &Plan, name: &Name, watcher: &Watcher) -> Result<()> {
        self.test(name, self.repo().tree_of(&plan.commit)?, &plan.commit, watcher).map(drop)
    }

    /// Returns the tree that passed. If it fails, the base is tried too, to tell which is at fault.
    fn test(&self, name: &Name, tree: Oid, base: &Oid, watcher: &Watcher) -> Result<Oid> {
        let command = self.workspace.policy.require_test()?;
        (watcher.say)(&msg!("Testing {name}."));
        let slots = Slots::open_masking(&self.workspace, self.forge.secret())?;
        let logs = |prefix: &str| Logs { prefix: prefix.to_owned(), stop: watcher.stop };
        let test_base = || {
            let logs = logs("logs/release/base-");
            BaseTest::new(&self.workspace, &slots, base, &logs)
                .run(command)
                .map(|tested| tested.red)
        };
        let red_base = |account: &str| {
            anyhow!(msg!("the base is red as it stands, so nothing was released:\n{account}"))
        };
        if tree == self.repo().tree_of(base)? {
            return test_base()?.map_or(Ok(tree), |red| Err(red_base(&red.account)));
        }
        let tried = slots.with(Purpose::Gate, base, |slot| {
            Ok(match test_change(slot, &logs("logs/release/"), command, tree, base)? {
                Ok(passed) => Ok(passed),
                Err(run) => Err(slot.account_of(&run)?),
            })
        })?;
        let account = match tried {
            Ok(passed) => return Ok(passed),
            Err(account) => account,
        };
        (watcher.say)(&msg!("It fails, so the base is tested without the new version."));
        match test_base()? {
            None => {
                bail!(msg!(
                    "the project fails with its new version, so nothing was released:\n{account}"
                ))
            }
            Some(_) => Err(red_base(&account)),
        }
    }
}

/// Runs `setup`, the pre-commit hook and the tests on the release's tree.
fn test_change(
    slot: &mut Slot,
    logs: &Logs,
    command: &str,
    tree: Oid,
    base: &Oid,
) -> Result<Tried> {
    if let Some(failed) = slot.set_up_on((&tree, base), logs, "setup.log")? {
        return Ok(Err(failed));
    }
    let tree = match run_hook(slot, logs, tree, base)? {
        Ok(rewritten) => rewritten,
        failed => return Ok(failed),
    };
    let run = slot.shell(command, logs, "test.log")?;
    Ok(if run.passed() { Ok(tree) } else { Err(run) })
}

/// The tree that passed, or the run that did not.
type Tried = Result<Oid, CommandRun>;

/// Returns the tree that the pre-commit hook lets through. A formatter fails once when it rewrites.
fn run_hook(slot: &mut Slot, logs: &Logs, tree: Oid, base: &Oid) -> Result<Tried> {
    let Some(run) = slot.run_hook(logs, "hook.log")? else { return Ok(Ok(tree)) };
    let rewritten = slot.snapshot(base, NewFiles::Staged)?.tree;
    slot.check_out(&rewritten, base)?;
    let again = !run.passed() && rewritten != tree;
    let last = if again { slot.run_hook(logs, "hook-again.log")? } else { Some(run) };
    Ok(last.filter(|run| !run.passed()).map_or(Ok(rewritten), Err))
}
