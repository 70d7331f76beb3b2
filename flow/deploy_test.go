package flow_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func receiveThenWait[T any](ctx *flow.Context) (string, error) {
	later := flow.After(ctx, time.Minute)
	if _, err := (flow.Signal[T]{Name: "amount"}).Receive(ctx); err != nil {
		return "", err
	}
	_, err := later.Get(ctx)
	return "paid", err
}

func TestChangedSignalTypeParks(t *testing.T) {
	inEachMode(t, func(w *world) {
		stop := w.serve(handler(receiveThenWait[int]))
		w.start()
		w.must(errOf(flow.Signal[int]{Name: "amount"}.Send(w.ctx, w.client, id, 5)))
		w.settle()
		stop()

		stop = w.serve(handler(receiveThenWait[string]))
		w.pass(2 * time.Minute)
		w.contains(w.describe().Parked.Reason, `the type of signal "amount" has changed`)
		stop()

		w.serve(handler(receiveThenWait[int]))
		w.equal(result[string](w), "paid")
	})
}

func TestActivityInputThatDoesNotDecodeIsRetried(t *testing.T) {
	inEachMode(t, func(w *world) {
		double := flow.Activity[int, int]{Name: "double", Retry: flow.Retry{Attempts: flow.Unlimited}}
		w.serve(handler(func(ctx *flow.Context) (int, error) { return double.Call(ctx, 4) }))
		stop := w.serve(func(worker *flow.Worker) {
			flow.Activity[string, int]{Name: "double"}.Handle(worker, func(context.Context, string) (int, error) { return 0, nil })
		})
		w.start()
		w.contains(w.describe().Pending[0].LastError, "needs a string")
		stop()

		w.serve(func(worker *flow.Worker) {
			double.Handle(worker, func(_ context.Context, n int) (int, error) { return 2 * n, nil })
		})
		w.equal(result[int](w), 8)
	})
}

func TestCorrectedWorkerResumesARunWhileTheFaultyOneStays(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(*flow.Context) (string, error) { panic("old code") }))
		w.start()
		w.pass(time.Hour)
		w.serve(handler(func(*flow.Context) (string, error) { return "new code", nil }))
		w.equal(w.describe().Status, flow.StatusCompleted)
	})
}

func TestParkingKeepsTheResultOfAStepUnderWay(t *testing.T) {
	inEachMode(t, func(w *world) {
		var charges journal[string]
		code := func(faulty bool) func(*flow.Worker) {
			return handler(func(ctx *flow.Context) (string, error) {
				charge := flow.GoStep(ctx, "charge", func(context.Context) (string, error) {
					time.Sleep(3 * time.Second)
					charges.add("charged")
					return "receipt", nil
				})
				if _, err := proceed.Receive(ctx); err != nil || faulty {
					panic("bug")
				}
				return charge.Get(ctx)
			})
		}
		stop := w.serve(code(true))
		w.start()
		w.proceed()
		w.pass(time.Minute)
		w.contains(w.describe().Parked.Reason, "bug")
		stop()

		w.serve(code(false))
		w.equal(result[string](w), "receipt")
		w.equal(charges.all(), []string{"charged"})
	})
}

func TestDeadlockParks(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (int, error) {
			var itself *flow.Future[int]
			itself = flow.Go(ctx, func(ctx *flow.Context) (int, error) { return itself.Get(ctx) })
			return itself.Get(ctx)
		}))
		w.start()
		w.contains(w.describe().Parked.Reason, "deadlock")
	})
}

func TestSignalSentAfterItsDeadlineDuringAnOutageIsLate(t *testing.T) {
	for name, before := range map[string]func(*flow.Context){
		"before the wait opens":       func(ctx *flow.Context) { _ = flow.Sleep(ctx, 2*time.Hour) },
		"before the wait is recorded": func(*flow.Context) {},
	} {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				w.start()
				w.pass(time.Hour)
				w.proceed()
				w.serve(handler(func(ctx *flow.Context) ([]bool, error) {
					deadline := ctx.Now().Add(time.Minute)
					before(ctx)
					_, first := proceed.ReceiveUntil(ctx, deadline)
					_, second := proceed.Receive(ctx)
					return []bool{errors.Is(first, flow.ErrTimeout), second == nil}, nil
				}))
				w.pass(3 * time.Hour)
				w.equal(result[[]bool](w), []bool{true, true})
			})
		})
	}
}

func TestNonRetryableWinsOverRetryAfter(t *testing.T) {
	inEachMode(t, func(w *world) {
		message := run(w, func(ctx *flow.Context) (string, error) {
			_, err := flow.Step(ctx, "charge", func(context.Context) (int, error) {
				return 0, flow.RetryAfter(flow.NonRetryable(errors.New("declined")), time.Second)
			}, flow.Retry{Attempts: 3})
			return err.Error(), nil
		})
		w.equal([]any{message, len(w.payloads("ActivityStarted"))}, []any{"declined", 1})
	})
}

func TestTerminateCancelsStepsAndRecordsNothingMore(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ended journal[error]
		w.serve(handler(func(ctx *flow.Context) (int, error) {
			return flow.Step(ctx, "wait", func(ctx context.Context) (int, error) {
				<-ctx.Done()
				ended.add(ctx.Err())
				return 1, nil
			})
		}))
		w.start()
		w.pass(2 * time.Second)
		w.must(errOf(w.client.Terminate(w.ctx, id, flow.Note{Reason: "no longer wanted"})))
		_, err := outcome[int](w)
		w.equal(as[*flow.RunError](w, err).Status, flow.StatusTerminated)
		w.contains(err.Error(), "no longer wanted")
		w.settle()
		w.equal(len(ended.all()), 1)
		w.equal(w.eventTypes(), []string{"WorkflowStarted", "ActivityScheduled", "ActivityStarted", "TerminateRequested", "WorkflowTerminated"})
		w.is(errOf(w.client.Terminate(w.ctx, id, flow.Note{})), flow.ErrRunClosed)
	})
}
