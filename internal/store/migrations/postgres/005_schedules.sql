-- +goose Up

CREATE TABLE perdure_schedules (
    namespace   text   COLLATE "C" NOT NULL,
    schedule_id text   COLLATE "C" NOT NULL,
    created_at  bigint NOT NULL,
    deleted_at  bigint NOT NULL,
    due_at      bigint NOT NULL,
    awaits      text   COLLATE "C" NOT NULL,
    last_event  bigint NOT NULL,
    record      bytea  NOT NULL,
    PRIMARY KEY (namespace, schedule_id)
);

CREATE INDEX perdure_schedules_by_age ON perdure_schedules (namespace, deleted_at, created_at, schedule_id);
CREATE INDEX perdure_schedules_due ON perdure_schedules (due_at, namespace, schedule_id) WHERE due_at > 0;
CREATE INDEX perdure_schedules_awaiting ON perdure_schedules (namespace, awaits) WHERE awaits <> '';

CREATE TABLE perdure_schedule_history (
    namespace   text   COLLATE "C" NOT NULL,
    schedule_id text   COLLATE "C" NOT NULL,
    last_event  bigint NOT NULL,
    recorded_at bigint NOT NULL,
    events      bytea  NOT NULL,
    PRIMARY KEY (namespace, schedule_id, last_event)
);

CREATE INDEX perdure_schedule_history_by_age ON perdure_schedule_history (namespace, recorded_at);
