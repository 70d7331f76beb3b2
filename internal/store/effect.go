package store

import (
	"bytes"
	"context"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const selectEffect = `SELECT record FROM perdure_effects WHERE namespace = $1 AND effect_id = $2`

func effectFields(e *protocol.Effect) []any { return []any{cborColumn[protocol.Effect]{e}} }

// Effect returns nil if there is none.
func (s *Store) Effect(ctx context.Context, namespace, id string) (*protocol.Effect, error) {
	return first(collect(ctx, s, selectEffect, []any{namespace, id}, effectFields))
}

// Effects returns those that the request asks for, or as many as fill budget bytes.
func (s *Store) Effects(ctx context.Context, namespace string, r protocol.ListEffectsRequest, budget int) (list protocol.EffectList, err error) {
	query, args := `SELECT record FROM perdure_effects WHERE namespace = $1 AND effect_id > $2`, []any{namespace, r.After, r.Limit + 1}
	if r.Status != "" {
		query, args = query+` AND status = $4`, append(args, string(r.Status))
	}
	if r.Conflicted {
		query += ` AND conflicts > 0`
	}
	err = s.Query(ctx, query+` ORDER BY effect_id LIMIT $3`, args, func(row Row) (bool, error) {
		if list.More = budget <= 0 || len(list.Effects) == r.Limit; list.More {
			return false, nil
		}
		var e protocol.Effect
		var record []byte
		err := row.Scan(&record)
		if err == nil {
			err = history.Decoding.Unmarshal(record, &e)
		}
		list.Effects, budget = append(list.Effects, e), budget-len(record)
		return true, err
	})
	return list, err
}

// ChangeEffect stores what decide makes of the record, which is zero if there is none. If that
// gives it its outcome, the wake-up is stored too.
func (s *Store) ChangeEffect(ctx context.Context, id string, wakeup Wakeup, decide func(*protocol.Effect)) (e protocol.Effect, err error) {
	err = s.Transact(ctx, ownerOf(wakeup.Namespace, wakeup.Topic), func(ctx context.Context, tx Tx) error {
		if _, err := tx.find(ctx, selectEffect, []any{wakeup.Namespace, id}, effectFields(&e)...); err != nil {
			return err
		}
		before, pending := cborValue(&e), e.Outcome == nil
		decide(&e)
		if bytes.Equal(cborValue(&e), before) {
			return nil
		}
		err := tx.putEffect(ctx, wakeup.Namespace, &e, `UPDATE SET status = excluded.status, conflicts = excluded.conflicts, record = excluded.record`)
		if err == nil && pending && e.Outcome != nil {
			err = tx.wake(ctx, wakeup)
		}
		return err
	})
	return e, err
}

func (tx Tx) putEffect(ctx context.Context, namespace string, e *protocol.Effect, ifTaken string) error {
	written, err := tx.exec(ctx, `INSERT INTO perdure_effects (namespace, effect_id, status, conflicts, record) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (namespace, effect_id) DO `+ifTaken, namespace, e.ID, string(e.Status()), len(e.Conflicts), cborValue(e))
	for _, value := range e.AllValues() {
		if r, stored := value.Reference(); stored && written && err == nil {
			err = tx.own(ctx, ownerOf(namespace, protocol.EffectTopic(e.ID)), r.ID)
		}
	}
	return err
}
