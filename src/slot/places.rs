//! Where a project's own folders are, and where the paths in its policy lead.

use std::path::{Path, PathBuf};

use crate::workspace::Workspace;

pub(super) fn folder_of(workspace: &Workspace) -> PathBuf {
    resolve(&workspace.home).join("projects").join(workspace.slug())
}

/// The part of that folder which no child may read.
pub fn private_dir(workspace: &Workspace) -> PathBuf {
    folder_of(workspace).join("private")
}

/// A loop of links leads nowhere, so it stands for itself.
pub(super) fn resolve(path: &Path) -> PathBuf {
    crate::files::resolve(path).unwrap_or_else(|| path.to_owned())
}

/// Where a path in the policy leads.
pub(super) fn place_of(workspace: &Workspace, written: &Path) -> PathBuf {
    resolve(&match (written.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(owners_home)) => owners_home.join(rest),
        _ => workspace.root().join(written),
    })
}
