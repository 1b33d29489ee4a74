//! A program that is talked to line by line, over its standard streams.
//!
//! Only code that itself runs as a [`Child`](super::Child) may start one. The peer then has that
//! child's confinement and limits, and the keeper ends it.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::{Sink, future, sink};

use crate::files::MIB;
use crate::lang::msg;

/// A longer line is handed on in pieces.
const LONGEST_LINE: u64 = 16 * MIB;
/// How long the last lines of a program that has ended may take to arrive.
const LAST_WORDS: Duration = Duration::from_secs(2);

pub struct Peer {
    /// Its standard input, which closes when this is dropped.
    pub input: ChildStdin,
    /// The lines of its standard output. They end when the program does.
    pub output: UnboundedReceiver<io::Result<String>>,
    /// Disconnects when the program has ended.
    pub ended: Receiver<()>,
}

impl Peer {
    /// Its standard error is this process's.
    pub fn start(program: &OsString, args: &[OsString]) -> Result<Self> {
        let failed = || msg!("cannot start {}", program.display());
        let mut command = Command::new(program);
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().with_context(failed)?;
        let (input, pipe) = process.stdin.take().zip(process.stdout.take()).with_context(failed)?;

        let ((lines, output), (alive, ended)) = (unbounded(), mpsc::channel());
        let watcher = lines.clone();
        thread::spawn(move || pass_lines(pipe, &lines));
        // Something that it started may keep the pipe open, so the process is watched too.
        thread::spawn(move || {
            if let Err(error) = process.wait() {
                drop(watcher.unbounded_send(Err(error)));
            }
            drop(alive);
            thread::sleep(LAST_WORDS);
            watcher.close_channel();
        });
        Ok(Self { input, output, ended })
    }
}

/// Writes each string as a line. A peer that has stopped reading is found out when its output ends.
pub fn write_lines(input: ChildStdin) -> impl Sink<String, Error = io::Error> {
    sink::unfold(input, |mut input, line: String| {
        future::ready(match input.write_all(format!("{line}\n").as_bytes()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error),
            _ => Ok(input),
        })
    })
}

fn pass_lines(pipe: ChildStdout, lines: &UnboundedSender<io::Result<String>>) {
    let mut pipe = BufReader::new(pipe);
    loop {
        let mut bytes = Vec::new();
        let line = match pipe.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes) {
            Ok(0) => break,
            Ok(_) => Ok(String::from_utf8_lossy(&bytes).trim_end().to_owned()),
            Err(error) => Err(error),
        };
        let is_last = line.is_err();
        if lines.unbounded_send(line).is_err() || is_last {
            break;
        }
    }
    lines.close_channel();
}
