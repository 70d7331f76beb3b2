package flow_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func TestEffectIsRecordedFirstAndPerformedOnceForAllRuns(t *testing.T) {
	inEachMode(t, func(w *world) {
		p := &provider{before: lasts(time.Second)}
		w.serve(handler(charging(p.effect())))
		w.start()
		w.equal(w.effectRecord().Status(), protocol.EffectPending)
		w.startAs("waiter")
		w.equal(w.describeID("waiter").Pending[0].Kind, "effect")
		w.pass(time.Second)
		w.closedAs("waiter", flow.StatusCompleted, time.Second)

		w.restart()
		w.serve(handler(charging(p.effect())))
		w.startAs("latecomer")
		for _, id := range []string{id, "waiter", "latecomer"} {
			w.equal(resultOfID[string](w, id), "paid a")
		}
		p.saw(w, "perform", 1)
	})
}

func TestEffectInDoubtIsLookedUp(t *testing.T) {
	inEachMode(t, func(w *world) {
		for name, c := range map[string]struct {
			*provider
			calls string
			takes time.Duration
		}{
			"lost request": {&provider{before: once(lineDies)}, "perform lookup perform", time.Second},
			"lost answer":  {&provider{after: lineDies}, "perform lookup", time.Second},
			"panic":        {&provider{after: func(context.Context) error { panic("boom") }}, "perform lookup", time.Second},
			"timeout":      {&provider{after: lasts(time.Hour)}, "perform lookup", 4 * time.Second},
		} {
			e := c.effect()
			e.Timeout = 3 * time.Second
			stop := w.serve(handler(func(ctx *flow.Context) (string, error) { return e.Call(ctx, name, 1) }))
			w.startAs(name)
			w.equal(resultOfID[string](w, name), "paid "+name)
			w.closedAs(name, flow.StatusCompleted, c.takes)
			c.saw(w, c.calls, 1)
			stop()
		}
	})
}

func TestEffectWaitsOutTheLeaseOfACallThatMayBeInFlight(t *testing.T) {
	inEachMode(t, func(w *world) {
		p := &provider{before: once(lasts(time.Hour))}
		stop := w.serveWith(flow.WorkerConfig{StopTimeout: -1}, handler(charging(p.effect())))
		w.start()
		stop()
		w.serve(handler(charging(p.effect())))
		w.pass(time.Minute)
		p.saw(w, "perform", 0)
		w.equal(result[string](w), "paid a")
		w.closedAs(id, flow.StatusCompleted, 65*time.Second)
		p.saw(w, "perform lookup perform", 1)
	})
}

func TestDefiniteFailureIsTheOutcomeOfEveryCall(t *testing.T) {
	inEachMode(t, func(w *world) {
		refuse := func(context.Context) error { return flow.Definite(newCourierError("swift", errSoldOut)) }
		direct, doubted := &provider{before: refuse}, &provider{before: lineDies}
		found := doubted.effect()
		found.Lookup = func(ctx context.Context, _ string, _ any) (string, error) { return "", refuse(ctx) }
		onBothRuns(w, func(ctx *flow.Context) (errs []error, _ error) {
			for range 2 {
				errs = append(errs, errOf(direct.effect().Call(ctx, "a", 1)))
			}
			return errs, nil
		}, func(errs []error, _ error) { w.isCourierError(errs[0]); w.isCourierError(errs[1]) })
		direct.saw(w, "perform", 0)
		w.equal(w.effectRecord().Status(), protocol.EffectFailed)

		w.restart()
		w.serve(handler(func(ctx *flow.Context) (string, error) { return found.Call(ctx, "b", 1) }))
		w.startAs("found")
		w.isCourierError(errOf(script[string]().Result(w.ctx, w.client, "found")))
		doubted.saw(w, "perform", 0)
	})
}

