//! `.roll/policy.yaml`: how this project is tested, limited and landed.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use globset::{GlobBuilder, GlobSet};

use super::parse_duration;
use crate::config::yaml::{Document, Node};
use crate::error::refuse;

pub const FILE: &str = ".roll/policy.yaml";

pub const MOST_JOBS: u32 = 256;

#[derive(Clone, Debug)]
pub struct Policy {
    pub test: Option<String>,
    pub setup: Option<String>,
    /// Serves the project on `PORT`, for screenshots.
    pub serve: Option<String>,
    pub base: Option<String>,
    /// `None` is `auto`.
    pub forge: Option<ForgeKind>,
    pub jobs: u32,
    /// How many gates may run at once.
    pub gates: u32,
    pub copy: Vec<Placed<PathBuf>>,
    pub protect: GlobSet,
    pub limits: Limits,
    pub write_status: bool,
    pub profile: Profile,
    pub evidence: Evidence,
    pub sandbox: Sandbox,
    pub notify: Option<String>,
    pub github: Hosting,
    pub gitea: Hosting,
    /// Shown with every run and on every review page.
    pub notice: Option<String>,
    pub warnings: Vec<String>,
}

/// A value that can only be judged later, with the `path:line` to blame then.
#[derive(Clone, Debug)]
pub struct Placed<T> {
    pub value: T,
    pub place: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ForgeKind {
    Local,
    Git,
    Github,
    Gitea,
}

#[derive(Clone, Debug)]
pub struct Limits {
    pub attempts: u32,
    pub revisions: u32,
    pub agent_timeout: Duration,
    /// How long an agent may go without printing.
    pub agent_silence: Option<Duration>,
    pub agent_tokens: Option<u64>,
    pub test_timeout: Duration,
    pub test_silence: Option<Duration>,
    pub wait: Duration,
    /// A day's spend.
    pub budget_usd: Option<f64>,
    /// How long a claim on the remote outlives the loop that made it.
    pub lease: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub require: Require,
    /// Globs that replace Roll's own idea of which files are tests.
    pub test_files: Option<Vec<String>>,
    pub browser: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Require {
    #[default]
    Passes,
    Proven,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    Standard,
    /// Every criterion must be proven, whatever `evidence.require` says.
    Verified,
    /// A designer plans each card before it is built.
    Designed,
}

#[derive(Clone, Debug, Default)]
pub struct Sandbox {
    pub off: bool,
    pub write: Vec<Placed<PathBuf>>,
}

#[derive(Clone, Debug)]
pub struct Hosting {
    pub repo: Option<String>,
    /// `api_url` for GitHub, and `url` for Gitea.
    pub url: Option<String>,
    pub merge: MergeBy,
    pub ci_required: bool,
    pub poll: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeBy {
    Squash,
    Merge,
    Rebase,
    Manual,
}

impl Default for Policy {
    fn default() -> Self {
        let hosting = Hosting {
            repo: None,
            url: None,
            merge: MergeBy::Squash,
            ci_required: true,
            poll: Duration::from_secs(10),
        };
        Self {
            test: None,
            setup: None,
            serve: None,
            base: None,
            forge: None,
            jobs: 1,
            gates: std::thread::available_parallelism()
                .map_or(2, |cores| (cores.get() as u32 / 2).max(2)),
            copy: Vec::new(),
            protect: glob_set(&[".github/**".to_owned()]).expect("a valid glob"),
            limits: Limits {
                attempts: 3,
                revisions: 2,
                agent_timeout: Duration::from_mins(45),
                agent_silence: None,
                agent_tokens: None,
                test_timeout: Duration::from_mins(20),
                test_silence: None,
                wait: Duration::from_hours(6),
                budget_usd: None,
                lease: Duration::from_mins(10),
            },
            write_status: true,
            profile: Profile::Standard,
            evidence: Evidence::default(),
            sandbox: Sandbox::default(),
            notify: None,
            github: hosting.clone(),
            gitea: hosting,
            notice: None,
            warnings: Vec::new(),
        }
    }
}

impl Policy {
    /// A project without the file has the defaults.
    pub fn load(root: &Path) -> Result<Self> {
        let document = Document::load(&root.join(FILE))?;
        let named = document.as_ref().map(|file| profile(&file.root())).transpose()?.flatten();
        let mut policy = document.map_or_else(|| Ok(Self::default()), Self::read)?;
        policy.profile = named.map_or_else(|| load_older_profile(root), Ok)?;
        if policy.profile == Profile::Verified {
            policy.evidence.require = Require::Proven;
        }
        Ok(policy)
    }

