//! Chooses the agent for a role, and says of every candidate why it was ranked or skipped.
//!
//! A fixed binding is never replaced. The same roster, standing and seed give the same choice.

mod placement;
mod rank;
#[cfg(test)]
mod tests;
pub mod tune;

use std::collections::HashMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::placement::Placement;
use crate::agent::{Agent, Machine};
use crate::config::agents::{AgentChoice, Binding, CastingRule, Roster};
use crate::error::refuse;
use crate::ids::Role;
use crate::lang::{Message, msg};
use crate::model::Independence;
use crate::text;

/// Who reviews a card.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReviewMode {
    /// Another vendor's agent where there is one, else another agent, else the builder's
    #[default]
    Auto,
    /// Only another vendor's agent. With none, the run does not start
    Hetero,
    /// The builder's agent, in a fresh context
    #[serde(rename = "self")]
    SelfReview,
    /// No review
    Off,
}

/// What the ledger knows of the agents, by name.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    pub last_used: HashMap<(Role, String), Timestamp>,
    pub recent_faults: HashMap<String, u32>,
    /// Why an agent cannot work now, as in "logged out".
    pub unavailable: HashMap<String, Message>,
    /// Why an agent should take no new card: what is left of its plan is the owner's.
    pub reserved: HashMap<String, Message>,
    pub previous_builder: Option<String>,
}

#[derive(Clone, Copy)]
pub struct CastRequest<'a> {
    pub role: Role,
    /// The card's ID, for `seeded-random`.
    pub seed: &'a str,
    /// Who built the card, when a reviewer is wanted.
    pub builder: Option<&'a Agent>,
    /// `Off` casts as `Auto` does: it is the caller who skips the review.
    pub review: ReviewMode,
    pub standing: &'a Standing,
}

#[derive(Clone, Debug)]
pub struct Casting {
    pub agent: Agent,
    pub fixed: bool,
    /// The ranked ones from the best down, then the skipped ones.
    pub candidates: Vec<RankedAgent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankedAgent {
    pub name: String,
    pub model: Option<String>,
    pub vendor: Option<String>,
    /// 1 for the one that is cast. `None` for one that is skipped.
    pub rank: Option<usize>,
    pub skipped: Option<Skip>,
    pub why: Message,
}

/// The kind of reason for which a candidate cannot hold the role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Unknown,
    Disabled,
    NotInstalled,
    Incapable,
    Avoided,
    NotIndependent,
    /// Fit in every other way, so that waiting or logging in would mend it.
    Unavailable,
}

/// Why a candidate is out, and what would bring it in.
struct Skipped {
    kind: Skip,
    why: Message,
    hint: Message,
}

impl Skipped {
    fn new(kind: Skip, why: impl Into<Message>, hint: impl Into<Message>) -> Self {
        Self { kind, why: why.into(), hint: hint.into() }
    }
}

/// Everyone whom a binding offers for a role.
struct Field {
    fixed: bool,
    place: Option<String>,
    ranked: Vec<(Agent, Message)>,
    skipped: Vec<(AgentChoice, Skipped)>,
}

pub fn cast(roster: &Roster, wanted: &CastRequest) -> Result<Casting> {
    cast_for(roster, wanted, &Placement::default())
}

/// The list that [`cast`] chooses from, also when it holds nobody usable.
pub fn candidates(roster: &Roster, wanted: &CastRequest) -> Vec<RankedAgent> {
    candidates_for(roster, wanted, &Placement::default())
}

/// As [`cast`], for one card.
pub fn cast_for(roster: &Roster, wanted: &CastRequest, card: &Placement) -> Result<Casting> {
    let binding = card.binding(roster, wanted.role);
    Field::survey(roster, binding, wanted, &Machine::current()).cast(wanted.role)
}

/// As [`candidates`], for one card.
pub fn candidates_for(roster: &Roster, wanted: &CastRequest, card: &Placement) -> Vec<RankedAgent> {
    let binding = card.binding(roster, wanted.role);
    Field::survey(roster, binding, wanted, &Machine::current()).candidates()
}

/// The agent of that name, whatever the bindings say. `model` overrides its own.
pub fn cast_named(roster: &Roster, name: &str, model: Option<&str>) -> Result<Agent> {
    let choice = AgentChoice { agent: name.to_owned(), model: model.map(str::to_owned) };
    find(roster, &choice, &Machine::current()).map_err(|skipped| {
        refuse(msg!("cannot use `{}`: {}", text::one_line(name), skipped.why), skipped.hint)
    })
}

pub fn independence(builder: &Agent, reviewer: &Agent) -> Independence {
    match (builder.vendor(), reviewer.vendor()) {
        (Some(one), Some(other)) if one != other => Independence::OtherVendor,
        _ if builder.name == reviewer.name => Independence::SameAgent,
        _ => Independence::OtherAgent,
    }
}

