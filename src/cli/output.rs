//! How a command's result reaches standard output.
//!
//! A command gathers its result into a [`View`] and hands it to [`Format::show`]. The view's
//! fields are its JSON, and its `draw` is its text, so the two cannot tell different stories.

use std::fmt::Write as _;
use std::io::{self, BufWriter, Write};

use anyhow::Result;
use console::Style;
use serde::Serialize;

use super::{Exit, print};
use crate::report::screen::{self, Line, Tone};
use crate::text;

/// The width that a screen is laid out for when it does not go to a terminal.
const COLUMNS: usize = 80;

/// The result of a command. A field that only `draw` needs is `#[serde(skip)]`.
pub trait View: Serialize {
    /// Prints the result for a person, in their language.
    fn draw(&self) -> Result<()>;

    /// The exit status, which is the same with and without `--json`.
    fn exit(&self) -> Exit {
        Exit::Success
    }
}

// The `--json` argument, for `#[command(flatten)]`. A doc comment here would become help text.
#[derive(clap::Args, Clone, Copy, Debug, Default)]
#[group(skip)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Format {
    /// Prints `view` as JSON or as text, and returns its exit status.
    pub fn show(self, view: &impl View) -> Result<Exit> {
        if self.json {
            json(view)?;
        } else {
            view.draw()?;
        }
        Ok(view.exit())
    }

    /// Draws a part of the result before the rest is known. JSON waits for the whole.
    pub fn show_early(self, part: &impl View) -> Result<()> {
        if self.json { Ok(()) } else { part.draw() }
    }

    /// Asks a question that `--yes` answers. A program that wants JSON is not asked, and says no.
    pub fn confirm(self, question: impl std::fmt::Display) -> Result<bool> {
        Ok(!self.json && print::confirm(question)?)
    }

    /// For a command whose JSON has other contents than its text, such as every card.
    pub fn is_json(self) -> bool {
        self.json
    }
}

/// Lets a command's subcommands take its [`Format`] too:
/// `#[command(mut_arg("json", output::inherited))]`.
pub fn inherited(json: clap::Arg) -> clap::Arg {
    json.global(true)
}

/// Prints a document that has no form but JSON.
pub fn json(value: &impl Serialize) -> Result<()> {
    write_json(&serde_json::to_string_pretty(value)?)
}

/// Prints one record of a stream, on one line.
pub fn json_line(value: &impl Serialize) -> Result<()> {
    write_json(&serde_json::to_string(value)?)
}

fn write_json(json: &str) -> Result<()> {
    // JSON escapes the controls below space, but not the upper ones, which some terminals obey.
    let mut escaped = String::new();
    for c in json.chars() {
        match c {
            '\u{7f}'..='\u{9f}' => write!(escaped, "\\u{:04x}", c as u32)?,
            _ => escaped.push(c),
        }
    }
    Ok(writeln!(io::stdout(), "{escaped}")?)
}

/// Prints rows below their headings, which it translates. No cell is cut, and on a terminal the
/// last column wraps. A heading that starts with `>` sets its column to the right.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<()> {
    let cell = |cell: String| screen::plain(print::near(&text::one_line(&cell)));
    let rows = rows.into_iter().map(|row| row.map(cell)).collect();
    listing(screen::align(headings, rows).into_iter().map(Line::wrapped).collect())
}

/// Prints lines that are laid out for a terminal's width, also in a pipe.
pub fn screen(lines: Vec<Line>) -> Result<()> {
    write_lines(lines, print::terminal_columns().unwrap_or(COLUMNS))
}

/// Prints lines that are not cut short in a pipe, so that `grep` sees all of them.
pub fn listing(lines: Vec<Line>) -> Result<()> {
    write_lines(lines, print::terminal_columns().unwrap_or(usize::MAX))
}

/// Shortens the paths in `lines`, and clips or wraps each to `columns`.
pub fn fit(lines: Vec<Line>, columns: usize) -> impl Iterator<Item = Line> {
    lines.into_iter().flat_map(move |line| line.with_paths(print::near).fit(columns))
}

fn write_lines(lines: Vec<Line>, columns: usize) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for line in fit(lines, columns) {
        let mut text = String::new();
        for (tone, span) in line.spans().iter().filter(|(_, span)| !span.is_empty()) {
            write!(text, "{}", style_of(*tone).apply_to(span))?;
        }
        writeln!(out, "{}", text.trim_end())?;
    }
    Ok(out.flush()?)
}

fn style_of(tone: Tone) -> Style {
    let plain = Style::new();
    match tone {
        Tone::Plain => plain,
        Tone::Strong => plain.bold(),
        Tone::Quiet => plain.dim(),
        Tone::Good => plain.green(),
        Tone::Warn => plain.yellow(),
        Tone::Bad => plain.red(),
        Tone::Command => plain.cyan(),
    }
}
