//! Slots: pooled worktrees outside the checkout, in which children run confined.
//!
//! A slot is reset between uses. A builder's keeps its ignored files, so builds stay warm, and a
//! gate's keeps only those that cannot change a result. Builders, gates and readers never share a
//! slot, and builders and gates never share a cache.

mod caches;
mod denial;
mod foreign;
mod hooks;
mod hosts;
mod installers;
mod message;
mod moved;
mod places;
mod pool;
mod prepare;
mod reach;
mod redirects;
mod secrets;
mod setup;
mod shared;

pub use hooks::PushedRef;
pub use hosts::{find_checkout, hosts_dir};
pub use message::MESSAGE_HOOKS;
pub use places::private_dir;
pub use pool::{Purpose, Slots};
pub use reach::{Grants, check_readable, program_files};
pub use shared::check_writable;

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use self::shared::SlotEnvironment;
use crate::git::{LeftOut, NewFiles, Snapshot, Worktree};
use crate::ids::{CardId, Oid};
use crate::lang::{Message, msg};
use crate::model::{CommandRun, LogName};
use crate::process::{self, Child, Ending, Flow, Port, Stop, Stopped, Stream};
use crate::{files, text};

pub struct Slot {
    shared: Arc<SlotEnvironment>,
    name: String,
    purpose: Purpose,
    worktree: Worktree,
    notes: Notes,
    port: Port,
    /// What was last checked out, and the commit that a child sees as `HEAD`.
    view: Option<(Oid, Oid)>,
    is_warm: bool,
    _lock: File,
}

/// What is remembered about a slot between runs, beside its folder.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Notes {
    /// Stands for the `setup` command and the files that it last passed with.
    set_up_for: Option<String>,
    /// Stands for the lockfiles that any folder of dependencies here was made for.
    dependencies_for: Option<String>,
    /// What `setup` depended on in an earlier tree.
    inputs: Option<setup::Inputs>,
    /// What `setup` made that is not ignored. It is neither cleaned away nor committed.
    products: Vec<PathBuf>,
    /// The ignored files and folders that `setup` made.
    ignored_products: Vec<PathBuf>,
    /// The card and the base of work that may be in the files and nowhere else.
    unsaved: Option<(CardId, Oid)>,
    /// The log of the mission step's call whose files these are.
    #[serde(rename = "errand")]
    step_call: Option<LogName>,
    /// In a host's slot: the checkout that it belongs to.
    checkout: Option<PathBuf>,
}

impl Notes {
    /// Whether the files may be an agent's only copy of its work.
    fn holds_work(&self) -> bool {
        self.unsaved.is_some() || self.step_call.is_some()
    }
}

/// A program to run in a slot.
pub struct Job<'a> {
    pub argv: Vec<OsString>,
    pub env: Vec<(String, OsString)>,
    pub input: Vec<u8>,
    /// From [`process::private_tmp`].
    pub tmp: &'a Path,
    pub grants: Grants,
    pub timeout: Duration,
    pub silence: Option<Duration>,
    pub log: &'a Path,
    pub stop: &'a Stop,
}

/// What a shell command is for, which decides what it is given.
#[derive(Clone, Copy, PartialEq)]
enum Shell {
    /// A test or a check.
    Plain,
    /// One that gets less time than a test does.
    Brief(Duration),
    Setup,
    Hook,
}

/// Where the logs of one step go, and what ends it early.
pub struct Logs<'a> {
    /// The start of each log's name, as in `logs/<cycle>/07-`.
    pub prefix: String,
    pub stop: &'a Stop,
}

impl Logs<'_> {
    pub fn name(&self, file: &str) -> LogName {
        LogName(format!("{}{file}", self.prefix))
    }
}

impl Slot {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn dir(&self) -> &Path {
        self.worktree.dir()
    }

    /// The git directory that children see.
    pub fn git_dir(&self) -> &Path {
        self.worktree.scratch_dir()
    }

    pub fn port(&self) -> u16 {
        self.port.number()
    }

    pub fn secrets(&self) -> &process::Secrets {
        &self.shared.secrets
    }

    /// The folders of `sandbox.write`.
    pub fn open_folders(&self) -> &[PathBuf] {
        &self.shared.reach.bounds.write
    }

    pub fn is_confined(&self) -> bool {
        self.shared.confinement.is_some()
    }

    /// Sets the files to a commit's or a tree's. Children see `head` as their `HEAD`, and any
    /// difference from it as staged.
    pub fn check_out(&mut self, revision: &Oid, head: &Oid) -> Result<()> {
        self.despite_foreign_files(|slot| slot.set_files(revision, head))
    }

