//! `roll mission explain`, `report` and `friction`.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::position::{Position, list, paths, state};
use crate::cli::mission::args::RunSelector;
use crate::cli::output::{self, Format, View};
use crate::cli::{Exit, attest, print};
use crate::error::{Refusal, describe, refuse};
use crate::ids::RunId;
use crate::lang::{self, t};
use crate::mission::definition::words::Input;
use crate::mission::kinds::brainstorm::{self, Graph, render};
use crate::mission::run::view::{self, Friction, RunReport};
use crate::mission::{Delivered, Run, RunState, RunStep, Runs, page};
use crate::report::Clock;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: RunSelector,
    /// Draw the run's page and open it: the graph, the artifacts and the findings
    #[arg(long)]
    open: bool,
    /// What to show of a brainstorm; both by default
    #[arg(long, value_enum)]
    layer: Option<Layer>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Layer {
    /// The atoms, the challenges and the directions
    Truth,
    /// The five documents
    Render,
    /// The truth, and then the documents
    Both,
}

#[derive(Serialize)]
struct Outcome<'a> {
    #[serde(flatten)]
    report: RunReport<'a>,
    parts: Vec<RunReport<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    page: Option<PathBuf>,
    /// A brainstorm's two layers.
    #[serde(skip_serializing_if = "Option::is_none")]
    truth: Option<Graph>,
    #[serde(skip_serializing_if = "Option::is_none")]
    render: Option<String>,
    #[serde(skip)]
    runs: &'a Runs,
    #[serde(skip)]
    run: &'a Run,
    #[serde(skip)]
    children: &'a [Run],
}

pub fn run(runs: &Runs, Args { which, open, layer }: Args, format: Format) -> Result<Exit> {
    let run = &runs.find(which.id.as_deref())?;
    let children = &runs.children(run)?;
    let is_brainstorm = run.mission.input == Some(Input::BrainstormRequest);
    if layer.is_some() && !is_brainstorm {
        return Err(refuse("only a brainstorm's report has layers", "leave out `--layer`"));
    }
    let graph = is_brainstorm.then(|| brainstorm::load_graph(runs, run, &run.steps)).transpose()?;
    format.show(&Outcome {
        report: view::report(run),
        parts: children.iter().map(view::report).collect(),
        page: open.then(|| open_page(runs, run)).transpose()?,
        render: graph.as_ref().filter(|_| layer != Some(Layer::Truth)).map(render::documents),
        truth: graph.filter(|_| layer != Some(Layer::Render)),
        runs,
        run,
        children,
    })
}

/// Draws the run's page, opens it if anything can, and returns its path.
fn open_page(runs: &Runs, run: &Run) -> Result<PathBuf> {
    let path = page::draw(runs, run)?;
    match attest::open(&path) {
        Err(error) if error.is::<Refusal>() => print::warn(describe(&error)),
        opened => opened?,
    }
    Ok(path)
}

impl View for Outcome<'_> {
    fn draw(&self) -> Result<()> {
        if let Some(page) = &self.page {
            return Ok(out!("{}", print::path(page))?);
        }
        heading(self.run)?;
        for layer in self.truth.iter().map(render::truth).chain(self.render.clone()) {
            layer.lines().try_for_each(|line| out!("{line}"))?;
        }
        let mut rows = Vec::new();
        for step in self.children.iter().chain([self.run]).flat_map(|run| &run.steps) {
            if let Some(output) = &step.output {
                let file = paths(self.runs, [output.path.as_str()]).concat();
                rows.push([step.produces.clone(), file, remarks(step)]);
            }
        }
        if !rows.is_empty() {
            output::table(["ARTIFACT", "FILE", ""], rows)?;
            out!()?;
        }
        if self.run.state() == RunState::Completed { Ok(()) } else { self.draw_shortfall() }
    }
}

impl Outcome<'_> {
    fn draw_shortfall(&self) -> Result<()> {
        let run = self.run;
        let stands: Vec<_> = self.report.stands.iter().map(|step| step.as_str()).collect();
        list(t!("What stands"), &[stands.join(", ")])?;
        let remain = |step: &RunStep| match step.shown_reason() {
            Some(reason) => format!("{} ({}): {reason}", step.id, state(step.state)),
            None => format!("{} ({})", step.id, state(step.state)),
        };
        let remains = run.steps.iter().filter(|step| !step.state.is_through());
        list(t!("What remains"), &remains.map(remain).collect::<Vec<_>>())?;
        escalations(run)?;
        if run.state().is_finished() {
            out!("{}", text::one_line(&lang::say_if_built_in(&run.mission.partial)))?;
        }
        Ok(())
    }
}

