package flow_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

func taking(ctx *flow.Context) (int, error) { return flow.Take(ctx, queue.At(id), pop) }

func TestWaitIsIdleAndAddsNoHistoryUntilItMatches(t *testing.T) {
	inEachMode(t, func(w *world) {
		var checks journal[int]
		code := handler(func(ctx *flow.Context) (int, error) {
			return flow.When(ctx, queue, func(q []int) (int, bool) { checks.add(len(q)); return holds(2)(q) })
		})
		w.serve(code)
		w.start()
		waiting, checked := w.describe(), len(checks.all())
		w.equal(waiting.Pending[0].Kind, "store")
		w.must(errOf(queue.Change(w.ctx, w.client, "other", push(1, 2))))
		w.restart()
		w.serve(code)
		w.pass(time.Minute)
		w.equal(len(checks.all()), checked)

		w.push(1)
		w.must(queue.Delete(w.ctx, w.client, id))
		w.settle()
		w.queueIs() // the waiter has created it again
		w.push(2)
		w.equal([]any{checks.all()[checked:], w.describe().Events}, []any{[]int{1, 0, 1}, waiting.Events})
		w.push(3)
		w.closedAs(id, flow.StatusCompleted, time.Minute)
		w.equal(result[int](w), 2)
	})
}

func TestWriteAtEachPointBeforeADozeIsNoticed(t *testing.T) {
	inEachMode(t, func(w *world) {
		client, at := w.client, int32(1)
		for ; ; at++ {
			id := fmt.Sprint(at)
			s := &snare{at: at, spring: func(context.Context) error {
				defer time.Sleep(time.Millisecond) // for its wake-up to be spent
				return errOf(queue.Change(w.ctx, client, id, push(7)))
			}}
			stop := w.serveThrough(s, handler(func(ctx *flow.Context) (int, error) { return flow.Take(ctx, queue, pop) }))
			w.startAs(id)
			if w.pass(time.Millisecond); !s.sprung() {
				break
			}
			w.equal(w.describeID(id).Status, flow.StatusCompleted)
			stop()
		}
		w.equal(at > 8, true)
	})
}

func TestWaitWakesWhileALongStepOfItsRunIsUnderWay(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (waits []time.Duration, _ error) {
			began := ctx.Now()
			flow.GoStep(ctx, "long", untilCancelled)
			for range 3 {
				_, _ = taking(ctx)
				waits = append(waits, ctx.Now().Sub(began))
			}
			return waits, nil
		}))
		w.start()
		for _, wait := range []time.Duration{10 * time.Millisecond, 290 * time.Millisecond, 5 * time.Second} {
			w.pass(wait)
			w.push(1)
		}
		w.equal(result[[]time.Duration](w), []time.Duration{10 * time.Millisecond, 3 * beat, 53 * beat})
	})
}

func TestEachItemGoesToOneOfTheRunsThatWait(t *testing.T) {
	inEachMode(t, func(w *world) {
		const runs = 6
		w.serve(handler(taking))
		for n := range runs {
			w.startAs(fmt.Sprint(n))
		}
		w.push(0)
		w.push(upTo(runs + 1)[1:]...)
		var taken []int
		for n := range runs {
			taken = append(taken, resultOfID[int](w, fmt.Sprint(n)))
		}
		w.equal(slices.Sorted(slices.Values(taken)), upTo(runs))
		w.queueIs(runs)
	})
}

