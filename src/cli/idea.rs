//! `roll idea`.

use anyhow::{Result, bail};
use console::style;
use serde::Serialize;

use super::output::{Format, View};
use super::{Exit, open_workspace, print};
use crate::backlog::{self, NewCard, NewCriterion};
use crate::board;
use crate::error::refuse;
use crate::files::LossyPath;
use crate::ids::{CardId, CardKind};
use crate::lang::msg;
use crate::text;
use crate::workspace::Workspace;

/// Turn a sentence into a card that the loop picks
///
/// A fault becomes a FIX, restructuring a REFACTOR, and anything else a US.
#[derive(clap::Args)]
pub struct Args {
    /// What is to be done, in English or Chinese
    #[arg(allow_hyphen_values = true)]
    sentence: String,
    /// The rest of a sentence that was typed without quotes.
    #[arg(hide = true)]
    rest: Vec<String>,
    /// The kind of card, instead of the one that the sentence suggests
    #[arg(long = "type", value_name = "TYPE", ignore_case = true)]
    kind: Option<Kind>,
    /// Only note it as an IDEA, which the loop never picks
    #[arg(long, conflicts_with = "kind")]
    later: bool,
    #[command(flatten)]
    details: Details,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    #[value(aliases = ["story", "feature"])]
    Us,
    #[value(alias = "bug")]
    Fix,
    Refactor,
    Idea,
}

/// What `roll idea` and `roll story new` both take.
#[derive(clap::Args)]
pub(super) struct Details {
    /// The epic to file it under
    #[arg(long)]
    epic: Option<String>,
    /// Something that must be true when it is done. Repeat it for each criterion
    #[arg(long, value_name = "CRITERION", allow_hyphen_values = true)]
    ac: Vec<String>,
    /// The cards that must be done first
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    after: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    if args.sentence.starts_with('-') && args.sentence.is_ascii() && !args.sentence.contains(' ') {
        bail!(refuse(
            msg!("`roll idea` has no option `{}`", text::one_line(&args.sentence)),
            "see `roll idea --help`; if it starts your sentence, put the whole sentence in quotes",
        ));
    }
    let title = [vec![args.sentence], args.rest].concat().join(" ");
    let kind = match args.kind {
        Some(Kind::Us) => CardKind::Story,
        Some(Kind::Fix) => CardKind::Fix,
        Some(Kind::Refactor) => CardKind::Refactor,
        None if !args.later => backlog::classify(&title),
        None | Some(Kind::Idea) => CardKind::Idea,
    };
    args.details.add(&open_workspace()?, NewCard::new(kind, title))
}

impl Details {
    pub(super) fn add(self, workspace: &Workspace, card: NewCard) -> Result<Exit> {
        let card = NewCard {
            epic: self.epic,
            criteria: self.ac.into_iter().map(NewCriterion::unchecked).collect(),
            depends_on: self.after.iter().map(|id| id.trim().to_owned()).collect(),
            ..card
        };
        let (root, title) = (workspace.root(), text::one_line(&card.title));
        let id = backlog::add(root, &[card], &board::load_used_ids(workspace)?)?.remove(0);
        let spec = backlog::find_added_spec(root, &id)?.map(LossyPath);
        self.format.show(&AddedCard { id, title, spec, has_test: workspace.policy.test.is_some() })
    }
}

#[derive(Serialize)]
struct AddedCard {
    id: CardId,
    title: String,
    spec: Option<LossyPath>,
    /// Whether the project has the test command that the loop needs.
    #[serde(skip)]
    has_test: bool,
}

impl View for AddedCard {
    fn draw(&self) -> Result<()> {
        let id = &self.id;
        out!("{}  {}", style(id).bold(), self.title)?;
        if let Some(spec) = &self.spec {
            tell!("Its criteria go in {}", print::path(spec));
        }
        if id.kind() == CardKind::Idea {
            tell!("The loop leaves it alone until `roll backlog promote {id}`.");
        } else if self.has_test {
            tell!("`roll loop go` builds it.");
        } else {
            tell!("The loop needs a test command first: run `roll init`.");
        }
        Ok(())
    }
}
