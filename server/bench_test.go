package server_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/server"
	"github.com/perdure-dev/perdure/sqlite"
)

// BenchmarkSignals sends 3,000 to one run, eight at a time, on the Durable Workflow route,
// while a Go worker receives them. last/first compares the final tenth with the first.
func BenchmarkSignals(b *testing.B) {
	const signals, tenths, callers = 3000, 10, 8
	engine, web := benchServer(b)
	counter, put := flow.Workflow[flow.None, int]{Name: "counter"}, flow.Signal[int]{Name: "put"}
	worker := flow.NewWorker(engine.Client(), flow.WorkerConfig{})
	counter.Handle(worker, func(ctx *flow.Context, _ flow.None) (sum int, _ error) {
		for range signals {
			n, err := put.Receive(ctx)
			if sum += n; err != nil {
				return 0, err
			}
		}
		return sum, nil
	}, put)
	var working sync.WaitGroup
	defer working.Wait()
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	working.Go(func() { worker.Run(ctx) })

	var took [tenths]time.Duration
	for round := 0; b.Loop(); round++ {
		run, err := counter.Start(ctx, engine.Client(), fmt.Sprint("counter-", round), flow.None{})
		for tenth := 0; tenth < tenths && err == nil; tenth++ {
			began := time.Now()
			var group errgroup.Group
			group.SetLimit(callers)
			for range signals / tenths {
				group.Go(func() error { return benchSignal(web, run.WorkflowID()) })
			}
			err = group.Wait()
			took[tenth] += time.Since(began)
		}
		if err != nil {
			b.Fatal(err)
		}
		if sum, err := run.Result(ctx); sum != signals {
			b.Fatalf("the run received %d: %v", sum, err)
		}
	}
	b.ReportMetric(float64(took[tenths-1])/float64(took[0]), "last/first")
}

func benchServer(b *testing.B) (*perdure.Engine, *httptest.Server) {
	engine, err := perdure.Open(b.Context(), perdure.Config{DB: sqlite.File(filepath.Join(b.TempDir(), "bench.db"))})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = engine.Close() })
	handler, err := server.New(engine, server.Config{})
	if err != nil {
		b.Fatal(err)
	}
	web := httptest.NewServer(handler)
	web.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = 64
	b.Cleanup(web.Close)
	return engine, web
}

func benchSignal(web *httptest.Server, id string) error {
	request, _ := http.NewRequest(http.MethodPost, web.URL+"/api/workflows/"+id+"/signal/put", strings.NewReader(`{"input":[1]}`))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Durable-Workflow-Control-Plane-Version", "2")
	response, err := web.Client().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err != nil || response.StatusCode != http.StatusAccepted {
		return fmt.Errorf("status %d: %s: %w", response.StatusCode, body, err)
	}
	return nil
}
