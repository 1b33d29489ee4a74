//! The sample project that `roll demo` delivers.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry};

use crate::backlog::{self, Backlog};
use crate::error::refuse;
use crate::git::Repo;
use crate::process::Confinement;
use crate::workspace::Workspace;
use crate::{files, templates};

/// The project's own identity, so that the demo needs no git settings and signs nothing.
const GIT_SETTINGS: [(&str, &str); 6] = [
    ("user.name", "Roll demo"),
    ("user.email", "demo@localhost"),
    ("commit.gpgsign", "false"),
    ("core.hooksPath", ".git/hooks"),
    ("core.autocrlf", "false"),
    ("core.excludesFile", "/dev/null"),
];

/// Makes the project below `folder`, with Roll's slots beside it so that one folder holds it all.
pub fn create(folder: Option<&Path>) -> Result<Workspace> {
    let folder = match folder {
        None => tempfile::Builder::new().prefix("roll-demo-").tempdir()?.keep(),
        Some(folder)
            if folder.is_file()
                || folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) =>
        {
            return Err(refuse(
                format!("{} is not an empty folder", folder.display()),
                "name a new one, or none",
            ));
        }
        Some(folder) => std::path::absolute(folder)?,
    };
    let root = folder.join("tally");
    let sample = templates::builtin_folder("demo").context("the demo is not in this build")?;
    unpack(sample, sample.path(), &root)?;
    let mut policy = std::fs::read_to_string(root.join(crate::config::policy::FILE))?;
    if Confinement::available().is_none() {
        policy += "sandbox: {mode: off}\n";
        files::replace(&root.join(crate::config::policy::FILE), policy.as_bytes())?;
    }
    Repo::create(&root, "main", &GIT_SETTINGS, "Start a till that adds up baskets")?;
    Workspace::open(&root, folder.join("roll-home"))
}

/// Hidden files are stored with `dot-` for their dot, so that they do not act on Roll's own tree.
fn unpack(folder: &Dir, top: &Path, root: &Path) -> Result<()> {
    folder.entries().iter().try_for_each(|entry| match entry {
        DirEntry::Dir(folder) => unpack(folder, top, root),
        DirEntry::File(file) => {
            let path = file.path().strip_prefix(top)?.to_string_lossy().replace("dot-", ".");
            files::replace(&root.join(&path), file.contents())?;
            if file.contents().starts_with(b"#!") {
                std::fs::set_permissions(root.join(path), Permissions::from_mode(0o755))?;
            }
            Ok(())
        }
    })
}

pub fn list_pages(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let mut pages = Vec::new();
    for row in Backlog::load(workspace.root())?.rows() {
        let folder = backlog::card_folder(
            workspace.root(),
            &backlog::load_brief(workspace.root(), row)?.epic,
            &row.id,
        );
        pages.extend(
            Some(folder.join(format!("latest/{}-review.html", row.id)))
                .filter(|page| page.exists()),
        );
    }
    Ok(pages)
}
