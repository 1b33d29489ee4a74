//! Gives a worktree its submodules, and keeps what a child did inside them.
//!
//! A change inside a submodule never lands: the commit would point at history that exists only on
//! this machine. It is moved aside instead.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::objects::from_library;
use super::{Repo, Succeed, Worktree, fields, git_in};
use crate::files;
use crate::ids::Oid;
use crate::lang::{Message, msg};

struct Submodule {
    name: String,
    path: PathBuf,
    commit: Oid,
}

impl Worktree {
    pub(super) fn fill_submodules(&self, revision: &Oid) -> Result<()> {
        fill(&self.repo, revision, &self.dir, &self.repo.common)
    }

    pub(super) fn set_changed_submodules_aside(&self, aside: &Path) -> Result<Vec<Message>> {
        let revision = self.held_tree()?;
        let mut notes = Vec::new();
        for submodule in list(&self.repo, &revision)? {
            let folder = self.dir.join(&submodule.path);
            if folder.join(".git").exists() && !is_untouched(&folder, &submodule.commit) {
                let kept = self.move_aside(&submodule.path, aside)?;
                files::create_folder(&folder)?;
                notes.push(msg!(
                    "the changes inside the submodule {} cannot land, and are kept in {}",
                    submodule.path.display(),
                    kept.display()
                ));
            }
        }
        Ok(notes)
    }
}

/// Clones each submodule of `revision` below `dir`, from the copy that the owner has in `store`.
fn fill(repo: &Repo, revision: &Oid, dir: &Path, store: &Path) -> Result<()> {
    for Submodule { name, path, commit } in list(repo, revision)? {
        let folder = dir.join(&path);
        if is_untouched(&folder, &commit) {
            continue;
        }
        let sources = [store.join("modules").join(&name), repo.root.join(&path).join(".git")];
        let source = match sources.into_iter().find(|source| source.is_dir()) {
            Some(source) => source.into_os_string(),
            None => match find_url(repo, revision, &name)? {
                Some(url) => url.into(),
                None => continue,
            },
        };
        let clone = || -> Result<()> {
            files::remove(&folder)?;
            let git = git_in(dir).args(["clone", "--quiet", "--no-checkout", "--shared", "--"]);
            git.arg(&source).arg(&folder).succeed()?;
            let check_out = || {
                git_in(&folder).args(["checkout", "--quiet", "--detach", commit.as_str()]).succeed()
            };
            if check_out().is_err() {
                let url = find_url(repo, revision, &name)?.context("its commit is not here")?;
                git_in(&folder)
                    .args(["fetch", "--quiet", "--", &url, commit.as_str()])
                    .succeed()?;
                check_out()?;
            }
            fill(&Repo::discover(&folder)?, &commit, &folder, Path::new(&source))
        };
        clone().with_context(|| {
            msg!(
                "cannot fill the submodule {} (try `git submodule update --init --recursive`)",
                path.display()
            )
        })?;
    }
    Ok(())
}

fn list(repo: &Repo, revision: &Oid) -> Result<Vec<Submodule>> {
    if repo.load_file(revision, ".gitmodules")?.is_none() {
        return Ok(Vec::new());
    }
    let settings = load_settings(repo, revision)?;
    let links = repo.list_files(revision)?.into_iter().filter(|(_, entry)| entry.is_submodule());
    let named = links.filter_map(|(path, entry)| {
        let (key, _) = settings
            .iter()
            .find(|(key, value)| key.ends_with(".path") && Path::new(value) == path)?;
        let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?.to_owned();
        (!name.contains("..")).then_some(Submodule { name, path, commit: entry.oid })
    });
    Ok(named.collect())
}

fn load_settings(repo: &Repo, revision: &Oid) -> Result<Vec<(String, String)>> {
    let git =
        repo.git().args(["config", "-z", "--list", "--blob", &format!("{revision}:.gitmodules")]);
    let answer = git.output()?;
    if !answer.succeeded() {
        bail!(msg!("cannot read .gitmodules: {}", answer.stderr));
    }
    let pair = |row| {
        String::from_utf8_lossy(row).split_once('\n').map(|(key, value)| (key.into(), value.into()))
    };
    Ok(fields(&answer.stdout).filter_map(pair).collect())
}

/// The URL that the owner's settings give, or else the one in the owner's own `.gitmodules`. The
/// card's copy of that file is never a place to clone from.
fn find_url(repo: &Repo, revision: &Oid, name: &str) -> Result<Option<String>> {
    let key = format!("submodule.{name}.url");
    if let Some(url) = repo.setting(&key, None)? {
        return Ok(Some(url));
    }
    let owners = files::if_present(fs::read(repo.root.join(".gitmodules")))?;
    if owners != repo.load_file(revision, ".gitmodules")? {
        return Ok(None);
    }
    let url = load_settings(repo, revision)?
        .into_iter()
        .find(|(found, _)| *found == key)
        .map(|(_, url)| url);
    Ok(match (url, repo.origin_url()?) {
        (Some(url), origin) if url.starts_with("../") || url.starts_with("./") => {
            let mut base = origin.unwrap_or_else(|| repo.root.display().to_string());
            let mut rest = url.trim_start_matches("./");
            while let Some(shorter) = rest.strip_prefix("../") {
                base.truncate(base.trim_end_matches('/').rfind(['/', ':']).map_or(0, |at| at + 1));
                rest = shorter;
            }
            Some(format!("{base}{}{rest}", if base.ends_with(['/', ':']) { "" } else { "/" }))
        }
        (url, _) => url,
    })
}

/// Asks libgit2, which runs nothing from the settings that a child may have left in there. When it
/// cannot tell, the answer is no.
fn is_untouched(folder: &Path, commit: &Oid) -> bool {
    let look = || -> Result<bool> {
        let repo = git2::Repository::open(folder)?;
        let mut options = git2::StatusOptions::new();
        // Only Roll's own clone and checkout are in the log of a copy that nobody has used.
        Ok(from_library(repo.refname_to_id("HEAD")?)? == *commit
            && repo.reflog("HEAD")?.len() <= 2
            && repo.statuses(Some(options.include_untracked(true)))?.is_empty())
    };
    look().unwrap_or(false)
}
