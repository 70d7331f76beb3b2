package flow_test

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/sqlite"
)

// BenchmarkCheck times the gate, on a new engine, over runs that wait after three steps.
// peak-MiB is the most that the heap held, with its garbage and the engine's share.
func BenchmarkCheck(b *testing.B) {
	for _, runs := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(runs), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "bench.db")
			leaveOpen(b, path, runs)
			engine := orExit(perdure.Open(b.Context(), perdure.Config{DB: sqlite.File(path)}))
			defer engine.Close()
			worker := flow.NewWorker(engine.Client(), flow.WorkerConfig{})
			benchParent.Handle(worker, stepsThenSignal)

			peak := watchHeap()
			for b.Loop() {
				if report := orExit(worker.Check(b.Context(), flow.CheckOptions{})); report.Checked != runs || report.Verdict != "ok" {
					b.Fatal(report)
				}
			}
			b.ReportMetric(float64(peak())/(1<<20), "peak-MiB")
			b.ReportMetric(float64(runs*b.N)/b.Elapsed().Seconds(), "runs/s")
		})
	}
}

func stepsThenSignal(ctx *flow.Context, steps int) (flow.None, error) {
	for range steps {
		_ = benchStep(ctx).Wait(ctx)
	}
	return proceed.Receive(ctx)
}

func leaveOpen(b *testing.B, path string, runs int) {
	client, stop := benchEngine(b, path, stepsThenSignal)
	defer stop()
	var starts errgroup.Group
	starts.SetLimit(64)
	for i := range runs {
		starts.Go(func() error { return errOf(benchParent.Start(b.Context(), client, fmt.Sprint(i), 3)) })
	}
	orExit(0, starts.Wait())
	for busy := true; busy; {
		busy = false
		for _, err := range client.Runs(b.Context(), flow.Filter{Reasons: []flow.Reason{flow.ReasonWorking, flow.ReasonNoWorker}}) {
			busy = orExit(true, err)
		}
	}
}

// watchHeap samples the heap until peak is called.
func watchHeap() (peak func() uint64) {
	runtime.GC()
	ctx, stop := context.WithCancel(context.Background())
	var most uint64
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			metrics.Read(sample)
			most = max(most, sample[0].Value.Uint64())
		}
	})
	return func() uint64 {
		stop()
		watcher.Wait()
		return most
	}
}
