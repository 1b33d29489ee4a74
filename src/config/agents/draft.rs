//! Edits an `agents.yaml` as text, so that its comments, layout and encoding stay as they are.
//!
//! Each edit is read back. One that would change any other setting is refused.

use std::path::PathBuf;

use anyhow::Result;

use super::read::{self, SCHEMA};
use crate::config::yaml::{Document, Node};
use crate::error::refuse;
use crate::files::{self, MIB, Text};

/// An `agents.yaml` with the edits made so far.
#[derive(Clone)]
pub(super) struct Draft {
    pub path: PathBuf,
    scope: &'static str,
    before: Option<Text>,
    /// Each has its line ending.
    lines: Vec<String>,
    newline: &'static str,
    /// A sentence for each edit, for the owner.
    pub changes: Vec<String>,
}

impl Draft {
    pub fn load(path: PathBuf, scope: &'static str) -> Result<Self> {
        let before = files::load_text(&path, MIB)?;
        let text = before.as_ref().map_or("", |file| &file.text);
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
        if let Some(last) = lines.last_mut().filter(|last| !last.ends_with('\n')) {
            last.push_str(newline);
        }
        let draft = Self { path, scope, before, lines, newline, changes: Vec::new() };
        read::check_header(&draft.parse()?.root())?;
        Ok(draft)
    }

    pub fn parse(&self) -> Result<Document> {
        Document::parse(&self.path, &self.lines.concat())
    }

    /// A draft that does not parse has nothing.
    pub fn has(&self, keys: &[&str]) -> bool {
        self.parse().is_ok_and(|file| follow(&file, keys).is_some())
    }

    pub fn check_untouched(&self) -> Result<()> {
        if files::load_text(&self.path, MIB)? == self.before {
            return Ok(());
        }
        let message = format!("{} changed while Roll was editing it", self.path.display());
        Err(refuse(message, "run the command again"))
    }

    pub fn save(&self) -> Result<()> {
        let encoding = self.before.as_ref().map(|file| file.encoding).unwrap_or_default();
        files::replace(&self.path, &encoding.encode(&self.lines.concat()))
    }

    /// Sets `keys` to `value`, which is YAML on one line.
    pub fn set(&mut self, keys: &[&str], value: &str) -> Result<()> {
        let file = self.parse()?;
        let tries = match follow(&file, keys) {
            Some(old) => self.replacements(old.line(), old.key(), value),
            None => {
                let mut draft = self.clone();
                draft.write_header();
                draft.insert(keys, value);
                vec![draft]
            }
        };
        let wanted = Document::parse(&self.path, value)?;
        let is_right = |draft: &Self| {
            draft.parse().is_ok_and(|edited| {
                follow(&edited, keys).is_some_and(|new| leaves(&new) == leaves(&wanted.root()))
                    && others(&edited, keys) == others(&file, keys)
            })
        };
        *self = tries.into_iter().find(is_right).ok_or_else(|| {
            let (path, name) = (self.path.display(), keys.join("."));
            let message = format!("{path}: cannot set `{name}` in the file as it is laid out");
            refuse(message, format!("set it to `{value}` by hand"))
        })?;
        Ok(())
    }

    /// A draft for each place on that line where the value of `key` may start.
    fn replacements(&self, line: usize, key: &str, value: &str) -> Vec<Self> {
        let (above, below) = self.lines.split_at(line.clamp(1, self.lines.len()) - 1);
        let (text, indent) = (below.concat(), indent_of(&below[0]).unwrap_or(0));
        let colons = below[0].match_indices(':').map(|(at, _)| at + 1);
        let follows_key =
            |at: &usize| text[..*at].trim_end_matches([':', ' ', '"', '\'']).ends_with(key);
        let replaced = |start: usize| {
            let (length, comments) = measure(&text[start..], indent);
            let kept: String = comments
                .iter()
                .map(|comment| format!("{:indent$}{comment}{}", "", self.newline))
                .collect();
            let edited = format!("{kept}{} {value}{}", &text[..start], &text[start + length..]);
            let edited = edited.split_inclusive('\n').map(str::to_owned);
            Self { lines: above.iter().cloned().chain(edited).collect(), ..self.clone() }
        };
        colons.filter(follows_key).map(replaced).collect()
    }

    fn write_header(&mut self) {
        let schema = format!("schema: {SCHEMA}{}", self.newline);
        match self.lines.iter_mut().find(|line| line.starts_with("schema:")) {
            Some(line) if line.contains(SCHEMA) => {}
            Some(line) => *line = schema,
            None => self.lines.push(schema),
        }
        if !self.has(&["scope"]) {
            let at = self.lines.iter().position(|line| line.starts_with("schema:")).unwrap_or(0);
            self.lines.insert(at + 1, format!("scope: {}{}", self.scope, self.newline));
        }
    }

