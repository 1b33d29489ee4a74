//! Worlds whose `PATH` holds real toolchains.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::World;

/// What the tools' own launchers and linkers call.
const HELPERS: &str = "cc ld as bash expr getconf id readlink realpath stat which xargs";

/// A variable with one of these in its name says how this machine reaches its registries.
const NETWORK_SETTINGS: [&str; 7] =
    ["_CERT", "_CA_", "CAINFO", "_PROXY", "_REGISTRY", "_INDEX", "_TLS"];

/// The folder that `variable` names, which `installer` has filled.
pub fn folder(variable: &str, installer: &str) -> PathBuf {
    let folder = std::env::var_os(variable).map(PathBuf::from);
    let folder = folder.unwrap_or_else(|| panic!("{variable} names the DIR of `{installer} DIR`"));
    folder.canonicalize().unwrap()
}

impl World {
    /// Puts `bin` first on `PATH`. Its tools fetch their packages as this machine is set up to.
    pub fn use_tools(&self, bin: &Path) {
        self.set_env("PATH", std::env::join_paths([bin, &self.bin]).unwrap());
        HELPERS.split(' ').flat_map(which::which).for_each(|tool| self.install(&tool));
        for (name, value) in std::env::vars() {
            if NETWORK_SETTINGS.iter().any(|part| name.to_uppercase().contains(part)) {
                self.set_env(&name, value);
            }
        }
    }

    /// Adds the toolchain itself, since rustup would look for it in the scratch `HOME`.
    pub fn use_rust(&self) {
        let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
        let bin = Path::new(str::from_utf8(&sysroot).unwrap().trim()).join("bin");
        ["cargo", "rustc", "rustdoc"].into_iter().for_each(|tool| self.install(&bin.join(tool)));
    }
}
