//! `roll mission explain`, `report` and `friction`.

use anyhow::Result;
use serde_json::{Value, json};

use super::position::{self, list, paths, state};
use super::{Which, find, show_position};
use crate::cli::mission::kinds::{Layer, layers};
use crate::cli::mission::unattended::open_page;
use crate::cli::{Exit, print};
use crate::lang::{self, t};
use crate::mission::run::view;
use crate::mission::{Delivered, Run, RunState, RunStep, Runs};
use crate::report::Clock;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,
    /// Draw the run's page and open it: the graph, the artifacts and the findings
    #[arg(long)]
    open: bool,
    /// What to show of a brainstorm; both by default
    #[arg(long, value_enum)]
    layer: Option<Layer>,
}

pub fn run(runs: &Runs, args: Args, json: bool) -> Result<Exit> {
    let run = find(runs, args.which.id.as_deref())?;
    let run = if runs.recheck_merges(&run)? { runs.settle(&run.id)? } else { run };
    let children = runs.children(&run)?;
    let (layers, markdown) = layers(runs, &run, args.layer)?;
    let page = args.open.then(|| open_page(runs, &run)).transpose()?;
    if json {
        let mut report = view::report(&run);
        report["parts"] = children.iter().map(view::report).collect();
        if let Some(page) = page {
            report["page"] = page.to_string_lossy().into();
        }
        layers.into_iter().for_each(|(name, layer)| report[name] = layer);
        return print::json(&report).map(|()| Exit::Success);
    }
    if let Some(page) = page {
        out!("{}", print::path(&page))?;
        return Ok(Exit::Success);
    }
    heading(&run)?;
    markdown.lines().try_for_each(|line| out!("{line}"))?;
    let mut made = Vec::new();
    for run in children.iter().chain([&run]) {
        made.extend(run.steps.iter().filter_map(|step| Some((step, step.output.as_ref()?))));
    }
    if !made.is_empty() {
        let rows = made.iter().map(|(step, output)| {
            [step.produces.clone(), paths(runs, [output.path.as_str()]).concat(), remarks(step)]
        });
        print::table(["ARTIFACT", "FILE", ""], rows)?;
        out!()?;
    }
    if run.state() == RunState::Completed {
        return Ok(Exit::Success);
    }
    let (stands, remains): (Vec<_>, Vec<_>) =
        run.steps.iter().partition(|it| it.state.is_through());
    let stands: Vec<_> = stands.iter().map(|step| step.id.as_str()).collect();
    list(t!("What stands"), &[stands.join(", ")])?;
    let remain = |step: &&RunStep| match &step.reason {
        Some(reason) => format!("{} ({}): {}", step.id, state(step.state), lang::say(reason)),
        None => format!("{} ({})", step.id, state(step.state)),
    };
    list(t!("What remains"), &remains.iter().map(remain).collect::<Vec<_>>())?;
    escalations(&run)?;
    if run.state().is_finished() {
        out!("{}", text::one_line(&lang::say(&run.mission.partial)))?;
    }
    Ok(Exit::Success)
}

pub fn explain(runs: &Runs, run: &Run, json: bool) -> Result<Exit> {
    if json {
        return show_position(runs, run, json).map(|_| Exit::Success);
    }
    heading(run)?;
    let row = |(number, step): (usize, &RunStep)| {
        [
            number.to_string(),
            step.id.to_string(),
            step.role.clone(),
            state(step.state),
            remarks(step),
        ]
    };
    print::table(["#", "STEP", "ROLE", "STATE", ""], run.steps.iter().enumerate().map(row))?;
    out!()?;
    escalations(run)?;
    let touches = run.interventions.iter().map(|(at, it)| {
        let step = it.step.as_ref().map_or(String::new(), |step| format!(" {step}"));
        let reason = it.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}"));
        format!("{}  {}{step}{reason}", Clock::system().moment(*at), it.kind)
    });
    list(t!("Interventions"), &touches.collect::<Vec<_>>())?;
    if !run.escalations.is_empty() || !run.interventions.is_empty() {
        out!()?;
    }
    position::show(runs, run).map(|()| Exit::Success)
}

pub fn friction(_: &Runs, run: &Run, json: bool) -> Result<Exit> {
    let friction = view::friction(run);
    if json {
        let mut view: Value = json!(friction);
        view["id"] = json!(run.id);
        return print::json(&view).map(|()| Exit::Success);
    }
    let view::Friction { steps, by_hand, interventions, escalations, touches, level } = friction;
    out!("Friction of the run {}: {}", run.id, lang::say(level))?;
    out!("Touches: {touches}, for {}", text::count(steps, "step"))?;
    out!("Steps by hand: {by_hand}; interventions: {interventions}; escalations: {escalations}")?;
    Ok(Exit::Success)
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
        let (at, why) = (Clock::system().moment(*at), it.reason.as_ref().unwrap_or(&it.action));
        format!("{at}  {} -> {} ({}): {}", it.from, it.to, it.trigger, text::one_line(why))
    });
    list(t!("Escalations"), &lines.collect::<Vec<_>>())
}

/// What its state does not say.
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
    remarks.extend(step.reason.as_ref().map(|it| text::clip(&text::one_line(&lang::say(it)), 60)));
    remarks.join("; ")
}
