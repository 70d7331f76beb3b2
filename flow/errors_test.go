package flow_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow"
)

type courierError struct {
	Code    string
	Courier string
	Retry   func() // not durable
	Err     error
	secret  string
}

func newCourierError(courier string, cause error) *courierError {
	return &courierError{Code: "NO_VAN", Courier: courier, Retry: func() {}, Err: cause, secret: "set by the constructor"}
}

func (e *courierError) Error() string { return fmt.Sprintf("courier %s: %v", e.Courier, e.Err) }
func (e *courierError) Unwrap() error { return e.Err }

type unknownError struct{ Code, Stack, Shelf string }

func (e unknownError) Error() string { return "empty shelf " + e.Shelf }

var errSoldOut = errors.New("sold out")

func init() {
	durable.RegisterError[*courierError]("CourierError")
	durable.RegisterSentinel("SoldOut", errSoldOut)
}

func as[E error](w *world, err error) E {
	w.Helper()
	found, ok := errors.AsType[E](err)
	if !ok {
		w.Fatalf("%#v has no %T", err, found)
	}
	return found
}

func (w *world) is(err, target error) {
	w.Helper()
	if !errors.Is(err, target) {
		w.Fatalf("%v is not %v", err, target)
	}
}

func (w *world) isCourierError(err error) {
	w.Helper()
	got := as[*courierError](w, err)
	w.equal([]any{got.Code, got.Courier, got.Retry == nil, got.secret}, []any{"NO_VAN", "swift", true, ""})
	w.is(got, errSoldOut)
}

func failsWith(fail func() error, check func(*world, error)) func(*testing.T) {
	return func(t *testing.T) {
		inEachMode(t, func(w *world) {
			messages := map[string]bool{}
			stepOnBothRuns(w, func() (int, error) { return 1, fail() }, func(value int, err error) {
				w.equal(value, 0)
				check(w, err)
				messages[err.Error()] = true
			})
			w.equal(len(messages), 1)
		})
	}
}

func returns(err error, check func(*world, error)) func(*testing.T) {
	return failsWith(func() error { return err }, check)
}

func panics(value any, check func(*world, any)) func(*testing.T) {
	return failsWith(func() error { panic(value) }, func(w *world, err error) {
		thrown := as[*flow.PanicError](w, err)
		w.contains(thrown.Stack, "errors_test.go")
		check(w, thrown.Value)
	})
}

var sentinels = []error{
	flow.ErrTimeout, flow.ErrUnset, flow.ErrNotPerformed, flow.ErrInvalid, flow.ErrNotFound, flow.ErrRunClosed, flow.ErrNoSuchUpdate, flow.ErrNoSuchStore,
	flow.ErrKeyMismatch, flow.ErrUnknownName, flow.ErrWrongArguments, flow.ErrNoWorker, flow.ErrUnanswered, flow.ErrOverLimit, flow.ErrTooLarge,
	flow.ErrDamaged, flow.ErrUnsupported, flow.ErrDenied, flow.ErrUnavailable, flow.ErrEngineClosed, flow.ErrOutputEnded, flow.ErrNoSuchSchedule,
	flow.ErrNoSuchCall, flow.ErrNoSuchNamespace, flow.ErrExists, flow.ErrOverQuota, flow.ErrInapplicable, flow.ErrBadBundle, flow.ErrIDTaken,
}

func TestNoSentinelIsLeftOut(t *testing.T) {
	listing, err := os.ReadFile("../api/go.txt")
	if exported := regexp.MustCompile(`(?m)^flow\.Err\w+ var`).FindAll(listing, -1); err != nil || len(exported) != len(sentinels) {
		t.Errorf("the package has %d sentinels, and the tests of replay have %d (%v)", len(exported), len(sentinels), err)
	}
}

