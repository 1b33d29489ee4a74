//! Compares the catalogues with the sources.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::Path;

use super::scan::{self, Found, Misplaced};
use crate::lang::catalogue;
use crate::lang::pattern::Pattern;

#[derive(Default)]
pub struct Audit {
    /// The first use of each string that has no entry.
    pub missing: Vec<Found>,
    /// Each starts with `file:line:`.
    pub faults: Vec<String>,
}

impl Audit {
    /// Only the strings whose file starts with `below` count as missing.
    pub fn of_tree(root: &Path, below: &str) -> Self {
        let load = |path: &Path| {
            let name = path.strip_prefix(root).unwrap().display().to_string();
            (name, fs::read_to_string(path).unwrap())
        };
        let files = scan::files_below(&root.join("locales/zh"));
        Self::new(scan::scan(root), &Vec::from_iter(files.iter().map(|path| load(path))), below)
    }

    pub fn new(found: Vec<Found>, catalogues: &[(String, String)], below: &str) -> Self {
        let mut audit = Self::default();
        let used: HashSet<_> = found.iter().map(|found| key(&found.english)).collect();
        let mut entries = HashMap::new();
        for (file, text) in catalogues {
            for entry in catalogue::read(text) {
                let (place, english) = (format!("{file}:{}", entry.line), entry.english);
                let mut fault =
                    |what: &str| audit.faults.push(format!("{place}: {what}: {english}"));
                let noun = english.strip_prefix("{} ").and_then(|it| it.strip_suffix("(s)"));
                if !used.contains(&english) && !noun.is_some_and(|noun| used.contains(noun)) {
                    fault("nothing uses this entry");
                }
                if holes(&english) != holes(entry.translation) {
                    fault("the translation has other holes");
                }
                if let Some(first) = entries.insert(english.clone(), place.clone()) {
                    fault(&format!("{first} has this entry too"));
                }
            }
        }
        let mut listed = HashSet::new();
        for found in found.into_iter().filter(|it| it.file.starts_with(below)) {
            let Found { file, line, english, .. } = &found;
            let mut fault = |what| audit.faults.push(format!("{file}:{line}: {what}: {english}"));
            let has_entry = entries.contains_key(&key(english));
            match found.misplaced {
                Some(Misplaced::Bare) => fault("text outside the `t` helper"),
                Some(Misplaced::Inlined) => fault("name this argument first"),
                Some(Misplaced::Flat) if has_entry && english.contains(char::is_alphabetic) => {
                    fault("only `msg!` and `t!` translate")
                }
                _ if found.is_shown && !has_entry && listed.insert(key(english)) => {
                    audit.missing.push(Found { english: key(english), ..found });
                }
                _ => {}
            }
        }
        audit
    }

    /// The faults, and then the missing entries as a catalogue has them.
    pub fn report(&self) -> String {
        let missing = self.missing.iter().map(|Found { file, line, english, .. }| {
            format!("\n# {file}:{line}\n{}\n= TODO\n", english.replace('\n', "\\n"))
        });
        self.faults.iter().map(|fault| format!("{fault}\n")).chain(missing).collect()
    }
}

/// A table's heading starts with `>` when its column is set to the right.
fn key(english: &str) -> String {
    english.trim_start_matches('>').trim().replace("\\n", "\n")
}

fn holes(text: &str) -> BTreeSet<String> {
    let unfinished = (text == "TODO").then(|| text.to_owned());
    Pattern::parse(text).holes().map(|hole| hole.name.clone()).chain(unfinished).collect()
}
