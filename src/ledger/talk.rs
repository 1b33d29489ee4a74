//! What the ledger knows of the owner's requests, of pull requests, and of warnings.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rusqlite::params;

use super::event::{Event, Published};
use super::{Entry, Ledger, Outcome};
use crate::ids::{CardId, Oid};
use crate::model::Cause;

/// The owner's last request to take a card's merge out again.
#[derive(Clone, Debug, PartialEq)]
pub struct Undo {
    pub commit: Oid,
    /// No cycle has carried it out, given it up or been cancelled.
    pub is_pending: bool,
}

impl Ledger {
    pub fn undos(&self) -> Result<HashMap<CardId, Undo>> {
        let mut undos = HashMap::new();
        for entry in self.latest_for_each_card("undo_requested")? {
            let (Some(card), Event::UndoRequested { commit }) = (entry.card, entry.event) else {
                continue;
            };
            let since = "WHERE card = ? AND seq > ? ORDER BY seq";
            let last = self.cycle_rows(since, params![card.as_str(), entry.seq])?.pop();
            let is_pending = last.is_none_or(|cycle| {
                cycle.ended.is_none()
                    || cycle.outcome == Outcome::Failed && cycle.cause != Some(Cause::Card)
            });
            undos.insert(card, Undo { commit, is_pending });
        }
        Ok(undos)
    }

    /// Each card's last entry of one type, newest first.
    pub fn latest_for_each_card(&self, event_type: &str) -> Result<Vec<Entry>> {
        self.entries(
            "WHERE seq IN (SELECT max(seq) FROM events WHERE type = ? GROUP BY card) ORDER BY seq DESC",
            [event_type],
        )
    }

    /// The `/roll` commands on the card's pull requests that were acted on, and the replies.
    pub fn commands_heard(&self, card: &CardId) -> Result<Vec<Entry>> {
        let filter = "WHERE type IN ('heard', 'replied') AND card = ? ORDER BY seq";
        self.entries(filter, [card.as_str()])
    }

    /// The pull requests of dropped cards that Roll has yet to close.
    pub fn pulls_to_close(&self) -> Result<Vec<(CardId, Published)>> {
        let filter = "WHERE type IN ('published', 'pull_closed', 'drop_requested', 'pardoned')
                        AND card IN (SELECT card FROM events WHERE type = 'drop_requested') ORDER BY seq";
        let (mut pulls, mut dropped) = (HashMap::new(), HashSet::new());
        for entry in self.entries(filter, [])? {
            let Some(card) = entry.card else { continue };
            match entry.event {
                Event::Published(pull) => _ = pulls.insert(card, pull),
                Event::PullClosed { .. } => _ = pulls.remove(&card),
                Event::DropRequested => _ = dropped.insert(card),
                _ => _ = dropped.remove(&card),
            }
        }
        Ok(pulls.into_iter().filter(|(card, _)| dropped.contains(card)).collect())
    }

    /// The entries that hold warnings, about a card or an epic. Newest first.
    pub fn warnings(&self) -> Result<Vec<Entry>> {
        self.entries("WHERE type IN ('warned', 'epic_reviewed') ORDER BY +seq DESC", [])
    }

    /// The names of the warnings that the owner has dealt with.
    pub fn closed_warnings(&self) -> Result<HashSet<String>> {
        let entries = self.latest("warning_closed", u32::MAX)?.into_iter();
        let names = entries.filter_map(|entry| match entry.event {
            Event::WarningClosed { name } => Some(name),
            _ => None,
        });
        Ok(names.collect())
    }
}
