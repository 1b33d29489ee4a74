//! `roll config tune`.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::board::{State, Stores};
use crate::cli::agent::{load_roster, with_model};
use crate::cli::open_workspace;
use crate::cli::output::{self, View};
use crate::lang::t;
use crate::model::Money;
use crate::role::cast::tune::{self, AgentRecord, FEWEST_CYCLES, Rung, Suggestion};
use crate::text;

#[derive(Serialize)]
pub struct Tuning {
    days: u16,
    builders: Vec<AgentRecord>,
    ladder: Vec<Rung>,
    suggestions: Vec<Suggestion>,
}

pub fn load(days: u16) -> Result<Tuning> {
    let workspace = open_workspace()?;
    let (roster, stores) = (load_roster(&workspace)?, Stores::load(&workspace)?);
    let board = stores.board();
    let since = Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days));
    let records = tune::load_records(&stores.ledger, since, |card| {
        board.card(card).is_some_and(|card| card.state == State::Drift)
    })?;
    let suggestions = Vec::from_iter(tune::suggest_for(&roster, &records));
    let ladder = tune::list_rungs(&roster, &records);
    Ok(Tuning { days, builders: records, ladder, suggestions })
}

impl View for Tuning {
    fn draw(&self) -> Result<()> {
        let records = &self.builders;
        if records.is_empty() {
            let days = text::count(self.days.into(), "day");
            return Ok(out!(
                "No card was built in the last {days}, so there is nothing to go on."
            )?);
        }

        if !self.ladder.is_empty() {
            return draw_ladder(&self.ladder);
        }

        let rows = records.iter().map(|record| {
            [
                with_model(&record.agent, record.model.as_deref()),
                t!("{} of {}", record.merged, record.cycles),
                record.delivery_rate.map_or("?".to_owned(), |rate| format!("{:.0}%", rate * 100.0)),
                Money::show(record.cost_per_merged.as_ref()),
            ]
        });
        output::table(["BUILDER", "CYCLES MERGED", "RATE", "COST PER MERGED CARD"], rows)?;
        out!()?;
        match self.suggestions.first() {
            Some(Suggestion { agent, model, why, .. }) => {
                let builder = with_model(agent, model.as_deref());
                let model = model.as_ref().map(|model| format!(" --model {}", shell_word(model)));
                out!("Build with {builder}: {}.", why.edit(text::one_line))?;
                out!(
                    "They had different cards, so this is a hint. Nothing was changed. To take it:"
                )?;
                out!(
                    "  roll agent cast execute {}{}",
                    shell_word(agent),
                    model.unwrap_or_default()
                )?;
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
}

fn draw_ladder(rungs: &[Rung]) -> Result<()> {
    let rows = rungs.iter().map(|Rung { rung, record }| {
        [
            rung.to_string(),
            with_model(&record.agent, record.model.as_deref()),
            t!("{} of {}", record.merged, record.cycles),
            Money::show(record.cost.as_ref()),
            Money::show(record.cost_per_merged.as_ref()),
        ]
    });
    output::table(["RUNG", "BUILDER", "CYCLES MERGED", "COST", "COST PER MERGED CARD"], rows)?;
    out!()?;
    Ok(out!("A rung saves money while its cost per merged card is below that of the next.")?)
}

fn shell_word(word: &str) -> String {
    text::shell_word(&text::one_line(word))
}
