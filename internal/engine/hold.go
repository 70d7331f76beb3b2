package engine

import (
	"context"
	"errors"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Hold is an official worker's claim to have a lease.
type Hold struct {
	protocol.Lease
	Worker string
}

// ErrNotHolder means that the lease is good, and is another worker's.
var ErrNotHolder = protocol.LeaseLost.Errorf("the task is leased to another worker")

// Standing is where things stand after a call about a task, even a refused one.
type Standing struct {
	Status     protocol.Status // of the run
	Seen       int64           // a workflow task's history ends here
	Budget     history.Budget
	ExpiresAt  history.Time // of the lease, if it goes on
	Cancelling bool         // whether the workflow no longer wants the activity

	Now          history.Time
	Recorded     []history.Event // by the call
	KnownAs      history.RunID   // the run's id, as its worker has it
	Cancellation *protocol.CancelNotice
	Attempt      *kernel.LocalAttempt
	Nonce        string // of that, or of the last
}

// Decide ends a workflow task with the commands that its code gave.
func (n *Namespace) Decide(ctx context.Context, h Hold, commands []protocol.Command) (Standing, error) {
	commands, done, err := n.admitCalls(ctx, commands)
	defer done()
	if err != nil {
		return Standing{}, err
	}
	return n.Act(ctx, h, kernel.Decide{Lease: h.Lease, Commands: commands}, protocol.ValuesOf(commands)...)
}

// Finish ends an activity task with what its attempt produced.
func (n *Namespace) Finish(ctx context.Context, h Hold, result protocol.Result) (Standing, error) {
	report := &kernel.Report{ReportRequest: protocol.ReportRequest{Lease: h.Lease, Result: result}}
	return n.Act(ctx, h, report, report.Values().All()...)
}

// Extend makes the lease last at least term from now. With no term it only
// checks the lease.
func (n *Namespace) Extend(ctx context.Context, h Hold, term time.Duration) (Standing, error) {
	return n.Act(ctx, h, kernel.Renew{Lease: h.Lease, Term: term})
}

// Beat is Extend for an activity, which may report progress.
func (n *Namespace) Beat(ctx context.Context, h Hold, term time.Duration, progress history.Payload) (Standing, error) {
	return n.Act(ctx, h, kernel.Heartbeat{HeartbeatRequest: protocol.HeartbeatRequest{Lease: h.Lease, Progress: progress}, Term: term})
}

// Act applies an input that is about the task, and whose values are these.
func (n *Namespace) Act(ctx context.Context, h Hold, in kernel.Input, values ...*history.Payload) (standing Standing, err error) {
	if err := n.takeIn(ctx, admission.Finishing, values); err != nil {
		return standing, err
	}
	err = n.update(ctx, h.WorkflowID, func(t *turn) error {
		err := t.state.Run.Is(h.RunID)
		if task, _ := t.state.Task(h.Step); t.state.Holds(h.Lease) && task.Holder.Worker != h.Worker {
			err = ErrNotHolder
		}
		if err == nil {
			err = t.apply(in)
		}
		standing = Standing{Status: t.state.Run.Status, Seen: t.state.Run.Seen, Budget: t.state.Budget(), Cancelling: t.state.Cancelling(h.Step)}
		if t.state.Exists() {
			standing.Now, standing.Recorded, standing.KnownAs = t.now, t.recorded, t.state.KnownAs()
			standing.Cancellation, standing.Attempt, standing.Nonce = t.state.CancelNotice(), t.state.LocalAttempt(), t.state.Nonce()
		}
		if task, _ := t.state.Task(h.Step); t.state.Holds(h.Lease) {
			standing.ExpiresAt = task.ExpiresAt
		}
		if c := t.pending; c != nil && t.state.Run.ID != h.RunID && err == nil { // it has just been superseded
			standing.Status = c.earlier[len(c.earlier)-1].outcome.Status
		}
		return err
	})
	if errors.Is(err, protocol.NotFound) {
		if run, missing := n.run(ctx, h.Run()); missing == nil {
			return Standing{Status: run.Status}, protocol.LeaseLost.Errorf("the run has closed")
		}
	}
	return standing, err
}
