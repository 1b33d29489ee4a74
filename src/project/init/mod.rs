//! Adopts a project, or starts one in an empty folder.
//!
//! Looking changes nothing. Applying only creates files and adds to the end of others, and records
//! both. It starts no agent, and leaves git's settings, index and history alone.

mod convention;
mod detect;
pub mod hooks;
pub mod missions;
pub mod record;
mod rules;
mod scaffold;

pub use detect::Toolchain;
pub use scaffold::Scaffold;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde_json::json;

use self::detect::{detect, uses_prettier};
use self::record::InitRecord;
use crate::config::agents::Roster;
use crate::config::policy::{self, ForgeKind, Policy};
use crate::config::yaml::Document;
use crate::error::{Refusal, refuse};
use crate::files::{self, MIB};
use crate::forge::Base;
use crate::forge::ci::{self, Starts, WorkflowFile, WorkflowInput};
use crate::forge::host::{GITHUB_WORKFLOWS, Origin};
use crate::git::Repo;
use crate::ids::Role;
use crate::lang::{Message, msg};
use crate::role::cast::{self, CastRequest, ReviewMode, Standing};
use crate::templates::{self, Templates};
use crate::workspace::{Workspace, explain_inner_project, list_inner_projects};
use crate::{backlog, text};

pub const WORKFLOW: &str = ".github/workflows/roll.yml";
/// They stand around Roll's block in the project's `AGENTS.md`.
pub const PROJECT_MARKS: [&str; 2] = ["<!-- roll:project:begin -->", "<!-- roll:project:end -->"];

#[derive(Default)]
pub struct Wishes {
    pub test: Option<String>,
    /// Leave the lint and type checks out of the test command.
    pub no_lint: bool,
    pub scaffold: Option<Scaffold>,
    pub github_workflow: bool,
}

/// What is there, and what adopting it would change.
#[derive(Serialize)]
pub struct Survey {
    pub root: PathBuf,
    /// With the policy's commands where it has them.
    pub toolchain: Toolchain,
    /// `None` outside a repository.
    pub base: Option<String>,
    pub forge: &'static str,
    pub builder: Option<String>,
    pub reviewer: Option<String>,
    pub changes: Vec<FileEdit>,
    /// What the owner should know before a loop runs.
    pub notes: Vec<Message>,
}

#[derive(Serialize)]
pub struct FileEdit {
    /// Below the project's folder.
    pub path: String,
    #[serde(flatten)]
    pub edit: Edit,
}

#[derive(Serialize)]
#[serde(tag = "action", content = "text", rename_all = "snake_case")]
pub enum Edit {
    Create(String),
    Append(String),
    /// A new text for a file of Roll's own.
    Replace(String),
    /// The whole text of a settings file, with Roll's hooks among the owner's keys.
    Merge(String),
}

/// The project that holds `folder`. `None` when it is in no repository.
pub fn find_workspace(folder: &Path, home: &Path) -> Result<Option<Workspace>> {
    Repo::find(folder)?.map(|_| Workspace::open(folder, home.to_owned())).transpose()
}

pub fn survey(folder: &Path, home: &Path, wishes: &Wishes) -> Result<Survey> {
    let workspace = find_workspace(folder, home)?;
    let root = workspace.as_ref().map_or(folder, Workspace::root);
    if root.join(".roll") == home {
        bail!(refuse("this is your home folder, whose .roll is Roll's own", "go to your project"));
    }
    let policy = Policy::load(root)?;
    let scaffold = wishes.scaffold.or(is_empty(root)?.then_some(Scaffold::Shell));
    let mut survey = Survey {
        toolchain: choose_toolchain(root, &policy, scaffold, wishes)?,
        base: workspace.as_ref().map(Base::find).transpose()?.map(|base| base.branch),
        notes: policy.warnings.clone(),
        ..Survey::blank(root)
    };
    for (path, text) in scaffold.map(|it| it.files(root)).transpose()?.unwrap_or_default() {
        survey.create(&path, text);
    }
    let settings = survey.choose_forge(workspace.as_ref(), &policy)?;
    survey.cast(home)?;
    let subject = survey.choose_subject(workspace.as_ref())?;
    survey.plan_policy(&policy, settings, subject)?;
    survey.create(backlog::FILE, backlog::EMPTY_BACKLOG.to_owned());
    survey.plan_agents_file()?;
    survey.plan_prettier()?;
    let inner = list_inner_projects(root);
    survey.notes.extend(inner.iter().map(|inner| explain_inner_project(root, inner)));
    if wishes.github_workflow {
        survey.plan_workflow(&policy, settings)?;
    }
    if survey.toolchain.test.is_none() {
        survey.notes.push(msg!("found no test command, and Roll merges nothing untested; name one with `--test COMMAND`, or start a project here with `--template`"));
    }
    Ok(survey)
}

