//! What one check found. What could not be known is never taken for a pass.

use serde::Serialize;

use crate::error::Refusal;
use crate::lang::Message;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Unknown,
    Warning,
    Fault,
}

#[derive(Clone, Debug, Serialize)]
pub struct HealthFinding {
    /// The check's name, which is the same in every language.
    pub check: &'static str,
    /// The agent, card, client or program that it is about, when the check has several.
    pub subject: Option<String>,
    pub state: Health,
    pub detail: Message,
    pub fix: Option<Message>,
    #[serde(flatten)]
    pub place: Option<Location>,
}

/// The line of a file that a finding is about.
#[derive(Clone, Debug, Serialize)]
pub struct Location {
    /// Below the project's folder.
    pub file: String,
    pub line: usize,
}

/// Makes the findings of the check with this name.
#[derive(Clone, Copy)]
pub struct HealthCheck(pub &'static str);

impl HealthCheck {
    pub fn ok(self, detail: impl Into<Message>) -> HealthFinding {
        self.finds(Health::Ok, detail.into())
    }

    pub fn unknown(self, detail: impl Into<Message>) -> HealthFinding {
        self.finds(Health::Unknown, detail.into())
    }

    pub fn warning(self, detail: impl Into<Message>) -> HealthFinding {
        self.finds(Health::Warning, detail.into())
    }

    pub fn fault(self, detail: impl Into<Message>, fix: impl Into<Message>) -> HealthFinding {
        self.finds(Health::Fault, detail.into()).fix(fix)
    }

    /// An error as a fault. Its fix is the error's own hint, or else `fix`.
    pub fn failed(self, error: &anyhow::Error, fix: impl Into<Message>) -> HealthFinding {
        let hint = error.downcast_ref::<Refusal>().map(|refusal| refusal.hint.clone());
        self.fault(crate::error::with_causes(error), hint.unwrap_or(fix.into()))
    }

    fn finds(self, state: Health, detail: Message) -> HealthFinding {
        let detail = detail.edit(text::one_line);
        HealthFinding { check: self.0, subject: None, state, detail, fix: None, place: None }
    }
}

impl HealthFinding {
    pub fn about(self, subject: impl AsRef<str>) -> Self {
        Self { subject: Some(text::one_line(subject.as_ref())), ..self }
    }

    pub fn at(self, file: &str, line: usize) -> Self {
        let place = Some(Location { file: file.to_owned(), line });
        Self { place, ..self.about(format!("{file}:{line}")) }
    }

    pub fn fix(self, fix: impl Into<Message>) -> Self {
        Self { fix: Some(fix.into().edit(text::one_line)), ..self }
    }
}

pub fn has_fault(findings: &[HealthFinding]) -> bool {
    findings.iter().any(|finding| finding.state == Health::Fault)
}
