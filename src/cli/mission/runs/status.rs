//! `roll mission status` and `roll mission run list`.

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;

use crate::cli::output::{self, Format, View};
use crate::cli::{Exit, print};
use crate::ids::{RunId, StepId};
use crate::lang::{self, t};
use crate::mission::artifact::verdict::ArtifactVerdict;
use crate::mission::route::packet::{self, Recorded};
use crate::mission::run::view::{self, Summary};
use crate::mission::{Run, Runs};
use crate::report::needs::{self, Need};
use crate::role::context;
use crate::{files, text};

const FILE: &str = ".roll/mission-status.md";

/// How many verdicts are listed, of steps and of packets each.
const RECENT: usize = 5;

#[derive(Serialize)]
struct RunList<'a> {
    runs: Vec<Summary<'a>>,
}

pub fn list(runs: &Runs, format: Format) -> Result<Exit> {
    format.show(&RunList { runs: runs.all_settled()?.iter().map(view::summary).collect() })
}

impl View for RunList<'_> {
    fn draw(&self) -> Result<()> {
        if self.runs.is_empty() {
            tell!("No mission has been run here. `roll mission run \"<task>\"` starts one.");
            return Ok(());
        }
        output::table(["RUN", "MISSION", "STATE", "STEPS", "TASK"], self.runs.iter().map(row))
    }
}

fn row(run: &Summary) -> [String; 5] {
    [
        run.id.to_string(),
        run.mission.to_owned(),
        lang::say(run.state),
        format!("{}/{}", run.completed, run.total),
        text::clip(&text::one_line(run.task), 50),
    ]
}

#[derive(Serialize)]
struct Status<'a> {
    needs: Vec<Need>,
    open: Vec<Summary<'a>>,
    verdicts: Vec<StepVerdict<'a>>,
    packets: Vec<Recorded>,
    context: Vec<ContextFile>,
}

#[derive(Serialize)]
struct StepVerdict<'a> {
    run: &'a RunId,
    step: &'a StepId,
    role: &'a str,
    verdict: ArtifactVerdict,
}

#[derive(Serialize)]
struct ContextFile {
    path: String,
    state: &'static str,
}

pub fn run(runs: &Runs, write: bool, format: Format) -> Result<Exit> {
    let workspace = &runs.workspace;
    let mut all = runs.all_settled()?;
    all.sort_by_key(|run| Reverse(run.updated));
    let mut status = Status {
        needs: needs::of_missions(workspace, &runs.ledger, workspace.loop_is_alive()?)?,
        open: Vec::new(),
        verdicts: all.iter().flat_map(verdicts).take(RECENT).collect(),
        packets: packet::load_recorded(&runs.ledger)?.into_iter().take(RECENT).collect(),
        context: Vec::new(),
    };
    for run in &all {
        if !run.state().is_finished() && !runs.is_superseded(run)? {
            status.open.push(view::summary(run));
        }
    }
    for name in context::NAMES {
        let state = match context::count_lines(workspace.root(), name)? {
            None => "missing",
            Some(..context::FEWEST_LINES) => "empty",
            Some(_) => "filled",
        };
        status.context.push(ContextFile { path: context::path(name), state });
    }
    let exit = format.show(&status)?;
    if write {
        let path = workspace.root().join(FILE);
        let body = status.markdown().replace('<', "\\<").replace('[', "\\[");
        let page = format!("# {}\n\n{body}", t!("Missions"));
        files::replace(&path, page.as_bytes())?;
        tell!("Wrote {}.", print::path(&path));
    }
    Ok(exit)
}

/// Newest first.
fn verdicts(run: &Run) -> Vec<StepVerdict<'_>> {
    let mut all = Vec::new();
    for step in &run.steps {
        for verdict in step.outputs().filter_map(|output| output.hand_back.verdict) {
            all.push(StepVerdict { run: &run.id, step: &step.id, role: &step.role, verdict });
        }
    }
    all.reverse();
    all
}

impl Status<'_> {
    fn markdown(&self) -> String {
        let needs = self.needs.iter().map(|need| {
            let name = need.subject.name().unwrap_or_default();
            format!("{name} {} (`{}`)", need.shown_why(), need.command)
        });
        let work = self.open.iter().map(|run| {
            let [id, mission, state, steps, task] = row(run);
            format!("{id} ({mission}, {state}, {steps}): {task}")
        });
        let of_steps =
            self.verdicts.iter().map(|it| format!("{} {}: {}", it.run, it.step, it.verdict));
        let of_packets =
            self.packets.iter().map(|it| format!("{}: {}", it.packet, it.verdict.name()));
        let context = self.context.iter().map(|it| format!("{}: {}", it.path, lang::say(it.state)));
        [
            section(t!("Needs you"), needs),
            section(t!("Open work"), work),
            section(t!("Recent verdicts"), of_steps.chain(of_packets)),
            section(t!("Context files"), context),
        ]
        .join("\n")
    }
}

fn section(title: String, items: impl Iterator<Item = String>) -> String {
    let list: String = items.map(|item| format!("- {}\n", text::one_line(&item))).collect();
    let body = if list.is_empty() { t!("None.") + "\n" } else { list };
    format!("## {title}\n\n{body}")
}

impl View for Status<'_> {
    fn draw(&self) -> Result<()> {
        Ok(out!("{}", self.markdown().trim_end())?)
    }
}
