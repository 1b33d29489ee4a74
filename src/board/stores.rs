//! Reads all three stores at once, for a command that only looks.

use std::collections::HashSet;
use std::sync::mpsc;

use anyhow::Result;

use super::{Board, Card, Facts, Merges};
use crate::backlog::{self, Backlog};
use crate::error::refuse;
use crate::forge::Base;
use crate::git::history::History;
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::ledger::Ledger;
use crate::workspace::Workspace;
use crate::{text, threads};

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
        // A card's row changes after git does, so reading it before the tip shows no false drift.
        let (tell_read, is_read) = mpsc::channel();
        let parse = move || {
            backlog::with_text(workspace.root(), |text| {
                tell_read.send(()).map(|()| Backlog::parse(text))
            })
        };
        let load_rest = move || {
            let cached = History::load_cached(&workspace.repo);
            is_read.recv()?;
            Self::load_after(workspace, Backlog::default(), cached)
        };
        let (backlog, rest) = threads::both(parse, load_rest);
        Ok(Self { backlog: backlog??, ..rest? })
    }

    /// The other two stores, for a backlog that is already read.
    pub fn load_beside(workspace: &Workspace, backlog: Backlog) -> Result<Self> {
        Self::load_after(workspace, backlog, History::default())
    }

    fn load_after(workspace: &Workspace, backlog: Backlog, known: History) -> Result<Self> {
        let ledger = workspace.open_ledger()?;
        let facts = Facts::load(workspace, &ledger)?;
        let base = Base::find(workspace)?;
        let history = read_history(workspace, &base, known)?;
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
    read_history(workspace, &Base::find(workspace)?, History::default())
}

fn read_history(workspace: &Workspace, base: &Base, mut known: History) -> Result<History> {
    let Some(tip) = base.find_tip(&workspace.repo)? else { return Ok(History::default()) };
    known.update(&workspace.repo, &tip)?;
    Ok(known)
}

impl<'a> Board<'a> {
    /// The card that a person means by `typed`, or a refusal that names the nearest one.
    pub fn find(&self, typed: &str) -> Result<&Card<'a>> {
        CardId::from_typed(typed).ok().and_then(|id| self.card(&id)).ok_or_else(|| {
            let nearest =
                text::nearest(typed, self.cards().iter().map(|card| card.row.id.as_str()));
            let hint = nearest.map_or(Message::default(), |id| msg!("the nearest is {id}; "));
            refuse(
                msg!("there is no card {} in the backlog", text::clip(&text::one_line(typed), 60)),
                msg!("{hint}`roll backlog` lists the cards"),
            )
        })
    }
}
