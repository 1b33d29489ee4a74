//! What the commands that only look have in common.

use std::fmt::Write as _;
use std::io::{BufWriter, Write};

use anyhow::Result;
use console::Style;
use jiff::Timestamp;

use super::print::{self, terminal_columns};
use crate::board::Stores;
use crate::config;
use crate::ledger::Ledger;
use crate::report::{Line, Tone};
use crate::workspace::Workspace;

/// The width that a screen is laid out for when it does not go to a terminal.
const COLUMNS: usize = 80;

pub fn open_ledger(workspace: &Workspace) -> Result<Ledger> {
    let ledger = workspace.open_ledger()?;
    ledger.import_runs(workspace.root())?.iter().for_each(print::warn);
    Ok(ledger)
}

/// They are never freed: the command ends next, and freeing a large backlog takes a while.
pub fn load_stores(workspace: &Workspace) -> Result<&'static Stores> {
    let stores = Stores::load(workspace)?;
    stores.ledger.import_runs(workspace.root())?.iter().for_each(print::warn);
    Ok(Box::leak(Box::new(stores)))
}

/// Reads a `--since`.
pub fn since(text: &str) -> Result<Timestamp, String> {
    if text.trim().eq_ignore_ascii_case("all") {
        return Ok(Timestamp::MIN);
    }
    let span = config::parse_duration(text).map_err(|wrong| format!("{wrong}; or say `all`"))?;
    Timestamp::now().checked_sub(span).map_err(|error| error.to_string())
}

pub fn screen(lines: Vec<Line>) -> Result<()> {
    write(lines, terminal_columns().unwrap_or(COLUMNS))
}

/// Unlike a screen, a listing is not cut short in a pipe, so that `grep` sees all of it.
pub fn listing(lines: Vec<Line>) -> Result<()> {
    write(lines, terminal_columns().unwrap_or(usize::MAX))
}

pub fn fit(lines: Vec<Line>, columns: usize) -> impl Iterator<Item = Line> {
    lines.into_iter().flat_map(move |line| line.with_paths(print::near).fit(columns))
}

fn write(lines: Vec<Line>, columns: usize) -> Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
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
