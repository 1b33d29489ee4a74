//! `roll mission audit` and `roll mission swarm`, and a brainstorm's report.

mod audit;
mod swarm;

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::cli::{Exit, print};
use crate::error::refuse;
use crate::lang;
use crate::mission::kinds::Input;
use crate::mission::kinds::brainstorm::{self, render};
use crate::mission::{Run, RunStep, Runs, StepState};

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

pub fn run(command: Command, json: bool) -> Result<Exit> {
    let runs = super::runs::open()?;
    match command {
        Command::Audit { command } => audit::run(&runs, command, json),
        Command::Swarm { command } => swarm::run(&runs, command, json),
    }
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Layer {
    /// The atoms, the challenges and the directions
    Truth,
    /// The five documents
    Render,
    /// The truth, and then the documents
    Both,
}

/// A brainstorm's layers, as JSON by name and as Markdown. Any other run has none.
pub fn layers(
    runs: &Runs,
    run: &Run,
    layer: Option<Layer>,
) -> Result<(Map<String, Value>, String)> {
    let (mut data, mut page) = (Map::new(), String::new());
    if run.mission.input != Some(Input::BrainstormRequest) {
        return match layer {
            Some(_) => Err(refuse("only a brainstorm's report has layers", "leave out `--layer`")),
            None => Ok((data, page)),
        };
    }
    let graph = brainstorm::load_graph(runs, run, &run.steps)?;
    if layer != Some(Layer::Render) {
        page += &render::truth(&graph);
        data.insert("truth".to_owned(), json!(graph));
    }
    if layer != Some(Layer::Truth) {
        let documents = render::documents(&graph);
        page += &documents;
        data.insert("render".to_owned(), documents.into());
    }
    Ok((data, page))
}

fn latest(runs: &Runs, input: Input) -> Result<Option<Run>> {
    Ok(runs.all()?.into_iter().rfind(|run| run.mission.input == Some(input)))
}

/// Says what is missing and how to make it.
fn missing(what: &str, hint: &str) -> Result<Exit> {
    tell!("{}; {}", lang::say(what), lang::say(hint));
    Ok(Exit::Fault)
}

/// The run's progress by stage. `open` counts a stage's open findings.
fn show_stages(run: &Run, open: impl Fn(&str) -> usize, json: bool) -> Result<Exit> {
    let stage_of = |step: &RunStep| step.stage.clone().unwrap_or_else(|| "final".to_owned());
    let stages = run.steps.chunk_by(|a, b| a.stage == b.stage).map(|steps| {
        let done = steps.iter().filter(|step| step.state == StepState::Completed).count();
        let state = match steps.iter().find(|step| step.state != StepState::Completed) {
            _ if steps.iter().any(RunStep::awaits_approval) => "waiting".to_owned(),
            step => step.map_or(StepState::Completed, |step| step.state).to_string(),
        };
        let stage = stage_of(&steps[0]);
        let has_reported = steps.iter().any(|it| it.output.is_some() || !it.earlier.is_empty());
        (state, done, steps.len(), has_reported.then(|| open(&stage)), stage)
    });
    let (id, state) = (&run.id, run.state().to_string());
    if json {
        let stages = stages.map(|(state, completed, steps, open, stage)| {
            json!({"stage": stage, "state": state, "completed": completed, "steps": steps, "open_findings": open})
        });
        print::json(&json!({"id": id, "state": state, "stages": stages.collect::<Vec<_>>()}))?;
    } else {
        out!("The run {id} is {}.", lang::say(&state))?;
        let rows = stages.map(|(state, done, all, open, stage)| {
            let open = open.map_or("?".to_owned(), |open| open.to_string());
            [stage, lang::say(&state).into_owned(), format!("{done}/{all}"), open]
        });
        print::table(["STAGE", "STATE", "STEPS", "OPEN FINDINGS"], rows)?;
    }
    Ok(Exit::Success)
}

fn show_faults(faults: &[String], all_well: &str, json: bool) -> Result<Exit> {
    if json {
        print::json(&json!({"ok": faults.is_empty(), "faults": faults}))?;
    } else if faults.is_empty() {
        out!("{}", lang::say(all_well))?;
    } else {
        for fault in faults {
            out!("- {}", crate::text::one_line(&lang::say(fault)))?;
        }
    }
    Ok(Exit::fault_if(!faults.is_empty()))
}
