package payload

import (
	"errors"
	"fmt"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// An Outcome is the contract's name for why a payload was refused.
type Outcome string

// The outcomes.
const (
	NotFound          Outcome = "external_payload_not_found"
	Expired           Outcome = "external_payload_expired"
	Unauthorized      Outcome = "external_payload_unauthorized"
	Unavailable       Outcome = "external_payload_unavailable"
	Oversized         Outcome = "external_payload_oversized"
	Unsupported       Outcome = "external_payload_unsupported"
	IntegrityMismatch Outcome = "external_payload_integrity_mismatch"
	BytesExhausted    Outcome = "external_payload_namespace_bytes_exhausted"
	ObjectsExhausted  Outcome = "external_payload_namespace_objects_exhausted"
	QuotaUnavailable  Outcome = "external_payload_namespace_quota_unavailable"

	CompletionInvalid   Outcome = "external_payload_completion_invalid"
	CompletionConflict  Outcome = "external_payload_completion_conflict"
	CompletionNotLeased Outcome = "external_payload_completion_lease_rejected"
	CompletionExhausted Outcome = "external_payload_completion_budget_exhausted"
)

// Code returns what the outcome is to Go code. It is worth a retry if that is [protocol.Unavailable].
func (o Outcome) Code() protocol.Code {
	switch o {
	case NotFound, Expired, IntegrityMismatch:
		return protocol.Damaged
	case Unauthorized:
		return protocol.Denied
	case Oversized:
		return protocol.TooLarge
	case Unsupported, CompletionInvalid, CompletionConflict, CompletionNotLeased:
		return protocol.Invalid
	default:
		return protocol.Unavailable
	}
}

// Errorf returns a refusal with this outcome, which is also a [*protocol.Error].
func (o Outcome) Errorf(format string, args ...any) error {
	return &refusal{o, &protocol.Error{Code: o.Code(), Detail: fmt.Sprintf(format, args...)}}
}

type refusal struct {
	outcome Outcome
	error
}

func (r *refusal) Unwrap() error { return r.error }

// OutcomeOf returns nothing for any other error.
func OutcomeOf(err error) Outcome {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.outcome
	}
	return ""
}

// unavailable leaves a refusal as it is.
func unavailable(err error) error {
	if err == nil || OutcomeOf(err) != "" {
		return err
	}
	return Unavailable.Errorf("the storage for payloads failed: %v", err)
}
