package flow_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/perdure-dev/perdure/flow"
)

func TestCrashAtEachPointOfAnUpdateAndATakeWritesOnce(t *testing.T) {
	throughACrashAtEachPoint(t, []string{"failed call", "lost lease"}, func(w *world, _ *snare, id string) (func(*flow.Worker), func()) {
		code := handler(func(ctx *flow.Context) (int, error) {
			err := queue.Update(ctx, push(1, 2))
			item, takeErr := flow.Take(ctx, queue, pop)
			return item, errors.Join(err, takeErr)
		})
		return code, func() {
			item, now := resultOfID[int](w, id), w.queued(id)
			w.equal([]any{id, item, now.State, now.Version}, []any{id, 1, []int{2}, int64(3)})
		}
	})
}

func TestItemsPassThroughStoresOnceDespiteMishaps(t *testing.T) {
	const items = 4
	throughEachMishap(t, handler(func(ctx *flow.Context) (int, error) {
		for range items {
			item, err := taking(ctx)
			if err := errors.Join(err, queue.At("done").Update(ctx, push(item))); err != nil {
				return 0, err
			}
		}
		return 0, nil
	}), func(w *world, strike func()) {
		w.untilAvailable(func() error { return errOf(script[int]().Start(w.ctx, w.client, id, flow.None{})) })
		for n := range items {
			w.untilAvailable(func() error { return errOf(queue.ChangeOnce(w.ctx, w.client, id, fmt.Sprint(n), push(n))) })
			if n%3 == 0 {
				strike()
			}
		}
		result[int](w)
		w.equal(w.queued("done").State, upTo(items))
		w.queueIs()
	})
}

func TestRemoteChangeHappensOnceThoughItsReplyIsLost(t *testing.T) {
	t.Parallel()
	inMode(t, overHTTP, func(w *world) {
		var calls journal[bool]
		now, err := queue.Change(w.ctx, w.client, id, func(q *[]int) error {
			if calls.add(true); len(calls.all()) == 1 {
				w.tap.Store(new(tap(func([]byte) bool { w.tap.Store(nil); return true })))
			}
			return push(1)(q)
		})
		w.must(err)
		w.equal([]any{now, w.tap.Load() == nil}, []any{w.queued(id), true})
		w.queueIs(1)
	})
}
