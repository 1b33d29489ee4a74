//! Brings the agent settings of earlier Rolls into `agents.yaml`.
//!
//! It fills only what is unset. It adds lines and leaves the others as they are, comments included,
//! and it never touches the files that it reads from.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::built_in;
use super::read::{self, SCHEMA};
use crate::config::yaml::{Document, Node};
use crate::error::refuse;
use crate::files::{self, MIB, Text};
use crate::text;

/// What a migration would do. Making one changes nothing.
pub struct Plan {
    /// A sentence for each change. Empty when there is nothing to do.
    pub changes: Vec<String>,
    /// Older settings that are not carried over, and why.
    pub warnings: Vec<String>,
    drafts: [Draft; 2],
}

pub fn plan(root: &Path, home: &Path) -> Result<Plan> {
    let mut machine = Draft::load(home.join("agents.yaml"), "machine")?;
    let mut project = Draft::load(root.join(".roll/agents.yaml"), "project")?;
    let mut warnings = Vec::new();
    let mut known = |node: &Node, name: &str| {
        let agent = built_in(name);
        if agent.is_none() {
            let (place, name) = (node.place(), text::one_line(name));
            warnings
                .push(format!("{place}: `{name}` is left out, since Roll has no adapter for it"));
        }
        agent
    };

    if let Some(config) = Document::load(&home.join("config.yaml"))? {
        for entry in config.root().entries()? {
            let Some(name) = entry.key().strip_prefix("ai_") else { continue };
            let Some(agent) = known(&entry, name.trim_end_matches("_code")) else { continue };
            let written = entry.text()?;
            let parts = ["home", "convention"].into_iter().zip(written.split('|').map(str::trim));
            let fields: String = (parts.filter(|(_, value)| !value.is_empty()))
                .map(|(key, value)| format!(", {key}: {}", quoted(value)))
                .collect();
            machine.fill(&["agents", agent], &format!("{{adapter: {agent}{fields}}}"), &entry)?;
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
    Ok(Plan { changes, warnings, drafts: [machine, project] })
}

impl Plan {
    /// Writes the files, unless one has been edited since the plan was made.
    pub fn apply(&self) -> Result<()> {
        let changed = || self.drafts.iter().filter(|draft| !draft.changes.is_empty());
        for draft in changed() {
            if files::load_text(&draft.path, MIB)? != draft.before {
                let message = format!("{} changed during the migration", draft.path.display());
                return Err(refuse(message, "run `roll agent migrate` again"));
            }
        }
        for draft in changed() {
            let encoding = draft.before.as_ref().map(|file| file.encoding).unwrap_or_default();
            files::replace(&draft.path, &encoding.encode(&draft.lines.concat()))?;
        }
        Ok(())
    }
}

fn fixed(agent: &str) -> String {
    format!("{{kind: fixed, agent: {agent}}}")
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// An `agents.yaml` with the edits made so far.
struct Draft {
    path: PathBuf,
    scope: &'static str,
    before: Option<Text>,
    /// Each has its line ending.
    lines: Vec<String>,
    newline: &'static str,
    changes: Vec<String>,
}

impl Draft {
    fn load(path: PathBuf, scope: &'static str) -> Result<Self> {
        let before = files::load_text(&path, MIB)?;
        let text = before.as_ref().map_or("", |file| &file.text);
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
        if let Some(last) = lines.last_mut().filter(|last| !last.ends_with('\n')) {
            last.push_str(newline);
        }
        let draft = Self { path, scope, before, lines, newline, changes: Vec::new() };
        read::check_header(&draft.parse()?.root())?;
        Ok(draft)
    }

    fn parse(&self) -> Result<Document> {
        Document::parse(&self.path, &self.lines.concat())
    }

    /// A draft that does not parse has nothing.
    fn has(&self, keys: &[&str]) -> bool {
        let follow =
            |file: Document| keys.iter().try_fold(file.root(), |node, key| node.get(key)).is_some();
        self.parse().is_ok_and(follow)
    }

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
        if self.has(keys) {
            return Ok(());
        }
        if self.changes.is_empty() {
            self.write_header();
        }
        self.insert(keys, value);
        let (path, name) = (self.path.display(), keys.join("."));
        if !self.has(keys) {
            let message = format!("{path}: cannot add `{name}` to the file as it is laid out");
            return Err(refuse(message, format!("set it to `{value}` by hand")));
        }
        self.changes.push(format!("{path}: set `{name}` to {value}, from {}", source.place()));
        Ok(())
    }

    fn write_header(&mut self) {
        let schema = format!("schema: {SCHEMA}{}", self.newline);
        match self.lines.iter_mut().find(|line| line.starts_with("schema:")) {
            Some(line) if line.contains(SCHEMA) => {}
            Some(line) => *line = schema,
            None => self.lines.push(schema),
        }
        if !self.has(&["scope"]) {
            let at = self.lines.iter().position(|line| line.starts_with("schema:")).unwrap_or(0);
            self.lines.insert(at + 1, format!("scope: {}{}", self.scope, self.newline));
        }
    }

    /// Goes down through the keys that are there, and adds the rest at the end of that block.
    fn insert(&mut self, mut keys: &[&str], value: &str) {
        let depth = |line: &String| {
            let content = line.trim_start();
            (!content.is_empty() && !content.starts_with('#')).then(|| line.len() - content.len())
        };
        let (mut block, mut indent) = (0..self.lines.len(), 0);
        while let [key, rest @ ..] = keys {
            indent = self.lines[block.clone()].iter().find_map(depth).unwrap_or(indent);
            let start = format!("{:indent$}{key}:", "");
            let Some(at) = block.clone().find(|&at| self.lines[at].starts_with(&start)) else {
                break;
            };
            let after = self.lines[at][start.len()..].trim_start();
            if let Some(inside) = after.strip_prefix('{') {
                let opened: Vec<_> = rest.iter().map(|key| format!("{key}: ")).collect();
                let closed = "}".repeat(rest.len().saturating_sub(1));
                let comma = if inside.trim_start().starts_with('}') { "" } else { ", " };
                self.lines[at] =
                    format!("{start} {{{}{value}{closed}{comma}{inside}", opened.join("{"));
                return;
            }
            if rest.is_empty() {
                let comment = if after.starts_with('#') { after } else { self.newline };
                let gap = if after.starts_with('#') { " " } else { "" };
                self.lines[at] = format!("{start} {value}{gap}{comment}");
                return;
            }
            let mut content = (at + 1..block.end).filter_map(|n| Some((n, depth(&self.lines[n])?)));
            let last = content.by_ref().take_while(|&(_, depth)| depth > indent).last();
            (block, indent, keys) = (at + 1..last.map_or(at, |(n, _)| n) + 1, indent + 2, rest);
        }
        let added = keys.iter().enumerate().map(|(level, key)| {
            let value = if level + 1 == keys.len() { format!(" {value}") } else { String::new() };
            format!("{:indent$}{key}:{value}{}", "", self.newline, indent = indent + 2 * level)
        });
        self.lines.splice(block.end..block.end, added.collect::<Vec<_>>());
    }
}
