//! A YAML file whose values know their line, so that every complaint can name it.

use std::cell::RefCell;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_yaml::Value;

use crate::error::refuse;
use crate::files::{self, MIB};
use crate::lang::{Message, msg};
use crate::text;

pub struct Document {
    path: PathBuf,
    text: String,
    value: Value,
    warnings: RefCell<Vec<Message>>,
}

/// Each complaint parses the file again to find its line, so their number is bounded.
const MOST_COMPLAINTS: usize = 20;

/// How far lists and maps may be nested. It is the parser's own limit.
const DEEPEST: usize = 128;

/// Parses YAML that somebody else wrote.
///
/// The parser scans a whole text before it looks at the depth, in a time that grows with the square
/// of the open brackets. So where many seem to be open, it first gets the text up to there.
pub fn from_str<T: DeserializeOwned>(text: &str) -> serde_yaml::Result<T> {
    let (mut open, mut most) = (0_usize, 2 * DEEPEST);
    for (at, byte) in text.bytes().enumerate() {
        open = match byte {
            b'[' | b'{' => open + 1,
            b']' | b'}' => open.saturating_sub(1),
            _ => open,
        };
        if open > most {
            match serde_yaml::from_str::<Value>(&text[..at]) {
                Err(error) if is_too_deep(&error) => return Err(error),
                // They are in strings or comments.
                _ => most *= 2,
            }
        }
    }
    serde_yaml::from_str(text)
}

fn is_too_deep(error: &serde_yaml::Error) -> bool {
    error.to_string().contains("recursion limit exceeded")
}

impl Document {
    pub fn load(path: &Path) -> Result<Option<Self>> {
        files::load_text(path, MIB)?.map(|file| Self::parse(path, &file.text)).transpose()
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let mut text = text.to_owned();
        let mut repairs = 0;
        loop {
            let error = match from_str::<Value>(&text) {
                Ok(mut value) => match value.apply_merge() {
                    Ok(()) => {
                        let warnings = RefCell::default();
                        return Ok(Self { path: path.to_owned(), text, value, warnings });
                    }
                    Err(error) => error,
                },
                Err(error) => error,
            };
            let line = error.location().map_or(1, |at| at.line());
            if is_too_deep(&error) {
                let what = msg!("this is nested deeper than the limit of {DEEPEST} levels");
                let message = msg!("{}:{line}: {what}", path.display());
                return Err(refuse(message, "close its brackets, or flatten it"));
            }
            repairs += 1;
            match quote_value(&text, line).filter(|_| repairs <= MOST_COMPLAINTS) {
                Some(repaired) => text = repaired,
                None => {
                    let why = text::one_line(&error.to_string());
                    let message = msg!("{}:{line}: this is not YAML: {why}", path.display());
                    return Err(refuse(message, "indent with spaces, and write each key once"));
                }
            }
        }
    }

    /// One key and its value from the command line, whose complaints name no file.
    pub fn typed(key: &str, value: Value) -> Self {
        let value = Value::Mapping([(key.into(), value)].into_iter().collect());
        Self { path: PathBuf::new(), text: String::new(), value, warnings: RefCell::default() }
    }

    pub(super) fn value(&self) -> &Value {
        &self.value
    }

    pub fn take_warnings(&self) -> Vec<Message> {
        self.warnings.take()
    }

    pub fn root(&self) -> Node<'_> {
        Node { document: self, steps: Vec::new(), value: &self.value }
    }
}

/// The TypeScript Roll wrote prose unquoted, as in `note: fast: cheap`, which YAML forbids.
fn quote_value(text: &str, line: usize) -> Option<String> {
    let mut lines: Vec<&str> = text.lines().collect();
    let (key, value) = lines.get(line.checked_sub(1)?)?.split_once(": ")?;
    let value = value.trim();
    if !value.contains(": ") || value.starts_with(['"', '\'', '[', '{']) {
        return None;
    }
    let quoted = format!("{key}: '{}'", value.replace('\'', "''"));
    lines[line - 1] = &quoted;
    Some(lines.join("\n"))
}

