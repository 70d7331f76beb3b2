-- +goose Up

-- The group commit is a function so that it is one round trip, and no lock waits
-- on a node. It also keeps its plans and settings behind a pooler.

-- These are the rows that it takes. They are not the tables' own types, so that a
-- table can gain a column while nodes of an earlier release are running.
CREATE TYPE perdure_new_run AS (
    id bigint, run_id bytea, namespace text, workflow_id text, workflow text, queue text, business_key text, started_at bigint, number bigint,
    version bigint, last_event bigint, seen_event bigint, held bigint, profile bigint, status text, closed_at bigint, wake_at bigint, parked bytea,
    build text, reason text, detail text, successor bigint);
CREATE TYPE perdure_changed_run AS (
    version bigint, last_event bigint, seen_event bigint, held bigint, profile bigint, status text, closed_at bigint, wake_at bigint, parked bytea,
    build text, reason text, detail text, successor bigint, id bigint, guard bigint);
CREATE TYPE perdure_new_task AS (
    run bigint, step bigint, namespace text, queue text, kind bigint, name text, ready_at bigint, worker text, node text, poll text,
    fence bigint, expires_at bigint, beat_at bigint, progress bytea, build text, priority bigint, lane text, weight bigint, session text);
CREATE TYPE perdure_pair AS (run bigint, other bigint);
CREATE TYPE perdure_new_events AS (run bigint, position bigint, events bytea);
CREATE TYPE perdure_new_message AS (run bigint, namespace text, workflow_id text, node text, sent_at bigint, body bytea);
CREATE TYPE perdure_new_request AS (namespace text, workflow_id text, request text, run bigint, digest bigint, position bigint);
CREATE TYPE perdure_new_attributes AS (run bigint, attributes bytea);
CREATE TYPE perdure_new_search_key AS (run bigint, name text, value bytea, namespace text);
CREATE TYPE perdure_new_claim AS (run bigint, owner text, payload text);

-- perdure_create inserts the runs whose ids are free. An id that another open
-- transaction has inserted counts as taken, as waiting would hold up the batch.
-- +goose StatementBegin
CREATE FUNCTION perdure_create(runs perdure_new_run[]) RETURNS bigint[] LANGUAGE plpgsql
SET lock_timeout = '5ms'
AS $$
DECLARE
    created bigint[];
    half    int := cardinality(runs) / 2;
BEGIN
    WITH inserted AS (INSERT INTO perdure_runs SELECT * FROM unnest(runs) ON CONFLICT DO NOTHING RETURNING id)
    SELECT array_agg(id) INTO created FROM inserted;
    RETURN created;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    IF half = 0 THEN
        RETURN NULL;
    END IF;
    RETURN perdure_create(runs[:half]) || perdure_create(runs[half + 1:]);
END
$$;
-- +goose StatementEnd

