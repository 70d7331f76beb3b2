package flow_test

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
)

// longOutage outlasts both a lease and the watchdog's patience.
const longOutage = 30 * time.Second

// ferry hands its input through a step and an activity, and notes each time that one runs.
func ferry(ran *journal[string]) func(*flow.Worker) {
	return func(worker *flow.Worker) {
		carryWork.Handle(worker, func(_ context.Context, in string) (string, error) {
			ran.add("activity")
			return reply(in)
		})
		carry.Handle(worker, func(ctx *flow.Context, in string) (string, error) {
			cargoQuery.Handle(ctx, func(string) (string, error) { return in, nil })
			out, err := flow.Step(ctx, "step", func(context.Context) (string, error) {
				ran.add("step")
				return reply(in)
			})
			if err := errors.Join(err, errOf(proceed.Receive(ctx))); err != nil {
				return "", err
			}
			return carryWork.Call(ctx, out)
		})
	}
}

func (w *world) startFerry() {
	w.Helper()
	w.must(errOf(carry.Start(w.ctx, w.client, id, large("input"))))
	w.settle()
}

func (w *world) ferried(ran *journal[string]) {
	w.Helper()
	w.equal([]any{textOf(outcome[string](w)), ran.all()}, []any{"large re re input", []string{"step", "activity"}})
}

func (w *world) onlyWaits() {
	w.Helper()
	w.pass(longOutage)
	d := w.describe()
	w.equal([]any{d.Status, d.Parked}, []any{flow.StatusRunning, (*flow.Parked)(nil)})
}

func TestRunWaitsForStorageToBeReadable(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		b := w.useBucket(perdure.Payloads{})
		w.serve(ferry(&ran))
		w.startFerry()
		w.restart()
		b.unreadable.Store(true)
		w.proceed()
		for range 2 { // the first worker stops meanwhile
			w.restart()
			w.serve(ferry(&ran))
			w.onlyWaits()
		}
		b.unreadable.Store(false)
		w.ferried(&ran)

		w.restart()
		b.unreadable.Store(true)
		time.AfterFunc(longOutage, func() { b.unreadable.Store(false) })
		w.ferried(&ran)
	})
}

func TestResultsWaitForStorageToBeWritable(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		b := w.useBucket(perdure.Payloads{})
		w.startFerry()
		b.unwritable.Store(true)
		w.is(errOf(cargoSignal.Send(w.ctx, w.client, id, large("signal"))), flow.ErrUnavailable)
		w.serve(ferry(&ran))
		w.onlyWaits()
		b.unwritable.Store(false)
		w.pass(5 * time.Second)

		b.unwritable.Store(true)
		w.proceed()
		w.onlyWaits()
		w.equal(ran.all(), []string{"step"})
		b.unwritable.Store(false)
		w.ferried(&ran)
	})
}

func TestActivityWaitsForItsInputAndForRoomForItsResult(t *testing.T) {
	inEachMode(t, func(w *world) {
		b := w.useBucket(perdure.Payloads{})
		w.serve(handler(func(ctx *flow.Context) (string, error) { return carryWork.Call(ctx, large("input")) }))
		w.start()
		var ran journal[string]
		work := func(worker *flow.Worker) {
			carryWork.Handle(worker, func(_ context.Context, in string) (string, error) { ran.add(brief(in)); return reply(in) })
		}
		b.unreadable.Store(true)
		stop := w.serve(work)
		w.onlyWaits()
		stop()

		repair := b.damage(bytes.ToLower)
		b.unreadable.Store(false)
		w.serve(work)
		w.onlyWaits()
		w.contains(w.logs.String(), "has changed in its storage")

		repair()
		b.unwritable.Store(true)
		w.onlyWaits()
		w.equal(ran.all(), []string{"large input"})
		b.unwritable.Store(false)
		w.equal([]any{textOf(outcome[string](w)), len(ran.all())}, []any{"large re input", 1})
	})
}

func TestQueryIsNotAnsweredByAWorkerThatStopsInAnOutage(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		b := w.useBucket(perdure.Payloads{})
		w.serve(ferry(&ran))
		w.startFerry()
		w.restart()
		b.unreadable.Store(true)
		stop := w.serve(ferry(&ran))
		answered := make(chan string)
		go func() { answered <- textOf(cargoQuery.Ask(w.ctx, w.client, id, "")) }()
		w.pass(time.Second)
		stop()
		b.unreadable.Store(false)
		w.serve(ferry(&ran))
		w.equal(<-answered, "large input")
	})
}

func TestDamageParksARunUntilItIsRepaired(t *testing.T) {
	for reason, change := range map[string]func([]byte) []byte{
		"has changed": bytes.ToLower,
		"is missing":  func([]byte) []byte { return nil },
	} {
		t.Run(reason, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				var ran journal[string]
				b := w.useBucket(perdure.Payloads{})
				w.serve(ferry(&ran))
				w.startFerry()
				w.restart()
				repair := b.damage(change)
				w.serve(ferry(&ran))
				w.proceed()
				w.contains(w.describe().Parked.Reason, "SHA-256", reason)
				w.contains(errOf(cargoQuery.Ask(w.ctx, w.client, id, "")).Error(), reason)
				repair()
				w.ferried(&ran)

				w.restart()
				repair = b.damage(change)
				w.is(errOf(outcome[string](w)), flow.ErrDamaged)
				repair()
				w.ferried(&ran)
			})
		})
	}
}

func TestDamagedUpdateIsNotRejected(t *testing.T) {
	inEachMode(t, func(w *world) {
		b := w.useBucket(perdure.Payloads{})
		w.must(errOf(carry.Start(w.ctx, w.client, id, "input")))
		answered := make(chan string)
		go func() { answered <- textOf(cargoUpdate.Call(w.ctx, w.client, id, "a", large("update"))) }()
		w.pass(time.Second)
		repair := b.damage(bytes.ToLower)
		w.serve(handleEveryKind)
		w.contains(w.describe().Parked.Reason, "has changed")
		repair()
		w.equal(<-answered, "large re update")
	})
}

func TestWaitingForStorageMissesNoHeartbeat(t *testing.T) {
	inEachMode(t, func(w *world) {
		b := w.useBucket(perdure.Payloads{})
		work := flow.Activity[string, string]{Name: "work", Timeouts: flow.Timeouts{Heartbeat: 5 * time.Second}}
		b.unreadable.Store(true)
		w.serve(func(worker *flow.Worker) {
			work.Handle(worker, func(_ context.Context, in string) (string, error) { return reply(in) })
			handler(func(ctx *flow.Context) (string, error) { return work.Call(ctx, large("input")) })(worker)
		})
		w.start()
		w.onlyWaits()
		b.unwritable.Store(true)
		b.unreadable.Store(false)
		w.onlyWaits()
		b.unwritable.Store(false)
		w.equal(textOf(outcome[string](w)), "large re input")
	})
}

func TestActivityIsCancelledWhileItWaitsForItsInput(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.useBucket(perdure.Payloads{}).unreadable.Store(true)
		w.serve(func(worker *flow.Worker) {
			carryWork.Handle(worker, func(_ context.Context, in string) (string, error) { return reply(in) })
			handler(func(ctx *flow.Context) (string, error) { return carryWork.Call(ctx, large("input")) })(worker)
		})
		w.start()
		w.cancel(time.Minute)
		w.closedAs(id, flow.StatusCancelled, 0)
	})
}
