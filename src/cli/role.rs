//! `roll role`. Like the launcher whose brains it reads, it exits 1 on any failure.

mod artifacts;
mod eval;

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Exit, print};
use crate::config::policy::Policy;
use crate::error::describe;
use crate::lang::t;
use crate::lens::persona_in;
use crate::role::build::{self, Build};
use crate::role::contract::ShellUse;
use crate::role::launch::{Options, Session};
use crate::role::library::{Definition, Library, Origin};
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
    #[command(alias = "list")]
    Ls(Which),
    /// Print a role's system prompt
    Show {
        /// The role
        name: String,
        /// Print its contract instead, as contract.json
        #[arg(long)]
        contract: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write the files that a CLI is started with
    Build(Which),
    /// Check that roles load, find their skills and fit their budgets
    Check(Which),
    /// Start Claude Code, Codex or Gemini CLI in a role
    Run(Run),
    Eval(eval::Args),
    Artifacts(artifacts::Args),
    /// Print Roll's version
    #[command(hide = true)]
    Version,
}

#[derive(clap::Args)]
struct Which {
    /// Only these roles
    names: Vec<String>,
    /// With a named brain, add the project's roles and the built-in ones
    #[arg(long)]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
struct Run {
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
        Command::Show { name, contract, json } => show(&library()?.load(&name)?, contract, json),
        Command::Build(which) => build(&library()?, &which),
        Command::Check(which) => check(&library()?, &which),
        Command::Run(args) => start(&library()?, args),
        Command::Eval(args) => eval::run(&library()?, args),
        Command::Artifacts(args) => artifacts::run(&library()?, args),
        Command::Version => Ok(out!("roll {}", env!("CARGO_PKG_VERSION")).map(|()| Exit::Success)?),
    }
}

/// A role runs anywhere, so there may be none.
pub(super) fn find_project() -> Result<Option<PathBuf>> {
    let here = std::env::current_dir()?;
    let is_top = |top: &&std::path::Path| !top.ends_with(".roll") && top.join(".git").exists();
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

    /// Prints the rows, each of which has a key for each column.
    fn print<const N: usize>(&self, columns: &[(&str, &str); N], rows: &[Value]) -> Result<()> {
        if self.json { print::json(&json!({ "roles": rows })) } else { table(columns, rows) }
    }
}

/// `columns` has each title with the key of its cells.
fn table<const N: usize>(columns: &[(&str, &str); N], rows: &[Value]) -> Result<()> {
    const OWN_WORDS: [&str; 2] = ["status", "why"];
    let cell = |key: &str, value: &Value| match value {
        Value::Null => "?".to_owned(),
        Value::String(words) if OWN_WORDS.contains(&key) => print::said(words),
        Value::String(text) => print::near(&text::one_line(text)),
        Value::Array(items) => items.len().to_string(),
        other => other.to_string(),
    };
    let rows = rows.iter().map(|row| columns.map(|(_, key)| cell(key, &row[key])));
    print::table(columns.map(|(title, _)| title), rows)
}

fn summary(role: &Definition) -> Value {
    json!({
        "name": role.name,
        "origin": role.origin,
        "family": role.contract.family,
        "skills": role.skill_names(),
        "description": role.description(),
    })
}

fn list(library: &Library, which: &Which) -> Result<Exit> {
    let row = |name: &String| match library.load(name) {
        Ok(role) => summary(&role),
        Err(error) => {
            print::warn(describe(&error));
            json!({ "name": name, "description": t!("(broken)"), "error": describe(&error) })
        }
    };
    let rows: Vec<_> = which.names(library)?.iter().map(row).collect();
    which
        .print(&[("ROLE", "name"), ("SKILLS", "skills"), ("DESCRIPTION", "description")], &rows)?;
    Ok(Exit::Success)
}

