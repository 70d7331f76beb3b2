package flow_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
)

func (w *world) limitTo(limits perdure.Limits) {
	w.config.Limits = limits
	w.restart()
}

func TestRunAtTheHistoryLimitResumesUnderAHigherOne(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		var want []string
		for i := range 10 {
			want = append(want, fmt.Sprint(i))
		}
		workflow := handler(stepsThenWait(&ran, want...))
		w.limitTo(perdure.Limits{HistoryEvents: 12})
		w.serve(workflow)
		w.start()
		parked := w.describe()
		w.contains(parked.Parked.Reason, "limit of 12 events")
		w.is(errOf(proceed.Send(w.ctx, w.client, id, flow.None{})), flow.ErrOverLimit)
		w.pass(5 * time.Minute)
		w.equal([]any{w.describe().Status, w.describe().Events}, []any{flow.StatusRunning, parked.Events})

		w.limitTo(perdure.Limits{HistoryEvents: 100})
		w.serve(workflow)
		w.proceed()
		w.equal(w.describe().Status, flow.StatusCompleted)
		w.equal(ran.all(), want)
	})
}

func TestRunOverAPendingLimitGoesOnWhenThereIsRoom(t *testing.T) {
	for what, start := range map[string]func(*flow.Context) flow.Awaitable{
		"activities": func(ctx *flow.Context) flow.Awaitable { return slowly.Go(ctx, time.Second) },
		"children":   func(ctx *flow.Context) flow.Awaitable { return nap.Go(ctx, time.Second) },
		"timers":     func(ctx *flow.Context) flow.Awaitable { return flow.After(ctx, time.Second) },
	} {
		t.Run(what, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				w.limitTo(perdure.Limits{PendingActivities: 2, PendingChildren: 2, PendingTimers: 2})
				w.serve(handleMixed)
				w.serve(handler(func(ctx *flow.Context) (int, error) { return 7, flow.Wait(ctx, start(ctx), start(ctx), start(ctx)) }))
				w.start()
				w.contains(w.describe().Parked.Reason, "at most 2 "+what)
				w.equal(result[int](w), 7)
			})
		})
	}
}

func TestStepsAreNotPendingActivities(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.limitTo(perdure.Limits{PendingActivities: 1})
		var ran journal[string]
		names := []string{"a", "b", "c"}
		w.equal(run(w, func(ctx *flow.Context) ([]string, error) {
			return flow.All(ctx, flow.Each(ctx, 0, names, func(ctx *flow.Context, name string) (string, error) { return noted(ctx, &ran, name) })...)
		}), names)
		w.closedAs(id, flow.StatusCompleted, 0)
	})
}

func TestStepBehindALimitRunsOnce(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.limitTo(perdure.Limits{PendingTimers: 1})
		var ran journal[string]
		run(w, func(ctx *flow.Context) (string, error) {
			first, second := flow.After(ctx, time.Second), flow.After(ctx, time.Second)
			name, err := noted(ctx, &ran, "step")
			return name, errors.Join(err, flow.Wait(ctx, first, second))
		})
		w.equal(ran.all(), []string{"step"})
	})
}

func TestSignalOverThePendingLimitIsRefused(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.limitTo(perdure.Limits{PendingSignals: 2})
		w.start()
		w.put(1)
		w.put(2)
		w.is(errOf(put.Send(w.ctx, w.client, id, 3)), flow.ErrOverLimit)
		w.serve(handler(func(ctx *flow.Context) (int, error) {
			_, _ = receiveTwice(ctx)
			return put.Receive(ctx)
		}))
		w.settle()
		w.put(4)
		w.equal(result[int](w), 4)
	})
}

func TestNegativeLimitIsRefused(t *testing.T) {
	inMode(t, cached, func(w *world) {
		w.is(errOf(perdure.Open(w.ctx, perdure.Config{DB: w.db, Limits: perdure.Limits{PendingTimers: -1}})), flow.ErrInvalid)
	})
}
