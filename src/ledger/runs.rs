//! The events of missions, whose shape is the caller's.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Row, TransactionBehavior, params};
use serde::Serialize;

use super::{Ledger, damaged, time};
use crate::ids::RunId;
use crate::lang;

impl Ledger {
    /// Appends all of `events` or none. It fails unless the run has exactly `known` events so far.
    pub fn append_to_run(
        &self,
        run: &RunId,
        known: u32,
        at: Timestamp,
        events: &[impl Serialize],
        is_open: bool,
    ) -> Result<()> {
        let _effect = crate::crash::around("a run's append");
        let data = events.iter().map(lang::to_stored).collect::<Result<Vec<_>, _>>()?;
        let insert = "INSERT INTO run_events (run, number, at, open, data) VALUES (?, ?, ?, ?, ?)";
        self.with(|db| {
            let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (number, data) in (known..).zip(&data) {
                let row =
                    params![run.as_str(), number, at.as_millisecond(), is_open, data.to_string()];
                change.prepare_cached(insert)?.execute(row)?;
            }
            change.commit()
        })
    }

    /// Each event's time and JSON, oldest first.
    pub fn events_of_run(&self, run: &RunId) -> Result<Vec<(Timestamp, String)>> {
        let query = "SELECT at, data FROM run_events WHERE run = ? ORDER BY number";
        self.rows(query, [run.as_str()], |row| Ok((time(row, 0)?, row.get(1)?)))
    }

    /// Each run, oldest first, and whether it is unfinished.
    pub fn runs(&self) -> Result<Vec<(RunId, bool)>> {
        let query = "SELECT run, (SELECT open FROM run_events WHERE run = first.run ORDER BY number DESC LIMIT 1) \
                     FROM run_events AS first WHERE number = 0 ORDER BY seq";
        let read = |row: &Row| {
            Ok((RunId::try_from(row.get::<_, String>(0)?).map_err(damaged)?, row.get(1)?))
        };
        self.rows(query, [], read)
    }
}
