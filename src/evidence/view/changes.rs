//! Lays out a diff for the review page, in bounded size and time. What is left out is said.

use std::time::{Duration, Instant};

use serde::Serialize;

use super::highlight::{Highlighter, grammar_for, visible};
use crate::evidence::inspect::diff::{self, ChangeKind, DiffLine, FileDiff};
use crate::lang::{self, t};
use crate::text::count;

const MOST_FILES: usize = 300;
const MOST_LINES_IN_A_FILE: usize = 1500;
const MOST_GENERATED_LINES: usize = 200;
const LONGEST_LINE: usize = 2000;
const MOST_HTML: usize = 1536 * 1024;
const HIGHLIGHTING_TIME: Duration = Duration::from_secs(4);
/// Longer files start folded.
const MOST_LINES_UNFOLDED: usize = 300;

const GENERATED_ENDINGS: [&str; 7] =
    [".lock", "-lock.json", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".map"];

#[derive(Serialize)]
pub struct Changes {
    /// As in "3 files".
    pub extent: String,
    pub added: usize,
    pub removed: usize,
    /// The stored diff is not whole, so the counts are lower bounds.
    pub cut: bool,
    files: Vec<File>,
    files_left_out: usize,
}

#[derive(Serialize)]
struct File {
    path_html: String,
    from_html: Option<String>,
    labels: Vec<String>,
    added: usize,
    removed: usize,
    unfolded: bool,
    rows_html: String,
    note: Option<String>,
}

impl Changes {
    pub fn of(diff: &str) -> Self {
        let parsed = diff::parse(diff);
        let (deadline, mut room) = (Instant::now() + HIGHLIGHTING_TIME, MOST_HTML);
        Self {
            extent: lang::say(count(parsed.len(), "file")),
            added: parsed.iter().flat_map(FileDiff::added).count(),
            removed: parsed.iter().flat_map(FileDiff::removed).count(),
            cut: parsed.iter().any(|file| file.cut),
            files: parsed
                .iter()
                .take(MOST_FILES)
                .map(|f| File::of(f, &mut room, deadline))
                .collect(),
            files_left_out: parsed.len().saturating_sub(MOST_FILES),
        }
    }
}

impl File {
    fn of(file: &FileDiff, room: &mut usize, deadline: Instant) -> Self {
        let generated = GENERATED_ENDINGS.iter().any(|ending| file.path.ends_with(ending));
        let most = if generated { MOST_GENERATED_LINES } else { MOST_LINES_IN_A_FILE };
        let is_coloured = !generated && !file.lines.is_empty();
        let grammar = is_coloured.then(|| grammar_for(&file.path)).flatten();
        let fresh = Highlighter::new(grammar, deadline);
        let mut rows = Rows { old: (0, fresh.clone()), new: (0, fresh.clone()), fresh };
        let (mut rows_html, mut shown) = (String::new(), 0);
        while shown < file.lines.len().min(most) && rows_html.len() < *room {
            rows_html += &rows.draw(file.lines[shown]);
            shown += 1;
        }
        *room = room.saturating_sub(rows_html.len());
        let note = match file.lines.len() - shown {
            _ if file.cut => Some(t!("The diff was too long to keep whole, and is cut here.")),
            _ if file.binary => Some(t!("A binary file. Its content is not shown.")),
            0 if shown == 0 => Some(t!("No line changed.")),
            0 => None,
            more => Some(t!("{} not shown.", count(more, "more line"))),
        };
        Self {
            path_html: visible(&file.path),
            from_html: file.from.as_deref().map(visible),
            labels: labels(file),
            added: file.added().count(),
            removed: file.removed().count(),
            unfolded: !generated
                && file.change != ChangeKind::Deleted
                && (1..=MOST_LINES_UNFOLDED).contains(&file.lines.len()),
            rows_html,
            note,
        }
    }
}

fn labels(file: &FileDiff) -> Vec<String> {
    let change = match file.change {
        ChangeKind::Added => Some("new"),
        ChangeKind::Deleted => Some("deleted"),
        ChangeKind::Renamed => Some("renamed"),
        ChangeKind::Copied => Some("copied"),
        ChangeKind::Modified => None,
    };
    let mode = match (file.old_mode, file.new_mode) {
        (_, Some("100755")) => Some("executable"),
        (_, Some("120000")) => Some("link"),
        (_, Some("160000")) => Some("submodule"),
        (Some("100755"), Some(_)) => Some("no longer executable"),
        _ => None,
    };
    [change, mode, file.binary.then_some("binary")].into_iter().flatten().map(Into::into).collect()
}

/// The next line's number and the highlighter, for each side.
struct Rows {
    fresh: Highlighter,
    old: (usize, Highlighter),
    new: (usize, Highlighter),
}

impl Rows {
    fn draw(&mut self, line: DiffLine) -> String {
        let next = |(number, highlighter): &mut (usize, Highlighter), code: &str| {
            *number += 1;
            ((*number - 1).to_string(), highlighter.line(&shortened(code)))
        };
        let none = String::new;
        let (class, old, (new, html)) = match line {
            DiffLine::Hunk { old, new, header } => {
                (self.old, self.new) = ((old, self.fresh.clone()), (new, self.fresh.clone()));
                ("hunk", none(), (none(), visible(&shortened(header))))
            }
            DiffLine::NoNewline => ("aside", none(), (none(), t!("No newline at end of file"))),
            DiffLine::Added(code) => ("add", none(), next(&mut self.new, code)),
            DiffLine::Removed(code) => {
                let (number, html) = next(&mut self.old, code);
                ("del", number, (none(), html))
            }
            DiffLine::Same(code) => {
                let new = next(&mut self.new, code);
                // Both sides hold this line, so one parse serves them.
                self.old = (self.old.0 + 1, self.new.1.clone());
                ("same", (self.old.0 - 1).to_string(), new)
            }
        };
        format!("<tr class=\"{class}\"><th>{old}</th><th>{new}</th><td>{html}</td></tr>\n")
    }
}

fn shortened(code: &str) -> String {
    let code = code.strip_suffix('\r').unwrap_or(code);
    match code.split_at(code.floor_char_boundary(LONGEST_LINE)) {
        (whole, "") => whole.to_owned(),
        (head, rest) => t!("{head} [… {} bytes left out]", rest.len()),
    }
}
