package store

import (
	"cmp"
	"context"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/output"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const selectOutputs = `SELECT record FROM perdure_outputs WHERE run = $1`

func outputFields(o *protocol.Output) []any { return []any{cborColumn[protocol.Output]{o}} }

// Outputs returns a run's streams, by name.
func (s *Store) Outputs(ctx context.Context, run history.RunID) ([]protocol.Output, error) {
	return collect(ctx, s, selectOutputs+` ORDER BY name`, []any{run.Key()}, outputFields)
}

// Output returns one that has only its name if nothing has opened it.
func (s *Store) Output(ctx context.Context, run history.RunID, name string) (protocol.Output, error) {
	found, err := first(collect(ctx, s, selectOutputs+` AND name = $2`, []any{run.Key(), name}, outputFields))
	return *cmp.Or(found, &protocol.Output{Name: name}), err
}

// OutputItems returns those from one offset up to another, or as many as fill budget bytes.
func (s *Store) OutputItems(ctx context.Context, run history.RunID, name string, from, to int64, budget int) (items []protocol.OutputItem, err error) {
	const query = `SELECT record FROM perdure_output_items WHERE run = $1 AND name = $2 AND position >= $3 AND position < $4 ORDER BY position`
	err = s.Query(ctx, query, []any{run.Key(), name, from, to}, func(row Row) (bool, error) {
		var item protocol.OutputItem
		err := row.Scan(cborColumn[protocol.OutputItem]{&item})
		items, budget = append(items, item), budget-len(item.Value)
		return budget > 0, err
	})
	return items, err
}

// ChangeOutput stores what decide makes of a stream, which is as [Store.Output] gives it.
func (s *Store) ChangeOutput(ctx context.Context, run kernel.Run, name string, decide func(context.Context, OutputTx, *protocol.Output) error) (o protocol.Output, _ error) {
	err := s.Transact(ctx, "outputs "+run.ID.String(), func(ctx context.Context, tx Tx) error {
		key, others := run.ID.Key(), 0
		if exists, err := tx.find(ctx, `SELECT status, closed_at FROM perdure_runs WHERE id = $1`, []any{key}, &run.Status, &run.ClosedAt); !exists {
			return cmp.Or(err, protocol.NotFound.Errorf("workflow %q has been deleted", run.WorkflowID))
		}
		o = protocol.Output{Name: name}
		found, err := tx.find(ctx, selectOutputs+` AND name = $2`, []any{key, name}, outputFields(&o)...)
		if !found && err == nil {
			_, err = tx.find(ctx, `SELECT count(*) FROM perdure_outputs WHERE run = $1`, []any{key}, &others)
		}
		if others >= protocol.MaxOutputs {
			return protocol.OverLimit.Errorf("a run may have at most %d streams", protocol.MaxOutputs)
		}
		o = output.AsOf(o, run)
		before := o
		if err == nil {
			err = decide(ctx, OutputTx{tx, run.ID, name}, &o)
		}
		if err == nil && o != before {
			_, err = tx.exec(ctx, `INSERT INTO perdure_outputs (run, name, expires_at, record) VALUES ($1, $2, $3, $4)
				ON CONFLICT (run, name) DO UPDATE SET expires_at = excluded.expires_at, record = excluded.record`, key, name, int64(output.ExpiresAt(o)), cborValue(&o))
		}
		return err
	})
	return o, err
}

// An OutputTx reaches the items of a stream that is being changed.
type OutputTx struct {
	tx   Tx
	run  history.RunID
	name string
}

// OffsetOf finds the item that has a key.
func (o OutputTx) OffsetOf(ctx context.Context, key string) (offset int64, found bool, err error) {
	if key != "" {
		const query = `SELECT position FROM perdure_output_items WHERE run = $1 AND name = $2 AND request = $3 AND request <> ''`
		found, err = o.tx.find(ctx, query, []any{o.run.Key(), o.name, key}, &offset)
	}
	return offset, found, err
}

// Add stores an item. A large value belongs to the run.
func (o OutputTx) Add(ctx context.Context, item protocol.OutputItem) error {
	_, err := o.tx.exec(ctx, `INSERT INTO perdure_output_items (run, name, position, request, record) VALUES ($1, $2, $3, $4, $5)`,
		o.run.Key(), o.name, item.Offset, item.Key, cborValue(&item))
	if r, stored := item.Value.Reference(); stored && err == nil {
		err = o.tx.own(ctx, o.run.String(), r.ID)
	}
	return err
}

// ExpireOutputs deletes some of the items whose time has come, and returns when there are next any, or zero.
func (s *Store) ExpireOutputs(ctx context.Context, now history.Time) (next history.Time, _ error) {
	type expiring struct {
		run  int64
		name string
		at   history.Time
	}
	o, err := first(collect(ctx, s, `SELECT run, name, expires_at FROM perdure_outputs WHERE expires_at > 0 ORDER BY expires_at LIMIT 1`, nil,
		func(o *expiring) []any { return []any{&o.run, &o.name, &o.at} }))
	if o == nil {
		return 0, err
	} else if o.at > now {
		return o.at, nil
	}
	deleted, err := s.Exec(ctx, `DELETE FROM perdure_output_items WHERE run = $1 AND name = $2 AND position IN
		(SELECT position FROM perdure_output_items WHERE run = $1 AND name = $2 ORDER BY position LIMIT $3)`, o.run, o.name, deleteAtOnce)
	if deleted < deleteAtOnce && err == nil {
		_, err = s.Exec(ctx, `UPDATE perdure_outputs SET expires_at = 0 WHERE run = $1 AND name = $2`, o.run, o.name)
	}
	return now, err
}
