package flow_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/protocol"
)

var errLine = errors.New("the line is dead")

// A provider acts each time that it is asked, even for an id that it has seen.
type provider struct {
	calls, charged journal[string]
	// before and after surround the act, if set. An error takes the place of the answer.
	before, after func(context.Context) error
}

func (p *provider) effect() flow.Effect[any, string] {
	return flow.Effect[any, string]{Name: "charge", Perform: p.perform, Lookup: p.lookup, Interval: time.Second}
}

func (p *provider) perform(ctx context.Context, id string, _ any) (string, error) {
	if p.calls.add("perform"); p.before != nil {
		if err := errors.Join(p.before(ctx), ctx.Err()); err != nil {
			return "", err
		}
	}
	if p.charged.add(id); p.after != nil {
		return "paid " + id, p.after(ctx)
	}
	return "paid " + id, nil
}

func (p *provider) lookup(_ context.Context, id string, _ any) (string, error) {
	if p.calls.add("lookup"); slices.Contains(p.charged.all(), id) {
		return "paid " + id, nil
	}
	return "", flow.ErrNotPerformed
}

func (p *provider) saw(w *world, calls string, charges int) {
	w.Helper()
	w.equal([]any{strings.Join(p.calls.all(), " "), len(p.charged.all())}, []any{calls, charges})
}

// once has a provider's first call go that way.
func once(fn func(context.Context) error) func(context.Context) error {
	var calls journal[bool]
	return func(ctx context.Context) error {
		if calls.add(true); len(calls.all()) > 1 {
			return nil
		}
		return fn(ctx)
	}
}

func lineDies(context.Context) error { return errLine }

func lasts(d time.Duration) func(context.Context) error {
	return func(ctx context.Context) error { return errOf(takeTime(ctx, d)) }
}

// charging is a workflow that calls the effect with the id "a".
func charging[Out any](e flow.Effect[any, Out]) func(*flow.Context) (Out, error) {
	return func(ctx *flow.Context) (Out, error) { return e.Call(ctx, "a", 1) }
}

func (w *world) effectRecord() *protocol.Effect {
	w.Helper()
	record, err := w.client.Engine().DescribeEffect(w.ctx, protocol.EffectRef{ID: "a"})
	w.must(err)
	return &record
}

func (w *world) resolve(outcome protocol.EffectOutcome) {
	w.Helper()
	w.must(errOf(w.client.Engine().ResolveEffect(w.ctx, protocol.ResolveEffectRequest{ID: "a", Outcome: outcome})))
	w.settle()
}

func paidByHand() protocol.EffectOutcome {
	return protocol.EffectOutcome{Result: orExit(durable.Encode("paid by hand")), Operator: "ada", Reason: "asked the bank"}
}

func (w *world) effectError(err error, code string) {
	w.Helper()
	w.equal(as[*flow.EffectError](w, err).Code, code)
}

func (w *world) startAs(id string) {
	w.Helper()
	w.must(errOf(script[flow.None]().Start(w.ctx, w.client, id, flow.None{})))
	w.settle()
}

func resultOfID[Out any](w *world, id string) Out {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.ctx, time.Hour)
	defer cancel()
	out, err := script[Out]().Result(ctx, w.client, id)
	w.must(err)
	return out
}

func (w *world) parkedFor(parts ...string) {
	w.Helper()
	parked := w.describe().Parked
	w.equal(parked != nil, true)
	w.contains(parked.Reason+" "+parked.Recorded+" "+parked.Attempted, parts...)
}
