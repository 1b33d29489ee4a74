//! The YAML at the top of a Markdown file.

use std::path::Path;

use anyhow::Result;

use super::yaml::Document;
use crate::error::refuse;

/// The YAML between `---` lines, and the text after it. `None` when there is no such start.
pub fn front_matter<'a>(path: &Path, text: &'a str) -> Result<Option<(Document, &'a str)>> {
    let (mut start, mut at) = (None, 0);
    for line in text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' }) {
        match (line.trim_end(), start) {
            ("---", None) => start = Some(at + line.len()),
            ("---", Some(start)) => {
                // Empty lines stand in for those above, so that a complaint names the right one.
                let above = "\n".repeat(text[..start].lines().count());
                let document = Document::parse(path, &(above + &text[start..at]))?;
                return Ok(Some((document, &text[at + line.len()..])));
            }
            ("", None) | (_, Some(_)) => {}
            (_, None) => return Ok(None),
        }
        at += line.len();
    }
    let message = format!("{}:1: the front matter never ends", path.display());
    start.map_or(Ok(None), |_| Err(refuse(message, "close it with a line `---`")))
}
