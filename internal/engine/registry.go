package engine

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

const (
	maxCachedWorkers = 10_000
	// keepSilentWorkers is generous, because the official workers never register
	// again: one that was cut off for longer must be restarted.
	keepSilentWorkers = 30 * 24 * time.Hour
)

// The registry caches workers' registrations, so that a poll needs no query.
type registry struct {
	workers   *lru.Cache[workerKey, cachedWorker]
	contracts *lru.Cache[workflowKey, cachedContracts]
	touched   *lru.Cache[workerKey, history.Time]
	epoch     atomic.Int64 // an entry read in an earlier one may be out of date
}

type workerKey struct{ namespace, id string }

type cachedWorker struct {
	*store.Worker
	epoch int64
}

func newRegistry() *registry {
	r := new(registry)
	r.workers, _ = lru.New[workerKey, cachedWorker](maxCachedWorkers) // each fails only for no size
	r.contracts, _ = lru.New[workflowKey, cachedContracts](maxCachedWorkers)
	r.touched, _ = lru.New[workerKey, history.Time](maxCachedWorkers)
	return r
}

func (r *registry) forgetWorkers() { r.epoch.Add(1) }

func (e *Engine) workersChanged() {
	e.registry.forgetWorkers()
	e.store.Announce(store.News{Workers: true})
}

// Worker returns the registration with that id, or nil.
func (n *Namespace) Worker(ctx context.Context, id string) (*store.Worker, error) {
	r, key := n.engine.registry, workerKey{n.name, id}
	epoch := r.epoch.Load()
	if cached, ok := r.workers.Get(key); ok && cached.epoch == epoch {
		return cached.Worker, nil
	}
	if err := protocol.CheckName("worker id", id); err != nil {
		return nil, err
	}
	worker, err := n.engine.store.Worker(ctx, n.name, id)
	if worker != nil {
		r.workers.Add(key, cachedWorker{worker, epoch})
	}
	return worker, n.engine.storeError(ctx, err)
}

// Register records a worker. If its id is in use, the process that had it is
// taken to have ended, and loses its polls and leases.
func (n *Namespace) Register(ctx context.Context, worker *store.Worker) error {
	if err := n.engine.Admit(admission.Finishing); err != nil {
		return err
	}
	e := n.engine
	defer e.workersChanged() // the one that it replaces, and the silent
	previous, err := n.Worker(ctx, worker.ID)
	if previous != nil {
		e.visits.endAll(n.name, worker.ID)
		_, err = n.takeBack(ctx, worker.ID, nil)
	}
	if err != nil {
		return err
	}
	if err := e.store.PutWorker(ctx, n.name, worker, e.now()); err != nil {
		return e.storeError(ctx, err)
	}
	if len(worker.Workflows) > 0 {
		n.welcome(worker.ID, worker.Queue, worker.Workflows)
	}
	return e.storeError(ctx, e.store.RemoveSilentWorkers(ctx, e.now().Add(-keepSilentWorkers)))
}

// Enrol implements [protocol.Engine].
func (n *Namespace) Enrol(ctx context.Context, r protocol.Registration) (protocol.None, error) {
	if err := cmp.Or(r.Check(), n.engine.Admit(admission.Finishing)); err != nil {
		return protocol.None{}, err
	}
	e, w := n.engine, &store.Worker{ID: r.Worker, Queue: r.Queue, Runtime: "go", Workflows: r.Workflows, Activities: r.Activities, Contracts: r.Contracts}
	w.BuildID, w.Definitions, w.Sessions, w.Capabilities = r.Build, r.Definitions, max(r.Sessions, 0), r.Capabilities
	defer e.workersChanged()
	e.registry.touched.Add(workerKey{n.name, w.ID}, e.now())
	return protocol.None{}, e.storeError(ctx, cmp.Or(e.store.PutWorker(ctx, n.name, w, e.now()), e.store.RemoveSilentWorkers(ctx, e.now().Add(-keepSilentWorkers))))
}

// touchLazily is how a Go worker is heard from: when it arrives or has work, so that an idle one costs nothing.
func (n *Namespace) touchLazily(id string) {
	e, key := n.engine, workerKey{n.name, id}
	if last, _ := e.registry.touched.Get(key); id != "" && e.now().Sub(last).Abs() >= store.ReportEvery {
		e.registry.touched.Add(key, e.now())
		e.spawn(func(ctx context.Context) { _, _ = n.Touch(ctx, id, nil) }) // its next task tries again
	}
}

// Touch notes that a worker is alive, and reports whether it is registered.
func (n *Namespace) Touch(ctx context.Context, id string, report []byte) (bool, error) {
	if err := n.engine.Admit(admission.Finishing); err != nil {
		return false, err
	}
	registered, err := n.engine.store.TouchWorker(ctx, n.name, id, n.engine.now(), report)
	return registered, n.engine.storeError(ctx, err)
}

// Deregister forgets a worker, and returns the leases that it still had.
func (n *Namespace) Deregister(ctx context.Context, id string) (freed []store.Lease, registered bool, err error) {
	if err := protocol.CheckName("worker id", id); err != nil {
		return nil, false, err
	}
	registered, err = n.engine.store.RemoveWorker(ctx, n.name, id)
	n.engine.workersChanged() // now, so that no new poll takes what is freed
	if !registered {
		return nil, false, n.engine.storeError(ctx, err)
	}
	n.engine.visits.endAll(n.name, id)
	freed, err = n.takeBack(ctx, id, nil)
	return freed, true, err
}
