package flow_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow"
)

// queue is the store of most tests. They all use the one with the id of the test's run.
var queue = flow.Store[[]int]{Name: "queue", Initial: []int{}}

func push(items ...int) func(*[]int) error {
	return func(q *[]int) error {
		*q = append(*q, items...)
		return nil
	}
}

func pop(q *[]int) (item int, found bool) {
	if found = len(*q) > 0; found {
		item, *q = (*q)[0], (*q)[1:]
	}
	return item, found
}

func holds(count int) func([]int) (int, bool) {
	return func(q []int) (int, bool) { return len(q), len(q) >= count }
}

func (w *world) push(items ...int) {
	w.Helper()
	w.must(errOf(queue.Change(w.ctx, w.client, id, push(items...))))
	w.settle()
}

func (w *world) queued(id string) flow.Snapshot[[]int] {
	w.Helper()
	now, err := queue.Read(w.ctx, w.client, id)
	w.must(err)
	return now
}

func (w *world) queueIs(items ...int) {
	w.Helper()
	w.equal(fmt.Sprint(w.queued(id).State), fmt.Sprint(items))
}

func TestStoreOperationsReplayTheirRecords(t *testing.T) {
	inEachMode(t, func(w *world) {
		onBothRuns(w, func(ctx *flow.Context) (seen notes, _ error) {
			see := func(value any, err error) { seen = append(seen, fmt.Sprint(value, " ", err)) }
			get := func() flow.Snapshot[[]int] {
				now, err := queue.Get(ctx)
				see([]any{now.State, now.Version}, err)
				return now
			}
			first := get()
			see(queue.CompareAndUpdate(ctx, first, push(1, 2)))
			see(queue.CompareAndUpdate(ctx, first, push(9)))
			see(queue.CompareAndDelete(ctx, first))
			see("updated", errors.Join(queue.Update(ctx, push(3)), queue.Update(ctx, push()), queue.At("other").Update(ctx, push(7))))
			see(flow.Extract(ctx, queue, slices.Max[[]int]))
			see(flow.When(ctx, queue, holds(2)))
			see(flow.Take(ctx, queue, pop))
			last := get()
			see(queue.CompareAndDelete(ctx, last))
			see(queue.CompareAndDelete(ctx, last))
			see(queue.CompareAndUpdate(ctx, flow.Snapshot[[]int]{}, push(9)))
			see(get().Instance == first.Instance, nil)
			see(queue.CompareAndUpdate(ctx, first, push(9))) // which has the same version
			return seen, nil
		}, func(seen notes, _ error) {
			w.equal(seen, notes{
				"[[] 1] <nil>", "true <nil>", "false <nil>", "false <nil>", "updated <nil>", "3 <nil>", "3 <nil>", "1 <nil>",
				"[[2 3] 4] <nil>", "true <nil>", "false <nil>", "false <nil>", "[[] 1] <nil>", "false <nil>", "false <nil>",
			})
		})
		w.queueIs()
		w.equal(w.queued("other").State, []int{7})
	})
}

func TestUpdateIsTriedAgainAfterAConflict(t *testing.T) {
	inEachMode(t, func(w *world) {
		var meddled journal[bool]
		meddling := func(item int) func(*[]int) error {
			return func(q *[]int) error {
				if !slices.Contains(*q, -item) {
					meddled.add(errOf(queue.Change(w.ctx, w.client, id, push(-item))) == nil)
				}
				return push(item)(q)
			}
		}
		applied := run(w, func(ctx *flow.Context) (bool, error) {
			_ = queue.Update(ctx, meddling(1))
			now, _ := queue.Get(ctx)
			return queue.CompareAndUpdate(ctx, now, meddling(2))
		})
		w.must(errOf(queue.Change(w.ctx, w.client, id, meddling(3))))
		w.equal([]any{applied, meddled.all()}, []any{false, []bool{true, true, true}})
		w.queueIs(-1, 1, -2, -3, 3)
	})
}

var level = flow.Store[float64]{Name: "level", Initial: 1, Validate: func(l float64) error {
	if l < 0 {
		return errors.New("it is negative")
	}
	return nil
}}

func setTo[S any](state S, err error) func(*S) error {
	return func(s *S) error { *s = state; return err }
}

