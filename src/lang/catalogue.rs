//! The translations, keyed by their English format strings. `locales/README.md` has the format.

use std::collections::HashMap;

use super::message::Part;
use super::pattern::{Holds, Pattern, Piece, join};

/// What stands between sentences in English, and in Chinese.
const JOINTS: [(&str, &str); 3] = [(": ", "："), ("; ", "；"), (", ", "，")];

/// An entry as a file has it.
pub struct CatalogueEntry<'a> {
    #[cfg_attr(not(test), expect(dead_code, reason = "the audit of the catalogues names it"))]
    pub line: usize,
    pub english: String,
    pub translation: &'a str,
}

/// A line of English, and below it a line that starts with `=`. Any other line is a comment.
pub fn read(file: &str) -> impl Iterator<Item = CatalogueEntry<'_>> {
    let pairs = file.lines().zip(file.lines().skip(1)).enumerate();
    pairs.filter_map(|(at, (english, below))| {
        let translation = below.strip_prefix('=')?.trim();
        Some(CatalogueEntry { line: at + 1, english: unescape(english.trim()), translation })
    })
}

fn unescape(line: &str) -> String {
    line.replace("\\n", "\n")
}

pub struct Catalogue(HashMap<String, Pattern>);

impl Catalogue {
    pub fn new<'a>(files: impl IntoIterator<Item = &'a str>) -> Self {
        let mut entries = HashMap::new();
        for CatalogueEntry { english, translation, .. } in files.into_iter().flat_map(read) {
            let translation = Pattern::parse(&unescape(translation));
            match english.strip_suffix("(s)").filter(|noun| noun.starts_with("{} ")) {
                Some(one) => {
                    entries.insert(format!("{one}s"), translation.clone());
                    entries.insert(one.to_owned(), translation)
                }
                None => entries.insert(english, translation),
            };
        }
        Self(entries)
    }

    pub fn entry(&self, key: &str) -> Option<&Pattern> {
        self.0.get(key)
    }

    pub fn translate(&self, parts: &[Part]) -> String {
        self.append(String::new(), parts, false)
    }

    /// With `are_keys`, the plain values among `parts` are looked up too.
    fn append(&self, text: String, parts: &[Part], are_keys: bool) -> String {
        parts.iter().fold(text, |text, part| match part {
            Part::Key(key, values) => self.append_key(text, key, values),
            Part::Value(key) if are_keys => self.append_key(text, key, &[]),
            Part::Value(words) | Part::Verbatim(words) => text + words,
        })
    }

    fn append_key(&self, text: String, key: &str, values: &[Vec<Part>]) -> String {
        let (english, bare) = (Pattern::parse(key), key.trim());
        // Clap may drop the full stop of a paragraph of help, so its entry has none.
        let stopped = || Some((self.entry(bare.strip_suffix('.')?)?, "。"));
        let found = self.entry(bare).map(|entry| (entry, "")).or_else(stopped);
        let is_joint = JOINTS.iter().any(|(joint, _)| *joint == key);
        let Some((translation, stop)) =
            found.filter(|_| english.holes().count() == values.len() && !is_joint)
        else {
            // A key with no words of its own, such as `{}: {}`, needs no entry.
            return match values {
                [] => append_words(text, key),
                _ => self.fill(text, &english, &english, values),
            };
        };
        let (before, after) = key.split_once(bare).unwrap_or_default();
        let sentence = self.fill(String::new(), translation, &english, values);
        join(join(text, &format!("{before}{sentence}{stop}")), after)
    }

    /// `values` are for the holes of `english`, in their order.
    fn fill(
        &self,
        text: String,
        pattern: &Pattern,
        english: &Pattern,
        values: &[Vec<Part>],
    ) -> String {
        pattern.0.iter().fold(text, |text, piece| match piece {
            Piece::Words(words) if pattern == english => append_words(text, words),
            Piece::Words(words) => text + words,
            Piece::Hole(hole) if hole.holds == Holds::Grammar => text,
            Piece::Hole(hole) => {
                let mut named = english.holes().zip(values).filter(|(it, _)| it.name == hole.name);
                let value = named.next().map_or(&[][..], |(_, value)| value);
                self.append(text, value, hole.holds == Holds::OwnWords)
            }
        })
    }
}

/// After Chinese, a joint is Chinese too. After `path:line` it stays as tools expect it.
fn append_words(text: String, words: &str) -> String {
    let last = text.rsplit([':', '：']).next().unwrap_or_default();
    let joint =
        JOINTS.iter().find_map(|(joint, chinese)| Some((*chinese, words.strip_prefix(joint)?)));
    match joint.or((words == ".").then_some(("。", ""))) {
        Some((chinese, rest)) if !last.is_ascii() => text + chinese + rest,
        _ => text + words,
    }
}
