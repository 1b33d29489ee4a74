//! Runs a program that Roll trusts, and collects what it prints.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::Signal;

use super::pump::Pump;
use super::stop::{SIGNALLED, Stopped};
use super::tree;
use crate::lang::msg;
use crate::{crash, text};

pub struct Tool {
    command: Command,
    input: Vec<u8>,
    timeout: Duration,
    keep: usize,
    is_stoppable: bool,
}

pub struct Output {
    /// `None` when a signal ended it.
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.status == Some(0)
    }

    /// Standard output without its final newline.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).trim_end_matches('\n').to_owned()
    }
}

impl Tool {
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        let command = Command::new(program);
        let timeout = Duration::from_mins(15);
        Self { command, input: Vec::new(), timeout, keep: usize::MAX, is_stoppable: false }
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn without_env(mut self, names: &[&str]) -> Self {
        for name in names {
            self.command.env_remove(name);
        }
        self
    }

    pub fn dir(mut self, dir: &Path) -> Self {
        self.command.current_dir(dir);
        self
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Keeps only the first `bytes` of standard output.
    pub fn keep(self, bytes: usize) -> Self {
        Self { keep: bytes, ..self }
    }

    /// Ends it when Roll is asked to end. This is for one that may wait for a person, as a signer
    /// does, and that leaves nothing half done.
    pub fn stoppable(self) -> Self {
        Self { is_stoppable: true, ..self }
    }

    fn name(&self) -> String {
        self.command.get_program().display().to_string()
    }

    /// Runs it to its end, whatever its exit status.
    pub fn output(mut self) -> Result<Output> {
        let name = self.name();
        let stdin = if self.input.is_empty() { Stdio::null() } else { Stdio::piped() };
        // In a group of its own it finishes even when Roll's group is killed, so git leaves no
        // lock file and no half-updated checkout. The next run waits for it.
        self.command.process_group(0).envs(tree::mark(tree::ProcessKind::Tool));
        self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        let effect = crash::around("a tool");
        let process = self.command.spawn().with_context(|| msg!("cannot start {name}"))?;
        effect.has_begun();
        let mut pump = Pump::new(process, &self.input)?;

        let mut kept = [Vec::new(), Vec::new()];
        let mut take = |pipe: usize, bytes: &[u8]| {
            let room = [self.keep, 64 * 1024][pipe] - kept[pipe].len();
            kept[pipe].extend(&bytes[..bytes.len().min(room)]);
        };
        let (started, mut limit) = (Instant::now(), self.timeout);
        let status = loop {
            if let Some(status) = pump.turn(&mut take)? {
                break status;
            }
            if self.is_stoppable && SIGNALLED.is_raised() {
                limit = limit.min(started.elapsed());
            }
            if let Some(late) = started.elapsed().checked_sub(limit) {
                let signal = if late < tree::GRACE { Signal::TERM } else { Signal::KILL };
                tree::signal_group(pump.pid(), signal)?;
            }
        };
        if !status.success() && limit < self.timeout {
            bail!(Stopped);
        }
        if !status.success() && started.elapsed() >= self.timeout {
            bail!(msg!("{name} did not finish in {}", text::duration(self.timeout)));
        }
        let [stdout, stderr] = kept;
        let stderr = String::from_utf8_lossy(&stderr).trim().to_owned();
        Ok(Output { status: status.code(), stdout, stderr })
    }

    /// Runs it for as long as it takes, printing where Roll does. Returns whether it succeeded.
    pub fn attached(mut self) -> Result<bool> {
        let name = self.name();
        Ok(self.command.status().with_context(|| msg!("cannot start {name}"))?.success())
    }

    /// Starts it and does not wait, as for a browser.
    pub fn launch(mut self) -> Result<()> {
        self.command.process_group(0);
        self.command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let name = self.name();
        self.command.spawn().map(drop).with_context(|| msg!("cannot start {name}"))
    }

    /// Hands this process and its terminal over to the program. Returns only on failure.
    pub fn become_it(mut self) -> anyhow::Error {
        let name = self.name();
        anyhow::Error::new(self.command.exec()).context(msg!("cannot start {name}"))
    }
}

/// Starts Roll again with `args`, printing to `log`. The new process calls [`leave_terminal`].
pub fn detach(args: &[std::ffi::OsString], log: File) -> Result<std::process::Child> {
    Command::new(std::env::current_exe().context("cannot find Roll's own program")?)
        .args(args)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .spawn()
        .context("cannot start the worker")
}

/// Moves this process to a session of its own, where no closed terminal or Ctrl-C reaches it.
pub fn leave_terminal() -> Result<()> {
    rustix::process::setsid().map(drop).context("cannot leave the terminal")
}
