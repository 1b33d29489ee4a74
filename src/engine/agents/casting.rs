//! Remembers which agents can work just now, and casts among them.

use std::collections::HashMap;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::reserve::Reserve;
use crate::agent::Agent;
use crate::config::agents::Roster;
use crate::config::policy::Limits;
use crate::error::refuse;
use crate::ids::Role;
use crate::lang::{Message, msg};
use crate::ledger::Ledger;
use crate::ledger::event::{Answer, Event};
use crate::model::Call;
use crate::role::cast::{self, CastRequest, Placement, ReviewMode, Skip, Standing};

const TICK: SignedDuration = SignedDuration::from_nanos(1);

#[derive(Default)]
pub(super) struct Availability {
    standing: Standing,
    /// When each unavailable agent may be asked again. One that is not here is out for this run.
    resets: HashMap<String, Timestamp>,
    reserve: Reserve,
}

impl Availability {
    /// For a new run, which tries every agent again: the owner may have logged in or bought credit.
    pub fn load(ledger: &Ledger, limits: &Limits) -> Result<Self> {
        let mut availability = Self::replay(ledger, limits)?;
        availability.standing.unavailable.clear();
        availability.resets.clear();
        Ok(availability)
    }

    /// Only an agent whose last call met a usage limit is left unavailable.
    fn replay(ledger: &Ledger, limits: &Limits) -> Result<Self> {
        let mut availability = Self { reserve: Reserve::new(limits.reserve), ..Self::default() };
        for entry in ledger.latest("answered", 100)?.iter().rev() {
            if let Event::Answered { call, answer } = &entry.event {
                availability.resets.remove(&call.agent);
                availability.learn(call, answer);
            }
        }
        let Self { standing, resets, reserve } = &mut availability;
        reserve.forget_endless();
        standing.unavailable.retain(|agent, _| resets.contains_key(agent));
        Ok(availability)
    }

    /// Takes note of what a call says about its agent. Calls come in the order of the ledger.
    pub fn learn(&mut self, call: &Call, answer: &Answer) {
        self.reserve.learn(call);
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
            Answer::NotResumed { .. } | Answer::OverBudget | Answer::Interrupted => {}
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

    /// Makes the agents whose usage limit or window is over available again.
    fn refresh(&mut self, roster: &Roster) {
        let now = Timestamp::now();
        self.standing.reserved = self.reserve.list(roster, now);
        for (agent, _) in self.resets.extract_if(|_, until| *until <= now) {
            self.standing.unavailable.remove(&agent);
        }
    }
}

/// What the loop knows of each agent's health, for a command that shows whom it would cast.
pub fn load_standing(ledger: &Ledger, roster: &Roster, limits: &Limits) -> Result<Standing> {
    let mut availability = Availability::replay(ledger, limits)?;
    availability.refresh(roster);
    Ok(availability.standing)
}

/// A role to fill.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Vacancy<'a> {
    pub role: Role,
    /// For `seeded-random`.
    pub seed: &'a str,
    /// The cycle's builder so far, which keeps its card while it can work, except on a ladder.
    pub builder: Option<&'a Agent>,
    pub placement: &'a Placement,
}

pub(in crate::engine) enum Cast {
    /// With those that were passed over, each with the reason.
    Ready(Box<Agent>, Vec<Message>),
    /// Whoever could do it is at a usage limit.
    Limited { why: Message, until: Timestamp },
}

