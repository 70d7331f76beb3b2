package bundle_test

import (
	"context"
	_ "embed"
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/sqlite"
)

// frozen is a paused run of [order] that has been charged, and waits for its signal. Its input
// is a large value, and [key] signed it. Never rewrite it: every release must import it.
//
//go:embed testdata/version1.json
var frozen []byte

const key = "test key"

var (
	order   = flow.Workflow[string, string]{Name: "order"}
	charge  = flow.Activity[int, string]{Name: "charge"}
	approve = flow.Signal[string]{Name: "approve"}
	input   = strings.Repeat("é", 600)
)

// serve returns a new engine with a worker, whose activity has the given result.
func serve(t *testing.T, charged string) (protocol.Engine, *flow.Client) {
	t.Helper()
	logger := slog.New(slog.DiscardHandler)
	opened, err := perdure.Open(t.Context(), perdure.Config{DB: sqlite.File(filepath.Join(t.TempDir(), "test.db")), Logger: logger, Payloads: perdure.Payloads{Threshold: 1024}})
	must(t, err)
	worker := flow.NewWorker(opened.Client(), flow.WorkerConfig{Logger: logger})
	charge.Handle(worker, func(context.Context, int) (string, error) { return charged, nil })
	order.Handle(worker, func(ctx *flow.Context, input string) (string, error) {
		receipt, err := charge.Call(ctx, 7)
		if err != nil {
			return "", err
		}
		by, err := approve.Receive(ctx)
		return input + receipt + by, err
	})
	var running sync.WaitGroup
	running.Go(func() { _ = worker.Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		must(t, opened.Close())
	})
	return (*engine.Engine)(opened).InProcess(protocol.DefaultNamespace), opened.Client()
}

func TestTheFrozenBundleImportsAndGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		e, client := serve(t, " new")
		imported, err := e.Import(ctx, protocol.ImportRequest{Bundle: frozen, SigningKey: key})
		must(t, err)
		_, err = approve.Send(ctx, client, "order-42", " ana")
		must(t, err)
		resumed, err := e.Intervene(ctx, protocol.InterveneRequest{RunRef: imported.RunRef, Action: protocol.Resume})
		must(t, err)
		got, err := order.Result(ctx, client, "order-42")
		if got != input+" old ana" || !resumed.Changed {
			t.Errorf("the run ended with %q (%v), and paused was %v", got, err, resumed.Changed)
		}
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
