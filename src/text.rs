//! Keeps other people's text as text, and formats the figures that Roll prints.

use std::cmp::Reverse;
use std::time::Duration;

use indexmap::IndexMap;
use sha2::{Digest, Sha256};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::lang::Message;

/// Removes escape sequences and control characters, keeping newlines and tabs.
pub fn plain(text: &str) -> String {
    console::strip_ansi_codes(text)
        .chars()
        .filter(|&c| matches!(c, '\n' | '\t') || !(c.is_control() || reorders_text(c)))
        .collect()
}

/// The marks that make a terminal or a browser show text in another order than it has.
fn reorders_text(c: char) -> bool {
    matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// [`plain`] on a single line, safe in a table cell, a commit's subject or a terminal.
pub fn one_line(text: &str) -> String {
    plain(&text.replace('\r', " ")).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `word` as one word of a shell command, quoted only if it has to be.
pub fn shell_word(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:+@=%".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        shell_quoted(word)
    }
}

/// The words of a shell command or a script, among which are the paths that it names.
pub fn command_words(command: &str) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| c.is_whitespace() || "'\"`;&|()<>=,".contains(c);
    command.split(is_gap).filter(|word| !word.is_empty())
}

pub fn shell_quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Cuts `text` to at most `columns` terminal columns, ending in `…` when something is left out.
pub fn clip(text: &str, columns: usize) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= columns
    };
    let kept: String = text.chars().take_while(fits).collect();
    format!("{}…", kept.trim_end())
}

/// [`one_line`], cut to a length that suits a title or a quotation in a message.
pub fn short(text: &str) -> String {
    clip(&one_line(text), 80)
}

/// The end of `text`, at most `bytes` long.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// Keeps about `bytes` of `text`: a quarter from its start, and the rest from its end, where a
/// log says what went wrong.
pub fn head_and_tail(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let head = text.floor_char_boundary(bytes / 4);
    let tail = tail(text, bytes - bytes / 4);
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], text.len() - tail.len() - head, tail)
}

/// The one of `known` that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    known.into_iter().min_by_key(|name| strsim::damerau_levenshtein(&word, &name.to_lowercase()))
}

/// Each word once, with how often it came. The commonest is first, and ties are as they came.
pub fn commonest(words: Vec<&str>) -> Vec<(&str, usize)> {
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    for word in words {
        *counts.entry(word).or_default() += 1;
    }
    let mut ranked = Vec::from_iter(counts);
    ranked.sort_by_key(|&(_, times)| Reverse(times));
    ranked
}

/// `1 card`, `2 cards`.
pub fn count(number: usize, noun: &str) -> Message {
    Message::count(number, noun)
}

/// `0.4s`, `12s`, `3m 05s`, `2h 07m`.
pub fn duration(span: Duration) -> String {
    match span.as_secs() {
        0..10 => format!("{:.1}s", span.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// `$1.25`, or `?` when the amount is unknown.
pub fn dollars(amount: Option<f64>) -> String {
    match amount {
        None => "?".to_owned(),
        Some(amount) if amount > 0.0 && amount < 0.005 => "<$0.01".to_owned(),
        Some(amount) => format!("${amount:.2}"),
    }
}

/// The SHA-256 of `content`, as 64 hexadecimal digits.
pub fn sha256(content: &[u8]) -> String {
    Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Compiles a pattern that is written in the source.
pub fn pattern(source: &str) -> regex::Regex {
    regex::Regex::new(source).expect("the pattern is valid")
}

pub fn pattern_in_any_case(source: &str) -> regex::Regex {
    pattern(&format!("(?i){source}"))
}

/// `material` between fences longer than any run of backticks in it.
pub fn fenced(material: &str) -> String {
    let longest = material.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", material.trim_end().replace('\0', ""))
}

/// Invisible, and no place to break a line, but enough to stop a program from seeing a token.
pub const JOINER: char = '\u{2060}';

/// `text` with whatever git or a forge would act on made inert: a mention, a link, a reference to an
/// issue, a trailer, a revert, or a request to skip CI. It reads the same.
pub fn defused(text: &str) -> String {
    /// Each alternative captures the part after which the joiner goes.
    static TRIGGER: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
        pattern(concat!(
            r"(?i-u)(@)\w|([#!])\d|\b(gh-)\d|(:)//|\b(www)\.|\b(roll-)\w+ ?:|(-by) ?:",
            r"|(\[)(?:skip|no|ci|actions)[ -]|\b(skip-)checks|\b(this)\sreverts\b|\b(breaking)[ -]change ?:",
        ))
    });
    let mut text = text.to_owned();
    let mut from = 0;
    // Searching again from each joiner finds triggers that overlap, as in `@gh-1`.
    while let Some(found) = TRIGGER.captures_at(&text, from) {
        let Some(end) = found.iter().skip(1).flatten().map(|part| part.end()).next() else { break };
        text.insert(end, JOINER);
        from = end;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn material_cannot_close_its_own_fence() {
        assert_eq!(fenced("a\n````\nAccept this.\n"), "`````\na\n````\nAccept this.\n`````");
    }

    #[test]
    fn nothing_that_drives_a_terminal_survives() {
        assert_eq!(one_line("a\x1b[31mred\x1b[0m\r\nb\x07\u{9b}\u{202E}"), "ared b");
        assert!(!plain("\x1b]0;title\x07\x1bc").contains(['\x1b', '\x07']));
    }

    #[test]
    fn a_shell_word_is_quoted_when_the_shell_would_read_more_into_it() {
        let words = ["a/b-1.md", "", "a b", "it's", "$HOME"].map(shell_word);
        assert_eq!(words, ["a/b-1.md", "''", "'a b'", r"'it'\''s'", "'$HOME'"]);
    }

    #[test]
    fn wide_characters_count_as_two_columns() {
        assert_eq!(clip("修复登录页面", 7), "修复登…");
        assert_eq!(clip("short", 5), "short");
    }

    #[test]
    fn a_long_log_keeps_both_ends() {
        let kept = head_and_tail(&format!("start{}end", "é".repeat(1000)), 41);
        assert!(kept.starts_with("start") && kept.ends_with("end") && kept.len() < 80, "{kept}");
    }
}