    fn set_files(&mut self, revision: &Oid, head: &Oid) -> Result<()> {
        let last = self.view.take();
        self.end_step_call()?;
        let (shared, dir) = (&self.shared, self.dir().to_owned());
        let copy = || match self.purpose {
            Purpose::Build | Purpose::Gate | Purpose::Host => {
                prepare::copy_files(shared, &dir, revision).map(|()| !shared.copy.is_empty())
            }
            Purpose::Read => Ok(false),
        };
        self.worktree.check_out(revision, &self.notes.products, copy)?;
        self.view = Some((revision.clone(), head.clone()));
        let tree_of = |revision| self.shared.workspace.repo.tree_of(revision);
        if self.purpose.is_swept()
            && last.as_ref().map(|(last, _)| tree_of(last)).transpose()? != Some(tree_of(revision)?)
        {
            self.leave_last_tree().inspect_err(|_| self.view = None)?;
        }
        Ok(())
    }

    fn viewed(&self) -> Result<&(Oid, Oid)> {
        self.view.as_ref().context("the slot holds nothing yet")
    }

    /// Undoes what children did to the files since the last checkout.
    pub fn restore(&mut self) -> Result<()> {
        let (revision, head) = self.viewed()?.clone();
        self.check_out(&revision, &head)
    }

    /// Runs a shell command on fresh files, within the test's time limit.
    pub fn shell(&mut self, command: &str, logs: &Logs, file: &str) -> Result<CommandRun> {
        self.restore()?;
        self.run_shell(command, logs, file, Shell::Plain)
    }

    /// As [`Self::shell`], and within `limit` too.
    pub fn shell_within(
        &mut self,
        limit: Duration,
        command: &str,
        logs: &Logs,
        file: &str,
    ) -> Result<CommandRun> {
        self.restore()?;
        self.run_shell(command, logs, file, Shell::Brief(limit))
    }

    fn run_shell(
        &mut self,
        command: &str,
        logs: &Logs,
        file: &str,
        kind: Shell,
    ) -> Result<CommandRun> {
        let shared = Arc::clone(&self.shared);
        let grants = match kind {
            Shell::Plain | Shell::Brief(_) => Grants::default(),
            // A reader may not write its slot, and `setup` has to.
            Shell::Setup => {
                Grants { write: vec![self.dir().to_owned()], ..shared.reach.setup.clone() }
            }
            Shell::Hook => Grants {
                read: reach::hook_files(shared.workspace.root(), &shared.hooks_folder()),
                ..Grants::default()
            },
        };
        let (log, limits, tmp) =
            (logs.name(file), &shared.workspace.policy.limits, process::private_tmp()?);
        let job = Job {
            argv: ["/bin/sh", "-c", &shared.secrets.reveal(command)].map(OsString::from).into(),
            env: Vec::new(),
            input: Vec::new(),
            tmp: tmp.path(),
            grants,
            timeout: match kind {
                Shell::Brief(limit) => limit.min(limits.test_timeout),
                _ => limits.test_timeout,
            },
            silence: limits.test_silence,
            log: &shared.workspace.log_path(&log),
            stop: logs.stop,
        };
        let started = Instant::now();
        match self.start(job, kind == Shell::Hook, |child| child.run())? {
            Ending::Stopped => Err(Stopped.into()),
            ending => {
                let millis = started.elapsed().as_millis() as u64;
                Ok(CommandRun {
                    command: shared.secrets.mask(command),
                    exit: ending.status(),
                    millis,
                    log,
                })
            }
        }
    }

    /// Runs a program on the files as they are, showing each line of its output to `watch`.
    pub fn watch(
        &mut self,
        job: Job,
        watch: &mut dyn FnMut(Stream, &str) -> Flow,
    ) -> Result<Ending> {
        self.start(job, false, |child| child.watch(watch))
    }

