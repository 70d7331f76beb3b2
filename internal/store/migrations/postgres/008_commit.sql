-- +goose Up

-- The group commit is a function so that it is one round trip, and no lock waits
-- on a node. It also keeps its plans and settings behind a pooler.

-- perdure_create inserts the runs whose ids are free. An id that another open
-- transaction has inserted counts as taken, as waiting would hold up the batch.
-- +goose StatementBegin
CREATE FUNCTION perdure_create(runs perdure_runs[]) RETURNS bigint[] LANGUAGE plpgsql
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

-- perdure_commit takes an array for each column of each kind of row, and returns
-- the runs whose guard matched. Only their rows are written. The planner is left
-- no choice, since a plan made for an empty table would be kept as that grew.
-- +goose StatementBegin
CREATE FUNCTION perdure_commit(
    new_id bigint[], new_run_id bytea[], new_namespace text[], new_workflow_id text[], new_workflow text[], new_queue text[],
    new_business_key text[], new_started_at bigint[], new_number bigint[], new_version bigint[], new_last_event bigint[], new_seen_event bigint[],
    new_held bigint[], new_profile bigint[], new_status text[], new_closed_at bigint[], new_wake_at bigint[], new_parked bytea[],
    new_build text[], new_reason text[], new_detail text[], new_successor bigint[],

    companion_run bigint[], companion_of bigint[],

    set_version bigint[], set_last_event bigint[], set_seen_event bigint[], set_held bigint[], set_profile bigint[],
    set_status text[], set_closed_at bigint[], set_wake_at bigint[], set_parked bytea[],
    set_build text[], set_reason text[], set_detail text[], set_successor bigint[],
    set_id bigint[], set_guard bigint[],

    check_id bigint[], check_guard bigint[],
    history_run bigint[], history_last_event bigint[], history_events bytea[],
    cleared_run bigint[],
    inbox_run bigint[], inbox_version bigint[], inbox_events bytea[],
    removed_run bigint[], removed_step bigint[],

    task_run bigint[], task_step bigint[], task_namespace text[], task_queue text[], task_kind bigint[], task_name text[],
    task_ready_at bigint[], task_worker text[], task_node text[], task_poll text[], task_fence bigint[], task_expires_at bigint[],
    task_beat_at bigint[], task_progress bytea[], task_build text[], task_priority bigint[], task_lane text[], task_weight bigint[], task_session text[],

    consumed_run bigint[], consumed_id bigint[],
    sent_run bigint[], sent_namespace text[], sent_workflow_id text[], sent_node text[], sent_at bigint[], sent_body bytea[]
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
    created perdure_runs[];
BEGIN
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;

    IF consumed_id IS NOT NULL THEN
        barred := ARRAY(
            SELECT c.run FROM unnest(consumed_run, consumed_id) AS c (run, id)
            WHERE NOT EXISTS (SELECT FROM perdure_messages WHERE id = c.id FOR UPDATE SKIP LOCKED));
    END IF;

    IF new_id IS NOT NULL THEN
        created := ARRAY(
            SELECT n::perdure_runs FROM unnest(
                new_id, new_run_id, new_namespace, new_workflow_id, new_workflow, new_queue, new_business_key, new_started_at, new_number,
                new_version, new_last_event, new_seen_event, new_held, new_profile, new_status, new_closed_at, new_wake_at, new_parked,
                new_build, new_reason, new_detail, new_successor
            ) n);
        matched := perdure_create(ARRAY(
            SELECT n FROM unnest(created) n WHERE n.id <> ALL (barred || companion_run)));
    END IF;

    -- A run that another transaction has locked is about to fail its guard anyway.
    IF set_id IS NOT NULL THEN
        WITH changed AS (
            UPDATE perdure_runs r
            SET version = s.version, last_event = s.last_event, seen_event = s.seen_event, held = s.held, profile = s.profile,
                status = s.status, closed_at = s.closed_at, wake_at = s.wake_at, parked = s.parked,
                build = s.build, reason = s.reason, detail = s.detail, successor = s.successor
            FROM unnest(set_version, set_last_event, set_seen_event, set_held, set_profile, set_status, set_closed_at, set_wake_at, set_parked,
                    set_build, set_reason, set_detail, set_successor, set_id, set_guard)
                AS s (version, last_event, seen_event, held, profile, status, closed_at, wake_at, parked, build, reason, detail, successor, id, guard),
                LATERAL (SELECT id FROM perdure_runs WHERE id = s.id AND version = s.guard FOR NO KEY UPDATE SKIP LOCKED) locked
            WHERE r.id = locked.id AND s.id <> ALL (barred)
            RETURNING r.id)
        SELECT matched || array_agg(id) INTO matched FROM changed;
    END IF;

    IF check_id IS NOT NULL THEN
        matched := matched || ARRAY(
            SELECT c.id FROM unnest(check_id, check_guard) AS c (id, guard)
            WHERE c.id <> ALL (barred) AND c.guard = coalesce((SELECT version FROM perdure_runs WHERE id = c.id), 0));
    END IF;

    -- These are the other runs of an id that had several within one commit.
    IF companion_run IS NOT NULL THEN
        companion_run := ARRAY(SELECT c.run FROM unnest(companion_run, companion_of) AS c (run, guard) WHERE c.guard = ANY (matched));
        INSERT INTO perdure_runs SELECT * FROM unnest(created) n WHERE n.id = ANY (companion_run);
        matched := matched || companion_run;
    END IF;

    IF consumed_id IS NOT NULL THEN
        DELETE FROM perdure_messages WHERE id = ANY (ARRAY(
            SELECT c.id FROM unnest(consumed_run, consumed_id) AS c (run, id) WHERE c.run = ANY (matched)));
    END IF;

    IF sent_run IS NOT NULL THEN
        INSERT INTO perdure_messages (namespace, workflow_id, node, sent_at, body)
        SELECT m.namespace, m.workflow_id, m.node, m.at, m.body
        FROM unnest(sent_run, sent_namespace, sent_workflow_id, sent_node, sent_at, sent_body)
            WITH ORDINALITY AS m (run, namespace, workflow_id, node, at, body, place)
        WHERE m.run = ANY (matched) ORDER BY m.place;
    END IF;

    IF history_run IS NOT NULL THEN
        INSERT INTO perdure_history (run, last_event, events)
        SELECT * FROM unnest(history_run, history_last_event, history_events) AS h (run) WHERE h.run = ANY (matched);
    END IF;

    IF cleared_run IS NOT NULL THEN
        DELETE FROM perdure_inbox WHERE run = ANY (cleared_run) AND run = ANY (matched);
    END IF;

    IF inbox_run IS NOT NULL THEN
        INSERT INTO perdure_inbox (run, version, events)
        SELECT * FROM unnest(inbox_run, inbox_version, inbox_events) AS i (run) WHERE i.run = ANY (matched);
    END IF;

    IF removed_run IS NOT NULL THEN
        DELETE FROM perdure_tasks WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM perdure_tasks WHERE run = d.run AND step = d.step)
            FROM unnest(removed_run, removed_step) AS d (run, step) WHERE d.run = ANY (matched)));
    END IF;

    IF task_run IS NOT NULL THEN
        INSERT INTO perdure_tasks (run, step, namespace, queue, kind, name, ready_at, worker, node, poll, fence, expires_at, beat_at, progress, build,
            priority, lane, weight, session)
        SELECT * FROM unnest(
            task_run, task_step, task_namespace, task_queue, task_kind, task_name, task_ready_at,
            task_worker, task_node, task_poll, task_fence, task_expires_at, task_beat_at, task_progress, task_build,
            task_priority, task_lane, task_weight, task_session
        ) AS t (run) WHERE t.run = ANY (matched)
        ON CONFLICT (run, step) DO UPDATE
        SET queue = excluded.queue, name = excluded.name, ready_at = excluded.ready_at, worker = excluded.worker,
            node = excluded.node, poll = excluded.poll, fence = excluded.fence, expires_at = excluded.expires_at,
            beat_at = excluded.beat_at, progress = excluded.progress, build = excluded.build;
    END IF;

    RETURN matched;
