//! What the loop is doing at this moment, for views in any process.
//!
//! It is a file that the loop replaces a few times a second. Nothing is decided from it.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::ids::Role;
use crate::lang::{self, Message};

use crate::workspace::Workspace;

/// The activity of a job whose agent has yet to start.
pub const PREPARING: &str = "preparing the slot";

/// A card or a mission's step in hand.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LiveJob {
    /// The card's ID, or the step's.
    pub card: String,
    pub title: String,
    pub step: Doing,
    pub agent: Option<String>,
    /// When the step began.
    pub since: Timestamp,
    /// What the cycle has cost so far.
    pub cost_usd: Option<f64>,
    /// What the agent is doing, or what is being waited for.
    pub activity: Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Doing {
    Design,
    Build,
    Gate,
    Review,
    /// Waiting for its turn in the merge queue.
    Queued,
    Land,
    Ci,
    Wait,
}

impl LiveJob {
    /// This row, with what its agent is doing and what its call has cost so far.
    pub(super) fn during_call(&self, activity: &str, call_usd: Option<f64>) -> Self {
        let cost_usd = call_usd.map(|usd| usd + self.cost_usd.unwrap_or(0.0)).or(self.cost_usd);
        Self { activity: Message::verbatim(activity), cost_usd, ..self.clone() }
    }
}

impl Doing {
    pub(super) fn of(role: Role) -> Self {
        match role {
            Role::Execute => Self::Build,
            Role::Evaluate => Self::Review,
            Role::Design | Role::Supervise => Self::Design,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Serialize, Deserialize)]
struct Saved {
    jobs: Vec<LiveJob>,
}

/// The cards in hand. There are none when no loop is running.
pub fn load(workspace: &Workspace) -> Result<Vec<LiveJob>> {
    let saved = files::if_present(std::fs::read_to_string(path(workspace)))?;
    match saved {
        Some(saved) if workspace.loop_is_alive()? => Ok(lang::from_stored::<Saved>(&saved)?.jobs),
        _ => Ok(Vec::new()),
    }
}

fn path(workspace: &Workspace) -> PathBuf {
    workspace.state_dir().join("live.json")
}

/// Removes the rows that a killed loop left. The caller holds the loop's lock.
pub(super) fn clear(workspace: &Workspace) -> Result<()> {
    files::remove(&path(workspace))
}

pub(super) struct Live {
    path: PathBuf,
    jobs: Mutex<Vec<LiveJob>>,
    published: Mutex<Vec<LiveJob>>,
}

impl Live {
    pub fn new(workspace: &Workspace) -> Self {
        Self { path: path(workspace), jobs: Mutex::default(), published: Mutex::default() }
    }

    pub fn show(&self, job: LiveJob) {
        let mut jobs = self.jobs.lock();
        match jobs.iter_mut().find(|shown| shown.card == job.card) {
            Some(shown) if shown.step == job.step => *shown = LiveJob { since: shown.since, ..job },
            Some(shown) => *shown = job,
            None => jobs.push(job),
        }
    }

    pub fn hide(&self, card: &str) {
        self.jobs.lock().retain(|job| job.card != card);
    }

    pub fn publish(&self) -> Result<()> {
        let (jobs, mut published) = (self.jobs.lock().clone(), self.published.lock());
        if jobs != *published {
            let saved = lang::to_stored(&Saved { jobs: jobs.clone() })?;
            files::replace_derived(&self.path, saved.to_string().as_bytes())?;
            *published = jobs;
        }
        Ok(())
    }
}
