//! Hands slots out, one user at a time, also across processes.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::shared::SlotEnvironment;
use super::{Notes, Slot, foreign};
use crate::error::refuse;
use crate::git::{NewFiles, Worktree, names};
use crate::ids::{CardId, Oid};
use crate::lang::msg;
use crate::process::{Confinement, Port, Secrets};
use crate::workspace::{Workspace, is_granted};
use crate::{files, threads};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    Build,
    Gate,
    /// For reviewers and designers, who may not write it. It has no `copy` files.
    Read,
    /// One card's own, for the owner's agent to work in between two commands. It is not pooled.
    Host,
}

impl Purpose {
    pub const ALL: [Self; 4] = [Self::Build, Self::Gate, Self::Read, Self::Host];

    fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it has to see each tree as a fresh clone would.
    pub(super) fn is_swept(self) -> bool {
        matches!(self, Self::Gate | Self::Read)
    }

    pub(super) fn cache(self) -> &'static str {
        match self {
            Self::Build | Self::Read | Self::Host => "agents",
            Self::Gate => "gates",
        }
    }

    fn of(slot: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|purpose| slot.split('-').next() == Some(purpose.name()))
    }
}

pub struct Slots {
    pub(super) shared: Arc<SlotEnvironment>,
    /// Locked by this process, and not in use.
    idle: Mutex<Vec<Slot>>,
}

impl Slots {
    /// Refuses unless children can run here as the policy says.
    pub fn open(workspace: &Arc<Workspace>) -> Result<Self> {
        Self::open_masking(workspace, None)
    }

    /// As [`Self::open`], with one more named value to keep out of the logs.
    pub fn open_masking(
        workspace: &Arc<Workspace>,
        secret: Option<(String, String)>,
    ) -> Result<Self> {
        let slots = Self::new(SlotEnvironment::load(workspace, secret)?);
        for (path, folder) in
            slots.shared.reach.bounds.write.iter().zip(&workspace.policy.sandbox.write)
        {
            if !path.exists() {
                files::create_folder(path).map_err(|error| {
                    refuse(msg!("{}: {error:#}", folder.place), "name a folder that you may write")
                })?;
            }
        }
        slots.follow_repository()?;
        Ok(slots)
    }

    /// As [`Self::open`], without making the folders of `sandbox.write`.
    pub fn open_to_look(workspace: &Arc<Workspace>) -> Result<Self> {
        SlotEnvironment::load(workspace, None).map(Self::new)
    }

    fn new(shared: SlotEnvironment) -> Self {
        Self { shared: Arc::new(shared), idle: Mutex::default() }
    }

    pub fn confinement(&self) -> Option<Confinement> {
        self.shared.confinement
    }

    /// This project's folder under `$ROLL_HOME`.
    pub fn folder(&self) -> &Path {
        &self.shared.folder
    }

    pub fn secrets(&self) -> &Secrets {
        &self.shared.secrets
    }

    /// The folder that holds the owner's hooks, if it is one that a card could change.
    pub fn hooks_path(&self) -> Option<&Path> {
        self.shared.hooks_path.as_deref().filter(|path| path.is_relative())
    }

    /// Lends a free slot to `work`, making one on `base` if there is none.
    pub fn with<T>(
        &self,
        purpose: Purpose,
        base: &Oid,
        work: impl FnOnce(&mut Slot) -> Result<T>,
    ) -> Result<T> {
        self.with_preferred(None, purpose, base, work)
    }

    /// As [`Self::with`], in the slot called `name` if that one is idle.
    pub fn with_preferred<T>(
        &self,
        name: Option<&str>,
        purpose: Purpose,
        base: &Oid,
        work: impl FnOnce(&mut Slot) -> Result<T>,
    ) -> Result<T> {
        let mut slot = self.take(name, purpose, base)?;
        slot.rescue()?;
        self.lend(slot, work)
    }

    /// Runs `work`, and meanwhile checks `revision` out in a slot that will be needed next.
    pub fn warming<T>(
        &self,
        purpose: Purpose,
        (revision, head): (&Oid, &Oid),
        work: impl FnOnce() -> T,
    ) -> T {
        let warm = || {
            self.lend(self.take(None, purpose, head)?, |slot| match slot.notes.holds_work() {
                true => Ok(()),
                false => slot.check_out(revision, head),
            })
        };
        // The slot's user checks the same files out, and then meets and reports any error.
        threads::both(work, warm).0
    }

