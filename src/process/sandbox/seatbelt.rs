//! Confinement by Seatbelt, on macOS.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Bounds;

#[cfg(not(target_os = "linux"))]
const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Of the rules that match, the last decides.
const OPENING: &str = r#"(version 1)(allow default)(deny signal)(allow signal (target same-sandbox))(deny file-write*)(allow file-write* (regex #"^/dev/(ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))"#;

#[cfg(not(target_os = "linux"))]
impl super::Confinement {
    pub fn available() -> Option<Self> {
        Path::new(SANDBOX_EXEC).exists().then_some(Self { name: "Seatbelt", gap: None })
    }
}

#[cfg(not(target_os = "linux"))]
pub(in crate::process) fn confined(
    program: &std::ffi::OsStr,
    bounds: &Bounds,
) -> anyhow::Result<std::process::Command> {
    let mut command = std::process::Command::new(SANDBOX_EXEC);
    command.args(arguments(bounds)).arg(program);
    Ok(command)
}

/// Paths travel as parameters, so that none can be read as part of the profile.
fn arguments(bounds: &Bounds) -> Vec<OsString> {
    // Seatbelt matches resolved paths, and `/tmp` and `/var` are links there.
    let resolved = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let closed = bounds.closed.iter().map(|path| ("deny file-read-data", path.clone()));
    let read = bounds.read.iter().map(|path| ("allow file-read-data", resolved(path)));
    let mut rules: Vec<(&str, PathBuf)> = closed.chain(read).collect();
    rules.sort_by_key(|(_, path)| path.components().count());
    rules
        .extend(bounds.writable().map(|path| ("allow file-read-data file-write*", resolved(path))));

    let (mut profile, mut arguments) = (OPENING.to_owned(), Vec::new());
    for (index, (rule, path)) in rules.iter().enumerate() {
        profile += &format!(r#"({rule} (subpath (param "P{index}")))"#);
        let mut definition = OsString::from(format!("P{index}="));
        definition.push(path);
        arguments.extend(["-D".into(), definition]);
    }
    // Folders can be listed, as under Landlock.
    profile += "(allow file-read-data (vnode-type DIRECTORY))";
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_change_the_profile() {
        let write = vec![PathBuf::from(r#"/a"))(allow default)"#)];
        let arguments = arguments(&Bounds { write, ..Bounds::default() });
        assert_eq!(arguments[1], r#"P0=/a"))(allow default)"#);
        assert_eq!(arguments.last().unwrap().to_str().unwrap().matches("allow default").count(), 1);
    }

    #[test]
    fn a_rule_for_a_longer_path_comes_later() {
        let closed = ["/shop/.git/config", "/shop"].map(PathBuf::from).into();
        let arguments =
            arguments(&Bounds { closed, read: vec!["/shop/.git".into()], write: vec![] });
        let defined: Vec<_> = arguments.iter().skip(1).step_by(2).take(3).collect();
        assert_eq!(defined, ["P0=/shop", "P1=/shop/.git", "P2=/shop/.git/config"]);
        let profile = arguments.last().unwrap().to_str().unwrap();
        assert!(profile.contains(
            r#"(allow file-read-data (subpath (param "P1")))(deny file-read-data (subpath (param "P2")))"#
        ));
    }
}
