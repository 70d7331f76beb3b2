-- +goose Up

CREATE TABLE perdure_sessions (
    namespace  text   COLLATE "C" NOT NULL,
    session_id text   COLLATE "C" NOT NULL,
    holder     text   COLLATE "C" NOT NULL,
    held_until bigint NOT NULL,
    run        bigint NOT NULL,
    record     bytea  NOT NULL,
    PRIMARY KEY (namespace, session_id)
);
CREATE INDEX perdure_sessions_by_holder ON perdure_sessions (namespace, holder, held_until);
CREATE INDEX perdure_sessions_by_end ON perdure_sessions (namespace, held_until);
CREATE INDEX perdure_sessions_by_run ON perdure_sessions (run);
CREATE INDEX perdure_tasks_by_session ON perdure_tasks (namespace, session, build, ready_at, run, step) WHERE session <> '';
