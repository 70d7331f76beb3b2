package engine_test

import (
	"testing"
	"time"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func TestAnOfficialWorkerCompletesARun(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(order("a"))
		standing := f.decide(f.take(forWorkflow("w")), charge())
		budget := history.Budget{Events: 2, Bytes: standing.Budget.Bytes, FanOut: 1, Open: 1}
		equal(t, "the standing", []any{protocol.Running, int64(1), budget, 1}, []any{standing.Status, standing.Seen, standing.Budget, len(standing.Recorded)})

		activity, result := f.take(forActivity("w")), protocol.Result{Value: text("paid")}
		_, err := f.Finish(f.ctx, activity, result)
		must(t, err)
		_, err = f.Finish(f.ctx, activity, result)
		wantError(t, protocol.LeaseLost, err)

		standing = f.decide(f.take(forWorkflow("w")), &protocol.CompleteWorkflow{Result: text("receipt")})
		budget = history.Budget{Events: 5, Bytes: standing.Budget.Bytes, FanOut: 1}
		equal(t, "the standing", []any{protocol.Completed, int64(4), budget}, []any{standing.Status, standing.Seen, standing.Budget})
		f.wantHistory("a", "WorkflowStarted", "ActivityScheduled", "ActivityStarted", "ActivityCompleted", "WorkflowCompleted")
	})
}

func TestOnlyTheHolderMayUseALease(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(order("a"))
		hold := f.take(forWorkflow("w"))
		_, err := f.Decide(f.ctx, engine.Hold{Lease: hold.Lease, Worker: "other"}, []protocol.Command{charge()})
		wantError(t, engine.ErrNotHolder, err)

		hold.RunID = history.NewRunID(1, 1)
		_, err = f.Decide(f.ctx, hold, []protocol.Command{charge()})
		wantError(t, protocol.NotFound, err)
		f.wantHistory("a", "WorkflowStarted")
	})
}

func TestExtendOnlyLengthensALease(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(order("a"))
		hold, granted := f.take(forWorkflow("w")), history.TimeOf(time.Now())
		for _, step := range []struct{ ask, want time.Duration }{{0, term}, {3 * term, 3 * term}, {time.Second, 3 * term}} {
			standing, err := f.Extend(f.ctx, hold, step.ask)
			must(t, err)
			equal(t, "the expiry", granted.Add(step.want), standing.ExpiresAt)
		}
		time.Sleep(2 * term)
		f.wantNoTask(forWorkflow("other"))
	})
}

func TestALapsedLeaseIsLost(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.start(order("a"))
		lapsed := f.take(forWorkflow("w"))
		time.Sleep(term + time.Second)
		f.take(forWorkflow("w"))

		standing, err := f.Extend(f.ctx, lapsed, term)
		wantError(t, protocol.LeaseLost, err)
		equal(t, "the lost lease's expiry", 0, standing.ExpiresAt)
	})
}
