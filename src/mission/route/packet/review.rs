//! A reviewer's verdict on a packet, kept in a file beside it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::error::refuse;
use crate::files::{self, MIB};
use crate::lang::msg;
use crate::ledger::Ledger;
use crate::ledger::event::Event;
use crate::mission::parse_word;
use crate::role::document;
use crate::text;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr, strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum PacketVerdict {
    Accept,
    AcceptWithNotes,
    Reject,
    Blocked,
}

impl PacketVerdict {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn is_against(self) -> bool {
        matches!(self, Self::Reject | Self::Blocked)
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
pub struct PacketReview {
    pub verdict: PacketVerdict,
    pub reviewer: String,
    pub reason: Option<String>,
    pub corrections: Vec<String>,
    pub next_owner: Option<String>,
    pub checks: Checks,
}

impl PacketReview {
    /// The file that holds the verdicts on `packet`.
    pub fn path(packet: &Path) -> PathBuf {
        packet.with_extension("verdict.md")
    }

    /// The newest verdict on `packet`, without its checks.
    pub fn load(packet: &Path) -> Result<Option<Self>> {
        let path = Self::path(packet);
        let Some(file) = files::load_text(&path, 8 * MIB)? else { return Ok(None) };
        let document = document::read_markdown(&file.text);
        let lines_of = |name: &str| -> Vec<String> {
            let source = document.find(name).first().map_or("", |it| it.body_source.as_str());
            let lines = source.lines().map(|line| line.trim_start_matches("- ").trim());
            lines.filter(|line| !["", "?", "None."].contains(line)).map(str::to_owned).collect()
        };
        let first_of = |name: &str| lines_of(name).into_iter().next();
        let verdict = parse_word(&first_of("verdict").unwrap_or_default()).map_err(|hint| {
            refuse(msg!("{}:1: it does not start with a verdict", path.display()), hint)
        })?;
        Ok(Some(Self {
            verdict,
            reviewer: first_of("reviewer").unwrap_or_default(),
            reason: first_of("reason"),
            corrections: lines_of("required-corrections"),
            next_owner: first_of("next-owner"),
            checks: Checks::default(),
        }))
    }

    /// Writes `<packet>.verdict.md`, with the verdicts before it kept below.
    pub fn save(&self, packet: &Path) -> Result<PathBuf> {
        let verdict = self.verdict.name();
        if self.verdict == PacketVerdict::Blocked && self.reason.is_none() {
            return Err(refuse("`blocked` needs a reason", "add `--reason \"…\"`"));
        }
        let asks_for_changes =
            matches!(self.verdict, PacketVerdict::Reject | PacketVerdict::AcceptWithNotes);
        if asks_for_changes && self.corrections.iter().all(|text| text.trim().is_empty()) {
            let message = msg!("`{verdict}` needs at least one correction");
            return Err(refuse(message, "add `--correction \"…\"` for each"));
        }
        let path = Self::path(packet);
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

/// A verdict on a packet, as the ledger has it.
#[derive(Serialize)]
pub struct Recorded {
    /// The packet's file, from the top of the project, or a card's id.
    pub packet: String,
    pub verdict: PacketVerdict,
    pub at: Timestamp,
}

/// The last verdict on each packet, newest first.
pub fn load_recorded(ledger: &Ledger) -> Result<Vec<Recorded>> {
    let mut all: Vec<Recorded> = Vec::new();
    for entry in ledger.latest("packet_reviewed", u32::MAX)? {
        if let Event::PacketReviewed { packet, verdict } = entry.event
            && all.iter().all(|newer| newer.packet != packet)
        {
            let verdict = parse_word(&verdict).map_err(anyhow::Error::msg)?;
            all.push(Recorded { packet, verdict, at: entry.at });
        }
    }
    Ok(all)
}
