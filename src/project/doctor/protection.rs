//! Undoes the write protection that a killed cycle of the TypeScript Roll left on a checkout.
//!
//! That tool noted each file's mode, took write permission away, and put files of its own where
//! git's locks go. The note is only a file in the project, so it is trusted for little: write
//! permission alone comes back, only inside the repository, and never through a link. A lock goes
//! only if it holds that tool's words, since an empty one may be a running git's.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::error::refuse;
use crate::files::{self, MIB};
use crate::git::Repo;
use crate::lang::msg;

const NOTE: &str = ".roll/loop/main-checkout-protection.json";
const SENTINELS: [&str; 2] =
    ["roll main-checkout git lock sentinel\n", "roll main-checkout config lock sentinel\n"];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Note {
    /// Where the checkout was then.
    repo_cwd: PathBuf,
    entries: Vec<Noted>,
    #[serde(default)]
    lock_paths: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct Noted {
    path: PathBuf,
    mode: u32,
}

#[derive(Default)]
pub struct Residue {
    /// Each with the mode that it gets.
    pub modes: Vec<(PathBuf, u32)>,
    pub locks: Vec<PathBuf>,
    pub note: Option<PathBuf>,
    /// What the note names outside the repository, or behind a link.
    pub skipped: Vec<PathBuf>,
}

impl Residue {
    pub fn find(repo: &Repo) -> Result<Self> {
        let path = repo.root().join(NOTE);
        let parse = |file: files::Text| {
            serde_json::from_str::<Note>(&file.text).map_err(|error| {
                let message = msg!("{}:{}: {error}", path.display(), error.line());
                refuse(
                    message,
                    "give write permission back with `chmod -R u+w .`, and remove that file",
                )
            })
        };
        let note = files::load_text(&path, 256 * MIB)?.map(parse).transpose()?;
        let mut residue = Self { note: note.is_some().then_some(path), ..Self::default() };
        let Note { repo_cwd, entries, lock_paths } = note.unwrap_or_default();
        let here = |path: &Path| match path.strip_prefix(&repo_cwd) {
            Ok(below) => repo.root().join(below),
            Err(_) => path.to_owned(),
        };
        for Noted { path, mode } in entries {
            let path = here(&path);
            let Some(found) = files::if_present(path.symlink_metadata())? else { continue };
            let now = found.permissions().mode() & 0o7777;
            if !is_inside(repo, &path)? {
                residue.skipped.push(path);
            } else if now & 0o222 == 0 && mode & 0o222 != 0 {
                residue.modes.push((path, now | mode & 0o222));
            }
        }

        let branch = repo.find_symbolic("HEAD")?.map(|name| format!("{name}.lock"));
        let shared = branch
            .into_iter()
            .chain(["config.lock".to_owned()])
            .map(|name| repo.common_dir().join(name));
        let own = ["index.lock", "HEAD.lock"].map(|name| repo.git_dir().join(name));
        for lock in shared.chain(own).chain(lock_paths.iter().map(|path| here(path))) {
            let is_small =
                files::if_present(lock.metadata())?.is_some_and(|it| it.is_file() && it.len() < 64);
            if is_small && !residue.locks.contains(&lock) && is_inside(repo, &lock)? {
                let content =
                    fs::read(&lock).with_context(|| msg!("cannot read {}", lock.display()))?;
                residue.locks.extend(
                    SENTINELS.iter().any(|words| words.as_bytes() == content).then_some(lock),
                );
            }
        }
        Ok(residue)
    }

    pub fn is_empty(&self) -> bool {
        self.note.is_none() && self.locks.is_empty()
    }

    /// The note goes last, so that a repair that is cut short can be run again.
    pub fn repair(&self) -> Result<()> {
        for (path, mode) in &self.modes {
            fs::set_permissions(path, Permissions::from_mode(*mode))
                .with_context(|| msg!("cannot make {} writable", path.display()))?;
        }
        self.locks.iter().chain(&self.note).try_for_each(|path| files::remove(path))
    }
}

fn is_inside(repo: &Repo, path: &Path) -> Result<bool> {
    let is_direct = files::if_present(path.canonicalize())?.is_some_and(|real| real == path);
    Ok(is_direct && (path.starts_with(repo.root()) || path.starts_with(repo.common_dir())))
}
