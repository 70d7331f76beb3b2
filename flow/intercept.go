package flow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/flow/internal/worker"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// An Interceptor wraps what a client asks and what a worker runs, for logs, traces or checks. Any of
// its functions may be nil. None runs inside workflow code, so a replay repeats none.
type Interceptor struct {
	// Call wraps a client's request to one workflow. It refuses that by returning an error without calling next.
	Call func(ctx context.Context, call *ClientCall, next func(context.Context) error) error
	// Attempt wraps each run of a step's or activity's function. It fails that by returning an error
	// without calling next. Once it has called next, what came of that stands.
	Attempt func(ctx context.Context, attempt Attempt, next func(context.Context) error) error
	// Ended is told when the worker has recorded the end of a run's code. [Key.From] works on its context.
	Ended func(ctx context.Context, run Ending)
}

// A ClientCall is a client's request.
type ClientCall struct {
	// Verb is "start", "signal", "signal-with-start", "update", "query", "append", "cancel" or "terminate".
	Verb       string
	WorkflowID string
	Name       string // of the workflow, or else of the signal, update, query or stream
	// Context is for an interceptor to add to that of the run, if the call starts one.
	Context []KeyValue
}

// An Ending is a run whose code has returned.
type Ending struct {
	RunRef
	Workflow  string
	RootRunID string // as in [Attempt]
	StartedAt time.Time
	Status    Status
	Err       error // if it failed
}

// With returns a client that has these interceptors too, as do the workers made from it.
// The first is the outermost.
func (c *Client) With(interceptors ...Interceptor) *Client {
	with := *c
	with.interceptors = slices.Concat(c.interceptors, interceptors)
	with.engine = intercepted{c.plain, c.plain, with.interceptors}
	return &with
}

type intercepted struct {
	protocol.Engine
	sender       protocol.Sender
	interceptors []Interceptor
}

var errNotCalled = errors.New("an interceptor returned without calling next")

func intercept[Reply any](ctx context.Context, chain []Interceptor, call *ClientCall, send func(context.Context) (Reply, error)) (reply Reply, _ error) {
	outcome := errNotCalled
	next := func(ctx context.Context) error {
		reply, outcome = send(ctx)
		return outcome
	}
	for _, i := range slices.Backward(chain) {
		if inner := next; i.Call != nil {
			next = func(ctx context.Context) error { return i.Call(ctx, call, inner) }
		}
	}
	err := next(ctx)
	return reply, cmp.Or(err, outcome)
}

func (c *ClientCall) addContext(r *protocol.StartRequest) (err error) {
	if len(c.Context) > 0 {
		r.Context, err = encodeEntries("context key", r.Context, c.Context)
	}
	return err
}

func (e intercepted) Start(ctx context.Context, r protocol.StartRequest) (protocol.StartReply, error) {
	call := &ClientCall{Verb: "start", WorkflowID: r.WorkflowID, Name: r.Workflow}
	if r.Activity != nil {
		call.Name = r.Activity.Name
	}
	return intercept(ctx, e.interceptors, call, func(ctx context.Context) (protocol.StartReply, error) {
		if err := call.addContext(&r); err != nil {
			return protocol.StartReply{}, err
		}
		return e.sender.Start(ctx, r)
	})
}

func (e intercepted) Signal(ctx context.Context, r protocol.SignalRequest) (protocol.SignalReply, error) {
	call := &ClientCall{Verb: "signal", WorkflowID: r.WorkflowID, Name: r.Name}
	if r.Start != nil {
		call.Verb, call.Name = "signal-with-start", r.Start.Workflow
	}
	return intercept(ctx, e.interceptors, call, func(ctx context.Context) (protocol.SignalReply, error) {
		if r.Start != nil {
			if err := call.addContext(r.Start); err != nil {
				return protocol.SignalReply{}, err
			}
		}
		return e.sender.Signal(ctx, r)
	})
}

