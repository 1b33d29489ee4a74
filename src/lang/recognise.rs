//! Finds the entries that a finished English text was made from.
//!
//! A text is one entry with its holes filled, or several joined by punctuation, as an error and
//! its causes are. The reading that explains the most letters wins. When in doubt, the text is
//! someone else's and stays as it is. A quotation is cut off first, and is never looked at.

use std::collections::HashMap;
use std::fmt::{self, Write};

use super::catalogue::{Catalogue, Entry};
use super::pattern::{Pattern, Piece, join};

/// What stands between sentences in English, and in Chinese.
const JOINTS: [(&str, &str); 6] =
    [("\n", "\n"), (": ", "："), ("; ", "；"), (", ", "，"), (" · ", " · "), (". ", "。")];

/// With this many letters in common with an entry, a text is Roll's beyond reasonable doubt.
const SURE: usize = 10;
/// With fewer, as in `in {}`, an entry fits by chance.
const FEW: usize = 6;

/// The work spent on one text is bounded, because an agent may have written it.
const MOST_LOOKUPS: usize = 600;
const MOST_JOINTS: usize = 16;
const DEEPEST: usize = 24;

/// Takes a quotation's place while the sentence around it is looked up.
const STAND_IN: char = '\u{FFFC}';

impl Catalogue {
    pub fn say(&self, english: &str) -> Option<String> {
        Recogniser::new(self).translate(english).map(|found| found.translation)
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

#[derive(Clone)]
struct Found {
    translation: String,
    letters: usize,
}

struct Recogniser<'a> {
    catalogue: &'a Catalogue,
    seen: HashMap<&'a str, Option<Found>>,
    lookups: usize,
    depth: usize,
}

impl<'a> Recogniser<'a> {
    fn new(catalogue: &'a Catalogue) -> Self {
        Self { catalogue, seen: HashMap::new(), lookups: 0, depth: 0 }
    }

    /// Translates a whole text, which may end in a quotation.
    fn translate(&mut self, text: &'a str) -> Option<Found> {
        let Some((ours, quotation)) = self.catalogue.split_at_quotation(text) else {
            return self.find(text);
        };
        let closed = format!("{ours}{STAND_IN}");
        let found = Recogniser::new(self.catalogue).find(&closed)?;
        let (before, after) = found.translation.rsplit_once(STAND_IN)?;
        Some(Found { translation: format!("{before}{quotation}{after}"), letters: found.letters })
    }

