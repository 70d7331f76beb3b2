package flow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
)

// relayed is what a relay has been given in all its runs, in order.
type relayed struct {
	Signals, Updates, Messages []int
}

var relay = flow.Workflow[relayed, relayed]{Name: "relay"}

// handleRelay continues as new after every third signal, and ends at a negative one.
func handleRelay(worker *flow.Worker) {
	relay.Handle(worker, func(ctx *flow.Context, seen relayed) (relayed, error) {
		adjust.Handle(ctx, func(ctx *flow.Context, n int) (int, error) {
			seen.Updates = append(seen.Updates, n)
			count := len(seen.Updates)
			return flow.Step(ctx, "count", func(context.Context) (int, error) { return count, nil })
		})
		for range 3 {
			n, err := put.Receive(ctx)
			for numbers.Pending(ctx) > 0 {
				m, _ := numbers.Receive(ctx)
				seen.Messages = append(seen.Messages, m.Value)
			}
			if err != nil || n < 0 {
				flow.FinishUpdates(ctx)
				return seen, err
			}
			seen.Signals = append(seen.Signals, n)
		}
		flow.FinishUpdates(ctx)
		return relay.ContinueAsNew(ctx, seen)
	})
}

// A mishap begins to trouble a world that serve gives workers. It is struck now and
// then, and healed at the end.
type mishap func(w *world, serve func() (stop func())) (strike, heal func())

var mishaps = map[string]mishap{
	"none": func(_ *world, serve func() func()) (_, _ func()) {
		serve()
		return func() {}, func() {}
	},
	"spoiled commits": func(w *world, serve func() func()) (_, _ func()) {
		serve()
		return func() {}, w.spoilCommits()
	},
	"lost replies": func(w *world, serve func() func()) (_, _ func()) {
		serve()
		w.settle()
		var toLose atomic.Int32
		w.tap.Store(new(tap(func([]byte) bool { return toLose.Add(-1) >= 0 })))
		return func() { toLose.Store(2) }, func() { w.tap.Store(nil) }
	},
	"worker restarts": func(_ *world, serve func() func()) (_, _ func()) {
		stop := serve()
		return func() { stop(); stop = serve() }, func() {}
	},
	"engine restarts": func(w *world, serve func() func()) (_, _ func()) {
		serve()
		return func() { w.restart(); serve() }, func() {}
	},
}

func throughEachMishap(t *testing.T, handle func(*flow.Worker), test func(w *world, strike func())) {
	t.Parallel()
	for name, begin := range mishaps {
		t.Run(name, func(t *testing.T) {
			for _, m := range modes {
				if m.remote || name != "lost replies" {
					inMode(t, m, func(w *world) {
						strike, heal := begin(w, func() func() { return w.serve(handle) })
						test(w, strike)
						heal()
					})
				}
			}
		})
	}
}

func upTo(count int) (all []int) {
	for n := range count {
		all = append(all, n)
	}
	return all
}

func (w *world) startRelay() {
	w.untilAvailable(func() error { return errOf(relay.Start(w.ctx, w.client, id, relayed{})) })
}

func (w *world) putOnce(n int) {
	w.untilAvailable(func() error { return errOf(put.SendOnce(w.ctx, w.client, id, fmt.Sprint(n), n)) })
}

func (w *world) endRelay() relayed {
	w.Helper()
	w.putOnce(-1)
	return result[relayed](w)
}

