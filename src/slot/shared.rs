//! What the policy gives every slot: the folders that it may write, its copied files and the masks.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::places::{folder_of, place_of, resolve};
use super::reach::Reach;
use super::redirects::Redirects;
use crate::config::policy::Placed;
use crate::error::refuse;
use crate::files::MIB;
use crate::lang::msg;
use crate::process::{Confinement, Keepers, Secrets};
use crate::workspace::Workspace;

const MOST_COPIES: usize = 2000;
const MOST_COPIED: u64 = 256 * MIB;

pub(super) struct SlotEnvironment {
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
    pub keepers: Keepers,
}

impl SlotEnvironment {
    pub fn load(workspace: &Arc<Workspace>, secret: Option<(String, String)>) -> Result<Self> {
        let policy = &workspace.policy;
        let home = resolve(&workspace.home);
        if home.starts_with(workspace.root()) {
            let message = msg!("Roll's home, {}, is inside the checkout", home.display());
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
        let reach = Reach::load(workspace, writable.collect::<Result<_>>()?)?;
        reach.confine_filters(&workspace.repo, confinement.is_some())?;
        let (copy, copied_files) = list_copies(workspace)?;
        Ok(Self {
            workspace: Arc::clone(workspace),
            folder: folder_of(workspace),
            confinement,
            reach,
            redirects: Redirects::find(workspace.root(), policy.test.iter().chain(&policy.setup)),
            secrets: super::secrets::load(workspace, &copied_files, secret)?,
            copy,
            hooks_path: workspace.repo.setting("core.hooksPath", Some("path"))?.map(PathBuf::from),
            keepers: Keepers::default(),
        })
    }

    /// Where the owner's own hooks are.
    pub fn hooks_folder(&self) -> PathBuf {
        let (root, usual) = (self.workspace.root(), self.workspace.repo.common_dir().join("hooks"));
        self.hooks_path.as_ref().map_or(usual, |folder| root.join(folder))
    }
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
        let message = msg!(
            "{}: `sandbox.write` holds {}, which would open {what} to agents",
            folder.place,
            path.display()
        );
        return Err(refuse(message, "name a folder that is apart from it"));
    }
    Ok(path)
}

/// The policy's `copy`, as paths to copy and as the files in those. It refuses more than can be
/// copied afresh before every run in a slot.
fn list_copies(workspace: &Workspace) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let (mut paths, mut files, mut bytes) = (Vec::new(), Vec::new(), 0);
    for Placed { value: path, place } in &workspace.policy.copy {
        let unreadable = |error: std::io::Error| {
            refuse(
                msg!("{place}: `copy` holds {}, which cannot be read: {error}", path.display()),
                "make that file, or take it off the list",
            )
        };
        let own = match workspace.root().join(path).metadata().map_err(unreadable)?.is_dir() {
            true => workspace.repo.list_untracked_in(path)?,
            false => vec![path.clone()],
        };
        let mut unseen: Vec<_> =
            own.iter().map(|own| resolve(&workspace.root().join(own))).collect();
        paths.extend(own);
        while let Some(next) = unseen.pop() {
            // A link in a folder is copied as a link.
            let found = next.symlink_metadata().map_err(unreadable)?;
            if found.is_dir() {
                for entry in std::fs::read_dir(next).map_err(unreadable)? {
                    unseen.push(entry.map_err(unreadable)?.path());
                }
            } else {
                bytes += found.len();
                files.push(next);
            }
            if files.len() > MOST_COPIES || bytes > MOST_COPIED {
                return Err(refuse(
                    msg!(
                        "{place}: with {}, `copy` holds more than {MOST_COPIES} files or {} MiB",
                        path.display(),
                        MOST_COPIED / MIB
                    ),
                    "let `setup` make it or link to it, with its path in `sandbox.read`",
                ));
            }
        }
    }
    Ok((paths, files))
}
