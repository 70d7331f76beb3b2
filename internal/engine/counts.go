package engine

import (
	"context"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// OpenRuns counts them by reason. One that has no worker is counted under its next reason.
func (n *Namespace) OpenRuns(ctx context.Context) (map[protocol.Reason]int64, error) {
	counts, err := n.engine.store.OpenRuns(ctx, n.name)
	return counts, n.engine.storeError(ctx, err)
}

// Tallies counts the runs that started and closed in consecutive stretches of time.
func (n *Namespace) Tallies(ctx context.Context, since history.Time, each time.Duration, count int) ([]store.Tally, error) {
	tallies, err := n.engine.store.Tallies(ctx, n.name, since, each, count)
	return tallies, n.engine.storeError(ctx, err)
}

// Holdings counts the large values, by where they are.
func (n *Namespace) Holdings(ctx context.Context) ([]store.Holding, error) {
	holdings, err := n.engine.store.Holdings(ctx, n.name)
	return holdings, n.engine.storeError(ctx, err)
}
