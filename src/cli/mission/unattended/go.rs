//! `roll mission go`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use console::style;
use serde::Serialize;

use crate::cli::r#loop::follow::Follower;
use crate::cli::r#loop::go::{in_background, parse_dollars};
use crate::cli::output::{Format, View};
use crate::cli::{Exit, print};
use crate::config::parse_duration;
use crate::config::policy::MOST_JOBS;
use crate::engine::{Engine, Options};
use crate::error::refuse;
use crate::files::LossyPath;
use crate::lang::{Message, say, t};
use crate::mission::go::{self, RunEnding, Waiting};
use crate::mission::run::view;
use crate::mission::runs::findings::load_findings;
use crate::mission::{Run, RunState, Runs, page};
use crate::process::{self, Stop};
use crate::role::cast::ReviewMode;
use crate::text;

/// Run the steps through agents, until the end, an approval or a limit
///
/// A step that changes the repository becomes a card, and completes when that merges. Ctrl-C stops
/// the work and `roll mission pause` lets the steps in hand finish; the next `go` carries on.
#[derive(clap::Args)]
pub struct Args {
    /// The run [default: the newest unfinished one]
    id: Option<String>,
    /// How many steps to work on at once [default: `jobs` in the policy]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_JOBS)))]
    jobs: Option<u32>,
    /// Start no step once this `go` has spent this many US dollars
    #[arg(long, value_name = "USD", value_parser = parse_dollars)]
    budget: Option<f64>,
    /// Who reviews
    #[arg(long, value_enum, default_value = "auto", ignore_case = true)]
    review: ReviewMode,
    /// Start no step after this long, as in 30m or 8h
    #[arg(long = "for", value_name = "TIME", value_parser = parse_duration)]
    duration: Option<Duration>,
    /// Return as soon as the work has started
    #[arg(long)]
    detach: bool,
    /// Be the detached process
    #[arg(long, hide = true)]
    worker: bool,
}

pub fn run(runs: &Runs, args: Args, format: Format) -> Result<Exit> {
    let Args { id, jobs, budget, review, duration, detach, worker } = args;
    if detach && format.is_json() {
        return Err(refuse(
            "a detached run has no result to print yet",
            "leave `--json` out, and ask `roll mission status --json` later",
        ));
    }
    let run = runs.find_whole(id.as_deref())?;
    let mut ending = RunEnding::default();
    if !run.state().is_finished() {
        if worker {
            process::leave_terminal()?;
        } else if detach {
            return in_background(&runs.workspace, true);
        }
        // A step is complete when its one card has merged, so that card is never split.
        let options = Options {
            jobs,
            budget_usd: budget,
            review,
            duration,
            no_split: true,
            ..Options::default()
        };
        let (workspace, stop) = (Arc::clone(&runs.workspace), Stop::on_signals()?);
        let (engine, warnings) = Engine::prepare_for(go::delivers(&run), workspace, options, stop)?;
        warnings.iter().for_each(print::warn);
        let work = || go::go(&engine, runs, &run.id);
        ending = if worker {
            work()?
        } else {
            let mut follower = Follower::new(&runs.workspace)?;
            let widths = run.steps.iter().map(|step| step.id.as_str().len().min(24));
            follower.width = widths.fold(follower.width, usize::max);
            follower.during(work)?
        };
    }

    let family = go::family(runs, &run.id)?;
    let (run, RunEnding { halt, waiting }) = (&family[0], ending);
    let spend = go::load_spend(runs, run)?;
    format.show(&Went {
        report: view::report(run),
        spend_usd: spend.usd(),
        unpriced_calls: spend.unpriced_calls,
        halt,
        waiting,
        page: LossyPath(page::draw(runs, run)?),
        family: &family,
        open_findings: load_findings(runs, run)?.iter().filter(|it| it.finding.is_open()).count(),
    })
}

