//! A reviewer's verdict on a packet, kept in a file beside it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::error::refuse;
use crate::files::{self, MIB};
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Accept,
    AcceptWithNotes,
    Reject,
    Blocked,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Accept => "accept",
            Self::AcceptWithNotes => "accept-with-notes",
            Self::Reject => "reject",
            Self::Blocked => "blocked",
        }
    }
}

/// The reviewer's answers. One that was not given is `None`, never yes.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Checks {
    pub scope: Option<bool>,
    pub completeness: Option<bool>,
    pub quality: Option<bool>,
    pub risks: Option<bool>,
    pub readiness: Option<bool>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Review {
    pub verdict: Verdict,
    pub reviewer: String,
    pub reason: Option<String>,
    pub corrections: Vec<String>,
    pub next_owner: Option<String>,
    pub checks: Checks,
}

impl Review {
    /// Writes `<packet>.verdict.md`, with the verdicts before it kept below.
    pub fn save(&self, packet: &Path) -> Result<PathBuf> {
        let verdict = self.verdict.name();
        if self.verdict == Verdict::Blocked && self.reason.is_none() {
            return Err(refuse("`blocked` needs a reason", "add `--reason \"…\"`"));
        }
        let asks_for_changes = matches!(self.verdict, Verdict::Reject | Verdict::AcceptWithNotes);
        if asks_for_changes && self.corrections.iter().all(|text| text.trim().is_empty()) {
            let message = format!("`{verdict}` needs at least one correction");
            return Err(refuse(message, "add `--correction \"…\"` for each"));
        }
        let path = packet.with_extension("verdict.md");
        let earlier =
            files::load_text(&path, 8 * MIB)?.map(|file| format!("\n---\n\n{}", file.text));
        files::replace(&path, (self.page() + earlier.as_deref().unwrap_or_default()).as_bytes())?;
        Ok(path)
    }

    fn page(&self) -> String {
        let line = |text: &str| format!("- {}\n", text::one_line(text));
        let Checks { scope, completeness, quality, risks, readiness } = self.checks;
        let checks = [
            ("Scope", scope),
            ("Completeness", completeness),
            ("Quality", quality),
            ("Risks", risks),
            ("Readiness", readiness),
        ];
        let answer = |(name, answer): (&str, Option<bool>)| {
            format!("- {name}: {}\n", answer.map_or("?", |yes| if yes { "yes" } else { "no" }))
        };
        let corrections: String = self.corrections.iter().map(|text| line(text)).collect();
        [
            format!("## Verdict\n{}\n", self.verdict.name()),
            format!("## Reviewer\n{}", line(&self.reviewer)),
            format!("## Reason\n{}", line(self.reason.as_deref().unwrap_or("?"))),
            format!(
                "## Required Corrections\n{}",
                if corrections.is_empty() { "None.\n" } else { &corrections }
            ),
            format!("## Next Owner\n{}", line(self.next_owner.as_deref().unwrap_or("?"))),
            format!("## Checks\n{}", checks.map(answer).concat()),
        ]
        .join("\n")
    }
}
