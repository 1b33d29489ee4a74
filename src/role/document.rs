//! The one reader of what a role writes, whether that is Markdown or JSON.
//!
//! Both become a tree of [`Section`]s. In Markdown a section is a heading with all that is below
//! it, and in JSON it is a key. A heading inside a code block is not a section.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::Value;

#[derive(Debug, Default)]
pub struct Section {
    /// The heading or the key, without markup.
    pub title: String,
    /// The title as a [`slug`], without a leading number or a remark in brackets.
    pub name: String,
    /// The heading's line in the file, from 1.
    pub line: usize,
    /// The heading as it was written, with its markup.
    pub heading_source: String,
    /// The Markdown between the heading and the next one.
    pub body_source: String,
    pub blocks: Vec<Block>,
    pub subsections: Vec<Section>,
    level: usize,
}

#[derive(Debug)]
pub enum Block {
    /// One line of a paragraph, without markup.
    Line(String),
    /// A list item, with its lines, its code and the items nested in it.
    Item(Vec<Block>),
    /// A table's row, as pairs of a column's heading and the cell.
    Row(Vec<(String, String)>),
    Code(String),
    /// The value of a key, unless that is an object, whose keys are subsections.
    Json(Value),
}

/// `Test Engineer`, `test_engineer` and `test-engineer` are one name.
pub fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

/// Reads a whole document, as a section with no title.
pub fn read(text: &str) -> Section {
    match serde_json::from_str(text) {
        Ok(json @ (Value::Object(_) | Value::Array(_))) => read_json("", json),
        _ => read_markdown(text),
    }
}

impl Section {
    /// This section and every one below it, in the order of the document.
    pub fn walk(&self) -> Vec<&Self> {
        let mut all = vec![self];
        all.extend(self.subsections.iter().flat_map(Self::walk));
        all
    }

    /// The sections with this name, at any depth. One that is inside another counts as part of it.
    pub fn find(&self, name: &str) -> Vec<&Self> {
        if self.name == name {
            return vec![self];
        }
        self.subsections.iter().flat_map(|section| section.find(name)).collect()
    }

    /// Every line of text below the heading, the titles of subsections included.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.blocks.iter().flat_map(Block::lines).collect();
        for section in &self.subsections {
            // A key of JSON only labels its value, while a subheading may be the text itself.
            if !section.heading_source.is_empty() {
                lines.push(section.title.clone());
            }
            lines.extend(section.lines());
        }
        lines
    }

    /// Whether anything but headings and empty values is below it.
    pub fn has_content(&self) -> bool {
        let is_filled = |block: &Block| match block {
            Block::Json(Value::Array(items)) => !items.is_empty(),
            Block::Json(Value::Bool(_)) => true,
            other => !other.lines().is_empty(),
        };
        let is_key = |section: &Self| section.heading_source.is_empty();
        self.blocks.iter().any(is_filled)
            || self.subsections.iter().any(|section| is_key(section) || section.has_content())
    }

    /// How many things it lists: its subsections or, with none, its list items and table rows.
    pub fn count_items(&self) -> usize {
        if !self.subsections.is_empty() {
            return self.subsections.len();
        }
        let count = |block: &Block| match block {
            Block::Item(_) | Block::Row(_) | Block::Json(Value::Bool(_)) => 1,
            Block::Json(Value::Array(items)) => items.len(),
            Block::Json(_) => block.lines().len(),
            Block::Line(_) | Block::Code(_) => 0,
        };
        self.blocks.iter().map(count).sum()
    }

    /// The object that a key of JSON holds. `None` for Markdown, and for any other value.
    pub fn as_object(&self) -> Option<Value> {
        let mut fields = serde_json::Map::new();
        for section in &self.subsections {
            let value = match &section.blocks[..] {
                _ if !section.heading_source.is_empty() => return None,
                [Block::Json(value)] => value.clone(),
                _ => section.as_object().unwrap_or_default(),
            };
            fields.insert(section.title.clone(), value);
        }
        (!fields.is_empty()).then_some(Value::Object(fields))
    }
}

impl Block {
    /// Its lines of text that are not blank.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = match self {
            Self::Line(text) | Self::Code(text) => text.lines().map(str::to_owned).collect(),
            Self::Item(blocks) => blocks.iter().flat_map(Self::lines).collect(),
            Self::Row(cells) => cells.iter().map(|(_, cell)| cell.clone()).collect(),
            Self::Json(value) => lines_of_json(value),
        };
        lines.retain(|line| !line.trim().is_empty());
        lines
    }
}

fn lines_of_json(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => text.lines().map(str::to_owned).collect(),
        Value::Number(number) => vec![number.to_string()],
        Value::Array(items) => items.iter().flat_map(lines_of_json).collect(),
        Value::Object(fields) => fields.values().flat_map(lines_of_json).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}

fn read_json(key: &str, value: Value) -> Section {
    let mut section =
        Section { title: key.to_owned(), name: slug(key), line: 1, ..Section::default() };
    match value {
        Value::Object(fields) => {
            for (key, value) in fields {
                section.subsections.push(read_json(&key, value));
            }
        }
        other => section.blocks.push(Block::Json(other)),
    }
    section
}

