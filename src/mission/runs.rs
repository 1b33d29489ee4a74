//! The runs of a project: their events in the ledger, and their artifacts under `.roll/runs/`.
//!
//! A change is decided and appended under one lock, so two processes cannot both advance a step.
//! Files are written before the event that names them, so a kill leaves at most a spare file.

pub mod complete;
pub mod context;
pub mod dispatch;
pub mod findings;
mod gates;
pub mod guidance;
mod merges;
mod refresh;
pub mod tally;

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use super::definition::plan;
use super::definition::words::Input;
use super::route::Packs;
use super::run::decide::{self, RunRequest};
use super::run::{RunEvent, SCHEMA, Start};
use super::{Catalog, HandedIn, Mission, Run, StepDefinition};
use super::{TaskPart, free_id};
use crate::error::refuse;
use crate::files::{self, MIB};
use crate::forge::Base;
use crate::ids::RunId;
use crate::lang::{self, Message, msg};
use crate::ledger::Ledger;
use crate::role::contract::{Artifact, Contract};
use crate::text;
use crate::workspace::Workspace;

const FOLDER: &str = ".roll/runs";

const LONGEST_TASK: usize = 64 * 1024;

pub const LARGEST_ARTIFACT: u64 = 4 * MIB;

pub struct Runs {
    pub workspace: Arc<Workspace>,
    pub ledger: Ledger,
    pub catalog: Catalog,
}

/// What a run starts from.
pub struct NewRun {
    pub task: String,
    pub mission: Mission,
    /// The file that the mission's input is read from, if not the usual one.
    pub manifest: Option<PathBuf>,
    pub route: Value,
}

impl NewRun {
    pub fn of(task: &str, mission: Mission) -> Self {
        let task = task.trim().to_owned();
        Self { task, mission, manifest: None, route: Value::Null }
    }
}

impl Runs {
    pub fn open(workspace: &Arc<Workspace>) -> Result<Self> {
        let (ledger, catalog) = (workspace.open_ledger()?, Catalog::find(Some(workspace.root()))?);
        Ok(Self { workspace: Arc::clone(workspace), ledger, catalog })
    }

