//! `roll mission complete`.

use std::path::PathBuf;

use anyhow::Result;

use super::position::{Position, state};
use crate::cli::mission::args::StepSelector;
use crate::cli::output::Format;
use crate::cli::{Exit, print};
use crate::error::refuse;
use crate::ids::CardId;
use crate::lang::{self, msg, t};
use crate::mission::artifact::verdict::ArtifactVerdict;
use crate::mission::{
    Completion, Run, RunStep, Runs, StepHandBack, StepState, Submission, parse_word,
};
use crate::text;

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
    #[arg(long, value_parser = parse_word::<ArtifactVerdict>)]
    verdict: Option<ArtifactVerdict>,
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
    target: StepSelector,
}

pub fn run(runs: &Runs, args: Args, format: Format) -> Result<Exit> {
    let before = runs.find(args.target.run.as_deref())?;
    let step = args.target.find(&before)?;
    let (number, id) = (before.number(&step.id), &step.id);
    let given = Submission {
        hand_back: args.hand_back.as_deref().map(StepHandBack::load).transpose()?,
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
            let problems: Vec<_> = problems.iter().map(lang::say).collect();
            let (file, problems) = (print::path(&args.artifact), problems.join("\n  - "));
            let message = msg!("{file} does not complete step {number} ({id}):\n  - {problems}");
            return Err(refuse(message, "put that right and run it again; nothing has advanced"));
        }
    };
    warnings.iter().for_each(print::warn);
    let news = what_followed(&before, &run, step);
    format.show(&Position::of(runs, &runs.advance(&run.id)?)?.after(news))
}

fn what_followed(before: &Run, run: &Run, step: &RunStep) -> Vec<String> {
    let (number, id) = (before.number(&step.id), &step.id);
    // A copy that sent its source back is no longer in the plan.
    let now = run.named(id.as_str()).next().map_or(StepState::Pending, |step| step.state);
    let mut news = vec![match now {
        StepState::Pending => t!("Step {number} ({id}) has sent the work back."),
        other => t!("Step {number} ({id}) is {}.", state(other)),
    }];
    for (_, it) in &run.escalations[before.escalations.len()..] {
        let (to, trigger, action) = (&it.to, &it.trigger, text::one_line(&it.action));
        news.push(t!("Escalated to {to} ({trigger}): {action}"));
    }
    news
}
