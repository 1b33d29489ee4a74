//! The one door to a repository: refs, objects, history, worktrees and remotes.
//!
//! The `git` binary does whatever touches a work tree or the network, so that the owner's filters,
//! identity and signing apply. Objects and refs go through libgit2, which saves a process each
//! time, and through the binary whenever libgit2 cannot do it (reftable, SHA-256, partial clones).
//! No call here runs a hook or a file system monitor, since an agent may have written either.

mod backup;
mod blobs;
mod checkout;
mod diff;
mod exact;
mod filters;
pub mod history;
pub mod message;
pub mod names;
mod objects;
mod packed;
mod refs;
mod remote;
mod reset;
mod scratch;
mod scripts;
mod settings;
mod snapshot;
mod submodules;
mod tags;
mod touched;
mod watch;
mod worktree;

pub use checkout::Advance;
pub use objects::{Change, TreeEntry};
pub use remote::{Declined, Push, Pushed, Remote};
pub use snapshot::{LeftOut, NewFiles, Snapshot};
pub use tags::Tag;
pub use touched::Touched;
pub use worktree::Worktree;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, bail};
use parking_lot::Mutex;

use crate::error::refuse;
use crate::files;
use crate::lang::msg;
use crate::process::{Output, Tool};

/// `git merge-tree --write-tree` came with this version.
const OLDEST_GIT: (u32, u32) = (2, 38);

const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
];

const LOCATION_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

pub struct Repo {
    /// The top of the owner's checkout.
    root: PathBuf,
    /// The git directory of that checkout.
    git_dir: PathBuf,
    /// The git directory that all worktrees share.
    common: PathBuf,
    library: Option<Mutex<git2::Repository>>,
    settings: OnceLock<settings::GitConfig>,
    confined_filters: OnceLock<filters::Confined>,
}

impl Repo {
    /// Opens the repository that holds `folder`.
    pub fn discover(folder: &Path) -> Result<Self> {
        Self::find(folder)?.ok_or_else(|| {
            refuse(
                msg!("{} is not in a git repository", folder.display()),
                "go to your project, or make one here with `git init`",
            )
        })
    }

