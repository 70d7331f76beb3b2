package server_test

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/remote/remotetest"
	"github.com/perdure-dev/perdure/server"
)

const token = "secret"

// A world is a real server, engine and database, on a virtual clock and a network
// in memory. Its bubble also fails the test if any goroutine outlives it.
type world struct {
	*testing.T
	caller // holds the token, and names no namespace

	config    server.Config
	limits    perdure.Limits
	storage   perdure.Payloads
	admission perdure.Admission
	log       *bytes.Buffer // set by a test that reads it
	db        *database
	engine    *perdure.Engine
	server    *server.Server
	network   remotetest.Network
	client    *http.Client
	hangUp    func()
	stops     []func()
}

// inWorld runs a test against a server with one token and every default.
func inWorld(t *testing.T, test func(*world)) {
	inWorldWith(t, server.Config{Token: token}, test)
}

func inWorldWith(t *testing.T, config server.Config, test func(*world), prepare ...func(*world)) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) { inWorldOn(t, kind, config, test, prepare...) })
}

// inWorldOn lets prepare change the settings before the engine opens.
func inWorldOn(t *testing.T, kind dbtest.Kind, config server.Config, test func(*world), prepare ...func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
		w := &world{T: t, config: config, db: &database{real: kind.Migrated(t)}}
		w.client = w.network.Client()
		w.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		w.caller = newCaller(w).as(config.Token)
		for _, change := range prepare {
			change(w)
		}
		w.open()
		defer w.close()
		test(w)
	})
}

func (w *world) open() {
	w.Helper()
	var err error
	w.engine, err = perdure.Open(w.Context(), perdure.Config{DB: w.db, Logger: w.config.Logger, Limits: w.limits, Payloads: w.storage, Admission: w.admission})
	w.must(err)
	w.server, err = server.New(w.engine, w.config)
	w.must(err)
	w.hangUp = w.network.Serve(w.server)
}

func (w *world) close() {
	for _, stop := range slices.Backward(w.stops) {
		stop()
	}
	w.hangUp()
	w.settle()
	w.must(w.engine.Close())
	w.pass(time.Second) // net/http lingers on a connection whose request it cut short
}

// restart cuts every connection, and opens the database again after an outage.
func (w *world) restart(outage time.Duration) {
	w.close()
	w.pass(outage)
	w.open()
}

// restartWith is a restart with other limits.
func (w *world) restartWith(limits perdure.Limits) {
	w.limits = limits
	w.restart(0)
}

// mount serves another handler in place of the bare server.
func (w *world) mount(handler http.Handler) {
	w.hangUp()
	w.settle()
	w.hangUp = w.network.Serve(handler)
}

// dial returns a Go client.
func (w *world) dial(remote flow.Remote) *flow.Client {
	w.Helper()
	remote.URL, remote.HTTPClient = cmp.Or(remote.URL, remotetest.URL), w.network.Client()
	client, err := flow.Dial(remote)
	w.must(err)
	return client
}

// serveGo runs a Go worker until the world closes.
func (w *world) serveGo(client *flow.Client, handle func(*flow.Worker)) {
	worker := flow.NewWorker(client, flow.WorkerConfig{Logger: w.config.Logger})
	handle(worker)
	ctx, cancel := context.WithCancel(w.Context())
	stopped := make(chan error, 1)
	go func() { stopped <- worker.Run(ctx) }()
	w.stops = append(w.stops, sync.OnceFunc(func() {
		cancel()
		if err := <-stopped; err != nil {
			w.Errorf("the worker stopped with %v", err)
		}
	}))
}

// patience bounds a wait that would otherwise retry for good if a test broke.
func (w *world) patience() context.Context {
	ctx, cancel := context.WithTimeout(w.Context(), 10*time.Minute)
	w.Cleanup(cancel)
	return ctx
}

// settle returns once nothing more happens without time passing.
func (w *world) settle() { synctest.Wait() }

func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	w.settle()
}

// takes checks how much virtual time passes during a call.
func (w *world) takes(want time.Duration, call func()) {
	w.Helper()
	began := time.Now()
	call()
	if took := time.Since(began); took != want {
		w.Fatalf("it took %v, want %v", took, want)
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(got, want any) {
	w.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		w.Fatalf("(-want +got):\n%s", diff)
	}
}

// fromNow is a time as the wire writes it.
func fromNow(d time.Duration) string {
	return time.Now().Add(d).UTC().Format("2006-01-02T15:04:05.000000Z")
}
