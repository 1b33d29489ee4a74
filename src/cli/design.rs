//! `roll design`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Result, bail};
use console::style;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::output::{Format, View};
use super::{Exit, open_workspace, print};
use crate::backlog;
use crate::error::refuse;
use crate::files::{self, LossyPath, MIB};
use crate::ids::CardId;
use crate::lang::{self, msg, t};
use crate::process::Stop;
use crate::project::design::{self, DesignPlan, News};
use crate::workspace::Workspace;
use crate::{board, text};

/// Have an agent read the project and split a requirement into cards
///
/// The agent cannot write. Roll checks its plan and shows it, and adds the cards when you agree.
/// The checks that you agree to become yours, and no builder can replace them.
#[derive(clap::Args, Default)]
#[command(group = clap::ArgGroup::new("source").required(true))]
pub struct Args {
    /// What you want, in your own words
    #[arg(group = "source")]
    requirement: Vec<String>,
    /// Read the requirement from a file, or with `-` from standard input
    #[arg(long, value_name = "FILE", group = "source")]
    from_file: Option<PathBuf>,
    /// Use a plan that an earlier run kept, and call no agent
    #[arg(long, value_name = "FILE", group = "source", conflicts_with = "agent")]
    plan: Option<PathBuf>,
    /// The agent to ask, instead of the one that holds the design role
    #[arg(long)]
    agent: Option<String>,
    /// The epic to file the cards under [default: a new one]
    #[arg(long)]
    epic: Option<String>,
    /// Add the cards as shown, without asking
    #[arg(long, short)]
    yes: bool,
    /// Print each thing that the agent does
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    format: Format,
}

/// Designs from the document in which a new project says what it is to be.
pub fn from_document(root: &Path, yes: bool) -> Result<Exit> {
    let names = ["PRD.md", "prd.md", "docs/PRD.md", "docs/prd.md", "SPEC.md", "REQUIREMENTS.md"];
    let document = names.iter().map(|name| root.join(name)).find(|path| path.is_file());
    let document = document.ok_or_else(|| {
        refuse("there is no PRD.md to design from", "run `roll design --from-file FILE`")
    })?;
    run(Args { from_file: Some(document), yes, ..Args::default() })
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = Arc::new(open_workspace()?);
    let kept = match &args.plan {
        Some(path) => path.clone(),
        None => ask(&workspace, &load_requirement(&args)?, &args)?,
    };
    let (root, mut plan) = (workspace.root(), design::load_plan(&workspace, &kept)?);
    plan.file_under(root, args.epic.as_deref())?;
    for criterion in plan.cards.iter_mut().flat_map(|card| &mut card.criteria) {
        criterion.check.iter_mut().for_each(|check| check.confirmed = true);
    }
    let shown = backlog::preview(root, &plan.cards, &board::load_used_ids(&workspace)?)?;
    args.format.show_early(&Proposal::new(&plan, shown.clone()))?;
    let count = text::count(plan.cards.len(), "card");
    let added = args.yes || args.format.confirm(msg!("Add {count} to the backlog?"))?;
    let ids = if added { plan.add(&workspace)? } else { shown };
    let kept_in = plan.epic.as_ref().filter(|_| added && plan.requirement.is_some());
    let requirement = kept_in.map(|epic| LossyPath(backlog::requirement_path(root, epic)));
    let proposal = Proposal::new(&plan, ids);
    args.format.show(&Designed { added, plan: LossyPath(kept), requirement, proposal })
}

fn load_requirement(args: &Args) -> Result<String> {
    let requirement = match args.from_file.as_deref() {
        None => args.requirement.join(" "),
        Some(path) => {
            let path = if path == Path::new("-") { Path::new("/dev/stdin") } else { path };
            let missing = || refuse(msg!("there is no file {}", path.display()), "check the name");
            files::load_text(path, MIB)?.ok_or_else(missing)?.text.replace("\r\n", "\n")
        }
    };
    if requirement.trim().is_empty() {
        bail!(refuse("the requirement is empty", "say what you want built, in a sentence or more"));
    }
    Ok(requirement)
}

