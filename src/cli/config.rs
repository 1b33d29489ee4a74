//! `roll config`.

use std::path::Path;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::agent::{load_roster, with_model};
use super::{Exit, open_workspace, print};
use crate::board::{State, Stores};
use crate::config::agents::Choice;
use crate::config::prices::{Price, Prices};
use crate::error::refuse;
use crate::ids::Role;
use crate::ledger::record::Money;
use crate::role::cast::tune::{self, FEWEST_CYCLES, Suggestion};
use crate::role::cast::{self, ReviewMode, Standing, Wanted};
use crate::{text, workspace};

/// Show what models cost, and which builder your own history favours
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the prices by which tokens become a cost, with their dates and sources
    Prices {
        /// Show only the price that this model gets
        model: Option<String>,
    },
    /// Suggest a builder from each one's delivery rate and cost per merged card; changes nothing
    Tune {
        /// How far back to look
        #[arg(long, default_value_t = 90, value_parser = clap::value_parser!(u16).range(1..))]
        days: u16,
    },
}

pub fn run(args: Args) -> Result<Exit> {
    match args.command {
        Command::Prices { model } => prices(model, args.json)?,
        Command::Tune { days } => tune(days, args.json)?,
    }
    Ok(Exit::Success)
}

pub(super) fn load_prices(home: &Path) -> Result<Prices> {
    let prices = Prices::load(home)?;
    prices.warnings().iter().for_each(print::warn);
    Ok(prices)
}

/// `$1.25`, `1.25 CNY` or `?`.
pub(super) fn amount(money: Option<&Money>) -> String {
    match money {
        Some(money) if money.in_usd().is_none() => {
            format!("{:.2} {}", money.amount, money.currency)
        }
        _ => text::dollars(money.map(|money| money.amount)),
    }
}

fn prices(model: Option<String>, json: bool) -> Result<()> {
    let home = workspace::find_home()?;
    let (prices, own) = (load_prices(&home)?, home.join("prices.yaml"));
    let listed: Vec<(&str, &Price)> = match &model {
        None => prices.all().collect(),
        Some(model) => {
            let price = prices.of(model).ok_or_else(|| {
                let nearest = text::nearest(model, prices.all().map(|(name, _)| name));
                refuse(
                    format!("`{}` has no price", text::one_line(model)),
                    format!(
                        "the nearest is `{}`; add any other to {}",
                        nearest.unwrap_or_default(),
                        own.display()
                    ),
                )
            })?;
            vec![(model, price)]
        }
    };
    if json {
        let entry = |(model, price): &(&str, &Price)| {
            let mut entry = json!(price);
            entry["model"] = json!(model);
            entry
        };
        return print::json(
            &json!({"prices": listed.iter().map(entry).collect::<Vec<_>>(), "file": own}),
        );
    }

    let mut sources = Vec::new();
    let rows = listed.iter().map(|(model, price)| {
        let source = (&price.source, &price.as_of);
        if !sources.contains(&source) {
            sources.push(source);
        }
        let note = sources.iter().take_while(|other| **other != source).count() + 1;
        let [input, output, read, write] =
            [price.input, price.output, price.cache_read, price.cache_write].map(|n| n.to_string());
        [
            (*model).to_owned(),
            input,
            output,
            read,
            write,
            price.currency.clone(),
            format!("[{note}]"),
        ]
    });
    print::table(["MODEL", "IN", "OUT", "CACHE READ", "CACHE WRITE", "CURRENCY", "SOURCE"], rows)?;
    out!()?;
    for ((source, as_of), note) in sources.into_iter().zip(1..) {
        let as_of = as_of.as_deref().unwrap_or("?");
        out!("[{note}] {}", text::one_line(&format!("{source}, as of {as_of}")))?;
    }
    Ok(out!("Prices are for a million tokens. Add or correct them in {}.", print::path(&own))?)
}

fn tune(days: u16, json: bool) -> Result<()> {
    let workspace = open_workspace()?;
    let (roster, stores) = (load_roster(&workspace)?, Stores::load(&workspace)?);
    let board = stores.board();
    let since = Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days));
    let records = tune::load_records(&stores.ledger, since, |card| {
        board.card(card).is_some_and(|card| card.state == State::Drift)
    })?;

    let (standing, review) = (&Standing::default(), ReviewMode::Auto);
    let wanted = Wanted { role: Role::Execute, seed: "", builder: None, review, standing };
    let cast_now: Vec<Choice> = (cast::candidates(&roster, &wanted).into_iter())
        .filter(|candidate| candidate.rank.is_some())
        .map(|candidate| Choice { agent: candidate.name, model: candidate.model })
        .collect();
    let mut usable = records.clone();
    usable.retain(|record| cast::cast_named(&roster, &record.agent, None).is_ok());
    let suggestion = tune::suggest(&usable, &cast_now);
    if json {
        return print::json(
            &json!({"days": days, "builders": records, "suggestions": suggestion.as_slice()}),
        );
    }
    if records.is_empty() {
        let days = text::count(days.into(), "day");
        return Ok(out!("No card was built in the last {days}, so there is nothing to go on.")?);
    }

    let rows = records.iter().map(|record| {
        [
            with_model(&record.agent, record.model.as_deref()),
            format!("{} of {}", record.merged, record.cycles),
            record.delivery_rate.map_or("?".to_owned(), |rate| format!("{:.0}%", rate * 100.0)),
            amount(record.cost_per_merged.as_ref()),
        ]
    });
    print::table(["BUILDER", "CYCLES MERGED", "RATE", "COST PER MERGED CARD"], rows)?;
    out!()?;
    match suggestion {
        Some(Suggestion { agent, model, why, .. }) => {
            let builder = with_model(&agent, model.as_deref());
            let model = model.map(|model| format!(" --model {}", shell_word(&model)));
            out!("Build with {builder}: {}.", text::one_line(&why))?;
            out!("They had different cards, so this is a hint. Nothing was changed. To take it:")?;
            out!("  roll agent cast execute {}{}", shell_word(&agent), model.unwrap_or_default())?;
        }
        None if records.iter().filter(|record| record.cycles >= FEWEST_CYCLES).count() < 2 => {
            out!(
                "No suggestion: it takes two builders with {FEWEST_CYCLES} cycles each to compare."
            )?;
        }
        None => out!("No suggestion: no builder is clearly better than the present casting.")?,
    }
    Ok(())
}

fn shell_word(word: &str) -> String {
    let word = text::one_line(word);
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c)) {
        true => word,
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
