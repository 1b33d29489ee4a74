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
    unpriced INTEGER NOT NULL DEFAULT 0,
    awaits   TEXT,
    criteria INTEGER NOT NULL DEFAULT 0, -- of its last green gate
    proven   INTEGER NOT NULL DEFAULT 0,
    settled  INTEGER NOT NULL DEFAULT 0  -- it or a later cycle of its card has merged
);
CREATE INDEX cycles_by_card ON cycles (card);
CREATE INDEX cycles_by_last_event ON cycles (last_seq);
CREATE INDEX cycles_by_end ON cycles (ended);
CREATE INDEX cycles_unsettled ON cycles (seq) WHERE settled = 0;

-- The events of missions. A run is the fold of its own, in the order of `number`.
CREATE TABLE run_events (
    seq    INTEGER PRIMARY KEY,
    run    TEXT NOT NULL,
    number INTEGER NOT NULL, -- from 0; two writers cannot both add the same one
    at     INTEGER NOT NULL,
    open   INTEGER NOT NULL, -- the run was unfinished after it
    data   TEXT NOT NULL,
    UNIQUE (run, number)
);
CREATE TRIGGER run_events_are_not_changed BEFORE UPDATE ON run_events
BEGIN
    SELECT raise(ABORT, 'the ledger is append-only');
END;

-- The TypeScript Roll's runs. Only the views read them.
CREATE TABLE imported (
    id       TEXT PRIMARY KEY,
    card     TEXT,
    started  INTEGER NOT NULL,
    ended    INTEGER NOT NULL,
    outcome  TEXT NOT NULL,
    cause    TEXT,
    reason   TEXT,
    builder  TEXT,
    usd      REAL,
    amount   REAL, -- its cost, when that is in another currency
    currency TEXT
);
CREATE INDEX imported_by_end ON imported (ended, usd);

CREATE TABLE imports (
    file  TEXT PRIMARY KEY,
    bytes INTEGER NOT NULL -- its size when it was read
);
