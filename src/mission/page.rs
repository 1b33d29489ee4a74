//! A run's page: one file with no script, drawn from the ledger and the artifacts.

mod graph;
mod markdown;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::artifact::finding::{FindingStatus, Severity};
use super::run::view;
use super::runs::findings::load_findings;
use super::runs::tally::Tracked;
use super::{Delivered, HandedIn, Run, RunState, RunStep, Runs, StepState, go};
use crate::ids::StepId;
use crate::lang::{self, say, t};
use crate::ledger::Spend;
use crate::model::Call;
use crate::{files, text};

const LONGEST_TITLE: usize = 140;

/// Writes the page beside the run's artifacts, and returns its path.
pub fn draw(runs: &Runs, run: &Run) -> Result<PathBuf> {
    let data = lang::speaking(lang::owner(), || gather(runs, run))?;
    let path = runs.folder(&run.id).join("report.html");
    files::replace(
        &path,
        runs.workspace.templates.render("pages/mission.html", &data)?.as_bytes(),
    )?;
    Ok(path)
}

fn gather(runs: &Runs, run: &Run) -> Result<Value> {
    let (calls, findings) = (go::load_calls(runs, run)?, load_findings(runs, run)?);
    let (tone, outcome, lead, command) = headline(run);
    let title = text::clip(&text::one_line(&run.task), LONGEST_TITLE);
    let (done, all) = (view::completed(run), run.steps.len());
    let outputs = run.outputs();
    let merged = outputs.filter(|it| matches!(it.delivery, Some(Delivered::Merged { .. })));
    let open = findings.iter().filter(|it| it.finding.is_open());
    let facts = [
        ("Steps completed", t!("{done} of {all}")),
        ("Cards merged", merged.count().to_string()),
        ("Open findings", open.count().to_string()),
        ("Cost", cost(calls.iter().map(|(_, call)| call))),
        ("Time", text::duration(run.started.duration_until(run.updated).unsigned_abs())),
    ];
    let is_short = matches!(run.state(), RunState::Partial | RunState::Failed | RunState::Paused);
    let listed = |fits: fn(&RunStep) -> bool| -> Vec<Value> {
        let item = |step: &RunStep| {
            let reason = text::one_line(&step.shown_reason().unwrap_or_default());
            json!({ "number": run.number(&step.id), "id": step.id, "reason": text::clip(&reason, 400) })
        };
        run.steps.iter().filter(|step| fits(step)).map(item).collect()
    };
    let steps = run.steps.iter().map(|each| step(runs, run, each, &calls));
    Ok(json!({
        "id": run.id,
        "mission": run.mission.key,
        "updated": time(run.updated),
        "task": Some(&run.task).filter(|task| **task != title),
        "title": title,
        "tone": tone,
        "outcome": outcome,
        "lead": lead,
        "command": command,
        "facts": facts.map(|(label, figure)| json!({ "label": label, "figure": figure })),
        "is_short": is_short,
        "stands": listed(|step| step.state == StepState::Completed),
        "stuck": listed(RunStep::is_stuck_itself),
        "undone": listed(|step| !step.state.is_through() && !step.is_stuck_itself()),
        "graphs": [graph(run, "broad", 5, 190), graph(run, "slim", 2, 160)],
        "findings": findings.iter().map(|it| finding(run, it)).collect::<Vec<_>>(),
        "steps": steps.collect::<Result<Vec<_>>>()?,
        "touches": history(run),
    }))
}

