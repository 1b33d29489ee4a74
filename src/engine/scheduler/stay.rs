//! What a run with `--stay` does while no card can move.
//!
//! A look costs three `stat` calls and one query, so the run is as good as asleep.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Scheduler, pick, session};
use crate::backlog;
use crate::lang::msg;
use crate::ledger::event::Awaited;
use crate::ledger::{About, Tally};
use crate::workspace::Workspace;

/// How long it sleeps between looks.
const NAP: Duration = Duration::from_millis(250);

/// A card that waits for CI or a limit is tried again after the first of these, and then ever more
/// rarely, up to the second.
const RETRIES: (Duration, Duration) = (Duration::from_mins(1), Duration::from_hours(1));

/// Why a staying run should look at its cards again.
#[derive(Clone, Copy, PartialEq)]
enum Change {
    Backlog,
    /// The owner has committed, staged, stashed or switched.
    Checkout,
    /// Enough time has passed for what cannot be watched.
    Time,
}

/// Changes whenever a file does. `None` stands for a file that cannot be seen.
type Stamp = Option<(u64, u64, i64, i64)>;

pub(super) struct Watch<'a> {
    workspace: &'a Workspace,
    backlog: Stamp,
    checkout: [Stamp; 2],
    retried: Instant,
    patience: Duration,
    /// How many cycles the run had started when it last came to rest.
    cycles: Option<u32>,
}

impl<'a> Watch<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        let (backlog, checkout) = (stamp_backlog(workspace), stamp_checkout(workspace));
        Self {
            workspace,
            backlog,
            checkout,
            retried: Instant::now(),
            patience: RETRIES.0,
            cycles: None,
        }
    }

    /// Returns whether the run has started a cycle since it last came to rest.
    fn rest(&mut self, cycles: u32) -> bool {
        // What has happened to the checkout so far may be the run's own doing.
        self.checkout = stamp_checkout(self.workspace);
        let has_worked = self.cycles.replace(cycles) != Some(cycles);
        if has_worked {
            (self.retried, self.patience) = (Instant::now(), RETRIES.0);
        }
        has_worked
    }

    fn look(&mut self) -> Option<Change> {
        let backlog = stamp_backlog(self.workspace);
        if std::mem::replace(&mut self.backlog, backlog) != backlog {
            return Some(Change::Backlog);
        }
        if stamp_checkout(self.workspace) != self.checkout {
            return Some(Change::Checkout);
        }
        if self.retried.elapsed() < self.patience {
            return None;
        }
        (self.retried, self.patience) = (Instant::now(), (self.patience * 2).min(RETRIES.1));
        Some(Change::Time)
    }
}

impl Scheduler<'_> {
    /// Sleeps until a card may be able to move. Returns false when the run is over instead.
    pub(super) fn rest(&mut self, watch: &mut Watch) -> Result<bool> {
        let runtime = self.runtime;
        runtime.live.publish()?;
        // The day's budget comes back with time, and the run's own does not.
        let is_spent = runtime.options.budget_usd.is_some()
            && self.engine.agents.why_budget_is_spent()?.is_some();
        if is_spent || self.is_over() {
            return Ok(false);
        }
        session::test_cold_if_due(self.engine, self.summary)?;
        if watch.rest(self.cycles) {
            runtime.note(About::Loop, "staying for answers, approvals and new cards")?;
        }
        while !self.take_news()? {
            if let Some(change) = watch.look() {
                self.take_up_again(change)?;
                break;
            }
            std::thread::sleep(NAP);
            if self.is_over() {
                return Ok(false);
            }
        }
        (self.summary.cut_short, self.summary.has_fault) = (None, false);
        Ok(true)
    }

    fn is_over(&mut self) -> bool {
        let stopped = self.runtime.stop.is_raised().then(|| msg!("it was stopped"));
        let limit = pick::find_limit(&self.runtime.options, self.cycles, self.clock.elapsed());
        let Some(reason) = stopped.or(limit) else { return false };
        self.summary.cut_short = Some(reason);
        true
    }

    /// Lets the run take again the cards that `change` may have freed.
    fn take_up_again(&mut self, change: Change) -> Result<()> {
        let (runtime, forge) = (self.runtime, &self.engine.base.forge);
        if change == Change::Time {
            runtime.or_note(About::Loop, "fetch the base", forge.fetch_base().map(drop))?;
        }
        let tallies = runtime.ledger.tallies()?;
        self.memory.set_down.retain(|card| {
            let may_move = match tallies.get(card).and_then(Tally::open_cycle).map(|it| it.awaits) {
                None => change != Change::Checkout,
                Some(Some(Awaited::Checkout)) => true,
                Some(Some(Awaited::Forge | Awaited::Limit | Awaited::Loop) | None) => {
                    change == Change::Time
                }
                Some(Some(Awaited::Approval | Awaited::Answer | Awaited::Host)) => false,
            };
            !may_move || self.cancelled.contains(card)
        });
        Ok(())
    }
}

fn stamp_backlog(workspace: &Workspace) -> Stamp {
    stamp(&workspace.root().join(backlog::FILE))
}

fn stamp_checkout(workspace: &Workspace) -> [Stamp; 2] {
    ["index", "HEAD"].map(|name| stamp(&workspace.repo.git_dir().join(name)))
}

fn stamp(path: &Path) -> Stamp {
    let file = path.metadata().ok()?;
    Some((file.ino(), file.size(), file.mtime(), file.mtime_nsec()))
}
