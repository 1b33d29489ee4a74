//! `roll attest verify`.

use std::sync::Arc;

use anyhow::Result;
use console::style;

use crate::board::State;
use crate::cli::output::{Format, View};
use crate::cli::{Exit, print};
use crate::error::refuse;
use crate::evidence::verify::{Rerun, RerunResult, Target, Verification, VerifiedCard, verify};
use crate::ids::Oid;
use crate::lang::{self, Message, msg, t};
use crate::process;
use crate::text::{self, short};
use crate::workspace::Workspace;

/// Run the recorded checks again, confined, on the commit that landed or on another
#[derive(clap::Args)]
#[group(id = "verify")]
pub struct Args {
    /// The card
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    id: Option<String>,
    /// Every card that Roll delivered and that is not reverted
    #[arg(long)]
    all: bool,
    /// Run them on this revision, such as `main`
    #[arg(long, value_name = "REV")]
    at: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(workspace: Workspace, args: Args) -> Result<Exit> {
    let workspace = Arc::new(workspace);
    let at = args.at.as_deref().map(|at| resolve(&workspace, at)).transpose()?;
    let mut targets = Vec::new();
    for subject in super::load_cards(&workspace, args.id.as_deref())?.subjects {
        let is_delivered = subject.state == State::Done && subject.delivery.is_some();
        if is_delivered || !args.all {
            targets.push(Target::load(&workspace, &subject, at.as_ref())?);
        }
    }
    args.format.show(&verify(&workspace, &targets, |card| args.format.show_early(card))?)
}

fn resolve(workspace: &Workspace, revision: &str) -> Result<Oid> {
    workspace.repo.find_commit(revision)?.ok_or_else(|| {
        refuse(
            msg!("there is no commit `{}`", short(revision)),
            "give `--at` a branch, a tag or a commit, as in `--at origin/main`",
        )
    })
}

impl View for Verification {
    /// Only the totals, because each card was drawn as soon as it was done.
    fn draw(&self) -> Result<()> {
        let Self { passed, failed, .. } = self;
        let others = [(self.unverified, "UNVERIFIED"), (self.without_evidence, "without evidence")];
        let others = others.iter().filter(|(number, _)| *number > 0);
        let others = others.map(|(number, what)| msg!(", {number} {}", Message::from(*what)));
        let others = Message::join(others, "");
        let cards = text::count(self.cards.len(), "card");
        Ok(out!("{}: {passed} passed, {failed} failed{others}", cards)?)
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(!self.ok)
    }
}

impl View for VerifiedCard {
    fn draw(&self) -> Result<()> {
        out!("{} at {}", style(&self.card).bold(), self.commit.short())?;
        if let Some(why) = &self.error {
            let label = style(t!("cannot be verified")).red().to_string();
            out!("  {}", lang::colon(&label, &lang::say(why)))?;
        }
        for criterion in &self.criteria {
            let padded = |word: String| style(lang::pad(&word, 10));
            let word = match criterion.rerun.result {
                RerunResult::Passed => padded(t!("passed")).green(),
                RerunResult::Failed => padded(t!("failed")).red(),
                RerunResult::Unverified => padded(t!("UNVERIFIED")).yellow(),
            };
            out!("  {:4} {word}  {}", short(&criterion.id), short(&criterion.text))?;
            if criterion.rerun.result == RerunResult::Failed {
                draw_failure(&criterion.rerun)?;
            }
        }
        Ok(())
    }
}

/// The command, the end of its log, and why it counts as failed.
fn draw_failure(rerun: &Rerun) -> Result<()> {
    let command = text::one_line(rerun.command.as_deref().unwrap_or("?"));
    out!("       $ {}", text::clip(&command, 200))?;
    let mut place = String::new();
    if let Some(path) = &rerun.log {
        let log = text::plain(&String::from_utf8_lossy(&process::load_excerpt(path, 4096)?));
        let lines: Vec<_> = log.trim_end().lines().collect();
        for line in &lines[lines.len().saturating_sub(10)..] {
            out!("       {}", style(text::clip(line, 200)).dim())?;
        }
        place = t!("; its log is {}", print::path(path));
    }
    Ok(out!("       {}{place}", lang::say(rerun.reason.clone().unwrap_or("?".into())))?)
}
