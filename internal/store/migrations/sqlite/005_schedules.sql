-- +goose Up

CREATE TABLE perdure_schedules (
    namespace   TEXT    NOT NULL,
    schedule_id TEXT    NOT NULL,
    created_at  INTEGER NOT NULL,
    deleted_at  INTEGER NOT NULL,
    due_at      INTEGER NOT NULL,
    awaits      TEXT    NOT NULL, -- the workflow at whose close a buffered occurrence fires
    last_event  INTEGER NOT NULL,
    record      BLOB    NOT NULL,
    PRIMARY KEY (namespace, schedule_id)
) STRICT;

CREATE INDEX perdure_schedules_by_age ON perdure_schedules (namespace, deleted_at, created_at, schedule_id);
CREATE INDEX perdure_schedules_due ON perdure_schedules (due_at, namespace, schedule_id) WHERE due_at > 0;
CREATE INDEX perdure_schedules_awaiting ON perdure_schedules (namespace, awaits) WHERE awaits <> '';

CREATE TABLE perdure_schedule_history (
    namespace   TEXT    NOT NULL,
    schedule_id TEXT    NOT NULL,
    last_event  INTEGER NOT NULL,
    recorded_at INTEGER NOT NULL,
    events      BLOB    NOT NULL,
    PRIMARY KEY (namespace, schedule_id, last_event)
) STRICT;

CREATE INDEX perdure_schedule_history_by_age ON perdure_schedule_history (namespace, recorded_at);
