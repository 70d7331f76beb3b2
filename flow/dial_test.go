package flow_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// underLoad takes runs through signals, Steps, activities and timers while
// disturb is at work, and checks that each thing happened once.
func underLoad(w *world, disturb func()) {
	const runs, rounds = 16, 3
	var ran journal[string]
	work := func(ctx context.Context, n int) (int, error) {
		ran.add(flow.AttemptOf(ctx).IdempotencyKey)
		time.Sleep(300 * time.Millisecond)
		return n + 1, nil
	}
	increment := flow.Activity[int, int]{Name: "increment"}
	w.serve(func(worker *flow.Worker) {
		increment.Handle(worker, work)
		handler(func(ctx *flow.Context) (got []int, _ error) {
			for range rounds {
				sent, err := put.Receive(ctx)
				n, stepErr := flow.Step(ctx, "increment", func(ctx context.Context) (int, error) { return work(ctx, sent) })
				n, callErr := increment.Call(ctx, n)
				if err := errors.Join(err, stepErr, callErr, flow.Sleep(ctx, time.Second)); err != nil {
					return nil, err
				}
				got = append(got, n)
			}
			return got, nil
		})(worker)
	})
	var group sync.WaitGroup
	client := w.client
	for n := range runs {
		group.Go(func() {
			id := fmt.Sprint(n)
			time.Sleep(time.Duration(n) * 170 * time.Millisecond)
			_, err := script[[]int]().Start(w.ctx, client, id, flow.None{})
			for round := range rounds {
				err = errors.Join(err, errOf(put.Send(w.ctx, client, id, 10*round)))
			}
			got, resultErr := script[[]int]().Result(w.ctx, client, id)
			if err := errors.Join(err, resultErr); err != nil || fmt.Sprint(got) != "[2 12 22]" {
				w.Errorf("run %d gave %d, %v", n, got, err)
			}
		})
	}
	disturb()
	group.Wait()
	w.equal(len(ran.all()), runs*rounds*2)
}

func TestServerRestartCostsOnlyTime(t *testing.T) {
	inMode(t, overHTTP, func(w *world) {
		underLoad(w, func() {
			for range 3 {
				time.Sleep(2100 * time.Millisecond)
				w.closeEngine()
				time.Sleep(500 * time.Millisecond)
				w.open()
			}
		})
	})
}

func TestLostRepliesApplyNothingTwice(t *testing.T) {
	inMode(t, overHTTP, func(w *world) {
		var mu sync.Mutex
		random, lost := rand.New(rand.NewPCG(1, 1)), 0
		w.tap.Store(new(tap(func([]byte) bool {
			mu.Lock()
			defer mu.Unlock()
			if random.IntN(12) > 0 {
				return false
			}
			lost++
			return true
		})))
		underLoad(w, func() {})
		mu.Lock()
		defer mu.Unlock()
		w.equal(lost > 10, true)
	})
}

func TestTerminateSurvivesALostReply(t *testing.T) {
	inMode(t, overHTTP, func(w *world) {
		w.start()
		var pieces atomic.Int64
		w.tap.Store(new(tap(func([]byte) bool { return pieces.Add(1) == 1 })))
		w.must(errOf(w.client.Terminate(w.ctx, id, flow.Note{Reason: "enough"})))
		w.equal(pieces.Load(), int64(2))
		w.is(errOf(w.client.Terminate(w.ctx, id, flow.Note{Reason: "enough"})), flow.ErrRunClosed)
	})
}

func TestCachedRunReceivesOnlyNewEvents(t *testing.T) {
	inMode(t, overHTTP, func(w *world) {
		const marker = "an early result"
		var sent atomic.Int64
		w.tap.Store(new(tap(func(piece []byte) bool {
			sent.Add(int64(bytes.Count(piece, []byte(marker))))
			return false
		})))
		w.serve(handler(func(ctx *flow.Context) (int, error) {
			_, err := flow.Step(ctx, "early", func(context.Context) (string, error) { return marker, nil })
			for range 5 {
				_, err = proceed.Receive(ctx)
			}
			return 1, err
		}))
		w.start()
		for range 5 {
			w.proceed()
		}
		w.equal(result[int](w), 1)
		w.equal(sent.Load(), int64(1))
	})
}

func TestFanOutLargerThanARequest(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.keepInline()
		size := flow.Activity[[]byte, int]{Name: "size"}
		w.serve(func(worker *flow.Worker) {
			size.Handle(worker, func(_ context.Context, block []byte) (int, error) { return len(block), nil })
		})
		w.equal(run(w, func(ctx *flow.Context) (total int, _ error) {
			var calls []*flow.Future[int]
			for range 9 {
				calls = append(calls, size.Go(ctx, make([]byte, 1<<20)))
			}
			for _, call := range calls {
				n, _ := call.Get(ctx)
				total += n
			}
			return total, nil
		}), 9<<20)
	})
}

func TestWrongTokenStopsAWorker(t *testing.T) {
	inMode(t, overHTTP, func(w *world) {
		w.client = w.dial(flow.Remote{Token: "wrong"})
		w.is(errOf(put.Send(w.ctx, w.client, id, 1)), flow.ErrDenied)
		worker := w.newWorker(flow.WorkerConfig{})
		handler(func(*flow.Context) (int, error) { return 1, nil })(worker)
		w.is(worker.Run(w.ctx), flow.ErrDenied)
		w.contains(w.logs.String(), "the worker cannot run", "access is denied")
		w.equal(strings.Count(w.logs.String(), "\n"), 1)
	})
}

func TestWorkFinishedDuringALongOutageIsNotRepeated(t *testing.T) {
	inMode(t, overHTTP, func(w *world) {
		underLoad(w, func() {
			time.Sleep(3 * time.Second)
			w.closeEngine()
			time.Sleep(time.Minute)
			w.open()
		})
	})
}
