-- +goose Up

CREATE TABLE perdure_namespaces (
    name           text   COLLATE "C" PRIMARY KEY,
    description    text   NOT NULL,
    retention_days bigint NOT NULL,
    created_at     bigint NOT NULL,
    payload_policy bytea
);
INSERT INTO perdure_namespaces VALUES ('default', '', 0, 0, NULL);

CREATE TABLE perdure_workers (
    namespace    text   COLLATE "C" NOT NULL,
    id           text   COLLATE "C" NOT NULL,
    queue        text   COLLATE "C" NOT NULL,
    registration bytea  NOT NULL,
    heard_at     bigint NOT NULL,
    PRIMARY KEY (namespace, id)
);
CREATE INDEX perdure_workers_by_heard_at ON perdure_workers (heard_at);
CREATE INDEX perdure_workers_by_queue ON perdure_workers (namespace, queue, heard_at);
