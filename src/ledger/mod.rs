//! The append-only record of what happened, in SQLite.
//!
//! Events are never changed. The `cycles` table is an index over them, written in the same
//! transaction, so that a listing need not read them all. Losing the ledger loses history and
//! cost, and never Done.

mod cycles;
pub mod event;
mod import;
mod money;
mod narrate;
mod past;
mod runs;
mod talk;

pub use cycles::{CycleRow, Outcome, Tally};
pub use past::PastCycle;
pub use talk::Undo;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::types::Type;
use rusqlite::{Connection, ErrorCode, Params, Row, TransactionBehavior, params};
use serde::Serialize;

use self::event::Event;
use crate::error::refuse;
use crate::files;
use crate::ids::{CardId, CycleId, RunId};
use crate::lang::{self, Message, msg};

pub const FILE: &str = "ledger.sqlite";

/// Each entry takes the schema from its index to the next version. None is ever edited.
const MIGRATIONS: [&str; 3] =
    [include_str!("schema-1.sql"), include_str!("schema-2.sql"), include_str!("schema-3.sql")];

const START_ANEW: &str = "run `roll loop reset` to set it aside and start a new one; what is Done stays Done, because that is in git";

pub struct Ledger {
    path: PathBuf,
    connection: Mutex<Connection>,
}

/// An event's place in the ledger.
pub type Seq = i64;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    pub seq: Seq,
    pub at: Timestamp,
    pub card: Option<CardId>,
    pub cycle: Option<CycleId>,
    #[serde(flatten)]
    pub event: Event,
}

impl Entry {
    /// The card, or the mission's step, that it is about.
    pub fn subject(&self) -> Option<&str> {
        let step = match &self.event {
            Event::Stepped { step, .. } => Some(step),
            Event::Asking(ask) => ask.step_call.as_ref().map(|step_call| &step_call.step),
            Event::Answered { call, .. } => {
                call.step_call.as_ref().map(|step_call| &step_call.step)
            }
            _ => None,
        };
        self.card.as_ref().map(CardId::as_str).or(step.map(|step| step.as_str()))
    }
}

/// What an event is about.
#[derive(Clone, Copy)]
pub enum About<'a> {
    Loop,
    Card(&'a CardId),
    Cycle(&'a CardId, &'a CycleId),
}

/// The ledger cannot be read or written, so nothing more may be done.
#[derive(Debug, thiserror::Error)]
#[error("the ledger is out of order")]
pub struct OutOfOrder {
    /// The fault is in the file, so only a new ledger helps.
    is_damaged: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spend {
    /// The sum of the costs that are known in US dollars.
    pub known_usd: f64,
    pub calls: u32,
    pub unpriced_calls: u32,
}

impl Spend {
    pub fn of<'a>(calls: impl IntoIterator<Item = &'a crate::model::Call>) -> Self {
        calls.into_iter().fold(Self::default(), |sum, call| Self {
            known_usd: sum.known_usd + call.usd().unwrap_or(0.0),
            calls: sum.calls + 1,
            unpriced_calls: sum.unpriced_calls + u32::from(call.usd().is_none()),
        })
    }

    /// `None` when calls were made and no cost is known.
    pub fn usd(&self) -> Option<f64> {
        (self.calls == 0 || self.unpriced_calls < self.calls).then_some(self.known_usd)
    }
}

impl std::iter::Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            known_usd: sum.known_usd + part.known_usd,
            calls: sum.calls + part.calls,
            unpriced_calls: sum.unpriced_calls + part.unpriced_calls,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pause {
    pub reason: Message,
    pub by_owner: bool,
}

impl Ledger {
    /// Opens the ledger in `folder`, making it or bringing its schema up to date.
    pub fn open(folder: &Path) -> Result<Self> {
        Self::open_within(folder, Duration::from_secs(30))
    }

