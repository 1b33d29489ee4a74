//! `roll mission dispatch`.

use anyhow::Result;
use console::style;
use serde::Serialize;

use crate::cli::Exit;
use crate::cli::agent::load_roster;
use crate::cli::output::{Format, View};
use crate::ids::RunId;
use crate::lang::say;
use crate::mission::Runs;
use crate::mission::runs::dispatch::Dispatch;
use crate::text;

/// Show what each step's agent would be given, and start none
#[derive(clap::Args)]
pub struct Args {
    /// The run [default: the newest unfinished one]
    id: Option<String>,
    /// Only this step, by its number or its name
    #[arg(long)]
    step: Option<String>,
}

#[derive(Serialize)]
struct Dispatches {
    schema: &'static str,
    id: RunId,
    steps: Vec<Dispatch>,
}

pub fn run(runs: &Runs, Args { id, step }: &Args, format: Format) -> Result<Exit> {
    let run = match step {
        Some(_) => runs.find(id.as_deref())?,
        None => runs.find_whole(id.as_deref())?,
    };
    let only = step.as_ref().map(|typed| run.find_step(typed)).transpose()?;
    let steps = runs.dispatch(&run, only.map(|step| &step.id), &load_roster(&runs.workspace)?)?;
    format.show(&Dispatches { schema: "roll.mission.dispatch.v1", id: run.id.clone(), steps })
}

impl View for Dispatches {
    fn draw(&self) -> Result<()> {
        for steps in self.steps.chunk_by(|a, b| a.run == b.run) {
            if steps[0].run != self.id {
                out!("The part {run}\n", run = steps[0].run)?;
            }
            steps.iter().try_for_each(show)?;
        }
        Ok(())
    }
}

fn show(step: &Dispatch) -> Result<()> {
    let Dispatch { number, id, role, max_turns, .. } = step;
    let listed = |words: Vec<&str>| {
        if words.is_empty() { "-".to_owned() } else { text::one_line(&words.join(", ")) }
    };
    let known = |name: &Option<String>| name.as_deref().map_or("?".to_owned(), text::one_line);
    let state = step.state.to_string();
    out!("{}  {role} · {}", style(format!("{number} {id}")).bold(), say(&state))?;
    out!("  Needs   {}", listed(step.needs.iter().map(|need| need.as_str()).collect()))?;
    out!(
        "  Agent   {agent}, model {model}",
        agent = known(&step.agent),
        model = known(&step.model)
    )?;
    let only = step.only_command.iter().map(|command| format!(" (`{}`)", text::one_line(command)));
    out!("  Tools   {}", listed(step.tools.clone()) + &only.collect::<String>())?;
    let scope = step.scope.as_ref().map(|scope| scope.iter().map(String::as_str).collect());
    out!("  Writes  {}", listed(scope.unwrap_or(vec!["**"])))?;
    let (usd, time) = (
        text::dollars(Some(step.max_usd)),
        text::duration(std::time::Duration::from_secs(step.max_seconds)),
    );
    out!("  Limits  {max_turns} turns, {usd}, {time}")?;
    for problem in &step.problems {
        out!("  {} {}", style("✗").red(), text::one_line(&say(problem)))?;
    }
    for line in text::plain(step.prompt.as_deref().unwrap_or_default()).lines() {
        out!("  {}", format!("│ {line}").trim_end())?;
    }
    Ok(out!()?)
}