func TestNonstopMessagesOutliveContinueAsNew(t *testing.T) {
	throughEachMishap(t, handleRelay, func(w *world, strike func()) {
		const rounds, each = 3, 7
		w.startRelay()
		for round := range rounds {
			var senders sync.WaitGroup
			for _, send := range []func(n int) error{
				func(n int) error { return errOf(put.SendOnce(w.ctx, w.client, id, fmt.Sprint(n), n)) },
				func(n int) error {
					return errOf(numbers.Append(w.ctx, w.client, id, number{Value: n, Key: fmt.Sprint(n)}))
				},
				func(n int) error { return errOf(adjust.Start(w.ctx, w.client, id, fmt.Sprint(n), n)) },
			} {
				senders.Go(func() {
					for n := range each {
						w.untilAvailable(func() error { return send(round*each + n) })
					}
				})
			}
			senders.Wait()
			strike()
		}
		all := upTo(rounds * each)
		w.equal(w.endRelay(), relayed{all, all, all})
		var d flow.Description
		w.untilAvailable(func() (err error) { d, err = w.client.Describe(w.ctx, id); return err })
		w.equal(d.Number, rounds*each/3+1)
	})
}

func TestUpdateRetriedAcrossContinueAsNewIsAppliedOnce(t *testing.T) {
	throughEachMishap(t, handleRelay, func(w *world, strike func()) {
		w.startRelay()
		for round := range 3 {
			for _, n := range slices.Backward(upTo(round + 1)) {
				var count int
				w.untilAvailable(func() (err error) { count, err = w.adjust(fmt.Sprint(n), n); return err })
				w.equal(count, n+1)
			}
			for n := range 3 {
				w.putOnce(3*round + n)
			}
			strike()
		}
		w.equal(w.endRelay(), relayed{Signals: upTo(9), Updates: upTo(3)})
	})
}

func TestResultsAtOnceAndEventsJustBeforeTheirWaitsWakeTheRun(t *testing.T) {
	const rounds = 4
	throughEachMishap(t, func(worker *flow.Worker) {
		slowly.Handle(worker, takeTime)
		handler(func(ctx *flow.Context) (got []int, _ error) {
			for range rounds {
				err := flow.Wait(ctx, slowly.Go(ctx, time.Second), slowly.Go(ctx, time.Second))
				n, signalErr := put.Receive(ctx)
				m, streamErr := numbers.Receive(ctx)
				if err := errors.Join(err, signalErr, streamErr); err != nil {
					return nil, err
				}
				got = append(got, n+m.Value)
			}
			return got, nil
		})(worker)
	}, func(w *world, strike func()) {
		w.untilAvailable(func() error { return errOf(script[[]int]().Start(w.ctx, w.client, id, flow.None{})) })
		for n := range rounds {
			strike()
			time.Sleep(time.Second) // to the instant of both results
			w.putOnce(n)
			w.untilAvailable(func() error { return errOf(numbers.Append(w.ctx, w.client, id, number{Value: 10, Key: fmt.Sprint(n)})) })
		}
		w.equal(result[[]int](w), []int{10, 11, 12, 13})
	})
}

func TestMessagesOutliveAnAbandonedLease(t *testing.T) {
	inEachMode(t, func(w *world) {
		// The worker is cut off while it holds the run, with all the messages in hand.
		cutOff := make(chan struct{})
		w.startRelay()
		for n := range 5 {
			w.putOnce(n)
			w.append(number{Value: n})
			w.leave(adjust, fmt.Sprint(n), n)
		}
		w.serve(func(worker *flow.Worker) {
			relay.Handle(worker, func(ctx *flow.Context, seen relayed) (relayed, error) {
				<-cutOff
				return seen, errOf(put.Receive(ctx))
			})
		})
		w.settle()
		heal := w.inject(func(func() error) error { return errDisk })
		close(cutOff)

		other, err := perdure.Open(w.ctx, perdure.Config{DB: w.db, Logger: w.logger()})
		w.must(err)
		defer other.Close()
		w.client = other.Client()
		defer w.serve(handleRelay)()
		w.equal(w.resultOf(adjust, "4"), 5)
		w.equal(w.endRelay(), relayed{upTo(5), upTo(5), upTo(5)})
		heal()
		w.pass(time.Minute)
		w.equal(result[relayed](w).Signals, upTo(5))
	})
}