    /// `patience` is how long each use waits for another program's lock.
    fn open_within(folder: &Path, patience: Duration) -> Result<Self> {
        files::create_folder(folder)?;
        let path = folder.join(FILE);
        let connection = Connection::open(&path).map_err(|error| explain(&path, error))?;
        let ledger = Self { path, connection: Mutex::new(connection) };
        let version =
            |db: &Connection| db.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0));
        let found = ledger.with(|db| {
            db.busy_timeout(patience)?;
            // With a write-ahead log this survives a kill, and a power cut loses only the last events.
            db.pragma_update(None, "synchronous", "NORMAL")?;
            // In KiB. The system caches the file anyway, and new memory is slow to come by.
            db.pragma_update(None, "cache_size", -256)?;
            version(db)
        })? as usize;
        if found > MIGRATIONS.len() {
            let message =
                msg!("{} was written by a newer Roll (schema {found})", ledger.path.display());
            return Err(refuse(message, "upgrade Roll"));
        }
        if found < MIGRATIONS.len() {
            // A change of journal mode does not wait for other processes, so take turns.
            let turn = std::fs::File::open(folder)?;
            turn.lock()?;
            ledger.with(|db| {
                db.pragma_update(None, "journal_mode", "WAL")?;
                let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
                for migration in MIGRATIONS.iter().skip(version(&change)? as usize) {
                    change.execute_batch(migration)?;
                }
                change.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
                change.commit()
            })?;
        }
        Ok(ledger)
    }

    /// Reads all of it, and fails if any part is damaged.
    pub fn check(&self) -> Result<()> {
        let verdict: String =
            self.with(|db| db.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)))?;
        if verdict != "ok" {
            let error = refuse(msg!("{}: {verdict}", self.path.display()), START_ANEW);
            return Err(error.context(OutOfOrder { is_damaged: true }));
        }
        let mut seen = 0;
        while let Some(last) = self.entries_after(seen)?.pop() {
            seen = last.seq;
        }
        self.cycles().map(drop)
    }

    /// Whether the ledger in `folder` is damaged. One that is only out of reach is an error: it is
    /// locked, say, or a newer Roll's.
    pub fn is_damaged(folder: &Path) -> Result<bool> {
        let checked = Self::open_within(folder, Duration::from_secs(2)).and_then(|ledger| {
            // Reading gets past a writer's lock.
            ledger.with(|db| {
                db.transaction_with_behavior(TransactionBehavior::Immediate).map(drop)
            })?;
            ledger.check()
        });
        match checked {
            Err(error) if error.downcast_ref().is_some_and(|it: &OutOfOrder| it.is_damaged) => {
                Ok(true)
            }
            checked => checked.map(|()| false),
        }
    }

    /// Moves the ledger in `folder` into a new folder there, which it returns.
    pub fn set_aside(folder: &Path) -> Result<PathBuf> {
        let kept = tempfile::Builder::new().prefix("old-ledger-").tempdir_in(folder)?.keep();
        for file in ["-wal", "-shm", ""].map(|suffix| format!("{FILE}{suffix}")) {
            files::if_present(std::fs::rename(folder.join(&file), kept.join(&file)))?;
        }
        Ok(kept)
    }

    pub fn append(&self, about: About, event: Event) -> Result<Entry> {
        self.append_all(about, [event]).map(|[entry]| entry)
    }

    /// Appends all of the events or none.
    pub fn append_all<const N: usize>(
        &self,
        about: About,
        events: [Event; N],
    ) -> Result<[Entry; N]> {
        let _effect = crate::crash::around("a ledger append");
        let (card, cycle) = match about {
            About::Loop => (None, None),
            About::Card(card) => (Some(card), None),
            About::Cycle(card, cycle) => (Some(card), Some(cycle)),
        };
        let data = events.iter().map(lang::to_stored).collect::<Result<Vec<_>, _>>()?;
        let at = Self::now()?;
        let mut entries = events.map(|event| Entry {
            seq: 0,
            at,
            card: card.cloned(),
            cycle: cycle.cloned(),
            event,
        });
        let (card, cycle) = (card.map(CardId::as_str), cycle.map(CycleId::as_str));
        self.with(|db| {
            let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            for (entry, data) in entries.iter_mut().zip(&data) {
                let usd = match &entry.event {
                    Event::Answered { call, .. } => call.usd(),
                    _ => None,
                };
                entry.seq = change
                    .prepare_cached("INSERT INTO events (at, type, card, cycle, usd, data) VALUES (?, ?, ?, ?, ?, ?)")?
                    .insert(params![entry.at.as_millisecond(), data["type"].as_str(), card, cycle, usd, data.to_string()])?;
                cycles::index(&change, entry)?;
            }
            change.commit()
        })?;
        Ok(entries)
    }

    /// The time as it is stored, in whole milliseconds.
    pub fn now() -> Result<Timestamp> {
        Ok(Timestamp::from_millisecond(Timestamp::now().as_millisecond())?)
    }

    pub fn last_seq(&self) -> Result<Seq> {
        self.with(|db| {
            db.query_row("SELECT coalesce(max(seq), 0) FROM events", [], |row| row.get(0))
        })
    }

    /// Up to a thousand entries after `seq`.
    pub fn entries_after(&self, seq: Seq) -> Result<Vec<Entry>> {
        self.entries("WHERE seq > ? ORDER BY seq LIMIT 1000", [seq])
    }

    /// What other commands have asked of the loop since `seq`.
    pub fn requests_after(&self, seq: Seq) -> Result<Vec<Entry>> {
        let types = "('approved', 'pardoned', 'cancel_requested', 'unpaused', 'owner_spoke', 'undo_requested')";
        self.entries(&format!("WHERE seq > ? AND type IN {types} ORDER BY seq"), [seq])
    }

    /// A cycle's entries, after those of the cycles that it continues.
    pub fn entries_of(&self, cycle: &CycleId) -> Result<Vec<Entry>> {
        let mut entries = self.entries("WHERE cycle = ? ORDER BY seq", [cycle.as_str()])?;
        while let Some(Entry {
            event: Event::Started { continues: Some(earlier), .. }, seq, ..
        }) = entries.first()
        {
            let earlier = self.entries(
                "WHERE cycle = ? AND seq < ? ORDER BY seq",
                params![earlier.as_str(), seq],
            )?;
            if earlier.is_empty() {
                break;
            }
            entries.splice(..0, earlier);
        }
        Ok(entries)
    }

    /// The questions and answers of missions' steps, in one run or in all.
    pub fn step_calls(&self, run: Option<&RunId>) -> Result<Vec<Entry>> {
        let of = "coalesce(data ->> '$.errand.run', data ->> '$.call.errand.run')";
        self.entries(
            &format!(
                "WHERE type IN ('asking', 'answered') AND cycle IS NULL
                   AND {of} = coalesce(?, {of}) ORDER BY seq"
            ),
            [run.map(RunId::as_str)],
        )
    }

    /// The newest entries of one type, newest first.
    pub fn latest(&self, event_type: &str, count: u32) -> Result<Vec<Entry>> {
        self.entries("WHERE type = ? ORDER BY seq DESC LIMIT ?", params![event_type, count])
    }

    /// The pause that is in force.
    pub fn pause(&self) -> Result<Option<Pause>> {
        let last = self.entries(
            "WHERE seq = (SELECT max(seq) FROM events WHERE type IN ('paused', 'unpaused'))",
            [],
        )?;
        Ok(last.into_iter().find_map(|entry| match entry.event {
            Event::Paused { reason, by_owner } => Some(Pause { reason, by_owner }),
            _ => None,
        }))
    }

    /// The cost of the calls that ended at or after `since`.
    pub fn spend(&self, since: Timestamp) -> Result<Spend> {
        let query = "SELECT total(usd), count(*), count(*) - count(usd) FROM events WHERE type = 'answered' AND at >= ?";
        let spend = |row: &Row| {
            Ok(Spend { known_usd: row.get(0)?, calls: row.get(1)?, unpriced_calls: row.get(2)? })
        };
        self.with(|db| db.prepare_cached(query)?.query_row([since.as_millisecond()], spend))
    }

    fn entries(&self, filter: &str, values: impl Params) -> Result<Vec<Entry>> {
        self.rows(
            &format!("SELECT seq, at, card, cycle, data FROM events {filter}"),
            values,
            |row| {
                Ok(Entry {
                    seq: row.get(0)?,
                    at: time(row, 1)?,
                    card: row
                        .get::<_, Option<String>>(2)?
                        .map(CardId::try_from)
                        .transpose()
                        .map_err(damaged)?,
                    cycle: row
                        .get::<_, Option<String>>(3)?
                        .map(CycleId::try_from)
                        .transpose()
                        .map_err(damaged)?,
                    event: lang::from_stored(row.get_ref(4)?.as_str().map_err(damaged)?)
                        .map_err(damaged)?,
                })
            },
        )
    }

    fn rows<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.with(|db| db.prepare_cached(query)?.query_map(values, read)?.collect())
    }

    fn with<T>(&self, act: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T> {
        act(&mut self.connection.lock()).map_err(|error| explain(&self.path, error))
    }
}

fn time(row: &Row, column: usize) -> rusqlite::Result<Timestamp> {
    Timestamp::from_millisecond(row.get(column)?).map_err(damaged)
}

/// The message whose English is in `column`, and whose wording is in the column `wording`.
fn message(row: &Row, column: usize, wording: usize) -> rusqlite::Result<Option<Message>> {
    let text = |column: usize| row.get_ref(column)?.as_str_or_null().map_err(damaged);
    let Some(english) = text(column)? else { return Ok(None) };
    Ok(Some(Message::from_stored(english, text(wording)?)))
}

fn damaged(error: impl std::error::Error + Send + Sync + 'static) -> rusqlite::Error {
    rusqlite::Error::FromSqlConversionFailure(0, Type::Text, Box::new(error))
}

fn explain(path: &Path, error: rusqlite::Error) -> anyhow::Error {
    let hint = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "free some disk space (`roll loop gc` removes the slots), then run `roll loop go` to carry on"
        }
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            "make that file and its folder writable"
        }
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "close the program that has it open"
        }
        _ => START_ANEW,
    };
    let is_damaged = hint == START_ANEW;
    refuse(msg!("{}: {error}", path.display()), hint).context(OutOfOrder { is_damaged })
}
