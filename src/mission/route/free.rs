//! Free routing: a chain made of the roles whose contracts match the task.

use serde::Serialize;

use super::pack::Packs;
use super::packet::{Packet, PacketType};
use super::words::Word;
use crate::mission::Confidence;
use crate::role::contract::TextList;
use crate::role::library::Definition;

pub const ORCHESTRATOR: &str = "orchestrator";
pub const CRITIC: &str = "critic-reviewer";
/// Makes the change when no role of a free chain may.
pub const BUILDER: &str = "backend-engineer";
const STRATEGIST: &str = "product-strategist";
/// The chain when no role scores.
const USUAL: [&str; 3] = ["repo-researcher", BUILDER, CRITIC];
const TO_JOIN: u32 = 2;
pub const LONGEST_CHAIN: usize = 7;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Match {
    pub role: String,
    pub score: u32,
    pub keywords: Vec<String>,
    pub triggers: Vec<String>,
    /// The type of the packet leans toward it.
    pub type_bias: bool,
    /// It produces what the packet asks for.
    pub deliverable: bool,
    /// The packet names it.
    pub assigned: bool,
    pub excluded_by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Free {
    #[serde(skip)]
    pub chain: Vec<String>,
    pub confidence: Confidence,
    pub matches: Vec<Match>,
    pub near_misses: Vec<Match>,
}

/// The band's roles and the loop's are cast by their own engines.
fn is_routable(role: &Definition) -> bool {
    !["band", "loop"].contains(&family(role))
}

/// The strategist is in the core of the roster, and does a product role's work.
pub fn family(role: &Definition) -> &str {
    match role.name.as_str() {
        STRATEGIST => "product",
        _ => role.contract.family.as_deref().unwrap_or_default(),
    }
}

pub fn type_of(packs: &Packs, packet: &Packet) -> PacketType {
    packet.declared_type.unwrap_or_else(|| {
        let words = packs.lexicon.read(&packet.task);
        let is_said =
            |kind: &PacketType| packs.lexicon.list(kind.name()).iter().any(|cue| cue.is_in(&words));
        [PacketType::Identity, PacketType::Integration]
            .into_iter()
            .find(is_said)
            .unwrap_or(PacketType::Feature)
    })
}

pub fn route(packs: &Packs, roles: &[Definition], packet: &Packet) -> Free {
    let words = packs.lexicon.read(&packet.task);
    let limits = packs.lexicon.read(&packet.limits);
    let favoured = packs.bias.get(type_of(packs, packet).name());
    let said = |phrases: &TextList, words: &[Word]| -> Vec<String> {
        phrases
            .0
            .iter()
            .filter(|phrase| packs.lexicon.phrase(phrase).is_in(words))
            .cloned()
            .collect()
    };
    let score = |role: &Definition| {
        let contract = &role.contract;
        let (keywords, triggers) =
            (said(&contract.keywords, &words), said(&contract.triggers, &words));
        let type_bias = favoured.is_some_and(|favoured| favoured.contains(&role.name));
        let is_wanted = |kind: &String| {
            packet.deliverables.iter().any(|wanted| wanted.eq_ignore_ascii_case(kind))
        };
        let deliverable = contract.deliverables.0.iter().any(is_wanted);
        let excluded_by = said(&contract.exclude_when, &words)
            .pop()
            .or_else(|| said(&contract.exclude_when, &limits).pop());
        let points =
            keywords.len() + 2 * triggers.len() + usize::from(type_bias) + usize::from(deliverable);
        let assigned = packet.assigned_role.as_ref() == Some(&role.name);
        let score = match excluded_by {
            _ if assigned => TO_JOIN.max(points as u32),
            Some(_) => 0,
            None => points as u32,
        };
        Match {
            role: role.name.clone(),
            score,
            keywords,
            triggers,
            type_bias,
            deliverable,
            assigned,
            excluded_by,
        }
    };
    let is_fixed = |role: &Definition| [ORCHESTRATOR, CRITIC].contains(&role.name.as_str());
    let mut scored: Vec<_> =
        roles.iter().filter(|role| is_routable(role) && !is_fixed(role)).map(score).collect();
    scored.sort_by_key(|found| std::cmp::Reverse(found.score));
    let (matches, mut near_misses): (Vec<_>, Vec<_>) =
        scored.into_iter().partition(|found| found.score >= TO_JOIN);
    // A bias or a deliverable alone says nothing about this task.
    near_misses.retain(|miss| !miss.keywords.is_empty() || miss.excluded_by.is_some());

    let is_matched = |role: &Definition| matches.iter().any(|found| found.role == role.name);
    let mut chain: Vec<_> =
        roles.iter().filter(|role| is_fixed(role) || is_matched(role)).collect();
    chain.sort_by_key(|role| (role.contract.phase.unwrap_or(3), family(role), &role.name));
    let chain = chain.into_iter().map(|role| role.name.clone()).collect();
    let (chain, confidence) = match matches.len() {
        0 => (USUAL.map(String::from).into(), Confidence::Low),
        1 | 2 => (chain, Confidence::Medium),
        _ => (chain, Confidence::High),
    };
    Free { chain, confidence, matches, near_misses }
}
