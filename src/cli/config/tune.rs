//! `roll config tune`.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::board::{State, Stores};
use crate::cli::agent::{load_roster, with_model};
use crate::cli::{open_workspace, print};
use crate::config::agents::Choice;
use crate::ids::Role;
use crate::lang::t;
use crate::model::Money;
use crate::role::cast::tune::{self, FEWEST_CYCLES, Suggestion};
use crate::role::cast::{self, ReviewMode, Standing, Wanted};
use crate::text;

pub fn run(days: u16, json: bool) -> Result<()> {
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
            t!("{} of {}", record.merged, record.cycles),
            record.delivery_rate.map_or("?".to_owned(), |rate| format!("{:.0}%", rate * 100.0)),
            Money::show(record.cost_per_merged.as_ref()),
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
    text::shell_word(&text::one_line(word))
}
