//! Reads a section of an artifact as a list of items. An item may start with tags, as in
//! `- [UV-2, unsupported] Nobody was asked.`
//!
//! In JSON a section is a key, and an item is such a text, or an object with a `text` whose other
//! values are the tags.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use crate::role::artifact::slug;
use crate::text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// In lower case, with `_` for spaces.
    pub tags: Vec<String>,
    pub text: String,
}

impl Entry {
    fn read(item: &str) -> Self {
        let item = text::one_line(item);
        let (tags, text) =
            item.strip_prefix('[').and_then(|rest| rest.split_once(']')).unwrap_or(("", &item));
        let tags = tags.split([',', ';']).map(|tag| tag.trim().to_lowercase().replace(' ', "_"));
        let text = text.trim_start_matches([':', ' ']).to_owned();
        Self { tags: tags.filter(|tag| !tag.is_empty()).collect(), text }
    }

    /// The first of `words` that it is tagged with.
    pub fn tag<'a>(&self, words: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        words.into_iter().find(|word| self.tags.iter().any(|tag| slug(tag) == slug(word)))
    }

    /// Enough of it to find it by.
    pub fn quote(&self) -> String {
        format!("\"{}\"", text::clip(&self.text, 40))
    }
}

/// The items of one section.
pub fn section(artifact: &str, name: &str) -> Vec<Entry> {
    let items = match serde_json::from_str(artifact) {
        Ok(json @ Value::Object(_)) => in_json(&json, name),
        _ => in_markdown(artifact, name),
    };
    items.iter().map(|item| Entry::read(item)).collect()
}

fn in_json(json: &Value, name: &str) -> Vec<String> {
    fn words(value: &Value) -> Vec<&str> {
        match value {
            Value::Array(items) => items.iter().flat_map(words).collect(),
            value => Vec::from_iter(value.as_str()),
        }
    }
    let item = |item: &Value| match item {
        Value::Object(fields) => {
            let rest = fields.iter().filter(|(key, _)| !["text", "id"].contains(&key.as_str()));
            let tags: Vec<&str> = rest.flat_map(|(_, value)| words(value)).collect();
            format!("[{}] {}", tags.join(","), item["text"].as_str().unwrap_or(""))
        }
        item => words(item).join(" "),
    };
    let fields = json.as_object().into_iter().flatten();
    let found = fields.flat_map(|(key, value)| match (slug(key) == name, value) {
        (true, Value::Array(items)) => items.iter().map(item).collect(),
        (true, one) => vec![item(one)],
        (false, inner) => in_json(inner, name),
    });
    found.collect()
}

/// An item is a subheading with all that is below it, or else a list item or a table's row. A
/// section of plain prose is one item.
fn in_markdown(artifact: &str, name: &str) -> Vec<String> {
    let (mut items, mut prose) = (Vec::<String>::new(), String::new());
    let (mut inside, mut heading): (Option<HeadingLevel>, Option<String>) = (None, None);
    let (mut depth, mut headed) = (0, false);
    for event in Parser::new_ext(artifact, Options::ENABLE_TABLES) {
        let words = match event {
            Event::Start(Tag::Heading { .. }) => {
                heading = Some(String::new());
                continue;
            }
            Event::End(TagEnd::Heading(level)) => {
                let title = heading.take().unwrap_or_default();
                headed = inside.is_some_and(|outer| outer < level);
                if headed {
                    items.push(format!("{title} "));
                } else {
                    let bare = title.split('(').next().unwrap_or_default();
                    let bare = bare.trim_start_matches(|c: char| !c.is_alphabetic());
                    inside = (slug(bare) == name).then_some(level);
                }
                continue;
            }
            Event::Start(Tag::Item | Tag::TableRow) => {
                if depth == 0 && !headed && inside.is_some() {
                    items.push(String::new());
                }
                depth += 1;
                " ".into()
            }
            Event::End(TagEnd::Item | TagEnd::TableRow) => {
                depth -= 1;
                continue;
            }
            Event::Text(words) | Event::Code(words) | Event::InlineHtml(words) => words,
            Event::SoftBreak | Event::HardBreak => " ".into(),
            Event::End(TagEnd::Paragraph | TagEnd::TableCell) => " ".into(),
            _ => continue,
        };
        match (&mut heading, items.last_mut()) {
            (Some(heading), _) => heading.push_str(&words),
            _ if inside.is_none() => {}
            (None, Some(item)) if headed || depth > 0 => item.push_str(&words),
            (None, _) => prose.push_str(&words),
        }
    }
    if items.is_empty() && !prose.trim().is_empty() { vec![prose] } else { items }
}
