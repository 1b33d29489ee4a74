//! `roll delta`.

mod hosted;
mod views;

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::agent::{load_roster, with_model};
use super::config::load_prices;
use super::output::{self, Format, View};
use super::{Exit, open_workspace};
use crate::config::agents::COMMAND;
use crate::error::refuse;
use crate::lang;
use crate::model::Money;
use crate::project::rigs::{self, Rig};

/// Deliver a card with your own agent, and check the agents that work is handed to
#[derive(clap::Args)]
#[command(mut_arg("json", output::inherited))]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    #[command(flatten)]
    Hosted(hosted::Command),
    /// Show whether each agent, with each of its models, could work now
    Rigs {
        /// Also ask each model one short question, which costs money, and keep the answers
        #[arg(long)]
        refresh: bool,
    },
}

pub fn run(Args { command, format }: Args) -> Result<Exit> {
    match command {
        Command::Hosted(command) => hosted::run(command, format),
        Command::Rigs { refresh } => show_rigs(refresh, format),
    }
}

fn show_rigs(refresh: bool, format: Format) -> Result<Exit> {
    let workspace = Arc::new(open_workspace()?);
    let (roster, prices) = (load_roster(&workspace)?, load_prices(&workspace.home)?);
    let rigs = rigs::probe(&workspace, &roster, &prices, refresh, &mut |agent| {
        let rig = with_model(&agent.name, agent.model.as_deref());
        tell!("Asking {rig} one short question, which costs money.");
    })?;
    if rigs.is_empty() {
        let hint = "install one that `roll agent list` names, or declare one in .roll/agents.yaml";
        return Err(refuse("no agent is installed or declared", hint));
    }
    format.show(&Rigs { schema: rigs::SCHEMA, rigs, were_asked: refresh })
}

#[derive(Serialize)]
struct Rigs {
    schema: &'static str,
    rigs: Vec<Rig>,
    #[serde(skip)]
    were_asked: bool,
}

impl View for Rigs {
    fn draw(&self) -> Result<()> {
        output::table(
            ["AGENT", "MODEL", "STATE", "ASKED", "COST", "WHY"],
            self.rigs.iter().map(row),
        )?;
        if !self.were_asked && self.rigs.iter().any(|rig| rig.adapter != COMMAND) {
            tell!("No model was asked now. `--refresh` asks each one, which costs money.");
        }
        Ok(())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(self.rigs.iter().any(|rig| rig.state.is_fault()))
    }
}

fn row(rig: &Rig) -> [String; 6] {
    let local = |at: jiff::Timestamp| at.to_zoned_datetime(jiff::tz::TimeZone::system());
    [
        rig.agent.clone(),
        rig.model.as_deref().unwrap_or("default").to_owned(),
        rig.state.label().to_owned(),
        rig.asked.map_or("never".to_owned(), |at| local(at).strftime("%F %R").to_string()),
        rig.asked.map_or(String::new(), |_| Money::show(rig.cost.as_ref())),
        lang::say(&rig.why),
    ]
}
