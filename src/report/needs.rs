//! The one list of what only the owner can move on, each with the command that does it.
//!
//! `inbox`, `status`, `next`, `mission status` and the morning page all read it. A new source of needs is a
//! function that returns them, and a line in [`find`].

mod missions;

use anyhow::Result;
use serde::{Serialize, Serializer};

pub use self::missions::of_missions;
use super::cycles::ShownCycle;
use super::warnings::{self, OpenWarning, WarningSubject};
use super::{Line, Tone, said};
use crate::backlog::Status;
use crate::board::{Board, Card, State, Stores};
use crate::ids::{CardId, RunId};
use crate::lang::{Message, msg, t};
use crate::ledger::Outcome;
use crate::ledger::event::{Awaited, Warner, reason_for};
use crate::workspace::Workspace;

/// What the owner is needed for. The most pressing sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NeedKind {
    Paused,
    Setup,
    Drift,
    Question,
    Approval,
    Blocked,
    Waiting,
    Interrupted,
    Backlog,
    Warning,
}

/// What a need is about.
#[derive(Clone, Debug, PartialEq)]
pub enum NeedSubject {
    Project,
    Card(CardId),
    Epic(String),
    Run(RunId),
    Delegation(RunId, CardId),
    /// A packet's file, or a card's id.
    Packet(String),
}

#[derive(Clone, Debug, Serialize)]
pub struct Need {
    pub kind: NeedKind,
    #[serde(flatten)]
    pub subject: NeedSubject,
    pub why: Message,
    pub command: String,
    /// The command that takes a warning off the list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dismiss: Option<String>,
    /// The builder's own words, which end `why`.
    #[serde(skip)]
    pub question: Option<String>,
}

/// `cycles` must hold the open ones.
pub fn find(
    workspace: &Workspace,
    stores: &Stores,
    board: &Board,
    cycles: &[ShownCycle],
) -> Result<Vec<Need>> {
    let is_alive = stores.facts.loop_is_alive;
    let open: Vec<&ShownCycle> = cycles.iter().filter(|cycle| cycle.ended.is_none()).collect();
    let mut needs = of_project(workspace, stores)?;
    let of_missions = of_missions(workspace, &stores.ledger, is_alive)?;
    // A delegation speaks for its card.
    let is_delegated =
        |card: &&Card| of_missions.iter().any(|need| need.subject.card() == Some(&card.row.id));
    let cards = board.cards().iter().filter(|card| !is_delegated(card));
    needs.extend(cards.filter_map(|card| of_card(card, &open, is_alive)));
    needs.extend(of_missions);
    needs.extend(warnings::load(stores, board)?.into_iter().map(of_warning));
    needs.sort_by_key(|need| need.kind);
    Ok(needs)
}

fn of_project(workspace: &Workspace, stores: &Stores) -> Result<Vec<Need>> {
    let mut needs = Vec::new();
    if let Some(pause) = stores.ledger.pause()? {
        needs.push(Need::new(
            NeedKind::Paused,
            NeedSubject::Project,
            pause.reason,
            "roll loop resume",
        ));
    }
    if workspace.policy.test.is_none() {
        let why = "there is no `test` command to gate cards with";
        needs.push(Need::new(NeedKind::Setup, NeedSubject::Project, why, "roll init"));
    }
    if let Some((first, more)) = stores.backlog.problems().split_first() {
        let (line, what) = (first.line, &first.what);
        let why = match more.len() {
            0 => msg!("line {line}: {what}"),
            more => msg!("line {line}: {what} (and {more} more)"),
        };
        needs.push(Need::new(NeedKind::Backlog, NeedSubject::Project, why, "roll backlog lint"));
    }
    Ok(needs)
}

fn of_warning(OpenWarning { name, source, by, text }: OpenWarning) -> Need {
    let subject = match source {
        WarningSubject::Card(card) => NeedSubject::Card(card),
        WarningSubject::Epic(epic) => NeedSubject::Epic(epic),
    };
    let why = match by {
        Warner::Reviewer => msg!("the reviewer warns: {text}"),
        Warner::Builder => msg!("the builder warns: {text}"),
        Warner::Roll => text.clone(),
    };
    Need {
        dismiss: Some(format!("roll inbox dismiss {name}")),
        ..Need::new(NeedKind::Warning, subject, why, format!("roll inbox card {name}"))
    }
}