/// Its tone, its headline, a sentence, and what the owner can run next.
fn headline(run: &Run) -> (&'static str, &'static str, String, Option<String>) {
    let (id, partial) = (&run.id, crate::lang::say_if_built_in(&run.mission.partial));
    let stuck = run.steps.iter().find(|step| step.is_stuck_itself());
    let retry = stuck.map(|step| run.retry_command(&step.id));
    let go_on = Some(format!("roll mission go {id}"));
    match (run.state(), run.awaiting()) {
        (RunState::Completed, _) => ("good", "Completed", t!("Every step is through."), None),
        (RunState::Partial, _) => ("warn", "Partial result", partial, retry),
        (RunState::Failed, _) => ("bad", "Failed", partial, retry),
        (_, Some(RunStep { step, .. })) => {
            let lead = t!(
                "The step {step} is done, and the next ones wait for your word.",
                step = step.id
            );
            ("info", "Waiting for approval", lead, Some(format!("roll mission approve {id}")))
        }
        (RunState::Paused, _) if !run.is_paused => {
            ("warn", "Blocked", t!("A step needs something that only you can settle."), retry)
        }
        (RunState::Paused, _) => ("info", "Paused", t!("Some steps are still to do."), go_on),
        (RunState::Planning | RunState::Running, _) => {
            ("info", "Under way", t!("Some steps are still to do."), go_on)
        }
    }
}

/// Its tone, and a mark that says the same without colour.
fn look(step: &RunStep) -> (&'static str, &'static str) {
    match step.state {
        StepState::Completed => ("good", "✓"),
        StepState::Active => ("info", "●"),
        StepState::Partial => ("warn", "◐"),
        StepState::Failed => ("bad", "✗"),
        StepState::Blocked if step.held_by.is_none() => ("warn", "!"),
        StepState::Skipped => ("plain", "–"),
        StepState::Blocked | StepState::Pending => ("plain", "○"),
    }
}

fn graph(run: &Run, class: &str, columns: usize, box_width: usize) -> Value {
    let numbers = |step: &RunStep| run.needs_of(step).iter().map(|it| run.number(&it.id)).collect();
    let needs: Vec<Vec<usize>> = run.steps.iter().map(numbers).collect();
    let layout = graph::lay_out(&needs, columns, box_width);
    let nodes = run.steps.iter().zip(&layout.boxes).enumerate().map(|(number, (step, area))| {
        let (tone, mark) = look(step);
        // The role says what kind of step a copy is, so its own name is the item's.
        let name = step.id.as_str().split_once('.').map_or(step.id.as_str(), |(_, item)| item);
        json!({
            "number": number,
            "area": area,
            "tone": tone,
            "mark": mark,
            "name": text::clip(&format!("{number} {name}"), (box_width - 36) / 7),
            "role": text::clip(&step.role, (box_width - 16) / 6),
            "whole": format!("{}: {}", step.id, say(step.state.to_string())),
        })
    });
    let mut drawn = json!(layout);
    (drawn["class"], drawn["nodes"]) = (class.into(), nodes.collect());
    drawn
}

fn finding(run: &Run, Tracked { run: from, step, finding, .. }: &Tracked) -> Value {
    let tone = match finding.severity {
        _ if !finding.is_open() => "plain",
        Some(Severity::Critical | Severity::High) => "bad",
        Some(Severity::Medium) | None => "warn",
        Some(Severity::Low | Severity::Info) => "info",
    };
    let status = match finding.status {
        FindingStatus::Open => t!("Open"),
        FindingStatus::Fixed => t!("Fixed"),
        FindingStatus::AcceptedRisk => t!("Accepted risk"),
    };
    let details =
        [("Evidence", &finding.evidence), ("Impact", &finding.impact), ("Fix", &finding.fix)];
    let details = details
        .iter()
        .filter_map(|(label, said)| Some(json!({ "label": label, "text": said.as_ref()? })));
    let shown = run.part_for(from).map_or(step, |part| &part.id);
    json!({
        "tone": tone,
        "severity": finding.severity_name(),
        "title": finding.title,
        "place": finding.place(),
        "facts": finding.category.iter().fold(status, |status, category| format!("{status} · {category}")),
        "number": run.number(shown),
        "step": step,
        "details": details.collect::<Vec<_>>(),
    })
}

