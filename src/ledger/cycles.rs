//! The index of cycles, and the questions that it answers.

use anyhow::Result;
use foldhash::{HashMap, HashMapExt};
use jiff::Timestamp;
use rusqlite::{Connection, Params, params};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use super::event::{Awaited, End, Event, GateResult, Heard, PullCommand, QUESTION};
use super::{Entry, Ledger, Seq, Spend, damaged, message, time};
use crate::config::policy::MOST_STRIKES;
use crate::files;
use crate::ids::{CardId, CycleId, Role};
use crate::lang::{Message, msg};
use crate::model::{Cause, Gate, Proof};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Running,
    Waiting,
    Merged,
    Failed,
    Interrupted,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CycleRow {
    pub id: CycleId,
    pub card: CardId,
    pub started: Timestamp,
    /// `None` while a run can still take it up.
    pub ended: Option<Timestamp>,
    /// A killed loop leaves `Running` behind: see [`CycleRow::outcome_given`].
    pub outcome: Outcome,
    pub cause: Option<Cause>,
    pub reason: Option<Message>,
    pub builder: Option<String>,
    pub spend: Spend,
    pub awaits: Option<Awaited>,
}

impl CycleRow {
    pub fn is_hosted(&self) -> bool {
        self.awaits == Some(Awaited::Host)
    }

    /// The builder's question that it stopped at.
    pub fn question(&self) -> Option<&str> {
        self.reason.as_deref()?.strip_prefix(QUESTION)
    }

    pub fn outcome_given(&self, loop_is_alive: bool) -> Outcome {
        match self.outcome {
            Outcome::Running if !loop_is_alive => Outcome::Interrupted,
            outcome => outcome,
        }
    }
}

/// What the ledger knows of a card since its last merge.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tally {
    /// Its newest cycle, which may be open.
    pub last: Option<CycleRow>,
    /// The failures that were its own fault, since `cleared`.
    pub attempts: u32,
    /// When it was last blocked or pardoned.
    pub cleared: Option<Timestamp>,
    /// Roll blocked it for running out of attempts, and has not taken it since.
    pub out_of_attempts: bool,
}

impl Tally {
    pub fn open_cycle(&self) -> Option<&CycleRow> {
        self.last.as_ref().filter(|cycle| cycle.ended.is_none())
    }
}

impl Ledger {
    /// Names a cycle that is about to start. No other process gets the same name.
    pub fn new_cycle_id(&self) -> Result<CycleId> {
        let counter = self.path.with_file_name("last-cycle");
        let _turn = files::lock(&counter.with_extension("lock"))?;
        let given = files::if_present(std::fs::read_to_string(&counter))?;
        let given = given.and_then(|number| number.parse().ok()).unwrap_or(0);
        let number = self.last_seq()?.max(given) + 1;
        files::overwrite(&counter, number.to_string().as_bytes())?;
        Ok(format!("{}-{number}", Timestamp::now().strftime("%Y%m%d-%H%M%S")).parse()?)
    }

    /// Every cycle, oldest first.
    pub fn cycles(&self) -> Result<Vec<CycleRow>> {
        self.cycle_rows("ORDER BY seq", [])
    }

    pub fn cycles_of(&self, card: &CardId) -> Result<Vec<CycleRow>> {
        self.cycle_rows("WHERE card = ? ORDER BY seq", [card.as_str()])
    }

    /// The card's cycle that a run can still take up.
    pub fn open_cycle_of(&self, card: &CardId) -> Result<Option<CycleRow>> {
        Ok(self.cycles_of(card)?.pop().filter(|cycle| cycle.ended.is_none()))
    }

    /// The failures that were not a card's fault, since the last cycle that ended otherwise and
    /// the last pause. Newest first.
    pub fn failures_in_a_row(&self) -> Result<Vec<CycleRow>> {
        let recent = self.cycle_rows(
            "WHERE outcome IN ('merged', 'failed')
               AND last_seq > (SELECT coalesce(max(seq), 0) FROM events WHERE type = 'unpaused')
             ORDER BY last_seq DESC LIMIT ?1",
            [MOST_STRIKES],
        )?;
        Ok(recent
            .into_iter()
            .take_while(|cycle| cycle.cause.is_some_and(|cause| cause != Cause::Card))
            .collect())
    }

