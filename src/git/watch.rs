//! Knows, without reading a worktree, that nothing in it has changed.
//!
//! Most tests and checks write only to ignored folders, and finding that out from git means a look
//! at every file. The kernel can say so for free. This is only ever a shortcut: with any doubt, or
//! on a system without inotify, the answer is that something has changed.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum FsChange {
    Nothing,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only inotify can tell"))]
    Files,
    /// Folders came or went, so the watch no longer covers the worktree.
    Folders,
}

pub(super) use system::Watch;

#[cfg(target_os = "linux")]
mod system {
    use std::collections::HashSet;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::{Path, PathBuf};
    use std::sync::Arc;
    use std::sync::LazyLock;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    use super::FsChange;

    /// A user has only so many watches, and editors and test runners need them too.
    const MOST_WORKTREES: usize = 16;
    const MOST_FOLDERS: usize = 2000;

    static WATCHING: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

    pub struct Watch {
        events: OwnedFd,
        /// The watch on the top folder.
        top: i32,
        folders: HashSet<i32>,
        _counted: Arc<()>,
    }

    impl Watch {
        /// `None` when the system has no watch to spare.
        pub fn new() -> Option<Self> {
            let counted = Some(Arc::clone(&WATCHING))
                .filter(|all| Arc::strong_count(all) <= MOST_WORKTREES + 1)?;
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { events, top: 0, folders: HashSet::new(), _counted: counted })
        }

        /// Watches `top` and these folders in it. Returns whether it could.
        pub fn cover(&mut self, top: &Path, folders: &[PathBuf]) -> bool {
            let changes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            let names =
                WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MOVE_SELF;
            let watch = |folder: &Path| {
                inotify::add_watch(
                    &self.events,
                    folder,
                    changes | names | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW,
                )
            };
            let Ok(first) = watch(top) else { return false };
            self.top = first;
            folders.len() <= MOST_FOLDERS
                && folders.iter().all(|folder| {
                    watch(&top.join(folder)).map(|added| self.folders.insert(added)).is_ok()
                })
        }

        pub fn clear(&mut self) {
            for watch in self.folders.drain().chain([self.top]) {
                // A folder that is gone has taken its watch along.
                _ = inotify::remove_watch(&self.events, watch);
            }
        }

        /// What has happened since it was last asked.
        pub fn take(&mut self) -> FsChange {
            let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
            let mut events = inotify::Reader::new(&self.events, &mut buffer);
            let doubtful = ReadFlags::ISDIR
                | ReadFlags::QUEUE_OVERFLOW
                | ReadFlags::IGNORED
                | ReadFlags::MOVE_SELF;
            let mut change = FsChange::Nothing;
            loop {
                change = change.max(match events.next() {
                    Err(Errno::AGAIN) => return change,
                    Err(_) => return FsChange::Folders,
                    Ok(event) if event.events().intersects(doubtful) => FsChange::Folders,
                    // Roll itself rewrites the pointer around every child.
                    Ok(event) if event.wd() == self.top && event.file_name() == Some(c".git") => {
                        FsChange::Nothing
                    }
                    Ok(_) => FsChange::Files,
                });
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::path::{Path, PathBuf};

    pub enum Watch {}

    impl Watch {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn cover(&mut self, _: &Path, _: &[PathBuf]) -> bool {
            match *self {}
        }

        pub fn clear(&mut self) {}

        pub fn take(&mut self) -> super::FsChange {
            match *self {}
        }
    }
}