/// The position, drawn with every step and all that has happened to the run.
#[derive(Serialize)]
struct Explained<'a>(Position<'a>);

pub fn explain(runs: &Runs, run: &Run, format: Format) -> Result<Exit> {
    format.show(&Explained(Position::of(runs, run)?))
}

impl View for Explained<'_> {
    fn draw(&self) -> Result<()> {
        let run = self.0.run;
        heading(run)?;
        let row = |(number, step): (usize, &RunStep)| {
            let (id, role) = (step.id.to_string(), step.role.clone());
            [number.to_string(), id, role, state(step.state), remarks(step)]
        };
        output::table(["#", "STEP", "ROLE", "STATE", ""], run.steps.iter().enumerate().map(row))?;
        out!()?;
        escalations(run)?;
        let interventions = run.interventions.iter().map(|(at, it)| {
            let step = it.step.as_ref().map_or(String::new(), |step| format!(" {step}"));
            let reason = it.reason.as_ref().map_or(String::new(), |reason| t!(": {reason}"));
            format!("{}  {}{step}{reason}", Clock::system().moment(*at), it.kind)
        });
        list(t!("Interventions"), &interventions.collect::<Vec<_>>())?;
        if !run.escalations.is_empty() || !run.interventions.is_empty() {
            out!()?;
        }
        self.0.draw()
    }
}

#[derive(Serialize)]
struct RunFriction<'a> {
    id: &'a RunId,
    #[serde(flatten)]
    friction: Friction,
}

pub fn friction(_: &Runs, run: &Run, format: Format) -> Result<Exit> {
    format.show(&RunFriction { id: &run.id, friction: view::friction(run) })
}

impl View for RunFriction<'_> {
    fn draw(&self) -> Result<()> {
        let Friction { steps, by_hand, interventions, escalations, touches, level } = self.friction;
        out!("Friction of the run {}: {}", self.id, lang::say(level))?;
        out!("Touches: {touches}, for {}", text::count(steps, "step"))?;
        out!(
            "Steps by hand: {by_hand}; interventions: {interventions}; escalations: {escalations}"
        )?;
        Ok(())
    }
}

fn heading(run: &Run) -> Result<()> {
    let (id, key, state) = (&run.id, &run.mission.key, run.state().to_string());
    let (done, total) = (view::completed(run), run.steps.len());
    out!("Run {id} ({key}): {}, {done}/{total} steps", lang::say(&state))?;
    if let Some(parent) = &run.parent {
        out!("It is a part of the run {parent}.")?;
    }
    Ok(out!("{}\n", text::clip(&text::one_line(&run.task), 200))?)
}

fn escalations(run: &Run) -> Result<()> {
    let lines = run.escalations.iter().map(|(at, it)| {
        let (at, why) = (Clock::system().moment(*at), it.reason.as_deref().unwrap_or(&it.action));
        format!("{at}  {} -> {} ({}): {}", it.from, it.to, it.trigger, text::one_line(why))
    });
    list(t!("Escalations"), &lines.collect::<Vec<_>>())
}

/// What there is to say of a step besides its state.
fn remarks(step: &RunStep) -> String {
    let mut remarks = Vec::new();
    if let Some(output) = &step.output {
        remarks.extend(output.delivery.as_ref().map(|delivery| match delivery {
            Delivered::Merged { card, commit } => t!("{card} merged as {}", commit.short()),
            Delivered::Undone { card, .. } => t!("{card} is no longer merged"),
            Delivered::Nothing => t!("no change delivered"),
        }));
        match output.hand_back.verdict {
            Some(verdict) => remarks.push(t!("verdict: {verdict}")),
            None if step.reviews => remarks.push(t!("verdict: ?")),
            None => {}
        }
        remarks.extend((!output.forced.is_empty()).then(|| t!("forced")));
    } else {
        remarks.extend(step.card.as_ref().map(ToString::to_string));
    }
    remarks.extend(step.awaits_approval().then(|| t!("waits for approval")));
    remarks.extend(step.approval.as_ref().map(|_| t!("approved")));
    remarks.extend(step.shown_reason().map(|it| text::clip(&text::one_line(&it), 60)));
    remarks.join("; ")
}
