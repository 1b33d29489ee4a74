//! The places where a project's files state its version.
//!
//! Each place is a range of bytes, and a bump replaces only those, so every file keeps its layout.

mod cargo;
mod json;
mod python;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::Result;
use semver::Version;
use toml_edit::{Document, Item};

use super::Name;
use crate::error::refuse;
use crate::files::{self, MIB, Text};
use crate::git::{Repo, TreeEntry};
use crate::ids::Oid;
use crate::lang::{Message, msg};

const NAMES: [&str; 8] = [
    "Cargo.toml",
    "Cargo.lock",
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pyproject.toml",
    "uv.lock",
    "VERSION",
];

const SIZE_LIMIT: u64 = 64 * MIB;

/// Texts by their paths.
type Files = BTreeMap<String, Text>;

/// One package's version, wherever it is written.
struct Declaration {
    /// Its manifest.
    file: String,
    written: String,
    places: Vec<(String, Range<usize>)>,
}

pub struct Manifests {
    files: Files,
    /// Those that state the project's version.
    own: Vec<Declaration>,
    version: Option<Version>,
    /// Manifests with some other version, as of a folder of tools or a workspace's member.
    pub apart: Vec<String>,
    /// Every file of the commit.
    pub entries: BTreeMap<PathBuf, TreeEntry>,
}

impl Manifests {
    /// `last` tells which manifest is the project's when they disagree.
    pub fn load(repo: &Repo, commit: &Oid, last: Option<&Version>) -> Result<Self> {
        let entries: BTreeMap<_, _> = repo.list_files(commit)?.into_iter().collect();
        let paths = entries.iter().filter(|(_, entry)| entry.is_file());
        let paths: Vec<&str> = paths.filter_map(|(path, _)| path.to_str()).collect();
        let mut files = Files::new();
        for path in paths.iter().filter(|path| NAMES.contains(path)) {
            files.insert((*path).to_owned(), load_text(repo, commit, path)?);
        }
        for path in cargo::members(&files, &paths)? {
            files.insert(path.to_owned(), load_text(repo, commit, path)?);
        }
        for path in python::sources(&paths) {
            // Python allows other encodings, and such a file is no reason to refuse a release.
            let text = files::decode(&repo.load_file(commit, path)?.unwrap_or_default());
            files.extend(text.ok().map(|text| (path.to_owned(), text)));
        }
        Ok(Self { entries, ..Self::read(files, last)? })
    }

    fn read(files: Files, last: Option<&Version>) -> Result<Self> {
        let all = [cargo::find(&files)?, json::find(&files)?, python::find(&files)?, plain(&files)];
        let all: Vec<_> =
            all.into_iter().flatten().chain(python::find_in_sources(&files)).collect();
        let is_last = |one: &&Declaration| last.is_some() && one.version().as_ref() == last;
        let is_set = |one: &&Declaration| one.written != "0.0.0";
        let main = all.iter().find(is_last).or(all.iter().find(is_set)).or(all.first());
        let version = main.and_then(Declaration::version);
        let written = main.map(|main| main.written.clone());
        let (own, apart): (Vec<_>, Vec<_>) = all.into_iter().partition(|one| match &version {
            Some(_) => one.version() == version,
            None => Some(&one.written) == written.as_ref(),
        });
        let apart = apart.iter().map(|one| one.file.clone());
        let apart = apart.chain(cargo::versioned_members(&files)?).collect();
        Ok(Self { files, own, version, apart, entries: BTreeMap::new() })
    }

    pub fn declared(&self) -> Option<&Version> {
        self.version.as_ref()
    }

    /// Roll cannot count on from a version such as `1.2.0rc1`, and must not write over it unasked.
    pub fn require_semver(&self) -> Result<()> {
        let Some(one) = self.own.iter().find(|one| one.version().is_none()) else { return Ok(()) };
        let (file, written) = (&one.file, crate::text::one_line(&one.written));
        let line = self.files[file].text[..one.places[0].1.start].split('\n').count();
        Err(refuse(
            msg!("{file}:{line}: `{written}` is not a semantic version, so the next is unknown"),
            "name the version with `--to`, as in `--to 1.4.0`",
        ))
    }

