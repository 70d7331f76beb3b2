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
