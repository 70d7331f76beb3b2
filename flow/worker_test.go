package flow_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func TestStopLetsWorkFinish(t *testing.T) {
	forEachUnit(t, func(w *world, u unit) {
		var calls journal[bool]
		work := u(flow.Retry{}, func(ctx context.Context) (int, error) {
			calls.add(true)
			time.Sleep(3 * time.Second)
			return 1, ctx.Err()
		})
		stop := w.serve(work)
		w.start()
		stop()
		w.equal(len(w.payloads("ActivityCompleted")), 1)
		w.serve(work)
		w.equal([]int{result[int](w), len(calls.all())}, []int{1, 1})
	})
}

func TestStopChangesNoOutcomeAndHandsBackAtOnce(t *testing.T) {
	for name, block := range map[string]func(context.Context, <-chan struct{}) error{
		"work that heeds its context": func(ctx context.Context, _ <-chan struct{}) error { <-ctx.Done(); return ctx.Err() },
		"work that does not":          func(_ context.Context, release <-chan struct{}) error { <-release; return errSoldOut },
	} {
		t.Run(name, func(t *testing.T) {
			forEachUnit(t, func(w *world, u unit) {
				release := make(chan struct{})
				stop := w.serveWith(flow.WorkerConfig{StopTimeout: time.Second}, u(flow.Retry{}, func(ctx context.Context) (int, error) {
					return 0, block(ctx, release)
				}))
				w.start()
				stop()
				close(release)
				w.serve(u(flow.Retry{}, func(ctx context.Context) (int, error) { return flow.AttemptOf(ctx).Number, nil }))
				w.equal(w.describe().Status, flow.StatusCompleted)
				w.equal(result[int](w), 1)
			})
		})
	}
}

func TestStopStartsNoNewStep(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		workflow := handler(func(ctx *flow.Context) (string, error) {
			_, _ = flow.Step(ctx, "slow", func(context.Context) (int, error) { time.Sleep(time.Second); return 0, nil })
			return noted(ctx, &ran, "next")
		})
		stop := w.serve(workflow)
		w.start()
		stop()
		w.equal(len(ran.all()), 0)
		w.serve(workflow)
		w.equal(w.describe().Status, flow.StatusCompleted)
	})
}

func TestClosingTheEngineEndsEveryWait(t *testing.T) {
	forEachUnit(t, func(w *world, u unit) {
		if w.remote {
			w.Skip("a server may be back, so its callers wait")
		}
		worker := w.newWorker(flow.WorkerConfig{})
		u(flow.Retry{}, func(ctx context.Context) (int, error) { <-ctx.Done(); return 0, ctx.Err() })(worker)
		ended := make(chan error)
		go func() { ended <- worker.Run(w.ctx) }()
		w.start()
		go func() { _, err := outcome[int](w); ended <- err }()
		w.settle()
		w.must(w.engine.Close())
		w.is(<-ended, flow.ErrEngineClosed)
		w.is(<-ended, flow.ErrEngineClosed)
		w.is(errOf(put.Send(w.ctx, w.client, id, 1)), flow.ErrEngineClosed)

		w.open()
		w.serve(u(flow.Retry{}, func(context.Context) (int, error) { return 1, nil }))
		w.equal(w.describe().Status, flow.StatusCompleted)
	})
}

func TestBacklogIsServedInOrderWithinTheLimit(t *testing.T) {
	inEachMode(t, func(w *world) {
		const runs, limit = 30, 4
		numbered := flow.Workflow[int, int]{Name: "numbered"}
		began := time.Now()
		var running, most atomic.Int64
		var group sync.WaitGroup
		for n := range runs {
			started, err := numbered.Start(w.ctx, w.client, fmt.Sprint("run", n), n)
			w.must(err)
			group.Go(func() {
				if second, err := started.Result(w.ctx); err != nil || second != n/limit {
					w.Errorf("run %d began in second %d: %v", n, second, err)
				}
			})
		}
		w.serveWith(flow.WorkerConfig{MaxWorkflows: limit, CacheSize: 2}, func(worker *flow.Worker) {
			numbered.Handle(worker, func(ctx *flow.Context, _ int) (int, error) {
				return flow.Step(ctx, "hold", func(context.Context) (int, error) {
					if now := running.Add(1); now > limit {
						most.Store(now)
					}
					defer running.Add(-1)
					defer time.Sleep(time.Second)
					return int(time.Since(began).Seconds()), nil
				})
			})
		})
		group.Wait()
		w.equal(most.Load(), int64(0))
	})
}

