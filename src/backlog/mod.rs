//! The cards, as the owner wrote them.
//!
//! `.roll/backlog.md` lists the cards and `.roll/features/` holds their specs. Both belong to the
//! owner: reading forgives how they were saved, a row that cannot be read is reported, and an edit
//! changes only the bytes that it is about.

mod add;
mod brief;
mod cell;
mod check;
mod created;
mod criteria;
mod draft;
mod edit;
pub mod exchange;
mod front;
mod graph;
mod idea;
mod import;
mod lint;
mod markdown;
mod pattern;
mod requirement;
mod spec;
mod split;
mod status;
mod sync;
mod table;
#[cfg(test)]
mod tests;
mod words;

use std::fmt;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use hashbrown::HashTable;

pub use self::add::{EMPTY_BACKLOG, add, add_once, find_added_spec, preview};
pub use self::brief::{card_folder, find_spec, load_brief, load_brief_with_faults};
pub use self::check::Check;
pub use self::created::{epic_of, load_created};
pub use self::draft::{NewCard, NewCriterion};
pub use self::edit::{accept, clear_drafts, set_status};
pub use self::idea::{classify, promote_idea};
pub use self::import::{ImportOptions, Intake, Skipped, import};
pub use self::lint::{lint, validate};
pub use self::pattern::{Move, StatusChanges, move_cards};
pub use self::requirement::{
    choose_epic, keep_requirement, list_designed_epics, load_requirement, requirement_path,
};
pub use self::spec::wording;
pub use self::split::{SplitOptions, split};
pub use self::status::Status;
pub use self::sync::{Issue, SyncOptions, sync};
use crate::error::refuse;
use crate::files::{self, MIB, Text};
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::workspace;

/// Where the backlog is, below the project's folder.
pub const FILE: &str = ".roll/backlog.md";

/// Room for some 400,000 cards of 160 bytes.
const SIZE_LIMIT: u64 = 64 * MIB;

#[derive(Clone, Debug, Default)]
pub struct Backlog {
    rows: Vec<Row>,
    /// The place of the first row of each ID, by the ID's [`hash`].
    index: HashTable<u32>,
    problems: Vec<Problem>,
}

impl Backlog {
    pub fn load(root: &Path) -> Result<Self> {
        with_text(root, Self::parse)
    }

    pub fn parse(text: &str) -> Self {
        table::parse(text).backlog
    }

    /// In file order. An ID that is used twice has two rows, each with a fault.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn row(&self, id: &CardId) -> Option<&Row> {
        self.place_of(id).map(|at| &self.rows[at])
    }

    /// Where the first row with this ID is among [`Self::rows`].
    pub fn place_of(&self, id: &CardId) -> Option<usize> {
        self.index.find(hash(id), |&at| self.rows[at as usize].id == *id).map(|&at| at as usize)
    }

    /// The row whose `task-key:` tag is `key`.
    pub fn row_with_key(&self, key: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.imported.as_deref() == Some(key))
    }

    /// The row of a card that the owner named. If there is none, the refusal says why.
    pub fn require(&self, id: &CardId) -> Result<&Row> {
        self.row(id).ok_or_else(|| {
            match self.problems.iter().find(|problem| problem.card.as_ref() == Some(id)) {
                Some(problem) => problem.refusal(),
                None => refuse(msg!("there is no card {id}"), self.hint_near(id.as_str())),
            }
        })
    }

    fn hint_near(&self, typed: &str) -> Message {
        match crate::text::nearest(typed, self.rows.iter().map(|row| row.id.as_str())) {
            Some(near) => msg!("the nearest is {near}; `roll backlog` lists them all"),
            None => msg!("add one with `roll idea \"…\"`"),
        }
    }

    /// What could not be read or is ambiguous, in file order.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub id: CardId,
    /// Plain text on one line, without tags.
    pub title: String,
    pub status: Status,
    /// The start of the commit that reopening the card overruled, whatever its status is since.
    pub overrules: Option<String>,
    pub depends_on: Vec<CardId>,
    pub manual_merge: bool,
    /// The agent that is to build it.
    pub agent: Option<String>,
    pub line: usize,
    /// Why the loop must not pick this card.
    pub fault: Option<Message>,
    /// Where the ID cell links to, as written.
    pub link: Option<String>,
    /// The card that this one is a part of.
    pub split_from: Option<CardId>,
    /// The name in the `Epic:` heading above the row.
    pub section: Option<Arc<str>>,
    /// What an import knows this card's task by, or the IDEA that it was promoted from.
    pub imported: Option<String>,
}

/// Something in the backlog or a spec for the owner to put right.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Problem {
    /// Below the project's folder.
    #[serde(rename = "file")]
    pub path: PathBuf,
    pub line: usize,
    pub card: Option<CardId>,
    #[serde(rename = "problem")]
    pub what: Message,
    pub fix: Message,
}

impl Problem {
    fn new(line: usize, what: impl Into<Message>, fix: impl Into<Message>) -> Self {
        Self { path: FILE.into(), line, card: None, what: what.into(), fix: fix.into() }
    }

    fn about(self, card: &CardId) -> Self {
        Self { card: Some(card.clone()), ..self }
    }

    fn in_file(self, path: &Path) -> Self {
        Self { path: path.to_owned(), ..self }
    }

    fn refusal(&self) -> anyhow::Error {
        let place = msg!("{}:{}", self.path.display(), self.line);
        refuse(Message::join([place, msg!("{}", self.what)], ": "), &self.fix)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}; {}", self.path.display(), self.line, self.what, self.fix)
    }
}

fn hash(id: &CardId) -> u64 {
    foldhash::fast::FixedState::default().hash_one(id.as_str())
}

/// Shows `read` the text of the backlog.
pub fn with_text<T>(root: &Path, read: impl FnOnce(&str) -> T) -> Result<T> {
    files::with_text(&root.join(FILE), SIZE_LIMIT, |text, _| read(text))?
        .ok_or_else(|| missing(root))
}

fn load_file(root: &Path) -> Result<Option<Text>> {
    files::load_text(&root.join(FILE), SIZE_LIMIT)
}

fn missing(root: &Path) -> anyhow::Error {
    let inner = workspace::list_inner_projects(root).into_iter().next();
    let hint = inner.map(|inner| workspace::explain_inner_project(root, &inner));
    let message = msg!("there is no backlog at {}", root.join(FILE).display());
    refuse(message, hint.unwrap_or("run `roll init`".into()))
}

/// Other people's text, made fit to quote in a message.
fn quote(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(400)];
    format!("`{}`", crate::text::clip(&crate::text::one_line(start), 60))
}
