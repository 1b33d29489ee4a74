//! Fetches from and pushes to `origin`. A push never overwrites what Roll has not seen.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};
use base64::Engine;

use super::{Repo, Succeed, names};
use crate::ids::Oid;
use crate::process::{Output, Tool};
use crate::text;

const ORIGIN: &str = "origin";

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
    Declined(String),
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
            bail!("{ORIGIN} has no branch {branch}");
        }
        Ok(())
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
        let answer = self.run(&args)?;
        let said = format!("{}\n{}", answer.text(), answer.stderr);
        let lost_a_race =
            ["[rejected]", "cannot lock ref", "failed to update ref", "incorrect old value"];
        match answer.succeeded() {
            true => Ok(Pushed::Done),
            false if lost_a_race.iter().any(|sign| said.contains(sign)) => Ok(Pushed::Raced),
            false if said.contains("[remote rejected]") => {
                Ok(Pushed::Declined(text::one_line(&said)))
            }
            false => bail!("cannot push to {ORIGIN}: {}", text::one_line(&said)),
        }
    }

    /// Sends the large files of `commit`, which a pre-push hook would otherwise do.
    pub fn push_large_files(&self, commit: &Oid) -> Result<()> {
        let attributes = self.repo.load_file(commit, ".gitattributes")?.unwrap_or_default();
        if String::from_utf8_lossy(&attributes).contains("filter=lfs")
            && which::which("git-lfs").is_ok()
        {
            self.succeed(&["lfs", "push", ORIGIN, commit.as_str()])?;
        }
        Ok(())
    }

    fn succeed(&self, args: &[&str]) -> Result<Output> {
        let output = self.run(args)?;
        if !output.succeeded() {
            bail!("`git {}` on {ORIGIN} failed: {}", args[0], text::one_line(&output.stderr));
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