    /// Hands `job`, ready to run, to `run`. The slot is the child's until `run` returns.
    pub fn start<T>(
        &mut self,
        job: Job,
        with_hooks: bool,
        run: impl FnOnce(Child) -> Result<T>,
    ) -> Result<T> {
        job.stop.check()?;
        let (_, head) = self.viewed()?.clone();
        let shared = &self.shared;
        let mut withheld =
            if job.grants.secret_variables { Vec::new() } else { shared.reach.withheld.clone() };
        let mut env = shared.redirects.to(self.dir(), &mut withheld);
        env.push(("PORT".to_owned(), self.port().to_string().into()));
        env.push(("COMPOSE_PROJECT_NAME".to_owned(), self.compose_project().into()));
        env.push(process::trust_env(self.dir()));
        if self.purpose == Purpose::Gate {
            // Python trusts bytecode whose source has the same size and the same second, and a gate
            // changes trees faster than that.
            env.push(("PYTHONDONTWRITEBYTECODE".to_owned(), "1".into()));
        }
        let mut bounds = None;
        if self.is_confined() {
            let cache = shared.folder.join("caches").join(self.purpose.cache());
            env.extend(process::toolchain_env(&cache, job.tmp)?);
            files::create_folder(&cache)?;
            let mut own = shared.reach.bounds_with(&job.grants);
            own.write.extend([cache, self.git_dir().to_owned()]);
            own.write.extend((self.purpose != Purpose::Read).then(|| self.dir().to_owned()));
            env.extend(process::stand_ins(&own, job.tmp)?);
            bounds = Some(own);
        }
        env.extend(job.env);
        files::create_folder(job.log.parent().unwrap_or(job.log))?;
        let Job { argv, input, tmp, timeout, silence, log, stop, .. } = job;
        let (secrets, dir) = (&shared.secrets, self.dir().to_owned());
        let child = Child {
            argv,
            dir: &dir,
            env,
            withheld: &withheld,
            input,
            tmp,
            bounds,
            timeout,
            silence,
            log,
            secrets,
            stop,
            keepers: Some(&shared.keepers),
        };
        self.worktree.lend(&head, with_hooks, || run(child))
    }

    /// Notes that the files are about to hold work that exists nowhere else.
    pub fn begin_work(&mut self, card: &CardId, base: &Oid) -> Result<()> {
        self.notes.unsaved = Some((card.clone(), base.clone()));
        self.save_notes()
    }

    /// Whether the files hold work on this card that has not been saved.
    pub fn holds_work_of(&self, card: &CardId) -> bool {
        self.notes.unsaved.as_ref().is_some_and(|(held, _)| held == card)
    }

    /// Notes that the work is safe on a ref.
    pub fn end_work(&mut self) -> Result<()> {
        self.notes.unsaved = None;
        self.save_notes()
    }

    /// Notes that the files are about to be those of the call with this log.
    pub fn begin_step_call(&mut self, log: &LogName) -> Result<()> {
        self.notes.step_call = Some(log.clone());
        self.save_notes()
    }

    pub fn holds_step_call(&self, log: &LogName) -> bool {
        self.notes.step_call.as_ref() == Some(log)
    }

    pub fn end_step_call(&mut self) -> Result<()> {
        self.notes.step_call.take().map_or(Ok(()), |_| self.save_notes())
    }

    /// The files as a tree, without what must never be committed.
    pub fn snapshot(&mut self, base: &Oid, new_files: NewFiles) -> Result<Snapshot> {
        let left_out = LeftOut { always: &self.shared.copy, if_new: &self.notes.products };
        let kept = self.shared.folder.join("kept");
        let mut snapshot = self.worktree.snapshot(base, left_out, new_files, &kept)?;
        // These name what is in no tree, so the gate never looks at them for secrets.
        for note in &mut snapshot.set_aside {
            *note = note.edit(|text| self.secrets().mask(text));
        }
        Ok(snapshot)
    }

    fn save_notes(&self) -> Result<()> {
        files::overwrite(&self.dir().with_extension("json"), &serde_json::to_vec(&self.notes)?)
            .map(drop)
    }

    /// A failed run in words: how it ended, the part of its log that matters, and where the rest is.
    pub fn account_of(&self, run: &CommandRun) -> Result<String> {
        let path = self.shared.workspace.log_path(&run.log);
        let log = text::plain(&String::from_utf8_lossy(&process::load_excerpt(&path, 12 * 1024)?));
        let mut account =
            format!("$ {}\n{}\n[it {}]", run.command, log.trim_end(), how_it_ended(run));
        if !log.is_empty() {
            account += &format!("\nThe whole log: {}", path.display());
        }
        Ok(account
            + &self.denial_in(run)?.map(|denial| format!("\nNote: {denial}.")).unwrap_or_default())
    }
}

/// As in "exited with status 1".
pub fn how_it_ended(run: &CommandRun) -> Message {
    match run.exit {
        Some(status) => msg!("exited with status {status}"),
        None => msg!("was stopped at its time limit, after {}", text::duration(run.duration())),
    }
}