/// One value, with the way to it from the top of the file.
#[derive(Clone)]
pub struct Node<'a> {
    document: &'a Document,
    /// For each level, the position in its map or list and the name to show.
    steps: Vec<(usize, String)>,
    value: &'a Value,
}

impl<'a> Node<'a> {
    fn child(&self, index: usize, name: String, value: &'a Value) -> Self {
        let steps = self.steps.iter().cloned().chain([(index, name)]).collect();
        Self { document: self.document, steps, value }
    }

    /// The key that this value is under.
    pub fn key(&self) -> &str {
        self.steps.last().map_or("", |(_, name)| name)
    }

    pub fn line(&self) -> usize {
        let reader = serde_yaml::Deserializer::from_str(&self.document.text);
        Seek(&self.steps)
            .deserialize(reader)
            .err()
            .and_then(|e| e.location())
            .map_or(1, |at| at.line())
    }

    pub fn path(&self) -> &'a Path {
        &self.document.path
    }

    /// `path:line`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.document.path.display(), self.line())
    }

    pub fn wrong(&self, what: impl Into<Message>, hint: impl Into<Message>) -> anyhow::Error {
        let names =
            self.steps.iter().map(|(_, name)| name.as_str()).filter(|name| !name.is_empty());
        let name = names.collect::<Vec<_>>().join(".");
        let subject = if name.is_empty() { msg!("the file") } else { msg!("`{name}`") };
        let message = msg!("{subject} {}", what.into()).edit(text::one_line);
        if self.document.path.as_os_str().is_empty() {
            return refuse(message, hint);
        }
        refuse(msg!("{}: {message}", self.place()), hint)
    }

    pub fn warn(&self, what: impl Into<Message>) {
        let mut warnings = self.document.warnings.borrow_mut();
        if warnings.len() < MOST_COMPLAINTS {
            warnings.push(msg!("{}: {}", self.place(), what.into().edit(text::one_line)));
        }
    }

    pub fn is_map(&self) -> bool {
        self.value.is_mapping()
    }

    pub fn is_list(&self) -> bool {
        self.value.is_sequence()
    }

    /// The value under `key`. One that is left empty counts as absent.
    pub fn get(&self, key: &str) -> Option<Self> {
        let mut entries = self.value.as_mapping()?.iter().enumerate();
        let (index, (_, value)) = entries.find(|(_, (name, _))| name.as_str() == Some(key))?;
        (!value.is_null()).then(|| self.child(index, key.to_owned(), value))
    }

    pub fn is_null(&self) -> bool {
        self.value.is_null()
    }

    pub fn find(&self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self.clone(), |node, key| node.get(key))
    }

    pub fn read<T>(&self, key: &str, read: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        self.get(key).as_ref().map(read).transpose()
    }

    pub fn entries(&self) -> Result<Vec<Self>> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Mapping(map) => (map.iter().enumerate())
                .map(|(index, (key, value))| match scalar(key) {
                    Some(name) => Ok(self.child(index, name, value)),
                    None => Err(self.wrong("has a key that is not a name", "write `name: value`")),
                })
                .collect(),
            _ => Err(self.wrong("must be a map", "write one `key: value` on each line")),
        }
    }

    /// The entries under `key`, if there are any.
    pub fn entries_of(&self, key: &str) -> Result<Vec<Self>> {
        Ok(self.read(key, Self::entries)?.unwrap_or_default())
    }

    /// Checks that this is a map, and warns of each key that is not one of `known`.
    pub fn expect_keys(&self, known: &[&str]) -> Result<()> {
        self.expect_keys_besides(known, &[])
    }

    /// The `tolerated` keys get no warning, and are never suggested.
    pub fn expect_keys_besides(&self, known: &[&str], tolerated: &[&str]) -> Result<()> {
        let is_unknown =
            |entry: &&Self| !known.contains(&entry.key()) && !tolerated.contains(&entry.key());
        for entry in self.entries()?.iter().filter(is_unknown) {
            let nearest = text::nearest(entry.key(), known.iter().copied()).unwrap_or_default();
            let key = entry.key();
            entry.warn(msg!("unknown key `{key}` is ignored; the nearest is `{nearest}`"));
        }
        Ok(())
    }

    /// A list's items. A single value is a list of one.
    pub fn items(&self) -> Vec<Self> {
        match self.value.as_sequence() {
            Some(list) => (list.iter().enumerate())
                .map(|(index, value)| self.child(index, String::new(), value))
                .collect(),
            None => vec![self.clone()],
        }
    }

    pub fn text(&self) -> Result<String> {
        scalar(self.value).ok_or_else(|| self.wrong("must be text", "write one value, in quotes"))
    }

    pub fn name(&self) -> Result<String> {
        let name = self.text()?.trim().to_owned();
        if name.is_empty() || name.starts_with('-') || name.contains(char::is_control) {
            return Err(self.wrong(msg!("is `{name}`, which is no name"), "write a name"));
        }
        Ok(name)
    }

    pub fn texts(&self) -> Result<Vec<String>> {
        self.items().iter().map(Self::text).collect()
    }

    pub fn flag(&self) -> Result<bool> {
        match scalar(self.value).map(|word| word.to_lowercase()).as_deref() {
            Some("true" | "yes" | "on") => Ok(true),
            Some("false" | "no" | "off") => Ok(false),
            _ => Err(self.wrong("must be true or false", "write `true` or `false`")),
        }
    }

    pub fn number(&self) -> Result<f64> {
        match scalar(self.value).map(|text| text.trim().parse::<f64>()) {
            Some(Ok(number)) if number.is_finite() && number >= 0.0 => Ok(number),
            _ => Err(self.wrong("must be a number, 0 or more", "write digits with no unit")),
        }
    }

    /// The choice that this names, in any case and with `_` for `-`.
    pub fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        let word = self.text()?;
        let tidy = word.trim().to_lowercase().replace('_', "-");
        let found = choices.iter().find(|(name, _)| *name == tidy);
        found.map(|&(_, choice)| choice).ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            self.wrong(msg!("cannot be `{word}`"), msg!("use one of: {}", names.join(", ")))
        })
    }
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

