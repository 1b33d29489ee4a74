//! What only the owner can move on, each with the command that does it.

use anyhow::Result;
use serde::Serialize;

use super::cycles::Cycle;
use super::{Line, Tone, said};
use crate::backlog::Status;
use crate::board::{Board, Card, State, Stores};
use crate::ids::CardId;
use crate::lang::t;
use crate::ledger::Outcome;
use crate::ledger::event::Awaited;
use crate::workspace::Workspace;

/// The most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Paused,
    Setup,
    Drift,
    Approval,
    Blocked,
    Waiting,
    Interrupted,
    Backlog,
}

#[derive(Clone, Debug, Serialize)]
pub struct Need {
    pub kind: Kind,
    pub card: Option<CardId>,
    pub why: String,
    pub command: String,
}

/// `cycles` must hold the open ones.
pub fn find(
    workspace: &Workspace,
    stores: &Stores,
    board: &Board,
    cycles: &[Cycle],
) -> Result<Vec<Need>> {
    let need = |kind, why: String, command: &str| Need {
        kind,
        card: None,
        why,
        command: command.to_owned(),
    };
    let open: Vec<&Cycle> = cycles.iter().filter(|cycle| cycle.ended.is_none()).collect();
    let mut needs = Vec::new();
    needs.extend(
        stores.ledger.pause()?.map(|pause| need(Kind::Paused, pause.reason, "roll loop resume")),
    );
    if workspace.policy.test.is_none() {
        needs.push(need(
            Kind::Setup,
            "there is no `test` command to gate cards with".into(),
            "roll init",
        ));
    }
    needs.extend(
        board.cards().iter().filter_map(|card| of_card(card, &open, stores.facts.loop_is_alive)),
    );
    needs.extend(stores.backlog.problems().split_first().map(|(first, more)| {
        let (line, what) = (first.line, &first.what);
        let why = match more.len() {
            0 => format!("line {line}: {what}"),
            more => format!("line {line}: {what} (and {more} more)"),
        };
        need(Kind::Backlog, why, "roll backlog lint")
    }));
    needs.sort_by_key(|need| need.kind);
    Ok(needs)
}

pub fn of_card(card: &Card, open: &[&Cycle], loop_is_alive: bool) -> Option<Need> {
    let id = &card.row.id;
    let last = card.tally.and_then(|tally| tally.last.as_ref());
    let go = |kind| (!loop_is_alive).then(|| (kind, "roll loop go".to_owned()));
    let (kind, command) = match (card.state, &card.row.status) {
        (State::Drift, _) => (Kind::Drift, format!("roll backlog reopen {id}")),
        (State::Blocked, Status::Unknown(_)) => (Kind::Backlog, "roll backlog lint".to_owned()),
        // A card that the owner put on hold is no news to them.
        (State::Blocked, _)
            if card.is_spent || last.is_some_and(|last| last.outcome == Outcome::Failed) =>
        {
            (Kind::Blocked, format!("roll backlog unblock {id}"))
        }
        (State::Waiting, _) if card.is_parked => {
            (Kind::Approval, format!("roll loop approve {id}"))
        }
        (State::Waiting, _) if last.is_some() => {
            match open.iter().find(|cycle| cycle.card.as_ref() == Some(id))?.awaits {
                Some(Awaited::Approval) => (Kind::Approval, format!("roll loop approve {id}")),
                Some(Awaited::Checkout) => (Kind::Waiting, "roll loop go".to_owned()),
                Some(Awaited::Host) => (Kind::Waiting, format!("roll delta status --story {id}")),
                Some(Awaited::Forge | Awaited::Limit | Awaited::Loop) | None => go(Kind::Waiting)?,
            }
        }
        (State::Todo, _) if last.is_some_and(|last| last.ended.is_none()) => go(Kind::Interrupted)?,
        _ => return None,
    };
    let why = card.why.as_deref().unwrap_or(card.state.name());
    let why = why.strip_suffix(&format!("; run `{command}`")).unwrap_or(why).to_owned();
    Some(Need { kind, card: Some(id.clone()), why, command })
}

impl Need {
    pub fn label(&self) -> (Tone, &'static str) {
        match self.kind {
            Kind::Paused => (Tone::Warn, "paused"),
            Kind::Setup => (Tone::Bad, "not set up"),
            Kind::Drift => (Tone::Bad, "drift"),
            Kind::Approval | Kind::Waiting => (Tone::Warn, "waiting"),
            Kind::Blocked => (Tone::Bad, "blocked"),
            Kind::Interrupted => (Tone::Warn, "stopped"),
            Kind::Backlog => (Tone::Warn, "backlog"),
        }
    }

    /// What it is about, and then what to type.
    pub fn lines(&self) -> [Line; 2] {
        let (tone, label) = self.label();
        let card = self.card.as_ref().map_or(String::new(), |card| format!("{card} "));
        let what = Line::headed(tone, label).and(Tone::Strong, card);
        let how = match (self.kind, &self.card) {
            (Kind::Blocked, Some(card)) => {
                Line::labelled("").command(format!("roll loop log {card}")).quiet(t!(", then "))
            }
            (Kind::Drift, Some(card)) => {
                Line::labelled("").command(format!("roll backlog show {card}")).quiet(t!(", then "))
            }
            _ => Line::labelled(""),
        };
        [what.plain(said(&self.why)), how.command(&self.command)]
    }
}
