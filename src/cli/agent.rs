//! `roll agent`.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::{Exit, open_workspace, print};
use crate::agent::{Agent, Machine};
use crate::config::agents::bind::{self, Scope};
use crate::config::agents::{Choice, Roster, Rule, migrate};
use crate::engine::load_standing;
use crate::error::describe;
use crate::ids::Role;
use crate::lang::t;
use crate::role::cast::{self, Candidate, ReviewMode, Wanted};
use crate::text;
use crate::workspace::Workspace;

/// List the agents, and see or set who holds each role
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the agents that Roll knows, and which are installed (the default)
    List,
    /// Show who would hold each role now, or bind a role to one agent
    Cast {
        /// supervise, design, execute or evaluate; or supervisor, designer, builder or reviewer
        #[arg(value_parser = parse_role)]
        role: Option<Role>,
        /// The agent that is to hold it from now on
        agent: Option<String>,
        /// The model that the agent is to use in this role
        #[arg(long, requires = "agent", value_parser = parse_model)]
        model: Option<String>,
        /// Write the machine's agents.yaml, not the project's
        #[arg(long, requires = "agent")]
        machine: bool,
    },
    /// Bring the agent settings of earlier Rolls into agents.yaml
    Migrate {
        /// Say what would change, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
}

fn parse_role(typed: &str) -> Result<Role, String> {
    let is_named = |role: &Role| {
        [role.key(), role.holder()].iter().any(|name| name.eq_ignore_ascii_case(typed))
    };
    let known = || format!("the roles are {}", Role::ALL.map(Role::key).join(", "));
    Role::ALL.into_iter().find(is_named).ok_or_else(known)
}

fn parse_model(typed: &str) -> Result<String, &'static str> {
    let is_name = !typed.is_empty() && !typed.starts_with('-') && text::one_line(typed) == typed;
    is_name.then(|| typed.to_owned()).ok_or("give the model's name, as its CLI takes it")
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    match args.command.unwrap_or(Command::List) {
        Command::List => list(&workspace, args.json),
        Command::Cast { role: Some(role), agent: Some(agent), model, machine } => {
            let scope = if machine { Scope::Machine } else { Scope::Project };
            set(&workspace, scope, role, &Choice { agent, model }, args.json)
        }
        Command::Cast { role, .. } => show(&workspace, role, args.json),
        Command::Migrate { dry_run } => migrate(&workspace, dry_run, args.json),
    }
}

pub(super) fn load_roster(workspace: &Workspace) -> Result<Roster> {
    let roster = Roster::load(workspace.root(), &workspace.home)?;
    roster.warnings().iter().for_each(print::warn);
    Ok(roster)
}

/// As in `pi (deepseek/deepseek-v4-pro)`.
pub(super) fn with_model(agent: &str, model: Option<&str>) -> String {
    text::one_line(&model.map_or(agent.to_owned(), |model| format!("{agent} ({model})")))
}

#[derive(Serialize)]
struct Listed {
    name: String,
    adapter: &'static str,
    model: Option<String>,
    vendor: Option<String>,
    program: Option<String>,
    /// `installed`, `not_installed`, `disabled` or `limited`.
    state: &'static str,
    why: Option<String>,
}

fn list(workspace: &Workspace, json: bool) -> Result<Exit> {
    let (roster, host) = (load_roster(workspace)?, Machine::current());
    let standing = load_standing(&workspace.open_ledger()?)?;
    let mut agents = Vec::new();
    for declared in roster.names().into_iter().filter_map(|name| roster.agent(name)) {
        let found = Agent::find(&roster, &declared, None, &host);
        let (state, why) = match (&found, standing.unavailable.get(&declared.name)) {
            _ if declared.disabled => ("disabled", None),
            (Err(missing), _) => ("not_installed", Some(format!("{missing}; {}", missing.hint))),
            (Ok(_), Some(why)) => ("limited", Some(why.clone())),
            (Ok(_), None) => ("installed", None),
        };
        agents.push(Listed {
            vendor: found.iter().find_map(Agent::vendor).map(str::to_owned),
            program: found.iter().map(|agent| agent.program().display().to_string()).next(),
            model: declared.models.into_iter().next(),
            name: declared.name,
            adapter: declared.adapter,
            state,
            why,
        });
    }
    if json {
        print::json(&json!({"agents": agents}))?;
        return Ok(Exit::Success);
    }
    agents.sort_by_key(|agent| agent.program.is_none());
    let rows = agents.into_iter().map(|agent| {
        [
            with_model(&agent.name, agent.model.as_deref()),
            agent.adapter.to_owned(),
            agent.vendor.unwrap_or("?".to_owned()),
            print::said(if agent.state == "not_installed" { "not installed" } else { agent.state }),
            agent.why.as_deref().map(print::said).or(agent.program).unwrap_or_default(),
        ]
    });
    print::table(["AGENT", "ADAPTER", "VENDOR", "STATE", "DETAIL"], rows)?;
    Ok(Exit::Success)
}