func pass[Request, Reply any](ctx context.Context, e intercepted, call ClientCall, method func(context.Context, Request) (Reply, error), r Request) (Reply, error) {
	return intercept(ctx, e.interceptors, &call, func(ctx context.Context) (Reply, error) { return method(ctx, r) })
}

func (e intercepted) Update(ctx context.Context, r protocol.UpdateRequest) (protocol.UpdateStatus, error) {
	return pass(ctx, e, ClientCall{Verb: "update", WorkflowID: r.WorkflowID, Name: r.Name}, e.Engine.Update, r)
}

func (e intercepted) Query(ctx context.Context, r protocol.QueryRequest) (protocol.QueryReply, error) {
	return pass(ctx, e, ClientCall{Verb: "query", WorkflowID: r.WorkflowID, Name: r.Name}, e.Engine.Query, r)
}

func (e intercepted) Append(ctx context.Context, r protocol.AppendRequest) (protocol.AppendReply, error) {
	return pass(ctx, e, ClientCall{Verb: "append", WorkflowID: r.WorkflowID, Name: r.Stream}, e.Engine.Append, r)
}

func (e intercepted) Cancel(ctx context.Context, r protocol.CancelRequest) (protocol.CancelReply, error) {
	return pass(ctx, e, ClientCall{Verb: "cancel", WorkflowID: r.WorkflowID}, e.Engine.Cancel, r)
}

func (e intercepted) Stop(ctx context.Context, r protocol.StopRequest) (protocol.StopReply, error) {
	return pass(ctx, e, ClientCall{Verb: "terminate", WorkflowID: r.WorkflowID}, e.Engine.Stop, r)
}

// interceptWorker gives a worker the hooks that its interceptors need, and no others.
func interceptWorker(config *worker.Config, chain []Interceptor) {
	if slices.ContainsFunc(chain, func(i Interceptor) bool { return i.Attempt != nil }) {
		config.Around = func(ctx context.Context, work replay.Work) protocol.Result { return interceptAttempt(ctx, chain, work) }
	}
	if slices.ContainsFunc(chain, func(i Interceptor) bool { return i.Ended != nil }) {
		log := config.Logger
		config.Ended = func(ctx context.Context, x *replay.Execution) {
			for _, i := range chain {
				if i.Ended == nil {
					continue
				}
				if _, err := protect(func() (None, error) { i.Ended(ctx, endingOf(x)); return None{}, nil }); err != nil {
					log.Error("an interceptor panicked", "error", err)
				}
			}
		}
	}
}

func interceptAttempt(ctx context.Context, chain []Interceptor, work replay.Work) protocol.Result {
	var result *protocol.Result
	next := func(ctx context.Context) error {
		if result == nil {
			result = new(work(ctx))
		}
		if result.Failure != nil {
			return causeOf(result.Failure)
		}
		return nil
	}
	attempt := AttemptOf(ctx)
	for _, i := range slices.Backward(chain) {
		if inner := next; i.Attempt != nil {
			next = func(ctx context.Context) error { return i.Attempt(ctx, attempt, inner) }
		}
	}
	if _, err := protect(func() (None, error) { return None{}, next(ctx) }); result == nil {
		return failedAttempt(cmp.Or(err, errNotCalled))
	}
	return *result
}

func endingOf(x *replay.Execution) Ending {
	end := Ending{
		RunRef: RunRef{x.Run.WorkflowID, x.Run.RunID.String()}, Workflow: x.Name, RootRunID: cmp.Or(x.Started.Terms.Root, x.Run.RunID).String(),
		StartedAt: x.StartedAt.Std(), Status: StatusCompleted,
	}
	switch command := x.Ending().(type) {
	case *protocol.FailWorkflow:
		end.Status, end.Err = StatusFailed, causeOf(&command.Failure)
	case *protocol.CancelWorkflow:
		end.Status = StatusCancelled
	case *protocol.ContinueAsNew:
		end.Status = StatusContinued
	}
	return end
}
