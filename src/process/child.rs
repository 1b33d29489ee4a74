//! Runs code that an agent may have written.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;
use tempfile::TempDir;

use super::keeper::{ChildSpec, START};
use super::keepers::{self, Keepers};
use super::log::{self, Log};
use super::pump::Pump;
use super::{Bounds, Secrets, Stop, environment, tree};
use crate::crash;
use crate::lang::msg;

/// When a look at a child takes longer than this, Roll was not running.
const LONGEST_TURN: Duration = Duration::from_secs(1);

pub struct Child<'a> {
    pub argv: Vec<OsString>,
    pub dir: &'a Path,
    /// Added to the owner's environment, from which forge tokens are taken out.
    pub env: Vec<(String, OsString)>,
    /// More variables to take out.
    pub withheld: &'a [String],
    /// Written to its standard input, which is then closed.
    pub input: Vec<u8>,
    /// Its `TMPDIR`, from [`private_tmp`].
    pub tmp: &'a Path,
    /// What it may reach besides `tmp`. `None` leaves it unconfined.
    pub bounds: Option<Bounds>,
    pub timeout: Duration,
    /// How long it may go without printing.
    pub silence: Option<Duration>,
    pub log: &'a Path,
    pub secrets: &'a Secrets,
    pub stop: &'a Stop,
    /// Where it is one of many, as in a slot.
    pub keepers: Option<&'a Keepers>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With this status, or 128 plus the signal that ended it.
    Exited(i32),
    TimedOut,
    Silent,
    /// Its watcher returned [`Flow::End`].
    Dismissed,
    /// Its [`Stop`] was raised.
    Stopped,
}

impl Ending {
    pub fn status(self) -> Option<i32> {
        match self {
            Self::Exited(status) => Some(status),
            Self::TimedOut | Self::Silent | Self::Dismissed | Self::Stopped => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continue,
    End,
}

type Watcher<'a> = &'a mut dyn FnMut(Stream, &str) -> Flow;

impl Child<'_> {
    /// Runs it to its end, with both of its streams in one log.
    pub fn run(self) -> Result<Ending> {
        self.supervise(None)
    }

    /// Runs it to its end, showing each line to `watch`. [`replay`](super::replay) can show them
    /// again after a crash.
    pub fn watch(self, watch: Watcher) -> Result<Ending> {
        self.supervise(Some(watch))
    }

    fn supervise(self, mut watch: Option<Watcher>) -> Result<Ending> {
        let effect = crash::around("a child");
        let mut pump = self.start(watch.is_some())?;
        effect.has_begun();
        let mut logs = [self.log.to_owned(), log::errors_of(self.log)]
            .map(|path| Log::new(path, self.secrets));
        let mut show = |pipe: usize, lines: &[u8]| {
            let mut flow = Flow::Continue;
            if let Some(watch) = &mut watch {
                for line in String::from_utf8_lossy(lines).lines() {
                    if watch([Stream::Out, Stream::Err][pipe], line) == Flow::End {
                        flow = Flow::End;
                    }
                }
            }
            flow
        };

        let [mut started, mut heard, mut looked] = [Instant::now(); 3];
        let (mut cut_short, mut log_error) = (None, None);
        let status = loop {
            let mut dismissed = false;
            let status = pump.turn(&mut |pipe, bytes| {
                heard = Instant::now();
                match logs[pipe].push(bytes) {
                    Ok(lines) => dismissed |= show(pipe, &lines) == Flow::End,
                    Err(error) => log_error = Some(error),
                }
            })?;
            if let Some(status) = status {
                break status;
            }
            // While Roll was suspended, the child may have been waiting for it to read.
            let away = std::mem::replace(&mut looked, Instant::now()).elapsed();
            if away > LONGEST_TURN {
                (started, heard) = (started + away, looked.min(heard + away));
            }
            if cut_short.is_none() {
                cut_short = self.reason_to_end(started, heard);
                cut_short =
                    cut_short.or((dismissed || log_error.is_some()).then_some(Ending::Dismissed));
                if cut_short.is_some() {
                    tree::signal(pump.pid(), Signal::TERM)?;
                }
            }
        };
        if status.signal().is_some() {
            // The keeper itself was killed, so nobody has ended what it kept.
            tree::end_session(pump.pid())?;
        }
        // It had answered before it was asked to end, as when Roll was suspended meanwhile.
        if status.success() && log::receipt_of(self.log).exists() {
            cut_short.take_if(|ending| *ending != Ending::Dismissed);
        }
        // A shutdown signals every process at once, and the child may be the first to go.
        if !status.success() && self.stop.is_raised() {
            cut_short.get_or_insert(Ending::Stopped);
        }
        let mut finish = || -> io::Result<()> {
            for (pipe, log) in logs.iter_mut().enumerate() {
                show(pipe, &log.finish()?);
            }
            log_error.take().map_or(Ok(()), Err)
        };
        finish().with_context(|| msg!("cannot write {}", self.log.display()))?;
        let status = status.code().or(status.signal().map(|signal| 128 + signal));
        Ok(cut_short.or(status.map(Ending::Exited)).unwrap_or(Ending::Dismissed))
    }

    fn reason_to_end(&self, started: Instant, heard: Instant) -> Option<Ending> {
        if self.stop.is_raised() {
            Some(Ending::Stopped)
        } else if started.elapsed() > self.timeout {
            Some(Ending::TimedOut)
        } else {
            self.silence.filter(|limit| heard.elapsed() > *limit).map(|_| Ending::Silent)
        }
    }

    fn start(&self, watched: bool) -> Result<Pump<'_>> {
        ensure!(self.dir.is_dir(), msg!("cannot start a child in {}", self.dir.display()));
        let mut bounds = self.bounds.clone();
        bounds.iter_mut().for_each(|bounds| bounds.write.push(self.tmp.to_owned()));
        let mut env: Vec<_> = environment::inherited(self.withheld).collect();
        env.extend(self.env.iter().map(|(name, value)| (name.into(), value.clone())));
        env.extend([("PWD".into(), self.dir.into()), ("TMPDIR".into(), self.tmp.into())]);
        env.extend(tree::mark(tree::ProcessKind::Child).map(|(name, id)| (name.into(), id.into())));
        let orders = ChildSpec {
            parent: std::process::id(),
            argv: self.argv.clone(),
            dir: self.dir.into(),
            env,
            input: self.input.clone(),
            bounds,
            receipt: watched.then(|| log::receipt_of(self.log)),
            tmp: self.tmp.to_owned(),
        };
        let keeper = match self.keepers {
            Some(keepers) => keepers.order(&orders)?,
            None => keepers::order(None, &orders)?,
        };
        Ok(Pump::new(keeper, START)?)
    }
}

/// A new temporary folder, with a path short enough for the sockets that Chromium puts in it.
pub fn private_tmp() -> Result<TempDir> {
    let parent = Some(env::temp_dir()).filter(|path| path.as_os_str().len() <= 40);
    let parent = parent.unwrap_or_else(|| "/tmp".into());
    let made = tempfile::Builder::new().prefix("roll-").tempdir_in(&parent);
    made.with_context(|| msg!("cannot make a temporary folder in {}", parent.display()))
}
