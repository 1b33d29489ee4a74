//! The kernel's write allow-list: Landlock on Linux, Seatbelt on macOS.
//!
//! Reads and the network stay open. This guards against mistakes, not against a hostile program.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

/// What every toolchain expects to write: null devices, terminals and shared memory.
const DEVICES: [&str; 7] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"];

/// A way to confine children that works on this machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Confinement {
    pub name: &'static str,
    /// What it cannot do here, beyond its usual limits.
    pub gap: Option<&'static str>,
}

#[cfg(target_os = "linux")]
impl Confinement {
    pub fn available() -> Option<Self> {
        use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};

        let levels = [
            (ABI::V3, None),
            (ABI::V2, Some("before Linux 6.2 it cannot stop a file from being truncated")),
            (ABI::V1, Some("before Linux 5.19 it allows truncation and no rename between folders")),
        ];
        let works = |abi| {
            let rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
            rules.handle_access(AccessFs::from_write(abi)).and_then(Ruleset::create).is_ok()
        };
        let (_, gap) = levels.into_iter().find(|(abi, _)| works(*abi))?;
        Some(Self { name: "Landlock", gap })
    }
}

/// Confines the calling thread, and returns a command that inherits that.
#[cfg(target_os = "linux")]
pub(super) fn confined(program: &OsStr, writable: &[PathBuf]) -> Result<Command> {
    use landlock::{
        ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, path_beneath_rules,
    };

    // Later versions add rights over ioctls and sockets, which tests of real services need.
    let write = AccessFs::from_write(ABI::V3);
    let paths = writable.iter().map(PathBuf::as_path).chain(DEVICES.map(Path::new));
    let rules = Ruleset::default().handle_access(write)?.create()?;
    let status = rules.add_rules(path_beneath_rules(paths, write))?.restrict_self()?;
    anyhow::ensure!(status.ruleset != RulesetStatus::NotEnforced, "Landlock is not enforced");
    Ok(Command::new(program))
}

#[cfg(not(target_os = "linux"))]
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

#[cfg(not(target_os = "linux"))]
impl Confinement {
    pub fn available() -> Option<Self> {
        Path::new(SANDBOX_EXEC).exists().then_some(Self { name: "Seatbelt", gap: None })
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn confined(program: &OsStr, writable: &[PathBuf]) -> Result<Command> {
    // Seatbelt matches resolved paths, and `/tmp` and `/var` are links there.
    let resolved = writable.iter().map(|path| path.canonicalize().unwrap_or_else(|_| path.clone()));
    let mut command = Command::new(SANDBOX_EXEC);
    command.args(seatbelt_arguments(&resolved.collect::<Vec<_>>())).arg(program);
    Ok(command)
}

/// Paths travel as parameters, so that none can be read as part of the profile.
#[cfg(any(test, not(target_os = "linux")))]
fn seatbelt_arguments(writable: &[PathBuf]) -> Vec<std::ffi::OsString> {
    let mut profile = r#"(version 1)(allow default)(deny file-write*)(allow file-write* (regex #"^/dev/(ttys[0-9]+|fd/[0-9]+|dtracehelper)$")"#.to_owned();
    let mut arguments = Vec::new();
    let paths = writable.iter().map(PathBuf::as_path).chain(DEVICES.map(Path::new));
    for (index, path) in paths.enumerate() {
        profile += &format!(r#" (subpath (param "W{index}"))"#);
        let mut definition = std::ffi::OsString::from(format!("W{index}="));
        definition.push(path);
        arguments.extend(["-D".into(), definition]);
    }
    arguments.extend(["-p".into(), (profile + ")").into()]);
    arguments
}

/// The path in the first line of `log` that reads like a refused write.
pub fn denied_path(log: &str) -> Option<String> {
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        crate::text::pattern(r"(?i-u)permission denied|operation not permitted|EACCES|AccessDenied")
    });
    let path_in = |line: &str| {
        let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’“”(),".contains(c));
        let mut paths = words.filter(|word| word.starts_with('/') && word.len() > 1);
        // A line often starts with the program that complains, so take its last path.
        paths.next_back().map(|path| path.trim_end_matches([':', '.', ';']).to_owned())
    };
    // Cargo and others name the path a few lines above the cause.
    let lines: Vec<&str> = log.lines().collect();
    let at = lines.iter().position(|line| DENIAL.is_match(line))?;
    lines[at.saturating_sub(3)..=at].iter().rev().find_map(|line| path_in(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_write_is_found_in_each_toolchains_words() {
        for (log, path) in [
            ("/bin/sh: 1: cannot create /tmp/out.txt: Permission denied", "/tmp/out.txt"),
            ("touch: cannot touch '/srv/a': Permission denied", "/srv/a"),
            ("PermissionError: [Errno 13] Permission denied: '/var/x'", "/var/x"),
            ("Error: EACCES: permission denied, open '/opt/y'", "/opt/y"),
            (
                "error: failed to open `/c/lock`\n\nCaused by:\n  Permission denied (os error 13)",
                "/c/lock",
            ),
        ] {
            assert_eq!(denied_path(log).as_deref(), Some(path), "{log}");
        }
        assert_eq!(denied_path("git@host: Permission denied (publickey)"), None);
        assert_eq!(denied_path("wrote /tmp/fine"), None);
    }

    #[test]
    fn a_path_cannot_change_the_seatbelt_profile() {
        let arguments = seatbelt_arguments(&[PathBuf::from(r#"/a"))(allow default)"#)]);
        assert_eq!(arguments[1], r#"W0=/a"))(allow default)"#);
        assert_eq!(arguments.last().unwrap().to_str().unwrap().matches("allow default").count(), 1);
    }
}
