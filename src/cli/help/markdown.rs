//! Lays a page of the guide out for a terminal. Without colours it is plain text.

use std::mem::take;

use console::{Style, style};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use crate::lang::{self, Lang, Paragraph};

const GUTTER: usize = 2;

pub fn render(markdown: &str, columns: usize) -> Vec<String> {
    let mut page = Page { columns, ..Page::default() };
    Parser::new_ext(markdown, Options::ENABLE_TABLES).for_each(|event| page.take_in(event));
    if page.lines.last().is_some_and(String::is_empty) {
        page.lines.pop();
    }
    page.lines
}

#[derive(Default)]
struct Page {
    columns: usize,
    lines: Vec<String>,
    text: Paragraph,
    /// How many headings and emphases are open.
    strong: usize,
    in_code: bool,
    /// The next number of each open list that has numbers.
    lists: Vec<Option<u64>>,
    /// What starts the next line, for each open item or quotation.
    margins: Vec<String>,
    links: Vec<String>,
    rows: Vec<Vec<Paragraph>>,
}

impl Page {
    fn take_in(&mut self, event: Event) {
        let usual = if self.strong > 0 { Style::new().bold() } else { Style::new() };
        match event {
            Event::Text(code) if self.in_code => {
                code.lines().for_each(|line| self.add_line(&format!("    {}", style(line).cyan())));
            }
            Event::Text(text) | Event::InlineHtml(text) => self.text.push(&text, &usual),
            Event::Code(code) if console::colors_enabled() => self.text.push(&code, &usual.cyan()),
            Event::Code(code) => self.text.push(&format!("`{code}`"), &usual),
            Event::SoftBreak => self.text.push("\n", &usual),
            Event::HardBreak => self.flush(),
            Event::Start(tag) => self.open(tag),
            Event::End(tag) => self.close(tag),
            _ => {}
        }
    }

    fn open(&mut self, tag: Tag) {
        match tag {
            Tag::Heading { .. } | Tag::Strong | Tag::Emphasis => self.strong += 1,
            Tag::CodeBlock(_) => {
                self.flush();
                self.in_code = true;
            }
            Tag::List(first) => {
                self.flush();
                self.lists.push(first);
            }
            Tag::Item => {
                let number = self.lists.last_mut().and_then(Option::as_mut);
                let number = number.map(|next| std::mem::replace(next, *next + 1));
                self.margins.push(number.map_or("- ".to_owned(), |number| format!("{number}. ")));
            }
            Tag::BlockQuote(_) => self.margins.push("  ".to_owned()),
            Tag::Link { dest_url, .. } => self.links.push(dest_url.into_string()),
            Tag::TableHead => {
                self.strong += 1;
                self.rows.push(Vec::new());
            }
            Tag::TableRow => self.rows.push(Vec::new()),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong | TagEnd::Emphasis | TagEnd::TableHead => self.strong -= 1,
            TagEnd::Heading(level) => {
                let width = self.text.widest().min(self.columns);
                self.strong -= 1;
                self.flush();
                match level {
                    HeadingLevel::H1 => self.add_line(&"=".repeat(width)),
                    HeadingLevel::H2 => self.add_line(&"-".repeat(width)),
                    _ => {}
                }
                self.end_block();
            }
            TagEnd::Paragraph | TagEnd::CodeBlock => {
                self.in_code = false;
                self.end_block();
            }
            TagEnd::Item | TagEnd::BlockQuote(_) => {
                self.flush();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                if self.lists.is_empty() {
                    self.end_block();
                }
            }
            TagEnd::Link => {
                if let Some(way) = self.links.pop().and_then(|link| way_to(&link)) {
                    self.text.push(
                        &if lang::current() == Lang::Zh {
                            format!("（{way}）")
                        } else {
                            format!(" ({way})")
                        },
                        &Style::new().dim(),
                    );
                }
            }
            TagEnd::TableCell => {
                let cell = take(&mut self.text);
                self.rows.last_mut().into_iter().zip([cell]).for_each(|(row, cell)| row.push(cell));
            }
            TagEnd::Table => {
                table(&take(&mut self.rows), self.room())
                    .iter()
                    .for_each(|line| self.add_line(line));
                self.end_block();
            }
            _ => {}
        }
    }

