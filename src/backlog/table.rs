//! Reads the tables of `backlog.md` in one pass, and notes where an edit would go.
//!
//! A line that looks like a card becomes a row, a problem or both.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::hash_table::Entry;

use super::cell::Tags;
use super::markdown::{self, LineKind, Lines, SourceLine, letters};
use super::{Backlog, Problem, Row, Status, hash, quote};
use crate::ids::{CardId, CardKind};
use crate::lang::{Message, msg};
use crate::text::one_line;

#[derive(Default)]
pub struct Parsed {
    pub backlog: Backlog,
    /// The bytes of each row's status.
    pub status_cells: Vec<Range<usize>>,
    pub tables: Vec<Table>,
    /// A code block or comment that runs to the end of the file.
    pub unclosed: Option<Problem>,
}

/// A table whose header says that it holds cards.
pub struct Table {
    pub columns: Columns,
    /// The nearest heading above it.
    pub heading: String,
    pub section: Option<Arc<str>>,
    /// Where the text of its last line ends.
    pub end: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Columns {
    pub count: usize,
    pub id: usize,
    pub title: usize,
    pub status: usize,
    depends_on: Option<usize>,
}

impl Columns {
    /// The ID, the title, any others, and the status.
    pub fn usual(count: usize) -> Self {
        Self { count, id: 0, title: 1, status: count - 1, depends_on: None }
    }

    fn from_header(cells: &[Cell]) -> Option<Self> {
        let names: Vec<_> = cells.iter().map(|cell| letters(cell.text)).collect();
        let find = |known: &[&str], but: Option<usize>| {
            let column = |name| (0..names.len()).find(|&at| names[at] == name && Some(at) != but);
            known.iter().copied().find_map(column)
        };
        let status = find(&["status", "state", "状态", "狀態"], None)?;
        let id = find(&["id", "cardid", "storyid", "key", "card", "story", "编号"], None)?;
        let titles = ["title", "description", "problem", "summary", "story", "标题", "描述"];
        let title = find(&titles, Some(id))
            .or_else(|| (0..names.len()).find(|at| ![id, status].contains(at)))?;
        let depends_on = find(&["dependson", "depends", "dependencies", "blockedby", "依赖"], None);
        Some(Self { count: names.len(), id, title, status, depends_on })
    }

    /// The columns of a row of `count` cells. Those that the header does not have come from pipes
    /// in the title.
    fn stretched(self, count: usize) -> Option<(Self, usize)> {
        let extra = count.saturating_sub(self.count);
        let shift = |at: usize| if at > self.title { at + extra } else { at };
        let (id, status) = (shift(self.id), shift(self.status));
        let columns = Self { count, id, status, depends_on: self.depends_on.map(shift), ..self };
        (id.max(status).max(self.title) < count).then_some((columns, extra))
    }
}

#[derive(Clone, Copy)]
struct Cell<'a> {
    /// Where `text` starts in the file.
    start: usize,
    text: &'a str,
}

impl Cell<'_> {
    fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

pub fn parse(text: &str) -> Parsed {
    let mut reader = Reader { text, ..Reader::default() };
    // A guess that spares most of the copying as the rows grow. Pages that stay unused cost nothing.
    reader.parsed.backlog.rows.reserve(text.len() / 64);
    let mut lines = Lines::new(text);
    let mut cells = Vec::new();
    for line in lines.by_ref().filter(|line| line.kind == LineKind::Text) {
        reader.read_line(line, &mut cells);
    }
    let mut parsed = reader.parsed;
    parsed.unclosed = lines.unclosed();
    parsed.backlog.problems.extend(parsed.unclosed.clone());
    index(&mut parsed.backlog);
    parsed.backlog.problems.sort_by_key(|problem| problem.line);
    parsed
}

#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    parsed: Parsed,
    heading: &'a str,
    /// The epic's name, and the level of its heading.
    section: Option<(Arc<str>, usize)>,
    /// From the last header. They outlast a blank line, which people leave between rows.
    columns: Option<Columns>,
    /// The number of the last line of the last table of cards.
    table_line: Option<usize>,
}

