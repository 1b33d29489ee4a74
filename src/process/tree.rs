//! Finds and ends processes: a keeper's descendants, and what a killed loop left behind.

use std::collections::HashSet;
use std::io;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::io::Errno;
use rustix::process::{self, Pid, Signal};

use crate::lang::msg;

/// How long a process has between being asked to end and being killed.
pub(super) const GRACE: Duration = Duration::from_secs(2);

/// How long the next run waits for a git command that a killed loop had started.
const TOOL_PATIENCE: Duration = Duration::from_secs(30);

/// The repository whose loop this process is.
static LOOP: OnceLock<String> = OnceLock::new();

#[derive(Clone, Copy)]
pub(super) enum ProcessKind {
    Tool,
    Child,
}

impl ProcessKind {
    fn variable(self) -> &'static str {
        match self {
            Self::Tool => "ROLL_TOOL_OF",
            Self::Child => "ROLL_CHILD_OF",
        }
    }
}

/// The variable by which the next run recognises a process that this loop started.
pub(super) fn mark(kind: ProcessKind) -> Option<(&'static str, &'static str)> {
    LOOP.get().map(|id| (kind.variable(), id.as_str()))
}

/// Ends what an earlier loop with this `id` left running, and marks this process's children so
/// that the next one can do the same. The caller holds the loop's lock.
pub fn end_orphans(id: &str) -> Result<()> {
    let marked = |kind: ProcessKind, fits: fn(&Entry) -> bool| -> io::Result<Vec<Pid>> {
        let (mark, entries) = (format!("{}={id}", kind.variable()), list()?);
        let ancestors = lineage(&entries);
        let found = entries.iter().filter(|entry| fits(entry)).map(|entry| entry.pid);
        with_variable(found.filter(|pid| !ancestors.contains(pid)).collect(), &mark)
    };
    // A tool leads a group but no session. A daemon that it started, such as gpg-agent, is not ours.
    let is_tool = |it: &Entry| it.group == Some(it.pid) && it.session != Some(it.pid);
    end(|| marked(ProcessKind::Child, |_| true), Duration::ZERO)?;
    end(|| marked(ProcessKind::Tool, is_tool), TOOL_PATIENCE)?;
    LOOP.get_or_init(|| id.to_owned());
    Ok(())
}

/// Ends every process below this one, and every member of `group`.
pub(super) fn end_descendants(group: Pid) -> Result<()> {
    // Without a subreaper, a process drops out of the tree when its parent ends, so remember it.
    let mut family = HashSet::from([process::getpid()]);
    let find = || {
        let entries = list()?;
        let mut known = 0;
        while known < family.len() {
            known = family.len();
            for entry in &entries {
                if entry.group == Some(group) || entry.parent.is_some_and(|p| family.contains(&p)) {
                    family.insert(entry.pid);
                }
            }
        }
        let living = entries.iter().map(|entry| entry.pid);
        Ok(living.filter(|pid| *pid != process::getpid() && family.contains(pid)).collect())
    };
    end(find, Duration::ZERO)
}

/// Ends every process in the session that `leader` led.
pub(super) fn end_session(leader: Pid) -> Result<()> {
    let is_member = |entry: &&Entry| entry.session == Some(leader);
    let find = || Ok(list()?.iter().filter(is_member).map(|entry| entry.pid).collect());
    end(find, Duration::ZERO)
}

