package flow_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func TestCancellationReachesWorkAtOnce(t *testing.T) {
	forEachUnit(t, func(w *world, unit unit) {
		var attempts journal[bool]
		w.serve(unit(flow.Retry{Attempts: 3}, func(ctx context.Context) (int, error) {
			attempts.add(true)
			return untilCancelled(ctx)
		}))
		w.start()
		w.pass(300 * time.Millisecond)
		w.cancel(0)
		w.closedAs(id, flow.StatusCancelled, 300*time.Millisecond)
		w.equal(len(attempts.all()), 1)
		_, err := outcome[int](w)
		w.is(err, context.Canceled)
		w.equal(*as[*flow.CancelledError](w, err), flow.CancelledError{Reason: "no longer wanted", Source: "client"})
	})
}

func TestCancelledWorkThatSucceedsKeepsItsResult(t *testing.T) {
	forEachUnit(t, func(w *world, unit unit) {
		w.serve(unit(flow.Retry{}, func(ctx context.Context) (int, error) {
			<-ctx.Done()
			time.Sleep(15 * time.Second) // longer than a lease
			return 7, nil
		}))
		w.start()
		w.cancel(0)
		w.equal(result[int](w), 7)
	})
}

func TestCancellationEndsABackoff(t *testing.T) {
	forEachUnit(t, func(w *world, unit unit) {
		w.serve(unit(flow.Retry{Attempts: 3}, func(context.Context) (int, error) { return 0, errSoldOut }))
		w.start()
		w.cancel(0)
		w.closedAs(id, flow.StatusCancelled, 0)
	})
}

func TestCancellationWithdrawsAQueuedActivity(t *testing.T) {
	inEachMode(t, func(w *world) {
		callOnce(w, flow.Activity[flow.None, int]{}, nil)
		w.cancel(0)
		w.closedAs(id, flow.StatusCancelled, 0)
		w.equal(len(w.payloads("ActivityCancelled")), 1)
	})
}

func TestOnlyShieldedWorkFollowsACancellation(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		workflow := handler(func(ctx *flow.Context) (flow.None, error) {
			_, err := proceed.Receive(ctx)
			if _, refusal := noted(ctx, &ran, "refused"); !errors.Is(refusal, context.Canceled) {
				return flow.None{}, errSoldOut
			}
			ctx = flow.Shield(ctx)
			return flow.None{}, errors.Join(err, ctx.Err(), flow.Sleep(ctx, time.Minute), errOf(noted(ctx, &ran, "cleanup")))
		})
		w.serve(workflow)
		w.start()
		w.cancel(0)
		w.equal(time.Until(w.describe().CancelBy), 10*time.Minute)
		w.restart()
		w.serve(workflow)
		w.pass(time.Minute)
		w.closedAs(id, flow.StatusCancelled, time.Minute)
		w.equal(ran.all(), []string{"cleanup"})
	})
}

func TestCleanupEndsAtItsDeadline(t *testing.T) {
	inEachMode(t, func(w *world) {
		var stopped journal[time.Time]
		w.serve(handler(func(ctx *flow.Context) (int, error) {
			_, _ = proceed.Receive(ctx)
			return flow.Step(flow.Shield(ctx), "cleanup", func(ctx context.Context) (int, error) {
				defer func() { stopped.add(time.Now()) }()
				return untilCancelled(ctx)
			})
		}))
		w.start()
		w.cancel(5 * time.Second)
		w.cancel(time.Hour)
		w.pass(5 * time.Second)
		w.closedAs(id, flow.StatusCancelled, 5*time.Second)
		w.equal(stopped.all(), []time.Time{time.Now()})
	})
}

func TestCancelWithNoCodeToTell(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.is(errOf(w.client.Cancel(w.ctx, id, flow.CancelOptions{})), flow.ErrNotFound)
		w.start()
		w.cancel(0)
		w.closedAs(id, flow.StatusCancelled, 0)

		w.startWith(flow.Options{AgainIfClosed: true})
		w.must(errOf(w.client.Terminate(w.ctx, id, flow.Note{})))
		w.is(errOf(w.client.Cancel(w.ctx, id, flow.CancelOptions{})), flow.ErrRunClosed)
	})
}

func TestWithCancelReachesOnlyItsOwnWork(t *testing.T) {
	inEachMode(t, func(w *world) {
		onBothRuns(w, func(ctx *flow.Context) ([]error, error) {
			inner, cancel := flow.WithCancel(ctx)
			timer, nested := flow.After(inner, time.Hour), later(inner, time.Hour, 1, nil)
			step := flow.GoStep(inner, "never started", untilCancelled)
			cancel()
			return []error{timer.Wait(ctx), nested.Wait(ctx), step.Wait(ctx), inner.Err()}, ctx.Err()
		}, func(cancelled []error, err error) {
			w.must(err)
			for _, err := range cancelled {
				w.equal(as[*flow.CancelledError](w, err).Source, "workflow")
			}
		})
	})
}