/// Reads Markdown, also where the text would parse as JSON.
pub fn read_markdown(text: &str) -> Section {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut reader = Reader::default();
    reader.current.line = 1;
    let (mut heading_start, mut body_start) = (0, 0);
    for (event, span) in Parser::new_ext(&text, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                let line =
                    reader.current.line + text[heading_start..span.start].matches('\n').count();
                reader.end_section(&text[body_start..span.start.max(body_start)]);
                reader.current = Section {
                    level: level as usize,
                    line,
                    heading_source: text[span.clone()].trim().to_owned(),
                    ..Section::default()
                };
                (heading_start, body_start) = (span.start, span.end);
            }
            other => reader.take(other),
        }
    }
    reader.end_section(&text[body_start..]);
    nest(reader.finished)
}

/// Gathers Markdown's events into a flat list of sections.
#[derive(Default)]
struct Reader {
    finished: Vec<Section>,
    current: Section,
    /// The list items that are open, outermost first.
    items: Vec<Vec<Block>>,
    /// The text of the line, cell, title or code block that is being read.
    text: String,
    columns: Vec<String>,
    cells: Vec<String>,
}

impl Reader {
    fn take(&mut self, event: Event) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => {
                self.text.push_str(&text);
            }
            Event::End(TagEnd::Heading(_)) => {
                let title = without_comments(&std::mem::take(&mut self.text));
                let before_remark = title.split('(').next().unwrap_or_default();
                self.current.name =
                    slug(before_remark.trim_start_matches(|c: char| !c.is_alphabetic()));
                self.current.title = title;
            }
            Event::Start(Tag::Item) => {
                self.end_line();
                self.items.push(Vec::new());
            }
            Event::End(TagEnd::Item) => self.end_item(),
            Event::End(TagEnd::CodeBlock) => {
                let code = std::mem::take(&mut self.text);
                self.push(Block::Code(code));
            }
            Event::End(TagEnd::TableCell) => self.cells.push(std::mem::take(&mut self.text)),
            Event::End(TagEnd::TableHead) => self.columns = std::mem::take(&mut self.cells),
            Event::End(TagEnd::TableRow) => {
                let row = self.columns.iter().cloned().zip(self.cells.drain(..)).collect();
                self.push(Block::Row(row));
            }
            Event::SoftBreak
            | Event::HardBreak
            | Event::Start(Tag::CodeBlock(_) | Tag::Table(_) | Tag::HtmlBlock)
            | Event::End(TagEnd::Paragraph | TagEnd::HtmlBlock) => self.end_line(),
            _ => {}
        }
    }

    fn push(&mut self, block: Block) {
        self.items.last_mut().unwrap_or(&mut self.current.blocks).push(block);
    }

    fn end_line(&mut self) {
        let text = without_comments(&std::mem::take(&mut self.text));
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            self.push(Block::Line(line.trim().to_owned()));
        }
    }

    fn end_item(&mut self) {
        self.end_line();
        if let Some(blocks) = self.items.pop().filter(|blocks| !blocks.is_empty()) {
            self.push(Block::Item(blocks));
        }
    }

    /// A heading may stand inside a list, and then ends the items that are open.
    fn end_section(&mut self, body: &str) {
        self.end_line();
        while !self.items.is_empty() {
            self.end_item();
        }
        self.current.body_source = without_comments(body);
        self.finished.push(std::mem::take(&mut self.current));
    }
}

/// Puts each section below the nearest earlier one that has a higher heading.
fn nest(flat: Vec<Section>) -> Section {
    let mut later: Vec<Section> = Vec::new();
    for mut section in flat.into_iter().rev() {
        while let Some(below) = later.pop_if(|next| next.level > section.level) {
            section.subsections.push(below);
        }
        later.push(section);
    }
    later.pop().unwrap_or_default()
}

fn without_comments(text: &str) -> String {
    let mut pieces = text.split("<!--");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        kept += piece.split_once("-->").map_or(piece, |(_, after)| after);
    }
    kept.trim_matches('\n').trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_and_json_give_the_same_sections() {
        for text in [
            "# Report\r\n## 2. Test cases (new)\r\n- one\r\n- two\r\n## Risks\r\n<!-- Any? -->\r\n",
            r#"{"report": {"test_cases": ["one", "two"], "Risks": []}}"#,
        ] {
            let document = read(text);
            let cases = document.find("test-cases")[0];
            assert_eq!((cases.count_items(), cases.lines()), (2, vec!["one".into(), "two".into()]));
            assert!(!document.find("risks")[0].has_content(), "{text}");
        }
    }

    #[test]
    fn a_heading_knows_its_line_and_one_in_a_code_block_is_none() {
        let document = read("Intro\n\n## A\n```\n## B\n```\n### C\ntext\n# D\n");
        let found: Vec<_> = document.walk().iter().map(|it| (it.name.as_str(), it.line)).collect();
        assert_eq!(found, [("", 1), ("a", 3), ("c", 7), ("d", 9)]);
        assert_eq!(document.subsections.len(), 2);
    }
}
