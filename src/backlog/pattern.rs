//! Blocks, defers and releases the cards that a pattern names. A finished card never changes.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::sync::AWAITS_OWNER;
use super::{Backlog, Row, Status, quote, set_status};
use crate::error::refuse;
use crate::ids::CardId;
use crate::lang::msg;

#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    Block(String),
    Defer(String),
    /// Makes blocked and deferred cards Todo. A prefix leaves out the issues that await the owner.
    Unblock,
    /// Makes blocked and deferred cards Todo, those issues too.
    Promote,
}

/// The cards that a pattern matched, in file order.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct StatusChanges {
    pub changed: Vec<CardId>,
    pub finished: Vec<CardId>,
    /// Already so, or not something that this move changes.
    pub unchanged: Vec<CardId>,
}

/// `pattern` is a whole ID or the start of one up to a `-`, in any case. `is_delivered` names the
/// cards that git shows as done, whatever their rows say. Matching nothing is refused.
pub fn move_cards(
    root: &Path,
    pattern: &str,
    to: &Move,
    is_delivered: impl Fn(&CardId) -> bool,
) -> Result<StatusChanges> {
    let prefix = pattern.trim().trim_end_matches('*').trim_end_matches('-');
    let (mut matched, mut finished) = (Vec::new(), HashSet::new());
    let changed = set_status(root, |row| {
        let (start, rest) = row.id.as_str().split_at_checked(prefix.len())?;
        if !start.eq_ignore_ascii_case(prefix) || !(rest.is_empty() || rest.starts_with('-')) {
            return None;
        }
        matched.push(row.id.clone());
        if row.status.is_finished() || is_delivered(&row.id) {
            finished.insert(row.id.clone());
            return None;
        }
        to.status_for(row, rest.is_empty())
    })?;
    if matched.is_empty() {
        let hint = Backlog::load(root)?.hint_near(prefix);
        bail!(refuse(msg!("no card matches {}", quote(pattern)), hint));
    }
    let mut seen: HashSet<_> = changed.iter().cloned().collect();
    matched.retain(|id| seen.insert(id.clone()));
    let (finished, unchanged) = matched.into_iter().partition(|id| finished.contains(id));
    Ok(StatusChanges { changed, finished, unchanged })
}

impl Move {
    /// A row that someone has in hand, or that may mean anything, is released only by its whole ID.
    fn status_for(&self, row: &Row, is_named: bool) -> Option<Status> {
        let awaits_owner =
            matches!(&row.status, Status::Deferred(reason) if reason == AWAITS_OWNER);
        match (self, &row.status) {
            (_, Status::Unknown(_)) if !is_named => None,
            (Self::Block(_) | Self::Defer(_) | Self::Unblock, _) if awaits_owner && !is_named => {
                None
            }
            (Self::Block(reason), _) => Some(Status::Blocked(crate::text::one_line(reason))),
            (Self::Defer(reason), _) => Some(Status::Deferred(crate::text::one_line(reason))),
            (_, Status::Blocked(_) | Status::Deferred(_)) => Some(Status::TODO),
            (_, Status::InProgress | Status::Unknown(_)) if is_named => Some(Status::TODO),
            _ => None,
        }
    }
}