impl<'a> Reader<'a> {
    fn read_line(&mut self, line: SourceLine<'a>, cells: &mut Vec<Cell<'a>>) {
        if let Some((level, text)) = markdown::heading(line.text) {
            return self.read_heading(level, text);
        }
        if line.text.starts_with("<<<<<<<") {
            let what = "a merge conflict starts here";
            return self.report(Problem::new(line.number, what, "resolve it"));
        }
        split(line, cells);
        if cells.len() < 3
            && let Some((id, _)) =
                line.text.split('｜').take(2).find_map(|cell| read_id(cell.trim()))
            && line.text.contains('｜')
        {
            let what = msg!("the row of {id} has full-width bars");
            return self
                .report(Problem::new(line.number, what, "write `|` for each `｜`").about(&id));
        }
        if cells.len() < 2 && !line.text.starts_with('|') {
            return;
        }
        let mut in_table = self.table_line.is_some_and(|last| last + 1 == line.number);
        if !self.read_row(line, cells) {
            if let Some(columns) = Columns::from_header(cells) {
                let (heading, section) = (self.heading.to_owned(), self.section());
                self.parsed.tables.push(Table { columns, heading, section, end: 0 });
                (self.columns, in_table) = (Some(columns), true);
            } else if !cells.iter().any(|cell| cell.text.contains(char::is_alphanumeric)) {
                // The rule below a header that is not ours starts a table that is not ours.
                let is_rule = cells.iter().all(|cell| cell.text.contains('-'));
                self.columns = self.columns.filter(|_| in_table || !is_rule);
            } else {
                self.report_unread(line, cells, in_table);
            }
        }
        if in_table && let Some(table) = self.parsed.tables.last_mut() {
            table.end = line.start + line.text.len();
            self.table_line = Some(line.number);
        }
    }

    fn read_heading(&mut self, level: usize, text: &'a str) {
        (self.heading, self.columns) = (text, None);
        match markdown::labelled(text.trim_start_matches(|c: char| !c.is_alphanumeric()), "epic") {
            Some(name) => self.section = Some((one_line(name).into(), level)),
            None => self.section = self.section.take().filter(|(_, above)| *above < level),
        }
    }

    fn section(&self) -> Option<Arc<str>> {
        self.section.as_ref().map(|(name, _)| name.clone())
    }

    /// Returns whether the line is a card.
    fn read_row(&mut self, line: SourceLine, cells: &[Cell]) -> bool {
        if cells.len() < 3 {
            return false;
        }
        let by_header = self.columns.and_then(|columns| columns.stretched(cells.len()));
        let found = by_header
            .into_iter()
            .chain([(Columns::usual(cells.len()), 0)])
            .find_map(|(columns, extra)| Some((read_id(cells[columns.id].text)?, columns, extra)));
        let Some(((id, link), columns, extra)) = found else { return false };

        let mut tags = Tags::default();
        let described = columns.title..=columns.title + extra;
        let title =
            tags.read(&self.text[cells[columns.title].start..cells[*described.end()].end()]);
        let status_cell = cells[columns.status];
        let (status, note) = Status::read(status_cell.text);
        if !note.is_empty() {
            tags.read(note);
        }
        for (at, cell) in cells.iter().enumerate() {
            if Some(at) == columns.depends_on && at != columns.title {
                tags.read_dependencies(cell.text);
            } else if at != columns.id && at != columns.status && !described.contains(&at) {
                tags.read(cell.text);
            }
        }
        if tags.depends_on.len() > 1 {
            let mut seen = HashSet::new();
            tags.depends_on.retain(|id| seen.insert(id.clone()));
        }

        let is_struck = cells[columns.id].text.starts_with("~~");
        let fault = fault(&id, &status, &tags, is_struck).map(|(what, fix)| {
            self.report(Problem::new(line.number, &what, fix).about(&id));
            what
        });
        self.parsed.status_cells.push(status_cell.start..status_cell.end());
        self.parsed.backlog.rows.push(Row {
            id,
            title,
            overrules: Status::overruled_in(status_cell.text),
            status,
            depends_on: tags.depends_on,
            manual_merge: tags.manual_merge,
            agent: tags.agents.pop(),
            line: line.number,
            fault,
            link: link.map(str::to_owned),
            split_from: tags.split_from,
            section: self.section(),
            imported: tags.imported,
        });
        true
    }

    /// Reports a line with pipes that is no card, if it may have been meant as one.
    fn report_unread(&mut self, line: SourceLine, cells: &[Cell], in_table: bool) {
        let Some(first) = cells.first() else { return };
        let has_status = |cell: &Cell| !matches!(Status::read(cell.text).0, Status::Unknown(_));
        let card = cells.iter().find_map(|cell| read_id(cell.text)).map(|(id, _)| id);
        let word = markdown::split_token(first.text.trim_start_matches(['[', '*', '`'])).0;
        let is_like_id = CardKind::ALL.iter().any(|kind| {
            markdown::strip_word(word, kind.prefix()).is_some_and(|rest| !rest.is_empty())
        });
        let is_ruled = line.text.trim_start().starts_with('|');
        let is_like_card = (is_ruled || card.is_some()) && is_like_id
            || cells.len() >= 3 && card.is_some() && cells.iter().any(has_status)
            || cells.len() >= 3 && is_ruled && cells.last().is_some_and(has_status);
        if !in_table && !is_like_card {
            return;
        }
        let id_cell = self.columns.and_then(|columns| cells.get(columns.id)).unwrap_or(first);
        self.report(match card {
            Some(id) => {
                let fix = msg!("write it as `| {id} | title | 📋 Todo |`");
                Problem::new(line.number, msg!("the row of {id} cannot be read"), fix).about(&id)
            }
            None => Problem::new(
                line.number,
                msg!("this row is not read, because {} is not a card ID", quote(id_cell.text)),
                "use an ID such as US-001, FIX-AUTH-002, REFACTOR-003 or IDEA-004",
            ),
        });
    }

