//! Follows a CLI's own record of a session, for the facts that it leaves out of its output.
//!
//! The record is private to the CLI and may be absent or change shape. Then the facts stay unknown.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::files;

/// Longer lines hold prompts and tools' output, not counts.
const LONGEST_LINE: u64 = 256 * 1024;

/// Its entries update a `State`.
pub(super) struct Journal<State> {
    session: String,
    /// Takes the state folder and the session's id.
    find: fn(&Path, &str) -> Option<PathBuf>,
    entry: fn(&mut State, &Value),
    path: Option<PathBuf>,
    offset: u64,
}

impl<State> Journal<State> {
    /// `None` for an id that could lead out of the folder.
    pub fn new(
        session: &str,
        find: fn(&Path, &str) -> Option<PathBuf>,
        entry: fn(&mut State, &Value),
    ) -> Option<Self> {
        let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        ((1..200).contains(&session.len()) && session.bytes().all(is_safe)).then(|| Self {
            session: session.to_owned(),
            find,
            entry,
            path: None,
            offset: 0,
        })
    }

    /// Looks for the record in the CLI's state folder, unless it has been found.
    pub fn locate(&mut self, home: &Path) {
        if self.path.is_none() {
            self.path = (self.find)(home, &self.session);
        }
    }

    pub fn read_on(&mut self, state: &mut State) -> io::Result<()> {
        let Some(path) = self.path.as_ref().filter(|path| path.is_file()) else { return Ok(()) };
        let mut file = BufReader::new(File::open(path)?);
        file.seek(SeekFrom::Start(self.offset))?;
        let mut line = Vec::new();
        loop {
            line.clear();
            let read = file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64;
            if !line.ends_with(b"\n") && read < LONGEST_LINE {
                return Ok(());
            }
            self.offset += read;
            if let Ok(entry) = serde_json::from_slice(&line) {
                (self.entry)(state, &entry);
            }
        }
    }
}

/// A folder's entries, last name first.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = files::list_readable(folder).map(|entry| entry.path()).collect();
    paths.sort_by(|a, b| b.cmp(a));
    paths
}
