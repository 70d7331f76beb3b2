package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"reflect"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// operationTerms are an operation's binding and policies. Each that a request has replaces the one before.
type operationTerms struct {
	Mode         string                     `json:"operation_mode,omitempty"`
	Kind         string                     `json:"handler_binding_kind,omitempty"`
	Reference    string                     `json:"handler_target_reference,omitempty"`
	Binding      strict[handlerBinding]     `json:"handler_binding,omitzero"`
	Deadline     strict[deadlinePolicy]     `json:"deadline_policy,omitzero"`
	Cancellation strict[cancellationPolicy] `json:"cancellation_policy,omitzero"`
	Retry        strict[retryPolicy]        `json:"retry_policy,omitzero"`
	Boundary     strict[boundaryPolicy]     `json:"boundary_policy,omitzero"`
	Idempotency  strict[struct{}]           `json:"idempotency_policy,omitzero"` // a key is always honoured
}

// A strict is an object that refuses a key it does not know, since a policy that is ignored does harm.
type strict[T any] struct {
	fields *T
	fault  error
}

func (s *strict[T]) UnmarshalJSON(text []byte) error {
	if s.fields = new(T); !isEmpty(text) && string(text) != "[]" {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.DisallowUnknownFields()
		s.fault = decoder.Decode(s.fields)
	}
	return nil
}

func (s strict[T]) MarshalJSON() ([]byte, error) { return json.Marshal(s.fields) }

// read returns nil if the request does not have it.
func (s strict[T]) read(p *problems, field string) *T {
	if s.fault != nil {
		p.add(field, "is not supported as it stands: %s", strings.TrimPrefix(s.fault.Error(), "json: "))
	}
	return s.fields
}

type handlerBinding struct {
	Workflow   string `json:"workflow_type,omitempty"`
	Activity   string `json:"activity_type,omitempty"`
	Signal     string `json:"signal_name,omitempty"`
	Update     string `json:"update_name,omitempty"`
	Query      string `json:"query_name,omitempty"`
	WorkflowID string `json:"workflow_instance_id,omitempty"`
	Queue      string `json:"queue,omitempty"`
}

// name returns the field that names a handler of this kind.
func (b *handlerBinding) name(kind history.BindingKind) *string {
	names := map[history.BindingKind]*string{history.BindActivity: &b.Activity, history.BindSignal: &b.Signal, history.BindUpdate: &b.Update, history.BindQuery: &b.Query}
	return cmp.Or(names[kind], &b.Workflow)
}

type deadlinePolicy struct {
	Timeout *int64 `json:"timeout_seconds,omitempty"`
}

type cancellationPolicy struct {
	Allow *bool  `json:"allow_cancel"`
	Mode  string `json:"mode,omitempty"`
}

type boundaryPolicy struct {
	Allow []string `json:"allow_callers,omitempty"`
	Deny  []string `json:"deny_callers,omitempty"`
	Rate  struct {
		PerMinute int `json:"requests_per_minute"`
	} `json:"rate_limit,omitzero"`
	Concurrency struct {
		InFlight int `json:"max_in_flight"`
	} `json:"concurrency_limit,omitzero"`
	Circuit struct {
		Open bool `json:"open"`
	} `json:"circuit_break,omitzero"`
}

func (in *operationTerms) over(e *protocol.CatalogEntry, p *problems) {
	b := &e.Binding
	if in.Mode != "" {
		e.Async = p.oneOf("operation_mode", in.Mode, history.Sync, history.Async) == history.Async
	}
	b.Kind, b.Name = cmp.Or(history.BindingKind(in.Kind), b.Kind), cmp.Or(in.Reference, b.Name)
	if given := in.Binding.read(p, "handler_binding"); given != nil {
		b.Name, b.WorkflowID, b.Queue = cmp.Or(*given.name(b.Kind), b.Name), given.WorkflowID, given.Queue
	}
	if given := in.Deadline.read(p, "deadline_policy"); given != nil {
		b.Timeout = p.duration("deadline_policy.timeout_seconds", given.Timeout, 1)
	}
	if given := in.Cancellation.read(p, "cancellation_policy"); given != nil {
		b.Uncancellable = p.oneOf("cancellation_policy.mode", cmp.Or(given.Mode, "request"), "request", "none") == "none" || given.Allow != nil && !*given.Allow
	}
	if given := in.Retry.read(p, "retry_policy"); given != nil && reflect.ValueOf(*given).IsZero() {
		b.Retry = nil
	} else if given != nil {
		p.required("retry_policy.max_attempts", given.MaxAttempts, 1, math.MaxInt32)
		b.Retry = given.read(p)
	}
	if given := in.Boundary.read(p, "boundary_policy"); given != nil {
		e.Boundary = protocol.Boundary{Allow: given.Allow, Deny: given.Deny, PerMinute: given.Rate.PerMinute, InFlight: given.Concurrency.InFlight, Suspended: given.Circuit.Open}
	}
	in.Idempotency.read(p, "idempotency_policy")
}

func termsOfOperation(e protocol.CatalogEntry) operationTerms {
	b := e.Binding
	out := operationTerms{Mode: modeOf(e.Async), Kind: string(b.Kind), Reference: b.Name}
	out.Binding.fields = &handlerBinding{WorkflowID: b.WorkflowID, Queue: b.Queue}
	*out.Binding.fields.name(b.Kind) = b.Name
	out.Cancellation.fields = &cancellationPolicy{Allow: new(!b.Uncancellable)}
	if b.Timeout != 0 {
		out.Deadline.fields = &deadlinePolicy{new(seconds(b.Timeout))}
	}
	if r := b.Retry; r != nil {
		out.Retry.fields = &retryPolicy{new(int64(r.Attempts)), each(r.Delays, seconds), append([]string{}, r.FinalTypes...)}
	}
	boundary := &boundaryPolicy{Allow: e.Boundary.Allow, Deny: e.Boundary.Deny}
	boundary.Rate.PerMinute, boundary.Concurrency.InFlight, boundary.Circuit.Open = e.Boundary.PerMinute, e.Boundary.InFlight, e.Boundary.Suspended
	out.Boundary.fields = boundary
	return out
}

func modeOf(async bool) string {
	if async {
		return history.Async
	}
	return history.Sync
}
