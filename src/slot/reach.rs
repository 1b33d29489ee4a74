//! What a child in a slot may read and inherit, beyond what it may write.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::places::{place_of, private_dir};
use crate::config::policy::Placed;
use crate::error::refuse;
use crate::git::Repo;
use crate::lang::msg;
use crate::process::{self, Bounds, CredentialStores, filter};
use crate::workspace::Workspace;
use crate::{files, text};

/// What one child gets besides what every child has.
#[derive(Clone, Debug, Default)]
pub struct Grants {
    pub write: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    /// Whether it inherits secret-looking variables, as agents and `setup` do.
    pub secret_variables: bool,
}

/// What holds for every child of a run.
pub(super) struct Reach {
    pub bounds: Bounds,
    /// The secret-looking variables that `sandbox.env` does not name.
    pub withheld: Vec<String>,
    pub setup: Grants,
}

impl Reach {
    pub fn load(workspace: &Workspace, write: Vec<PathBuf>) -> Result<Self> {
        let (repo, sandbox) = (&workspace.repo, &workspace.policy.sandbox);
        let read = sandbox.read.iter().map(|place| check_readable(workspace, place));
        let mut read = read.collect::<Result<Vec<_>>>()?;
        let CredentialStores { mut closed, for_setup } = CredentialStores::find();
        // A folder that the owner opens is open with the stores in it, but not with the checkout.
        closed.retain(|store| !read.iter().any(|open| store.starts_with(open)));

        let common = repo.common_dir();
        let main_checkout = common.parent().filter(|_| common.ends_with(".git"));
        closed.extend(main_checkout.into_iter().chain([repo.root()]).map(Path::to_owned));
        closed.extend(repo.load_settings()?.has_login.then(|| common.join("config")));
        closed.push(private_dir(workspace));
        read.push(common.to_owned());
        read.extend(embedded_git_dirs(repo.root()));
        // A CLI's hook calls Roll, which may have been built in the checkout.
        read.extend(std::env::current_exe());

        let mut withheld = process::secret_variables();
        withheld.retain(|name| !sandbox.env.contains(name));
        let setup = Grants { read: for_setup, secret_variables: true, ..Grants::default() };
        Ok(Self { bounds: Bounds { write, closed, read }, withheld, setup })
    }

    /// Makes the filters that git runs in a slot children like any other, with nothing to write.
    pub fn confine_filters(&self, repo: &Repo, is_confined: bool) -> Result<()> {
        let commands: Vec<&str> =
            repo.load_settings()?.filters().map(|(_, command)| command).collect();
        if commands.is_empty() {
            return Ok(());
        }
        let words = commands.iter().flat_map(|command| text::command_words(command));
        let words = words.map(|word| which::which(word).unwrap_or_else(|_| word.into()));
        let read = program_files(repo.root(), words.filter(|word| word.is_absolute()));
        let bounds = is_confined.then(|| self.bounds_with(&Grants { read, ..Grants::default() }));
        repo.confine_filters(&filter::FilterConfig { bounds, withheld: self.withheld.clone() })
    }

    pub fn bounds_with(&self, grants: &Grants) -> Bounds {
        let mut bounds = self.bounds.clone();
        bounds.write.extend_from_slice(&grants.write);
        bounds.read.extend_from_slice(&grants.read);
        bounds
    }
}

/// The git directories of submodules that are inside the checkout, where a slot's copies keep
/// their objects.
fn embedded_git_dirs(root: &Path) -> Vec<PathBuf> {
    let modules = fs::read_to_string(root.join(".gitmodules")).unwrap_or_default();
    let settings = modules.lines().filter_map(|line| line.split_once('='));
    let paths = settings.filter(|(key, _)| key.trim() == "path").map(|(_, path)| path.trim());
    paths.map(|path| root.join(path).join(".git/objects")).collect()
}

/// What the owner's hooks in `folder` need of the checkout: themselves, the scripts that they link
/// to, and the installed tools that they name, as `pre-commit` names its Python.
pub(super) fn hook_files(root: &Path, folder: &Path) -> Vec<PathBuf> {
    let hooks = files::list_readable(folder).map(|entry| entry.path());
    let hooks: Vec<PathBuf> =
        hooks.filter(|hook| hook.extension() != Some("sample".as_ref())).collect();
    let mut found = program_files(root, &hooks);
    for script in hooks.iter().flat_map(fs::read_to_string) {
        let named = text::command_words(&script).map(Path::new).filter(|it| it.starts_with(root));
        found.extend(named.filter_map(installation_of));
    }
    found
}

/// Refuses an entry of `sandbox.read` that is not there or is the checkout, and resolves any other.
pub fn check_readable(workspace: &Workspace, entry: &Placed<PathBuf>) -> Result<PathBuf> {
    let (path, place) = (place_of(workspace, &entry.value), &entry.place);
    if let Err(error) = path.metadata() {
        return Err(refuse(
            msg!("{place}: `sandbox.read` holds {}, which cannot be read: {error}", path.display()),
            "correct the path, or take it off the list",
        ));
    }
    if path == workspace.root() {
        return Err(refuse(
            msg!(
                "{place}: `sandbox.read` holds the whole checkout, so a test could pass on your files instead of the card's"
            ),
            "name the file or the folder in it that is needed",
        ));
    }
    Ok(path)
}

/// What must be readable to start the program that these words name: each file among them, with
/// the packages or the scripts beside it. A relative path leads from `root`.
pub fn program_files(
    root: &Path,
    words: impl IntoIterator<Item = impl Into<OsString>>,
) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for word in words {
        let word = PathBuf::from(word.into());
        let value =
            word.to_str().filter(|word| word.starts_with('-')).and_then(|it| it.split_once('='));
        let file = root.join(value.map_or(word.as_path(), |(_, value)| Path::new(value)));
        let Some(target) = file.canonicalize().ok().filter(|target| target.is_file()) else {
            continue;
        };
        found.extend([&file, &target].into_iter().filter_map(|path| installation_of(path)));
        if target.starts_with(root) {
            found.extend(scripts_beside(&target, root));
        }
        found.push(target);
    }
    found
}

/// The `node_modules` or the virtual environment that holds `file`.
fn installation_of(file: &Path) -> Option<PathBuf> {
    let is_one =
        |folder: &&Path| folder.ends_with("node_modules") || folder.join("pyvenv.cfg").is_file();
    file.ancestors().filter(is_one).last().map(Path::to_owned)
}

/// The files of the same kind in a script's folder, which it may load. The top of the checkout is
/// the project's, and not the script's.
fn scripts_beside(script: &Path, root: &Path) -> Vec<PathBuf> {
    let folder = script.parent().filter(|folder| *folder != root && script.extension().is_some());
    let entries = folder.into_iter().flat_map(files::list_readable);
    let paths = entries.map(|entry| entry.path());
    paths.filter(|path| path.extension() == script.extension()).take(100).collect()
}