END
$$;
-- +goose StatementEnd

-- perdure_annex writes the kinds of row that few batches have, so that the others need
-- not pass their arrays. It takes what perdure_commit returned, and returns it.
-- +goose StatementBegin
CREATE FUNCTION perdure_annex(
    matched bigint[],
    request_namespace text[], request_workflow_id text[], request_key text[], request_run bigint[], request_digest bigint[], request_position bigint[],
    attributes_run bigint[], attributes_value bytea[],
    search_run bigint[], search_name text[], search_value bytea[], search_namespace text[],
    claim_run bigint[], claim_owner text[], claim_payload text[]
) RETURNS bigint[] LANGUAGE plpgsql
SET lock_timeout = '5s'
SET enable_seqscan = off
SET jit = off
AS $$
BEGIN
    IF request_run IS NOT NULL THEN
        INSERT INTO perdure_requests (namespace, workflow_id, request, run, digest, position)
        SELECT * FROM unnest(request_namespace, request_workflow_id, request_key, request_run, request_digest, request_position)
            AS r (namespace, workflow_id, request, run)
        WHERE r.run = ANY (matched) ON CONFLICT DO NOTHING;
    END IF;
    IF attributes_run IS NOT NULL THEN
        INSERT INTO perdure_attributes (run, attributes)
        SELECT * FROM unnest(attributes_run, attributes_value) AS a (run) WHERE a.run = ANY (matched)
        ON CONFLICT (run) DO UPDATE SET attributes = excluded.attributes;
        DELETE FROM perdure_search WHERE run = ANY (attributes_run) AND run = ANY (matched);
        INSERT INTO perdure_search (run, name, value, namespace)
        SELECT * FROM unnest(search_run, search_name, search_value, search_namespace) AS s (run) WHERE s.run = ANY (matched);
    END IF;

    IF claim_run IS NOT NULL THEN
        UPDATE perdure_payloads SET expires_at = 0 WHERE state = 'ready' AND expires_at <> 0 AND id = ANY (ARRAY(
            SELECT c.payload FROM unnest(claim_run, claim_payload) AS c (run, payload) WHERE c.run = ANY (matched)));
        INSERT INTO perdure_payload_owners (owner, payload)
        SELECT c.owner, (SELECT id FROM perdure_payloads WHERE id = c.payload AND state = 'ready')
        FROM unnest(claim_run, claim_owner, claim_payload) AS c (run, owner, payload)
        WHERE c.run = ANY (matched) ON CONFLICT DO NOTHING;
    END IF;
    RETURN matched;
END
$$;
-- +goose StatementEnd
