package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// queues returns the one with that name, or all that have a task, a worker or a cap, in order.
func (n *Namespace) queues(ctx context.Context, only string, workers []store.Worker) (all []protocol.Queue, _ error) {
	e := n.engine
	queues, err := e.store.Queues(ctx, n.name, only, e.now())
	named := func(name string) *protocol.Queue {
		queues[name] = cmp.Or(queues[name], &protocol.Queue{Name: name})
		return queues[name]
	}
	if only != "" {
		named(only)
	}
	for _, c := range e.tenant(n.name).caps {
		if only == "" && c.Queue != "" && c.Queue != protocol.Each {
			named(c.Queue)
		}
	}
	for _, w := range workers {
		if w.Live(e.now()) {
			named(w.Queue).Live++
		} else {
			named(w.Queue).Stale++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(queues)) {
		queues[name].Caps = slices.DeleteFunc(slices.Clone(e.tenant(n.name).caps), func(c protocol.Cap) bool { return !c.Covers(name) })
		all = append(all, *queues[name])
	}
	return all, e.storeError(ctx, err)
}

// Fleet implements [protocol.Engine].
func (n *Namespace) Fleet(ctx context.Context, r protocol.FleetRequest) (fleet protocol.Fleet, _ error) {
	workers, err := n.Workers(ctx, r.Queue)
	if err != nil {
		return fleet, err
	}
	for _, w := range workers {
		fleet.Workers = append(fleet.Workers, protocol.Worker{
			ID: w.ID, Queue: w.Queue, Runtime: w.Runtime, SDKVersion: w.SDKVersion, Build: w.BuildID, Workflows: w.Workflows, Activities: w.Activities,
			RegisteredAt: w.RegisteredAt, HeardAt: w.HeardAt, Live: w.Live(n.engine.now()),
		})
	}
	fleet.Queues, err = n.queues(ctx, r.Queue, workers)
	return fleet, err
}

// maxShown bounds the leases and lanes that a queue's description has.
const maxShown = 100

// Leases returns those of a queue that end soonest.
func (n *Namespace) Leases(ctx context.Context, queue string) ([]store.Lease, error) {
	leases, err := n.engine.store.QueueLeases(ctx, n.name, queue, maxShown)
	return leases, n.engine.storeError(ctx, err)
}

// Lanes returns a queue's longest.
func (n *Namespace) Lanes(ctx context.Context, queue string) ([]store.Lane, error) {
	lanes, err := n.engine.store.Lanes(ctx, n.name, queue, maxShown)
	return lanes, n.engine.storeError(ctx, err)
}

// Room returns how many more tasks a cap lets through now.
func (n *Namespace) Room(ctx context.Context, c protocol.Cap) (int, error) {
	applied := store.Cap{Cap: c, Namespace: n.name, Now: n.engine.now()}
	usage, err := n.engine.store.Usage(ctx, applied)
	room, _ := applied.Room(usage)
	return room, n.engine.storeError(ctx, err)
}