pub fn of_card(card: &Card, open: &[&ShownCycle], loop_is_alive: bool) -> Option<Need> {
    let id = &card.row.id;
    if let Some(question) = card.question() {
        let (why, command) = (reason_for(question), format!("roll answer {id} \"…\""));
        let need = Need::new(NeedKind::Question, NeedSubject::Card(id.clone()), why, command);
        return Some(Need { question: Some(question.to_owned()), ..need });
    }
    let last = card.tally.and_then(|tally| tally.last.as_ref());
    let go = |kind| (!loop_is_alive).then(|| (kind, "roll loop go".to_owned()));
    let (kind, command) = match (card.state, &card.row.status) {
        (State::Drift, _) => (NeedKind::Drift, format!("roll backlog reopen {id}")),
        (State::Blocked, Status::Unknown(_)) => (NeedKind::Backlog, "roll backlog lint".to_owned()),
        // A card that the owner put on hold is no news to them.
        (State::Blocked, _)
            if card.is_spent || last.is_some_and(|last| last.outcome == Outcome::Failed) =>
        {
            (NeedKind::Blocked, format!("roll backlog unblock {id}"))
        }
        (State::Waiting, _) if card.is_parked => {
            (NeedKind::Approval, format!("roll loop approve {id}"))
        }
        (State::Done, _) if card.undoes.is_some() => match last.and_then(|last| last.awaits) {
            Some(Awaited::Approval) => (NeedKind::Approval, format!("roll loop approve {id}")),
            _ => go(NeedKind::Waiting)?,
        },
        (State::Waiting, _) if last.is_some() => {
            match open.iter().find(|cycle| cycle.card.as_ref() == Some(id))?.awaits {
                Some(Awaited::Approval) => (NeedKind::Approval, format!("roll loop approve {id}")),
                Some(Awaited::Checkout) => (NeedKind::Waiting, "roll loop go".to_owned()),
                Some(Awaited::Host) => {
                    (NeedKind::Waiting, format!("roll delta status --story {id}"))
                }
                Some(Awaited::Answer | Awaited::Forge | Awaited::Limit | Awaited::Loop) | None => {
                    go(NeedKind::Waiting)?
                }
            }
        }
        // A card that has its answer is ready, like any other Todo card.
        (State::Todo, _) if last.is_some_and(|last| last.awaits == Some(Awaited::Answer)) => {
            return None;
        }
        (State::Todo, _) if last.is_some_and(|last| last.ended.is_none()) => {
            go(NeedKind::Interrupted)?
        }
        _ => return None,
    };
    let why = card.why.clone().unwrap_or(card.state.name().into());
    let bare = why.split_at_joint("; ").filter(|(_, last)| *last == msg!("run `{command}`"));
    let why = bare.map_or(why, |(why, _)| why);
    Some(Need::new(kind, NeedSubject::Card(id.clone()), why, command))
}

impl NeedSubject {
    pub fn card(&self) -> Option<&CardId> {
        match self {
            Self::Card(card) | Self::Delegation(_, card) => Some(card),
            Self::Project | Self::Epic(_) | Self::Run(_) | Self::Packet(_) => None,
        }
    }

    /// What the owner knows it by.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Project => None,
            Self::Card(card) | Self::Delegation(_, card) => Some(card.as_str()),
            Self::Run(run) => Some(run.as_str()),
            Self::Epic(name) | Self::Packet(name) => Some(name),
        }
    }
}

/// Every need has the key `card`, which may be null, and may have one more that names its subject.
impl Serialize for NeedSubject {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let other = match self {
            Self::Project | Self::Card(_) => None,
            Self::Epic(epic) => Some(("epic", Some(epic.as_str()))),
            Self::Run(run) => Some(("run", Some(run.as_str()))),
            Self::Delegation(id, _) => Some(("delegation", Some(id.as_str()))),
            Self::Packet(packet) => Some(("packet", Some(packet.as_str()))),
        };
        let card = ("card", self.card().map(CardId::as_str));
        serializer.collect_map([card].into_iter().chain(other))
    }
}

impl Need {
    fn new(
        kind: NeedKind,
        subject: NeedSubject,
        why: impl Into<Message>,
        command: impl Into<String>,
    ) -> Self {
        Self {
            kind,
            subject,
            why: why.into(),
            command: command.into(),
            dismiss: None,
            question: None,
        }
    }

    pub fn shown_why(&self) -> String {
        said(&self.why)
    }

    pub fn label(&self) -> (Tone, &'static str) {
        match self.kind {
            NeedKind::Paused => (Tone::Warn, "paused"),
            NeedKind::Setup => (Tone::Bad, "not set up"),
            NeedKind::Drift => (Tone::Bad, "drift"),
            NeedKind::Question => (Tone::Warn, "question"),
            NeedKind::Warning => (Tone::Warn, "warning"),
            NeedKind::Approval | NeedKind::Waiting => (Tone::Warn, "waiting"),
            NeedKind::Blocked => (Tone::Bad, "blocked"),
            NeedKind::Interrupted => (Tone::Warn, "stopped"),
            NeedKind::Backlog => (Tone::Warn, "backlog"),
        }
    }

    /// What it is about, and then what to type.
    pub fn lines(&self) -> [Line; 2] {
        let (tone, label) = self.label();
        let name = self.subject.name().map_or(String::new(), |name| format!("{name} "));
        let what = Line::headed(tone, label).and(Tone::Strong, name);
        let how = match (self.kind, self.subject.card()) {
            (NeedKind::Blocked, Some(card)) => {
                Line::labelled("").command(format!("roll loop log {card}")).quiet(t!(", then "))
            }
            (NeedKind::Drift, Some(card)) => {
                Line::labelled("").command(format!("roll backlog show {card}")).quiet(t!(", then "))
            }
            _ => Line::labelled(""),
        };
        let how = how.command(&self.command);
        let how = match &self.dismiss {
            Some(dismiss) => how.quiet(t!(", or ")).command(dismiss),
            None => how,
        };
        [what.plain(self.shown_why()), how]
    }

    /// The same with nothing cut short. A question keeps its own lines.
    pub fn whole_lines(&self) -> Vec<Line> {
        let [what, how] = self.lines();
        let Some(question) = self.question() else { return vec![what.wrapped(), how] };
        let (tone, label) = self.label();
        let name = format!("{} ", self.subject.name().unwrap_or_default());
        let mut lead = Line::headed(tone, label).and(Tone::Strong, &name);
        let mut lines = Vec::new();
        for words in question.split('\n') {
            lines.push(lead.plain(words).wrapped());
            lead = Line::labelled("").plain(" ".repeat(name.len()));
        }
        lines.push(how);
        lines
    }

    pub fn question(&self) -> Option<&str> {
        self.question.as_deref()
    }
}
