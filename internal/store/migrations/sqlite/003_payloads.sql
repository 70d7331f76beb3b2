-- +goose Up

-- Where each value outside history is, from before it is written until it has been deleted.
CREATE TABLE perdure_payloads (
    id         TEXT    PRIMARY KEY,
    namespace  TEXT    NOT NULL,
    size       INTEGER NOT NULL,
    sha256     TEXT    NOT NULL,
    address    TEXT,             -- its sha256, while equal bytes are given its id
    place      TEXT    NOT NULL, -- folder, database or s3
    object     TEXT    NOT NULL, -- its key there
    state      TEXT    NOT NULL, -- writing, ready or deleting
    expires_at INTEGER NOT NULL  -- 0 while it has an owner
) STRICT;

CREATE UNIQUE INDEX perdure_payloads_by_address ON perdure_payloads (namespace, address);
CREATE INDEX perdure_payloads_by_expiry ON perdure_payloads (expires_at) WHERE expires_at > 0;

CREATE TABLE perdure_payload_owners (
    owner   TEXT NOT NULL, -- a run's id
    payload TEXT NOT NULL,
    PRIMARY KEY (owner, payload)
) STRICT, WITHOUT ROWID;

CREATE INDEX perdure_payload_owners_by_payload ON perdure_payload_owners (payload);

-- The bytes of those whose place is the database.
CREATE TABLE perdure_payload_parts (
    object  TEXT    NOT NULL,
    part    INTEGER NOT NULL,
    content BLOB    NOT NULL,
    PRIMARY KEY (object, part)
) STRICT;

-- What each lease has uploaded while storage was draining.
CREATE TABLE perdure_payload_slots (
    namespace  TEXT    NOT NULL,
    lease      TEXT    NOT NULL,
    slot       TEXT    NOT NULL,
    size       INTEGER NOT NULL,
    sha256     TEXT    NOT NULL,
    expires_at INTEGER NOT NULL,
    PRIMARY KEY (namespace, lease, slot)
) STRICT;

CREATE INDEX perdure_payload_slots_by_expiry ON perdure_payload_slots (expires_at);

-- The totals of each namespace's passes.
CREATE TABLE perdure_payload_cleanups (
    namespace TEXT    PRIMARY KEY,
    deleted   INTEGER NOT NULL DEFAULT 0,
    passes    INTEGER NOT NULL DEFAULT 0,
    preserved INTEGER NOT NULL DEFAULT 0,
    skipped   INTEGER NOT NULL DEFAULT 0,
    blocked   INTEGER NOT NULL DEFAULT 0,
    failures  INTEGER NOT NULL DEFAULT 0,
    last_pass BLOB
) STRICT;

-- Those that have ended stay, so that none is taken again. Times are by the database's clock.
CREATE TABLE perdure_backup_holds (
    owner       TEXT    PRIMARY KEY,
    acquired_at INTEGER NOT NULL,
    expires_at  INTEGER NOT NULL,
    released_at INTEGER NOT NULL
) STRICT;