fn is_empty(root: &Path) -> Result<bool> {
    for entry in fs::read_dir(root).with_context(|| msg!("cannot list {}", root.display()))? {
        if !matches!(entry?.file_name().to_str(), Some(".git" | ".DS_Store")) {
            return Ok(false);
        }
    }
    Ok(true)
}

fn choose_toolchain(
    root: &Path,
    policy: &Policy,
    scaffold: Option<Scaffold>,
    wishes: &Wishes,
) -> Result<Toolchain> {
    let wished = wishes.test.as_deref().map(str::trim);
    match (wished, policy.test.as_deref()) {
        (Some(""), _) => {
            bail!(refuse("the test command is empty", "write it as in `--test 'make check'`"))
        }
        (Some(wished), Some(test)) if wished != test => bail!(refuse(
            msg!("the policy has a test command already: {}", text::one_line(test)),
            msg!("change it in {}", policy::FILE),
        )),
        _ => {}
    }
    let named = policy.test.as_deref().or(wished).map(str::to_owned);
    let found = match scaffold.map_or_else(|| detect(root), |it| Ok(it.toolchain())) {
        // With the command given, a manifest that cannot be read only leaves the language unknown.
        Err(error) if named.is_some() && error.is::<Refusal>() => Toolchain::default(),
        found => found?,
    };
    let setup = policy.setup.clone().or(found.setup.filter(|_| policy.test.is_none()));
    let is_open = named.is_none() && found.test.is_some() && !wishes.no_lint;
    let checks = if is_open { found.checks } else { Vec::new() };
    let test = found.test.map(|test| checks.iter().fold(test, |all, next| all + " && " + next));
    Ok(Toolchain { name: found.name, test: named.or(test), setup, checks })
}

/// What a policy has to say about the forge, because the defaults would stop the first card.
#[derive(Clone, Copy, Default)]
struct ForgeSettings {
    keep_local: bool,
    no_ci: bool,
}

