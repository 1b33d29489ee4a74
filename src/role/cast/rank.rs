//! Who among a select binding's agents may hold a role, and in what order.

use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::{CastRequest, ReviewMode, Skip, Skipped, independence};
use crate::agent::Agent;
use crate::config::agents::{CastingRule, Roster, Select, Strategy};
use crate::ids::Role;
use crate::lang::{Message, msg};
use crate::model::Independence;
use crate::text;

pub(super) fn admit(
    agent: Agent,
    roster: &Roster,
    select: &Select,
    wanted: &CastRequest,
) -> Result<Agent, Skipped> {
    let name = &agent.name;
    let own = roster.agent(name).map_or(Vec::new(), |declared| declared.capabilities);
    let model = agent.model.as_ref().and_then(|model| roster.model(model));
    let has = |need: &&String| {
        own.is_empty() || own.contains(need) || model.is_some_and(|m| m.capabilities.contains(need))
    };
    if let Some(need) = select.require.iter().find(|need| !has(need)) {
        let hint = msg!("add `{need}` to `agents.{name}.capabilities` in agents.yaml");
        return Err(Skipped::new(Skip::Incapable, msg!("it lacks the capability `{need}`"), hint));
    }
    let holds = |role: &&Role| holder(roster, **role, wanted).as_ref() == Some(name);
    if let Some(role) = select.avoid.iter().find(holds) {
        let why = msg!("it is the {}, whom the binding avoids", role.holder());
        let hint = msg!("add an agent to the binding, or take `{}` out of `avoid`", role.key());
        return Err(Skipped::new(Skip::Avoided, why, hint));
    }
    let agent = independent(agent, wanted)?;
    match wanted.standing.unavailable.get(&agent.name) {
        Some(why) => {
            let hint =
                msg!("wait for its limit to end or, if it is logged out, {}", agent.login_hint());
            Err(Skipped::new(Skip::Unavailable, why.edit(text::one_line), hint))
        }
        None => Ok(agent),
    }
}

/// Who holds another role for this card, as far as that is settled.
fn holder(roster: &Roster, role: Role, wanted: &CastRequest) -> Option<String> {
    match (role, wanted.builder, roster.binding(role).rule) {
        (Role::Execute, Some(builder), _) => Some(builder.name.clone()),
        (_, _, CastingRule::Fixed(choice)) => Some(roster.agent(&choice.agent)?.name),
        (_, _, CastingRule::Select(_)) => None,
    }
}

/// Holds a reviewer to `--review hetero`.
pub(super) fn independent(agent: Agent, wanted: &CastRequest) -> Result<Agent, Skipped> {
    let Some(builder) = wanted.reviewed().filter(|_| wanted.review == ReviewMode::Hetero) else {
        return Ok(agent);
    };
    let (why, hint) = match (independence(builder, &agent), builder.vendor(), agent.vendor()) {
        (Independence::OtherVendor, ..) => return Ok(agent),
        (Independence::SameAgent, ..) => ("it is the builder", "add another vendor's agent"),
        (_, Some(_), Some(_)) => ("it has the builder's vendor", "add another vendor's agent"),
        _ => ("its vendor or the builder's is not known", "set `vendor:` for both in agents.yaml"),
    };
    let why = msg!("{why}, and `--review hetero` needs another vendor");
    Err(Skipped::new(Skip::NotIndependent, why, msg!("{hint}, or use `--review auto`")))
}

/// Compared field by field, lowest first. Ties keep the binding's order.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    is_reserved: bool,
    closeness_to_builder: u8,
    built_last: bool,
    faults: u32,
    last_used: Option<Timestamp>,
    draw: [u8; 32],
}

/// The best comes first. Each has its reasons.
pub(super) fn order(
    agents: Vec<Agent>,
    strategy: Strategy,
    wanted: &CastRequest,
) -> Vec<(Agent, Message)> {
    let mut keyed: Vec<_> = agents.into_iter().map(|a| (weigh(&a, strategy, wanted), a)).collect();
    keyed.sort_by(|((one, _), _), ((other, _), _)| one.cmp(other));
    keyed.into_iter().map(|((_, reasons), agent)| (agent, Message::join(reasons, "; "))).collect()
}

fn weigh(agent: &Agent, strategy: Strategy, wanted: &CastRequest) -> (Key, Vec<Message>) {
    let (mut key, mut reasons) = (Key::default(), Vec::new());
    let (name, standing) = (&agent.name, wanted.standing);
    if let Some(why) = standing.reserved.get(name) {
        key.is_reserved = true;
        reasons.push(why.clone());
    }
    if let Some(builder) = wanted.reviewed() {
        let (closeness, reason) = match independence(builder, agent) {
            Independence::OtherVendor => (0, "another vendor than the builder's"),
            Independence::OtherAgent | Independence::Unknown => {
                (1, "another agent, not known to be another vendor's")
            }
            Independence::SameAgent => (2, "the builder itself"),
        };
        key.closeness_to_builder = closeness;
        reasons.push(reason.into());
    }
    let takes_turns = !matches!(strategy, Strategy::FirstAvailable | Strategy::Ladder);
    if takes_turns
        && wanted.role == Role::Execute
        && standing.previous_builder.as_ref() == Some(name)
    {
        key.built_last = true;
        reasons.push(msg!("the previous builder, so others go first"));
    }
    if strategy == Strategy::HealthAware {
        key.faults = standing.recent_faults.get(name).copied().unwrap_or(0);
        reasons.push(text::count(key.faults as usize, "recent fault"));
    }
    reasons.push(match strategy {
        Strategy::FirstAvailable => msg!("in the order listed"),
        Strategy::Ladder => msg!("by its place on the ladder"),
        Strategy::SeededRandom => {
            key.draw = Sha256::digest(format!("{}\n{name}", wanted.seed)).into();
            msg!("drew {:02x}{:02x} for this card", key.draw[0], key.draw[1])
        }
        Strategy::LeastRecent | Strategy::HealthAware => {
            key.last_used = standing.last_used.get(&(wanted.role, name.clone())).copied();
            match key.last_used {
                Some(at) => msg!("last held the role at {at:.0}"),
                None => msg!("has not held the role"),
            }
        }
    });
    (key, reasons)
}