-- perdure_commit returns the runs whose guard matched. Only their rows are written. The
-- planner is left no choice, since a plan made for an empty table would be kept as that grew.
-- +goose StatementBegin
CREATE FUNCTION perdure_commit(
    new_runs      perdure_new_run[],
    companions    perdure_pair[], -- with the run whose guard stands for it
    changed_runs  perdure_changed_run[],
    checked_runs  perdure_pair[], -- with its version
    history       perdure_new_events[],
    cleared       perdure_pair[],
    inbox         perdure_new_events[],
    removed_tasks perdure_pair[], -- with its step
    tasks         perdure_new_task[],
    consumed      perdure_pair[], -- with a message's id
    sent          perdure_new_message[],
    requests      perdure_new_request[],
    attribute_sets perdure_new_attributes[],
    search_keys   perdure_new_search_key[],
    claims        perdure_new_claim[]
) RETURNS bigint[] LANGUAGE plpgsql
SET lock_timeout = '5s'
SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off
SET enable_bitmapscan = off
SET enable_hashjoin = off
SET enable_mergejoin = off
SET jit = off
AS $$
DECLARE
    matched bigint[];
    barred  bigint[] := '{}'; -- runs that act on a message which another node has taken
    chosen  bigint[];
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;

    IF consumed IS NOT NULL THEN
        barred := ARRAY(
            SELECT c.run FROM unnest(consumed) c
            WHERE NOT EXISTS (SELECT FROM perdure_messages WHERE id = c.other FOR UPDATE SKIP LOCKED));
    END IF;

    IF new_runs IS NOT NULL AND barred = '{}' AND companions IS NULL THEN
        matched := perdure_create(new_runs);
    ELSIF new_runs IS NOT NULL THEN
        chosen := barred || ARRAY(SELECT c.run FROM unnest(companions) c);
        matched := perdure_create(ARRAY(SELECT n FROM unnest(new_runs) n WHERE n.id <> ALL (chosen)));
    END IF;

    -- A run that another transaction has locked is about to fail its guard anyway.
    IF changed_runs IS NOT NULL THEN
        WITH changed AS (
            UPDATE perdure_runs r
            SET version = s.version, last_event = s.last_event, seen_event = s.seen_event, held = s.held, profile = s.profile,
                status = s.status, closed_at = s.closed_at, wake_at = s.wake_at, parked = s.parked,
                build = s.build, reason = s.reason, detail = s.detail, successor = s.successor
            FROM unnest(changed_runs) s,
                LATERAL (SELECT ctid FROM perdure_runs WHERE id = s.id AND version = s.guard FOR NO KEY UPDATE SKIP LOCKED) locked
            WHERE r.ctid = locked.ctid AND s.id <> ALL (barred)
            RETURNING r.id)
        SELECT matched || array_agg(id) INTO matched FROM changed;
    END IF;

    IF checked_runs IS NOT NULL THEN
        matched := matched || ARRAY(
            SELECT c.run FROM unnest(checked_runs) c
            WHERE c.run <> ALL (barred) AND c.other = coalesce((SELECT version FROM perdure_runs WHERE id = c.run), 0));
    END IF;

    -- These are the other runs of an id that had several within one commit.
    IF companions IS NOT NULL THEN
        chosen := ARRAY(SELECT c.run FROM unnest(companions) c WHERE c.other = ANY (matched));
        INSERT INTO perdure_runs SELECT * FROM unnest(new_runs) n WHERE n.id = ANY (chosen);
        matched := matched || chosen;
    END IF;

    IF consumed IS NOT NULL THEN
        DELETE FROM perdure_messages WHERE id = ANY (ARRAY(SELECT c.other FROM unnest(consumed) c WHERE c.run = ANY (matched)));
    END IF;

    IF sent IS NOT NULL THEN
        INSERT INTO perdure_messages (namespace, workflow_id, node, sent_at, body)
        SELECT m.namespace, m.workflow_id, m.node, m.sent_at, m.body FROM unnest(sent) WITH ORDINALITY m
        WHERE m.run = ANY (matched) ORDER BY m.ordinality;
    END IF;

    IF history IS NOT NULL THEN
        INSERT INTO perdure_history (run, last_event, events) SELECT * FROM unnest(history) h WHERE h.run = ANY (matched);
    END IF;

    IF cleared IS NOT NULL THEN
        DELETE FROM perdure_inbox WHERE run = ANY (ARRAY(SELECT c.run FROM unnest(cleared) c WHERE c.run = ANY (matched)));
    END IF;

    IF inbox IS NOT NULL THEN
        INSERT INTO perdure_inbox (run, version, events) SELECT * FROM unnest(inbox) i WHERE i.run = ANY (matched);
    END IF;

    IF removed_tasks IS NOT NULL THEN
        DELETE FROM perdure_tasks WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM perdure_tasks WHERE run = d.run AND step = d.other)
            FROM unnest(removed_tasks) d WHERE d.run = ANY (matched)));
    END IF;

    IF tasks IS NOT NULL THEN
        INSERT INTO perdure_tasks (run, step, namespace, queue, kind, name, ready_at, worker, node, poll, fence, expires_at, beat_at, progress, build,
            priority, lane, weight, session)
        SELECT * FROM unnest(tasks) t WHERE t.run = ANY (matched)
        ON CONFLICT (run, step) DO UPDATE
        SET queue = excluded.queue, kind = excluded.kind, name = excluded.name, ready_at = excluded.ready_at, worker = excluded.worker,
            node = excluded.node, poll = excluded.poll, fence = excluded.fence, expires_at = excluded.expires_at,
            beat_at = excluded.beat_at, progress = excluded.progress, build = excluded.build,
            priority = excluded.priority, lane = excluded.lane, weight = excluded.weight, session = excluded.session;
    END IF;

    IF requests IS NOT NULL THEN
        INSERT INTO perdure_requests (namespace, workflow_id, request, run, digest, position)
        SELECT * FROM unnest(requests) r WHERE r.run = ANY (matched) ON CONFLICT DO NOTHING;
    END IF;

    IF attribute_sets IS NOT NULL THEN
        chosen := ARRAY(SELECT a.run FROM unnest(attribute_sets) a WHERE a.run = ANY (matched));
        INSERT INTO perdure_attributes (run, attributes) SELECT * FROM unnest(attribute_sets) a WHERE a.run = ANY (chosen)
        ON CONFLICT (run) DO UPDATE SET attributes = excluded.attributes;
        DELETE FROM perdure_search WHERE run = ANY (chosen);
        INSERT INTO perdure_search (run, name, value, namespace) SELECT * FROM unnest(search_keys) s WHERE s.run = ANY (chosen);
    END IF;

    IF claims IS NOT NULL THEN
        UPDATE perdure_payloads SET expires_at = 0 WHERE state = 'ready' AND expires_at <> 0 AND id = ANY (ARRAY(
            SELECT c.payload FROM unnest(claims) c WHERE c.run = ANY (matched)));
        INSERT INTO perdure_payload_owners (owner, payload)
        SELECT c.owner, (SELECT id FROM perdure_payloads WHERE id = c.payload AND state = 'ready')
        FROM unnest(claims) c WHERE c.run = ANY (matched) ON CONFLICT DO NOTHING;
    END IF;

    RETURN matched;
END
$$;
-- +goose StatementEnd
