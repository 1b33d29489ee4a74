//! What a step says of its own work, and whether its evidence is enough.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use strum::{Display, IntoStaticStr, VariantArray};

use super::verdict;
use super::verdict::ArtifactVerdict;
use crate::error::refuse;
use crate::files::{self, MIB};
use crate::lang::{Message, msg};
use crate::mission::Confidence;
use crate::mission::{StepDefinition, parse_word};
use crate::role::artifact::slug;
use crate::role::contract::{Contract, EvidenceKind};
use crate::role::hand_back::{self, Problem};
use crate::text;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum StepOutcome {
    Done,
    Partial,
    Failed,
    Blocked,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Support {
    Supports,
    Partial,
    Contradicts,
    Missing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepHandBack {
    pub outcome: StepOutcome,
    #[serde(default)]
    pub summary: String,
    pub artifact: Option<ArtifactRef>,
    pub gate: Option<String>,
    pub scope: Option<Vec<String>>,
    #[serde(default)]
    pub evidence: Vec<Citation>,
    pub verdict: Option<ArtifactVerdict>,
    #[serde(default)]
    pub findings: Vec<Value>,
    pub confidence: Option<Confidence>,
    #[serde(default)]
    pub gaps: Vec<String>,
    #[serde(default)]
    pub risks: Vec<String>,
    pub next_artifact: Option<String>,
    pub reason: Option<String>,
    /// Picks one of the mission's escalations.
    pub trigger: Option<String>,
    /// The keys that only some missions read.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArtifactRef {
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub path: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Citation {
    pub kind: EvidenceKind,
    pub reference: String,
    pub claim: String,
    pub status: Support,
    pub notes: Option<String>,
}

impl StepHandBack {
    /// Reads the object that ends `message`. A verdict alone says that the review is done.
    pub fn parse(message: &str) -> Result<Self, Problem> {
        let mut said: Map<String, Value> = hand_back::parse(message)?;
        tidy(&mut said);
        if said.contains_key("verdict") {
            said.entry("outcome").or_insert("done".into());
        }
        serde_json::from_value(said.into()).map_err(|error| {
            Message::verbatim(text::clip(&text::one_line(&error.to_string()), 300))
        })
    }

    /// Reads a file that the owner has named.
    pub fn load(path: &Path) -> anyhow::Result<Self> {
        let shown = path.display();
        let hint = "write one JSON object, such as {\"outcome\": \"done\", \"summary\": \"…\"}";
        let file = files::load_text(path, MIB)?;
        let file = file.ok_or_else(|| refuse(msg!("there is no file {shown}"), hint))?;
        Self::parse(&file.text).map_err(|problem| {
            let is_json = file.text.trim_start().starts_with('{');
            match serde_json::from_str::<Value>(&file.text) {
                Err(error) if is_json => refuse(msg!("{shown}:{}: {error}", error.line()), hint),
                _ => refuse(msg!("{shown}:1: {problem}"), hint),
            }
        })
    }

    pub fn done(summary: &str) -> Self {
        Self {
            outcome: StepOutcome::Done,
            summary: summary.to_owned(),
            artifact: None,
            gate: None,
            scope: None,
            evidence: Vec::new(),
            verdict: None,
            findings: Vec::new(),
            confidence: None,
            gaps: Vec::new(),
            risks: Vec::new(),
            next_artifact: None,
            reason: None,
            trigger: None,
            rest: Map::new(),
        }
    }

    /// The step did its work, whatever it found.
    pub fn is_finished(&self) -> bool {
        self.outcome == StepOutcome::Done && !self.is_blocked()
    }

    /// Done, and not against the work that it reviewed.
    pub fn is_clear(&self) -> bool {
        self.outcome == StepOutcome::Done
            && matches!(self.verdict, None | Some(ArtifactVerdict::Accept))
    }

    pub fn is_blocked(&self) -> bool {
        self.outcome == StepOutcome::Blocked || self.verdict == Some(ArtifactVerdict::Blocked)
    }

    /// Its reason, or failing that its summary, with its findings.
    pub fn why(&self) -> Message {
        let findings = self.findings.iter().filter_map(|finding| {
            finding.as_str().or(finding["text"].as_str()).or(finding["title"].as_str())
        });
        let reason = self.reason.as_deref().unwrap_or(&self.summary).trim();
        let parts: Vec<_> =
            [reason].into_iter().chain(findings).filter(|it| !it.is_empty()).collect();
        if parts.is_empty() {
            msg!("no reason was given")
        } else {
            Message::verbatim(parts.join("\n- "))
        }
    }

    /// What makes it invalid for `step`, whose artifact has these `names`, and what is only worth
    /// a warning.
    pub fn check(
        &self,
        step: &StepDefinition,
        contract: &Contract,
        names: &[String],
    ) -> (Vec<Message>, Vec<Message>) {
        let (mut errors, mut warnings) = (Vec::new(), Vec::new());
        let mut demand = |holds: bool, error: Message| errors.extend((!holds).then_some(error));
        let is_done = self.outcome == StepOutcome::Done;
        demand(!self.summary.trim().is_empty(), msg!("the hand-back has no `summary`"));
        demand(
            self.is_clear() || self.reason.as_ref().is_some_and(|reason| !reason.trim().is_empty()),
            msg!("the hand-back needs a `reason`, unless it is done and accepted"),
        );
        demand(
            !(step.reviews && is_done) || self.verdict.is_some(),
            msg!("the hand-back of a review needs a `verdict`"),
        );
        if let Some(kind) = self.artifact.as_ref().and_then(|named| named.kind.as_ref()) {
            let wanted = &step.produces;
            let error = msg!("the hand-back names a `{kind}`, and the step produces `{wanted}`");
            demand(names.iter().any(|name| slug(name) == slug(kind)), error);
        }
        if let Some(gate) = &self.gate {
            let error = msg!("the hand-back claims the gate `{gate}`, which is not this step's");
            demand(step.passes.as_ref() == Some(gate), error);
        }
        if let Some((said, own)) = self.scope.as_ref().zip(contract.write_scope.as_ref()) {
            let error =
                msg!("the hand-back's `scope` must be exactly {}", Value::from(own.clone()));
            demand(said == own, error);
        }
        for (number, item) in (1..).zip(&self.evidence) {
            let error = msg!("evidence item {number} needs a `reference` and a `claim`");
            demand(!item.reference.trim().is_empty() && !item.claim.trim().is_empty(), error);
        }
        let shortfall = self.shortfall(contract);
        match self.verdict {
            Some(ArtifactVerdict::Accept) => errors.extend(shortfall),
            None if is_done => warnings.extend(shortfall),
            _ => {}
        }
        let is_accept = self.verdict == Some(ArtifactVerdict::Accept);
        if is_accept && self.confidence == Some(Confidence::Low) {
            warnings.push(msg!("it accepts with low confidence"));
        }
        if is_accept && self.evidence.iter().any(|item| item.status == Support::Missing) {
            warnings.push(msg!("it accepts while some evidence is missing"));
        }
        let is_against = self.is_blocked() || self.verdict == Some(ArtifactVerdict::Reject);
        if is_against && self.gaps.is_empty() && self.next_artifact.is_none() {
            warnings.push(msg!("it names neither `gaps` nor a `next_artifact`"));
        }
        (errors, warnings)
    }

    fn shortfall(&self, contract: &Contract) -> Vec<Message> {
        let is_cited = |kind: &EvidenceKind| {
            self.evidence.iter().any(|item| item.kind == *kind && item.status != Support::Missing)
        };
        let absent = required_evidence(contract).into_iter().filter(|kind| !is_cited(kind));
        let absent = absent.map(|kind| {
            let kind = json!(kind);
            msg!("the hand-back cites no `{}` evidence", kind.as_str().unwrap_or_default())
        });
        let against = self.evidence.iter().filter(|item| item.status == Support::Contradicts);
        let against = against.map(|item| msg!("the evidence contradicts: {}", item.claim));
        absent.chain(against).collect()
    }
}

pub fn required_evidence(contract: &Contract) -> Vec<EvidenceKind> {
    contract.evidence.clone().unwrap_or(vec![EvidenceKind::Reasoning])
}

/// Rewrites what agents commonly write for a key into its one shape. Nothing that speaks against
/// the work is dropped.
fn tidy(said: &mut Map<String, Value>) {
    let stated = said
        .get("verdict")
        .and_then(Value::as_str)
        .and_then(|words| verdict::read(words).verdict());
    said.extend(stated.map(|verdict| ("verdict".to_owned(), verdict.to_string().into())));
    said.retain(|key, value| match key.as_str() {
        "outcome" | "summary" | "reason" | "verdict" if !value.is_null() => {
            key != "verdict" || !value.is_string() || !is_blank(value)
        }
        "confidence" => value.as_str().is_some_and(|it| parse_word::<Confidence>(it).is_ok()),
        "artifact" | "gate" | "scope" | "evidence" | "findings" | "gaps" | "risks"
        | "next_artifact" | "trigger" | "unchanged" => !is_blank(value),
        _ => !value.is_null(),
    });
    let as_word = |value: &mut Value| {
        if let Value::String(word) = value {
            *word = slug(word);
        }
    };
    let as_text = |value: &mut Value| {
        if !value.is_string() {
            *value = value.to_string().into();
        }
    };
    for (key, value) in said {
        let is_list = matches!(key.as_str(), "scope" | "evidence" | "findings" | "gaps" | "risks");
        if is_list && !value.is_array() {
            *value = Value::Array(vec![value.take()]);
        }
        match (key.as_str(), value) {
            ("outcome" | "confidence", word) => as_word(word),
            ("reason" | "next_artifact", words) => as_text(words),
            ("gaps" | "risks", Value::Array(items)) => items.iter_mut().for_each(as_text),
            ("evidence", Value::Array(items)) => {
                let fields = items.iter_mut().filter_map(Value::as_object_mut).flatten();
                let words = fields.filter(|(key, _)| matches!(key.as_str(), "kind" | "status"));
                words.for_each(|(_, word)| as_word(word));
            }
            ("artifact", Value::Object(named)) => named.retain(|_, value| !is_blank(value)),
            // By hand, the command has already named the file.
            ("artifact", path @ Value::String(_)) => *path = json!({ "path": path.take() }),
            _ => {}
        }
    }
}

/// Whether it only says that there is nothing to say.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(words) => ["", "none", "null", "n-a", "no", "false"].contains(&&*slug(words)),
        Value::Array(items) => items.is_empty(),
        _ => false,
    }
}