/// Walks to a value and fails there, since the parser gives positions only with its errors.
struct Seek<'a>(&'a [(usize, String)]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<(), D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map or a list")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        if let [(index, _), rest @ ..] = self.0 {
            for _ in 0..*index {
                map.next_entry::<IgnoredAny, IgnoredAny>()?;
            }
            if rest.is_empty() {
                map.next_key_seed(Seek(rest))?;
            } else if map.next_key::<IgnoredAny>()?.is_some() {
                map.next_value_seed(Seek(rest))?;
            }
        }
        Err(de::Error::custom("here"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if let [(index, _), rest @ ..] = self.0 {
            for _ in 0..*index {
                list.next_element::<IgnoredAny>()?;
            }
            list.next_element_seed(Seek(rest))?;
        }
        Err(de::Error::custom("here"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nesting_is_refused_past_its_limit_and_brackets_in_text_do_not_count() {
        let parse =
            |value: &str| Document::parse(Path::new("a.yaml"), &format!("a: 1\nb: {value}"));
        for open in ["[", "{a: ", "[\n ", "&x [{"] {
            let error = parse(&open.repeat(400_000)).err().unwrap().to_string();
            assert!(error.starts_with("a.yaml:") && error.ends_with("128 levels"), "{error}");
        }
        parse(&format!("{}{}", "[".repeat(100), "]".repeat(100))).unwrap();
        parse(&format!("'{}'", "[".repeat(400_000))).unwrap();
    }
}
