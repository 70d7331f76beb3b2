package flow

import (
	"errors"
	"fmt"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// ErrTimeout is what a wait in a workflow returns when its time is up.
var ErrTimeout = errors.New("the wait timed out")

// ErrUnset means that the run has no value for a [Key], [Memo] or [Attribute].
var ErrUnset = errors.New("it has no value")

// A client's errors match these with [errors.Is].
var (
	// ErrInvalid means that an id or name is empty, too long or not plain text, or
	// that a [Remote] names no server or namespace.
	ErrInvalid error = protocol.Invalid
	// ErrNotFound means that no workflow has the id.
	ErrNotFound error = protocol.NotFound
	// ErrRunClosed means that the run has ended, and takes no more signals.
	ErrRunClosed error = protocol.RunClosed
	// ErrOutputEnded means that an [Output] or its run has closed.
	ErrOutputEnded error = protocol.OutputEnded
	// ErrNoSuchUpdate means that the workflow has had no update with the id.
	ErrNoSuchUpdate error = protocol.NoSuchUpdate
	// ErrNoSuchStore means that the store has not been created, or has been deleted.
	ErrNoSuchStore error = protocol.NoSuchStore
	// ErrNoSuchSchedule means that no schedule has the id.
	ErrNoSuchSchedule error = protocol.NoSuchSchedule
	// ErrNoSuchCall means that the operation has had no call with the id.
	ErrNoSuchCall error = protocol.NoSuchCall
	// ErrNoSuchNamespace means that none has the name.
	ErrNoSuchNamespace error = protocol.NoSuchNamespace
	// ErrExists means that a search attribute is registered with another type.
	ErrExists error = protocol.Exists
	// ErrOverQuota means that the namespace has used up its [Quota], for now.
	ErrOverQuota error = protocol.OverQuota
	// ErrKeyMismatch means that an update's id or a message's key was used for another.
	ErrKeyMismatch error = protocol.KeyMismatch
	// ErrUnknownName means that the workflow has no such signal, query, update or stream.
	ErrUnknownName error = protocol.UnknownName
	// ErrWrongArguments means that it has, and takes other arguments.
	ErrWrongArguments error = protocol.WrongArguments
	// ErrNoWorker means that no worker which could answer a query is registered.
	ErrNoWorker error = protocol.NoWorker
	// ErrUnanswered means that no worker answered a query in time, or could replay its run.
	ErrUnanswered error = protocol.Unanswered
	// ErrOverLimit means that the run has too many messages pending, too long a history,
	// or too large a memo.
	ErrOverLimit error = protocol.OverLimit
	// ErrTooLarge means that the engine can keep no value of that size.
	ErrTooLarge error = protocol.TooLarge
	// ErrDamaged means that a large value is missing from its storage, or has changed there.
	ErrDamaged error = protocol.Damaged
	// ErrUnsupported means that the SDK which runs the workflow cannot do what is asked.
	ErrUnsupported error = protocol.Unsupported
	// ErrInapplicable means that the run or build is not in a state for what is asked, such as a
	// redrive of one that has not failed.
	ErrInapplicable error = protocol.Inapplicable
	// ErrBadBundle means that a bundle is cut short, altered, too large or not Perdure's.
	ErrBadBundle error = protocol.BadBundle
	// ErrIDTaken means that another run has the workflow id that a fork or an import needs.
	ErrIDTaken error = protocol.StartMismatch
	// ErrDenied means that a server refused the client's token, or its role.
	ErrDenied error = protocol.Denied
	// ErrUnavailable means that the database, or the way to the server, failed. The
	// request may or may not have taken effect; [Workflow.Start] and
	// [Signal.SendOnce] are safe to repeat.
	ErrUnavailable error = protocol.Unavailable
	// ErrEngineClosed means that the engine has been closed.
	ErrEngineClosed error = protocol.Shutdown
)

// The codes of a [StartError].
const (
	// InvalidStart means that the input is not durable, or an option is not valid.
	InvalidStart = "INVALID_EXECUTION_EVENT"
	// StartRequestMismatch means that the id was already started with another
	// workflow or input.
	StartRequestMismatch = "START_REQUEST_MISMATCH"
)

// StartError is a start that was refused. Nothing was stored.
type StartError struct {
	Code       string `json:"code"`
	WorkflowID string `json:"workflowId"`
	Err        error  `json:"cause"`
}

func (e *StartError) Error() string {
	return fmt.Sprintf("workflow %q was not started (%s): %v", e.WorkflowID, e.Code, e.Err)
}

// Unwrap returns the cause.
func (e *StartError) Unwrap() error { return e.Err }

// RunError is the outcome of a run that did not complete.
type RunError struct {
	WorkflowID string `json:"workflowId"`
	RunID      string `json:"runId"`
	Status     Status `json:"status"`
	Err        error  `json:"cause"` // what the workflow returned, or why it was stopped
}

func (e *RunError) Error() string {
	return fmt.Sprintf("workflow %q %s: %v", e.WorkflowID, e.Status, e.Err)
}

// Unwrap returns the cause.
func (e *RunError) Unwrap() error { return e.Err }

// JoinError is a joined workflow that did not complete, or does not exist.
type JoinError struct {
	WorkflowID string `json:"workflowId"`
	RunID      string `json:"runId"`
	Status     Status `json:"status"`
	Err        error  `json:"cause"` // as in a [RunError], or [ErrNotFound]
}

func (e *JoinError) Error() string {
	return fmt.Sprintf("joining workflow %q: %v", e.WorkflowID, e.Err)
}

// Unwrap returns the cause.
func (e *JoinError) Unwrap() error { return e.Err }

// TimeoutError is an activity that passed one of its [Timeouts]. It matches [ErrTimeout].
type TimeoutError struct {
	Activity string `json:"activity"`
	// Kind is "schedule_to_start", "start_to_close", "heartbeat" or "schedule_to_close".
	Kind string `json:"kind"`
}

func (e *TimeoutError) Error() string { return history.TimeoutKind(e.Kind).Failure(e.Activity).Message }

// Is reports whether target is [ErrTimeout].
func (*TimeoutError) Is(target error) bool { return target == ErrTimeout }

// PanicError is the failure of a step or activity that panicked.
type PanicError struct {
	// Value is what was given to panic or, if that is not durable, an error with
	// its text.
	Value any    `json:"value"`
	Stack string `json:"stack"`
}

func (e *PanicError) Error() string { return fmt.Sprintf("panic: %v", e.Value) }

// Unwrap returns the value, if it is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

func init() {
	durable.RegisterError[*StartError]("WorkflowStartError")
	durable.RegisterError[*RunError]("WorkflowRunError")
	durable.RegisterError[*PanicError]("PanicError")
	durable.RegisterError[*JoinError]("WorkflowJoinError")
	durable.RegisterError[*RaceError]("WorkflowRaceError")
	durable.RegisterError[*CancelledError]("WorkflowCancelled")
	durable.RegisterError[*CompensationError]("WorkflowCompensationError")
	durable.RegisterError[*TimeoutError]("ActivityTimeoutError")
	durable.RegisterError[*UpdateError]("WorkflowUpdateError")
	durable.RegisterError[*EffectError]("WorkflowEffectError")
	durable.RegisterError[*OutputError]("WorkflowOutputError")
	durable.RegisterError[*SessionLostError](protocol.SessionLost)
	durable.RegisterError[*ServiceError]("WorkflowServiceError")
	durable.RegisterSentinel("flow.ErrInapplicable", ErrInapplicable)
	durable.RegisterSentinel("flow.ErrBadBundle", ErrBadBundle)
	durable.RegisterSentinel("flow.ErrIDTaken", ErrIDTaken)
	durable.RegisterSentinel("flow.ErrNoSuchCall", ErrNoSuchCall)
	durable.RegisterSentinel("flow.ErrOutputEnded", ErrOutputEnded)
	durable.RegisterSentinel("flow.ErrNoSuchSchedule", ErrNoSuchSchedule)
	durable.RegisterSentinel("flow.ErrNoSuchNamespace", ErrNoSuchNamespace)
	durable.RegisterSentinel("flow.ErrExists", ErrExists)
	durable.RegisterSentinel("flow.ErrOverQuota", ErrOverQuota)
	durable.RegisterSentinel("flow.ErrNoSuchStore", ErrNoSuchStore)
	durable.RegisterSentinel("flow.ErrNotPerformed", ErrNotPerformed)
	durable.RegisterSentinel("flow.ErrNoSuchUpdate", ErrNoSuchUpdate)
	durable.RegisterSentinel("flow.ErrKeyMismatch", ErrKeyMismatch)
	durable.RegisterSentinel("flow.ErrUnknownName", ErrUnknownName)
	durable.RegisterSentinel("flow.ErrWrongArguments", ErrWrongArguments)
	durable.RegisterSentinel("flow.ErrNoWorker", ErrNoWorker)
	durable.RegisterSentinel("flow.ErrUnanswered", ErrUnanswered)
	durable.RegisterSentinel("flow.ErrUnset", ErrUnset)
	durable.RegisterSentinel("flow.ErrOverLimit", ErrOverLimit)
	durable.RegisterSentinel("flow.ErrTooLarge", ErrTooLarge)
	durable.RegisterSentinel("flow.ErrDamaged", ErrDamaged)
	durable.RegisterSentinel("flow.ErrUnsupported", ErrUnsupported)
	durable.RegisterSentinel("flow.ErrTimeout", ErrTimeout)
	durable.RegisterSentinel("flow.ErrInvalid", ErrInvalid)
	durable.RegisterSentinel("flow.ErrNotFound", ErrNotFound)
	durable.RegisterSentinel("flow.ErrRunClosed", ErrRunClosed)
	durable.RegisterSentinel("flow.ErrDenied", ErrDenied)
	durable.RegisterSentinel("flow.ErrUnavailable", ErrUnavailable)
	durable.RegisterSentinel("flow.ErrEngineClosed", ErrEngineClosed)
}
