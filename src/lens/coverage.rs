//! How many prompts get a lens, and the nudge for when few do.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::events::{EventLog, IntakeEvent};
use crate::config::parse_duration;
use crate::lang::{Message, msg, t};
use crate::text::count;

pub const USUAL_SPAN: &str = "7d";
pub const FEWEST_EVENTS: usize = 10;

/// The logged prompts of a span of time.
pub struct Prompts {
    log: EventLog,
    pub since: Timestamp,
    pub intakes: Vec<IntakeEvent>,
    /// How many of them got a lens.
    pub fired: usize,
    pub has_keywords: bool,
}

impl Prompts {
    pub fn load(log: EventLog, span: Duration) -> Result<Self> {
        let since = Timestamp::now().checked_sub(span)?;
        let intakes = log.load_since(since)?;
        let fired = intakes.iter().filter(|one| !one.lenses_selected.is_empty()).count();
        let has_keywords = intakes.iter().any(|one| !one.keywords().is_empty());
        Ok(Self { log, since, intakes, fired, has_keywords })
    }

    pub fn rate(&self) -> Option<f64> {
        (!self.intakes.is_empty()).then(|| self.fired as f64 / self.intakes.len() as f64)
    }

    fn is_low(&self) -> bool {
        self.rate().is_some_and(|rate| rate < 0.3)
    }

    pub fn calls_for_a_nudge(&self, fewest: usize) -> bool {
        self.intakes.len() >= fewest && (self.is_low() || !self.has_keywords)
    }

    pub fn nudge(&self) -> Vec<Message> {
        let mut lines = vec![msg!("Lens coverage: {}", self.headline())];
        lines
            .extend(self.is_low().then(|| msg!("`roll lens suggest` shows what the lenses miss.")));
        lines.extend((!self.has_keywords).then(|| self.how_to_opt_in()));
        lines
    }

    pub fn headline(&self) -> String {
        let (since, all, fired) =
            (self.since.strftime("%F %R UTC"), self.intakes.len(), self.fired);
        let Some(rate) = self.rate() else {
            return t!("No prompts since {since} in {}.", self.log.path.display());
        };
        let (prompts, share, rest) = (count(all, "prompt"), rate * 100.0, all - fired);
        t!("{prompts} since {since}: {fired} fired a lens ({share:.0}%), {rest} had _meta only.")
    }

    pub fn how_to_opt_in(&self) -> Message {
        msg!(
            "No prompt text is kept. To have lenses proposed from a few keywords of each prompt, \
             write {{\"capture_sanitized_prompt\": true}} in {}.",
            self.log.config().display()
        )
    }
}

/// The nudge for the start of a session, at most once a day. Empty when there is none.
pub fn daily_nudge() -> Result<Vec<Message>> {
    let log = EventLog::find(None)?;
    if !is_due(&log)? {
        return Ok(Vec::new());
    }
    let prompts = Prompts::load(log, parse_duration(USUAL_SPAN).map_err(anyhow::Error::msg)?)?;
    Ok(if prompts.calls_for_a_nudge(FEWEST_EVENTS) { prompts.nudge() } else { Vec::new() })
}

/// Whether a hook may look again. A yes starts the next wait.
pub fn is_due(log: &EventLog) -> Result<bool> {
    let hours = std::env::var("ROLE_X_COVERAGE_COOLDOWN_HOURS");
    let hours = hours.iter().flat_map(|hours| hours.trim().parse()).next();
    log.take_turn(hours.unwrap_or(24.0))
}