func TestEffectGivesUpAfterItsAttemptsAndStaysPending(t *testing.T) {
	inEachMode(t, func(w *world) {
		p := &provider{after: lineDies}
		e := p.effect()
		e.Attempts, e.Lookup = 3, func(context.Context, string, any) (string, error) { return "", errSoldOut }
		stop := w.serve(handler(charging(e)))
		w.start()
		_, err := outcome[string](w)
		w.effectError(err, flow.EffectOutcomeUnknown)
		w.is(err, errSoldOut)
		w.closedAs(id, flow.StatusFailed, 2*time.Second)
		record := w.effectRecord()
		w.equal([]any{record.Status(), record.Attempts, record.LastError}, []any{protocol.EffectPending, 3, "sold out"})

		stop()
		w.serve(handler(charging(p.effect())))
		w.startAs("later")
		w.equal(resultOfID[string](w, "later"), "paid a")
		p.saw(w, "perform lookup", 1)
	})
}

func TestEffectErrorsAreTheSameOnReplay(t *testing.T) {
	inEachMode(t, func(w *world) {
		p := &provider{before: func(context.Context) error { return errSoldOut }}
		type effect = flow.Effect[any, string]
		calls := []struct {
			id     string
			input  any
			change func(*effect)
			code   string
			cause  error
		}{
			{"a", 1, func(e *effect) { e.Attempts = 1 }, flow.EffectOutcomeUnknown, errSoldOut},
			{"a", 2, func(*effect) {}, flow.EffectRequestMismatch, flow.ErrKeyMismatch},
			{"a", 1, func(e *effect) { e.Name = "refund" }, flow.EffectRequestMismatch, flow.ErrKeyMismatch},
			{"", 1, func(*effect) {}, flow.InvalidEffectRequest, flow.ErrInvalid},
			{"b", 1, func(e *effect) { e.Name = "" }, flow.InvalidEffectRequest, flow.ErrInvalid},
			{"b", 1, func(e *effect) { e.Interval = -1 }, flow.InvalidEffectRequest, flow.ErrInvalid},
			{"b", 1, func(e *effect) { e.Timeout = -1 }, flow.InvalidEffectRequest, flow.ErrInvalid},
			{"b", 1, func(e *effect) { e.Attempts = -5 }, flow.InvalidEffectRequest, flow.ErrInvalid},
			{"b", 1, func(e *effect) { e.Lookup = nil }, flow.InvalidEffectRequest, flow.ErrInvalid},
			{"b", math.NaN(), func(*effect) {}, flow.InvalidEffectRequest, nil},
		}
		onBothRuns(w, func(ctx *flow.Context) (errs []error, _ error) {
			for _, c := range calls {
				e := p.effect()
				c.change(&e)
				errs = append(errs, errOf(e.Call(ctx, c.id, c.input)))
			}
			return errs, nil
		}, func(errs []error, _ error) {
			for i, c := range calls {
				if w.effectError(errs[i], c.code); c.cause != nil {
					w.is(errs[i], c.cause)
				}
				w.equal(as[*flow.EffectError](w, errs[i]).EffectID, c.id)
			}
		})
		p.saw(w, "perform", 0)
		w.is(errOf(w.client.Engine().DescribeEffect(w.ctx, protocol.EffectRef{ID: "b"})), protocol.NoSuchEffect)
	})
}

// chargeFor calls the provider's effect with an input of its own type.
func chargeFor[In any](ctx *flow.Context, p *provider, id string, input In) error {
	perform := func(ctx context.Context, id string, _ In) (string, error) { return p.perform(ctx, id, nil) }
	return errOf(flow.Effect[In, string]{Name: "charge", Perform: perform, Lookup: perform}.Call(ctx, id, input))
}

func TestEffectInputsAreComparedByValue(t *testing.T) {
	type ab struct {
		A float64
		B string
	}
	type ba struct {
		B string
		A float64
	}
	inEachMode(t, func(w *world) {
		w.lowerThreshold()
		p := new(provider)
		mismatched := run(w, func(ctx *flow.Context) (mismatched []bool, _ error) {
			for id, text := range []string{"small", large("")} {
				id := fmt.Sprint(id)
				for _, err := range []error{
					chargeFor(ctx, p, id, ab{0, text}),
					chargeFor(ctx, p, id, ba{text, 0}),
					chargeFor(ctx, p, id, ab{math.Copysign(0, -1), text}),
					chargeFor(ctx, p, id, map[string]any{"A": 0.0, "B": text, "C": nil}),
				} {
					mismatched = append(mismatched, err != nil)
				}
			}
			return mismatched, nil
		})
		w.equal(mismatched, []bool{false, false, false, true, false, false, false, true})
		p.saw(w, "perform perform", 2)
	})
}

