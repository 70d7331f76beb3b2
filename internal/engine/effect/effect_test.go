package effect_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/engine/effect"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

type (
	record  = protocol.Effect
	outcome = protocol.EffectOutcome
	claim   = protocol.EffectClaim
	rule    func(*record) (claim, error)
)

// Times are in microseconds.
const now, term = 100, 10

func text(s string) history.Payload {
	w := avro.NewWriter()
	w.String(s)
	return w.Frame
}

func result(s string, at history.Time) outcome { return outcome{Result: text(s), At: at} }
func failure(s string, at history.Time) outcome {
	return outcome{Failure: &history.Failure{Message: s}, At: at}
}

func pending(attempts int, holder string, deadline history.Time) record {
	return record{ID: "id", Operation: "charge", Input: text("card"), WorkflowID: "first", CreatedAt: now, Attempts: attempts, Holder: holder, Deadline: deadline}
}

func ended(first outcome, conflicts ...outcome) record {
	e := pending(1, "", 0)
	e.Outcome, e.Conflicts = &first, conflicts
	return e
}

func claims(holder, operation, input string) rule {
	r := protocol.ClaimEffectRequest{ID: "id", Operation: operation, Input: text(input), WorkflowID: "first", Holder: holder, Term: term * time.Microsecond}
	return func(e *record) (claim, error) { return effect.Claim(e, r, now) }
}

func unread(s string, at history.Time) record {
	return ended(outcome{Result: text(s), At: at, Unread: true})
}

func reads(at history.Time) rule {
	r := protocol.ClaimEffectRequest{ID: "id", Operation: "charge", Input: text("card"), Reads: at}
	return func(e *record) (claim, error) { return effect.Claim(e, r, now) }
}

func settles(holder string, o *outcome) rule {
	r := protocol.SettleEffectRequest{ID: "id", Holder: holder, Outcome: o, Unknown: "no answer"}
	return func(e *record) (claim, error) { return claim{}, effect.Settle(e, r, now) }
}

func resolves(o outcome) rule {
	return func(e *record) (claim, error) {
		return claim{}, effect.Resolve(e, protocol.ResolveEffectRequest{ID: "id", Outcome: o}, now)
	}
}

func TestRules(t *testing.T) {
	held, paid, declined := pending(1, "a", now+1), ended(result("paid", 1)), ended(failure("declined", 1))
	released := pending(1, "", 0)
	released.LastError = "no answer"
	disputed, full := ended(result("paid", 1), result("other", 2)), ended(result("paid", 1))
	for i := range 8 {
		full.Conflicts = append(full.Conflicts, result(fmt.Sprint(i), 2))
	}
	for name, c := range map[string]struct {
		before record
		rule   rule
		after  record
		claim  claim
		err    error
	}{
		"the first claim creates it":          {record{}, claims("a", "charge", "card"), pending(1, "a", now+term), claim{Attempt: 1}, nil},
		"its holder extends the same attempt": {held, claims("a", "charge", "card"), pending(1, "a", now+term), claim{Attempt: 1}, nil},
		"a lease is never shortened":          {pending(1, "a", 500), claims("a", "charge", "card"), pending(1, "a", 500), claim{Attempt: 1}, nil},
		"another waits for the deadline":      {held, claims("b", "charge", "card"), held, claim{Until: now + 1}, nil},
		"and takes over at it":                {pending(1, "a", now), claims("b", "charge", "card"), pending(2, "b", now+term), claim{Attempt: 2}, nil},
		"a holder that let go starts anew":    {pending(1, "", 0), claims("a", "charge", "card"), pending(2, "a", now+term), claim{Attempt: 2}, nil},
		"a result is returned":                {paid, claims("b", "charge", "card"), paid, claim{Outcome: paid.Outcome}, nil},
		"a failure is returned":               {declined, claims("b", "charge", "card"), declined, claim{Outcome: declined.Outcome}, nil},
		"another operation is refused":        {held, claims("a", "refund", "card"), held, claim{}, protocol.KeyMismatch},
		"another input is, even once settled": {paid, claims("a", "charge", "cash"), paid, claim{}, protocol.KeyMismatch},

		"settling needs a record":          {record{}, settles("a", paid.Outcome), record{}, claim{}, protocol.NoSuchEffect},
		"a result ends the lease":          {held, settles("a", paid.Outcome), ended(result("paid", now)), claim{}, nil},
		"so does a former holder's":        {held, settles("z", paid.Outcome), ended(result("paid", now)), claim{}, nil},
		"an unknown outcome lets go":       {held, settles("a", nil), released, claim{}, nil},
		"but not of another's lease":       {held, settles("z", nil), held, claim{}, nil},
		"and leaves an outcome alone":      {paid, settles("", nil), paid, claim{}, nil},
		"the same result is no conflict":   {paid, settles("b", paid.Outcome), paid, claim{}, nil},
		"nor is another failure":           {declined, settles("b", new(failure("expired", 0))), declined, claim{}, nil},
		"another result is":                {paid, settles("b", new(result("other", 0))), ended(*paid.Outcome, result("other", now)), claim{}, nil},
		"and so is one after a failure":    {declined, settles("b", paid.Outcome), ended(*declined.Outcome, result("paid", now)), claim{}, nil},
		"a conflict is kept once":          {disputed, settles("b", new(result("other", 0))), disputed, claim{}, nil},
		"and only so many are":             {full, settles("b", new(result("other", 0))), full, claim{}, nil},
		"resolving needs a record":         {record{}, resolves(*paid.Outcome), record{}, claim{}, protocol.NoSuchEffect},
		"a result overrides a lease":       {held, resolves(*paid.Outcome), unread("paid", now), claim{}, nil},
		"a failure does not":               {held, resolves(*declined.Outcome), held, claim{}, protocol.KeyMismatch},
		"until that has run out":           {pending(1, "a", now), resolves(*declined.Outcome), ended(failure("declined", now)), claim{}, nil},
		"an unread result is corrected":    {unread("piad", now), resolves(*paid.Outcome), unread("paid", now+1), claim{}, nil},
		"but not to a failure":             {unread("paid", 1), resolves(*declined.Outcome), unread("paid", 1), claim{}, protocol.KeyMismatch},
		"a reader makes it final":          {unread("paid", 1), reads(1), paid, claim{Outcome: paid.Outcome}, nil},
		"unless it read the one before":    {unread("paid", 2), reads(1), unread("paid", 2), claim{Outcome: unread("paid", 2).Outcome}, nil},
		"it is safe to repeat":             {paid, resolves(*paid.Outcome), paid, claim{}, nil},
		"and it replaces no other outcome": {paid, resolves(result("other", 0)), paid, claim{}, protocol.KeyMismatch},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.rule(&c.before)
			if !errors.Is(err, c.err) {
				t.Errorf("got the error %v, want %v", err, c.err)
			}
			if diff := cmp.Diff(c.after, c.before) + cmp.Diff(c.claim, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
