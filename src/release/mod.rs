//! A release: the next version, its notes, the commit that says so, and its tag.
//!
//! Where a release stands is read from git and the forge each time, so a run that was killed, or
//! that left a pull request waiting, goes on with no second bump, pull request or tag. Only a
//! commit that git shows on the base is tagged.

mod change;
mod gate;
mod land;
mod manifest;
mod notes;
mod plan;
pub mod procedure;
mod series;
mod tag;
mod verify;
mod version;

pub use plan::{Plan, Shipped, Wish};
pub use version::{Bump, Name};

use std::fs::File;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::error::refuse;
use crate::files;
use crate::forge::Forge;
use crate::git::{Repo, names};
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::process::{self, Stop};
use crate::workspace::{Workspace, is_granted};

pub struct Releaser {
    workspace: Arc<Workspace>,
    forge: Forge,
    _lock: Option<File>,
}

/// Hears what a release is doing or waiting for.
pub struct Watcher<'a> {
    pub stop: &'a Stop,
    pub say: &'a dyn Fn(&Message),
}

/// A release that has passed its tests and is not finished.
struct Pending {
    name: Name,
    commit: Oid,
}

impl Releaser {
    /// For planning and verifying, which any number of commands may do at once.
    pub fn open(workspace: Arc<Workspace>) -> Result<Self> {
        Repo::check_version()?;
        if workspace.repo.is_shallow() {
            return Err(refuse(
                "this clone is shallow, so the last release and its cards may be out of sight",
                "run `git fetch --unshallow`",
            ));
        }
        Ok(Self { forge: Forge::connect(&workspace)?, workspace, _lock: None })
    }

    /// For releasing. It first waits for any push that a killed release left under way.
    pub fn open_alone(workspace: Arc<Workspace>) -> Result<Self> {
        files::create_folder(&workspace.state_dir())?;
        let path = workspace.state_dir().join("release.lock");
        let lock = File::create(&path).with_context(|| msg!("cannot lock {}", path.display()))?;
        if !is_granted(fs2::FileExt::try_lock_exclusive(&lock))? {
            return Err(refuse(
                "a release is already running in this repository",
                "wait for it to end",
            ));
        }
        process::end_orphans(&format!("{}-release", workspace.slug()))?;
        let releaser = Self { _lock: Some(lock), ..Self::open(workspace)? };
        // The loop would take a change to the checkout for an agent's.
        if releaser.forge.remote.is_none() && releaser.workspace.loop_is_alive()? {
            return Err(refuse(
                "a loop is running, and it lands cards in this checkout",
                "run `roll loop pause`, and release when the loop has ended",
            ));
        }
        Ok(releaser)
    }

    pub fn warn_of_unpushed(&self) -> Result<Option<Message>> {
        self.forge.warn_of_unpushed()
    }

    fn repo(&self) -> &Repo {
        &self.workspace.repo
    }

    fn load_pending(&self) -> Result<Option<Pending>> {
        let refs = self.repo().list_refs(names::RELEASE)?.into_iter();
        let all = refs.filter_map(|(name, commit)| {
            Some(Pending { name: Name::parse(&name[names::RELEASE.len()..])?, commit })
        });
        Ok(all.max_by(|one, other| one.name.version.cmp(&other.name.version)))
    }

    /// Makes this the one release under way.
    fn set_pending(&self, name: &Name, commit: &Oid) -> Result<()> {
        let kept = format!("{}{name}", names::RELEASE);
        self.repo().set_ref(&kept, commit)?;
        self.clear_pending(Some(&kept))
    }

    fn clear_pending(&self, but: Option<&str>) -> Result<()> {
        let refs = self.repo().list_refs(names::RELEASE)?;
        let mut others = refs.iter().filter(|(name, _)| Some(name.as_str()) != but);
        others.try_for_each(|(name, _)| self.repo().delete_ref(name))
    }
}

/// The last line of a release commit's message. The tree tells Roll's commit from an amended one.
fn trailer(name: &Name, tree: &Oid) -> String {
    format!("{}: {name} {tree}\n", names::RELEASE_TRAILER)
}

fn read_trailer(message: &str) -> Option<(Name, Oid)> {
    message.lines().rev().find_map(|line| {
        let value = line.strip_prefix(names::RELEASE_TRAILER)?.strip_prefix(':')?;
        let (name, tree) = value.trim().split_once(' ')?;
        Name::parse(name).zip(tree.parse().ok())
    })
}