fn ask(workspace: &Arc<Workspace>, requirement: &str, args: &Args) -> Result<PathBuf> {
    let agent = args.agent.as_deref();
    let look = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg:.dim}")?;
    let spinner = ProgressBar::new_spinner().with_style(look);
    let kept =
        design::ask(workspace, requirement, agent, &Stop::on_signals()?, &mut |news| match news {
            News::Warning(warning) => print::warn(warning),
            News::Asking(agent) => {
                spinner.suspend(|| tell!("{} is reading the project.", agent.name));
                spinner.enable_steady_tick(Duration::from_millis(120));
            }
            News::Activity(doing) if args.verbose => {
                spinner.suspend(|| tell!("  {}", text::one_line(doing)))
            }
            News::Activity(doing) => spinner.set_message(text::one_line(doing)),
            News::Answered(event) => spinner
                .suspend(|| event.narrate().iter().for_each(|line| tell!("{}", lang::say(line)))),
        });
    spinner.finish_and_clear();
    // With no agent left to end, Ctrl-C at the question ends Roll again.
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register_conditional_default(signal, Arc::new(AtomicBool::new(true)))?;
    }
    kept
}

#[derive(Serialize)]
struct Proposal<'a> {
    epic: Option<&'a str>,
    cards: Vec<ProposedCard<'a>>,
    notes: &'a [String],
}

#[derive(Serialize)]
struct ProposedCard<'a> {
    id: CardId,
    title: &'a str,
    description: &'a str,
    criteria: Vec<ProposedCriterion<'a>>,
    depends_on: Vec<String>,
}

#[derive(Serialize)]
struct ProposedCriterion<'a> {
    text: &'a str,
    verify: Option<&'a str>,
    holds: bool,
}

impl<'a> Proposal<'a> {
    /// `ids` has the ID that each of the plan's cards has got, or would get.
    fn new(plan: &'a DesignPlan, ids: Vec<CardId>) -> Self {
        let cards = &plan.cards;
        let id_of = |name: &String| match cards.iter().position(|other| other.key == *name) {
            Some(at) => ids[at].to_string(),
            None => text::one_line(name),
        };
        let proposed = cards.iter().zip(&ids).map(|(card, id)| {
            let criteria = card.criteria.iter().map(|criterion| ProposedCriterion {
                text: &criterion.text,
                verify: criterion.check.as_ref().map(|check| check.command.as_str()),
                holds: criterion.check.as_ref().is_some_and(|check| check.holds),
            });
            ProposedCard {
                id: id.clone(),
                title: &card.title,
                description: &card.description,
                criteria: criteria.collect(),
                depends_on: card.depends_on.iter().map(id_of).collect(),
            }
        });
        Self { epic: plan.epic.as_deref(), cards: proposed.collect(), notes: &plan.notes }
    }
}

impl View for Proposal<'_> {
    fn draw(&self) -> Result<()> {
        for card in &self.cards {
            out!("\n{}  {}", style(&card.id).bold(), style(card.title).bold())?;
            if !card.depends_on.is_empty() {
                out!("  {} {}", style(t!("after")).dim(), card.depends_on.join(", "))?;
            }
            for line in text::plain(card.description).trim().lines() {
                out!("  {}", style(line).dim())?;
            }
            for criterion in &card.criteria {
                out!("  - {}", criterion.text)?;
                if let Some(command) = criterion.verify {
                    let label = style(if criterion.holds { "holds:" } else { "verify:" }).cyan();
                    out!("    {label} {}", command.replace('\n', "\n      "))?;
                }
            }
        }
        if !self.notes.is_empty() {
            out!("\n{}", style(t!("The designer's notes")).bold())?;
        }
        for note in self.notes {
            out!("  - {note}")?;
        }
        Ok(out!("")?)
    }
}

#[derive(Serialize)]
struct Designed<'a> {
    added: bool,
    /// The file in which the plan is kept.
    plan: LossyPath,
    /// The file in which the requirement is kept, once the cards are added.
    requirement: Option<LossyPath>,
    #[serde(flatten)]
    proposal: Proposal<'a>,
}

impl View for Designed<'_> {
    fn draw(&self) -> Result<()> {
        if self.added {
            let ids: Vec<_> = self.proposal.cards.iter().map(|card| card.id.as_str()).collect();
            tell!("Added {}. `roll loop go` starts the work.", ids.join(", "));
            if let Some(file) = &self.requirement {
                tell!(
                    "Their builders and reviewers read the requirement in {}.",
                    print::path(file)
                );
            }
        } else {
            tell!(
                "No card was added. The plan is kept, and you may edit it. To add it at no further cost:"
            );
            tell!("  roll design --plan {}", print::path(&self.plan));
        }
        Ok(())
    }
}
