package store_test

import (
	"math"
	"testing"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// No two columns get the same value, as they are passed by position.
func TestEveryColumnOfARunReadsBack(t *testing.T) {
	fill := func(n int64, status protocol.Status, parked *kernel.Parked) change {
		return func(w *store.Write) {
			r := &w.After
			r.BusinessKey, r.StartedAt, r.Queue = `{"é", NULL}\`, math.MaxInt64, "NULL"
			r.Version, r.Seen, r.ClosedAt, r.WakeAt = n, n+1, history.Time(n+2), history.Time(n+3)
			r.Profile, r.Status, r.Parked = kernel.Profile(n+4), status, parked
		}
	}
	onEach(t, func(f fixture) {
		w := f.write(start(1, "a", hold("x"), hold("y"), fill(10, protocol.Running, &kernel.Parked{Failures: 3})))
		f.load(w)
		f.load(f.write(after(w, signal("z"), signal("z"), fill(20, protocol.Cancelled, nil))))
	})
}

func TestTheInboxKeepsItsOrderUntilItIsEmptied(t *testing.T) {
	onEach(t, func(f fixture) {
		held := func(w *store.Write) (names []string) {
			for _, e := range f.load(w).HeldSince(-1) {
				names = append(names, e.Body.(*history.SignalReceived).Name)
			}
			return names
		}
		other := f.write(start(2, "b", hold("other")))
		w := f.write(start(1, "a", hold("1"), hold("2")))
		for _, step := range []struct {
			changes []change
			want    []string
		}{
			{[]change{hold("3")}, []string{"1", "2", "3"}},
			{nil, []string{"1", "2", "3"}},
			{[]change{emptyInbox, hold("4"), hold("5"), hold("6")}, []string{"4", "5", "6"}},
			{[]change{emptyInbox}, nil},
			{[]change{hold("7")}, []string{"7"}},
		} {
			w = f.write(after(w, step.changes...))
			f.equal(step.want, held(w))
		}
		f.equal([]string{"other"}, held(other))
	})
}

func TestATaskWaitsIsLeasedAndIsRemoved(t *testing.T) {
	onEach(t, func(f fixture) {
		line := store.LineOf(&kernel.Run{Key: kernel.Key{Namespace: protocol.DefaultNamespace}}, waiting(1))
		wantWaiting := func(want ...store.WaitingTask) {
			f.Helper()
			got, err := f.Waiting(f.Context(), line, store.Position{}, 10)
			f.must(err)
			f.equal(want, got)
			lines, complete, err := f.OccupiedLines(f.Context())
			f.must(err)
			f.equal([]any{[]store.Line{line}[:min(len(want), 1)], true}, []any{lines, complete})
		}
		wantLeases := func(want ...store.Lease) {
			f.Helper()
			ofNodes, err := f.NodeLeases(f.Context())
			f.must(err)
			f.equal(want, ofNodes)
			ofWorker, err := f.WorkerLeases(f.Context(), line.Namespace, "worker")
			f.must(err)
			f.equal(want, ofWorker)
			answer, err := f.PollLease(f.Context(), line.Namespace, line.Kind, leased(1).Holder)
			f.must(err)
			f.equal(len(want) > 0, answer != nil)
		}
		inLine := func(w *store.Write, step int, readyAt history.Time) store.WaitingTask {
			at := store.Position{Priority: history.DefaultRank, ReadyAt: readyAt, Run: w.After.ID.Key(), Step: step}
			return store.WaitingTask{Position: at, WorkflowID: w.After.WorkflowID, Weight: 1}
		}
		early := waiting(2)
		early.ReadyAt = 5
		a, b := f.write(start(1, "a", put(waiting(1)))), f.write(start(2, "b", put(waiting(1)), put(early)))
		wantWaiting(inLine(b, 2, 5), inLine(a, 1, 10), inLine(b, 1, 10))
		wantLeases()

		a, b = after(a, put(leased(1))), after(b, remove(1), remove(9))
		f.commit([]*store.Write{a, b})
		task, _ := f.load(a).Task(1)
		f.equal(leased(1), task)
		wantWaiting(inLine(b, 2, 5))
		lease := store.Lease{Namespace: line.Namespace, Node: "node", Worker: "worker", ExpiresAt: 20}
		lease.WorkflowID, lease.RunID, lease.Step, lease.Fence = "a", a.After.ID, 1, 2
		wantLeases(lease)

		f.commit([]*store.Write{after(a, remove(1)), after(b, remove(2))})
		wantWaiting()
		wantLeases()
	})
}

// PostgreSQL takes neither in a text column.
func TestAnErrorMessageMayHoldANULOrBrokenUTF8(t *testing.T) {
	const odd = "a\x00b\xff\xc3"
	onEach(t, func(f fixture) {
		failure := &history.WorkflowFailed{Failure: history.Failure{Type: odd, Message: odd, Stack: odd}}
		failed := start(1, "failed", record(failure), func(w *store.Write) { w.After.Status = protocol.Failed })
		parked := start(2, "parked", func(w *store.Write) { w.After.Parked = &kernel.Parked{Fault: protocol.Fault{Reason: odd}} })
		f.commit([]*store.Write{failed, parked, start(3, "neighbour")})

		f.load(parked)
		events, err := f.Events(f.Context(), failed.After, 1, math.MaxInt)
		f.must(err)
		f.equal([]history.Event{{Seq: 2, Time: 1, Body: failure}}, events)
	})
}