impl Availability {
    pub fn cast(&mut self, roster: &Roster, part: Vacancy, review: ReviewMode) -> Result<Cast> {
        self.refresh(roster);
        let Vacancy { role, seed, builder, placement } = part;
        let standing = &self.standing;
        let reviewed = builder.filter(|_| role == Role::Evaluate);
        let wanted = CastRequest { role, seed, builder: reviewed, review, standing };
        let casting = match cast::cast_for(roster, &wanted, placement) {
            Ok(casting) => casting,
            Err(nobody) => {
                let candidates = cast::candidates_for(roster, &wanted, placement);
                let soonest = candidates
                    .iter()
                    .filter(|one| one.skipped == Some(Skip::Unavailable))
                    .filter_map(|one| self.find_limit(&one.name))
                    .min();
                return soonest.map(|(until, why)| Cast::Limited { why, until }).ok_or(nobody);
            }
        };
        if let Some((until, why)) = self.find_limit(&casting.agent.name) {
            return Ok(Cast::Limited { why, until });
        }
        let builds = role == Role::Execute;
        if builds && placement.is_named() {
            self.check_logged_in(&casting.agent)?;
        }

        let climbs = builds && placement.climbs(roster);
        let can_go_on = |agent: &&Agent| {
            casting.candidates.iter().any(|one| one.name == agent.name && one.rank.is_some())
        };
        let kept = builder.filter(|_| builds && !casting.fixed && !climbs).filter(can_go_on);
        let agent = kept.unwrap_or(&casting.agent).clone();

        let mut passed_over = Vec::new();
        if let Some(failed) = placement.failed_builder().filter(|it| climbs && *it != agent.name) {
            passed_over.push(msg!("the work of {failed} came back"));
        }
        for other in casting.candidates.iter().filter(|one| one.name != agent.name) {
            if other.skipped == Some(Skip::Unavailable) {
                passed_over.push(msg!("{} is unavailable ({})", other.name, other.why));
            } else if other.rank.is_some() && kept.is_none() {
                passed_over.extend(standing.reserved.get(&other.name).cloned());
            }
        }
        Ok(Cast::Ready(Box::new(agent), passed_over))
    }

    /// Refuses a card whose tag names a builder that cannot work, or that nobody may review.
    pub fn check_named(&self, roster: &Roster, name: &str, review: ReviewMode) -> Result<()> {
        let standing = &Standing::default();
        let wanted = CastRequest { role: Role::Execute, seed: "", builder: None, review, standing };
        let builder = cast::cast_for(roster, &wanted, &Placement::new(Some(name)))?.agent;
        self.check_logged_in(&builder)?;
        if review == ReviewMode::Hetero {
            cast::cast(
                roster,
                &CastRequest { role: Role::Evaluate, builder: Some(&builder), ..wanted },
            )?;
        }
        Ok(())
    }

    /// Why a new card would eat into the reserve, through its builder or its reviewer. An agent in
    /// the reserve is cast last, so this means that no other could take its place.
    pub fn why_reserved(
        &mut self,
        roster: &Roster,
        placement: &Placement,
        review: ReviewMode,
    ) -> Option<Message> {
        self.refresh(roster);
        let standing = &self.standing;
        if standing.reserved.is_empty() {
            return None;
        }
        // A role that nobody can hold is reported when it is cast.
        let wanted = CastRequest { role: Role::Execute, seed: "", builder: None, review, standing };
        let builder = cast::cast_for(roster, &wanted, placement).ok()?.agent;
        let mut why = standing.reserved.get(&builder.name);
        if why.is_none() && review != ReviewMode::Off {
            let wanted = CastRequest { role: Role::Evaluate, builder: Some(&builder), ..wanted };
            why = standing.reserved.get(&cast::cast(roster, &wanted).ok()?.agent.name);
        }
        why.cloned()
    }

    /// When an agent's usage limit ends, and what to say of it.
    fn find_limit(&self, agent: &str) -> Option<(Timestamp, Message)> {
        let (until, why) = self.resets.get(agent).zip(self.standing.unavailable.get(agent))?;
        Some((*until, msg!("{agent} is unavailable: {why}")))
    }

    /// Nobody stands in for the builder that a card names, and waiting would not log it in.
    fn check_logged_in(&self, builder: &Agent) -> Result<()> {
        let agent = &builder.name;
        match self.standing.unavailable.get(agent) {
            Some(why) if !self.resets.contains_key(agent) => {
                Err(refuse(msg!("{agent} is unavailable: {why}"), builder.login_hint()))
            }
            _ => Ok(()),
        }
    }
}
