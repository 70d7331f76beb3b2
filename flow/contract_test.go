package flow_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/perdure-dev/perdure/flow"
)

func (w *world) serveTaking(takes ...flow.Declaration) (stop func()) {
	defer w.settle()
	return w.serve(func(worker *flow.Worker) {
		script[int]().Handle(worker, func(ctx *flow.Context, _ flow.None) (int, error) { return 0, flow.Sleep(ctx, time.Hour) }, takes...)
	})
}

// sendEachWay sends a T as a signal, a query, an update and a stream message.
func sendEachWay[T any](w *world, value T, signal, query, update, stream string) []error {
	return []error{
		errOf(flow.Signal[T]{Name: signal}.Send(w.ctx, w.client, id, value)),
		errOf(script[int]().SignalWithStart(w.ctx, w.client, "unstarted", flow.None{}, flow.Signal[T]{Name: signal}.With(value))),
		errOf(flow.Query[T, int]{Name: query}.Ask(w.ctx, w.client, id, value)),
		errOf(flow.Update[T, int]{Name: update}.Call(w.ctx, w.client, id, "", value)),
		errOf(flow.Stream[T]{Name: stream}.Append(w.ctx, w.client, id, flow.Message[T]{Value: value})),
	}
}

func TestDeclaredWorkflowRefusesAtTheDoor(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serveTaking(put, soFar, adjust, numbers)
		w.start()
		events := w.describe().Events
		for _, err := range sendEachWay(w, 1, "adjust", "put", "numbers", "so-far") {
			w.is(err, flow.ErrUnknownName)
		}
		for _, err := range sendEachWay(w, "one", "put", "so-far", "adjust", "numbers") {
			w.is(err, flow.ErrWrongArguments)
		}
		w.is(errOf(flow.Signal[flow.None]{Name: "put"}.Send(w.ctx, w.client, id, flow.None{})), flow.ErrWrongArguments)
		w.is(errOf(w.client.Describe(w.ctx, "unstarted")), flow.ErrNotFound)

		sender := flow.Workflow[flow.None, flow.None]{Name: "sender"}
		w.serve(func(worker *flow.Worker) {
			sender.Handle(worker, func(ctx *flow.Context, none flow.None) (flow.None, error) {
				return none, errOf(proceed.SendFrom(ctx, id, none))
			})
		})
		w.must(errOf(sender.Start(w.ctx, w.client, "sender", flow.None{})))
		w.is(errOf(sender.Result(w.ctx, w.client, "sender")), flow.ErrUnknownName)
		w.equal(w.describe().Events, events)

		w.serveTaking(proceed) // in a deploy, what either worker takes is let in
		w.put(1)
		w.proceed()
	})
}

func TestMistakenDeclarationStopsTheWorker(t *testing.T) {
	inEachMode(t, func(w *world) {
		for _, mistaken := range []flow.Declaration{flow.Signal[int]{}, flow.Update[int, chan int]{Name: "a"}} {
			worker := w.newWorker(flow.WorkerConfig{})
			countdown.Handle(worker, func(*flow.Context, int) (string, error) { return "", nil }, mistaken)
			w.contains(worker.Run(w.ctx).Error(), `workflow "countdown"`)
		}
	})
}

// A grade is a number in Go, and an object in JSON.
type grade int

func (g grade) MarshalJSON() ([]byte, error) { return json.Marshal(map[string]int{"grade": int(g)}) }

func (g *grade) UnmarshalJSON(text []byte) error {
	var fields map[string]int
	err := json.Unmarshal(text, &fields)
	*g = grade(fields["grade"])
	return err
}

type samples struct {
	takes []flow.Declaration
	sends []func(*world) error
}

func sample[T any](s *samples, values ...T) {
	signal := flow.Signal[T]{Name: fmt.Sprintf("%d %T", len(s.takes), values)}
	s.takes = append(s.takes, signal)
	for _, value := range values {
		s.sends = append(s.sends, func(w *world) error { return errOf(signal.Send(w.ctx, w.client, id, value)) })
	}
}

func TestDeclaredWorkflowRefusesNoValidValue(t *testing.T) {
	type pair struct {
		flow.Args
		A string
		B *int
	}
	s, huge := new(samples), new(big.Int).Lsh(big.NewInt(1), 80)
	sample(s, flow.None{})
	sample(s, pair{A: "a"}, pair{B: new(1)})
	sample(s, true)
	sample(s, "", "text")
	sample[int64](s, 0, math.MinInt64, math.MaxInt64)
	sample[uint64](s, 0, math.MaxInt64)
	sample(s, 0, 1.5, math.MaxFloat64)
	sample(s, time.Second)
	sample(s, time.Time{}, time.Now())
	sample(s, nil, new(time.Now()))
	sample(s, uuid.Nil, uuid.Max)
	sample(s, nil, new(1))
	sample(s, nil, []byte{}, []byte("x"))
	sample(s, [2]byte{1, 2})
	sample(s, [2]int{1, 2})
	sample(s, nil, []string{"a"})
	sample(s, big.Int{}, *huge)
	sample(s, nil, big.NewInt(1), huge)
	sample(s, big.NewRat(1, 3))
	sample[any](s, nil, 1, 1.5, "a", true, []byte("x"), []any{1}, map[string]any{}, errSoldOut)
	sample(s, nil, map[string]int{"a": 1})
	sample(s, nil, map[int]string{1: "a"})
	sample(s, nil, map[string]struct{}{"a": {}})
	sample(s, nil, map[uuid.UUID]bool{uuid.Max: true})
	sample(s, chore{Fails: true})
	sample(s, nil, errSoldOut)
	sample(s, netip.Addr{}, netip.IPv6Loopback())
	sample(s, url.URL{Path: "a"})
	sample(s, grade(1))
	sample(s, nil, json.RawMessage(`1`), json.RawMessage(`"a"`), json.RawMessage(`[true]`), json.RawMessage(`{}`))
	inEachMode(t, func(w *world) {
		w.serveTaking(s.takes...)
		w.start()
		var errs []error
		for _, send := range s.sends {
			errs = append(errs, send(w))
		}
		w.must(errors.Join(errs...))
		w.is(errOf(put.Send(w.ctx, w.client, id, 1)), flow.ErrUnknownName)
	})
}
