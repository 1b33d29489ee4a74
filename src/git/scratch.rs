//! The git directory that a child sees: a copy of the index and the refs, with the owner's objects
//! as alternates. The child can stage, stash and commit, and none of it reaches the owner.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};

use super::Worktree;
use crate::files;
use crate::ids::Oid;

impl Worktree {
    /// Runs `child` while the worktree's `.git` leads to a fresh scratch directory whose `HEAD`
    /// is `head`. Whatever differs from `head` shows as staged.
    pub fn lend<T>(
        &mut self,
        head: &Oid,
        with_hooks: bool,
        child: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let made = self.make_scratch(head, with_hooks);
        made.with_context(|| format!("cannot prepare {}", self.scratch.display()))?;
        self.point_at(&self.scratch)?;
        self.known.lent = true;
        let result = child();
        self.point_at(&self.git_dir)?;
        result
    }

    fn make_scratch(&self, head: &Oid, with_hooks: bool) -> Result<()> {
        let (scratch, common) = (&self.scratch, &self.repo.common);
        files::remove(scratch)?;
        for folder in ["", "objects", "objects/info", "refs", "info"] {
            fs::create_dir(scratch.join(folder))?;
        }
        fs::write(scratch.join("HEAD"), format!("{head}\n"))?;
        fs::write(
            scratch.join("objects/info/alternates"),
            common.join("objects").as_os_str().as_encoded_bytes(),
        )?;
        fs::write(scratch.join("config"), config(common, head))?;
        copy_index(&self.git_dir.join("index"), &scratch.join("index"))?;
        for file in ["shallow", "info/exclude", "info/attributes"] {
            files::if_present(fs::copy(common.join(file), scratch.join(file)))?;
        }
        let mut packed = String::new();
        for prefix in ["refs/heads/", "refs/remotes/", "refs/tags/"] {
            packed.extend(
                self.repo.list_refs(prefix)?.iter().map(|(name, oid)| format!("{oid} {name}\n")),
            );
        }
        fs::write(scratch.join("packed-refs"), packed)?;

        // Only read through these: the owner's hooks, and the keys that its filter needs.
        let linked = [("hooks", with_hooks), ("git-crypt", true)];
        for (name, _) in
            linked.iter().filter(|(name, wanted)| *wanted && common.join(name).exists())
        {
            std::os::unix::fs::symlink(common.join(name), scratch.join(name))?;
        }
        Ok(())
    }
}

fn config(common: &Path, head: &Oid) -> String {
    let owners = common.join("config").to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    let format = if head.as_str().len() == 64 { "sha256" } else { "sha1" };
    // The last section sends every push nowhere: only Roll publishes work.
    format!(
        "[include]\npath = \"{owners}\"\n\
         [core]\nrepositoryFormatVersion = 1\nbare = false\nfsmonitor = false\nsparseCheckout = false\n\
         [extensions]\nobjectFormat = {format}\n\
         [gc]\nauto = 0\n[maintenance]\nauto = false\n\
         [commit]\ngpgSign = false\n\
         [url \"/only-roll-pushes/\"]\npushInsteadOf = \"\"\n"
    )
}

/// Git compares the index's own time with its files' to know which entries it may trust.
pub(super) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    fs::copy(from, to)?;
    Ok(File::options().write(true).open(to)?.set_modified(fs::metadata(from)?.modified()?)?)
}
