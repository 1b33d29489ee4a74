//! Keeps a snapshot to exactly what the child changed, where git by itself would take more or less.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Succeed, Worktree, fields, path_from};
use crate::files;
use crate::ids::Oid;

impl Worktree {
    /// Those of the `modified` files that are still as they were checked out. Git lists one that
    /// was committed before a rule for its line endings, since adding it again would apply the rule.
    pub(super) fn list_untouched(&self, modified: &BTreeSet<PathBuf>) -> Result<BTreeSet<PathBuf>> {
        let (mut untouched, tree) = (BTreeSet::new(), self.held_tree()?);
        for path in modified {
            let (Some(name), Ok(found)) = (path.to_str(), self.dir.join(path).symlink_metadata())
            else {
                continue;
            };
            let Some(stored) = found.is_file().then(|| self.repo.load_file(&tree, name)) else {
                continue;
            };
            let (stored, held) = (stored?.unwrap_or_default(), fs::read(self.dir.join(path))?);
            let is_kept = |byte: &&u8| **byte != b'\r';
            if !stored.iter().filter(is_kept).eq(held.iter().filter(is_kept)) {
                continue;
            }
            let row = self.git().args(["--literal-pathspecs", "ls-files", "--stage", "--", name]);
            let mode = if is_executable(&found) { "100755" } else { "100644" };
            let written = self.git().args(["cat-file", "--filters", &format!(":0:{name}")]);
            if (!self.has_modes || row.succeed()?.text().starts_with(mode))
                && written.succeed()?.stdout == held
            {
                untouched.insert(path.clone());
            }
        }
        Ok(untouched)
    }

    /// Where the owner's git ignores modes, a script is made executable in the index alone. This
    /// does the same to each file that the child marked so.
    pub(super) fn apply_staged_modes(&self) -> Result<()> {
        if !self.has_modes || self.repo.trusts_modes()? {
            return Ok(());
        }
        let git = self.git().env("GIT_INDEX_FILE", self.scratch.join("index"));
        let staged =
            git.args(["diff-index", "--cached", "-z", self.held_tree()?.as_str()]).output()?;
        // A child may have ruined its index, which only loses these marks.
        for [row, name] in fields(&staged.stdout).collect::<Vec<_>>().as_chunks::<2>().0 {
            let path = self.dir.join(path_from(name));
            let is_marked = !row.starts_with(b":100755") && row.get(8..14) == Some(&b"100755"[..]);
            let is_inside = files::resolve(&path).is_some_and(|real| real == path);
            if let Some(found) =
                path.metadata().ok().filter(|it| is_marked && is_inside && it.is_file())
            {
                fs::set_permissions(
                    path,
                    fs::Permissions::from_mode(found.permissions().mode() | 0o111),
                )?;
            }
        }
        Ok(())
    }

    /// Those of the `new` files that are links which stand in for a folder of this machine's, as
    /// one to the owner's `node_modules` does. To git, the rule `node_modules/` is not about a link.
    pub(super) fn list_stand_ins(
        &self,
        base: &Oid,
        new: &BTreeSet<PathBuf>,
    ) -> Result<BTreeSet<PathBuf>> {
        let links = new.iter().filter(|path| self.dir.join(path).is_symlink());
        let links: BTreeSet<PathBuf> = links.cloned().collect();
        if links.is_empty() {
            return Ok(links);
        }
        let rules = self.write_ignore_rules(base)?;
        links.iter().try_for_each(|link| files::create_folder(&rules.path().join(link)))?;
        let ignored = self.list_ignored_in(rules.path(), &links)?;
        let leads_out = |link: &Path| {
            let target = files::resolve(&self.dir.join(link));
            target.is_some_and(|target| target.is_dir() && !target.starts_with(&self.dir))
        };
        Ok(links.into_iter().filter(|link| ignored.contains(link) || leads_out(link)).collect())
    }
}

/// Whether the disk that holds `file` keeps the executable bit, as git tells when it makes a
/// repository. The owner's answer is about another disk, or is only a habit.
pub(super) fn keeps_modes(file: &Path) -> bool {
    [0o755, 0o644].into_iter().all(|mode| {
        let found = fs::set_permissions(file, fs::Permissions::from_mode(mode));
        found.and_then(|()| file.metadata()).is_ok_and(|it| is_executable(&it) == (mode == 0o755))
    })
}

fn is_executable(file: &fs::Metadata) -> bool {
    file.permissions().mode() & 0o100 != 0
}
