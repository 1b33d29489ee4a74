//! Four passes over a chain of roles, which find what would make it fail before anyone is paid.

use serde::Serialize;

use super::free::{CRITIC, ORCHESTRATOR};

const BUILDERS: &[&str] = &["engineering", "design", "product", "treatment"];
const MAKERS: &[&str] = &["engineering", "design", "product"];
const TESTER: &str = "test-engineer";

/// Each role with the families whose work it needs. The first five belong late in a chain.
const NEEDS: [(&str, &[&str]); 8] = [
    (CRITIC, BUILDERS),
    (TESTER, &["engineering", "design"]),
    ("coverage-auditor", &["engineering"]),
    ("release-engineer", &["engineering", "treatment"]),
    ("deployment-verifier", &["engineering", "treatment"]),
    ("launch-strategist", MAKERS),
    ("launch-copywriter", MAKERS),
    ("content-strategist", MAKERS),
];
const LATE: usize = 5;

const OVERLAPS: [[&str; 2]; 4] = [
    ["coverage-auditor", TESTER],
    ["repo-researcher", "docs-architect"],
    ["launch-strategist", "launch-copywriter"],
    ["competitive-analyst", "trend-researcher"],
];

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
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Conflict {
    pub pass: Pass,
    pub severity: Severity,
    pub roles: Vec<String>,
    pub problem: String,
    pub repair: String,
    /// The role that decides on the repair.
    pub owner: &'static str,
}

impl Conflict {
    fn warning(pass: Pass, roles: &[&str], problem: String, repair: String) -> Self {
        let roles = roles.iter().map(|&role| role.to_owned()).collect();
        Self { pass, severity: Severity::Warning, roles, problem, repair, owner: ORCHESTRATOR }
    }

    fn error(self) -> Self {
        Self { severity: Severity::Error, ..self }
    }
}

/// Each role's name and family, in order.
type Chain<'a> = [(&'a str, &'a str)];

pub fn find(chain: &Chain) -> Vec<Conflict> {
    [hard, sequence, redundancy, coverage].iter().flat_map(|pass| pass(chain)).collect()
}

fn of<'a>(chain: &Chain<'a>, families: &[&str]) -> Vec<&'a str> {
    chain.iter().filter(|(_, family)| families.contains(family)).map(|&(name, _)| name).collect()
}

fn has(chain: &Chain, role: &str) -> bool {
    chain.iter().any(|&(name, _)| name == role)
}

fn hard(chain: &Chain) -> Vec<Conflict> {
    let names = chain.iter().map(|&(name, _)| name);
    let others: Vec<_> = names.filter(|name| ![ORCHESTRATOR, CRITIC].contains(name)).collect();
    if others.is_empty() || !of(chain, BUILDERS).is_empty() {
        return Vec::new();
    }
    let problem = "No role in the chain builds anything.".to_owned();
    let repair = "Add an engineering, design, product or treatment role.".to_owned();
    vec![Conflict::warning(Pass::Hard, &others, problem, repair).error()]
}

fn sequence(chain: &Chain) -> Vec<Conflict> {
    let judge = |(at, &(role, _)): (usize, &(&str, &str))| {
        let rule = NEEDS.iter().position(|&(name, _)| name == role)?;
        let needed = |part| of(part, NEEDS[rule].1).into_iter().find(|&name| name != role);
        let (problem, repair) = match (needed(&chain[..at]), needed(&chain[at..])) {
            (None, Some(later)) => (
                format!("{role} comes before all of the work that it needs."),
                format!("Move it after {later}."),
            ),
            _ if rule < LATE && chain.len() > 3 && (1..chain.len() / 2).contains(&at) => (
                format!("{role} checks finished work, and comes early in the chain."),
                "Move it to the second half.".to_owned(),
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
        let problem = format!("The chain has {count} {family} roles.");
        let repair = "Keep three at most, or split the task.".to_owned();
        (count > 3).then(|| Conflict::warning(Pass::Redundancy, &roles, problem, repair))
    });
    let pairs = OVERLAPS.iter().filter(|pair| pair.iter().all(|role| has(chain, role)));
    let pairs = pairs.map(|pair @ [one, other]| {
        let problem = format!("{one} and {other} cover much the same ground.");
        let repair = "Keep one, or give each its own scope.".to_owned();
        Conflict::warning(Pass::Redundancy, pair, problem, repair)
    });
    crowded.chain(pairs).collect()
}

fn coverage(chain: &Chain) -> Vec<Conflict> {
    let (engineers, builders) = (of(chain, &["engineering"]), of(chain, BUILDERS));
    let lacks = |role: &str, roles: &[&str], problem: &str| {
        let repair = format!("Add {role}.");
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
