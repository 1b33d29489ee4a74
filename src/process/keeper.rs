//! The small process that stands between Roll and each child.
//!
//! Killing a process group is not enough: agents start their commands in other groups, and
//! servers put themselves in the background. The keeper adopts all of them (it is a subreaper on
//! Linux), so its descendants are exactly the child's. It ends them when the child ends, when
//! Roll asks, and when Roll itself is killed, so an agent never goes on spending alone.

use std::ffi::OsString;
use std::io::{BufRead, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, WaitOptions};
use serde::{Deserialize, Serialize};

use super::stop::{GLANCE, Stop};
use super::{Bounds, sandbox, tree};
use crate::files;
use crate::lang::msg;

/// The first argument that makes `roll` a keeper.
pub const ARGUMENT: &str = "__keep";

/// The shell's statuses for a program that cannot be run, and for one that was ended.
const CANNOT_RUN: u8 = 127;
const ENDED: u8 = 143;

/// What a keeper reads from its standard input.
#[derive(Serialize, Deserialize)]
pub(super) struct ChildSpec {
    /// Roll's process id.
    pub parent: u32,
    pub argv: Vec<OsString>,
    pub dir: OsString,
    /// The child's whole environment.
    pub env: Vec<(OsString, OsString)>,
    /// The child's standard input.
    #[serde(skip)]
    pub input: Vec<u8>,
    /// `None` leaves the child unconfined.
    pub bounds: Option<Bounds>,
    /// Where to note the exit status of a child that ended by itself. With none, both of the
    /// child's streams go to standard output.
    pub receipt: Option<PathBuf>,
    /// Removed here if Roll is no longer there to do it.
    pub tmp: PathBuf,
}

/// Follows the orders when Roll is ready to watch the child.
pub(super) const START: &[u8] = b"\n";

impl ChildSpec {
    /// A line of JSON that has the input's length, and then the input.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let line = serde_json::to_vec(&(self, self.input.len()))?;
        Ok([&line, &b"\n"[..], &self.input].concat())
    }

    /// `None` for orders that are cut short, so that no agent is paid for half of a prompt.
    /// It does not wait for the pipe to close: on macOS, another child may have inherited its end.
    fn decode(mut sent: impl BufRead) -> Result<Option<Self>> {
        let (mut line, mut input) = (Vec::new(), Vec::new());
        sent.read_until(b'\n', &mut line)?;
        let Some(line) = line.strip_suffix(b"\n") else { return Ok(None) };
        let (orders, length): (Self, usize) = serde_json::from_slice(line)?;
        let whole = length + START.len();
        if sent.take(whole as u64).read_to_end(&mut input)? < whole {
            return Ok(None);
        }
        input.truncate(length);
        Ok(Some(Self { input, ..orders }))
    }
}

/// Runs `roll __keep`, and exits as the child did.
pub fn main() -> ExitCode {
    ExitCode::from(keep().unwrap_or_else(|error| {
        eprintln!("roll: {error:#}");
        CANNOT_RUN
    }))
}

