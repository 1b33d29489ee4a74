//! Checks a document against the output that a role's contract promises.
//!
//! A section counts when it is a heading or a JSON key with something under it. Its name in
//! passing, or inside a code block, does not.

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use serde_json::Value;

use super::contract::Artifact;

#[derive(Debug, Default, PartialEq, serde::Serialize)]
pub struct Checked {
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

struct Section {
    name: String,
    has_content: bool,
    items: usize,
}

pub fn describe(artifact: &Artifact) -> String {
    let section = |name: &String| match artifact.minimums.get(name) {
        Some(least) => format!("{name} (at least {least})"),
        None => name.clone(),
    };
    match artifact.sections.iter().map(section).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => artifact.kind.clone(),
        sections => format!("{}, with a heading for each of: {sections}", artifact.kind),
    }
}

pub fn check(artifact: &Artifact, text: &str) -> Checked {
    let mut sections = Vec::new();
    match serde_json::from_str(text) {
        Ok(json @ Value::Object(_)) => keys(&json, &mut sections),
        _ => sections = headings(text),
    }
    let mut checked = Checked::default();
    for name in &artifact.sections {
        let (wanted, least) = (slug(name), artifact.minimums.get(name).copied().unwrap_or(0));
        let found = sections.iter().filter(|section| section.name == wanted);
        checked.errors.extend(match found.max_by_key(|found| (found.has_content, found.items)) {
            None => Some(format!("the section `{name}` is missing")),
            Some(found) if !found.has_content => Some(format!("the section `{name}` is empty")),
            Some(Section { items, .. }) if *items < least => {
                Some(format!("the section `{name}` lists {items}, and needs at least {least}"))
            }
            Some(_) => None,
        });
    }
    let content = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    if content.count() < 5 {
        checked.warnings.push("it has fewer than 5 lines of content".to_owned());
    }
    checked
}

/// `Test Engineer`, `test_engineer` and `test-engineer` are one name.
pub fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

fn keys(json: &Value, sections: &mut Vec<Section>) {
    for (key, value) in json.as_object().into_iter().flatten() {
        let items = match value {
            Value::Array(items) => items.len(),
            Value::Object(entries) => entries.len(),
            Value::String(text) => text.lines().filter(|line| !line.trim().is_empty()).count(),
            Value::Null => 0,
            Value::Bool(_) | Value::Number(_) => 1,
        };
        sections.push(Section { name: slug(key), has_content: items > 0, items });
        keys(value, sections);
    }
}

/// A section's items are the headings right below it or, with none, its list items and table rows.
fn headings(text: &str) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    // The sections that the parser is inside: level, place in `sections`, and subheadings so far.
    let mut open: Vec<(HeadingLevel, usize, usize)> = Vec::new();
    let (mut title, mut depth) = (None, 0);
    for event in Parser::new_ext(text, Options::ENABLE_TABLES) {
        match (event, &mut title) {
            (Event::Start(Tag::Heading { level, .. }), _) => {
                open.retain(|&(outer, ..)| outer < level);
                if let Some((_, parent, below)) = open.last_mut() {
                    *below += 1;
                    sections[*parent].items = *below;
                }
                title = Some(String::new());
            }
            (Event::End(TagEnd::Heading(level)), _) => {
                let title = title.take().unwrap_or_default();
                let name = title.split('(').next().unwrap_or_default();
                let name = slug(name.trim_start_matches(|c: char| !c.is_alphabetic()));
                open.push((level, sections.len(), 0));
                sections.push(Section { name, has_content: false, items: 0 });
            }
            (Event::Text(words) | Event::Code(words), Some(title)) => title.push_str(&words),
            (Event::Text(_) | Event::Code(_), None) => {
                open.iter().for_each(|&(_, at, _)| sections[at].has_content = true);
            }
            (Event::Start(Tag::List(_)), _) => depth += 1,
            (Event::End(TagEnd::List(_)), _) => depth -= 1,
            (Event::Start(Tag::Item | Tag::TableRow), _) if depth <= 1 => {
                if let Some(&(_, at, _)) = open.last() {
                    sections[at].items += 1;
                }
            }
            _ => {}
        }
    }
    sections
}
