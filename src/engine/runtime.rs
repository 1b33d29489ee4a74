//! What every part of the engine works with: the project, its ledger, its slots and the run's options.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};

use super::live::Live;
use crate::error::describe;
use crate::files;
use crate::forge::Patience;
use crate::lang::{Message, msg};
use crate::ledger::event::Event;
use crate::ledger::{About, Ledger};
use crate::process::Stop;
use crate::role::cast::ReviewMode;
use crate::slot::Slots;
use crate::workspace::Workspace;

/// With less than this free, an agent or a test may fail for want of room.
const LEAST_ROOM: u64 = 4 * files::MIB;

/// What one run is asked to do. None of it carries over to the next.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub max_cycles: Option<u32>,
    pub jobs: Option<u32>,
    /// Only these cards, as the owner typed them. Empty means all.
    pub cards: Vec<String>,
    pub epic: Option<String>,
    /// No cycle or step starts after this long.
    pub duration: Option<Duration>,
    /// Nothing is waited for after this long.
    pub wait: Option<Duration>,
    pub review: ReviewMode,
    pub budget_usd: Option<f64>,
    /// A card that is too big is blocked instead.
    pub no_split: bool,
    /// When no card can move, the run waits for one that can.
    pub stay: bool,
}

pub struct Runtime {
    pub workspace: Arc<Workspace>,
    pub options: Options,
    pub ledger: Ledger,
    pub slots: Slots,
    pub stop: Stop,
    pub(super) live: Live,
    checkout: Mutex<()>,
    started: Timestamp,
}

impl Runtime {
    pub fn new(
        workspace: Arc<Workspace>,
        options: Options,
        ledger: Ledger,
        slots: Slots,
        stop: Stop,
    ) -> Self {
        let (live, started) = (Live::new(&workspace), Timestamp::now());
        Self { workspace, options, ledger, slots, stop, live, checkout: Mutex::default(), started }
    }

    /// For a command that runs no loop and talks to no forge.
    pub fn open(workspace: &Arc<Workspace>, stop: Stop) -> Result<Self> {
        let (ledger, slots) = (workspace.open_ledger()?, Slots::open(workspace)?);
        Ok(Self::new(Arc::clone(workspace), Options::default(), ledger, slots, stop))
    }

    pub(super) fn most_jobs(&self) -> u32 {
        self.options.jobs.unwrap_or(self.workspace.policy.jobs)
    }

    /// Held while Roll changes the owner's checkout, and while it looks for changes there.
    pub(super) fn lock_checkout(&self) -> MutexGuard<'_, ()> {
        self.checkout.lock()
    }

    /// Held from a look at a card's cycles until the start of one, by the loop and by a host.
    pub(super) fn lock_picking(&self) -> Result<File> {
        files::lock(&self.workspace.state_dir().join("pick.lock"))
    }

    /// How long a wait that starts now may last: `limits.wait`, and never past `--wait`.
    pub(super) fn longest_wait(&self) -> Duration {
        let passed = Timestamp::now().duration_since(self.started).unsigned_abs();
        let left = self.options.wait.map_or(Duration::MAX, |wait| wait.saturating_sub(passed));
        left.min(self.workspace.policy.limits.wait)
    }

    pub(super) fn patience<'a>(&self, stop: &'a Stop) -> Patience<'a> {
        Patience { longest: self.longest_wait(), stop }
    }

    /// `text` without the values of secret-looking variables.
    pub(super) fn mask(&self, text: &str) -> String {
        self.slots.secrets().mask(text)
    }

    pub(super) fn mask_message(&self, message: &Message) -> Message {
        message.edit(|text| self.mask(text))
    }

    /// Tells the owner something that stops nothing.
    pub(super) fn note(&self, about: About, text: impl Into<Message>) -> Result<()> {
        let text = self.mask_message(&text.into());
        self.ledger.append(about, Event::Noted { text }).map(drop)
    }

    /// For an effect that nothing depends on: its failure becomes a note.
    pub(super) fn or_note(
        &self,
        about: About,
        what: &'static str,
        result: Result<()>,
    ) -> Result<()> {
        result.or_else(|error| self.note(about, msg!("could not {what}: {}", describe(&error))))
    }

    /// Fails when the disk of the slots or of the repository is as good as full.
    pub(super) fn check_disk(&self) -> Result<()> {
        check_room(self.slots.folder())?;
        check_room(self.workspace.repo.common_dir())
    }
}

/// Fails if the disk that holds `folder` is as good as full.
pub fn check_room(folder: &Path) -> Result<()> {
    // Some network file systems report no size at all.
    let room = files::if_present(fs2::statvfs(folder))?;
    if room.is_some_and(|room| room.total_space() > 0 && room.available_space() < LEAST_ROOM) {
        bail!(msg!("No space left on device: the disk that holds {} is full", folder.display()));
    }
    Ok(())
}
