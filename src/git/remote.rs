//! Fetches from and pushes to `origin`. A push never overwrites what Roll has not seen.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use base64::Engine;

use super::{Repo, Succeed, names};
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::process::{Output, Tool};
use crate::text;

const ORIGIN: &str = "origin";

/// The pauses before a ref that is locked, and has not moved, is tried again.
const LOCK_RETRIES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

pub struct Remote {
    repo: Arc<Repo>,
    url: String,
    /// For an HTTP remote that the owner's own git credentials do not open.
    token: Option<String>,
    needs_token: AtomicBool,
}

/// One ref to change on the remote.
pub struct Push {
    pub name: String,
    /// `None` deletes it.
    pub to: Option<Oid>,
    /// What it must be now, `Some(None)` being absent. With `None`, only a fast-forward will do.
    pub expected: Option<Option<Oid>>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Pushed {
    Done,
    /// Someone else moved one of the refs first.
    Raced,
    /// The remote was reached and said no, in these words.
    Declined(Message),
}

/// The remote was reached, and would not take something.
#[derive(Debug, thiserror::Error)]
#[error("{}", msg!("origin declined {what}: {why}"))]
pub struct Declined {
    pub what: String,
    /// The remote's own words.
    pub why: Message,
}

impl Declined {
    /// Whether the remote blames this file.
    pub fn names(&self, path: &Path) -> bool {
        let (why, path) = (self.why.as_str(), text::one_line(&path.to_string_lossy()));
        let mentions = |words: &[&str]| words.iter().any(|it| why.to_lowercase().contains(it));
        // A name such as `test` or `main` may be any word of the message.
        let is_telling =
            path.contains(['.', '/']) || mentions(&["file", "size", "large", "path", "secret"]);
        let goes_on = |c: char| c.is_alphanumeric() || "/._-".contains(c);
        let stands_alone = |at: usize| {
            let after = &why[at + path.len()..];
            !why[..at].ends_with(goes_on) && !after.trim_start_matches('.').starts_with(goes_on)
        };
        // These are GitHub's words for a token that may not change workflows.
        is_telling
            && !mentions(&["refusing to allow"])
            && why.match_indices(&path).any(|(at, _)| stands_alone(at))
    }
}

impl Repo {
    pub fn origin_url(&self) -> Result<Option<String>> {
        let known =
            self.fast(|repo| Ok(repo.config()?.get_string(&format!("remote.{ORIGIN}.url"))?));
        match known {
            Some(url) => Ok(Some(url)),
            None if self.fast(|repo| Ok(repo.remotes()?.is_empty())) == Some(true) => Ok(None),
            None => self.setting(&format!("remote.{ORIGIN}.url"), None),
        }
    }

    pub fn has_remotes(&self) -> Result<bool> {
        match self.fast(|repo| Ok(!repo.remotes()?.is_empty())) {
            Some(known) => Ok(known),
            None => Ok(!self.git().arg("remote").output()?.stdout.is_empty()),
        }
    }
}

impl Remote {
    pub fn new(repo: Arc<Repo>, url: String, token: Option<String>) -> Self {
        let token = token.filter(|_| url.starts_with("https://") || url.starts_with("http://"));
        Self { repo, url, token, needs_token: AtomicBool::new(false) }
    }

    /// The local ref that follows one of the remote's branches.
    pub fn tracking(branch: &str) -> String {
        format!("refs/remotes/{ORIGIN}/{branch}")
    }

