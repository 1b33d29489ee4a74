//! A spec's front matter.
//!
//! It looks like YAML but often is not: titles are written unquoted, colons and all. So each key is
//! read by itself, and one that is odd cannot spoil the others.

use super::Problem;
use super::markdown::{Lines, letters};

#[derive(Debug, Default)]
pub struct Front<'a> {
    fields: Vec<Field<'a>>,
    /// Where the text after it starts.
    pub end: usize,
}

#[derive(Debug)]
pub struct Field<'a> {
    name: String,
    pub line: usize,
    /// What follows the colon.
    inline: &'a str,
    /// The lines below the key that belong to it.
    below: Vec<&'a str>,
}

impl<'a> Front<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Problem> {
        let mut lines = Lines::new(text);
        let first =
            std::iter::from_fn(|| lines.next_raw()).find(|line| !line.text.trim().is_empty());
        let Some(first) = first.filter(|line| line.text.trim() == "---") else {
            return Ok(Self::default());
        };
        let mut fields: Vec<Field> = Vec::new();
        while let Some(line) = lines.next_raw() {
            if matches!(line.text.trim_end(), "---" | "...") {
                return Ok(Self { fields, end: lines.offset() });
            }
            let is_key = line.text.starts_with(char::is_alphabetic);
            match line.text.split_once(':').filter(|_| is_key) {
                Some((name, inline)) => fields.push(Field {
                    name: letters(name),
                    line: line.number,
                    inline: inline.trim(),
                    below: Vec::new(),
                }),
                // With a heading before any key, the first line was a rule.
                None if fields.is_empty() && line.text.starts_with("##") => break,
                None if line.text.trim().is_empty() || line.text.trim_start().starts_with('#') => {}
                None => fields.last_mut().into_iter().for_each(|field| field.below.push(line.text)),
            }
        }
        if fields.is_empty() {
            return Ok(Self::default());
        }
        Err(Problem::new(first.number, "the front matter never ends", "close it with a line `---`"))
    }

    pub fn field(&self, name: &str) -> Option<&Field<'a>> {
        let name = letters(name);
        self.fields.iter().find(|field| field.name == name)
    }

    pub fn value(&self, name: &str) -> Option<String> {
        self.values(name).into_iter().next()
    }

    /// One value or a list of them.
    pub fn values(&self, name: &str) -> Vec<String> {
        let mut values = self.field(name).map_or_else(Vec::new, Field::values);
        values.retain(|value| !matches!(value.as_str(), "" | "~" | "null"));
        values
    }
}

impl Field<'_> {
    fn values(&self) -> Vec<String> {
        let below = || self.below.iter().map(|line| line.trim());
        match self.inline {
            "|" | "|-" | "|+" => vec![below().collect::<Vec<_>>().join("\n")],
            ">" | ">-" | ">+" => vec![below().collect::<Vec<_>>().join(" ")],
            "" if below().next().is_some_and(|line| line.starts_with('-')) => {
                below().filter_map(|line| line.strip_prefix('-')).map(scalar).collect()
            }
            inline => {
                let whole = [inline].into_iter().chain(below()).collect::<Vec<_>>().join(" ");
                match whole.starts_with('[').then(|| serde_yaml::from_str(&whole)) {
                    Some(Ok(list)) => list,
                    _ => vec![scalar(&whole)],
                }
            }
        }
    }

    /// The value as YAML, for a key with nested keys.
    pub fn yaml(&self) -> serde_yaml::Result<serde_yaml::Value> {
        serde_yaml::from_str(&format!("{}\n{}", self.inline, self.below.join("\n")))
    }
}

fn scalar(text: &str) -> String {
    let text = text.trim();
    match text.starts_with(['"', '\'']).then(|| serde_yaml::from_str(text)) {
        Some(Ok(unquoted)) => unquoted,
        _ => text.split_once("  #").map_or(text, |(value, _)| value.trim_end()).to_owned(),
    }
}
