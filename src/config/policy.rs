//! `.roll/policy.yaml`: how this project is tested, limited and landed.

mod former;
mod settings;
mod sources;
mod subject;
#[cfg(test)]
mod tests;
mod typed;
mod values;

pub use settings::{MOST_STRIKES, SETTINGS, Setting};
pub use sources::Sources;
pub use subject::Subject;
pub use typed::{Key, split_list};

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use globset::GlobSet;

use crate::error::refuse;

pub const FILE: &str = ".roll/policy.yaml";

pub const MOST_JOBS: u32 = 256;

#[derive(Clone, Debug)]
pub struct Policy {
    pub test: Option<String>,
    pub setup: Option<String>,
    /// The only files that `setup` depends on.
    pub setup_on: Option<Globs>,
    /// More ignored files and folders that stay in a gate's slot.
    pub keep: Globs,
    /// Serves the project on `PORT`, for screenshots.
    pub serve: Option<String>,
    pub base: Option<String>,
    /// `None` is `auto`.
    pub forge: Option<ForgeKind>,
    pub jobs: u32,
    /// How many gates may run at once.
    pub gates: u32,
    pub copy: Vec<Placed<PathBuf>>,
    protect: Globs,
    pub limits: Limits,
    pub commit_subject: Subject,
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
    /// The TypeScript Roll's keys that are in the files and change nothing.
    pub unused: Vec<String>,
}

/// Patterns for paths in the project.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    globs: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub fn is_match(&self, path: &Path) -> bool {
        self.set.is_match(path)
    }

    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }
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
    /// This many failures in a row that are no card's fault pause the loop.
    pub pause_after: u32,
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
    /// How old a cycle's logs must be for `roll loop gc` to remove them.
    pub keep_logs: Duration,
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
    pub read: Vec<Placed<PathBuf>>,
    /// The secret-looking variables that tests and checks get.
    pub env: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Hosting {
    pub repo: Option<String>,
    /// `api_url` for GitHub, and `url` for Gitea.
    pub url: Option<String>,
    pub merge: MergeBy,
    pub ci_required: bool,
    /// The checks that never hold a card back.
    pub ignore_checks: Vec<String>,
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
        let globs = vec![".github/**".to_owned()];
        let hosting = Hosting {
            repo: None,
            url: None,
            merge: MergeBy::Squash,
            ci_required: true,
            ignore_checks: Vec::new(),
            poll: Duration::from_secs(10),
        };
        Self {
            test: None,
            setup: None,
            setup_on: None,
            keep: Globs::default(),
            serve: None,
            base: None,
            forge: None,
            jobs: 1,
            gates: std::thread::available_parallelism()
                .map_or(2, |cores| (cores.get() as u32 / 2).max(2)),
            copy: Vec::new(),
            protect: Globs { set: values::glob_set(&globs).expect("a valid glob"), globs },
            limits: Limits {
                attempts: 3,
                revisions: 2,
                pause_after: 3,
                agent_timeout: Duration::from_mins(45),
                agent_silence: None,
                agent_tokens: None,
                test_timeout: Duration::from_mins(20),
                test_silence: None,
                wait: Duration::from_hours(6),
                budget_usd: None,
                lease: Duration::from_mins(10),
                keep_logs: Duration::from_hours(30 * 24),
            },
            commit_subject: Subject::default(),
            write_status: true,
            profile: Profile::Standard,
            evidence: Evidence::default(),
            sandbox: Sandbox::default(),
            notify: None,
            github: hosting.clone(),
            gitea: hosting,
            notice: None,
            warnings: Vec::new(),
            unused: Vec::new(),
        }
    }
}

impl Policy {
    /// A project without the file has the defaults.
    pub fn load(root: &Path) -> Result<Self> {
        Sources::load(root)?.read()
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
