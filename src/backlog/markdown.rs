//! The little of Markdown that cards are made of, line by line.
//!
//! A full parser would not do: edits need byte offsets, messages need line numbers, and rows must
//! be read even where a renderer would no longer see a table.

use super::Problem;
use crate::ids::CardId;
use crate::lang::msg;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Text,
    /// The line that opens or closes a code block.
    Fence,
    Code,
}

#[derive(Clone, Copy, Debug)]
pub struct SourceLine<'a> {
    pub number: usize,
    /// Where `text` starts in the file.
    pub start: usize,
    /// Without its line ending, and without comments that run over from or to other lines.
    pub text: &'a str,
    pub kind: LineKind,
}

impl SourceLine<'_> {
    /// A line that was saved from a terminal may have colour codes around it.
    fn without_colour(mut self) -> Self {
        let is_parameter = |c: char| c.is_ascii_digit() || c == ';';
        while let Some(code) = self.text.strip_prefix("\x1b[")
            && let Some(rest) = code.trim_start_matches(is_parameter).strip_prefix('m')
        {
            (self.start, self.text) = (self.start + self.text.len() - rest.len(), rest);
        }
        while let Some(code) = self.text.strip_suffix('m')
            && let Some(rest) = code.trim_end_matches(is_parameter).strip_suffix("\x1b[")
        {
            self.text = rest;
        }
        self
    }

    pub fn indent(&self) -> usize {
        let blanks = self.text.chars().take_while(|c| c.is_whitespace());
        blanks.map(|c| if matches!(c, '\t' | '\u{3000}') { 4 } else { 1 }).sum()
    }
}

#[derive(Clone, Copy)]
enum Open {
    Fence { mark: char, length: usize },
    Comment,
}

/// The lines of a file, less those that are wholly inside a comment.
pub struct Lines<'a> {
    text: &'a str,
    at: usize,
    number: usize,
    separator: u8,
    /// What is open, and the line that opened it.
    open: Option<(Open, SourceLine<'a>)>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let separator = if line_ending(text) == "\r" { b'\r' } else { b'\n' };
        Self { text, at: 0, number: 0, separator, open: None }
    }

    /// The lines from byte `at` on, which is the start of a line.
    pub fn from(text: &'a str, at: usize) -> Self {
        let lines = Self::new(text);
        Self { at, number: places(&text[..at], lines.separator).count(), ..lines }
    }

    /// After the last line: the fence or comment that hid the rest of the file.
    pub fn unclosed(&self) -> Option<Problem> {
        let (open, line) = self.open?;
        let (what, end) = match open {
            Open::Fence { mark, length } => ("code block", mark.to_string().repeat(length.min(9))),
            Open::Comment => ("comment", "-->".to_owned()),
        };
        let what = msg!("this {what} is never closed, so nothing below it is read");
        Some(Problem::new(line.number, what, msg!("close it with {end}")))
    }

    /// The next line just as it is.
    pub fn next_raw(&mut self) -> Option<SourceLine<'a>> {
        let (start, rest) = (self.at, &self.text[self.at..]);
        if rest.is_empty() {
            return None;
        }
        let length = places(rest, self.separator).next().unwrap_or(rest.len());
        self.at = (start + length + 1).min(self.text.len());
        self.number += 1;
        let text = rest[..length].trim_end_matches('\r');
        Some(SourceLine { number: self.number, start, text, kind: LineKind::Text })
    }

    fn outside_comments(&mut self, mut line: SourceLine<'a>) -> Option<SourceLine<'a>> {
        while self.open.is_some() || line.text.trim_start().starts_with("<!--") {
            let Some(end) = line.text.find("-->") else {
                self.open.get_or_insert((Open::Comment, line));
                return None;
            };
            self.open = None;
            line = SourceLine { start: line.start + end + 3, text: &line.text[end + 3..], ..line };
            if line.text.trim().is_empty() {
                return None;
            }
        }
        // In a row, a list item or code, `<!--` is far more often a thing talked about.
        if line.text.starts_with(char::is_alphanumeric)
            && let Some((before, after)) = line.text.rsplit_once("<!--")
            && !after.contains("-->")
            && !line.text.contains('|')
            && !before.contains(['`', '"', '\''])
        {
            self.open = Some((Open::Comment, line));
            line.text = before;
        }
        Some(line)
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = SourceLine<'a>;

    fn next(&mut self) -> Option<SourceLine<'a>> {
        loop {
            let line = self.next_raw()?.without_colour();
            match (self.open, fence(line.text)) {
                (Some((Open::Fence { mark, length }, _)), found) => {
                    if found.is_some_and(|(m, n, info)| m == mark && n >= length && info.is_empty())
                    {
                        self.open = None;
                        return Some(SourceLine { kind: LineKind::Fence, ..line });
                    }
                    return Some(SourceLine { kind: LineKind::Code, ..line });
                }
                (None, Some((mark, length, _))) => {
                    self.open = Some((Open::Fence { mark, length }, line));
                    return Some(SourceLine { kind: LineKind::Fence, ..line });
                }
                _ => {
                    if let Some(line) = self.outside_comments(line) {
                        return Some(line);
                    }
                }
            }
        }
    }
}