func TestRefusedStateLeavesTheStoreUnchanged(t *testing.T) {
	inEachMode(t, func(w *world) {
		changes := []func(*float64) error{setTo(-1.0, nil), setTo(math.NaN(), nil), setTo(2.0, errSoldOut)}
		unborn := level
		unborn.Name, unborn.Initial = "unborn", -1
		check := func(errs []error) {
			w.equal(as[*durable.ValueError](w, errs[0]).Code, durable.StepSchemaInvalid)
			w.contains(errs[0].Error(), "it is negative")
			w.contains(as[*durable.ValueError](w, errs[1]).Error(), "NaN")
			w.is(errs[2], errSoldOut)
			w.equal(as[*durable.ValueError](w, errs[3]).Code, durable.StepSchemaInvalid)
			w.is(errs[4], flow.ErrInvalid)
		}
		onBothRuns(w, func(ctx *flow.Context) (errs []error, _ error) {
			for _, change := range changes {
				errs = append(errs, level.Update(ctx, change))
			}
			return append(errs, errOf(unborn.Get(ctx)), errOf(level.At("").Get(ctx)),
				level.Update(ctx, func(l *float64) error { *l = 2; panic("boom") }),
				errOf(flow.Take(ctx, level, func(l *float64) (int, bool) { *l = -1; return 1, true })),
				errOf(flow.Take(ctx, level, func(l *float64) (float64, bool) { *l = 2; return math.NaN(), true })),
			), nil
		}, func(errs []error, _ error) {
			check(errs)
			w.equal(as[*flow.PanicError](w, errs[5]).Value, "boom")
			w.contains(errs[6].Error()+errs[7].Error(), "it is negative", "NaN")
		})

		var errs []error
		for _, change := range changes {
			errs = append(errs, errOf(level.Change(w.ctx, w.client, id, change)))
		}
		check(append(errs, errOf(unborn.Change(w.ctx, w.client, id, setTo(1.0, nil))), errOf(level.Read(w.ctx, w.client, ""))))
		now, err := level.Read(w.ctx, w.client, id)
		w.equal([]any{now.State, now.Version, err}, []any{1.0, int64(1), nil})
		w.is(errOf(unborn.Read(w.ctx, w.client, id)), flow.ErrNoSuchStore)
	})
}

func TestStateThatNoLongerDecodesParks(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.push(1)
		changed := flow.Store[string]{Name: queue.Name}
		w.contains(errOf(changed.Read(w.ctx, w.client, id)).Error(), "does not decode")
		stop := w.serve(handler(func(ctx *flow.Context) (int, error) { return 0, changed.Update(ctx, setTo("x", nil)) }))
		w.start()
		w.parkedFor(`store "queue" "test" does not decode`)
		stop()
		w.serve(handler(func(ctx *flow.Context) (int, error) { return 0, queue.Update(ctx, push(2)) }))
		result[int](w)
		w.queueIs(1, 2)
	})
}

func TestParallelOperationsOfOneRunEachHappenOnce(t *testing.T) {
	inEachMode(t, func(w *world) {
		const count = 6
		taken := run(w, func(ctx *flow.Context) ([]int, error) {
			return flow.All(ctx, flow.Each(ctx, 0, upTo(count), func(ctx *flow.Context, n int) (int, error) {
				take := flow.GoTake(ctx, queue, pop)
				if err := errors.Join(queue.At(fmt.Sprint(n%2)).Update(ctx, push(n)), queue.Update(ctx, push(n))); err != nil {
					return 0, err
				}
				return take.Get(ctx)
			})...)
		})
		w.equal(slices.Sorted(slices.Values(taken)), upTo(count))
		w.equal(slices.Sorted(slices.Values(append(w.queued("0").State, w.queued("1").State...))), upTo(count))
		w.queueIs()
	})
}

func TestClientChangesListsAndDeletesStores(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.is(errOf(queue.Read(w.ctx, w.client, id)), flow.ErrNoSuchStore)
		w.must(queue.Delete(w.ctx, w.client, id))
		for _, key := range []string{"a", "b", "a"} {
			now, err := queue.ChangeOnce(w.ctx, w.client, id, key, push(1))
			w.must(err)
			w.equal(now, w.queued(id))
		}
		w.is(errOf(queue.ChangeOnce(w.ctx, w.client, id, "", push(1))), flow.ErrInvalid)
		w.push()
		first := w.queued(id)
		w.equal([]any{first.State, first.Version}, []any{[]int{1, 1}, int64(3)})

		w.must(errOf(level.Change(w.ctx, w.client, "of another name", setTo(2.0, nil))))
		w.must(errOf(queue.Change(w.ctx, w.client, "a", push(1))))
		list := func() (listed []string) {
			for store, err := range queue.List(w.ctx, w.client) {
				w.must(err)
				listed = append(listed, fmt.Sprint(store.ID, store.Version))
			}
			return listed
		}
		w.equal(list(), []string{"a2", "test3"})
		w.must(queue.Delete(w.ctx, w.client, id))
		w.equal(list(), []string{"a2"})
		w.push(5)
		again := w.queued(id)
		w.equal([]any{again.State, again.Version, again.Instance == first.Instance}, []any{[]int{5}, int64(2), false})
	})
}
