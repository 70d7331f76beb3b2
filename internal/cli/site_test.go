package cli_test

import (
	"errors"
	"log/slog"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/server"
	"github.com/perdure-dev/perdure/sqlite"
)

var quiet = slog.New(slog.DiscardHandler)

// A site is an engine of the test's own, and the flag that leads a command to it.
type site struct {
	t       *testing.T
	client  *flow.Client
	engine  protocol.Engine
	db, url string
	flag    string
}

func newSite(t *testing.T, config server.Config) *site {
	t.Helper()
	db := filepath.Join(t.TempDir(), "test.db")
	opened, err := perdure.Open(t.Context(), perdure.Config{DB: sqlite.File(db), Logger: quiet})
	must(t, err)
	t.Cleanup(func() { must(t, opened.Close()) })
	config.Logger = quiet
	handler, err := server.New(opened, config)
	must(t, err)
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	t.Cleanup(handler.Drain)
	namespace, err := (*engine.Engine)(opened).Served(t.Context(), protocol.DefaultNamespace)
	must(t, err)
	return &site{t: t, client: opened.Client(), engine: namespace, db: db, url: web.URL, flag: "--server=" + web.URL}
}

// bothWays runs a test through a server, and straight on a database.
func bothWays(t *testing.T, test func(*testing.T, *site)) {
	t.Run("server", func(t *testing.T) { test(t, newSite(t, server.Config{})) })
	t.Run("db", func(t *testing.T) {
		s := newSite(t, server.Config{})
		s.flag = "--db=" + s.db
		test(t, s)
	})
}

func (s *site) args(args ...string) []string {
	return slices.Concat([]string{"workflow", s.flag}, args)
}

func (s *site) workflow(args ...string) outcome { return run(s.t, s.args(args...)...) }

// work starts a worker. Until then, runs stay as they were started.
func (s *site) work() {
	worker := flow.NewWorker(s.client, flow.WorkerConfig{Logger: quiet})
	flow.Workflow[any, any]{Name: "echo"}.Handle(worker, func(_ *flow.Context, value any) (any, error) {
		return value, nil
	})
	flow.Workflow[string, flow.None]{Name: "fail"}.Handle(worker, func(_ *flow.Context, message string) (flow.None, error) {
		return flow.None{}, errors.New(message)
	})
	flow.Workflow[flow.None, any]{Name: "await"}.Handle(worker, func(ctx *flow.Context, _ flow.None) (any, error) {
		return flow.Signal[any]{Name: "answer"}.Receive(ctx)
	})
	handleAccount(worker)
	var running sync.WaitGroup
	running.Go(func() { worker.Run(s.t.Context()) })
	s.t.Cleanup(running.Wait)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
