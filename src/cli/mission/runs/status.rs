//! `roll mission status` and `roll mission run list`.

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::{Exit, print};
use crate::lang::{self, t};
use crate::mission::artifact::hand_back::Verdict;
use crate::mission::run::view;
use crate::mission::{Run, RunStep, Runs};
use crate::role::context;
use crate::{files, text};

const FILE: &str = ".roll/mission-status.md";

const RECENT: usize = 5;

pub fn list(runs: &Runs, json: bool) -> Result<Exit> {
    let all = runs.all()?;
    if json {
        print::json(&json!({"runs": all.iter().map(view::summary).collect::<Value>()}))?;
    } else if all.is_empty() {
        tell!("No mission has been run here. `roll mission run \"<task>\"` starts one.");
    } else {
        print::table(["RUN", "MISSION", "STATE", "STEPS", "TASK"], all.iter().map(row))?;
    }
    Ok(Exit::Success)
}

fn row(run: &Run) -> [String; 5] {
    [
        run.id.to_string(),
        run.mission.key.clone(),
        lang::say(&run.state().to_string()).into_owned(),
        format!("{}/{}", view::completed(run), run.steps.len()),
        text::clip(&text::one_line(&run.task), 50),
    ]
}

pub fn run(runs: &Runs, write: bool, json: bool) -> Result<Exit> {
    let mut all = runs.all()?;
    all.sort_by_key(|run| std::cmp::Reverse(run.updated));
    let mut open = Vec::new();
    for run in all.iter().filter(|run| !run.state().is_finished()) {
        open.extend((!runs.is_superseded(run)?).then_some(run));
    }
    let verdicts: Vec<_> = all.iter().flat_map(verdicts).take(RECENT).collect();

    let work = open.iter().map(|run| {
        let [id, mission, state, steps, task] = row(run);
        let next = match (run.awaiting(), run.active().chain(run.ready()).next()) {
            (Some(step), _) => t!("{} waits for approval", step.id),
            (None, Some(step)) => t!("at {}", step.id),
            (None, None) => t!("blocked"),
        };
        format!("{id} ({mission}, {state}, {steps}, {next}): {task}")
    });
    let judged =
        verdicts.iter().map(|(run, step, verdict)| format!("{} {}: {verdict}", run.id, step.id));
    let mut context = Vec::new();
    for name in context::NAMES {
        let health = match context::count_lines(runs.workspace.root(), name)? {
            None => "missing",
            Some(..context::FEWEST_LINES) => "empty",
            Some(_) => "filled",
        };
        context.push((context::path(name), health));
    }
    let health = context.iter().map(|(path, health)| format!("{path}: {}", lang::say(health)));
    let sections: [(String, Vec<String>); 3] = [
        (t!("Open work"), work.collect()),
        (t!("Recent verdicts"), judged.collect()),
        (t!("Context files"), health.collect()),
    ];
    let page = sections.map(|(title, lines)| match lines.is_empty() {
        true => format!("## {title}\n\n{}\n", t!("None.")),
        false => format!("## {title}\n\n- {}\n", lines.join("\n- ")),
    });
    let page = page.join("\n");

    if json {
        let verdict = |(run, step, verdict): &(&Run, &RunStep, Verdict)| json!({"run": run.id, "step": step.id, "role": step.role, "verdict": verdict});
        print::json(&json!({
            "open": open.into_iter().map(view::summary).collect::<Value>(),
            "verdicts": verdicts.iter().map(verdict).collect::<Value>(),
            "context": context.iter().map(|(path, state)| json!({"path": path, "state": state})).collect::<Value>(),
        }))?;
    } else {
        out!("{}", page.trim_end())?;
    }
    if write {
        let path = runs.workspace.root().join(FILE);
        let page =
            format!("# {}\n\n{}", t!("Missions"), page.replace('<', "\\<").replace('[', "\\["));
        files::replace(&path, page.as_bytes())?;
        tell!("Wrote {}.", print::path(&path));
    }
    Ok(Exit::Success)
}

/// Newest first.
fn verdicts(run: &Run) -> impl Iterator<Item = (&Run, &RunStep, Verdict)> {
    run.steps.iter().rev().flat_map(move |step| {
        let outputs = step.output.iter().chain(step.earlier.iter().rev());
        outputs.filter_map(move |output| Some((run, step, output.hand_back.verdict?)))
    })
}
