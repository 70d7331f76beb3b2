package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/bench"
	"github.com/perdure-dev/perdure/sqlite"
)

var soakFor = flag.Duration("soak", 20*time.Minute, "how long BenchmarkSoak runs")

var (
	soakParent = flow.Workflow[bench.Job, bench.Job]{Name: "soak"}
	soakChild  = flow.Workflow[bench.Job, bench.Job]{Name: "soak-child"}
	soakNext   = flow.Activity[bench.Job, bench.Job]{Name: "soak-next"}
	soakSignal = flow.Signal[flow.None]{Name: "soak"}
	soakTag    = flow.Attribute[string]{Name: "payload"}
	soakOutput = flow.Output[string]{Name: "progress"}
)

// handleSoak takes a job's three steps as a step, an activity and a child, with more between them.
func handleSoak(w *flow.Worker) {
	soakNext.Handle(w, func(ctx context.Context, job bench.Job) (bench.Job, error) { return job.Next(), nil })
	soakChild.Handle(w, func(ctx *flow.Context, job bench.Job) (bench.Job, error) {
		return job.Next(), flow.Sleep(ctx, time.Millisecond)
	})
	soakParent.Handle(w, func(ctx *flow.Context, job bench.Job) (bench.Job, error) {
		_, signalErr := soakSignal.Receive(ctx)
		job, stepErr := flow.Step(ctx, "next", func(context.Context) (bench.Job, error) { return job.Next(), nil })
		job, activityErr := soakNext.Call(ctx, job)
		job, childErr := soakChild.Call(ctx, job)
		return job, errors.Join(signalErr, stepErr, activityErr, childErr,
			flow.UpsertAttributes(ctx, soakTag.With(job.Payload)), soakOutput.AppendFrom(ctx, job.Payload))
	})
}

// BenchmarkSoak runs a mixed load flat out with retention on. It prints each twentieth of the
// time, and reports the median of the last five against that of five after the first two.
func BenchmarkSoak(b *testing.B) {
	path := filepath.Join(b.TempDir(), "perdure.db")
	engine, err := perdure.Open(b.Context(), perdure.Config{DB: sqlite.File(path), Retention: 10 * time.Second})
	check(b, err)
	defer engine.Close()
	worker := flow.NewWorker(engine.Client(), flow.WorkerConfig{})
	handleSoak(worker)
	ctx, stop := context.WithCancel(b.Context())
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	working.Go(func() { worker.Run(ctx) })
	run := func(ctx context.Context, id string, job bench.Job) (bench.Job, error) {
		if _, err := soakParent.SignalWithStart(ctx, engine.Client(), id, job, soakSignal.With(flow.None{})); err != nil {
			return job, err
		}
		return soakParent.Result(ctx, engine.Client(), id)
	}

	names := []string{"runs/s", "heap-MiB", "goroutines", "wal-MiB", "file-MiB"}
	series := make([][]float64, len(names))
	for b.Loop() {
		fmt.Println(strings.Join(names, "\t"))
		for range 20 {
			report, err := bench.Measure(ctx, bench.Load{Workload: bench.Workload{Steps: 3}, Concurrency: 64, Duration: *soakFor / 20}, run)
			check(b, err)
			runtime.GC()
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			for i, value := range []float64{report.WorkflowsPerSecond, mebibytes(memory.HeapAlloc), float64(runtime.NumGoroutine()), sizeOf(b, path+"-wal"), sizeOf(b, path)} {
				series[i] = append(series[i], value)
				fmt.Printf("%.1f\t", value)
			}
			fmt.Println()
		}
	}
	median := func(five []float64) float64 { return slices.Sorted(slices.Values(five))[2] }
	for i, values := range series {
		b.ReportMetric(median(values[len(values)-5:])/median(values[2:7]), "late/early-"+names[i])
	}
}

func mebibytes[N int64 | uint64](bytes N) float64 { return float64(bytes) / (1 << 20) }

func sizeOf(b *testing.B, path string) float64 {
	info, err := os.Stat(path)
	check(b, err)
	return mebibytes(info.Size())
}
