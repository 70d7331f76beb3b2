package flow_test

import (
	"context"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func TestDelayedRunTakesSignalsAndSurvivesARestart(t *testing.T) {
	inEachMode(t, func(w *world) {
		due := time.Now().Add(time.Minute)
		workflow := handler(func(ctx *flow.Context) (time.Time, error) { return ctx.Now(), errOf(proceed.Receive(ctx)) })
		w.serve(workflow)
		w.startWith(flow.Options{Delay: time.Minute, RunTimeout: time.Second})
		w.proceed()
		w.restart()
		w.serve(workflow)
		w.equal(result[time.Time](w), due)
		w.closedAs(id, flow.StatusCompleted, time.Minute)
	})
}

func TestRunTimesOutWithoutTellingItsCode(t *testing.T) {
	for name, options := range map[string]flow.Options{"run": {RunTimeout: 3 * time.Second}, "execution": {ExecutionTimeout: 3 * time.Second}} {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				var ran journal[string]
				w.serve(handler(func(ctx *flow.Context) (int, error) {
					undoWith(ctx, &ran, "undo", nil)
					return flow.Step(ctx, "work", func(ctx context.Context) (int, error) {
						defer ran.add("stopped")
						return untilCancelled(ctx)
					})
				}))
				w.startWith(options)
				w.equal(as[*flow.RunError](w, errOf(outcome[int](w))).Status, flow.StatusTimedOut)
				w.closedAs(id, flow.StatusTimedOut, 3*time.Second)
				w.equal(ran.all(), []string{"stopped"})
			})
		})
	}
}

func TestRunIsRetried(t *testing.T) {
	for name, c := range map[string]struct {
		options flow.Options
		failure error // or else it waits
		status  flow.Status
		runs    int
		took    time.Duration
	}{
		"until it has no attempts": {flow.Options{Retry: flow.Retry{Attempts: 3, Jitter: -1}}, errSoldOut, flow.StatusFailed, 3, 3 * time.Second},
		"unless that is refused":   {flow.Options{Retry: flow.Retry{Attempts: 3}}, flow.NonRetryable(errSoldOut), flow.StatusFailed, 1, 0},
		"after a timeout":          {flow.Options{Retry: flow.Retry{Attempts: 2, Jitter: -1}, RunTimeout: 5 * time.Second}, nil, flow.StatusTimedOut, 2, 11 * time.Second},
		"within the execution timeout": {
			flow.Options{Retry: flow.Retry{Attempts: flow.Unlimited, Jitter: -1}, RunTimeout: 5 * time.Second, ExecutionTimeout: 8 * time.Second},
			nil, flow.StatusTimedOut, 2, 8 * time.Second,
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				w.serve(handler(func(ctx *flow.Context) (flow.None, error) {
					if c.failure != nil {
						return flow.None{}, c.failure
					}
					return proceed.Receive(ctx)
				}))
				began := time.Now()
				first, err := script[flow.None]().With(c.options).Start(w.ctx, w.client, id, flow.None{})
				w.must(err)
				failure, last := as[*flow.RunError](w, errOf(first.Result(w.ctx))), w.describe()
				w.equal([]any{failure.Status, failure.RunID, last.Number, time.Since(began)}, []any{c.status, last.RunID, c.runs, c.took})
			})
		})
	}
}

func TestAgainIfClosed(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (flow.RunRef, error) {
			return flow.RunRef{WorkflowID: ctx.WorkflowID(), RunID: ctx.RunID()}, errOf(proceed.Receive(ctx))
		}))
		again := flow.Options{AgainIfClosed: true}
		first, err := script[flow.RunRef]().Start(w.ctx, w.client, id, flow.None{})
		w.must(err)
		w.equal(w.startWith(again), first.RunID())
		w.proceed()
		w.equal(w.startWith(flow.Options{}), first.RunID())

		second := flow.RunRef{WorkflowID: id, RunID: w.startWith(again)}
		w.equal([]any{second.RunID == first.RunID(), w.describe().Number}, []any{false, 2})
		w.restart()
		w.serve(handler(func(ctx *flow.Context) (string, error) { return ctx.RunID(), errOf(proceed.Receive(ctx)) }))
		w.proceed()
		w.equal(result[string](w), second.RunID)
	})
}

func TestResultsNameTheirRun(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (flow.RunRef, error) {
			return flow.RunRef{WorkflowID: ctx.WorkflowID(), RunID: ctx.RunID()}, errOf(proceed.Receive(flow.Shield(ctx)))
		}))
		first, err := script[flow.RunRef]().Start(w.ctx, w.client, id, flow.None{})
		w.must(err)
		want := flow.RunRef{WorkflowID: id, RunID: first.RunID()}
		names := func(got flow.RunRef, err error) {
			w.Helper()
			w.must(err)
			w.equal(got, want)
			w.settle()
		}
		names(put.SendOnce(w.ctx, w.client, id, "key", 1))
		names(w.client.Cancel(w.ctx, id, flow.CancelOptions{}))
		names(proceed.Send(w.ctx, w.client, id, flow.None{}))
		second := w.startWith(flow.Options{AgainIfClosed: true})
		names(first.Result(w.ctx))
		want.RunID = second
		names(w.client.Terminate(w.ctx, id, flow.Note{}))
	})
}

func TestNegativeOptionsAreRefused(t *testing.T) {
	inEachMode(t, func(w *world) {
		for _, options := range []flow.Options{{Delay: -1}, {RunTimeout: -1}, {ExecutionTimeout: -1}} {
			w.is(errOf(script[int]().With(options).Start(w.ctx, w.client, id, flow.None{})), flow.ErrInvalid)
		}
	})
}