func TestEffectResultThatIsNotDurableParksUntilTheCodeIsFixed(t *testing.T) {
	inEachMode(t, func(w *world) {
		p := new(provider)
		code := func(result float64) func(*flow.Worker) {
			giving := func(fn func(context.Context, string, any) (string, error)) func(context.Context, string, any) (float64, error) {
				return func(ctx context.Context, id string, in any) (float64, error) { return result, errOf(fn(ctx, id, in)) }
			}
			return handler(charging(flow.Effect[any, float64]{Name: "charge", Perform: giving(p.perform), Lookup: giving(p.lookup), Attempts: 1}))
		}
		stop := w.serve(code(math.NaN()))
		w.settle() // or it might count as a new worker, for which a parked run is tried again
		w.start()
		w.parkedFor(flow.EffectHandlerInvalid)
		w.equal(w.effectRecord().Status(), protocol.EffectPending)
		stop()
		w.serve(code(1.5))
		w.equal(result[float64](w), 1.5)
		p.saw(w, "perform lookup", 1)
	})
}

func TestEffectThatIsNotTheRecordedOneParks(t *testing.T) {
	for name, before := range map[string]func(*flow.Context, flow.Effect[any, string]) (string, error){
		"another id": func(ctx *flow.Context, e flow.Effect[any, string]) (string, error) { return e.Call(ctx, "b", 1) },
		"a step": func(ctx *flow.Context, e flow.Effect[any, string]) (string, error) {
			return flow.Step(ctx, e.Name, func(ctx context.Context) (string, error) { return e.Perform(ctx, "b", 1) }, flow.Retry{Attempts: 2, Delay: time.Second})
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				p := &provider{before: once(lineDies)}
				original := handler(func(ctx *flow.Context) (string, error) { return before(ctx, p.effect()) })
				w.serve(original)
				w.start()
				w.restart()
				stop := w.serve(handler(charging(p.effect())))
				w.pass(2 * time.Second)
				w.parkedFor("does not take the steps", `effect "a"`)
				p.saw(w, "perform", 0)
				stop()
				w.serve(original)
				w.equal(result[string](w), "paid b")
			})
		})
	}
}

func TestEffectMayReplaceAStepThatHasItsOutcome(t *testing.T) {
	inEachMode(t, func(w *world) {
		p := new(provider)
		w.serve(handler(stepsThenWait(new(journal[string]), "charge")))
		w.start()
		w.restart()
		w.serve(handler(func(ctx *flow.Context) (string, error) {
			paid, err := charging(p.effect())(ctx)
			return paid, errors.Join(err, errOf(proceed.Receive(ctx)))
		}))
		w.proceed()
		w.equal(result[string](w), "charge")
		p.saw(w, "", 0)
	})
}

func TestResolutionWakesRunsAndOutlastsALaterOutcome(t *testing.T) {
	inEachMode(t, func(w *world) {
		p := &provider{after: lasts(3 * time.Second)}
		w.serve(handler(charging(p.effect())))
		w.start()
		w.startAs("dozing")
		w.resolve(paidByHand())
		w.closedAs("dozing", flow.StatusCompleted, 0)
		w.equal([]string{resultOfID[string](w, "dozing"), result[string](w)}, []string{"paid by hand", "paid by hand"})

		record := w.effectRecord()
		w.equal([]any{record.Outcome.Operator, len(record.Conflicts)}, []any{"ada", 1})
		w.contains(string(record.Conflicts[0].Result), "paid a")
		w.contains(w.logs.String(), "two different outcomes")
	})
}

