package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A ClosedRun is one that retention may take.
type ClosedRun struct {
	protocol.RunRef
	ClosedAt history.Time
	Events   int64
	Archived bool
	// Redrivable means that a redrive of it would rely on its receipts.
	Redrivable bool
}

// ClosedBefore returns a namespace's runs in the order that they closed, after the given one, which may be zero.
func (s *Store) ClosedBefore(ctx context.Context, namespace string, cutoff history.Time, after ClosedRun, limit int) ([]ClosedRun, error) {
	const query = `SELECT workflow_id, run_id, closed_at, last_event, detail = '` + kernel.ArchivedDetail + `',
			status <> 'completed' AND (SELECT 1 FROM perdure_receipts WHERE run = r.id LIMIT 1) IS NOT NULL
		FROM perdure_runs r WHERE closed_at > 0 AND namespace = $1 AND closed_at BETWEEN $3 AND $2 AND (closed_at > $3 OR id > $4) ORDER BY closed_at, id LIMIT $5`
	return collect(ctx, s, query, []any{namespace, int64(cutoff), int64(after.ClosedAt), after.RunID.Key(), limit}, func(r *ClosedRun) []any {
		return []any{&r.WorkflowID, runIDColumn{&r.RunID}, &r.ClosedAt, &r.Events, &r.Archived, &r.Redrivable}
	})
}

// ErrArchived means that one of the runs has just been, and so that nothing was deleted.
var ErrArchived = errors.New("a run was archived as it was being deleted")

// RemoveRuns deletes closed ones whole. Their payloads expire at the given time, unless they have other owners.
func (s *Store) RemoveRuns(ctx context.Context, namespace string, runs []history.RunID, expiresAt history.Time) error {
	return s.Transact(ctx, namespaceLock(namespace), func(ctx context.Context, tx Tx) error {
		return tx.removeRuns(ctx, s.Dialect(), runs, `detail <> '`+kernel.ArchivedDetail+`'`, expiresAt)
	})
}

// runTables are those whose rows belong to a run.
var runTables = []string{
	"perdure_history", "perdure_inbox", "perdure_tasks", "perdure_receipts", "perdure_requests", "perdure_attributes", "perdure_search",
	"perdure_outputs", "perdure_output_items", "perdure_sessions",
}

// removeRuns takes each run's own row first, which fails the guard of any later write.
func (tx Tx) removeRuns(ctx context.Context, d Dialect, runs []history.RunID, provided string, expiresAt history.Time) error {
	keys, owners := make([]int64, len(runs)), make([]string, len(runs))
	for i, id := range runs {
		keys[i], owners[i] = id.Key(), id.String()
	}
	list, among := jsonList(keys), " IN "+d.integers("$1")
	if _, err := tx.exec(ctx, `DELETE FROM perdure_runs WHERE `+provided+` AND id`+among, list); err != nil {
		return err
	}
	if left, err := tx.find(ctx, `SELECT 1 FROM perdure_runs WHERE id`+among, []any{list}, new(int)); left || err != nil {
		return cmp.Or(err, ErrArchived)
	}
	for _, table := range runTables {
		if _, err := tx.exec(ctx, `DELETE FROM `+table+` WHERE run`+among, list); err != nil {
			return err
		}
	}
	owned := ` FROM perdure_payload_owners WHERE owner IN (SELECT value FROM ` + d.elements + `($1))`
	released, err := tx.exec(ctx, `UPDATE perdure_payloads SET expires_at = $2 WHERE id IN (SELECT payload`+owned+`)`, jsonList(owners), int64(expiresAt))
	if released {
		_, err = tx.exec(ctx, `DELETE`+owned, jsonList(owners))
	}
	return err
}

// PruneSchedules deletes some of a namespace's deleted schedules, and of its schedules' events, from
// before a time. It reports whether there may be more.
func (s *Store) PruneSchedules(ctx context.Context, namespace string, cutoff history.Time) (more bool, _ error) {
	for _, statement := range []string{
		deleteSome("perdure_schedule_history", "namespace, schedule_id, last_event", "recorded_at <= $2"),
		deleteSome("perdure_schedules", "namespace, schedule_id", "deleted_at BETWEEN 1 AND $2") + " AND deleted_at > 0",
	} {
		if rows, err := s.Exec(ctx, statement, namespace, int64(cutoff)); rows == deleteAtOnce || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// deleteAtOnce bounds how long a deletion keeps others from writing.
const deleteAtOnce = 500

func deleteSome(table, key, where string) string {
	return fmt.Sprintf(`DELETE FROM %s WHERE (%s) IN (SELECT %[2]s FROM %[1]s WHERE namespace = $1 AND %[3]s LIMIT %[4]d)`, table, key, where, deleteAtOnce)
}
