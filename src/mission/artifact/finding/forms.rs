//! The forms in which agents list findings: JSON, tables, lists, paragraphs and headings.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use super::{NOTHING, Severity, TAG, is_field, slug};
use crate::role::document::{Block, Section};
use crate::text::pattern;

/// Gathers findings as JSON objects, in whichever form each was written.
#[derive(Default)]
pub(super) struct Drafts {
    pub all: Vec<Value>,
    /// From a heading or a label that only groups findings, such as `High`.
    group: Option<Severity>,
}

impl Drafts {
    /// Takes a section that lists findings. Each subsection is one finding, or a group of them.
    pub fn add_section(&mut self, section: &Section) {
        let outer = self.group;
        self.group = group_named(&section.title).or(outer);
        let own = self.group;
        self.add_blocks(&section.blocks);
        self.group = own;
        for below in &section.subsections {
            if is_group(below) {
                self.add_section(below);
            } else if let Some(object) = below.as_object() {
                self.start(object);
            } else if let [Block::Json(json)] = &below.blocks[..] {
                self.add_json(json);
            } else {
                self.add_headed(below);
            }
        }
        self.group = outer;
    }

    fn add_blocks(&mut self, blocks: &[Block]) {
        for (at, block) in blocks.iter().enumerate() {
            match block {
                Block::Item(blocks) => self.add_item(blocks),
                Block::Row(cells) => self.start(Value::from_iter(cells.iter().cloned())),
                Block::Json(json) => self.add_json(json),
                Block::Code(code) => {
                    serde_json::from_str(code).iter().for_each(|json| self.add_json(json));
                }
                Block::Line(line) => self.add_line(line, blocks.get(at + 1)),
            }
        }
    }

    /// A line outside any list is prose, unless it is a field, a group's label or a finding's title.
    fn add_line(&mut self, line: &str, next: Option<&Block>) {
        static OPENING: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"^(?:[A-Z][A-Z-]*\d+\W*)?\W*(?i:critical|high|medium|low|info)(?:[\]):]| [-–—])\W*(\pL.*)",
            )
        });
        let next_field = match next {
            Some(Block::Line(next)) => field_in(next).map(|(key, _)| key),
            _ => None,
        };
        let heads_fields = next_field.is_some_and(|key| key == "severity" && !self.lacks(&key));
        let has_severity = OPENING.captures(line).is_some_and(|it| !NOTHING.is_match(&it[1]));
        if let Some((key, value)) = field_in(line) {
            self.add_field(key, value);
        } else if let Some(group) = group_named(line) {
            self.group = Some(group);
        } else if heads_fields || has_severity {
            self.start(json!({ "title": line }));
        }
    }

    /// Takes a subheading that is a finding's title, with its details below it.
    fn add_headed(&mut self, section: &Section) {
        self.start(json!({ "title": section.title }));
        self.add_details(&section.blocks);
        section.subsections.iter().for_each(|below| self.add_headed(below));
    }

    fn add_json(&mut self, json: &Value) {
        match json.get("findings").unwrap_or(json) {
            Value::Array(items) => items.iter().for_each(|item| self.start(item.clone())),
            one @ Value::Object(_) => self.start(one.clone()),
            _ => {}
        }
    }

    fn add_item(&mut self, blocks: &[Block]) {
        let [Block::Line(first), details @ ..] = blocks else { return self.add_details(blocks) };
        if let Some(group) = group_named(first) {
            let outer = self.group.replace(group);
            self.add_blocks(details);
            self.group = outer;
            return;
        }
        match field_in(first) {
            Some((key, value)) => self.add_field(key, value),
            None => self.start(json!({ "title": first })),
        }
        self.add_details(details);
    }

    /// A field that the last finding has already starts the next one.
    fn add_field(&mut self, key: String, value: &str) {
        if self.lacks(&key) { self.set(key, value) } else { self.start(json!({ key: value })) }
    }

    /// Whether there is a last finding, and it has no such field.
    fn lacks(&self, key: &str) -> bool {
        self.all.last().is_some_and(|last| last.get(key).is_none())
    }

    /// Fills in the last finding from lines such as `Severity: high`. Any other is only prose.
    fn add_details(&mut self, blocks: &[Block]) {
        for block in blocks {
            match block {
                Block::Line(line) => {
                    field_in(line).into_iter().for_each(|(key, value)| self.set(key, value));
                }
                Block::Item(inner) => self.add_details(inner),
                Block::Row(cells) => self.start(Value::from_iter(cells.iter().cloned())),
                Block::Code(code) => self.set("evidence".to_owned(), code),
                Block::Json(_) => {}
            }
        }
    }

    fn set(&mut self, key: String, value: &str) {
        match self.all.last_mut() {
            Some(last) => last[key] = value.into(),
            None => self.start(json!({ key: value })),
        }
    }

    fn start(&mut self, finding: Value) {
        let mut fields = match finding {
            Value::Object(fields) => fields,
            Value::String(title) => Map::from_iter([("title".to_owned(), title.into())]),
            _ => return,
        };
        let texts = || fields.values().filter_map(Value::as_str);
        let says_none = texts().all(|it| NOTHING.is_match(it));
        let has_severity = fields.keys().any(|key| slug(key) == "severity");
        if let Some(severity) = self.group.filter(|_| !has_severity && !says_none) {
            fields.insert(GROUP.to_owned(), severity.name().into());
        }
        self.all.push(Value::Object(fields));
    }
}

/// The field for the severity of a finding's group, so that `Severity:` can still follow its title.
pub(super) const GROUP: &str = "group_severity";

/// The severity of a label such as `High`, `Critical issues:` or `Low (2)`.
fn group_named(label: &str) -> Option<Severity> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^\PL*(critical|high|medium|low|info)(?:[ _-](?:severity|priority|risk|findings|issues|problems|vulnerabilities))*(?: \(.*\))?:?$",
        )
    });
    Severity::read(&LABEL.captures(label)?[1])
}

/// Whether a subheading only groups findings: by severity, or by a file whose items each have one.
fn is_group(section: &Section) -> bool {
    let is_tagged = |block: &Block| match block {
        Block::Item(lines) => matches!(&lines[..], [Block::Line(first), ..]
            if field_in(first).is_none() && TAG.is_match(first)),
        _ => false,
    };
    let is_item = |block: &&Block| matches!(block, Block::Item(_));
    let mut items = section.blocks.iter().filter(is_item).peekable();
    section.name.ends_with("findings")
        || group_named(&section.title).is_some()
        || !TAG.is_match(&section.title) && items.peek().is_some() && items.all(is_tagged)
}

/// The key and the value of a line that gives one of a finding's fields.
fn field_in(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = slug(key);
    is_field(&key).then(|| (key, value.trim()))
}
