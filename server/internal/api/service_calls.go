package api

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// callTerms are what a call may say, whether a client or workflow code makes it.
type callTerms struct {
	Mode        string          `json:"mode_override"`
	WaitFor     string          `json:"wait_for"`
	Key         string          `json:"idempotency_key"`
	Target      string          `json:"namespace"`
	Caller      string          `json:"caller_namespace"`
	WorkflowID  string          `json:"target_workflow_instance_id"`
	BusinessKey string          `json:"business_key"`
	Labels      json.RawMessage `json:"labels"`
	Memo        json.RawMessage `json:"memo"`
	Attributes  json.RawMessage `json:"search_attributes"`
	Duplicates  string          `json:"duplicate_start_policy"`

	RunID      unserved `json:"target_workflow_run_id"`
	Connection unserved `json:"connection"`
}

// options refuses a queue, which is for the operation's publisher to choose.
func (in *callTerms) options(p *problems, queue string) history.CallOptions {
	p.oneOf("mode_override", cmp.Or(in.Mode, history.Sync), history.Sync, history.Async)
	p.oneOf("wait_for", cmp.Or(in.WaitFor, history.UntilAccepted), history.UntilAccepted, history.UntilCompleted)
	p.oneOf("duplicate_start_policy", cmp.Or(in.Duplicates, "reject_duplicate"), "reject_duplicate")
	p.unserved("target_workflow_run_id", in.RunID)
	p.unserved("connection", in.Connection)
	p.unserved("queue", unserved{given: queue != ""})
	o := history.CallOptions{
		WorkflowID: p.optionalName("target_workflow_instance_id", in.WorkflowID),
		Tags:       history.Tags{BusinessKey: p.optionalName("business_key", in.BusinessKey), Attributes: p.attributes("search_attributes", in.Attributes, nil)},
	}
	if !isEmpty(in.Memo) {
		o.Tags.Memo = p.value("memo", in.Memo)
	}
	if !isEmpty(in.Labels) {
		o.Tags.Labels = p.value("labels", in.Labels)
	}
	return o
}

type callDecision struct {
	Endpoint  string          `json:"endpoint_name"`
	Service   string          `json:"service_name"`
	Operation string          `json:"operation_name"`
	Request   json.RawMessage `json:"request_payload"`
	callTerms
}

func (d *decision) callService(p *problems) protocol.Command {
	c := d.callDecision
	return &protocol.CallService{ServiceCallStarted: history.ServiceCallStarted{
		CallRef: history.CallRef{
			Operation: history.OperationRef{Endpoint: c.Endpoint, Service: c.Service, Operation: c.Operation},
			Namespace: c.Target, Key: cmp.Or(c.Key, rand.Text()), Mode: c.Mode, WaitFor: c.WaitFor,
		},
		Input: p.payload("request_payload", c.Request, noArguments), Options: c.options(p, d.Queue),
	}}
}

type executeRequest struct {
	Arguments json.RawMessage `json:"arguments"`
	Codec     string          `json:"payload_codec"`
	Wait      *int64          `json:"wait_timeout_seconds"`
	FromID    string          `json:"caller_workflow_instance_id"`
	FromRun   string          `json:"caller_workflow_run_id"`
	Queue     string          `json:"queue"`
	callTerms
}

// input takes PHP's bare blob, which is the argument list or else the one argument.
func (in *executeRequest) input(p *problems) history.Payload {
	p.oneOf("payload_codec", cmp.Or(in.Codec, history.Codec), history.Codec)
	if in.Codec == "" || isEmpty(in.Arguments) || in.Arguments[0] != '"' {
		return p.arguments("arguments", in.Arguments)
	}
	frame := p.payload("arguments", in.Arguments, noArguments)
	if r, err := avro.Open(frame); err == nil && r.Peek() != avro.Array {
		return avro.List(frame)
	}
	return frame
}

type serviceCall struct {
	ID        optional            `json:"service_call_id"`
	Namespace optional            `json:"namespace"`
	Endpoint  string              `json:"endpoint_name"`
	Service   string              `json:"service_name"`
	Operation string              `json:"operation_name"`
	Accepted  bool                `json:"accepted"`
	Repeated  bool                `json:"idempotent_replay"`
	Status    string              `json:"status"`
	Outcome   history.CallOutcome `json:"outcome"`
	Key       optional            `json:"idempotency_key"`
	Kind      optional            `json:"resolved_binding_kind"`
	Caller    optional            `json:"caller_namespace"`
	FromID    optional            `json:"caller_workflow_instance_id"`
	FromRun   optional            `json:"caller_workflow_run_id"`
	StartedAt optional            `json:"started_at"`
	ClosedAt  optional            `json:"closed_at"`

	Result   plain    `json:"result"`
	Envelope envelope `json:"result_envelope"`
	Codec    string   `json:"payload_codec"`

	Reason       string `json:"reason,omitempty"`
	Message      string `json:"message,omitempty"`
	ErrorType    string `json:"service_error_type,omitempty"`
	ErrorMessage string `json:"typed_error_message,omitempty"`
}

