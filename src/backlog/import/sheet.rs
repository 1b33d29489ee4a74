//! Tasks in CSV and TSV: Jira, Linear, a GitHub Projects view, or any sheet with a title column.

use std::collections::{HashMap, HashSet};

use csv::{Reader, ReaderBuilder, StringRecord};

use super::{List, Skipped, State, Task, criteria_field, criteria_in};
use crate::backlog::Problem;
use crate::backlog::idea::kind_of_label;
use crate::backlog::markdown::{self, letters};

/// How many rows of titles and notes may stand above the header.
const PREAMBLE_ROWS: usize = 20;

// Column names, as `letters` leaves them. Jira translates its own.
const TITLE: &[&str] = &[
    "summary",
    "title",
    "task",
    "taskname",
    "name",
    "概要",
    "摘要",
    "标题",
    "要約",
    "요약",
    "zusammenfassung",
    "résumé",
    "resumen",
];
const KEY: &[&str] = &[
    "issuekey",
    "workitemkey",
    "key",
    "id",
    "taskid",
    "url",
    "问题关键字",
    "事务密钥",
    "課題キー",
    "이슈키",
    "vorgangsschlüssel",
    "clédeticket",
    "clavedeincidencia",
];
const NUMBER: &[&str] = &["issueid", "workitemid"];
const STATUS: &[&str] =
    &["status", "state", "done", "状态", "ステータス", "상태", "état", "estado"];
const DESCRIPTION: &[&str] = &[
    "description",
    "body",
    "details",
    "notes",
    "描述",
    "説明",
    "설명",
    "beschreibung",
    "descripción",
];
const CRITERIA: &[&str] =
    &["acceptancecriteria", "customfieldacceptancecriteria", "criteria", "验收标准"];
const TYPE: &[&str] =
    &["issuetype", "worktype", "type", "问题类型", "課題タイプ", "이슈유형", "vorgangstyp"];
const BLOCKED_BY: &[&str] = &["inwardissuelinkblocks", "blockedby", "dependson", "dependencies"];
const BLOCKS: &[&str] = &["outwardissuelinkblocks", "blocking", "blocks"];
const PARENT: &[&str] = &["parent", "parentid", "parentkey", "parentissue"];

struct Header {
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

impl Header {
    /// A header has a title column and one more that is known. Markdown above it makes it an
    /// example in a document.
    fn find(text: &str) -> Option<Self> {
        let is_markdown = |cell: &str| {
            cell.starts_with("```") || markdown::item(cell).is_some_and(|item| item.mark.is_some())
        };
        let find_with = |delimiter| {
            let records =
                reader(text, delimiter).into_records().map_while(Result::ok).take(PREAMBLE_ROWS);
            let records = records.take_while(|record| !record.get(0).is_some_and(is_markdown));
            records.enumerate().find_map(|(row, record)| {
                let header = Self { names: record.iter().map(letters).collect(), delimiter, row };
                let others = [KEY, STATUS, DESCRIPTION, CRITERIA, &["priority"]];
                let is_header = header.has(TITLE) && others.iter().any(|names| header.has(names));
                (is_header && !record.as_slice().starts_with(['#', '-', '*', '|']))
                    .then_some(header)
            })
        };
        [b',', b';', b'\t'].into_iter().filter_map(find_with).min_by_key(|header| header.row)
    }

    fn has(&self, names: &[&str]) -> bool {
        self.names.iter().any(|name| names.contains(&name.as_str()))
    }

    /// The cells with text under these names, best name first. Jira repeats a column for each value.
    fn all<'a>(
        &'a self,
        record: &'a StringRecord,
        names: &'a [&str],
    ) -> impl Iterator<Item = &'a str> {
        let under =
            move |wanted| self.names.iter().zip(record).filter(move |(name, _)| *name == wanted);
        names
            .iter()
            .flat_map(under)
            .map(|(_, cell)| unguarded(cell.trim()))
            .filter(|cell| !cell.is_empty())
    }

    fn one<'a>(&'a self, record: &'a StringRecord, names: &'a [&str]) -> &'a str {
        self.all(record, names).next().unwrap_or("")
    }

    fn keys(&self, record: &StringRecord, names: &[&str]) -> Vec<String> {
        let keys = self.all(record, names).flat_map(|cell| cell.split([',', ';', '\n']));
        keys.map(str::trim).filter(|key| !key.is_empty()).map(str::to_owned).collect()
    }

    fn state(&self, record: &StringRecord) -> State {
        let named = |names| State::named(self.one(record, names));
        let is_set = |name| !self.one(record, &[name]).is_empty();
        let is_completed =
            self.one(record, &["completed"]).contains(|c: char| c.is_ascii_digit() && c != '0');
        let states = [
            named(STATUS),
            named(&["resolution"]),
            named(&["statuscategory"]),
            named(&["completed"]),
        ];
        if ["epic", "史诗", "에픽"].contains(&&*letters(self.one(record, TYPE))) {
            State::Group
        } else if let Some(dropped) = states.iter().find(|state| matches!(state, State::Dropped(_)))
        {
            *dropped
        } else if is_set("canceled") {
            State::named("canceled")
        } else if is_completed || states.contains(&State::Finished) {
            State::Finished
        } else if is_set("archived") {
            State::Dropped("it is archived")
        } else {
            State::Live
        }
    }

    fn task(&self, record: &StringRecord) -> Task {
        let description = self.one(record, DESCRIPTION);
        let mut criteria = criteria_field(self.one(record, CRITERIA));
        if criteria.is_empty() {
            criteria = criteria_in(&from_wiki_headings(description));
        }
        let labels = self.keys(record, &["labels"]);
        let mut labels = self.all(record, TYPE).chain(labels.iter().map(String::as_str));
        Task {
            key: self.one(record, KEY).to_owned(),
            title: self.one(record, TITLE).to_owned(),
            description: description.to_owned(),
            criteria,
            state: self.state(record),
            kind: labels.find_map(kind_of_label),
            depends_on: self.keys(record, BLOCKED_BY),
            parent: self.all(record, PARENT).next().map(str::to_owned),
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
        } else if record.iter().map(letters).eq(header.names.iter().cloned()) {
            list.skipped.push(Skipped::new(&format!("line {line}"), "it repeats the header"));
        } else if task.title.is_empty() {
            list.skipped.push(Skipped::new(&format!("line {line}"), "it has no title"));
        } else if !task.key.is_empty() && !seen.insert((task.key.clone(), task.title.clone())) {
            list.skipped.push(Skipped::new(
                &format!("line {line}: {}", task.title),
                "it repeats an earlier row",
            ));
        } else {
            by_number.extend(
                header.all(&record, NUMBER).map(|number| (number.to_owned(), task.key.clone())),
            );
            for other in header.keys(&record, BLOCKS) {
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
    let is_tracker = header.has(&["issuekey", "issueid", "url", "team"])
        || header.has(KEY) && list.tasks.iter().all(|task| is_tracked(&task.key));
    list.format = "CSV";
    list.has_lasting_ids = is_tracker;
    list.is_ordered = !is_tracker && !header.has(BLOCKED_BY) && !header.has(BLOCKS);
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
        if !read.map_err(|error| Problem::new(line, error.to_string(), "export the file again"))? {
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
