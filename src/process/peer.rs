//! A program that is talked to line by line, over its standard streams.
//!
//! Only code that itself runs as a [`Child`](super::Child) may start one. The peer then has that
//! child's confinement and limits, and the keeper ends it.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::stop::GLANCE;
use crate::files::MIB;

/// A longer line is handed on in pieces.
const LONGEST_LINE: u64 = 16 * MIB;
const MOST_LINES_AHEAD: usize = 64;
/// How long the last lines of a program that has ended may take to arrive.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub struct Peer {
    process: std::process::Child,
    input: ChildStdin,
    lines: Receiver<io::Result<String>>,
}

impl Peer {
    /// Its standard error is this process's.
    pub fn start(program: &OsString, args: &[OsString]) -> Result<Self> {
        let failed = || format!("cannot start {}", program.display());
        let mut command = Command::new(program);
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().with_context(failed)?;
        let (input, output) =
            process.stdin.take().zip(process.stdout.take()).with_context(failed)?;
        let (sender, lines) = mpsc::sync_channel(MOST_LINES_AHEAD);
        std::thread::spawn(move || pass_lines(output, &sender));
        Ok(Self { process, input, lines })
    }

    /// A peer that has stopped reading is found out by [`Peer::receive`].
    pub fn send(&mut self, line: &str) -> io::Result<()> {
        match self.input.write_all(format!("{line}\n").as_bytes()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written,
        }
    }

    /// The next line. `None` once the peer has ended, or `deadline` has passed.
    pub fn receive(&mut self, deadline: Option<Instant>) -> io::Result<Option<String>> {
        while deadline.is_none_or(|deadline| Instant::now() < deadline) {
            // Something that it started may keep the pipe open, so the process is watched too.
            let has_ended = self.process.try_wait()?.is_some();
            match self.lines.recv_timeout(if has_ended { LAST_WORDS } else { GLANCE }) {
                Ok(line) => return line.map(Some),
                Err(RecvTimeoutError::Timeout) if !has_ended => {}
                Err(_) => break,
            }
        }
        Ok(None)
    }

    /// Closes its input, and gives it up to `grace` to end by itself.
    pub fn hang_up(self, grace: Duration) -> io::Result<()> {
        let Self { mut process, input, lines } = self;
        drop(input);
        let started = Instant::now();
        while process.try_wait()?.is_none() && started.elapsed() < grace {
            lines.try_iter().take(MOST_LINES_AHEAD).for_each(drop);
            std::thread::sleep(GLANCE / 10);
        }
        Ok(())
    }
}

fn pass_lines(output: ChildStdout, lines: &SyncSender<io::Result<String>>) {
    let mut output = BufReader::new(output);
    loop {
        let mut bytes = Vec::new();
        let line = match output.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes) {
            Ok(0) => return,
            Ok(_) => Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned()),
            Err(error) => Err(error),
        };
        let is_last = line.is_err();
        if lines.send(line).is_err() || is_last {
            return;
        }
    }
}
