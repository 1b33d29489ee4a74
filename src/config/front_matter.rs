//! The YAML at the top of a Markdown file.

use std::path::Path;

use anyhow::Result;

use super::yaml::Document;
use crate::error::refuse;
use crate::lang::msg;

/// Where a file's front matter is.
pub struct FrontMatter<'a> {
    /// The number of the line that opens it.
    pub line: usize,
    /// The lines after that one, up to the closing line.
    pub yaml: &'a str,
    /// The rest of the file. `None` when there is no closing line.
    pub body: Option<&'a str>,
}

impl<'a> FrontMatter<'a> {
    /// It opens with `---` on the first line that is not blank. A `---` or `...` closes it, unless
    /// that is indented further than the keys, and so is a part of a value.
    pub fn find(text: &'a str) -> Option<Self> {
        let lines = text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' });
        let (mut opening, mut margin, mut at) = (None, None, 0);
        for (number, line) in (1..).zip(lines) {
            let (content, end) = (line.trim(), at + line.len());
            let indent = line.len() - line.trim_start().len();
            match (content, opening) {
                ("", _) => {}
                ("---", None) => opening = Some((number, end)),
                (_, None) => return None,
                ("---" | "...", Some((line, start))) if margin.is_none_or(|it| indent <= it) => {
                    return Some(Self { line, yaml: &text[start..at], body: Some(&text[end..]) });
                }
                _ if content.starts_with('#') => {}
                _ => margin = margin.or(Some(indent)),
            }
            at = end;
        }
        opening.map(|(line, start)| Self { line, yaml: &text[start..], body: None })
    }
}

/// The front matter of a file in which all of it must be YAML, and the text after it.
pub fn front_matter<'a>(path: &Path, text: &'a str) -> Result<Option<(Document, &'a str)>> {
    let Some(FrontMatter { line, yaml, body }) = FrontMatter::find(text) else { return Ok(None) };
    let Some(body) = body else {
        let message = msg!("{}:{line}: the front matter never ends", path.display());
        return Err(refuse(message, "close it with a line `---`"));
    };
    // Empty lines stand in for those above, so that a complaint names the right one.
    Ok(Some((Document::parse(path, &("\n".repeat(line) + yaml))?, body)))
}
