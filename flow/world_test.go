package flow_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
)

// A mode is one way of running the same test.
type mode struct {
	name    string
	evicted bool // the run is evicted and replayed after each event
	remote  bool // the client and workers reach the engine over HTTP
}

var (
	cached   = mode{name: "cached"}
	evicted  = mode{name: "evicted", evicted: true}
	overHTTP = mode{name: "remote", remote: true}
	modes    = []mode{cached, evicted, overHTTP}
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// A world is a real engine on a real database, on a virtual clock. Its bubble also
// fails the test if any goroutine outlives it.
type world struct {
	*testing.T
	mode
	ctx    context.Context
	db     dbtest.DB
	config perdure.Config // of the next engine to open
	engine *perdure.Engine
	client *flow.Client
	logs   logBuffer
	stops  []func()
	fault  atomic.Pointer[fault]
	wire
}

func inEachMode(t *testing.T, test func(*world)) {
	t.Parallel()
	for _, m := range modes {
		inMode(t, m, test)
	}
}

func inMode(t *testing.T, m mode, test func(*world)) {
	t.Run(m.name, func(t *testing.T) {
		dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) {
			if testing.Short() && kind == dbtest.Postgres && (m.evicted || m.remote) {
				t.Skip("a short run takes PostgreSQL in one mode")
			}
			inWorld(t, m, kind, test)
		})
	})
}

// inOneWorld is for a test to which neither the mode nor the database matters.
func inOneWorld(t *testing.T, test func(*world)) {
	t.Parallel()
	inWorld(t, cached, dbtest.SQLite, test)
}

func inWorld(t *testing.T, m mode, kind dbtest.Kind, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, m, kind)
		defer w.close()
		test(w)
	})
}

func newWorld(t *testing.T, m mode, kind dbtest.Kind) *world {
	w := &world{T: t, mode: m, ctx: t.Context(), db: kind.Migrated(t)}
	w.open()
	return w
}

func (w *world) logger() *slog.Logger { return slog.New(slog.NewTextHandler(&w.logs, nil)) }

func (w *world) open() {
	w.Helper()
	var err error
	w.config.DB, w.config.Logger = faultyDB{w.db, &w.fault}, w.logger()
	w.engine, err = perdure.Open(w.ctx, w.config)
	w.must(err)
	if w.client = w.engine.Client(); w.remote {
		w.listen()
		w.client = w.dial(flow.Remote{Token: token})
	}
}

func (w *world) close() {
	for _, stop := range w.stops {
		stop()
	}
	w.closeEngine()
	if w.Failed() {
		w.Log(w.logs.String())
	}
}

func (w *world) closeEngine() {
	if w.remote {
		w.hangUp()
	}
	w.must(w.engine.Close())
}

// restart stops every worker and the engine, and opens the database again.
func (w *world) restart() {
	w.close()
	w.open()
}

func (w *world) newWorker(config flow.WorkerConfig) *flow.Worker {
	if config.Logger = w.logger(); w.evicted {
		config.CacheSize = -1
	}
	return flow.NewWorker(w.client, config)
}

// serve runs a worker until stop is called or the world closes.
func (w *world) serve(handle func(*flow.Worker)) (stop func()) {
	return w.serveWith(flow.WorkerConfig{}, handle)
}

func (w *world) serveWith(config flow.WorkerConfig, handle func(*flow.Worker)) (stop func()) {
	worker := w.newWorker(config)
	handle(worker)
	ctx, cancel := context.WithCancel(w.ctx)
	stopped := make(chan error, 1)
	go func() { stopped <- worker.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-stopped; err != nil {
			w.Errorf("the worker stopped with %v", err)
		}
	})
	w.stops = append(w.stops, stop)
	return stop
}

// settle returns once nothing more happens without time passing.
func (w *world) settle() { synctest.Wait() }

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	w.settle()
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(got, want any, options ...cmp.Option) {
	w.Helper()
	if diff := cmp.Diff(want, got, cmp.Options(options), cmp.AllowUnexported(flow.Summary{})); diff != "" {
		w.Fatalf("(-want +got):\n%s", diff)
	}
}

func (w *world) contains(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Fatalf("%q lacks %q", text, part)
		}
	}
}

// id is the workflow id of a test's only run.
const id = "test"

func (w *world) describe() flow.Description {
	w.Helper()
	return w.describeID(id)
}

