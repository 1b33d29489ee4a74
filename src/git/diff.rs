//! The difference between two trees as text, bounded for each file and never only as a whole.

use std::io::{BufRead, BufReader, Read};

use anyhow::Result;

use super::{Repo, Succeed};
use crate::files::MIB;
use crate::ids::Oid;

const LONGEST_FILE: usize = 2 * MIB as usize;
/// Once the whole is this long, each further file gets only `SHORTEST_FILE`.
const LONG_DIFF: usize = 32 * MIB as usize;
const SHORTEST_FILE: usize = 16 * 1024;

impl Repo {
    /// The owner's attributes apply, so a card cannot hide a file from it.
    pub fn diff(&self, old: &Oid, new: &Oid) -> Result<String> {
        let output = tempfile::NamedTempFile::new()?;
        let plainly = ["diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color"];
        let git = self.git().args(plainly).arg("--output").arg(output.path());
        git.args([old.as_str(), new.as_str()]).succeed()?;

        let (mut reader, mut diff, mut line) = (BufReader::new(output), Vec::new(), Vec::new());
        let (mut room, mut left_out) = (0, 0);
        loop {
            line.clear();
            let length = reader.by_ref().take(MIB).read_until(b'\n', &mut line)?;
            if length == 0 || line.starts_with(b"diff --git ") {
                if left_out > 0 {
                    diff.extend(format!("[… {left_out} bytes left out …]\n").bytes());
                }
                (room, left_out) =
                    (if diff.len() < LONG_DIFF { LONGEST_FILE } else { SHORTEST_FILE }, 0);
            }
            match room.checked_sub(length) {
                _ if length == 0 => return Ok(String::from_utf8_lossy(&diff).into_owned()),
                Some(left) if left_out == 0 && line.ends_with(b"\n") => {
                    room = left;
                    diff.extend(&line);
                }
                _ => left_out += length,
            }
        }
    }
}
