//! Keeps the machine from going to sleep by itself while a run is open.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// Each holds off sleep for as long as the command after these arguments runs.
const PROGRAMS: [(&str, &[&str]); 2] = [
    ("caffeinate", &["-i"]),
    ("systemd-inhibit", &["--what=idle:sleep", "--who=Roll", "--why=Working through a backlog"]),
];

/// The machine may sleep again once this is dropped, or Roll is killed.
pub struct Awake(Child);

impl Awake {
    /// `None` where there is no such program. One that is refused, as in a container, just ends.
    pub fn keep() -> Option<Self> {
        PROGRAMS.into_iter().find_map(|(name, args)| {
            let mut command = Command::new(which::which(name).ok()?);
            // `cat` ends when its input does, and only this process holds that open.
            command.args(args).arg("cat").process_group(0).stdin(Stdio::piped());
            command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok().map(Self)
        })
    }
}

impl Drop for Awake {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        // Either fails only for a process that has ended.
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}
