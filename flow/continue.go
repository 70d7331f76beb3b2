package flow

import (
	"fmt"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// ContinueAsNew returns what a workflow returns to end its run and start one of wf, with an
// empty history, under the same id:
//
//	return Account.ContinueAsNew(ctx, balance)
//
// The new run takes over the messages that were not received, in order, and the options,
// context, memo and search attributes. Whoever waits for the workflow gets the outcome of
// the last run. Work under way is abandoned, and compensations are forgotten.
//
// If an update's handler can wait, call [FinishUpdates] first. Otherwise input could miss
// what that handler has yet to do, so the run is parked.
func (wf Workflow[In, Out]) ContinueAsNew(ctx *Context, input In) (out Out, _ error) {
	arguments, err := encodeArguments(input, "")
	if err != nil {
		return out, &StartError{Code: InvalidStart, WorkflowID: ctx.WorkflowID(), Err: err}
	}
	return out, &continuation{protocol.ContinueAsNew{Workflow: wf.Name, Queue: wf.Queue, Input: arguments}, replay.CallerSite()}
}

type continuation struct {
	command protocol.ContinueAsNew
	site    string
}

func (*continuation) Error() string {
	return "the workflow's own function must return this to continue as new"
}

func (c *continuation) end(x *replay.Execution) protocol.Command {
	if name := x.RunningUpdate(); name != "" {
		x.Park(protocol.Fault{Reason: fmt.Sprintf("it continues as new while update %q is being handled; call flow.FinishUpdates first", name), Site: c.site})
	}
	return &c.command
}

// Budget measures a run's history. It leaves out the messages that the run took over.
type Budget struct {
	Events int64
	Bytes  int64
	// FanOut is the most steps, activities and children that have been open at once.
	FanOut   int64
	Pressure Pressure
}

// Pressure is how near a run is to 10,000 events, 5 MiB or a fan-out of 200.
type Pressure string

// The pressures. A run is approaching from four fifths of any of them.
const (
	PressureOK          = Pressure(history.Comfortable)
	PressureApproaching = Pressure(history.Approaching)
	PressureExceeded    = Pressure(history.Exceeded)
)

func budgetOf(b history.Budget) Budget {
	pressure, _ := b.Pressure()
	return Budget{b.Events, b.Bytes, b.FanOut, Pressure(pressure)}
}

// Budget returns that of the history so far. It is the same on every replay.
func (c *Context) Budget() Budget { return budgetOf(c.execution.Budget) }

// ShouldContinueAsNew reports whether the pressure is [PressureExceeded].
func (c *Context) ShouldContinueAsNew() bool { return c.Budget().Pressure == PressureExceeded }
