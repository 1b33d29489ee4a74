//! The translations, keyed by their English format strings. `locales/README.md` has the format.

use std::collections::HashMap;
use std::fmt::{self, Write};

use super::pattern::{Holds, Pattern, Piece, join};
use super::recognise::Recogniser;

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
    /// Words such as `the builder asks: `, after which the rest of a text is someone else's.
    quoting: Vec<String>,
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
        if let [.., Piece::Words(lead), Piece::Hole(last)] = &entry.english.0[..]
            && lead.ends_with(": ")
            && lead.split_whitespace().count() > 2
            && !entry.holds_own_words(&last.name)
        {
            self.quoting.push(lead.clone());
        }
        self.entries.push(entry);
    }

    pub fn starts_to_quote(&self, text: &str) -> bool {
        self.quoting.iter().any(|lead| text.contains(lead))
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

    pub fn say(&self, english: &str) -> Option<String> {
        Recogniser::new(self).translate(english)
    }

    /// Translates `arguments`, whose format string is `english`.
    pub fn format(&self, english: &str, arguments: fmt::Arguments) -> String {
        let Some(entry) = self.entry(english.trim()) else { return fmt::format(arguments) };
        let mut written = Seamed { text: String::new(), seams: vec![0] };
        written.write_fmt(arguments).expect("a string takes whatever is written to it");
        let Seamed { text, seams } = written;

        let pattern = Pattern::parse(english);
        let is_seam = |at: usize| seams.binary_search(&at).is_ok();
        let exact = pattern.readings(&text, &|words| is_seam(words.start) && is_seam(words.end));
        // The compiler writes a literal argument into the words, which leaves no seam.
        let readings = if exact.is_empty() { pattern.readings(&text, &|_| true) } else { exact };
        match Recogniser::new(self).fill(entry, &readings) {
            Some(translation) => {
                let (start, end) = (english.trim_start().len(), english.trim_end().len());
                let (before, after) = (&english[..english.len() - start], &english[end..]);
                join(join(before.to_owned(), &translation), after)
            }
            None => text,
        }
    }
}

/// Formatted text with the places where one write ended and the next began. A format string's
/// words are each one write, which tells them from the same words inside a hole.
struct Seamed {
    text: String,
    seams: Vec<usize>,
}

impl Write for Seamed {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        self.text += piece;
        self.seams.push(self.text.len());
        Ok(())
    }
}
