package protocol

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
)

const (
	// CallHost is the workflow name of the run that serves a call.
	CallHost = "perdure.service_call"
	// MaxCatalog bounds a namespace's endpoints, services and operations together.
	MaxCatalog = 1000
	// maxMetadata bounds that of each.
	maxMetadata = 4 << 10
)

// A CatalogEntry is an endpoint, a service or an operation. This is also its stored form.
type CatalogEntry struct {
	Ref         history.OperationRef `cbor:"1,keyasint"`
	Description string               `cbor:"2,keyasint,omitempty"`
	Metadata    string               `cbor:"3,keyasint,omitempty"` // a JSON object

	// Target makes an endpoint stand for the one of its name in that namespace.
	Target string `cbor:"4,keyasint,omitempty"`

	// These are an operation's.
	Async    bool            `cbor:"5,keyasint,omitempty"` // whether a caller that does not say waits only for acceptance
	Binding  history.Binding `cbor:"6,keyasint,omitzero"`
	Boundary Boundary        `cbor:"7,keyasint,omitzero"`
}

// A Boundary says which calls an operation takes.
type Boundary struct {
	Allow     []string `cbor:"1,keyasint,omitempty"` // namespaces, or [Each]
	Deny      []string `cbor:"2,keyasint,omitempty"`
	PerMinute int      `cbor:"3,keyasint,omitempty"`
	InFlight  int      `cbor:"4,keyasint,omitempty"`
	Suspended bool     `cbor:"5,keyasint,omitempty"`
}

var catalogName = regexp.MustCompile(`^[a-z0-9_-][a-z0-9._-]{0,79}$`)

// checkRef wants that many parts. Three fit in a business key.
func checkRef(ref history.OperationRef, parts int) error {
	ref = ref.Folded()
	for i, name := range []string{ref.Endpoint, ref.Service, ref.Operation}[:parts] {
		if !catalogName.MatchString(name) {
			return Invalid.Errorf("the name of %s is 1 to 80 letters, digits or any of . _ -, with no dot first, not %.40q", []string{"an endpoint", "a service", "an operation"}[i], name)
		}
	}
	return nil
}

// Check refuses a malformed entry.
func (e CatalogEntry) Check() error {
	err := checkProse("a description", e.Description)
	switch {
	case len(e.Metadata) > maxMetadata || e.Metadata != "" && !json.Valid([]byte(e.Metadata)):
		return Invalid.Errorf("metadata is JSON of at most %d bytes", maxMetadata)
	case e.Ref.Service != "" && e.Target != "":
		return Invalid.Errorf("only an endpoint can stand for one in another namespace")
	case e.Ref.Operation != "":
		return cmp.Or(err, checkRef(e.Ref, 3), checkBinding(e.Binding), e.Boundary.check())
	case e.Ref.Service != "":
		return cmp.Or(err, checkRef(e.Ref, 2))
	case e.Target != "":
		err = cmp.Or(err, CheckNamespace(e.Target))
	}
	return cmp.Or(err, checkRef(e.Ref, 1))
}

// BindingKinds lists them all.
var BindingKinds = []history.BindingKind{history.BindWorkflow, history.BindActivity, history.BindSignal, history.BindUpdate, history.BindQuery}

func checkBinding(b history.Binding) error {
	t := b.Timeouts
	switch {
	case b.Kind == "invocable_http":
		return Unsupported.Errorf("the engine makes no HTTP calls; bind the operation to an activity that does")
	case !slices.Contains(BindingKinds, b.Kind):
		return Invalid.Errorf("%.40q is not one of the bindings %v", b.Kind, BindingKinds)
	case min(b.Timeout, t.ScheduleToStart, t.StartToClose, t.Heartbeat, t.ScheduleToClose) < 0:
		return Invalid.Errorf("a timeout cannot be negative")
	case b.Kind != history.BindWorkflow && b.Kind != history.BindActivity && (b.Retry != nil || b.Queue != ""):
		return Invalid.Errorf("only a workflow or an activity has a queue and retries")
	case b.Name == CallHost || b.Name == ActivityHost:
		return Invalid.Errorf("the name %q is reserved", b.Name)
	}
	return cmp.Or(CheckName("handler's name", b.Name), checkOptionalName("workflow id", b.WorkflowID), checkOptionalName("queue", b.Queue), checkRetry(b.Retry))
}

