-- +goose Up

CREATE TABLE perdure_outputs (
    run        bigint NOT NULL,
    name       text   COLLATE "C" NOT NULL,
    expires_at bigint NOT NULL,
    record     bytea  NOT NULL,
    PRIMARY KEY (run, name)
);
CREATE INDEX perdure_outputs_by_expiry ON perdure_outputs (expires_at) WHERE expires_at > 0;

CREATE TABLE perdure_output_items (
    run      bigint NOT NULL,
    name     text   COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    request  text   COLLATE "C" NOT NULL,
    record   bytea  NOT NULL,
    PRIMARY KEY (run, name, position)
);
CREATE UNIQUE INDEX perdure_output_items_by_request ON perdure_output_items (run, name, request) WHERE request <> '';
