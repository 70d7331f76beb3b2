package store

import (
	"cmp"
	"context"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Import stores a run with its messages and effects, or reports false if its id or key is taken.
// An effect that the namespace has already is left as it is.
func (s *Store) Import(ctx context.Context, w *Write, effects []protocol.Effect) (created bool, err error) {
	namespace := w.After.Namespace
	err = s.Transact(ctx, "imports", func(ctx context.Context, tx Tx) (err error) {
		if created, err = tx.Create(ctx, w); !created {
			return err
		}
		if err == nil && len(w.Held) > 0 {
			_, err = tx.exec(ctx, insertHeld, w.newlyHeld()...)
		}
		for i := 0; err == nil && i < len(w.Sent); i++ {
			_, err = tx.exec(ctx, insertMessage, w.message(w.Sent[i])...)
		}
		for i := 0; err == nil && i < len(effects); i++ {
			err = tx.putEffect(ctx, namespace, &effects[i], `NOTHING`)
		}
		return cmp.Or(err, tx.keepRequests(ctx, w))
	})
	return created, err
}

// IsTaken reports whether a run with that id and successor would conflict with another.
func (s *Store) IsTaken(ctx context.Context, key kernel.Key, id history.RunID, successor int64) (bool, error) {
	found, err := collect(ctx, s, `SELECT 1 FROM perdure_runs WHERE id = $1 OR namespace = $2 AND workflow_id = $3 AND successor = $4`,
		[]any{id.Key(), key.Namespace, key.WorkflowID, successor}, func(one *int) []any { return []any{one} })
	return len(found) > 0, err
}
