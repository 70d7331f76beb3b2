-- +goose Up

-- A group of activities that one worker runs.
CREATE TABLE perdure_sessions (
    namespace  TEXT    NOT NULL,
    session_id TEXT    NOT NULL,
    holder     TEXT    NOT NULL, -- the worker's id, and when it registered
    held_until INTEGER NOT NULL,
    run        INTEGER NOT NULL, -- that it ends with, or 0
    record     BLOB    NOT NULL,
    PRIMARY KEY (namespace, session_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX perdure_sessions_by_holder ON perdure_sessions (namespace, holder, held_until);
CREATE INDEX perdure_sessions_by_end ON perdure_sessions (namespace, held_until);
CREATE INDEX perdure_sessions_by_run ON perdure_sessions (run);
CREATE INDEX perdure_tasks_by_session ON perdure_tasks (namespace, session, build, ready_at) WHERE session <> '';
