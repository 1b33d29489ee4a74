//! What the views ask of the ledger. Unlike the loop, they see imported history too.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{Row, ToSql, params};

use super::cycles::word;
use super::event::Awaited;
use super::{Entry, Ledger, Outcome, Seq, Spend, damaged, message, time};
use crate::ids::CardId;
use crate::lang::Message;
use crate::model::{Cause, Money};

/// A cycle of this Roll, or of the TypeScript one.
#[derive(Clone, Debug, PartialEq)]
pub struct PastCycle {
    /// An imported one may be any text.
    pub id: String,
    /// An imported cycle may name none.
    pub card: Option<CardId>,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    /// `Merged` is what was recorded. Whether that stands is for git to say.
    pub outcome: Outcome,
    pub cause: Option<Cause>,
    pub reason: Option<Message>,
    pub awaits: Option<Awaited>,
    pub builder: Option<String>,
    pub spend: Spend,
    /// How many criteria its last green gate checked, and how many of them had each word.
    pub criteria: u32,
    pub proven: u32,
    pub holds: u32,
    pub present: u32,
    pub is_imported: bool,
}

impl Ledger {
    /// The cycles that are open or ended at or after `since`, oldest first.
    pub fn past(&self, since: Timestamp) -> Result<Vec<PastCycle>> {
        self.past_where("(ended >= ?1 OR ended IS NULL)", &[&since.as_millisecond()])
    }

    pub fn past_of(&self, card: &CardId) -> Result<Vec<PastCycle>> {
        self.past_where("card = ?1", &[&card.as_str()])
    }

    /// The cycle with this ID, or else those whose ID ends in it after a hyphen.
    pub fn past_named(&self, id: &str) -> Result<Vec<PastCycle>> {
        let exact = self.past_where("id = ?1", &[&id])?;
        if !exact.is_empty() {
            return Ok(exact);
        }
        self.past_where("substr(id, -length(?1)) = ?1", &[&format!("-{id}")])
    }

    /// The cycle of this Roll that was heard of last.
    pub fn last_past(&self) -> Result<Option<PastCycle>> {
        let last = "id = (SELECT id FROM cycles ORDER BY last_seq DESC LIMIT 1)";
        Ok(self.past_where(last, &[])?.pop())
    }

    fn past_where(&self, filter: &str, values: &[&dyn ToSql]) -> Result<Vec<PastCycle>> {
        let shared = "id, card, started, ended, outcome, cause, reason, builder";
        let query = format!(
            "SELECT {shared}, usd, calls, unpriced, awaits, criteria, proven, seq, holds, present, wording
             FROM cycles WHERE {filter}
             UNION ALL
             SELECT {shared}, coalesce(usd, 0.0), 1, usd IS NULL, NULL, 0, 0, 0, 0, 0, NULL
             FROM imported WHERE outcome != 'idle' AND {filter}"
        );
        let mut cycles =
            self.rows(&query, values, |row| Ok((row.get::<_, Seq>(14)?, read(row)?)))?;
        cycles.sort_by_key(|(seq, cycle)| (*seq, cycle.started));
        Ok(cycles.into_iter().map(|(_, cycle)| cycle).collect())
    }

    /// What was paid from `from` until just before `to`.
    pub fn paid(&self, from: Timestamp, to: Timestamp) -> Result<Spend> {
        let query = "SELECT total(usd), count(*), count(*) - count(usd)
                     FROM events WHERE type = 'answered' AND at >= ?1 AND at < ?2
                     UNION ALL
                     SELECT total(usd), count(*), count(*) - count(usd)
                     FROM imported WHERE ended >= ?1 AND ended < ?2";
        let parts = self.rows(query, [from, to].map(Timestamp::as_millisecond), |row| {
            Ok(Spend { known_usd: row.get(0)?, calls: row.get(1)?, unpriced_calls: row.get(2)? })
        })?;
        Ok(parts.into_iter().sum())
    }

    /// The imported costs that are not in dollars, summed for each currency.
    pub fn paid_otherwise(&self, since: Timestamp) -> Result<Vec<Money>> {
        let query = "SELECT total(amount), currency FROM imported
                     WHERE ended >= ? AND currency IS NOT NULL GROUP BY currency";
        self.rows(query, [since.as_millisecond()], |row| {
            Ok(Money { amount: row.get(0)?, currency: row.get(1)? })
        })
    }

    /// The times since `since` that Roll gave up on a card or on the run, or was set going again.
    pub fn interruptions(&self, since: Timestamp) -> Result<Vec<Entry>> {
        let types = "('paused', 'unpaused', 'blocked', 'pardoned')";
        let filter = format!("WHERE type IN {types} AND at >= ? ORDER BY +seq");
        self.entries(&filter, [since.as_millisecond()])
    }

    /// Whether a card has landed through a warm gate since the base was last tested cold.
    pub fn is_cold_test_due(&self) -> Result<bool> {
        let last =
            |kind| format!("(SELECT coalesce(max(seq), 0) FROM events WHERE type = '{kind}')");
        let query = format!("SELECT {} > {}", last("cold_test_due"), last("cold_tested"));
        self.with(|db| db.query_row(&query, [], |row| row.get(0)))
    }

    /// The place after which [`Self::entries_after`] gives what happened at or after `since`.
    pub fn seq_before(&self, since: Timestamp) -> Result<Seq> {
        let query = "SELECT coalesce(max(seq), 0) FROM events WHERE at < ?";
        self.with(|db| db.query_row(query, params![since.as_millisecond()], |row| row.get(0)))
    }
}

fn read(row: &Row) -> rusqlite::Result<PastCycle> {
    let text = |column: usize| row.get_ref(column)?.as_str_or_null().map_err(damaged);
    Ok(PastCycle {
        id: row.get(0)?,
        card: text(1)?.map(str::parse).transpose().map_err(damaged)?,
        started: time(row, 2)?,
        ended: row.get::<_, Option<i64>>(3)?.map(|_| time(row, 3)).transpose()?,
        outcome: word(row.get_ref(4)?.as_str().map_err(damaged)?)?,
        cause: text(5)?.map(word).transpose()?,
        reason: message(row, 6, 17)?,
        builder: row.get(7)?,
        spend: Spend { known_usd: row.get(8)?, calls: row.get(9)?, unpriced_calls: row.get(10)? },
        awaits: text(11)?.map(word).transpose()?,
        criteria: row.get(12)?,
        proven: row.get(13)?,
        holds: row.get(15)?,
        present: row.get(16)?,
        is_imported: row.get::<_, Seq>(14)? == 0,
    })
}