fn find(roster: &Roster, choice: &AgentChoice, host: &Machine) -> Result<Agent, Skipped> {
    let Some(declared) = roster.agent(&choice.agent) else {
        let nearest = text::nearest(&choice.agent, roster.names()).unwrap_or_default();
        let hint = msg!("the nearest is `{nearest}`; declare any other in .roll/agents.yaml");
        return Err(Skipped::new(Skip::Unknown, "there is no such agent", hint));
    };
    if declared.disabled {
        let hint = msg!("remove `disabled` from `agents.{}` in agents.yaml", declared.name);
        return Err(Skipped::new(Skip::Disabled, "it is disabled", hint));
    }
    Agent::find(roster, &declared, choice.model.as_deref(), host)
        .map_err(|missing| Skipped::new(Skip::NotInstalled, missing.why, missing.hint))
}

impl Field {
    fn survey(roster: &Roster, binding: Binding, wanted: &CastRequest, host: &Machine) -> Self {
        let mut field = Self { fixed: true, place: None, ranked: Vec::new(), skipped: Vec::new() };
        if let Some(builder) = wanted.reviewed().filter(|_| wanted.review == ReviewMode::SelfReview)
        {
            field.ranked.push((builder.clone(), msg!("`--review self` asks for the builder")));
            return field;
        }
        field.place = binding.place;
        match binding.rule {
            CastingRule::Fixed(choice) => {
                match find(roster, &choice, host).and_then(|agent| rank::independent(agent, wanted))
                {
                    Ok(agent) => field.ranked.push((agent, msg!("the binding is fixed"))),
                    Err(skipped) => field.skipped.push((choice, skipped)),
                }
            }
            CastingRule::Select(select) => {
                field.fixed = false;
                let mut fit: Vec<Agent> = Vec::new();
                for choice in &select.from {
                    let found = find(roster, choice, host);
                    match found.and_then(|agent| rank::admit(agent, roster, &select, wanted)) {
                        Ok(agent) if fit.iter().any(|other| other.name == agent.name) => {}
                        Ok(agent) => fit.push(agent),
                        Err(skipped) => field.skipped.push((choice.clone(), skipped)),
                    }
                }
                field.ranked = rank::order(fit, select.strategy, wanted);
            }
        }
        field
    }

    fn candidates(&self) -> Vec<RankedAgent> {
        let ranked = self.ranked.iter().zip(1..).map(|((agent, why), rank)| RankedAgent {
            name: agent.name.clone(),
            model: agent.model.clone(),
            vendor: agent.vendor().map(str::to_owned),
            rank: Some(rank),
            skipped: None,
            why: why.clone(),
        });
        let skipped = self.skipped.iter().map(|(choice, skipped)| RankedAgent {
            name: choice.agent.clone(),
            model: choice.model.clone(),
            vendor: None,
            rank: None,
            skipped: Some(skipped.kind),
            why: skipped.why.clone(),
        });
        ranked.chain(skipped).collect()
    }

    fn cast(self, role: Role) -> Result<Casting> {
        match self.ranked.first() {
            Some((agent, _)) => Ok(Casting {
                agent: agent.clone(),
                fixed: self.fixed,
                candidates: self.candidates(),
            }),
            None => Err(self.refusal(role.holder())),
        }
    }

    fn refusal(&self, holder: &str) -> anyhow::Error {
        let place = self.place.as_ref().map_or(String::new(), |place| format!("{place}: "));
        if let (true, [(choice, skipped)]) = (self.fixed, &self.skipped[..]) {
            let (name, why) = (&choice.agent, &skipped.why);
            return refuse(msg!("{place}the {holder} is `{name}`, but {why}"), &skipped.hint);
        }
        let (absent, present): (Vec<_>, Vec<_>) =
            self.skipped.iter().partition(|(_, skipped)| skipped.kind == Skip::NotInstalled);
        let mut reasons: Vec<Message> = (present.iter())
            .map(|(choice, skipped)| msg!("{}: {}", choice.agent, skipped.why))
            .collect();
        match &absent[..] {
            [] => {}
            [(choice, skipped)] => reasons.push(msg!("{}: {}", choice.agent, skipped.why)),
            _ => {
                let names: Vec<_> =
                    absent.iter().map(|(choice, _)| choice.agent.as_str()).collect();
                reasons.push(msg!("not installed: {}", names.join(", ")));
            }
        }
        let nearest_to_working = (present.iter().find(|(_, why)| why.kind == Skip::Unavailable))
            .or(present.first())
            .or(absent.first());
        let mut hint =
            nearest_to_working.map_or(Message::default(), |(_, skipped)| skipped.hint.clone());
        if present.is_empty() {
            hint = msg!("{hint}, or name another program in .roll/agents.yaml");
        }
        refuse(msg!("{place}no agent can be the {holder} ({})", Message::join(reasons, "; ")), hint)
    }
}

impl<'a> CastRequest<'a> {
    /// The builder, when it is a reviewer that is wanted.
    fn reviewed(&self) -> Option<&'a Agent> {
        self.builder.filter(|_| self.role == Role::Evaluate)
    }
}
