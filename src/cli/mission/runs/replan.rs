//! `roll mission replan`.

use anyhow::Result;
use serde_json::json;

use super::intervene::sentence;
use super::{find_own, position};
use crate::cli::{Exit, print};
use crate::error::refuse;
use crate::ids::StepId;
use crate::lang::t;
use crate::mission::route::Packs;
use crate::mission::run::replan::{Cause, Difference, Replan};
use crate::mission::run::view;
use crate::mission::{Part, Request, Run, Runs, Step, free_id, parse_word};

#[derive(clap::Args)]
pub struct Args {
    /// scope-change, artifact-changed, review-finding, new-requirement, dependency-discovered or
    /// priority-change
    #[arg(value_name = "TYPE", value_parser = parse_word::<Cause>)]
    cause: Cause,
    /// What has changed
    #[arg(required = true)]
    text: Vec<String>,
    /// The step or part that it is about, by number or id
    #[arg(long)]
    step: Option<String>,
    /// Insert a step for this role or, in a composite task, a part for this mission or pack
    #[arg(long, value_name = "KEY")]
    add: Option<String>,
    /// Insert or move it to after this step
    #[arg(long, value_name = "STEP")]
    after: Option<String>,
    /// Reorder without asking
    #[arg(long, short)]
    yes: bool,
    /// The run; by default the newest unfinished one, or the composite task that it is part of
    #[arg(long, value_name = "ID")]
    run: Option<String>,
}

pub fn run(runs: &Runs, args: Args, json: bool) -> Result<Exit> {
    let mut old = find_own(runs, args.run.as_deref())?;
    if let Some(parent) = old.parent.as_ref().filter(|_| args.run.is_none()) {
        old = runs.settle(parent)?;
    }
    let find =
        |typed: Option<String>| typed.map(|it| old.find_step(&it).map(|step| step.id.clone()));
    let text = sentence(&args.text)?;
    let replan = Replan {
        cause: args.cause,
        step: find(args.step).transpose()?,
        after: find(args.after).transpose()?,
        add: args.add.map(|key| new_step(runs, &old, &key, &text)).transpose()?,
        text,
    };
    let (reorders, request) = (replan.reorders(), Request::Replan(Box::new(replan)));
    if reorders && !args.yes {
        let order = Difference::between(&old, &Runs::preview(&old, request.clone())?).order;
        tell!("The order would be: {}", names(&order));
        if !print::confirm("Reorder the steps?")? {
            return Err(refuse("the steps are as they were", "add `--yes` to reorder them"));
        }
    }
    let new = runs.ask(&old.id, request)?;
    let difference = Difference::between(&old, &new);
    if json {
        let mut view = view::explain(&new);
        view["replan"] = json!(difference);
        return print::json(&view).map(|()| Exit::Success);
    }
    out!("Preserved: {}", names(&difference.preserved))?;
    out!("Reopened: {}", names(&difference.reopened))?;
    out!("Inserted: {}", names(&difference.inserted))?;
    out!("Order: {}\n", names(&difference.order))?;
    position::show(runs, &new).map(|()| Exit::Success)
}

fn new_step(runs: &Runs, run: &Run, key: &str, task: &str) -> Result<Step> {
    if run.steps.iter().all(|step| step.part.is_none()) {
        let role = runs.catalog.roles.load(key)?;
        return Ok(Step::of_role(free_id(&role.name, &[])?, &role));
    }
    let mission = match Packs::load(Some(runs.workspace.root()))?.find(key) {
        Some(pack) => pack.load_mission(&runs.catalog)?,
        None => runs.catalog.load(key)?,
    };
    let part = Part { key: key.to_owned(), task: task.to_owned(), mission };
    Ok(Step::of_part(free_id(key, &[])?, part))
}

fn names(steps: &[StepId]) -> String {
    let names: Vec<_> = steps.iter().map(StepId::as_str).collect();
    if names.is_empty() { t!("none") } else { names.join(", ") }
}
