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
pub use sources::PolicyFiles;
pub use subject::SubjectTemplate;
pub use typed::{Key, split_list};

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;

use crate::error::refuse;
use crate::glob::{Anchoring, Globs};
use crate::lang::{Message, msg};

pub const FILE: &str = ".roll/policy.yaml";

pub const MOST_JOBS: u32 = 256;

/// What runs by itself later: CI, git hooks, agents' settings, and what a shell or an editor loads.
#[rustfmt::skip]
const PROTECTED: [&str; 28] = [
    ".github/**", ".{gitea,forgejo}/workflows", ".gitlab-ci.yml", ".gitlab/ci",
    ".{circleci,buildkite}", ".woodpecker*", ".{drone,travis}.yml",
    "{azure,bitbucket}-pipelines.yml", "Jenkinsfile",
    ".{husky,githooks,lefthook}", ".pre-commit-config.yaml", "{.lefthook,lefthook}*.{yml,yaml,toml}",
    ".mcp.json", ".{claude,gemini,pi}/settings*.json", ".{claude,cursor}/hooks*", ".codex",
    ".{cursor,kimi-code,vscode}/mcp.json", ".pi/extensions", ".opencode", "opencode.json*",
    "reasonix.toml", ".{qwen,factory,amp}/{settings,mcp}*.json", ".{factory,cline,clinerules}/hooks*",
    ".goose",
    "**/.envrc", "{.mise,mise}.toml", ".vscode/tasks.json", ".devcontainer*",
];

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
    /// `None` is the default list, which takes a while to compile.
    protect: Option<Globs>,
    pub limits: Limits,
    pub commit_subject: SubjectTemplate,
    pub write_status: bool,
    pub profile: Profile,
    pub evidence: EvidenceSettings,
    pub sandbox: Sandbox,
    pub notify: Option<String>,
    pub github: Hosting,
    pub gitea: Hosting,
    /// Shown with every run and on every review page.
    pub notice: Option<String>,
    pub warnings: Vec<Message>,
    /// The TypeScript Roll's keys that are in the files and change nothing.
    pub unused: Vec<String>,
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
    pub budget: DailyBudget,
    /// What a call of unknown cost counts as, under a budget that the owner set.
    pub unpriced_usd: f64,
    /// The share of a subscription's window, from 0 to 1, in which no card starts.
    pub reserve: f64,
    /// A larger file goes back to the builder as a stray.
    pub file_mb: u32,
    /// So do more new files than this.
    pub new_files: u32,
    /// How long a claim on the remote outlives the loop that made it.
    pub lease: Duration,
    /// How long logs stay, and the work of a failed cycle that is not its card's newest.
    pub keep_logs: Duration,
}

/// What may be spent in any 24 hours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DailyBudget {
    Default,
    Set(f64),
    /// `budget_usd: null`.
    Unlimited,
}

impl DailyBudget {
    pub const KEY: &str = "limits.budget_usd";

    pub fn usd(self) -> Option<f64> {
        match self {
            Self::Default => Some(50.0),
            Self::Set(usd) => Some(usd),
            Self::Unlimited => None,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct EvidenceSettings {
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
            protect: None,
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
                budget: DailyBudget::Default,
                unpriced_usd: 1.0,
                reserve: 0.0,
                file_mb: 50,
                new_files: 1000,
                lease: Duration::from_mins(10),
                keep_logs: Duration::from_hours(30 * 24),
            },
            commit_subject: SubjectTemplate::default(),
            write_status: true,
            profile: Profile::Standard,
            evidence: EvidenceSettings::default(),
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
        PolicyFiles::load(root)?.read()
    }

    pub fn require_test(&self) -> Result<&str> {
        self.test.as_deref().ok_or_else(|| {
            refuse(
                "there is no test command, and Roll merges nothing untested",
                msg!(
                    "add a line such as `test: cargo test` to {FILE}, or let `roll init` find one"
                ),
            )
        })
    }

    /// Whether `protect` names `path`.
    pub fn protects(&self, path: &Path) -> bool {
        static DEFAULT: LazyLock<Globs> =
            LazyLock::new(|| Globs::new(&PROTECTED, Anchoring::Broad).expect("a valid glob"));
        self.protect.as_ref().unwrap_or_else(|| &DEFAULT).is_match(path)
    }
}
