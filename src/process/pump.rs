//! Feeds a process and drains its pipes, on one thread.
//!
//! It waits on the process and not on the pipes, which a daemon may have inherited and keep open.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::process::ExitStatus;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::stop::GLANCE;

pub(super) struct Pump<'a> {
    process: std::process::Child,
    input: Option<(File, &'a [u8])>,
    outputs: Vec<Option<File>>,
}

impl<'a> Pump<'a> {
    pub fn new(mut process: std::process::Child, input: &'a [u8]) -> io::Result<Self> {
        let unblocked = |fd: OwnedFd| -> io::Result<File> {
            rustix::io::ioctl_fionbio(&fd, true)?;
            Ok(fd.into())
        };
        let stdin = process.stdin.take().map(|stdin| unblocked(stdin.into())).transpose()?;
        let outputs =
            [process.stdout.take().map(OwnedFd::from), process.stderr.take().map(OwnedFd::from)];
        let outputs = outputs.into_iter().flatten().map(|fd| unblocked(fd).map(Some));
        Ok(Self {
            process,
            input: stdin.map(|stdin| (stdin, input)),
            outputs: outputs.collect::<io::Result<_>>()?,
        })
    }

    pub fn pid(&self) -> rustix::process::Pid {
        rustix::process::Pid::from_child(&self.process)
    }

    /// Waits a moment for output and hands it to `take`, with the index of its pipe. Returns the
    /// status once the process has ended and its output is taken.
    pub fn turn(&mut self, take: &mut dyn FnMut(usize, &[u8])) -> io::Result<Option<ExitStatus>> {
        if self.outputs.iter().all(Option::is_none) {
            self.input = None;
            return self.process.wait().map(Some);
        }
        self.feed()?;
        self.wait_for_pipes()?;
        let status = self.process.try_wait()?;
        // A pipe holds at most 1 MiB, so this takes all that an ended process left in one.
        for _ in 0..if status.is_some() { 32 } else { 1 } {
            if !self.drain(take)? {
                break;
            }
        }
        Ok(status)
    }

    fn feed(&mut self) -> io::Result<()> {
        let Some((stdin, left)) = &mut self.input else { return Ok(()) };
        match stdin.write(left) {
            Ok(written) => *left = &left[written..],
            Err(error) if is_not_ready(&error) => {}
            // A program is free not to read its input.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => *left = &[],
            Err(error) => return Err(error),
        }
        if left.is_empty() {
            self.input = None;
        }
        Ok(())
    }

    fn wait_for_pipes(&self) -> io::Result<()> {
        let readers = self.outputs.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let writer = self.input.iter().map(|(pipe, _)| PollFd::new(pipe, PollFlags::OUT));
        let timeout = Timespec { tv_sec: 0, tv_nsec: GLANCE.subsec_nanos().into() };
        match poll(&mut readers.chain(writer).collect::<Vec<_>>(), Some(&timeout)) {
            Ok(_) | Err(rustix::io::Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Returns whether anything was read.
    fn drain(&mut self, take: &mut dyn FnMut(usize, &[u8])) -> io::Result<bool> {
        let mut buffer = [0; 64 * 1024];
        let mut any = false;
        for (index, output) in self.outputs.iter_mut().enumerate() {
            let Some(pipe) = output else { continue };
            match pipe.read(&mut buffer) {
                Ok(0) => *output = None,
                Ok(read) => {
                    take(index, &buffer[..read]);
                    any = true;
                }
                Err(error) if is_not_ready(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(any)
    }
}

fn is_not_ready(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
