//! Remembers which agents can work just now, and casts among them.

use std::collections::HashMap;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::agent::Agent;
use crate::config::agents::Roster;
use crate::ids::Role;
use crate::ledger::Ledger;
use crate::ledger::event::{Answer, Event};
use crate::model::Call;
use crate::role::cast::{self, ReviewMode, Skip, Standing, Wanted};

const TICK: SignedDuration = SignedDuration::from_nanos(1);

#[derive(Default)]
pub(super) struct Availability {
    standing: Standing,
    /// When each unavailable agent may be asked again. One that is not here is out for this run.
    resets: HashMap<String, Timestamp>,
}

impl Availability {
    /// For a new run, which tries every agent again: the owner may have logged in or bought credit.
    pub fn load(ledger: &Ledger) -> Result<Self> {
        let mut availability = Self::replay(ledger)?;
        availability.standing.unavailable.clear();
        availability.resets.clear();
        Ok(availability)
    }

    /// Only an agent whose last call met a usage limit is left unavailable.
    fn replay(ledger: &Ledger) -> Result<Self> {
        let mut availability = Self::default();
        for entry in ledger.latest("answered", 100)?.iter().rev() {
            if let Event::Answered { call, answer } = &entry.event {
                availability.resets.remove(&call.agent);
                availability.learn(call, answer);
            }
        }
        let Self { standing, resets } = &mut availability;
        standing.unavailable.retain(|agent, _| resets.contains_key(agent));
        Ok(availability)
    }

    /// Takes note of what a call says about its agent. Calls come in the order of the ledger.
    pub fn learn(&mut self, call: &Call, answer: &Answer) {
        let (standing, agent) = (&mut self.standing, &call.agent);
        // A clock that was set back must not make this call look older than an earlier one.
        let after_the_last = standing.last_used.values().max().map(|last| *last + TICK);
        let used = after_the_last.map_or(call.started, |after| after.max(call.started));
        standing.last_used.insert((call.role, agent.clone()), used);
        if call.role == Role::Execute {
            standing.previous_builder = Some(agent.clone());
        }
        match answer {
            Answer::Unavailable { .. } | Answer::Failed { .. } | Answer::Malformed { .. } => {
                *standing.recent_faults.entry(agent.clone()).or_default() += 1;
            }
            Answer::Built(_) | Answer::Reviewed(_) | Answer::Other { .. } => {
                _ = standing.recent_faults.remove(agent)
            }
            Answer::OverBudget | Answer::Interrupted => {}
        }
        if let Answer::Unavailable { why, until } = answer {
            standing.unavailable.insert(agent.clone(), why.clone());
            self.resets.remove(agent);
            self.resets.extend(until.map(|until| (agent.clone(), until)));
        }
    }

    /// How many of this agent's calls in a row have gone wrong.
    pub fn faults_of(&self, agent: &str) -> u32 {
        self.standing.recent_faults.get(agent).copied().unwrap_or(0)
    }

    /// Makes the agents whose usage limit is over available again.
    fn refresh(&mut self) {
        let now = Timestamp::now();
        for (agent, _) in self.resets.extract_if(|_, until| *until <= now) {
            self.standing.unavailable.remove(&agent);
        }
    }
}

/// What the loop knows of each agent's health, for a command that shows whom it would cast.
pub fn load_standing(ledger: &Ledger) -> Result<Standing> {
    let mut availability = Availability::replay(ledger)?;
    availability.refresh();
    Ok(availability.standing)
}

pub(in crate::engine) enum Cast {
    /// With those that were passed over as unavailable, each with the reason.
    Ready(Box<Agent>, Vec<String>),
    /// Whoever could do it is at a usage limit.
    Limited { why: String, until: Timestamp },
}

impl Availability {
    /// `builder` is the cycle's builder so far, which keeps its card while it can work.
    pub fn cast(
        &mut self,
        roster: &Roster,
        role: Role,
        seed: &str,
        builder: Option<&Agent>,
        review: ReviewMode,
    ) -> Result<Cast> {
        self.refresh();
        let Self { standing, resets } = &*self;
        let reviewed = builder.filter(|_| role == Role::Evaluate);
        let wanted = Wanted { role, seed, builder: reviewed, review, standing };
        let limited = |agent: &String| {
            Some((
                *resets.get(agent)?,
                format!("{agent} is unavailable: {}", standing.unavailable.get(agent)?),
            ))
        };
        let casting = match cast::cast(roster, &wanted) {
            Ok(casting) => casting,
            Err(nobody) => {
                let candidates = cast::candidates(roster, &wanted);
                let soonest = candidates
                    .iter()
                    .filter(|one| one.skipped == Some(Skip::Unavailable))
                    .filter_map(|one| limited(&one.name))
                    .min();
                return soonest.map(|(until, why)| Cast::Limited { why, until }).ok_or(nobody);
            }
        };
        if let Some((until, why)) = limited(&casting.agent.name) {
            return Ok(Cast::Limited { why, until });
        }
        let can_go_on = |agent: &&Agent| {
            role == Role::Execute
                && casting.candidates.iter().any(|one| one.name == agent.name && one.rank.is_some())
        };
        let agent =
            builder.filter(|_| !casting.fixed).filter(can_go_on).cloned().unwrap_or(casting.agent);
        let passed_over =
            casting.candidates.iter().filter(|one| one.skipped == Some(Skip::Unavailable));
        Ok(Cast::Ready(
            Box::new(agent),
            passed_over.map(|one| format!("{} is unavailable ({})", one.name, one.why)).collect(),
        ))
    }
}