    /// Each place that states another version than `version`: its file, and what it says.
    pub fn differing(&self, version: &Version) -> Vec<(&str, &str)> {
        let others = self.own.iter().filter(|one| one.version().as_ref() != Some(version));
        others.map(|one| (one.file.as_str(), one.written.as_str())).collect()
    }

    /// Whether a bump takes care of the version on this line of a file.
    pub fn covers(&self, path: &str, line: usize) -> bool {
        let mut places = self.own.iter().flat_map(|one| &one.places).filter(|(of, _)| of == path);
        places.any(|(_, range)| self.files[path].text[..range.start].split('\n').count() == line)
    }

    /// The files that `version` changes, with their new content.
    pub fn bumped(&self, version: &Version) -> Vec<(String, Vec<u8>)> {
        let bump = |(path, file): (&String, &Text)| {
            let places = self.own.iter().flat_map(|one| &one.places).filter(|(of, _)| of == path);
            let mut ranges: Vec<_> = places.map(|(_, range)| range.clone()).collect();
            ranges.sort_by_key(|range| range.start);
            let mut text = file.text.clone();
            for range in ranges.into_iter().rev() {
                text.replace_range(range, &version.to_string());
            }
            (text != file.text).then(|| (path.clone(), file.encoding.encode(&text)))
        };
        self.files.iter().filter_map(bump).collect()
    }
}

impl Declaration {
    fn at(file: &str, text: &str, range: Range<usize>) -> Self {
        let written = text[range.clone()].to_owned();
        Self { file: file.to_owned(), written, places: vec![(file.to_owned(), range)] }
    }

    fn version(&self) -> Option<Version> {
        Name::parse(&self.written).map(|name| name.version)
    }
}

pub fn load_text(repo: &Repo, commit: &Oid, path: &str) -> Result<Text> {
    let bytes = repo.load_file(commit, path)?.unwrap_or_default();
    if bytes.len() as u64 > SIZE_LIMIT {
        let limit = SIZE_LIMIT / MIB;
        return Err(refuse(
            msg!("{path} is larger than the limit of {limit} MiB"),
            "move part of it to another file",
        ));
    }
    files::decode(&bytes).map_err(|line| {
        refuse(msg!("{path}:{line}: this is not UTF-8 text"), "save the file as UTF-8")
    })
}

fn unreadable(path: &str, line: usize, why: impl Into<Message>) -> anyhow::Error {
    let why = why.into().edit(crate::text::one_line);
    refuse(msg!("{path}:{line}: {why}"), "correct that file on the base branch")
}

fn parse_toml<'a>(files: &'a Files, path: &str) -> Result<Option<Document<&'a str>>> {
    let Some(Text { text, .. }) = files.get(path) else { return Ok(None) };
    Document::parse(text.as_str()).map(Some).map_err(|error| {
        let before = text.floor_char_boundary(error.span().map_or(0, |span| span.start));
        unreadable(path, text[..before].split('\n').count(), Message::verbatim(error.message()))
    })
}

fn item_at<'a>(top: &'a Item, keys: &[&str]) -> Option<&'a Item> {
    keys.iter().try_fold(top, |item, key| item.get(key))
}

/// Where `part` is, in the string that `item` holds.
fn place_in(text: &str, item: &Item, part: &str) -> Option<Range<usize>> {
    let span = item.span()?;
    let start = span.start + text[span].rfind(part).filter(|_| !part.is_empty())?;
    Some(start..start + part.len())
}

fn place_of(text: &str, item: &Item) -> Option<Range<usize>> {
    place_in(text, item, item.as_str()?)
}

/// The `[[package]]` tables of a lockfile.
fn packages(lock: &Item) -> impl Iterator<Item = &toml_edit::Table> {
    lock.get("package").and_then(Item::as_array_of_tables).into_iter().flatten()
}

fn plain(files: &Files) -> Option<Declaration> {
    let text = &files.get("VERSION")?.text;
    let word = text.split_whitespace().next()?;
    let number = match Name::parse(word) {
        Some(name) => &word[name.prefix.len()..],
        None => Some(word.trim_start_matches('v'))
            .filter(|number| number.starts_with(|c: char| c.is_ascii_digit()))?,
    };
    let start = text.find(number)?;
    Some(Declaration::at("VERSION", text, start..start + number.len()))
}
