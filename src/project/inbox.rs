//! What the owner can do with a warning: make a card of it, or dismiss it.

use anyhow::Result;

use crate::backlog::{self, NewCard, NewCriterion};
use crate::board::{self, Stores};
use crate::error::refuse;
use crate::ids::{CardId, CardKind};
use crate::lang::msg;
use crate::ledger::event::Event;
use crate::ledger::{About, Ledger};
use crate::report::warnings::{OpenWarning, WarningSubject};
use crate::text;
use crate::workspace::Workspace;

/// The warnings that `typed` means: one by its name, or all of a card's or an epic's.
pub fn find<'a>(open: &'a [OpenWarning], typed: &str) -> Result<Vec<&'a OpenWarning>> {
    let is_meant = |warning: &&OpenWarning| {
        [&warning.name, warning.source.name()].iter().any(|name| name.eq_ignore_ascii_case(typed))
    };
    let found: Vec<&OpenWarning> = open.iter().filter(is_meant).collect();
    if found.is_empty() {
        let message = msg!("the inbox has no warning `{}`", text::short(typed));
        return Err(refuse(message, "`roll inbox` lists what is in it"));
    }
    Ok(found)
}

pub fn make_card(workspace: &Workspace, stores: &Stores, warning: &OpenWarning) -> Result<CardId> {
    let (about, epic) = match &warning.source {
        WarningSubject::Card(id) => {
            let row = stores.backlog.require(id)?;
            let (brief, _) = backlog::load_brief_with_faults(workspace.root(), row)?;
            (format!("{id}, which has merged: {}", brief.title), brief.epic)
        }
        WarningSubject::Epic(epic) => (format!("the epic {epic}"), epic.clone()),
    };
    let card = NewCard {
        description: format!("This is a warning about {about}\n\n{}", warning.text),
        criteria: vec![NewCriterion::unchecked("What the warning above describes is put right")],
        epic: Some(epic),
        imported: Some(warning.key()),
        ..NewCard::new(CardKind::Fix, text::clip(&text::one_line(&warning.text), 100))
    };
    let id =
        backlog::add_once(workspace.root(), &[card], &board::load_used_ids(workspace)?)?.remove(0);
    dismiss(&stores.ledger, warning)?;
    Ok(id)
}

pub fn dismiss(ledger: &Ledger, warning: &OpenWarning) -> Result<()> {
    ledger.append(About::Loop, Event::WarningClosed { name: warning.name.clone() }).map(drop)
}
