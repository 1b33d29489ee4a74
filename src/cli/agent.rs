//! `roll agent`.

use anyhow::Result;
use serde::Serialize;

use super::output::{self, Format, View};
use super::{Exit, open_workspace, print, values};
use crate::agent::{Agent, Machine};
use crate::config::agents::bind::{self, Scope};
use crate::config::agents::{AgentChoice, CastingRule, Roster, migrate};
use crate::engine::load_standing;
use crate::error::describe;
use crate::files::LossyPath;
use crate::ids::Role;
use crate::lang::{Message, msg, t};
use crate::project::casting;
use crate::role::cast::{self, RankedAgent, ReviewMode};
use crate::text;
use crate::workspace::Workspace;

/// List the agents, and see or set who holds each role
#[derive(clap::Args)]
#[command(mut_arg("json", output::inherited))]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the agents that Roll knows, and which are installed (the default)
    List,
    /// Show who would hold each role now, or bind a role to one agent
    Cast {
        /// supervise, design, execute or evaluate; or supervisor, designer, builder or reviewer
        #[arg(value_parser = values::role)]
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

fn parse_model(typed: &str) -> Result<String, &'static str> {
    let is_name = !typed.is_empty() && !typed.starts_with('-') && text::one_line(typed) == typed;
    is_name.then(|| typed.to_owned()).ok_or("give the model's name, as its CLI takes it")
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    match args.command.unwrap_or(Command::List) {
        Command::List => args.format.show(&list(&workspace)?),
        Command::Cast { role: Some(role), agent: Some(agent), model, machine } => {
            let scope = if machine { Scope::Machine } else { Scope::Project };
            args.format.show(&bind(&workspace, scope, role, AgentChoice { agent, model })?)
        }
        Command::Cast { role, .. } => args.format.show(&holders(&workspace, role)?),
        Command::Migrate { dry_run } => args.format.show(&migrate(&workspace, dry_run)?),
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
struct AgentLine {
    name: String,
    adapter: &'static str,
    model: Option<String>,
    vendor: Option<String>,
    program: Option<String>,
    /// `installed`, `not_installed`, `disabled` or `limited`.
    state: &'static str,
    why: Option<Message>,
}

#[derive(Serialize)]
struct AgentList {
    agents: Vec<AgentLine>,
}

fn list(workspace: &Workspace) -> Result<AgentList> {
    let (roster, host) = (load_roster(workspace)?, Machine::current());
    let standing = load_standing(&workspace.open_ledger()?, &roster, &workspace.policy.limits)?;
    let mut agents = Vec::new();
    for declared in roster.names().into_iter().filter_map(|name| roster.agent(name)) {
        let found = Agent::find(&roster, &declared, None, &host);
        let (state, why) = match (&found, standing.unavailable.get(&declared.name)) {
            _ if declared.disabled => ("disabled", None),
            (Err(missing), _) => ("not_installed", Some(msg!("{missing}; {}", missing.hint))),
            (Ok(_), Some(why)) => ("limited", Some(why.clone())),
            (Ok(_), None) => match standing.reserved.get(&declared.name) {
                Some(why) => ("limited", Some(why.clone())),
                None => ("installed", None),
            },
        };
        agents.push(AgentLine {
            vendor: found.iter().find_map(Agent::vendor).map(str::to_owned),
            program: found.iter().map(|agent| agent.program().display().to_string()).next(),
            model: declared.models.into_iter().next(),
            name: declared.name,
            adapter: declared.adapter,
            state,
            why,
        });
    }
    Ok(AgentList { agents })
}

impl View for AgentList {
    fn draw(&self) -> Result<()> {
        let mut agents: Vec<_> = self.agents.iter().collect();
        agents.sort_by_key(|agent| agent.program.is_none());
        let rows = agents.into_iter().map(|agent| {
            let state = if agent.state == "not_installed" { "not installed" } else { agent.state };
            [
                with_model(&agent.name, agent.model.as_deref()),
                agent.adapter.to_owned(),
                agent.vendor.as_deref().unwrap_or("?").to_owned(),
                print::said(state),
                agent.why.as_ref().map(print::said).or(agent.program.clone()).unwrap_or_default(),
            ]
        });
        output::table(["AGENT", "ADAPTER", "VENDOR", "STATE", "DETAIL"], rows)
    }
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
    why: Message,
    candidates: Vec<RankedAgent>,
}

#[derive(Serialize)]
struct Holders {
    roles: Vec<Held>,
}

fn holders(workspace: &Workspace, only: Option<Role>) -> Result<Holders> {
    let (roster, ledger) = (load_roster(workspace)?, workspace.open_ledger()?);
    let mut roles = Vec::new();
    for role in Role::ALL.into_iter().filter(|role| only.is_none_or(|only| only == *role)) {
        let preview = casting::preview(workspace, &roster, &ledger, role, None, ReviewMode::Auto)?;
        let (agent, model, why) = match preview.holder {
            Ok(agent) => (Some(agent.name), agent.model, preview.candidates[0].why.clone()),
            Err(nobody) => (None, None, describe(&nobody)),
        };
        let binding = roster.binding(role);
        roles.push(Held {
            role,
            binding: if matches!(binding.rule, CastingRule::Fixed(_)) { "fixed" } else { "select" },
            place: binding.place,
            agent,
            model,
            why,
            candidates: preview.candidates,
        });
    }
    Ok(Holders { roles })
}

impl View for Holders {
    fn draw(&self) -> Result<()> {
        let rows = self.roles.iter().map(|held| {
            let agent = held.agent.clone().unwrap_or_else(|| t!("nobody"));
            let place = held.place.as_deref().map_or(t!("default"), print::near);
            [
                held.role.key().to_owned(),
                with_model(&agent, held.model.as_deref()),
                format!("{} ({place})", held.binding),
                print::said(&held.why),
            ]
        });
        output::table(["ROLE", "AGENT", "BINDING", "WHY"], rows)
    }

    /// A fault when nobody holds the one role that was asked for, or a role that the loop needs.
    fn exit(&self) -> Exit {
        let is_needed =
            |role| self.roles.len() == 1 || matches!(role, Role::Execute | Role::Evaluate);
        Exit::fault_if(self.roles.iter().any(|held| held.agent.is_none() && is_needed(held.role)))
    }
}

#[derive(Serialize)]
struct Bound {
    role: Role,
    agent: String,
    model: Option<String>,
    file: LossyPath,
}

fn bind(workspace: &Workspace, scope: Scope, role: Role, choice: AgentChoice) -> Result<Bound> {
    let file = bind::fix(workspace.root(), &workspace.home, scope, role, &choice)?;
    let roster = load_roster(workspace)?;
    let agent = roster.agent(&choice.agent).map_or(choice.agent, |agent| agent.name);
    let written = format!("{}:", file.display());
    if let Some(place) = roster.binding(role).place.filter(|place| !place.starts_with(&written)) {
        print::warn(msg!("{place} still decides who the {} is in this project", role.holder()));
    } else if let Err(absent) = cast::cast_named(&roster, &agent, None) {
        print::warn(describe(&absent));
    }
    if workspace.loop_is_alive()? {
        print::warn("the loop that is running keeps its casting until it ends");
    }
    Ok(Bound { role, agent, model: choice.model, file: LossyPath(file) })
}

impl View for Bound {
    fn draw(&self) -> Result<()> {
        let holder = with_model(&self.agent, self.model.as_deref());
        Ok(out!("{}: the {} is now {holder}.", print::path(&self.file), self.role.holder())?)
    }
}

#[derive(Serialize)]
struct Migrated {
    changes: Vec<Message>,
    warnings: Vec<Message>,
    dry_run: bool,
}

fn migrate(workspace: &Workspace, dry_run: bool) -> Result<Migrated> {
    let plan = migrate::plan(workspace.root(), &workspace.home)?;
    plan.warnings.iter().for_each(print::warn);
    if !dry_run {
        plan.apply()?;
    }
    Ok(Migrated { changes: plan.changes, warnings: plan.warnings, dry_run })
}

impl View for Migrated {
    fn draw(&self) -> Result<()> {
        for change in &self.changes {
            out!("{}", print::said(change))?;
        }
        if self.changes.is_empty() {
            out!("There is nothing to migrate.")?;
        } else if self.dry_run {
            out!("Nothing was written. Leave out `--dry-run` to make these changes.")?;
        }
        Ok(())
    }
}