fn step(runs: &Runs, run: &Run, step: &RunStep, calls: &[(StepId, Call)]) -> Result<Value> {
    let calls = || calls.iter().filter(|(of, _)| *of == step.id).map(|(_, call)| call);
    let mut facts = vec![step.role.clone()];
    facts.extend(calls().rfind(|call| call.step_call.is_some()).map(|call| call.agent.clone()));
    let needs =
        run.needs_of(step).iter().map(|it| run.number(&it.id).to_string()).collect::<Vec<_>>();
    facts.extend((!needs.is_empty()).then(|| t!("after {steps}", steps = needs.join(", "))));

    let output = step.output.as_ref();
    let mut remarks: Vec<String> = Vec::from_iter(step.shown_reason());
    remarks.extend(match (output.and_then(|it| it.delivery.as_ref()), &step.card) {
        (Some(Delivered::Merged { card, commit }), _) => {
            Some(t!("{card} merged as {commit}.", commit = commit.short()))
        }
        (Some(Delivered::Undone { card, .. }), _) => Some(t!("Its card is {card}.")),
        (Some(Delivered::Nothing), _) => {
            let why = output.and_then(|it| it.hand_back.rest.get("unchanged")?.as_str());
            Some(why.map_or(t!("It changed nothing."), |why| t!("It changed nothing: {why}")))
        }
        (None, Some(card)) => Some(t!("Its card is {card}.")),
        (None, None) => None,
    });
    let forced = output.iter().flat_map(|it| &it.forced);
    remarks.extend(forced.map(|it| t!("Forced past: {problem}", problem = say(it))));
    if step.has_child() {
        let child = run.child(step)?;
        remarks.push(t!("It is the run {child}, which has a page of its own."));
    }
    let rounds = step.outputs().count();
    let artifact = |(round, output): (usize, &HandedIn)| -> Result<Value> {
        let note = (rounds > 1).then(|| t!("round {round} of {rounds}", round = round + 1));
        let html = markdown::to_html(&runs.read(output)?);
        Ok(json!({ "name": step.produces, "note": note.unwrap_or_default(), "html": html }))
    };
    let artifacts = step.outputs().enumerate().map(artifact);
    let took = Duration::from_millis(calls().map(|call| call.millis).sum());
    let was_paid = calls().next().is_some();
    Ok(json!({
        "number": run.number(&step.id),
        "id": step.id,
        "tone": look(step).0,
        "state": step.state,
        "facts": facts.join(" · "),
        "summary": output.map(|it| &it.hand_back.summary),
        "remarks": remarks,
        "artifacts": artifacts.collect::<Result<Vec<_>>>()?,
        "time": if was_paid { text::duration(took) } else { String::new() },
        "cost": if was_paid { cost(calls()) } else { String::new() },
    }))
}

fn history(run: &Run) -> Vec<Value> {
    let escalations = run.escalations.iter().map(|(at, it)| {
        let (from, to, trigger) = (&it.from, &it.to, &it.trigger);
        let reason = it.reason.as_deref().unwrap_or(&it.action);
        (*at, t!("The {from} escalated to the {to} ({trigger}): {reason}"))
    });
    let interventions = run.interventions.iter().map(|(at, it)| {
        let what = [Some(it.kind.to_string()), it.step.as_ref().map(StepId::to_string)];
        let what = what.into_iter().flatten().collect::<Vec<_>>().join(" ");
        let words = it.reason.as_ref().map(|reason| t!("By hand, {what}: {reason}"));
        (*at, words.unwrap_or_else(|| t!("By hand: {what}")))
    });
    let mut all: Vec<_> = escalations.chain(interventions).collect();
    all.sort_by_key(|(at, _)| *at);
    all.into_iter().map(|(at, words)| json!({ "time": time(at), "words": words })).collect()
}

/// With no call, the work was done by hand or not at all, and nobody told Roll its cost.
fn cost<'a>(calls: impl Iterator<Item = &'a Call>) -> String {
    let spend = Spend::of(calls);
    let usd = spend.usd().filter(|_| spend.calls > 0);
    text::dollars(usd) + if usd.is_some() && spend.unpriced_calls > 0 { "+" } else { "" }
}

fn time(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}
