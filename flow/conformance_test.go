package flow_test

import (
	"context"
	"errors"
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A sighting is what workflow code got from a step on one execution.
type sighting[T any] struct {
	value T
	err   error
}

// onBothRuns takes a step, restarts everything, and calls check with what the
// first run and every replay saw.
func onBothRuns[T any](w *world, step func(*flow.Context) (T, error), check func(T, error)) {
	w.Helper()
	var seen journal[sighting[T]]
	workflow := handler(func(ctx *flow.Context) (flow.None, error) {
		value, err := step(ctx)
		seen.add(sighting[T]{value, err})
		return proceed.Receive(ctx)
	})
	w.serve(workflow)
	w.start()
	firstRuns := len(seen.all())
	w.restart()
	w.serve(workflow)
	w.proceed()
	result[flow.None](w)
	if firstRuns == 0 || len(seen.all()) == firstRuns {
		w.Fatalf("the step returned %d times before the restart and %d in all", firstRuns, len(seen.all()))
	}
	for _, s := range seen.all() {
		check(s.value, s.err)
	}
}

// stepOnBothRuns is onBothRuns for a plain step, which must run once even
// though its options may allow retries.
func stepOnBothRuns[T any](w *world, fn func() (T, error), check func(T, error), options ...flow.StepOption) {
	w.Helper()
	var calls journal[bool]
	onBothRuns(w, func(ctx *flow.Context) (T, error) {
		return flow.Step(ctx, "produce", func(context.Context) (T, error) {
			calls.add(true)
			return fn()
		}, options...)
	}, check)
	w.equal(len(calls.all()), 1)
}

func comesBack[T any](value, want T, options ...cmp.Option) func(*testing.T) {
	return func(t *testing.T) {
		inEachMode(t, func(w *world) {
			stepOnBothRuns(w, func() (T, error) { return value, nil }, func(got T, err error) {
				w.must(err)
				w.equal(got, want, options...)
			})
		})
	}
}

func unchanged[T any](value T, options ...cmp.Option) func(*testing.T) {
	return comesBack(value, value, options...)
}

func (w *world) valueError(err error, code, stepKey string) *durable.ValueError {
	w.Helper()
	refusal, ok := errors.AsType[*durable.ValueError](err)
	if !ok || refusal.Code != code || refusal.StepKey != stepKey {
		w.Fatalf("got %#v, want a ValueError with %s for step %q", err, code, stepKey)
	}
	return refusal
}

func isRefused[T any](value T, parts ...string) func(*testing.T) {
	return func(t *testing.T) {
		inEachMode(t, func(w *world) {
			stepOnBothRuns(w, func() (T, error) { return value, nil }, func(_ T, err error) {
				w.contains(w.valueError(err, durable.InvalidStepValue, "produce").Error(), parts...)
			}, flow.Retry{Attempts: 5})
			w.equal(len(w.payloads("ActivityFailed")), 1)
		})
	}
}

type (
	item  struct{ price int }
	order struct{ Items []item }

	crashReport struct{ Name, Message, Stack string }

	// oneWay marshals to text that it cannot read.
	oneWay struct{}
)

func (oneWay) MarshalText() ([]byte, error) { return []byte("x"), nil }
func (*oneWay) UnmarshalText([]byte) error  { return errors.New("cannot be read") }

type panicky struct{}

func (panicky) MarshalText() ([]byte, error) { panic("no") }
func (*panicky) UnmarshalText([]byte) error  { return nil }

func TestValuesAreTheSameOnReplay(t *testing.T) {
	type object = map[string]any
	sameOffset := cmp.Comparer(func(a, b time.Time) bool { return a.Format(time.RFC3339Nano) == b.Format(time.RFC3339Nano) })
	for name, test := range map[string]func(*testing.T){
		"error-shaped map":    unchanged[any](object{"name": "launch", "message": "Ship it", "stack": "web"}),
		"error-shaped struct": unchanged(crashReport{"launch", "Ship it", "web"}),
		"undefined":           unchanged(durable.Undefined),
		"undefined in a map":  unchanged[any](object{"a": durable.Undefined}),
		"undefined in a list": unchanged[any]([]any{int64(1), durable.Undefined}),
		"keys like a tag":     unchanged[any]([]any{object{"$type": "undefined"}, object{"$type": "error", "message": "m"}}),
		"typed time":          unchanged(time.Date(2026, 3, 29, 1, 30, 0, 1, time.FixedZone("", 5*3600+1800)), sameOffset),
		"id above 2^53":       unchanged(int64(1<<53 + 1)),
		"typed nil pointer":   unchanged[*crashReport](nil),
		"decoded copy":        comesBack[any]([]int32{7}, []any{int64(7)}),

		"time behind any":       isRefused[any](time.Unix(0, 0), "time.Time behind any"),
		"int-keyed map in any":  isRefused[any](map[int]bool{1: true}, "behind any"),
		"set behind any":        isRefused[any](map[string]struct{}{"a": {}}, "behind any"),
		"big.Int behind any":    isRefused[any](big.NewInt(1), "big.Int behind any"),
		"struct behind any":     isRefused[any](crashReport{}, "crashReport behind any"),
		"unexported field":      isRefused(order{[]item{{}, {price: 3}}}, "order.Items[1].price", "export it"),
		"not a number":          isRefused(math.NaN(), "finite"),
		"never durable":         isRefused(make(chan int), "chan int"),
		"marshaler with no way": isRefused(oneWay{}, "cannot be read"),
		"marshaler that panics": isRefused(panicky{}, "panicked"),
		"too large":             isRefused(make([]byte, protocol.MaxValueSize), "over the limit"),
	} {
		t.Run(name, test)
	}
}

func TestChangingAValueLeavesHistoryAlone(t *testing.T) {
	inEachMode(t, func(w *world) {
		echo := flow.Activity[[]int, []int]{Name: "echo"}
		w.serve(func(worker *flow.Worker) {
			echo.Handle(worker, func(_ context.Context, in []int) ([]int, error) { return in, nil })
		})
		kept := []int{1}
		onBothRuns(w, func(ctx *flow.Context) ([2]int, error) {
			got, _ := flow.Step(ctx, "list", func(context.Context) ([]int, error) { return kept, nil })
			first := got[0]
			echoed := echo.Go(ctx, got)
			got[0] = 99
			back, err := echoed.Get(ctx)
			return [2]int{first, back[0]}, err
		}, func(got [2]int, err error) {
			w.must(err)
			w.equal(got, [2]int{1, 1})
		})
		w.equal(kept, []int{1})
	})
}

func TestResultThatIsNotDurableFailsTheRun(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (any, error) { return ctx.Now(), nil }))
		w.start()
		_, err := outcome[any](w)
		_ = w.valueError(err, durable.InvalidStepValue, "$$workflow-result$$")
		w.equal(w.describe().Status, flow.StatusFailed)
	})
}

