package protocol

import (
	"errors"
	"fmt"
)

// Code is the kind of a refusal. It is an error itself, which [errors.Is]
// matches with every [*Error] that has the code.
type Code string

// The codes.
const (
	// Invalid means that the request is malformed or over a limit.
	Invalid Code = "invalid request"
	// NotFound means that there is no such workflow or run.
	NotFound Code = "workflow not found"
	// NoSuchUpdate means that the workflow has had no update with the id.
	NoSuchUpdate Code = "update not found"
	// NoSuchStore means that none has the name and id.
	NoSuchStore Code = "store not found"
	// NoSuchEffect means that none has the id.
	NoSuchEffect Code = "effect not found"
	// NoSuchSchedule means that none has the id.
	NoSuchSchedule Code = "schedule not found"
	// NoSuchNamespace means that none has the name.
	NoSuchNamespace Code = "namespace not found"
	// NoSuchAttribute means that none is registered under the name.
	NoSuchAttribute Code = "search attribute not found"
	// NoSuchService means that the catalog has no such endpoint, service or operation.
	NoSuchService Code = "not in the catalog"
	// NoSuchCall means that the operation has had no call with the id.
	NoSuchCall Code = "call not found"
	// Exists means that a schedule, namespace or search attribute has the name already.
	Exists Code = "name is taken"
	// RunClosed means that the run has its outcome and takes no more input.
	RunClosed Code = "run is closed"
	// OutputEnded means that a stream out of a run takes no more items.
	OutputEnded Code = "output has ended"
	// NoSuchOutput means that it has ended, and has since been deleted.
	NoSuchOutput Code = "output not found"
	// StartMismatch means that the workflow id was started with another request.
	StartMismatch Code = "workflow id is taken"
	// KeyMismatch means that the key was used for another update, message or effect.
	KeyMismatch Code = "key is taken"
	// UnknownName means that the workflow has no such signal, query, update or stream.
	UnknownName Code = "name is unknown"
	// WrongArguments means that it has, and takes other arguments.
	WrongArguments Code = "arguments do not fit"
	// NoWorker means that no worker which could answer a query is registered.
	NoWorker Code = "there is no worker"
	// Unanswered means that no worker answered a query in time, or could replay its run.
	Unanswered Code = "query was not answered"
	// OverLimit means that the run would pass one of the engine's [Limits].
	OverLimit Code = "limit is exceeded"
	// OverQuota means that the namespace has used up its [Quota], for now.
	OverQuota Code = "quota is used up"
	// TooLarge means that a value fits neither in history nor in the storage for payloads.
	TooLarge Code = "value is too large"
	// Damaged means that a value which is stored outside history is gone, or has changed.
	Damaged Code = "stored value is missing or damaged"
	// Unsupported means that the run's worker cannot do what is asked.
	Unsupported Code = "not supported"
	// Inapplicable means that the run or build is not in a state for what an operator asks.
	Inapplicable Code = "request does not apply"
	// BadBundle means that a history's bundle is not whole, or cannot be imported.
	BadBundle Code = "bundle is refused"
	// LeaseLost means that the task is finished or is another worker's.
	LeaseLost Code = "lease is lost"
	// Denied means that a server does not let the caller make the request.
	Denied Code = "access is denied"
	// Unavailable means that the database, or the way to the server, failed. The
	// request may or may not have taken effect, and is worth repeating.
	Unavailable Code = "engine is unavailable"
	// Shutdown means that the engine has been closed for good.
	Shutdown Code = "engine is closed"
)

func (c Code) Error() string { return string(c) }

// Errorf returns a refusal with this code.
func (c Code) Errorf(format string, args ...any) error {
	return &Error{Code: c, Detail: fmt.Sprintf(format, args...)}
}

// Error is an engine's refusal.
type Error struct {
	Code   Code
	Detail string
}

// DetailOf returns an error's text, without the code of a refusal.
func DetailOf(err error) string {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Detail
	}
	return err.Error()
}

func (e *Error) Error() string { return string(e.Code) + ": " + e.Detail }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }
