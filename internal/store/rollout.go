package store

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Rollout is one as it is stored.
type Rollout struct {
	Namespace string
	protocol.Rollout
}

// Rollouts returns those of every namespace.
func (s *Store) Rollouts(ctx context.Context) ([]Rollout, error) {
	return collect(ctx, s, `SELECT namespace, queue, build, promoted_at, drained_at, rolled_back_at, changed_by FROM perdure_rollouts`, nil,
		func(r *Rollout) []any {
			return []any{&r.Namespace, &r.Queue, &r.Build, &r.PromotedAt, &r.DrainedAt, &r.RolledBackAt, &r.By}
		})
}

// rolloutChanges are each one statement about the row of $1, $2 and $3, at the time $4. A promotion
// is later than any other on its queue, whatever the clocks say.
var rolloutChanges = map[protocol.RolloutChange]string{
	protocol.Promote: `drained_at = 0, rolled_back_at = 0, promoted_at = (SELECT CASE WHEN max(promoted_at) < $4 THEN $4 ELSE max(promoted_at) + 1 END
		FROM perdure_rollouts WHERE namespace = $1 AND queue = $2)`,
	protocol.Drain:    `drained_at = CASE WHEN drained_at = 0 THEN $4 ELSE drained_at END`,
	protocol.Undrain:  `drained_at = 0 * CAST($4 AS bigint), rolled_back_at = 0`,
	protocol.RollBack: `promoted_at = 0, drained_at = $4, rolled_back_at = $4`,
}

// RollOut makes a change. A rollback also ends the draining of the build that was promoted before.
func (s *Store) RollOut(ctx context.Context, namespace string, r protocol.RolloutRequest, now history.Time) error {
	const where = ` WHERE namespace = $1 AND queue = $2 AND build = $3`
	return s.Transact(ctx, "rollouts of "+namespace, func(ctx context.Context, tx Tx) error {
		if _, err := tx.exec(ctx, `INSERT INTO perdure_rollouts VALUES ($1, $2, $3, 0, 0, 0, '') ON CONFLICT DO NOTHING`, namespace, r.Queue, r.Build); err != nil {
			return err
		}
		_, err := tx.exec(ctx, `UPDATE perdure_rollouts SET changed_by = $5, `+rolloutChanges[r.Change]+where, namespace, r.Queue, r.Build, int64(now), r.By)
		if err == nil && r.Change == protocol.RollBack {
			_, err = tx.exec(ctx, `UPDATE perdure_rollouts SET drained_at = 0 WHERE namespace = $1 AND queue = $2 AND promoted_at > 0
				AND promoted_at = (SELECT max(promoted_at) FROM perdure_rollouts WHERE namespace = $1 AND queue = $2)`, namespace, r.Queue)
		}
		return err
	})
}

// PinnedRuns counts the open runs of each build that has any.
func (s *Store) PinnedRuns(ctx context.Context, namespace string) ([]protocol.Build, error) {
	return collect(ctx, s, `SELECT queue, build, count(*) FROM perdure_runs WHERE build <> '' AND closed_at = 0 AND namespace = $1 GROUP BY queue, build`,
		[]any{namespace}, func(b *protocol.Build) []any { return []any{&b.Queue, &b.Build, &b.OpenRuns} })
}
