package api

import (
	"net/http"
	"strings"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/protocol"
)

const transportSchema = "durable-workflow.v2.runtime-external-payload-"

// payloadStatuses has the usual status of each outcome.
var payloadStatuses = map[payload.Outcome]int{
	payload.NotFound:            http.StatusNotFound,
	payload.Expired:             http.StatusGone,
	payload.Unauthorized:        http.StatusUnauthorized,
	payload.Unavailable:         http.StatusServiceUnavailable,
	payload.Oversized:           http.StatusRequestEntityTooLarge,
	payload.Unsupported:         http.StatusUnprocessableEntity,
	payload.IntegrityMismatch:   http.StatusUnprocessableEntity,
	payload.BytesExhausted:      http.StatusTooManyRequests,
	payload.ObjectsExhausted:    http.StatusTooManyRequests,
	payload.QuotaUnavailable:    http.StatusServiceUnavailable,
	payload.CompletionInvalid:   http.StatusUnprocessableEntity,
	payload.CompletionConflict:  http.StatusConflict,
	payload.CompletionNotLeased: http.StatusConflict,
	payload.CompletionExhausted: http.StatusTooManyRequests,
}

// otherStatuses has those that two outcomes may have instead.
var otherStatuses = map[payload.Outcome]int{payload.Unauthorized: http.StatusForbidden, payload.Unsupported: http.StatusUnsupportedMediaType}

func payloadRefusal(outcome payload.Outcome, detail string) *refusal {
	return payloadRefusalAs(payloadStatuses[outcome], outcome, detail)
}

func payloadRefusalAs(status int, outcome payload.Outcome, detail string) *refusal {
	refused := refuse(status, string(outcome), "%s", detail)
	switch {
	case outcome == payload.Unavailable:
		refused.retryAfter = 1
	case outcome.Code() == protocol.Unavailable:
		refused.retryAfter = 60
	}
	return refused.with(struct {
		Schema     string `json:"schema"`
		Status     int    `json:"status"`
		Retryable  bool   `json:"retryable"`
		RetryAfter int    `json:"retry_after_seconds,omitempty"`
	}{transportSchema + "error.v1", status, refused.retryAfter > 0, refused.retryAfter})
}

// forTransfer rewords the refusals that any route can give.
func (r *refusal) forTransfer() *refusal {
	switch r.reason {
	case "unauthorized", "forbidden":
		return payloadRefusalAs(r.status, payload.Unauthorized, r.message)
	case "namespace_not_found":
		return payloadRefusal(payload.NotFound, r.message)
	case backendUnavailable:
		return payloadRefusal(payload.Unavailable, r.message)
	}
	return r
}

func (c *call) underPressure(why *admission.Refusal, detail string) *refusal {
	refused := refuse(http.StatusServiceUnavailable, "storage_pressure", "%s", detail)
	if refused.retryAfter = 5; why.Unknown {
		refused.reason = "storage_admission_unavailable"
	}
	if strings.HasSuffix(c.r.Pattern, "/poll") {
		refused = refused.with(struct {
			noTask
			Admitted  bool     `json:"claim_admitted"`
			RequestID optional `json:"poll_request_id"`
			SameID    bool     `json:"retry_same_poll_request_id"`
		}{noTask{PollStatus: refused.reason}, false, optional(c.pollID), true})
	}
	return refused.with(struct {
		State      admission.State `json:"storage_state"`
		Admitted   bool            `json:"request_admitted"`
		Retryable  bool            `json:"retryable"`
		RetryAfter int             `json:"retry_after_seconds"`
	}{why.State, false, true, refused.retryAfter})
}
