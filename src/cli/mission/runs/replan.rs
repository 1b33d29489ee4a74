//! `roll mission replan`.

use anyhow::Result;
use serde::Serialize;

use super::position::Position;
use crate::cli::mission::args::sentence;
use crate::cli::output::{Format, View};
use crate::cli::{Exit, print};
use crate::error::refuse;
use crate::ids::StepId;
use crate::lang::t;
use crate::mission::run::replan::{Difference, Replan, ReplanCause};
use crate::mission::{RunRequest, Runs, parse_word};

#[derive(clap::Args)]
pub struct Args {
    /// scope-change, artifact-changed, review-finding, new-requirement, dependency-discovered or
    /// priority-change
    #[arg(value_name = "TYPE", value_parser = parse_word::<ReplanCause>)]
    cause: ReplanCause,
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

#[derive(Serialize)]
struct Replanned<'a> {
    #[serde(flatten)]
    position: Position<'a>,
    replan: Difference,
}

pub fn run(runs: &Runs, args: Args, format: Format) -> Result<Exit> {
    let old = runs.find_whole(args.run.as_deref())?;
    let find =
        |typed: Option<String>| typed.map(|it| old.find_step(&it).map(|step| step.id.clone()));
    let text = sentence(&args.text)?;
    let replan = Replan {
        cause: args.cause,
        step: find(args.step).transpose()?,
        after: find(args.after).transpose()?,
        add: args.add.map(|key| runs.new_step(&old, &key, &text)).transpose()?,
        text,
    };
    let (reorders, request) = (replan.reorders(), RunRequest::Replan(Box::new(replan)));
    if reorders && !args.yes {
        let order = Difference::between(&old, &Runs::preview(&old, request.clone())?).order;
        tell!("The order would be: {}", names(&order));
        if !print::confirm("Reorder the steps?")? {
            return Err(refuse("the steps are as they were", "add `--yes` to reorder them"));
        }
    }
    let new = runs.ask(&old.id, request)?;
    let replan = Difference::between(&old, &new);
    format.show(&Replanned { position: Position::of(runs, &new)?, replan })
}

impl View for Replanned<'_> {
    fn draw(&self) -> Result<()> {
        out!("Preserved: {}", names(&self.replan.preserved))?;
        out!("Reopened: {}", names(&self.replan.reopened))?;
        out!("Inserted: {}", names(&self.replan.inserted))?;
        out!("Order: {}\n", names(&self.replan.order))?;
        self.position.draw()
    }
}

fn names(steps: &[StepId]) -> String {
    let names: Vec<_> = steps.iter().map(StepId::as_str).collect();
    if names.is_empty() { t!("none") } else { names.join(", ") }
}
