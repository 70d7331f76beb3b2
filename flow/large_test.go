package flow_test

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/engine"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

var (
	carry       = flow.Workflow[string, string]{Name: "script"}
	carryChild  = flow.Workflow[string, string]{Name: "child"}
	carryWork   = flow.Activity[string, string]{Name: "work"}
	cargoSignal = flow.Signal[string]{Name: "cargo"}
	cargoStream = flow.Stream[string]{Name: "cargo"}
	cargoUpdate = flow.Update[string, string]{Name: "cargo"}
	cargoQuery  = flow.Query[string, string]{Name: "cargo"}
)

// reply gives a different value, so that each needs a claim of its own. It fails if it is told to.
func reply(to string) (string, error) {
	if to[0] == '!' {
		return "", &courierError{Courier: "re " + to}
	}
	return "re " + to, nil
}

func textOf(value string, err error) string {
	if failure, ok := errors.AsType[*courierError](err); ok {
		return "error of " + brief(failure.Courier)
	} else if err != nil {
		return brief(err.Error())
	}
	return brief(value)
}

// handleEveryKind has a first run that meets each kind of value, and a second that takes what it left.
func handleEveryKind(worker *flow.Worker) {
	carryWork.Handle(worker, func(_ context.Context, in string) (string, error) { return reply(in) })
	carryChild.Handle(worker, func(_ *flow.Context, in string) (string, error) { return reply(in) })
	carry.Handle(worker, func(ctx *flow.Context, in string) (string, error) {
		seen := notes{brief(in)}
		see := func(value string, err error) { seen = append(seen, textOf(value, err)) }
		notesSoFar.Handle(ctx, func(flow.None) (notes, error) { return seen, nil })
		cargoQuery.Handle(ctx, reply)
		cargoUpdate.HandleIf(ctx, func(in string) error {
			if in[0] == '?' {
				return &courierError{Courier: "no " + in}
			}
			return nil
		}, func(_ *flow.Context, in string) (string, error) { see(in, nil); return reply(in) })
		see(cargoSignal.Receive(ctx))
		m, err := cargoStream.Receive(ctx)
		if see(m.Value, err); in == large("next") {
			return large("result"), nil
		}
		for _, prefix := range []string{"", "!"} {
			see(flow.Step(ctx, "step", func(context.Context) (string, error) { return reply(large(prefix + "step")) }))
			see(carryWork.Call(ctx, large(prefix+"activity")))
			see(carryChild.Call(ctx, large(prefix+"child")))
		}
		see(flow.SideEffect(ctx, "effect", func() string { return large("effect") }))
		_, sendErr := cargoSignal.SendFrom(ctx, id, large("carried signal"))
		_, appendErr := cargoStream.AppendFrom(ctx, id, flow.Message[string]{Value: large("carried message")})
		if err := errors.Join(sendErr, appendErr, errOf(proceed.Receive(ctx))); err != nil {
			return "", err
		}
		return carry.ContinueAsNew(ctx, large("next"))
	}, cargoSignal, cargoStream, cargoUpdate, cargoQuery, notesSoFar, proceed)
}

func (w *world) seenSoFar() notes {
	w.Helper()
	w.settle()
	seen, err := notesSoFar.Ask(w.ctx, w.client, id, flow.None{})
	w.must(err)
	return seen
}

// outlastUploads restarts, and lets whatever no run has claimed expire and be deleted.
func (w *world) outlastUploads() {
	w.restart()
	w.pass(2 * time.Hour)
}

func (w *world) storedValues() (count int) {
	w.Helper()
	db := w.db.SQL(w)
	defer db.Close()
	w.must(db.QueryRow(`SELECT count(*) FROM perdure_payloads`).Scan(&count))
	return count
}

func (w *world) fetch(value history.Payload) (history.Payload, error) {
	r, _ := value.Reference()
	return (*engine.Engine)(w.engine).InProcess(protocol.DefaultNamespace).Fetch(w.ctx, r)
}

