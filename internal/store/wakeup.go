package store

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
)

// A Wakeup says that a topic has changed. It is stored with the change, so no crash loses it.
type Wakeup struct {
	ID               int64
	Namespace, Topic string
	Node             string // that made the change
	At               history.Time
	// These, if set, name the only watcher that has yet to be roused.
	WorkflowID string
	Step       int
}

const insertWakeup = `INSERT INTO perdure_wakeups (namespace, topic, node, changed_at, workflow_id, step) VALUES ($1, $2, $3, $4, $5, $6)`

func (w Wakeup) values() []any {
	return []any{w.Namespace, w.Topic, w.Node, int64(w.At), w.WorkflowID, int64(w.Step)}
}

func (tx Tx) wake(ctx context.Context, w Wakeup) error {
	_, err := tx.exec(ctx, insertWakeup, w.values()...)
	return err
}

// AddWakeup is for one that must be acted on again.
func (s *Store) AddWakeup(ctx context.Context, w Wakeup) error {
	_, err := s.Exec(ctx, insertWakeup, w.values()...)
	return err
}

// Wakeups returns the oldest.
func (s *Store) Wakeups(ctx context.Context, limit int) ([]Wakeup, error) {
	return collect(ctx, s, `SELECT id, namespace, topic, node, changed_at, workflow_id, step FROM perdure_wakeups ORDER BY id LIMIT $1`, []any{limit},
		func(w *Wakeup) []any {
			return []any{&w.ID, &w.Namespace, &w.Topic, &w.Node, &w.At, &w.WorkflowID, &w.Step}
		})
}

// RemoveWakeups is for those that have been acted on.
func (s *Store) RemoveWakeups(ctx context.Context, ids []int64) error {
	_, err := s.Exec(ctx, `DELETE FROM perdure_wakeups WHERE id IN `+s.Dialect().integers("$1"), jsonList(ids))
	return err
}

// A Watcher is a Step that has a topic.
type Watcher struct {
	WorkflowID string
	Step       int
	run        int64
}

// Watchers returns a topic's after the given one, which may be the zero Watcher.
func (s *Store) Watchers(ctx context.Context, namespace, topic string, after Watcher, limit int) ([]Watcher, error) {
	const query = `SELECT r.workflow_id, t.step, t.run FROM perdure_tasks t JOIN perdure_runs r ON r.id = t.run
		WHERE t.fence < 0 AND t.namespace = $1 AND t.name = $2 AND (t.run, t.step) > ($3, $4) ORDER BY t.run, t.step LIMIT $5`
	return collect(ctx, s, query, []any{namespace, topic, after.run, after.Step, limit},
		func(w *Watcher) []any { return []any{&w.WorkflowID, &w.Step, &w.run} })
}
