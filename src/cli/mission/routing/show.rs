//! A routing decision, for a terminal.

use anyhow::Result;
use console::style;

use crate::cli::{output, print};
use crate::lang::{self, t};
use crate::mission::route::{
    Choice, Composite, ConflictLevel, Decision, Free, Level, Match, quoted,
};
use crate::text;

pub fn field(label: &str, value: &str) -> Result<()> {
    let label = lang::pad(&lang::say(label), 14);
    Ok(out!("{}{}", style(label).dim(), text::one_line(value))?)
}

fn confidence(choice: &Choice) -> String {
    let figure = format!("{:.2}", choice.confidence);
    if choice.guess { t!("{figure}, a guess") } else { figure }
}

fn name(choice: &Choice) -> String {
    let confidence = confidence(choice);
    match (choice.level, &choice.mission, &choice.pack) {
        (Level::Mission, Some(mission), _) => t!("the {mission} mission ({confidence})"),
        (_, _, Some(pack)) => t!("the {pack} pack ({confidence})"),
        _ => t!("free routing ({confidence})"),
    }
}

pub fn start(decision: &Decision, no_split: bool) -> Result<()> {
    let choice = &decision.choice;
    field("Route", &name(choice))?;
    field("Why", &lang::say(&decision.reason))?;
    if let Some(mission) = choice.mission.as_ref().filter(|_| choice.level == Level::Pack) {
        field("Best mission", mission)?;
    }
    field("Chain", &decision.chain.join(" → "))?;
    field("Next best", &decision.alternative.as_ref().map_or(t!("none"), name))?;
    details(decision, true)?;
    match (choice.level, no_split) {
        (Level::Free, _) => tell!(
            "\n`roll mission run` with the same task takes this chain. `roll mission list` shows the missions that `--mission` can name."
        ),
        (_, true) => tell!("\n`roll mission run --no-split` with the same task starts it."),
        (_, false) => tell!("\n`roll mission run` with the same task starts it."),
    }
    Ok(())
}

/// One line before a run starts, and whatever is in doubt.
pub fn taken(decision: &Decision) {
    if let Some(composite) = &decision.composite {
        let count = composite.parts.len();
        return tell!(
            "The task asks for {count} kinds of work, which run in turn. `--no-split` takes it as one."
        );
    }
    let (route, reason) = (name(&decision.choice), lang::say(&decision.reason));
    tell!("Taking {route}. {reason}");
    let errors = decision.conflicts.iter().filter(|found| found.severity == ConflictLevel::Error);
    errors.map(|found| &found.problem).chain(&decision.warnings).for_each(print::warn);
}

pub fn route(decision: &Decision, verbose: bool) -> Result<()> {
    field("Type", decision.task_type.name())?;
    field("Chain", &decision.chain.join(" → "))?;
    field("Why", &lang::say(&decision.reason))?;
    if let Some(free) = &decision.free {
        field("Confidence", &lang::say(free.confidence.name()))?;
    }
    if let Some(other) = &decision.alternative {
        field("Also fits", &name(other))?;
    }
    details(decision, verbose)
}

fn details(decision: &Decision, with_misses: bool) -> Result<()> {
    decision.free.iter().try_for_each(|free| matches(free, with_misses))?;
    decision.composite.iter().try_for_each(parts)?;
    for conflict in &decision.conflicts {
        let label = match conflict.severity {
            ConflictLevel::Error => "Conflict",
            ConflictLevel::Warning => "Caution",
        };
        field(label, &format!("{} {}", lang::say(&conflict.problem), lang::say(&conflict.repair)))?;
    }
    decision.warnings.iter().for_each(print::warn);
    Ok(())
}

fn matches(free: &Free, with_misses: bool) -> Result<()> {
    let line = |found: &Match| {
        let words = found.triggers.iter().chain(&found.keywords).map(|word| format!("\"{word}\""));
        let more = [
            found.type_bias.then(|| t!("the task's type")),
            found.deliverable.then(|| t!("the deliverable")),
            found.assigned.then(|| t!("assigned by the packet")),
            found.excluded_by.as_ref().map(|phrase| t!("ruled out by \"{phrase}\"")),
        ];
        let why: Vec<_> = words.chain(more.into_iter().flatten()).collect();
        format!("{} ({}): {}", found.role, found.score, why.join(", "))
    };
    if free.matches.is_empty() {
        field("Matched", &t!("No role did, so this is the usual chain."))?;
    }
    let misses = if with_misses { free.near_misses.as_slice() } else { &[] };
    for (label, all) in [("Matched", free.matches.as_slice()), ("Near miss", misses)] {
        for (at, found) in all.iter().enumerate() {
            field(if at == 0 { label } else { "" }, &line(found))?;
        }
    }
    Ok(())
}

fn parts(composite: &Composite) -> Result<()> {
    let (count, confidence) = (composite.parts.len(), lang::say(composite.confidence.name()));
    field(
        "Composite",
        &t!(
            "It runs as {count} parts in turn, unless you pass `--no-split` (confidence: {confidence})."
        ),
    )?;
    for (number, part) in (1..).zip(&composite.parts) {
        let key = part.mission.as_ref().unwrap_or(&part.pack);
        field("", &format!("{number}. {key}: {}", text::clip(&part.task, 80)))?;
    }
    Ok(())
}

pub fn ranking(ranked: &[Choice], has_fit: bool) -> Result<()> {
    if !has_fit {
        out!("No mission or pack fits this task.")?;
    }
    let row = |choice: &Choice| {
        let or_none = |key: &Option<String>| key.clone().unwrap_or_else(|| "-".to_owned());
        let words = quoted(&choice.cues);
        let cues = match &choice.outranked_by {
            Some(pack) => t!("{words}, halved by {pack}"),
            None => words,
        };
        let (score, confidence) = (format!("{:.2}", choice.score), confidence(choice));
        [or_none(&choice.mission), or_none(&choice.pack), score, confidence, cues]
    };
    match ranked {
        [] => Ok(()),
        _ => output::table(
            ["MISSION", "PACK", "SCORE", "CONFIDENCE", "CUES"],
            ranked.iter().map(row),
        ),
    }
}