// Each of these is code that loses interest in a take, and what makes it. It reports whether it got the item.
var rivals = map[string]struct {
	code   func(*flow.Context, *flow.Future[int]) (bool, error)
	strike func(w *world, id string) error
}{
	"timer": {code: func(ctx *flow.Context, take *flow.Future[int]) (bool, error) {
		return wins(ctx, take, flow.After(ctx, beat))
	}},
	"step": {code: func(ctx *flow.Context, take *flow.Future[int]) (bool, error) {
		return wins(ctx, take, flow.GoStep(ctx, "rival", func(ctx context.Context) (int, error) { return takeTime(ctx, beat) }))
	}},
	"signal": {func(ctx *flow.Context, take *flow.Future[int]) (bool, error) { return wins(ctx, take, put.Go(ctx)) }, sendPut},
	"cancellation": {
		func(ctx *flow.Context, take *flow.Future[int]) (bool, error) { return take.Wait(ctx) == nil, nil },
		func(w *world, id string) error { return errOf(w.client.Cancel(w.ctx, id, flow.CancelOptions{})) },
	},
	"return": {func(ctx *flow.Context, take *flow.Future[int]) (bool, error) {
		for first := range flow.InOrder(ctx, take, put.Go(ctx)) {
			return first == 0, nil
		}
		panic("unreachable")
	}, sendPut},
	"continue as new": {func(ctx *flow.Context, take *flow.Future[int]) (bool, error) {
		for first := range flow.InOrder[flow.Awaitable](ctx, take, flow.After(ctx, beat)) {
			if first == 0 {
				return true, nil
			}
			break
		}
		return racer.ContinueAsNew(ctx, "")
	}, nil},
}

var racer = flow.Workflow[string, bool]{Name: "script"}

func sendPut(w *world, id string) error { return errOf(put.Send(w.ctx, w.client, id, 1)) }

// wins outlasts the race, so that a take which went on would have time to commit.
func wins(ctx *flow.Context, take *flow.Future[int], rival flow.Awaitable) (bool, error) {
	winner, err := flow.Race(ctx, take, rival)
	return winner == 0, errors.Join(err, flow.Sleep(ctx, 2*beat))
}

func TestTakeThatLosesARaceHasTakenNothing(t *testing.T) {
	inEachMode(t, func(w *world) {
		for name, rival := range rivals {
			// The take's check ends before the rival comes, at the same moment, or after.
			for _, takes := range []time.Duration{beat / 2, beat, 3 * beat / 2} {
				id := fmt.Sprint(name, takes)
				stop := w.serve(func(worker *flow.Worker) {
					racer.Handle(worker, func(ctx *flow.Context, name string) (bool, error) {
						if name == "" {
							return false, flow.Sleep(ctx, 2*beat)
						}
						began := ctx.Now()
						return rival.code(ctx, flow.GoTake(ctx, queue, func(q *[]int) (int, bool) {
							time.Sleep(time.Until(began.Add(takes)))
							return pop(q)
						}))
					})
				})
				w.must(errOf(queue.Change(w.ctx, w.client, id, push(1))))
				w.must(errOf(racer.Start(w.ctx, w.client, id, name)))
				if time.Sleep(beat); rival.strike != nil {
					if err := rival.strike(w, id); !errors.Is(err, flow.ErrRunClosed) {
						w.must(err)
					}
				}
				won := resultOfID[bool](w, id)
				w.pass(beat)
				if left := len(w.queued(id).State); won != (left == 0) || takes != beat && won != (takes < beat) {
					w.Fatalf("%s: won is %v, and %d items are left", id, won, left)
				}
				stop()
			}
		}
	})
}

func TestRaceOfTakesTakesOneItem(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.push(1, 2, 3, 4)
		w.must(errOf(queue.Change(w.ctx, w.client, "other", push(5, 6, 7, 8))))
		taken := run(w, func(ctx *flow.Context) (taken []int, _ error) {
			for range 4 {
				item, err := flow.First(ctx, flow.GoTake(ctx, queue, pop), flow.GoTake(ctx, queue, pop), flow.GoTake(ctx, queue.At("other"), pop))
				if taken = append(taken, item); err != nil {
					return nil, err
				}
			}
			return taken, flow.Sleep(ctx, beat)
		})
		w.equal(slices.Sorted(slices.Values(slices.Concat(taken, w.queued(id).State, w.queued("other").State))), upTo(9)[1:])
	})
}

func TestCancelledWaitTakesNothingLater(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (bool, error) {
			_, err := taking(ctx)
			return errors.Is(err, context.Canceled), flow.Sleep(flow.Shield(ctx), time.Second)
		}))
		w.start()
		w.cancel(0)
		w.push(1)
		w.equal(result[bool](w), true)
		w.queueIs(1)
	})
}