func TestResolutionCutsABackoffShort(t *testing.T) {
	inEachMode(t, func(w *world) {
		p := &provider{before: lineDies}
		e := p.effect()
		e.Interval = time.Hour
		w.serve(handler(charging(e)))
		w.start()
		w.resolve(protocol.EffectOutcome{Failure: protocol.OperatorFailure("it never arrived"), Operator: "ada", Reason: "asked the bank"})
		w.closedAs(id, flow.StatusFailed, 0)
		w.contains(w.describe().Err.Error(), "it never arrived")
		w.equal(as[*durable.Error](w, w.describe().Err).Name, flow.EffectFailed)
		p.saw(w, "perform", 0)
	})
}

func TestCancellingAnEffectEndsOnlyItsWaits(t *testing.T) {
	inEachMode(t, func(w *world) {
		p, down := &provider{before: lasts(3 * time.Second)}, &provider{before: lineDies}
		w.serve(handler(func(ctx *flow.Context) (seen []string, _ error) {
			calls := []*flow.Future[string]{p.effect().Go(ctx, "a", 1), down.effect().Go(ctx, "backing off", 1)}
			_ = flow.Sleep(ctx, beat)
			for _, call := range append(calls, p.effect().Go(ctx, "a", 1)) {
				paid, err := call.Get(ctx)
				seen = append(seen, fmt.Sprint(paid, " ", errors.Is(err, context.Canceled)))
			}
			return seen, nil
		}))
		w.start()
		w.pass(2 * beat)
		w.cancel(0)
		w.equal(len(w.describe().Pending), 1)
		w.equal(result[[]string](w), []string{"paid a false", " true", " true"})
		p.saw(w, "perform", 1)
		down.saw(w, "perform", 0)
	})
}

func TestMistypedResolutionParksUntilItIsCorrected(t *testing.T) {
	inEachMode(t, func(w *world) {
		p := &provider{before: lasts(3 * time.Second)}
		w.serve(handler(charging(p.effect())))
		w.start()
		w.startAs("dozing")
		mistyped := paidByHand()
		mistyped.Result = orExit(durable.Encode(81))
		w.resolve(mistyped)
		w.pass(4 * time.Second)
		w.parkedFor("ada", "resolve it again")

		w.resolve(paidByHand())
		w.equal([]string{resultOfID[string](w, "dozing"), result[string](w)}, []string{"paid by hand", "paid by hand"})
		w.is(errOf(w.client.Engine().ResolveEffect(w.ctx, protocol.ResolveEffectRequest{ID: "a", Outcome: mistyped})), protocol.KeyMismatch)
	})
}

func TestCancelledEffectBeginsNoPerform(t *testing.T) {
	inEachMode(t, func(w *world) {
		lost, idle := &provider{before: once(lineDies)}, &provider{}
		e := lost.effect()
		e.Lookup = func(ctx context.Context, id string, input any) (string, error) {
			_ = lasts(3 * time.Second)(ctx)
			return lost.lookup(ctx, id, input)
		}
		w.serve(handler(func(ctx *flow.Context) ([]bool, error) {
			atOnce := idle.effect().Go(ctx, "at once", 1)
			atOnce.Cancel(ctx)
			return []bool{errors.Is(atOnce.Wait(ctx), context.Canceled), errors.Is(errOf(e.Call(ctx, "a", 1)), context.Canceled)}, nil
		}))
		w.start()
		w.pass(2 * time.Second)
		w.cancel(0)
		w.equal(result[[]bool](w), []bool{true, true})
		idle.saw(w, "", 0)
		lost.saw(w, "perform lookup", 0)
		w.equal(w.effectRecord().Holder, "")
	})
}

func TestDefiniteLookupIsFinalWhateverItWraps(t *testing.T) {
	inEachMode(t, func(w *world) {
		p := &provider{before: once(lineDies)}
		e := p.effect()
		e.Lookup = func(context.Context, string, any) (string, error) { return "", flow.Definite(flow.ErrNotPerformed) }
		w.serve(handler(charging(e)))
		w.start()
		w.pass(2 * time.Second)
		w.equal(w.effectRecord().Status(), protocol.EffectFailed)
		p.saw(w, "perform", 0)
	})
}
