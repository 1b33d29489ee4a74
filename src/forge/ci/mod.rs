//! CI on a pull request: what to expect of it, and gathering the facts that [`Readiness`] judges.

pub mod readiness;
mod verdict;
mod workflows;

pub use verdict::{Ci, Expected, Ignored};
pub use workflows::{Starts, WorkflowFile, WorkflowInput, is_workflow};

use std::time::{Duration, Instant};

use anyhow::Result;

use self::readiness::{HeadFacts, Readiness};
use super::HostClient;
use super::connect::Patience;
use super::host::{CheckSource, CiCheck, CiOutcome, Host, HostResult, PullState, Workflow};
use crate::git::Repo;
use crate::ids::Oid;
use crate::lang::msg;
use crate::text;

/// A file or folder at the top of a project that another CI service reads.
pub const OTHER_SERVICES: [&str; 10] = [
    ".circleci",
    ".travis.yml",
    ".buildkite",
    ".cirrus.yml",
    ".drone.yml",
    ".woodpecker",
    ".woodpecker.yml",
    "Jenkinsfile",
    "azure-pipelines.yml",
    "appveyor.yml",
];

/// How long an expected check may take to start once all else has ended: this long, or this many
/// polls if that is sooner.
const TIME_TO_START: Duration = Duration::from_mins(5);
const POLLS_TO_START: u32 = 200;

/// How many of the base's commits are searched for a check, since a filter may skip the newest.
const BASE_DEPTH: u32 = 5;

/// More failures than this are named without their logs, so that a prompt stays small.
const MOST_LOGS: usize = 4;

/// How GitHub explains a job that it would not run, as when the account's minutes are used up.
const NOT_STARTED: &str = "The job was not started because";

/// One commit of a pull request.
#[derive(Clone)]
pub struct Head {
    pub commit: Oid,
    pub branch: String,
    /// The base's commit that it was made on, and that branch's name.
    pub parent: Oid,
    pub base: String,
    /// The commit that it replaced in the pull request.
    pub replaces: Option<Oid>,
}

/// Follows the CI of one [`Head`] from look to look.
pub struct CiFollower<'a> {
    service: Service<'a>,
    head: Head,
    expected: Vec<Expected>,
    green_looks: u32,
    /// Since when nothing has been running.
    quiet_since: Instant,
}

/// A host's CI, with the repository that configures it.
#[derive(Clone, Copy)]
pub struct Service<'a> {
    pub hosted: &'a HostClient,
    pub repo: &'a Repo,
    pub patience: Patience<'a>,
}

impl HostClient {
    /// One look at any commit, of which only the checks that `base` requires are expected.
    pub fn fetch_ci(&self, commit: &Oid, base: &str) -> HostResult<Ci> {
        let checks = self.host.fetch_checks(commit)?;
        let ignored = Ignored(&self.settings.ignore_checks);
        Ok(Ci::of(&checks, &required(&*self.host, base)?, ignored))
    }
}

fn required(host: &dyn Host, base: &str) -> HostResult<Vec<Expected>> {
    let names = host.fetch_required_checks(base)?;
    Ok(names.iter().map(|name| Expected::Check(text::one_line(name))).collect())
}

