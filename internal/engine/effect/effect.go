// Package effect holds the rules of an effect's record. It has no clock and no SQL.
package effect

import (
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// maxConflicts bounds a record. One is enough to need an operator.
const maxConflicts = 8

// Claim gives the caller the lease, unless another has it or the outcome is known.
func Claim(e *protocol.Effect, r protocol.ClaimEffectRequest, now history.Time) (protocol.EffectClaim, error) {
	switch {
	case e.ID == "":
		*e = protocol.Effect{ID: r.ID, Operation: r.Operation, Input: r.Input, WorkflowID: r.WorkflowID, CreatedAt: now}
	case e.Operation != r.Operation:
		return protocol.EffectClaim{}, protocol.KeyMismatch.Errorf("effect %q is a %q", e.ID, e.Operation)
	case !e.Input.Equal(r.Input):
		return protocol.EffectClaim{}, protocol.KeyMismatch.Errorf("effect %q has a different input", e.ID)
	case e.Outcome != nil:
		if r.Reads == e.Outcome.At {
			e.Outcome.Unread = false
		}
		return protocol.EffectClaim{Outcome: e.Outcome}, nil
	case e.Holder != r.Holder && e.Deadline > now:
		return protocol.EffectClaim{Until: e.Deadline}, nil
	}
	if e.Holder != r.Holder {
		e.Attempts++
	}
	e.Holder, e.Deadline = r.Holder, max(e.Deadline, now.Add(r.Term))
	return protocol.EffectClaim{Attempt: e.Attempts}, nil
}

// Settle takes an outcome even from an attempt that has lost the lease, since it is still true.
func Settle(e *protocol.Effect, r protocol.SettleEffectRequest, now history.Time) error {
	switch {
	case e.ID == "":
		return Missing(r.ID)
	case r.Outcome != nil:
		record(e, *r.Outcome, now)
	case e.Outcome == nil && e.Holder == r.Holder:
		e.Holder, e.Deadline, e.LastError = "", 0, r.Unknown
	}
	return nil
}

// Resolve never overrides an outcome that a run may have acted on.
func Resolve(e *protocol.Effect, r protocol.ResolveEffectRequest, now history.Time) error {
	r.Outcome.Unread = r.Outcome.Failure == nil
	switch {
	case e.ID == "":
		return Missing(r.ID)
	case e.Outcome == nil && r.Outcome.Failure != nil && e.Deadline > now:
		return protocol.KeyMismatch.Errorf("an attempt holds effect %q until %s, and may yet succeed", e.ID, e.Deadline.Std().Format(time.RFC3339))
	case e.Outcome == nil || agree(*e.Outcome, r.Outcome):
		record(e, r.Outcome, now)
	case e.Outcome.Unread && r.Outcome.Unread:
		r.Outcome.At = max(now, e.Outcome.At+1) // by which a reader tells them apart
		e.Outcome = &r.Outcome
	default:
		return protocol.KeyMismatch.Errorf("effect %q is already %s, with another outcome", e.ID, e.Status())
	}
	return nil
}

// Missing is the refusal of an id that has no record.
func Missing(id string) error { return protocol.NoSuchEffect.Errorf("no effect has the id %q", id) }

func record(e *protocol.Effect, outcome protocol.EffectOutcome, now history.Time) {
	known := func(other protocol.EffectOutcome) bool { return agree(other, outcome) }
	switch outcome.At = now; {
	case e.Outcome == nil:
		e.Outcome, e.Holder, e.Deadline = &outcome, "", 0
	case !known(*e.Outcome) && !slices.ContainsFunc(e.Conflicts, known) && len(e.Conflicts) < maxConflicts:
		e.Conflicts = append(e.Conflicts, outcome)
	}
}

// agree takes any two failures for the same: either way, nothing was done.
func agree(a, b protocol.EffectOutcome) bool {
	if a.Failure != nil || b.Failure != nil {
		return a.Failure != nil && b.Failure != nil
	}
	return a.Result.Equal(b.Result)
}