    /// The cards that have run out of attempts since the last merge and the last pause.
    pub fn spent_in_a_row(&self) -> Result<Vec<CardId>> {
        let since = "SELECT coalesce(max(seq), 0) FROM events WHERE type IN ('merged', 'unpaused', 'pardoned')";
        let blocked =
            self.entries(&format!("WHERE type = 'blocked' AND seq > ({since}) ORDER BY seq"), [])?;
        let is_spent =
            |entry: &Entry| matches!(entry.event, Event::Blocked { out_of_attempts: true, .. });
        Ok(blocked.into_iter().filter(is_spent).filter_map(|entry| entry.card).collect())
    }

    /// A tally for each card that has been tried and has not merged since.
    pub fn tallies(&self) -> Result<HashMap<CardId, Tally>> {
        let mut tallies: HashMap<CardId, Tally> = HashMap::new();
        // The clock may have been set back, so only the ledger's own order says what came later.
        let mut cleared = HashMap::new();
        for entry in self.entries("WHERE type IN ('blocked', 'pardoned') ORDER BY seq", [])? {
            let Some(card) = entry.card else { continue };
            cleared.insert(card.clone(), entry.seq);
            let out_of_attempts =
                matches!(entry.event, Event::Blocked { out_of_attempts: true, .. });
            tallies.insert(
                card,
                Tally { cleared: Some(entry.at), out_of_attempts, ..Tally::default() },
            );
        }
        let unmerged = self.cycle_rows("WHERE settled = 0 ORDER BY seq", [])?;
        let ends = "SELECT id, last_seq FROM cycles WHERE settled = 0";
        let ends = self.rows(ends, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let ends: HashMap<String, Seq> = ends.into_iter().collect();
        for cycle in unmerged {
            let tally = tallies.entry(cycle.card.clone()).or_default();
            if cycle.ended.is_none() || ends.get(cycle.id.as_str()) > cleared.get(&cycle.card) {
                tally.attempts += u32::from(cycle.cause == Some(Cause::Card));
                tally.out_of_attempts = false;
            }
            tally.last = Some(cycle);
        }
        Ok(tallies)
    }

    pub(super) fn cycle_rows(&self, filter: &str, values: impl Params) -> Result<Vec<CycleRow>> {
        let columns = "id, card, started, ended, outcome, cause, reason, builder, usd, calls, unpriced, awaits, wording";
        self.rows(&format!("SELECT {columns} FROM cycles {filter}"), values, |row| {
            Ok(CycleRow {
                id: row.get::<_, String>(0)?.try_into().map_err(damaged)?,
                card: row.get::<_, String>(1)?.try_into().map_err(damaged)?,
                started: time(row, 2)?,
                ended: row.get::<_, Option<i64>>(3)?.map(|_| time(row, 3)).transpose()?,
                outcome: word(row.get_ref(4)?.as_str().map_err(damaged)?)?,
                cause: row.get_ref(5)?.as_str_or_null().map_err(damaged)?.map(word).transpose()?,
                reason: message(row, 6, 12)?,
                builder: row.get(7)?,
                spend: Spend {
                    known_usd: row.get(8)?,
                    calls: row.get(9)?,
                    unpriced_calls: row.get(10)?,
                },
                awaits: row
                    .get_ref(11)?
                    .as_str_or_null()
                    .map_err(damaged)?
                    .map(word)
                    .transpose()?,
            })
        })
    }
}

pub(super) fn word<'a, T: Deserialize<'a>>(word: &'a str) -> rusqlite::Result<T> {
    T::deserialize(word.into_deserializer())
        .map_err(|error: serde::de::value::Error| damaged(error))
}

/// Brings a cycle's row up to date with its newest entry.
pub(super) fn index(db: &Connection, entry: &Entry) -> rusqlite::Result<()> {
    let (Some(card), Some(cycle)) = (&entry.card, &entry.cycle) else { return Ok(()) };
    let (id, at) = (cycle.as_str(), entry.at.as_millisecond());
    let set = |outcome: Outcome, cause: Option<Cause>, reason: Option<&Message>| {
        let wording = reason.map(Message::to_stored).transpose().map_err(damaged)?;
        let ended = matches!(entry.event, Event::Ended(_)).then_some(at);
        let awaits = match entry.event {
            Event::Waiting { on, .. } => Some(Awaited::name(on)),
            _ => None,
        };
        db.prepare_cached(
            "UPDATE cycles SET last_seq = ?, ended = ?, outcome = ?, cause = ?, reason = ?, wording = ?,
                 awaits = ? WHERE id = ?",
        )?
        .execute(params![entry.seq, ended, outcome.name(), cause.map(Cause::name), reason.map(Message::as_str), wording, awaits, id])
    };
    // What the cycle waited for has come, so only a run of the loop is missing.
    let release = |reason: Message| {
        db.prepare_cached(
            "UPDATE cycles SET awaits = NULL, reason = ?, wording = ?
             WHERE id = ? AND outcome = 'waiting' AND coalesce(awaits, '') NOT IN ('answer', 'host')",
        )?
        .execute([&*reason, &reason.to_stored().map_err(damaged)?, id])
    };
    let count_proofs = |gate: &Gate| {
        let count = |proof| gate.criteria.iter().filter(|it| it.proof == proof).count() as u32;
        let [proven, holds, present] = [Proof::Proven, Proof::Holds, Proof::Present].map(count);
        db.prepare_cached(
            "UPDATE cycles SET criteria = ?, proven = ?, holds = ?, present = ? WHERE id = ?",
        )?
        .execute(params![gate.criteria.len() as u32, proven, holds, present, id])
    };
    match &entry.event {
        // One that continues another may not be gated again.
        Event::Started { continues, .. } => db
            .prepare_cached(
                "INSERT INTO cycles (seq, id, card, started, last_seq, outcome, criteria, proven, holds, present)
                 SELECT ?1, ?2, ?3, ?4, ?1, 'running', coalesce(max(criteria), 0), coalesce(max(proven), 0),
                     coalesce(max(holds), 0), coalesce(max(present), 0)
                 FROM cycles WHERE id = ?5",
            )?
            .execute(params![entry.seq, id, card.as_str(), at, continues.as_ref().map(CycleId::as_str)]),
        Event::Gated { gate, result: GateResult::Passed } => count_proofs(gate),
        Event::TakenOver(finished) => count_proofs(&finished.gate),
        Event::Approved { .. } | Event::Heard(Heard { order: PullCommand::Approve, .. }) => {
            release(msg!("it is approved, and the loop lands it"))
        }
        Event::OwnerSpoke { .. } | Event::Heard(Heard { order: PullCommand::Revise, .. }) => {
            release(msg!("it has your words, and the loop takes them to its builder"))
        }
        Event::Answered { call, .. } | Event::Adopted { call, .. } => db
            .prepare_cached(
                "UPDATE cycles SET usd = usd + coalesce(?1, 0), calls = calls + 1,
                     unpriced = unpriced + (?1 IS NULL), builder = coalesce(?2, builder) WHERE id = ?3",
            )?
            .execute(params![call.usd(), (call.role == Role::Execute).then_some(&call.agent), id]),
        Event::Resumed => set(Outcome::Running, None, None),
        Event::Waiting { reason, .. } => set(Outcome::Waiting, None, Some(reason)),
        Event::Interrupted => set(Outcome::Interrupted, None, None),
        Event::Ended(End::Merged { .. }) => {
            db.prepare_cached(
                "UPDATE cycles SET settled = 1
                 WHERE card = ? AND seq <= (SELECT seq FROM cycles WHERE id = ?)",
            )?
            .execute([card.as_str(), id])?;
            set(Outcome::Merged, None, None)
        }
        Event::Ended(End::Failed(failure)) => set(Outcome::Failed, Some(failure.cause), Some(&failure.reason)),
        Event::Ended(End::Dropped { reason }) => set(Outcome::Interrupted, None, Some(reason)),
        _ => Ok(0),
    }
    .map(drop)
}
