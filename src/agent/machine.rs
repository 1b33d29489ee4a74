//! The environment in which programs and their state folders are looked for.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// It has no `Debug`, because the environment holds keys.
pub struct Machine(HashMap<OsString, OsString>);

impl Machine {
    pub fn current() -> Self {
        Self::new(std::env::vars_os())
    }

    pub fn new(vars: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) -> Self {
        Self(vars.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }

    /// The folder that a variable names. A relative one would move with the slot, so it is none.
    pub(super) fn folder(&self, variable: &str) -> Option<PathBuf> {
        self.0.get(&OsString::from(variable)).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    pub(super) fn is_on(&self, switch: &str) -> bool {
        let value = self.0.get(&OsString::from(switch));
        value.is_some_and(|value| !["", "0", "false"].iter().any(|off| value == off))
    }

    pub(super) fn in_home(&self, relative: &str) -> Option<PathBuf> {
        Some(self.folder("HOME")?.join(relative))
    }

    pub(super) fn folder_or(&self, variable: &str, in_home: &str) -> Option<PathBuf> {
        self.folder(variable).or_else(|| self.in_home(in_home))
    }

    /// Reads `~/` as the home folder, and any other relative path from `root`.
    pub(super) fn resolve(&self, path: &str, root: &Path) -> PathBuf {
        let in_home = path.strip_prefix("~/").and_then(|rest| self.in_home(rest));
        in_home.unwrap_or_else(|| root.join(path)).components().collect()
    }

    pub(super) fn find_program(&self, program: &str, root: &Path) -> Option<PathBuf> {
        let folders = self.0.get(&OsString::from("PATH"));
        let found = match program.contains('/') {
            true => which::which_in(self.resolve(program, root), folders, root),
            false => which::which_in(program, folders, root),
        };
        // Every error of `which` means that there is no such program.
        found.map_or(None, |path| Some(root.join(path)))
    }
}
