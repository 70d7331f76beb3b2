package api

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A refusal is an error as the wire shows it. Clients act on the status and reason.
type refusal struct {
	status  int
	reason  string
	message string
	extras  []reply

	retryAfter int // seconds, for the header
}

func refuse(status int, reason, format string, args ...any) *refusal {
	return &refusal{status: status, reason: reason, message: fmt.Sprintf(format, args...)}
}

// with adds the fields of a struct.
func (r *refusal) with(fields any) *refusal {
	r.extras = append(r.extras, replyOf(fields))
	return r
}

func (r *refusal) Error() string { return r.reason + ": " + r.message }

func (r *refusal) writeTo(o *objectWriter) {
	o.fields(struct {
		Reason  string `json:"reason"`
		Message string `json:"message"`
		Error   string `json:"error"` // where workers look
	}{r.reason, r.message, r.message})
	for _, extra := range r.extras {
		extra.writeTo(o)
	}
}

// wordings holds the refusals that the protocol words differently for each operation.
var wordings = map[string]map[protocol.Code]struct {
	status int
	reason string
}{
	"signal": {
		protocol.UnknownName:    {http.StatusNotFound, "unknown_signal"},
		protocol.WrongArguments: {http.StatusUnprocessableEntity, "invalid_signal_arguments"},
	},
	"query": {
		protocol.UnknownName:    {http.StatusNotFound, "query_not_found"},
		protocol.WrongArguments: {http.StatusUnprocessableEntity, "invalid_query_arguments"},
		protocol.NoWorker:       {http.StatusConflict, "query_worker_unavailable"},
		protocol.Unanswered:     {http.StatusConflict, "query_workflow_state_unavailable"},
	},
	"update": {
		protocol.UnknownName:    {http.StatusNotFound, "unknown_update"},
		protocol.WrongArguments: {http.StatusUnprocessableEntity, "invalid_update_arguments"},
		protocol.KeyMismatch:    {http.StatusConflict, "update_validation_idempotency_conflict"},
	},
	"append_message": {
		protocol.UnknownName:    {http.StatusConflict, "message_stream_not_supported"},
		protocol.Unsupported:    {http.StatusConflict, "message_stream_not_supported"},
		protocol.WrongArguments: {http.StatusUnprocessableEntity, "invalid_message_arguments"},
		protocol.KeyMismatch:    {http.StatusConflict, "message_identity_conflict"},
	},
	"redrive":              {protocol.Inapplicable: {http.StatusConflict, "run_not_redrivable"}, protocol.StartMismatch: {http.StatusConflict, "instance_already_started"}},
	"archive":              {protocol.Inapplicable: {http.StatusConflict, "run_not_closed"}},
	"fork":                 {protocol.StartMismatch: {http.StatusConflict, "instance_already_started"}},
	"import":               {protocol.BadBundle: {http.StatusUnprocessableEntity, "bundle_refused"}, protocol.StartMismatch: {http.StatusUnprocessableEntity, "import_conflict"}},
	"request_cancellation": {protocol.Unsupported: {http.StatusConflict, "cooperative_cancellation_not_supported"}},
}

var missing = map[protocol.Code]string{
	protocol.NoSuchUpdate: "update_not_found", protocol.NoSuchStore: "store_not_found", protocol.NoSuchEffect: "effect_not_found",
	protocol.NoSuchOutput: "stream_not_found", protocol.NoSuchCall: "service_call_not_found", protocol.NoSuchService: "service_not_found",
	protocol.NoSuchSchedule: "schedule_not_found", protocol.NoSuchNamespace: "namespace_not_found", protocol.NoSuchAttribute: "attribute_not_found",
}

// reword gives one kind of error the refusal that a route has for it.
func reword(err, kind error, status int, reason string) error {
	if errors.Is(err, kind) {
		return refuse(status, reason, "%s", protocol.DetailOf(err))
	}
	return err
}

// refusalOf is the one mapping from the engine's errors to the wire's.
func (c *call) refusalOf(err error) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	detail := protocol.DetailOf(err)
	if refused, ok := errors.AsType[*admission.Refusal](err); ok {
		return c.underPressure(refused, detail)
	} else if outcome := payload.OutcomeOf(err); outcome != "" {
		return payloadRefusal(outcome, detail)
	}
	code, _ := errors.AsType[protocol.Code](err)
	switch worded, known := wordings[c.block.Operation][code]; {
	case errors.Is(err, protocol.Invalid):
		return problems{{field: "request", complaint: detail}}.refusal(detail)
	case errors.Is(err, protocol.NotFound) && c.r.PathValue("run") != "":
		return refuse(http.StatusNotFound, "run_not_found", "%s", detail)
	case errors.Is(err, protocol.NotFound):
		return refuse(http.StatusNotFound, "instance_not_found", "%s", detail)
	case missing[code] != "":
		return refuse(http.StatusNotFound, missing[code], "%s", detail)
	case errors.Is(err, protocol.OverQuota):
		return overQuota(err, detail)
	case known:
		c.block.Outcome = "rejected_" + worded.reason
		return refuse(worded.status, worded.reason, "%s", detail).with(c.rejected(worded.reason))
	case errors.Is(err, protocol.Inapplicable):
		return c.conflict("not_applicable", detail)
	case errors.Is(err, protocol.Unsupported):
		return c.conflict("not_supported", detail)
	case errors.Is(err, protocol.TooLarge):
		return refuse(http.StatusRequestEntityTooLarge, "payload_too_large", "%s", detail)
	case errors.Is(err, protocol.OverLimit):
		return c.conflict("structural_limit_exceeded", detail)
	case errors.Is(err, engine.ErrSuperseded):
		return c.conflict("historical_run_command_rejected", detail)
	case errors.Is(err, protocol.RunClosed):
		c.block.Outcome = "rejected_not_active"
		return refuse(http.StatusConflict, "run_not_active", "%s", detail).with(c.rejected("run_not_active"))
	}
	return unavailable(detail)
}

func (c *call) conflict(reason, detail string) *refusal {
	c.block.Outcome = "rejected_" + reason
	return refuse(http.StatusConflict, reason, "%s", detail).with(c.rejected(reason))
}
