//! `roll mission cards` and `accept-risk`: the two things to do with an open finding.

use anyhow::Result;
use serde::Serialize;

use crate::cli::mission::args::sentence;
use crate::cli::output::{self, Format, View};
use crate::cli::{Exit, print};
use crate::ids::{CardId, RunId};
use crate::lang::{Message, msg, say};
use crate::mission::artifact::finding::{FindingStatus, Severity};
use crate::mission::runs::findings::load_findings;
use crate::mission::runs::tally::Tracked;
use crate::mission::{Runs, parse_word};
use crate::text;

/// Turn a run's open findings into cards
///
/// It lists them and asks first. A finding that has a card, from any run, gets no second one.
#[derive(clap::Args)]
pub struct CardsArgs {
    /// The run [default: the newest unfinished one, or else the newest]
    id: Option<String>,
    /// Only findings of this severity or a graver one, and those that have none
    #[arg(long, default_value = "low", value_parser = parse_word::<Severity>)]
    severity: Severity,
    /// Add the cards without asking
    #[arg(long, short)]
    yes: bool,
}

/// Let an open finding stand as a risk that you accept
#[derive(clap::Args)]
pub struct AcceptRiskArgs {
    /// The finding's id, or words that only its title has
    finding: String,
    /// Why, in a sentence
    #[arg(required = true)]
    reason: Vec<String>,
    /// The run; by default the newest unfinished one
    #[arg(long, value_name = "ID")]
    run: Option<String>,
}

#[derive(Serialize)]
struct Cards<'a> {
    schema: &'static str,
    id: &'a RunId,
    findings: Vec<WithCard<'a>>,
    added: Vec<CardId>,
    /// The findings were listed before a question, and need not be listed again.
    #[serde(skip)]
    was_asked: bool,
}

#[derive(Serialize)]
struct WithCard<'a> {
    #[serde(flatten)]
    tracked: &'a Tracked,
    card: Option<CardId>,
}

pub fn cards(runs: &Runs, args: &CardsArgs, format: Format) -> Result<Exit> {
    let run = runs.find_whole(args.id.as_deref())?;
    let mut due = load_findings(runs, &run)?;
    due.retain(|it| it.finding.is_open_at(args.severity));
    let findings = due.iter().zip(runs.find_cards(&due)?);
    let findings: Vec<_> = findings.map(|(tracked, card)| WithCard { tracked, card }).collect();
    let new = findings.iter().filter(|it| it.card.is_none()).count();
    let was_asked = new > 0 && !args.yes && !format.is_json();
    let schema = "roll.mission.cards.v1";
    let mut view = Cards { schema, id: &run.id, findings, added: Vec::new(), was_asked };

    let mut is_wanted = args.yes;
    if was_asked {
        view.draw_table()?;
        is_wanted = print::confirm(msg!("Add {} to the backlog?", text::count(new, "card")))?;
    }
    if is_wanted && new > 0 {
        for (listed, card) in view.findings.iter_mut().zip(runs.add_cards(&due)?) {
            if listed.card.replace(card.clone()).is_none() {
                view.added.push(card);
            }
        }
    }
    format.show(&view)
}

impl Cards<'_> {
    fn draw_table(&self) -> Result<()> {
        let row = |WithCard { tracked, card }: &WithCard| {
            let finding = &tracked.finding;
            let card = card.as_ref().map_or("-".to_owned(), CardId::to_string);
            let place = text::clip(&finding.place().unwrap_or_default(), 32);
            [say(finding.severity_name()), card, place, text::clip(&finding.title, 80)]
        };
        output::table(["SEVERITY", "CARD", "WHERE", "FINDING"], self.findings.iter().map(row))
    }
}

impl View for Cards<'_> {
    fn draw(&self) -> Result<()> {
        if self.findings.is_empty() {
            return Ok(out!("The run {id} has no open finding of that severity.", id = self.id)?);
        }
        if !self.was_asked {
            self.draw_table()?;
        }
        let added: Vec<_> = self.added.iter().map(CardId::as_str).collect();
        if !added.is_empty() {
            out!("Added {cards}. `roll loop go` works on them.", cards = added.join(", "))?;
        } else if self.was_asked {
            out!("Nothing was added. To add the cards, run this again with `--yes`.")?;
        } else {
            out!("Each of these has a card already.")?;
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct AcceptedRisk {
    #[serde(flatten)]
    tracked: Tracked,
    /// The command that lets a run go on which had stopped.
    #[serde(skip)]
    retry: Option<String>,
}

pub fn accept_risk(runs: &Runs, args: &AcceptRiskArgs, format: Format) -> Result<Exit> {
    let run = runs.find_whole(args.run.as_deref())?;
    let mut accepted =
        runs.accept_risk(&run, &args.finding, Message::verbatim(sentence(&args.reason)?))?;
    accepted.finding.status = FindingStatus::AcceptedRisk;
    let run = runs.load(&accepted.run)?;
    let retry = run.stuck().map(|step| run.retry_command(&step.id));
    format.show(&AcceptedRisk { tracked: accepted, retry })
}

impl View for AcceptedRisk {
    fn draw(&self) -> Result<()> {
        out!("You have accepted the risk: {finding}", finding = self.tracked.line())?;
        if let Some(retry) = &self.retry {
            out!("The run stays stopped, with its old reason, until you run `{retry}`.")?;
        }
        Ok(())
    }
}
