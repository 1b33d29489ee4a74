//! Reads all three stores at once, for a command that only looks.

use std::collections::HashSet;

use anyhow::Result;

use super::{Board, Card, Facts, Merges};
use crate::backlog::{self, Backlog};
use crate::error::refuse;
use crate::forge::Base;
use crate::git::history::History;
use crate::ids::CardId;
use crate::ledger::Ledger;
use crate::text;
use crate::workspace::Workspace;

pub struct Stores {
    pub backlog: Backlog,
    pub base: Base,
    pub history: History,
    pub ledger: Ledger,
    pub facts: Facts,
}

impl Stores {
    /// Uses the base as it was last fetched, and never the network.
    pub fn load(workspace: &Workspace) -> Result<Self> {
        let text = backlog::load_text(workspace.root())?;
        // A card's row changes after git does, so reading it before the tip shows no false drift.
        let (backlog, rest) = std::thread::scope(|scope| {
            let rest = scope.spawn(|| Self::load_beside(workspace, Backlog::default()));
            (Backlog::parse(&text), rest.join())
        });
        Ok(Self { backlog, ..crate::error::joined(rest)? })
    }

    /// The other two stores, for a backlog that is already read.
    pub fn load_beside(workspace: &Workspace, backlog: Backlog) -> Result<Self> {
        let ledger = workspace.open_ledger()?;
        let facts = Facts::load(workspace, &ledger)?;
        let base = Base::find(workspace)?;
        let history = read_history(workspace, &base)?;
        Ok(Self { backlog, base, history, ledger, facts })
    }

    pub fn board(&self) -> Board<'_> {
        Board::new(&self.backlog, &self.history, &self.facts)
    }
}

/// The IDs that a new card may not have, since it would inherit their merges or their failures.
pub fn load_used_ids(workspace: &Workspace) -> Result<HashSet<CardId>> {
    let history = load_history(workspace)?;
    let mut used: HashSet<_> = history.used_ids().cloned().collect();
    used.extend(Merges::load(&workspace.repo)?.into_cards());
    used.extend(workspace.open_ledger()?.tallies()?.into_keys());
    Ok(used)
}

pub fn load_history(workspace: &Workspace) -> Result<History> {
    read_history(workspace, &Base::find(workspace)?)
}

fn read_history(workspace: &Workspace, base: &Base) -> Result<History> {
    let mut history = History::default();
    if let Some(tip) = base.find_tip(&workspace.repo)? {
        history.update(&workspace.repo, &tip)?;
    }
    Ok(history)
}

impl<'a> Board<'a> {
    /// The card that a person means by `typed`, or a refusal that names the nearest one.
    pub fn find(&self, typed: &str) -> Result<&Card<'a>> {
        CardId::from_typed(typed).ok().and_then(|id| self.card(&id)).ok_or_else(|| {
            let nearest =
                text::nearest(typed, self.cards().iter().map(|card| card.row.id.as_str()));
            let hint = nearest.map_or(String::new(), |id| format!("the nearest is {id}; "));
            refuse(
                format!(
                    "there is no card {} in the backlog",
                    text::clip(&text::one_line(typed), 60)
                ),
                format!("{hint}`roll backlog` lists the cards"),
            )
        })
    }
}
