//! Results go to standard output, and everything else to standard error. Both are in the owner's
//! language.

use std::io::{self, BufRead, IsTerminal, Write};
use std::path::Path;

use anyhow::Result;
use console::{StyledObject, Term, style};

use crate::lang::{self, Lang, Message, t};
use crate::text;

/// Prints a line of results. Unlike `println!`, it returns an error when the pipe has closed.
macro_rules! out {
    () => {
        out!("")
    };
    ($($format:tt)*) => {{
        use std::io::Write as _;
        writeln!(std::io::stdout(), "{}", $crate::lang::t!($($format)*))
    }};
}

/// Prints a line to standard error. If that has closed, there is nowhere left to say so.
macro_rules! tell {
    () => {
        tell!("")
    };
    ($($format:tt)*) => {{
        use std::io::Write as _;
        drop(writeln!(std::io::stderr(), "{}", $crate::lang::t!($($format)*)))
    }};
}

/// `None` unless results go to a terminal.
pub fn terminal_columns() -> Option<usize> {
    Term::stdout().size_checked().map(|(_, columns)| columns.into())
}

/// `lead` and then `text`, which on a terminal wraps below its own start.
pub fn hanging(lead: &str, text: &str) -> String {
    hang(lead, text, terminal_columns().unwrap_or(usize::MAX))
}

fn hang(lead: &str, text: &str, columns: usize) -> String {
    const NARROWEST: usize = 20;
    let indent = console::measure_text_width(lead);
    let room = columns.saturating_sub(indent);
    if room < NARROWEST || console::measure_text_width(text) <= room {
        return format!("{lead}{text}");
    }
    format!("{lead}{}", lang::wrap(text, room).join(&format!("\n{:indent$}", "")))
}

pub fn warn(warning: impl Into<Message>) {
    labelled(style(t!("warning:")).yellow(), &text::one_line(&lang::say(warning.into())));
}

/// Prints an error's, a hint's or a warning's line.
pub fn labelled(label: StyledObject<String>, text: &str) {
    // A Chinese colon brings its own space.
    let gap = if lang::current() == Lang::Zh { "" } else { " " };
    tell!("{}{gap}{}", label.bold().for_stderr(), near(&text::plain(text)));
}

/// Roll's own words from earlier, ready for a line of the terminal.
pub fn said(words: impl std::fmt::Display) -> String {
    near(&text::one_line(&lang::say(words)))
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
            let text = text.strip_prefix(&here).unwrap_or(text).to_owned();
            [" ", "：", "，", "；", "（"]
                .iter()
                .fold(text, |text, gap| text.replace(&format!("{gap}{here}"), gap))
        }
        _ => text.to_owned(),
    }
}

/// Asks a question that `--yes` answers. With no terminal to ask on, the answer is no.
pub fn confirm(question: impl std::fmt::Display) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    write!(io::stderr(), "{} [y/N] ", lang::say(question))?;
    let answer = io::stdin().lock().lines().next().transpose()?.unwrap_or_default();
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes" | "是"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_last_column_wraps_below_itself_where_there_is_room() {
        let text = "one two three four five six";
        assert_eq!(super::hang("ok  ", text, 24), "ok  one two three four\n    five six");
        assert_eq!(super::hang("ok  ", text, 23), format!("ok  {text}"));
    }
}
