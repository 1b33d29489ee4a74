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
pub mod session;
mod split;
#[cfg(test)]
mod tests;
mod words;

pub use conflict::{Conflict, ConflictLevel};
pub use free::{Free, Match};
pub use ladder::{Bonus, Choice, Level, MissionCues};
pub use pack::{Pack, Packs};
pub use split::Composite;
pub use words::asks_for_change;

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;

use self::packet::{Packet, PacketType};
use super::{Catalog, Mission, TaskPart};
use crate::error::{describe, refuse};
use crate::lang::{Message, msg};
use crate::mission::NewRun;
use crate::model::RouteCard;
use crate::role::library::Definition;

const ONLY_REPORTS: &str = "No role in this chain may change a file, so the run only reports.";

#[derive(Clone, Debug, Serialize)]
pub struct Decision {
    #[serde(flatten)]
    pub choice: Choice,
    pub reason: Message,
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
    pub warnings: Vec<Message>,
    /// The ladder's confidence in `suggested_pack`.
    #[serde(skip)]
    suggested_confidence: f64,
}

impl Decision {
    pub fn card(&self) -> RouteCard {
        RouteCard {
            task_type: self.task_type.name().to_owned(),
            level: self.choice.level.to_string(),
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
    pub warnings: Vec<Message>,
    pub bonus: Bonus,
    catalog: Catalog,
    mission_cues: Vec<MissionCues>,
}

impl Router {
    /// `root` is the project, if there is one.
    pub fn load(root: Option<&Path>) -> Result<Self> {
        let mut packs = Packs::load(root)?;
        let catalog = Catalog::find(root)?;
        let (missions, problems) = catalog.load_all()?;
        let mut warnings = std::mem::take(&mut packs.warnings);
        warnings.extend(problems.iter().map(describe));
        let own = |Mission { key, pack, cues, .. }| MissionCues { mission: key, pack, cues };
        let mission_cues = missions.into_iter().map(own).collect();
        Ok(Self { packs, warnings, bonus: Bonus::new(), catalog, mission_cues })
    }

    /// Every mission and pack that the task has a cue of, best first.
    pub fn rank(&self, task: &str) -> Vec<Choice> {
        ladder::rank(&self.packs, &self.mission_cues, &self.bonus, task)
    }

    pub fn roles_of(&self, pack: &Pack) -> Result<Vec<Definition>> {
        self.load_roles(&pack.roles).with_context(|| msg!("in the pack {}", pack.key))
    }

    pub fn decide(&self, packet: &Packet, preference: Preference) -> Result<Decision> {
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
        self.apply_preference(preference, task, &mut decision)?;
        if !matches!(preference, Preference::Ladder) && taken.pack != decision.choice.pack {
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
                set_chain(&mut decision, roles.iter().collect());
            }
            Choice { .. } => self.route_freely(packet, &mut decision)?,
        }
        Ok(decision)
    }

    /// Routes the task of a run. Unlike [`Self::decide`], it sees to it that a chain which is meant
    /// to change files has a role that may, and says so if the chain can only report.
    pub fn decide_run(
        &self,
        packet: &Packet,
        preference: Preference,
        split: bool,
    ) -> Result<Decision> {
        let mut decision = self.decide(packet, preference)?;
        decision.composite.take_if(|_| !split);
        if decision.composite.is_some() {
            return Ok(decision);
        }
        if decision.choice.level == Level::Mission {
            let is_routed = matches!(preference, Preference::Ladder);
            if is_routed && !self.plan(&decision)?.steps.iter().any(|step| step.delivers) {
                decision.warnings.push(ONLY_REPORTS.into());
            }
            return Ok(decision);
        }
        let mut roles = self.load_roles(&decision.chain)?;
        if roles.iter().any(|role| role.contract.delivers()) {
            return Ok(decision);
        }
        let stand_by = match &decision.choice.pack {
            Some(key) => self.packs.get(key)?.optional.clone(),
            None if conflict::has_builder(&families(&roles)) || asks_for_change(&packet.task) => {
                vec![free::BUILDER.to_owned()]
            }
            None => Vec::new(),
        };
        let builder = self.load_roles(&stand_by)?.into_iter().find(|role| role.contract.delivers());
        let Some(builder) = builder else {
            decision.warnings.push(ONLY_REPORTS.into());
            return Ok(decision);
        };
        let name = &builder.name;
        decision.warnings.push(msg!("No role in the chain may change a file, so {name} joins it."));
        let before_review = roles.iter().position(|role| role.name == free::CRITIC);
        roles.insert(before_review.unwrap_or(roles.len()), builder);
        set_chain(&mut decision, roles.iter().collect());
        Ok(decision)
    }

    fn load_roles(&self, names: &[String]) -> Result<Vec<Definition>> {
        names.iter().map(|name| self.catalog.roles.load(name)).collect()
    }

    /// The run to start for a decision, with the route that calibration will judge it by.
    pub fn new_run(&self, task: &str, decision: &Decision) -> Result<NewRun> {
        let mut card = decision.card();
        // A composite's outcome says nothing about any one pack.
        if card.composite {
            (card.pack, card.suggested_pack, card.mission) = (None, None, None);
        }
        Ok(NewRun { route: serde_json::to_value(card)?, ..NewRun::of(task, self.plan(decision)?) })
    }

    /// What to run for a decision. Each part of a composite task is a run of its own.
    fn plan(&self, decision: &Decision) -> Result<Mission> {
        if let Some(composite) = &decision.composite {
            let part = |part: &split::RoutedPart| {
                let mission = self.packs.get(&part.pack)?.load_mission(&self.catalog)?;
                Ok(TaskPart { key: part.pack.clone(), task: part.task.clone(), mission })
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

    fn apply_preference(
        &self,
        preference: Preference,
        task: &str,
        decision: &mut Decision,
    ) -> Result<()> {
        let named = |level, mission, pack| Choice {
            level,
            mission,
            pack,
            confidence: 1.0,
            ..Choice::free()
        };
        (decision.choice, decision.reason) = match preference {
            Preference::Ladder => {
                decision.composite = split::decompose(&self.packs, task);
                if decision.choice.level == Level::Pack && decision.choice.confidence < 0.6 {
                    let doubt =
                        "Few words point to this pack, so check that its roles suit the task.";
                    decision.warnings.push(doubt.into());
                }
                return Ok(());
            }
            Preference::Free => {
                decision.composite = split::decompose(&self.packs, task);
                (Choice::free(), msg!("The roles are matched one by one."))
            }
            Preference::Mission(key) => {
                let Mission { key, pack, .. } = self.catalog.load(key)?;
                (named(Level::Mission, Some(key), pack), msg!("You asked for this mission."))
            }
            Preference::Pack(key) => {
                let Pack { key: asked, mission, .. } = self.packs.get(key)?;
                match ladder::better_pack(&self.packs, asked, task) {
                    None => (
                        named(Level::Pack, mission.clone(), Some(asked.clone())),
                        msg!("You asked for this pack."),
                    ),
                    Some(fit) => {
                        let (better, words) = (&fit.pack.key, quoted(&fit.hits));
                        decision.redirected = true;
                        let reason = msg!(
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
            decision.warnings.push(msg!("The packet is assigned to `{name}`, which is no role."));
        }
        let free = free::route(&self.packs, &roles, packet);
        let find = |name: &String| roles.iter().find(|role| role.name == *name);
        set_chain(decision, free.chain.iter().filter_map(find).collect());
        let count = free.chain.len();
        if count > free::LONGEST_CHAIN {
            decision.warnings.push(msg!("The chain has {count} roles. Split the task."));
        }
        decision.free = Some(free);
        Ok(())
    }
}

fn families<'a>(roles: impl IntoIterator<Item = &'a Definition>) -> Vec<(&'a str, &'a str)> {
    roles.into_iter().map(|role| (role.name.as_str(), free::family(role))).collect()
}

fn set_chain(decision: &mut Decision, roles: Vec<&Definition>) {
    let chain = families(roles.iter().copied());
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

fn reason(choice: &Choice) -> Message {
    let words = quoted(&choice.cues);
    match choice.level {
        Level::Free => msg!("No mission or pack fits this task."),
        _ if choice.guess => {
            msg!("Nothing in the task is decisive, so this is a guess from {words}.")
        }
        Level::Mission => msg!("The task says {words}."),
        Level::Pack => {
            msg!("The task says {words}, which calls for a team and not for a whole mission.")
        }
    }
}
