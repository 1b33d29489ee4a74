//! A run's output as plain lines, and the small steps that every reader takes through it.

use std::fs;
use std::path::{Component, Path};

use crate::files::{self, MIB};
use crate::text;

/// A stretch of output with no gap in it. It may start and end anywhere in a run.
pub struct OutputSpan<'a> {
    pub text: &'a str,
    pub lines: Vec<&'a str>,
    pub dir: &'a Path,
}

impl<'a> OutputSpan<'a> {
    pub fn new(text: &'a str, dir: &'a Path) -> Self {
        Self { text, lines: text.lines().map(str::trim_end).collect(), dir }
    }

    /// `path`, if it names a file of the slot. A runner that was started in a subfolder prints
    /// paths that do not.
    pub fn file(&self, path: &str) -> Option<String> {
        let path = path.trim_start_matches("./");
        let is_inside = Path::new(path).components().all(|c| matches!(c, Component::Normal(_)));
        (is_inside && self.dir.join(path).is_file()).then(|| path.to_owned())
    }

    /// The text of a file of the slot. It only ever adds detail, so one that cannot be read is
    /// as good as none.
    pub fn load_source(&self, path: &str) -> Option<String> {
        let loaded = files::load_text(&self.dir.join(self.file(path)?), 4 * MIB);
        loaded.ok().flatten().map(|source| source.text)
    }
}

/// `log` without colour, and with paths relative to `dir`, which differs from slot to slot.
pub fn clean(log: &str, dir: &Path) -> String {
    let mut text = text::plain(log);
    for dir in fs::canonicalize(dir).iter().map(|real| real.as_path()).chain([dir]) {
        let prefix = format!("{}/", dir.display());
        if text.contains(&prefix) {
            text = text.replace(&format!("file://{prefix}"), "").replace(&prefix, "");
        }
    }
    text
}

/// What is left of a capped log, without the lines that a gap or the log's end has broken.
pub fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once(" bytes left out …]\n") {
        pieces.push(before.rsplitn(3, '\n').nth(2).unwrap_or(""));
        text = after.split_once('\n').map_or("", |(_, rest)| rest);
    }
    pieces.push(&text[..text.rfind('\n').map_or(0, |end| end + 1)]);
    pieces
}

/// What a runner says of one failure.
pub struct Account<'a> {
    pub lines: &'a [&'a str],
    /// The line after it was seen, so nothing is cut from its end.
    pub is_whole: bool,
}

impl<'a> Account<'a> {
    /// The lines from the start of `lines` to the first that `ends` it.
    pub fn until(lines: &'a [&'a str], ends: impl Fn(&str) -> bool) -> Self {
        let end = lines.iter().position(|line| ends(line));
        Self { lines: &lines[..end.unwrap_or(lines.len())], is_whole: end.is_some() }
    }

    pub fn has(&self, phrases: &[&str]) -> bool {
        self.lines.iter().any(|line| has(line, phrases))
    }
}

pub fn has(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

pub fn starts(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

pub fn between<'a>(text: &'a str, prefix: &str, suffix: &str) -> Option<&'a str> {
    text.strip_prefix(prefix)?.strip_suffix(suffix)
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// A count as a runner prints it. It is small enough for any sum of counts.
pub fn number(word: &str) -> Option<usize> {
    word.parse::<u32>().ok().map(|number| number as usize)
}

/// The sum of the numbers that stand before one of `labels`, as in `2 passed, 1 failed`.
pub fn count(summary: &str, labels: &[&str]) -> usize {
    let words: Vec<_> = summary.split([' ', ',', ';', '|']).collect();
    let labelled = words.windows(2).filter(|pair| labels.contains(&pair[1]));
    labelled.filter_map(|pair| number(pair[0])).sum()
}
