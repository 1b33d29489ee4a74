//! Gives each coding client Roll's conventions and skills, and takes them back.
//!
//! In a file that the owner shares, only the text between Roll's marks is ever changed. What was
//! written is recorded, so that an edit of the owner's is told from an older Roll's text, and kept.

mod clients;
pub mod offboard;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use self::clients::{Client, find_clients};
use crate::builtin;
use crate::error::refuse;
use crate::files::{self, MIB, Text};
use crate::lang::msg;
use crate::workspace::digest;

const SCHEMA: &str = "roll.setup.v1";
const CONVENTIONS: &str = include_str!("../../conventions/AGENTS.md");
const MARKS: [&str; 2] = ["<!-- roll:begin -->", "<!-- roll:end -->"];

/// `$ROLL_HOME/setup.json`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SetupRecord {
    schema: String,
    /// The installed clients that the owner left out.
    pub declined: BTreeSet<String>,
    files: BTreeMap<PathBuf, WrittenFile>,
    /// The folders that were not there before.
    folders: BTreeSet<PathBuf>,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct WrittenFile {
    client: String,
    /// Of the block or the skill, as Roll wrote it.
    digest: String,
    place: Place,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Place {
    /// `gap` is what was put between the owner's text and the block.
    Block { gap: String, created: bool },
    /// `replaced` is the owner's file that `--force` wrote over.
    Whole { replaced: Option<String> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileOutcome {
    Added,
    Updated,
    Current,
    /// It is the owner's, or has their edits.
    Kept,
}

/// One file that a client should have.
pub struct ClientFile {
    pub path: PathBuf,
    text: &'static str,
    is_block: bool,
}

impl Client {
    pub fn wanted(&self, with_conventions: bool) -> Vec<ClientFile> {
        let conventions = self.instructions.iter().filter(|_| with_conventions);
        let conventions = conventions.map(|path| ClientFile {
            path: path.clone(),
            text: CONVENTIONS,
            is_block: true,
        });
        let skills = builtin::skills().map(|(name, text)| ClientFile {
            path: self.skills.join(name).join("SKILL.md"),
            text,
            is_block: false,
        });
        conventions.chain(skills).collect()
    }
}

impl SetupRecord {
    pub fn load(home: &Path) -> Result<Self> {
        let path = home.join("setup.json");
        let Some(file) = files::load_text(&path, 16 * MIB)? else {
            return Ok(Self { schema: SCHEMA.to_owned(), path, ..Self::default() });
        };
        let record: Self = serde_json::from_str(&file.text).map_err(|error| {
            let message = msg!("{}:{}: {error}", path.display(), error.line());
            refuse(message, "remove the file, and run `roll setup` again")
        })?;
        if record.schema != SCHEMA {
            return Err(refuse(msg!("{} is from a newer Roll", path.display()), "upgrade Roll"));
        }
        Ok(Self { path, ..record })
    }

    pub fn save(&self) -> Result<()> {
        if self.files.is_empty() && self.declined.is_empty() {
            return files::remove(&self.path);
        }
        let json = serde_json::to_string_pretty(self)? + "\n";
        match files::if_present(fs::read(&self.path))? {
            Some(old) if old == json.as_bytes() => Ok(()),
            _ => files::replace(&self.path, json.as_bytes()),
        }
    }

    /// People link one client's file to another's, and it must be undone only once.
    fn has_another_name_for(&self, path: &Path) -> Result<bool> {
        let Some(real) = files::if_present(path.canonicalize())? else { return Ok(false) };
        Ok(self.files.keys().any(|other| other.canonicalize().is_ok_and(|other| other == real)))
    }

    /// With `force`, Roll's text takes the place of the owner's edits to it.
    pub fn sync(
        &mut self,
        client: &Client,
        wanted: &ClientFile,
        force: bool,
    ) -> Result<FileOutcome> {
        self.reconcile(client, wanted, force, true)
    }

    /// What [`Self::sync`] would do.
    pub fn preview(&self, client: &Client, wanted: &ClientFile) -> Result<FileOutcome> {
        self.clone().reconcile(client, wanted, false, false)
    }

    /// Whether any client was given anything.
    pub fn is_set_up(&self) -> bool {
        !self.files.is_empty()
    }

    /// Whether any client was given the conventions, and not only the skills.
    pub fn has_conventions(&self) -> bool {
        self.files.values().any(|written| matches!(written.place, Place::Block { .. }))
    }

    fn reconcile(
        &mut self,
        client: &Client,
        wanted: &ClientFile,
        force: bool,
        write: bool,
    ) -> Result<FileOutcome> {
        let ClientFile { path, text, is_block } = wanted;
        if !self.files.contains_key(path) && self.has_another_name_for(path)? {
            return Ok(FileOutcome::Current);
        }
        let found = files::load_text(path, 4 * MIB)?;
        let Text { text: mut content, encoding } = found.clone().unwrap_or_default();
        let newline = if *is_block && content.contains("\r\n") { "\r\n" } else { "\n" };
        let (ours, range) = match is_block {
            true => {
                (format!("{}\n{text}{}\n", MARKS[0], MARKS[1]), find_block(path, &content, MARKS)?)
            }
            false => ((*text).to_owned(), found.as_ref().map(|file| 0..file.text.len())),
        };
        let known = self.files.get(path);
        let there = range.clone().map(|range| fingerprint(&content[range]));
        let is_untouched = there.is_none() || there.as_ref() == known.map(|known| &known.digest);
        let outcome = match there {
            None => FileOutcome::Added,
            Some(there) if there == fingerprint(&ours) => FileOutcome::Current,
            Some(_) if is_untouched || force => FileOutcome::Updated,
            Some(_) => return Ok(FileOutcome::Kept),
        };
        if !write {
            return Ok(outcome);
        }
        let gap = match content.as_str() {
            "" => String::new(),
            text => newline.repeat(if text.ends_with('\n') { 1 } else { 2 }),
        };
        let place = match (known, outcome) {
            (_, FileOutcome::Added) if *is_block => {
                Place::Block { gap: gap.clone(), created: found.is_none() }
            }
            (_, FileOutcome::Updated) if !is_block && !is_untouched => {
                Place::Whole { replaced: Some(content.clone()) }
            }
            (Some(known), _) => known.place.clone(),
            (None, _) if *is_block => Place::Block { gap: String::new(), created: false },
            (None, _) => Place::Whole { replaced: None },
        };
        let mut next = self.clone();
        let written =
            WrittenFile { client: client.name.to_owned(), digest: fingerprint(&ours), place };
        next.files.insert(path.clone(), written);
        next.folders.extend(path.ancestors().skip(1).filter(|up| !up.exists()).map(PathBuf::from));
        // The record goes first, since it may hold the only copy of a replaced file.
        next.save()?;
        if outcome != FileOutcome::Current {
            let ours = ours.replace('\n', newline);
            match range {
                Some(range) => content.replace_range(range, &ours),
                None => content += &(gap + &ours),
            }
            if let Err(error) = files::replace(path, &encoding.encode(&content)) {
                self.save()?;
                return Err(error);
            }
        }
        *self = next;
        Ok(outcome)
    }
}

/// The same for a text whatever an editor did to its line endings.
fn fingerprint(text: &str) -> String {
    digest(text.replace("\r\n", "\n").trim_end().as_bytes())
}

/// The whole lines from one mark to the other.
fn find_block(path: &Path, text: &str, marks: [&str; 2]) -> Result<Option<Range<usize>>> {
    let (mut found, mut at) = (Vec::new(), 0);
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let mark = marks.iter().position(|mark| line.trim() == *mark);
        found.extend(mark.map(|mark| (mark, at..at + line.len(), number)));
        at += line.len();
    }
    match &found[..] {
        [] => Ok(None),
        [(0, begin, _), (1, end, _)] => Ok(Some(begin.start..end.end)),
        [.., (_, _, line)] => Err(refuse(
            msg!("{}:{line}: Roll's marks do not make one block", path.display()),
            msg!("leave one `{}` and one `{}` after it, or neither", marks[0], marks[1]),
        )),
    }
}
