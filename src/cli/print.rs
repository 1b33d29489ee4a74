//! Results go to standard output, and everything else to standard error.

use std::io::{self, BufRead, IsTerminal, Write};
use std::path::Path;

use anyhow::Result;
use console::style;
use serde::Serialize;

use crate::text;

/// Prints a line of results. Unlike `println!`, it returns an error when the pipe has closed.
macro_rules! out {
    ($($format:tt)*) => {{
        use std::io::Write as _;
        writeln!(std::io::stdout(), $($format)*)
    }};
}

/// Prints a line to standard error. If that has closed, there is nowhere left to say so.
macro_rules! tell {
    ($($format:tt)*) => {{
        use std::io::Write as _;
        drop(writeln!(std::io::stderr(), $($format)*))
    }};
}

pub fn json(value: &impl Serialize) -> Result<()> {
    // JSON escapes the controls below space, but not the upper ones, which some terminals obey.
    let mut escaped = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        match c {
            '\u{7f}'..='\u{9f}' => escaped += &format!("\\u{:04x}", c as u32),
            _ => escaped.push(c),
        }
    }
    Ok(out!("{escaped}")?)
}

pub fn warn(warning: impl AsRef<str>) {
    tell!(
        "{} {}",
        style("warning:").yellow().bold().for_stderr(),
        near(&text::one_line(warning.as_ref()))
    );
}

/// A path as the owner would type it from here.
pub fn path(path: &Path) -> String {
    near(&text::one_line(&path.to_string_lossy()))
}

/// Shortens the paths in `text` that are below the current folder.
pub fn near(text: &str) -> String {
    match std::env::current_dir() {
        Ok(here) if here.parent().is_some() => {
            let here = format!("{}/", here.display());
            text.strip_prefix(&here).unwrap_or(text).replace(&format!(" {here}"), " ")
        }
        _ => text.to_owned(),
    }
}

/// Asks a question that `--yes` answers. With no terminal to ask on, the answer is no.
pub fn confirm(question: &str) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    write!(io::stderr(), "{question} [y/N] ")?;
    let answer = io::stdin().lock().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}
