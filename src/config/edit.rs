//! Edits YAML as text, so that a file's comments, order, layout and line endings stay as they are.
//!
//! Each edit is read back. One that would change any other setting is refused.

mod layout;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use serde_yaml::{Mapping, Value};

use self::layout::{Layout, MapEntry, NodeSpan, Shape};
use super::yaml::Document;
use crate::error::refuse;
use crate::files::{self, MIB, Text};
use crate::lang::msg;

/// Rewrites a file with `change`, in its own encoding, one Roll at a time. Returns whether there
/// was anything to write.
pub fn rewrite(path: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<bool> {
    let _lock = files::lock_folder(path.parent().unwrap_or(Path::new(".")))?;
    let Text { text, encoding } = files::load_text(path, MIB)?.unwrap_or_default();
    let edited = change(&text)?;
    if edited != text {
        files::replace(path, &encoding.encode(&edited))?;
    }
    Ok(edited != text)
}

/// Sets `keys` to `value`, which is YAML on one line. `path` is only for errors.
pub fn set(path: &Path, text: &str, keys: &[&str], value: &str) -> Result<String> {
    let (before, wanted) = (Document::parse(path, text)?, super::yaml::from_str::<Value>(value)?);
    before.root().entries()?;
    let mut expected = before.value().clone();
    *place_in(&mut expected, keys) = wanted.clone();
    if expected == *before.value() {
        return Ok(text.to_owned());
    }
    let mut tries = Vec::new();
    let text = with_last_newline(text);
    let editor = Editor::new(&text);
    // Plain text that holds a comma or a bracket means something else between braces.
    for value in [Some(value.to_owned()), wanted.as_str().map(quoted)].into_iter().flatten() {
        tries.extend(editor.ways_to_set(keys, &value, &wanted));
    }
    first_right(path, tries, &expected).ok_or_else(|| {
        let (path, name) = (path.display(), keys.join("."));
        let message = msg!("{path}: cannot set `{name}` in the file as it is laid out");
        refuse(message, msg!("set it to `{value}` by hand"))
    })
}

/// As [`set`] for a new key at the top, on the line after the entry for `neighbour` if that can be.
pub fn set_after(
    path: &Path,
    text: &str,
    neighbour: &str,
    key: &str,
    value: &str,
) -> Result<String> {
    let (at_end, editor) = (set(path, text, &[key], value)?, Editor::new(text));
    let beside = editor.follow(&[neighbour]).pop().map(|entry| {
        let at = editor.line_end(entry.value.span.end);
        editor.spliced(vec![(at..at, format!("{key}: {value}{}", editor.newline))])
    });
    Ok(first_right(path, beside, Document::parse(path, &at_end)?.value()).unwrap_or(at_end))
}

/// Removes `keys`, and each map that this leaves empty.
pub fn unset(path: &Path, text: &str, keys: &[&str]) -> Result<String> {
    let before = Document::parse(path, text)?;
    if before.root().find(keys).is_none() {
        return Ok(text.to_owned());
    }
    let mut expected = before.value().clone();
    *place_in(&mut expected, keys) = Value::Null;
    first_right(path, Editor::new(&with_last_newline(text)).without(keys), &expected).ok_or_else(
        || {
            let (path, name) = (path.display(), keys.join("."));
            let message = msg!("{path}: cannot remove `{name}` from the file as it is laid out");
            refuse(message, "remove it by hand")
        },
    )
}

/// Writes `value` as YAML on one line, with quotes only where it needs them.
pub fn written(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::String(text) => scalar(text, false),
        serde_json::Value::Array(items) => {
            let item = |item: &serde_json::Value| match item.as_str() {
                Some(text) => scalar(text, true),
                None => written(item),
            };
            format!("[{}]", items.iter().map(item).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// `text` as a YAML string, in quotes only where it would read as something else.
pub fn scalar(text: &str, in_brackets: bool) -> String {
    let reads_back = || {
        let read = super::yaml::from_str::<Value>(&format!("key: {text}\n"));
        read.is_ok_and(|map| map["key"].as_str() == Some(text))
    };
    let is_clear = !in_brackets || !text.contains([',', '[', ']', '{', '}', ':', '?']);
    if is_clear && !text.contains(needs_escape) && reads_back() {
        text.to_owned()
    } else {
        quoted(text)
    }
}

/// What YAML forbids in a file, or takes for a line break.
fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

pub fn quoted(text: &str) -> String {
    if text.contains(['"', '\\']) && !text.contains(needs_escape) {
        return format!("'{}'", text.replace('\'', "''"));
    }
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        _ if needs_escape(c) => format!("\\u{:04x}", c as u32),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn newline_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

fn with_last_newline(text: &str) -> String {
    let is_open = !text.is_empty() && !text.ends_with('\n');
    format!("{text}{}", if is_open { newline_of(text) } else { "" })
}

/// Makes the maps on the way to `keys`, in place of whatever else is there.
fn place_in<'a>(value: &'a mut Value, keys: &[&str]) -> &'a mut Value {
    keys.iter().fold(value, |value, key| {
        if !value.is_mapping() {
            *value = Value::Mapping(Mapping::new());
        }
        &mut value[*key]
    })
}

fn first_right(
    path: &Path,
    tries: impl IntoIterator<Item = String>,
    expected: &Value,
) -> Option<String> {
    let expected = meaning(expected);
    let is_right = |text: &String| {
        Document::parse(path, text).is_ok_and(|file| meaning(file.value()) == expected)
    };
    tries.into_iter().find(is_right)
}

/// Without what says nothing: empty keys, and the line break that ends a block of text.
fn meaning(value: &Value) -> Value {
    match value {
        Value::String(text) => text.trim_end_matches('\n').into(),
        Value::Sequence(items) => items.iter().map(meaning).collect(),
        Value::Mapping(map) => {
            let entries = map.iter().map(|(key, value)| (key.clone(), meaning(value)));
            let map: Mapping = entries.filter(|(_, value)| !value.is_null()).collect();
            if map.is_empty() { Value::Null } else { Value::Mapping(map) }
        }
        other => other.clone(),
    }
}

/// A range of the text, and what takes its place.
type Splice = (Range<usize>, String);

struct Editor<'a> {
    text: &'a str,
    layout: Layout,
    newline: &'static str,
}

impl<'a> Editor<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, layout: Layout::scan(text), newline: newline_of(text) }
    }

    /// The entries that lead towards `keys`, as far as the file has them.
    fn follow(&self, keys: &[&str]) -> Vec<&MapEntry> {
        let mut part = &self.layout.root;
        let step = |key: &&str| {
            let entry = part.entries().iter().find(|entry| entry.key == *key)?;
            part = &entry.value;
            Some(entry)
        };
        keys.iter().map_while(step).collect()
    }

    /// The edited texts that may be right, the most natural first.
    fn ways_to_set(&self, keys: &[&str], value: &str, wanted: &Value) -> Vec<String> {
        let path = self.follow(keys);
        let (rest, last) = (&keys[path.len()..], path.last());
        let part = last.map_or(&self.layout.root, |entry| &entry.value);
        let nested = |keys: &[&str]| {
            keys.iter().rev().fold(value.to_owned(), |inner, key| format!("{{{key}: {inner}}}"))
        };
        let lines = |at: usize, indent: usize| {
            let line = |(level, key): (usize, &&str)| {
                let value =
                    if level + 1 == rest.len() { format!(" {value}") } else { String::new() };
                format!("{}{key}:{value}{}", " ".repeat(indent + 2 * level), self.newline)
            };
            vec![(at..at, rest.iter().enumerate().map(line).collect())]
        };
        let mut ways: Vec<Vec<Splice>> = Vec::new();
        match (&part.shape, rest) {
            (Shape::BlockList(items), []) => ways.extend(self.relisted(items, wanted)),
            (Shape::FlowMap(entries), [key, inner @ ..]) => {
                let end = |entry: &MapEntry| (entry.value.span.end, ", ");
                let (at, comma) = entries.last().map_or((part.span.start + 1, ""), end);
                ways.push(vec![(at..at, format!("{comma}{key}: {}", nested(inner)))]);
            }
            (Shape::BlockMap(_) | Shape::Empty, [key, ..]) if last.is_none() => {
                let indent = part.entries().first().map_or(0, |first| self.column(first.start));
                ways.extend(self.example_of(key).map(|at| lines(at, indent)));
                ways.push(lines(self.text.len(), indent));
                ways.push(lines(self.line_end(part.span.end), indent));
            }
            (Shape::BlockMap(_), [_, ..]) => {
                ways.push(lines(self.line_end(part.span.end), self.column(part.span.start)));
            }
            (Shape::Empty, [_, ..]) => {
                let indent = last.map_or(0, |entry| self.column(entry.start) + 2);
                ways.push(lines(self.line_end(part.span.end), indent));
            }
            _ => {}
        }
        ways.extend(last.map(|entry| self.replaced(entry, &nested(rest))));
        ways.into_iter().map(|splices| self.spliced(splices)).collect()
    }

    /// The end of a line such as `# jobs: 1`, which is where a reader will look for that key.
    fn example_of(&self, key: &str) -> Option<usize> {
        let start = format!("# {key}:");
        let is_example = |comment: &&Range<usize>| {
            self.column(comment.start) == 0 && self.text[comment.start..].starts_with(&start)
        };
        self.layout.comments.iter().find(is_example).map(|comment| self.line_end(comment.end))
    }

    fn replaced(&self, entry: &MapEntry, value: &str) -> Vec<Splice> {
        let NodeSpan { after, span, .. } = &entry.value;
        let gap = &self.text[*after..span.start];
        let gap = if gap.is_empty() || gap.contains('\n') { " " } else { gap };
        vec![
            self.comments_above(entry.start..span.end),
            (*after..span.end, format!("{gap}{value}")),
        ]
    }

    /// A list with an item on each line keeps the lines of the items that stay.
    fn relisted(&self, items: &[MapEntry], wanted: &Value) -> Option<Vec<Splice>> {
        let mut wanted = wanted.as_sequence()?.iter().peekable();
        let mut splices = Vec::new();
        for item in items {
            let old = serde_yaml::from_str::<Value>(&self.text[item.value.span.clone()]);
            if wanted.next_if(|new| old.is_ok_and(|old| old == **new)).is_none() {
                splices.extend(self.without_lines(item));
            }
        }
        let last = items.last()?;
        let (at, indent) =
            (self.line_end(last.value.span.end), " ".repeat(self.column(last.start)));
        for new in wanted {
            splices.push((
                at..at,
                format!("{indent}- {}{}", scalar(new.as_str()?, false), self.newline),
            ));
        }
        Some(splices)
    }

    fn without(&self, keys: &[&str]) -> Vec<String> {
        let path = self.follow(keys);
        let mut ways = Vec::new();
        for (depth, entry) in path.iter().enumerate().rev().filter(|_| path.len() == keys.len()) {
            let map = depth.checked_sub(1).map_or(&self.layout.root, |above| &path[above].value);
            ways.push(self.spliced(match &map.shape {
                Shape::FlowMap(entries) => self.without_in_braces(entries, entry),
                _ => self.without_lines(entry),
            }));
            if map.entries().len() > 1 {
                break;
            }
        }
        ways.reverse();
        ways
    }

    fn without_lines(&self, entry: &MapEntry) -> Vec<Splice> {
        let end = self.line_end(entry.value.span.end);
        vec![
            self.comments_above(entry.start..end),
            (self.line_start(entry.start)..end, String::new()),
        ]
    }

    fn without_in_braces(&self, entries: &[MapEntry], entry: &MapEntry) -> Vec<Splice> {
        let (start, end) = (entry.start, entry.value.span.end);
        let next = entries.iter().find(|other| other.start > start);
        let before = entries.iter().rfind(|other| other.start < start);
        let range = match (before, next) {
            (_, Some(next)) => start..next.start,
            (Some(before), None) => before.value.span.end..end,
            (None, None) => start..end + usize::from(self.text[end..].starts_with(',')),
        };
        vec![self.comments_above(range.clone()), (range, String::new())]
    }

    /// Puts the comments in `range`, which is about to go, on lines of their own above it.
    fn comments_above(&self, range: Range<usize>) -> Splice {
        let at = self.line_start(range.start);
        let indent: String = self.text[at..].chars().take_while(|c| *c == ' ').collect();
        let inside = self.layout.comments.iter().filter(|comment| range.contains(&comment.start));
        let line = |comment: &Range<usize>| {
            format!("{indent}{}{}", &self.text[comment.clone()], self.newline)
        };
        (at..at, inside.map(line).collect())
    }

    /// The splices are in order, and do not overlap.
    fn spliced(&self, splices: Vec<Splice>) -> String {
        let (mut text, mut from) = (String::new(), 0);
        for (range, new) in splices {
            text.extend([&self.text[from..range.start.max(from)], &new]);
            from = range.end.max(from);
        }
        text + &self.text[from..]
    }

    fn line_start(&self, at: usize) -> usize {
        at - self.column(at)
    }

    fn column(&self, at: usize) -> usize {
        layout::column(self.text, at)
    }

    /// Just after the line's line break.
    fn line_end(&self, at: usize) -> usize {
        self.text[at..].find('\n').map_or(self.text.len(), |length| at + length + 1)
    }
}