    fn read(document: Document) -> Result<Self> {
        let (top, default) = (document.root(), Self::default());
        top.expect_keys(&[
            "test",
            "setup",
            "serve",
            "base",
            "forge",
            "jobs",
            "gates",
            "copy",
            "protect",
            "limits",
            "write_status",
            "profile",
            "execution_policy",
            "evidence",
            "sandbox",
            "notify",
            "github",
            "gitea",
            "notice",
        ])?;
        let forges = [
            ("auto", None),
            ("local", Some(ForgeKind::Local)),
            ("git", Some(ForgeKind::Git)),
            ("github", Some(ForgeKind::Github)),
            ("gitea", Some(ForgeKind::Gitea)),
        ];
        let policy = Self {
            test: top.read("test", command)?.flatten(),
            setup: top.read("setup", command)?.flatten(),
            serve: top.read("serve", command)?.flatten(),
            base: top.read("base", branch)?,
            forge: top.read("forge", |node| node.one_of(&forges))?.flatten(),
            jobs: top.read("jobs", |node| whole(node, 1, MOST_JOBS))?.unwrap_or(default.jobs),
            gates: top.read("gates", |node| whole(node, 1, MOST_JOBS))?.unwrap_or(default.gates),
            copy: top.read("copy", |node| placed(node, inside_project))?.unwrap_or(default.copy),
            protect: top
                .read("protect", |node| glob_set(&globs(node)?))?
                .unwrap_or(default.protect),
            limits: top
                .read("limits", |node| limits(node, &default.limits))?
                .unwrap_or(default.limits),
            write_status: top.read("write_status", Node::flag)?.unwrap_or(default.write_status),
            profile: default.profile,
            evidence: top.read("evidence", evidence)?.unwrap_or(default.evidence),
            sandbox: top.read("sandbox", sandbox)?.unwrap_or(default.sandbox),
            notify: top.read("notify", command)?.flatten(),
            github: top
                .read("github", |node| hosting(node, "api_url", &default.github))?
                .unwrap_or(default.github),
            gitea: top
                .read("gitea", |node| hosting(node, "url", &default.gitea))?
                .unwrap_or(default.gitea),
            notice: top.read("notice", Node::text)?,
            warnings: Vec::new(),
        };
        Ok(Self { warnings: document.into_warnings(), ..policy })
    }

    pub fn require_test(&self) -> Result<&str> {
        self.test.as_deref().ok_or_else(|| {
            refuse(
                "there is no test command, and Roll merges nothing untested",
                format!(
                    "add a line such as `test: cargo test` to {FILE}, or let `roll init` find one"
                ),
            )
        })
    }