    /// The same, or `None` when `folder` is in no repository.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        let library = git2::Repository::discover(folder).ok();
        // Where the git directory is kept apart, libgit2 takes the folder above it for the checkout.
        let nearest = folder.ancestors().find(|top| top.join(".git").exists());
        let nearest = nearest.map(Path::canonicalize).transpose()?;
        let guessed = library.as_ref().and_then(|library| library.workdir()?.canonicalize().ok());
        if let Some(root) = guessed.filter(|root| Some(root) == nearest.as_ref())
            && let Some(library) = library
        {
            return Ok(Some(Self {
                root,
                git_dir: library.path().canonicalize()?,
                common: library.commondir().canonicalize()?,
                library: Some(Mutex::new(library)),
                confined_filters: OnceLock::new(),
                settings: OnceLock::new(),
            }));
        }
        let question =
            ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let answer = git_in(folder).arg("rev-parse").args(question).output().map_err(no_git)?;
        let paths: Vec<_> = answer.stdout.split(|&byte| byte == b'\n').map(path_from).collect();
        match paths.as_slice() {
            [root, git_dir, common, ..] if answer.succeeded() => Ok(Some(Self {
                root: root.clone(),
                git_dir: git_dir.clone(),
                common: common.clone(),
                library: git2::Repository::open(git_dir).ok().map(Mutex::new),
                confined_filters: OnceLock::new(),
                settings: OnceLock::new(),
            })),
            _ if answer.stderr.contains("not a git repository") => Ok(None),
            _ => Err(refuse(
                msg!("git finds no checkout at {}: {}", folder.display(), answer.stderr),
                "run Roll where `git status` works",
            )),
        }
    }

    /// Makes a repository in `folder`, with everything there as its first commit.
    pub fn create(
        folder: &Path,
        branch: &str,
        settings: &[(&str, &str)],
        message: &str,
    ) -> Result<Self> {
        git_in(folder).args(["init", "--quiet", "--initial-branch", branch]).succeed()?;
        for (key, value) in settings {
            git_in(folder).args(["config", key, value]).succeed()?;
        }
        git_in(folder).args(["add", "--all"]).succeed()?;
        git_in(folder).args(["commit", "--quiet", "--message", message]).succeed()?;
        Self::discover(folder)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The git directory of the owner's checkout.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn common_dir(&self) -> &Path {
        &self.common
    }

    /// Returns git's version, or refuses one that is too old.
    pub fn check_version() -> Result<String> {
        let answer = Tool::new("git").arg("version").output().map_err(no_git)?.text();
        let version = answer.split_whitespace().nth(2).unwrap_or(&answer);
        let mut numbers = version.split('.').flat_map(str::parse);
        if numbers.next().zip(numbers.next()).is_some_and(|found| found < OLDEST_GIT) {
            let (major, minor) = OLDEST_GIT;
            return Err(refuse(
                msg!("git {version} is too old"),
                msg!("install git {major}.{minor} or later"),
            ));
        }
        Ok(version.to_owned())
    }

    /// A setting's value as git sees it, with `~` expanded when `kind` is `path`.
    pub fn setting(&self, key: &str, kind: Option<&str>) -> Result<Option<String>> {
        // Git saw no such key when Roll started, and libgit2 sees none in the files now.
        let is_unset = |repo: &git2::Repository| {
            let found = repo.config()?.get_entry(key).map(drop);
            Ok(found.is_err_and(|error| error.code() == git2::ErrorCode::NotFound))
        };
        if self.settings.get().is_some_and(|it| !it.has(key)) && self.fast(is_unset) == Some(true) {
            return Ok(None);
        }
        // Not `self.git()`, whose own settings would hide the owner's.
        let git = Tool::new("git").dir(&self.root).without_env(&LOCATION_VARIABLES).arg("config");
        let answer =
            git.args(kind.map(|kind| format!("--type={kind}"))).args(["--get", key]).output()?;
        match answer.status {
            Some(0) => Ok(Some(answer.text())),
            Some(1) => Ok(None),
            _ => bail!(msg!("git cannot read {key}: {}", answer.stderr)),
        }
    }

    /// The owner's `core.fileMode`.
    fn trusts_modes(&self) -> Result<bool> {
        let known = self.fast(|repo| Ok(repo.config()?.get_bool("core.fileMode")?));
        known.map_or_else(
            || Ok(self.setting("core.fileMode", Some("bool"))?.is_none_or(|it| it == "true")),
            Ok,
        )
    }

    fn git(&self) -> Tool {
        git_in(&self.root)
    }

    /// Tries libgit2. On any failure the caller asks the binary, whose answer or error stands.
    fn fast<T>(&self, read: impl FnOnce(&git2::Repository) -> Result<T>) -> Option<T> {
        read(&self.library.as_ref()?.lock()).ok()
    }

    /// Git's own locks fail instead of waiting, so fetches, pushes, deletions of refs and changes
    /// to the list of worktrees take turns, across processes too.
    fn take_turn(&self) -> Result<File> {
        files::create_folder(&self.common.join("roll"))?;
        files::lock(&self.common.join("roll/git.lock"))
    }
}

fn git_in(folder: &Path) -> Tool {
    let git = Tool::new("git").dir(folder).without_env(&LOCATION_VARIABLES);
    git.env("LC_ALL", "C")
        .env("GIT_TERMINAL_PROMPT", "0")
        .env("GIT_OPTIONAL_LOCKS", "0")
        .args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]))
}

fn no_git(error: anyhow::Error) -> anyhow::Error {
    refuse(crate::error::with_causes(&error), "install git and put it on PATH")
}

trait Succeed {
    /// Runs git, and turns a failure into an error with git's own words.
    fn succeed(self) -> Result<Output>;
}

impl Succeed for Tool {
    fn succeed(self) -> Result<Output> {
        let output = self.output()?;
        if !output.succeeded() {
            bail!(msg!("git failed: {}", output.stderr));
        }
        Ok(output)
    }
}

fn path_from(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// The fields of `-z` output.
fn fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

/// Input for `-z --stdin`.
fn nul_separated<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<u8> {
    paths.into_iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"].concat()).collect()
}

/// The option that makes git pass over exactly this path.
fn exclusion(path: &Path) -> OsString {
    let mut option = String::from("--exclude=/");
    for c in path.to_string_lossy().chars() {
        option.extend(r"\*?[ ".contains(c).then_some('\\').into_iter().chain([c]));
    }
    option.into()
}
