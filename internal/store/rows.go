package store

import (
	"cmp"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/visibility"
)

// Each statement here is followed by the values that a write gives it. Those are
// of basic types, which any driver takes.

const insertRun = `INSERT INTO perdure_runs (id, run_id, namespace, workflow_id, workflow, queue, business_key, started_at, number,
		version, last_event, seen_event, held, profile, status, closed_at, wake_at, parked, build, reason, detail, successor)
	VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22) ON CONFLICT DO NOTHING`

func (w *Write) newRun() []any {
	r := &w.After
	return w.appendState([]any{w.key(), r.ID[:], r.Namespace, r.WorkflowID, r.Workflow, r.Queue, r.BusinessKey, int64(r.StartedAt), int64(r.Number)})
}

// SQLite rewrites the index of every column that is set, so successor seldom is.
const (
	setRunState = `UPDATE perdure_runs SET version = $1, last_event = $2, seen_event = $3,
		held = $4, profile = $5, status = $6, closed_at = $7, wake_at = $8, parked = $9, build = $10, reason = $11, detail = $12`
	updateRun    = setRunState + ` WHERE successor = $13 AND id = $14 AND version = $15`
	supersedeRun = setRunState + `, successor = $13 WHERE id = $14 AND version = $15`
)

func (w *Write) changedRun() []any {
	return append(w.appendState(make([]any, 0, 15)), w.key(), w.Before.Version)
}

func (w *Write) appendState(values []any) []any {
	r := &w.After
	return append(values, r.Version, r.Last, r.Seen, int64(r.Held), int64(r.Profile), string(r.Status), int64(r.ClosedAt), int64(r.WakeAt), cborValue(r.Parked),
		r.Build, string(r.Reason), r.Detail, r.Successor)
}

const insertEvents = `INSERT INTO perdure_history (run, last_event, events) VALUES ($1, $2, $3)`

func (w *Write) newEvents() []any { return []any{w.key(), w.After.Last, w.Events.Bytes()} }

const insertHeld = `INSERT INTO perdure_inbox (run, version, events) VALUES ($1, $2, $3)`

func (w *Write) newlyHeld() []any {
	var batch history.Batch
	for _, e := range w.Held {
		batch.Append(e)
	}
	return []any{w.key(), w.After.Version, batch.Bytes()}
}

const insertTask = `INSERT INTO perdure_tasks (run, step, namespace, queue, kind, name, ready_at, worker, node, poll, fence, expires_at, beat_at, progress, build,
	priority, lane, weight, session)
	VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)`

func (w *Write) task(t TaskWrite) []any {
	var progress []byte
	if t.Progress != "" {
		progress = []byte(t.Progress)
	}
	return []any{
		w.key(), int64(t.Step), w.After.Namespace, t.Queue, int64(t.Kind()), t.Name, int64(t.ReadyAt),
		t.Holder.Worker, t.Holder.Node, t.Holder.Poll, t.Fence, int64(t.ExpiresAt), int64(t.HeartbeatAt), progress, t.LineOn(&w.After),
		int64(t.Placement.Priority.Rank()), t.Placement.Key, int64(max(t.Placement.Weight, 1)), t.Session,
	}
}

const insertMessage = `INSERT INTO perdure_messages (namespace, workflow_id, node, sent_at, body) VALUES ($1, $2, $3, $4, $5)`

func (w *Write) message(m Letter) []any {
	return []any{cmp.Or(m.Namespace, w.After.Namespace), m.To, m.Node, int64(m.SentAt), cborValue(&m.Message)}
}

const insertRequest = `INSERT INTO perdure_requests (namespace, workflow_id, request, run, digest, position)
	VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`

func (w *Write) request(r kernel.Request) []any {
	return []any{w.After.Namespace, w.After.WorkflowID, string(r), w.key(), w.Requests[r].Digest, w.Requests[r].Position}
}

const putAttributes = `INSERT INTO perdure_attributes (run, attributes) VALUES ($1, $2) ON CONFLICT (run) DO UPDATE SET attributes = excluded.attributes`

func (w *Write) attributes() []any { return []any{w.key(), cborValue(w.Attributes)} }

const insertSearchKey = `INSERT INTO perdure_search (run, name, value, namespace) VALUES ($1, $2, $3, $4)`

func (w *Write) searchKeys() (rows [][]any) {
	if w.Attributes == nil {
		return nil
	}
	for _, a := range *w.Attributes {
		for _, key := range visibility.KeysOf(a) {
			rows = append(rows, []any{w.key(), a.Name, []byte(key), w.After.Namespace})
		}
	}
	return rows
}

// A claim of a payload that is gone fails its commit, which cannot happen to one that was pinned.
const (
	keepPayload = `UPDATE perdure_payloads SET expires_at = 0 WHERE id = $1 AND state = 'ready' AND expires_at <> 0`
	insertOwner = `INSERT INTO perdure_payload_owners (owner, payload)
	VALUES ($1, (SELECT id FROM perdure_payloads WHERE id = $2 AND state = 'ready')) ON CONFLICT DO NOTHING`
)

func (w *Write) owner(payload string) []any { return []any{w.After.ID.String(), payload} }
