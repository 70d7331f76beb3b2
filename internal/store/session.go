package store

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/session"
)

// keepSessionsFor is how long one that has ended is remembered.
const keepSessionsFor = 24 * time.Hour

// A SessionKey names a session.
type SessionKey struct{ Namespace, ID string }

// A session that ends with a run is closed from when that was.
const selectSessions = `SELECT record, CASE WHEN run = 0 THEN 0 ELSE coalesce((SELECT closed_at FROM perdure_runs r WHERE r.id = s.run), 1) END
	FROM perdure_sessions s WHERE namespace = $1`

func sessionFields(s *session.Session) []any {
	return []any{cborColumn[session.Session]{s}, ownerClosed{s}}
}

type ownerClosed struct{ *session.Session }

func (o ownerClosed) Scan(value any) error {
	if at, _ := value.(int64); at != 0 {
		o.End(session.Closed, max(history.Time(at), o.CreatedAt))
	}
	return nil
}

// Session returns the zero one if there is none.
func (s *Store) Session(ctx context.Context, key SessionKey) (session.Session, error) {
	found, err := first(collect(ctx, s, selectSessions+` AND session_id = $2`, []any{key.Namespace, key.ID}, sessionFields))
	return *cmp.Or(found, new(session.Session)), err
}

// Sessions returns those that end last.
func (s *Store) Sessions(ctx context.Context, namespace string, limit int) ([]session.Session, error) {
	return collect(ctx, s, selectSessions+` ORDER BY held_until DESC LIMIT $2`, []any{namespace, limit}, sessionFields)
}

// WaitingSessions returns those with a task that waits, the oldest first.
func (s *Store) WaitingSessions(ctx context.Context) ([]SessionKey, error) {
	return collect(ctx, s, `SELECT namespace, session FROM perdure_tasks WHERE session <> '' AND fence + 0 = 0 GROUP BY namespace, session ORDER BY min(ready_at)`, nil,
		func(k *SessionKey) []any { return []any{&k.Namespace, &k.ID} })
}

// A SessionTask is an activity's of a run that is not paused.
type SessionTask struct {
	session.Task
	protocol.RunRef
	Name, Queue, Pin string
	ReadyAt          history.Time
	Leased           bool
}

// SessionTasks returns those that have been placed, and then the oldest that have not.
func (s *Store) SessionTasks(ctx context.Context, key SessionKey, unplaced int) ([]SessionTask, error) {
	const some = `SELECT * FROM (SELECT run, step, name, queue, build, ready_at, fence FROM perdure_tasks WHERE namespace = $1 AND session = $2 AND session <> '' AND fence + 0 >= 0`
	const query = `SELECT t.run, t.step, r.workflow_id, r.run_id, t.name, t.queue, t.build, t.ready_at, t.fence > 0 FROM (` +
		some + ` AND build > $3) placed UNION ALL ` + some + ` AND build = $3 ORDER BY ready_at, run, step LIMIT $4) oldest) t
		JOIN perdure_runs r ON r.id = t.run ORDER BY t.build DESC, t.ready_at, t.run, t.step`
	return collect(ctx, s, query, []any{key.Namespace, key.ID, kernel.Unplaced, unplaced}, func(t *SessionTask) []any {
		return []any{&t.Run, &t.Step, &t.WorkflowID, runIDColumn{&t.RunID}, &t.Name, &t.Queue, &t.Pin, &t.ReadyAt, &t.Leased}
	})
}

// A SessionTx counts a namespace's sessions, which stay as they are meanwhile.
type SessionTx struct {
	tx        Tx
	namespace string
	now       history.Time
}

func holderColumn(h session.Holder) string { return fmt.Sprint(h.ID, " ", int64(h.RegisteredAt)) }

// Holder returns the worker as a session knows it.
func (w *Worker) Holder() session.Holder {
	return session.Holder{ID: w.ID, RegisteredAt: w.RegisteredAt}
}

// HasRoom reports whether the worker may hold one more.
func (s SessionTx) HasRoom(ctx context.Context, w *Worker) (bool, error) {
	const query = `SELECT count(*) FROM perdure_sessions s WHERE namespace = $1 AND holder = $2 AND held_until > $3
		AND (run = 0 OR EXISTS (SELECT 1 FROM perdure_runs r WHERE r.id = s.run AND r.closed_at = 0))`
	var held int
	_, err := s.tx.find(ctx, query, []any{s.namespace, holderColumn(w.Holder()), int64(s.now)}, &held)
	return err == nil && held < w.Sessions, err
}

// ChangeSession stores what decide makes of a session.
func (s *Store) ChangeSession(ctx context.Context, key SessionKey, now history.Time, decide func(context.Context, SessionTx, *session.Session) error) (changed session.Session, _ error) {
	err := s.Transact(ctx, "sessions "+key.Namespace, func(ctx context.Context, tx Tx) error {
		changed = session.Session{}
		_, err := tx.find(ctx, selectSessions+` AND session_id = $2`, []any{key.Namespace, key.ID}, sessionFields(&changed)...)
		before := changed
		if err == nil {
			err = decide(ctx, SessionTx{tx, key.Namespace, now}, &changed)
		}
		if err != nil || reflect.DeepEqual(before, changed) {
			return err
		}
		changed.Revision++
		_, err = tx.exec(ctx, `INSERT INTO perdure_sessions (namespace, session_id, holder, held_until, run, record) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (namespace, session_id) DO UPDATE SET holder = $3, held_until = $4, record = $6`,
			key.Namespace, key.ID, holderColumn(changed.Holder), int64(changed.HeldUntil()), changed.Owner, cborValue(&changed))
		if err == nil && !before.Exists() {
			_, err = tx.exec(ctx, `DELETE FROM perdure_sessions WHERE namespace = $1 AND held_until < $2`, key.Namespace, int64(now.Add(-keepSessionsFor)))
		}
		return err
	})
	return changed, err
}
