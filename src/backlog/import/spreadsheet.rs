//! Tasks in CSV and TSV: Jira, Linear, a GitHub Projects view, or any sheet with a title column.

use std::collections::{HashMap, HashSet};

use csv::{Reader, ReaderBuilder, StringRecord};

use super::{List, Skipped, Task, TaskState, criteria_field, criteria_in};
use crate::backlog::Problem;
use crate::backlog::idea::kind_of_label;
use crate::backlog::markdown;
use crate::backlog::words::{Term, fold};
use crate::lang::msg;

/// How many rows of titles and notes may stand above the header.
const PREAMBLE_ROWS: usize = 20;

struct Header {
    /// As [`column_name`] gives them.
    names: Vec<String>,
    delimiter: u8,
    /// Its place among the file's records.
    row: usize,
}

fn reader(text: &str, delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
}

/// Jira names some columns in brackets: `Custom field (Acceptance Criteria)`, and
/// `Inward issue link (Blocks)`. Such a column gets the name that a plain sheet would give it.
fn column_name(heading: &str) -> String {
    let Some((kind, name)) = heading.split_once(['(', '（']) else { return fold(heading) };
    let has = |term: Term| kind.split_whitespace().any(|word| term.is(word));
    let term = match Term::Blocks.is(name) {
        true if has(Term::Inward) => Some(Term::BlockedBy),
        true => has(Term::Outward).then_some(Term::Blocks),
        false => [Term::Criteria, Term::Parent].into_iter().find(|term| term.is(name)),
    };
    term.and_then(|term| term.words().first().cloned()).unwrap_or_else(|| fold(heading))
}

impl Header {
    /// A header has a title column and one more that is known. Markdown above it makes it an
    /// example in a document.
    fn find(text: &str) -> Option<Self> {
        let is_markdown = |cell: &str| cell.starts_with("```") || markdown::has_box(cell);
        let find_with = |delimiter| {
            let records =
                reader(text, delimiter).into_records().map_while(Result::ok).take(PREAMBLE_ROWS);
            let records = records.take_while(|record| !record.get(0).is_some_and(is_markdown));
            records.enumerate().find_map(|(row, record)| {
                let header =
                    Self { names: record.iter().map(column_name).collect(), delimiter, row };
                let others = [
                    Term::Key,
                    Term::Status,
                    Term::Completed,
                    Term::Archived,
                    Term::Description,
                    Term::Criteria,
                    Term::Priority,
                ];
                let is_header = header.has(Term::Title) && others.iter().any(|&it| header.has(it));
                (is_header && !record.as_slice().starts_with(['#', '-', '*', '|']))
                    .then_some(header)
            })
        };
        [b',', b';', b'\t'].into_iter().filter_map(find_with).min_by_key(|header| header.row)
    }

    fn has(&self, term: Term) -> bool {
        self.names.iter().any(|name| term.words().contains(name))
    }

    /// The cells with text under a term's names, best name first. Jira repeats a column for each value.
    fn all<'a>(&'a self, record: &'a StringRecord, term: Term) -> impl Iterator<Item = &'a str> {
        let under =
            move |wanted| self.names.iter().zip(record).filter(move |(name, _)| *name == wanted);
        let cells = term.words().iter().flat_map(under);
        cells.map(|(_, cell)| unguarded(cell.trim())).filter(|cell| !cell.is_empty())
    }

    fn one<'a>(&'a self, record: &'a StringRecord, term: Term) -> &'a str {
        self.all(record, term).next().unwrap_or("")
    }

    fn keys(&self, record: &StringRecord, term: Term) -> Vec<String> {
        let keys = self.all(record, term).flat_map(|cell| cell.split([',', ';', '\n']));
        keys.map(str::trim).filter(|key| !key.is_empty()).map(str::to_owned).collect()
    }

    fn task(&self, record: &StringRecord) -> Task {
        let description = self.one(record, Term::Description);
        let mut criteria = criteria_field(self.one(record, Term::Criteria));
        if criteria.is_empty() {
            criteria = criteria_in(&from_wiki_headings(description));
        }
        let labels = self.keys(record, Term::Labels);
        let mut labels = self.all(record, Term::Type).chain(labels.iter().map(String::as_str));
        Task {
            key: self.one(record, Term::Key).to_owned(),
            title: self.one(record, Term::Title).to_owned(),
            description: description.to_owned(),
            criteria,
            state: TaskState::of(|term| self.all(record, term).map(str::to_owned).collect()),
            status: self.one(record, Term::Status).to_owned(),
            kind: labels.find_map(kind_of_label),
            depends_on: self.keys(record, Term::BlockedBy),
            parent: self.all(record, Term::Parent).next().map(str::to_owned),
            ..Task::default()
        }
    }
}