    /// Whether a change to `path` waits for the owner's approval.
    pub fn protects(&self, path: &Path) -> bool {
        // The notify script runs unconfined, so a card that could change it could do anything.
        let mut notify = self.notify.iter().flat_map(|command| {
            command.split(|c: char| c.is_whitespace() || "'\";&|()".contains(c))
        });
        self.protect.is_match(path)
            || notify.any(|word| {
                Path::new(word.trim_start_matches("./")) == path
                    || (word.starts_with('/') && Path::new(word).ends_with(path))
            })
    }
}

/// `profile`, or else the TypeScript Roll's name for it.
fn profile(top: &Node) -> Result<Option<Profile>> {
    let names = [
        ("standard", Profile::Standard),
        ("verified", Profile::Verified),
        ("designed", Profile::Designed),
    ];
    let named = top.get("profile").or_else(|| top.get("execution_policy")?.get("default_profile"));
    named.map(|node| node.one_of(&names)).transpose()
}

/// The TypeScript Roll keeps it with the agents. That file is parsed only if it speaks of a profile,
/// so that a mistake elsewhere in it stops only the commands that need an agent.
fn load_older_profile(root: &Path) -> Result<Profile> {
    let path = root.join(".roll/agents.yaml");
    let file = crate::files::load_text(&path, crate::files::MIB)?;
    let Some(file) = file.filter(|file| file.text.contains("default_profile")) else {
        return Ok(Profile::Standard);
    };
    Ok(profile(&Document::parse(&path, &file.text)?.root())?.unwrap_or(Profile::Standard))
}

fn limits(node: &Node, default: &Limits) -> Result<Limits> {
    node.expect_keys(&[
        "attempts",
        "revisions",
        "agent_timeout",
        "agent_silence",
        "agent_tokens",
        "test_timeout",
        "test_silence",
        "wait",
        "budget_usd",
        "lease",
    ])?;
    Ok(Limits {
        attempts: node.read("attempts", |node| whole(node, 1, 1000))?.unwrap_or(default.attempts),
        revisions: node
            .read("revisions", |node| whole(node, 0, 1000))?
            .unwrap_or(default.revisions),
        agent_timeout: node.read("agent_timeout", some_time)?.unwrap_or(default.agent_timeout),
        agent_silence: node.read("agent_silence", some_time)?,
        agent_tokens: node.read("agent_tokens", |node| whole(node, 1, u32::MAX))?.map(u64::from),
        test_timeout: node.read("test_timeout", some_time)?.unwrap_or(default.test_timeout),
        test_silence: node.read("test_silence", some_time)?,
        wait: node.read("wait", span)?.unwrap_or(default.wait),
        budget_usd: node.read("budget_usd", Node::number)?,
        lease: node.read("lease", some_time)?.unwrap_or(default.lease),
    })
}

fn evidence(node: &Node) -> Result<Evidence> {
    node.expect_keys(&["require", "test_files", "browser"])?;
    let levels = [("passes", Require::Passes), ("proven", Require::Proven)];
    Ok(Evidence {
        require: node.read("require", |node| node.one_of(&levels))?.unwrap_or_default(),
        test_files: node.read("test_files", globs)?,
        browser: node.read("browser", Node::name)?,
    })
}

fn sandbox(node: &Node) -> Result<Sandbox> {
    node.expect_keys(&["mode", "write"])?;
    let modes = [("on", false), ("off", true)];
    let off = |node: &Node| node.flag().map(|on| !on).or_else(|_| node.one_of(&modes));
    Ok(Sandbox {
        off: node.read("mode", off)?.unwrap_or(false),
        write: node
            .read("write", |node| placed(node, |item| Ok(item.name()?.into())))?
            .unwrap_or_default(),
    })
}

fn hosting(node: &Node, url_key: &str, default: &Hosting) -> Result<Hosting> {
    node.expect_keys(&["repo", url_key, "merge", "ci", "poll"])?;
    let repo = |node: &Node| {
        let name = node.name()?;
        let is_part = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        match name.split_once('/') {
            Some((owner, repo)) if is_part(owner) && is_part(repo) => Ok(name),
            _ => Err(node.wrong(format!("cannot be `{name}`"), "write it as owner/name")),
        }
    };
    let url = |node: &Node| match node.name()? {
        url if url.starts_with("https://") || url.starts_with("http://") => {
            Ok(url.trim_end_matches('/').to_owned())
        }
        url => {
            Err(node.wrong(format!("cannot be `{url}`"), "write a URL that starts with https://"))
        }
    };
    let methods = [
        ("squash", MergeBy::Squash),
        ("merge", MergeBy::Merge),
        ("rebase", MergeBy::Rebase),
        ("manual", MergeBy::Manual),
    ];
    let ci = [("required", true), ("none", false)];
    Ok(Hosting {
        repo: node.read("repo", repo)?,
        url: node.read(url_key, url)?,
        merge: node.read("merge", |node| node.one_of(&methods))?.unwrap_or(default.merge),
        ci_required: node.read("ci", |node| node.one_of(&ci))?.unwrap_or(default.ci_required),
        poll: node.read("poll", some_time)?.unwrap_or(default.poll),
    })
}

/// A blank command is no command: as a test it would pass everything.
fn command(node: &Node) -> Result<Option<String>> {
    Ok(Some(node.text()?.trim().to_owned()).filter(|command| !command.is_empty()))
}

fn branch(node: &Node) -> Result<String> {
    let name = node.name()?;
    if name.contains([' ', '~', '^', ':', '?', '*', '[', '\\']) || name.contains("..") {
        return Err(node.wrong(format!("cannot be `{name}`"), "write the name of a branch"));
    }
    Ok(name)
}

fn whole(node: &Node, least: u32, most: u32) -> Result<u32> {
    let text = node.text()?;
    let number = text.trim().parse().ok().filter(|number| (least..=most).contains(number));
    number.ok_or_else(|| {
        node.wrong(
            format!("cannot be `{text}`"),
            format!("write a whole number from {least} to {most}"),
        )
    })
}

fn span(node: &Node) -> Result<Duration> {
    let text = node.text()?;
    parse_duration(&text).map_err(|_| {
        node.wrong(format!("cannot be `{text}`"), "write a length of time, such as 30s, 45m or 6h")
    })
}

fn some_time(node: &Node) -> Result<Duration> {
    Some(span(node)?)
        .filter(|span| !span.is_zero())
        .ok_or_else(|| node.wrong("cannot be zero", "write a length of time, such as 45m"))
}

fn placed<T>(node: &Node, read: impl Fn(&Node) -> Result<T>) -> Result<Vec<Placed<T>>> {
    node.items().iter().map(|item| Ok(Placed { value: read(item)?, place: item.place() })).collect()
}

fn inside_project(node: &Node) -> Result<PathBuf> {
    let name = node.name()?;
    let path: PathBuf =
        Path::new(&name).components().filter(|part| *part != Component::CurDir).collect();
    let is_plain =
        path.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"));
    if !is_plain || path.as_os_str().is_empty() {
        return Err(node.wrong(
            format!("cannot hold `{name}`"),
            "write a path inside the project, such as .env",
        ));
    }
    Ok(path)
}

fn globs(node: &Node) -> Result<Vec<String>> {
    let glob = |item: &Node| {
        let glob = item.text()?.trim().to_owned();
        match glob_set(std::slice::from_ref(&glob)) {
            Ok(_) => Ok(glob),
            Err(error) => Err(item
                .wrong(format!("holds a broken pattern: {error}"), "write a glob, such as src/**")),
        }
    };
    node.items().iter().map(glob).collect()
}

/// Errs on the side of matching: a folder covers what is in it, and `*` crosses folders.
fn glob_set(globs: &[String]) -> Result<GlobSet> {
    let mut set = GlobSet::builder();
    for glob in globs {
        let glob = glob.trim_start_matches("./").trim_matches('/');
        for pattern in [glob.to_owned(), format!("{glob}/**")] {
            set.add(GlobBuilder::new(&pattern).case_insensitive(true).build()?);
        }
    }
    Ok(set.build()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Policy> {
        Policy::read(Document::parse(Path::new("policy.yaml"), text)?)
    }

    #[test]
    fn a_wrong_value_is_named_with_its_line() {
        for (text, start) in [
            ("test: x\njobs: many\n", "policy.yaml:2: `jobs` cannot be `many`"),
            ("limits:\n  wait: 1h\n  attempts: 0\n", "policy.yaml:3: `limits.attempts`"),
            ("copy:\n  - .env\n  - ../other\n", "policy.yaml:3: `copy`"),
            ("forge: gitlab\n", "policy.yaml:1: `forge`"),
        ] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.starts_with(start), "{error}");
        }
    }

    #[test]
    fn an_unknown_key_is_a_warning_with_the_nearest_one() {
        let policy = read("limits: {atempts: 1}\n").unwrap();
        assert_eq!(policy.limits.attempts, 3);
        assert!(policy.warnings[0].contains("`attempts`"), "{:?}", policy.warnings);
    }

    #[test]
    fn workflows_are_protected_by_default_and_the_notify_script_always() {
        assert!(read("test: x").unwrap().protects(Path::new(".github/workflows/ci.yml")));
        let policy = read("protect: [deploy/]\nnotify: sh ./bin/tell-me --loud").unwrap();
        let protects = |path: &str| policy.protects(Path::new(path));
        assert!(protects("deploy/a/b") && protects("bin/tell-me"));
        assert!(!protects("deploy.md") && !protects(".github/x"));
    }
}