    /// Goes down through the keys that are there, and adds the rest at the end of that block.
    fn insert(&mut self, mut keys: &[&str], value: &str) {
        let depth = |line: &String| indent_of(line);
        let (mut block, mut indent) = (0..self.lines.len(), 0);
        while let [key, rest @ ..] = keys {
            indent = self.lines[block.clone()].iter().find_map(depth).unwrap_or(indent);
            let start = format!("{:indent$}{key}:", "");
            let Some(at) = block.clone().find(|&at| self.lines[at].starts_with(&start)) else {
                break;
            };
            let after = self.lines[at][start.len()..].trim_start();
            if let Some(inside) = after.strip_prefix('{') {
                let opened: Vec<_> = rest.iter().map(|key| format!("{key}: ")).collect();
                let closed = "}".repeat(rest.len().saturating_sub(1));
                let comma = if inside.trim_start().starts_with('}') { "" } else { ", " };
                self.lines[at] =
                    format!("{start} {{{}{value}{closed}{comma}{inside}", opened.join("{"));
                return;
            }
            if rest.is_empty() {
                let comment = if after.starts_with('#') { after } else { self.newline };
                let gap = if after.starts_with('#') { " " } else { "" };
                self.lines[at] = format!("{start} {value}{gap}{comment}");
                return;
            }
            let mut content = (at + 1..block.end).filter_map(|n| Some((n, depth(&self.lines[n])?)));
            let last = content.by_ref().take_while(|&(_, depth)| depth > indent).last();
            (block, indent, keys) = (at + 1..last.map_or(at, |(n, _)| n) + 1, indent + 2, rest);
        }
        let added = keys.iter().enumerate().map(|(level, key)| {
            let value = if level + 1 == keys.len() { format!(" {value}") } else { String::new() };
            format!("{:indent$}{key}:{value}{}", "", self.newline, indent = indent + 2 * level)
        });
        self.lines.splice(block.end..block.end, added.collect::<Vec<_>>());
    }
}

pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// `None` for a line that is blank or a comment.
fn indent_of(line: &str) -> Option<usize> {
    let content = line.trim_start();
    (!content.is_empty() && !content.starts_with('#')).then(|| line.len() - content.len())
}

/// How long the value is that `text` starts with, and the comments inside it. Its key's line is
/// indented by `indent`.
fn measure(text: &str, indent: usize) -> (usize, Vec<&str>) {
    let (mut end, mut depth, mut comments) = (0, 0, Vec::new());
    let mut at = 0;
    while let Some(next) = text[at..].chars().next() {
        let (rest, starts_word) =
            (&text[at..], text[..at].ends_with([' ', '\t', '\n', '[', '{', ',']));
        let mut length = next.len_utf8();
        match next {
            '#' if starts_word => {
                length = rest.find(['\r', '\n']).unwrap_or(rest.len());
                comments.push((at, &rest[..length]));
            }
            '\n' if depth == 0 && rest.lines().find_map(indent_of) <= Some(indent) => break,
            ',' | '}' | ']' if depth == 0 => break,
            _ if next.is_whitespace() => {}
            _ => {
                match next {
                    '{' | '[' => depth += 1,
                    '}' | ']' => depth -= 1,
                    '"' | '\'' if starts_word => {
                        length += rest[1..].find(next).map_or(0, |n| n + 1)
                    }
                    _ => {}
                }
                end = at + length;
            }
        }
        at += length;
    }
    (end, comments.into_iter().filter(|(at, _)| *at < end).map(|(_, comment)| comment).collect())
}

fn follow<'a>(file: &'a Document, keys: &[&str]) -> Option<Node<'a>> {
    keys.iter().try_fold(file.root(), |node, key| node.get(key))
}

/// Every scalar below `node`, with the keys that lead to it.
fn leaves(node: &Node) -> Vec<(Vec<String>, String)> {
    if let Ok(text) = node.text() {
        return vec![(Vec::new(), text)];
    }
    let children =
        if node.is_list() { node.items() } else { node.entries().into_iter().flatten().collect() };
    let mut all = Vec::new();
    for child in children {
        for (mut keys, text) in leaves(&child) {
            keys.insert(0, child.key().to_owned());
            all.push((keys, text));
        }
    }
    all
}

/// The settings that an edit of `keys` must leave alone.
fn others(file: &Document, keys: &[&str]) -> Vec<(Vec<String>, String)> {
    let mut all = leaves(&file.root());
    all.retain(|(path, _)| {
        let is_header = matches!(&path[..], [key] if key == "schema" || key == "scope");
        !is_header && !path.iter().take(keys.len()).eq(keys)
    });
    all
}