impl<'a> Service<'a> {
    pub fn follow(self, head: Head) -> Result<CiFollower<'a>> {
        let mut expected = self.ask(|host| required(host, &head.base))?;
        if self.hosted.settings.ci_required {
            expected.extend(self.workflows_started_by(&head)?);
            let mut usual = self.fetch_usual(&head.base)?;
            if let Some(earlier) = &head.replaces {
                usual.extend(self.fetch_undeclared(earlier, earlier)?);
            }
            usual.retain(|check| !matches!(check.source, CheckSource::Run(_)));
            expected.extend(usual.into_iter().map(|check| Expected::Check(check.name)));
        }
        Ok(CiFollower {
            service: self,
            head,
            expected,
            green_looks: 0,
            quiet_since: Instant::now(),
        })
    }

    /// Whether anything could report on a pull request from `branch`. It fails when the token may
    /// not read CI, which only trying shows.
    pub fn exists(self, branch: &str, base: &str, tip: &Oid) -> Result<bool> {
        let on_base = self.fetch_undeclared(tip, tip)?;
        let proposal = WorkflowInput { branch, base, changed: None };
        let is_other_services =
            |path: &std::path::PathBuf| OTHER_SERVICES.iter().any(|name| path.starts_with(name));
        Ok(!on_base.is_empty()
            || self.workflows(tip)?.iter().any(|file| file.starts(proposal) != Starts::Never)
            || self.repo.list_folders(tip, &["."])?.iter().any(is_other_services)
            || !self.ask(|host| required(host, base))?.is_empty()
            || !self.fetch_usual(base)?.is_empty())
    }

    fn ask<T>(self, ask: impl Fn(&dyn Host) -> HostResult<T>) -> Result<T> {
        self.hosted.patiently(self.patience, || ask(&*self.hosted.host))
    }

    fn workflows(self, commit: &Oid) -> Result<Vec<WorkflowFile>> {
        WorkflowFile::load_all(self.repo, commit, self.hosted.host.workflow_folders())
    }

    fn workflows_started_by(self, head: &Head) -> Result<Vec<Expected>> {
        let changes = self.repo.changes(&head.parent, &head.commit)?;
        let changed: Vec<String> = changes.iter().map(|it| it.path.display().to_string()).collect();
        let proposal =
            WorkflowInput { branch: &head.branch, base: &head.base, changed: Some(&changed) };
        // A mirror on Gitea may hold workflows that only GitHub runs.
        let own_folder = &self.hosted.host.workflow_folders()[..1];
        let files = WorkflowFile::load_all(self.repo, &head.commit, own_folder)?;
        let started = files.iter().filter(|file| file.starts(proposal) == Starts::Surely);
        let expect = |file: &WorkflowFile| {
            Expected::Workflow(Workflow {
                name: text::one_line(file.name()),
                path: file.path.clone(),
            })
        };
        Ok(started.map(expect).collect())
    }

    /// The checks that the last merged pull request had.
    fn fetch_usual(self, base: &str) -> Result<Vec<CiCheck>> {
        let last = self.ask(|host| host.find_last_merged(base))?;
        match last.map(|pull| (pull.head, pull.state)) {
            Some((head, PullState::Merged(merge))) if self.repo.has_object(&merge)? => {
                self.fetch_undeclared(&head, &merge)
            }
            _ => Ok(Vec::new()),
        }
    }

    /// The checks on `commit`, less those of the workflows in `tree`. Whether such a one runs on
    /// another commit is for that commit's files to say.
    fn fetch_undeclared(self, commit: &Oid, tree: &Oid) -> Result<Vec<CiCheck>> {
        let (checks, files) = (self.ask(|host| host.fetch_checks(commit))?, self.workflows(tree)?);
        let is_undeclared = |check: &CiCheck| match &check.source {
            CheckSource::Other => true,
            CheckSource::Job(None) => files.is_empty(),
            // GitHub starts `dynamic` ones on request, such as a review by Copilot.
            CheckSource::Run(Workflow { path, .. })
            | CheckSource::Job(Some(Workflow { path, .. })) => {
                !path.starts_with("dynamic/") && files.iter().all(|file| file.path != *path)
            }
        };
        let ignored = Ignored(&self.hosted.settings.ignore_checks);
        Ok(checks.into_iter().filter(|check| is_undeclared(check) && !ignored.has(check)).collect())
    }
}

impl CiFollower<'_> {
    pub fn look(&mut self) -> Result<Readiness> {
        let settings = &self.service.hosted.settings;
        let ignored = Ignored(&settings.ignore_checks);
        let mut checks = self.service.ask(|host| host.fetch_checks(&self.head.commit))?;
        let ci = Ci::of(&checks, &self.expected, ignored);
        checks.retain(|check| !ignored.has(check));
        self.green_looks = if ci == Ci::Passed { self.green_looks + 1 } else { 0 };
        if !matches!(ci, Ci::Missing(_) | Ci::Absent) {
            self.quiet_since = Instant::now();
        }
        let on_base = if let Ci::Failed(red) = &ci { self.fetch_base_of(red)? } else { Vec::new() };
        let time_to_start = TIME_TO_START.min(settings.poll.saturating_mul(POLLS_TO_START));
        let readiness = Readiness::of(HeadFacts {
            ci,
            is_running: checks.iter().any(|check| check.outcome == CiOutcome::Running),
            on_base: &on_base,
            green_looks: self.green_looks,
            is_overdue: self.quiet_since.elapsed() >= time_to_start,
            ci_required: settings.ci_required,
        });
        match readiness {
            Readiness::Red(red) => self.explain(red),
            other => Ok(other),
        }
    }

    /// For each of these checks, the base's newest word on it.
    fn fetch_base_of(&self, red: &[CiCheck]) -> Result<Vec<CiCheck>> {
        let (mut sought, mut found) = (red.iter().collect::<Vec<_>>(), Vec::new());
        for back in 0..BASE_DEPTH {
            let revision = format!("{}~{back}", self.head.parent);
            let Some(commit) = self.service.repo.find_commit(&revision)? else { break };
            let mut checks = self.service.ask(|host| host.fetch_checks(&commit))?;
            // A later push cancels the run of the one before, which then says nothing.
            checks.retain(|it| {
                it.outcome != CiOutcome::Cancelled && sought.iter().any(|red| red.is_same_as(it))
            });
            sought.retain(|red| !checks.iter().any(|it| red.is_same_as(it)));
            found.extend(checks);
            if sought.is_empty() {
                break;
            }
        }
        Ok(found)
    }

    /// Puts each check's log in place of its summary.
    fn explain(&self, mut red: Vec<CiCheck>) -> Result<Readiness> {
        for (index, check) in red.iter_mut().enumerate() {
            check.summary = match index {
                ..MOST_LOGS => self.service.ask(|host| host.fetch_log(&self.head.commit, check))?,
                _ => text::clip(&text::one_line(&check.summary), 200),
            };
        }
        let refusal = |check: &CiCheck| {
            let at = check.summary.find(NOT_STARTED)?;
            check.summary[at..].lines().next().map(|line| text::clip(line, 300))
        };
        let refusals: Option<Vec<String>> = red.iter().take(MOST_LOGS).map(refusal).collect();
        Ok(match refusals.as_deref() {
            Some([why, ..]) => Readiness::Broken(msg!("CI cannot run: {why}")),
            _ => Readiness::Red(red),
        })
    }
}
