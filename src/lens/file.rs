//! A lens as a file: read leniently to select, strictly to validate, and written as a draft.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::persona_in;
use super::{BASE, Lens, Mode, PerSignal, Registry, SIGNALS, context};
use crate::config::front_matter;
use crate::config::yaml::Node;
use crate::error::{describe, refuse};
use crate::files::{self, MIB};
use crate::lang::{Message, msg};

const MODES: [(&str, Mode); 3] =
    [("augment", Mode::Augment), ("rewrite", Mode::Rewrite), ("decompose", Mode::Decompose)];

/// The keys that a valid lens has, each with the keys below it.
const REQUIRED: [(&str, &[&str]); 13] = [
    ("name", &[]),
    ("status", &[]),
    ("extends", &[]),
    ("signals", &SIGNALS),
    ("context_loaders", &["files", "entities", "skills", "glob_hints"]),
    ("default_mode", &[]),
    ("quality_bar", &[]),
    ("prompt_improvement_patterns", &[]),
    ("mode_escalation", &["rewrite_when", "decompose_when"]),
    ("out_of_scope", &[]),
    ("related_lenses", &[]),
    ("created", &[]),
    ("updated", &[]),
];

const LISTS: [&str; 4] =
    ["quality_bar", "prompt_improvement_patterns", "out_of_scope", "related_lenses"];

pub(super) fn load(path: &Path) -> Result<Option<Lens>> {
    files::load_text(path, MIB)?.map_or(Ok(None), |file| parse(path, &file.text))
}

/// Takes whatever has a name. A value of the wrong kind counts as absent; [`validate`] names it.
pub(super) fn parse(path: &Path, text: &str) -> Result<Option<Lens>> {
    let Some((document, body)) = front_matter(path, text)? else { return Ok(None) };
    let root = document.root();
    let word = |node: &Node, key| node.get(key).iter().flat_map(Node::text).next();
    let name = word(&root, "name").ok_or_else(|| root.wrong("has no `name`", "give it one"))?;
    let (top, signals, loaders) =
        (Some(root.clone()), root.get("signals"), root.get("context_loaders"));
    let list = |parent: &Option<Node>, key| -> Vec<String> {
        let node = parent.as_ref().and_then(|parent| parent.get(key));
        node.iter().flat_map(Node::items).flat_map(|item| line(&item)).collect()
    };
    let weights = signals.as_ref().and_then(|signals| signals.get("weights"));
    let weight = |key| whole_number(&weights.as_ref()?.get(key)?);
    let patterns = root.get("prompt_improvement_patterns");
    let improvements = (patterns.iter().flat_map(Node::items))
        .filter_map(|item| word(&item, "signal").zip(word(&item, "suggestion")));
    let mode = root.get("default_mode").iter().flat_map(|node| node.one_of(&MODES)).next();
    let threshold = root.get("threshold").as_ref().and_then(whole_number);
    Ok(Some(Lens {
        name,
        status: word(&root, "status").unwrap_or_default().to_lowercase(),
        extends: word(&root, "extends").filter(|parent| !parent.is_empty()),
        mode: mode.unwrap_or_default(),
        threshold: threshold.filter(|&number| number > 0).unwrap_or(2),
        signals: PerSignal::new(SIGNALS.map(|key| list(&signals, key))),
        weights: PerSignal::new(SIGNALS.map(|key| weight(key).unwrap_or(1))),
        files: list(&loaders, "files"),
        entities: list(&loaders, "entities"),
        quality_bar: list(&top, "quality_bar"),
        improvements: improvements.collect(),
        body: body.trim().replace("\r\n", "\n").replace('\r', "\n"),
    }))
}

/// An unquoted `- Errors: name the file` is a map to YAML, and a line to whoever wrote it.
fn line(item: &Node) -> Result<String> {
    match item.is_map().then(|| item.entries()).transpose()?.as_deref() {
        Some([entry]) => Ok(format!("{}: {}", entry.key(), entry.text()?)),
        _ => item.text(),
    }
}

fn whole_number(node: &Node) -> Option<u64> {
    node.number().into_iter().find(|number| number.fract() == 0.0).map(|number| number as u64)
}

/// What is wrong with a lens. Each line starts with the file.
#[derive(Debug, Default, serde::Serialize)]
pub struct LensFaults {
    pub errors: Vec<Message>,
    pub warnings: Vec<Message>,
}

/// `registry` holds the lenses beside it, and `root` is their project.
pub fn validate(path: &Path, registry: &Registry, root: &Path) -> LensFaults {
    let mut report = LensFaults::default();
    if let Err(error) = report.examine(path, registry, root) {
        report.errors.push(describe(&error));
    }
    report
}

impl LensFaults {
    fn examine(&mut self, path: &Path, registry: &Registry, root: &Path) -> Result<()> {
        let shown = path.display();
        let file = files::load_text(path, MIB)?;
        let file = file.ok_or_else(|| refuse(msg!("{shown}: no such file"), "name a lens"))?;
        let (document, _) = front_matter(path, &file.text)?.ok_or_else(|| {
            refuse(msg!("{shown}:1: there is no front matter"), "start it with a line `---`")
        })?;
        let top = document.root();
        self.check_shape(&top)?;
        self.check_values(&top, &path.file_stem().unwrap_or_default().to_string_lossy());
        if top.get("name").is_none() {
            return Ok(());
        }
        let Some(lens) = parse(path, &file.text)? else { return Ok(()) };

        let mut doubts: Vec<_> = doubt_about_parents(&lens, registry).into_iter().collect();
        let outside = lens.files.iter().chain(&lens.entities);
        let outside = outside.filter(|named| context::inside(root, named).is_none());
        doubts.extend(outside.map(|named| msg!("{named} is outside the project, and is left out")));
        doubts.extend(persona_in(&file.text));
        self.warnings = doubts.iter().map(|doubt| msg!("{shown}: {doubt}")).collect();
        Ok(())
    }

