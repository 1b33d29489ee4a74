//! `roll role`. Like the launcher whose brains it reads, it exits 1 on any failure.

mod artifacts;
mod eval;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::output::{self, Format, View};
use super::{Exit, print};
use crate::config::policy::Policy;
use crate::error::describe;
use crate::files::LossyPath;
use crate::lang::{Message, msg, t};
use crate::lens::persona_in;
use crate::role::build::{self, RoleBundle};
use crate::role::contract::{Contract, ShellUse};
use crate::role::launch::{LaunchOptions, RoleSession};
use crate::role::library::{Definition, Library, RoleSource};
use crate::text;

/// Start a coding CLI with only the prompt, skills and tools that one job needs
#[derive(clap::Args)]
pub struct Args {
    /// Your own roles [default: $ROLE_BRAIN, or ~/.config/role/brain]
    #[arg(long, global = true, value_name = "DIR")]
    brain: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the roles
    #[command(visible_alias = "list")]
    Ls(Which),
    /// Print a role's system prompt
    Show {
        /// The role
        name: String,
        /// Print its contract instead, as contract.json
        #[arg(long)]
        contract: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Write the files that a CLI is started with
    Build(Which),
    /// Check that roles load, find their skills and fit their budgets
    Check(Which),
    /// Start Claude Code, Codex or Gemini CLI in a role
    Run(RunArgs),
    Eval(eval::Args),
    Artifacts(artifacts::Args),
}

#[derive(clap::Args)]
struct Which {
    /// Only these roles
    names: Vec<String>,
    /// With a named brain, add the project's roles and the built-in ones
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
struct RunArgs {
    /// The role
    name: String,
    /// The CLI to start [default: $ROLE_TOOL, the brain's `tool`, or claude]
    #[arg(long)]
    tool: Option<String>,
    /// Print the command, an argument to a line, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Turn on Claude Code's remote control
    #[arg(long)]
    rc: bool,
    /// More arguments for the CLI
    #[arg(last = true)]
    arguments: Vec<OsString>,
}

pub fn run(args: Args) -> Result<Exit> {
    Ok(dispatch(args)
        .unwrap_or_else(|error| Exit::fault_if(super::report(&error) != Exit::Success)))
}

fn dispatch(Args { brain, command }: Args) -> Result<Exit> {
    let library = || Library::find(find_project()?.as_deref(), brain);
    match command {
        Command::Ls(which) => list(&library()?, &which),
        Command::Show { name, contract, format } => {
            show(&library()?.load(&name)?, contract, format)
        }
        Command::Build(which) => build(&library()?, &which),
        Command::Check(which) => check(&library()?, &which),
        Command::Run(args) => start(&library()?, args),
        Command::Eval(args) => eval::run(&library()?, args),
        Command::Artifacts(args) => artifacts::run(&library()?, args),
    }
}

/// A role runs anywhere, so there may be none.
pub(super) fn find_project() -> Result<Option<PathBuf>> {
    let here = std::env::current_dir()?;
    let is_top = |top: &&Path| !top.ends_with(".roll") && top.join(".git").exists();
    Ok(here
        .ancestors()
        .find(is_top)
        .map(PathBuf::from)
        .or(here.join(".roll").is_dir().then_some(here)))
}

impl Which {
    fn names(&self, library: &Library) -> Result<Vec<String>> {
        let names =
            if self.names.is_empty() { library.names(self.all)? } else { self.names.clone() };
        anyhow::ensure!(!names.is_empty(), "the brain has no roles/<name>/prompt.md");
        Ok(names)
    }
}

/// The JSON of every command that takes [`Which`].
#[derive(Serialize)]
struct Roles<Row> {
    roles: Vec<Row>,
}

/// A figure for a table, which is `?` when it is unknown.
fn figure(number: Option<usize>) -> String {
    number.map_or("?".to_owned(), |number| number.to_string())
}

#[derive(Serialize)]
struct Summary {
    name: String,
    origin: RoleSource,
    family: Option<String>,
    skills: Vec<String>,
    description: String,
}

impl Summary {
    fn of(role: &Definition) -> Self {
        Self {
            name: role.name.clone(),
            origin: role.origin,
            family: role.contract.family.clone(),
            skills: role.skill_names().to_vec(),
            description: role.description().to_owned(),
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum RoleLine {
    Sound(Summary),
    Broken { name: String, description: String, error: Message },
}

fn list(library: &Library, which: &Which) -> Result<Exit> {
    let mut roles = Vec::new();
    for name in which.names(library)? {
        roles.push(match library.load(&name) {
            Ok(role) => RoleLine::Sound(Summary::of(&role)),
            Err(error) => {
                print::warn(describe(&error));
                RoleLine::Broken { name, description: t!("(broken)"), error: describe(&error) }
            }
        });
    }
    which.format.show(&Roles { roles })
}

impl View for Roles<RoleLine> {
    fn draw(&self) -> Result<()> {
        let rows = self.roles.iter().map(|role| match role {
            RoleLine::Sound(Summary { name, skills, description, .. }) => {
                [name.clone(), skills.len().to_string(), description.clone()]
            }
            RoleLine::Broken { name, description, .. } => {
                [name.clone(), figure(None), description.clone()]
            }
        });
        output::table(["ROLE", "SKILLS", "DESCRIPTION"], rows)
    }
}

#[derive(Serialize)]
struct Prompt<'a> {
    #[serde(flatten)]
    summary: Summary,
    contract: &'a Contract,
    prompt: String,
}

fn show(role: &Definition, only_contract: bool, format: Format) -> Result<Exit> {
    if only_contract {
        return output::json(&role.contract).map(|()| Exit::Success);
    }
    let (summary, prompt) = (Summary::of(role), role.system_prompt());
    format.show(&Prompt { summary, contract: &role.contract, prompt })
}

impl View for Prompt<'_> {
    fn draw(&self) -> Result<()> {
        let prompt = text::plain(&self.prompt);
        Ok(out!("{}", prompt.strip_suffix('\n').unwrap_or(&prompt))?)
    }
}

#[derive(Serialize)]
struct Built {
    name: String,
    bytes: usize,
    skills: usize,
    path: LossyPath,
}

fn build(library: &Library, which: &Which) -> Result<Exit> {
    let (state, names, mut roles) = (build::find_state()?, which.names(library)?, Vec::new());
    for name in &names {
        match library.load(name).and_then(|role| Ok((RoleBundle::make(&role, &state)?, role))) {
            Ok((build, role)) => {
                role.over_budget().iter().for_each(print::warn);
                let (bytes, skills) = (build.prompt.len(), build.skills.len());
                roles.push(Built { name: role.name, bytes, skills, path: LossyPath(build.folder) });
            }
            Err(error) => drop(super::report(&error)),
        }
    }
    let has_failure = roles.len() < names.len();
    which.format.show(&Roles { roles })?;
    Ok(Exit::fault_if(has_failure))
}

impl View for Roles<Built> {
    fn draw(&self) -> Result<()> {
        for Built { name, bytes, skills, path } in &self.roles {
            let (name, skills) = (text::one_line(name), text::count(*skills, "skill"));
            out!("{name}: {bytes} bytes, {skills}, in {}", print::path(path))?;
        }
        Ok(())
    }
}

#[derive(Default, Serialize)]
struct RoleCheck {
    name: String,
    bytes: Option<usize>,
    budget: Option<usize>,
    skills: Option<usize>,
    ok: bool,
    /// `ok`, or the fault.
    status: Message,
}

fn check(library: &Library, which: &Which) -> Result<Exit> {
    let (scratch, mut roles) = (tempfile::tempdir()?, Vec::new());
    for name in which.names(library)? {
        let mut checked = RoleCheck { name, ..RoleCheck::default() };
        let fault = checked.examine(library, scratch.path());
        let fault = fault.unwrap_or_else(|error| Some(describe(&error)));
        checked.ok = fault.is_none();
        checked.status = fault.unwrap_or("ok".into());
        roles.push(checked);
    }
    which.format.show(&Roles { roles })
}

impl RoleCheck {
    /// Fills in the figures as far as the role loads and builds, and returns its fault.
    fn examine(&mut self, library: &Library, scratch: &Path) -> Result<Option<Message>> {
        let role = library.load(&self.name)?;
        let prompt = role.system_prompt();
        (self.bytes, self.budget) = (Some(prompt.len()), Some(role.budget));
        self.skills = Some(RoleBundle::make(&role, scratch)?.skills.len());
        // A persona is a fault in a built-in role, and only worth a warning in the owner's.
        let persona = persona_in(&prompt);
        if role.origin == RoleSource::BuiltIn {
            return Ok(role.over_budget().or(persona));
        }
        persona.iter().for_each(|why| print::warn(msg!("{}: {why}", role.folder.display())));
        Ok(role.over_budget())
    }
}

impl View for Roles<RoleCheck> {
    fn draw(&self) -> Result<()> {
        let rows = self.roles.iter().map(|role| {
            let [bytes, budget, skills] = [role.bytes, role.budget, role.skills].map(figure);
            [role.name.clone(), bytes, budget, skills, print::said(&role.status)]
        });
        output::table(["ROLE", "BYTES", "BUDGET", "SKILLS", "STATUS"], rows)
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(self.roles.iter().any(|role| !role.ok))
    }
}

/// Builds the role, and says what the CLI will not honour.
fn prepare(role: &Definition, tool: Option<&str>, remote_control: bool) -> Result<RoleSession> {
    let project = find_project()?.filter(|_| role.contract.shell() == ShellUse::Test);
    let test = project.map(|root| Policy::load(&root)).transpose()?.and_then(|policy| policy.test);
    let build = RoleBundle::make(role, &build::find_state()?)?;
    let session = RoleSession::new(
        role,
        &build,
        &LaunchOptions { tool, remote_control, test: test.as_deref() },
    )?;
    role.over_budget().iter().chain(&session.gaps).for_each(print::warn);
    Ok(session)
}

fn start(library: &Library, args: RunArgs) -> Result<Exit> {
    let mut session = prepare(&library.load(&args.name)?, args.tool.as_deref(), args.rc)?;
    session.argv.extend(args.arguments);
    if !args.dry_run {
        let error = session.tool().become_it();
        return Err(crate::error::refuse(
            crate::error::with_causes(&error),
            "install it, or name another with `--tool`",
        ));
    }
    session.env.iter().for_each(|(name, value)| tell!("with {name}={}", value.display()));
    for argument in &session.argv {
        out!("{}", text::plain(&argument.to_string_lossy()))?;
    }
    Ok(Exit::Success)
}