// references checks that the runs have no large value inline, and that each reference is good.
// It returns the types of event that have one, and how many different ones there are.
func (w *world) references(runs ...recording) (types []string, count int) {
	w.Helper()
	values := map[string]bool{}
	for _, r := range runs {
		for _, e := range r.events {
			carrier, ok := e.Body.(history.Carrier)
			if !ok {
				continue
			}
			for _, value := range carrier.Values().All() {
				if len(*value) > lowThreshold {
					w.Errorf("%s has %d bytes inline", e.Body.Type(), len(*value))
				} else if value.IsReference() {
					w.must(errOf(w.fetch(*value)))
					types, values[string(*value)] = append(types, e.Body.Type().String()), true
				}
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(types))), len(values)
}

func TestEveryKindOfLargeValueComesBackAndIsKept(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.lowerThreshold()
		w.serve(handleEveryKind)
		first, err := carry.SignalWithStart(w.ctx, w.client, id, large("input"), cargoSignal.With(large("signal")))
		w.must(err)
		w.must(errOf(cargoStream.Append(w.ctx, w.client, id, flow.Message[string]{Value: large("message")})))
		w.settle()
		for in, want := range map[string]string{"query": "large re query", "!query": "error of large re !query"} {
			w.equal(textOf(cargoQuery.Ask(w.ctx, w.client, id, large(in))), want)
		}
		updates := func() {
			w.equal(textOf(cargoUpdate.Call(w.ctx, w.client, id, "a", large("update"))), "large re update")
			w.equal(textOf(cargoUpdate.Call(w.ctx, w.client, id, "b", large("!update"))), "error of large re !update")
			w.equal(textOf(cargoUpdate.Call(w.ctx, w.client, id, "c", large("?update"))), "error of large no ?update")
		}
		updates()
		w.is(errOf(cargoSignal.Send(w.ctx, w.client, "nobody", large("unclaimed"))), flow.ErrNotFound)
		stored := w.storedValues()

		w.outlastUploads()
		w.equal(w.storedValues(), stored-1)
		w.serve(handleEveryKind)
		updates()
		w.equal(w.seenSoFar(), notes{
			"large input", "large signal", "large message", "large re step", "large re activity", "large re child",
			"error of large re !step", "error of large re !activity", "error of large re !child", "large effect", "large update", "large !update",
		})
		w.proceed()

		w.outlastUploads()
		w.serve(handleEveryKind)
		w.equal(textOf(outcome[string](w)), "large result")
		w.equal(w.seenSoFar(), notes{"large next", "large carried signal", "large carried message"})
		types, count := w.references(w.recordings(first.RunID)...)
		w.equal(count, w.storedValues())
		for _, want := range []string{"WorkflowStarted", "WorkflowCompleted", "ActivityScheduled", "ActivityCompleted", "ActivityFailed", "SideEffectRecorded", "SignalReceived", "UpdateCompleted"} {
			w.equal([]any{want, slices.Contains(types, want)}, []any{want, true})
		}
	})
}

func handleReply(worker *flow.Worker) {
	carry.Handle(worker, func(_ *flow.Context, in string) (string, error) { return reply(in) })
}

func TestRepeatWithALargeValueIsRecognised(t *testing.T) {
	inEachMode(t, func(w *world) {
		inline, err := carry.Start(w.ctx, w.client, "inline", large("input"))
		w.must(err)
		w.lowerThreshold()
		stored, err := carry.Start(w.ctx, w.client, id, large("input"))
		w.must(err)
		for _, first := range []*flow.Run[string]{inline, stored} {
			again, err := carry.Start(w.ctx, w.client, first.WorkflowID(), large("input"))
			w.must(err)
			w.equal(again.RunID(), first.RunID())
			w.startError(errOf(carry.Start(w.ctx, w.client, first.WorkflowID(), large("other"))), flow.StartRequestMismatch)
		}
		w.serve(handleEveryKind)
		for range 2 {
			w.equal(textOf(cargoUpdate.Call(w.ctx, w.client, id, "a", large("update"))), "large re update")
		}
		w.is(errOf(cargoUpdate.Call(w.ctx, w.client, id, "a", large("other"))), protocol.KeyMismatch)
		w.equal(w.seenSoFar(), notes{"large input", "large update"})
	})
}

