-- +goose Up

CREATE TABLE perdure_stores (
    namespace  TEXT    NOT NULL,
    name       TEXT    NOT NULL,
    store_id   TEXT    NOT NULL,
    instance   TEXT    NOT NULL,
    version    INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    payload    TEXT    NOT NULL, -- the id that state refers to, if it is a reference
    state      BLOB    NOT NULL,
    PRIMARY KEY (namespace, name, store_id)
) STRICT;

-- The keys of clients' recent writes to stores.
CREATE TABLE perdure_store_requests (
    namespace  TEXT    NOT NULL,
    topic      TEXT    NOT NULL,
    request    TEXT    NOT NULL,
    expires_at INTEGER NOT NULL,
    PRIMARY KEY (namespace, topic, request)
) STRICT, WITHOUT ROWID;

CREATE INDEX perdure_store_requests_by_expiry ON perdure_store_requests (expires_at);

CREATE TABLE perdure_effects (
    namespace TEXT    NOT NULL,
    effect_id TEXT    NOT NULL,
    status    TEXT    NOT NULL,
    conflicts INTEGER NOT NULL,
    record    BLOB    NOT NULL,
    PRIMARY KEY (namespace, effect_id)
) STRICT;

CREATE INDEX perdure_effects_by_status ON perdure_effects (namespace, status, effect_id);
CREATE INDEX perdure_effects_in_conflict ON perdure_effects (namespace, effect_id) WHERE conflicts > 0;

-- Changes to stores and effects, until their watchers have been roused.
CREATE TABLE perdure_wakeups (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    namespace   TEXT    NOT NULL,
    topic       TEXT    NOT NULL,
    node        TEXT    NOT NULL, -- that made it
    changed_at  INTEGER NOT NULL,
    workflow_id TEXT    NOT NULL, -- with step, the only watcher that it is for; empty for all
    step        INTEGER NOT NULL
) STRICT;

-- A task with a negative fence is a watcher, and its name is its topic.
CREATE INDEX perdure_tasks_watching ON perdure_tasks (namespace, name, run, step) WHERE fence < 0;
