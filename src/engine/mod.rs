//! The loop: it picks cards, and takes each through its cycle to a merge or an honest reason.
//!
//! What a cycle does next is a pure function of its events (`cycle`). A `driver` has that step
//! performed by the part that owns it (`agents`, `gate` or `landing`), with an event before each
//! outside effect and one after. The `scheduler` decides which cards get a driver. There is no
//! separate way to shut down: a kill is just an early stop.

pub mod agents;
mod base_branch;
pub mod base_test;
mod breaker;
mod briefing;
pub mod control;
pub mod cycle;
pub mod cycles;
mod driver;
mod epic_review;
mod garbage;
mod gate;
pub mod hosted;
mod landing;
pub mod live;
mod notify;
mod open_cycle;
mod permits;
mod preflight;
mod recovery;
mod red_run;
mod remarks;
mod runtime;
mod scheduler;
pub mod step_call;
pub mod talk;
mod undo;
mod work_refs;

pub use agents::load_standing;
pub use garbage::collect_garbage;
pub use preflight::{check_casting, check_filters};
pub use recovery::recover_cycle;
pub use red_run::RedRun;
pub use runtime::{Options, Runtime, check_room};
pub use scheduler::{StepKey, Steps, run, run_steps};

use std::sync::Arc;

use anyhow::Result;

use self::agents::{Agents, Budget};
use self::base_branch::BaseBranch;
use self::cycle::Rules;
use self::gate::Gates;
use self::landing::MergeQueue;
use self::permits::Permits;
use crate::config::agents::Roster;
use crate::config::policy::Profile;
use crate::config::prices::Prices;
use crate::ids::{CardId, Oid};
use crate::lang::{Message, msg};
use crate::ledger::Pause;
use crate::role::cast::ReviewMode;
use crate::workspace::LoopLock;

/// A loop that has passed its preflight and holds the repository's lock.
pub struct Engine {
    runtime: Arc<Runtime>,
    base: Arc<BaseBranch>,
    agents: Agents,
    gates: Gates,
    queue: MergeQueue,
    jobs: Arc<Permits>,
    rules: Rules,
    /// The cards that the run's options name. Empty means all.
    scope: Vec<CardId>,
    /// `None` for an engine that only serves a manual session.
    _lock: Option<LoopLock>,
}

impl Engine {
    /// An engine for every card, without the loop's lock.
    fn assemble(
        runtime: Runtime,
        base: BaseBranch,
        (roster, prices): (Roster, Prices),
        test: &str,
    ) -> Result<Self> {
        let (runtime, base) = (Arc::new(runtime), Arc::new(base));
        let (policy, options) = (&runtime.workspace.policy, &runtime.options);
        let rules = Rules {
            revisions: policy.limits.revisions,
            test: runtime.mask(test),
            require: policy.evidence.require,
            review: options.review != ReviewMode::Off,
            design: policy.profile == Profile::Designed,
        };
        let jobs = runtime.most_jobs();
        let budget = Budget::new(&policy.limits, options.budget_usd, jobs, &runtime.ledger)?;
        // CI has to see the very commit that lands, so no pull request is gated ahead of its turn.
        let window = if base.forge.hosted.is_some() { 1 } else { policy.gates as usize };
        Ok(Self {
            agents: Agents::new(Arc::clone(&runtime), roster, prices, budget)?,
            gates: Gates::new(Arc::clone(&base), policy.gates, rules.test.clone()),
            queue: MergeQueue::new(window),
            jobs: Permits::new(jobs),
            scope: Vec::new(),
            _lock: None,
            rules,
            base,
            runtime,
        })
    }

    /// Fetches the base, reads its new commits and returns its tip.
    pub fn fetch_base(&self) -> Result<Oid> {
        self.base.fetch()
    }

    /// Why no agent may be started now: a stop, a pause or a budget that is spent.
    pub fn why_not_go_on(&self) -> Result<Option<Message>> {
        if self.runtime.stop.is_raised() {
            return Ok(Some(msg!("it was stopped")));
        }
        breaker::check_tampering(&self.runtime)?;
        let paused = self.runtime.ledger.pause()?.map(|Pause { reason, .. }| {
            msg!("the loop is paused, which `roll loop resume` lifts: {reason}")
        });
        Ok(paused.or(self.agents.why_budget_is_spent()?))
    }

    /// `text` without the values of secret-looking variables.
    pub fn mask(&self, text: &str) -> String {
        self.runtime.mask(text)
    }
}
