//! A real git repository, reached with none of the machine's own git settings.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone, Debug)]
pub struct Repo {
    pub path: PathBuf,
}

impl Repo {
    /// A new repository with no commit.
    pub fn init(path: &Path, branch: &str) -> Self {
        fs::create_dir_all(path).unwrap();
        let repo = Self { path: path.to_owned() };
        repo.git(["init", "-q", "-b", branch]);
        repo
    }

    /// Makes a bare copy at `path`, and makes it this repository's origin.
    pub fn publish(&self, path: &Path) -> Self {
        self.git(["clone", "-q", "--bare", ".", path.to_str().unwrap()]);
        self.git(["remote", "add", "origin", path.to_str().unwrap()]);
        self.git(["fetch", "-q", "origin"]);
        let branch = self.git(["branch", "--show-current"]);
        self.git(["branch", "-u", &format!("origin/{branch}")]);
        Self { path: path.to_owned() }
    }

    /// Standard output without its last newline, or else standard error.
    pub fn try_git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Result<String, String> {
        let args: Vec<&str> = args.into_iter().collect();
        let output = Command::new("git")
            .args(["-c", "user.name=Someone", "-c", "user.email=someone@example.com"])
            // Git's upkeep after a commit goes on in the background, and leaves a lock meanwhile.
            .args(["-c", "maintenance.auto=false", "-c", "gc.auto=0"])
            .args(&args)
            .current_dir(&self.path)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_CONFIG_GLOBAL", "/dev/null")])
            .output()
            .expect("git is installed");
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned()),
            false => Err(format!("git {args:?}: {}", String::from_utf8_lossy(&output.stderr))),
        }
    }

    #[track_caller]
    pub fn git<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> String {
        self.try_git(args).unwrap()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// A file in the work tree.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path.join(path)).expect(path)
    }

    /// Commits these files, and returns the commit.
    pub fn commit(&self, message: &str, files: &[(&str, &str)]) -> String {
        for (path, text) in files {
            self.write(path, text);
            self.git(["add", "--", path]);
        }
        self.git(["commit", "-q", "--allow-empty", "-m", message]);
        self.tip("HEAD")
    }

    /// Someone else's commit on `branch` of a bare repository. A new branch starts at `HEAD`.
    pub fn push(&self, branch: &str, message: &str, files: &[(&str, &str)]) -> String {
        let start = self.try_git(["rev-parse", "--verify", branch]).unwrap_or("HEAD".to_owned());
        let commit = self.in_checkout(&start, |checkout| checkout.commit(message, files));
        self.git(["update-ref", &format!("refs/heads/{branch}"), &commit]);
        commit
    }

    /// Runs `work` in a throwaway checkout of `commit`.
    pub fn in_checkout<T>(&self, commit: &str, work: impl FnOnce(&Repo) -> T) -> T {
        let scratch = tempfile::tempdir().unwrap();
        let checkout = Repo { path: scratch.path().join("checkout") };
        self.git(["worktree", "add", "-q", "--detach", checkout.path.to_str().unwrap(), commit]);
        let result = work(&checkout);
        self.git(["worktree", "remove", "--force", checkout.path.to_str().unwrap()]);
        result
    }

    #[track_caller]
    pub fn tip(&self, revision: &str) -> String {
        self.git(["rev-parse", "--verify", revision])
    }

    /// A file's text at `revision` without its last newline, if it is there.
    pub fn show(&self, revision: &str, path: &str) -> Option<String> {
        let is_there = self.files(revision).iter().any(|file| file == path);
        is_there.then(|| self.git(["show", &format!("{revision}:{path}")]))
    }

    pub fn files(&self, revision: &str) -> Vec<String> {
        let names = self.git(["ls-tree", "-r", "-z", "--name-only", revision]);
        names.split_terminator('\0').map(str::to_owned).collect()
    }

    /// The full names of the refs below `prefix`.
    pub fn refs(&self, prefix: &str) -> Vec<String> {
        self.git(["for-each-ref", "--format=%(refname)", prefix])
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// The cards that the trailers on `branch` name, oldest first.
    pub fn merged(&self, branch: &str) -> Vec<String> {
        let format = "--format=%(trailers:key=Roll-Card,valueonly)";
        let cards = self.git(["log", "--reverse", "--first-parent", format, branch]);
        cards.split_whitespace().map(str::to_owned).collect()
    }
}
