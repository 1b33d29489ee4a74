//! What the forge's CI says of the base, or of a card's pull request.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::Serialize;

use super::{Line, Tone};
use crate::error::refuse;
use crate::forge::ci::{Ci, readiness};
use crate::forge::host::HostError;
use crate::forge::{Base, Forge, HostClient};
use crate::git::names;
use crate::ids::{CardId, Oid};
use crate::lang::{self, Message, msg, t};
use crate::workspace::Workspace;

#[derive(Serialize)]
pub struct CiReport {
    /// The base's name, or the pull request's number.
    subject: String,
    commit: Oid,
    ci: CiState,
    details: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum CiState {
    Passed,
    Failed,
    Running,
    NeedsPerson,
    Absent,
}

impl CiReport {
    /// Asks again, for as long as `patience`, until CI has passed or failed.
    pub fn fetch(workspace: &Workspace, card: Option<&str>, patience: Duration) -> Result<Self> {
        let hosted = HostClient::find(workspace)?;
        Forge::refresh(workspace)?;
        let base = Base::find(workspace)?;
        let (subject, commit) = match card {
            Some(typed) => find_pull(&hosted, &base, typed)?,
            None => (base.branch.clone(), base.tip(&workspace.repo)?),
        };
        let deadline = Instant::now() + patience;
        let ci = loop {
            let (answer, left) = (
                hosted.fetch_ci(&commit, &base.branch),
                deadline.saturating_duration_since(Instant::now()),
            );
            let pause = match answer {
                Ok(Ci::Absent | Ci::Running(_) | Ci::Missing(_))
                | Err(HostError::Unavailable(_))
                    if !left.is_zero() =>
                {
                    hosted.settings.poll
                }
                Err(HostError::Limited { wait }) if wait < left => wait,
                Err(HostError::Refused(why)) => bail!(refuse(why, "put that right, and ask again")),
                answer => break answer?,
            };
            std::thread::sleep(pause.min(left));
        };

        let (ci, details) = match ci {
            Ci::Passed => (CiState::Passed, Vec::new()),
            Ci::Failed(jobs) => (CiState::Failed, jobs.into_iter().map(|job| job.name).collect()),
            Ci::Running(names) | Ci::Missing(names) => (CiState::Running, names),
            Ci::NeedsPerson(names) => {
                let why = readiness::needs_person(&names);
                (CiState::NeedsPerson, vec![lang::say(&why)])
            }
            Ci::Absent => (CiState::Absent, Vec::new()),
        };
        Ok(Self { subject, commit, ci, details })
    }

    pub fn has_passed(&self) -> bool {
        self.ci == CiState::Passed
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.ci, CiState::Running | CiState::Absent)
    }

    pub fn lines(&self) -> Vec<Line> {
        let head = match self.ci {
            CiState::Passed => Line::new(Tone::Good, t!("CI passed")),
            CiState::Failed => Line::new(Tone::Bad, t!("CI failed")),
            CiState::Running => Line::new(Tone::Warn, t!("CI is running")),
            CiState::NeedsPerson => Line::new(Tone::Warn, t!("CI needs a person")),
            CiState::Absent => Line::new(Tone::Warn, t!("CI has not reported")),
        };
        let subject = &self.subject;
        let mut lines = vec![head.plain(t!(" on {subject}, {}", self.commit.short()))];
        for detail in &self.details {
            lines.push(Line::new(Tone::Plain, "  ").plain(detail).wrapped());
        }
        lines
    }
}

fn find_pull(hosted: &HostClient, base: &Base, typed: &str) -> Result<(String, Oid)> {
    let card = CardId::from_typed(typed)
        .map_err(|error| refuse(Message::of(&error), "`roll backlog` lists the cards"))?;
    let pull = hosted.host.find_pull(&names::branch(&card), &base.branch)?;
    let pull = pull.ok_or_else(|| {
        refuse(msg!("{card} has no pull request"), msg!("see `roll supervisor why {card}`"))
    })?;
    Ok((format!("#{}", pull.number), pull.head))
}
