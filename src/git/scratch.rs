//! The git directory that a child sees: a copy of the index and the refs, with the owner's objects
//! as alternates. The child can stage, stash and commit, and none of it reaches the owner.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::Worktree;
use crate::files;
use crate::ids::Oid;
use crate::lang::msg;

const FOLDERS: [&str; 5] = ["", "objects", "objects/info", "refs", "info"];

impl Worktree {
    /// Runs `child` while the worktree's `.git` leads to a fresh scratch directory whose `HEAD`
    /// is `head`. Whatever differs from `head` shows as staged.
    pub fn lend<T>(
        &mut self,
        head: &Oid,
        with_hooks: bool,
        child: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let made = self.make_scratch(head, with_hooks).or_else(|_| {
            // A child may have left it in any state.
            files::remove(&self.scratch)?;
            self.make_scratch(head, with_hooks)
        });
        made.with_context(|| msg!("cannot prepare {}", self.scratch.display()))?;
        self.point_at(&self.scratch)?;
        self.known.lent = true;
        let result = child();
        self.point_at(&self.git_dir)?;
        result
    }

    fn make_scratch(&self, head: &Oid, with_hooks: bool) -> Result<()> {
        let (scratch, common) = (&self.scratch, &self.repo.common);
        let mut packed = String::new();
        for prefix in ["refs/heads/", "refs/remotes/", "refs/tags/"] {
            packed.extend(
                self.repo.list_refs(prefix)?.iter().map(|(name, oid)| format!("{oid} {name}\n")),
            );
        }
        let mut contents: Vec<(&str, Vec<u8>)> = vec![
            ("HEAD", format!("{head}\n").into()),
            ("config", config(&self.repo.load_settings()?.for_children, head).into()),
            ("packed-refs", packed.into()),
            (
                "objects/info/alternates",
                common.join("objects").into_os_string().into_encoded_bytes(),
            ),
        ];
        for file in ["shallow", "info/exclude", "info/attributes"] {
            contents.extend(
                files::if_present(fs::read(common.join(file)))?.map(|content| (file, content)),
            );
        }

        // Making and removing files is most of the cost, so the last child's are written over.
        let wanted =
            || FOLDERS.into_iter().chain(contents.iter().map(|(file, _)| *file)).chain(["index"]);
        for folder in FOLDERS {
            let path = if folder.is_empty() { scratch.clone() } else { scratch.join(folder) };
            if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                files::remove(&path)?;
                fs::create_dir(&path)?;
            }
            for entry in fs::read_dir(path)? {
                let name = Path::new(folder).join(entry?.file_name());
                if !wanted().any(|wanted| name == Path::new(wanted)) {
                    files::remove(&scratch.join(name))?;
                }
            }
        }
        for (file, content) in &contents {
            files::overwrite(&scratch.join(file), content)?;
        }
        copy_index(&self.git_dir.join("index"), &scratch.join("index"))?;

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

fn config(owners: &str, head: &Oid) -> String {
    let format = if head.as_str().len() == 64 { "sha256" } else { "sha1" };
    // The last section sends every push nowhere: only Roll publishes work.
    format!(
        "{owners}\
         [core]\nrepositoryFormatVersion = 1\nbare = false\nfsmonitor = false\nsparseCheckout = false\n\
         [extensions]\nobjectFormat = {format}\n\
         [gc]\nauto = 0\n[maintenance]\nauto = false\n\
         [commit]\ngpgSign = false\n\
         [url \"/only-roll-pushes/\"]\npushInsteadOf = \"\"\n"
    )
}

/// Git compares the index's own time with its files' to know which entries it may trust.
pub(super) fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let written = fs::metadata(from)?.modified()?;
    Ok(files::overwrite(to, &fs::read(from)?)?.set_modified(written)?)
}
