package history

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
)

// An OperationRef names an operation of a service. Without the later parts it names the service, or its endpoint.
type OperationRef struct {
	Endpoint  string `cbor:"1,keyasint"`
	Service   string `cbor:"2,keyasint,omitempty"`
	Operation string `cbor:"3,keyasint,omitempty"`
}

func (o OperationRef) String() string {
	return strings.TrimRight(o.Endpoint+"/"+o.Service+"/"+o.Operation, "/")
}

// Folded returns it as the catalog has it.
func (o OperationRef) Folded() OperationRef {
	fold := func(name string) string { return strings.ToLower(strings.TrimSpace(name)) }
	return OperationRef{fold(o.Endpoint), fold(o.Service), fold(o.Operation)}
}

// CallID returns the id of the call that a namespace makes under a key. It is the workflow id of the run that serves the call.
func (o OperationRef) CallID(caller, key string) string {
	sum := sha256.Sum256([]byte(o.Folded().String() + "\n" + caller + "\n" + key))
	return fmt.Sprintf("call-%x", sum[:16])
}

// A BindingKind is what a call does in the namespace that serves it.
type BindingKind string

// The kinds.
const (
	BindWorkflow BindingKind = "start_workflow"
	BindSignal   BindingKind = "signal_workflow"
	BindUpdate   BindingKind = "update_workflow"
	BindQuery    BindingKind = "query_workflow"
	BindActivity BindingKind = "activity_execution"
)

// A Binding says what serves an operation.
type Binding struct {
	Kind BindingKind `cbor:"1,keyasint"`
	Name string      `cbor:"2,keyasint"` // of the workflow, message or activity
	// WorkflowID is the one to start, or to send the message to. If it is empty, the caller says.
	WorkflowID string `cbor:"3,keyasint,omitempty"`

	// These are for a workflow or an activity.
	Queue    string       `cbor:"4,keyasint,omitempty"`
	Retry    *RetryPolicy `cbor:"5,keyasint,omitempty"`
	Timeouts Timeouts     `cbor:"6,keyasint,omitzero"`

	Timeout       time.Duration `cbor:"7,keyasint,omitempty"` // of the whole call
	Uncancellable bool          `cbor:"8,keyasint,omitempty"`
}

// CallOptions are what a caller may add to a [Binding].
type CallOptions struct {
	WorkflowID string        `cbor:"1,keyasint,omitempty"`
	Timeout    time.Duration `cbor:"2,keyasint,omitempty"`
	Tags       Tags          `cbor:"3,keyasint,omitzero"` // of a workflow that the call starts
}

// A ServedCall is all that a run with no code does.
type ServedCall struct {
	Operation OperationRef `cbor:"1,keyasint"`
	Binding   Binding      `cbor:"2,keyasint"`
	Caller    string       `cbor:"3,keyasint"` // a namespace
	Key       string       `cbor:"4,keyasint"`
	From      Link         `cbor:"5,keyasint,omitzero"` // the step that made it, if one did
}

// A CallOutcome is the contract's word for how a call went.
type CallOutcome string

// The outcomes.
const (
	CallAccepted  CallOutcome = "accepted"
	CallCompleted CallOutcome = "completed"
	CallCancelled CallOutcome = "cancelled"
	CallTimedOut  CallOutcome = "timed_out"
	CallFailed    CallOutcome = "handler_failed"

	CallNotFound    CallOutcome = "rejected_not_found"
	CallForbidden   CallOutcome = "rejected_forbidden"
	CallInvalid     CallOutcome = "rejected_invalid"
	CallThrottled   CallOutcome = "rejected_throttled"
	CallCrowded     CallOutcome = "rejected_concurrency_limited"
	CallCircuitOpen CallOutcome = "rejected_circuit_open"
)

// Rejected reports whether nothing was done.
func (o CallOutcome) Rejected() bool { return strings.HasPrefix(string(o), "rejected_") }

// Status returns the contract's for a call with this outcome.
func (o CallOutcome) Status() string {
	switch o {
	case CallAccepted:
		return "started"
	case CallCompleted, CallCancelled:
		return string(o)
	}
	return "failed"
}

// CallCategory is that of a call's failure.
const CallCategory = "service_call"

