//! What the policy gives every slot: the folders that it may write, its copied files and the masks.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::reach::{Reach, hook_files};
use super::redirects::Redirects;
use crate::config::policy::Placed;
use crate::error::refuse;
use crate::files::MIB;
use crate::process::{Confinement, Secrets};
use crate::workspace::Workspace;

pub(super) struct Shared {
    pub workspace: Arc<Workspace>,
    /// This project's folder under `$ROLL_HOME`.
    pub folder: PathBuf,
    pub confinement: Option<Confinement>,
    pub reach: Reach,
    pub redirects: Redirects,
    /// The policy's `copy`, without the tracked files in its folders.
    pub copy: Vec<PathBuf>,
    pub secrets: Secrets,
    /// The owner's `core.hooksPath`.
    pub hooks_path: Option<PathBuf>,
}

impl Shared {
    pub fn load(workspace: &Arc<Workspace>, secret: Option<(String, String)>) -> Result<Self> {
        let policy = &workspace.policy;
        let home = resolve(&workspace.home);
        if home.starts_with(workspace.root()) {
            let message = format!("Roll's home, {}, is inside the checkout", home.display());
            return Err(refuse(message, "set ROLL_HOME to a folder outside it"));
        }
        let confinement = Confinement::available().filter(|_| !policy.sandbox.off);
        if confinement.is_none() && !policy.sandbox.off {
            return Err(refuse(
                "this system cannot confine what agents and tests write (Linux needs Landlock, 5.13 or later)",
                "to run without that protection, set `sandbox: {mode: off}` in .roll/policy.yaml",
            ));
        }
        let writable = policy.sandbox.write.iter().map(|folder| check_writable(workspace, folder));
        Ok(Self {
            workspace: Arc::clone(workspace),
            folder: folder_of(workspace),
            confinement,
            reach: Reach::load(workspace, writable.collect::<Result<_>>()?)?,
            redirects: Redirects::find(workspace.root(), policy.test.iter().chain(&policy.setup)),
            secrets: load_secrets(workspace, secret)?,
            copy: list_copies(workspace)?,
            hooks_path: workspace.repo.setting("core.hooksPath", Some("path"))?.map(PathBuf::from),
        })
    }

    /// Where the owner's own hooks are.
    pub fn hooks_folder(&self) -> PathBuf {
        let (root, usual) = (self.workspace.root(), self.workspace.repo.common_dir().join("hooks"));
        self.hooks_path.as_ref().map_or(usual, |folder| root.join(folder))
    }

    pub fn hook_files(&self) -> Vec<PathBuf> {
        hook_files(self.workspace.root(), &self.hooks_folder())
    }
}

pub(super) fn folder_of(workspace: &Workspace) -> PathBuf {
    resolve(&workspace.home).join("projects").join(workspace.slug())
}

/// A loop of links leads nowhere, so it stands for itself.
fn resolve(path: &Path) -> PathBuf {
    crate::files::resolve(path).unwrap_or_else(|| path.to_owned())
}

/// Where a path in the policy leads.
pub(super) fn place_of(workspace: &Workspace, written: &Path) -> PathBuf {
    resolve(&match (written.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(owners_home)) => owners_home.join(rest),
        _ => workspace.root().join(written),
    })
}

/// Refuses a folder of `sandbox.write` that would undo the confinement, and resolves any other.
pub fn check_writable(workspace: &Workspace, folder: &Placed<PathBuf>) -> Result<PathBuf> {
    let path = place_of(workspace, &folder.value);
    let guarded = [
        (workspace.root(), "the checkout"),
        (workspace.repo.common_dir(), "the git directory"),
        (&resolve(&workspace.home), "Roll's slots"),
    ];
    if let Some((_, what)) =
        guarded.iter().find(|(guarded, _)| guarded.starts_with(&path) || path.starts_with(guarded))
    {
        let message = format!(
            "{}: `sandbox.write` holds {}, which would open {what} to agents",
            folder.place,
            path.display()
        );
        return Err(refuse(message, "name a folder that is apart from it"));
    }
    Ok(path)
}

fn list_copies(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for Placed { value: path, .. } in &workspace.policy.copy {
        match workspace.root().join(path).is_dir() {
            true => all.extend(workspace.repo.list_untracked_in(path)?),
            false => all.push(path.clone()),
        }
    }
    Ok(all)
}

fn load_secrets(workspace: &Workspace, more: Option<(String, String)>) -> Result<Secrets> {
    fn gather(path: &Path, found: &mut Vec<(String, String)>) -> std::io::Result<()> {
        let metadata = path.metadata()?;
        if metadata.is_dir() {
            let entries = fs::read_dir(path)?.take(200).collect::<std::io::Result<Vec<_>>>()?;
            let mut entries = entries.iter().map(fs::DirEntry::path).filter(|path| path.is_file());
            entries.try_for_each(|path| gather(&path, found))?;
        } else if metadata.is_file() && metadata.len() < MIB {
            let content = String::from_utf8_lossy(&fs::read(path)?).replace('\u{FEFF}', "");
            found.extend(Secrets::settings_in(&content));
            if content.contains("PRIVATE KEY-----") {
                found.push(("PRIVATE_KEY".to_owned(), content));
            }
        }
        Ok(())
    }
    let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let mut variables: Vec<_> =
        std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect();
    for Placed { value, place } in &workspace.policy.copy {
        gather(&workspace.root().join(value), &mut variables).map_err(|error| {
            refuse(
                format!("{place}: `copy` holds {}, which cannot be read: {error}", value.display()),
                "make that file, or take it off the list",
            )
        })?;
    }
    Secrets::among(variables.into_iter().chain(more))
}