/// Waits `patience` for the processes to end, asks them to, and then kills them.
fn end(mut find: impl FnMut() -> io::Result<Vec<Pid>>, patience: Duration) -> Result<()> {
    let started = Instant::now();
    let mut asked = HashSet::new();
    loop {
        let found = find()?;
        let Some(first) = found.first() else { return Ok(()) };
        if let Some(late) = started.elapsed().checked_sub(patience) {
            if late > 5 * GRACE {
                bail!(msg!("process {} does not end", first.as_raw_nonzero()));
            }
            for &pid in &found {
                if late > GRACE {
                    signal(pid, Signal::KILL)?;
                } else if asked.insert(pid) {
                    signal(pid, Signal::TERM)?;
                }
            }
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Sends `SIGTERM`.
pub fn ask_to_end(pid: u32) -> Result<()> {
    let pid = pid_of(pid).context("that is no process id")?;
    // One that is suspended has to run to hear of it.
    Ok(signal(pid, Signal::TERM).and_then(|()| signal(pid, Signal::CONT))?)
}

fn pid_of(number: u32) -> Option<Pid> {
    Pid::from_raw(number.try_into().ok()?)
}

pub(super) fn signal(pid: Pid, signal: Signal) -> io::Result<()> {
    unless_gone(process::kill_process(pid, signal))
}

pub(super) fn signal_group(group: Pid, signal: Signal) -> io::Result<()> {
    unless_gone(process::kill_process_group(group, signal))
}

fn unless_gone(result: rustix::io::Result<()>) -> io::Result<()> {
    match result {
        Ok(()) | Err(Errno::SRCH) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// A living process.
struct Entry {
    pid: Pid,
    parent: Option<Pid>,
    group: Option<Pid>,
    session: Option<Pid>,
}

impl Entry {
    /// Reads `state parent group session`, the order in `/proc/<pid>/stat`. Linux prints 0 for an
    /// id outside this namespace, and -1 for those of a process that ended while it was read.
    fn parse(pid: &str, rest: &str) -> Option<Self> {
        let number = |text: &str| pid_of(text.parse().ok()?);
        let mut fields = rest.split_whitespace();
        if fields.next()?.starts_with(['Z', 'X']) {
            return None;
        }
        let pid = number(pid)?;
        Some(Self {
            pid,
            parent: number(fields.next()?),
            group: number(fields.next()?),
            // macOS's `ps` does not print it.
            session: fields.next().map_or_else(|| process::getsid(Some(pid)).ok(), number),
        })
    }
}

/// This process and those above it.
fn lineage(entries: &[Entry]) -> Vec<Pid> {
    let parent = |pid: &Pid| entries.iter().find(|entry| entry.pid == *pid)?.parent;
    std::iter::successors(Some(process::getpid()), parent).take(entries.len() + 1).collect()
}

// Below, a process that cannot be read has ended meanwhile or is another user's.

#[cfg(target_os = "linux")]
fn list() -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for folder in std::fs::read_dir("/proc")? {
        let name = folder?.file_name();
        if let Some(pid) = name.to_str().filter(|name| name.starts_with(|c: char| c.is_numeric()))
            && let Ok(stat) = std::fs::read(format!("/proc/{pid}/stat"))
            && let Some((_, rest)) = String::from_utf8_lossy(&stat).rsplit_once(')')
        {
            entries.extend(Entry::parse(pid, rest));
        }
    }
    Ok(entries)
}

#[cfg(target_os = "linux")]
fn with_variable(mut pids: Vec<Pid>, entry: &str) -> io::Result<Vec<Pid>> {
    pids.retain(|pid| {
        std::fs::read(format!("/proc/{}/environ", pid.as_raw_nonzero()))
            .is_ok_and(|all| all.split(|&byte| byte == 0).any(|one| one == entry.as_bytes()))
    });
    Ok(pids)
}

#[cfg(not(target_os = "linux"))]
fn list() -> io::Result<Vec<Entry>> {
    let mut ps = std::process::Command::new("/bin/ps");
    let ps =
        ps.args(["-axo", "pid=,stat=,ppid=,pgid="]).stdout(std::process::Stdio::piped()).spawn()?;
    let itself = Pid::from_child(&ps);
    let table = String::from_utf8_lossy(&ps.wait_with_output()?.stdout).into_owned();
    let rows = table.lines().filter_map(|line| line.trim_start().split_once(' '));
    Ok(rows.filter_map(|(pid, rest)| Entry::parse(pid, rest)).filter(|e| e.pid != itself).collect())
}

#[cfg(not(target_os = "linux"))]
fn with_variable(mut pids: Vec<Pid>, entry: &str) -> io::Result<Vec<Pid>> {
    let table =
        std::process::Command::new("/bin/ps").args(["-xEww", "-o", "pid=,command="]).output()?;
    let marked = rows_with(&String::from_utf8_lossy(&table.stdout), entry);
    pids.retain(|pid| marked.contains(pid));
    Ok(pids)
}

/// Reads a table in which each process's id is followed by its arguments and its environment.
#[cfg(any(test, not(target_os = "linux")))]
fn rows_with(table: &str, word: &str) -> HashSet<Pid> {
    let marked =
        table.lines().map(str::split_whitespace).filter(|row| row.clone().any(|it| it == word));
    marked.filter_map(|mut row| pid_of(row.next()?.parse().ok()?)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_table_tells_every_process_that_has_a_variable() {
        let table = "   7 sh -c x HOME=/ MARK=a\n   8 sh MARK=ab\n1234 node MARK=a PATH=/bin\n";
        assert_eq!(
            rows_with(table, "MARK=a"),
            [7, 1234].into_iter().flat_map(pid_of).collect::<HashSet<_>>()
        );
    }

    #[test]
    fn a_process_that_ends_while_it_is_read_belongs_to_no_group() {
        let ids = |stat| Entry::parse("7", stat).map(|it| [it.parent, it.group, it.session]);
        assert_eq!(ids(" S 1 7 5 0 -1"), Some([1, 7, 5].map(pid_of)));
        assert_eq!(ids(" R 0 -1 -1 0 -1"), Some([None; 3]));
        assert_eq!(ids(" S 0 0 0 0 -1"), Some([None; 3]));
        assert_eq!(ids(" Z 1 7 5 0 -1"), None);
    }
}
