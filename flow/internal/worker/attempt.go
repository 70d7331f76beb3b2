package worker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Attempt says which run of which Step or activity a context belongs to.
type Attempt struct {
	history.Run
	Step, Number int
	Name         string
	Context      history.Payload // the run's
	Progress     history.Payload // from before this delivery
	Owner        history.RunID   // that first took the step
	Root         history.RunID
	pulse        *pulse // nil for a Step
	call         int    // of the Steps with that name; zero for an activity
	worker       *worker
	sequel
}

// Key is the same for every attempt of one call. A Step's does not use its number:
// it can run before that is recorded, and new code may then give it another.
func (a *Attempt) Key() string {
	if a.call == 0 {
		return a.Owner.StepID(a.Step)
	}
	name := sha256.Sum256([]byte(a.Name))
	return fmt.Sprintf("%s-%x-%d", a.Owner, name[:8], a.call)
}

type attemptKey struct{}

// AttemptOf returns the attempt that ctx was made for, if any.
func AttemptOf(ctx context.Context) (*Attempt, bool) {
	attempt, ok := ctx.Value(attemptKey{}).(*Attempt)
	return attempt, ok
}

// perform calls work, then done, even if work exits its goroutine. A failure
// after the lease's context has ended is the worker's doing, not the work's, so done is told
// that it does not count and the attempt is delivered again.
func (w *worker) perform(ctx context.Context, l *lease, attempt *Attempt, work replay.Work, done func(result protocol.Result, counts bool)) {
	result := protocol.Result{Failure: exited}
	defer func() { done(result, result.Failure == nil || l.ctx.Err() == nil) }()
	if ctx = context.WithValue(ctx, attemptKey{}, attempt); w.Around != nil {
		result = w.Around(ctx, work)
	} else {
		result = work(ctx)
	}
}

var exited = &history.Failure{Message: "runtime.Goexit was called"}

func (w *worker) startActivity(task protocol.Task, l *lease) {
	attempt := &Attempt{
		Run: history.Run(task.Run()), Step: task.Step, Number: task.Attempt, Name: task.Name, Context: task.Context, Progress: task.Progress,
		Owner: task.KeyRun(), Root: task.Root, worker: w, pulse: &pulse{w: w, lease: l, timeout: task.HeartbeatTimeout},
	}
	signal(w.leases.mayBeRecalled)
	go func() {
		defer w.leases.end(l.Lease)
		growStack()
		loaded := attempt.standIn()
		input, err := w.load(l.wanted, task.Input)
		if loaded(); err != nil {
			w.giveUp(l, unlessEnded(l.wanted, err, nil))
			return
		}
		work := func(ctx context.Context) protocol.Result { return w.Activities[task.Name](ctx, input) }
		w.perform(l.wanted, l, attempt, work, func(result protocol.Result, counts bool) {
			if !counts {
				w.giveUp(l, nil)
				return
			}
			if result.Failure != nil {
				result.Progress = attempt.pulse.last()
			}
			defer attempt.standIn()()
			w.report(l, result)
		})
	}()
}

func (w *worker) report(l *lease, result protocol.Result) {
	_, err := persist(w.calling, w, l.lost, w.Engine.Report, protocol.ReportRequest{Lease: l.Lease, Result: result})
	if refused := (protocol.FinishStep{Result: result}); w.shed(err, &refused) {
		w.report(l, refused.Result)
	} else if err != nil {
		w.giveUp(l, err)
	}
}

// giveUp hands back a task that this worker will not finish. After an error
// that it does not expect, it lets the lease lapse instead, so that the task is
// not taken and dropped in a tight loop.
func (w *worker) giveUp(l *lease, cause error) {
	select {
	case <-l.lost:
		return
	default:
	}
	switch {
	case cause == nil:
		w.handBack([]protocol.Lease{l.Lease})
	case !errors.Is(cause, protocol.LeaseLost) && !errors.Is(cause, protocol.Shutdown):
		w.Logger.Error("a task was dropped", "workflow_id", l.WorkflowID, "run_id", l.RunID.String(), "error", cause)
	}
}
