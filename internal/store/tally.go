package store

import (
	"context"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Tally counts the runs that started or closed in one stretch of time. One that was cancelled
// or terminated has neither completed nor failed.
type Tally struct{ Started, Completed, Failed int64 }

// Tallies returns those of consecutive stretches. It reads every run that they count.
func (s *Store) Tallies(ctx context.Context, namespace string, since history.Time, each time.Duration, count int) ([]Tally, error) {
	// Joining the namespace to nothing keeps the planner from an index that has its runs of all time.
	const query = `SELECT (started_at - $2) / $3, '', count(*) FROM perdure_runs WHERE id >= $4 AND namespace || '' = $1 AND started_at >= $2 GROUP BY 1
		UNION ALL SELECT (closed_at - $2) / $3, status, count(*) FROM perdure_runs WHERE namespace = $1 AND closed_at > 0 AND closed_at >= $2 GROUP BY 1, 2`
	tallies := make([]Tally, count)
	return tallies, s.Query(ctx, OneOff+query, []any{namespace, int64(since), each.Microseconds(), keyAt(since.Add(-keySlack))}, func(row Row) (bool, error) {
		var stretch, runs int64
		var status protocol.Status
		err := row.Scan(&stretch, &status, &runs)
		switch t := &tallies[min(stretch, int64(count-1))]; status { // another node's clock may be ahead
		case "":
			t.Started += runs
		case protocol.Completed, protocol.Continued:
			t.Completed += runs
		case protocol.Failed, protocol.TimedOut:
			t.Failed += runs
		}
		return true, err
	})
}

// A Holding is what a namespace has in one place for large values.
type Holding struct {
	Place         Place
	Values, Bytes int64
}

// Holdings returns one for each place that has any.
func (s *Store) Holdings(ctx context.Context, namespace string) ([]Holding, error) {
	const query = `SELECT place, count(*), CAST(sum(size) AS bigint) FROM perdure_payloads WHERE namespace = $1 GROUP BY place ORDER BY place`
	return collect(ctx, s, query, []any{namespace}, func(h *Holding) []any { return []any{&h.Place, &h.Values, &h.Bytes} })
}
