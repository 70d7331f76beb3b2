-- +goose Up

CREATE TABLE perdure_namespaces (
    name           text   COLLATE "C" PRIMARY KEY,
    revision       bigint NOT NULL,
    created_at     bigint NOT NULL,
    updated_at     bigint NOT NULL,
    deleted_at     bigint NOT NULL,
    settings       bytea,
    payload_policy bytea
);
INSERT INTO perdure_namespaces VALUES ('default', 1, 0, 0, 0, NULL, NULL);

CREATE TABLE perdure_workers (
    namespace    text   COLLATE "C" NOT NULL,
    id           text   COLLATE "C" NOT NULL,
    queue        text   COLLATE "C" NOT NULL,
    registration bytea  NOT NULL,
    heard_at     bigint NOT NULL,
    called_at    bigint NOT NULL,
    report       bytea,
    PRIMARY KEY (namespace, id)
);
CREATE INDEX perdure_workers_by_heard_at ON perdure_workers (heard_at);
CREATE INDEX perdure_workers_by_queue ON perdure_workers (namespace, queue, heard_at);
CREATE INDEX perdure_workers_called ON perdure_workers (called_at) WHERE called_at > heard_at;

CREATE TABLE perdure_rollouts (
    namespace      text   COLLATE "C" NOT NULL,
    queue          text   COLLATE "C" NOT NULL,
    build          text   COLLATE "C" NOT NULL,
    promoted_at    bigint NOT NULL,
    drained_at     bigint NOT NULL,
    rolled_back_at bigint NOT NULL,
    changed_by     text   NOT NULL,
    PRIMARY KEY (namespace, queue, build)
);