/// Exports put a `'` before text that a spreadsheet would take for a formula.
fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .filter(|rest| rest.starts_with(['=', '+', '-', '@', '>']))
        .unwrap_or(cell)
}

/// Jira writes `h2. Heading` and `*Heading:*`.
fn from_wiki_headings(text: &str) -> String {
    let line = |line: &str| match line.trim().as_bytes() {
        [b'h', b'1'..=b'6', b'.', ..] => format!("## {}\n", &line.trim()[3..]),
        [b'*', b'A'..=b'Z', .., b'*' | b':'] => format!("## {line}\n"),
        _ => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

pub fn read(text: &str) -> Result<Option<List>, Problem> {
    let Some(header) = Header::find(text) else { return Ok(None) };
    let mut list = List::default();
    let (mut by_number, mut blocked_by) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    let mut seen = HashSet::new();
    for (line, record) in records(text, &header)? {
        let task = header.task(&record);
        if record.iter().skip(header.names.len()).any(|cell| !cell.trim().is_empty()) {
            let fix = "put quotes around any cell that has the separator in it";
            return Err(Problem::new(line, "this row has more cells than the header", fix));
        } else if record.iter().map(column_name).eq(header.names.iter().cloned()) {
            list.skipped.push(Skipped::new(msg!("line {line}"), "it repeats the header"));
        } else if task.title.is_empty() {
            list.skipped.push(Skipped::new(msg!("line {line}"), "it has no title"));
        } else if !task.key.is_empty() && !seen.insert((task.key.clone(), task.title.clone())) {
            list.skipped.push(Skipped::new(
                msg!("line {line}: {}", task.title),
                "it repeats an earlier row",
            ));
        } else {
            by_number.extend(
                header
                    .all(&record, Term::Number)
                    .map(|number| (number.to_owned(), task.key.clone())),
            );
            for other in header.keys(&record, Term::Blocks) {
                blocked_by.entry(other).or_default().push(task.key.clone());
            }
            list.tasks.push(task);
        }
    }
    for task in &mut list.tasks {
        task.depends_on.extend(blocked_by.remove(&task.key).into_iter().flatten());
        for key in task.depends_on.iter_mut().chain(&mut task.parent) {
            if let Some(named) = by_number.get(key) {
                key.clone_from(named);
            }
        }
    }
    // A tracker's rows are in the order of some view. A sheet made by hand is a plan.
    let is_tracked = |key: &str| {
        key.contains("://") || key.rsplit_once('-').is_some_and(|(_, n)| n.parse::<u64>().is_ok())
    };
    let is_trackers = |name: &String| ["issuekey", "url", "team"].contains(&name.as_str());
    let is_tracker = header.names.iter().any(is_trackers)
        || header.has(Term::Number)
        || header.has(Term::Key) && list.tasks.iter().all(|task| is_tracked(&task.key));
    list.format = "CSV";
    list.has_lasting_ids = is_tracker;
    list.is_ordered = !is_tracker && !header.has(Term::BlockedBy) && !header.has(Term::Blocks);
    Ok(Some(list))
}

/// The rows with text below the header, each with its line.
fn records(text: &str, header: &Header) -> Result<Vec<(usize, StringRecord)>, Problem> {
    let mut reader = reader(text, header.delimiter);
    let mut records = Vec::new();
    for row in 0.. {
        let (start, mut record) = (reader.position().clone(), StringRecord::new());
        let read = reader.read_record(&mut record);
        let raw = text.get(start.byte() as usize..reader.position().byte() as usize).unwrap_or("");
        let line = start.line() as usize + raw.len() - raw.trim_start_matches('\n').len();
        if !read.map_err(|error| Problem::new(line, msg!("{error}"), "export the file again"))? {
            break;
        }
        if raw.trim().contains('\n') && raw.matches('"').count() % 2 == 1 {
            let what = "a quote in this row is never closed, so it runs into the rows below";
            return Err(Problem::new(line, what, "close it, and double any quote inside a cell"));
        }
        if row > header.row && !record.as_slice().trim().is_empty() {
            records.push((line, record));
        }
    }
    Ok(records)
}