#[derive(Serialize)]
struct Went<'a> {
    #[serde(flatten)]
    report: view::RunReport<'a>,
    spend_usd: Option<f64>,
    unpriced_calls: u32,
    #[serde(rename = "stopped")]
    halt: Option<Message>,
    waiting: Vec<Waiting>,
    page: LossyPath,
    /// The run, and then its parts.
    #[serde(skip)]
    family: &'a [Run],
    #[serde(skip)]
    open_findings: usize,
}

impl View for Went<'_> {
    fn draw(&self) -> Result<()> {
        summarise(self)?;
        Ok(out!("The page: {path}", path = print::path(&self.page))?)
    }

    fn exit(&self) -> Exit {
        let state = self.family[0].state();
        let is_owners_turn =
            self.family.iter().any(|run| run.is_paused || run.awaiting().is_some())
                || self.waiting.iter().any(|waiting| waiting.for_approval);
        let is_sound = self.halt.is_none() && is_owners_turn && !state.is_finished();
        Exit::fault_if(state != RunState::Completed && !is_sound)
    }
}

fn summarise(went: &Went) -> Result<()> {
    let (family, run, open) = (went.family, &went.family[0], went.open_findings);
    let (id, done, all) = (&run.id, view::completed(run), run.steps.len());
    let cost = match (went.spend_usd, went.unpriced_calls) {
        (usd @ Some(_), 1..) => format!("{}+", text::dollars(usd)),
        (usd, _) => text::dollars(usd),
    };
    let awaiting = family.iter().find_map(|run| Some((run, run.awaiting()?)));
    let headline = match run.state() {
        RunState::Completed => t!("The run {id} is complete"),
        RunState::Partial => t!("The run {id} ended with a partial result"),
        RunState::Failed => t!("The run {id} failed"),
        _ if went.halt.is_some() => t!("The run {id} stopped"),
        _ if awaiting.is_some() || !went.waiting.is_empty() => t!("The run {id} is waiting"),
        _ if family.iter().any(|run| run.is_paused) => t!("The run {id} is paused"),
        _ => t!("The run {id} is blocked"),
    };
    out!("\n{headline}: {done} of {all} steps, cost {cost}.", headline = style(headline).bold())?;

    let shown =
        |words: &dyn std::fmt::Display| text::clip(&print::near(&text::one_line(&say(words))), 600);
    let mut retry = None;
    for each in family {
        let stuck = each.steps.iter().filter(|it| it.is_stuck_itself());
        for step in stuck.filter(|step| step.part.is_none()) {
            let (number, reason) = (each.number(&step.id), step.shown_reason());
            let reason = print::near(&text::one_line(reason.as_deref().unwrap_or("?")));
            out!("  {} {number} {}  {}", style("✗").red(), step.id, text::clip(&reason, 600))?;
            retry.get_or_insert_with(|| each.retry_command(&step.id));
        }
    }
    for waiting in &went.waiting {
        out!("  {} {}  {}", style("·").dim(), waiting.card, shown(&waiting.reason))?;
    }
    if matches!(run.state(), RunState::Partial | RunState::Failed) {
        out!("{}", shown(&run.mission.partial))?;
    }
    if let Some(halt) = &went.halt {
        out!("It stopped because {reason}.", reason = shown(halt))?;
        out!("No step was charged for that. To go on: `roll mission go {id}`")?;
    } else if let Some((run, step)) = awaiting {
        let files = view::to_approve(run, step).join(", ");
        out!("Read {files}. To go on: `roll mission approve`, then `roll mission go`")?;
    } else if let Some(retry) = retry {
        out!("To try again: `{retry}`, then `roll mission go {id}`")?;
    } else if !run.state().is_finished() {
        out!("To go on: `roll mission go {id}`")?;
    }
    if open > 0 && run.state().is_finished() {
        out!("Open findings: {open}. To make cards of them: `roll mission cards {id}`")?;
    }
    Ok(())
}
