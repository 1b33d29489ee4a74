//! What a card's builder and reviewer are told of the work around it.

use anyhow::Result;
use serde::Serialize;

use crate::backlog;
use crate::board::{self, Merges};
use crate::ids::Oid;
use crate::model::Brief;
use crate::text::{self, fenced};
use crate::workspace::Workspace;

const LONGEST_REQUIREMENT: usize = 48 * 1024;
const LONGEST_MERGE: usize = 4 * 1024;
const LONGEST_LIST: usize = 48 * 1024;

/// Each part is fenced, and absent when there is nothing to tell.
#[derive(Default, Serialize)]
pub(super) struct Background {
    /// What the card's epic was designed from.
    requirement: Option<String>,
    /// The merges of the cards that it depends on.
    dependencies: Option<String>,
    /// Its own last merge, if it was reopened since.
    merged_before: Option<String>,
    was_reverted: bool,
}

impl Background {
    pub fn load(workspace: &Workspace, brief: &Brief) -> Result<Self> {
        let requirement = backlog::load_requirement(workspace.root(), &brief.epic)?;
        let requirement = requirement.as_deref().map(show_requirement);
        // Most cards have neither, and the history is costly to read.
        if brief.depends_on.is_empty() && !brief.is_reopened {
            return Ok(Self { requirement, ..Self::default() });
        }

        let (history, merges) = (board::load_history(workspace)?, Merges::load(&workspace.repo)?);
        let delivery = |card| history.delivery(card, merges.of(card));
        let delivered: Vec<Oid> =
            brief.depends_on.iter().filter_map(delivery).map(|merge| merge.commit).collect();
        let own = delivery(&brief.id);
        Ok(Self {
            requirement,
            dependencies: show_merges(workspace, &delivered)?,
            was_reverted: own.as_ref().is_some_and(|merge| merge.revert.is_some()),
            merged_before: show_merges(workspace, own.map(|merge| merge.commit).as_slice())?,
        })
    }
}

pub(super) fn show_requirement(requirement: &str) -> String {
    fenced(&text::head_and_tail(requirement, LONGEST_REQUIREMENT))
}

/// Each commit's ID, message and changed files.
pub(super) fn show_merges(workspace: &Workspace, merges: &[Oid]) -> Result<Option<String>> {
    let mut shown = Vec::new();
    for merge in merges {
        let description = text::plain(&workspace.repo.describe_commit(merge)?);
        shown.push(text::head_and_tail(&description, LONGEST_MERGE));
    }
    let all = text::head_and_tail(&shown.join("\n\n"), LONGEST_LIST);
    Ok((!merges.is_empty()).then(|| fenced(&all)))
}