fn show(role: &Definition, contract: bool, json: bool) -> Result<Exit> {
    if contract {
        print::json(&role.contract)?;
    } else if json {
        let mut all = summary(role);
        (all["contract"], all["prompt"]) = (json!(role.contract), json!(role.system_prompt()));
        print::json(&all)?;
    } else {
        let prompt = text::plain(&role.system_prompt());
        out!("{}", prompt.strip_suffix('\n').unwrap_or(&prompt))?;
    }
    Ok(Exit::Success)
}

fn build(library: &Library, which: &Which) -> Result<Exit> {
    let (state, names, mut rows) = (build::find_state()?, which.names(library)?, Vec::new());
    for name in &names {
        match library.load(name).and_then(|role| Ok((Build::make(&role, &state)?, role))) {
            Ok((build, role)) => {
                role.over_budget().iter().for_each(print::warn);
                let (bytes, skills, folder) =
                    (build.prompt.len(), build.skills.len(), build.folder);
                if !which.json {
                    let (name, skills) = (text::one_line(&role.name), text::count(skills, "skill"));
                    out!("{name}: {bytes} bytes, {skills}, in {}", print::path(&folder))?;
                }
                let path = folder.to_string_lossy();
                rows.push(
                    json!({ "name": role.name, "bytes": bytes, "skills": skills, "path": path }),
                );
            }
            Err(error) => drop(super::report(&error)),
        }
    }
    if which.json {
        which.print(&[], &rows)?;
    }
    Ok(Exit::fault_if(rows.len() < names.len()))
}

fn check(library: &Library, which: &Which) -> Result<Exit> {
    let (scratch, mut rows) = (tempfile::tempdir()?, Vec::new());
    for name in which.names(library)? {
        let mut row = json!({ "name": name, "bytes": null, "budget": null, "skills": null });
        let mut examine = || -> Result<Option<String>> {
            let role = library.load(&name)?;
            let prompt = role.system_prompt();
            (row["bytes"], row["budget"]) = (json!(prompt.len()), json!(role.budget));
            row["skills"] = json!(Build::make(&role, scratch.path())?.skills.len());
            let (failing, passing) = match persona_in(&prompt) {
                found if role.origin == Origin::BuiltIn => (found, None),
                found => (None, found),
            };
            passing.iter().for_each(|why| print::warn(format!("{}: {why}", role.folder.display())));
            Ok(role.over_budget().or(failing))
        };
        let fault = examine().unwrap_or_else(|error| Some(describe(&error)));
        (row["ok"], row["status"]) =
            (json!(fault.is_none()), json!(fault.as_deref().unwrap_or("ok")));
        rows.push(row);
    }
    let columns = [
        ("ROLE", "name"),
        ("BYTES", "bytes"),
        ("BUDGET", "budget"),
        ("SKILLS", "skills"),
        ("STATUS", "status"),
    ];
    which.print(&columns, &rows)?;
    Ok(Exit::fault_if(rows.iter().any(|row| row["ok"] == false)))
}

/// Builds the role, and says what the CLI will not honour.
fn prepare(role: &Definition, tool: Option<&str>, remote_control: bool) -> Result<Session> {
    let project = find_project()?.filter(|_| role.contract.shell() == ShellUse::Test);
    let test = project.map(|root| Policy::load(&root)).transpose()?.and_then(|policy| policy.test);
    let build = Build::make(role, &build::find_state()?)?;
    let session =
        Session::new(role, &build, &Options { tool, remote_control, test: test.as_deref() })?;
    role.over_budget().iter().chain(&session.gaps).for_each(print::warn);
    Ok(session)
}

fn start(library: &Library, args: Run) -> Result<Exit> {
    let mut session = prepare(&library.load(&args.name)?, args.tool.as_deref(), args.rc)?;
    session.argv.extend(args.arguments);
    if !args.dry_run {
        let error = session.tool().become_it();
        return Err(crate::error::refuse(
            format!("{error:#}"),
            "install it, or name another with `--tool`",
        ));
    }
    session.env.iter().for_each(|(name, value)| tell!("with {name}={}", value.display()));
    for argument in &session.argv {
        out!("{}", text::plain(&argument.to_string_lossy()))?;
    }
    Ok(Exit::Success)
}
