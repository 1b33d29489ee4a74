//! `roll attest <ID>`, and `roll attest` alone.

use std::path::{Path, PathBuf};

use anyhow::Result;
use console::style;
use serde_json::{Value, json};

use super::cards::{Cards, Subject};
use crate::cli::print;
use crate::error::{Refusal, describe, refuse};
use crate::evidence::find::{self, Fault};
use crate::evidence::manifest::Manifest;
use crate::evidence::page;
use crate::evidence::view::{self, IndexEntry, OldEvidence, Standing};
use crate::ids::Oid;
use crate::lang::{self, t};
use crate::ledger::Ledger;
use crate::model::{Brief, Checked, Criterion, Proof};
use crate::process::Tool;
use crate::workspace::Workspace;
use crate::{backlog, text};

/// The TypeScript Roll keeps an `index.html` of its own in `.roll/features/`.
const INDEX: &str = ".roll/features/evidence.html";

enum Page {
    Witnessed { id: Oid, manifest: Box<Manifest>, standing: Standing, path: PathBuf },
    Claimed(Box<Brief>, OldEvidence),
    None(Option<Box<Brief>>),
}

struct Drawn {
    page: Page,
    faults: Vec<Fault>,
}

fn draw(workspace: &Workspace, ledger: &Ledger, subject: &Subject) -> Result<Drawn> {
    let found = find::find(&workspace.repo, &subject.id, subject.delivery.as_ref())?;
    // A spec that no longer reads is no reason to withhold what git holds.
    let brief = match subject.row.as_ref().map(|row| backlog::load_brief(workspace.root(), row)) {
        Some(Err(error)) if error.is::<Refusal>() => {
            print::warn(describe(&error));
            None
        }
        brief => brief.transpose()?.map(Box::new),
    };
    let page = match (found.stored, brief) {
        (Some((id, evidence)), brief) => {
            let entries = ledger.entries_of(&evidence.manifest.cycle)?;
            let mut context = page::context(&evidence, &id, subject.standing(&id), &entries);
            context.faults = found.faults.iter().map(|fault| fault.detail.clone()).collect();
            let epic = &brief.as_deref().unwrap_or(&evidence.manifest.card).epic;
            let path = page::draw_in(workspace, epic, &evidence, &context)?;
            let (manifest, standing) = (Box::new(evidence.manifest), context.standing);
            Page::Witnessed { id, manifest, standing, path }
        }
        (None, Some(brief)) => {
            let folder = backlog::card_folder(workspace.root(), &brief.epic, &brief.id);
            match view::draw_old(&workspace.templates, &folder, &brief)? {
                Some(old) => workspace.ignore_generated().map(|()| Page::Claimed(brief, old))?,
                None => Page::None(Some(brief)),
            }
        }
        (None, None) => Page::None(None),
    };
    Ok(Drawn { page, faults: found.faults })
}

impl Drawn {
    fn path(&self) -> Option<&Path> {
        match &self.page {
            Page::Witnessed { path, .. } => Some(path),
            Page::Claimed(_, old) => Some(&old.page),
            Page::None(_) => None,
        }
    }

    fn card(&self) -> Option<&Brief> {
        match &self.page {
            Page::Witnessed { manifest, .. } => Some(&manifest.card),
            Page::Claimed(card, _) => Some(card),
            Page::None(card) => card.as_deref(),
        }
    }

    fn proofs(&self) -> Vec<(&Criterion, Proof)> {
        match &self.page {
            Page::Witnessed { manifest, .. } => view::proofs(manifest),
            Page::Claimed(card, _) => card.criteria.iter().map(|c| (c, Proof::Claimed)).collect(),
            Page::None(_) => Vec::new(),
        }
    }

    fn checked(&self, criterion: &Criterion) -> Option<&Checked> {
        match &self.page {
            Page::Witnessed { manifest, .. } => view::checked(manifest, criterion),
            Page::Claimed(..) | Page::None(_) => None,
        }
    }

    fn verdict(&self, subject: &Subject) -> String {
        text::one_line(&match (&self.page, self.faults.first()) {
            (Page::Witnessed { manifest, standing, .. }, _) => view::headline(manifest, standing),
            (Page::Claimed(..), _) => {
                t!("Claimed: this is the agent's own claim, which Roll did not witness")
            }
            (Page::None(_), Some(fault)) => t!("No evidence: {}", fault.detail),
            (Page::None(_), None) if subject.is_split => {
                t!("No evidence: it was split, and each part has its own")
            }
            (Page::None(_), None) => t!(
                "No evidence: no cycle has recorded any, and the card is {}",
                subject.state.name()
            ),
        })
    }

