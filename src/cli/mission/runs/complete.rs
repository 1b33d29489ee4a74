//! `roll mission complete`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::position::state;
use super::{find_own, show_position};
use crate::cli::{Exit, print};
use crate::error::refuse;
use crate::files::{self, MIB};
use crate::ids::CardId;
use crate::mission::artifact::hand_back::Verdict;
use crate::mission::{Completion, HandBack, Run, RunStep, Runs, StepState, Submission, parse_word};
use crate::{lang, text};

#[derive(clap::Args)]
pub struct Args {
    /// The step's artifact: Markdown or JSON, with the sections that the step names
    artifact: PathBuf,
    /// A summary, or the reason for a verdict
    note: Vec<String>,
    /// A file with the step's hand-back, as JSON
    #[arg(long = "handback", value_name = "FILE", conflicts_with_all = ["verdict", "note"])]
    hand_back: Option<PathBuf>,
    /// For a review: accept, revise, reject or blocked. By default, what its Verdict section says
    #[arg(long, value_parser = parse_word::<Verdict>)]
    verdict: Option<Verdict>,
    /// The merged card that delivered the step's change
    #[arg(long, value_name = "ID", value_parser = CardId::from_typed)]
    card: Option<CardId>,
    /// The step delivers no change, whatever else has changed in the checkout
    #[arg(long, conflicts_with = "card")]
    no_change: bool,
    /// Take an artifact or a hand-back that fails its checks. This is logged
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub struct Target {
    /// Refuse unless this step, by number or id, is the active one
    #[arg(long)]
    pub step: Option<String>,
    /// The run; by default the newest unfinished one
    #[arg(long, value_name = "ID")]
    pub run: Option<String>,
}

impl Target {
    pub fn find<'a>(&self, run: &'a Run) -> Result<&'a RunStep> {
        let id = &run.id;
        match &self.step {
            Some(step) => run.find_step(step),
            None => run.active().next().ok_or_else(|| {
                let message = format!("no step of the run {id} is active");
                refuse(message, "`roll mission next` begins one, or says what stands in the way")
            }),
        }
    }
}

pub fn run(runs: &Runs, args: Args, json: bool) -> Result<Exit> {
    let before = find_own(runs, args.target.run.as_deref())?;
    if before.is_paused && !before.state().is_finished() {
        let id = &before.id;
        return Err(refuse(
            format!("the run {id} is paused"),
            format!("run `roll mission resume {id}`"),
        ));
    }
    let step = args.target.find(&before)?;
    let (number, id) = (before.number(&step.id), &step.id);
    if args.card.is_some() && !step.delivers {
        let message = format!("step {number} ({id}) delivers no card");
        return Err(refuse(message, "leave `--card` out"));
    }
    let given = Submission {
        hand_back: args.hand_back.as_deref().map(load_hand_back).transpose()?,
        note: Some(args.note.join(" ")),
        verdict: args.verdict,
        card: args.card,
        no_change: args.no_change,
        force: args.force,
        ..Submission::default()
    };
    let own = args.hand_back.as_slice();
    let (run, warnings) = match runs.complete_by_hand(&before, id, &args.artifact, given, own)? {
        Completion::Taken { run, warnings } => (run, warnings),
        Completion::Refused(problems) => {
            let problems: Vec<_> = problems.iter().map(|problem| lang::say(problem)).collect();
            let (file, problems) = (print::path(&args.artifact), problems.join("\n  - "));
            let message = format!("{file} does not complete step {number} ({id}):\n  - {problems}");
            return Err(refuse(message, "put that right and run it again; nothing has advanced"));
        }
    };
    warnings.iter().for_each(print::warn);
    if !json {
        tell_what_followed(&before, &run, step)?;
    }
    show_position(runs, &runs.advance(&run.id)?, json)
}

fn tell_what_followed(before: &Run, run: &Run, step: &RunStep) -> Result<()> {
    let (number, id) = (before.number(&step.id), &step.id);
    // A copy that sent its source back is no longer in the plan.
    match run.named(id.as_str()).next().map_or(StepState::Pending, |step| step.state) {
        StepState::Pending => out!("Step {number} ({id}) has sent the work back.")?,
        other => out!("Step {number} ({id}) is {}.", state(other))?,
    }
    for (_, it) in &run.escalations[before.escalations.len()..] {
        let (to, trigger, action) = (&it.to, &it.trigger, text::one_line(&it.action));
        out!("Escalated to {to} ({trigger}): {action}")?;
    }
    Ok(out!()?)
}

fn load_hand_back(path: &Path) -> Result<HandBack> {
    let shown = path.display();
    let hint = "write one JSON object, such as {\"outcome\": \"done\", \"summary\": \"…\"}";
    let file = files::load_text(path, MIB)?;
    let file = file.ok_or_else(|| refuse(format!("there is no file {shown}"), hint))?;
    HandBack::parse(&file.text).map_err(|problem| {
        let is_json = file.text.trim_start().starts_with('{');
        match serde_json::from_str::<serde_json::Value>(&file.text) {
            Err(error) if is_json => refuse(format!("{shown}:{}: {error}", error.line()), hint),
            _ => refuse(format!("{shown}:1: {problem}"), hint),
        }
    })
}