    /// Translates by an entry that is known to be the right one.
    fn fill(&mut self, entry: &Entry, readings: &[Vec<&'a str>]) -> Option<String> {
        let found = readings.iter().filter_map(|values| self.read(entry, values, true));
        best(found).map(|found| found.translation)
    }

    fn find(&mut self, text: &'a str) -> Option<Found> {
        let (before, core, after) = peel(text);
        if self.depth == DEEPEST || !core.bytes().any(|byte| byte.is_ascii_alphabetic()) {
            return None;
        }
        if !self.seen.contains_key(core) {
            self.depth += 1;
            let whole = self.whole(core);
            let joined = self.joined(core, whole.is_some());
            let found = best(whole.into_iter().chain(joined)).or_else(|| self.wrapped(core));
            self.depth -= 1;
            self.seen.insert(core, found);
        }
        let Found { translation, letters } = self.seen[core].clone()?;
        Some(Found { translation: join(join(before.to_owned(), &translation), after), letters })
    }

    fn whole(&mut self, text: &'a str) -> Option<Found> {
        self.lookups += 1;
        if self.lookups > MOST_LOOKUPS {
            return None;
        }
        let mut found = Vec::new();
        for entry in self.catalogue.candidates(text) {
            for values in entry.english.readings(text, &|_| true) {
                found.extend(self.read(entry, &values, false));
            }
        }
        best(found)
    }

    fn read(&mut self, entry: &Entry, values: &[&'a str], is_known: bool) -> Option<Found> {
        let (mut letters, mut filled) = (entry.letters, Vec::new());
        for (at, piece) in entry.english.0.iter().enumerate() {
            let Piece::Hole(hole) = piece else { continue };
            let value = values[filled.len()];
            if !is_known && entry.letters < FEW && value.contains("; ") {
                return None;
            }
            let found = match entry.holds_own_words(&hole.name) {
                true if is_known => self.translate(value),
                true => self.find(value),
                false => None,
            };
            match found {
                Some(found) => {
                    letters += found.letters;
                    filled.push(found.translation);
                }
                None if is_known || may_hold(entry, at, value) => filled.push(value.to_owned()),
                None => return None,
            }
        }
        Some(Found { translation: entry.fill(&filled), letters })
    }

    /// Reads `text` as a first sentence and the rest. One of the two may be someone else's, as
    /// the path before an error is. But what fits one entry as a whole is only taken apart into
    /// sure sentences, so that a title in its last hole stays a title.
    fn joined(&mut self, text: &'a str, fits_whole: bool) -> Option<Found> {
        let joints = text.char_indices().filter_map(|(at, _)| {
            Some((at, JOINTS.iter().find(|(joint, _)| text[at..].starts_with(joint))?))
        });
        let mut found = Vec::new();
        for (at, &(joint, chinese)) in joints.take(MOST_JOINTS) {
            let (head, tail) = (&text[..at], &text[at + joint.len()..]);
            if head.matches('(').count() > head.matches(')').count() {
                continue;
            }
            let stopped = (joint == ". ").then(|| self.whole(&text[..=at])).flatten();
            let chinese = if stopped.is_some() { "" } else { chinese };
            let first =
                stopped.or_else(|| self.whole(head.trim_end())).or_else(|| self.predicate(head));
            if fits_whole && first.as_ref().is_none_or(|first| first.letters < SURE) {
                continue;
            }
            // A clause that is added to sentences has its comma in its entry.
            let rest = self.find(tail).or_else(|| {
                let Found { translation, letters } = self.whole(&text[at..])?;
                Some(Found { translation: translation.strip_prefix(chinese)?.to_owned(), letters })
            });
            let (translation, letters) = match (first, rest) {
                (Some(_), Some(rest)) if fits_whole && rest.letters < SURE => continue,
                (Some(first), Some(rest)) => {
                    (first.translation + chinese + &rest.translation, first.letters + rest.letters)
                }
                (Some(first), None) if first.letters >= SURE => {
                    (first.translation + chinese + tail, first.letters)
                }
                (None, Some(rest)) if rest.letters >= SURE || is_place(head, joint) => {
                    (format!("{head}{joint}{}", rest.translation), rest.letters)
                }
                (None, Some(rest)) if !has_word(head) => {
                    (format!("{head}{chinese}{}", rest.translation), rest.letters)
                }
                _ => continue,
            };
            found.push(Found { translation, letters });
        }
        best(found)
    }

    fn predicate(&mut self, text: &'a str) -> Option<Found> {
        let (subject, words) = split_subject(text)?;
        let found = self.whole(words)?;
        Some(Found { translation: format!("{subject} {}", found.translation), ..found })
    }

    /// Reads `text` as words that have been given a full stop, a remark in brackets, a subject or
    /// a capital.
    fn wrapped(&mut self, text: &'a str) -> Option<Found> {
        if let Some(sentence) = text.strip_suffix('.') {
            let found = self.find(sentence)?;
            return Some(Found { translation: found.translation + "。", ..found });
        }
        if let Some((head, remark)) = text.strip_suffix(')').and_then(|text| text.rsplit_once(" ("))
            && let Some(first) = self.find(head)
        {
            let unknown = || Found { translation: remark.to_owned(), letters: 0 };
            let remark = self.find(remark).unwrap_or_else(unknown);
            let translation = format!("{}（{}）", first.translation, remark.translation);
            return Some(Found { translation, letters: first.letters + remark.letters });
        }
        if let Some(found) = self.predicate(text) {
            return Some(found);
        }
        let (capital, rest) = text.split_at_checked(1)?;
        if self.depth > 2 || !capital.bytes().all(|byte| byte.is_ascii_uppercase()) {
            return None;
        }
        let lower = capital.to_lowercase() + rest;
        Recogniser::new(self.catalogue).find(&lower).filter(|found| found.letters >= SURE)
    }
}

/// The first of those that explain the most.
fn best(found: impl IntoIterator<Item = Found>) -> Option<Found> {
    found.into_iter().min_by_key(|found| std::cmp::Reverse(found.letters))
}

/// Whether a hole can be believed to hold `value`, which is not Roll's. `{} of {}` fits half of
/// all sentences, so an entry with few words takes prose only after a colon or in quotes.
fn may_hold(entry: &Entry, at: usize, value: &str) -> bool {
    if entry.is_count {
        return value.parse::<u64>().is_ok();
    }
    let pieces = &entry.english.0;
    let is_prose = value.trim().contains(' ') && has_word(value);
    let is_set_off = matches!(&pieces[..at], [.., Piece::Words(before)]
        if before.ends_with(": ") || before.ends_with(['`', '"', '(']));
    // A remark in brackets at the end is about the whole sentence.
    if !is_set_off && at + 1 == pieces.len() && value.ends_with(')') && value.contains(" (") {
        return false;
    }
    let enough = if matches!(pieces[0], Piece::Words(_)) { SURE - 2 } else { SURE + 2 };
    let could_be_any_word =
        entry.letters < FEW && value.bytes().all(|byte| byte.is_ascii_alphabetic());
    is_set_off || entry.letters >= enough || !(is_prose || could_be_any_word)
}

fn has_word(text: &str) -> bool {
    text.as_bytes().windows(2).any(|pair| pair.iter().all(u8::is_ascii_alphabetic))
}

/// Splits off a leading number, ID or `name`, as in `2 proven` and `US-1 is blocked`.
fn split_subject(text: &str) -> Option<(&str, &str)> {
    let end = match text.strip_prefix('`') {
        Some(name) => name.find("` ")? + 2,
        None => {
            text.find(' ').filter(|&end| text[..end].ends_with(|c: char| c.is_ascii_digit()))?
        }
    };
    Some((&text[..end], &text[end + 1..]))
}

/// `path:line: `, as a refusal starts.
fn is_place(head: &str, joint: &str) -> bool {
    joint == ": " && head.contains(['/', '.', ':'])
}

/// Splits off the spaces and colours around a text.
fn peel(text: &str) -> (&str, &str, &str) {
    let is_colour = |code: &str| code.bytes().all(|byte| byte.is_ascii_digit() || byte == b';');
    let mut rest = text.trim_start();
    while let Some((code, after)) = rest.strip_prefix("\x1b[").and_then(|on| on.split_once('m'))
        && is_colour(code)
    {
        rest = after.trim_start();
    }
    let mut core = rest.trim_end();
    while let Some((before, code)) = core.strip_suffix('m').and_then(|on| on.rsplit_once("\x1b["))
        && is_colour(code)
    {
        core = before.trim_end();
    }
    (&text[..text.len() - rest.len()], core, &rest[core.len()..])
}
