//! The cards that evidence can be about: the backlog's, and those that only git remembers.
//!
//! A clone of a project that does not track `.roll/` has no backlog, and all of its evidence.

use std::collections::BTreeSet;

use anyhow::Result;

use super::find;
use super::view::MergeState;
use crate::backlog::{self, Backlog, Row};
use crate::board::{State, Stores};
use crate::error::{describe, refuse};
use crate::git::history::Delivery;
use crate::ids::{CardId, Oid};
use crate::lang::{Message, msg};
use crate::ledger::Ledger;
use crate::text;
use crate::workspace::Workspace;

/// A card, with what git says of its merge.
pub struct AttestedCard {
    pub id: CardId,
    pub row: Option<Row>,
    pub state: State,
    why: Option<Message>,
    /// Its last merge, unless the owner has overruled that.
    pub delivery: Option<Delivery>,
    overruled: Option<Delivery>,
    /// It was split, so its parts hold the evidence.
    pub is_split: bool,
}

impl AttestedCard {
    /// Where the work that `evidence` records stands now.
    pub fn standing(&self, evidence: &Oid) -> MergeState {
        let overruled = self.overruled.as_ref().filter(|o| o.evidence.as_ref() == Some(evidence));
        match self.delivery.as_ref().or(overruled).cloned() {
            Some(Delivery { commit, revert: None, .. }) => MergeState::Merged { commit },
            Some(Delivery { commit, revert: Some(revert), .. }) => {
                MergeState::Reverted { commit, revert }
            }
            None => match (self.state, &self.why) {
                (State::Waiting, Some(why)) => MergeState::Waiting(why.clone()),
                _ => MergeState::NotMerged,
            },
        }
    }

    fn lacks_evidence(&self, workspace: &Workspace) -> Result<bool> {
        let wanted = self.delivery.as_ref().and_then(|delivery| delivery.evidence.as_ref());
        Ok(!find::is_kept(&workspace.repo, &self.id, wanted)?)
    }
}

pub struct AttestedCards {
    /// The backlog's in its order, then the others by ID.
    pub subjects: Vec<AttestedCard>,
    pub ledger: Ledger,
    pub warnings: Vec<Message>,
}

impl AttestedCards {
    /// Every card. Asks origin only if the evidence of a merge is not here.
    pub fn load(workspace: &Workspace) -> Result<Self> {
        let cards = Self::read(workspace)?;
        for subject in cards.subjects.iter().filter(|subject| subject.delivery.is_some()) {
            if subject.lacks_evidence(workspace)? {
                return cards.refreshed(workspace);
            }
        }
        Ok(cards)
    }

    /// Only the one that a person means by `typed`. Asks origin only if its evidence is not here.
    pub fn load_one(workspace: &Workspace, typed: &str) -> Result<Self> {
        let mut cards = Self::read(workspace)?;
        if cards.subjects[cards.place_of(typed)?].lacks_evidence(workspace)? {
            cards = cards.refreshed(workspace)?;
        }
        let place = cards.place_of(typed)?;
        cards.subjects = vec![cards.subjects.swap_remove(place)];
        Ok(cards)
    }

    fn place_of(&self, typed: &str) -> Result<usize> {
        let is_meant = |s: &AttestedCard| CardId::from_typed(typed).is_ok_and(|id| id == s.id);
        self.subjects.iter().position(is_meant).ok_or_else(|| {
            let nearest = text::nearest(typed, self.subjects.iter().map(|s| s.id.as_str()));
            let hint = match nearest {
                Some(id) => msg!("the nearest is {id}; `roll backlog` lists the cards"),
                None => msg!("`roll backlog` lists the cards"),
            };
            refuse(msg!("there is no card {}", text::clip(&text::one_line(typed), 60)), hint)
        })
    }

    fn refreshed(mut self, workspace: &Workspace) -> Result<Self> {
        match find::fetch(&workspace.repo) {
            Ok(true) => return Self::read(workspace),
            Ok(false) => {}
            Err(error) => self.warnings.push(msg!("cannot fetch evidence: {}", describe(&error))),
        }
        Ok(self)
    }

    fn read(workspace: &Workspace) -> Result<Self> {
        let root = workspace.root();
        let has_backlog = root.join(backlog::FILE).try_exists()?;
        let backlog = if has_backlog { Backlog::load(root)? } else { Backlog::default() };
        let stores = Stores::load_beside(workspace, backlog)?;
        let merge_of = |id: &CardId| stores.history.delivery(id, stores.facts.merges.of(id));
        let rows = stores.backlog.rows();
        let wholes: BTreeSet<_> = rows.iter().filter_map(|row| row.split_from.as_ref()).collect();
        let (mut subjects, mut seen) = (Vec::new(), BTreeSet::new());
        for card in stores.board().cards().iter().filter(|card| seen.insert(&card.row.id)) {
            let id = card.row.id.clone();
            subjects.push(AttestedCard {
                row: Some(card.row.clone()),
                state: card.state,
                why: card.why.clone(),
                delivery: card.delivery.clone(),
                overruled: merge_of(&id).filter(|_| card.delivery.is_none()),
                is_split: wholes.contains(&id),
                id,
            });
        }
        let rowless: BTreeSet<_> =
            stores.history.used_ids().filter(|id| !seen.contains(id)).collect();
        subjects.extend(rowless.into_iter().filter_map(|id| {
            let delivery = merge_of(id)?;
            Some(AttestedCard {
                id: id.clone(),
                row: None,
                state: if delivery.revert.is_some() { State::Drift } else { State::Done },
                why: None,
                delivery: Some(delivery),
                overruled: None,
                is_split: false,
            })
        }));
        if subjects.is_empty() && !has_backlog {
            return Err(refuse(
                msg!("there is no {}, and no card has merged here", backlog::FILE),
                "run `roll init`",
            ));
        }
        Ok(Self { subjects, ledger: stores.ledger, warnings: Vec::new() })
    }
}
