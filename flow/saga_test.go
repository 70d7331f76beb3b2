package flow_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// undoWith adds a compensation that takes a second, and then notes its name.
func undoWith(ctx *flow.Context, ran *journal[string], name string, failure error) {
	flow.OnFailure(ctx, func(ctx *flow.Context) error {
		return errors.Join(flow.Sleep(ctx, time.Second), errOf(noted(ctx, ran, name)), failure)
	})
}

func TestCompensations(t *testing.T) {
	for name, c := range map[string]struct {
		how     flow.Compensation
		failure error // of the middle one
		want    []string
		took    time.Duration
	}{
		"last first":        {flow.Compensation{}, nil, []string{"c", "b", "a"}, 3 * time.Second},
		"stop at an error":  {flow.Compensation{}, errDisk, []string{"c", "b"}, 2 * time.Second},
		"continue on error": {flow.Compensation{ContinueOnError: true}, errDisk, []string{"c", "b", "a"}, 3 * time.Second},
		"parallel":          {flow.Compensation{Parallel: true}, errDisk, []string{"c", "b", "a"}, time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				var ran journal[string]
				saga := func(worker *flow.Worker) {
					flow.Workflow[flow.None, int]{Name: "script", Compensation: c.how}.Handle(worker, func(ctx *flow.Context, _ flow.None) (int, error) {
						undoWith(ctx, &ran, "a", nil)
						undoWith(ctx, &ran, "b", c.failure)
						undoWith(ctx, &ran, "c", nil)
						return 0, errSoldOut
					})
				}
				w.serve(saga)
				w.start()
				w.restart()
				w.serve(saga)
				_, err := outcome[int](w)
				w.is(err, errSoldOut)
				if c.failure != nil {
					w.contains(as[*flow.CompensationError](w, err).Compensation.Error(), "on fire")
				}
				w.closedAs(id, flow.StatusFailed, c.took)
				if c.how.Parallel {
					w.equal(len(ran.all()), len(c.want))
				} else {
					w.equal(ran.all(), c.want)
				}
			})
		})
	}
}

func TestCancellationUndoesWorkThatFinishedLate(t *testing.T) {
	inEachMode(t, func(w *world) {
		var refunded journal[int]
		refund := flow.Activity[int, flow.None]{Name: "refund"}
		w.serve(func(worker *flow.Worker) {
			refund.Handle(worker, func(_ context.Context, n int) (flow.None, error) {
				refunded.add(n)
				return flow.None{}, nil
			})
		})
		w.serve(handler(func(ctx *flow.Context) (flow.None, error) {
			refund.OnFailure(ctx, 1)
			flow.Go(ctx, func(ctx *flow.Context) (int, error) {
				paid, err := flow.Step(ctx, "charge", func(context.Context) (int, error) {
					time.Sleep(2 * time.Second)
					return 2, nil
				})
				refund.OnFailure(ctx, paid)
				return paid, err
			})
			return proceed.Receive(ctx)
		}))
		w.start()
		w.cancel(0)
		w.pass(2 * time.Second)
		w.closedAs(id, flow.StatusCancelled, 2*time.Second)
		w.equal(refunded.all(), []int{2, 1})
	})
}

func TestFailedCompensationFailsACancelledRun(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (flow.None, error) {
			undoWith(ctx, new(journal[string]), "undo", errSoldOut)
			return proceed.Receive(ctx)
		}))
		w.start()
		w.cancel(0)
		failure := as[*flow.CompensationError](w, errOf(outcome[int](w)))
		w.equal(*as[*flow.CancelledError](w, failure.Err), flow.CancelledError{Reason: "no longer wanted", Source: "client"})
		w.is(failure.Compensation, errSoldOut)
		w.closedAs(id, flow.StatusFailed, time.Second)
	})
}

func TestCompensateForgetsAndSuccessUndoesNothing(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		run(w, func(ctx *flow.Context) (int, error) {
			undoWith(ctx, &ran, "undone", nil)
			err := errors.Join(flow.Compensate(ctx), flow.Compensate(ctx))
			undoWith(ctx, &ran, "kept", nil)
			return 0, err
		})
		w.equal(ran.all(), []string{"undone"})
	})
}

func TestEvictionAndTerminationCompensateNothing(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		w.serve(handler(func(ctx *flow.Context) (flow.None, error) {
			undoWith(ctx, &ran, "undo", nil)
			defer func() { _, _ = recover(), flow.Compensate(ctx) }()
			defer flow.NewUUID(ctx)
			defer flow.After(ctx, time.Hour).Cancel(ctx)
			return proceed.Receive(ctx)
		}))
		w.start()
		before := w.eventTypes()
		w.restart()
		w.equal(w.eventTypes(), before)
		w.must(errOf(w.client.Terminate(w.ctx, id, flow.Note{})))
		w.pass(time.Minute)
		w.equal(len(ran.all()), 0)
	})
}

func TestCompensationsWaitForWorkUnderWay(t *testing.T) {
	for name, start := range map[string]func(*flow.Context, func(context.Context) (int, error)){
		"a future": func(ctx *flow.Context, charge func(context.Context) (int, error)) { flow.GoStep(ctx, "charge", charge) },
		"a shielded coroutine": func(ctx *flow.Context, charge func(context.Context) (int, error)) {
			flow.Go(flow.Shield(ctx), func(ctx *flow.Context) (int, error) { return flow.Step(ctx, "charge", charge) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				var ran journal[string]
				w.serve(handler(func(ctx *flow.Context) (int, error) {
					undoWith(ctx, &ran, "refund", nil)
					start(ctx, func(context.Context) (int, error) {
						time.Sleep(8 * time.Second)
						ran.add("charge")
						return 0, nil
					})
					month := flow.After(ctx, 30*24*time.Hour)
					flow.Go(ctx, month.Get)
					return 0, errors.Join(flow.Sleep(ctx, 5*time.Second), errSoldOut)
				}))
				w.start()
				w.is(errOf(outcome[int](w)), errSoldOut)
				w.equal(ran.all(), []string{"charge", "refund"})
			})
		})
	}
}

func TestARunWhoseCompensationFailedIsNotRetried(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		w.serve(handler(func(ctx *flow.Context) (int, error) {
			undoWith(ctx, &ran, "refund", errDisk)
			return 0, errSoldOut
		}))
		w.must(errOf(script[int]().With(flow.Options{Retry: flow.Retry{Attempts: 3}}).Start(w.ctx, w.client, id, flow.None{})))
		w.is(as[*flow.CompensationError](w, errOf(outcome[int](w))).Err, errSoldOut)
		w.equal(ran.all(), []string{"refund"})
	})
}

func TestAChildHasAsLongToCleanUpAsItsParent(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		child := flow.Workflow[flow.None, flow.None]{Name: "child"}
		w.serve(func(worker *flow.Worker) {
			handler(func(ctx *flow.Context) (flow.None, error) { return child.Call(ctx, flow.None{}) })(worker)
			child.Handle(worker, func(ctx *flow.Context, _ flow.None) (flow.None, error) {
				undoWith(ctx, &ran, "refund", nil)
				flow.OnFailure(ctx, func(ctx *flow.Context) error { return flow.Sleep(ctx, 30*time.Minute) })
				return proceed.Receive(ctx)
			})
		})
		w.start()
		w.must(errOf(w.client.Cancel(w.ctx, id, flow.CancelOptions{Cleanup: 24 * time.Hour})))
		w.is(errOf(outcome[flow.None](w)), context.Canceled)
		w.equal(ran.all(), []string{"refund"})
	})
}
