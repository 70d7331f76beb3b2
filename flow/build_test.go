package flow_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// serveBuild serves a workflow that waits, and then says which builds ran its code, its activity and its child.
func (w *world) serveBuild(build string) (stop func()) {
	defer w.settle()
	return w.serveWith(flow.WorkerConfig{BuildID: build}, func(worker *flow.Worker) {
		carryWork.Handle(worker, func(context.Context, string) (string, error) { return build, nil })
		carryChild.Handle(worker, func(*flow.Context, string) (string, error) { return build, nil })
		handler(func(ctx *flow.Context) (string, error) {
			cargoQuery.Handle(ctx, func(string) (string, error) { return build, nil })
			if winner, _ := flow.Race(ctx, proceed.Go(ctx), put.Go(ctx)); winner == 1 {
				return script[string]().ContinueAsNew(ctx, flow.None{})
			}
			others, err := flow.All(ctx, carryWork.Go(ctx, ""), carryChild.Go(ctx, "").Future)
			return fmt.Sprint(build, others), err
		})(worker)
	})
}

func (w *world) rollOut(change flow.BuildChange, build string) {
	w.Helper()
	w.pass(time.Millisecond) // promotions are ordered by their times
	w.must(errOf(w.client.RollOut(w.ctx, flow.Rollout{Change: change, Build: build, By: "ada"})))
	w.settle()
}

func (w *world) buildsAre(want ...string) {
	w.Helper()
	builds, err := w.client.Builds(w.ctx, "default")
	w.must(err)
	var got []string
	for _, b := range builds {
		got = append(got, fmt.Sprint(b.ID, " ", b.State, " ", b.OpenRuns))
	}
	w.equal(got, want)
}

// finishesOn has the run go on, and checks that all of its work goes to the build.
func (w *world) finishesOn(id, build string) {
	w.Helper()
	w.equal(textOf(cargoQuery.Ask(w.ctx, w.client, id, "")), build)
	w.proceedID(id)
	w.equal(resultOfID[string](w, id), fmt.Sprintf("%[1]s[%[1]s %[1]s]", build))
}

func TestRunsStayOnTheBuildThatWasPromotedWhenTheyStarted(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serveBuild("v1")
		w.serveBuild("v2")
		w.buildsAre("v1 active 0", "v2 active 0")
		w.rollOut(flow.PromoteBuild, "v1")
		w.startAs("old")
		w.rollOut(flow.PromoteBuild, "v2")
		w.rollOut(flow.DrainBuild, "v1")

		w.restart()
		w.serveBuild("v2")
		w.serveBuild("v1")
		w.startAs("new")
		w.buildsAre("v1 draining 1", "v2 promoted 1")
		w.equal(w.listed(flow.Filter{Build: "v1"}), []string{"old"})
		w.finishesOn("old", "v1")
		w.finishesOn("new", "v2")
		w.buildsAre("v1 drained 0", "v2 promoted 0")
	})
}

func TestNextRunStaysOnItsBuildUnlessThatIsDraining(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.serveBuild("v1")
		w.serveBuild("v2")
		w.rollOut(flow.PromoteBuild, "v1")
		w.start()
		w.rollOut(flow.PromoteBuild, "v2")
		next := func() []any {
			w.must(errOf(put.Send(w.ctx, w.client, id, 1)))
			return []any{w.describe().Number, w.describe().Build}
		}
		w.equal(next(), []any{2, "v1"})
		w.fork(id, 1, flow.ForkOptions{As: "copy"})
		w.finishesOn("copy", "v2")
		w.rollOut(flow.DrainBuild, "v1")
		w.equal(next(), []any{3, "v2"})
		w.finishesOn(id, "v2")
	})
}

func TestRollBackGivesNewRunsToTheBuildBefore(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.serveBuild("v1")
		w.serveBuild("v2")
		w.rollOut(flow.PromoteBuild, "v1")
		w.rollOut(flow.PromoteBuild, "v2")
		w.startAs("during")
		w.rollOut(flow.RollBackBuild, "v2")
		w.startAs("after")
		w.buildsAre("v1 promoted 1", "v2 rolled_back 1")
		w.finishesOn("during", "v2")
		w.finishesOn("after", "v1")

		w.rollOut(flow.PromoteBuild, "")
		w.start()
		w.equal(w.describe().Build, "")
		w.finishesOn(id, "v1") // the only one that is not draining
	})
}

func TestDrainingBuildTakesNoUnpinnedRunUntilItIsResumed(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.serveBuild("v1")
		w.rollOut(flow.DrainBuild, "v1")
		w.start()
		w.openFor(id, flow.ReasonNoWorker)
		w.is(errOf(cargoQuery.Ask(w.ctx, w.client, id, "")), flow.ErrNoWorker)
		w.rollOut(flow.ResumeBuild, "v1")
		w.openFor(id, flow.ReasonSignal)
		w.finishesOn(id, "v1")
	})
}

func TestRunWhoseBuildHasGoneWaitsUntilItIsMoved(t *testing.T) {
	inOneWorld(t, func(w *world) {
		stop := w.serveBuild("v1")
		w.serveBuild("v2")
		w.rollOut(flow.PromoteBuild, "v1")
		w.start()
		stop()
		w.proceed()
		w.pass(31 * time.Second)
		w.openFor(id, flow.ReasonNoWorker, `of build "v1"`)
		w.is(errOf(cargoQuery.Ask(w.ctx, w.client, id, "")), flow.ErrNoWorker)

		w.must(errOf(w.client.Move(w.ctx, id, "v2", byAda)))
		w.equal(result[string](w), "v2[v2 v2]")
		w.equal(w.interventions(id), []string{"ada moved to build v2"})
	})
}

func TestMovedRunLeavesTheWorkerThatHadIt(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var ran journal[string]
		for _, build := range []string{"v1", "v2"} {
			w.serveWith(flow.WorkerConfig{BuildID: build}, handler(func(ctx *flow.Context) (flow.None, error) {
				for range 3 {
					_, _ = flow.Step(ctx, "slow", func(ctx context.Context) (int, error) { ran.add(build); return takeTime(ctx, 2*time.Second) })
				}
				return flow.None{}, nil
			}))
		}
		w.settle()
		w.rollOut(flow.PromoteBuild, "v1")
		w.start()
		w.pass(time.Second)
		w.must(errOf(w.client.Move(w.ctx, id, "v2", byAda)))
		result[flow.None](w)
		w.equal(ran.all(), []string{"v1", "v2", "v2"})
	})
}

func TestPromotionIsRefusedUnlessTheBuildIsFit(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.serveBuild("draining")
		w.rollOut(flow.DrainBuild, "draining")
		w.serveBuild("stopped")()
		w.serveBuild("mixed")
		w.serveWith(flow.WorkerConfig{BuildID: "mixed"}, handler(proceed.Receive))
		w.pass(time.Minute)
		for build, why := range map[string]string{"unknown": "no worker has", "draining": "resume it", "stopped": `"stopped"`, "mixed": `different code for workflow "script"`} {
			err := errOf(w.client.RollOut(w.ctx, flow.Rollout{Change: flow.PromoteBuild, Build: build}))
			w.is(err, flow.ErrInapplicable)
			w.contains(err.Error(), why)
		}
		forced, err := w.client.RollOut(w.ctx, flow.Rollout{Change: flow.PromoteBuild, Build: "mixed", Force: true})
		w.must(err)
		w.equal(forced, flow.Build{Queue: "default", ID: "mixed", State: "promoted", Workers: 2, Conflicts: []string{"script"}})
	})
}