impl Survey {
    fn blank(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            toolchain: Toolchain::default(),
            base: None,
            forge: "local",
            builder: None,
            reviewer: None,
            changes: Vec::new(),
            notes: Vec::new(),
        }
    }

    fn has(&self, path: &str) -> bool {
        let path = self.root.join(path);
        path.exists() || path.is_symlink()
    }

    fn create(&mut self, path: &str, text: String) {
        if !self.has(path) {
            self.changes.push(FileEdit { path: path.to_owned(), edit: Edit::Create(text) });
        }
    }

    /// Adds `lines` after `old` and a blank line, with the line ending that `old` has.
    fn append(&mut self, path: &str, old: &str, lines: &str) {
        let gap = if old.is_empty() {
            ""
        } else if old.ends_with('\n') {
            "\n"
        } else {
            "\n\n"
        };
        let text =
            format!("{gap}{lines}").replace('\n', if old.contains("\r\n") { "\r\n" } else { "\n" });
        self.changes.push(FileEdit { path: path.to_owned(), edit: Edit::Append(text) });
    }

    fn choose_forge(
        &mut self,
        workspace: Option<&Workspace>,
        policy: &Policy,
    ) -> Result<ForgeSettings> {
        let repo = workspace.map(|workspace| &workspace.repo);
        let origin = repo.map(|repo| repo.origin_url()).transpose()?.flatten();
        let on_github = origin.and_then(|url| Origin::parse(&url)).is_some_and(|it| it.is_github());
        let has_remotes = repo.map(|repo| repo.has_remotes()).transpose()? == Some(true);
        let usual = if on_github { ForgeKind::Github } else { ForgeKind::Local };
        self.forge = match policy.forge.unwrap_or(usual) {
            ForgeKind::Local => "local",
            ForgeKind::Git => "git",
            ForgeKind::Github => "github",
            ForgeKind::Gitea => "gitea",
        };
        let settings = ForgeSettings {
            keep_local: policy.forge.is_none() && has_remotes && !on_github,
            no_ci: on_github && !self.has(policy::FILE) && !self.has_ci()?,
        };
        if settings.keep_local {
            self.notes.push(msg!("the remote is not GitHub, so cards merge here and nothing is pushed; set `forge` to `git` or `gitea` to change that"));
        }
        if settings.no_ci {
            self.notes.push(msg!("found no CI, so a pull request merges on Roll's own gate; remove `ci: none` from the policy when there is one"));
        }
        Ok(settings)
    }

    /// Whether anything would report on a card's pull request.
    fn has_ci(&self) -> Result<bool> {
        let base = self.base.as_deref().unwrap_or("main");
        let proposal = WorkflowInput { branch: "roll/US-1", base, changed: None };
        for entry in files::list(&self.root.join(GITHUB_WORKFLOWS))? {
            let path = entry.path();
            if ci::is_workflow(&path)
                && let Some(file) = files::load_text(&path, MIB)?
                && WorkflowFile::parse("", &file.text).starts(proposal) != Starts::Never
            {
                return Ok(true);
            }
        }
        Ok(ci::OTHER_SERVICES.iter().any(|name| self.has(name)))
    }

    fn cast(&mut self, home: &Path) -> Result<()> {
        let (roster, standing) = (Roster::load(&self.root, home)?, &Standing::default());
        self.notes.extend(roster.warnings().iter().cloned());
        let wanted = CastRequest {
            role: Role::Execute,
            seed: "",
            builder: None,
            review: ReviewMode::Auto,
            standing,
        };
        let cast = cast::cast(&roster, &wanted).and_then(|casting| {
            self.builder = Some(casting.agent.name.clone());
            cast::cast(
                &roster,
                &CastRequest { role: Role::Evaluate, builder: Some(&casting.agent), ..wanted },
            )
        });
        match cast {
            Ok(casting) => self.reviewer = Some(casting.agent.name),
            Err(nobody) => self.notes.push(crate::error::describe(&nobody)),
        }
        Ok(())
    }

    /// A policy that is there already keeps the subject that it has.
    fn choose_subject(&mut self, workspace: Option<&Workspace>) -> Result<Option<&'static str>> {
        let Some(workspace) = workspace.filter(|_| !self.has(policy::FILE)) else {
            return Ok(None);
        };
        let subject = convention::find_subject(&workspace.repo)?;
        self.notes.extend(subject.map(|subject| {
            msg!("this project writes Conventional Commits, so a card lands as `{subject}`")
        }));
        Ok(subject)
    }

    fn plan_policy(
        &mut self,
        policy: &Policy,
        forge: ForgeSettings,
        subject: Option<&str>,
    ) -> Result<()> {
        let Toolchain { test, setup, .. } = &self.toolchain;
        let [test, setup] = [(test, &policy.test), (setup, &policy.setup)].map(|(wanted, has)| {
            wanted
                .as_deref()
                .filter(|_| has.is_none())
                .map(|it| crate::config::edit::scalar(it, false))
        });
        let path = self.root.join(policy::FILE);
        let Some(old) = files::load_text(&path, MIB)? else {
            let data = json!({ "test": test, "setup": setup, "keep_local": forge.keep_local, "no_ci": forge.no_ci, "subject": subject });
            let text = Templates::new(&self.root).render("init/policy.yaml", &data)?;
            self.create(policy::FILE, text);
            return Ok(());
        };
        let keys = [
            ("test", test),
            ("setup", setup),
            ("forge", forge.keep_local.then(|| "local".to_owned())),
        ];
        let lines =
            keys.iter().filter_map(|(key, value)| Some(format!("{key}: {}\n", value.as_ref()?)));
        let lines: String = lines.collect();
        if lines.is_empty() {
            return Ok(());
        }
        // The key may be there with no value, or the whole file may be one `{…}`.
        match Document::parse(&path, &format!("{}\n{lines}", old.text)) {
            Ok(_) => self.append(policy::FILE, &old.text, &lines),
            Err(_) => self.notes.extend(lines.lines().map(|line| {
                msg!(
                    "cannot add to {} without rewriting it; set `{line}` there yourself",
                    policy::FILE
                )
            })),
        }
        Ok(())
    }

    fn plan_agents_file(&mut self) -> Result<()> {
        let (name, block) = ("AGENTS.md", builtin("agents-block.md")?);
        let path = self.root.join(name);
        let Some(old) = files::load_text(&path, 4 * MIB)? else {
            self.create(name, block.to_owned());
            return Ok(());
        };
        if !path.canonicalize()?.starts_with(self.root.canonicalize()?) {
            self.notes
                .push(msg!("{name} links to a file outside the project, so it is left alone"));
        } else if !old.text.contains(PROJECT_MARKS[0]) {
            self.append(name, &old.text, block);
        }
        Ok(())
    }

    /// Roll adds rows to the backlog without aligning them, which Prettier would reject.
    fn plan_prettier(&mut self) -> Result<()> {
        const FILE: &str = ".prettierignore";
        if !uses_prettier(&self.root)? || self.root.join(FILE).is_symlink() {
            return Ok(());
        }
        match files::load_text(&self.root.join(FILE), MIB)? {
            None => self.create(FILE, ".roll/\n".to_owned()),
            Some(old) if !old.text.contains(".roll") => self.append(FILE, &old.text, ".roll/\n"),
            Some(_) => {}
        }
        Ok(())
    }

    fn plan_workflow(&mut self, policy: &Policy, forge: ForgeSettings) -> Result<()> {
        if forge.keep_local || policy.forge.is_some_and(|kind| kind != ForgeKind::Github) {
            bail!(refuse(
                msg!(
                    "the workflow lands cards by pull request on GitHub, and the forge here is `{}`",
                    self.forge
                ),
                msg!("set `forge: github` in {}", policy::FILE),
            ));
        }
        let workflow = builtin("github-workflow.yml")?;
        if files::load_text(&self.root.join(WORKFLOW), MIB)?.is_some_and(|old| old.text != workflow)
        {
            self.notes
                .push(msg!("{WORKFLOW} is there and is left alone; remove it to get a new one"));
        }
        self.create(WORKFLOW, workflow.to_owned());
        Ok(())
    }

    /// The record goes first, so that nothing is made without being in it.
    pub fn apply(&self) -> Result<()> {
        let mut record = InitRecord::load(&self.root)?;
        self.changes.iter().for_each(|change| record.note(&self.root, change));
        record.save(&self.root)?;
        for FileEdit { path, edit } in &self.changes {
            // The owner may have saved the file while Roll was asking.
            let path = self.root.join(path);
            let content = match (edit, files::load_text(&path, 4 * MIB)?) {
                (Edit::Create(_), Some(_)) => continue,
                (Edit::Append(text), Some(old)) => old.encoding.encode(&(old.text + text)),
                (Edit::Replace(text) | Edit::Merge(text), Some(old)) => old.encoding.encode(text),
                (
                    Edit::Create(text)
                    | Edit::Append(text)
                    | Edit::Replace(text)
                    | Edit::Merge(text),
                    None,
                ) => text.clone().into_bytes(),
            };
            files::replace(&path, &content)?;
        }
        Ok(())
    }
}

fn builtin(name: &str) -> Result<&'static str> {
    let file = templates::builtin_folder("init").and_then(|it| it.get_file(format!("init/{name}")));
    file.and_then(|file| file.contents_utf8()).with_context(|| msg!("{name} is not in this build"))
}