/// Where an ASCII character is in `text`.
pub fn places(text: &str, wanted: u8) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(wanted, text.as_bytes())
}

/// A fence's character, length and info string.
fn fence(line: &str) -> Option<(char, usize, &str)> {
    let line = line.trim_start();
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    let length = line.len() - info.len();
    (length >= 3 && !info.contains(mark)).then(|| (mark, length, info.trim()))
}

/// The line ending that a file uses.
pub fn line_ending(text: &str) -> &'static str {
    match text.find('\n') {
        Some(at) if text[..at].ends_with('\r') => "\r\n",
        None if text.contains('\r') => "\r",
        _ => "\n",
    }
}

/// A heading's level and text.
pub fn heading(line: &str) -> Option<(usize, &str)> {
    let line = line.trim_start();
    let text = line.trim_start_matches('#');
    let level = line.len() - text.len();
    let is_spaced = text.starts_with(char::is_whitespace);
    ((1..=6).contains(&level) && (is_spaced || level > 1))
        .then(|| (level, text.trim().trim_end_matches(" #").trim_end()))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ListItem<'a> {
    /// What is in its box, if it has one.
    pub mark: Option<char>,
    pub text: &'a str,
}

/// Reads a list item with any bullet or number.
pub fn item(line: &str) -> Option<ListItem<'_>> {
    let line = line.trim();
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = if after_digits.len() < line.len() {
        after_digits.strip_prefix(['.', ')'])?
    } else {
        line.strip_prefix(['-', '*', '+'])?
    };
    let text = rest.trim_start();
    if let Some((inside, after)) = text.strip_prefix('[').and_then(|text| text.split_once(']'))
        && !after.starts_with(['(', '['])
    {
        let mut marks = inside.trim().chars();
        let (mark, more) = (marks.next().unwrap_or(' '), marks.next());
        if more.is_none() && (matches!(mark, 'x' | 'X') || !mark.is_alphanumeric()) {
            return Some(ListItem { mark: Some(mark), text: after.trim_start() });
        }
    }
    (text.len() < rest.len()).then_some(ListItem { mark: None, text })
}

/// Whether the line is a list item with a box.
pub fn has_box(line: &str) -> bool {
    item(line).is_some_and(|item| item.mark.is_some())
}

/// Strips `word` from the start of `text`, in any case. A space in `word` stands for any run of
/// spaces, hyphens and underscores, or for none.
pub fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let mut at = 0;
    for wanted in word.bytes() {
        if wanted == b' ' {
            let gap = text.as_bytes()[at..].iter().take_while(|byte| b" -_".contains(byte));
            at += gap.count();
        } else if text.as_bytes().get(at)?.eq_ignore_ascii_case(&wanted) {
            at += 1;
        } else {
            return None;
        }
    }
    text.get(at..).filter(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
}

/// The value in `label: value`, `**Label:** value` and the like.
pub fn labelled<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    let text = text.trim();
    let bare = text.trim_start_matches(['*', '_', '`']);
    let emphasis = &text[..text.len() - bare.len()];
    let rest = strip_word(bare, label)?;
    let value = match rest.strip_prefix(emphasis) {
        Some(rest) => after_colon(rest)?,
        None => after_colon(rest).map(|value| value.strip_prefix(emphasis).unwrap_or(value))?,
    };
    Some(value.trim())
}

pub fn after_colon(text: &str) -> Option<&str> {
    text.trim_start().strip_prefix([':', '：'])
}

/// Only the letters and digits of `text`, in lower case, for comparing names.
pub fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Splits off the characters that an ID can have.
pub fn split_token(text: &str) -> (&str, &str) {
    let end = text.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'-');
    text.split_at(end.unwrap_or(text.len()))
}

/// Reads a card ID in any case.
pub fn card_id(word: &str) -> Option<CardId> {
    word.parse().or_else(|_| CardId::from_typed(word)).ok()
}