// A CallRef opens every event of a step that calls an operation. All but the id is as the code gave it.
type CallRef struct {
	Step      int          `cbor:"1,keyasint"`
	Operation OperationRef `cbor:"2,keyasint"`
	Namespace string       `cbor:"3,keyasint,omitempty"`
	Key       string       `cbor:"4,keyasint"`
	Mode      string       `cbor:"5,keyasint,omitempty"` // or the catalog's, if the code gave neither this nor WaitFor
	WaitFor   string       `cbor:"6,keyasint,omitempty"`
	ID        string       `cbor:"7,keyasint,omitempty"`
	Site      string       `cbor:"8,keyasint,omitempty"`
}

// The modes, and what a caller may wait for.
const (
	Sync, Async                   = "sync", "async"
	UntilAccepted, UntilCompleted = "accepted", "completed"
)

// Detached reports whether the step ends as soon as the call is accepted.
func (c *CallRef) Detached() bool { return c.Mode == Async || c.WaitFor == UntilAccepted }

// ServiceCallStarted opens the step of a call that was accepted.
type ServiceCallStarted struct {
	CallRef
	Target  string      `cbor:"9,keyasint"` // the namespace that serves it
	Input   Payload     `cbor:"10,keyasint"`
	Options CallOptions `cbor:"11,keyasint,omitzero"`
}

// ServiceCallCompleted closes the step with a result.
type ServiceCallCompleted struct {
	CallRef
	Result Payload `cbor:"9,keyasint"`
}

// A CallFailure is the body of each event that closes the step otherwise.
type CallFailure struct {
	CallRef
	Outcome CallOutcome `cbor:"9,keyasint"`
	Failure Failure     `cbor:"10,keyasint"`
	// Refused says that the call was never started, so that this event also opens its step.
	Refused bool `cbor:"11,keyasint,omitempty"`
}

// ServiceCallFailed is also for a call that was refused or timed out.
type ServiceCallFailed struct{ CallFailure }

// ServiceCallCancelled is for a call that was cancelled, by anyone.
type ServiceCallCancelled struct{ CallFailure }

func (*ServiceCallStarted) Type() Type   { return TypeServiceCallStarted }
func (*ServiceCallCompleted) Type() Type { return TypeServiceCallCompleted }
func (*ServiceCallFailed) Type() Type    { return TypeServiceCallFailed }
func (*ServiceCallCancelled) Type() Type { return TypeServiceCallCancelled }

func (e *ServiceCallStarted) bulk() int   { return len(e.Input) + e.Options.Tags.Size() }
func (e *ServiceCallCompleted) bulk() int { return len(e.Result) }
func (e *CallFailure) bulk() int          { return e.Failure.Size() }

// Unsuccessful gives the two events one method to be known by.
func (e *CallFailure) Unsuccessful() *CallFailure { return e }

// renderAs repeats the outcome in service_call, which is where the official SDKs read it.
func (c *CallRef) renderAs(p *payloadWriter, outcome CallOutcome, cause *Failure) {
	common := func() {
		p.text("service_call_id", c.ID)
		p.text("caller_workflow_instance_id", p.run.WorkflowID)
		p.text("caller_workflow_run_id", p.run.RunID.String())
		p.text("endpoint_name", c.Operation.Endpoint)
		p.text("service_name", c.Operation.Service)
		p.text("operation_name", c.Operation.Operation)
		p.text("status", outcome.Status())
		p.text("outcome", string(outcome))
	}
	p.number("sequence", int64(c.Step))
	p.identity()
	common()
	p.text("operation_mode", c.Mode)
	p.text("wait_for", c.WaitFor)
	p.text("payload_codec", Codec)
	p.object("service_call", func() {
		common()
		p.flag("accepted", !outcome.Rejected())
		p.text("idempotency_key", c.Key)
		p.text("target_namespace", c.Namespace)
		if cause != nil {
			p.text("service_error_type", cmp.Or(cause.Type, string(outcome)))
			p.text("typed_error_message", cause.Message)
		}
	})
}

func (e *ServiceCallStarted) render(p *payloadWriter) {
	e.renderAs(p, CallAccepted, nil)
	p.value("request_payload", e.Input)
}

func (e *ServiceCallCompleted) render(p *payloadWriter) {
	e.renderAs(p, CallCompleted, nil)
	p.value("response_payload", e.Result)
}

func (e *CallFailure) render(p *payloadWriter) {
	e.renderAs(p, e.Outcome, &e.Failure)
	e.Failure.renderCode(p)
	e.Failure.render(p)
}
