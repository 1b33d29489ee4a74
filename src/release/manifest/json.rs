//! An npm package's version, in its manifest and its lockfile.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::de::IgnoredAny;

use super::{Declaration, Files, unreadable};
use crate::lang::msg;
use crate::text::pattern;

const FILE: &str = "package.json";

pub fn find(files: &Files) -> Result<Option<Declaration>> {
    let Some(range) = locate(files, FILE, &["version"])? else { return Ok(None) };
    let mut found = Declaration::at(FILE, &files[FILE].text, range);
    for lock in ["package-lock.json", "npm-shrinkwrap.json"] {
        for keys in [&["version"][..], &["packages", "", "version"]] {
            found.places.extend(locate(files, lock, keys)?.map(|range| (lock.to_owned(), range)));
        }
    }
    Ok(Some(found))
}

/// The inside of the string at `keys`. Serde has no positions, so this walks the valid text itself.
fn locate(files: &Files, path: &str, keys: &[&str]) -> Result<Option<Range<usize>>> {
    static TOKEN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#""((?:[^"\\]|\\.)*)"([ \t\r\n]*:)?|[\[\]{}]"#));
    let Some(text) = files.get(path).map(|file| &file.text) else { return Ok(None) };
    serde_json::from_str::<IgnoredAny>(text)
        .map_err(|error| unreadable(path, error.line(), msg!("{error}")))?;
    // The key that each open object is at. An array has none.
    let mut open: Vec<Option<&str>> = Vec::new();
    for token in TOKEN.captures_iter(text) {
        match (token.get(1), open.last_mut()) {
            (Some(key), Some(at)) if token.get(2).is_some() => *at = Some(key.as_str()),
            (Some(value), _) => {
                if open.iter().copied().eq(keys.iter().copied().map(Some)) {
                    return Ok(Some(value.range()));
                }
            }
            (None, _) if matches!(&token[0], "{" | "[") => open.push(None),
            (None, _) => drop(open.pop()),
        }
    }
    Ok(None)
}
