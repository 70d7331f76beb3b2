package engine_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// threshold is the size from which a value is stored outside history.
const threshold = 64 << 10

// A fixture is a real engine on a real database, as a server sees one of its namespaces.
type fixture struct {
	*engine.Namespace
	t       *testing.T
	ctx     context.Context
	where   dbtest.DB
	engine  *engine.Engine
	db      *database
	skipped *atomic.Int64 // how far the engine's clock is ahead
}

// run calls test with a new fixture, on a virtual clock.
func run(t *testing.T, test func(*testing.T, *fixture)) {
	t.Helper()
	dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) {
		synctest.Test(t, func(t *testing.T) { test(t, open(t, kind.Migrated(t))) })
	})
}

func TestMain(m *testing.M) { dbtest.Main(m) }

func open(t *testing.T, where dbtest.DB) *fixture {
	t.Helper()
	driver, err := where.Open(t.Context())
	must(t, err)
	f := &fixture{t: t, ctx: t.Context(), where: where, db: &database{Driver: driver}, skipped: new(atomic.Int64)}
	now := func() time.Time { return time.Now().Add(time.Duration(f.skipped.Load())) }
	f.engine, err = engine.Open(f.ctx, engine.Config{Driver: f.db, Logger: slog.New(slog.NewTextHandler(t.Output(), nil)), Now: now, Payloads: payload.Config{Threshold: threshold}})
	must(t, err)
	t.Cleanup(func() { must(t, f.engine.Close()) })
	f.Namespace, err = f.engine.Served(f.ctx, protocol.DefaultNamespace)
	must(t, err)
	synctest.Wait()
	return f
}

// restart leaves only what is on disk.
func (f *fixture) restart() {
	f.t.Helper()
	must(f.t, f.engine.Close())
	*f = *open(f.t, f.where)
}

// beside opens a second engine on the database. Each hears the other's news.
func (f *fixture) beside() *fixture {
	f.t.Helper()
	other := open(f.t, f.where)
	f.db.peer.Store(other.db)
	other.db.peer.Store(f.db)
	return other
}

// skip sets the clock forward.
func (f *fixture) skip(d time.Duration) { f.skipped.Add(int64(d)) }

// inNewNamespace returns the same engine, as another tenant sees it.
func (f *fixture) inNewNamespace(name string) *fixture {
	f.t.Helper()
	_, err := f.PutNamespace(f.ctx, protocol.NamespaceRequest{Name: name})
	must(f.t, err)
	other := *f
	other.Namespace, err = f.engine.Served(f.ctx, name)
	must(f.t, err)
	return &other
}

func text(s string) history.Payload {
	w := avro.NewWriter()
	w.String(s)
	return w.Frame
}

func order(id string) protocol.StartRequest {
	return protocol.StartRequest{WorkflowID: id, Workflow: "order", Queue: "default", Input: text(id)}
}

func ref(id string) protocol.RunRef { return protocol.RunRef{WorkflowID: id} }

func (f *fixture) start(request protocol.StartRequest) protocol.StartReply {
	f.t.Helper()
	reply, err := f.Start(f.ctx, request)
	must(f.t, err)
	return reply
}

// signal uses the name as the request id too.
func (f *fixture) signal(id, name string) {
	if _, err := f.Signal(f.ctx, protocol.SignalRequest{RunRef: ref(id), Name: name, Input: text(name), RequestID: name}); err != nil {
		f.t.Errorf("signal %s: %v", name, err)
	}
}

func (f *fixture) stop(id string, as protocol.Status) {
	f.t.Helper()
	_, err := f.Stop(f.ctx, protocol.StopRequest{RunRef: ref(id), As: as, Reason: "enough"})
	must(f.t, err)
}

// wantHistory takes each signal by its name, and any other event by its type.
func (f *fixture) wantHistory(id string, want ...string) {
	f.t.Helper()
	page, err := f.History(f.ctx, protocol.HistoryRequest{RunRef: ref(id)})
	must(f.t, err)
	var got []string
	for _, e := range page.Events {
		if signal, ok := e.Body.(*history.SignalReceived); ok {
			got = append(got, signal.Name)
		} else {
			got = append(got, e.Body.Type().String())
		}
	}
	equal(f.t, "history", want, got)
}

// A database counts commits and queries, can hold up commits, and passes on news
// only to its peer or when told to.
type database struct {
	store.Driver
	commits, queries, rows, execs atomic.Int64
	transactions                  atomic.Int64
	listener                      atomic.Pointer[store.Listener]
	peer                          atomic.Pointer[database]
	gate                          atomic.Pointer[func()] // called before each commit
	hidesMessages, hidesWakeups   atomic.Bool
	// instead, if set, stands in for the next commit that writes to a store.
	instead atomic.Pointer[func(commit func() error) error]
}

func (db *database) Commit(ctx context.Context, writes []*store.Write) error {
	if gate := db.gate.Load(); gate != nil {
		(*gate)()
	}
	db.commits.Add(1)
	defer func() { db.Announce(store.NewsOf(writes)) }()
	if store.IsGuarded(writes) {
		if instead := db.instead.Swap(nil); instead != nil {
			return (*instead)(func() error { return db.Driver.Commit(ctx, writes) })
		}
	}
	return db.Driver.Commit(ctx, writes)
}

func (db *database) Query(ctx context.Context, query string, args []any, visit func(store.Row) (bool, error)) error {
	db.queries.Add(1)
	if db.hidesMessages.Load() && strings.Contains(query, "perdure_messages") || db.hidesWakeups.Load() && strings.Contains(query, "perdure_wakeups") {
		return nil
	}
	return db.Driver.Query(ctx, query, args, func(row store.Row) (bool, error) {
		db.rows.Add(1)
		return visit(row)
	})
}

func (db *database) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	db.execs.Add(1)
	return db.Driver.Exec(ctx, statement, args...)
}

func (db *database) Transact(ctx context.Context, lock string, work func(context.Context, store.Tx) error) error {
	db.transactions.Add(1)
	return db.Driver.Transact(ctx, lock, work)
}

func (db *database) Watch(_ context.Context, listener store.Listener) { db.listener.Store(&listener) }

func (db *database) Announce(news store.News) {
	if peer := db.peer.Load(); peer != nil {
		(*peer.listener.Load()).Hear(news)
	}
}

func (db *database) hint(news store.News) {
	(*db.listener.Load()).Hear(news)
	synctest.Wait()
}

func (db *database) stall() (resume func()) {
	gate := make(chan struct{})
	db.gate.Store(new(func() { <-gate }))
	return func() { close(gate) }
}

// begin runs call until it blocks or returns. wait gives its results.
func begin[T any](call func() (T, error)) (wait func() (T, error)) {
	var value T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		value, err = call()
	}()
	synctest.Wait()
	return func() (T, error) { <-done; return value, err }
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, want, got error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got the error %v, want %v", got, want)
	}
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
