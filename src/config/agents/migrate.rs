//! Brings the agent settings of earlier Rolls into `agents.yaml`.
//!
//! It fills only what is unset. It adds lines and leaves the others as they are, comments included,
//! and it never touches the files that it reads from.

use std::path::Path;

use anyhow::Result;

use super::built_in;
use super::draft::Draft;
use super::read;
use crate::config::edit::quoted;
use crate::config::yaml::{Document, Node};
use crate::lang::{Message, msg};
use crate::text;

/// What a migration would do. Making one changes nothing.
pub struct MigrationPlan {
    /// A sentence for each change. Empty when there is nothing to do.
    pub changes: Vec<Message>,
    /// Older settings that are not carried over, and why.
    pub warnings: Vec<Message>,
    drafts: [Draft; 2],
}

pub fn plan(root: &Path, home: &Path) -> Result<MigrationPlan> {
    let mut machine = Draft::load(home.join("agents.yaml"), "machine")?;
    let mut project = Draft::load(root.join(".roll/agents.yaml"), "project")?;
    let mut warnings = Vec::new();
    let mut known = |node: &Node, name: &str| {
        let agent = built_in(name);
        if agent.is_none() {
            let (place, name) = (node.place(), text::one_line(name));
            warnings.push(msg!("{place}: `{name}` is left out, since Roll has no adapter for it"));
        }
        agent
    };

    if let Some(config) = Document::load(&home.join("config.yaml"))? {
        for entry in config.root().entries()? {
            let Some(name) = entry.key().strip_prefix("ai_") else { continue };
            let Some(agent) = known(&entry, name.trim_end_matches("_code")) else { continue };
            machine.fill(&["agents", agent], &format!("{{adapter: {agent}}}"), &entry)?;
        }
        if let Some(primary) = config.root().get("primary_agent")
            && let Some(agent) = known(&primary, &primary.text()?)
        {
            machine.fill(&["roles", "supervise"], &fixed(agent), &primary)?;
        }
    }

    if let Some((slot, choices)) = read::older_routing(&project.parse()?.root())? {
        let mut from = Vec::new();
        for choice in choices {
            let Some(agent) = known(&slot, &choice.agent) else { continue };
            from.push(agent);
            if let Some(model) = choice.model.filter(|_| !project.binds("execute")) {
                project.fill(
                    &["agents", agent, "models"],
                    &format!("[{}]", quoted(&model)),
                    &slot,
                )?;
            }
        }
        project.select("execute", &from, "first-available", &slot)?;
    }
    if let Some(pairing) = Document::load(&root.join(".roll/pairing.yaml"))?
        && pairing.root().read("enabled", Node::flag)? != Some(false)
        && let Some(capability) = pairing.root().get("capability")
    {
        let mut from = Vec::new();
        for entry in capability.entries()? {
            // Reviewing was the `score` stage in some releases, and `code` in others.
            if entry.texts()?.iter().any(|stage| stage == "score" || stage == "code") {
                from.extend(known(&entry, entry.key()));
            }
        }
        project.select("evaluate", &from, "health-aware", &capability)?;
    }
    if let Some(local) = Document::load(&root.join(".roll/local.yaml"))?
        && let Some(name) = local.root().get("agent")
        && let Some(agent) = known(&name, &name.text()?)
    {
        project.bind("execute", &fixed(agent), &name)?;
    }

    // Files that would not load are refused now, before either is written.
    read::roster(root, vec![machine.parse()?, project.parse()?])?;
    let changes = [&machine.changes[..], &project.changes].concat();
    Ok(MigrationPlan { changes, warnings, drafts: [machine, project] })
}

impl MigrationPlan {
    /// Writes the files, unless one has been edited since the plan was made.
    pub fn apply(&self) -> Result<()> {
        let changed = || self.drafts.iter().filter(|draft| !draft.changes.is_empty());
        changed().try_for_each(Draft::check_untouched)?;
        changed().try_for_each(Draft::save)
    }
}

fn fixed(agent: &str) -> String {
    format!("{{kind: fixed, agent: {agent}}}")
}

impl Draft {
    fn binds(&self, role: &str) -> bool {
        self.has(&["roles", role]) || self.has(&["defaults", "story", "roles", role])
    }

    fn bind(&mut self, role: &str, binding: &str, source: &Node) -> Result<()> {
        if self.binds(role) {
            Ok(())
        } else {
            self.fill(&["defaults", "story", "roles", role], binding, source)
        }
    }

    fn select(&mut self, role: &str, from: &[&str], strategy: &str, source: &Node) -> Result<()> {
        if from.is_empty() {
            return Ok(());
        }
        let from = from.join(", ");
        let binding =
            format!("{{kind: select, from: [{from}], require: [{role}], strategy: {strategy}}}");
        self.bind(role, &binding, source)
    }

    /// Sets the value at `keys`, unless there is one.
    fn fill(&mut self, keys: &[&str], value: &str, source: &Node) -> Result<()> {
        if !self.has(keys) {
            self.set(keys, value)?;
            let (path, name) = (self.path.display(), keys.join("."));
            self.changes.push(msg!("{path}: set `{name}` to {value}, from {}", source.place()));
        }
        Ok(())
    }
}
