package flow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow/internal/worker"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// leaseMargin is how long an effect's lease outlasts the context of its call.
const leaseMargin = 5 * time.Second

var errCalledOff = errors.New("the call was cancelled before it was performed")

// An effectCall is the work of one call's step.
type effectCall[In, Out any] struct {
	Effect[In, Out]
	client   *Client
	id, site string
	input    history.Payload
}

func (c effectCall[In, Out]) work(ctx context.Context) protocol.Result {
	a, _ := worker.AttemptOf(ctx)
	timeout, holder := cmp.Or(c.Timeout, time.Minute), rand.Text()
	// A large input is compared by its digest, which is the same only for the same bytes.
	input, _ := durable.Canonical(c.input) // it has just been encoded
	request := protocol.ClaimEffectRequest{
		ID: c.id, Operation: c.Name, Input: input, WorkflowID: a.WorkflowID, Holder: holder, Term: max(timeout, timeout+leaseMargin),
	}
	// The lease is claimed again after a Lookup. Unless it is the same attempt, another has come between.
	for unperformed := 1; ; {
		var claim protocol.EffectClaim
		var asked time.Time
		err := a.Persist(ctx, func(ctx context.Context) (err error) {
			asked = time.Now()
			claim, err = c.client.engine.ClaimEffect(ctx, request)
			return err
		})
		switch {
		case errors.Is(err, protocol.KeyMismatch):
			return c.refusal(EffectRequestMismatch, err)
		case errors.Is(err, protocol.TooLarge):
			return c.refusal(InvalidEffectRequest, err)
		case err != nil:
			return hindered(ctx, a, err, c.site)
		case claim.Outcome != nil && claim.Outcome.Unread:
			if err := c.checkByHand(ctx, a, claim.Outcome); err != nil {
				return hindered(ctx, a, err, c.site)
			}
			request.Reads = claim.Outcome.At
			continue
		case claim.Outcome != nil:
			return resultOf(claim.Outcome)
		case claim.Attempt == 0:
			return a.Doze(claim.Until)
		}
		if claim.Attempt == unperformed && a.Unwanted() {
			if _, err := c.report(a, holder, nil, errCalledOff, false); err != nil {
				return hindered(ctx, a, err, c.site)
			}
			return a.Doze(0) // which ends a step that has been cancelled
		} else if claim.Attempt == unperformed {
			out, err := c.invoke(ctx, c.Perform, asked.Add(timeout))
			return c.settle(ctx, a, holder, out, err)
		}
		if out, err := c.invoke(ctx, c.Lookup, asked.Add(timeout)); definiteIn(err) != nil || !matches(err, ErrNotPerformed) {
			return c.settle(ctx, a, holder, out, err)
		}
		unperformed = claim.Attempt
	}
}

// checkByHand keeps a mistyped result out of history, where nobody could correct it.
func (c effectCall[In, Out]) checkByHand(ctx context.Context, a *worker.Attempt, outcome *protocol.EffectOutcome) error {
	return a.Persist(ctx, func(ctx context.Context) error {
		frame, err := c.client.values.Load(ctx, outcome.Result)
		if err != nil {
			return err
		} else if _, err := decodeResult[Out](frame); err != nil {
			return fmt.Errorf("the result that %s gave effect %q does not decode, so resolve it again: %w", outcome.Operator, c.id, err)
		}
		return nil
	})
}

func (c effectCall[In, Out]) invoke(ctx context.Context, fn func(context.Context, string, In) (Out, error), deadline time.Time) (Out, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	return protect(func() (out Out, _ error) {
		input, err := decodeResult[In](c.input)
		if err := cmp.Or(err, ctx.Err()); err != nil { // a worker that has been held up may have lost the lease
			return out, err
		}
		return fn(ctx, c.id, input)
	})
}

// matches is errors.Is for an error whose Unwrap may panic.
func matches(err, target error) bool {
	is, _ := protect(func() (bool, error) { return errors.Is(err, target), nil })
	return is
}

func definiteIn(err error) *definite {
	marked, _ := protect(func() (d *definite, _ error) { d, _ = errors.AsType[*definite](err); return d, nil })
	return marked
}

func (c effectCall[In, Out]) settle(ctx context.Context, a *worker.Attempt, holder string, out Out, failure error) protocol.Result {
	outcome, invalid := &protocol.EffectOutcome{WorkflowID: a.WorkflowID}, error(nil)
	switch marked := definiteIn(failure); {
	case failure == nil:
		outcome.Result, _, invalid = encodeResult(out, c.Name)
	case marked != nil:
		outcome.Failure = failureOf(marked.error)
	case ctx.Err() != nil: // the call was cut off and may be in flight, so its lease is left to run out
		return failedAttempt(failure)
	default:
		outcome = nil
	}
	standing, err := c.report(a, holder, outcome, cmp.Or(invalid, failure), invalid != nil)
	if errors.Is(err, protocol.TooLarge) {
		if outcome.Failure == nil {
			invalid = err
		} else {
			outcome.Failure.Details = nil
		}
		standing, err = c.report(a, holder, outcome, err, invalid != nil)
	}
	switch {
	case err != nil:
		return hindered(ctx, a, err, c.site)
	case standing != nil && standing.Unread:
		return c.work(ctx)
	case standing != nil:
		return resultOf(standing)
	case invalid != nil:
		return a.Park(protocol.Fault{Reason: fmt.Sprintf("%s: the result of effect %q cannot be recorded: %v", EffectHandlerInvalid, c.id, invalid), Site: c.site})
	}
	unknown := c.refusal(EffectOutcomeUnknown, failure)
	unknown.Failure.NonRetryable, unknown.RetryAfter = false, failedAttempt(failure).RetryAfter
	return unknown
}

// report returns the outcome that stands, which may be another's.
func (c effectCall[In, Out]) report(a *worker.Attempt, holder string, outcome *protocol.EffectOutcome, why error, withhold bool) (*protocol.EffectOutcome, error) {
	request := protocol.SettleEffectRequest{ID: c.id, Holder: holder, Outcome: outcome}
	if outcome == nil || withhold {
		request.Outcome, request.Unknown = nil, failureOf(why).Message
	}
	var reply protocol.SettleEffectReply
	err := a.Insist(func(ctx context.Context) (err error) {
		reply, err = c.client.engine.SettleEffect(ctx, request)
		return err
	})
	return reply.Outcome, err
}

func (c effectCall[In, Out]) refusal(code string, cause error) protocol.Result {
	failure := failureOf(&EffectError{code, c.id, c.Name, causeOf(failureOf(cause))}) // without any hint about retries
	failure.NonRetryable = true
	return protocol.Result{Failure: failure}
}

func resultOf(outcome *protocol.EffectOutcome) protocol.Result {
	if outcome.Failure == nil {
		return protocol.Result{Value: outcome.Result}
	}
	failure := *outcome.Failure
	failure.NonRetryable = true
	return protocol.Result{Failure: &failure}
}

// hindered keeps an error of the engine's from the workflow. If the work has been cut
// off, its failure is not recorded.
func hindered(ctx context.Context, a *worker.Attempt, err error, site string) protocol.Result {
	if ctx.Err() != nil {
		return failedAttempt(err)
	}
	return a.Park(protocol.Fault{Reason: err.Error(), Site: site})
}
