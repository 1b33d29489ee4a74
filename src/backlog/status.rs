//! The status cell: what it says, and how it is written.

use std::fmt;

use super::cell::{escape_markup, unescape};
use super::markdown::strip_word;
use crate::text::one_line;

/// What a row claims. Whether a card is really Done is for git to say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Todo {
        /// The start of the id of the commit that reopening this card overrules.
        overrules: Option<String>,
    },
    InProgress,
    Done,
    /// Finished outside Roll.
    Legacy,
    Cut,
    /// Blocked or on hold, with a reason that may be empty.
    Blocked(String),
    Deferred(String),
    /// The cell's text.
    Unknown(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Todo,
    InProgress,
    Done,
    Cut,
    Blocked,
    Deferred,
}

const WORDS: [(&str, Word); 10] = [
    ("to do", Word::Todo),
    ("done", Word::Done),
    ("in progress", Word::InProgress),
    ("wip", Word::InProgress),
    ("cut", Word::Cut),
    ("blocked", Word::Blocked),
    ("hold", Word::Blocked),
    ("on hold", Word::Blocked),
    ("deferred", Word::Deferred),
    ("待复评", Word::Todo),
];

fn meaning(sign: char) -> Option<Word> {
    match sign {
        '📋' => Some(Word::Todo),
        '🔨' | '🔄' | '🚧' => Some(Word::InProgress),
        '✅' | '✔' => Some(Word::Done),
        '🗑' => Some(Word::Cut),
        '🚫' | '🔒' => Some(Word::Blocked),
        '⏸' => Some(Word::Deferred),
        _ => None,
    }
}

impl Status {
    pub const TODO: Self = Self::Todo { overrules: None };

    /// Whether the row says that no work is left.
    pub fn is_finished(&self) -> bool {
        matches!(self, Self::Done | Self::Legacy | Self::Cut)
    }

    /// Reads a cell into its status and the owner's note after it. Only the start of the cell
    /// decides, so that `Not done` and `Blocked [until it is Done]` are not Done.
    pub(super) fn read(cell: &str) -> (Self, &str) {
        match cell {
            "📋 Todo" => return (Self::TODO, ""),
            "✅ Done" => return (Self::Done, ""),
            _ => {}
        }
        let Some((word, rest)) = leading_word(cell) else {
            return (Self::Unknown(one_line(&unescape(cell))), "");
        };
        let rest = rest.trim_start_matches(['*', '_', '`']).trim();
        let reason = || {
            let (reason, note) = bracketed(rest)
                .unwrap_or((rest.trim_start_matches([':', '：', '-', '—', '–', ' ']), ""));
            (one_line(&unescape(reason)), note)
        };
        match word {
            Word::Todo => match marked(rest, "reopened") {
                Some((commit, note)) if !commit.is_empty() => {
                    (Self::Todo { overrules: Some(one_line(&unescape(commit))) }, note)
                }
                _ => (Self::TODO, rest),
            },
            Word::Done => {
                marked(rest, "legacy").map_or((Self::Done, rest), |(_, n)| (Self::Legacy, n))
            }
            Word::InProgress => (Self::InProgress, rest),
            Word::Cut => (Self::Cut, rest),
            Word::Blocked | Word::Deferred => {
                let (reason, note) = reason();
                let held = if word == Word::Blocked { Self::Blocked } else { Self::Deferred };
                (held(reason), note)
            }
        }
    }

    /// The commit in the cell's `[reopened …]`. A row that says Done has been built again since.
    pub(super) fn overruled_in(cell: &str) -> Option<String> {
        memchr::memchr2(b'[', b'(', cell.as_bytes())?;
        match Self::read(cell) {
            (Self::Todo { overrules }, _) => overrules,
            (Self::Done, _) => None,
            (_, note) => Some(marked(note, "reopened")?.0.to_owned()).filter(|id| !id.is_empty()),
        }
    }

