//! Roll's own words as a value: the English, and the key and the arguments that it was made from.

use std::cell::Cell;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::fmt::{self, Display, Write};
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::pattern::{Pattern, Piece};

/// A message in a message is four levels of JSON, and the reader of that stops at 128.
const DEEPEST: usize = 24;

thread_local! {
    /// The message that is being formatted, so that one which is made of it can keep it whole.
    static WRITING: Cell<Option<Message>> = const { Cell::new(None) };
}

/// A reason, a refusal or a note. It reads, prints and serialises as its English, and
/// [`say`](super::say) shows it in the owner's language.
#[derive(Clone, Default)]
pub struct Message(Arc<Spelt>);

#[derive(Default)]
struct Spelt {
    english: String,
    wording: Vec<Part>,
}

/// This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Part {
    /// A format string of Roll's, and what fills each of its holes.
    Key(String, Vec<Vec<Part>>),
    /// What a plain value printed. It is a key too, where a translation marks its hole so.
    Value(String),
    /// Someone else's words.
    Verbatim(String),
}

/// `format!` for a [`Message`]. An argument that is one stays one.
macro_rules! msg {
    ($english:literal $($arguments:tt)*) => {
        $crate::lang::Message::format($english, format_args!($english $($arguments)*))
    };
}
pub(crate) use msg;

impl Message {
    pub(super) fn new(english: String, wording: Vec<Part>) -> Self {
        Self(Arc::new(Spelt { english, wording }))
    }

    pub(super) fn wording(&self) -> &[Part] {
        &self.0.wording
    }

    /// The owner's, an agent's or a program's words, which are never translated.
    pub fn verbatim(text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(text.clone(), vec![Part::Verbatim(text)])
    }

    /// What an error or a label of Roll's prints, with every message in it.
    pub fn of(value: &dyn Display) -> Self {
        let Recorder { english, parts } = Recorder::run(format_args!("{value}"));
        let as_key = |part| match part {
            Part::Value(key) => Part::Key(key, Vec::new()),
            part => part,
        };
        Self::new(english, parts.into_iter().map(as_key).collect())
    }

    /// The body of [`msg!`].
    pub fn format(key: &str, arguments: fmt::Arguments) -> Self {
        let Recorder { english, parts } = Recorder::run(arguments);
        match fill_holes(&Pattern::parse(key), &parts).filter(|_| depth(&parts) < DEEPEST) {
            Some(values) => Self::new(english, vec![Part::Key(key.into(), values)]),
            None => Self::verbatim(english),
        }
    }

    /// `1 card`, `2 cards`.
    pub fn count(number: usize, noun: &str) -> Self {
        let words = format!(" {noun}{}", if number == 1 { "" } else { "s" });
        Self::format(&format!("{{}}{words}"), format_args!("{number}{words}"))
    }

    /// The messages one after another, with `joint` between them.
    pub fn join(messages: impl IntoIterator<Item = Self>, joint: &str) -> Self {
        let (mut english, mut wording) = (String::new(), Vec::new());
        for (at, message) in messages.into_iter().enumerate() {
            if at > 0 {
                english += joint;
                wording.push(Part::Key(joint.to_owned(), Vec::new()));
            }
            english += &message;
            wording.extend_from_slice(message.wording());
        }
        Self::new(english, wording)
    }

    /// Masks, cuts or tidies the English, and each argument alike. The wording is kept only if it
    /// then spells the new English, so that nothing which was taken out lives on in an argument.
    pub fn edit(&self, edit: impl Fn(&str) -> String) -> Self {
        self.edit_with(&edit)
    }

    fn edit_with(&self, edit: &dyn Fn(&str) -> String) -> Self {
        let english = edit(self);
        if english == **self {
            return self.clone();
        }
        Self::restore(english, Some(edit_parts(self.wording(), edit)))
    }

    /// `english` with `wording`, if that is sound and spells it.
    pub(super) fn restore(english: String, wording: Option<Vec<Part>>) -> Self {
        let spells_it = |parts: &Vec<Part>| {
            is_sound(parts) && spell(parts).split_whitespace().eq(english.split_whitespace())
        };
        match wording.filter(spells_it) {
            Some(wording) => Self::new(english, wording),
            None => Self::verbatim(english),
        }
    }

    /// The two sides of the last `joint` that [`Self::join`] put in, or else of the last of all.
    pub fn split_at_joint(&self, joint: &str) -> Option<(Self, Self)> {
        let is_joint = |part: &Part| matches!(part, Part::Key(key, _) if key == joint);
        let of = |parts: &[Part]| Self::new(spell(parts), parts.into());
        match self.wording().iter().rposition(is_joint) {
            Some(at) => Some((of(&self.wording()[..at]), of(&self.wording()[at + 1..]))),
            None => {
                let (head, tail) = self.rsplit_once(joint)?;
                Some((Self::verbatim(head), Self::verbatim(tail)))
            }
        }
    }

