//! What one check found. What could not be known is never taken for a pass.

use serde::Serialize;

use crate::error::Refusal;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Ok,
    Unknown,
    Warning,
    Fault,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// The check's name, which is the same in every language.
    pub check: &'static str,
    /// The agent, card, client or program that it is about, when the check has several.
    pub subject: Option<String>,
    pub state: State,
    pub detail: String,
    pub fix: Option<String>,
    #[serde(flatten)]
    pub place: Option<Place>,
}

/// The line of a file that a finding is about.
#[derive(Clone, Debug, Serialize)]
pub struct Place {
    /// Below the project's folder.
    pub file: String,
    pub line: usize,
}

/// Makes the findings of the check with this name.
#[derive(Clone, Copy)]
pub struct Check(pub &'static str);

impl Check {
    pub fn ok(self, detail: impl AsRef<str>) -> Finding {
        self.finds(State::Ok, detail.as_ref())
    }

    pub fn unknown(self, detail: impl AsRef<str>) -> Finding {
        self.finds(State::Unknown, detail.as_ref())
    }

    pub fn warning(self, detail: impl AsRef<str>) -> Finding {
        self.finds(State::Warning, detail.as_ref())
    }

    pub fn fault(self, detail: impl AsRef<str>, fix: impl AsRef<str>) -> Finding {
        self.finds(State::Fault, detail.as_ref()).fix(fix)
    }

    /// An error as a fault. Its fix is the error's own hint, or else `fix`.
    pub fn failed(self, error: &anyhow::Error, fix: impl AsRef<str>) -> Finding {
        let hint = error.downcast_ref::<Refusal>().map(|refusal| refusal.hint.as_str());
        self.fault(format!("{error:#}"), hint.unwrap_or(fix.as_ref()))
    }

    fn finds(self, state: State, detail: &str) -> Finding {
        let detail = text::one_line(detail);
        Finding { check: self.0, subject: None, state, detail, fix: None, place: None }
    }
}

impl Finding {
    pub fn about(self, subject: impl AsRef<str>) -> Self {
        Self { subject: Some(text::one_line(subject.as_ref())), ..self }
    }

    pub fn at(self, file: &str, line: usize) -> Self {
        let place = Some(Place { file: file.to_owned(), line });
        Self { place, ..self.about(format!("{file}:{line}")) }
    }

    pub fn fix(self, fix: impl AsRef<str>) -> Self {
        Self { fix: Some(text::one_line(fix.as_ref())), ..self }
    }
}

pub fn has_fault(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.state == State::Fault)
}