    fn room(&self) -> usize {
        self.columns.saturating_sub(self.margins.iter().map(String::len).sum())
    }

    fn add_line(&mut self, line: &str) {
        self.lines.push(format!("{}{line}", self.margins.concat()).trim_end().to_owned());
        self.margins.iter_mut().for_each(|margin| *margin = " ".repeat(margin.len()));
    }

    fn flush(&mut self) {
        take(&mut self.text).lines(self.room()).iter().for_each(|line| self.add_line(line));
    }

    fn end_block(&mut self) {
        self.flush();
        if self.lines.last().is_some_and(|last| !last.is_empty()) {
            self.lines.push(String::new());
        }
    }
}

/// How a reader at a terminal follows a link. `None` for a place on the same page.
fn way_to(link: &str) -> Option<String> {
    let file = link.split('#').next().filter(|file| !file.is_empty())?;
    Some(match file.strip_suffix(".md").filter(|page| !page.contains('/')) {
        Some(page) => format!("roll help {page}"),
        None => link.trim_start_matches("../").to_owned(),
    })
}

/// A column gives way first when it is wide for the text that it has. A table that cannot fit becomes a list of its rows.
fn table(rows: &[Vec<Paragraph>], columns: usize) -> Vec<String> {
    let count = rows.first().map_or(0, Vec::len);
    let measure = |of: fn(&Paragraph) -> usize| -> Vec<usize> {
        (0..count)
            .map(|at| rows.iter().flat_map(|row| row.get(at)).map(of).max().unwrap_or(0))
            .collect()
    };
    let (mut widths, least) = (measure(Paragraph::widest), measure(Paragraph::narrowest));
    let text =
        |at: usize| rows.iter().flat_map(|row| row.get(at)).map(Paragraph::widest).sum::<usize>();
    while widths.iter().sum::<usize>() + GUTTER * (count - 1) > columns {
        let can_give = (0..count).filter(|&at| widths[at] > least[at].max(12));
        let Some(widest) = can_give.max_by_key(|&at| 100 * widths[at].pow(2) / text(at)) else {
            return stacked(rows, columns);
        };
        widths[widest] -= 1;
    }
    let joined = |cells: Vec<&str>| -> String {
        cells.iter().zip(&widths).map(|(cell, width)| lang::pad(cell, width + GUTTER)).collect()
    };
    let wrapped = |row: &Vec<Paragraph>| -> Vec<Vec<String>> {
        row.iter().zip(&widths).map(|(cell, width)| cell.lines(*width)).collect()
    };
    let rows: Vec<_> = rows.iter().map(wrapped).collect();
    let height = |row: &[Vec<String>]| row.iter().map(Vec::len).max().unwrap_or(0);
    // A row whose first cell runs on could not be told from the next one.
    let is_spaced = rows.iter().any(|row| row[0].len() > 1);
    let mut lines = Vec::new();
    for (index, row) in rows.iter().enumerate() {
        lines.extend((is_spaced && index > 1).then(String::new));
        for at in 0..height(row) {
            lines.push(joined(
                row.iter().map(|cell| cell.get(at).map_or("", String::as_str)).collect(),
            ));
        }
        if index == 0 {
            let rules: Vec<_> =
                widths.iter().map(|&width| style("-".repeat(width)).dim().to_string()).collect();
            lines.push(joined(rules.iter().map(String::as_str).collect()));
        }
    }
    lines
}

fn stacked(rows: &[Vec<Paragraph>], columns: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for row in &rows[1..] {
        lines.extend((!lines.is_empty()).then(String::new));
        for (heading, cell) in rows[0].iter().zip(row).filter(|(_, cell)| !cell.is_empty()) {
            lines.extend(heading.lines(columns));
            lines.extend(
                cell.lines(columns.saturating_sub(2)).iter().map(|line| format!("  {line}")),
            );
        }
    }
    lines
}
