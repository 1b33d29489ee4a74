//! The warnings that the owner has yet to deal with: what a reviewer found in work that it
//! accepted, and what a builder wanted known.

use std::collections::HashSet;

use anyhow::Result;
use serde::Serialize;

use crate::board::{Board, Stores};
use crate::ids::CardId;
use crate::lang::Message;
use crate::ledger::event::{Event, Warner};
use crate::{text, workspace};

/// What a warning is about.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WarningSubject {
    Card(CardId),
    Epic(String),
}

#[derive(Clone, Debug, Serialize)]
pub struct OpenWarning {
    /// What the owner types for it. The same words about the same source have the same name.
    pub name: String,
    #[serde(flatten)]
    pub source: WarningSubject,
    pub by: Warner,
    pub text: Message,
}

impl WarningSubject {
    pub fn name(&self) -> &str {
        match self {
            Self::Card(card) => card.as_str(),
            Self::Epic(epic) => epic,
        }
    }
}

impl OpenWarning {
    pub fn new(source: WarningSubject, by: Warner, text: Message) -> Self {
        let words = text::one_line(&text).to_lowercase();
        let digest = workspace::digest(format!("{}\n{words}", source.name()).as_bytes());
        Self { name: format!("w{}", &digest[..7]), source, by, text }
    }

    /// The `task-key` of the card that is made of it.
    pub fn key(&self) -> String {
        format!("warning-{}", self.name)
    }
}

/// Newest first. A warning about a card lasts only while the card is Done.
pub fn load(stores: &Stores, board: &Board) -> Result<Vec<OpenWarning>> {
    let mut warnings = Vec::new();
    for entry in stores.ledger.warnings()? {
        match (entry.card, entry.event) {
            (Some(card), Event::Warned(warning)) => {
                warnings.push(OpenWarning::new(
                    WarningSubject::Card(card),
                    warning.by,
                    warning.text,
                ));
            }
            (_, Event::EpicReviewed { epic, findings, .. }) => {
                let warn = |text| {
                    OpenWarning::new(WarningSubject::Epic(epic.clone()), Warner::Reviewer, text)
                };
                warnings.extend(findings.into_iter().map(Message::verbatim).map(warn));
            }
            _ => {}
        }
    }
    if warnings.is_empty() {
        return Ok(warnings);
    }
    let mut closed = stores.ledger.closed_warnings()?;
    let keys: HashSet<&str> =
        stores.backlog.rows().iter().filter_map(|row| row.imported.as_deref()).collect();
    let stands = |source: &WarningSubject| match source {
        WarningSubject::Card(id) => {
            board.card(id).is_some_and(|card| card.state.is_finished() && card.undoes.is_none())
        }
        WarningSubject::Epic(_) => true,
    };
    warnings.retain(|warning| {
        stands(&warning.source)
            && !keys.contains(warning.key().as_str())
            && closed.insert(warning.name.clone())
    });
    Ok(warnings)
}