    fn take(&self, name: Option<&str>, purpose: Purpose, base: &Oid) -> Result<Slot> {
        let preferred = self.take_idle(|slot| slot.purpose == purpose && Some(&*slot.name) == name);
        let idle = preferred.or_else(|| self.take_idle(|slot| slot.purpose == purpose));
        idle.map_or_else(|| self.open_free(purpose, base), Ok)
    }

    /// Saves the work that no cycle came back for, in every slot that is free. Returns each
    /// work's card, and the ref or the folder where it is now.
    pub fn rescue_all(&self) -> Result<Vec<(CardId, String)>> {
        let mut rescued = Vec::new();
        for name in &self.list_names()? {
            if Purpose::of(name) != Some(Purpose::Host) && self.load_notes(name)?.unsaved.is_some()
            {
                rescued.extend(self.with_named(name, Slot::rescue)?.flatten());
            }
        }
        Ok(rescued)
    }

    /// Each slot's name, with the card whose unsaved work it holds. It takes no lock.
    pub fn list(&self) -> Result<Vec<(String, Option<CardId>)>> {
        let mut slots = Vec::new();
        for name in self.list_names()?.into_iter().filter(|name| self.dir_of(name).exists()) {
            let card = self.load_notes(&name)?.unsaved.map(|(card, _)| card);
            slots.push((name, card));
        }
        Ok(slots)
    }

    /// Every name that has had a lock, in order. Its folder may be gone.
    fn list_names(&self) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::new();
        for entry in files::list(&self.shared.folder.join("slots"))? {
            let file = entry.file_name();
            names.extend(file.to_string_lossy().strip_suffix(".lock").map(str::to_owned));
        }
        Ok(names)
    }

    /// Lends the slot called `name` as it is, or returns `None` if it is gone.
    pub fn with_named<T>(
        &self,
        name: &str,
        work: impl FnOnce(&mut Slot) -> Result<T>,
    ) -> Result<Option<T>> {
        let slot = match self.take_idle(|slot| slot.name == name) {
            Some(slot) => Some(slot),
            None => {
                self.lock(name)?.map(|lock| self.find(name, lock)).transpose()?.and_then(Result::ok)
            }
        };
        slot.map(|slot| self.lend(slot, work)).transpose()
    }

    /// Removes the slots that nobody is using and that hold no unsaved work. With none left, it
    /// removes the caches too. Returns how many it removed, and how many it left.
    pub fn remove_unused(&self, purposes: &[Purpose]) -> Result<(usize, usize)> {
        self.idle.lock().clear();
        let (mut removed, mut in_use, mut locks) = (0, 0, Vec::new());
        for name in &self.list_names()? {
            if !Purpose::of(name).is_some_and(|purpose| purposes.contains(&purpose)) {
                continue;
            }
            let Some(lock) = self.lock(name)? else {
                in_use += 1;
                continue;
            };
            if self.load_notes(name)?.holds_work() && self.dir_of(name).exists() {
                in_use += 1;
                continue;
            }
            removed += usize::from(self.dir_of(name).exists());
            locks.push(lock);
            self.erase(name)?;
        }
        if in_use == 0 {
            for purpose in purposes {
                files::remove(&self.shared.folder.join("caches").join(purpose.cache()))?;
            }
        }
        Ok((removed, in_use))
    }

    fn lend<T>(&self, mut slot: Slot, work: impl FnOnce(&mut Slot) -> Result<T>) -> Result<T> {
        let result = work(&mut slot);
        // A checkout that failed leaves a half-made worktree, which is not worth keeping.
        if result.is_err() && slot.view.is_none() && slot.notes.unsaved.is_none() {
            self.erase(&slot.name)?;
        } else {
            self.idle.lock().push(slot);
        }
        result
    }

    /// The most recently used one, which is the warmest.
    fn take_idle(&self, fits: impl Fn(&Slot) -> bool) -> Option<Slot> {
        let mut idle = self.idle.lock();
        let index = idle.iter().rposition(|slot| fits(slot) && slot.dir().is_dir())?;
        Some(idle.remove(index))
    }

    fn open_free(&self, purpose: Purpose, base: &Oid) -> Result<Slot> {
        let mut number = 0;
        let (name, lock) = loop {
            number += 1;
            let name = format!("{}-{number}", purpose.name());
            if let Some(lock) = self.lock(&name)? {
                break (name, lock);
            }
        };
        self.open_locked(&name, lock, base)
    }

    pub(super) fn open_locked(&self, name: &str, lock: File, base: &Oid) -> Result<Slot> {
        self.find(name, lock)?.or_else(|lock| {
            let dir = self.dir_of(name);
            if self.load_notes(name)?.unsaved.is_some() && dir.exists() {
                keep_whole(&self.shared, &dir)?;
            }
            self.erase(name)?;
            self.assemble(name, Worktree::create(&self.shared.workspace.repo, &dir, base)?, lock)
        })
    }

    /// Gives the lock back when there is no such worktree.
    fn find(&self, name: &str, lock: File) -> Result<Result<Slot, File>> {
        Ok(match Worktree::find(&self.shared.workspace.repo, &self.dir_of(name))? {
            Some(worktree) => Ok(self.assemble(name, worktree, lock)?),
            None => Err(lock),
        })
    }

    fn assemble(&self, name: &str, worktree: Worktree, lock: File) -> Result<Slot> {
        Ok(Slot {
            shared: Arc::clone(&self.shared),
            name: name.to_owned(),
            purpose: Purpose::of(name).with_context(|| msg!("`{name}` is not a slot"))?,
            worktree,
            notes: self.load_notes(name)?,
            port: Port::reserve()?,
            view: None,
            is_warm: false,
            _lock: lock,
        })
    }

    fn load_notes(&self, name: &str) -> Result<Notes> {
        load_notes(&self.dir_of(name))
    }

    pub(super) fn lock(&self, name: &str) -> Result<Option<File>> {
        let path = self.dir_of(name).with_extension("lock");
        files::create_folder(&self.shared.folder.join("slots"))?;
        let file = File::create(&path).with_context(|| msg!("cannot create {}", path.display()))?;
        Ok(is_granted(fs2::FileExt::try_lock_exclusive(&file))?.then_some(file))
    }

    fn erase(&self, name: &str) -> Result<()> {
        self.erase_at(&self.dir_of(name))
    }

    pub(super) fn erase_at(&self, dir: &Path) -> Result<()> {
        files::remove(&dir.with_extension("json"))?;
        let remove = || Worktree::remove(&self.shared.workspace.repo, dir);
        remove().or_else(
            |error| if foreign::evict(dir, self.folder())? { remove() } else { Err(error) },
        )
    }

    pub(super) fn dir_of(&self, name: &str) -> PathBuf {
        self.shared.folder.join("slots").join(name)
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        self.idle.get_mut().iter_mut().for_each(|slot| slot.worktree.stop_watching());
    }
}