func (b Boundary) check() (err error) {
	const maxCallers = 100
	if min(b.PerMinute, b.InFlight) < 0 || len(b.Allow)+len(b.Deny) > maxCallers {
		return Invalid.Errorf("an operation's limits cannot be negative, and it names at most %d callers", maxCallers)
	}
	for _, name := range slices.Concat(b.Allow, b.Deny) {
		if name != Each {
			err = cmp.Or(err, CheckNamespace(name))
		}
	}
	return err
}

// PutServiceRequest stores an entry. [CreateOrUpdate] also creates its endpoint and service.
type PutServiceRequest struct {
	Entry CatalogEntry
	Mode  PutMode
}

// CallRequest calls an operation. It is safe to repeat.
type CallRequest struct {
	Operation history.OperationRef
	Namespace string // that has it, if that is not the caller's
	Key       string
	Input     history.Payload
	Options   history.CallOptions

	// Caller is the namespace that the call counts as from, if that is not the request's. No tenant may give one.
	Caller string
	From   history.Link // the workflow that says it makes the call, if one does
}

// Values implements [history.Carrier].
func (r *CallRequest) Values() history.Values { return history.Values{&r.Input} }

// Check refuses a malformed request.
func (r CallRequest) Check() error {
	err := cmp.Or(checkRef(r.Operation, 3), CheckName("idempotency key", r.Key), CheckPayload("input", r.Input),
		checkOptionalName("workflow id", r.Options.WorkflowID), checkOptionalName("caller's workflow id", r.From.WorkflowID), CheckTags(r.Options.Tags))
	for _, name := range []string{r.Namespace, r.Caller} {
		if name != "" {
			err = cmp.Or(err, CheckNamespace(name))
		}
	}
	if r.Options.Timeout < 0 {
		return Invalid.Errorf("a timeout cannot be negative")
	}
	return err
}

// A CallLookup names a call.
type CallLookup struct {
	Operation history.OperationRef
	Namespace string
	ID        string
	Wait      bool   // for it to end
	Reason    string // for cancelling it
}

// Check refuses a malformed request.
func (r CallLookup) Check() error {
	return cmp.Or(checkRef(r.Operation, 3), CheckName("call id", r.ID), checkProse("a reason", r.Reason))
}

// A Call is where one stands. One that is rejected is not stored, and has only its outcome and failure.
type Call struct {
	ID        string
	Namespace string // that serves it
	Served    history.ServedCall
	Async     bool // whether its operation is
	Repeated  bool
	StartedAt history.Time
	ClosedAt  history.Time

	Outcome history.CallOutcome
	Result  history.Payload
	Failure *history.Failure
}

// A Rejection is why an operation does not take a call.
type Rejection struct {
	Outcome history.CallOutcome
	Reason  string
}

// Rejectf returns one.
func Rejectf(outcome history.CallOutcome, format string, args ...any) *Rejection {
	return &Rejection{outcome, fmt.Sprintf(format, args...)}
}

// Failure returns it as the caller is given it.
func (r *Rejection) Failure() *history.Failure {
	return &history.Failure{Type: string(r.Outcome), Message: r.Reason}
}

// CallOutcomeOf returns that of a call whose run has this status.
func CallOutcomeOf(status Status) history.CallOutcome {
	switch status {
	case Running:
		return history.CallAccepted
	case Completed:
		return history.CallCompleted
	case TimedOut:
		return history.CallTimedOut
	case Cancelled, Terminated:
		return history.CallCancelled
	}
	return history.CallFailed
}

// CallService opens a step that calls an operation. The engine fills in its target, id and binding, or its rejection.
type CallService struct {
	history.ServiceCallStarted
	Binding   history.Binding `cbor:"-"`
	Rejection *Rejection      `cbor:"-"`
}

// Request returns the call that it makes.
func (c *CallService) Request() CallRequest {
	return CallRequest{Operation: c.Operation, Namespace: c.Namespace, Key: c.Key, Input: c.Input, Options: c.Options}
}

// Check implements [Command].
func (c *CallService) Check() error {
	if !slices.Contains([]string{"", history.Sync, history.Async}, c.Mode) || !slices.Contains([]string{"", history.UntilAccepted, history.UntilCompleted}, c.WaitFor) {
		return Invalid.Errorf("a call is sync or async, and is waited for until it is accepted or completed")
	}
	return cmp.Or(c.Request().Check(), checkText("site", c.Site))
}
