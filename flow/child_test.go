package flow_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var (
	nap    = flow.Workflow[time.Duration, time.Duration]{Name: "nap"}
	doomed = flow.Workflow[flow.None, int]{Name: "doomed"}
)

func handleNap(worker *flow.Worker) {
	nap.Handle(worker, func(ctx *flow.Context, d time.Duration) (time.Duration, error) { return d, flow.Sleep(ctx, d) })
}

func handleDoomed(worker *flow.Worker) {
	doomed.Handle(worker, func(*flow.Context, flow.None) (int, error) { return 0, newCourierError("swift", errSoldOut) })
}

func TestChildrenSurviveARestartAndAreDescribed(t *testing.T) {
	inEachMode(t, func(w *world) {
		workflow := handler(func(ctx *flow.Context) (refs []flow.RunRef, _ error) {
			for _, child := range []*flow.Child[time.Duration]{nap.Go(ctx, 0), nap.With(flow.Options{ChildID: "slow"}).Go(ctx, time.Minute)} {
				runID, err := child.RunID(ctx)
				if err := errors.Join(err, child.Wait(ctx)); err != nil {
					return nil, err
				}
				refs = append(refs, flow.RunRef{WorkflowID: child.WorkflowID(), RunID: runID})
			}
			return refs, nil
		})
		w.serve(handleNap)
		w.serve(workflow)
		w.start()
		w.restart()
		parent, slow := w.describe(), w.describeID("slow")
		w.equal(slow.Parent, flow.RunRef{WorkflowID: id, RunID: parent.RunID})
		w.equal([]any{len(parent.Pending), parent.Pending[0].Kind}, []any{1, "child"})
		w.serve(handleNap)
		w.serve(workflow)
		refs := result[[]flow.RunRef](w)
		w.equal(refs[1], flow.RunRef{WorkflowID: "slow", RunID: slow.RunID})
		want := []flow.ChildRun{{RunRef: refs[0], Workflow: "nap", Status: flow.StatusCompleted}, {RunRef: refs[1], Workflow: "nap", Status: flow.StatusRunning}}
		w.equal(parent.Children, want)
		want[1].Status = flow.StatusCompleted
		w.equal(w.describe().Children, want)
	})
}

func TestChildKeepsItsError(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handleDoomed)
		onBothRuns(w, func(ctx *flow.Context) (int, error) { return doomed.Call(ctx, flow.None{}) }, func(_ int, err error) {
			failure := as[*flow.RunError](w, err)
			w.equal([]any{failure.Status, failure.RunID}, []any{flow.StatusFailed, w.describeID(failure.WorkflowID).RunID})
			w.isCourierError(err)
		})
	})
}

func TestChildThatCannotStart(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.must(errOf(nap.Start(w.ctx, w.client, "taken", 0)))
		onBothRuns(w, func(ctx *flow.Context) ([]error, error) {
			return []error{
				errOf(nap.With(flow.Options{ChildID: "taken"}).Go(ctx, 0).RunID(ctx)),
				errOf(nap.With(flow.Options{ChildID: id}).Call(ctx, 0)),
				errOf(nap.Detach(ctx, "taken", time.Second)),
			}, errOf(flow.Workflow[any, int]{Name: "w"}.Call(ctx, ctx.Now()))
		}, func(taken []error, notDurable error) {
			for _, err := range taken {
				w.startError(err, flow.StartRequestMismatch)
			}
			w.startError(notDurable, flow.InvalidStart)
		})
	})
}

func TestChildIsRetried(t *testing.T) {
	inEachMode(t, func(w *world) {
		var runs journal[bool]
		flaky := flow.Workflow[flow.None, int]{Name: "flaky"}.With(flow.Options{ChildID: "child", Retry: flow.Retry{Attempts: 3}})
		w.serve(func(worker *flow.Worker) {
			flaky.Handle(worker, func(ctx *flow.Context, _ flow.None) (int, error) {
				return flow.Step(ctx, "try", func(context.Context) (int, error) {
					if runs.add(true); len(runs.all()) < 3 {
						return 0, errSoldOut
					}
					return 7, nil
				})
			})
		})
		w.equal(run(w, func(ctx *flow.Context) (int, error) { return flaky.Call(ctx, flow.None{}) }), 7)
		child := w.describeID("child")
		w.equal([]any{child.Number, child.Parent.WorkflowID, w.describe().Children[0].RunID}, []any{3, id, child.RunID})
	})
}

func TestParentLearnsHowAChildWasStopped(t *testing.T) {
	for status, stop := range map[flow.Status]func(*world){
		flow.StatusTimedOut:   func(w *world) { w.pass(time.Second) },
		flow.StatusCancelled:  func(w *world) { w.must(errOf(w.client.Cancel(w.ctx, "child", flow.CancelOptions{}))) },
		flow.StatusTerminated: func(w *world) { w.must(errOf(w.client.Terminate(w.ctx, "child", flow.Note{}))) },
	} {
		t.Run(string(status), func(t *testing.T) {
			inEachMode(t, func(w *world) {
				w.serve(handleNap)
				w.serve(handler(func(ctx *flow.Context) (time.Duration, error) {
					return nap.With(flow.Options{ChildID: "child", RunTimeout: time.Second}).Call(ctx, time.Hour)
				}))
				w.start()
				stop(w)
				parent := as[*flow.RunError](w, errOf(outcome[int](w)))
				w.equal([]flow.Status{parent.Status, as[*flow.RunError](w, parent.Err).Status, w.describe().Children[0].Status}, []flow.Status{flow.StatusFailed, status, status})
			})
		})
	}
}

