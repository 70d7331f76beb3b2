package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// Queues returns the one with that name, or all that have a task or a worker, in order.
func (n *Namespace) Queues(ctx context.Context, only string) (all []protocol.Queue, _ error) {
	e := n.engine
	workers, err := n.Workers(ctx, only)
	if err != nil {
		return nil, err
	}
	queues, err := e.store.Queues(ctx, n.name, only, e.now())
	named := func(name string) *protocol.Queue {
		queues[name] = cmp.Or(queues[name], &protocol.Queue{Name: name})
		return queues[name]
	}
	if only != "" {
		named(only)
	}
	for _, w := range workers {
		if w.Live(e.now()) {
			named(w.Queue).Live++
		} else {
			named(w.Queue).Stale++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		all = append(all, *queues[name])
	}
	return all, e.storeError(ctx, err)
}