    fn report(&mut self, problem: Problem) {
        self.parsed.backlog.problems.push(problem);
    }
}

/// What is wrong with a row, and the fix.
fn fault(
    id: &CardId,
    status: &Status,
    tags: &Tags,
    is_struck: bool,
) -> Option<(Message, &'static str)> {
    let statuses = "write Todo, In Progress, Done, Blocked, Deferred or Cut";
    match (status, &tags.unreadable) {
        (Status::Unknown(text), _) if text.is_empty() => {
            Some((msg!("{id} has no status"), statuses))
        }
        (Status::Unknown(text), _) => {
            Some((msg!("{id} has the unknown status {}", quote(text)), statuses))
        }
        (_, Some(stray)) if !status.is_finished() => {
            Some((msg!("{id} depends on {stray}"), "write it as `depends-on:US-001,US-002`"))
        }
        _ if tags.agents.len() > 1 && !status.is_finished() => {
            Some((msg!("{id} names more than one builder"), "keep one `agent:` tag"))
        }
        (Status::Todo { .. }, _) if is_struck => {
            Some((msg!("{id} is struck out but says Todo"), "mark it Cut, or remove the `~~`"))
        }
        _ => None,
    }
}

/// Splits a line at its pipes, with or without the outer ones. `\|` is text.
fn split<'a>(line: SourceLine<'a>, cells: &mut Vec<Cell<'a>>) {
    cells.clear();
    let mut text = line.text.trim_end();
    if text.ends_with("-->")
        && let Some((row, _)) = text.rsplit_once("<!--")
    {
        text = row.trim_end();
    }
    let mut push = |range: Range<usize>| {
        let padded = &text[range.clone()];
        let rest = padded.trim_start();
        // An empty cell's place is after its first space, so that filling it keeps the padding.
        let lead = if rest.is_empty() {
            usize::from(padded.starts_with(' '))
        } else {
            padded.len() - rest.len()
        };
        cells.push(Cell { start: line.start + range.start + lead, text: rest.trim_end() });
    };
    let mut from = 0;
    for at in markdown::places(text, b'|').filter(|&at| !text[..at].ends_with('\\')) {
        if from > 0 || !text[..at].trim_start().is_empty() {
            push(from..at);
        }
        from = at + 1;
    }
    if from < text.len() {
        push(from..text.len());
    }
}

/// Reads `US-1`, `**US-1**` or `[US-1](link)` into the ID and the link.
fn read_id(cell: &str) -> Option<(CardId, Option<&str>)> {
    // An edit further along the line could turn this one into a fence.
    if cell.starts_with("```") || cell.starts_with("~~~") {
        return None;
    }
    let (word, rest) =
        markdown::split_token(cell.trim_start_matches(['[', '*', '_', '`', '~', ' ']));
    let id = markdown::card_id(word)?;
    let rest = rest.trim_start_matches(['*', '_', '`', '~', ' ']);
    let link = rest.strip_prefix("](").and_then(|rest| {
        let end = rest.bytes().rposition(|byte| byte == b')')?;
        Some((Some(rest[..end].trim()), &rest[end + 1..]))
    });
    let (link, rest) = link.unwrap_or((None, rest));
    (!rest.contains(char::is_alphanumeric)).then_some((id, link))
}

/// Fills the index, and gives a fault to every row of an ID that has several.
fn index(backlog: &mut Backlog) {
    let Backlog { rows, index, problems } = backlog;
    *index = hashbrown::HashTable::with_capacity(rows.len());
    for at in 0..rows.len() {
        let (id, id_at) = (&rows[at].id, |place: &u32| &rows[*place as usize].id);
        match index.entry(hash(id), |place| id_at(place) == id, |place| hash(id_at(place))) {
            Entry::Vacant(entry) => drop(entry.insert(at as u32)),
            Entry::Occupied(entry) => {
                let (first, line) = (*entry.get() as usize, rows[at].line);
                let what = msg!("{id} is used twice, on lines {} and {line}", rows[first].line);
                problems.push(Problem::new(line, &what, "give one of them another ID").about(id));
                rows[first].fault.get_or_insert_with(|| what.clone());
                rows[at].fault.get_or_insert(what);
            }
        }
    }
}