// serveTidyChild serves a child that sleeps for a minute, and takes a second to undo that.
func serveTidyChild(w *world, ran *journal[string]) {
	w.serve(func(worker *flow.Worker) {
		nap.Handle(worker, func(ctx *flow.Context, d time.Duration) (time.Duration, error) {
			undoWith(ctx, ran, "undo", nil)
			return d, flow.Sleep(ctx, time.Minute)
		})
	})
}

func TestParentClosePolicies(t *testing.T) {
	for policy, want := range map[flow.ParentClosePolicy]struct {
		status flow.Status
		after  time.Duration
		ran    []string
	}{
		"":                        {flow.StatusCompleted, time.Minute, nil},
		flow.ParentCloseAbandon:   {flow.StatusCompleted, time.Minute, nil},
		flow.ParentCloseCancel:    {flow.StatusCancelled, time.Second, []string{"undo"}},
		flow.ParentCloseTerminate: {flow.StatusTerminated, 0, nil},
	} {
		t.Run("policy "+string(policy), func(t *testing.T) {
			inEachMode(t, func(w *world) {
				var ran journal[string]
				serveTidyChild(w, &ran)
				w.serve(handler(func(ctx *flow.Context) (flow.None, error) {
					nap.With(flow.Options{ChildID: "child", OnParentClose: policy}).Go(ctx, 0)
					return proceed.Receive(ctx)
				}))
				w.start()
				w.proceed()
				w.pass(time.Minute)
				w.closedAs(id, flow.StatusCompleted, 0)
				w.closedAs("child", want.status, want.after)
				w.equal(ran.all(), want.ran)
			})
		})
	}
}

func TestCancelledParentWaitsForItsChildToCleanUp(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		serveTidyChild(w, &ran)
		w.serve(handler(func(ctx *flow.Context) (time.Duration, error) {
			return nap.With(flow.Options{ChildID: "child"}).Call(ctx, 0)
		}))
		w.start()
		w.cancel(0)
		w.pass(time.Second)
		w.closedAs(id, flow.StatusCancelled, time.Second)
		w.equal(as[*flow.CancelledError](w, w.describeID("child").Err).Source, "parent")
		w.equal(ran.all(), []string{"undo"})
	})
}

func TestDetachedRunStartsOnceAndLivesOn(t *testing.T) {
	inEachMode(t, func(w *world) {
		onBothRuns(w, func(ctx *flow.Context) ([2]flow.RunRef, error) {
			first, err := nap.With(flow.Options{OnParentClose: flow.ParentCloseTerminate}).Detach(ctx, "", time.Second)
			repeat, err2 := nap.Detach(ctx, first.WorkflowID, time.Second)
			return [2]flow.RunRef{first, repeat}, errors.Join(err, err2)
		}, func(refs [2]flow.RunRef, err error) {
			w.must(err)
			d := w.describeID(refs[0].WorkflowID)
			w.equal([]any{refs[1], d.RunID, d.Status, d.Parent}, []any{refs[0], refs[0].RunID, flow.StatusRunning, flow.RunRef{}})
		})
		w.serve(handleNap)
		w.must(errOf(nap.Result(w.ctx, w.client, w.describe().Children[0].WorkflowID)))
	})
}

func TestTerminationReachesGrandchildren(t *testing.T) {
	inEachMode(t, func(w *world) {
		middle := flow.Workflow[flow.None, time.Duration]{Name: "middle"}.With(flow.Options{OnParentClose: flow.ParentCloseTerminate})
		w.serve(func(worker *flow.Worker) {
			handleNap(worker)
			middle.Handle(worker, func(ctx *flow.Context, _ flow.None) (time.Duration, error) {
				return nap.With(flow.Options{ChildID: "grandchild", OnParentClose: flow.ParentCloseTerminate}).Call(ctx, time.Hour)
			})
		})
		w.serve(handler(func(ctx *flow.Context) (time.Duration, error) { return middle.Call(ctx, flow.None{}) }))
		w.start()
		w.must(errOf(w.client.Terminate(w.ctx, id, flow.Note{})))
		w.closedAs("grandchild", flow.StatusTerminated, 0)
	})
}

func TestPolicyReachesAChildStartedInTheLastCommit(t *testing.T) {
	inEachMode(t, func(w *world) {
		run(w, func(ctx *flow.Context) (int, error) {
			nap.With(flow.Options{ChildID: "kept"}).Go(ctx, 0)
			nap.With(flow.Options{ChildID: "cancelled", OnParentClose: flow.ParentCloseCancel}).Go(ctx, 0)
			return 0, nil
		})
		w.equal([]flow.Status{w.describeID("kept").Status, w.describeID("cancelled").Status}, []flow.Status{flow.StatusRunning, flow.StatusCancelled})
	})
}

func TestCancellingAChildThatWasRefusedSparesTheOwnerOfItsID(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.must(errOf(nap.Start(w.ctx, w.client, "taken", 0)))
		w.startError(run(w, func(ctx *flow.Context) (error, error) {
			child := nap.With(flow.Options{ChildID: "taken"}).Go(ctx, 0)
			child.Cancel(ctx)
			return child.Wait(ctx), nil
		}), flow.StartRequestMismatch)
		w.equal(w.describeID("taken").Status, flow.StatusRunning)
	})
}

func TestChildWithAnInvalidIDParks(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (time.Duration, error) {
			return nap.With(flow.Options{ChildID: "a\nb"}).Call(ctx, 0)
		}))
		w.start()
		w.contains(w.describe().Parked.Reason, "control character")
	})
}