func TestCacheIsBounded(t *testing.T) {
	inEachMode(t, func(w *world) {
		const runs, size = 10, 3
		var live atomic.Int64
		w.serveWith(flow.WorkerConfig{CacheSize: size}, handler(func(ctx *flow.Context) (int, error) {
			live.Add(1)
			defer live.Add(-1)
			return put.Receive(ctx)
		}))
		for n := range runs {
			_, err := script[int]().Start(w.ctx, w.client, fmt.Sprint(n), flow.None{})
			w.must(err)
		}
		if w.settle(); w.evicted {
			w.equal(live.Load(), int64(0))
		} else {
			w.equal(live.Load(), int64(size))
		}
		for n := range runs {
			w.must(errOf(put.Send(w.ctx, w.client, fmt.Sprint(n), n)))
			got, err := script[int]().Result(w.ctx, w.client, fmt.Sprint(n))
			w.must(err)
			w.equal(got, n)
		}
	})
}

func TestMistakenHandlersAreRefused(t *testing.T) {
	type bad struct{ Done chan bool }
	fine := handler(func(*flow.Context) (int, error) { return 1, nil })
	inEachMode(t, func(w *world) {
		w.start()
		for want, mistake := range map[string]func(*flow.Worker){
			`workflow "script": it is handled twice`: fine,
			`activity "a": bad.Done: chan bool cannot be stored`: func(worker *flow.Worker) {
				flow.Activity[int, bad]{Name: "a"}.Handle(worker, func(context.Context, int) (bad, error) { return bad{}, nil })
			},
			`its name is empty`: func(worker *flow.Worker) {
				flow.Activity[int, int]{}.Handle(worker, func(context.Context, int) (int, error) { return 0, nil })
			},
			`declared on queue "other"`: func(worker *flow.Worker) {
				flow.Activity[int, int]{Name: "a", Queue: "other"}.Handle(worker, func(context.Context, int) (int, error) { return 0, nil })
			},
		} {
			worker := w.newWorker(flow.WorkerConfig{})
			fine(worker)
			mistake(worker)
			err := worker.Run(w.ctx)
			w.contains(err.Error(), want)
			w.equal(strings.Count(err.Error(), "\n"), 0)
		}
		w.equal(w.eventTypes(), []string{"WorkflowStarted"})
	})
}

func TestStartIsIdempotent(t *testing.T) {
	inEachMode(t, func(w *world) {
		double := flow.Workflow[int, int]{Name: "double"}
		var ids journal[string]
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				if started, err := double.Start(w.ctx, w.client, id, 21); err == nil {
					ids.add(started.RunID())
				}
			})
		}
		group.Wait()
		w.serve(func(worker *flow.Worker) {
			double.Handle(worker, func(_ *flow.Context, n int) (int, error) { return 2 * n, nil })
		})
		w.equal(result[int](w), 42)
		w.restart()
		again, err := double.Start(w.ctx, w.client, id, 21)
		w.must(err)
		w.equal(strings.Join(ids.all(), ""), strings.Repeat(again.RunID(), 8))

		_, err = double.Start(w.ctx, w.client, id, 22)
		w.startError(err, flow.StartRequestMismatch)
		_, err = flow.Workflow[int, int]{Name: "other"}.Start(w.ctx, w.client, id, 21)
		w.startError(err, flow.StartRequestMismatch)
		w.equal(w.eventTypes(), []string{"WorkflowStarted", "WorkflowCompleted"})
	})
}

func TestIDsAreText(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (string, error) { return ctx.WorkflowID(), nil }))
		for _, odd := range []string{`'; DROP TABLE perdure_runs; --`, "a/b?c#d %2F", "заказ 🌍", ".."} {
			started, err := script[string]().Start(w.ctx, w.client, odd, flow.None{})
			w.must(err)
			got, err := started.Result(w.ctx)
			w.must(err)
			w.equal(got, odd)
		}
		for _, bad := range []string{"", "a\x00b", "\xff", "line\nbreak", strings.Repeat("x", 256)} {
			_, err := script[string]().Start(w.ctx, w.client, bad, flow.None{})
			w.is(err, flow.ErrInvalid)
		}
	})
}

func TestLargeHistoryReplaysInPages(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.keepInline()
		onBothRuns(w, func(ctx *flow.Context) (total int, _ error) {
			for range 6 {
				block, _ := flow.Step(ctx, "block", func(context.Context) ([]byte, error) { return make([]byte, 1<<20), nil })
				total += len(block)
			}
			return total, nil
		}, func(total int, _ error) { w.equal(total, 6<<20) })
		w.equal(int64(len(w.history())), w.describe().Events)
	})
}
