//! Reads a section of an artifact as a list of items. An item may start with tags, as in
//! `- [UV-2, unsupported] Nobody was asked.`
//!
//! In JSON a section is a key, and an item is such a text, or an object with a `text` whose other
//! values are the tags.

use serde_json::Value;

use crate::role::document::{self, Block, Section, slug};
use crate::text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaggedItem {
    /// In lower case, with `_` for spaces.
    pub tags: Vec<String>,
    pub text: String,
}

impl TaggedItem {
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

    /// The start of its text in quotes, for a message to name it by.
    pub fn quote(&self) -> String {
        format!("\"{}\"", text::clip(&self.text, 40))
    }
}

/// The entries of the sections called `name`.
pub fn section(artifact: &str, name: &str) -> Vec<TaggedItem> {
    let document = document::read(artifact);
    let items = document.find(name).into_iter().flat_map(items_of);
    items.map(|item| TaggedItem::read(&item)).collect()
}

/// An item is a subheading with all that is below it, a list item or a table's row. A section of
/// plain prose is one item.
fn items_of(section: &Section) -> Vec<String> {
    if let Some(object) = section.as_object() {
        return vec![item_of_json(&object)];
    }
    let mut items = Vec::new();
    for block in &section.blocks {
        match block {
            Block::Item(_) | Block::Row(_) => items.push(block.lines().join(" ")),
            Block::Json(Value::Array(values)) => items.extend(values.iter().map(item_of_json)),
            Block::Json(value) => items.push(item_of_json(value)),
            Block::Line(_) | Block::Code(_) => {}
        }
    }
    for below in &section.subsections {
        items.push(format!("{} {}", below.title, below.lines().join(" ")));
    }
    let prose = section.lines().join(" ");
    if items.is_empty() && !prose.is_empty() { vec![prose] } else { items }
}

fn item_of_json(item: &Value) -> String {
    let Value::Object(fields) = item else { return strings_in(item).join(" ") };
    let others = fields.iter().filter(|(key, _)| !["text", "id"].contains(&key.as_str()));
    let tags: Vec<&str> = others.flat_map(|(_, value)| strings_in(value)).collect();
    format!("[{}] {}", tags.join(","), item["text"].as_str().unwrap_or(""))
}

fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        value => Vec::from_iter(value.as_str()),
    }
}
