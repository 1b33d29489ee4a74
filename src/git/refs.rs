//! Reads and moves refs.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::objects::{from_library, to_library};
use super::{Repo, Succeed, packed};
use crate::files;
use crate::ids::Oid;
use crate::lang::msg;

impl Repo {
    /// What the ref with this full name points at.
    pub fn find_ref(&self, name: &str) -> Result<Option<Oid>> {
        let known = self.fast(|repo| match repo.refname_to_id(name) {
            Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
            found => from_library(found?).map(Some),
        });
        known.map_or_else(|| self.rev_parse(name), Ok)
    }

    /// The commit that a revision names, as a person would type it.
    pub fn find_commit(&self, revision: &str) -> Result<Option<Oid>> {
        self.rev_parse(&format!("{revision}^{{commit}}"))
    }

    pub(super) fn rev_parse(&self, revision: &str) -> Result<Option<Oid>> {
        let git =
            self.git().args(["rev-parse", "--quiet", "--verify", "--end-of-options", revision]);
        let answer = git.output()?;
        match answer.status {
            Some(0) => Ok(Some(answer.text().parse()?)),
            Some(1) => Ok(None),
            _ => bail!(msg!("git cannot read {revision}: {}", answer.stderr)),
        }
    }

    /// The full name that a symbolic ref such as `HEAD` stands for.
    pub fn find_symbolic(&self, name: &str) -> Result<Option<String>> {
        let known = self.fast(|repo| match repo.find_reference(name) {
            Err(error) if error.code() == git2::ErrorCode::NotFound => Ok(None),
            found => {
                Ok(found?.symbolic_target_bytes().map(|to| String::from_utf8_lossy(to).into()))
            }
        });
        if let Some(known) = known {
            return Ok(known);
        }
        let answer = self.git().args(["symbolic-ref", "--quiet", name]).output()?;
        Ok(answer.succeeded().then(|| answer.text()))
    }

    /// The refs below `prefix`, which ends in a slash, by their full names.
    pub fn list_refs(&self, prefix: &str) -> Result<Vec<(String, Oid)>> {
        if let Some(known) = self.fast(|_| list_ref_files(&self.common, prefix)) {
            return Ok(known);
        }
        let list = self.git().args(["for-each-ref", "--format=%(objectname) %(refname)", prefix]);
        let list = list.succeed()?.text();
        let rows = list.lines().filter_map(|line| line.split_once(' '));
        rows.map(|(oid, name)| Ok((name.to_owned(), oid.parse()?))).collect()
    }

    pub fn set_ref(&self, name: &str, to: &Oid) -> Result<()> {
        let _effect = crate::crash::around("a ref update");
        if self
            .fast(|repo| Ok(repo.reference(name, to_library(to)?, true, "roll").map(drop)?))
            .is_none()
        {
            self.git().args(["update-ref", "-m", "roll", name, to.as_str()]).succeed()?;
        }
        Ok(())
    }

    /// Moves a ref only if it is still at `from`. Returns whether it did.
    pub(super) fn move_ref(&self, name: &str, from: &Oid, to: &Oid) -> Result<bool> {
        let update =
            self.git().args(["update-ref", "-m", "roll", name, to.as_str(), from.as_str()]);
        match update.succeed() {
            Ok(_) => Ok(true),
            Err(_) if self.find_ref(name)?.as_ref() != Some(from) => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub fn delete_ref(&self, name: &str) -> Result<()> {
        if self.find_ref(name)?.is_none() {
            return Ok(());
        }
        let _effect = crate::crash::around("a ref update");
        let _turn = self.take_turn()?;
        // For a packed ref libgit2 would lock `packed-refs`, and a kill would leave that lock in
        // the owner's way. The binary finishes even when Roll is killed.
        let delete = |repo: &git2::Repository| {
            let is_loose = packed::list(&self.common, name)?.iter().all(|(it, _)| it != name);
            if is_loose {
                repo.find_reference(name)?.delete()?;
            }
            Ok(is_loose)
        };
        if self.fast(delete) == Some(true) {
            return Ok(());
        }
        self.git().args(["update-ref", "-d", name]).succeed().map(drop)
    }

    /// Removes the lock files that a killed loop left on Roll's own refs. The caller holds the
    /// loop's lock.
    pub fn clear_stale_locks(&self) -> Result<()> {
        fn clear(folder: &Path) -> Result<()> {
            for entry in files::list(folder)? {
                if entry.file_type()?.is_dir() {
                    clear(&entry.path())?;
                } else if entry.path().extension().is_some_and(|extension| extension == "lock") {
                    files::remove(&entry.path())?;
                }
            }
            Ok(())
        }
        let _turn = self.take_turn()?;
        let folders = ["refs/roll", "refs/heads/roll"].map(|folder| self.common.join(folder));
        folders.iter().try_for_each(|folder| clear(folder)).context("cannot clear stale ref locks")
    }
}

/// Reads the files themselves, which is quick however many refs there are elsewhere.
pub(super) fn list_ref_files(common: &Path, prefix: &str) -> Result<Vec<(String, Oid)>> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![prefix.to_owned()]);
    // Loose refs first: one that is being packed is then seen in one place or the other.
    while let Some(folder) = folders.pop() {
        for entry in files::list(&common.join(&folder))? {
            let name = format!("{folder}{}", entry.file_name().to_str().context("not UTF-8")?);
            if entry.file_type()?.is_dir() {
                folders.push(name + "/");
            } else if !name.ends_with(".lock")
                && let Some(target) = files::if_present(fs::read_to_string(entry.path()))?
                && !target.starts_with("ref:")
            {
                found.insert(name, target.trim_end().parse()?);
            }
        }
    }
    for (name, oid) in packed::list(common, prefix)? {
        found.entry(name).or_insert(oid);
    }
    Ok(found.into_iter().collect())
}