func TestCancellingWhatHasEndedChangesNothing(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handleNap)
		w.equal(run(w, func(ctx *flow.Context) (time.Duration, error) {
			timer, child := flow.After(ctx, time.Second), nap.Go(ctx, time.Second)
			_ = flow.Sleep(ctx, 2*time.Second)
			timer.Cancel(ctx)
			child.Cancel(ctx)
			slept, err := child.Get(ctx)
			return slept, errors.Join(err, timer.Wait(ctx))
		}), time.Second)
		w.equal(len(w.payloads("TimerCancelled")), 0)
	})
}

// The engine has ended both by the time that the code, catching up, cancels them.
func TestCancellingWhatEndedDuringAnOutage(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handleNap)
		var seen journal[bool]
		workflow := handler(func(ctx *flow.Context) (time.Duration, error) {
			timer, child := flow.After(ctx, 2*time.Second), nap.Go(ctx, 2*time.Second)
			_, _ = flow.Race(ctx, flow.After(ctx, time.Second), timer, child)
			seen.add(errors.Is(timer.Wait(ctx), context.Canceled))
			_, _ = proceed.Receive(ctx)
			return child.Get(ctx)
		})
		stop := w.serve(workflow)
		w.start()
		stop()
		w.pass(3 * time.Second)
		w.serve(workflow)
		w.settle()
		w.restart()
		w.serve(workflow)
		w.proceed()
		w.equal(result[time.Duration](w), 2*time.Second)
		for _, cancelled := range seen.all() {
			w.equal(cancelled, true)
		}
	})
}

func TestFuturesCancelledTogetherKeepTheirOrder(t *testing.T) {
	inEachMode(t, func(w *world) {
		onBothRuns(w, func(ctx *flow.Context) (order []int, _ error) {
			inner, cancel := flow.WithCancel(ctx)
			var futures []*flow.Future[int]
			for i := range 6 {
				futures = append(futures, later(inner, time.Duration(6-i)*time.Hour, i, nil))
			}
			_, err := noted(ctx, new(journal[string]), "let them start")
			cancel()
			for i := range flow.InOrder(ctx, futures...) {
				order = append(order, i)
			}
			return order, err
		}, func(order []int, err error) {
			w.must(err)
			w.equal(order, []int{0, 1, 2, 3, 4, 5})
		})
	})
}

func TestCancellationOutlivesTheWorkerOfItsWork(t *testing.T) {
	forEachUnit(t, func(w *world, unit unit) {
		var deliveries journal[bool]
		serve := unit(flow.Retry{Attempts: 3}, func(ctx context.Context) (int, error) {
			if deliveries.add(true); len(deliveries.all()) == 1 {
				time.Sleep(2 * time.Second)
			}
			return untilCancelled(ctx)
		})
		w.serveWith(flow.WorkerConfig{StopTimeout: -1}, serve)
		w.start()
		w.cancel(0)
		w.restart()
		w.serve(serve)
		w.pass(2 * time.Second)
		w.equal(w.describe().Status, flow.StatusCancelled)
	})
}

func TestCancelledRunIsNotRetried(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (int, error) {
			_, _ = proceed.Receive(ctx)
			return 0, errSoldOut
		}))
		w.startWith(flow.Options{Retry: flow.Retry{Attempts: 3}})
		w.cancel(0)
		w.equal([]any{w.describe().Status, w.describe().Number}, []any{flow.StatusFailed, 1})

		w.startWith(flow.Options{Retry: flow.Retry{Attempts: 3}, AgainIfClosed: true})
		w.proceed()
		w.cancel(0) // in the backoff
		w.is(errOf(outcome[int](w)), context.Canceled)
		w.equal([]any{w.describe().Status, w.describe().Number}, []any{flow.StatusCancelled, 3})
	})
}

func TestCancellationDoesNotInterruptATxStep(t *testing.T) {
	inApp(t, func(a *app) {
		got := run(a.world, func(ctx *flow.Context) (int, error) {
			booking := flow.Go(ctx, func(ctx *flow.Context) (int, error) {
				return flow.TxStep(ctx, "book", a.DB, func(ctx context.Context, tx *sql.Tx) (int, error) { return book(ctx, tx, 7) })
			})
			_, _ = flow.Race(ctx, booking, flow.Go(ctx, func(*flow.Context) (int, error) { return 0, nil }))
			return booking.Get(ctx)
		})
		a.equal([]any{got, a.ledger(), len(a.payloads("StepCancelRequested"))}, []any{7, []int{7}, 1})
	})
}
