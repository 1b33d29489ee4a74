//! `roll mission calibration`.

use anyhow::Result;
use serde::Serialize;

use crate::cli::Exit;
use crate::cli::output::{self, Format, View};
use crate::lang::{self, Message, t};
use crate::mission::Runs;
use crate::mission::route::calibration::{self, PackRecord, SWITCH, Sample};
use crate::workspace::Workspace;

#[derive(Serialize)]
struct Calibration {
    enabled: bool,
    packs: Vec<PackRecord>,
    advice: Vec<Message>,
    runs: Vec<Sample>,
}

pub fn run(format: Format) -> Result<Exit> {
    let enabled = calibration::is_on();
    let samples = if enabled {
        calibration::load_samples(&Runs::open(&Workspace::open_here()?.into())?)?
    } else {
        Vec::new()
    };
    let (packs, advice) = (calibration::records(&samples), calibration::advice(&samples));
    format.show(&Calibration { enabled, packs, advice, runs: samples })
}

impl View for Calibration {
    fn draw(&self) -> Result<()> {
        let Self { enabled, packs, advice, .. } = self;
        if !enabled {
            return Ok(out!("Calibration is turned off by {SWITCH}.")?);
        }
        if packs.is_empty() {
            return Ok(out!("No run has taken a pack yet, so there is insufficient data.")?);
        }
        let headings = ["PACK", "RUNS", "USAGE", "COMPLETED", "OVERRIDDEN", "CLEAN (95%)", "BONUS"];
        output::table(headings, packs.iter().map(row))?;
        advice.iter().try_for_each(|advice| Ok(out!("\n{}", lang::say(advice))?))
    }
}

fn row(record: &PackRecord) -> [String; 7] {
    let percent = |rate: f64| format!("{:.0}%", rate * 100.0);
    let known = |rate: Option<f64>| rate.map_or("?".to_owned(), percent);
    let clean = record.clean.as_ref().map_or(t!("insufficient data"), |clean| {
        format!("{} ({}–{})", percent(clean.rate), percent(clean.low), percent(clean.high))
    });
    [
        record.pack.clone(),
        record.runs.to_string(),
        percent(record.usage),
        known(record.completion_rate),
        known(record.override_rate),
        clean,
        format!("{:.1}", record.bonus),
    ]
}
