package flow_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/kernel"
)

// repeated returns the names of the steps that a fork does not keep.
func repeated(fork flow.Fork) (names []string) {
	for _, step := range fork.Again {
		names = append(names, step.Name)
	}
	return names
}

func TestForkRunsAgainWhatItsPreviewLists(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var ran journal[string]
		w.lowerThreshold()
		w.serve(func(worker *flow.Worker) {
			carryWork.Handle(worker, func(_ context.Context, in string) (string, error) { ran.add("work"); return in + ".", nil })
			handler(func(ctx *flow.Context) (string, error) {
				_, _ = noted(ctx, &ran, "first")
				drawn, _ := flow.SideEffect(ctx, "draw", func() string { ran.add("draw"); return large("drawn") })
				value, _ := carryWork.Call(ctx, drawn)
				return brief(value[:len(value)-1]), errOf(noted(ctx, &ran, "last"))
			})(worker)
		})
		original := w.startWith(flow.Options{})
		all := ran.all()
		for step := 1; step <= len(all)+1; step++ {
			copyID, before := fmt.Sprint("copy ", step), len(ran.all())
			preview := w.fork(id, step, flow.ForkOptions{As: copyID, DryRun: true})
			w.is(errOf(w.client.Describe(w.ctx, copyID)), flow.ErrNotFound)
			fork := w.fork(id, step, flow.ForkOptions{As: copyID, Note: byAda})
			w.equal(resultOfID[string](w, copyID), "large drawn")
			w.equal(fmt.Sprint(ran.all()[before:], repeated(preview)), fmt.Sprint(all[step-1:], all[step-1:]))
			preview.RunID = fork.RunID
			w.equal(fork, preview)
			w.equal(w.interventions(copyID), []string{fmt.Sprintf("ada forked at step %d from test (run %s)", step, original)})
			w.equal(w.interventions(id)[step-1], fmt.Sprintf("ada forked at step %d as %s (run %s)", step, copyID, fork.RunID))
		}
		w.equal([]any{w.describe().RunID, result[string](w)}, []any{original, "large drawn"})

		w.is(errOf(w.client.Fork(w.ctx, id, 0, flow.ForkOptions{})), flow.ErrInvalid)
		w.is(errOf(w.client.Fork(w.ctx, id, len(all)+2, flow.ForkOptions{})), flow.ErrInapplicable)
		w.is(errOf(w.client.Fork(w.ctx, id, 1, flow.ForkOptions{As: "copy 1"})), flow.ErrIDTaken)
		w.is(errOf(w.client.Fork(w.ctx, id, 1, flow.ForkOptions{As: "copy 1", DryRun: true})), flow.ErrIDTaken)
	})
}

func TestForkTakesThePlaceOfAnOpenRun(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		w.serve(func(worker *flow.Worker) {
			carryChild.Handle(worker, func(ctx *flow.Context, _ string) (string, error) {
				return script[string]().With(flow.Options{ChildID: id}).Call(ctx, flow.None{})
			})
		})
		stop := w.serve(handler(stepsThenWait(&ran, "a", "b")))
		parent, err := carryChild.Start(w.ctx, w.client, "parent", "")
		w.must(err)
		w.settle()
		var awaited journal[string]
		go func() { awaited.add(textOf(outcome[string](w))) }()
		stop()
		w.serve(handler(stepsThenWait(&ran, "a", "c")))
		w.proceed()
		w.openFor(id, flow.ReasonParked)

		w.is(errOf(w.client.Fork(w.ctx, id, 2, flow.ForkOptions{})), flow.ErrInapplicable)
		w.contains(w.fork(id, 2, flow.ForkOptions{Force: true}).Caution, "still open")
		w.equal([]any{w.describeID("parent").Status, awaited.all(), ran.all()}, []any{flow.StatusCompleted, []string{"ac"}, []string{"a", "b", "c"}})
		w.equal(textOf(parent.Result(w.ctx)), "ac")
		w.equal(w.runs(flow.Filter{WorkflowID: id})[1].Status, flow.StatusTerminated)
	})
}

func TestForkIsGivenLaterMessagesAgain(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (seen []int, _ error) {
			_, _ = noted(ctx, new(journal[string]), "first")
			total := 0
			adjust.HandleIf(ctx, func(n int) error {
				if n < 0 {
					return errSoldOut
				}
				return nil
			}, func(_ *flow.Context, n int) (int, error) { total += n; return total, nil })
			for range 2 {
				n, _ := put.Receive(ctx)
				m, _ := numbers.Receive(ctx)
				seen = append(seen, n, m.Value)
			}
			_, err := proceed.Receive(ctx)
			return append(seen, total), err
		}))
		w.start()
		for i := range 2 {
			w.must(errOf(put.SendOnce(w.ctx, w.client, id, fmt.Sprint("key ", i), i+1)))
			w.append(number{Value: 10 * (i + 1)})
		}
		w.adjusted("taken", 100)
		w.is(errOf(w.adjust("refused", -1)), errSoldOut)

		w.equal(w.fork(id, 1, flow.ForkOptions{As: "copy"}).Messages, 5)
		w.proceedID("copy")
		w.equal(resultOfID[[]int](w, "copy"), []int{1, 10, 2, 20, 100})
		w.openFor(id, flow.ReasonSignal)

		w.fork(id, 1, flow.ForkOptions{Force: true})
		w.must(errOf(put.SendOnce(w.ctx, w.client, id, "key 0", 1)))
		w.equal([]any{w.adjusted("taken", 100), w.append(number{Value: 30}), w.describe().UnhandledSignals}, []any{100, int64(3), []string(nil)})
		w.proceed()
		w.equal(result[[]int](w), []int{1, 10, 2, 20, 100})
	})
}

