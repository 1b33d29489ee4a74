//! Turns a tracker's issues into cards, once each.
//!
//! Anyone can open an issue, so a stranger's waits for the owner, and no issue's text is a command.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::Result;

use super::add::add_chosen;
use super::brief::issue_number;
use super::idea::kind_of_label;
use super::import::{Intake, Skipped, criteria_in};
use super::{NewCard, NewCriterion, Status};
use crate::ids::{CardId, CardKind};
use crate::text::one_line;

pub(super) const AWAITS_OWNER: &str = "its author has no write access; promote it to build it";

/// An issue in a forge's tracker.
#[derive(Clone, Debug, PartialEq)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub url: String,
    pub open: bool,
    pub labels: Vec<String>,
    pub author_can_write: bool,
}

#[derive(Clone, Debug, Default)]
pub struct SyncOptions {
    /// An issue with one of these is Todo whoever wrote it.
    pub labels: Vec<String>,
    pub dry_run: bool,
}

/// Issue 13 becomes `US-GH-13`, or a FIX or REFACTOR by its labels. An issue that has a row, a
/// card's folder or a commit in `used` is skipped, whatever its labels are now.
pub fn sync(
    root: &Path,
    issues: &[Issue],
    options: &SyncOptions,
    used: &HashSet<CardId>,
) -> Result<Intake> {
    let (ids, (cards, skipped)) = add_chosen(root, used, options.dry_run, |_, taken| {
        let mut known: HashMap<_, _> =
            taken.iter().filter_map(|id| Some((issue_number(id)?, id.clone()))).collect();
        let (mut cards, mut skipped) = (Vec::new(), Vec::new());
        for issue in issues {
            if let Some(id) = known.get(&issue.number) {
                skipped.push(Skipped::known(&format!("#{} {}", issue.number, issue.title), id));
                continue;
            }
            let kind = issue
                .labels
                .iter()
                .find_map(|label| kind_of_label(label))
                .unwrap_or(CardKind::Story);
            let id: CardId = format!("{}-GH-{}", kind.prefix(), issue.number).parse()?;
            known.insert(issue.number, id.clone());
            cards.push(card(id, issue, &options.labels));
        }
        Ok((cards.clone(), (cards, skipped)))
    })?;
    Ok(Intake::new("issues", &cards, ids, skipped, Vec::new()))
}

fn card(id: CardId, issue: &Issue, wanted: &[String]) -> NewCard {
    let is_wanted = |label: &String| {
        wanted.iter().any(|name| name.trim().to_lowercase() == label.to_lowercase())
    };
    let status = match issue.open {
        false => Status::Legacy,
        true if issue.author_can_write || issue.labels.iter().any(is_wanted) => Status::TODO,
        true => Status::Deferred(AWAITS_OWNER.to_owned()),
    };
    let title = Some(one_line(&issue.title)).filter(|title| !title.is_empty());
    let card = NewCard::new(id.kind(), title.unwrap_or_else(|| format!("Issue {}", issue.number)));
    NewCard {
        id: Some(id),
        description: format!("From {}\n\n{}", issue.url, issue.body),
        criteria: criteria_in(&issue.body).into_iter().map(NewCriterion::unchecked).collect(),
        epic: Some("issues".to_owned()),
        status,
        ..card
    }
}
