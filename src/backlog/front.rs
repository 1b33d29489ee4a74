//! The fields of a spec's front matter.
//!
//! Not all of it is YAML: titles are written unquoted, brackets and all. So each key goes to the
//! YAML reader by itself, and a value that is not YAML counts as it was typed.

use std::path::Path;

use anyhow::Result;

use super::Problem;
use super::markdown::{Lines, letters};
use crate::config::FrontMatter;
use crate::config::yaml::{Document, Node};

#[derive(Debug, Default)]
pub struct Front<'a> {
    fields: Vec<Field<'a>>,
    /// Where the text after it starts.
    pub end: usize,
}

#[derive(Debug)]
pub struct Field<'a> {
    /// Only its letters, in lower case.
    pub name: String,
    pub line: usize,
    /// What follows the colon.
    inline: &'a str,
    /// The lines below the key that belong to it.
    below: Vec<&'a str>,
}

impl<'a> Front<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Problem> {
        let Some(found) = FrontMatter::find(text) else { return Ok(Self::default()) };
        let mut lines = Lines::new(found.yaml);
        let (mut fields, mut margin) = (Vec::<Field>::new(), None::<usize>);
        while let Some(line) = lines.next_raw() {
            let is_outermost = margin.is_none_or(|margin| line.indent() <= margin);
            let bare = line.text.trim_start().trim_start_matches(['"', '\'']);
            let is_key = is_outermost && bare.starts_with(char::is_alphabetic);
            match bare.split_once(':').filter(|_| is_key) {
                Some((name, inline)) => {
                    margin.get_or_insert(line.indent());
                    let (name, inline) = (letters(name), inline.trim());
                    fields.push(Field {
                        name,
                        line: found.line + line.number,
                        inline,
                        below: Vec::new(),
                    });
                }
                // With a heading before any key, the first line was a rule.
                None if fields.is_empty() && line.text.starts_with("##") => {
                    return Ok(Self::default());
                }
                None => fields.last_mut().into_iter().for_each(|field| field.below.push(line.text)),
            }
        }
        match found.body {
            Some(body) => Ok(Self { fields, end: text.len() - body.len() }),
            None if fields.is_empty() => Ok(Self::default()),
            None => Err(Problem::new(
                found.line,
                "the front matter never ends",
                "close it with a line `---`",
            )),
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Field<'a>> {
        self.fields.iter()
    }

    /// Each time that the key is written.
    pub fn fields(&self, name: &str) -> impl Iterator<Item = &Field<'a>> + use<'_, 'a> {
        let name = letters(name);
        self.all().filter(move |field| field.name == name)
    }

    pub fn value(&self, name: &str) -> Option<String> {
        self.values(name).into_iter().next()
    }

    /// One value or a list of them.
    pub fn values(&self, name: &str) -> Vec<String> {
        self.fields(name).flat_map(Field::values).collect()
    }
}

impl Field<'_> {
    /// `None` when the key has no value.
    pub fn read<T>(&self, read: impl FnOnce(&Node) -> Result<T>) -> Result<Option<T>> {
        read_value(&format!("{}\n{}", self.inline, self.below.join("\n")), read)
    }

    pub fn is_no(&self) -> bool {
        matches!(self.read(|node| node.flag()), Ok(Some(false)))
    }

    pub fn values(&self) -> Vec<String> {
        let values = self.read(|node| node.texts());
        let values = values.map_or_else(|_| self.as_typed(), Option::unwrap_or_default);
        let values = values.iter().map(|value| value.trim_end_matches('\n'));
        values.filter(|value| !value.is_empty()).map(str::to_owned).collect()
    }

    /// Without YAML, which is slow to start, and cannot take a glob that starts with `*`.
    pub fn as_typed(&self) -> Vec<String> {
        let lines = std::iter::once(self.inline).chain(self.below.iter().map(|line| line.trim()));
        let lines: Vec<_> =
            lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
        if lines.iter().all(|line| line.starts_with("- ")) {
            return lines.iter().map(|line| scalar(&line[2..])).collect();
        }
        let whole = scalar(&lines.join(" "));
        match whole.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            Some(_) => crate::config::policy::split_list(&whole),
            None => vec![whole],
        }
    }
}

/// Whether a value, as it is typed after a key, clearly says no.
pub fn is_no(typed: &str) -> bool {
    matches!(read_value(typed, |node| node.flag()), Ok(Some(false)))
}

fn read_value<T>(typed: &str, read: impl FnOnce(&Node) -> Result<T>) -> Result<Option<T>> {
    Document::parse(Path::new(""), &format!("value: {typed}"))?.root().read("value", read)
}

fn scalar(typed: &str) -> String {
    let bare = || typed.split_once(" #").map_or(typed, |(value, _)| value).trim().to_owned();
    let is_quoted = typed.trim_start().starts_with(['"', '\'']);
    is_quoted.then(|| read_value(typed, |node| node.text()).ok()?).flatten().unwrap_or_else(bare)
}
