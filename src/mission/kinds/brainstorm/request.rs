//! What a brainstorm is asked for.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::yaml::{Document, Node};
use crate::error::refuse;
use crate::lang::msg;

/// How well a claim is founded.
pub const GRADES: [&str; 3] = ["grounded", "mixed", "speculative"];

const SCOUTS: [&str; 8] = [
    "context",
    "user-value",
    "creative-leap",
    "mechanics",
    "market",
    "contrarian",
    "feasibility",
    "quality-bar",
];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct BrainstormRequest {
    pub topic: String,
    pub objective: String,
    pub audience: Option<String>,
    pub constraints: Vec<String>,
    pub search_axes: Vec<String>,
    pub output_mode: String,
    /// How many directions advance.
    pub breadth: usize,
    /// 2 adds scenarios, and 3 the moat.
    pub depth: usize,
    pub novelty_bias: String,
    pub evidence_mode: EvidenceMode,
    /// The roles that stand in for the analysts, if any do.
    pub scouts: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EvidenceMode {
    Strict,
    #[default]
    Mixed,
    Speculative,
    Invention,
}

impl EvidenceMode {
    /// The confidences that a claim of this grade may have.
    pub fn allows(self, grade: &str) -> &'static [&'static str] {
        let count = match (self, grade) {
            (_, "grounded") | (Self::Invention, "mixed") => 3,
            (Self::Strict, _) => 0,
            (Self::Mixed, "speculative") => 1,
            (Self::Mixed | Self::Speculative | Self::Invention, _) => 2,
        };
        &["low", "medium", "high"][..count]
    }
}

impl BrainstormRequest {
    pub fn about(topic: &str) -> Self {
        Self {
            topic: topic.to_owned(),
            objective: "Find the directions that are most worth trying.".to_owned(),
            output_mode: "concepts".to_owned(),
            breadth: 3,
            depth: 1,
            novelty_bias: "medium".to_owned(),
            ..Self::default()
        }
    }

    /// Reads YAML or JSON.
    pub fn load(path: &Path) -> Result<Self> {
        let hint = "write a file with at least `topic:` and `objective:`";
        let document = Document::load(path)?;
        let document =
            document.ok_or_else(|| refuse(msg!("{} is not there", path.display()), hint))?;
        let top = document.root();
        let known = serde_json::to_value(Self::default())?;
        let known = known.as_object().into_iter().flat_map(|keys| keys.keys().map(String::as_str));
        if let Some(stray) = top.entries()?.iter().find(|it| !known.clone().any(|k| k == it.key()))
        {
            let nearest = crate::text::nearest(stray.key(), known.clone()).unwrap_or("topic");
            return Err(stray.wrong("is no part of a request", msg!("did you mean `{nearest}`?")));
        }
        let required = |key: &str| {
            let text = top.read(key, Node::text)?.filter(|text| !text.trim().is_empty());
            text.ok_or_else(|| top.wrong(msg!("has no `{key}`"), hint))
        };
        let up_to = |key: &str, most: usize| {
            top.read(key, |node| {
                let number = node.text()?.trim().parse().ok().filter(|n| (1..=most).contains(n));
                number.ok_or_else(|| node.wrong("is out of range", msg!("write 1 to {most}")))
            })
        };
        let word = |node: &Node, words: &[&'static str]| {
            node.one_of(&words.iter().map(|&word| (word, word)).collect::<Vec<_>>())
        };
        let choice = |key: &str, words: &[&'static str]| {
            top.read(key, |node| Ok(word(node, words)?.replace('-', "_")))
        };
        let scouts = |node: &Node| -> Result<Vec<String>> {
            let named = match node.is_list() {
                true => node.items().iter().map(|it| word(it, &SCOUTS)).collect::<Result<_>>()?,
                false if node.flag()? => Vec::new(),
                false => return Ok(Vec::new()),
            };
            let sent = SCOUTS.iter().enumerate().filter(|(at, it)| *at < 3 || named.contains(it));
            Ok(sent.map(|(_, scout)| format!("{scout}-scout")).collect())
        };
        let modes = [
            ("strict", EvidenceMode::Strict),
            ("mixed", EvidenceMode::Mixed),
            ("speculative", EvidenceMode::Speculative),
            ("invention", EvidenceMode::Invention),
        ];
        let usual = Self::about(&required("topic")?);
        let outputs = ["idea-set", "strategy", "concepts", "opportunity-map"];
        Ok(Self {
            objective: required("objective")?,
            audience: top.read("audience", Node::text)?,
            constraints: top.read("constraints", Node::texts)?.unwrap_or_default(),
            search_axes: top.read("search_axes", Node::texts)?.unwrap_or_default(),
            output_mode: choice("output_mode", &outputs)?.unwrap_or(usual.output_mode),
            breadth: up_to("breadth", 7)?.unwrap_or(usual.breadth),
            depth: up_to("depth", 3)?.unwrap_or(usual.depth),
            novelty_bias: choice("novelty_bias", &["low", "medium", "high"])?
                .unwrap_or(usual.novelty_bias),
            evidence_mode: top.read("evidence_mode", |it| it.one_of(&modes))?.unwrap_or_default(),
            scouts: top.read("scouts", scouts)?.unwrap_or_default(),
            topic: usual.topic,
        })
    }

    /// These parts and no others, a line each.
    pub fn show(&self, parts: &[impl AsRef<str>]) -> String {
        let all = serde_json::json!(self);
        let line = |part: &str| {
            let said = match &all[part] {
                Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
                Value::String(text) => vec![text.as_str()],
                _ => Vec::new(),
            };
            (!said.is_empty()).then(|| format!("{part}: {}", said.join("; ")))
        };
        parts.iter().filter_map(|part| line(part.as_ref())).collect::<Vec<_>>().join("\n")
    }
}
