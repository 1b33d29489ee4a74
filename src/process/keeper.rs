//! The small process that stands between Roll and each child.
//!
//! Killing a process group is not enough: agents start their commands in other groups, and
//! servers put themselves in the background. The keeper adopts all of them (it is a subreaper on
//! Linux), so its descendants are exactly the child's. It ends them when the child ends, when
//! Roll asks, and when Roll itself is killed, so an agent never goes on spending alone.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::mpsc;

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{self, Pid, WaitOptions};
use serde::{Deserialize, Serialize};

use super::stop::{GLANCE, Stop};
use super::{Bounds, sandbox, tree};
use crate::files;

/// The first argument that makes `roll` a keeper.
pub const ARGUMENT: &str = "__keep";

/// The shell's statuses for a program that cannot be run, and for one that was ended.
const CANNOT_RUN: u8 = 127;
const ENDED: u8 = 143;

#[derive(Serialize, Deserialize)]
pub(super) struct Orders {
    /// Roll's process id.
    pub parent: u32,
    /// `None` leaves the child unconfined.
    pub bounds: Option<Bounds>,
    /// Where to note the exit status of a child that ended by itself.
    pub receipt: Option<PathBuf>,
    /// Removed here if Roll is no longer there to do it.
    pub tmp: PathBuf,
}

/// Runs `roll __keep ORDERS PROGRAM [ARG…]`, and exits as the program did.
pub fn main(args: &[OsString]) -> ExitCode {
    ExitCode::from(keep(args).unwrap_or_else(|error| {
        eprintln!("roll: {error:#}");
        CANNOT_RUN
    }))
}

fn keep(args: &[OsString]) -> Result<u8> {
    let [orders, program, args @ ..] = args else { anyhow::bail!("{ARGUMENT} is Roll's own") };
    let orders: Orders = serde_json::from_slice(orders.as_encoded_bytes())?;
    let stop = Stop::on_signals()?;
    process::setsid().context("cannot leave Roll's session")?;
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid())).context("cannot adopt orphans")?;

    let (ended, endings) = mpsc::channel();
    let (started, start) = mpsc::channel();
    let (program, args, bounds) = (program.clone(), args.to_vec(), orders.bounds);
    // Landlock binds one thread and what it starts, so the main thread stays free to clean up.
    std::thread::spawn(move || {
        let child = start_child(&program, &args, bounds.as_ref());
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

fn start_child(program: &OsString, args: &[OsString], bounds: Option<&Bounds>) -> Result<Pid> {
    let mut command = match bounds {
        Some(bounds) => sandbox::confined(program, bounds)?,
        None => Command::new(program),
    };
    // In its own group, a script's `kill 0` does not reach the keeper.
    let child = command.args(args).process_group(0).spawn();
    Ok(Pid::from_child(&child.with_context(|| format!("cannot start {}", program.display()))?))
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
