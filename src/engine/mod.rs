//! The loop: it picks cards, and takes each through its cycle to a merge or an honest reason.
//!
//! What a cycle does next is a pure function of its events (`cycle`). A `driver` performs that
//! step, with an event before each outside effect and one after, and the `scheduler` decides which
//! cards get a driver. There is no separate way to shut down: a kill is just an early stop.

mod base_test;
mod briefing;
mod budget;
mod casting;
pub mod cycle;
mod driver;
mod garbage;
mod hearing;
pub mod hosted;
mod lease;
pub mod live;
mod notify;
mod permits;
mod preflight;
mod protection;
mod pull;
mod scheduler;
pub mod step_call;
mod trouble;
pub mod upkeep;
mod watchdog;

pub use budget::Budget;
pub use casting::load_standing;
pub use garbage::collect_garbage;
pub use preflight::{check_casting, check_filters};
pub use scheduler::run;
pub use trouble::check_room;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;

use self::casting::Availability;
use self::cycle::Rules;
use self::live::Live;
use self::permits::Permits;
use crate::config::agents::Roster;
use crate::config::prices::Prices;
use crate::forge::Forge;
use crate::git::history::History;
use crate::ids::{CardId, Oid};
use crate::ledger::event::Event;
use crate::ledger::{About, Ledger, Pause, Seq};
use crate::process::Stop;
use crate::role::Caller;
use crate::role::cast::ReviewMode;
use crate::slot::Slots;
use crate::workspace::{LoopLock, Workspace};

/// What one run is asked to do. None of it carries over to the next.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub max_cycles: Option<u32>,
    pub jobs: Option<u32>,
    /// Only these cards, as the owner typed them. Empty means all.
    pub cards: Vec<String>,
    pub epic: Option<String>,
    /// No cycle starts after this long.
    pub duration: Option<Duration>,
    /// Nothing is waited for after this long.
    pub wait: Option<Duration>,
    pub review: ReviewMode,
    pub budget_usd: Option<f64>,
    /// A card that is too big is blocked instead.
    pub no_split: bool,
}

/// A loop that has passed its preflight and holds the repository's lock.
pub struct Engine {
    workspace: Arc<Workspace>,
    options: Options,
    /// `options.cards`, checked.
    scope: Vec<CardId>,
    started: Timestamp,
    rules: Rules,
    ledger: Ledger,
    forge: Forge,
    slots: Slots,
    roster: Roster,
    prices: Prices,
    budget: Budget,
    /// Whether the owner signs commits.
    sign: bool,
    history: Mutex<History>,
    availability: Mutex<Availability>,
    jobs: Arc<Permits>,
    gates: Arc<Permits>,
    /// The merge queue: its holder is the next card to land.
    queue: Arc<Permits>,
    /// Held while Roll changes the owner's checkout, and while it looks for changes there.
    checkout: Mutex<()>,
    live: Live,
    /// The last request from another command that has been acted on.
    seen: Mutex<Seq>,
    stop: Stop,
    /// `None` for one that only attends a host.
    _lock: Option<LoopLock>,
}

impl Engine {
    /// Fetches the base, reads its new commits and returns its tip.
    pub fn fetch_base(&self) -> Result<Oid> {
        self.forge.fetch_base()?;
        self.read_base()
    }

    /// The same without the network.
    fn read_base(&self) -> Result<Oid> {
        let mut history = self.history.lock();
        let tip = self.forge.base.tip(&self.workspace.repo)?;
        history.update(&self.workspace.repo, &tip)?;
        Ok(tip)
    }

    fn caller(&self) -> Caller<'_> {
        Caller {
            workspace: &self.workspace,
            roster: &self.roster,
            prices: &self.prices,
            secrets: self.slots.secrets(),
        }
    }

    /// Why no agent may be started now: a stop, a pause or a budget that is spent.
    pub fn why_not_go_on(&self) -> Result<Option<String>> {
        if self.stop.is_raised() {
            return Ok(Some("it was stopped".to_owned()));
        }
        self.check_tampering()?;
        let paused = self.ledger.pause()?.map(|Pause { reason, .. }| {
            format!("the loop is paused, which `roll loop resume` lifts: {reason}")
        });
        Ok(paused.or(self.budget.why_spent(&self.ledger)?))
    }

    /// `text` without the values of secret-looking variables.
    pub fn mask(&self, text: &str) -> String {
        self.slots.secrets().mask(text)
    }

    /// Tells the owner something that stops nothing.
    pub fn note(&self, about: About, text: impl AsRef<str>) -> Result<()> {
        let text = self.mask(text.as_ref());
        self.ledger.append(about, Event::Noted { text }).map(drop)
    }

    /// For an effect that nothing depends on: its failure becomes a note.
    fn or_note(&self, about: About, what: &str, result: Result<()>) -> Result<()> {
        result.or_else(|error| {
            self.note(about, format!("could not {what}: {}", crate::error::describe(&error)))
        })
    }
}
