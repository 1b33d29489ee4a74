//! The page that lists every card and links to its evidence.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::page::prose;
use super::verdict::{self, Badge, PageTone};
use super::{MergeState, OldEvidence, figures};
use crate::evidence::manifest::Manifest;
use crate::files;
use crate::ids::CardId;
use crate::lang::{self, t};
use crate::model::Brief;
use crate::templates::Templates;
use crate::text::{clip, count};

/// One card's row.
#[derive(Clone, Debug, PartialEq)]
pub struct IndexEntry {
    id: CardId,
    title: String,
    epic: String,
    label: String,
    tone: PageTone,
    detail: String,
    proofs: Vec<Badge>,
    page: Option<PathBuf>,
    recorded: Option<Timestamp>,
    cost: Option<String>,
}

impl IndexEntry {
    /// A card with evidence in git. `page` is what [`super::draw`] returned.
    pub fn witnessed(manifest: &Manifest, standing: &MergeState, page: &Path) -> Self {
        let Badge { label, tone } = Badge::of_standing(manifest, standing);
        let card = &manifest.card;
        let detail =
            || verdict::reason(manifest, standing).unwrap_or_else(|| verdict::tally(manifest));
        Self {
            tone,
            detail: lang::speaking(lang::owner(), detail),
            proofs: verdict::proofs(manifest).iter().map(|pair| Badge::of_proof(pair.1)).collect(),
            page: Some(page.to_owned()),
            recorded: Some(manifest.recorded),
            cost: Some(figures::total_cost(&manifest.calls)),
            ..Self::without_evidence(&card.id, &card.title, &card.epic, label)
        }
    }

    /// A card with only the TypeScript Roll's evidence.
    pub fn claimed(card: &Brief, old: &OldEvidence) -> Self {
        let detail = || match old.dangling.len() {
            0 => t!("The agent's own claim"),
            files => t!("The agent's own claim, with {} missing", count(files, "file")),
        };
        Self {
            detail: lang::speaking(lang::owner(), detail),
            page: Some(old.page.clone()),
            ..Self::without_evidence(&card.id, &card.title, &card.epic, "Claimed")
        }
    }

    /// `state` is the card's state in the backlog, as in `todo`.
    pub fn without_evidence(id: &CardId, title: &str, epic: &str, state: &str) -> Self {
        let (state, detail) =
            lang::speaking(lang::owner(), || (lang::say(state), t!("No evidence")));
        let (first, rest) = state.split_at(state.ceil_char_boundary(1));
        Self {
            id: id.clone(),
            title: title.to_owned(),
            epic: epic.to_owned(),
            label: first.to_uppercase() + rest,
            tone: PageTone::Plain,
            detail,
            proofs: Vec::new(),
            page: None,
            recorded: None,
            cost: None,
        }
    }

    fn data(&self, folder: &Path) -> Value {
        json!({
            "id": self.id,
            "title": clip(&self.title, 200),
            "badge": { "label": self.label, "tone": self.tone },
            "detail_html": prose(&clip(&self.detail, 200)),
            "proofs": self.proofs,
            "href": self.page.as_ref().map(|page| relative_address(folder, page)),
            "date": self.recorded.map(|at| lang::speaking(lang::owner(), || figures::date(at))),
            "cost": self.cost,
        })
    }
}

/// Groups the cards by epic, and otherwise keeps their order. Links are relative to `path`, so it
/// and the entries' pages must both be absolute, or relative to one folder.
pub fn draw_index(templates: &Templates, path: &Path, entries: &[IndexEntry]) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let epics = grouped(entries, |entry| &entry.epic).into_iter().map(|(name, cards)| {
        json!({ "name": name, "cards": cards.iter().map(|c| c.data(folder)).collect::<Vec<_>>() })
    });
    let totals = grouped(entries, |entry| &entry.label).into_iter();
    let totals = totals.map(|(label, cards)| json!({ "label": label, "number": cards.len() }));
    let data = json!({
        "extent": lang::say(count(entries.len(), "card")),
        "totals": totals.collect::<Vec<_>>(),
        "epics": epics.collect::<Vec<_>>(),
    });
    files::replace(path, templates.render("pages/index.html", &data)?.as_bytes())
}

/// Groups in the order of first appearance.
fn grouped(entries: &[IndexEntry], key: fn(&IndexEntry) -> &str) -> Vec<(&str, Vec<&IndexEntry>)> {
    let mut groups: Vec<(&str, Vec<_>)> = Vec::new();
    for entry in entries {
        match groups.iter_mut().rfind(|(name, _)| *name == key(entry)) {
            Some((_, group)) => group.push(entry),
            None => groups.push((key(entry), vec![entry])),
        }
    }
    groups
}

/// Percent-encoded, so that no folder's name can pass for a scheme, a query or a fragment.
fn relative_address(folder: &Path, page: &Path) -> String {
    let shared = folder.components().zip(page.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let path: PathBuf = up.chain(page.components().skip(shared)).collect();
    let encode = |&byte: &u8| match byte {
        b'-' | b'.' | b'_' | b'/' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    path.as_os_str().as_encoded_bytes().iter().map(encode).collect()
}
