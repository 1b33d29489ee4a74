//! Draws evidence for people: the review page, the index of all cards and a pull request's text.
//!
//! What is drawn is only a view. It follows from the manifest and from where the card stands, so
//! it can be deleted and drawn again, and nothing reads a fact back from it.

mod changes;
mod figures;
mod folder;
mod highlight;
mod index;
mod old;
mod outputs;
mod page;
mod pull_request;
mod terminal;
mod verdict;

#[cfg(test)]
mod samples;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::manifest::{Evidence, Moment};
use crate::ids::{CardId, Oid};
use crate::lang::{self, Message};
use crate::templates::Templates;

pub use folder::latest_page;
pub use index::{IndexEntry, draw_index};
pub use old::{OldEvidence, draw_old, load_old};
pub use pull_request::{inert, pull_request_body};
pub use verdict::{checked, headline, proofs};

/// Where a cycle's work stands now, by git and the ledger.
#[derive(Clone, Debug, PartialEq)]
pub enum MergeState {
    Merged {
        commit: Oid,
    },
    Reverted {
        commit: Oid,
        revert: Oid,
    },
    /// Holds the reason.
    Waiting(Message),
    NotMerged,
}

/// What the manifest cannot know, because it is stored before the merge.
#[derive(Clone, Debug, PartialEq)]
pub struct Context {
    pub standing: MergeState,
    pub evidence_id: Oid,
    /// The pull request's number and address.
    pub pull: Option<(u64, String)>,
    pub commit_url: Option<String>,
    /// What happened after the evidence was stored.
    pub later: Vec<Moment>,
    /// What an audit would say against the evidence.
    pub faults: Vec<Message>,
}

/// The name of a card's review page, in the folder of each of its cycles.
pub fn page_name(card: &CardId) -> String {
    format!("{card}-review.html")
}

/// Writes the cycle's folder below `card_folder`, with `ac-map.json` and the `latest` link beside
/// it. Returns `<card_folder>/latest/<ID>-review.html`.
pub fn draw(
    templates: &Templates,
    card_folder: &Path,
    evidence: &Evidence,
    context: &Context,
) -> Result<PathBuf> {
    let kept = folder::FileLayout::of(evidence);
    let data = lang::speaking(lang::owner(), || page::data(evidence, context, &kept));
    let page = templates.render("pages/review.html", &data)?;
    folder::write(card_folder, evidence, context, &kept, &page)
}
