package flow_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var soFar = flow.Query[flow.None, int]{Name: "so-far"}

func (w *world) soFar() int {
	w.Helper()
	n, err := soFar.Ask(w.ctx, w.client, id, flow.None{})
	w.must(err)
	return n
}

func answerWith(ctx *flow.Context, n *int) {
	soFar.Handle(ctx, func(flow.None) (int, error) { return *n, nil })
}

func TestQueryRecordsNothingAndOutlivesItsRun(t *testing.T) {
	for name, end := range map[flow.Status]error{flow.StatusCompleted: nil, flow.StatusFailed: errSoldOut} {
		t.Run(string(name), func(t *testing.T) {
			inEachMode(t, func(w *world) {
				workflow := handler(func(ctx *flow.Context) (int, error) {
					total := summing(ctx)
					answerWith(ctx, total)
					_, _ = proceed.Receive(ctx)
					*total += 100
					return 0, end
				})
				w.serve(workflow)
				w.start()
				w.put(7)
				events := w.describe().Events
				w.equal([]int{w.soFar(), w.soFar()}, []int{7, 7})
				w.equal(w.describe().Events, events)
				w.proceed()
				w.equal([]any{w.describe().Status, w.soFar()}, []any{name, 107})
				w.restart()
				w.serve(workflow)
				w.equal(w.soFar(), 107)
			})
		})
	}
}

func TestQuerySeesEveryAcknowledgedSignal(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serveWith(flow.WorkerConfig{StopTimeout: -1}, handler(func(ctx *flow.Context) (total int, _ error) {
			answerWith(ctx, &total)
			flow.Go(ctx, func(ctx *flow.Context) (int, error) { return flow.Step(ctx, "long", untilCancelled) })
			for {
				n, _ := put.Receive(ctx)
				n, _ = flow.SideEffect(ctx, "draw", func() int { return n })
				total += n
			}
		}))
		w.start()
		began := time.Now()
		for n := 1; n <= 10; n++ {
			w.put(1)
			w.equal(w.soFar(), n)
		}
		w.equal(time.Since(began) < time.Second, true) // no reader gave up on a record
	})
}

func TestFaultyQueryHandlerHarmsNothing(t *testing.T) {
	inEachMode(t, func(w *world) {
		meddle := flow.Query[string, int]{Name: "meddle"}
		w.serve(handler(func(ctx *flow.Context) (total int, _ error) {
			meddle.Handle(ctx, func(how string) (int, error) {
				switch how {
				case "panic":
					panic("in the handler")
				case "wait":
					return 0, flow.Sleep(ctx, time.Second)
				case "upsert":
					return 0, flow.UpsertMemo(ctx, flow.Memo[int]{Name: "n"}.With(1))
				case "fail":
					return 0, errSoldOut
				}
				total += 100
				return total, nil
			})
			n, err := put.Receive(ctx)
			return total + n, err
		}))
		w.start()
		ask := func(how string) error { return errOf(meddle.Ask(w.ctx, w.client, id, how)) }
		w.contains(as[*flow.PanicError](w, ask("panic")).Error(), "in the handler")
		w.contains(ask("wait").Error(), "outside workflow code")
		w.contains(ask("upsert").Error(), "outside workflow code")
		w.is(ask("fail"), errSoldOut)
		w.must(ask("write"))
		w.put(1)
		w.equal(result[int](w), 1)
		w.equal(len(w.history()), 5)
	})
}

func TestQueriesThatCannotBeAnswered(t *testing.T) {
	inEachMode(t, func(w *world) {
		ask := func(id string) error { return errOf(soFar.Ask(w.ctx, w.client, id, flow.None{})) }
		w.is(ask(id), flow.ErrNotFound)
		w.start()
		w.is(ask(id), flow.ErrNoWorker)

		stop := w.serve(handler(func(ctx *flow.Context) (int, error) {
			flow.Query[int, int]{Name: "echo"}.Handle(ctx, func(n int) (int, error) { return n, nil })
			return put.Receive(ctx)
		}))
		w.settle()
		w.is(ask(id), flow.ErrUnknownName)
		w.is(errOf(flow.Query[string, int]{Name: "echo"}.Ask(w.ctx, w.client, id, "one")), flow.ErrWrongArguments)
		w.contains(errOf(flow.Query[int, string]{Name: "echo"}.Ask(w.ctx, w.client, id, 1)).Error(), "needs a string")
		stop()

		w.serve(handler(func(ctx *flow.Context) (int, error) {
			answerWith(ctx, new(1))
			return 0, flow.Sleep(ctx, time.Hour)
		}))
		w.is(ask(id), flow.ErrUnanswered)

		over, cancel := context.WithCancel(w.ctx)
		cancel()
		w.is(errOf(soFar.Ask(over, w.client, id, flow.None{})), context.Canceled)
	})
}

func TestQueryWaitsForABusyWorkerToRecordASideEffect(t *testing.T) {
	inEachMode(t, func(w *world) {
		hog := flow.Workflow[flow.None, int]{Name: "hog"}
		w.serveWith(flow.WorkerConfig{MaxWorkflows: 1}, func(worker *flow.Worker) {
			hog.Handle(worker, func(ctx *flow.Context, _ flow.None) (int, error) {
				return flow.Step(ctx, "slow", func(context.Context) (int, error) { time.Sleep(8 * time.Second); return 0, nil })
			})
			handler(func(ctx *flow.Context) (total int, _ error) {
				for answerWith(ctx, &total); ; {
					n, _ := put.Receive(ctx)
					n, _ = flow.SideEffect(ctx, "draw", func() int { return n })
					total += n
				}
			})(worker)
		})
		w.start()
		w.settle()
		w.must(errOf(hog.Start(w.ctx, w.client, "hog", flow.None{})))
		w.settle()
		w.put(1)
		w.put(2)
		w.equal(w.soFar(), 3)
	})
}

func TestStuckQueryHandlerHoldsUpNoOtherForGood(t *testing.T) {
	inEachMode(t, func(w *world) {
		hang, release := flow.Query[flow.None, int]{Name: "hang"}, make(chan struct{})
		defer close(release)
		var once atomic.Bool
		w.serve(handler(func(ctx *flow.Context) (int, error) {
			answerWith(ctx, new(7))
			hang.Handle(ctx, func(flow.None) (int, error) {
				if !once.Swap(true) {
					<-release
				}
				return 0, nil
			})
			return put.Receive(ctx)
		}))
		w.start()
		impatient, cancel := context.WithTimeout(w.ctx, time.Second)
		defer cancel()
		w.is(errOf(hang.Ask(impatient, w.client, id, flow.None{})), context.DeadlineExceeded)
		w.pass(10 * time.Second)
		w.equal(w.soFar(), 7)
	})
}
