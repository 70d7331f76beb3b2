-- +goose Up

CREATE TABLE perdure_payloads (
    id         text   COLLATE "C" PRIMARY KEY,
    namespace  text   COLLATE "C" NOT NULL,
    size       bigint NOT NULL,
    sha256     text   COLLATE "C" NOT NULL,
    address    text   COLLATE "C",
    place      text   COLLATE "C" NOT NULL,
    object     text   COLLATE "C" NOT NULL,
    state      text   COLLATE "C" NOT NULL,
    expires_at bigint NOT NULL
);

CREATE UNIQUE INDEX perdure_payloads_by_address ON perdure_payloads (namespace, address);
CREATE INDEX perdure_payloads_by_expiry ON perdure_payloads (expires_at) WHERE expires_at > 0;

CREATE TABLE perdure_payload_owners (
    owner   text COLLATE "C" NOT NULL,
    payload text COLLATE "C" NOT NULL,
    PRIMARY KEY (owner, payload)
);

CREATE INDEX perdure_payload_owners_by_payload ON perdure_payload_owners (payload);

CREATE TABLE perdure_payload_parts (
    object  text   COLLATE "C" NOT NULL,
    part    bigint NOT NULL,
    content bytea  NOT NULL,
    PRIMARY KEY (object, part)
);

ALTER TABLE perdure_payload_parts ALTER content SET STORAGE EXTERNAL; -- base64 hardly compresses

CREATE TABLE perdure_payload_slots (
    namespace  text   COLLATE "C" NOT NULL,
    lease      text   COLLATE "C" NOT NULL,
    slot       text   COLLATE "C" NOT NULL,
    size       bigint NOT NULL,
    sha256     text   COLLATE "C" NOT NULL,
    expires_at bigint NOT NULL,
    PRIMARY KEY (namespace, lease, slot)
);

CREATE INDEX perdure_payload_slots_by_expiry ON perdure_payload_slots (expires_at);

CREATE TABLE perdure_payload_cleanups (
    namespace text   COLLATE "C" PRIMARY KEY,
    deleted   bigint NOT NULL DEFAULT 0,
    passes    bigint NOT NULL DEFAULT 0,
    preserved bigint NOT NULL DEFAULT 0,
    skipped   bigint NOT NULL DEFAULT 0,
    blocked   bigint NOT NULL DEFAULT 0,
    failures  bigint NOT NULL DEFAULT 0,
    last_pass bytea
);

CREATE TABLE perdure_backup_holds (
    owner       text   COLLATE "C" PRIMARY KEY,
    acquired_at bigint NOT NULL,
    expires_at  bigint NOT NULL,
    released_at bigint NOT NULL
);
