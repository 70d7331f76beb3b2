-- +goose Up

-- A stream of items out of a run.
CREATE TABLE perdure_outputs (
    run        INTEGER NOT NULL,
    name       TEXT    NOT NULL,
    expires_at INTEGER NOT NULL, -- 0 to last as long as its run
    record     BLOB    NOT NULL,
    PRIMARY KEY (run, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX perdure_outputs_by_expiry ON perdure_outputs (expires_at) WHERE expires_at > 0;

CREATE TABLE perdure_output_items (
    run      INTEGER NOT NULL,
    name     TEXT    NOT NULL,
    position INTEGER NOT NULL,
    request  TEXT    NOT NULL, -- its key, if it has one
    record   BLOB    NOT NULL
) STRICT;
CREATE UNIQUE INDEX perdure_output_items_in_order ON perdure_output_items (run, name, position);
CREATE UNIQUE INDEX perdure_output_items_by_request ON perdure_output_items (run, name, request) WHERE request <> '';
