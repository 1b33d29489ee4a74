//! `agents.yaml`: which agents there are, and which of them may hold each role.
//!
//! The machine's file and the project's are read into one [`Roster`]. Either may be absent. Whether
//! an agent is installed is not known here.

pub mod acp;
pub mod bind;
mod draft;
pub mod migrate;
mod read;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::config::yaml::Document;
use crate::ids::Role;
use crate::lang::Message;

/// The CLIs that need no declaration, in the order in which they are cast when nothing says how.
pub const BUILT_IN: [&str; 9] =
    ["claude", "codex", "kimi", "pi", "reasonix", "opencode", "gemini", "cursor", "agy"];

/// The adapter for any other program.
pub const COMMAND: &str = "command";

/// The adapter for any agent that speaks the Agent Client Protocol.
pub const ACP: &str = "acp";

/// The built-in CLI that `name` stands for.
fn built_in(name: &str) -> Option<&'static str> {
    match name.to_lowercase().as_str() {
        "openai" => Some("codex"),
        "deepseek" => Some("pi"),
        "antigravity" => Some("agy"),
        "cursor-agent" => Some("cursor"),
        name => BUILT_IN.into_iter().find(|known| *known == name),
    }
}

/// Every agent that needs no declaration, each once.
fn known_names() -> impl Iterator<Item = &'static str> {
    let presets = acp::presets().iter().map(|preset| preset.name.as_str());
    BUILT_IN.into_iter().chain(presets.filter(|name| !BUILT_IN.contains(name)))
}

/// An agent as the files describe it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declared {
    pub name: String,
    /// One of [`BUILT_IN`], [`ACP`] or [`COMMAND`].
    pub adapter: &'static str,
    /// How to start it, if it is an ACP agent that Roll knows.
    pub preset: Option<&'static acp::Preset>,
    /// The program and its leading arguments. Empty for the adapter's own program.
    pub command: Vec<String>,
    pub args: Vec<String>,
    /// Empty means that it can hold any role.
    pub capabilities: Vec<String>,
    /// The first is used unless a binding names another.
    pub models: Vec<String>,
    pub vendor: Option<String>,
    pub disabled: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Model {
    pub provider: Option<String>,
    pub capabilities: Vec<String>,
}

/// An agent that a binding names.
#[derive(Clone, Debug, PartialEq)]
pub struct AgentChoice {
    pub agent: String,
    pub model: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    #[default]
    FirstAvailable,
    LeastRecent,
    SeededRandom,
    HealthAware,
    /// Each card starts with the first builder, and moves up one when its work comes back.
    Ladder,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Select {
    pub from: Vec<AgentChoice>,
    pub require: Vec<String>,
    pub avoid: Vec<Role>,
    pub strategy: Strategy,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CastingRule {
    Fixed(AgentChoice),
    Select(Select),
}

/// Who may hold a role.
#[derive(Clone, Debug, PartialEq)]
pub struct Binding {
    pub rule: CastingRule,
    /// `path:line`, or `None` when no file binds the role.
    pub place: Option<String>,
}

/// A role's limits under `watchdog.role_timeouts`. What no file sets is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timeouts {
    pub wall: Option<Duration>,
    pub no_progress: Option<Duration>,
}

#[derive(Clone, Debug, Default)]
pub struct Roster {
    root: PathBuf,
    declared: Vec<Declared>,
    models: HashMap<String, Model>,
    bindings: HashMap<Role, Binding>,
    timeouts: HashMap<Role, Timeouts>,
    warnings: Vec<Message>,
}

impl Roster {
    /// Reads `<home>/agents.yaml`, then `<root>/.roll/agents.yaml` over it.
    pub fn load(root: &Path, home: &Path) -> Result<Self> {
        let machine = Document::load(&home.join("agents.yaml"))?;
        let project = Document::load(&root.join(".roll/agents.yaml"))?;
        read::roster(root, [machine, project].into_iter().flatten().collect())
    }

    pub fn warnings(&self) -> &[Message] {
        &self.warnings
    }

    /// The owner's checkout, against which a relative program resolves.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The agent of that name: a declared one, or a built-in CLI as it comes.
    pub fn agent(&self, name: &str) -> Option<Declared> {
        let declared = |name: &str| {
            self.declared.iter().find(|agent| agent.name.eq_ignore_ascii_case(name)).cloned()
        };
        declared(name).or_else(|| {
            let Some(adapter) = built_in(name) else {
                let preset = acp::preset(name)?;
                let name = preset.name.clone();
                return Some(Declared {
                    name,
                    adapter: ACP,
                    preset: Some(preset),
                    ..Declared::default()
                });
            };
            let plain = || Declared { name: adapter.to_owned(), adapter, ..Declared::default() };
            Some(declared(adapter).unwrap_or_else(plain))
        })
    }

    pub fn declared(&self) -> &[Declared] {
        &self.declared
    }

    /// The declared agents' names, then those of the other CLIs that Roll knows.
    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.declared.iter().map(|agent| agent.name.as_str()).collect();
        for name in known_names() {
            if !names.iter().any(|known| known.eq_ignore_ascii_case(name)) {
                names.push(name);
            }
        }
        names
    }

    pub fn model(&self, id: &str) -> Option<&Model> {
        self.models.get(id)
    }

    /// The binding that decides `role`. A select binding's `from` is never empty.
    pub fn binding(&self, role: Role) -> Binding {
        let mut binding = self.bindings.get(&role).cloned().unwrap_or_else(|| {
            // The TypeScript Roll lists every capability but `design`, and lets any builder design.
            let is_listed = |agent: &Declared| agent.capabilities.iter().any(|c| c == role.key());
            let stands_in = role == Role::Design && !self.declared.iter().any(is_listed);
            let need = if stands_in { Role::Execute } else { role };
            let select = Select { require: vec![need.key().to_owned()], ..Select::default() };
            Binding { rule: CastingRule::Select(select), place: None }
        });
        if let CastingRule::Select(select) = &mut binding.rule
            && select.from.is_empty()
        {
            let mut names = self.names();
            if binding.place.is_some() && !self.declared.is_empty() {
                names.truncate(self.declared.len());
            }
            select.from = names
                .iter()
                .map(|&name| AgentChoice { agent: name.to_owned(), model: None })
                .collect();
        }
        binding
    }

    pub fn timeouts(&self, role: Role) -> Timeouts {
        self.timeouts.get(&role).copied().unwrap_or_default()
    }
}
