//! The TypeScript Roll's commands and flags that this one spells otherwise, or does without.
//!
//! None of them is ever "unrecognized": it runs the command that took its place, or is refused
//! with what to do instead. They are kept out of clap, so that no help page or completion has them.

use std::ffi::OsString;

use anyhow::Result;

use super::line::Line;
use crate::error::refuse;

enum Now {
    /// These words take the place of the old ones, and the other arguments stay.
    Runs(&'static str),
    /// What to do instead.
    Gone(&'static str),
}

use Now::{Gone, Runs};

/// The first row that matches decides. In an old spelling, `ID` is any word, `.` is the end of
/// the words, and a flag may come anywhere after them.
const SPELLINGS: &[(&str, Now)] = &[
    ("index", Runs("attest")),
    ("loop goal", Runs("loop status")),
    ("loop alert .", Runs("supervisor next")),
    ("loop alert list", Runs("supervisor next")),
    ("loop alert log", Runs("loop events")),
    (
        "loop alert",
        Gone("`roll supervisor next` lists what needs you, and each goes when its cause does"),
    ),
    ("loop recover ID --apply", Runs("backlog unblock ID")),
    ("loop recover ID", Runs("supervisor why ID")),
    ("loop recover --apply", Runs("loop pardon-skip-list")),
    ("loop recover", Runs("loop pardon-skip-list --dry-run")),
    ("loop reconcile --dry-run", Runs("loop plan")),
    ("loop reconcile", Runs("loop go --foreground --max-cycles 0")),
    ("supervisor .", Runs("supervisor next")),
    ("supervisor status", Runs("status")),
    ("supervisor observe", Runs("supervisor live")),
    ("supervisor advise", Runs("supervisor next")),
    ("supervisor why .", Runs("supervisor next")),
    ("supervisor health", Runs("delta rigs")),
    ("supervisor journal .", Runs("loop events")),
    ("supervisor journal list", Runs("loop events")),
    ("supervisor journal", Gone("Roll keeps the journal itself; `roll loop events` prints it")),
    (
        "supervisor repair-evidence",
        Gone(
            "`roll attest verify ID` runs a card's checks again, and `roll attest ID` redraws its page",
        ),
    ),
    ("supervisor delivery --from", Gone(WHOLE_DELIVERY)),
    ("supervisor delivery --to", Gone(WHOLE_DELIVERY)),
    ("backlog sync --backlog", Gone(ONE_BACKLOG)),
    ("backlog sync --features", Gone(ONE_BACKLOG)),
    ("backlog unstick --backlog", Gone(ONE_BACKLOG)),
    ("attest --run-dir", Gone("evidence is kept in git, and `roll attest ID` draws it from there")),
    ("attest --deploy-url", Gone(CAPTURE_PAGE)),
    ("attest --capture-web", Gone(CAPTURE_PAGE)),
    ("attest --capture-browser", Gone(CAPTURE_PAGE)),
    ("attest --capture-region", Gone(CAPTURE_PAGE)),
    ("attest --capture-terminal", Gone(CAPTURE_COMMAND)),
    ("attest --capture-tmux", Gone(CAPTURE_COMMAND)),
    ("attest --capture-command", Gone(CAPTURE_COMMAND)),
    (
        "attest --capture-command-skip",
        Gone("put `screenshot_exempt: <reason>` in the card's spec, and run `roll attest ID`"),
    ),
    (
        "design --raw",
        Gone(
            "`roll design --verbose` prints each step, and .git/roll/logs/design has the raw output",
        ),
    ),
    ("config prices show", Runs("config prices")),
    (
        "config prices refresh",
        Gone(
            "prices come with Roll; `roll config prices` names the file in which you can add or correct them",
        ),
    ),
];

const WHOLE_DELIVERY: &str = "`roll supervisor delivery ID` covers every cycle, and `roll loop cycles --since 7d` covers a time";
const ONE_BACKLOG: &str =
    "a project has one backlog, .roll/backlog.md; run `roll backlog` in the project that you mean";
const CAPTURE_PAGE: &str = "put `deliverable_url` in the card's spec and run `roll config serve COMMAND`; the gate takes the screenshot";
const CAPTURE_COMMAND: &str =
    "put `deliverable_cmd` in the card's spec; the gate records it, and `roll attest ID` shows it";

/// An old spelling's flags that mean nothing to the command that took its place.
const IDLE_FLAGS: [&str; 1] = ["--rebuild"];

#[cfg(test)]
pub fn is_former(args: &[OsString]) -> bool {
    SPELLINGS.iter().any(|(old, _)| places_of(old, &Line::read(args)).is_some())
}

/// Returns the command line in today's spelling.
pub fn respell(args: Vec<OsString>) -> Result<Vec<OsString>> {
    let line = Line::read(&args);
    let found = SPELLINGS.iter().find_map(|(old, now)| Some((old, now, places_of(old, &line)?)));
    let Some((old, now, places)) = found else { return Ok(args) };
    let old = old.trim_end_matches(" .");
    let new = match now {
        Runs(new) => new,
        Gone(instead) => return Err(refuse(format!("`roll {old}` has been retired"), *instead)),
    };
    tell!("`roll {old}` is now `roll {new}`.");
    let id = old.split(' ').position(|word| word == "ID").map(|at| &args[places[at]]);
    let words =
        new.split(' ').map(|word| id.filter(|_| word == "ID").cloned().unwrap_or(word.into()));
    let rest = (args.iter().enumerate().skip(1))
        .filter(|(at, arg)| !places.contains(at) && !IDLE_FLAGS.iter().any(|flag| arg == flag))
        .map(|(_, arg)| arg.clone());
    Ok(args.first().cloned().into_iter().chain(words).chain(rest).collect())
}

/// Where each part of `spelling` is, if `line` has them all.
fn places_of(spelling: &str, line: &Line) -> Option<Vec<usize>> {
    let (mut words, mut places) = (line.words.iter(), Vec::new());
    for part in spelling.split(' ') {
        let (at, _) = match part {
            "." => return (words.next().is_none() && !line.wants_help()).then_some(places),
            "ID" => words.next()?,
            _ if part.starts_with('-') => line.flags.iter().find(|(_, flag)| *flag == part)?,
            _ => words.next().filter(|(_, word)| *word == part)?,
        };
        places.push(*at);
    }
    Some(places)
}
