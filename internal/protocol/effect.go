package protocol

import (
	"cmp"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
)

// EffectStatus says whether an effect's outcome is known.
type EffectStatus string

// The statuses.
const (
	EffectPending EffectStatus = "pending"
	EffectSettled EffectStatus = "settled"
	EffectFailed  EffectStatus = "failed"
)

// EffectStatuses lists them all.
var EffectStatuses = []EffectStatus{EffectPending, EffectSettled, EffectFailed}

// An Effect is the record of an outside operation. This is also its stored form.
type Effect struct {
	ID         string          `cbor:"1,keyasint"`
	Operation  string          `cbor:"2,keyasint"`
	Input      history.Payload `cbor:"3,keyasint,omitempty"`
	WorkflowID string          `cbor:"4,keyasint"` // that first asked for it
	CreatedAt  history.Time    `cbor:"5,keyasint"`

	Attempts  int          `cbor:"6,keyasint"`
	LastError string       `cbor:"7,keyasint,omitempty"`
	Holder    string       `cbor:"8,keyasint,omitempty"` // of its lease
	Deadline  history.Time `cbor:"9,keyasint,omitempty"`

	Outcome *EffectOutcome `cbor:"10,keyasint,omitempty"`
	// Conflicts are later outcomes that differ from it.
	Conflicts []EffectOutcome `cbor:"11,keyasint,omitempty"`
}

// Status follows from the outcome.
func (e *Effect) Status() EffectStatus {
	switch {
	case e.Outcome == nil:
		return EffectPending
	case e.Outcome.Failure != nil:
		return EffectFailed
	}
	return EffectSettled
}

// AllValues points to every value in the record.
func (e *Effect) AllValues() []*history.Payload {
	values := append(e.Outcome.Values().All(), &e.Input)
	for i := range e.Conflicts {
		values = append(values, e.Conflicts[i].Values().All()...)
	}
	return values
}

// An EffectOutcome is a result or a definite failure, and who reported it.
type EffectOutcome struct {
	Result  history.Payload  `cbor:"1,keyasint,omitempty"`
	Failure *history.Failure `cbor:"2,keyasint,omitempty"`
	At      history.Time     `cbor:"3,keyasint,omitempty"` // set by the engine

	WorkflowID string `cbor:"4,keyasint,omitempty"`
	Operator   string `cbor:"5,keyasint,omitempty"` // instead, if it was resolved by hand
	Reason     string `cbor:"6,keyasint,omitempty"`
	// Unread marks an operator's result that no run has been given, and that can still be corrected.
	Unread bool `cbor:"7,keyasint,omitempty"`
}

func (o *EffectOutcome) check() error {
	return cmp.Or(Result{Value: o.Result, Failure: o.Failure}.Check(), checkOptionalName("workflow id", o.WorkflowID),
		checkOptionalName("operator", o.Operator), checkText("the reason", o.Reason))
}

// ClaimEffectRequest creates the record if need be, and takes or extends its lease.
type ClaimEffectRequest struct {
	ID, Operation string
	Input         history.Payload
	WorkflowID    string
	Holder        string // new for each try
	Term          time.Duration
	Reads         history.Time // the time of an unread outcome, which the caller has been able to decode
}

// Check refuses a malformed request.
func (r ClaimEffectRequest) Check() error {
	if r.Term <= 0 {
		return Invalid.Errorf("an effect's lease needs a length")
	}
	return cmp.Or(CheckName("effect id", r.ID), CheckName("operation", r.Operation), CheckPayload("effect input", r.Input),
		CheckName("workflow id", r.WorkflowID), CheckName("holder", r.Holder))
}

// An EffectClaim says what to do. One of its fields is set.
type EffectClaim struct {
	Attempt int            // that the caller has the lease for; none has come before the first
	Until   history.Time   // another has the lease
	Outcome *EffectOutcome // there is nothing to do
}

// SettleEffectRequest ends an attempt.
type SettleEffectRequest struct {
	ID, Holder string
	Outcome    *EffectOutcome
	Unknown    string // why there is none
}

// Check refuses a malformed request.
func (r SettleEffectRequest) Check() error {
	err := cmp.Or(CheckName("effect id", r.ID), checkText("an error", r.Unknown))
	if r.Outcome != nil {
		err = cmp.Or(err, r.Outcome.check())
	}
	return err
}

// SettleEffectReply holds the outcome that stands, if there is one.
type SettleEffectReply struct {
	Outcome *EffectOutcome
}

// ResolveEffectRequest is an operator's verdict on a pending effect.
type ResolveEffectRequest struct {
	ID      string
	Outcome EffectOutcome
}

// Check refuses a malformed request.
func (r ResolveEffectRequest) Check() error {
	if r.Outcome.Reason == "" {
		return Invalid.Errorf("resolving an effect needs a reason")
	}
	return cmp.Or(CheckName("effect id", r.ID), CheckName("operator", r.Outcome.Operator), r.Outcome.check())
}

// OperatorFailureType is the type of an [OperatorFailure].
const OperatorFailureType = "EffectFailed"

// OperatorFailure is what a workflow is given for an effect that was resolved as failed.
func OperatorFailure(reason string) *history.Failure {
	return &history.Failure{Type: OperatorFailureType, Message: reason, NonRetryable: true}
}

// An EffectRef names one.
type EffectRef struct{ ID string }

// ListEffectsRequest asks for a page of effects, by id.
type ListEffectsRequest struct {
	Status     EffectStatus // any, if empty
	Conflicted bool         // only those with conflicts
	After      string
	Limit      int
}

// Check refuses a malformed request.
func (r ListEffectsRequest) Check() error {
	if r.Status != "" && !slices.Contains(EffectStatuses, r.Status) {
		return Invalid.Errorf("%.40q is not one of the statuses %v", r.Status, EffectStatuses)
	}
	return cmp.Or(checkPageSize(r.Limit), checkOptionalName("effect id", r.After))
}

// EffectList is the page, which may be short of its limit. It leaves out every value.
type EffectList struct {
	Effects []Effect
	More    bool
}
