//! Four passes over a chain of roles, which find what would make it fail before anyone is paid.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::free::{CRITIC, ORCHESTRATOR};
use crate::lang::{Message, msg};

const TESTER: &str = "test-engineer";

/// `conflicts.yaml` explains the fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    builders: Vec<String>,
    order: Vec<OrderRule>,
    overlaps: Vec<[String; 2]>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OrderRule {
    role: String,
    needs: Vec<String>,
    #[serde(default)]
    late: bool,
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    serde_yaml::from_str(include_str!("../../../skills/missions/rules/conflicts.yaml"))
        .expect("the built-in conflict rules are valid")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Pass {
    Hard,
    Sequence,
    Redundancy,
    Coverage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ConflictLevel {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Conflict {
    pub pass: Pass,
    pub severity: ConflictLevel,
    pub roles: Vec<String>,
    pub problem: Message,
    pub repair: Message,
    /// The role that decides on the repair.
    pub owner: &'static str,
}

impl Conflict {
    fn warning(pass: Pass, roles: &[&str], problem: Message, repair: Message) -> Self {
        let roles = roles.iter().map(|&role| role.to_owned()).collect();
        Self { pass, severity: ConflictLevel::Warning, roles, problem, repair, owner: ORCHESTRATOR }
    }

    fn error(self) -> Self {
        Self { severity: ConflictLevel::Error, ..self }
    }
}

/// Each role's name and family, in order.
type Chain<'a> = [(&'a str, &'a str)];

pub fn find(chain: &Chain) -> Vec<Conflict> {
    [hard, sequence, redundancy, coverage].iter().flat_map(|pass| pass(chain)).collect()
}

/// The roles of the chain that belong to one of these families.
fn of<'a>(chain: &Chain<'a>, families: &[impl AsRef<str>]) -> Vec<&'a str> {
    let is_wanted = |family: &str| families.iter().any(|wanted| wanted.as_ref() == family);
    chain.iter().filter(|(_, family)| is_wanted(family)).map(|&(name, _)| name).collect()
}

/// Whether any role of the chain makes something.
pub fn has_builder(chain: &Chain) -> bool {
    !of(chain, &RULES.builders).is_empty()
}

fn has(chain: &Chain, role: &str) -> bool {
    chain.iter().any(|&(name, _)| name == role)
}

fn hard(chain: &Chain) -> Vec<Conflict> {
    let names = chain.iter().map(|&(name, _)| name);
    let others: Vec<_> = names.filter(|name| ![ORCHESTRATOR, CRITIC].contains(name)).collect();
    if others.is_empty() || has_builder(chain) {
        return Vec::new();
    }
    let problem = msg!("No role in the chain builds anything.");
    let repair = msg!("Add an engineering, design, product or treatment role.");
    vec![Conflict::warning(Pass::Hard, &others, problem, repair).error()]
}

fn sequence(chain: &Chain) -> Vec<Conflict> {
    let judge = |(at, &(role, _)): (usize, &(&str, &str))| {
        let rule = RULES.order.iter().find(|rule| rule.role == role)?;
        let needed = |part| of(part, &rule.needs).into_iter().find(|&name| name != role);
        let (problem, repair) = match (needed(&chain[..at]), needed(&chain[at..])) {
            (None, Some(later)) => (
                msg!("{role} comes before all of the work that it needs."),
                msg!("Move it after {later}."),
            ),
            _ if rule.late && chain.len() > 3 && (1..chain.len() / 2).contains(&at) => (
                msg!("{role} checks finished work, and comes early in the chain."),
                msg!("Move it to the second half."),
            ),
            _ => return None,
        };
        Some(Conflict::warning(Pass::Sequence, &[role], problem, repair))
    };
    chain.iter().enumerate().filter_map(judge).collect()
}

fn redundancy(chain: &Chain) -> Vec<Conflict> {
    let mut families: Vec<_> = chain.iter().map(|&(_, family)| family).collect();
    families.sort_unstable();
    families.dedup();
    let crowded = families.into_iter().filter(|family| !["core", ""].contains(family));
    let crowded = crowded.filter_map(|family| {
        let roles = of(chain, &[family]);
        let count = roles.len();
        let problem = msg!("The chain has {count} {family} roles.");
        let repair = msg!("Keep three at most, or split the task.");
        (count > 3).then(|| Conflict::warning(Pass::Redundancy, &roles, problem, repair))
    });
    let pairs = RULES.overlaps.iter().filter(|pair| pair.iter().all(|role| has(chain, role)));
    let pairs = pairs.map(|[one, other]| {
        let problem = msg!("{one} and {other} cover much the same ground.");
        let repair = msg!("Keep one, or give each its own scope.");
        Conflict::warning(Pass::Redundancy, &[one, other], problem, repair)
    });
    crowded.chain(pairs).collect()
}

fn coverage(chain: &Chain) -> Vec<Conflict> {
    let (engineers, builders) = (of(chain, &["engineering"]), of(chain, &RULES.builders));
    let lacks = |role: &str, roles: &[&str], problem: &'static str| {
        let repair = msg!("Add {role}.");
        (!has(chain, role))
            .then(|| Conflict::warning(Pass::Coverage, roles, problem.into(), repair))
    };
    let everyone: Vec<_> = chain.iter().map(|&(name, _)| name).collect();
    let untested = lacks(TESTER, &engineers, "Several roles change code, and none tests it.");
    let unreviewed = lacks(CRITIC, &builders, "Nobody reviews what is built.");
    let unled = lacks(ORCHESTRATOR, &everyone, "Nobody coordinates a chain of five roles or more.");
    let found = [
        untested.filter(|_| engineers.len() >= 2),
        unreviewed.filter(|_| !builders.is_empty()).map(Conflict::error),
        unled.filter(|_| chain.len() >= 5),
    ];
    found.into_iter().flatten().collect()
}
