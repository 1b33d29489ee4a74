//! `roll mission dispatch`.

use anyhow::Result;
use console::style;
use serde::Serialize;
use serde_json::json;

use crate::agent::Shell;
use crate::cli::agent::load_roster;
use crate::cli::mission::runs::find;
use crate::cli::{Exit, print};
use crate::config::agents::Roster;
use crate::error::{Refusal, describe};
use crate::ids::StepId;
use crate::lang::say;
use crate::mission::go::prompt;
use crate::mission::{Run, RunStep, Runs, StepState};
use crate::role::cast::{self, ReviewMode, Standing, Wanted};
use crate::{engine, text};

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
struct Dispatch<'a> {
    number: usize,
    id: &'a StepId,
    role: &'a str,
    state: StepState,
    needs: Vec<&'a StepId>,
    agent: Option<String>,
    model: Option<String>,
    tools: Vec<&'static str>,
    /// The one command that its shell may run.
    only_command: Option<String>,
    scope: Option<Vec<String>>,
    delivers: bool,
    max_turns: u32,
    max_usd: f64,
    max_seconds: u64,
    /// With the artifacts that there are so far.
    prompt: Option<String>,
    /// Why it could not be dispatched now.
    problems: Vec<String>,
}

pub fn run(runs: &Runs, args: &Args, json: bool) -> Result<Exit> {
    let run = &find(runs, args.id.as_deref())?;
    let only = args.step.as_ref().map(|typed| run.find_step(typed)).transpose()?;
    let roster = &load_roster(&runs.workspace)?;
    let standing = &engine::load_standing(&runs.ledger)?;
    let steps = run.steps.iter().filter(|step| step.part.is_none());
    let steps = steps.filter(|step| only.is_none_or(|only| only.id == step.id));
    let steps = steps.map(|step| plan(runs, run, step, roster, standing));
    let steps = steps.collect::<Result<Vec<_>>>()?;
    if json {
        print::json(
            &json!({ "schema": "roll.mission.dispatch.v1", "id": run.id, "steps": steps }),
        )?;
    } else {
        steps.iter().try_for_each(show)?;
    }
    Ok(Exit::Success)
}

fn plan<'a>(
    runs: &Runs,
    run: &'a Run,
    step: &'a RunStep,
    roster: &Roster,
    standing: &Standing,
) -> Result<Dispatch<'a>> {
    let mut problems = Vec::from_iter(prompt::envelope(runs, run, step)?.err());
    let (role, seed) = (prompt::binding(runs, step)?, &format!("{}/{}", run.id, step.id));
    let wanted = Wanted { role, seed, builder: None, review: ReviewMode::Auto, standing };
    let agent = unless_refused(cast::cast(roster, &wanted), &mut problems)?.map(|it| it.agent);
    let prompt = unless_refused(prompt::of_step(runs, run, step, None, None), &mut problems)?;
    let (contract, limits) = (runs.contract(step)?, run.mission.limits);
    let mask = contract.mask(run.test.as_deref());
    let tools = [
        (true, "read"),
        (mask.create, "write"),
        (mask.edit, "edit"),
        (mask.shell != Shell::None, "shell"),
    ];
    Ok(Dispatch {
        number: run.number(&step.id),
        id: &step.id,
        role: &step.role,
        state: step.state,
        needs: run.needs_of(step).into_iter().map(|need| &need.id).collect(),
        model: agent.as_ref().and_then(|agent| agent.model.clone()),
        agent: agent.map(|agent| agent.name),
        tools: tools.into_iter().filter_map(|(may, tool)| may.then_some(tool)).collect(),
        only_command: if let Shell::Only(command) = mask.shell { Some(command) } else { None },
        scope: if step.delivers { contract.write_scope } else { Some(Vec::new()) },
        delivers: step.delivers,
        max_turns: limits.turns,
        max_usd: limits.usd,
        max_seconds: limits.timeout.min(runs.workspace.policy.limits.agent_timeout).as_secs(),
        prompt: prompt.map(|prompt| prompt.text),
        problems,
    })
}

fn unless_refused<T>(result: Result<T>, problems: &mut Vec<String>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is::<Refusal>() => {
            problems.push(describe(&error));
            Ok(None)
        }
        result => result.map(Some),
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
