-- +goose Up

CREATE TABLE perdure_namespaces (
    name           TEXT    PRIMARY KEY,
    revision       INTEGER NOT NULL,
    created_at     INTEGER NOT NULL,
    updated_at     INTEGER NOT NULL,
    deleted_at     INTEGER NOT NULL, -- the row stays until all else of the namespace has gone
    settings       BLOB,
    payload_policy BLOB
) STRICT;
INSERT INTO perdure_namespaces VALUES ('default', 1, 0, 0, 0, NULL, NULL);

CREATE TABLE perdure_workers (
    namespace    TEXT    NOT NULL,
    id           TEXT    NOT NULL,
    queue        TEXT    NOT NULL,
    registration BLOB    NOT NULL,
    heard_at     INTEGER NOT NULL,
    called_at    INTEGER NOT NULL, -- when a silent Go worker was last asked to show itself; negative for any other
    report       BLOB, -- what it last said of its load
    PRIMARY KEY (namespace, id)
) STRICT;
CREATE INDEX perdure_workers_by_heard_at ON perdure_workers (heard_at);
CREATE INDEX perdure_workers_by_queue ON perdure_workers (namespace, queue, heard_at);
CREATE INDEX perdure_workers_called ON perdure_workers (called_at) WHERE called_at > heard_at;

-- The builds that an operator has promoted or drained.
CREATE TABLE perdure_rollouts (
    namespace      TEXT    NOT NULL,
    queue          TEXT    NOT NULL,
    build          TEXT    NOT NULL,
    promoted_at    INTEGER NOT NULL,
    drained_at     INTEGER NOT NULL,
    rolled_back_at INTEGER NOT NULL,
    changed_by     TEXT    NOT NULL,
    PRIMARY KEY (namespace, queue, build)
) STRICT;
