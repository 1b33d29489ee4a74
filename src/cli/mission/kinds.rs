//! `roll mission audit` and `roll mission swarm`.

mod audit;
mod swarm;

use anyhow::Result;
use serde::Serialize;

use super::args::open_runs;
use crate::cli::Exit;
use crate::cli::output::{self, Format, View};
use crate::ids::RunId;
use crate::lang::Message;
use crate::mission::run::view::{self, StageProgress};
use crate::mission::runs::findings::load_findings;
use crate::mission::{Run, RunState, Runs};
use crate::{lang, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Audit every line of the project, a parcel at a time
    Audit {
        #[command(subcommand)]
        command: Option<audit::Command>,
    },
    /// Harden the project in waves, with one owner for each file
    Swarm {
        #[command(subcommand)]
        command: Option<swarm::Command>,
    },
}

pub fn run(command: Command, format: Format) -> Result<Exit> {
    let runs = open_runs()?;
    match command {
        Command::Audit { command } => audit::run(&runs, command, format),
        Command::Swarm { command } => swarm::run(&runs, command, format),
    }
}

/// Says what is missing and how to make it.
fn missing(what: &str, hint: &str) -> Result<Exit> {
    tell!("{}; {}", lang::say(what), lang::say(hint));
    Ok(Exit::Fault)
}

#[derive(Serialize)]
struct Stages<'a> {
    id: &'a RunId,
    state: RunState,
    stages: Vec<StageProgress<'a>>,
}

fn show_stages(runs: &Runs, run: &Run, format: Format) -> Result<Exit> {
    let mut open = load_findings(runs, run)?;
    open.retain(|it| it.finding.is_open());
    let stages = view::stages(run, |stage| open.iter().filter(|it| it.stage == stage).count());
    format.show(&Stages { id: &run.id, state: run.state(), stages })
}

impl View for Stages<'_> {
    fn draw(&self) -> Result<()> {
        let id = self.id;
        out!("The run {id} is {}.", lang::say(self.state))?;
        let row = |it: &StageProgress| {
            let open = it.open_findings.map_or("?".to_owned(), |open| open.to_string());
            let steps = format!("{}/{}", it.completed, it.steps);
            [it.stage.to_owned(), lang::say(it.state), steps, open]
        };
        output::table(["STAGE", "STATE", "STEPS", "OPEN FINDINGS"], self.stages.iter().map(row))
    }
}

#[derive(Serialize)]
struct Verification {
    ok: bool,
    faults: Vec<Message>,
    /// What is said when there is no fault.
    #[serde(skip)]
    all_well: &'static str,
}

impl Verification {
    fn new(faults: Vec<Message>, all_well: &'static str) -> Self {
        Self { ok: faults.is_empty(), faults, all_well }
    }
}

impl View for Verification {
    fn draw(&self) -> Result<()> {
        if self.ok {
            out!("{}", lang::say(self.all_well))?;
        }
        for fault in &self.faults {
            out!("- {}", text::one_line(&lang::say(fault)))?;
        }
        Ok(())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(!self.ok)
    }
}
