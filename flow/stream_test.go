package flow_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var numbers = flow.Stream[int]{Name: "numbers"}

type number = flow.Message[int]

func (w *world) append(m number) (position int64) {
	w.Helper()
	position, err := numbers.Append(w.ctx, w.client, id, m)
	w.must(err)
	return position
}

func valuesOf(messages []number, err error) string {
	var values []int
	for _, m := range messages {
		values = append(values, m.Value)
	}
	return fmt.Sprint(values, err != nil)
}

func TestStreamIsPeekedAtAndReceived(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (seen []string, _ error) {
			see := func(what string) {
				seen = append(seen, fmt.Sprint(what, " ", numbers.Cursor(ctx), numbers.Pending(ctx)))
			}
			_, _ = proceed.Receive(ctx)
			see(valuesOf(numbers.Peek(ctx, 2)))
			see(valuesOf(numbers.Peek(ctx, 0)))
			m, err := numbers.Receive(ctx)
			see(valuesOf([]number{m}, err))
			see(valuesOf(numbers.ReceiveBatch(ctx, 2)))
			see(valuesOf(numbers.ReceiveBatch(ctx, 0)))
			see(fmt.Sprint(errOf(numbers.ReceiveWithin(ctx, time.Second))))
			see(fmt.Sprint(errOf(numbers.ReceiveUntil(ctx, ctx.Now().Add(time.Second)))))
			see(valuesOf(numbers.ReceiveBatch(ctx, 5)))
			return seen, nil
		}))
		w.start()
		for n := 1; n <= 5; n++ {
			w.equal(w.append(number{Value: n}), int64(n))
		}
		w.equal(w.describe().Streams, []flow.StreamState{{Name: "numbers", Last: 5}})
		w.proceed()
		w.pass(time.Minute)
		w.append(number{Value: 6})
		w.equal(result[[]string](w), []string{
			"[1 2] false 0 5", "[1 2 3 4 5] false 0 5", "[1] false 1 4", "[2 3] false 3 2", "[4 5] false 5 0",
			"the wait timed out 5 0", "the wait timed out 5 0", "[6] false 6 0",
		})
		w.is(errOf(numbers.Append(w.ctx, w.client, id, number{})), flow.ErrRunClosed)
		w.is(errOf(numbers.Append(w.ctx, w.client, "nobody", number{})), flow.ErrNotFound)
	})
}

func receiveAll(ctx *flow.Context) ([]number, error) {
	_, _ = proceed.Receive(ctx)
	return numbers.ReceiveBatch(ctx, 0)
}

func TestMessageKeepsItsEnvelopeAndItsKeyIsUsedOnce(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(receiveAll))
		w.start()
		m := number{Value: 1, Key: "k", CorrelationID: "request", Reference: "s3://bucket/key", ExpiresAt: time.Now().Add(time.Hour).UTC()}
		w.equal([]int64{w.append(m), w.append(number{Key: "other"}), w.append(m)}, []int64{1, 2, 1})
		w.is(errOf(numbers.Append(w.ctx, w.client, id, number{Value: 2, Key: "k"})), flow.ErrKeyMismatch)
		w.is(errOf(numbers.Append(w.ctx, w.client, id, number{Reference: strings.Repeat("x", 2049)})), flow.ErrInvalid)
		w.proceed()
		w.equal(w.append(m), int64(1))
		m.Position = 1
		w.equal(result[[]number](w), []number{m, {Key: "other", Position: 2}})
	})
}

func TestExpiredMessagesArePassedOver(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(receiveAll))
		w.start()
		for n, life := range []time.Duration{time.Minute, time.Hour, time.Second, time.Minute + time.Microsecond} {
			w.append(number{Value: n, ExpiresAt: time.Now().Add(life)})
		}
		w.pass(time.Minute)
		w.proceed()
		w.equal(valuesOf(outcome[[]number](w)), "[1 3] false")
	})
}

func TestEachMessageGoesToOneReceiver(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) ([]number, error) {
			return flow.All(ctx, flow.Go(ctx, numbers.Receive), flow.Go(ctx, numbers.Receive), flow.Go(ctx, numbers.Receive))
		}))
		w.start()
		for n := range 3 {
			w.append(number{Value: n})
		}
		w.equal(valuesOf(outcome[[]number](w)), "[0 1 2] false")
	})
}

func TestOutboxAppendsOnce(t *testing.T) {
	inEachMode(t, func(w *world) {
		sender := flow.Workflow[flow.None, []any]{Name: "sender"}
		w.serve(func(worker *flow.Worker) {
			handler(receiveAll)(worker)
			sender.Handle(worker, func(ctx *flow.Context, _ flow.None) (seen []any, _ error) {
				for _, m := range []number{{Value: 1, Key: "k"}, {Value: 2, CorrelationID: "c"}, {Value: 1, Key: "k"}, {Value: 3, Key: "k"}} {
					position, err := numbers.AppendFrom(ctx, id, m)
					seen = append(seen, position, errors.Is(err, flow.ErrKeyMismatch))
				}
				return seen, errOf(proceed.SendFrom(ctx, id, flow.None{}))
			})
		})
		w.start()
		w.must(errOf(sender.Start(w.ctx, w.client, "sender", flow.None{})))
		w.equal(result[[]number](w), []number{
			{Value: 1, Key: "k", Position: 1, From: "sender"},
			{Value: 2, Key: w.describeID("sender").RunID + "-2", CorrelationID: "c", Position: 2, From: "sender"},
		})
		w.equal(fmt.Sprint(sender.Result(w.ctx, w.client, "sender")), "[1 false 2 false 1 false 0 true] <nil>")
	})
}
