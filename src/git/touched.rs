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
    /// Asks git two questions side by side. One that fails, as in a repository with a single commit
    /// or in no repository, or that takes over two seconds, adds nothing.
    pub fn load(folder: &Path) -> Self {
        let ask = |args: &[&str]| {
            let git = git_in(folder).args(args).timeout(Duration::from_secs(2));
            git.succeed().map_or(Vec::new(), |output| output.stdout)
        };
        let status = [
            "status",
            "--porcelain",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--untracked-files=no",
        ];
        let committed = ["diff", "--name-only", "-z", "--no-relative", "HEAD~1", "HEAD", "--"];
        let (status, committed) = crate::threads::both(|| ask(&status), || ask(&committed));
        Self::parse(&status, &committed)
    }

    fn parse(status: &[u8], committed: &[u8]) -> Self {
        let mut rows = fields(status);
        let heading = rows.next().map(String::from_utf8_lossy).unwrap_or_default();
        let heading =
            heading.strip_prefix("## ").filter(|rest| !rest.starts_with("No commits yet on "));
        let branch = heading.and_then(|rest| rest.split("...").next()?.split(' ').next());

        let mut files: BTreeSet<&[u8]> = fields(committed).collect();
        while let Some((state, path)) = rows.next().and_then(|row| row.split_at_checked(3)) {
            files.insert(path);
            // A rename or a copy is followed by where it came from.
            if state.contains(&b'R') || state.contains(&b'C') {
                rows.next();
            }
        }
        let files = files.into_iter().map(|path| String::from_utf8_lossy(path).into_owned());
        Self { branch: branch.unwrap_or_default().to_owned(), files: files.collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_gives_the_branch_and_each_files_present_name() {
        let touched = Touched::parse(
            b"## fix/a...origin/b [different]\0R  new\0old name\0 M a b\0",
            b"new\0z\0",
        );
        assert_eq!(
            (touched.branch.as_str(), touched.files),
            ("fix/a", ["a b", "new", "z"].map(String::from).into())
        );
        assert_eq!(Touched::parse(b"## HEAD (no branch)\0", b"").branch, "HEAD");
        assert_eq!(Touched::parse(b"## No commits yet on main\0", b"").branch, "");
    }
}
