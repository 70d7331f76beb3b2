package flow

import (
	"context"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Activity declares work that a workflow puts on a queue, for any worker that
// handles it. Work that can run in the workflow's own process is simpler and
// faster as a [Step].
//
// An attempt that is cut short by a crash is delivered again, so the function
// must be safe to repeat. [AttemptOf] gives it a key for that.
type Activity[In, Out any] struct {
	// Name is recorded with each call, so it must not change while runs that
	// made one are open.
	Name string
	// Queue is where calls wait for a worker: the workflow's own if empty.
	Queue string
	// Retry says what follows a failed attempt. The zero value allows no other.
	Retry Retry
	// Timeouts end an attempt with a [*TimeoutError]. The zero value sets none.
	Timeouts Timeouts
	// Dispatch overrides that of the run.
	Dispatch Dispatch

	session *Session
}

// With returns the same activity, to be called with this [Dispatch].
func (a Activity[In, Out]) With(dispatch Dispatch) Activity[In, Out] {
	a.Dispatch = dispatch
	return a
}

// Timeouts bound an activity. Each but the last fails one attempt, which [Retry] may
// follow with another.
type Timeouts struct {
	// ScheduleToStart is how long an attempt may wait for a worker.
	ScheduleToStart time.Duration
	// StartToClose is how long it may run.
	StartToClose time.Duration
	// Heartbeat is how long it may run without calling [Heartbeat].
	Heartbeat time.Duration
	// ScheduleToClose is how long the whole call may take.
	ScheduleToClose time.Duration
}

// Handle makes the worker run this activity with fn. Its context ends if the
// call is cancelled or times out, the task passes to another worker, or this one must stop.
// Call Handle before [Worker.Run], which reports any mistake in it.
func (a Activity[In, Out]) Handle(w *Worker, fn func(context.Context, In) (Out, error)) {
	if !admit[In, Out](w, "activity", a.Name, a.Queue, fn == nil) {
		return
	}
	w.config.Activities[a.Name] = func(ctx context.Context, input history.Payload) protocol.Result {
		in, err := decodeArguments[In](input)
		if err != nil {
			return failedAttempt(inStep(a.Name, err)) // another attempt may meet other code
		}
		result, _, _ := attempt(a.Name, func() (Out, error) { return fn(ctx, in) })
		return result
	}
}

// Call runs the activity and waits for its result, or its last attempt's error.
func (a Activity[In, Out]) Call(ctx *Context, input In) (Out, error) {
	return a.start(ctx, input, replay.CallerSite()).Get(ctx)
}

// Go starts the activity without waiting for it.
func (a Activity[In, Out]) Go(ctx *Context, input In) *Future[Out] {
	return a.start(ctx, input, replay.CallerSite())
}

// Start runs the activity by itself, with no workflow around it, on the queue "default" unless it
// declares one. It is like [Workflow.Start] in all else: the id is a workflow id, and a repeat is safe.
func (a Activity[In, Out]) Start(ctx context.Context, via Sender, id string, input In) (*Run[Out], error) {
	request, err := Workflow[In, Out]{Name: protocol.ActivityHost, Queue: a.Queue}.startRequest(id, input)
	if err != nil {
		return nil, err
	}
	request.Activity = new(a.scheduled(""))
	return start[Out](ctx, via, request)
}

func (a Activity[In, Out]) start(ctx *Context, input In, site string) *Future[Out] {
	command := a.command(input, site)
	if a.session == nil {
		return a.schedule(ctx, command)
	}
	command.Session = new(a.session.terms)
	call := a.schedule(ctx, command)
	a.session.calls = append(a.session.calls, call.done)
	return call
}

func (a Activity[In, Out]) scheduled(site string) history.ActivityScheduled {
	t := a.Timeouts
	return history.ActivityScheduled{
		ActivityRef: history.ActivityRef{Name: a.Name}, Queue: a.Queue, Retry: a.Retry.policy(), Site: site, Placement: a.Dispatch.placement(),
		Timeouts: history.Timeouts{ScheduleToStart: t.ScheduleToStart, StartToClose: t.StartToClose, ScheduleToClose: t.ScheduleToClose, Heartbeat: t.Heartbeat},
	}
}

func (a Activity[In, Out]) command(input In, site string) *protocol.ScheduleActivity {
	command := &protocol.ScheduleActivity{ActivityScheduled: a.scheduled(site)}
	var err error
	if command.Input, err = encodeArguments(input, a.Name); err != nil {
		command.Refusal = failureOf(NonRetryable(err))
	}
	return command
}

func (Activity[In, Out]) schedule(ctx *Context, command *protocol.ScheduleActivity) *Future[Out] {
	return futureOf(ctx.execution.Activity(ctx.scope, command, nil), activityOutcome[Out])
}

// activityOutcome reads the event that ended an activity or step.
func activityOutcome[T any](ctx *Context, step *replay.Step) (value T, failure error) {
	var err error
	switch event := step.Outcome.Body.(type) {
	case *history.ActivityCompleted:
		value, err = decodeResult[T](ctx.execution.Value(event.Result))
	case *history.ActivityFailed:
		failure, err = ctx.errorOf(event.Failure)
	case *history.ActivityTimedOut:
		failure = &TimeoutError{event.Name, string(event.Kind)}
	}
	if err != nil {
		ctx.parkAt(step, "what the step recorded does not decode: "+err.Error())
	}
	return value, failure
}

// parkAt gives up on the run because the code no longer fits a recorded step.
func (c *Context) parkAt(step *replay.Step, reason string) {
	c.execution.Park(protocol.Fault{Reason: reason, Attempted: step.String(), Site: step.Site()})
}
