package flow_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var hourly = flow.Retry{Attempts: flow.Unlimited, Delay: time.Hour, Jitter: -1}

func (w *world) retryNow(step int) error {
	defer w.settle()
	return errOf(w.client.RetryNow(w.ctx, id, step, byAda))
}

func TestRetryNowEndsABackoff(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var activity, step service
		w.serve(activity.handle)
		w.serve(handler(func(ctx *flow.Context) (flow.None, error) {
			_ = flow.Wait(ctx, flow.Activity[flow.None, string]{Name: "call", Retry: hourly}.Go(ctx, flow.None{}), flow.GoStep(ctx, "call", step.call, hourly))
			return proceed.Receive(ctx)
		}))
		w.start()
		w.must(w.retryNow(2))
		activity.saw(w, 1, 1)
		step.saw(w, 2, 1)
		w.is(w.retryNow(3), flow.ErrInapplicable)

		activity.mended.Store(true)
		step.mended.Store(true)
		w.must(w.retryNow(0))
		activity.saw(w, 2, 1)
		step.saw(w, 3, 1)
		w.openFor(id, flow.ReasonSignal)
		w.is(w.retryNow(0), flow.ErrInapplicable)
		w.equal(w.interventions(id), []string{"ada retried step 2", "ada retried step 1", "ada retried step 2"})
	})
}

func TestRetryNowTriesParkedCodeAgain(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var mended atomic.Bool
		w.serve(handler(func(*flow.Context) (int, error) {
			if !mended.Load() {
				panic("boom")
			}
			return 1, nil
		}))
		w.start()
		w.must(w.retryNow(0))
		w.openFor(id, flow.ReasonParked, "boom")
		mended.Store(true)
		w.must(w.retryNow(0))
		w.closedAs(id, flow.StatusCompleted, 0)
	})
}
