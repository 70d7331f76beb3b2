-- +goose Up

CREATE TABLE perdure_namespaces (
    name           TEXT    PRIMARY KEY,
    description    TEXT    NOT NULL,
    retention_days INTEGER NOT NULL,
    created_at     INTEGER NOT NULL,
    payload_policy BLOB
) STRICT;
INSERT INTO perdure_namespaces VALUES ('default', '', 0, 0, NULL);

CREATE TABLE perdure_workers (
    namespace    TEXT    NOT NULL,
    id           TEXT    NOT NULL,
    queue        TEXT    NOT NULL,
    registration BLOB    NOT NULL,
    heard_at     INTEGER NOT NULL,
    PRIMARY KEY (namespace, id)
) STRICT;
CREATE INDEX perdure_workers_by_heard_at ON perdure_workers (heard_at);
CREATE INDEX perdure_workers_by_queue ON perdure_workers (namespace, queue, heard_at);
