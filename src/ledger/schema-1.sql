CREATE TABLE events (
    seq   INTEGER PRIMARY KEY,
    at    INTEGER NOT NULL, -- milliseconds since 1970, UTC
    type  TEXT NOT NULL,
    card  TEXT,
    cycle TEXT,
    usd   REAL,             -- an agent call's cost, when it is known in US dollars
    data  TEXT NOT NULL     -- the event, as JSON
);
CREATE INDEX events_by_cycle ON events (cycle) WHERE cycle IS NOT NULL;
CREATE INDEX events_by_type ON events (type, at, usd);
CREATE TRIGGER events_are_not_changed BEFORE UPDATE ON events
BEGIN
    SELECT raise(ABORT, 'the ledger is append-only');
END;

-- An index over the events: one row for each cycle, as its last event left it.
CREATE TABLE cycles (
    seq      INTEGER PRIMARY KEY, -- of its first event
    id       TEXT NOT NULL UNIQUE,
    card     TEXT NOT NULL,
    started  INTEGER NOT NULL,
    ended    INTEGER,
    last_seq INTEGER NOT NULL,
    outcome  TEXT NOT NULL,
    cause    TEXT,
    reason   TEXT,
    builder  TEXT,
    usd      REAL NOT NULL DEFAULT 0,
    calls    INTEGER NOT NULL DEFAULT 0,
    unpriced INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX cycles_by_card ON cycles (card);
CREATE INDEX cycles_by_last_event ON cycles (last_seq);
CREATE INDEX cycles_not_merged ON cycles (seq) WHERE outcome != 'merged';
