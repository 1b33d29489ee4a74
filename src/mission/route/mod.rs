//! Decides who should do a task, and says why. It starts nothing and asks no model.
//!
//! The words that it goes by are data: skills/packs, and the roles' contracts.

pub mod calibration;
mod conflict;
mod cue;
mod free;
mod ladder;
mod pack;
pub mod packet;
mod score;
mod split;
#[cfg(test)]
mod tests;
mod words;

pub use conflict::{Conflict, Severity};
pub use free::{Free, Match};
pub use ladder::{Bonus, Choice, Level, MissionCues};
pub use pack::{Pack, Packs};
pub use split::Composite;

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use self::packet::{Packet, PacketType};
use super::{Catalog, Mission, Part};
use crate::error::{describe, refuse};
use crate::model::RouteCard;
use crate::role::library::Definition;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Sureness {
    Low,
    Medium,
    High,
}

impl Sureness {
    pub fn of(confidence: f64) -> Self {
        match confidence {
            0.7.. => Self::High,
            0.3.. => Self::Medium,
            _ => Self::Low,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Decision {
    #[serde(flatten)]
    pub choice: Choice,
    pub reason: String,
    #[serde(rename = "type")]
    pub task_type: PacketType,
    pub chain: Vec<String>,
    pub expected_artifact: Option<String>,
    pub alternative: Option<Choice>,
    /// The pack that the ladder takes, whatever the owner asked for.
    pub suggested_pack: Option<String>,
    /// The mismatch guard set aside the pack that was asked for.
    pub redirected: bool,
    pub composite: Option<Composite>,
    /// How the roles scored, when the chain is a free one.
    pub free: Option<Free>,
    pub conflicts: Vec<Conflict>,
    pub warnings: Vec<String>,
    /// The ladder's confidence in `suggested_pack`.
    #[serde(skip)]
    suggested_confidence: f64,
}

impl Decision {
    pub fn card(&self) -> RouteCard {
        RouteCard {
            task_type: self.task_type.name().to_owned(),
            level: self.choice.level.name().to_owned(),
            mission: self.choice.mission.clone().filter(|_| self.choice.level == Level::Mission),
            pack: self.choice.pack.clone(),
            suggested_pack: self.suggested_pack.clone(),
            confidence: self.suggested_confidence,
            redirected: self.redirected,
            composite: self.composite.is_some(),
            chain: self.chain.clone(),
            reason: self.reason.clone(),
            expected_artifact: self.expected_artifact.clone(),
        }
    }
}

/// What the owner has settled beforehand.
#[derive(Clone, Copy)]
pub enum Preference<'a> {
    Ladder,
    Mission(&'a str),
    Pack(&'a str),
    Free,
}

pub struct Router {
    pub packs: Packs,
    /// Files that could not be read, and are left out.
    pub warnings: Vec<String>,
    pub bonus: Bonus,
    catalog: Catalog,
    specials: Vec<MissionCues>,
}

impl Router {
    /// `root` is the project, if there is one.
    pub fn load(root: Option<&Path>) -> Result<Self> {
        let mut packs = Packs::load(root)?;
        let catalog = Catalog::find(root)?;
        let (missions, problems) = catalog.load_all()?;
        let mut warnings = std::mem::take(&mut packs.warnings);
        warnings.extend(problems.iter().map(describe));
        let special = |Mission { key, pack, cues, .. }| MissionCues { mission: key, pack, cues };
        let specials = missions.into_iter().map(special).collect();
        Ok(Self { packs, warnings, bonus: Bonus::new(), catalog, specials })
    }

    /// Every mission and pack that the task has a cue of, best first.
    pub fn rank(&self, task: &str) -> Vec<Choice> {
        ladder::rank(&self.packs, &self.specials, &self.bonus, task)
    }

    pub fn roles_of(&self, pack: &Pack) -> Result<Vec<Definition>> {
        let load = |name: &String| {
            self.catalog.roles.load(name).with_context(|| format!("in the pack {}", pack.key))
        };
        pack.roles.iter().map(load).collect()
    }

    pub fn decide(&self, packet: &Packet, wish: Preference) -> Result<Decision> {
        let task = packet.task.as_str();
        if task.trim().is_empty() {
            let hint = "say what should be done, as in \"fix the crash on save\"";
            return Err(refuse("the task is empty", hint));
        }
        let (taken, next) = ladder::climb(&self.rank(task));
        let mut decision = Decision {
            choice: taken.clone(),
            reason: reason(&taken),
            task_type: free::type_of(&self.packs, packet),
            chain: Vec::new(),
            expected_artifact: None,
            alternative: next,
            suggested_pack: taken.pack.clone(),
            suggested_confidence: taken.confidence,
            redirected: false,
            composite: None,
            free: None,
            conflicts: Vec::new(),
            warnings: Vec::new(),
        };
        self.grant(wish, task, &mut decision)?;
        if !matches!(wish, Preference::Ladder) && taken.pack != decision.choice.pack {
            decision.alternative = Some(taken).filter(|taken| taken.level != Level::Free);
        }
        match decision.choice.clone() {
            Choice { level: Level::Mission, mission: Some(key), .. } => {
                let steps = self.catalog.load(&key)?.steps;
                decision.expected_artifact = steps.first().map(|step| step.produces.clone());
                decision.chain = steps.into_iter().map(|step| step.role).collect();
                decision.chain.dedup();
            }
            Choice { pack: Some(key), .. } => {
                let roles = self.roles_of(self.packs.get(&key)?)?;
                staff(&mut decision, roles.iter().collect());
            }
            Choice { .. } => self.route_freely(packet, &mut decision)?,
        }
        Ok(decision)
    }

    /// What to run for a decision. Each part of a composite task is a run of its own.
    pub fn plan(&self, decision: &Decision) -> Result<Mission> {
        if let Some(composite) = &decision.composite {
            let part = |part: &split::Part| {
                let mission = self.packs.get(&part.pack)?.load_mission(&self.catalog)?;
                Ok(Part { key: part.pack.clone(), task: part.task.clone(), mission })
            };
            return Mission::composite(composite.parts.iter().map(part).collect::<Result<_>>()?);
        }
        match &decision.choice {
            Choice { level: Level::Mission, mission: Some(key), .. } => self.catalog.load(key),
            Choice { pack, .. } => {
                let pack = pack.as_deref();
                Mission::chain(pack.unwrap_or("free"), pack, &decision.chain, &self.catalog.roles)
            }
        }
    }

    fn grant(&self, wish: Preference, task: &str, decision: &mut Decision) -> Result<()> {
        let named = |level, mission, pack| Choice {
            level,
            mission,
            pack,
            confidence: 1.0,
            ..Choice::free()
        };
        (decision.choice, decision.reason) = match wish {
            Preference::Ladder => {
                decision.composite = split::decompose(&self.packs, task);
                if decision.choice.level == Level::Pack && decision.choice.confidence < 0.6 {
                    let doubt =
                        "Few words point to this pack, so check that its roles suit the task.";
                    decision.warnings.push(doubt.to_owned());
                }
                return Ok(());
            }
            Preference::Free => {
                decision.composite = split::decompose(&self.packs, task);
                (Choice::free(), "The roles are matched one by one.".to_owned())
            }
            Preference::Mission(key) => {
                let Mission { key, pack, .. } = self.catalog.load(key)?;
                (named(Level::Mission, Some(key), pack), "You asked for this mission.".to_owned())
            }
            Preference::Pack(key) => {
                let Pack { key: asked, mission, .. } = self.packs.get(key)?;
                match ladder::better_pack(&self.packs, asked, task) {
                    None => (
                        named(Level::Pack, mission.clone(), Some(asked.clone())),
                        "You asked for this pack.".to_owned(),
                    ),
                    Some(fit) => {
                        let (better, words) = (&fit.pack.key, quoted(&fit.hits));
                        decision.redirected = true;
                        let reason = format!(
                            "The task says {words}, which is work for the {better} pack and not for {asked}, so the roles are matched one by one."
                        );
                        (Choice::free(), reason)
                    }
                }
            }
        };
        Ok(())
    }

    fn route_freely(&self, packet: &Packet, decision: &mut Decision) -> Result<()> {
        let mut roles = Vec::new();
        for name in self.catalog.roles.names(true)? {
            match self.catalog.roles.load(&name) {
                Ok(role) => roles.push(role),
                Err(error) => decision.warnings.push(describe(&error)),
            }
        }
        let assigned = packet.assigned_role.as_ref();
        if let Some(name) = assigned.filter(|&name| roles.iter().all(|role| role.name != *name)) {
            decision
                .warnings
                .push(format!("The packet is assigned to `{name}`, which is no role."));
        }
        let free = free::route(&self.packs, &roles, packet);
        let find = |name: &String| roles.iter().find(|role| role.name == *name);
        staff(decision, free.chain.iter().filter_map(find).collect());
        let count = free.chain.len();
        if count > free::LONGEST_CHAIN {
            decision.warnings.push(format!("The chain has {count} roles. Split the task."));
        }
        decision.free = Some(free);
        Ok(())
    }
}

fn staff(decision: &mut Decision, roles: Vec<&Definition>) {
    let chain: Vec<_> = roles.iter().map(|role| (role.name.as_str(), free::family(role))).collect();
    let first = roles.first().and_then(|role| role.contract.artifact.as_ref());
    decision.chain = roles.iter().map(|role| role.name.clone()).collect();
    decision.expected_artifact = first.map(|artifact| artifact.kind.clone());
    decision.conflicts = conflict::find(&chain);
}

/// The strongest cues, as the task has them.
pub fn quoted(hits: &[score::Hit]) -> String {
    let mut quotes: Vec<_> = hits.iter().take(3).map(|hit| format!("\"{}\"", hit.words)).collect();
    quotes.dedup();
    quotes.join(", ")
}

fn reason(choice: &Choice) -> String {
    let words = quoted(&choice.cues);
    match choice.level {
        Level::Free => "No mission or pack fits this task.".to_owned(),
        _ if score::is_guess(&choice.cues) => {
            format!("Nothing in the task is decisive, so this is a guess from {words}.")
        }
        Level::Mission => format!("The task says {words}."),
        Level::Pack => {
            format!("The task says {words}, which calls for a team and not for a whole mission.")
        }
    }
}