fn keep() -> Result<u8> {
    process::setsid().context("cannot leave Roll's session")?;
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid())).context("cannot adopt orphans")?;
    let Some(orders) = ChildSpec::decode(std::io::stdin().lock())?.map(Arc::new) else {
        return Ok(ENDED);
    };
    let stop = Stop::on_signals()?;
    if orders.receipt.is_none() {
        rustix::stdio::dup2_stderr(std::io::stdout())?;
    }

    let (ended, endings) = mpsc::channel();
    let (started, start) = mpsc::channel();
    let given = Arc::clone(&orders);
    // Landlock binds one thread and what it starts, so the main thread stays free to clean up.
    std::thread::spawn(move || {
        let child = start_child(given);
        let pid = child.as_ref().ok().copied();
        if started.send(child).is_ok()
            && let Some(pid) = pid
        {
            return ended.send(reap_until(pid)).is_ok();
        }
        false
    });
    let child = start.recv()??;

    let is_orphaned = || std::os::unix::process::parent_id() != orders.parent;
    let status = loop {
        match endings.recv_timeout(GLANCE) {
            Ok(status) => break Some(status?),
            Err(_) if stop.is_raised() || is_orphaned() => break None,
            Err(_) => {}
        }
    };
    // A child that printed into a dead Roll's pipe was cut short, whatever its status says.
    let was_heard = !is_orphaned() && !stop.is_raised() && has_reader()?;
    let noted = match (status.filter(|_| was_heard), &orders.receipt) {
        (Some(status), Some(receipt)) => std::fs::write(receipt, status.to_string()),
        _ => Ok(()),
    };
    if status.is_none() || may_have_descendants() {
        tree::end_descendants(child)?;
        while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {}
    }
    if let Some(receipt) = orders.receipt.as_ref().filter(|_| was_heard && status.is_some()) {
        let temporary = orders.tmp.parent().unwrap_or(&orders.tmp);
        super::unread::hand_over(receipt, temporary, &stop, is_orphaned)?;
    }
    if is_orphaned() {
        files::remove(&orders.tmp)?;
    }
    noted.context("cannot note the exit status")?;
    Ok(status.unwrap_or(ENDED))
}

fn start_child(orders: Arc<ChildSpec>) -> Result<Pid> {
    let (program, args) = orders.argv.split_first().context("cannot start a child")?;
    let mut command = match &orders.bounds {
        Some(bounds) => sandbox::confined(program, bounds)?,
        None => Command::new(program),
    };
    command.args(args).current_dir(&orders.dir).env_clear().envs(orders.env.iter().cloned());
    // In its own group, a script's `kill 0` does not reach the keeper.
    let child = command.stdin(Stdio::piped()).process_group(0).spawn();
    let mut child = child.with_context(|| msg!("cannot start {}", program.display()))?;
    if let Some(mut input) = child.stdin.take().filter(|_| !orders.input.is_empty()) {
        // A program is free not to read its input.
        std::thread::spawn(move || drop(input.write_all(&orders.input)));
    }
    Ok(Pid::from_child(&child))
}

/// Whether standard output still leads somewhere. A dying Roll closes its pipes before its
/// children get a new parent.
fn has_reader() -> Result<bool> {
    let stdout = std::io::stdout();
    let mut pipe = [PollFd::new(&stdout, PollFlags::OUT)];
    rustix::io::retry_on_intr(|| poll(&mut pipe, Some(&Timespec::default())))?;
    Ok(!pipe[0].revents().intersects(PollFlags::ERR | PollFlags::HUP))
}

/// Collects ended processes, adopted ones too, until `child` is among them.
fn reap_until(child: Pid) -> Result<u8> {
    loop {
        match process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => {
                let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                return Ok(status.exit_status().or(by_signal).map_or(ENDED, |code| code as u8));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error).context("cannot wait for the child"),
        }
    }
}

/// A subreaper with no children has no descendants, which saves reading the process table.
fn may_have_descendants() -> bool {
    !cfg!(target_os = "linux") || !matches!(process::wait(WaitOptions::NOHANG), Err(Errno::CHILD))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_that_are_cut_short_anywhere_start_nothing() {
        let orders = ChildSpec {
            parent: 1,
            argv: vec!["cat".into(), "a\nb".into()],
            dir: "/".into(),
            env: Vec::new(),
            input: b"Build\nit".into(),
            bounds: None,
            receipt: None,
            tmp: "/tmp".into(),
        };
        let sent = [&orders.encode().unwrap(), START].concat();
        assert!((0..sent.len()).all(|end| ChildSpec::decode(&sent[..end]).unwrap().is_none()));
        let read = ChildSpec::decode(&sent[..]).unwrap().unwrap();
        assert_eq!((read.argv, read.input), (orders.argv, orders.input));
    }
}
