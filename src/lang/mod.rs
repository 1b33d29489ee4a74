//! The owner's language.
//!
//! Roll thinks and stores in English, because its errors, reasons and notes are shared by JSON,
//! prompts, pull requests and the terminal. Each is a [`Message`], which knows the key and the
//! arguments that it was made from. Roll translates where it shows: [`t!`] for a sentence made on
//! the spot, and [`say`] for a message or a label. In English no catalogue is read.
//!
//! Only keys are looked up, so the owner's and agents' words are never translated.

mod catalogue;
mod message;
mod pattern;
mod stored;
#[cfg(test)]
mod tests;
mod wrap;

use std::cell::Cell;
use std::fmt;
use std::sync::{LazyLock, OnceLock};

use include_dir::{Dir, include_dir};

use catalogue::Catalogue;
pub use message::Message;
pub(crate) use message::msg;
use pattern::{Holds, Hole, Pattern, Piece};
pub use stored::{from_stored, to_stored};
pub use wrap::{Paragraph, pad, wrap};

static CHINESE: LazyLock<Catalogue> = LazyLock::new(|| {
    static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/locales/zh");
    Catalogue::new(FILES.files().filter_map(|file| file.contents_utf8()))
});

static CHOSEN: OnceLock<Locales> = OnceLock::new();

thread_local! {
    static SPEAKING: Cell<Option<Lang>> = const { Cell::new(None) };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lang {
    En,
    Zh,
}

impl Lang {
    /// Reads `zh`, `zh_CN.UTF-8`, `zh-Hans` or `EN`. `None` for a language that Roll lacks.
    pub fn from_tag(tag: &str) -> Option<Self> {
        match tag.trim().split(['_', '-', '.', '@']).next()?.to_lowercase().as_str() {
            "en" => Some(Self::En),
            "zh" => Some(Self::Zh),
            _ => None,
        }
    }

    pub fn code(self) -> &'static str {
        match self {
            Self::En => "en",
            Self::Zh => "zh",
        }
    }
}

struct Locales {
    owner: Lang,
    terminal: Lang,
}

/// Settles the language, once. A command that prints JSON speaks to a program, so only the pages
/// that it draws are in the owner's.
pub fn choose(owner: Lang, prints_json: bool) {
    CHOSEN.get_or_init(|| Locales { owner, terminal: if prints_json { Lang::En } else { owner } });
}

pub fn owner() -> Lang {
    CHOSEN.get().map_or(Lang::En, |chosen| chosen.owner)
}

/// The language of what is being written now.
pub fn current() -> Lang {
    SPEAKING.get().or(CHOSEN.get().map(|chosen| chosen.terminal)).unwrap_or(Lang::En)
}

/// Runs `write` in another language: [`owner`] for a page, English for a pull request.
pub fn speaking<T>(lang: Lang, write: impl FnOnce() -> T) -> T {
    let before = SPEAKING.replace(Some(lang));
    let written = write();
    SPEAKING.set(before);
    written
}

fn catalogue() -> Option<&'static Catalogue> {
    (current() == Lang::Zh).then(|| &*CHINESE)
}

/// `format!` in the owner's language, for text that is shown and never stored.
macro_rules! t {
    ($english:literal $($arguments:tt)*) => {
        $crate::lang::format($english, format_args!($english $($arguments)*))
    };
}
pub(crate) use t;

/// The body of [`t!`].
pub fn format(english: &str, arguments: fmt::Arguments) -> String {
    match catalogue() {
        Some(_) => say(Message::format(english, arguments)),
        None => fmt::format(arguments),
    }
}

/// Translates a [`Message`], an error that holds some, or a label of Roll's own.
pub fn say(words: impl fmt::Display) -> String {
    show(&words)
}

fn show(words: &dyn fmt::Display) -> String {
    match catalogue() {
        Some(catalogue) => catalogue.translate(Message::of(words).wording()),
        None => words.to_string(),
    }
}

/// For a data file's text, which the owner may have written: a notice, or a mission's description.
/// Only a sentence that is word for word one of Roll's own is translated.
pub fn say_if_built_in(text: &str) -> String {
    if text.trim().contains(' ') { say(text) } else { text.to_owned() }
}

/// [`t!`] for a format string that is not Rust's, in pieces: each with whether it fills a hole.
pub fn pieces(english: &str, value: impl Fn(&str) -> Option<String>) -> Vec<(String, bool)> {
    let entry = catalogue().and_then(|catalogue| catalogue.entry(english));
    let pattern = entry.map_or_else(|| Pattern::parse(english), Pattern::clone);
    let piece = |piece| match piece {
        Piece::Words(words) => Some((words, false)),
        Piece::Hole(Hole { name, holds }) => match (holds, value(&name)) {
            (Holds::Grammar, _) => None,
            (_, None) => Some((format!("{{{name}}}"), true)),
            (Holds::Text, Some(text)) => Some((text, true)),
            (Holds::OwnWords, Some(words)) => Some((say(words), true)),
        },
    };
    pattern.0.into_iter().filter_map(piece).collect()
}

/// `label: text`, of two parts that are translated already.
pub fn colon(label: &str, text: &str) -> String {
    format!("{label}{}{text}", if current() == Lang::Zh { "：" } else { ": " })
}

/// `a, b, c`, of parts that are translated already.
pub fn list(parts: &[String]) -> String {
    parts.join(if current() == Lang::Zh { "，" } else { ", " })
}
