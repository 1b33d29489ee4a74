//! `roll mission cards`.

use anyhow::Result;
use serde_json::json;

use super::find_whole;
use crate::backlog::{self, Backlog};
use crate::cli::{Exit, print};
use crate::ids::CardId;
use crate::lang::say;
use crate::mission::Runs;
use crate::mission::artifact::finding::Severity;
use crate::mission::runs::findings::{Reported, load_findings};
use crate::{board, text};

/// Turn a run's open findings into cards
///
/// It lists them and asks first. A finding that has a card, from any run, gets no second one.
#[derive(clap::Args)]
pub struct Args {
    /// The run [default: the newest unfinished one, or else the newest]
    id: Option<String>,
    /// Only findings of this severity or a graver one, and those that have none
    #[arg(long, default_value = "low", value_parser = parse_severity)]
    severity: Severity,
    /// Add the cards without asking
    #[arg(long, short)]
    yes: bool,
}

fn parse_severity(typed: &str) -> Result<Severity, String> {
    let is_typed = |severity: &Severity| severity.name().eq_ignore_ascii_case(typed.trim());
    let found = Severity::ALL.into_iter().find(is_typed);
    found.ok_or_else(|| "write critical, high, medium, low or info".to_owned())
}

pub fn run(runs: &Runs, args: &Args, json: bool) -> Result<Exit> {
    let (workspace, run) = (&runs.workspace, find_whole(runs, args.id.as_deref())?);
    let mut due = load_findings(runs, &run)?;
    due.retain(|it| it.is_due(args.severity));
    let has_backlog = workspace.root().join(backlog::FILE).exists();
    let known = if has_backlog { Backlog::load(workspace.root())? } else { Backlog::default() };
    let had = |it: &Reported| known.row_with_key(&it.key).map(|row| row.id.clone());
    let mut cards: Vec<Option<CardId>> = due.iter().map(had).collect();
    let new = cards.iter().filter(|card| card.is_none()).count();
    if !json && !due.is_empty() {
        let row = |(Reported { finding, .. }, card): (&Reported, &Option<CardId>)| {
            let card = card.as_ref().map_or("-".to_owned(), CardId::to_string);
            let place = text::clip(&finding.place().unwrap_or_default(), 32);
            [say(finding.severity_name()).into_owned(), card, place, text::clip(&finding.title, 80)]
        };
        print::table(["SEVERITY", "CARD", "WHERE", "FINDING"], due.iter().zip(&cards).map(row))?;
    }

    let question = format!("Add {} to the backlog?", text::count(new, "card"));
    let adds = new > 0 && (args.yes || !json && print::confirm(&question)?);
    if adds {
        let drafts: Vec<_> = due.iter().map(Reported::to_card).collect();
        let ids = backlog::add_once(workspace.root(), &drafts, &board::load_used_ids(workspace)?)?;
        cards = ids.into_iter().map(Some).collect();
    }
    let added = due.iter().zip(&cards).filter(|(it, _)| had(it).is_none());
    let added: Vec<&str> = added.filter_map(|(_, card)| Some(card.as_ref()?.as_str())).collect();
    if json {
        let listed = due.iter().zip(&cards).map(|(it, card)| {
            let mut listed = json!(it);
            listed["card"] = json!(card);
            listed
        });
        let findings: Vec<_> = listed.collect();
        print::json(
            &json!({ "schema": "roll.mission.cards.v1", "id": run.id, "findings": findings, "added": added }),
        )?;
    } else if due.is_empty() {
        out!("The run {id} has no open finding of that severity.", id = run.id)?;
    } else if new == 0 {
        out!("Each of these has a card already.")?;
    } else if adds {
        out!("Added {cards}. `roll loop go` works on them.", cards = added.join(", "))?;
    } else {
        out!("Nothing was added. To add the cards, run this again with `--yes`.")?;
    }
    Ok(Exit::Success)
}