    /// Makes the run, and begins none of its steps.
    pub fn start(&self, new: NewRun) -> Result<Run> {
        let start = self.prepare(new)?;
        let _turn = self.lock()?;
        let day = Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system());
        let (day, known) = (day.strftime("%Y%m%d").to_string(), self.ledger.runs()?);
        let mut number = 1;
        loop {
            let id: RunId = format!("{day}-{number}").parse()?;
            // A folder may be left from a ledger that was set aside.
            if known.iter().all(|(other, _)| *other != id) && !self.folder(&id).exists() {
                return self.create(id, start);
            }
            number += 1;
        }
    }

    fn prepare(&self, NewRun { task, mission, manifest, route }: NewRun) -> Result<Start> {
        if task.is_empty() || task.len() > LONGEST_TASK {
            let hint = "say what is to be done in at most 64 KiB, and name a file for the rest";
            return Err(refuse("the task is empty or too long", hint));
        }
        let workspace = &self.workspace;
        let input = match (mission.input, manifest) {
            (Some(kind), manifest) => kind.load(workspace, &task, manifest.as_deref())?,
            (None, None) => Value::Null,
            (None, Some(_)) => {
                let message = msg!("`{}` takes no manifest", mission.key);
                return Err(refuse(message, "leave `--manifest` out, or add `--mission`"));
            }
        };
        let steps = plan::lay_out(&mission, &input)?;
        for step in steps.iter().filter(|step| step.item.is_some()) {
            self.contract(step)?;
        }
        let base = Base::find(workspace)?.find_tip(&workspace.repo)?;
        let test = workspace.policy.test.clone();
        let (schema, parent, kept_by) = (SCHEMA, None, None);
        Ok(Start { schema, task, mission, steps, input, route, parent, kept_by, base, test })
    }

    /// The caller holds the lock.
    fn create(&self, id: RunId, start: Start) -> Result<Run> {
        self.ignore_artifacts()?;
        let at = now()?;
        self.ledger.append_to_run(
            &id,
            0,
            at,
            &[RunEvent::Started(Box::new(start.clone()))],
            true,
        )?;
        Ok(Run::new(id, at, start))
    }

    /// Keeps the artifacts out of git, unless the folder is there and so is the owner's to arrange.
    fn ignore_artifacts(&self) -> Result<()> {
        let ignore = self.workspace.root().join(FOLDER).join(".gitignore");
        if !ignore.parent().is_some_and(|folder| folder.exists()) {
            files::replace(&ignore, b"*\n")?;
        }
        Ok(())
    }

    pub fn create_folder(&self, id: &RunId) -> Result<()> {
        self.ignore_artifacts()?;
        files::create_folder(&self.folder(id))
    }

    pub fn load(&self, id: &RunId) -> Result<Run> {
        self.load_if_there(id)?.ok_or_else(|| no_run(id.as_str()))
    }

    pub fn load_if_there(&self, id: &RunId) -> Result<Option<Run>> {
        let newer = |why: Message| {
            refuse(msg!("the run {id} cannot be read: {why}"), "upgrade Roll, which wrote it")
        };
        let mut events = Vec::new();
        for (at, json) in self.ledger.events_of_run(id)? {
            events.push((at, lang::from_stored(&json).map_err(|it| newer(msg!("{it}")))?));
        }
        let mut events = events.into_iter();
        match events.next() {
            None => Ok(None),
            Some((at, RunEvent::Started(start))) if start.schema <= SCHEMA => {
                Run::new(id.clone(), at, *start).after(events).map(Some)
            }
            Some(_) => Err(newer(msg!("its format is not known"))),
        }
    }

    /// Oldest first, as the ledger has them. [`Self::all_settled`] checks them against git.
    pub fn all(&self) -> Result<Vec<Run>> {
        let mut all = self.load_stored()?;
        all.retain(|run| run.kept_by.is_none());
        Ok(all)
    }

    /// Oldest first, each brought up to date.
    pub fn all_settled(&self) -> Result<Vec<Run>> {
        self.all()?.iter().map(|run| self.settle(&run.id)).collect()
    }

    /// The runs in which Roll 5 mirrored its delegations.
    pub fn load_mirrors(&self) -> Result<Vec<Run>> {
        let mut all = self.load_stored()?;
        all.retain(|run| run.kept_by.is_some());
        Ok(all)
    }

    fn load_stored(&self) -> Result<Vec<Run>> {
        self.ledger.runs()?.iter().map(|(id, _)| self.load(id)).collect()
    }

    /// The newest run that reads this kind of input, brought up to date.
    pub fn latest_with(&self, input: Input) -> Result<Option<Run>> {
        let latest = self.all()?.into_iter().rfind(|run| run.mission.input == Some(input));
        latest.map(|run| self.settle(&run.id)).transpose()
    }

    /// The newest unfinished run of `roll mission`.
    pub fn current(&self) -> Result<Option<Run>> {
        self.newest(true)
    }

    fn newest(&self, must_be_open: bool) -> Result<Option<Run>> {
        for (id, _) in self.ledger.runs()?.iter().rev().filter(|(_, open)| *open || !must_be_open) {
            let run = self.load(id)?;
            if run.kept_by.is_none() && !self.is_superseded(&run)? {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    /// The run that a person means, brought up to date: the one named, else the newest unfinished,
    /// else the newest.
    pub fn find(&self, typed: Option<&str>) -> Result<Run> {
        let run = match typed {
            Some(typed) => {
                self.load(&typed.trim().to_lowercase().parse().map_err(|_| no_run(typed))?)?
            }
            None => {
                let run =
                    self.current()?.map_or_else(|| self.newest(false), |run| Ok(Some(run)))?;
                let hint = "start one with `roll mission run \"<task>\"`";
                run.ok_or_else(|| refuse("no mission has been run here", hint))?
            }
        };
        if let Some(keeper) = &run.kept_by {
            let message = msg!("the run {} belongs to `roll {keeper}`", run.id);
            return Err(refuse(message, msg!("see `roll {keeper} status`")));
        }
        self.settle(&run.id)
    }

    /// As [`Self::find`], but with no name it is the whole of a composite task, and not a part.
    pub fn find_whole(&self, typed: Option<&str>) -> Result<Run> {
        let mut run = self.find(typed)?;
        while let Some(parent) = run.parent.as_ref().filter(|_| typed.is_none()) {
            run = self.settle(parent)?;
        }
        Ok(run)
    }

    pub fn ask(&self, id: &RunId, request: RunRequest) -> Result<Run> {
        self.change(id, |run| decide::decide(run, request))?;
        self.settle(id)
    }

    /// The run as `request` would leave it. Nothing is stored.
    pub fn preview(run: &Run, request: RunRequest) -> Result<Run> {
        let events = decide::decide(run, request)?;
        run.clone().after(events.into_iter().map(|event| (run.updated, event)))
    }

    /// Appends what `decide` makes of the run as it is now. `decide` must not call this in turn.
    pub(super) fn change(
        &self,
        id: &RunId,
        decide: impl FnOnce(&Run) -> Result<Vec<RunEvent>>,
    ) -> Result<Run> {
        let _turn = self.lock()?;
        let run = self.load(id)?;
        let events = decide(&run)?;
        if events.is_empty() {
            return Ok(run);
        }
        let (at, known) = (now()?, run.events);
        let run = run.after(events.iter().map(|event| (at, event.clone())))?;
        self.ledger.append_to_run(id, known, at, &events, !run.state().is_finished())?;
        Ok(run)
    }

    fn lock(&self) -> Result<File> {
        files::lock(&self.workspace.state_dir().join("runs.lock"))
    }

    pub fn folder(&self, id: &RunId) -> PathBuf {
        self.workspace.root().join(FOLDER).join(id.as_str())
    }

    /// Keeps a round's artifact, and returns its path from the top of the project.
    pub(super) fn store(&self, run: &Run, step: &super::RunStep, text: &str) -> Result<String> {
        let is_json = serde_json::from_str::<Value>(text).is_ok_and(|json| json.is_object());
        let (folder, extension) = (self.folder(&run.id), if is_json { "json" } else { "md" });
        let names = (1..).map(|round| match round {
            1 => format!("{}.{extension}", step.id),
            _ => format!("{}_{round}.{extension}", step.id),
        });
        let name = names.into_iter().find(|name| !folder.join(name).exists()).unwrap_or_default();
        files::replace(&folder.join(&name), text.as_bytes())?;
        Ok(format!("{FOLDER}/{}/{name}", run.id))
    }

    pub fn read(&self, output: &HandedIn) -> Result<String> {
        self.read_file(&output.path)
    }

    pub(super) fn read_file(&self, path: &str) -> Result<String> {
        let file = files::load_text(&self.workspace.root().join(path), LARGEST_ARTIFACT)?;
        let hint = "put it back, or `roll mission reopen` the step that made it";
        Ok(file.ok_or_else(|| refuse(msg!("the artifact {path} is gone"), hint))?.text)
    }

    /// A step to insert: for the role `key` or, in a composite task, for that pack or mission.
    pub fn new_step(&self, run: &Run, key: &str, task: &str) -> Result<StepDefinition> {
        if run.steps.iter().all(|step| step.part.is_none()) {
            let role = self.catalog.roles.load(key)?;
            return Ok(StepDefinition::of_role(free_id(&role.name, &[])?, &role));
        }
        let mission = match Packs::load(Some(self.workspace.root()))?.find(key) {
            Some(pack) => pack.load_mission(&self.catalog)?,
            None => self.catalog.load(key)?,
        };
        let part = TaskPart { key: key.to_owned(), task: task.to_owned(), mission };
        Ok(StepDefinition::of_part(free_id(key, &[])?, part))
    }

    /// What the step calls its artifact, and what its role does.
    pub fn artifact_names(&self, step: &StepDefinition) -> Result<Vec<String>> {
        let usual = self.catalog.roles.load(&step.role)?.contract.artifact.map(|it| it.kind);
        Ok([step.produces.clone()].into_iter().chain(usual).collect())
    }

    /// The role's contract, with the step's own artifact and scope.
    pub fn contract(&self, step: &StepDefinition) -> Result<Contract> {
        let mut contract = match step.part {
            Some(_) => Contract::default(),
            None => self.catalog.roles.load(&step.role)?.contract,
        };
        let (sections, mut minimums) = match contract.artifact.take() {
            Some(Artifact { sections, minimums, .. }) => (sections, minimums),
            None => Default::default(),
        };
        let sections = step.sections.clone().unwrap_or(sections);
        minimums.retain(|name, _| sections.contains(name));
        contract.artifact = Some(Artifact { kind: step.produces.clone(), sections, minimums });
        contract.write_scope = step.scope.clone().or(contract.write_scope);
        Ok(contract)
    }
}

fn now() -> Result<Timestamp> {
    Ok(Timestamp::from_millisecond(Timestamp::now().as_millisecond())?)
}

fn no_run(typed: &str) -> anyhow::Error {
    let typed = text::clip(&text::one_line(typed), 60);
    refuse(msg!("there is no run `{typed}`"), "`roll mission run list` lists them")
}