func TestInputThatIsNotDurableIsARecordedError(t *testing.T) {
	inEachMode(t, func(w *world) {
		onBothRuns(w, func(ctx *flow.Context) (flow.None, error) {
			return flow.Activity[order, flow.None]{Name: "ship"}.Call(ctx, order{[]item{{price: 1}}})
		}, func(_ flow.None, err error) {
			w.equal(w.valueError(err, durable.InvalidStepValue, "ship").Path, "order.Items[0].price")
		})
		w.equal(len(w.payloads("ActivityFailed")), 1)
	})
}

func parseDate(s string) (time.Time, error) { return time.Parse(time.DateOnly, s) }

func dateStep(text string, schema func(string) (time.Time, error)) func(*flow.Context) (time.Time, error) {
	return func(ctx *flow.Context) (time.Time, error) {
		return flow.SchemaStep(ctx, "date", func(context.Context) (string, error) { return text, nil }, schema)
	}
}

func TestSchemaTransformsOnBothRuns(t *testing.T) {
	inEachMode(t, func(w *world) {
		onBothRuns(w, dateStep("2026-12-25", parseDate), func(got time.Time, err error) {
			w.must(err)
			w.equal(got, time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC))
		})
	})
}

func TestSchemaRefusalIsRecordedWithTheRawValue(t *testing.T) {
	inEachMode(t, func(w *world) {
		var calls journal[bool]
		lenientLater := func(s string) (time.Time, error) {
			if calls.add(true); len(calls.all()) > 1 {
				return time.Time{}, nil
			}
			return parseDate(s)
		}
		onBothRuns(w, dateStep("soon", lenientLater), func(_ time.Time, err error) {
			w.contains(w.valueError(err, durable.StepSchemaInvalid, "date").Reason, `"soon"`)
		})
		w.equal(w.payloads("ActivityCompleted")[0]["result"], map[string]any{"codec": "avro", "blob": "wwHioz3/VYAiNwoIc29vbg=="})
	})
}

func TestSchemaThatRefusesWhatItAcceptedParksTheRun(t *testing.T) {
	inEachMode(t, func(w *world) {
		with := func(schema func(string) (time.Time, error)) func(*flow.Worker) {
			return handler(func(ctx *flow.Context) (flow.None, error) {
				if _, err := dateStep("2026-12-25", schema)(ctx); err != nil {
					return flow.None{}, err
				}
				return proceed.Receive(ctx)
			})
		}
		w.serve(with(parseDate))
		w.start()
		w.restart()
		w.serve(with(func(string) (time.Time, error) { return time.Time{}, errors.New("stricter now") }))
		w.proceed()
		w.contains(w.describe().Parked.Reason, "once accepted", "stricter now")
	})
}

func TestStartComparesCanonicalInput(t *testing.T) {
	type object = map[string]any
	type ab struct{ A, B int }
	type ba struct{ B, A int }
	inEachMode(t, func(w *world) {
		start := func(id string, input any) (*flow.Run[flow.None], error) {
			return flow.Workflow[any, flow.None]{Name: "w"}.Start(w.ctx, w.client, id, input)
		}
		first, err := flow.Workflow[ab, flow.None]{Name: "w"}.Start(w.ctx, w.client, "order", ab{1, 2})
		w.must(err)
		again, err := flow.Workflow[ba, flow.None]{Name: "w"}.Start(w.ctx, w.client, "order", ba{2, 1})
		w.must(err)
		w.equal(again.RunID(), first.RunID())

		first, err = start("zero", 0.0)
		w.must(err)
		again, err = start("zero", math.Copysign(0, -1))
		w.must(err)
		w.equal(again.RunID(), first.RunID())

		_, err = start("undefined", object{"a": durable.Undefined})
		w.must(err)
		_, err = start("undefined", object{})
		w.startError(err, flow.StartRequestMismatch)

		_, err = start("date", object{"at": time.Now()})
		w.startError(err, flow.InvalidStart)
		w.equal(w.valueError(err, durable.InvalidStepValue, "").Path, `value["at"]`)
		if _, err := w.client.Describe(w.ctx, "date"); !errors.Is(err, flow.ErrNotFound) {
			w.Fatalf("a refused start left something behind: %v", err)
		}
	})
}

func (w *world) startError(err error, code string) {
	w.Helper()
	if refusal, ok := errors.AsType[*flow.StartError](err); !ok || refusal.Code != code {
		w.Fatalf("got %v, want a StartError with %s", err, code)
	}
}
