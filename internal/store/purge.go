package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/perdure-dev/perdure/internal/history"
)

// namespaceTables are those with a namespace, but for the runs' and the payloads', each with its key.
var namespaceTables = [][2]string{
	{"schedules", "namespace, schedule_id"},
	{"schedule_history", "namespace, schedule_id, last_event"},
	{"messages", "id"},
	{"questions", "namespace, id"},
	{"workers", "namespace, id"},
	{"sessions", "namespace, session_id"},
	{"rollouts", "namespace, queue, build"},
	{"rates", "namespace, scope"},
	{"stores", "namespace, name, store_id"},
	{"store_requests", "namespace, topic, request"},
	{"effects", "namespace, effect_id"},
	{"wakeups", "id"},
	{"payload_slots", "namespace, lease, slot"},
	{"payload_cleanups", "namespace"},
}

// Purge removes all that a deleted namespace has, a little at a time, and counts it by kind.
// Its payloads expire at once, and cleanup deletes them.
func (s *Store) Purge(ctx context.Context, n Namespace, now history.Time) (counts map[string]int64, err error) {
	counts = map[string]int64{}
	drain := func(kind string, some func(context.Context, Tx) (int64, error)) {
		for rows := int64(deleteAtOnce); rows == deleteAtOnce && err == nil; counts[kind] += rows {
			rows = 0
			err = s.whileDeleted(ctx, n, func(ctx context.Context, tx Tx) (err error) {
				rows, err = some(ctx, tx)
				return err
			})
		}
	}
	for _, table := range namespaceTables {
		drain(table[0], func(ctx context.Context, tx Tx) (rows int64, err error) {
			err = tx.QueryRow(ctx, fmt.Sprintf(`SELECT count(*) FROM (SELECT 1 FROM perdure_%s WHERE namespace = $1 LIMIT %d) some_rows`, table[0], deleteAtOnce), n.Name).Scan(&rows)
			if rows > 0 {
				_, err = tx.exec(ctx, deleteSome("perdure_"+table[0], table[1], "true"), n.Name)
			}
			return rows, err
		})
	}
	for more := true; more && err == nil; {
		var runs []history.RunID
		runs, err = collect(ctx, s, `SELECT run_id FROM perdure_runs WHERE namespace = $1 LIMIT $2`, []any{n.Name, deleteAtOnce},
			func(id *history.RunID) []any { return []any{runIDColumn{id}} })
		if more = len(runs) > 0; more && err == nil {
			counts["runs"] += int64(len(runs))
			err = s.whileDeleted(ctx, n, func(ctx context.Context, tx Tx) error { return tx.removeRuns(ctx, s.Dialect(), runs, "true", now) })
		}
	}
	for after, more := "", true; more && err == nil; {
		var ids []string
		ids, err = collect(ctx, s, `SELECT id FROM perdure_payloads WHERE id > $1 AND namespace || '' = $2 AND state = 'ready' ORDER BY id LIMIT $3`,
			[]any{after, n.Name, deleteAtOnce}, func(id *string) []any { return []any{id} })
		if more = len(ids) > 0; more && err == nil {
			after, counts["payloads"] = ids[len(ids)-1], counts["payloads"]+int64(len(ids))
			err = s.whileDeleted(ctx, n, func(ctx context.Context, tx Tx) error { return tx.expirePayloads(ctx, s.Dialect(), ids, now) })
		}
	}
	maps.DeleteFunc(counts, func(_ string, count int64) bool { return count == 0 })
	return counts, err
}

func (tx Tx) expirePayloads(ctx context.Context, d Dialect, ids []string, now history.Time) error {
	among := ` IN (SELECT value FROM ` + d.elements + `($1))`
	if _, err := tx.exec(ctx, `DELETE FROM perdure_payload_owners WHERE payload`+among, jsonList(ids)); err != nil {
		return err
	}
	_, err := tx.exec(ctx, `UPDATE perdure_payloads SET expires_at = $2, address = NULL WHERE state = 'ready' AND id`+among, jsonList(ids), int64(now))
	return err
}

// ErrPurged means that another has finished the deletion, and the name may be in use again.
var ErrPurged = errors.New("the namespace has gone")

func (s *Store) whileDeleted(ctx context.Context, n Namespace, work func(context.Context, Tx) error) error {
	return s.Transact(ctx, namespaceLock(n.Name), func(ctx context.Context, tx Tx) error {
		const query = `SELECT 1 FROM perdure_namespaces WHERE name = $1 AND deleted_at = $2 AND deleted_at > 0`
		if found, err := tx.find(ctx, query, []any{n.Name, int64(n.DeletedAt)}, new(int)); !found {
			return cmp.Or(err, ErrPurged)
		}
		return work(ctx, tx)
	})
}

// RemoveNamespace frees the name of one that has been purged.
func (s *Store) RemoveNamespace(ctx context.Context, n Namespace) error {
	return s.whileDeleted(ctx, n, func(ctx context.Context, tx Tx) error {
		_, err := tx.exec(ctx, `DELETE FROM perdure_namespaces WHERE name = $1`, n.Name)
		return err
	})
}
