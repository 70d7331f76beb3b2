//go:build unix

package engine_test

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// BenchmarkWaitingRuns compares 10,000 runs, each waiting for a store of its own, with 10. It has a
// length of its own, so give it -benchtime 1x. CPU time is this process's, without PostgreSQL's.
func BenchmarkWaitingRuns(b *testing.B) {
	for _, kind := range dbtest.Kinds {
		b.Run(string(kind), func(b *testing.B) {
			few, many := measureWaiting(b, kind, 10), measureWaiting(b, kind, 10_000)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(few.idle.Seconds()*1e3, "idle-cpu-ms/s@10")
			b.ReportMetric(many.idle.Seconds()*1e3, "idle-cpu-ms/s@10000")
			b.ReportMetric(few.write.Seconds()*1e3, "write-ms@10")
			b.ReportMetric(many.write.Seconds()*1e3, "write-ms@10000")
			b.ReportMetric(float64(many.write)/float64(few.write), "write-ratio")
			b.ReportMetric(float64(many.writeCPU)/float64(few.writeCPU), "write-cpu-ratio")
			b.ReportMetric(float64(many.goroutines), "goroutines@10000")
		})
	}
}

type waitingCost struct {
	idle       time.Duration // CPU time in a second
	write      time.Duration // median, from a write until its watcher has looked
	writeCPU   time.Duration // mean
	goroutines int
}

func measureWaiting(b *testing.B, kind dbtest.Kind, runs int) (cost waitingCost) {
	const idleSeconds, writes = 10, 500
	ctx, db := b.Context(), kind.New(b)
	db.Poll = 0 // as it is by default
	e, err := perdure.Open(ctx, perdure.Config{DB: db})
	must(b, err)
	defer e.Close()
	client, looked := e.Client(), make(chan int, writes)
	defer work(b, client, 0, handleCounters(func(_ string, n int) {
		if n > 0 {
			looked <- n
		}
	}))()

	var starts errgroup.Group
	starts.SetLimit(64)
	for n := range runs {
		starts.Go(func() error { return errOf(waiter.Start(ctx, client, fmt.Sprint(n), fmt.Sprint(n))) })
	}
	must(b, starts.Wait())
	const dozers = `SELECT count(*) FROM perdure_tasks WHERE fence < 0 AND ready_at = 0`
	for dozing, handle := 0, db.SQL(b); dozing < runs; time.Sleep(100 * time.Millisecond) {
		must(b, handle.QueryRowContext(ctx, dozers).Scan(&dozing))
	}
	time.Sleep(protocol.LeaseTerm + time.Second) // the timers that were set for leases go off
	debug.FreeOSMemory()

	before := cpuTime(b)
	time.Sleep(idleSeconds * time.Second)
	cost.idle, cost.goroutines = (cpuTime(b)-before)/idleSeconds, runtime.NumGoroutine()

	var took []time.Duration
	before = cpuTime(b)
	for n := 1; n <= writes; n++ {
		began := time.Now()
		must(b, errOf(counter.Change(ctx, client, fmt.Sprint(n%10), func(state *int) error { *state = n; return nil })))
		for seen := 0; seen != n; {
			seen = <-looked
		}
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	cost.write, cost.writeCPU = took[writes/2], (cpuTime(b)-before)/writes
	return cost
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