    pub fn as_str(&self) -> &str {
        self
    }
}

fn depth(parts: &[Part]) -> usize {
    let of = |part: &Part| match part {
        Part::Key(_, values) => 1 + values.iter().map(|value| depth(value)).max().unwrap_or(0),
        Part::Value(_) | Part::Verbatim(_) => 0,
    };
    parts.iter().map(of).max().unwrap_or(0)
}

/// Whether each hole has a value, and holes of one name the same one. A translation fills them by
/// name, so it could otherwise show what the English does not.
fn is_sound(parts: &[Part]) -> bool {
    parts.iter().all(|part| match part {
        Part::Key(key, values) if !values.is_empty() => {
            let pattern = Pattern::parse(key);
            let mut by_name = HashMap::new();
            pattern.holes().count() == values.len()
                && pattern.holes().zip(values).all(|(hole, value)| {
                    *by_name.entry(&hole.name).or_insert(value) == value && is_sound(value)
                })
        }
        Part::Key(..) | Part::Value(_) | Part::Verbatim(_) => true,
    })
}

fn edit_parts(parts: &[Part], edit: &dyn Fn(&str) -> String) -> Vec<Part> {
    let one = |part: &Part| match part {
        Part::Key(key, values) => {
            Part::Key(key.clone(), values.iter().map(|value| edit_parts(value, edit)).collect())
        }
        Part::Value(text) if !text.contains(char::is_alphanumeric) => part.clone(),
        Part::Value(text) => Part::Value(edit(text)),
        Part::Verbatim(text) => Part::Verbatim(edit(text)),
    };
    parts.iter().map(one).collect()
}

fn spell(parts: &[Part]) -> String {
    let one = |part: &Part| match part {
        Part::Key(key, values) if !values.is_empty() => {
            let mut values = values.iter().map(|value| spell(value));
            let piece = |piece| match piece {
                Piece::Words(words) => words,
                Piece::Hole(_) => values.next().unwrap_or_default(),
            };
            Pattern::parse(key).0.into_iter().map(piece).collect()
        }
        Part::Key(text, _) | Part::Value(text) | Part::Verbatim(text) => text.clone(),
    };
    parts.iter().map(one).collect()
}

/// Keeps apart the writes that make up a formatted text.
#[derive(Default)]
struct Recorder {
    english: String,
    parts: Vec<Part>,
}

impl Recorder {
    fn run(arguments: fmt::Arguments) -> Self {
        let mut recorder = Self::default();
        recorder.write_fmt(arguments).expect("a recorder takes whatever is written to it");
        recorder
    }
}

impl Write for Recorder {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.english += text;
        match WRITING.take() {
            Some(message) if *message == *text => self.parts.extend_from_slice(message.wording()),
            other => {
                WRITING.set(other);
                self.parts.push(Part::Value(text.to_owned()));
            }
        }
        Ok(())
    }
}

/// Shares `parts` out among the holes. Each stretch of a format string's words is one write, which
/// tells it from the same words inside a value. `None` where the compiler has written a literal
/// argument into the words.
fn fill_holes(pattern: &Pattern, mut parts: &[Part]) -> Option<Vec<Vec<Part>>> {
    let mut values = Vec::new();
    for (at, piece) in pattern.0.iter().enumerate() {
        let is = |part: &Part, words: &str| matches!(part, Part::Value(text) if text == words);
        let length = match (piece, &pattern.0[at + 1..]) {
            (Piece::Words(words), _) => {
                parts = parts.split_first().filter(|(first, _)| is(first, words))?.1;
                continue;
            }
            (Piece::Hole(_), []) => parts.len(),
            (Piece::Hole(_), [Piece::Words(_)]) => parts.len().checked_sub(1)?,
            (Piece::Hole(_), [Piece::Words(next), ..]) => {
                parts.iter().position(|it| is(it, next))?
            }
            (Piece::Hole(_), [Piece::Hole(_), ..]) => parts.len().min(1),
        };
        let (value, rest) = parts.split_at(length);
        values.push(value.to_vec());
        parts = rest;
    }
    Some(values)
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        WRITING.set(Some(self.clone()));
        let written = f.pad(self);
        WRITING.set(None);
        written
    }
}

impl std::error::Error for Message {}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}

/// A text in the source is its own key.
impl From<&'static str> for Message {
    fn from(key: &'static str) -> Self {
        Self::of(&key)
    }
}

impl From<&Self> for Message {
    fn from(message: &Self) -> Self {
        message.clone()
    }
}

impl Deref for Message {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0.english
    }
}

impl AsRef<str> for Message {
    fn as_ref(&self) -> &str {
        self
    }
}

impl<T: AsRef<str> + ?Sized> PartialEq<T> for Message {
    fn eq(&self, other: &T) -> bool {
        self.as_str() == other.as_ref()
    }
}

impl Eq for Message {}

impl PartialOrd for Message {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Message {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other)
    }
}
