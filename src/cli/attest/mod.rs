//! `roll attest`.

mod audit;
mod verify;

use std::path::Path;

use anyhow::Result;
use console::style;

use super::output::{Format, View};
use super::{Exit, open_workspace, print};
use crate::error::refuse;
use crate::evidence::attest::{self, Attestation, Index};
use crate::evidence::cards::AttestedCards;

use crate::lang::{self, msg, t};
use crate::model::Proof;
use crate::process::Tool;
use crate::text::{self, short};
use crate::workspace::Workspace;

/// Draw a card's review page from its evidence in git, or an index of all cards
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    /// The card [default: all of them, with an index]
    id: Option<String>,
    /// Open the page with BROWSER, or else with the desktop's own opener
    #[arg(long)]
    open: bool,
    #[command(flatten)]
    format: Format,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    Audit(audit::Args),
    Verify(verify::Args),
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = open_workspace()?;
    match args.command {
        Some(Command::Audit(args)) => return audit::run(&workspace, args),
        Some(Command::Verify(args)) => return verify::run(workspace, args),
        None => {}
    }
    let (cards, mut warnings) = (load_cards(&workspace, args.id.as_deref())?, Vec::new());
    let (exit, page) = if args.id.is_some() {
        let card = attest::card(&workspace, &cards.ledger, &cards.subjects[0], &mut warnings)?;
        if card.page.is_some() {
            warnings.extend(card.findings.iter().map(|fault| fault.detail.clone()));
        }
        warnings.iter().for_each(print::warn);
        (args.format.show(&card)?, card.page)
    } else {
        let index = attest::index(&workspace, &cards, &mut warnings)?;
        warnings.iter().for_each(print::warn);
        (args.format.show(&index)?, Some(index.page))
    };
    if let Some(page) = page.filter(|_| args.open) {
        open(&page)?;
    }
    Ok(exit)
}

/// The card that was typed, or else all of them.
fn load_cards(workspace: &Workspace, typed: Option<&str>) -> Result<AttestedCards> {
    let cards = match typed {
        Some(typed) => AttestedCards::load_one(workspace, typed)?,
        None => AttestedCards::load(workspace)?,
    };
    cards.warnings.iter().for_each(print::warn);
    Ok(cards)
}

impl View for Attestation {
    fn draw(&self) -> Result<()> {
        out!("{}  {}\n{}", style(&self.card).bold(), short(&self.title), self.verdict)?;
        for criterion in &self.criteria {
            let word = style(lang::pad(&lang::say(criterion.proof.name()), 10));
            let word = match criterion.proof {
                Proof::Proven | Proof::Holds => word.green(),
                Proof::Present | Proof::Passes => word.cyan(),
                Proof::Unverified => style(lang::pad(&t!("UNVERIFIED"), 10)).yellow(),
                Proof::Claimed => word.dim(),
                Proof::Failed => word.red(),
            };
            out!("  {:4} {word}  {}", short(&criterion.id), short(&criterion.text))?;
            if let Some(note) = criterion.note.as_ref().filter(|_| !criterion.proof.is_green()) {
                let note = text::clip(&text::one_line(&lang::say(note)), 160);
                out!("{}", style(format!("{:19}{note}", "")).dim())?;
            }
        }
        if let Some(page) = &self.page {
            out!("{}", print::path(page))?;
        }
        Ok(())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(self.page.is_none())
    }
}

impl View for Index {
    fn draw(&self) -> Result<()> {
        let pages = self.cards.iter().filter(|card| card.page.is_some()).count();
        out!("{}, {pages} with evidence", text::count(self.cards.len(), "card"))?;
        Ok(out!("{}", print::path(&self.page))?)
    }
}

/// Opens a page in the owner's browser.
pub fn open(page: &Path) -> Result<()> {
    let chosen = std::env::var("BROWSER").into_iter().collect::<String>();
    let desktops = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let opener = chosen.split(':').chain([desktops, "wslview"]).flat_map(which::which).next();
    let opener = opener.ok_or_else(|| {
        refuse(
            msg!("nothing can open the page: `{desktops}` is not on PATH"),
            msg!("set BROWSER to a program, or open {} yourself", page.display()),
        )
    })?;
    Tool::new(opener).arg(page).launch()
}