    /// The cell that says this status, and keeps the note in `old` unless that would change what
    /// the cell says. A reopened card stays so until it is Done again.
    pub(super) fn replacing(&self, old: &str) -> String {
        let is_held =
            |status: &Self| !matches!(status, Self::Todo { .. } | Self::Done | Self::Unknown(_));
        let (was, mut note) = Self::read(old);
        let mut overrules = None;
        if let Self::Todo { overrules: commit } = was {
            overrules = commit.filter(|_| is_held(self));
        } else if let Some((commit, rest)) = marked(note, "reopened").filter(|_| is_held(&was)) {
            (overrules, note) = (Some(unescape(commit).into_owned()), rest);
        }
        let (bare, note) = match overrules {
            Some(_) if *self == Self::TODO => {
                (Self::Todo { overrules }.to_string(), note.to_owned())
            }
            Some(commit) if is_held(self) && commit.bytes().all(|b| b.is_ascii_hexdigit()) => {
                (self.to_string(), format!("[reopened {commit}] {note}"))
            }
            _ => (self.to_string(), note.to_owned()),
        };
        let note = note.trim_end();
        if note.is_empty() || note.ends_with('\\') {
            return bare;
        }
        let meant = Self::read(&bare).0;
        let with_note = [format!("{bare} {note}"), format!("{bare} [] {note}")];
        with_note.into_iter().find(|cell| Self::read(cell) == (meant.clone(), note)).unwrap_or(bare)
    }
}

/// Splits `[label value] note`.
fn marked<'a>(text: &'a str, label: &str) -> Option<(&'a str, &'a str)> {
    let (inside, note) = bracketed(text)?;
    Some((strip_word(inside.trim(), label)?.trim_start_matches([' ', ':']), note))
}

fn leading_word(cell: &str) -> Option<(Word, &str)> {
    let is_ornament = |c: char| matches!(c, '*' | '_' | '`' | '\u{FE0F}') || c.is_whitespace();
    let text = cell.trim_start_matches(is_ornament);
    let first = text.chars().next()?;
    let is_sign = !first.is_ascii() && !first.is_alphanumeric();
    let text =
        if is_sign { text[first.len_utf8()..].trim_start_matches(is_ornament) } else { text };
    let word = WORDS.iter().find_map(|&(name, word)| Some((word, strip_word(text, name)?)));
    match (meaning(first), word) {
        (None, word) => word,
        (Some(sign), None) => Some((sign, text)),
        (Some(sign), Some((word, rest))) => {
            let stops = matches!(word, Word::Cut | Word::Blocked | Word::Deferred);
            (sign == word || stops && sign != Word::Done).then_some((word, rest))
        }
    }
}

/// Splits `[inside] after` or `(inside) after`. A link is neither.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let (open, close) = [(b'[', b']'), (b'(', b')')]
        .into_iter()
        .find(|(open, _)| text.as_bytes().first() == Some(open))?;
    let mut depth = 0;
    let end = text.bytes().position(|byte| {
        depth += isize::from(byte == open) - isize::from(byte == close);
        depth == 0
    })?;
    let after = &text[end + 1..];
    (!after.starts_with('(')).then(|| (&text[1..end], after.trim()))
}

/// Writes the cell. Any text in it stays inside the cell, and inside its brackets.
impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, detail) = match self {
            Self::Todo { overrules: None } => ("📋 Todo", String::new()),
            Self::Todo { overrules: Some(commit) } => ("📋 Todo", format!("reopened {commit}")),
            Self::InProgress => ("🔨 In Progress", String::new()),
            Self::Done => ("✅ Done", String::new()),
            Self::Legacy => ("✅ Done", "legacy".to_owned()),
            Self::Cut => ("🗑️ Cut", String::new()),
            Self::Blocked(reason) => ("🔒 Blocked", reason.clone()),
            Self::Deferred(reason) => ("⏸ Deferred", reason.clone()),
            Self::Unknown(text) => return f.write_str(&escape_markup(&one_line(text))),
        };
        let detail = escape_markup(&one_line(&detail));
        if detail.is_empty() {
            f.write_str(word)
        } else if bracketed(&format!("[{detail}]")) == Some((&detail, "")) {
            write!(f, "{word} [{detail}]")
        } else {
            write!(f, "{word} [{}]", detail.replace('[', "&#91;").replace(']', "&#93;"))
        }
    }
}