func (w *world) describeID(id string) flow.Description {
	w.Helper()
	w.settle()
	description, err := w.client.Describe(w.ctx, id)
	w.must(err)
	return description
}

func (w *world) history() (events []flow.Event) {
	w.Helper()
	for event, err := range w.client.History(w.ctx, id) {
		w.must(err)
		events = append(events, event)
	}
	return events
}

func (w *world) eventTypes() (types []string) {
	w.Helper()
	for _, event := range w.history() {
		types = append(types, event.Type)
	}
	return types
}

func (w *world) payloads(eventType string) (payloads []map[string]any) {
	w.Helper()
	for _, event := range w.history() {
		if event.Type == eventType {
			var payload map[string]any
			w.must(json.Unmarshal(event.Payload, &payload))
			payloads = append(payloads, payload)
		}
	}
	return payloads
}

// script declares the test's workflow, which takes no input.
func script[Out any]() flow.Workflow[flow.None, Out] {
	return flow.Workflow[flow.None, Out]{Name: "script"}
}

func handler[Out any](fn func(*flow.Context) (Out, error)) func(*flow.Worker) {
	return func(worker *flow.Worker) {
		script[Out]().Handle(worker, func(ctx *flow.Context, _ flow.None) (Out, error) { return fn(ctx) })
	}
}

func (w *world) start() {
	w.Helper()
	w.startWith(flow.Options{})
}

func (w *world) startWith(options flow.Options) (runID string) {
	w.Helper()
	started, err := script[flow.None]().With(options).Start(w.ctx, w.client, id, flow.None{})
	w.must(err)
	w.settle()
	return started.RunID()
}

func (w *world) cancel(cleanup time.Duration) {
	w.Helper()
	w.must(errOf(w.client.Cancel(w.ctx, id, flow.CancelOptions{Reason: "no longer wanted", Cleanup: cleanup})))
	w.settle()
}

// closedAs checks how a run ended, and how long after its start.
func (w *world) closedAs(id string, status flow.Status, after time.Duration) {
	w.Helper()
	d := w.describeID(id)
	w.equal([]any{d.Status, d.ClosedAt.Sub(d.StartedAt)}, []any{status, after})
}

// outcome waits for the test's run, for longer than any test's timers take.
func outcome[Out any](w *world) (Out, error) {
	ctx, cancel := context.WithTimeout(w.ctx, time.Hour)
	defer cancel()
	return script[Out]().Result(ctx, w.client, id)
}

func result[Out any](w *world) Out {
	w.Helper()
	out, err := outcome[Out](w)
	w.must(err)
	return out
}

// run serves fn, starts it and returns its result.
func run[Out any](w *world, fn func(*flow.Context) (Out, error)) Out {
	w.Helper()
	w.serve(handler(fn))
	w.start()
	return result[Out](w)
}

var proceed = flow.Signal[flow.None]{Name: "proceed"}

func (w *world) proceed() {
	w.Helper()
	w.must(errOf(proceed.Send(w.ctx, w.client, id, flow.None{})))
	w.settle()
}

// A journal notes what happened, from any goroutine.
type journal[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (j *journal[T]) add(entry T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entries = append(j.entries, entry)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.entries)
}

// noted is a step that returns its name, and notes each time that it runs.
func noted(ctx *flow.Context, ran *journal[string], name string) (string, error) {
	return flow.Step(ctx, name, func(context.Context) (string, error) {
		ran.add(name)
		return name, nil
	})
}

// later is a coroutine with that outcome after d.
func later[T any](ctx *flow.Context, d time.Duration, value T, failure error) *flow.Future[T] {
	return flow.Go(ctx, func(ctx *flow.Context) (zero T, _ error) {
		if err := flow.Sleep(ctx, d); err != nil {
			return zero, err
		}
		return value, failure
	})
}

// untilCancelled is work that never ends by itself.
func untilCancelled(ctx context.Context) (int, error) {
	<-ctx.Done()
	return 0, ctx.Err()
}

type logBuffer struct{ journal[[]byte] }

func (b *logBuffer) Write(line []byte) (int, error) {
	b.add(bytes.Clone(line))
	return len(line), nil
}

func (b *logBuffer) String() string { return string(bytes.Join(b.all(), nil)) }

func errOf[T any](_ T, err error) error { return err }
