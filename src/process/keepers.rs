//! Starts keepers, one ahead of need.
//!
//! Loading Roll's program takes longer than many a check does, so the next keeper loads while the
//! last child runs. Until it has its orders a keeper knows nothing, and it ends if none come.

use std::io::{self, ErrorKind, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::keeper::{self, ChildSpec};
use super::{own_program, tree};
use crate::threads;

/// All that a keeper has of the owner's environment. Roll's program may need the paths to load.
const VARIABLES: [&str; 3] = ["HOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"];

#[derive(Default)]
pub struct Keepers {
    spare: Mutex<Option<JoinHandle<Result<Child>>>>,
}

impl Keepers {
    /// Gives the spare keeper its orders, and starts another.
    pub(super) fn order(&self, orders: &ChildSpec) -> Result<Child> {
        let spare = self.spare.lock().take();
        let keeper = order(spare.and_then(|spare| threads::joined(spare.join()).ok()), orders)?;
        self.spare.lock().get_or_insert_with(|| thread::spawn(start));
        Ok(keeper)
    }
}

impl Drop for Keepers {
    fn drop(&mut self) {
        if let Some(Ok(mut spare)) =
            self.spare.get_mut().take().map(|it| threads::joined(it.join()))
        {
            // Either fails only for a process that has ended.
            drop(spare.kill().and_then(|()| spare.wait()));
        }
    }
}

/// Gives `orders` to `spare`, or to a new keeper if there is none or it has been killed.
pub(super) fn order(spare: Option<Child>, orders: &ChildSpec) -> Result<Child> {
    let orders = orders.encode()?;
    if let Some(mut spare) = spare {
        if send(&mut spare, &orders)? {
            return Ok(spare);
        }
        spare.wait()?;
    }
    let mut keeper = start()?;
    // If this one has ended too, its exit status and its output say why.
    send(&mut keeper, &orders)?;
    Ok(keeper)
}

/// Returns whether the keeper was there to take them.
fn send(keeper: &mut Child, orders: &[u8]) -> io::Result<bool> {
    match keeper.stdin.as_mut().map_or(Ok(()), |input| input.write_all(orders)) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        sent => sent.map(|()| true),
    }
}

fn start() -> Result<Child> {
    let kept = VARIABLES.map(|name| Some((name, std::env::var_os(name)?)));
    let mut command = Command::new(own_program()?);
    command.arg0("roll").arg(keeper::ARGUMENT).current_dir("/");
    command.env_clear().envs(kept.into_iter().flatten()).envs(tree::mark(tree::ProcessKind::Child));
    // Pipes, because a confined child may not open a log file again as `/dev/stderr`.
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().context("cannot start a keeper")
}