func TestRemoteClientUploadsWhatACallCannotHold(t *testing.T) {
	t.Parallel()
	inMode(t, overHTTP, func(w *world) {
		w.serve(func(worker *flow.Worker) {
			carryWork.Handle(worker, func(_ context.Context, in string) (string, error) { return reply(in) })
			carry.Handle(worker, func(ctx *flow.Context, in string) (string, error) {
				cargoQuery.Handle(ctx, reply)
				signal, _ := cargoSignal.Receive(ctx)
				return carryWork.Call(ctx, brief(in)+" and "+signal)
			}, cargoSignal, cargoQuery)
		})
		for range 2 {
			w.must(errOf(carry.Start(w.ctx, w.client, id, huge("input"))))
		}
		w.equal(textOf(cargoQuery.Ask(w.ctx, w.client, id, huge("query"))), "huge re query")
		w.must(errOf(cargoSignal.Send(w.ctx, w.client, id, huge("signal"))))
		w.settle()
		w.outlastUploads()
		w.equal([]any{textOf(outcome[string](w)), w.storedValues()}, []any{"huge re huge input and signal", 4})
	})
}

func TestLargeValuesAreKeptOnlyIfTheirTransactionCommits(t *testing.T) {
	inApp(t, func(a *app) {
		a.lowerThreshold()
		a.DB = flow.SQL(a.client, a.sql)
		var run *flow.Run[string]
		startWith := func(end error) error {
			return a.inTx(func(tx flow.Sender) (err error) {
				run, err = carry.Start(a.ctx, tx, id, large("input"))
				return errors.Join(err, errOf(cargoSignal.Send(a.ctx, tx, id, large("signal"))), end)
			})
		}
		a.is(startWith(errChangedMind), errChangedMind)
		a.equal(a.storedValues(), 0)
		a.must(startWith(nil))
		a.must(startWith(nil))

		a.outlastUploads()
		a.DB = flow.SQL(a.client, a.sql)
		a.serve(func(worker *flow.Worker) {
			carry.Handle(worker, func(ctx *flow.Context, in string) (string, error) {
				signals := textOf(cargoSignal.Receive(ctx)) + ", " + textOf(cargoSignal.Receive(ctx))
				return flow.TxStep(ctx, "book", a.DB, func(ctx context.Context, tx *sql.Tx) (string, error) {
					return large(brief(in) + ", " + signals), errOf(book(ctx, tx, 1))
				})
			})
		})
		a.settle()
		a.outlastUploads()
		a.equal([]any{textOf(outcome[string](a.world)), a.ledger()}, []any{"large large input, large signal, large signal", []int{1}})
		_, count := a.references(a.recordings(run.RunID())...)
		a.equal(a.storedValues(), count)
	})
}

func TestOnlyTheFirstReadOfAValueFetchesIt(t *testing.T) {
	inEachMode(t, func(w *world) {
		b := w.useBucket(perdure.Payloads{})
		w.serve(handleReply)
		w.must(errOf(carry.Start(w.ctx, w.client, id, large("!input"))))
		w.settle()
		w.restart()
		b.gets.Store(0)
		w.contains(w.describe().Err.Error(), "courier re !input")
		w.history()
		w.equal(b.gets.Load(), int64(0))
		for range 3 {
			w.equal(textOf(outcome[string](w)), "error of large re !input")
		}
		w.equal(b.gets.Load(), int64(1))
	})
}

func TestDescriptionHasTheStartOfALongError(t *testing.T) {
	inMode(t, cached, func(w *world) {
		w.serve(handleReply)
		w.must(errOf(carry.Start(w.ctx, w.client, id, huge("!input"))))
		message := w.describe().Err.Error()
		w.equal([]bool{len(message) < 64<<10, strings.HasSuffix(message, "...…")}, []bool{true, true})
	})
}

func TestChangingAFetchedValueLeavesTheCacheAlone(t *testing.T) {
	inMode(t, cached, func(w *world) {
		w.lowerThreshold()
		clear(run(w, func(*flow.Context) ([]byte, error) { return []byte(large("result")), nil }))
		w.equal(brief(string(result[[]byte](w))), "large result")
	})
}
