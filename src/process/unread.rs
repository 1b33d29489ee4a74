//! Saves the answer that an agent gave while Roll was suspended, if Roll is killed before it reads it.
//!
//! The answer is then still in the pipe, which only the keeper can reach, and only on Linux. The
//! keeper knows no secrets, so it puts the bytes in a private temporary file and leaves a link to
//! that beside the log. The next run masks them into the log.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::fs::OFlags;

use super::stop::GLANCE;
use super::{Secrets, Stop, log};
use crate::files;
use crate::lang::msg;

const EXTENSION: &str = "unread";

/// Waits until Roll has read all of this process's standard output, or has died without doing so.
pub(super) fn hand_over(
    receipt: &Path,
    temporary: &Path,
    stop: &Stop,
    is_orphaned: impl Fn() -> bool,
) -> io::Result<()> {
    let flags = OFlags::NONBLOCK.bits() as i32;
    let Ok(mut pipe) = File::options().read(true).custom_flags(flags).open("/proc/self/fd/1")
    else {
        return Ok(());
    };
    let mut pause = Duration::from_micros(100);
    while rustix::io::ioctl_fionread(&pipe)? > 0 && !is_orphaned() && !stop.is_raised() {
        std::thread::sleep(pause);
        pause = GLANCE.min(pause * 2);
    }
    let mut unread = Vec::new();
    if is_orphaned()
        && let Err(error) = pipe.read_to_end(&mut unread)
        && error.kind() != ErrorKind::WouldBlock
    {
        return Err(error);
    }
    if unread.is_empty() {
        return Ok(());
    }
    let mut file = tempfile::Builder::new().prefix("roll-unread-").tempfile_in(temporary)?;
    file.write_all(&unread)?;
    symlink(file.keep()?.1, receipt.with_extension(EXTENSION))
}

/// Adds to a watched child's log what its keeper saved, if there is anything.
pub fn take_unread(path: &Path, secrets: &Secrets) -> Result<()> {
    let link = path.with_extension(EXTENSION);
    let take = || -> io::Result<()> {
        let Some(saved) = files::if_present(link.read_link())? else { return Ok(()) };
        match files::if_present(fs::read(&saved))? {
            Some(unread) => {
                let mut log = File::options().append(true).create(true).open(path)?;
                log.write_all(&secrets.mask_bytes(&unread))?;
                fs::remove_file(&link).and_then(|()| fs::remove_file(saved))
            }
            // The machine has restarted since, so the call counts as cut short.
            None => fs::write(log::receipt_of(path), "").and_then(|()| fs::remove_file(&link)),
        }
    };
    take().with_context(|| msg!("cannot write {}", path.display()))
}