    fn note<T>(&mut self, result: Result<T>) {
        self.errors.extend(result.err().as_ref().map(describe));
    }

    fn require(
        &mut self,
        holds: bool,
        node: &Node,
        what: impl Into<Message>,
        hint: impl Into<Message>,
    ) {
        if !holds {
            self.errors.push(describe(&node.wrong(what, hint)));
        }
    }

    fn check_shape(&mut self, top: &Node) -> Result<()> {
        const LIST: [&str; 2] = ["must be a list", "write `[a, b]`, or `[]` for none"];
        let entries = top.entries()?;
        for (key, below) in REQUIRED {
            let Some(node) = entries.iter().find(|entry| entry.key() == key) else {
                self.require(false, top, msg!("has no `{key}`"), "add it");
                continue;
            };
            self.require(!LISTS.contains(&key) || node.is_list(), node, LIST[0], LIST[1]);
            for key in below {
                match node.get(key) {
                    Some(list) => self.require(list.is_list(), &list, LIST[0], LIST[1]),
                    None => self.require(false, node, msg!("has no `{key}`"), LIST[1]),
                }
            }
        }
        Ok(())
    }

    fn check_values(&mut self, top: &Node, stem: &str) {
        for node in top.entries().into_iter().flatten() {
            match node.key() {
                "name" => self.require(
                    node.text().is_ok_and(|name| name == stem),
                    &node,
                    msg!("must be `{stem}`, as the file is named"),
                    "rename one of the two",
                ),
                "status" => {
                    self.note(node.one_of(&[("active", ()), ("candidate", ()), ("deprecated", ())]))
                }
                "extends" => self.note(top.read("extends", Node::text)),
                "default_mode" => self.note(node.one_of(&MODES)),
                "threshold" if top.get("threshold").is_some() => self.require(
                    whole_number(&node) >= Some(1),
                    &node,
                    "must be a whole number, 1 or more",
                    "leave it out for 2",
                ),
                "prompt_improvement_patterns" if node.is_list() => {
                    for item in node.items() {
                        let is_whole = item.get("signal").and(item.get("suggestion")).is_some();
                        self.require(
                            is_whole,
                            &item,
                            "needs `signal` and `suggestion`",
                            "add both",
                        );
                    }
                }
                "signals" => match node.entries_of("weights") {
                    Ok(weights) => weights.iter().for_each(|weight| {
                        let known = msg!("use one of: {}", SIGNALS.join(", "));
                        self.require(
                            SIGNALS.contains(&weight.key()),
                            weight,
                            "is no signal",
                            &known,
                        );
                        let what = "must be a whole number, 0 or more";
                        self.require(whole_number(weight).is_some(), weight, what, "write digits");
                    }),
                    wrong => self.note(wrong),
                },
                _ => {}
            }
        }
    }
}

fn doubt_about_parents(lens: &Lens, registry: &Registry) -> Option<Message> {
    let mut chain = vec![lens.name.as_str()];
    let mut next = lens.extends.as_deref();
    while let Some(parent) = next {
        let is_cycle = chain.contains(&parent);
        chain.push(parent);
        if is_cycle {
            return Some(msg!("`extends` makes a cycle: {}", chain.join(" -> ")));
        }
        match registry.lenses().find(|other| other.name == parent) {
            Some(found) => next = found.extends.as_deref(),
            // Every draft extends the base lens, which a project need not have.
            None if parent == BASE => return None,
            None => {
                return Some(msg!("`extends` leads to `{parent}`, and there is no such lens"));
            }
        }
    }
    None
}

/// A new lens, as `roll lens init` is told it.
pub struct NewLens {
    pub name: String,
    pub extends: Option<String>,
    pub mode: Mode,
    pub threshold: Option<u64>,
    pub signals: PerSignal<Vec<String>>,
}

impl NewLens {
    /// A valid candidate.
    pub fn text(&self, today: &str) -> String {
        // JSON is YAML, with every value quoted.
        let list = |values: &Vec<String>| {
            let values = values.iter().map(|value| value.trim()).filter(|value| !value.is_empty());
            values.map(|value| json!(value).to_string()).collect::<Vec<_>>().join(", ")
        };
        let signals: String = (SIGNALS.iter().zip(self.signals.each()))
            .map(|(key, values)| format!("  {key}: [{}]\n", list(values)))
            .collect();
        let scalar =
            |name: &str| match name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
                true if !matches!(name, "null" | "true" | "false") => name.to_owned(),
                _ => json!(name).to_string(),
            };
        format!(
            "---
name: {name}
status: candidate
extends: {extends}
{threshold}signals:
{signals}context_loaders:
  files: []
  entities: []
  skills: []
  glob_hints: []
default_mode: {mode}
quality_bar: []
prompt_improvement_patterns: []
mode_escalation:
  rewrite_when: []
  decompose_when: []
out_of_scope: []
related_lenses: []
created: {today}
updated: {today}
---

# {title}

## Facts that the code does not show

## Mistakes that keep coming back
",
            name = scalar(&self.name),
            title = self.name,
            extends = self.extends.as_deref().map_or("null".to_owned(), scalar),
            threshold = self.threshold.map_or(String::new(), |n| format!("threshold: {n}\n")),
            mode = self.mode.name(),
        )
    }
}
