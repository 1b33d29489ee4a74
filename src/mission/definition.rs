//! What a mission is. A run stores its own copy, so these types are a stored format too: a field
//! may be added with a default, and none is renamed or removed.

pub mod catalog;
pub mod plan;
mod read;
pub mod words;

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::words::{ArtifactRule, Condition, Input, ItemSource, StepInput, Until};
use super::StepGate;
use crate::error::refuse;
use crate::ids::StepId;
use crate::lang::msg;
use crate::role::artifact::slug;
use crate::role::library::{Definition, Library};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mission {
    pub key: String,
    pub description: String,
    pub pack: Option<String>,
    /// Phrases that route a task here.
    pub cues: Vec<String>,
    pub input: Option<Input>,
    pub limits: StepLimits,
    /// Each comes after all that it needs.
    pub steps: Vec<StepDefinition>,
    pub escalations: Vec<Branch>,
    pub stop_when: Vec<String>,
    /// What stands when a run ends early.
    pub partial: String,
}

/// For each step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepLimits {
    pub turns: u32,
    pub usd: f64,
    pub timeout: Duration,
    /// How often it may send work back before the run ends as partial.
    pub loops: u32,
}

impl Default for StepLimits {
    fn default() -> Self {
        Self { turns: 30, usd: 5.0, timeout: Duration::from_mins(10), loops: 3 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepDefinition {
    pub id: StepId,
    /// Its id in the file, which the copies of a fanned-out step share.
    pub name: StepId,
    pub role: String,
    pub produces: String,
    /// These replace the role's.
    pub sections: Option<Vec<String>>,
    pub task: Option<String>,
    /// Ids or names.
    pub needs: Vec<StepId>,
    pub for_each: Option<ItemSource>,
    /// Each copy needs the one before it.
    pub in_order: bool,
    /// What this copy is for. With `for_each` and no item, the step stands in for copies to come.
    pub item: Option<Item>,
    /// The child run that does it, in a composite task.
    pub part: Option<Box<TaskPart>>,
    pub when: Option<Condition>,
    pub stage: Option<String>,
    /// This replaces the role's write scope.
    pub scope: Option<Vec<String>>,
    pub delivers: bool,
    /// Its hand-back needs a verdict.
    pub reviews: bool,
    /// It starts when its needs have ended, also if some ended badly.
    pub despite_gaps: bool,
    pub shows: StepInput,
    pub checks: Vec<ArtifactRule>,
    pub before: Vec<StepGate>,
    pub gates: Vec<StepGate>,
    /// The step whose artifact its approval is bound to, if not its own.
    pub approves: Option<StepId>,
    /// The name of the gate that it passes.
    pub passes: Option<String>,
    pub repeat: Option<Loop>,
}

/// One of the things that a step is repeated for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    pub role: Option<String>,
    pub scope: Option<Vec<String>>,
    /// What the step is told about it.
    pub brief: String,
    pub data: Value,
}

/// A part of a composite task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskPart {
    pub key: String,
    pub task: String,
    pub mission: Mission,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loop {
    pub until: Until,
    /// The most rounds, the first included.
    pub max: u32,
    /// Where a round starts.
    pub to: Vec<StepId>,
    pub then: AtCap,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AtCap {
    Partial,
    Next,
    SkipTo(StepId),
}

/// Where a mission sends one kind of trouble. `from` and `to` are each a role or a step's name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Branch {
    pub trigger: String,
    pub from: String,
    pub to: String,
    pub action: String,
}

impl StepDefinition {
    fn new(id: StepId, role: String, produces: String) -> Self {
        Self {
            name: id.clone(),
            id,
            role,
            produces,
            sections: None,
            task: None,
            needs: Vec::new(),
            for_each: None,
            in_order: false,
            item: None,
            part: None,
            when: None,
            stage: None,
            scope: None,
            delivers: false,
            reviews: false,
            despite_gaps: false,
            shows: StepInput::Upstream,
            checks: Vec::new(),
            before: Vec::new(),
            gates: Vec::new(),
            approves: None,
            passes: None,
            repeat: None,
        }
    }

    /// A step that does what `role` usually does.
    pub fn of_role(id: StepId, role: &Definition) -> Self {
        let artifact = role.contract.artifact.as_ref();
        let produces = artifact.map_or("report".to_owned(), |artifact| artifact.kind.clone());
        let reviews = produces == "verdict";
        let delivers = role.contract.delivers();
        Self { reviews, delivers, ..Self::new(id, role.name.clone(), produces) }
    }

    /// A step that a child run does.
    pub fn of_part(id: StepId, part: TaskPart) -> Self {
        let step = Self::new(id, part.mission.key.clone(), "report".to_owned());
        Self { task: Some(part.task.clone()), part: Some(Box::new(part)), ..step }
    }

    /// Whether `word` is its role, its name or its id.
    pub fn answers_to(&self, word: &str) -> bool {
        self.id.as_str() == word || self.name.as_str() == word || slug(&self.role) == slug(word)
    }

    /// The steps that name no stage end a run, and are reported as `final`.
    pub fn stage_name(&self) -> &str {
        self.stage.as_deref().unwrap_or("final")
    }

    /// Whether it holds the place of copies whose items are not known yet.
    pub fn is_stand_in(&self) -> bool {
        self.for_each.is_some() && self.item.is_none()
    }

    pub fn needs_approval(&self) -> bool {
        self.gates.contains(&StepGate::Approval)
    }

    /// Of two steps that fan out over the same things, each copy needs only its counterpart.
    pub fn waits_on(&self, other: &Self) -> bool {
        let is_paired = match (&self.item, &other.item) {
            (Some(own), Some(theirs)) if self.for_each == other.for_each => own.id == theirs.id,
            _ => true,
        };
        self.needs.iter().any(|need| *need == other.id || is_paired && *need == other.name)
    }
}

impl Mission {
    /// A pack or a freely routed chain: each role after the one before.
    pub fn chain(
        key: &str,
        pack: Option<&str>,
        roles: &[String],
        library: &Library,
    ) -> Result<Self> {
        let mut mission = Self::linear(key, "The artifacts of the finished steps stand.");
        for role in roles {
            let role = library.load(role)?;
            mission.push(StepDefinition::of_role(free_id(&role.name, &mission.steps)?, &role));
        }
        Self { pack: pack.map(str::to_owned), ..mission }.unless_empty()
    }

    /// Each part is a child run, after the one before.
    pub fn composite(parts: Vec<TaskPart>) -> Result<Self> {
        let mut mission = Self::linear("composite", "The parts that finished stand.");
        for part in parts {
            mission.push(StepDefinition::of_part(free_id(&part.key, &mission.steps)?, part));
        }
        mission.unless_empty()
    }

    fn linear(key: &str, partial: &str) -> Self {
        let stop_when = vec!["Every step is complete.".to_owned()];
        Self { key: key.to_owned(), stop_when, partial: partial.to_owned(), ..Self::default() }
    }

    fn push(&mut self, mut step: StepDefinition) {
        step.needs.extend(self.steps.last().map(|last| last.id.clone()));
        self.steps.push(step);
    }

    fn unless_empty(self) -> Result<Self> {
        match self.steps.is_empty() {
            true => Err(refuse(msg!("`{}` has no step", self.key), "give it at least one role")),
            false => Ok(self),
        }
    }
}

/// `text` as part of an id: ASCII words, and not too many.
pub fn id_word(text: &str) -> String {
    let ascii: String = text.chars().map(|c| if c.is_ascii() { c } else { ' ' }).collect();
    match slug(&slug(&ascii).chars().take(40).collect::<String>()) {
        none if none.is_empty() => "part".to_owned(),
        word => word,
    }
}

/// An id like `wanted` that none of `taken` has.
pub fn free_id(wanted: &str, taken: &[StepDefinition]) -> Result<StepId> {
    numbered(&id_word(wanted), taken)
}

pub fn numbered(stem: &str, taken: &[StepDefinition]) -> Result<StepId> {
    let (mut id, mut number) = (stem.to_owned(), 1);
    while taken.iter().any(|step| step.id.as_str() == id || step.name.as_str() == id) {
        number += 1;
        id = format!("{stem}-{number}");
    }
    Ok(id.parse()?)
}
