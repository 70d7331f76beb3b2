-- +goose Up

-- Times are microseconds since the Unix epoch, and 0 stands for none.

CREATE TABLE perdure_runs (
    id           INTEGER PRIMARY KEY, -- the leading bits of run_id
    run_id       BLOB    NOT NULL,
    namespace    TEXT    NOT NULL,
    workflow_id  TEXT    NOT NULL,
    workflow     TEXT    NOT NULL,
    queue        TEXT    NOT NULL,
    business_key TEXT    NOT NULL,
    started_at   INTEGER NOT NULL,
    number       INTEGER NOT NULL,
    version      INTEGER NOT NULL,
    last_event   INTEGER NOT NULL,
    seen_event   INTEGER NOT NULL,
    held         INTEGER NOT NULL, -- messages in perdure_inbox
    profile      INTEGER NOT NULL,
    status       TEXT    NOT NULL,
    closed_at    INTEGER NOT NULL,
    wake_at      INTEGER NOT NULL,
    parked       BLOB,
    build        TEXT    NOT NULL, -- that it is pinned to
    reason       TEXT    NOT NULL, -- why it is open
    detail       TEXT    NOT NULL, -- of that; 'archived' in a closed run that retention leaves alone
    successor    INTEGER NOT NULL -- the id of the next run of its workflow id, or 0
) STRICT;
CREATE UNIQUE INDEX perdure_runs_by_workflow_id ON perdure_runs (namespace, workflow_id, successor);
-- A list merges the newest rows of each status and reason.
CREATE INDEX perdure_runs_by_state ON perdure_runs (namespace, status, reason);
CREATE INDEX perdure_runs_by_workflow ON perdure_runs (namespace, workflow, queue);
CREATE INDEX perdure_runs_by_business_key ON perdure_runs (namespace, business_key) WHERE business_key <> '';
CREATE INDEX perdure_runs_by_build ON perdure_runs (namespace, build) WHERE build <> '';
CREATE INDEX perdure_runs_by_closed_at ON perdure_runs (namespace, closed_at) WHERE closed_at > 0;
CREATE INDEX perdure_runs_pinned ON perdure_runs (namespace, queue, build) WHERE build <> '' AND closed_at = 0;
CREATE INDEX perdure_runs_by_wake_at ON perdure_runs (wake_at) WHERE wake_at > 0;
CREATE INDEX perdure_runs_parked ON perdure_runs (namespace, queue) WHERE parked IS NOT NULL;

-- A rowid table, because every row is then appended at one end.
CREATE TABLE perdure_history (
    run        INTEGER NOT NULL,
    last_event INTEGER NOT NULL,
    events     BLOB    NOT NULL
) STRICT;
CREATE UNIQUE INDEX perdure_history_by_run ON perdure_history (run, last_event);

-- Messages that were accepted, and enter history when a workflow task ends.
CREATE TABLE perdure_inbox (
    run     INTEGER NOT NULL,
    version INTEGER NOT NULL,
    events  BLOB    NOT NULL
) STRICT;
CREATE UNIQUE INDEX perdure_inbox_by_run ON perdure_inbox (run, version);

CREATE TABLE perdure_tasks (
    run        INTEGER NOT NULL,
    step       INTEGER NOT NULL, -- 0 for the workflow task
    namespace  TEXT    NOT NULL,
    queue      TEXT    NOT NULL,
    kind       INTEGER NOT NULL,
    name       TEXT    NOT NULL,
    ready_at   INTEGER NOT NULL,
    worker     TEXT    NOT NULL,
    node       TEXT    NOT NULL,
    poll       TEXT    NOT NULL, -- the id of the official worker's poll that took it
    fence      INTEGER NOT NULL, -- 0 while it waits for a worker, and the least integer while its run is paused
    expires_at INTEGER NOT NULL,
    beat_at    INTEGER NOT NULL,
    progress   BLOB,
    build      TEXT    NOT NULL,
    priority   INTEGER NOT NULL,
    lane       TEXT    NOT NULL, -- its fairness key
    weight     INTEGER NOT NULL,
    session    TEXT    NOT NULL DEFAULT '',
    PRIMARY KEY (run, step)
) STRICT, WITHOUT ROWID;
CREATE INDEX perdure_tasks_waiting ON perdure_tasks (namespace, queue, kind, name, build, priority, lane, ready_at) WHERE fence = 0;
CREATE INDEX perdure_tasks_leased ON perdure_tasks (namespace, kind, queue, lane) WHERE fence > 0;
CREATE INDEX perdure_tasks_by_poll ON perdure_tasks (poll) WHERE poll <> '';

-- What each transactional step committed, with the application's own rows.
CREATE TABLE perdure_receipts (
    run     INTEGER NOT NULL,
    step    INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    failed  INTEGER NOT NULL,
    result  BLOB,
    PRIMARY KEY (run, step)
) STRICT;

-- From one workflow to another. An id is never used again, as it guards a delivery.
CREATE TABLE perdure_messages (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    namespace   TEXT    NOT NULL,
    workflow_id TEXT    NOT NULL,
    node        TEXT    NOT NULL, -- that sent it
    sent_at     INTEGER NOT NULL,
    body        BLOB    NOT NULL
) STRICT;

-- The keyed signals, updates and messages of runs that another has followed.
CREATE TABLE perdure_requests (
    namespace   TEXT    NOT NULL,
    workflow_id TEXT    NOT NULL,
    request     TEXT    NOT NULL,
    run         INTEGER NOT NULL,
    digest      INTEGER NOT NULL,
    position    INTEGER NOT NULL,
    PRIMARY KEY (namespace, workflow_id, request)
) STRICT, WITHOUT ROWID;
CREATE INDEX perdure_requests_by_run ON perdure_requests (run);

-- A run's search attributes, if it has had any.
CREATE TABLE perdure_attributes (
    run        INTEGER PRIMARY KEY,
    attributes BLOB    NOT NULL
) STRICT;

-- Each key that a run's attributes are found by.
CREATE TABLE perdure_search (
    run       INTEGER NOT NULL,
    name      TEXT    NOT NULL,
    value     BLOB    NOT NULL,
    namespace TEXT    NOT NULL,
    PRIMARY KEY (run, name, value)
) STRICT, WITHOUT ROWID;
CREATE INDEX perdure_search_by_value ON perdure_search (namespace, name, value, run);

-- When each cap on a rate has next had time for all the tasks that it let through.
CREATE TABLE perdure_rates (
    namespace TEXT    NOT NULL,
    scope     TEXT    NOT NULL,
    free_at   INTEGER NOT NULL,
    PRIMARY KEY (namespace, scope)
) STRICT, WITHOUT ROWID;
CREATE INDEX perdure_rates_by_free_at ON perdure_rates (namespace, free_at);

-- A query or its answer, on its way between two engines.
CREATE TABLE perdure_questions (
    namespace  TEXT    NOT NULL,
    id         TEXT    NOT NULL,
    expires_at INTEGER NOT NULL,
    answered   INTEGER NOT NULL,
    body       BLOB    NOT NULL,
    PRIMARY KEY (namespace, id)
) STRICT;
