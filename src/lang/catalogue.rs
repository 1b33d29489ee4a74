//! The translations, keyed by their English format strings. `locales/README.md` has the format.

use std::collections::HashMap;

use super::pattern::{Holds, Pattern, Piece};

/// An entry as a file has it. With no translation, the English is never shown or stays as it is.
pub struct Written<'a> {
    #[cfg_attr(not(test), expect(dead_code, reason = "the audit of the catalogues names it"))]
    pub line: usize,
    pub english: String,
    pub translation: &'a str,
}

/// A line of English, and below it a line that starts with `=`. Any other line is a comment.
pub fn read(file: &str) -> impl Iterator<Item = Written<'_>> {
    let pairs = file.lines().zip(file.lines().skip(1)).enumerate();
    pairs.filter_map(|(at, (english, below))| {
        let translation = below.strip_prefix('=')?.trim();
        Some(Written { line: at + 1, english: unescape(english.trim()), translation })
    })
}

fn unescape(line: &str) -> String {
    line.replace("\\n", "\n")
}

pub struct Entry {
    pub english: Pattern,
    pub translation: Pattern,
    /// How many letters the English has outside its holes.
    pub letters: usize,
    /// It is `{} card(s)` or the like, whose hole is a number.
    pub is_count: bool,
}

impl Entry {
    pub fn holds_own_words(&self, name: &str) -> bool {
        self.translation.holes().any(|hole| hole.name == name && hole.holds == Holds::OwnWords)
    }

    /// A last hole is a quotation if it is marked as one. So is a plain one after three words and a
    /// colon, so that a forgotten mark does no harm.
    fn lead_to_quotation(&self) -> Option<Vec<String>> {
        let [.., Piece::Words(lead), Piece::Hole(last)] = &self.english.0[..] else { return None };
        match self.translation.holes().find(|hole| hole.name == last.name)?.holds {
            Holds::Quotation => Some(self.english.words().map(str::to_owned).collect()),
            Holds::Text if lead.ends_with(": ") && lead.split_whitespace().count() > 2 => {
                Some(vec![lead.clone()])
            }
            Holds::Text | Holds::OwnWords | Holds::Grammar => None,
        }
    }

    /// The translation, given a value for each of the English holes in turn.
    pub fn fill(&self, values: &[String]) -> String {
        self.translation.fill(|hole| {
            let at = self.english.holes().position(|english| english.name == hole.name);
            at.map_or_else(String::new, |at| values[at].clone())
        })
    }
}

#[derive(Default)]
pub struct Catalogue {
    entries: Vec<Entry>,
    by_english: HashMap<String, usize>,
    /// The entries with holes, by their first byte. `None` is for those that start with a hole.
    by_start: HashMap<Option<u8>, Vec<usize>>,
    /// For each entry that ends in a quotation, the words that lead up to it, in their order.
    quoting: Vec<Vec<String>>,
}

impl Catalogue {
    pub fn new<'a>(files: impl IntoIterator<Item = &'a str>) -> Self {
        let mut catalogue = Self::default();
        for written in files.into_iter().flat_map(read) {
            match written.english.strip_suffix("(s)").filter(|noun| noun.starts_with("{} ")) {
                _ if written.translation.is_empty() => {}
                Some(one) => {
                    catalogue.add(one.to_owned(), written.translation, true);
                    catalogue.add(format!("{one}s"), written.translation, true);
                }
                None => catalogue.add(written.english, written.translation, false),
            }
        }
        catalogue
    }

    fn add(&mut self, key: String, translation: &str, is_count: bool) {
        let (english, translation) = (Pattern::parse(&key), Pattern::parse(&unescape(translation)));
        if english.holes().next().is_some() {
            let start = key.bytes().next().filter(|_| matches!(english.0[0], Piece::Words(_)));
            self.by_start.entry(start).or_default().push(self.entries.len());
        }
        let letters = english.words().flat_map(str::bytes).filter(u8::is_ascii_alphabetic).count();
        self.by_english.insert(key, self.entries.len());
        let entry = Entry { english, translation, letters, is_count };
        self.quoting.extend(entry.lead_to_quotation());
        self.entries.push(entry);
    }

    /// Splits `text` where its first quotation starts, as after `the builder asks: `.
    pub fn split_at_quotation<'t>(&self, text: &'t str) -> Option<(&'t str, &'t str)> {
        let end_of = |lead: &Vec<String>| {
            lead.iter().try_fold(0, |at, words| Some(at + text[at..].find(words)? + words.len()))
        };
        // After a Chinese colon, the text is the owner's or has been through here before.
        let translated = text.find('：').map(|at| at + '：'.len_utf8());
        Some(text.split_at(self.quoting.iter().filter_map(end_of).chain(translated).min()?))
    }

    pub fn entry(&self, english: &str) -> Option<&Entry> {
        self.by_english.get(english).map(|&at| &self.entries[at])
    }

    /// The entries that `text` could have been made from.
    pub fn candidates<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a Entry> {
        let starts = [text.bytes().next(), None].into_iter();
        let with_holes = starts.filter_map(|start| self.by_start.get(&start)).flatten();
        let with_holes = with_holes.map(|&at| &self.entries[at]);
        let likely = |entry: &&Entry| entry.english.words().all(|words| text.contains(words));
        self.entry(text).into_iter().chain(with_holes.filter(likely))
    }
}