impl Slot {
    /// Its name for Docker Compose, which would otherwise take the folder's: every project's
    /// `gate-1` would share containers and volumes.
    pub(super) fn compose_project(&self) -> String {
        format!("roll-{}-{}", self.shared.workspace.slug(), self.name).to_lowercase()
    }

    /// Saves work that no cycle came back for, as when the ledger was lost.
    pub(super) fn rescue(&mut self) -> Result<Option<(CardId, String)>> {
        let Some((card, base)) = self.notes.unsaved.clone() else { return Ok(None) };
        let repo = Arc::clone(&self.shared.workspace.repo);
        let saved = repo.find_ref(&names::work(&card))?.map(|work| repo.tree_of(&work));
        let known = [Some(repo.tree_of(&base)?), saved.transpose()?];
        let place = match self.snapshot(&base, NewFiles::All) {
            Ok(snapshot) if known.iter().flatten().any(|tree| *tree == snapshot.tree) => None,
            Ok(snapshot) => {
                let commit =
                    repo.record(&snapshot.tree, &[&base], &format!("Unfinished work on {card}\n"))?;
                let name = names::rescue(&card, &commit);
                repo.set_ref(&name, &commit)?;
                Some(name)
            }
            Err(error) if crate::error::is_disk_full(&error) => return Err(error),
            // Git cannot take these files, so the folder is kept as it is.
            Err(_) => {
                let folder = keep_whole(&self.shared, self.dir())?;
                self.worktree = Worktree::create(&repo, self.dir(), &base)?;
                self.notes = Notes::default();
                Some(folder.display().to_string())
            }
        };
        self.end_work()?;
        Ok(place.map(|place| (card, place)))
    }
}

pub(super) fn load_notes(slot: &Path) -> Result<Notes> {
    let notes = files::if_present(fs::read(slot.with_extension("json")))?;
    // Without its notes a slot is only colder: `setup` runs again.
    Ok(notes.and_then(|notes| serde_json::from_slice(&notes).ok()).unwrap_or_default())
}

fn keep_whole(shared: &SlotEnvironment, dir: &Path) -> Result<PathBuf> {
    let kept = shared.folder.join("kept");
    files::create_folder(&kept)?;
    let place = tempfile::Builder::new().prefix("slot-").tempdir_in(kept)?.keep();
    fs::rename(dir, &place)
        .with_context(|| msg!("cannot move {} to {}", dir.display(), place.display()))?;
    Ok(place)
}
