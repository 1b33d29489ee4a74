//! What the kernel lets a child write, read and signal: Landlock on Linux, Seatbelt on macOS.
//!
//! The network stays open. This guards against mistakes, not against a hostile program.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;

#[cfg(target_os = "linux")]
pub(super) use linux::confined;
#[cfg(not(target_os = "linux"))]
pub(super) use seatbelt::confined;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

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

/// The files that a confined child can reach. A path stands for everything below it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bounds {
    /// What it may write, and so also read.
    pub write: Vec<PathBuf>,
    /// What it may not read, with links resolved. The rest of the machine is open.
    pub closed: Vec<PathBuf>,
    /// What it may read in spite of `closed`. The longer of two paths decides.
    pub read: Vec<PathBuf>,
}

impl Bounds {
    /// Whether a child would be refused the file at this resolved path.
    pub fn hides(&self, path: &Path) -> bool {
        let closest = |places: &[PathBuf]| {
            let around = places.iter().filter(|place| path.starts_with(place));
            around.map(|place| place.components().count()).max()
        };
        closest(&self.write).is_none() && closest(&self.closed) > closest(&self.read)
    }

    fn writable(&self) -> impl Iterator<Item = &Path> {
        self.write.iter().map(PathBuf::as_path).chain(DEVICES.map(Path::new))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longer_path_decides_what_is_hidden() {
        let paths = |all: &[&str]| all.iter().map(PathBuf::from).collect();
        let bounds = Bounds {
            write: paths(&["/home/.codex"]),
            closed: paths(&["/shop", "/shop/.git/config", "/home/.codex", "/home/.aws"]),
            read: paths(&["/shop/.git", "/home/.aws"]),
        };
        for hidden in ["/shop/a.py", "/shop/.git/config"] {
            assert!(bounds.hides(Path::new(hidden)), "{hidden}");
        }
        for open in ["/shopping", "/shop/.git/HEAD", "/home/.codex/auth.json", "/home/.aws/config"]
        {
            assert!(!bounds.hides(Path::new(open)), "{open}");
        }
    }
}