func (c *call) showCall(call protocol.Call) serviceCall {
	ref, served := c.catalogRef(), call.Served
	out := serviceCall{
		ID: optional(call.ID), Namespace: optional(call.Namespace), Endpoint: ref.Endpoint, Service: ref.Service, Operation: ref.Operation,
		Accepted: !call.Outcome.Rejected(), Repeated: call.Repeated, Status: call.Outcome.Status(), Outcome: call.Outcome,
		Key: optional(served.Key), Kind: optional(served.Binding.Kind), Caller: optional(served.Caller), FromID: optional(served.From.WorkflowID),
		FromRun: optional(served.From.RunID.Text()), StartedAt: timeOf(call.StartedAt), ClosedAt: timeOf(call.ClosedAt), Codec: history.Codec,
	}
	if r, stored := call.Result.Reference(); stored {
		call.Result = c.fetchIfInlined(r)
	}
	if out.Result, out.Envelope = plain(call.Result), envelope(call.Result); call.Failure != nil {
		out.Reason, out.ErrorType = string(call.Outcome), cmp.Or(call.Failure.Type, string(call.Outcome))
		out.Message, out.ErrorMessage = call.Failure.Message, call.Failure.Message
	}
	return out
}

var rejectionStatuses = map[history.CallOutcome]int{
	history.CallNotFound: http.StatusNotFound, history.CallForbidden: http.StatusForbidden, history.CallInvalid: http.StatusConflict,
	history.CallThrottled: http.StatusTooManyRequests, history.CallCrowded: http.StatusTooManyRequests, history.CallCircuitOpen: http.StatusServiceUnavailable,
}

func (a *API) execute(c *call, in *executeRequest) (out serviceCall, _ error) {
	request := protocol.CallRequest{
		Operation: c.catalogRef(), Namespace: strings.ToLower(in.Target), Key: cmp.Or(in.Key, rand.Text()), Input: in.input(&c.problems), Options: in.options(&c.problems, in.Queue),
		Caller: strings.ToLower(in.Caller), From: history.Link{WorkflowID: in.FromID},
	}
	request.From.RunID, _ = history.ParseRunID(in.FromRun) // it only informs
	wait := time.Duration(c.between("wait_timeout_seconds", in.Wait, 0, 86400, seconds(a.config.PollTimeout)/2)) * time.Second
	if err := c.err(); err != nil {
		return out, err
	}
	call, err := c.namespace.CallWith(c.ctx, request, c.traceContext())
	switch waits := in.WaitFor == history.UntilCompleted || in.WaitFor == "" && cmp.Or(in.Mode, modeOf(call.Async)) == history.Sync; {
	case err != nil:
		return out, reword(err, protocol.Denied, http.StatusForbidden, "forbidden")
	case call.Outcome.Rejected() && in.FromID != "": // a Python worker records no other status, and fails its task
		c.status = http.StatusConflict
	case call.Outcome.Rejected():
		c.status = rejectionStatuses[call.Outcome]
	case waits && call.ClosedAt == 0:
		call, err = a.awaitCall(c, call, wait)
		if err == nil && call.ClosedAt == 0 && (in.Wait == nil || in.FromID != "") { // or a Python workflow would record it as having no result
			err = refuse(http.StatusGatewayTimeout, "service_call_pending", "call %q has not ended; ask again under its idempotency key", call.ID).with(c.showCall(call).pending())
		}
	}
	if out = c.showCall(call); in.FromID != "" { // which records the whole reply, and reads only the plain result
		out.Envelope = nil
	}
	return out, err
}

type pendingCall struct {
	ID  optional `json:"service_call_id"`
	Key optional `json:"idempotency_key"`
}

func (s serviceCall) pending() pendingCall { return pendingCall{s.ID, s.Key} }

func (a *API) awaitCall(c *call, call protocol.Call, wait time.Duration) (protocol.Call, error) {
	ctx, cancel := a.longPoll(c.ctx, wait)
	defer cancel()
	ended, err := c.namespace.AwaitCall(ctx, call)
	if err != nil && ctx.Err() != nil {
		return call, nil
	}
	return ended, err
}

func (c *call) callLookup() protocol.CallLookup {
	return protocol.CallLookup{Operation: c.catalogRef(), Namespace: strings.ToLower(c.query("target_namespace")), ID: c.r.PathValue("call")}
}

func describeCall(c *call) (serviceCall, error) {
	call, err := c.namespace.DescribeCall(c.ctx, c.callLookup())
	return c.showCall(call), err
}

type cancelCallRequest struct {
	Reason string `json:"reason"`
}

func cancelCall(c *call, in *cancelCallRequest) (serviceCall, error) {
	lookup := c.callLookup()
	lookup.Reason = in.Reason
	call, err := c.namespace.CancelCall(c.ctx, lookup)
	return c.showCall(call), reword(err, protocol.Inapplicable, http.StatusConflict, "cancellation_not_allowed")
}
