package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Queues counts the tasks of one queue, or of all that have any, by name.
func (s *Store) Queues(ctx context.Context, namespace, only string, now history.Time) (map[string]*protocol.Queue, error) {
	const query = `SELECT queue, kind, count(*), 0, 0, min(ready_at) FROM perdure_tasks WHERE fence = 0 AND namespace = $1 %[1]s GROUP BY queue, kind
		UNION ALL SELECT queue, kind, 0, count(*), count(CASE WHEN expires_at < $2 THEN 1 END), 0 FROM perdure_tasks WHERE fence > 0 AND namespace = $1 %[1]s GROUP BY queue, kind`
	args, filter := params{namespace, int64(now)}, ""
	if only != "" {
		filter = "AND queue = " + args.add(only)
	}
	queues := map[string]*protocol.Queue{}
	return queues, s.Query(ctx, fmt.Sprintf(query, filter), args, func(row Row) (bool, error) {
		var name string
		var kind protocol.TaskKind
		var found protocol.TaskCounts
		if err := row.Scan(&name, &kind, &found.Ready, &found.Leased, &found.Expired, &found.Oldest); err != nil {
			return false, err
		}
		queues[name] = cmp.Or(queues[name], &protocol.Queue{Name: name})
		c := &queues[name].Tasks[kind]
		*c = protocol.TaskCounts{Ready: c.Ready + found.Ready, Leased: c.Leased + found.Leased, Expired: c.Expired + found.Expired, Oldest: max(c.Oldest, found.Oldest)}
		return true, nil
	})
}

// A Lane counts the waiting tasks of one priority and fairness key.
type Lane struct {
	Kind     protocol.TaskKind
	Priority int
	Key      string
	Ready    int64
}

// Lanes returns a queue's longest.
func (s *Store) Lanes(ctx context.Context, namespace, queue string, limit int) ([]Lane, error) {
	const query = `SELECT kind, priority, lane, count(*) AS ready FROM perdure_tasks WHERE fence = 0 AND namespace = $1 AND queue = $2
		GROUP BY kind, priority, lane ORDER BY ready DESC, kind, priority, lane LIMIT $3`
	return collect(ctx, s, query, []any{namespace, queue, limit}, func(l *Lane) []any { return []any{&l.Kind, &l.Priority, &l.Key, &l.Ready} })
}

// OpenRuns counts a namespace's, by the reason that is stored.
func (s *Store) OpenRuns(ctx context.Context, namespace string) (map[protocol.Reason]int64, error) {
	counts := map[protocol.Reason]int64{}
	const query = `SELECT reason, count(*) FROM perdure_runs WHERE namespace = $1 AND status = 'running' GROUP BY reason`
	return counts, s.Query(ctx, query, []any{namespace}, func(row Row) (bool, error) {
		var reason protocol.Reason
		var count int64
		err := row.Scan(&reason, &count)
		counts[reason] = count
		return true, err
	})
}
