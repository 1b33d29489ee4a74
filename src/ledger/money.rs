//! The ledger's answers about calls, for budgets.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::{Entry, Ledger, Seq};

impl Ledger {
    /// The `Answered` entries after `seq` that are no older than `since`, oldest first.
    pub fn answers_after(&self, seq: Seq, since: Timestamp) -> Result<Vec<Entry>> {
        // The first reading goes by time, and the later ones only through the newest rows.
        let filter = match seq {
            0 => {
                "INDEXED BY events_by_type WHERE type = 'answered' AND seq > ? AND at >= ? ORDER BY seq"
            }
            _ => "NOT INDEXED WHERE type = 'answered' AND seq > ? AND at >= ? ORDER BY seq",
        };
        self.entries(filter, params![seq, since.as_millisecond()])
    }

    /// The part of the spend since then that a subscription covers.
    pub fn notional_usd(&self, since: Timestamp) -> Result<f64> {
        let query = "SELECT total(usd) FROM events WHERE type = 'answered' AND at >= ? AND usd > 0
                     AND data ->> '$.call.billing' = 'subscription'";
        self.with(|db| {
            db.prepare_cached(query)?.query_row([since.as_millisecond()], |row| row.get(0))
        })
    }
}
