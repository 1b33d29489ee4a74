//! What the owner is working on right now, for a hook that has to answer at once.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::{Succeed, fields, git_in};

#[derive(Debug, Default)]
pub struct Touched {
    /// `HEAD` when it is detached, and empty when git cannot tell.
    pub branch: String,
    /// The tracked files that are edited, staged, or in the last commit.
    pub files: Vec<String>,
}

impl Touched {
    /// Asks git's four questions side by side. One that fails, as in a repository with a single
    /// commit or in no repository, or that takes over two seconds, adds nothing.
    pub fn load(folder: &Path) -> Self {
        let ask = |command: &[&str], about: &[&str]| {
            let git = git_in(folder).args(command).args(about).timeout(Duration::from_secs(2));
            git.succeed().map_or(Vec::new(), |output| output.stdout)
        };
        std::thread::scope(|scope| {
            let diff = &["diff", "--name-only", "-z", "--no-relative"];
            let lists = [&[][..], &["--cached"], &["HEAD~1", "HEAD", "--"]]
                .map(|about| scope.spawn(move || ask(diff, about)));
            let branch = ask(&["rev-parse", "--abbrev-ref"], &["HEAD"]);
            let lists: Vec<u8> = lists.into_iter().flat_map(|list| list.join()).flatten().collect();
            let files: BTreeSet<_> = fields(&lists).map(String::from_utf8_lossy).collect();
            Self {
                branch: String::from_utf8_lossy(&branch).trim_end().to_owned(),
                files: files.into_iter().map(String::from).collect(),
            }
        })
    }
}
