package flow_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func TestCrashAtEachPointOfAnEffectChargesOnce(t *testing.T) {
	throughACrashAtEachPoint(t, []string{"failed call", "lost lease", "stopped worker", "restart"}, func(w *world, s *snare, id string) (func(*flow.Worker), func()) {
		p := &provider{before: s.point, after: s.point}
		e := p.effect()
		e.Timeout = 2 * time.Second
		return handler(func(ctx *flow.Context) (string, error) { return e.Call(ctx, id, 1) }), func() {
			w.equal([]any{resultOfID[string](w, id), p.charged.all()}, []any{"paid " + id, []string{id}})
		}
	})
}

func TestLookupThatIsOvertakenDoesNotLeadToASecondCharge(t *testing.T) {
	inEachMode(t, func(w *world) {
		p, delay := &provider{before: once(lineDies)}, once(lasts(stall))
		e := p.effect()
		e.Timeout, e.Lookup = time.Second, func(ctx context.Context, id string, in any) (string, error) {
			paid, err := p.lookup(ctx, id, in)
			_ = delay(context.WithoutCancel(ctx))
			return paid, err
		}
		p.after, e.Interval = lineDies, beat
		w.serve(handler(charging(e)))
		w.start()
		w.pass(stall / 2)
		w.startAs("overtaker") // which charges, loses the answer, and is gone before it can ask
		w.must(errOf(w.client.Terminate(w.ctx, "overtaker", flow.Note{})))
		w.equal(result[string](w), "paid a")
		p.saw(w, "perform lookup lookup perform lookup", 1)
	})
}

func TestEffectsSharedByRunsAreChargedOnceThroughSpoiledCommits(t *testing.T) {
	inEachMode(t, func(w *world) {
		p := &provider{before: once(lineDies), after: once(lineDies)}
		w.serve(handler(func(ctx *flow.Context) ([]string, error) {
			return flow.All(ctx, p.effect().Go(ctx, "a", 1), p.effect().Go(ctx, "b", 1), p.effect().Go(ctx, "c", 1))
		}))
		heal := w.spoilCommits()
		for n := range 4 {
			w.untilAvailable(func() error { return errOf(script[flow.None]().Start(w.ctx, w.client, fmt.Sprint(n), flow.None{})) })
		}
		for n := range 4 {
			w.equal(resultOfID[[]string](w, fmt.Sprint(n)), []string{"paid a", "paid b", "paid c"})
		}
		heal()
		w.equal(slices.Sorted(slices.Values(p.charged.all())), []string{"a", "b", "c"})
	})
}

func TestResolutionAtEachPointBeforeABackoffIsNoticed(t *testing.T) {
	inEachMode(t, func(w *world) {
		operator, at := w.client.Engine(), int32(4) // the first point that has a record
		for ; ; at++ {
			id, e := fmt.Sprint(at), (&provider{before: lineDies}).effect()
			e.Interval = time.Minute
			s := &snare{at: at, spring: func(context.Context) error {
				defer time.Sleep(time.Millisecond) // for its wake-up to be spent
				return errOf(operator.ResolveEffect(w.ctx, protocol.ResolveEffectRequest{ID: id, Outcome: paidByHand()}))
			}}
			stop := w.serveThrough(s, handler(func(ctx *flow.Context) (string, error) { return e.Call(ctx, id, 1) }))
			w.startAs(id)
			if w.pass(time.Millisecond); !s.sprung() {
				break
			}
			w.equal([]any{at, w.describeID(id).Status, resultOfID[string](w, id)}, []any{at, flow.StatusCompleted, "paid by hand"})
			stop()
		}
		w.equal(at > 8, true)
	})
}
