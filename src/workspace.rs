//! The project that a command runs in: its repository, its settings and Roll's folders for it.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::config::policy::Policy;
use crate::error::refuse;
use crate::files;
use crate::git::Repo;
use crate::lang::{Message, msg};
use crate::ledger::Ledger;
use crate::model::LogName;
use crate::templates::Templates;

pub struct Workspace {
    pub repo: Arc<Repo>,
    pub policy: Policy,
    pub templates: Templates,
    /// `$ROLL_HOME`, by default `~/.roll`.
    pub home: PathBuf,
}

/// Proof that this process is the repository's one loop. The kernel drops it with the process.
pub struct LoopLock(#[expect(dead_code, reason = "held, not read")] File);

impl Workspace {
    pub fn open_here() -> Result<Self> {
        Self::open(&env::current_dir().context("cannot tell which folder this is")?, find_home()?)
    }

    pub fn open(folder: &Path, home: PathBuf) -> Result<Self> {
        let workspace = Self::open_without_policy(folder, home)?;
        Ok(Self { policy: Policy::load(workspace.root())?, ..workspace })
    }

    /// With the default policy, for a command that must work whatever is wrong with the project's.
    pub fn open_without_policy(folder: &Path, home: PathBuf) -> Result<Self> {
        let mut repo = Repo::discover(folder)?;
        // `.roll/` may be a repository of its own, inside the project's.
        if let Some(project) = repo.root().parent().filter(|_| repo.root().ends_with(".roll")) {
            repo = Repo::discover(project)?;
        }
        let (policy, templates) = (Policy::default(), Templates::new(repo.root()));
        Ok(Self { repo: Arc::new(repo), policy, templates, home })
    }

    pub fn root(&self) -> &Path {
        self.repo.root()
    }

    /// Holds the ledger, the logs and the locks.
    pub fn state_dir(&self) -> PathBuf {
        self.repo.common_dir().join("roll")
    }

    pub fn open_ledger(&self) -> Result<Ledger> {
        Ledger::open(&self.state_dir())
    }

    pub fn log_path(&self, log: &LogName) -> PathBuf {
        self.state_dir().join(&log.0)
    }

    /// Has git ignore the pages that Roll draws under `.roll/`. A file that it makes for this ignores
    /// itself too, so nothing is left to commit.
    pub fn ignore_generated(&self) -> Result<()> {
        const RULES: &str = include_str!("../templates/generated.gitignore");
        let (path, mark) = (self.root().join(".roll/.gitignore"), RULES.lines().next());
        crate::config::edit::rewrite(&path, |old| {
            Ok(match old {
                "" => format!("{RULES}/.gitignore\n"),
                _ if old.lines().any(|line| Some(line) == mark) => old.to_owned(),
                _ => format!("{old}\n{RULES}"),
            })
        })
        .map(drop)
    }

    /// Tells this repository from every other on the machine, as in `shop-1a2b3c4d5e`.
    pub fn slug(&self) -> String {
        let common = self.repo.common_dir();
        let named = common.parent().filter(|_| common.ends_with(".git")).unwrap_or(common);
        let name = named.file_name().unwrap_or_default().to_string_lossy();
        let name: String =
            name.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(24).collect();
        format!("{name}-{}", digest(common.as_os_str().as_encoded_bytes()))
            .trim_start_matches('-')
            .to_owned()
    }

    pub fn lock_loop(&self) -> Result<LoopLock> {
        self.try_lock_loop()?.ok_or_else(|| {
            refuse(
                "a loop is already running in this repository",
                "see it with `roll loop status`, or end it with `roll loop stop`",
            )
        })
    }

    /// `None` when another process is the loop.
    pub fn try_lock_loop(&self) -> Result<Option<LoopLock>> {
        files::create_folder(&self.state_dir())?;
        let path = self.lock_path();
        let lock = || -> std::io::Result<Option<LoopLock>> {
            let file = File::options().write(true).create(true).truncate(false).open(&path)?;
            // A command that asks whether a loop runs holds the lock for an instant.
            let started = Instant::now();
            while !is_granted(fs2::FileExt::try_lock_exclusive(&file))? {
                if started.elapsed() > Duration::from_millis(300) {
                    return Ok(None);
                }
                std::thread::sleep(Duration::from_millis(5));
            }
            fs::write(&path, std::process::id().to_string())?;
            Ok(Some(LoopLock(file)))
        };
        lock().with_context(|| msg!("cannot lock {}", path.display()))
    }

    pub fn loop_is_alive(&self) -> Result<bool> {
        let Some(file) = files::if_present(File::open(self.lock_path()))? else { return Ok(false) };
        Ok(!is_granted(fs2::FileExt::try_lock_shared(&file))?)
    }

    /// The process id of the running loop.
    pub fn find_loop(&self) -> Result<Option<u32>> {
        // The id is written just after the lock is taken.
        for _ in 0..100 {
            if !self.loop_is_alive()? {
                return Ok(None);
            }
            if let Ok(pid) = fs::read_to_string(self.lock_path())?.parse() {
                return Ok(Some(pid));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        anyhow::bail!(msg!("{} is locked and names no process", self.lock_path().display()))
    }

    fn lock_path(&self) -> PathBuf {
        self.state_dir().join("loop.lock")
    }
}

/// The folders below `root` that have a `.roll` of their own, which Roll does not read. It looks
/// three levels down, and not into other repositories or installed packages.
pub fn list_inner_projects(root: &Path) -> Vec<PathBuf> {
    let inside = |folder: &PathBuf| -> Vec<PathBuf> {
        // A folder that cannot be listed only goes unmentioned.
        let entries = files::list_readable(folder);
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let named = folders.filter(|entry| {
            let name = entry.file_name();
            !name.as_encoded_bytes().starts_with(b".") && name != "node_modules" && name != "target"
        });
        named.map(|entry| entry.path()).filter(|path| !path.join(".git").exists()).collect()
    };
    let levels = std::iter::successors(Some(vec![root.to_owned()]), |level| {
        Some(level.iter().flat_map(inside).collect())
    });
    let mut found: Vec<_> = levels.take(4).skip(1).flatten().filter(|it| is_project(it)).collect();
    found.sort();
    found
}

/// The nearest folder from `folder` up that has a `.roll` of its own, if that is below `root`.
pub fn find_inner_project<'a>(root: &Path, folder: &'a Path) -> Option<&'a Path> {
    folder
        .ancestors()
        .take_while(|it| *it != root && it.starts_with(root))
        .find(|it| is_project(it))
}

fn is_project(folder: &Path) -> bool {
    [".roll/backlog.md", ".roll/policy.yaml"].iter().any(|file| folder.join(file).is_file())
}

/// What to tell the owner about such a folder.
pub fn explain_inner_project(root: &Path, inner: &Path) -> Message {
    let inner = inner.strip_prefix(root).unwrap_or(inner).display();
    msg!(
        "{inner}/.roll is not read, because Roll works on a whole repository; move it to {}",
        root.display()
    )
}

/// Whether a lock that does not wait was had.
pub fn is_granted(attempt: std::io::Result<()>) -> std::io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == fs2::lock_contended_error().kind() => Ok(false),
        Err(error) => Err(error),
    }
}

pub fn find_home() -> Result<PathBuf> {
    let named = env::var_os("ROLL_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
    let home = named.or_else(|| Some(env::home_dir()?.join(".roll")));
    let home =
        home.ok_or_else(|| refuse("there is no home folder for Roll's slots", "set ROLL_HOME"))?;
    Ok(std::path::absolute(home)?)
}

/// Ten hexadecimal digits that stand for `content`.
pub fn digest(content: &[u8]) -> String {
    crate::text::sha256(content)[..10].to_owned()
}