func TestForkTakesNewKeysButPerformsNoEffectTwice(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var p provider
		var s service
		w.serve(handler(func(ctx *flow.Context) (string, error) {
			_, _ = s.step(ctx)
			return charging(p.effect())(ctx)
		}))
		w.start()
		w.fork(id, 1, flow.ForkOptions{})
		w.equal(result[string](w), "paid a")
		s.saw(w, 2, 2)
		p.saw(w, "perform", 1)
	})
}

func TestForkOfAForkKeepsTheIdsOfEachAncestor(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (seen []string, _ error) {
			for range 3 {
				name, _ := noted(ctx, new(journal[string]), ctx.WorkflowID())
				seen = append(seen, name)
			}
			return seen, nil
		}))
		w.startAs("a")
		w.fork("a", 2, flow.ForkOptions{As: "b"})
		w.fork("b", 3, flow.ForkOptions{As: "c"})
		w.fork("c", 2, flow.ForkOptions{As: "d"})
		w.fork("c", 1, flow.ForkOptions{As: "e"})
		for id, want := range map[string]string{"b": "[a b b]", "c": "[a b c]", "d": "[a d d]", "e": "[e e e]"} {
			w.equal(fmt.Sprint(resultOfID[[]string](w, id)), want)
		}
	})
}

func TestForkTakesOverAnOpenChild(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.serve(handleNap)
		w.serve(handler(func(ctx *flow.Context) (string, error) {
			child := nap.With(flow.Options{ChildID: "child", OnParentClose: flow.ParentCloseCancel}).Go(ctx, 5*time.Second)
			_, _ = noted(ctx, new(journal[string]), "meanwhile")
			return "done", child.Wait(ctx)
		}))
		w.start()
		w.pass(time.Second)
		w.fork(id, 2, flow.ForkOptions{Force: true})
		w.equal(result[string](w), "done")
		w.closedAs("child", flow.StatusCompleted, 5*time.Second)
		w.equal(w.describeID("child").Number, 1)
	})
}

func TestForkTakesOverAChildOnlyIfItsInputIsTheSame(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var ran journal[string]
		w.serve(func(worker *flow.Worker) {
			carryChild.Handle(worker, func(ctx *flow.Context, in string) (string, error) {
				if in == "slow" {
					_, _ = proceed.Receive(ctx)
				}
				return noted(ctx, &ran, in)
			})
		})
		serve := func(input string) (stop func()) {
			return w.serve(handler(func(ctx *flow.Context) (string, error) {
				return carryChild.With(flow.Options{ChildID: "child"}).Call(ctx, input)
			}))
		}
		stop := serve("a")
		w.start()
		w.fork(id, 1, flow.ForkOptions{})
		w.equal([]any{result[string](w), ran.all()}, []any{"a", []string{"a"}})
		stop()

		stop = serve("b")
		w.fork(id, 1, flow.ForkOptions{})
		w.equal([]any{result[string](w), ran.all()}, []any{"b", []string{"a", "b"}})
		stop()

		stop = serve("slow")
		w.fork(id, 1, flow.ForkOptions{})
		stop()
		serve("c")
		w.fork(id, 1, flow.ForkOptions{As: "copy"}) // an open child is neither taken over nor replaced
		w.contains(textOf(script[string]().Result(w.ctx, w.client, "copy")), "different input")
		w.proceedID("child")
		w.equal(result[string](w), "slow")
	})
}

func TestForkThatWouldCompeteInAStoreStepNeedsForce(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.serve(handler(taking))
		w.start()
		w.openFor(id, flow.ReasonStore)
		w.is(errOf(w.client.Fork(w.ctx, id, 2, flow.ForkOptions{As: "copy"})), flow.ErrInapplicable)
		w.contains(w.fork(id, 2, flow.ForkOptions{As: "copy", Force: true}).Caution, "still in step 1")
	})
}

func TestRandomProgramsFinishWhereverTheyAreForked(t *testing.T) {
	t.Parallel()
	for seed := range *programs {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			inWorld(t, modes[seed%len(modes)], dbtest.SQLite, func(w *world) {
				g := &generator{Rand: rand.New(rand.NewPCG(uint64(seed), 1))}
				s := serial{g.program(4)}
				w.lowerThreshold()
				w.serve(s.handle)
				w.must(errOf(serialized.Start(w.ctx, w.client, id, episode{})))
				w.disturb(g)
				for range 3 {
					steps := len(kernel.PastSteps(w.recordings(w.describe().RunID)[0].events))
					w.fork(id, 1+g.IntN(steps+1), flow.ForkOptions{Force: true})
					w.pass(g.beats())
					if report := w.check(flow.CheckOptions{}, s.handle); report.Verdict != "ok" {
						w.Fatal(report)
					}
				}
				w.pass(time.Minute)
				if d := w.describe(); d.Status != flow.StatusCompleted {
					w.Fatalf("it is %s: %s %+v %+v", d.Status, d.Reason, d.Parked, d.Pending)
				}
				w.concludes(w.checkBundles(folder{"run.json": w.export(id)}, s.handle), "ok", 1, 0, 0)
			})
		})
	}
}
