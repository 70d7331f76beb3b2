package flow_test

import (
	"context"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func TestPauseLetsAStepFinishAndStartsNoOther(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		code := between(&ran, func(ctx *flow.Context) (string, error) {
			return flow.Step(ctx, "slow", func(ctx context.Context) (string, error) {
				defer ran.add("slow")
				return "slow", errOf(takeTime(ctx, 3*time.Second))
			})
		})
		w.serve(code)
		w.start()
		w.pass(time.Second)
		w.pause(id)
		w.pause(id)
		w.pass(5 * time.Second)
		w.equal(ran.all(), []string{"before", "slow"})

		w.restart()
		w.serve(code)
		w.proceed()
		w.pass(5 * time.Second)
		w.openFor(id, flow.ReasonPaused, "by ada: ticket 7")
		w.equal(ran.all(), []string{"before", "slow"})

		w.resume(id)
		w.closedAs(id, flow.StatusCompleted, 11*time.Second)
		w.equal(ran.all(), []string{"before", "slow", "after"})
		w.equal(w.interventions(id), []string{"ada paused", "ada resumed"})
		w.is(errOf(w.client.Pause(w.ctx, id, byAda)), flow.ErrRunClosed)
	})
}

func TestPauseHoldsWorkThatIsQueuedOrBackingOff(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var activity, step service
		retry := flow.Retry{Attempts: 3, Jitter: -1}
		w.serve(handler(func(ctx *flow.Context) ([]string, error) {
			return flow.All(ctx, flow.Activity[flow.None, string]{Name: "call", Retry: retry}.Go(ctx, flow.None{}), flow.GoStep(ctx, "call", step.call, retry))
		}))
		w.start()
		w.pause(id)
		w.serve(activity.handle)
		w.pass(time.Minute)
		activity.saw(w, 0, 0)
		step.saw(w, 1, 1)

		w.resume(id)
		w.pause(id)
		w.pass(time.Minute)
		activity.saw(w, 1, 1)
		step.saw(w, 2, 1)

		activity.mended.Store(true)
		step.mended.Store(true)
		w.resume(id)
		w.closedAs(id, flow.StatusCompleted, 2*time.Minute)
	})
}

func TestPauseCarriesOverToTheNextRun(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var ran journal[string]
		w.serve(func(worker *flow.Worker) {
			carry.Handle(worker, func(ctx *flow.Context, in string) (string, error) {
				if in == "next" {
					return noted(ctx, &ran, in)
				}
				_, _ = flow.Step(ctx, "slow", func(ctx context.Context) (int, error) { return takeTime(ctx, time.Second) })
				return carry.ContinueAsNew(ctx, "next")
			})
		})
		w.must(errOf(carry.Start(w.ctx, w.client, id, "first")))
		w.settle()
		w.pause(id)
		w.pass(time.Minute)
		w.openFor(id, flow.ReasonPaused, "ada")
		w.equal(ran.all(), []string(nil))
		w.resume(id)
		w.equal(result[string](w), "next")
	})
}

func TestCancelEndsAPause(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var ran journal[string]
		w.serve(handler(func(ctx *flow.Context) (flow.None, error) {
			flow.OnFailure(ctx, func(ctx *flow.Context) error {
				_ = flow.Sleep(ctx, time.Second)
				return errOf(noted(ctx, &ran, "cleanup"))
			})
			return proceed.Receive(ctx)
		}))
		w.start()
		w.pause(id)
		w.cancel(0)
		w.is(errOf(w.client.Pause(w.ctx, id, byAda)), flow.ErrInapplicable)
		w.pass(time.Second)
		w.closedAs(id, flow.StatusCancelled, time.Second)
		w.equal(ran.all(), []string{"cleanup"})
	})
}

func TestPausedRunAnswersQueriesAndStillTimesOut(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (flow.None, error) {
			cargoQuery.Handle(ctx, reply)
			return flow.None{}, flow.Sleep(ctx, time.Second)
		}))
		w.startWith(flow.Options{RunTimeout: 5 * time.Second})
		w.pause(id)
		w.pass(2 * time.Second)
		w.equal(len(w.payloads("TimerFired")), 1)
		w.equal(textOf(cargoQuery.Ask(w.ctx, w.client, id, "paused")), "re paused")
		w.pass(5 * time.Second)
		w.closedAs(id, flow.StatusTimedOut, 5*time.Second)
	})
}