#[derive(Serialize)]
struct Held {
    role: Role,
    /// `fixed` or `select`.
    binding: &'static str,
    /// The binding's file and line.
    place: Option<String>,
    agent: Option<String>,
    model: Option<String>,
    why: String,
    candidates: Vec<Candidate>,
}

fn show(workspace: &Workspace, only: Option<Role>, json: bool) -> Result<Exit> {
    let roster = load_roster(workspace)?;
    let (standing, review) = (&load_standing(&workspace.open_ledger()?)?, ReviewMode::Auto);
    let wanted = Wanted { role: Role::Execute, seed: "", builder: None, review, standing };
    let building = cast::cast(&roster, &wanted);
    let builder = building.iter().map(|casting| &casting.agent).next();
    let mut roles = Vec::new();
    for role in Role::ALL.into_iter().filter(|role| only.is_none_or(|only| only == *role)) {
        let wanted = Wanted { role, builder: builder.filter(|_| role == Role::Evaluate), ..wanted };
        let (binding, candidates) = (roster.binding(role), cast::candidates(&roster, &wanted));
        let (agent, model, why) = match cast::cast(&roster, &wanted) {
            Ok(cast) => (Some(cast.agent.name), cast.agent.model, candidates[0].why.clone()),
            Err(nobody) => (None, None, describe(&nobody)),
        };
        let kind = if matches!(binding.rule, Rule::Fixed(_)) { "fixed" } else { "select" };
        roles.push(Held {
            role,
            binding: kind,
            place: binding.place,
            agent,
            model,
            why,
            candidates,
        });
    }
    if json {
        print::json(&json!({"roles": roles}))?;
    } else {
        let rows = roles.iter().map(|held| {
            let place = held.place.as_deref().map_or(t!("default"), print::near);
            [
                held.role.key().to_owned(),
                with_model(
                    &held.agent.clone().unwrap_or_else(|| t!("nobody")),
                    held.model.as_deref(),
                ),
                format!("{} ({place})", held.binding),
                print::said(&held.why),
            ]
        });
        print::table(["ROLE", "AGENT", "BINDING", "WHY"], rows)?;
    }
    // The loop needs only these two.
    let is_needed = |role| only.is_some() || matches!(role, Role::Execute | Role::Evaluate);
    Ok(Exit::fault_if(roles.iter().any(|held| held.agent.is_none() && is_needed(held.role))))
}

fn set(
    workspace: &Workspace,
    scope: Scope,
    role: Role,
    choice: &Choice,
    json: bool,
) -> Result<Exit> {
    let file = bind::fix(workspace.root(), &workspace.home, scope, role, choice)?;
    let roster = load_roster(workspace)?;
    let name = roster.agent(&choice.agent).map_or(choice.agent.clone(), |agent| agent.name);
    if json {
        print::json(&json!({"role": role, "agent": name, "model": choice.model, "file": file}))?;
    } else {
        let holder = with_model(&name, choice.model.as_deref());
        out!("{}: the {} is now {holder}.", print::path(&file), role.holder())?;
    }
    let written = format!("{}:", file.display());
    if let Some(place) = roster.binding(role).place.filter(|place| !place.starts_with(&written)) {
        print::warn(format!("{place} still decides who the {} is in this project", role.holder()));
    } else if let Err(absent) = cast::cast_named(&roster, &name, None) {
        print::warn(describe(&absent));
    }
    if workspace.loop_is_alive()? {
        print::warn("the loop that is running keeps its casting until it ends");
    }
    Ok(Exit::Success)
}

fn migrate(workspace: &Workspace, dry_run: bool, json: bool) -> Result<Exit> {
    let plan = migrate::plan(workspace.root(), &workspace.home)?;
    plan.warnings.iter().for_each(print::warn);
    if !dry_run {
        plan.apply()?;
    }
    if json {
        print::json(
            &json!({"changes": plan.changes, "warnings": plan.warnings, "dry_run": dry_run}),
        )?;
        return Ok(Exit::Success);
    }
    for change in &plan.changes {
        out!("{}", print::said(change))?;
    }
    if plan.changes.is_empty() {
        out!("There is nothing to migrate.")?;
    } else if dry_run {
        out!("Nothing was written. Leave out `--dry-run` to make these changes.")?;
    }
    Ok(Exit::Success)
}
