package engine_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const cachedRuns = 32

var (
	counter = flow.Store[int]{Name: "counter"}
	// These take the id of a counter. One adds 1 to it, and the other returns it once it is negative.
	adder  = flow.Workflow[string, flow.None]{Name: "adder"}
	waiter = flow.Workflow[string, int]{Name: "waiter"}
)

func (f *fixture) client() *flow.Client { return f.clientOf(protocol.DefaultNamespace) }

func (f *fixture) clientOf(namespace string) *flow.Client {
	return flow.NewClient(f.engine.InProcess(namespace))
}

// work runs a Go worker until stop is called or the test ends.
func work(t testing.TB, client *flow.Client, cacheSize int, handle func(*flow.Worker)) (stop func()) {
	return workWith(t, client, flow.WorkerConfig{CacheSize: cacheSize}, handle)
}

func workWith(t testing.TB, client *flow.Client, config flow.WorkerConfig, handle func(*flow.Worker)) (stop func()) {
	config.Logger = slog.New(slog.DiscardHandler)
	worker := flow.NewWorker(client, config)
	handle(worker)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- worker.Run(ctx) }()
	stop = sync.OnceFunc(func() { cancel(); must(t, <-stopped) })
	t.Cleanup(stop)
	return stop
}

// handleCounters calls saw each time that a run looks at its counter.
func handleCounters(saw func(run string, n int)) func(*flow.Worker) {
	return func(w *flow.Worker) {
		adder.Handle(w, func(ctx *flow.Context, id string) (none flow.None, _ error) {
			run := ctx.WorkflowID()
			return none, counter.At(id).Update(ctx, func(n *int) error { saw(run, *n); *n++; return nil })
		})
		waiter.Handle(w, func(ctx *flow.Context, id string) (int, error) {
			run := ctx.WorkflowID()
			return flow.When(ctx, counter.At(id), func(n int) (int, bool) { saw(run, n); return n, n < 0 })
		})
	}
}

// looks holds the states that each run has seen.
type looks struct {
	mu   sync.Mutex
	seen map[string][]int
}

func (f *fixture) workOnCounters() (_ *looks, stop func()) {
	l := &looks{seen: map[string][]int{}}
	return l, work(f.t, f.client(), cachedRuns, handleCounters(func(run string, n int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.seen[run] = append(l.seen[run], n)
	}))
}

// drain returns those since it was last called, once nothing is happening.
func (l *looks) drain() (seen map[string][]int) {
	synctest.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	seen, l.seen = l.seen, map[string][]int{}
	return seen
}

// waitFor starts runs that wait for a counter, and returns once they doze.
func (f *fixture) waitFor(id string, runs ...string) {
	f.t.Helper()
	for _, run := range runs {
		must(f.t, errOf(waiter.Start(f.ctx, f.client(), run, id)))
	}
	synctest.Wait()
}

func (f *fixture) set(id string, to int) {
	if _, err := counter.Change(f.ctx, f.client(), id, func(n *int) error { *n = to; return nil }); err != nil {
		f.t.Errorf("setting %s: %v", id, err)
	}
}

func (f *fixture) count(id string) int {
	f.t.Helper()
	now, err := counter.Read(f.ctx, f.client(), id)
	must(f.t, err)
	return now.State
}

func (f *fixture) rowsOf(table string) (n int) {
	f.t.Helper()
	must(f.t, f.db.Driver.Query(f.ctx, `SELECT count(*) FROM `+table, nil, func(row protocol.Row) (bool, error) { return false, row.Scan(&n) }))
	return n
}

func errOf[T any](_ T, err error) error { return err }
