//! The four files in which an owner describes the project to a mission's roles.

use std::path::Path;

use anyhow::Result;

use crate::files::{self, MIB};

pub const NAMES: [&str; 4] = ["product-brief", "repo-map", "brand-rules", "current-priorities"];

/// With fewer, a file is still the outline that Roll wrote.
pub const FEWEST_LINES: usize = 3;

pub fn path(name: &str) -> String {
    format!(".roll/context/{name}.md")
}

/// Its lines other than headings and comments. `None` when there is no such file.
pub fn count_lines(root: &Path, name: &str) -> Result<Option<usize>> {
    Ok(files::load_text(&root.join(path(name)), MIB)?.map(|file| {
        let pieces = file.text.split("-->").filter_map(|piece| piece.split("<!--").next());
        let lines = pieces.flat_map(|piece| piece.split(['\n', '\r'])).map(str::trim);
        lines.filter(|line| !line.is_empty() && !line.starts_with('#')).count()
    }))
}

/// A sentence that names those that the owner has filled in. A slot may not hold them.
pub fn point_to(root: &Path) -> Result<Option<String>> {
    let mut filled = Vec::new();
    for name in NAMES {
        if count_lines(root, name)? >= Some(FEWEST_LINES) {
            filled.push(root.join(path(name)).display().to_string());
        }
    }
    let paths = Some(filled.join(", ")).filter(|paths| !paths.is_empty());
    Ok(paths.map(|paths| format!("The owner describes the project in: {paths}")))
}