    /// Asks the remote for its default branch, and notes it as `origin/HEAD` as a clone would.
    pub fn fetch_default_branch(&self) -> Result<()> {
        let answer = self.succeed(&["ls-remote", "--symref", ORIGIN, "HEAD"])?.text();
        let branch = answer
            .lines()
            .find_map(|line| line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD"));
        if let Some(branch) = branch {
            let tracking = Self::tracking(branch);
            self.fetch(&[(names::head(branch), tracking.clone())])?;
            self.repo.git().args(["symbolic-ref", &Self::tracking("HEAD"), &tracking]).succeed()?;
        }
        Ok(())
    }

    /// Fails unless the remote answers and has this branch.
    pub fn require_branch(&self, branch: &str) -> Result<()> {
        if self.succeed(&["ls-remote", ORIGIN, &names::head(branch)])?.stdout.is_empty() {
            bail!(msg!("{ORIGIN} has no branch {branch}"));
        }
        Ok(())
    }

    /// A branch there that keeps git from making `branch`, as `roll` does `roll/x`.
    pub fn find_clash(&self, branch: &str) -> Result<Option<String>> {
        let above = branch.match_indices('/').map(|(at, _)| names::head(&branch[..at]));
        let patterns: Vec<String> = above.chain([names::head(&format!("{branch}/*"))]).collect();
        let found = self.list(&patterns)?;
        Ok(found.iter().find_map(|(name, _)| Some(name.strip_prefix("refs/heads/")?.to_owned())))
    }

    /// Fails unless the remote lets this user begin a push. Nothing is sent.
    pub fn check_pushing(&self, commit: &Oid) -> Result<()> {
        let spec = format!("{commit}:refs/roll/trial");
        self.succeed(&["push", "--dry-run", "--force", "--no-follow-tags", ORIGIN, &spec]).map(drop)
    }

    /// The remote's refs whose names end in one of the patterns.
    fn list(&self, patterns: &[String]) -> Result<Vec<(String, Oid)>> {
        let args = ["ls-remote", ORIGIN].into_iter().chain(patterns.iter().map(String::as_str));
        let answer = self.succeed(&args.collect::<Vec<_>>())?.text();
        let rows = answer.lines().filter_map(|line| line.split_once('\t'));
        rows.map(|(oid, name)| Ok((name.to_owned(), oid.parse()?))).collect()
    }

    /// Makes each local ref a copy of the remote's. A name may end in `*`, and only such a name
    /// may be absent there.
    pub fn fetch(&self, refs: &[(String, String)]) -> Result<()> {
        let specs: Vec<String> =
            refs.iter().map(|(theirs, ours)| format!("+{theirs}:{ours}")).collect();
        let mut args =
            vec!["fetch", "--quiet", "--no-tags", "--prune", "--no-write-fetch-head", "--refmap="];
        args.extend(["--no-recurse-submodules", "--no-auto-gc", ORIGIN]);
        args.extend(specs.iter().map(String::as_str));
        let _turn = self.repo.take_turn()?;
        // The second try is for the owner's own fetch, which may have held a ref's lock.
        self.succeed(&args).or_else(|_| self.succeed(&args)).map(drop)
    }

    /// Fetches one ref that may not exist, and returns where it points.
    pub fn fetch_one(&self, name: &str) -> Result<Option<Oid>> {
        let copy = names::fetched(name);
        self.fetch(&[(format!("{name}*"), format!("{copy}*"))])?;
        self.repo.find_ref(&copy)
    }

    /// Changes all of the refs, or none.
    pub fn push(&self, pushes: &[Push]) -> Result<Pushed> {
        fn or_nothing(oid: Option<&Oid>) -> &str {
            oid.map_or("", Oid::as_str)
        }
        let leases = pushes.iter().filter_map(|push| {
            Some(format!(
                "--force-with-lease={}:{}",
                push.name,
                or_nothing(push.expected.as_ref()?.as_ref())
            ))
        });
        let specs =
            pushes.iter().map(|push| format!("{}:{}", or_nothing(push.to.as_ref()), push.name));
        let rest: Vec<String> = leases.chain([ORIGIN.to_owned()]).chain(specs).collect();
        let mut args = vec!["push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"];
        args.extend((pushes.len() > 1).then_some("--atomic"));
        args.extend(rest.iter().map(String::as_str));

        let _turn = self.repo.take_turn()?;
        let mut pauses = LOCK_RETRIES.iter();
        loop {
            let answer = self.run(&args)?;
            let said = text::one_line(&format!("{}\n{}", answer.text(), answer.stderr));
            // The remote says these of a race, but also of a stale lock and of a clash of names.
            let signs = ["cannot lock ref", "failed to update ref", "incorrect old value"];
            let is_locked = signs.iter().any(|sign| said.contains(sign));
            return Ok(match answer.succeeded() {
                true => Pushed::Done,
                false if said.contains("[rejected]") => Pushed::Raced,
                false if is_locked && self.has_moved(pushes)? => Pushed::Raced,
                false if is_locked && let Some(&pause) = pauses.next() => {
                    std::thread::sleep(pause);
                    continue;
                }
                false if is_locked && said.contains(".lock'") => Pushed::Declined(msg!(
                    "a stale lock file is in the way there, and has to be removed ({said})"
                )),
                false if said.contains("[remote rejected]") => {
                    Pushed::Declined(Message::verbatim(said))
                }
                false => bail!(msg!("cannot push to {ORIGIN}: {said}")),
            });
        }
    }

    /// Whether one of the refs is no longer what its push allows.
    fn has_moved(&self, pushes: &[Push]) -> Result<bool> {
        let theirs = self.list(&Vec::from_iter(pushes.iter().map(|push| push.name.clone())))?;
        for Push { name, to, expected } in pushes {
            let now = theirs.iter().find(|(other, _)| other == name).map(|(_, oid)| oid);
            let is_allowed = match (expected, now.zip(to.as_ref())) {
                (Some(expected), _) => now == expected.as_ref(),
                (None, Some((now, to))) => {
                    self.repo.has_object(now)? && self.repo.is_ancestor(now, to)?
                }
                (None, None) => true,
            };
            if !is_allowed {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Sends the large files that `commit` brings, which a pre-push hook would otherwise do.
    pub fn push_large_files(&self, commit: &Oid) -> Result<()> {
        if which::which("git-lfs").is_err() {
            return Ok(());
        }
        // The rule may be in any folder, or in no tracked file, so the pointers are what tells.
        let pointers = ["diff-tree", "-r", "--name-only", "--text", "--no-textconv"];
        let git =
            self.repo.git().args(pointers).args(["-G^oid sha256:[0-9a-f]{64}$", commit.as_str()]);
        if !git.succeed()?.stdout.is_empty() {
            self.succeed(&["lfs", "push", ORIGIN, commit.as_str()])?;
        }
        Ok(())
    }

    fn succeed(&self, args: &[&str]) -> Result<Output> {
        let output = self.run(args)?;
        if !output.succeeded() {
            bail!(msg!("`git {}` on {ORIGIN} failed: {}", args[0], text::one_line(&output.stderr)));
        }
        Ok(output)
    }

    fn run(&self, args: &[&str]) -> Result<Output> {
        let mut git = self.repo.git();
        if std::env::var_os("SSH_ASKPASS").is_none() {
            // Nobody is there to type a passphrase, so fail instead of waiting for one.
            git = git.env("SSH_ASKPASS", "false").env("SSH_ASKPASS_REQUIRE", "force");
        }
        let sends_token = self.needs_token.load(Ordering::Relaxed);
        let output = if sends_token { self.with_token(git) } else { git }.args(args).output()?;
        let was_asked = ["could not read Username", "Authentication failed"];
        if !sends_token
            && self.token.is_some()
            && was_asked.iter().any(|sign| output.stderr.contains(sign))
        {
            self.needs_token.store(true, Ordering::Relaxed);
            return self.run(args);
        }
        Ok(output)
    }

    /// The token goes by the environment, which other users cannot list, and to this URL only.
    fn with_token(&self, git: Tool) -> Tool {
        let Some(token) = &self.token else { return git };
        let login =
            base64::engine::general_purpose::STANDARD.encode(format!("x-access-token:{token}"));
        git.env("ROLL_GIT_HEADER", format!("Authorization: Basic {login}"))
            .arg(format!("--config-env=http.{}.extraHeader=ROLL_GIT_HEADER", self.url))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_blames_a_file_only_by_its_whole_name() {
        for (why, path, wanted) in [
            ("remote: error: File a b/dump.bin is 120.00 MB", "a b/dump.bin", true),
            ("remote: error: File data/dump.bin is 120.00 MB", "dump.bin", false),
            ("remote: - Push cannot contain secrets path: src/keys.py:3", "src/keys.py", true),
            ("remote: not allowed: notes.txt.", "notes.txt", true),
            ("remote: not allowed: notes.txt.bak", "notes.txt", false),
            ("remote: the file 'core' is too large", "core", true),
            (r#"remote: Required status check "test" is expected."#, "test", false),
            ("(refusing to allow a token to update workflow `ci/a.yml`)", "ci/a.yml", false),
        ] {
            let declined = Declined { what: "main".to_owned(), why: why.into() };
            assert_eq!(declined.names(Path::new(path)), wanted, "{why}");
        }
    }
}