func TestErrorsAreTheSameOnReplay(t *testing.T) {
	_, missing := os.Open("/no/such/file")
	_, notNumber := strconv.Atoi("x")
	for name, test := range map[string]func(*testing.T){
		"registered type": returns(newCourierError("swift", errSoldOut), (*world).isCourierError),
		"wrapped and joined": returns(fmt.Errorf("booking: %w", errors.Join(sql.ErrNoRows, newCourierError("swift", errSoldOut))), func(w *world, err error) {
			w.isCourierError(err)
			w.is(err, sql.ErrNoRows)
			w.equal(err.Error(), "booking: sql: no rows in result set\ncourier swift: sold out")
		}),
		"marked as final": returns(flow.NonRetryable(errSoldOut), func(w *world, err error) { w.equal(err == errSoldOut, true) }), //nolint:errorlint // the mark must be gone
		"unregistered type": returns(unknownError{"E7", "at shelf.go:1", "B"}, func(w *world, err error) {
			got := as[*durable.Error](w, err)
			w.equal([]any{got.Name, got.Message, got.Code, got.Stack, got.Fields["Shelf"]}, []any{"flow_test.unknownError", "empty shelf B", "E7", "at shelf.go:1", "B"})
			w.equal(errors.As(err, new(unknownError)), false)
		}),
		"standard type":     returns(notNumber, func(w *world, err error) { w.equal(as[*strconv.NumError](w, err).Num, "x") }),
		"standard sentinel": returns(missing, func(w *world, err error) { w.is(err, fs.ErrNotExist) }),
		"context error":     returns(fmt.Errorf("call: %w", context.DeadlineExceeded), func(w *world, err error) { w.is(err, context.DeadlineExceeded) }),
		"typed nil":         returns((*courierError)(nil), func(w *world, err error) { _ = as[*courierError](w, err) }),
		"broken text":       returns(errors.New("a\x00b\xffc"), func(w *world, err error) { w.equal(err.Error(), "a\uFFFDb\uFFFDc") }),
		"huge":              returns(errors.New(strings.Repeat("é", 2<<20)), func(w *world, err error) { w.equal(strings.Count(err.Error(), "é"), 2<<20) }),

		"own value error": returns(&durable.ValueError{Code: durable.StepSchemaInvalid, StepKey: "k"}, func(w *world, err error) { _ = w.valueError(err, durable.StepSchemaInvalid, "k") }),
		"own start error": returns(&flow.StartError{Code: flow.StartRequestMismatch, Err: errSoldOut}, func(w *world, err error) { w.startError(err, flow.StartRequestMismatch) }),
		"own run error":   returns(&flow.RunError{Status: flow.StatusFailed, Err: errSoldOut}, func(w *world, err error) { w.is(as[*flow.RunError](w, err), errSoldOut) }),
		"own join error":  returns(&flow.JoinError{WorkflowID: "other", Err: newCourierError("swift", errSoldOut)}, func(w *world, err error) { w.isCourierError(as[*flow.JoinError](w, err).Err) }),
		"own race error":  returns(&flow.RaceError{Errors: []error{flow.ErrUnset, errSoldOut}}, func(w *world, err error) { w.is(as[*flow.RaceError](w, err).Errors[0], flow.ErrUnset) }),
		"own cancellation": returns(&flow.CancelledError{Reason: "late", Source: "parent"}, func(w *world, err error) {
			w.equal(*as[*flow.CancelledError](w, err), flow.CancelledError{Reason: "late", Source: "parent"})
		}),
		"own sentinels": returns(errors.Join(sentinels...), func(w *world, err error) {
			for _, sentinel := range sentinels {
				w.is(err, sentinel)
			}
		}),
		"own other errors": returns(errors.Join(
			&flow.CompensationError{Err: errSoldOut, Compensation: flow.ErrUnset},
			&flow.TimeoutError{Activity: "a", Kind: "heartbeat"},
			&flow.UpdateError{Rejected: true, Err: errSoldOut},
			&flow.EffectError{Code: flow.EffectOutcomeUnknown, Err: errSoldOut},
		), func(w *world, err error) {
			compensation, update, effect := as[*flow.CompensationError](w, err), as[*flow.UpdateError](w, err), as[*flow.EffectError](w, err)
			w.equal([]any{as[*flow.TimeoutError](w, err).Kind, update.Rejected, effect.Code}, []any{"heartbeat", true, flow.EffectOutcomeUnknown})
			w.is(compensation.Compensation, flow.ErrUnset)
			for _, cause := range []error{compensation.Err, update.Err, effect.Err} {
				w.is(cause, errSoldOut)
			}
		}),

		"panic with a string":  panics("boom", func(w *world, value any) { w.equal(value, "boom") }),
		"panic with a map":     panics(map[string]int{"n": 1}, func(w *world, value any) { w.equal(value, map[string]any{"n": int64(1)}) }),
		"panic with an error":  panics(newCourierError("swift", errSoldOut), func(w *world, value any) { w.isCourierError(value.(error)) }),
		"panic with non-value": panics(item{3}, func(w *world, value any) { w.equal(value.(error).Error(), "{3}") }),
	} {
		t.Run(name, test)
	}
}

func TestResultKeepsAnErrorField(t *testing.T) {
	type answer struct {
		OK  bool
		Err error
	}
	inEachMode(t, func(w *world) {
		got := run(w, func(ctx *flow.Context) (answer, error) {
			return flow.Step(ctx, "book", func(context.Context) (answer, error) { return answer{Err: newCourierError("swift", errSoldOut)}, nil })
		})
		w.isCourierError(got.Err)
	})
}

func TestFailedRunKeepsItsError(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (int, error) {
			_, err := flow.Step(ctx, "book", func(context.Context) (int, error) { return 0, newCourierError("swift", errSoldOut) })
			return 0, fmt.Errorf("shipping: %w", err)
		}))
		w.start()
		for range 2 {
			_, err := outcome[int](w)
			w.equal(as[*flow.RunError](w, err).Status, flow.StatusFailed)
			w.isCourierError(err)
			w.isCourierError(w.describe().Err)
			w.restart()
		}
		failed := w.payloads("WorkflowFailed")[0]
		w.equal([]any{failed["exception_type"], failed["message"]}, []any{"CourierError", "shipping: courier swift: sold out"})
	})
}
