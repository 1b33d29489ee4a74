//! Runs of the real binary, and waiting on conditions.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

/// Only a hang should reach this, however busy the machine is.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    assert!(comes_true(PATIENCE, &mut holds), "waited {PATIENCE:?} for {what}");
}

fn comes_true(patience: Duration, holds: &mut dyn FnMut() -> bool) -> bool {
    let deadline = Instant::now() + patience;
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

/// Makes an executable shell script, in place of whatever is at `path`.
///
/// A child writes it. A file that this process had open for writing could still be open in another
/// thread's fork, and could not be run until that fork had started its own program.
pub fn write_script(path: &Path, script: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let writes = r#"rm -f "$0" && printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod 755 "$0""#;
    let status = Command::new("sh").args(["-c", writes]).arg(path).arg(script).status();
    assert!(status.unwrap().success(), "cannot write {}", path.display());
}

/// A `roll` in a process group of its own, which is killed when this is dropped.
pub struct Running {
    pub child: Child,
    stdout: File,
    stderr: File,
}

impl Running {
    pub fn start(mut command: Command) -> Self {
        let (stdout, stderr) = (tempfile::tempfile().unwrap(), tempfile::tempfile().unwrap());
        command.stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        Self { child: command.process_group(0).spawn().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub fn finish(self) -> Output {
        self.finish_within(PATIENCE)
    }

    #[track_caller]
    pub fn finish_within(mut self, patience: Duration) -> Output {
        // `Child::wait` would close a piped standard input, which some scenarios keep idle.
        let has_ended = comes_true(patience, &mut || self.child.try_wait().unwrap().is_some());
        self.kill();
        let read = |mut file: &File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        let code = self.child.wait().unwrap().code();
        let output = Output { code, stdout: read(&self.stdout), stderr: read(&self.stderr) };
        assert!(has_ended, "roll did not end within {patience:?}: {output:?}");
        assert!(!output.stderr.contains("panicked at"), "{output:?}");
        output
    }

    /// As `kill -9` of its process group.
    pub fn kill(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            let signalled = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            assert!(matches!(signalled, Ok(()) | Err(rustix::io::Errno::SRCH)), "{signalled:?}");
            self.child.wait().unwrap();
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
    }
}

#[must_use = "check the exit status with `ok` or `exits`"]
pub struct Output {
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// An [`Output`] whose exit status was checked.
pub struct Checked(Output);

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Checked {
        assert_eq!(self.code, Some(code), "{self:?}");
        Checked(self)
    }

    #[track_caller]
    pub fn ok(self) -> Checked {
        self.exits(0)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The crash points that it passed, as in "before a ledger append". The first is number 1.
    pub fn crash_points(&self) -> Vec<String> {
        let named = self.stderr.lines().filter_map(|line| line.split_once("crash point "));
        named.filter_map(|(_, rest)| Some(rest.split_once(": ")?.1.to_owned())).collect()
    }

    /// Both streams.
    pub fn text(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }
}

impl Checked {
    /// Asserts that one of the streams has `words`.
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.text().contains(words), "`{words}` is missing: {:?}", self.0);
        self
    }
}

impl std::ops::Deref for Checked {
    type Target = Output;

    fn deref(&self) -> &Output {
        &self.0
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit {:?}\n-- stdout\n{}\n-- stderr\n{}", self.code, self.stdout, self.stderr)
    }
}
