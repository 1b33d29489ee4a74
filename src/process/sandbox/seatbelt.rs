//! Confinement by Seatbelt, on macOS.

use std::collections::BTreeSet;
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
    command.args(arguments(bounds, &user_folders()?)).arg(program);
    Ok(command)
}

/// Apple's `mktemp` and compilers ignore `TMPDIR`, and use these.
#[cfg(not(target_os = "linux"))]
fn user_folders() -> anyhow::Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for name in ["DARWIN_USER_TEMP_DIR", "DARWIN_USER_CACHE_DIR"] {
        let answer = std::process::Command::new("/usr/bin/getconf").arg(name).output()?;
        let folder = PathBuf::from(String::from_utf8_lossy(&answer.stdout).trim());
        folders.extend((answer.status.success() && folder.is_absolute()).then_some(folder));
    }
    Ok(folders)
}

/// Opens a folder that all of the user's programs share. Whatever in it holds a checkout, a slot or
/// a key stays shut, but for the parts that later rules open.
fn shared_rules(folder: PathBuf, bounds: &Bounds) -> Vec<(&'static str, PathBuf)> {
    let known = bounds.closed.iter().chain(&bounds.write).map(|path| resolved(path));
    let entry = |path: PathBuf| Some(folder.join(path.strip_prefix(&folder).ok()?.iter().next()?));
    let shut: BTreeSet<PathBuf> = known.filter_map(entry).collect();
    let shut = shut.into_iter().map(|entry| ("deny file-write*", entry));
    [("allow file-write*", folder.clone())].into_iter().chain(shut).collect()
}

/// Seatbelt matches resolved paths, and `/tmp` and `/var` are links there.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Paths travel as parameters, so that none can be read as part of the profile.
fn arguments(bounds: &Bounds, shared: &[PathBuf]) -> Vec<OsString> {
    let closed = bounds.closed.iter().map(|path| ("deny file-read-data", path.clone()));
    let read = bounds.read.iter().map(|path| ("allow file-read-data", resolved(path)));
    let mut rules: Vec<(&str, PathBuf)> = closed.chain(read).collect();
    rules.sort_by_key(|(_, path)| path.components().count());
    rules.extend(shared.iter().flat_map(|folder| shared_rules(resolved(folder), bounds)));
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
        let arguments = arguments(&Bounds { write, ..Bounds::default() }, &[]);
        assert_eq!(arguments[1], r#"P0=/a"))(allow default)"#);
        assert_eq!(arguments.last().unwrap().to_str().unwrap().matches("allow default").count(), 1);
    }

    #[test]
    fn the_users_temporary_folder_is_open_but_not_a_project_in_it() {
        let (closed, write) = (vec!["/T/demo/shop".into()], vec!["/T/demo/slot".into()]);
        let arguments = arguments(&Bounds { closed, write, read: vec![] }, &["/T".into()]);
        let defined: Vec<_> = arguments.iter().skip(3).step_by(2).take(3).collect();
        assert_eq!(defined, ["P1=/T", "P2=/T/demo", "P3=/T/demo/slot"]);
        assert!(arguments.last().unwrap().to_str().unwrap().contains(
            r#"(allow file-write* (subpath (param "P1")))(deny file-write* (subpath (param "P2")))"#
        ));
    }

    #[test]
    fn a_rule_for_a_longer_path_comes_later() {
        let closed = ["/shop/.git/config", "/shop"].map(PathBuf::from).into();
        let arguments =
            arguments(&Bounds { closed, read: vec!["/shop/.git".into()], write: vec![] }, &[]);
        let defined: Vec<_> = arguments.iter().skip(1).step_by(2).take(3).collect();
        assert_eq!(defined, ["P0=/shop", "P1=/shop/.git", "P2=/shop/.git/config"]);
        let profile = arguments.last().unwrap().to_str().unwrap();
        assert!(profile.contains(
            r#"(allow file-read-data (subpath (param "P1")))(deny file-read-data (subpath (param "P2")))"#
        ));
    }
}