    fn json(&self, subject: &Subject) -> Value {
        let criteria = self.proofs().into_iter().map(|(criterion, proof)| {
            let checked = self.checked(criterion);
            json!({
                "id": criterion.id,
                "text": criterion.text,
                "proof": proof,
                "basis": checked.and_then(|checked| checked.basis),
                "note": checked.and_then(|checked| checked.note.as_ref()),
                "mutant": checked.and_then(|checked| checked.mutant.as_ref()),
            })
        });
        let witnessed = match &self.page {
            Page::Witnessed { id, manifest, .. } => Some((id, manifest)),
            Page::Claimed(..) | Page::None(_) => None,
        };
        json!({
            "card": subject.id,
            "state": subject.state,
            "verdict": self.verdict(subject),
            "page": self.path().map(Path::to_string_lossy),
            "criteria": criteria.collect::<Vec<_>>(),
            "evidence": witnessed.map(|(id, _)| id),
            "cycle": witnessed.map(|(_, manifest)| &manifest.cycle),
            "commit": subject.delivery.as_ref().map(|delivery| &delivery.commit),
            "findings": self.faults,
        })
    }

    fn index_entry(&self, subject: &Subject) -> IndexEntry {
        match &self.page {
            Page::Witnessed { manifest, standing, path, .. } => {
                IndexEntry::witnessed(manifest, standing, path)
            }
            Page::Claimed(card, old) => IndexEntry::claimed(card, old),
            Page::None(card) => IndexEntry::without_evidence(
                &subject.id,
                subject.row.as_ref().map_or("", |row| &row.title),
                card.as_ref().map_or("uncategorized", |card| &card.epic),
                subject.state.name(),
            ),
        }
    }
}

/// Returns the page, unless the card has no evidence to draw one from.
pub fn card(workspace: &Workspace, typed: &str, as_json: bool) -> Result<Option<PathBuf>> {
    let (subject, ledger) = Cards::load_one(workspace, typed)?;
    let drawn = draw(workspace, &ledger, &subject)?;
    if drawn.path().is_some() {
        drawn.faults.iter().for_each(|fault| print::warn(&fault.detail));
    }
    if as_json {
        print::json(&drawn.json(&subject))?;
    } else {
        let title = drawn.card().map_or(String::new(), |card| short(&card.title));
        out!("{}  {title}\n{}", style(&subject.id).bold(), drawn.verdict(&subject))?;
        for (criterion, proof) in drawn.proofs() {
            let word = style(lang::pad(&lang::say(proof.name()), 10));
            let word = match proof {
                Proof::Proven | Proof::Holds => word.green(),
                Proof::Present | Proof::Passes => word.cyan(),
                Proof::Unverified => style(lang::pad(&t!("UNVERIFIED"), 10)).yellow(),
                Proof::Claimed => word.dim(),
                Proof::Failed => word.red(),
            };
            out!("  {:4} {word}  {}", short(&criterion.id), short(&criterion.text))?;
            let why = drawn.checked(criterion).filter(|_| !proof.is_green());
            if let Some(note) = why.and_then(|checked| checked.note.as_ref()) {
                let note = text::clip(&text::one_line(&lang::say(note)), 160);
                out!("{}", style(format!("{:19}{note}", "")).dim())?;
            }
        }
        drawn.path().iter().try_for_each(|path| out!("{}", print::path(path)))?;
    }
    Ok(drawn.path().map(Path::to_owned))
}

pub fn short(text: &str) -> String {
    text::clip(&text::one_line(text), 80)
}

/// Draws every card's page, and the index that links to them.
pub fn index(workspace: &Workspace, as_json: bool) -> Result<PathBuf> {
    let cards = Cards::load(workspace)?;
    let (mut entries, mut listed, mut pages) = (Vec::new(), Vec::new(), 0);
    for subject in &cards.subjects {
        let drawn = match draw(workspace, &cards.ledger, subject) {
            Err(error) if error.is::<Refusal>() => {
                print::warn(describe(&error));
                Drawn { page: Page::None(None), faults: Vec::new() }
            }
            drawn => drawn?,
        };
        drawn.faults.iter().for_each(|f| print::warn(format!("{}: {}", subject.id, f.detail)));
        pages += usize::from(drawn.path().is_some());
        entries.push(drawn.index_entry(subject));
        listed.extend(as_json.then(|| drawn.json(subject)));
    }
    let path = workspace.root().join(INDEX);
    workspace.ignore_generated()?;
    view::draw_index(&workspace.templates, &path, &entries)?;
    if as_json {
        print::json(&json!({ "page": path.to_string_lossy(), "cards": listed }))?;
    } else {
        out!("{}, {pages} with evidence", text::count(entries.len(), "card"))?;
        out!("{}", print::path(&path))?;
    }
    Ok(path)
}

pub fn open(page: &Path) -> Result<()> {
    let chosen = std::env::var("BROWSER").into_iter().collect::<String>();
    let desktops = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let opener = chosen.split(':').chain([desktops, "wslview"]).flat_map(which::which).next();
    let opener = opener.ok_or_else(|| {
        refuse(
            format!("nothing can open the page: `{desktops}` is not on PATH"),
            format!("set BROWSER to a program, or open {} yourself", page.display()),
        )
    })?;
    Tool::new(opener).arg(page).launch()
}
